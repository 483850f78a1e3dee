-- Turns text into what Neovim draws.
local M = {}

---Text with its highlight groups, as in an extmark's `virt_text`.
---@alias countersign.Chunks [string, string|string[]][]

local CHARACTER = "[%z\1-\127\194-\244][\128-\191]*"

-- Controls and invisible characters, but for the joiners and selectors that emoji and scripts need.
-- stylua: ignore
local HIDDEN = {
  { 0, 8 }, { 0xB, 0x1F }, { 0x7F, 0x9F }, { 0xAD, 0xAD }, { 0x34F, 0x34F }, { 0x61C, 0x61C }, { 0x115F, 0x1160 },
  { 0x17B4, 0x17B5 }, { 0x180B, 0x180F }, { 0x200B, 0x200B }, { 0x200E, 0x200F }, { 0x2028, 0x202E },
  { 0x2060, 0x206F }, { 0x3164, 0x3164 }, { 0xFE00, 0xFE0D }, { 0xFEFF, 0xFEFF }, { 0xFFA0, 0xFFA0 },
  { 0xFFF0, 0xFFFB }, { 0x1BCA0, 0x1BCA3 }, { 0x1D173, 0x1D17A }, { 0xE0000, 0xE0FFF },
}

---`text` with its hidden characters written as `<U+202E>`.
---@param text string
---@return string
function M.visible(text)
  local shown = text:gsub("\r\n", "\n"):gsub("[^\t\n -~][\128-\191]*", function(character)
    local code = #character == 1 and character:byte() or vim.fn.char2nr(character)
    for _, range in ipairs(HIDDEN) do
      if code >= range[1] and code <= range[2] then
        return ("<U+%04X>"):format(code)
      end
    end
  end)
  return shown
end

---@param text string
---@return string[]
function M.lines(text)
  return vim.split(M.visible(text):gsub("\n$", ""), "\n")
end

---A file's text as a buffer's lines.
---@param content string
---@return string[]
function M.split(content)
  return vim.split(content:gsub("\r?\n$", ""), "\r?\n")
end

---Visible text on one line of at most `width` cells.
---@param text string
---@param width integer
---@return string
function M.line(text, width)
  local line = table.concat(M.lines(text), " ↵ "):gsub("\t", " ")
  if vim.api.nvim_strwidth(line) <= width then
    return line
  end
  return M.wrap({ { line, "" } }, width - 1)[1][1][1] .. "…"
end

---Text that a status line or a window bar shows as it is.
---@param text string
---@return string
function M.for_bar(text)
  return (M.line(text, 200):gsub("%%", "%%%%"))
end

---@param chunks countersign.Chunks
---@return integer
function M.width(chunks)
  local width = 0
  for _, chunk in ipairs(chunks) do
    width = width + vim.api.nvim_strwidth(chunk[1])
  end
  return width
end

---@class countersign.Wrapping
---@field words? boolean A word stays whole if it fits a row.
---@field tabstop? integer

---Breaks a line into rows, as Neovim cuts a virtual line off at the window's edge.
---@param chunks countersign.Chunks
---@param width integer
---@param options? countersign.Wrapping
---@return countersign.Chunks[]
function M.wrap(chunks, width, options)
  local words, tabstop = options and options.words, options and options.tabstop or 4
  local tabs = vim.iter(chunks):any(function(chunk)
    return chunk[1]:find("\t") ~= nil
  end)
  if not tabs and M.width(chunks) <= width then
    return { chunks }
  end
  local rows, used = { {} }, 0
  ---@param piece string
  ---@param group string|string[]
  local function add(piece, group)
    piece = piece == "\t" and (" "):rep(tabstop - used % tabstop) or piece
    local cells = vim.api.nvim_strwidth(piece)
    if used > 0 and used + cells > width then
      rows[#rows + 1], used = {}, 0
      if words and piece == " " then
        return
      end
    end
    local row = rows[#rows]
    if row[1] and vim.deep_equal(row[#row][2], group) then
      row[#row][1] = row[#row][1] .. piece
    else
      row[#row + 1] = { piece, group }
    end
    used = used + cells
  end
  for _, chunk in ipairs(chunks) do
    for word, space in chunk[1]:gmatch("([^ \t]*)([ \t]?)") do
      local whole = vim.api.nvim_strwidth(word) <= (words and width or width - used)
      for piece in word:gmatch(whole and ".+" or CHARACTER) do
        add(piece, chunk[2])
      end
      if space ~= "" then
        add(space, chunk[2])
      end
    end
  end
  return rows
end

---Runs of items that differ, as {first in a, count, first in b, count}.
---@param a string[]
---@param b string[]
---@return integer[][]
function M.differences(a, b)
  ---@diagnostic disable-next-line: deprecated
  local diff = vim.text.diff or vim.diff
  local options = { result_type = "indices", algorithm = "histogram" }
  return diff(table.concat(a, "\n") .. "\n", table.concat(b, "\n") .. "\n", options) --[[@as integer[][] ]]
end

---The `differences` between two buffers.
---@param a integer
---@param b integer
---@return integer[][]
function M.buffer_differences(a, b)
  return M.differences(vim.api.nvim_buf_get_lines(a, 0, -1, true), vim.api.nvim_buf_get_lines(b, 0, -1, true))
end

---The line of `b` that stands beside this 1-based line of `a` in a diff.
---@param differences integer[][] Those between `a` and `b`.
---@param line integer
---@return integer
function M.counterpart(differences, line)
  local shift = 0
  for _, run in ipairs(differences) do
    local first, count, other_first, other_count = unpack(run)
    if line >= first and line < first + count then
      return math.max(other_first + math.min(line - first, math.max(other_count - 1, 0)), 1)
    end
    shift = shift + (first + math.max(count, 1) <= line and other_count - count or 0)
  end
  return math.max(line + shift, 1)
end

---Bytes of a line: its 1-based number, and a 0-based start and end.
---@alias countersign.Span [integer, integer, integer]

---@param lines string[]
---@return string[], countersign.Span[]
local function tokens(lines)
  local texts, spans = {}, {}
  for number, line in ipairs(lines) do
    local first, last = line:find("%S")
    while first do
      last = select(2, line:find("^[%w_\128-\255]+", first)) or first
      texts[#texts + 1], spans[#spans + 1] = line:sub(first, last), { number, first - 1, last }
      first = line:find("%S", last + 1)
    end
  end
  return texts, spans
end

---The words that differ between two blocks. Blocks with little in common have none.
---@param removed string[]
---@param added string[]
---@return countersign.Span[], countersign.Span[]
function M.changed_words(removed, added)
  if #removed == 0 or #added == 0 then
    return {}, {}
  end
  local old, old_spans = tokens(removed)
  local new, new_spans = tokens(added)
  local gone, come, kept = {}, {}, #old
  ---@param into countersign.Span[]
  ---@param spans countersign.Span[]
  local function collect(into, spans, first, count)
    for index = first, first + count - 1 do
      if index > first and into[#into][1] == spans[index][1] then
        into[#into][3] = spans[index][3]
      else
        into[#into + 1] = spans[index]
      end
    end
  end
  for _, run in ipairs(#old > 0 and #new > 0 and M.differences(old, new) or {}) do
    collect(gone, old_spans, run[1], run[2])
    collect(come, new_spans, run[3], run[4])
    kept = kept - run[2]
  end
  if kept * 2 < math.min(#old, #new) then
    return {}, {}
  end
  -- A whole line that is new has its line's colour already.
  local function parts(spans, lines)
    return vim.tbl_filter(function(span)
      return span[3] - span[2] < #vim.trim(lines[span[1]])
    end, spans)
  end
  return parts(gone, removed), parts(come, added)
end

---Lines of code as chunks: in `group` with their syntax colours, and with `words` in that group's
---`Word` variant.
---@param lines string[]
---@param syntax countersign.Colours
---@param group string
---@param words countersign.Span[]
---@return countersign.Chunks[]
function M.code(lines, syntax, group, words)
  local marked = vim.defaulttable()
  for _, span in ipairs(words) do
    for byte = span[2] + 1, span[3] do
      marked[span[1]][byte] = group .. "Word"
    end
  end
  local rows = {}
  for row, line in ipairs(lines) do
    local chunks, colours, marks, first = {}, syntax[row] or {}, marked[row], 1
    for byte = 1, #line do
      local colour, mark = rawget(colours, byte), rawget(marks, byte)
      if byte == #line or colour ~= rawget(colours, byte + 1) or mark ~= rawget(marks, byte + 1) then
        chunks[#chunks + 1] = { line:sub(first, byte), colour and { colour, mark or group } or mark or group }
        first = byte + 1
      end
    end
    rows[row] = chunks
  end
  return rows
end

return M
