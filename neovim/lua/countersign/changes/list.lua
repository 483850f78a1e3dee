-- The list of changed files, under their diff.
local panel = require("countersign.panel")
local state = require("countersign.state")
local text = require("countersign.text")

local M = {}

---A line of the list: a file, or the heading of the folded group that starts with that file.
---@alias countersign.Entry { file: countersign.ChangedFile, group?: countersign.Group }

---@class countersign.List
---@field buffer integer
---@field window integer
---@field entries countersign.Entry[]
---@field line integer Where the cursor was when the list had last been drawn.

local STATUS = {
  added = { "A", "CountersignAddedSign" },
  changed = { "M", "CountersignWaiting" },
  renamed = { "R", "CountersignUnsent" },
  deleted = { "D", "CountersignRemovedSign" },
}

---@alias countersign.ListKind "unread"|"proposed"|"review"

---What differs between the kinds of list: the keys that decide, and the status line.
local KINDS = {
  unread = {
    keys = { y = "keep", Y = "keep --file", x = "revert", X = "revert --file", r = "! revert", u = "take-back" },
    hints = "[y] keep  [Y] file  [x] revert  [r] with a reason  [u] take back  [c] comment  [n] next",
  },
  proposed = {
    keys = { y = "approve", Y = "approve --file", x = "deny", X = "deny --file", r = "! deny" },
    hints = "[y] approve  [Y] file  [x] deny  [r] with a reason  [c] comment  [n] next",
  },
  review = {
    keys = { y = "keep", Y = "keep --file", u = "take-back" },
    -- In a side of the diff, these stay the motions that they are.
    in_list = {
      w = "whole",
      W = "walk",
      o = "page",
      f = "finish",
      [">"] = "commit next",
      ["<"] = "commit previous",
      ["="] = "commit all",
    },
    hints = "[y] read  [Y] file  [c] comment  [n] next  [f] finish  [w] whole  [.] more",
  },
}

---@param source countersign.Source
---@return countersign.ListKind
function M.kind(source)
  return source.proposal and "proposed" or source.review and "review" or "unread"
end

---@param kind countersign.ListKind
---@param is_list? boolean They are for the list, and not for a side of the diff.
---@return table<string, string>
function M.keys(kind, is_list)
  local shared = { c = "comment", n = "next", N = "previous", ["."] = "actions", ["<CR>"] = "open" }
  local keys = { q = "quit", ["g?"] = kind == "review" and "help countersign-reviews" or "help countersign-changes" }
  for key, line in pairs(vim.tbl_extend("error", shared, KINDS[kind].keys, is_list and KINDS[kind].in_list or {})) do
    keys[key] = "Countersign" .. (line:find("^!") and "" or " ") .. line
  end
  return keys
end

---Opens it at the bottom of the current tab page.
---@param kind countersign.ListKind
---@return countersign.List
function M.open(kind)
  local buffer = panel.new(kind, M.keys(kind, true))
  local window = panel.open_below(buffer, " " .. KINDS[kind].hints .. "%<%= [g?] ")
  -- The files under a folded group's heading are to be seen when a key there decides them.
  vim.wo[window][0].scrolloff = 2
  return { buffer = buffer, window = window, entries = {}, line = 1 }
end

---@type table<countersign.ChangedFile, countersign.Chunks>
local known_rows = setmetatable({}, { __mode = "k" })

---@param file countersign.ChangedFile
---@return countersign.Chunks
local function row_of(file)
  local remark = file.care or #file.hunks == 1 and file.hunks[1].note or #file.hunks > 1 and #file.hunks .. " hunks"
  known_rows[file] = known_rows[file]
    or {
      { file.review and (file.read and " ✓" or "  ") or "", "CountersignDone" },
      { file.unchanged and "  " or " " .. STATUS[file.status][1], STATUS[file.status][2] },
      { ("%6s"):format(file.added > 0 and "+" .. file.added or ""), "CountersignAddedSign" },
      { ("%6s"):format(file.removed > 0 and "-" .. file.removed or ""), "CountersignRemovedSign" },
      { "  " .. text.line(file.name, 200), (file.folded or file.read) and "CountersignDim" or "" },
      { remark and "  " .. text.line(remark, 200) or "", file.care and "CountersignError" or "CountersignDim" },
    }
  return known_rows[file]
end

---The window bar: what is listed, and how much of it is left.
---@param source countersign.Source
---@param listed integer
---@return string
local function heading(source, listed)
  local review, all = state.review(source.review), state.list_of(source)
  local total = source.proposal and listed or all.total
  local count = ("%d file%s"):format(total, total == 1 and "" or "s")
  local parts = { source.proposal and count or ("%d of %s left"):format(all.left, count) }
  if review then
    parts[#parts + 1] = review.round > 1 and "round " .. review.round or nil
    parts[#parts + 1] = review.whole and "whole diff" or nil
    parts[#parts + 1] = review.commit and "commit " .. review.commit
  end
  local title = review and "Review of " .. review.title
    or source.proposal and "Proposal " .. source.proposal
    or "Unread"
  return (" %%#CountersignHeading#%%<%s%%* · %s"):format(
    text.for_bar(title),
    text.for_bar(table.concat(parts, " · "))
  )
end

---Lists the files, with the cursor on `current`.
---@param list countersign.List
---@param source countersign.Source
---@param current countersign.Item
function M.render(list, source, current)
  local files, rows, line, folded = state.files(source), {}, nil, nil
  list.entries = {}
  for _, file in ipairs(files) do
    local group = file.folded ~= folded
      and vim.iter(state.list_of(source).groups):find(function(one)
        return one.reason == file.folded
      end)
    if group then
      local hint = not group.actions[1] and "" or source.review and "  y marks them all as read" or "  y keeps them all"
      rows[#rows + 1] = { { " ▾ " .. group.reason, "CountersignHeading" }, { hint, "CountersignDim" } }
      list.entries[#rows] = { file = file, group = group }
      line = current.group and current.group.reason == group.reason and #rows or line
    end
    rows[#rows + 1], folded = row_of(file), file.folded
    list.entries[#rows] = { file = file }
    line = line or file.uri == current.file.uri and #rows or nil
  end
  panel.fill(list.buffer, rows[1] and rows or { {} })
  vim.wo[list.window][0].winbar = heading(source, #files)
  -- It only grows, so that the diff above it stays where it is.
  local height = math.min(#rows, math.floor(vim.o.lines / 4)) + 1
  vim.api.nvim_win_set_height(list.window, math.max(height, vim.api.nvim_win_get_height(list.window)))
  if line then
    vim.api.nvim_win_set_cursor(list.window, { line, 0 })
  end
  list.line = vim.api.nvim_win_get_cursor(list.window)[1]
end

---Whether the developer has moved the cursor to another row since the list was drawn.
---@param list countersign.List
---@return boolean
function M.has_moved(list)
  return vim.api.nvim_win_get_cursor(list.window)[1] ~= list.line
end

---@param list countersign.List
---@return countersign.Entry?
function M.at_cursor(list)
  return list.entries[vim.api.nvim_win_get_cursor(list.window)[1]]
end

return M
