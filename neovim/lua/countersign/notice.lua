-- Messages, and lists to choose from. No message takes the focus, and none that comes unasked needs a
-- key to dismiss.
local state = require("countersign.state")
local text = require("countersign.text")

local M = {}

---@type { message: string, level: integer }[]
local queue = {}

local function flush()
  -- A message would wipe a list that the developer is choosing from, or the line being typed.
  if vim.api.nvim_get_mode().mode:find("^[cr]") then
    vim.defer_fn(flush, 100)
    return
  end
  while queue[1] do
    local entry = table.remove(queue, 1)
    vim.notify(entry.message, entry.level, { title = "Countersign" })
    if queue[1] and entry.level < vim.log.levels.ERROR then
      vim.cmd.redraw()
    end
  end
end

---@param message string
---@param level integer
local function post(message, level)
  queue[#queue + 1] = { message = message, level = level }
  if #queue == 1 then
    vim.schedule(flush)
  end
end

---Says one line, which ends with all of `ending`.
---@param message string
---@param ending? string
---@param level? integer
function M.say(message, ending, level)
  ending = ending or ""
  local room = math.max(vim.v.echospace - vim.api.nvim_strwidth(ending), 10)
  post(text.line(message, room) .. ending, level or vim.log.levels.INFO)
end

---Says in full why something that the developer asked for failed.
---@param message string
function M.fail(message)
  post("Countersign: " .. text.visible(message), vim.log.levels.ERROR)
end

---Calls `use` with the item that the developer picks, if any.
---@generic T
---@param question string
---@param items T[]
---@param describe fun(item: T): string
---@param use fun(item: T)
function M.choose(question, items, describe, use)
  local function format(item)
    return text.line(describe(item), vim.o.columns - 8)
  end
  vim.ui.select(items, { prompt = question, format_item = format, kind = "countersign" }, function(item)
    if item then
      use(item)
    end
  end)
end

---@param group integer
function M.start(group)
  ---@type table<string, boolean>, table<string, boolean>
  local told, live = {}, {}
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = { "CountersignProposals", "CountersignReviews" },
    callback = function()
      local new = {}
      for _, item in ipairs(state.waiting()) do
        local subject = assert(item.proposal or item.review)
        if not told[subject.id] then
          told[subject.id] = true
          new[#new + 1] = item.review and state.describe(item) or item.proposal.summary
          local data = { proposal = item.proposal, review = item.review }
          vim.api.nvim_exec_autocmds("User", { pattern = "CountersignWaiting", data = data, modeline = false })
        end
      end
      if new[1] and require("countersign.config").get().notices then
        local more = #new > 1 and (" and %d more"):format(#new - 1) or ""
        M.say("Waiting: " .. new[1], more .. "  (:Countersign next)", vim.log.levels.WARN)
      end
    end,
  })
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = "CountersignRun",
    callback = function(event)
      local run = event.data.run --[[@as countersign.Run]]
      if live[run.id] and not run.live and require("countersign.config").get().notices then
        local level = run.status == "done" and vim.log.levels.INFO or vim.log.levels.WARN
        M.say(("Run %s %s: %s"):format(run.id, run.status, run.summary or run.goal), nil, level)
      end
      live[run.id] = run.live
    end,
  })
end

return M
