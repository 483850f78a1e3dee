-- The inbox: each work tree of the repository, with its agents and what waits or is unread there.
local panel = require("countersign.panel")
local state = require("countersign.state")
local text = require("countersign.text")

local M = {}

---What a line is about. With neither an agent nor the id of what waits, it is the work tree's unread files.
---@alias countersign.InboxEntry { tree: countersign.WorkTree, agent?: countersign.Agent, waiting?: string }

---@type integer?
local buffer
---@type countersign.InboxEntry[]
local entries = {}

local KEYS = {
  ["<CR>"] = "Countersign open",
  ["<2-LeftMouse>"] = "Countersign open",
  ["."] = "Countersign actions",
  s = "Countersign send",
  m = "Countersign mode",
  q = "quit",
  ["g?"] = "help countersign-inbox",
}
local MODES = { copilot = " · agents' edits wait", autopilot = " · agents' edits are read afterwards" }

---What stays the same about a line while it is listed.
---@param entry? countersign.InboxEntry
---@return string?
function M.key(entry)
  return entry and (entry.waiting or entry.tree.uri .. (entry.agent and " " .. entry.agent.id or ""))
end

local function render()
  local window = buffer and vim.fn.bufwinid(buffer) or -1
  if not buffer or window == -1 then
    return
  end
  local key, rows, line = M.key(entries[vim.api.nvim_win_get_cursor(window)[1]]), {}, nil
  entries = {}
  ---@param entry countersign.InboxEntry
  ---@param row countersign.Chunks
  local function add(entry, row)
    rows[#rows + 1], entries[#rows + 1] = row, entry
    line = M.key(entry) == key and #rows or line
  end
  for _, tree in ipairs(state.inbox.rows) do
    local name, summary = text.line(tree.name, 80), text.line(tree.summary, 200)
    add({ tree = tree }, { { " " .. name, "CountersignHeading" }, { "  " .. summary, "CountersignDim" } })
    for _, agent in ipairs(tree.agents) do
      local mark = agent.state == "working" and { "   ● ", "CountersignUnsent" } or { "   ○ ", "CountersignDim" }
      add({ tree = tree, agent = agent }, { mark, { text.line(agent.label, 200), "" } })
    end
    for _, waiting in ipairs(tree.waiting) do
      local row = { { "   ◆ ", "CountersignWaiting" }, { text.line(waiting.summary, 200), "" } }
      add({ tree = tree, waiting = waiting.id }, row)
    end
  end
  panel.fill(buffer, rows[1] and rows or { { { " No work tree is known yet", "CountersignDim" } } })
  vim.wo[window][0].winbar = " %#CountersignHeading#Inbox%*" .. (MODES[state.inbox.mode] or "")
  -- A window that is alone, as while a tab page opens, would give its rows to the command line.
  if vim.fn.winlayout()[1] == "col" then
    vim.api.nvim_win_set_height(window, math.min(math.max(#rows, 1), math.floor(vim.o.lines / 3)) + 1)
  end
  if line then
    vim.api.nvim_win_set_cursor(window, { line, 0 })
  end
end

---@return countersign.InboxEntry?
function M.at_cursor()
  return vim.api.nvim_get_current_buf() == buffer and entries[vim.fn.line(".")] or nil
end

---Goes to the window, or closes it from within.
function M.toggle()
  if vim.api.nvim_get_current_buf() == buffer then
    return vim.cmd.quit()
  elseif not buffer or not vim.api.nvim_buf_is_loaded(buffer) then
    buffer, entries = panel.new("inbox", KEYS), {}
  end
  local window = vim.fn.bufwinid(buffer)
  if window == -1 then
    window = panel.open_below(buffer, " [Enter] read  [s] send comments  [m] mode  [.] more  [q] close%=%<[g?] ")
  end
  vim.api.nvim_set_current_win(window)
  render()
end

---@param group integer
function M.start(group)
  vim.api.nvim_create_autocmd("User", { group = group, pattern = "CountersignInbox", callback = render })
  vim.api.nvim_create_autocmd("TabEnter", { group = group, callback = render })
end

return M
