-- Subcommands that start, show, stop and undo runs.
local actions = require("countersign.actions")
local changes = require("countersign.changes")
local client = require("countersign.client")
local navigate = require("countersign.navigate")
local notice = require("countersign.notice")
local plan = require("countersign.plan")
local state = require("countersign.state")

local command = actions.command

---@type table<string, countersign.Subcommand>
local subcommands = {}

---@return string[]
local function run_ids()
  return vim
    .iter(state.runs)
    :map(function(run)
      return run.id
    end)
    :totable()
end

local LIMITS = { "--max-steps=", "--max-tokens=", "--max-seconds=", "--max-cost=" }

---@param call countersign.Call
---@return table?
local function limits(call)
  local given = {}
  for _, unit in ipairs({ "steps", "tokens", "seconds", "cost" }) do
    -- What is no number goes on as it is, for the server to refuse.
    given[unit] = tonumber(call.flags["max-" .. unit]) or call.flags["max-" .. unit]
  end
  return next(given) and given or nil
end

subcommands.build = {
  words = { "--mode=autopilot", "--mode=copilot", "--start", "--recipe", "--model=", "--agent=", unpack(LIMITS) },
  takes_range = true,
  run = function(call)
    local flags = call.flags
    local argument = { mode = flags.mode, model = flags.model, agent = flags.agent, start = flags.start }
    argument.limits, argument.uri, argument.range = limits(call), call.uri, call.selection
    ---@param recipe string
    local function start(recipe)
      argument.recipe = recipe
      actions.run(command("build", argument))
    end
    if not flags.recipe then
      actions.ask("Start a build with this goal", command("build", argument), call.text)
    elseif flags.recipe ~= true or call.text ~= "" then
      start(flags.recipe == true and call.text or tostring(flags.recipe))
    else
      ---@param result countersign.Recipes
      client.execute("countersign.recipes", {}, function(result)
        notice.choose("Recipe", result.recipes, function(recipe)
          return recipe.name .. ": " .. recipe.goal
        end, function(recipe)
          start(recipe.name)
        end)
      end)
    end
  end,
}

subcommands.repair = {
  words = { "--mode=autopilot", "--mode=copilot", "--model=", "--agent=", unpack(LIMITS) },
  run = function(call)
    local flags = call.flags
    local argument = { uri = call.uri, mode = flags.mode, model = flags.model, agent = flags.agent }
    argument.limits = limits(call)
    actions.run(command("repair", argument))
  end,
}

---The newest run that a subcommand can be meant for, in the work tree that is in view.
---@param name string
---@param uri? string
---@return countersign.Run?
local function newest(name, uri)
  local function work_tree(path)
    return vim.fs.root(vim.fn.resolve(path), ".git")
  end
  local tree = uri and vim.startswith(uri, "file:") and work_tree(vim.uri_to_fname(uri)) or work_tree(vim.fn.getcwd())
  local runs = vim.tbl_filter(function(run)
    return not tree or work_tree(run.workspace) == tree
  end, state.runs)
  return vim.iter(runs):find(function(run)
    -- A run that is undone counts too, so that a doubled undo does not go on to the one before.
    return name == "undo" and (run.changed[1] or run.undone or run.partly_undone) or state.action(run, name)
  end) or runs[1]
end

---A subcommand for the run that is named, else the one in the plan window, else the newest.
---@param name string
---@param flags string[]
---@param use fun(run: string, call: countersign.Call)
---@return countersign.Subcommand
local function on_run(name, flags, use)
  return {
    words = function()
      return vim.list_extend(run_ids(), flags)
    end,
    run = function(call)
      local shown, id, rest = plan.at_cursor(), call.text:match("^(r%d+)%s*(.*)")
      local run = shown and (shown.run or state.run(shown.proposal and shown.proposal.run))
        or newest(name, changes.uri() or call.uri)
      if not id and not run then
        return notice.say("No runs yet", "  (:Countersign build)")
      end
      call.text = rest or call.text
      use(id or assert(run).id, call)
    end,
  }
end

for name, flags in pairs({
  stop = {},
  redo = {},
  undo = { "--step", "--since" },
  resume = { "--raise", unpack(LIMITS) },
}) do
  subcommands[name] = on_run(name, flags, function(run, call)
    if call.text ~= "" then
      return notice.fail(("there is no run %s"):format(call.text))
    end
    local argument = { run = run, step = call.flags.step, since = call.flags.since, raise = call.flags.raise }
    argument.limits = limits(call)
    actions.run(command(name, argument))
  end)
end
subcommands["save-recipe"] = on_run("saveRecipe", {}, function(run, call)
  actions.ask("Save as a recipe with this name", command("saveRecipe", { run = run }), call.text)
end)

subcommands.plan = {
  words = run_ids,
  run = function(call)
    local run = call.text ~= "" and state.run(call.text)
      or call.text == "" and ((plan.at_cursor() or {}).run or state.run())
    if not run and (call.bang or call.text ~= "") then
      notice.say(vim.trim("There is no recent run " .. call.text))
    elseif run and call.bang then
      navigate.edit(run.planUri)
    elseif call.text ~= "" then
      plan.open({ run = call.text, focus = true })
    else
      plan.toggle()
    end
  end,
}

return subcommands
