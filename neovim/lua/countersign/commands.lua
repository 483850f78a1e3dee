-- :Countersign: reads its line, completes it, and runs the subcommand.
local buffers = require("countersign.buffers")
local client = require("countersign.client")
local notice = require("countersign.notice")

local M = {}

---@class countersign.Call
---@field text string What follows the subcommand's name, without its flags.
---@field flags table<string, string|true> Those that lead the text.
---@field bang boolean
---@field uri? string The current buffer's, if it holds a document.
---@field range lsp.Range The selection or the lines; without a range, the cursor.
---@field selection? lsp.Range That range, if one was given in a document.

---@class countersign.Subcommand
---@field run fun(call: countersign.Call)
---@field words? string[]|fun(): string[] What completion offers. Its flags are all that are accepted, and one
---with `=` takes a value.
---@field takes_range? boolean Any other refuses a range, since it would act at the cursor instead.

---@type table<string, countersign.Subcommand>
local subcommands = {}
for _, subject in ipairs({ "agents", "ask", "comments", "decisions", "reviews", "runs", "setup", "views" }) do
  subcommands = vim.tbl_extend("error", subcommands, require("countersign.subcommands." .. subject))
end

---@param subcommand countersign.Subcommand
---@return string[]
local function words(subcommand)
  local offered = subcommand.words or {}
  return type(offered) == "function" and offered() or offered --[[@as string[] ]]
end

---The command's lines or, if it came from a characterwise selection, those characters.
---@param call vim.api.keyset.create_user_command.command_args
---@return lsp.Range
local function range_of(call)
  if call.range == 0 then
    local cursor = { line = vim.fn.line(".") - 1, character = vim.fn.col(".") - 1 }
    return { start = cursor, ["end"] = cursor }
  end
  local first, last, left, right = vim.fn.getpos("'<"), vim.fn.getpos("'>"), 0, #vim.fn.getline(call.line2)
  if call.range == 2 and vim.fn.visualmode() == "v" and first[2] == call.line1 and last[2] == call.line2 then
    local region = vim.fn.getregionpos(first, last, { type = "v" })
    left, right = math.max(region[1][1][3] - 1, 0), region[#region][2][3]
  end
  return { start = { line = call.line1 - 1, character = left }, ["end"] = { line = call.line2 - 1, character = right } }
end

---@param call vim.api.keyset.create_user_command.command_args
function M.run(call)
  require("countersign").start()
  local name, rest = call.args:match("^(%S*)%s*(.*)")
  local subcommand, flags = subcommands[name == "" and "actions" or name], {}
  if not subcommand then
    return notice.fail(("there is no subcommand %s; see :help :Countersign"):format(name))
  elseif call.range > 0 and not subcommand.takes_range then
    return notice.fail(("%s takes no range; see :help :Countersign-%s"):format(name, name))
  end
  while rest:find("^%-%-%l") do
    local flag, value, after = rest:match("^%-%-([%l-]+)=?(%S*)%s*(.*)")
    local known = vim.iter(words(subcommand)):find(function(word)
      return word:gsub("=.*", "") == "--" .. flag
    end)
    if not known then
      return notice.fail(("%s has no flag --%s; see :help :Countersign-%s"):format(name, flag, name))
    elseif value == "" and known:find("=") then
      -- As on the command line, a space can stand for the `=`.
      value, after = after:match("^(%S*)%s*(.*)")
      if value == "" then
        return notice.fail(("--%s needs a value; see :help :Countersign-%s"):format(flag, name))
      end
    end
    flags[flag], rest = value == "" or value, after
  end
  local uri, range = buffers.uri(vim.api.nvim_get_current_buf()), range_of(call)
  subcommand.run({
    text = vim.trim(rest),
    flags = flags,
    bang = call.bang,
    uri = uri,
    range = range,
    selection = uri and call.range > 0 and range or nil,
  })
end

---The agents that are installed, each after `prefix`. Completion cannot wait for a callback.
---@param prefix string
---@return string[]
local function agents(prefix)
  local server, argument = client.get(), { uri = vim.uri_from_bufnr(0) }
  local params = { command = "countersign.agents", arguments = { argument } }
  local reply = server and server:request_sync("workspace/executeCommand", params, 5000)
  return vim.tbl_map(function(name)
    return prefix .. name
  end, reply and reply.result and reply.result.agents or {})
end

---@param lead string
---@param line string
---@return string[]
function M.complete(lead, line)
  local subcommand = subcommands[line:match("Cou%a*!?%s+(%S+)%s") or ""]
  local offered = subcommand and words(subcommand) or vim.tbl_keys(subcommands)
  if vim.list_contains(offered, "--agent=") and line:find("%-%-agent[= ]%S*$") then
    offered = agents(lead:match("^%-%-agent=") or "")
  end
  offered = vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, offered)
  table.sort(offered)
  return offered
end

return M
