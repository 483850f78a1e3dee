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

local STATUS = {
  added = { "A", "CountersignAddedSign" },
  changed = { "M", "CountersignWaiting" },
  renamed = { "R", "CountersignUnsent" },
  deleted = { "D", "CountersignRemovedSign" },
}

---@param is_unread boolean
---@return table<string, string>
function M.keys(is_unread)
  local yes, no = is_unread and "keep" or "approve", is_unread and "revert" or "deny"
  return {
    y = "Countersign " .. yes,
    Y = "Countersign " .. yes .. " --file",
    x = "Countersign " .. no,
    X = "Countersign " .. no .. " --file",
    r = "Countersign! " .. no,
    u = is_unread and "Countersign take-back" or nil,
    c = "Countersign comment",
    n = "Countersign next",
    N = "Countersign previous",
    ["."] = "Countersign actions",
    ["<CR>"] = "Countersign open",
    q = "quit",
    ["g?"] = "help countersign-changes",
  }
end

---Opens it at the bottom of the current tab page.
---@param is_unread boolean
---@return countersign.List
function M.open(is_unread)
  local buffer = panel.new(is_unread and "unread" or "proposed", M.keys(is_unread))
  local window = vim.api.nvim_open_win(buffer, false, { split = "below", win = -1, height = 2, style = "minimal" })
  local set = vim.wo[window][0]
  set.winfixheight, set.winfixbuf, set.wrap, set.cursorline = true, true, false, true
  set.statusline = panel.hints(
    is_unread and " [y] keep  [Y] file  [x] revert  [r] with a reason  [u] take back  [c] comment  [n] next%=%<[g?] "
      or " [y] approve  [Y] file  [x] deny  [r] with a reason  [c] comment  [n] next%=%<[g?] "
  )
  vim.bo[buffer].filetype = "countersign"
  return { buffer = buffer, window = window, entries = {} }
end

---@type table<countersign.ChangedFile, countersign.Chunks>
local known_rows = setmetatable({}, { __mode = "k" })

---@param file countersign.ChangedFile
---@return countersign.Chunks
local function row_of(file)
  local remark = file.care or #file.hunks == 1 and file.hunks[1].note or #file.hunks > 1 and #file.hunks .. " hunks"
  known_rows[file] = known_rows[file]
    or {
      { " " .. STATUS[file.status][1], STATUS[file.status][2] },
      { ("%6s"):format(file.added > 0 and "+" .. file.added or ""), "CountersignAddedSign" },
      { ("%6s"):format(file.removed > 0 and "-" .. file.removed or ""), "CountersignRemovedSign" },
      { "  " .. text.line(file.name, 200), file.folded and "CountersignDim" or "" },
      { remark and "  " .. text.line(remark, 200) or "", file.care and "CountersignError" or "CountersignDim" },
    }
  return known_rows[file]
end

---Lists the files, with the cursor on `current`.
---@param list countersign.List
---@param proposal? string
---@param current countersign.Item
function M.render(list, proposal, current)
  local files, rows, line, folded = state.files(proposal), {}, nil, nil
  list.entries = {}
  for _, file in ipairs(files) do
    local group = file.folded ~= folded
      and vim.iter(state.unread.groups):find(function(one)
        return one.reason == file.folded
      end)
    if group then
      rows[#rows + 1] =
        { { " ▾ " .. group.reason, "CountersignHeading" }, { "  y keeps them all", "CountersignDim" } }
      list.entries[#rows] = { file = file, group = group }
      line = current.group and current.group.reason == group.reason and #rows or line
    end
    rows[#rows + 1], folded = row_of(file), file.folded
    list.entries[#rows] = { file = file }
    line = line or file.uri == current.file.uri and #rows or nil
  end
  panel.fill(list.buffer, rows[1] and rows or { {} })
  local total = proposal and #files or state.unread.total
  local count = (proposal and "%d file%s" or "%d of " .. total .. " file%s left"):format(
    #files,
    total == 1 and "" or "s"
  )
  local title = proposal and "Proposal " .. proposal or "Unread"
  vim.wo[list.window][0].winbar = (" %%#CountersignHeading#%%<%s%%* · %s"):format(title, count)
  -- It only grows, so that the diff above it stays where it is.
  local height = math.min(#rows, math.floor(vim.o.lines / 4)) + 1
  vim.api.nvim_win_set_height(list.window, math.max(height, vim.api.nvim_win_get_height(list.window)))
  if line then
    vim.api.nvim_win_set_cursor(list.window, { line, 0 })
  end
end

---@param list countersign.List
---@return countersign.Entry?
function M.at_cursor(list)
  return list.entries[vim.api.nvim_win_get_cursor(list.window)[1]]
end

return M
