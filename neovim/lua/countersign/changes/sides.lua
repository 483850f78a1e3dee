-- One changed file side by side. The new side is the real file or, for a proposal, a version of it
-- that the developer can edit.
local canvases = require("countersign.inline.canvas")
local client = require("countersign.client")
local inline = require("countersign.inline")
local list = require("countersign.changes.list")
local panel = require("countersign.panel")
local prompt = require("countersign.prompt")
local state = require("countersign.state")
local text = require("countersign.text")

local M = {}

---@class countersign.Diff
---@field file countersign.ChangedFile As it was when its texts were fetched.
---@field texts countersign.Sides
---@field old integer The buffer of each side.
---@field new integer
---@field is_real boolean The new side is the file's own buffer.
---@field is_outdated? boolean Its texts have to be fetched again.
---@field looked_for table<string, true> The old-side comments for which they have been, by id.
---@field sheet? countersign.Sheet

---The `lead` is the one that is scrolled, and that the other follows.
---@alias countersign.Windows { old: integer, new: integer, lead: integer }

local namespace = vim.api.nvim_create_namespace("countersign.diff")

---Fetches a file's texts and, if it is proposed and can be edited, a prompt's file to edit it in.
---@param item countersign.Item
---@param use fun(texts: countersign.Sides, prompt_uri?: string)
---@param failed countersign.Failed
function M.fetch(item, use, failed)
  local sides, amend = item.file.sides, state.action(item.change, "amend")
  client.execute(sides.command, sides.argument, function(result)
    if not amend then
      return use(result.preview or result)
    end
    ---@param opened countersign.PromptOpened
    client.execute(amend.command, vim.tbl_extend("force", amend.argument, { show = false }), function(opened)
      use(result.preview, opened.uri)
    end, failed)
  end, failed)
end

---A hunk's lines on the side that its file does not hold.
---@param file countersign.ChangedFile
---@param change countersign.Change
---@return lsp.Range
function M.other_range(file, change)
  local line = change.line
  for _, earlier in ipairs(file.hunks) do
    if earlier.id == change.id then
      break
    end
    line = line + #earlier.other - earlier.count
  end
  return state.lines(line, #change.other)
end

---Where a comment is on the old side, if it is there.
---@param diff countersign.Diff
---@param comment countersign.Comment
---@return lsp.Range?
function M.old_range(diff, comment)
  if not diff.file.isMade then
    return comment.uri == diff.file.uri and comment.range or nil
  end
  return (vim.iter(diff.texts.comments):find(function(placed)
    return placed.id == comment.id
  end) or {}).range
end

---The hunks and threads on an old side.
---@param diff countersign.Diff
---@return countersign.Item[]
local function on_old_side(diff)
  local file = diff.file
  local items = file.isMade and state.add_unread({}, file) or {}
  for _, item in ipairs(items) do
    item.range = M.other_range(file, item.change)
  end
  for _, comment in ipairs(state.comments) do
    local range = M.old_range(diff, comment)
    items[#items + 1] = range and { uri = file.uri, range = range, comment = comment } or nil
  end
  return items
end

---What is said under the old side of each hunk that the developer turned down before.
---@param file countersign.ChangedFile
---@return countersign.Remark[]
local function repeats(file)
  local remarks = {}
  for _, change in ipairs(file.hunks) do
    local range = file.isMade and M.other_range(file, change) or state.lines(change.line, change.count)
    remarks[#remarks + 1] = change.repeats and { range = range, change = change, text = change.repeats }
  end
  return remarks
end

---Shows each line that has hidden characters once more, with those written out.
---@param buffer integer
local function spell_out(buffer)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for row, line in ipairs(vim.api.nvim_buf_get_lines(buffer, 0, -1, true)) do
    if line:find("[^\t -~]") and text.visible(line) ~= line then
      local spelled = text.wrap({ { text.visible(line), "CountersignError" } }, math.floor(vim.o.columns / 2) - 8)
      vim.api.nvim_buf_set_extmark(buffer, namespace, row - 1, 0, { virt_lines = spelled })
    end
  end
end

---@param window integer
---@param group string
local function dress(window, group)
  local buffer, options = vim.api.nvim_win_get_buf(window), vim.wo[window][0]
  vim.api.nvim_win_call(window, function()
    vim.cmd.diffthis()
    vim.opt_local.fillchars:append("diff:╱,fold: ")
  end)
  options.foldcolumn, options.signcolumn, options.list, options.conceallevel = "0", "yes", true, 0
  -- Wrapping would put the sides out of step, so a line that goes on says so.
  options.listchars = "extends:›,precedes:‹,tab:  "
  options.winhighlight = ("DiffAdd:%s,DiffChange:%s,DiffText:%sWord,DiffDelete:NonText,Folded:CountersignDim"):format(
    group,
    group,
    group
  )
  spell_out(buffer)
end

-- Neovim remembers a file's window options, and would dress the next window that shows it as a side too.
vim.api.nvim_create_autocmd("BufWinEnter", {
  group = vim.api.nvim_create_augroup("countersign.sides", {}),
  callback = function(event)
    local side = inline.sides[event.buf]
    if
      vim.wo.winhighlight:find("DiffAdd:Countersign") and not (side and side.tab == vim.api.nvim_get_current_tabpage())
    then
      vim.cmd("diffoff | setlocal winbar< winhighlight< signcolumn< list< listchars< fillchars< conceallevel<")
    end
  end,
})

local marks = vim.api.nvim_create_namespace("countersign.diff.current")

---Takes the plugin's marks off a diff's buffers.
---@param diff? countersign.Diff
function M.release(diff)
  inline.sides = {}
  if diff and vim.api.nvim_buf_is_valid(diff.new) then
    vim.api.nvim_buf_clear_namespace(diff.new, namespace, 0, -1)
    vim.api.nvim_buf_clear_namespace(diff.new, marks, 0, -1)
  end
  inline.redraw_soon()
end

---Shares the width between the sides. A file that did not change is read whole, and needs only one.
---@param windows countersign.Windows
---@param file countersign.ChangedFile
function M.balance(windows, file)
  local width = vim.api.nvim_win_get_width(windows.old) + vim.api.nvim_win_get_width(windows.new)
  vim.api.nvim_win_set_width(windows.old, file.unchanged and 1 or math.floor(width / 2))
end

---Puts a file's sides in the windows, in place of what they show.
---@param windows countersign.Windows
---@param item countersign.Item
---@param texts countersign.Sides
---@param prompt_uri? string
---@return countersign.Diff
function M.show(windows, item, texts, prompt_uri)
  local file = assert(item.file)
  local path, sheet = vim.uri_to_fname(file.uri), prompt_uri and prompt.sheet(prompt_uri) or nil
  -- A binary file or a secret has no lines to show, and a link's lines are not its target's.
  local is_real = file.isMade
    and (file.added + file.removed > 0 or file.unchanged)
    and (vim.uv.fs_lstat(path) or {}).type == "file"
  local new = is_real and vim.uri_to_bufnr(file.uri) or sheet and sheet.buffer or prompt.scratch(texts.after)
  local diff = {
    file = file,
    texts = texts,
    old = prompt.scratch(texts.before),
    new = new,
    is_real = is_real,
    sheet = sheet,
    looked_for = {},
  }
  for side, buffer in pairs({ old = diff.old, new = new }) do
    vim.api.nvim_win_call(windows[side], function()
      -- Another Neovim may have the file open, and no question about that must stop the reading.
      local messages = vim.o.shortmess
      vim.opt.shortmess:append("A")
      vim.cmd("silent! keepalt keepjumps hide buffer " .. buffer)
      vim.o.shortmess = messages
    end)
    if not (is_real and buffer == new) then
      vim.api.nvim_buf_set_name(buffer, ("countersign://%d/%s/%s"):format(buffer, side, text.line(file.name, 200)))
      local filetype = vim.filetype.match({ filename = path, buf = buffer }) or ""
      -- A file type's plugin that fails must not leave half a diff.
      pcall(vim.api.nvim_set_option_value, "filetype", filetype, { buf = buffer })
      vim.bo[buffer].modifiable = sheet ~= nil and buffer == new
      panel.map(buffer, file.isMade and list.keys(list.kind(state.source_of(item))) or { q = "quit" })
    end
  end
  if is_real then
    vim.bo[diff.old].tabstop = vim.bo[new].tabstop
  end
  local review = state.review(file.review)
  if is_real and review and vim.startswith(file.uri, (review.uri:gsub("%.md$", "/"))) then
    -- It is the review's copy. The server draws the file's comments on a copy for as long as that is open.
    vim.bo[new].bufhidden, vim.bo[new].buflisted, vim.bo[new].modifiable = "wipe", false, false
  end
  vim.api.nvim_win_call(windows.old, function()
    -- Hidden buffers would go on taking part in the diff.
    vim.cmd.diffoff({ bang = true })
  end)
  dress(windows.old, "CountersignRemoved")
  dress(windows.new, "CountersignAdded")
  vim.wo[windows.old][0].foldenable, vim.wo[windows.new][0].foldenable = not file.unchanged, not file.unchanged
  if file.unchanged or vim.api.nvim_win_get_width(windows.old) == 1 then
    M.balance(windows, file)
  end
  local tab = vim.api.nvim_win_get_tabpage(windows.old)
  inline.sides[new] = { twin = diff.old, tab = tab, diff = diff }
  inline.sides[diff.old] = {
    twin = new,
    remarks = function()
      return repeats(diff.file)
    end,
    tab = tab,
    items = function()
      return on_old_side(diff)
    end,
  }
  inline.redraw_soon()
  return diff
end

---Gives the diff of a real file its new old side, and leaves alone the window that may be typed in.
---@param windows countersign.Windows
---@param diff countersign.Diff
---@param file countersign.ChangedFile
---@param texts countersign.Sides
function M.update(windows, diff, file, texts)
  vim.api.nvim_win_call(windows.old, function()
    local view = vim.fn.winsaveview()
    vim.bo.modifiable = true
    vim.api.nvim_buf_set_lines(diff.old, 0, -1, true, text.split(texts.before))
    vim.bo.modifiable = false
    vim.cmd.diffupdate()
    vim.fn.winrestview(view)
  end)
  diff.file, diff.texts, diff.is_outdated = file, texts, false
  spell_out(diff.old)
  spell_out(diff.new)
  inline.redraw_soon()
end

---Names the file and the hunk above the sides, and marks the hunk's lines on both.
---@param windows countersign.Windows
---@param diff countersign.Diff
---@param item countersign.Item
---@param scroll boolean Also bring it into view.
function M.point(windows, diff, item, scroll)
  local file, change, position = assert(item.file), assert(item.change), 1
  for index, one in ipairs(file.hunks) do
    position = one.id == change.id and index or position
  end
  local title = item.hunk and item.hunk.kind ~= "change" and item.hunk.title or file.name
  vim.wo[windows.old][0].winbar = (" %%<%s%%=%%#CountersignDim# hunk %d of %d "):format(
    text.for_bar(title),
    position,
    #file.hunks
  )
  local heading = diff.texts.conflict and "%#CountersignError#Conflict: keep the lines that you want, then approve"
    or diff.sheet and "Proposed, yours to edit"
    or not file.isMade and "Proposed"
    or ("%s, %s"):format(change.read and "Read" or "Unread", text.for_bar(change.note or file.status))
  local care = file.care and not change.note and " · %#CountersignError#" .. text.for_bar(file.care) or ""
  local hint = file.isMade and table.concat(change.runs, ", ") or ":Countersign approve|deny"
  vim.wo[windows.new][0].winbar = (" %s%s%%=%%<%%#CountersignDim#  %s "):format(heading, care, hint)

  local ranges = { state.lines(change.line, change.count), M.other_range(file, change) }
  local old_range, new_range = ranges[file.isMade and 2 or 1], ranges[file.isMade and 1 or 2]
  for buffer, range in pairs({ [diff.old] = old_range, [diff.new] = new_range }) do
    local top, bottom = canvases.rows({ range = range, change = change }, buffer)
    vim.api.nvim_buf_clear_namespace(buffer, marks, 0, -1)
    if range["end"].line > range.start.line then
      local options = { end_row = bottom, sign_text = "▌", sign_hl_group = "CountersignWaiting", priority = 20 }
      vim.api.nvim_buf_set_extmark(buffer, marks, top, 0, options)
    end
  end
  if scroll then
    local is_long = math.max(change.count, #change.other) > vim.api.nvim_win_get_height(windows.new) / 2 - 1
    -- Neovim cannot scroll through the filler that stands for removed lines.
    local is_removal = is_long and (#change.other > change.count) == file.isMade
    local range, buffer = is_removal and old_range or new_range, is_removal and diff.old or diff.new
    local line = canvases.rows({ range = range, change = change }, buffer) + 1
    windows.lead = is_removal and windows.old or windows.new
    M.scroll(windows, line .. (is_long and "G^zt2<C-y>" or "G^zz"))
    -- Neovim puts the sides out of step if a thread is cut off at the top.
    local view = vim.api.nvim_win_call(windows.lead, vim.fn.winsaveview)
    if view.topfill > 0 and view.topline > 1 then
      M.scroll(windows, "", vim.tbl_extend("force", view, { topfill = 0 }))
    end
  end
end

---Scrolls both sides by keys of Normal mode.
---@param windows countersign.Windows
---@param keys string
---@param view? vim.fn.winrestview.dict Where to start from, by default where it is.
function M.scroll(windows, keys, view)
  vim.api.nvim_win_call(windows.lead, function()
    view = view or vim.fn.winsaveview()
    -- 'scrollbind' acts only on a change that it has seen, and the other side may be new.
    vim.cmd("silent! keepjumps normal! Gztgg")
    vim.fn.winrestview(view)
    vim.cmd("silent! keepjumps normal! zv" .. vim.keycode(keys))
  end)
end

return M
