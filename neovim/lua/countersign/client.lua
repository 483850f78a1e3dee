-- The one language client, which serves every buffer.
local notice = require("countersign.notice")
local state = require("countersign.state")

local M = { PROTOCOL = 1 }

---Why there is no server, if that is known.
---@type string?
M.fault = nil

---API keys that the developer typed, by variable. Only the server gets them, and nothing stores them.
---@type table<string, string>
M.keys = {}

---@class countersign.Listener
---@field handlers table<string, lsp.Handler> For the server's notifications and requests.
---@field on_ready fun(server: vim.lsp.Client) Called each time that a server has started.

---@type countersign.Listener
local listener
---@type vim.lsp.Client?
local client
---What waits for the server's first answer.
---@type fun(client: vim.lsp.Client)[]
local queued = {}
---When the server last crashed, in seconds.
---@type integer[]
local crashes = {}

---The server's client, once it has answered.
---@return vim.lsp.Client?
function M.get()
  return client and client.initialized and not client:is_stopped() and client or nil
end

---Turns each JSON null in `value` into nil.
---@param value any
---@return any
function M.without_nulls(value)
  for key, inner in pairs(type(value) == "table" and value or {}) do
    if inner == vim.NIL then
      value[key] = nil
    else
      M.without_nulls(inner)
    end
  end
  return value
end

---@param fault string
local function give_up(fault)
  M.fault, queued = fault, {}
  notice.say("Countersign: " .. fault, "  (:checkhealth countersign)", vim.log.levels.WARN)
end

---@param started vim.lsp.Client
local function on_init(started)
  local protocol = vim.tbl_get(started.server_capabilities, "experimental", "countersign", "protocol")
  if protocol ~= M.PROTOCOL then
    local older = type(protocol) == "number" and protocol > M.PROTOCOL and "the plugin" or "the binary"
    give_up(("versions differ; update %s"):format(older))
    started:stop()
    return
  end
  listener.on_ready(started)
  while queued[1] do
    table.remove(queued, 1)(started)
  end
end

---Starts the server, in place of one that is running.
function M.restart()
  if client then
    client:stop()
  end
  client, M.fault = nil, nil
  state.clear()
  local binary = require("countersign.config").get().binary
  if vim.fn.executable(binary) == 0 then
    return give_up(("`%s` is not installed"):format(binary))
  end
  local folder = vim.fn.getcwd()
  local id = vim.lsp.start({
    name = "countersign",
    cmd = { binary, "lsp" },
    cmd_env = next(M.keys) and M.keys or nil,
    root_dir = vim.fs.root(folder, ".git") or folder,
    -- Columns are bytes, as in Neovim's own API.
    capabilities = vim.tbl_deep_extend("force", vim.lsp.protocol.make_client_capabilities(), {
      general = { positionEncodings = { "utf-8" } },
      experimental = { countersign = true },
    }),
    init_options = { reloadsFiles = true, listsUnread = true },
    handlers = listener.handlers,
    on_init = on_init,
    on_exit = vim.schedule_wrap(function(code, signal, ended)
      if not client or client.id ~= ended or vim.v.exiting ~= vim.NIL then
        return
      end
      client = nil
      state.clear()
      if M.fault or (code == 0 and signal == 0) then
        return
      end
      table.insert(crashes, 1, os.time())
      if crashes[3] and os.time() - crashes[3] < 60 then
        return give_up("the server keeps stopping")
      end
      M.restart()
    end),
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
  client = id and vim.lsp.get_client_by_id(id) or nil
end

---@param given countersign.Listener
function M.start(given)
  listener = given
  M.restart()
  local _, faults = require("countersign.config").get()
  if faults[1] then
    notice.say(faults[1], nil, vim.log.levels.WARN)
  end
end

---Calls `use` as soon as there is a server, which is started if need be.
---@param use fun(client: vim.lsp.Client)
local function when_ready(use)
  local ready = M.get()
  if ready then
    return use(ready)
  end
  queued[#queued + 1] = use
  if not client or client:is_stopped() then
    M.restart()
  end
end

---Hears of a failure. If it returns true, it has dealt with it, and no message is shown.
---@alias countersign.Failed fun(err: { message: string, data?: any }): boolean?

---@param method string
---@param params table
---@param done fun(result: any)
---@param failed? countersign.Failed
function M.request(method, params, done, failed)
  when_ready(function(ready)
    ready:request(method --[[@as any]], params, function(err, result)
      if not err then
        done(M.without_nulls(result ~= vim.NIL and result or {}))
      elseif not (failed and failed(M.without_nulls(err))) then
        notice.fail(err.message)
      end
    end)
  end)
end

---Their messages can end with what was left behind, was not restored or is still to do.
local TOLD_IN_FULL = { "decideReview", "undo", "redo", "submit", "connect", "disconnect", "chooseModel" }

---Runs one of the server's commands, then `done`, and shows the result's message unless `done` has removed it.
---@param command string
---@param argument table
---@param done? fun(result: any) Its type is in protocol.lua.
---@param failed? countersign.Failed
function M.execute(command, argument, done, failed)
  local params = { command = command, arguments = { next(argument) and argument or vim.empty_dict() } }
  M.request("workspace/executeCommand", params, function(result)
    if done then
      done(result)
    end
    if result.message and result.unsaved and result.unsaved[1] then
      notice.explain(result.message, vim.log.levels.WARN)
    elseif result.message and vim.list_contains(TOLD_IN_FULL, command:match("%w+$")) then
      notice.explain(result.message)
    elseif result.message then
      notice.say(result.message)
    end
  end, failed)
end

---Asks for the server's code actions at a place.
---@param uri string
---@param range? lsp.Range
---@param use fun(actions: countersign.Action[])
function M.code_actions(uri, range, use)
  local start = { line = 0, character = 0 }
  local params = { textDocument = { uri = uri }, range = range or { start = start, ["end"] = start } }
  params.context = { diagnostics = {}, triggerKind = 1 }
  M.request("textDocument/codeAction", params, function(offered)
    use(vim.tbl_map(function(action)
      return { title = action.title, command = action.command.command, argument = action.command.arguments[1] }
    end, offered))
  end)
end

return M
