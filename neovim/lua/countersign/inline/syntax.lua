-- Finds the syntax colours of lines that are not in a buffer, as they would be if they were.
local M = {}

---Highlight groups, by line and byte.
---@alias countersign.Colours table<integer, table<integer, string>>

---Lines that would take the place of `count` lines from the 0-based `line`.
---@alias countersign.Replacement { line: integer, count: integer, lines: string[] }

---Finding colours takes time for each byte, so lines past this many bytes of a hunk have none.
local BYTE_LIMIT = 20000

---Gives the colours of the 1-based lines `first` to `last` of a text, counted from `first`.
---@alias countersign.Painter fun(first: integer, last: integer): countersign.Colours

---@param lines string[]
---@param language string
---@return countersign.Painter
local function by_tree_sitter(lines, language)
  local source, query = table.concat(lines, "\n"), vim.treesitter.query.get(language, "highlights")
  local root = vim.treesitter.get_string_parser(source, language):parse()[1]:root()
  return function(first, last)
    local colours = {}
    for id, node in query and query:iter_captures(root, source, first - 1, last) or ipairs({}) do
      local top, left, bottom, right = node:range()
      local name = assert(query).captures[id]
      local is_colour = not (name:find("^_") or name:find("spell$"))
      for row = math.max(top + 1, first), is_colour and math.min(bottom + 1, last) or 0 do
        local own = colours[row - first + 1] or {}
        for byte = row == top + 1 and left + 1 or 1, row == bottom + 1 and right or #lines[row] do
          own[byte] = ("@%s.%s"):format(name, language)
        end
        colours[row - first + 1] = own
      end
    end
    return colours
  end
end

---A hidden buffer, since syntax files work only on buffers.
local scratch = -1

---@param lines string[]
---@param syntax string
---@return countersign.Painter
local function by_syntax_file(lines, syntax)
  scratch = vim.api.nvim_buf_is_loaded(scratch) and scratch or vim.api.nvim_create_buf(false, true)
  vim.bo[scratch].undolevels = -1
  vim.api.nvim_buf_set_lines(scratch, 0, -1, true, lines)
  if vim.bo[scratch].syntax ~= syntax then
    vim.bo[scratch].syntax = syntax
  end
  return function(first, last)
    local colours = {}
    vim.api.nvim_buf_call(scratch, function()
      for row = first, last do
        local own = {}
        for byte = 1, #lines[row] do
          local id = vim.fn.synID(row, byte, 1)
          own[byte] = id ~= 0 and vim.fn.synIDattr(id, "name") or nil
        end
        colours[row - first + 1] = own
      end
    end)
    return colours
  end
end

---The buffer's lines with the replacements made, and the 1-based line at which each then starts.
---@param buffer integer
---@param replacements countersign.Replacement[]
---@return string[], integer[]
local function replaced(buffer, replacements)
  local old, new, starts, from = vim.api.nvim_buf_get_lines(buffer, 0, -1, true), {}, {}, 1
  for index, replacement in ipairs(replacements) do
    vim.list_extend(new, old, from, math.min(replacement.line, #old))
    starts[index], from = #new + 1, math.max(from, replacement.line + replacement.count + 1)
    vim.list_extend(new, replacement.lines)
  end
  return vim.list_extend(new, old, from), starts
end

---By buffer, and by the file type and the lines that they are for.
---@type table<integer, table<string, countersign.Colours>>
local known = {}

---The colours of each replacement's lines, from whatever colours the buffer itself.
---@param buffer integer
---@param replacements countersign.Replacement[] From top to bottom.
---@return countersign.Colours[]
function M.colours(buffer, replacements)
  local highlighter, earlier, all = vim.treesitter.highlighter.active[buffer], known[buffer] or {}, {}
  local paint, starts
  known[buffer] = {}
  for index, replacement in ipairs(replacements) do
    local key = vim.bo[buffer].filetype .. "\n" .. table.concat(replacement.lines, "\n")
    all[index] = earlier[key]
    if not all[index] and replacement.lines[1] and (highlighter or vim.b[buffer].current_syntax) then
      if not paint then
        local lines
        lines, starts = replaced(buffer, replacements)
        paint = highlighter and by_tree_sitter(lines, highlighter.tree:lang())
          or by_syntax_file(lines, vim.bo[buffer].syntax)
      end
      local count, bytes = 0, #replacement.lines[1]
      while count < #replacement.lines and bytes < BYTE_LIMIT do
        count, bytes = count + 1, bytes + #(replacement.lines[count + 2] or "")
      end
      all[index] = paint(starts[index], starts[index] + count - 1)
    end
    known[buffer][key], all[index] = all[index], all[index] or {}
  end
  return all
end

return M
