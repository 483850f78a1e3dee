-- Lets the developer pick an agent to connect, or a model, from the server's lists.
local client = require("countersign.client")
local notice = require("countersign.notice")

local M = {}

---Asks for an API key, and starts the server again with it. False if none is given.
---@param variable string
---@return boolean
local function ask_for_key(variable)
  vim.cmd.redraw()
  local is_typed, key = pcall(vim.fn.inputsecret, ("%s, for as long as this Neovim runs: "):format(variable))
  vim.cmd.redraw()
  if not is_typed or vim.trim(key) == "" then
    return false
  end
  client.keys[variable] = key
  client.restart()
  return true
end

---Runs a command that offers choices when it has no `text`, and then with the one that is picked.
---@param command string
---@param argument { text?: string, uri?: string }
---@param options? { title?: string, done?: fun(message: string) } A title in place of the server's.
function M.run(command, argument, options)
  options = options or {}
  ---@param result countersign.Choices|{ message?: string }
  client.execute(command, argument, function(result)
    if not result.choices then
      -- It can end with what is left to do, which must not be cut off.
      local message = assert(result.message)
      result.message = nil
      return (options.done or notice.explain)(message)
    end
    notice.choose(options.title or result.title, result.choices, function(choice)
      return ("%s (%s)"):format(choice.label, choice.detail)
    end, function(choice)
      if not choice.missingKey or ask_for_key(choice.missingKey) then
        M.run(command, vim.tbl_extend("force", argument, { text = choice.text }), options)
      end
    end)
  end)
end

---Calls `use` once the build has something to work with. With no model, one is chosen first.
---@param build { model?: string, agent?: string, uri?: string }
---@param use fun()
function M.with_model(build, use)
  if build.model or build.agent then
    return use()
  end
  ---@param result { problem?: string }
  client.execute("countersign.model", { uri = build.uri }, function(result)
    if not result.problem then
      return use()
    end
    M.run(
      "countersign.chooseModel",
      { uri = build.uri },
      { title = "The Builder has no model. Choose one:", done = use }
    )
  end)
end

return M
