-- Keeps buffers, the server and the disk in step. It never writes a buffer.
local client = require("countersign.client")
local state = require("countersign.state")
local text = require("countersign.text")

local M = {}

-- Neovim's client has one URI for all unnamed buffers, so those are synced here.
local UNTITLED = ("untitled:nvim-%d-%d-"):format(os.time(), vim.uv.os_getpid())
---@type table<integer, true>
local untitled = {}

---@param buffer integer
---@return boolean
local function is_plain(buffer)
  local name = vim.api.nvim_buf_get_name(buffer)
  return vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].buftype == "" and not name:find("^%a[%w+.-]+:")
end

---@param buffer integer
---@return string[]
local function lines(buffer)
  return vim.api.nvim_buf_get_lines(buffer, 0, -1, false)
end

---@param buffer integer
---@param method "didOpen"|"didChange"|"didClose"
local function sync_untitled(buffer, method)
  local server, document = client.get(), { uri = UNTITLED .. buffer }
  local params = { textDocument = document }
  if method ~= "didClose" then
    local content = table.concat(lines(buffer), "\n") .. "\n"
    document.version = vim.b[buffer].changedtick
    if method == "didOpen" then
      document.languageId, document.text = vim.bo[buffer].filetype, content
    else
      params.contentChanges = { { text = content } }
    end
  end
  if server then
    server:notify("textDocument/" .. method, params)
  end
end

---What the server calls a buffer; nil for one that holds no document, such as a terminal. An
---unnamed buffer is shown to the server from now on.
---@param buffer integer
---@return string?
function M.uri(buffer)
  if not is_plain(buffer) then
    return nil
  elseif vim.api.nvim_buf_get_name(buffer) ~= "" then
    return vim.uri_from_bufnr(buffer)
  elseif not untitled[buffer] then
    untitled[buffer] = true
    sync_untitled(buffer, "didOpen")
    vim.api.nvim_buf_attach(buffer, false, {
      on_lines = function()
        return not untitled[buffer] or sync_untitled(buffer, "didChange")
      end,
    })
  end
  return UNTITLED .. buffer
end

---What `vim.uri_to_fname` gives for the buffer's URI.
---@param buffer integer
---@return string
function M.name(buffer)
  return untitled[buffer] and UNTITLED .. buffer or vim.api.nvim_buf_get_name(buffer)
end

---The loaded buffer of a URI.
---@param uri string
---@return integer?
function M.find(uri)
  local name = vim.uri_to_fname(uri)
  return vim.iter(vim.api.nvim_list_bufs()):find(function(buffer)
    return vim.api.nvim_buf_is_loaded(buffer) and M.name(buffer) == name
  end)
end

---Makes the repository around `path` a workspace folder, unless one holds it already.
---@param server vim.lsp.Client
---@param path string
local function add_folder(server, path)
  local held = vim.iter(server.workspace_folders):any(function(folder)
    return vim.fs.relpath(folder.name, path) ~= nil
  end)
  local root = not held and (vim.fs.root(path, ".git") or path == vim.fn.getcwd() and path)
  if root then
    local folder = { uri = vim.uri_from_fname(root), name = root }
    table.insert(server.workspace_folders, folder)
    server:notify("workspace/didChangeWorkspaceFolders", { event = { added = { folder }, removed = {} } })
  end
end

---The first line with a CR inside it. The protocol ends a line there and Neovim does not, so the two
---would mean different lines below it.
---@param buffer integer
---@return integer?
function M.stray_return(buffer)
  return (vim.iter(ipairs(lines(buffer))):find(function(_, line)
    return line:find("\r.") ~= nil
  end))
end

---@param buffer integer
local function attach(buffer)
  local server = client.get()
  if not server or not vim.api.nvim_buf_is_valid(buffer) or not is_plain(buffer) then
    return
  end
  local name = vim.api.nvim_buf_get_name(buffer)
  local size = vim.api.nvim_buf_get_offset(buffer, vim.api.nvim_buf_line_count(buffer))
  if name ~= "" and size <= 16 * 2 ^ 20 and not vim.lsp.buf_is_attached(buffer, server.id) then
    add_folder(server, name)
    if not M.stray_return(buffer) then
      vim.lsp.buf_attach_client(buffer, server.id)
    end
  end
end

function M.attach_all()
  for buffer in pairs(untitled) do
    sync_untitled(buffer, "didOpen")
  end
  vim.iter(vim.api.nvim_list_bufs()):each(attach)
end

---Ends an unnamed buffer's URI. If it has become a file, its comments go there.
---@param buffer integer
---@param uri? string
local function close_untitled(buffer, uri)
  for _, comment in ipairs(uri and state.comments or {}) do
    if comment.uri == UNTITLED .. buffer and comment.range then
      client.execute("countersign.placeComment", { id = comment.id, uri = uri, range = comment.range })
    end
  end
  untitled[buffer] = nil
  sync_untitled(buffer, "didClose")
end

---Reads a file again, and keeps each window on the text that it showed.
---@param buffer integer
local function reload(buffer)
  local before, views = lines(buffer), {}
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    views[window] = vim.api.nvim_win_call(window, vim.fn.winsaveview)
  end
  vim.api.nvim_buf_call(buffer, function()
    -- :checktime asks about a file that has appeared, and complains of one that has gone.
    if vim.deep_equal(before, { "" }) or not vim.uv.fs_stat(vim.api.nvim_buf_get_name(buffer)) then
      return vim.cmd("silent keepalt keepjumps edit")
    end
    local global = vim.go.autoread
    vim.go.autoread = true
    vim.cmd("silent! checktime " .. buffer)
    vim.go.autoread = global
  end)
  local changes = text.differences(before, lines(buffer))
  for window, view in pairs(views) do
    local shift = 0
    for _, change in ipairs(changes) do
      shift = shift + (change[1] + math.max(change[2], 1) <= view.lnum and change[4] - change[2] or 0)
    end
    view.lnum, view.topline = view.lnum + shift, view.topline == 1 and 1 or math.max(view.topline + shift, 1)
    vim.api.nvim_win_call(window, function()
      vim.fn.winrestview(view)
    end)
  end
end

---Reloads the buffers of files that changed on disk, but for those with unsaved typing.
---@param uris string[]
function M.reload(uris)
  -- No file can be read while the command-line window is open, and a range that is being typed or
  -- chosen for must keep its meaning.
  if vim.fn.getcmdwintype() ~= "" or vim.fn.mode() == "c" then
    vim.defer_fn(function()
      M.reload(uris)
    end, 100)
    return
  end
  local changed = {}
  for _, uri in ipairs(uris) do
    changed[vim.fn.resolve(vim.uri_to_fname(uri))] = true
  end
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if is_plain(buffer) and not vim.bo[buffer].modified and changed[vim.fn.resolve(M.name(buffer))] then
      reload(buffer)
    end
  end
end

---Call this as a document's unsaved typing is handed to the server, and its result once the server has
---taken it. The buffer then follows its file again, unless the typing has gone on.
---@param uri string
---@return fun()
function M.hand_over(uri)
  local buffer = M.find(uri)
  local tick = buffer and vim.bo[buffer].modified and vim.b[buffer].changedtick
  return function()
    if buffer and vim.api.nvim_buf_is_loaded(buffer) and vim.b[buffer].changedtick == tick then
      vim.api.nvim_buf_call(buffer, function()
        vim.cmd("silent keepalt keepjumps edit!")
      end)
    end
  end
end

---Applies the server's edit to a buffer with unsaved typing, unless the typing has gone on since.
---@param edit lsp.WorkspaceEdit
---@return boolean
function M.apply(edit)
  for _, change in ipairs(edit.documentChanges or {}) do
    local buffer, version = M.find(change.textDocument.uri), change.textDocument.version
    local current = buffer and (untitled[buffer] and vim.b[buffer].changedtick or vim.lsp.util.buf_versions[buffer])
    if not buffer or (version and version ~= current) then
      return false
    end
    -- The edit is an undo step of its own.
    vim.bo[buffer].undolevels = vim.bo[buffer].undolevels
    vim.lsp.util.apply_text_edits(change.edits, buffer, "utf-8")
  end
  return edit.documentChanges ~= nil
end

---@param group integer
function M.start(group)
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufEnter", "BufWritePost" }, {
    group = group,
    callback = vim.schedule_wrap(function(event)
      attach(event.buf)
      if untitled[event.buf] and vim.api.nvim_buf_get_name(event.buf) ~= "" then
        close_untitled(event.buf, M.uri(event.buf))
      end
    end),
  })
  -- Neovim's client tells a server of a buffer's new name only when the buffer is written.
  vim.api.nvim_create_autocmd("BufFilePre", {
    group = group,
    callback = function(event)
      vim.b[event.buf].countersign_former_uri = vim.uri_from_bufnr(event.buf)
    end,
  })
  vim.api.nvim_create_autocmd("BufFilePost", {
    group = group,
    callback = function(event)
      local server = client.get()
      if server and vim.lsp.buf_is_attached(event.buf, server.id) then
        vim.lsp.buf_detach_client(event.buf, server.id)
        server:notify("textDocument/didClose", { textDocument = { uri = vim.b[event.buf].countersign_former_uri } })
        attach(event.buf)
      end
    end,
  })
  vim.api.nvim_create_autocmd("BufUnload", {
    group = group,
    callback = function(event)
      if untitled[event.buf] then
        close_untitled(event.buf)
      end
    end,
  })
  vim.api.nvim_create_autocmd("DirChanged", {
    group = group,
    callback = function()
      local server = client.get()
      if server and not vim.o.autochdir then
        add_folder(server, vim.fn.getcwd())
      end
    end,
  })
end

return M
