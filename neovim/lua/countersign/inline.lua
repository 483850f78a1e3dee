-- Keeps threads and hunks drawn in the files that they are on, and knows which the cursor is on.
local buffers = require("countersign.buffers")
local canvases = require("countersign.inline.canvas")
local client = require("countersign.client")
local hunks = require("countersign.inline.hunks")
local state = require("countersign.state")
local text = require("countersign.text")
local thread = require("countersign.inline.thread")

local M = { enabled = require("countersign.config").get().inline }

local namespace = canvases.namespace

---@alias countersign.Remark { range: lsp.Range, change: countersign.Change, text: string }

---A buffer of the diff that is open. One that is no file says itself what is on it.
---@class countersign.Side
---@field twin integer
---@field tab integer
---@field diff? countersign.Diff
---@field items? fun(): countersign.Item[]
---@field remarks? fun(): countersign.Remark[]

---@type table<integer, countersign.Side>
M.sides = {}

---By buffer and extmark, which follows typing until the server has caught up.
---@type table<integer, table<integer, countersign.Item>>
local drawn = {}

---@param canvas countersign.Canvas
---@param items countersign.Item[]
---@param is_side boolean In a diff, Neovim itself draws the hunks.
local function draw(canvas, items, is_side)
  local buffer, own_hunks = canvas.buffer, {}
  drawn[buffer] = {}
  for _, item in ipairs(items) do
    local top, bottom = canvases.rows(item, buffer)
    local last = #vim.api.nvim_buf_get_lines(buffer, bottom, bottom + 1, true)[1]
    drawn[buffer][canvas.mark(top, 0, { end_row = bottom, end_col = last })] = item
    if item.file and item.file.uri == item.uri then
      own_hunks[#own_hunks + 1] = item
    elseif M.enabled and not item.comment then
      local label = ("  ◂ %s (:Countersign)"):format(item.review and "under review" or "waiting")
      canvas.mark(top, 0, { virt_text = { { label, "CountersignWaiting" } }, hl_mode = "combine" })
    end
  end
  if M.enabled and not is_side then
    hunks.draw(canvas, own_hunks)
  end
  for _, item in ipairs(items) do
    if item.comment and (M.enabled or is_side) then
      thread.draw(canvas, item)
    end
  end
end

---Neovim leaves virtual lines above the first line out of view.
---@param window integer
local function reveal_top(window)
  vim.api.nvim_win_call(window, function()
    local fill = vim.api.nvim_win_text_height(window, { start_row = 0, end_row = 0 }).fill
    if fill > 0 and vim.fn.line("w0") == 1 then
      vim.fn.winrestview({ topfill = math.min(fill, vim.fn.winheight(0) - vim.fn.line(".")) })
    end
  end)
end

---The width of a window, and of its gutter.
---@param window integer
---@return string
local function size_of(window)
  local info = vim.fn.getwininfo(window)[1]
  return info.width .. "-" .. info.textoff
end

local scheduled = false

local function redraw()
  scheduled = false
  local by_name = vim.defaulttable()
  for _, items in ipairs({ state.waiting(), state.threads(), state.threads(state.resolved) }) do
    for _, item in ipairs(items) do
      local is_in_plan = item.proposal and not (item.file and item.file.uri == item.uri)
      if item.uri and (not is_in_plan or item.proposal.shown) then
        table.insert(by_name[vim.uri_to_fname(item.uri)], item)
      end
    end
  end
  for buffer in pairs(drawn) do
    if vim.api.nvim_buf_is_valid(buffer) then
      vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    end
  end
  drawn = {}
  local windows, all, twins = vim.api.nvim_tabpage_list_wins(0), {}, {}
  for _, window in ipairs(windows) do
    vim.w[window].countersign_size = size_of(window)
    local buffer = vim.api.nvim_win_get_buf(window)
    local is_side = M.sides[buffer] and M.sides[buffer].tab == vim.api.nvim_get_current_tabpage()
    local name, side = buffers.name(buffer), is_side and M.sides[buffer] or nil
    local review = side and side.diff and side.diff.file.review
    local items, unread = vim.list_slice(by_name[name]), state.list_of({ review = review }).files[name]
    items = unread and state.add_unread(items, unread) or items
    if side and side.items then
      items = side.items()
    elseif side then
      items = vim.tbl_filter(function(item)
        return not (item.proposal or item.review) and not (item.comment and item.comment.old)
      end, items)
    end
    if (items[1] or side) and not all[buffer] then
      all[buffer], twins[buffer] = canvases.new(buffer), side and side.twin
      vim.api.nvim_win_call(window, function()
        draw(all[buffer], items, side ~= nil)
        for _, remark in ipairs(side and side.remarks and side.remarks() or {}) do
          local words = { { "╰ " .. text.line(remark.text, 400), "CountersignError" } }
          local _, bottom = canvases.rows({ range = remark.range, change = remark.change }, buffer)
          canvases.hang(all[buffer], bottom, text.wrap(words, all[buffer].width, { words = true }), false)
        end
      end)
    end
  end
  for buffer, canvas in pairs(all) do
    canvases.finish(canvas, all[twins[buffer]])
  end
  for _, window in ipairs(windows) do
    if all[vim.api.nvim_win_get_buf(window)] then
      reveal_top(window)
    end
  end
end

function M.redraw_soon()
  if not scheduled then
    scheduled = true
    vim.schedule(redraw)
  end
end

---What is on the cursor's line, with waiting decisions first.
---@return countersign.Item[]
function M.at_cursor()
  local buffer, row = vim.api.nvim_get_current_buf(), vim.fn.line(".") - 1
  if scheduled and not drawn[buffer] then
    redraw()
  end
  local marks = vim.api.nvim_buf_get_extmarks(buffer, namespace, { row, 0 }, { row, -1 }, { overlap = true })
  table.sort(marks, function(a, b)
    return a[1] < b[1]
  end)
  local items = {}
  for _, mark in ipairs(marks) do
    items[#items + 1] = (drawn[buffer] or {})[mark[1]]
  end
  return items
end

---While the file shows it all, the diagnostics are not drawn as well.
function M.configure()
  local server = client.get()
  if server then
    local shown = vim.diagnostic.config() or {}
    local options = {}
    for _, name in ipairs({ "signs", "underline", "virtual_text", "virtual_lines" }) do
      options[name] = not M.enabled and shown[name]
    end
    vim.diagnostic.config(options, vim.lsp.diagnostic.get_namespace(server.id))
  end
  M.redraw_soon()
end

---Neovim gives K to any server that can hover. It keeps its old meaning where none has a word to say.
---@param buffer integer
local function share_hover_key(buffer)
  local mapping = vim.api.nvim_buf_call(buffer, function()
    return vim.fn.maparg("K", "n", false, true)
  end)
  if mapping.desc == "vim.lsp.buf.hover()" then
    vim.keymap.set("n", "K", function()
      local server, others = client.get(), #vim.lsp.get_clients({ bufnr = 0, method = "textDocument/hover" }) > 1
      local place = vim.lsp.util.make_position_params(0, "utf-8")
      local reply = server and not others and server:request_sync("textDocument/hover", place, 2000)
      if others or reply and reply.result then
        vim.lsp.buf.hover()
      else
        vim.api.nvim_feedkeys((vim.v.count > 0 and vim.v.count or "") .. "K", "in", false)
      end
    end, { buffer = buffer, desc = "Hover, or look up the keyword" })
  end
end

---@param group integer
function M.start(group)
  vim.api.nvim_create_autocmd("LspAttach", {
    group = group,
    callback = function(event)
      if event.data.client_id == (client.get() or {}).id then
        share_hover_key(event.buf)
      end
    end,
  })
  local events = {
    "CountersignComments",
    "CountersignProposals",
    "CountersignReviews",
    "CountersignUnread",
    "CountersignReviewFiles",
  }
  vim.api.nvim_create_autocmd("User", { group = group, pattern = events, callback = M.redraw_soon })
  vim.api.nvim_create_autocmd(
    { "BufWinEnter", "BufReadPost", "BufFilePost", "TabEnter" },
    { group = group, callback = M.redraw_soon }
  )
  -- No event tells of a gutter that widens, which would cut off the ends of wrapped rows. It does so
  -- only while the screen is drawn.
  vim.api.nvim_set_decoration_provider(namespace, {
    on_end = function()
      for _, window in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
        if drawn[vim.api.nvim_win_get_buf(window)] and vim.w[window].countersign_size ~= size_of(window) then
          M.redraw_soon()
        end
      end
    end,
  })
end

return M
