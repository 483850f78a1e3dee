-- Subcommands that connect an agent and choose a model.
local actions = require("countersign.actions")

---@type table<string, countersign.Subcommand>
local subcommands = {}

for name, command in pairs({ connect = "connect", disconnect = "disconnect", model = "chooseModel" }) do
  subcommands[name] = {
    run = function(call)
      actions.run(actions.command(command, { text = call.text ~= "" and call.text or nil, uri = call.uri }))
    end,
  }
end

return subcommands
