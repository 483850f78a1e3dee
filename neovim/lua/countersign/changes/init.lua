-- What the rest of the plugin asks of the screen of changed files: what its cursor is on, and to move it.
local screens = require("countersign.changes.screen")
local sides = require("countersign.changes.sides")
local state = require("countersign.state")
local text = require("countersign.text")

local M = { open = screens.open, close = screens.close }

---Which of the screen's parts has the cursor, unless it has been led to another file.
---@return "list"|"old"|"new"|nil
function M.has_focus()
  local screen = screens.get()
  local window, buffer = vim.api.nvim_get_current_win(), vim.api.nvim_get_current_buf()
  if screen and screen.list and window == screen.list.window then
    return "list"
  end
  for _, side in ipairs({ "old", "new" }) do
    if screen and window == screen.windows[side] and (not screen.diff or buffer == screen.diff[side]) then
      return side
    end
  end
end

---What the cursor is on in the list, or in the diff of a proposal or a deletion, which is decided as a whole file.
---@return countersign.Item?
function M.at_cursor()
  local screen = screens.get()
  local focus = M.has_focus()
  local is_whole = screen and focus and (screen.source.proposal or screen.current.file.status == "deleted")
  local item = screen and (focus == "list" and screens.listed(screen) or is_whole and screen.current)
  if screen and item then
    local _, is_same = state.follow(item)
    local unshown = item ~= screen.current or not is_same or not screens.shows(screen, item)
    return vim.tbl_extend("force", item, { whole = focus ~= "list", unshown = unshown })
  end
end

---The diff of the screen that has the cursor.
---@return countersign.Diff?
function M.diff()
  local screen = screens.get()
  return screen and M.has_focus() and screens.diff_of(screen, screen.current) or nil
end

---The review of the screen in this tab page.
---@return countersign.Review?
function M.review()
  local screen = screens.get()
  return screen and M.is_in_view() and state.review(screen.source.review) or nil
end

---@return boolean
function M.is_in_view()
  local screen = screens.get()
  return screen ~= nil and screen.tab == vim.api.nvim_get_current_tabpage()
end

---A URI that tells the server which workspace the screen in this tab page is about.
---@return string?
function M.uri()
  local screen = screens.get()
  return screen and M.is_in_view() and (M.review() or screen.current.file).uri or nil
end

---Shows the hunk that is nearest to a place, if the screen in this tab page lists its file.
---@param place lsp.Location
---@return boolean
function M.reveal(place)
  local screen = screens.get()
  local nearest, least = nil, math.huge
  for _, item in ipairs(screen and M.is_in_view() and state.changes(screen.source) or {}) do
    local distance = math.abs(item.change.line - place.range.start.line)
    if item.file.uri == place.uri and distance < least then
      nearest, least = item, distance
    end
  end
  if nearest then
    screens.select(assert(screen), nearest)
  end
  return nearest ~= nil
end

---Shows a hunk in the screen that has the cursor.
---@param item countersign.Item
function M.show(item)
  local open, now, is_same = assert(screens.get()), state.follow(item)
  if now and is_same then
    now.group = item.group
    screens.select(open, now)
  else
    screens.refresh()
  end
end

---Goes to the next or the previous hunk, across files and round the end. It passes over what was read,
---unless that is all there is or the whole diff was asked for.
---@param step 1|-1
function M.step(step)
  local open = assert(screens.get())
  local items, at = state.changes(open.source), 0
  for index, item in ipairs(items) do
    at = state.key(item) == state.key(open.current) and index or at
  end
  local takes_read = state.list_of(open.source).left == 0 or (M.review() or {}).whole
  for distance = 1, #items do
    local item = items[(at + step * distance - 1) % #items + 1]
    if takes_read or not item.change.read then
      return screens.select(open, item)
    end
  end
end

---Takes the cursor from the list into the new side, or back.
function M.enter()
  local open = assert(screens.get())
  vim.api.nvim_set_current_win(M.has_focus() ~= "list" and open.list and open.list.window or open.windows.new)
end

---Shows what comes after a hunk that the developer has decided, as soon as the server has dropped it.
---@param item countersign.Item
function M.move_on(item)
  local screen = screens.get()
  local is_current = screen and state.key(item) == state.key(screen.current)
  if screen and (is_current or M.has_focus() ~= "list" and item.file.uri == screen.current.file.uri) then
    screen.current, screen.is_decided = item, true
    screens.refresh()
  end
end

---Where a comment goes that is made at `range` in a part of the screen that is no file.
---@param range lsp.Range
---@return table? argument
function M.comment_place(range)
  local screen = screens.get()
  local focus, diff = M.has_focus(), M.diff()
  if not screen or not diff or (focus == "new" and diff.is_real) then
    return nil
  end
  local file, change = diff.file, assert(screen.current.change)
  if not file.isMade then
    local line = text.counterpart(text.buffer_differences(diff.new, diff.old), range.start.line + 1) - 1
    local place = focus == "old" and range or state.lines(focus == "list" and change.line or line, 0)
    -- A file that is yet to be made can hold no comment.
    return file.status == "added" and {} or { uri = file.uri, range = place, base = diff.texts.base }
  elseif focus == "list" and change.count > 0 and diff.is_real then
    return { uri = file.uri, range = state.lines(change.line, change.count) }
  end
  range = focus == "old" and range or sides.other_range(file, change)
  return diff.texts.before == "" and { uri = file.uri }
    or { uri = file.uri, range = range, base = diff.texts.base, old = true }
end

return M
