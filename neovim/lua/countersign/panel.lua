-- The buffers of the plugin's own lists, which hold coloured rows and have keys for subcommands.
local M = {}

local namespace = vim.api.nvim_create_namespace("countersign.panel")

---What each buffer holds.
---@type table<integer, countersign.Chunks[]>
local held = {}

---@param buffer integer
---@param keys table<string, string> Ex commands, by key.
function M.map(buffer, keys)
  for key, command in pairs(keys) do
    vim.keymap.set("n", key, ("<Cmd>%s<CR>"):format(command), { buffer = buffer, nowait = true })
  end
end

---@param name string
---@param keys table<string, string>
---@return integer
function M.new(name, keys)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, "countersign://" .. name)
  vim.bo[buffer].bufhidden, vim.bo[buffer].undolevels, held[buffer] = "wipe", -1, { {} }
  vim.api.nvim_create_autocmd("BufWipeout", {
    buffer = buffer,
    callback = function()
      held[buffer] = nil
    end,
  })
  M.map(buffer, keys)
  return buffer
end

---Shows a list across the bottom of the current tab page.
---@param buffer integer
---@param hints string Its status line, as for `hints`.
---@return integer window
function M.open_below(buffer, hints)
  local window = vim.api.nvim_open_win(buffer, false, { split = "below", win = -1, height = 2, style = "minimal" })
  local set = vim.wo[window][0]
  set.winfixheight, set.winfixbuf, set.wrap, set.cursorline = true, true, false, true
  set.diff, set.scrollbind, set.cursorbind, set.statusline = false, false, false, M.hints(hints)
  vim.bo[buffer].filetype = "countersign"
  return window
end

---A list can have thousands of rows, so those at its start and end that are as before are left alone.
---@param buffer integer
---@param rows countersign.Chunks[]
function M.fill(buffer, rows)
  local old, same, same_at_end = held[buffer], 0, 0
  if vim.deep_equal(old, rows) then
    return
  end
  local most = math.min(#old, #rows) - 1
  while same < most and vim.deep_equal(old[same + 1], rows[same + 1]) do
    same = same + 1
  end
  while same + same_at_end < most and vim.deep_equal(old[#old - same_at_end], rows[#rows - same_at_end]) do
    same_at_end = same_at_end + 1
  end
  local changed = vim.list_slice(rows, same + 1, #rows - same_at_end)
  local lines = vim.tbl_map(function(row)
    return vim.iter(row):fold("", function(joined, chunk)
      return joined .. chunk[1]
    end)
  end, changed)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, same, #old - same_at_end)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, same, #old - same_at_end, true, lines)
  vim.bo[buffer].modifiable, held[buffer] = false, rows
  for index, row in ipairs(changed) do
    local column = 0
    for _, chunk in ipairs(row) do
      if chunk[1] ~= "" and chunk[2] ~= "" then
        local options = { end_col = column + #chunk[1], hl_group = chunk[2] }
        vim.api.nvim_buf_set_extmark(buffer, namespace, same + index - 1, column, options)
      end
      column = column + #chunk[1]
    end
  end
end

---A status line in which each `[k]` stands out as a key.
---@param hints string
---@return string
function M.hints(hints)
  return (hints:gsub("%[(.-)%]", "%%#CountersignKey#%1%%*"))
end

return M
