-- Tells the developer what has happened while they were not looking.
local notice = require("countersign.notice")
local state = require("countersign.state")

local M = {}

---@param message string
---@param ending? string
---@param level? integer
local function tell(message, ending, level)
  if require("countersign.config").get().notices and (level or not notice.is_being_read()) then
    notice.say(message, ending, level)
  end
end

---The ids of the proposals and reviews that have been told of.
---@type table<string, true>
local told = {}

local function on_waiting()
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
  if new[1] then
    local more = #new > 1 and (" and %d more"):format(#new - 1) or ""
    tell("Waiting: " .. new[1], more .. "  (:Countersign next)", vim.log.levels.WARN)
  end
end

local READ = "  (:Countersign unread)"

---@type table<string, boolean>
local was_live = {}

---@param event { data: { run: countersign.Run } }
local function on_run(event)
  local run = event.data.run
  if was_live[run.id] and not run.live then
    local message = ("Run %s %s: %s"):format(run.id, run.status, run.summary or run.goal)
    tell(message, state.unread.left > 0 and READ or nil, run.status ~= "done" and vim.log.levels.WARN or nil)
  end
  was_live[run.id] = run.live
end

local had_unread = false

local function on_unread()
  if state.unread.left > 0 and not had_unread then
    tell("An agent's changes are unread", READ)
  end
  had_unread = state.unread.left > 0
end

---How many replies each comment had.
---@type table<string, integer>
local replies = {}

local function on_comments()
  for _, comment in ipairs(state.comments) do
    local last = comment.replies[#comment.replies]
    -- An answer from before Neovim started is news only if it closed the thread.
    local known = replies[comment.id] or (comment.unseen and 0 or #comment.replies)
    if #comment.replies > known and last.author == "agent" then
      tell(("The agent answered %s: %s"):format(comment.id, last.body), "  (:Countersign comments)")
    end
    replies[comment.id] = #comment.replies
  end
end

---@param group integer
function M.start(group)
  local listeners =
    { Proposals = on_waiting, Reviews = on_waiting, Run = on_run, Unread = on_unread, Comments = on_comments }
  for name, listener in pairs(listeners) do
    vim.api.nvim_create_autocmd("User", { group = group, pattern = "Countersign" .. name, callback = listener })
  end
end

return M
