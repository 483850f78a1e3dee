-- Draws threads and waiting hunks in the files that they are on.
local buffers = require("countersign.buffers")
local client = require("countersign.client")
local state = require("countersign.state")
local text = require("countersign.text")

local M = { enabled = require("countersign.config").get().inline }

local namespace = vim.api.nvim_create_namespace("countersign")

---By buffer and extmark, which follows typing until the server has caught up.
---@type table<integer, table<integer, countersign.Item>>
local drawn = {}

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
  if item.hunk and bottom < top then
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
---@param options { words?: boolean, tabstop?: integer }
local function add_rows(rows, margin, chunks, width, background, options)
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
local function hang(canvas, row, rows, above, sign)
  local gutter =
    { ((sign and sign[1] or "") .. (" "):rep(canvas.gutter)):sub(1, canvas.gutter), sign and sign[2] or "" }
  for _, chunks in ipairs(rows) do
    table.insert(canvas.hung[above][row], vim.list_extend({ gutter }, chunks))
  end
end

---@param canvas countersign.Canvas
---@param item countersign.Item
local function draw_thread(canvas, item)
  local comment, range = assert(item.comment), item.range
  local top, bottom = M.rows(item, canvas.buffer)
  local accent = comment.author == "agent" and "CountersignAgent"
    or comment.unsent and "CountersignUnsent"
    or "CountersignDim"
  local indent = 0
  if range then
    indent = math.min(vim.fn.indent(top + 1), math.floor(canvas.width / 4))
    canvas.mark(top, 0, { end_row = bottom, sign_text = "┃", sign_hl_group = accent, priority = 8 })
    local ends = range["end"]
    local quote = { end_row = ends.line, end_col = ends.character, hl_group = "CountersignQuote", priority = 90 }
    canvas.mark(top, range.start.character, quote)
  end
  local rows, width = {}, math.min(canvas.width, indent + 84)
  local margin = { { (" "):rep(indent), "" }, { "┃ ", { accent, "CountersignThread" } } }
  ---@param content string
  ---@param group? string
  ---@param prefix? string
  local function add(content, group, prefix)
    for _, line in ipairs(content ~= "" and text.lines(content) or {}) do
      local chunks = { { (prefix or "") .. line, { "CountersignThread", group } } }
      add_rows(rows, margin, chunks, width, "CountersignThread", { words = true })
    end
  end
  local where = comment.anchor ~= "exact" and " · " .. comment.anchor or range and "" or " · whole file"
  add(comment.label .. where, accent)
  add(comment.anchor ~= "exact" and text.line(comment.quote or "", 72) or "", "CountersignDim", "> ")
  add(comment.body)
  add(comment.replacement or "", "CountersignAddedSign", "+ ")
  for _, reply in ipairs(comment.replies) do
    local by = reply.author == "agent" and "Agent" or reply.sent and "You" or "You · unsent"
    add("↳ " .. by, reply.author == "agent" and "CountersignAgent" or reply.sent and "CountersignDim" or accent)
    add(reply.body, nil, "  ")
  end
  hang(canvas, bottom, rows, not range)
end

---@param canvas countersign.Canvas
---@param item countersign.Item
local function draw_hunk(canvas, item)
  local proposal, hunk, range = assert(item.proposal), assert(item.hunk), assert(item.range)
  local top, bottom = M.rows(item, canvas.buffer)
  local removed, added = vim.tbl_map(text.visible, hunk.removed), vim.tbl_map(text.visible, hunk.added)
  local gone, come = text.changed_words(removed, added)
  -- The file holds one side of the hunk, and the other is drawn beside it.
  local here, there = { removed, gone, "CountersignRemoved", "-" }, { added, come, "CountersignAdded", "+" }
  if proposal.written then
    here, there = there, here
  end
  local inserts = vim.deep_equal(range.start, range["end"])
  if #here[1] > 0 and not hunk.stale and not inserts then
    canvas.mark(top, 0, { end_row = bottom, sign_text = here[4], sign_hl_group = here[3] .. "Sign", priority = 9 })
    canvas.mark(top, 0, { end_row = bottom + 1, hl_group = here[3], hl_eol = true, priority = 91 })
    for _, span in ipairs(here[2]) do
      canvas.mark(top + span[1] - 1, span[2], { end_col = span[3], hl_group = here[3] .. "Word", priority = 92 })
    end
  else
    -- Without some sign Neovim opens no gutter, where the other side's signs go.
    canvas.mark(top, 0, { sign_text = " ", priority = 1 })
  end
  local rows, options = {}, { tabstop = vim.bo[canvas.buffer].tabstop }
  for _, chunks in ipairs(text.code(there[1], vim.bo[canvas.buffer].filetype, there[3], there[2])) do
    add_rows(rows, {}, chunks, canvas.width, there[3], options)
  end
  local remarks =
    { ("%s, hunk %d"):format(proposal.id, hunk.number), proposal.written and "keep or revert" or "waiting" }
  remarks[#remarks + 1] = hunk.kind ~= "change" and hunk.title or nil
  remarks[#remarks + 1] = hunk.stale and "the file has changed here since" or nil
  remarks[#remarks + 1] = proposal.caution
  local group = (hunk.stale or proposal.caution) and "CountersignError" or "CountersignWaiting"
  local label = { { "╰ " .. text.line(table.concat(remarks, " · "), 400), group } }
  local above = inserts and range.start.line == 0
  -- Neovim cannot scroll through rows that hang from a file's last line.
  if #rows > 20 and not proposal.written then
    hang(canvas, bottom, { { { ("╭ %d lines (:Countersign diff)"):format(#there[1]), group } } }, above)
  end
  local first = proposal.written and not inserts
  hang(canvas, first and top or bottom, rows, first or above, { there[4], there[3] .. "Sign" })
  hang(canvas, bottom, text.wrap(label, canvas.width, { words = true }), above)
end

---@param buffer integer
---@param items countersign.Item[]
---@param windows integer[]
local function draw(buffer, items, windows)
  ---@type countersign.Canvas
  local canvas = {
    buffer = buffer,
    width = vim.o.columns + 1,
    gutter = 0,
    hung = vim.defaulttable(),
    mark = function(row, column, options)
      options.strict = false
      return vim.api.nvim_buf_set_extmark(buffer, namespace, row, column, options)
    end,
  }
  for _, window in ipairs(windows) do
    local info = vim.fn.getwininfo(window)[1]
    if info.width - info.textoff < canvas.width then
      canvas.width, canvas.gutter = info.width - info.textoff, info.textoff
    end
  end
  drawn[buffer] = {}
  for _, item in ipairs(items) do
    local top, bottom = M.rows(item, buffer)
    local last = #vim.api.nvim_buf_get_lines(buffer, bottom, bottom + 1, true)[1]
    drawn[buffer][canvas.mark(top, 0, { end_row = bottom, end_col = last })] = item
    if M.enabled and item.comment then
      draw_thread(canvas, item)
    elseif M.enabled and item.hunk and item.hunk.uri == item.uri then
      draw_hunk(canvas, item)
    elseif M.enabled then
      local label =
        { ("  ◂ %s (:Countersign)"):format(item.review and "under review" or "waiting"), "CountersignWaiting" }
      canvas.mark(top, 0, { virt_text = { label }, hl_mode = "combine" })
    end
  end
  for above, by_row in pairs(canvas.hung) do
    for row, rows in pairs(by_row) do
      canvas.mark(row, 0, { virt_lines = rows, virt_lines_above = above, virt_lines_leftcol = true })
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

local scheduled = false

local function redraw()
  scheduled = false
  local by_name = vim.defaulttable()
  for _, item in ipairs(vim.list_extend(state.waiting(), state.threads())) do
    table.insert(by_name[item.uri and vim.uri_to_fname(item.uri) or "nowhere:"], item)
  end
  for buffer in pairs(drawn) do
    if vim.api.nvim_buf_is_valid(buffer) then
      vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    end
  end
  drawn = {}
  for _, window in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    local buffer = vim.api.nvim_win_get_buf(window)
    local items = rawget(by_name, buffers.name(buffer))
    if items and not drawn[buffer] then
      vim.api.nvim_win_call(window, function()
        draw(
          buffer,
          items,
          vim.tbl_filter(function(other)
            return vim.api.nvim_win_get_buf(other) == buffer
          end, vim.api.nvim_tabpage_list_wins(0))
        )
      end)
    end
    if items then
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
      local others = #vim.lsp.get_clients({ bufnr = 0, method = "textDocument/hover" }) > 1
      return (others or M.at_cursor()[1]) and "<Cmd>lua vim.lsp.buf.hover()<CR>" or "K"
    end, { buffer = buffer, expr = true, desc = "Hover, or look up the keyword" })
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
  local events = { "CountersignComments", "CountersignProposals", "CountersignReviews" }
  vim.api.nvim_create_autocmd("User", { group = group, pattern = events, callback = M.redraw_soon })
  vim.api.nvim_create_autocmd(
    { "BufWinEnter", "BufReadPost", "BufFilePost", "TabEnter" },
    { group = group, callback = M.redraw_soon }
  )
  -- No event tells of a gutter that widens, which would cut off the ends of wrapped rows.
  vim.api.nvim_set_decoration_provider(namespace, {
    on_win = function(_, window, buffer)
      local info = drawn[buffer] and vim.fn.getwininfo(window)[1]
      local size = info and info.width .. "-" .. info.textoff
      if size and vim.w[window].countersign_size ~= size then
        vim.w[window].countersign_size = size
        M.redraw_soon()
      end
      return false
    end,
  })
end

return M
