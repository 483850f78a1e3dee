-- Starts the plugin, and hands what the server sends to the views that show it.
local client = require("countersign.client")
local notice = require("countersign.notice")
local state = require("countersign.state")

local M = {}

local without_nulls = client.without_nulls

local PROMPT = "/prompts/[^/]+/[^/]+$"

---@param update countersign.FilesUpdate
local function on_files(_, update)
  local uris = vim.tbl_map(function(file)
    return file.uri
  end, update.files)
  -- Its lines count in the files as they are on disk.
  require("countersign.buffers").reload(vim.list_extend(uris, update.gone))
  state.update_files(without_nulls(update))
end

---@type table<string, lsp.Handler>
local handlers = {
  ["countersign/runProgress"] = function(_, run)
    state.update(without_nulls(run))
  end,
  ["countersign/unread"] = on_files,
  ["countersign/reviewFiles"] = on_files,
  ["countersign/inbox"] = function(_, inbox)
    state.update_inbox(without_nulls(inbox))
  end,
  ["countersign/didWrite"] = function(_, params)
    require("countersign.buffers").reload(params.uris)
  end,
  ["countersign/answer"] = function(_, view)
    require("countersign.ask").update(view)
  end,
  ["countersign/tourStop"] = function(_, stop)
    require("countersign.ask").show(stop)
  end,
  ["window/showMessage"] = function(_, params)
    notice.say(params.message, nil, params.type <= 2 and vim.log.levels.WARN or nil)
  end,
  ["window/showDocument"] = function(err, params, context)
    if params.takeFocus ~= true then
      return vim.lsp.handlers[context.method](err, params, context)
    elseif not params.uri:find(PROMPT) then
      -- A prompt gets a window of its own, from the command that asked for it.
      require("countersign.navigate").edit(params.uri, { range = without_nulls(params).selection })
    end
    return { success = true }
  end,
  ["workspace/applyEdit"] = function(_, params)
    return { applied = require("countersign.buffers").apply(without_nulls(params.edit)) }
  end,
  ["textDocument/publishDiagnostics"] = function(err, params, context)
    local first = params.diagnostics[1]
    if params.uri:find(PROMPT) then
      state.prompts[params.uri] = first and not first.code and true or nil
    end
    -- Typing can move a mark off a place that, for the server, has not changed.
    require("countersign.inline").redraw_soon()
    -- Neovim would make a buffer of that name.
    if not vim.startswith(params.uri, "untitled:") then
      vim.lsp.handlers[context.method](err, params, context)
    end
  end,
}
for _, kind in ipairs({ "comments", "proposals", "reviews" }) do
  handlers["countersign/" .. kind] = function(_, params)
    state.resolved = without_nulls(params.resolved) or state.resolved
    state.replace(kind, without_nulls(params[kind]))
  end
end

---Each buffer's state when its code actions were last asked for.
---@type table<integer, countersign.Moment>
local asked_at = {}

---@param event { buf: integer, data: { client_id: integer, request_id: integer, request: table } }
local function on_request(event)
  local request = event.data.request
  if
    event.data.client_id == (client.get() or {}).id
    and request.method == "textDocument/codeAction"
    and request.type == "pending"
  then
    asked_at[event.buf] = require("countersign.actions").moment(event.buf)
  end
end

---@param server vim.lsp.Client
local function on_ready(server)
  -- Code actions take the same way as the plugin's own commands.
  for _, name in ipairs(server.server_capabilities.executeCommandProvider.commands) do
    server.commands[name] = function(command, context)
      local action = { command = name, argument = without_nulls(command.arguments[1]) }
      require("countersign.actions").run_as_of(asked_at[context.bufnr], action)
    end
  end
  require("countersign.inline").configure()
  require("countersign.buffers").attach_all()
  require("countersign.forward").all()
end

local started = false

---Starts the server and the views. The plugin calls this once Neovim has a screen.
function M.start()
  if not started then
    started = true
    for _, name in ipairs({ "highlights", "buffers", "inline", "plan", "inbox", "prompt", "news", "onward", "forward" }) do
      require("countersign." .. name).start(vim.api.nvim_create_augroup("countersign." .. name, {}))
    end
    vim.api.nvim_create_autocmd(
      "LspRequest",
      { group = vim.api.nvim_create_augroup("countersign.requests", {}), callback = on_request }
    )
    client.start({ handlers = handlers, on_ready = on_ready })
  end
end

---For a status line, such as "running 2/5 · 3 waiting · 1 unsent". It is empty when there is
---nothing to say, and holds no agent's text.
---@return string
function M.status()
  local parts, run = {}, state.run()
  if run and (run.live or run.status == "paused") then
    parts[1] = vim.trim(("%s %s"):format(run.status:gsub("_", " "), state.steps_done(run)))
    parts[2] = state.gaps(run)
  end
  local waiting, unsent = #state.waiting(), 0
  for _, comment in ipairs(state.comments) do
    unsent = unsent + (comment.unsent and 1 or 0)
  end
  parts[#parts + 1] = waiting > 0 and waiting .. " waiting" or nil
  parts[#parts + 1] = state.unread.left > 0 and state.unread.left .. " unread" or nil
  parts[#parts + 1] = unsent > 0 and unsent .. " unsent" or nil
  return table.concat(parts, " · ")
end

return M
