-- The answer window and the tour.
local changes = require("countersign.changes")
local client = require("countersign.client")
local navigate = require("countersign.navigate")
local notice = require("countersign.notice")
local prompt = require("countersign.prompt")

local M = {}

---@class countersign.AnswerLine
---@field kind string
---@field text string
---@field links { start: integer, ["end"]: integer, citation: integer }[]

local GROUPS = {
  question = "CountersignHeading",
  status = "CountersignDim",
  notice = "CountersignWaiting",
  excerpt = "CountersignDim",
}
local KEYS = " ]] [[ stops  <CR> go  a follow up  x cancel"
local marks = vim.api.nvim_create_namespace("countersign.answer")
local stop_marks = vim.api.nvim_create_namespace("countersign.stop")

---@type { lines: countersign.AnswerLine[], begins: boolean }
local view = { lines = {}, begins = false }
---The answer's buffer, and the one in which a stop is marked.
---@type integer?, integer?
local buffer, marked

local function unmark()
  if marked and vim.api.nvim_buf_is_valid(marked) then
    vim.api.nvim_buf_clear_namespace(marked, stop_marks, 0, -1)
  end
end

function M.cancel()
  client.execute("countersign.cancelAsk", {})
end

---Goes to the citation under the cursor, else to the line's first.
local function jump()
  local links, column = (view.lines[vim.fn.line(".")] or { links = {} }).links, vim.fn.col(".") - 1
  local link = vim.iter(links):find(function(one)
    return one.start <= column and column < one["end"]
  end) or links[1]
  if link then
    client.execute("countersign.tour", { citation = link.citation })
  end
end

---@return integer
local function answer_buffer()
  if buffer and vim.api.nvim_buf_is_loaded(buffer) then
    return buffer
  end
  buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, ("countersign://answer/%d"):format(buffer))
  local options = vim.bo[buffer]
  options.modeline, options.undolevels, options.filetype = false, -1, "countersign-answer"
  for key, action in pairs({
    ["]]"] = { "<Cmd>Countersign tour next<CR>", "Next stop" },
    ["[["] = { "<Cmd>Countersign tour previous<CR>", "Previous stop" },
    ["<CR>"] = { jump, "Go to the citation" },
    a = { "<Cmd>Countersign follow-up<CR>", "Follow up" },
    x = { M.cancel, "Cancel the answer" },
    q = { "<Cmd>close<CR>", "Close" },
  }) do
    vim.keymap.set("n", key, action[1], { buffer = buffer, nowait = true, desc = action[2] })
  end
  vim.api.nvim_create_autocmd("BufWinLeave", { buffer = buffer, callback = unmark })
  return buffer
end

local function draw()
  local target = answer_buffer()
  vim.bo[target].modifiable = true
  local texts = vim.tbl_map(function(line)
    return line.text
  end, view.lines)
  vim.api.nvim_buf_set_lines(target, 0, -1, true, texts)
  vim.bo[target].modifiable = false
  vim.api.nvim_buf_clear_namespace(target, marks, 0, -1)
  for row, line in ipairs(view.lines) do
    vim.api.nvim_buf_set_extmark(target, marks, row - 1, 0, { end_col = #line.text, hl_group = GROUPS[line.kind] })
    for _, link in ipairs(line.links) do
      vim.api.nvim_buf_set_extmark(
        target,
        marks,
        row - 1,
        link.start,
        { end_col = link["end"], hl_group = "Underlined" }
      )
    end
  end
end

---@return integer window
local function open()
  draw()
  local window = vim.fn.bufwinid(answer_buffer())
  if window == -1 then
    local width = math.min(64, math.floor(vim.o.columns * 0.45))
    window =
      vim.api.nvim_open_win(answer_buffer(), false, { split = "right", win = -1, width = width, style = "minimal" })
    local options = vim.wo[window][0]
    options.wrap, options.linebreak, options.breakindent, options.winfixbuf = true, true, true, true
    options.winfixwidth, options.statuscolumn, options.statusline = true, " ", KEYS
  end
  return window
end

function M.focus()
  if not view.lines[1] then
    return notice.say("Nothing has been asked", "  (:Countersign ask)")
  end
  vim.api.nvim_set_current_win(open())
end

---@param new { lines: countersign.AnswerLine[], begins: boolean }
function M.update(new)
  local begins, window = new.begins, vim.fn.bufwinid(buffer or -1)
  local follows = window ~= -1 and vim.api.nvim_win_get_cursor(window)[1] >= #view.lines
  view = new
  if begins then
    unmark()
    window, follows = open(), true
  else
    draw()
  end
  -- Passages come all at once, with the best first.
  if follows and view.lines[#view.lines].kind ~= "excerpt" then
    vim.api.nvim_win_set_cursor(window, { #view.lines, 0 })
  end
end

---The stop that is to be shown next.
---@type table?
local due

---Waits a few seconds for typing to end or a prompt to close, so that no key lands in another place.
---@param stop { location: lsp.Location, title: string }
---@param tries? integer
function M.show(stop, tries)
  due, tries = tries and due or stop, tries or 50
  if due ~= stop or tries == 0 then
    return
  elseif vim.fn.mode() ~= "n" or prompt.current() then
    vim.defer_fn(function()
      M.show(stop, tries - 1)
    end, 100)
    return
  end
  if changes.reveal(stop.location) then
    return notice.say(stop.title)
  end
  local from, range = vim.api.nvim_get_current_win(), stop.location.range
  navigate.edit(stop.location.uri, { range = range })
  unmark()
  marked = vim.api.nvim_get_current_buf()
  local lines = { end_row = range["end"].line, hl_group = "CountersignQuote", hl_eol = true, strict = false }
  vim.api.nvim_buf_set_extmark(marked, stop_marks, range.start.line, 0, lines)
  if vim.api.nvim_win_get_buf(from) == buffer then
    vim.api.nvim_set_current_win(from)
  end
  notice.say(stop.title)
end

return M
