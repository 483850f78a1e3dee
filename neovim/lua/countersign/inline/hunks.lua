-- Draws waiting and unread hunks. The file holds one side of a hunk, and the other hangs beside it.
local canvases = require("countersign.inline.canvas")
local syntax = require("countersign.inline.syntax")
local text = require("countersign.text")

local M = {}

local ADDED, REMOVED = { sign = "+", group = "CountersignAdded" }, { sign = "-", group = "CountersignRemoved" }

---@param item countersign.Item
---@return string label, string group
local function label(item)
  local file, change, hunk = assert(item.file), assert(item.change), item.hunk
  local remarks = hunk and { ("%s, hunk %d"):format(item.proposal.id, hunk.number), "waiting" }
    or { "unread", change.runs[1] and table.concat(change.runs, ", ") }
  remarks[#remarks + 1] = hunk and hunk.kind ~= "change" and hunk.title or change.note
  remarks[#remarks + 1] = hunk and hunk.stale and "the file has changed here since" or nil
  remarks[#remarks + 1] = file.folded
  remarks[#remarks + 1] = file.care
  remarks[#remarks + 1] = change.repeats
  local group = (file.care or change.repeats or hunk and hunk.stale) and "Error" or hunk and "Waiting" or "Dim"
  return "╰ " .. text.line(table.concat(remarks, " · "), 400), "Countersign" .. group
end

---@param canvas countersign.Canvas
---@param item countersign.Item
---@param colours countersign.Colours Those of the lines on its other side.
local function draw(canvas, item, colours)
  local is_made, other, range = item.file.isMade, item.change.other, assert(item.range)
  local here, there = is_made and ADDED or REMOVED, is_made and REMOVED or ADDED
  local top, bottom = canvases.rows(item, canvas.buffer)
  local is_between = vim.deep_equal(range.start, range["end"])
  local has_lines = item.change.count > 0 and not is_between and not (item.hunk and item.hunk.stale)
  local own = has_lines and vim.api.nvim_buf_get_lines(canvas.buffer, top, bottom + 1, false) or {}
  local own_words, other_words = text.changed_words(own, other)
  if has_lines then
    canvas.mark(top, 0, { end_row = bottom, sign_text = here.sign, sign_hl_group = here.group .. "Sign", priority = 9 })
    canvas.mark(top, 0, { end_row = bottom + 1, hl_group = here.group, hl_eol = true, priority = 91 })
    for _, span in ipairs(own_words) do
      canvas.mark(top + span[1] - 1, span[2], { end_col = span[3], hl_group = here.group .. "Word", priority = 92 })
    end
  else
    -- Without some sign Neovim opens no gutter, where the other side's signs go.
    canvas.mark(top, 0, { sign_text = " ", priority = 1 })
  end
  local rows, options = {}, { tabstop = vim.bo[canvas.buffer].tabstop }
  for _, chunks in ipairs(text.code(other, colours, there.group, other_words)) do
    canvases.add_rows(rows, {}, chunks, canvas.width, there.group, options)
  end
  local words, group = label(item)
  local above, comes_first = is_between and range.start.line == 0, is_made and not is_between
  -- Neovim cannot scroll through rows that hang from a file's last line.
  if #rows > 20 and not comes_first then
    canvases.hang(canvas, bottom, { { { ("╭ %d lines (:Countersign diff)"):format(#other), group } } }, above)
  end
  canvases.hang(
    canvas,
    comes_first and top or bottom,
    rows,
    comes_first or above,
    { there.sign, there.group .. "Sign" }
  )
  canvases.hang(canvas, bottom, text.wrap({ { words, group } }, canvas.width, { words = true }), above)
end

---@param canvas countersign.Canvas
---@param items countersign.Item[]
function M.draw(canvas, items)
  table.sort(items, function(a, b)
    return a.change.line < b.change.line
  end)
  local replacements = vim.tbl_map(function(item)
    return { line = item.change.line, count = item.change.count, lines = item.change.other }
  end, items)
  for index, colours in ipairs(syntax.colours(canvas.buffer, replacements)) do
    draw(canvas, items[index], colours)
  end
end

return M
