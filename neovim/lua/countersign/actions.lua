-- Runs the server's commands. Those with a view of their own here are listed in `views`.
local buffers = require("countersign.buffers")
local changes = require("countersign.changes")
local choices = require("countersign.choices")
local client = require("countersign.client")
local navigate = require("countersign.navigate")
local notice = require("countersign.notice")
local onward = require("countersign.onward")
local prompt = require("countersign.prompt")
local state = require("countersign.state")
local undo = require("countersign.undo")

local M = {}

---@type table<string, fun(argument: table)>
local views = {
  ["countersign.amend"] = function(argument)
    for _, item in ipairs(state.changes(argument.proposal)) do
      if item.hunk.uri == argument.uri then
        return changes.open(item)
      end
    end
    notice.say("That no longer waits")
  end,

  ["countersign.show"] = function(location)
    local item = vim.iter(state.waiting()):find(function(waiting)
      return waiting.uri == location.uri and waiting.range and waiting.range.start.line >= location.range.start.line
    end)
    local run = vim.iter(state.runs):find(function(one)
      return one.planUri == location.uri
    end)
    navigate.jump(run and not (item and location.range.start.line > 0) and { run = run } or item or location)
  end,

  ["countersign.send"] = function(argument)
    ---@param result countersign.CommentsSent
    client.execute("countersign.send", argument, function(result)
      if result.feedback and not argument.builder then
        vim.fn.setreg('"', result.feedback)
        local clipboard = vim.fn.has("clipboard") == 1 and vim.fn.setreg("+", result.feedback) == 0
        local where = clipboard and "copied to the clipboard" or "yanked"
        result.message = result.message:gsub(";.*", ("; the feedback is %s"):format(where))
      end
    end)
  end,
}

local DECISIONS =
  { "countersign.approve", "countersign.deny", "countersign.keep", "countersign.keepFolded", "countersign.revert" }
local CHOICES = { "countersign.connect", "countersign.disconnect", "countersign.chooseModel" }

---@param name string Without `countersign.`.
---@param argument table
---@return countersign.Command
function M.command(name, argument)
  return { command = "countersign." .. name, argument = next(argument) and argument or vim.empty_dict() }
end

---@param action countersign.Command
function M.run(action)
  local command, argument = action.command, action.argument
  if views[command] then
    return views[command](argument)
  elseif vim.list_contains(CHOICES, command) then
    return choices.run(command, argument)
  elseif command == "countersign.undo" or command == "countersign.redo" then
    return undo.run(command, argument)
  end
  local asks = command == "countersign.prompt"
  local meant = asks and argument["then"] or action
  local done = vim.list_contains(DECISIONS, meant.command) and onward.expect() or nil
  local proposal = meant.command == "countersign.approve" and state.proposal(meant.argument.proposal)
  -- A plan is approved as its document reads, saved or not.
  done = proposal and proposal.kind == "plan" and buffers.hand_over(proposal.location.uri) or done
  local function go()
    if not asks then
      return client.execute(command, argument, done)
    end
    prompt.open(argument, function(sheet)
      sheet.done = done
    end)
  end
  if meant.command == "countersign.build" then
    choices.with_model(meant.argument, go)
  else
    go()
  end
end

---Runs a command with `typed` as its text or, if that is empty, asks for the text first.
---@param title string
---@param action countersign.Command
---@param typed? string
---@param initial? string
function M.ask(title, action, typed, initial)
  if typed and typed ~= "" then
    action.argument.text = typed
    M.run(action)
  else
    local meant = { command = action.command, argument = action.argument }
    M.run(M.command("prompt", { title = title, text = initial, ["then"] = meant }))
  end
end

---An entry of a menu: one of the server's actions, or one of the plugin's own.
---@alias countersign.MenuEntry countersign.Action|{ title: string, run: fun() }

---Offers actions, and runs the one that the developer picks.
---@param actions countersign.MenuEntry[]
---@param question? string
function M.choose(actions, question)
  if #actions == 0 then
    return notice.say("Nothing to do here")
  end
  local buffer, tick = vim.api.nvim_get_current_buf(), vim.b.changedtick
  notice.choose(question or "Countersign", actions, function(action)
    return action.title
  end, function(entry)
    local meant = entry.argument and (entry.argument["then"] or entry).argument
    if meant and meant.range and vim.b[buffer].changedtick ~= tick then
      return notice.say("Nothing was done, since the file changed while the menu was open")
    end
    if entry.run then
      entry.run()
    else
      M.run(entry --[[@as countersign.Action]])
    end
  end)
end

return M
