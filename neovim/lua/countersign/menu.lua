-- The menu of `:Countersign`: the few entries that fit the cursor, and the rest one step further.
local actions = require("countersign.actions")
local changes = require("countersign.changes")
local client = require("countersign.client")
local inbox = require("countersign.inbox")
local inline = require("countersign.inline")
local plan = require("countersign.plan")
local state = require("countersign.state")

local M = {}

---@param title string
---@param line string
---@return countersign.MenuEntry
local function subcommand(title, line)
  return {
    title = title,
    run = function()
      vim.cmd("Countersign " .. line)
    end,
  }
end

---The first of the code actions that runs this command, at once or after a prompt.
---@param all countersign.Action[]
---@param name string
---@return countersign.Action?
local function find(all, name)
  return vim.iter(all):find(function(action)
    return (action.argument["then"] or action).command == "countersign." .. name
  end)
end

---@param item countersign.Item
---@return countersign.Action[]
local function actions_on(item)
  return (item.group or item.comment or item.whole and item.file or item.change or item.proposal or item.review).actions
end

---@param here countersign.Item[]
---@param all countersign.Action[] The code actions at the cursor.
---@return countersign.MenuEntry[]
local function first_page(here, all)
  local page = {}
  for _, item in ipairs(vim.list_slice(here, 1, 2)) do
    vim.list_extend(page, actions_on(item), 1, here[2] and 3 or 4)
  end
  if not here[1] then
    page[#page + 1] = vim.iter(all):find(function(action)
      return action.argument.diagnostic ~= nil
    end)
    page[#page + 1] = state.waiting()[1] and subcommand("Go to what waits", "next") or nil
    page[#page + 1] = state.unread.left > 0 and subcommand("Read what is unread", "unread") or nil
  end
  page[#page + 1] = find(all, "comment")
  page[#page + 1] = find(all, "send")
  page[#page + 1] = not here[1] and find(all, "request") or nil
  return page
end

---@param call countersign.Call
function M.open(call)
  local item, diff = plan.at_cursor() or changes.at_cursor(), changes.diff()
  local entry, review = inbox.at_cursor(), changes.review()
  if entry then
    return actions.choose((entry.agent or entry.tree).actions)
  elseif item and review then
    return actions.choose(vim.list_extend(vim.list_slice(actions_on(item)), review.actions))
  elseif item and item.run then
    return actions.choose(item.run.actions)
  elseif item and diff and item.whole then
    return actions.choose({
      subcommand("Approve this file as it is shown", "approve"),
      subcommand("Deny this file", "deny"),
    })
  elseif item and (item.change or item.proposal or item.review) then
    return actions.choose(actions_on(item))
  end
  local here, moment = inline.at_cursor(), actions.moment(0)
  client.code_actions(call.uri or vim.uri_from_fname(vim.fn.getcwd()), call.range, function(all)
    local page, connect = first_page(here, all), subcommand("Connect an agent…", "connect")
    page[#page + 1] = not here[1] and not state.runs[1] and connect or nil
    page[#page + 1] = not here[1] and subcommand("Review changes…", "review") or nil
    page[#page + 1] = {
      title = "More…",
      run = function()
        actions.choose(
          vim.list_extend(all, {
            subcommand("Review a pull request…", "pr"),
            subcommand("Show the inbox", "inbox"),
            connect,
            subcommand("Choose a model…", "model"),
          }),
          nil,
          moment
        )
      end,
    }
    actions.choose(page, nil, moment)
  end)
end

return M
