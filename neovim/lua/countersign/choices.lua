-- Lets the developer pick from one of the server's lists, such as that of models or of things to review.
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

---@class countersign.Choosing
---@field title? string In place of the server's.
---@field other? string The title of a last entry, which asks for any text.
---@field done? fun(result: any) Hears the result once there is nothing left to choose.

---Runs a command that may offer choices, and then with the one that is picked.
---@param command string
---@param argument table
---@param options? countersign.Choosing
function M.run(command, argument, options)
  options = options or {}
  ---@param result countersign.Choices|{ message?: string }
  client.execute(command, argument, function(result)
    if not result.choices then
      if options.done then
        options.done(result)
      end
      return
    end
    local function go_on(text)
      if text and text ~= "" then
        M.run(result["then"].command, vim.tbl_extend("force", result["then"].argument, { text = text }), options)
      end
    end
    result.choices[#result.choices + 1] = options.other and { label = options.other .. "…", detail = "" }
    notice.choose(options.title or result.title, result.choices, function(choice)
      return choice.detail == "" and choice.label or ("%s (%s)"):format(choice.label, choice.detail)
    end, function(choice)
      if not choice.text then
        vim.ui.input({ prompt = options.other .. ": " }, go_on)
      elseif not choice.missingKey or ask_for_key(choice.missingKey) then
        go_on(choice.text)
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
    M.run("countersign.chooseModel", { uri = build.uri }, {
      title = "The Builder has no model. Choose one:",
      done = function(chosen)
        chosen.message = nil
        use()
      end,
    })
  end)
end

return M
