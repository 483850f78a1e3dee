-- Text that the developer types for a command. It lives in a file of the server's from the first
-- key on, so that it survives a crash.
local canvases = require("countersign.inline.canvas")
local client = require("countersign.client")
local inline = require("countersign.inline")
local notice = require("countersign.notice")
local pace = require("countersign.pace")
local routes = require("countersign.routes")
local state = require("countersign.state")
local text = require("countersign.text")

local M = {}

---@class countersign.Sheet
---@field uri string
---@field buffer integer
---@field edited fun(): boolean Whether it differs from what it began as.
---@field floats? boolean It has a window of its own, which closes when it ends.
---@field route? string The one that the developer chose for a request.
---@field done? fun(result: any) Hears that its command has succeeded.
---@field failed? countersign.Failed
---@field text fun(): string
---@field submit fun()
---@field discard fun()

---@type table<integer, countersign.Sheet>
local sheets = {}

---The current buffer's, if it is one.
---@return countersign.Sheet?
function M.current()
  return sheets[vim.api.nvim_get_current_buf()]
end

---A buffer that is no file: no modeline, formatter or other server acts on it.
---@param content string
---@return integer
function M.scratch(content)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].undolevels = -1
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, text.split(content))
  vim.bo[buffer].undolevels = vim.go.undolevels
  vim.bo[buffer].bufhidden = "wipe"
  return buffer
end

---Drops a prompt's file without a word.
---@param uri? string
function M.discard(uri)
  if uri then
    client.execute("countersign.discard", { uri = uri }, function(result)
      result.message = nil
    end)
  end
end

---A buffer that keeps the prompt's file written. Closing it decides nothing: the file stays if
---it holds typing, and goes if it still holds `initial`.
---@param uri string
---@param initial? string By default, what the file holds now.
---@return countersign.Sheet
function M.sheet(uri, initial)
  local path = vim.uri_to_fname(uri)
  local content = vim.fn.readblob(path) --[[@as string]]
  local buffer, ending, busy = M.scratch(content), content:match("\r?\n$") or "", false
  initial = initial or content
  local newline = content:find("\r\n") and "\r\n" or "\n"
  vim.api.nvim_buf_set_name(buffer, ("countersign://prompt/%d"):format(buffer))
  vim.bo[buffer].buftype, vim.bo[buffer].modified = "acwrite", false

  local written, has_ended = vim.b[buffer].changedtick, false
  local function write()
    if vim.b[buffer].changedtick ~= written and vim.uv.fs_stat(path) then
      content = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), newline) .. ending
      vim.fn.writefile(vim.split(content, "\n"), path, "bS")
    end
    vim.bo[buffer].modified, written = false, vim.b[buffer].changedtick
  end
  -- Keys that were typed ahead have changed the buffer before any event says so.
  local function typed()
    if sheets[buffer] then
      write()
    end
    return content
  end
  local function edited()
    return not has_ended and typed() ~= initial
  end
  ---@param command string
  local function finish(command)
    if busy then
      return
    end
    write()
    busy, pace.has_typed = true, false
    -- Now, since leaving Insert mode later would wipe the result's message.
    vim.cmd.stopinsert()
    local sheet, submits = sheets[buffer], command == "countersign.submit"
    client.execute(command, { uri = uri, route = sheet.route }, function(result)
      has_ended = true
      if sheet.floats then
        pcall(vim.api.nvim_buf_delete, buffer, { force = true })
      end
      if submits and sheet.done then
        sheet.done(result)
      end
    end, function(err)
      busy = false
      return submits and sheet.failed and sheet.failed(err) or nil
    end)
  end

  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "TextChangedP", "BufWriteCmd", "QuitPre" }, {
    buffer = buffer,
    callback = write,
  })
  vim.api.nvim_create_autocmd("BufUnload", {
    buffer = buffer,
    callback = function()
      sheets[buffer] = nil
      if busy then
        return
      end
      write()
      if edited() and vim.trim(content) ~= "" then
        notice.say("Your text is kept", "  (:Countersign prompts)")
      elseif vim.uv.fs_stat(path) then
        M.discard(uri)
      end
    end,
  })
  sheets[buffer] = {
    uri = uri,
    buffer = buffer,
    edited = edited,
    text = typed,
    submit = function()
      finish("countersign.submit")
    end,
    discard = function()
      finish("countersign.discard")
    end,
  }
  return sheets[buffer]
end

---Where a window does not cover what the text is about: under the thread, the hunk or the
---selection if there is room, else over the cursor.
---@return "NW"|"SW", integer
local function beside_cursor()
  local line = vim.fn.line(".")
  local last = vim.fn.line("'<") == line and vim.fn.line("'>") or line
  for _, item in ipairs(inline.at_cursor()) do
    last = math.max(last, select(2, canvases.rows(item, 0)) + 1)
  end
  local top = vim.fn.win_screenpos(0)[1] - 2 + vim.fn.winline() + (vim.wo.winbar ~= "" and 1 or 0)
  local rows = { start_row = line - 1, start_vcol = 0 }
  if last < vim.fn.line("$") then
    rows.end_row, rows.end_vcol = last, 0
  end
  local under = top + vim.api.nvim_win_text_height(0, rows).all
  if under + 6 < vim.o.lines then
    return "NW", under
  end
  return "SW", math.max(top, 5)
end

---Shows a prompt's file in a floating window.
---@param uri string
---@param title string
---@param initial? string
---@param filetype? string
---@return countersign.Sheet, integer window
local function float(uri, title, initial, filetype)
  local sheet = M.sheet(uri, initial)
  sheet.floats = true
  local buffer, width = sheet.buffer, math.max(math.min(76, vim.o.columns - 6), 1)
  local anchor, row = beside_cursor()
  local keys = { { " <C-s>", "Special" }, { " submit ", "CountersignDim" }, { " q", "Special" } }
  vim.list_extend(keys, { { " later ", "CountersignDim" }, { " Q", "Special" }, { " discard ", "CountersignDim" } })
  local window = vim.api.nvim_open_win(buffer, true, {
    relative = "editor",
    anchor = anchor,
    row = row,
    col = vim.fn.win_screenpos(0)[2] - 1 + vim.fn.getwininfo(vim.fn.win_getid())[1].textoff,
    width = width,
    height = 3,
    style = "minimal",
    border = vim.o.winborder == "" and "rounded" or nil,
    title = (" %s "):format(text.line(title, width - 2)),
    footer = keys,
    footer_pos = "right",
  })
  vim.bo[buffer].filetype = filetype or "markdown"
  local options = vim.wo[window][0]
  options.wrap, options.linebreak, options.winfixbuf, options.conceallevel = true, true, true, 0
  options.statuscolumn, options.winhighlight = " ", "NormalFloat:Normal,FloatBorder:CountersignUnsent"

  local function fit()
    local height = vim.api.nvim_win_text_height(window, {}).all + 1
    vim.api.nvim_win_set_height(window, math.max(math.min(height, math.floor(vim.o.lines * 0.4)), 3))
  end
  fit()
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI" }, { buffer = buffer, callback = fit })
  vim.keymap.set({ "n", "i" }, "<C-s>", sheet.submit, { buffer = buffer, desc = "Submit" })
  vim.keymap.set("n", "<CR>", sheet.submit, { buffer = buffer, desc = "Submit" })
  vim.keymap.set("n", "q", "<Cmd>quit<CR>", { buffer = buffer, nowait = true, desc = "Close, and keep the text" })
  vim.keymap.set("n", "Q", sheet.discard, { buffer = buffer, desc = "Discard the text" })
  if vim.fn.getfsize(vim.uri_to_fname(uri)) <= 1 then
    vim.cmd.startinsert()
  end
  return sheet, window
end

---Asks for the text of the command `prompt["then"]`.
---@param prompt countersign.Prompt
---@param prepare? fun(sheet: countersign.Sheet)
function M.open(prompt, prepare)
  local filetype = vim.bo.filetype
  ---@param opened countersign.PromptOpened
  client.execute("countersign.prompt", vim.tbl_extend("force", prompt, { show = false }), function(opened)
    local is_box, is_code = opened.kind == "promptBox", opened.kind == "suggestion"
    local language = is_code and (vim.filetype.match({ filename = opened.uri }) or filetype) or nil
    -- The prompt box's first text is the developer's own, and so is kept too.
    local sheet, window = float(opened.uri, prompt.title, is_box and "" or nil, language)
    if is_box then
      routes.show(sheet, window)
    end
    if prepare then
      prepare(sheet)
    end
  end)
end

---Shows what a command is about to do. Only its one key submits it, since Enter may still be held from
---the list that led here.
---@param uri string
---@param title string
---@param verb string
function M.preview(uri, title, verb)
  local sheet = M.sheet(uri)
  local buffer, width, height = sheet.buffer, math.min(100, vim.o.columns - 6), math.max(vim.o.lines - 6, 1)
  local window = vim.api.nvim_open_win(buffer, true, {
    relative = "editor",
    row = 1,
    col = math.floor((vim.o.columns - width) / 2) - 1,
    width = width,
    height = height,
    style = "minimal",
    border = vim.o.winborder == "" and "rounded" or nil,
    title = (" %s "):format(title),
    footer = {
      { " <C-s>", "Special" },
      { (" %s "):format(verb), "CountersignDim" },
      { " q", "Special" },
      { " cancel ", "CountersignDim" },
    },
    footer_pos = "right",
  })
  sheet.floats, vim.bo[buffer].filetype, vim.bo[buffer].modifiable = true, "markdown", false
  local options = vim.wo[window][0]
  options.wrap, options.linebreak, options.winfixbuf, options.conceallevel = true, true, true, 0
  options.statuscolumn, options.winhighlight = " ", "NormalFloat:Normal,FloatBorder:CountersignWaiting"
  vim.api.nvim_win_set_height(window, math.min(vim.api.nvim_win_text_height(window, {}).all, height))
  vim.keymap.set("n", "<C-s>", sheet.submit, { buffer = buffer, desc = "Submit" })
  vim.keymap.set("n", "q", sheet.discard, { buffer = buffer, nowait = true, desc = "Cancel" })
end

---The URIs of prompts that hold text, and are not open here.
---@return string[]
local function left()
  return vim.tbl_filter(function(uri)
    local is_open = vim.iter(pairs(sheets)):any(function(_, sheet)
      return sheet.uri == uri
    end)
    return not is_open and vim.fn.getfsize(vim.uri_to_fname(uri)) > 0
  end, vim.tbl_keys(state.prompts))
end

---Offers the text that was left by closing a prompt, or by a crash.
function M.reopen()
  if not left()[1] then
    return notice.say("No text was left in a prompt")
  end
  local function beginning(uri)
    return vim.fn.readblob(vim.uri_to_fname(uri), 0, 1000)
  end
  notice.choose("Go on with", left(), beginning, function(uri)
    -- Its first action submits it, and says what that does.
    client.code_actions(uri, nil, function(actions)
      if actions[1] then
        float(uri, actions[1].title, "", (vim.filetype.match({ filename = uri })))
      end
    end)
  end)
end

---@param group integer
function M.start(group)
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = "CountersignComments",
    callback = function()
      if client.get() and left()[1] then
        notice.say("Text that you typed earlier is kept", "  (:Countersign prompts)")
      end
      return client.get() ~= nil
    end,
  })
end

return M
