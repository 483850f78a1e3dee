-- What threads and hunks are drawn on: a buffer, with the rows that hang between its lines.
local text = require("countersign.text")

local M = { namespace = vim.api.nvim_create_namespace("countersign") }

---@class countersign.Canvas
---@field buffer integer
---@field width integer Of its narrowest window's text.
---@field gutter integer The width of the columns before that text.
---@field hung table<boolean, table<integer, countersign.Chunks[]>> Rows above and below each line, in order.
---@field mark fun(row: integer, column: integer, options: vim.api.keyset.set_extmark): integer

---The first and last 0-based row of an item.
---@param item countersign.Item
---@param buffer integer
---@return integer, integer
function M.rows(item, buffer)
  local range, last = item.range, vim.api.nvim_buf_line_count(buffer) - 1
  if not range then
    return 0, 0
  end
  local top, bottom = range.start.line, range["end"].line - (range["end"].character == 0 and 1 or 0)
  -- Lines that are only put in hang from the line above.
  if item.change and bottom < top then
    top = math.max(bottom, 0)
  end
  return math.min(top, last), math.min(math.max(top, bottom), last)
end

---Adds a line to `rows`, wrapped to `width` after `margin`, and filled with `background`.
---@param rows countersign.Chunks[]
---@param margin countersign.Chunks
---@param chunks countersign.Chunks
---@param width integer
---@param background string
---@param options countersign.Wrapping
function M.add_rows(rows, margin, chunks, width, background, options)
  local room = math.max(width - text.width(margin), 8)
  for _, row in ipairs(text.wrap(chunks, room - (options.words and 1 or 0), options)) do
    row[#row + 1] = { (" "):rep(room - text.width(row)), background }
    rows[#rows + 1] = vim.list_extend(vim.list_slice(margin), row)
  end
end

---Hangs rows from a line, with `sign` in the gutter beside each.
---@param canvas countersign.Canvas
---@param row integer
---@param rows countersign.Chunks[]
---@param above boolean
---@param sign? [string, string]
function M.hang(canvas, row, rows, above, sign)
  local gutter =
    { ((sign and sign[1] or "") .. (" "):rep(canvas.gutter)):sub(1, canvas.gutter), sign and sign[2] or "" }
  for _, chunks in ipairs(rows) do
    table.insert(canvas.hung[above][row], vim.list_extend({ gutter }, chunks))
  end
end

---A canvas that fits each window of this tab page that shows the buffer.
---@param buffer integer
---@return countersign.Canvas
function M.new(buffer)
  ---@type countersign.Canvas
  local canvas = {
    buffer = buffer,
    width = vim.o.columns + 1,
    gutter = 0,
    hung = vim.defaulttable(),
    mark = function(row, column, options)
      options.strict = false
      return vim.api.nvim_buf_set_extmark(buffer, M.namespace, row, column, options)
    end,
  }
  for _, window in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    local info = vim.fn.getwininfo(window)[1]
    if info.bufnr == buffer and info.width - info.textoff < canvas.width then
      canvas.width, canvas.gutter = info.width - info.textoff, info.textoff
    end
  end
  return canvas
end

---Draws the rows that were hung. The other side of a diff gets as many blank ones, to stay in step.
---@param canvas countersign.Canvas
---@param twin? countersign.Canvas
function M.finish(canvas, twin)
  local differences = twin and next(canvas.hung) ~= nil and text.buffer_differences(canvas.buffer, twin.buffer)
  for above, by_row in pairs(canvas.hung) do
    for row, rows in pairs(by_row) do
      canvas.mark(row, 0, { virt_lines = rows, virt_lines_above = above, virt_lines_leftcol = true })
      if twin and differences then
        local blank = vim.fn["repeat"]({ { { "", "" } } }, #rows) --[[@as countersign.Chunks[] ]]
        twin.mark(
          above and 0 or text.counterpart(differences, row + 1) - 1,
          0,
          { virt_lines = blank, virt_lines_above = above }
        )
      end
    end
  end
end

return M
