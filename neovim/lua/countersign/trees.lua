-- Leads from a line of the inbox to where it is read and decided, in whichever work tree that is.
local actions = require("countersign.actions")
local changes = require("countersign.changes")
local inbox = require("countersign.inbox")
local navigate = require("countersign.navigate")
local notice = require("countersign.notice")
local state = require("countersign.state")

local M = {}

---The URI of the work tree that a file is in. One work tree can lie inside another.
---@param uri string
---@return string
local function tree_of(uri)
  return vim.iter(state.inbox.rows):fold("", function(found, tree)
    return vim.startswith(uri, tree.uri .. "/") and #tree.uri > #found and tree.uri or found
  end)
end

---Shows what waits or is unread there. False if the server has not sent it.
---@param entry countersign.InboxEntry
---@return boolean
local function show(entry)
  local proposal, review = entry.waiting and state.proposal(entry.waiting), state.review(entry.waiting)
  local first = vim.iter(state.changes({ proposal = entry.waiting })):find(function(item)
    return entry.waiting ~= nil or tree_of(item.file.uri) == entry.tree.uri
  end)
  if first then
    changes.open(first)
  elseif proposal or review then
    navigate.jump(review and state.of_review(review) or { proposal = proposal })
  end
  return (first or proposal or review) ~= nil
end

---@param entry countersign.InboxEntry
function M.open(entry)
  local group, ask = vim.api.nvim_create_augroup("countersign.trees", {}), state.action(entry.tree, "showWorkTree")
  if entry.agent then
    local message = state.action(entry.agent, "lastMessage")
    if not message then
      return notice.say("That agent has left no message")
    end
    return actions.run(message)
  elseif not entry.waiting and entry.tree.unread == 0 then
    return notice.say("Nothing is unread in " .. entry.tree.name)
  end
  if ask then
    actions.run(ask)
  end
  if show(entry) then
    return
  end
  -- It is shown when it comes, unless the developer has gone on to something else.
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = { "CountersignUnread", "CountersignProposals", "CountersignReviews" },
    callback = vim.schedule_wrap(function()
      if inbox.key(inbox.at_cursor()) ~= inbox.key(entry) or show(entry) then
        vim.api.nvim_clear_autocmds({ group = group })
      end
    end),
  })
end

return M
