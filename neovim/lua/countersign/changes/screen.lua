-- The screen of changed files, be they unread, proposed or under review:
-- a tab page with one file's diff above the list of all.
local list = require("countersign.changes.list")
local notice = require("countersign.notice")
local pace = require("countersign.pace")
local prompt = require("countersign.prompt")
local sides = require("countersign.changes.sides")
local state = require("countersign.state")

local M = {}

---@class countersign.Screen
---@field tab integer
---@field origin integer The tab page that it was opened from.
---@field source countersign.Source
---@field commit? string The one of a review that is listed.
---@field windows countersign.Windows
---@field list? countersign.List A proposal of one file has none.
---@field current countersign.Item The hunk that the list's keys act on.
---@field diff? countersign.Diff What the windows show, which lags behind `current` by a request.
---@field fetches integer Counts those requests, so that only the last one's answer is used.
---@field is_in_view? boolean `current` has been scrolled to.
---@field is_decided? boolean The developer has decided `current`, and expects the next.

---Those that can change each kind of list.
local EVENTS = {
  proposed = "CountersignProposals",
  unread = "CountersignUnread",
  review = { "CountersignReviews", "CountersignReviewFiles" },
}

---@type countersign.Screen?
local screen

function M.close()
  local closing = screen
  if not closing then
    return
  end
  screen = nil
  local was_in_view = vim.api.nvim_get_current_tabpage() == closing.tab
    or not vim.api.nvim_tabpage_is_valid(closing.tab)
  vim.api.nvim_del_augroup_by_name("countersign.changes")
  sides.release(closing.diff)
  if #vim.api.nvim_list_tabpages() == 1 and vim.api.nvim_tabpage_is_valid(closing.tab) then
    vim.cmd.tabnew()
  end
  if vim.api.nvim_tabpage_is_valid(closing.tab) then
    vim.cmd("silent! tabclose! " .. vim.api.nvim_tabpage_get_number(closing.tab))
  end
  if closing.list then
    pcall(vim.api.nvim_buf_delete, closing.list.buffer, { force = true })
  end
  -- Neovim would go on to the next tab page, not back.
  if was_in_view then
    pcall(vim.api.nvim_set_current_tabpage, closing.origin)
  end
end

---The diff, if the windows show it and it is of this hunk's file.
---@param open countersign.Screen
---@param item countersign.Item
---@return countersign.Diff?
local function diff_of(open, item)
  local diff = open.diff
  local is_in_view = diff
    and vim.api.nvim_win_get_buf(open.windows.new) == diff.new
    and vim.api.nvim_win_get_buf(open.windows.old) == diff.old
  return is_in_view and assert(diff).file.uri == item.file.uri and diff or nil
end

---@param diff? countersign.Diff
---@return boolean
local function is_edited(diff)
  return diff ~= nil and diff.sheet ~= nil and diff.sheet.edited()
end

---Whether the windows show this hunk's file with the hunks that it has now, or the developer's version of it.
---@param open countersign.Screen
---@param item countersign.Item
---@return boolean
local function shows(open, item)
  local diff = diff_of(open, item)
  return is_edited(diff) or diff ~= nil and not diff.is_outdated and vim.deep_equal(diff.file.hunks, item.file.hunks)
end

---The folded group of a hunk's file.
---@param item countersign.Item
---@return countersign.Group?
local function group_of(item)
  return vim.iter(state.list_of(state.source_of(item)).groups):find(function(group)
    return group.reason == item.file.folded
  end)
end

---Makes a hunk the current one, and shows it.
---@param open countersign.Screen
---@param item countersign.Item
---@param stay? boolean Scroll nothing.
local function select(open, item, stay)
  open.current, open.fetches, open.is_in_view = item, open.fetches + 1, stay and open.is_in_view
  if open.list then
    list.render(open.list, open.source, item)
  end
  local function point()
    sides.point(open.windows, assert(open.diff), item, not open.is_in_view)
    if not open.is_in_view then
      pace.mark()
    end
    open.is_in_view = true
  end
  if shows(open, item) then
    return point()
  end
  local fetch = open.fetches
  sides.fetch(item, function(texts, prompt_uri)
    -- The answer can come between the closing of a window and its event.
    if screen == open and not vim.iter({ open.windows.old, open.windows.new }):all(vim.api.nvim_win_is_valid) then
      M.close()
    end
    local diff = screen == open and diff_of(open, item) or nil
    if screen ~= open or open.fetches ~= fetch or is_edited(diff) then
      return prompt.discard(prompt_uri)
    elseif diff and diff.is_real and item.file.status ~= "deleted" then
      sides.update(open.windows, diff, item.file, texts)
    else
      sides.release(open.diff)
      open.diff, open.is_in_view = sides.show(open.windows, item, texts, prompt_uri), false
    end
    point()
  end, function()
    return screen ~= open or open.fetches ~= fetch
  end)
end

---Whether the developer is typing, or may be about to, so that nothing may be taken from under them.
---@param open countersign.Screen
---@return boolean
local function is_busy(open)
  local window = vim.api.nvim_get_current_win()
  return is_edited(diff_of(open, open.current))
    or not open.is_decided and vim.api.nvim_get_current_tabpage() == open.tab and vim.fn.win_gettype(window) == "popup"
    or not open.is_decided and not open.source.proposal and window == open.windows.new
end

---The first hunk of the file on the list's cursor line.
---@param open countersign.Screen
---@return countersign.Item?
local function listed(open)
  local entry = list.at_cursor(assert(open.list))
  if not entry then
    return nil
  elseif entry.file.uri == open.current.file.uri and (entry.group ~= nil) == (open.current.group ~= nil) then
    return open.current
  end
  local item = vim.iter(state.changes(open.source)):find(function(one)
    return one.file.uri == entry.file.uri
  end)
  return item and vim.tbl_extend("force", item, { group = entry.group })
end

---Shows the file on the list's cursor line.
---@param open countersign.Screen
local function follow_cursor(open)
  local item = listed(open)
  if item and item ~= open.current then
    select(open, item)
  end
end

---Follows the server's list. Once the current hunk has left it, the next one takes its place.
local function refresh()
  local open = screen
  if not open then
    return
  elseif open.list and list.has_moved(open.list) then
    -- The key's own event may be queued behind this one, and drawing the list would put the cursor back.
    follow_cursor(open)
  end
  local current = open.current
  local review, first = state.review(open.source.review), open.source.review and state.first(open.source)
  if open.source.review and not review and not is_busy(open) then
    return M.close()
  elseif review and first and review.commit ~= open.commit then
    open.commit = review.commit
    return select(open, first)
  end
  local item, is_same = state.follow(current)
  if item and is_same then
    item.group = current.group and group_of(item)
    if open.diff and open.diff.file.uri == item.file.uri and not diff_of(open, item) then
      -- The developer has followed a definition into another file.
      open.current = item
      return open.list and list.render(open.list, open.source, item)
    end
    select(open, item, true)
  elseif is_busy(open) or not (item or open.source.proposal or open.is_decided) then
    -- With nothing left it stays open too, since a file is off the list while an agent rewrites it.
    local rest = item and item.file.uri == current.file.uri and item
    if rest and not open.source.proposal then
      select(open, rest, true)
    elseif open.list then
      list.render(open.list, open.source, current)
    end
  elseif item then
    item.group = item.file.folded ~= current.file.folded and group_of(item) or nil
    open.is_decided = false
    pace.mark()
    select(open, item)
  else
    M.close()
    if list.kind(open.source) == "unread" then
      -- After the message of the last decision.
      vim.schedule(function()
        notice.say("Nothing is unread")
      end)
    end
  end
end

---@param open countersign.Screen
local function listen(open)
  local group = vim.api.nvim_create_augroup("countersign.changes", {})
  local windows = { open.windows.old, open.windows.new, open.list and open.list.window }
  ---@param event string|string[]
  ---@param options vim.api.keyset.create_autocmd
  ---@param callback fun()
  local function on(event, options, callback)
    options.group, options.callback =
      group, vim.schedule_wrap(function()
        if screen == open then
          (vim.iter(windows):all(vim.api.nvim_win_is_valid) and callback or M.close)()
        end
      end)
    vim.api.nvim_create_autocmd(event, options)
  end
  on("WinClosed", { pattern = table.concat(windows, ",") }, M.close)
  on({ "WinNew", "VimResized" }, {}, function()
    if vim.fn.win_gettype() ~= "popup" then
      sides.balance(open.windows, open.current.file)
    end
  end)
  on("User", { pattern = EVENTS[list.kind(open.source)] }, refresh)
  on("User", { pattern = "CountersignComments" }, function()
    local diff = open.diff
    if not (diff and diff.file.isMade) then
      return
    end
    for _, comment in ipairs(state.comments) do
      if comment.old and not diff.looked_for[comment.id] and not sides.old_range(diff, comment) then
        diff.looked_for[comment.id], diff.is_outdated = true, true
      end
    end
    if diff.is_outdated then
      refresh()
    end
  end)
  if open.list then
    on("WinEnter", { buffer = open.list.buffer }, refresh)
    on("CursorMoved", { buffer = open.list.buffer }, function()
      follow_cursor(open)
    end)
    for _, key in ipairs({ "<C-d>", "<C-u>", "<C-f>", "<C-b>" }) do
      vim.keymap.set("n", key, function()
        sides.scroll(open.windows, key)
      end, { buffer = open.list.buffer, desc = "Scroll the diff" })
    end
  end
end

---Opens the screen on a hunk, with the other files of its list.
---@param item countersign.Item
function M.open(item)
  M.close()
  local source = state.source_of(item)
  local origin, proposal = vim.api.nvim_get_current_tabpage(), source.proposal
  local blank = vim.api.nvim_create_buf(false, true)
  vim.bo[blank].bufhidden = "wipe"
  vim.cmd("tab sbuffer " .. blank)
  local old = vim.api.nvim_get_current_win()
  local new = vim.api.nvim_open_win(blank, true, { split = "right" })
  local windows = { old = old, new = new, lead = new }
  local files = (not proposal or #state.files(source) > 1) and list.open(list.kind(source)) or nil
  local tab = vim.api.nvim_get_current_tabpage()
  screen = { tab = tab, origin = origin, source = source, windows = windows, list = files, current = item, fetches = 0 }
  if files and not proposal then
    vim.api.nvim_set_current_win(files.window)
  end
  select(screen, item)
  listen(screen)
end

---The screen, while it is open.
---@return countersign.Screen?
function M.get()
  return screen
end

M.diff_of, M.listed, M.refresh, M.select, M.shows = diff_of, listed, refresh, select, shows

return M
