-- What the cursor is on, and how it gets to the next thing.
local buffers = require("countersign.buffers")
local canvases = require("countersign.inline.canvas")
local changes = require("countersign.changes")
local inline = require("countersign.inline")
local notice = require("countersign.notice")
local plan = require("countersign.plan")
local state = require("countersign.state")
local text = require("countersign.text")

local M = {}

---@alias countersign.Kind "waiting"|"unread"|"comment"|"resolved"

---For each kind of item, its title, what to say when there is none, and the events that change it.
local KINDS = {
  waiting = { "waiting", "Nothing is waiting", { "CountersignProposals", "CountersignReviews" } },
  unread = { "unread", "Nothing is unread", { "CountersignUnread" } },
  comment = { "comments", "No comments", { "CountersignComments" } },
  resolved = { "resolved comments", "No resolved comments", { "CountersignComments" } },
}

---What the cursor is on, in any view, that has this field.
---@param field "comment"|"proposal"|"change"|"review"|"run"
---@return countersign.Item[]
function M.at_cursor(field)
  local view = plan.at_cursor() or field ~= "comment" and changes.at_cursor()
  return vim.tbl_filter(function(item)
    return item[field] ~= nil
  end, view and { view } or inline.at_cursor())
end

---Shows a file in the current window or, from one of the plugin's own, in the one beside it. The screen
---of changed files stays as it is, and the file gets a tab page of its own.
---@param uri string
---@param item? countersign.Item
function M.edit(uri, item)
  if not buffers.find(uri) and vim.startswith(uri, "untitled:") then
    return notice.say("That unnamed buffer is not open here")
  end
  local buffer = buffers.find(uri) or vim.uri_to_bufnr(uri)
  local windows = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  local function fits(window)
    return window ~= 0 and vim.fn.win_gettype(window) == "" and vim.bo[vim.fn.winbufnr(window)].buftype == ""
  end
  local window = vim.fn.bufwinid(buffer)
  if window == -1 and changes.is_in_view() then
    vim.cmd("silent tab sbuffer " .. buffer)
    window = vim.api.nvim_get_current_win()
  elseif window == -1 or vim.api.nvim_get_current_buf() == buffer then
    window = vim.iter(vim.list_extend(windows, vim.api.nvim_tabpage_list_wins(0))):find(fits)
  end
  vim.cmd("normal! m'")
  if window then
    vim.api.nvim_set_current_win(window)
  end
  vim.bo[buffer].buflisted = true
  vim.cmd((window and "silent hide buffer " or "silent topleft vertical sbuffer ") .. buffer)
  if item then
    vim.fn.cursor(canvases.rows(item, buffer) + 1, item.range and item.range.start.character + 1 or 1)
    vim.cmd("normal! zvzz")
  end
end

---Goes to where an item is best seen.
---@param item countersign.Item
function M.jump(item)
  local reviewed = item.review and state.first({ review = item.review.id })
  if reviewed and not (item.uri == reviewed.uri and reviewed.file.unchanged) then
    changes.open(reviewed)
  elseif item.run then
    plan.open({ run = item.run.id, focus = true })
  elseif item.proposal and not (item.hunk and item.hunk.uri == item.uri) then
    plan.open({ run = item.proposal.run, focus = true, item = item })
  elseif item.file and item.file.isMade and (item.file.status == "deleted" or item.change.note) then
    changes.open(item)
  elseif item.uri then
    M.edit(item.uri, item)
  else
    notice.say(state.describe(item))
  end
end

---@param item countersign.Item
---@return string, integer
local function place(item)
  return item.uri and vim.uri_to_fname(item.uri) or "", item.range and item.range.start.line or 0
end

---@param kind countersign.Kind
---@return countersign.Item[]
local function sorted(kind)
  local items = kind == "waiting" and state.waiting()
    or kind == "unread" and state.changes()
    or state.threads(kind == "resolved" and state.resolved or nil)
  table.sort(items, function(a, b)
    local a_name, a_line = place(a)
    local b_name, b_line = place(b)
    if a_name ~= b_name then
      return a_name < b_name
    end
    return a_line < b_line or (a_line == b_line and state.key(a) < state.key(b))
  end)
  return items
end

---Goes to the next or previous one, across files and round the end.
---@param kind countersign.Kind
---@param step 1|-1
function M.move(kind, step)
  local items = vim.tbl_filter(function(item)
    return item.uri ~= nil
  end, sorted(kind))
  if #items == 0 then
    return notice.say(KINDS[kind][2])
  end
  local buffer, row = vim.api.nvim_get_current_buf(), vim.fn.line(".") - 1
  local here, in_plan = buffers.name(buffer), plan.at_cursor()
  -- The last item before the cursor, and the first after it.
  local before, after = 0, nil
  for index, item in ipairs(items) do
    local name = place(item)
    if in_plan and state.key(in_plan) == state.key(item) then
      before, after = index - 1, index + 1
    elseif not in_plan then
      local distance = name == here and canvases.rows(item, buffer) - row or (name < here and -1 or 1)
      before, after = distance < 0 and index or before, after or (distance > 0 and index or nil)
    end
  end
  local index = ((step == 1 and (after or 1) or before) - 1) % #items + 1
  M.jump(items[index])
  notice.say(("[%d/%d] %s"):format(index, #items, state.describe(items[index])))
end

---@param kind countersign.Kind
---@return table
local function quickfix(kind)
  local entries = vim.tbl_map(function(item)
    local name, line = place(item)
    local buffer = item.uri and buffers.find(item.uri)
    -- Lines that are only put in hang from the line above.
    line = item.hunk and vim.deep_equal(item.range.start, item.range["end"]) and math.max(line - 1, 0) or line
    local entry = { bufnr = buffer, lnum = line + 1, text = text.line(state.describe(item), 200) }
    entry.filename = not buffer and name:find("^/") and name or nil
    entry.col = item.comment and item.range and item.range.start.character + 1 or nil
    entry.module = item.review and item.review.id
      or item.comment and item.comment.listed and item.comment.id
      or item.proposal and item.uri ~= (item.hunk or {}).uri and "plan"
      or nil
    return entry
  end, sorted(kind))
  return { title = "Countersign: " .. KINDS[kind][1], items = entries }
end

---Opens a quickfix list, which then stays current.
---@param kind countersign.Kind
function M.list(kind)
  local list = quickfix(kind)
  if #list.items == 0 then
    return notice.say(KINDS[kind][2])
  end
  vim.fn.setqflist({}, " ", list)
  local id = vim.fn.getqflist({ id = 0 }).id
  vim.cmd("botright copen " .. math.min(#list.items, 10))
  vim.api.nvim_create_autocmd("User", {
    group = vim.api.nvim_create_augroup("countersign.quickfix." .. kind, {}),
    pattern = KINDS[kind][3],
    callback = function()
      vim.fn.setqflist({}, "u", vim.tbl_extend("force", quickfix(kind), { id = id }))
    end,
  })
end

return M
