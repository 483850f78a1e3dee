-- Subcommands of Ask and of the prompt box.
local actions = require("countersign.actions")
local ask = require("countersign.ask")

local command = actions.command

---@type table<string, countersign.Subcommand>
local subcommands = {}

subcommands.ask = {
  words = { "--model=", "--agent=" },
  takes_range = true,
  run = function(call)
    local argument = { uri = call.uri, range = call.selection, model = call.flags.model, agent = call.flags.agent }
    actions.ask("Ask about this", command("ask", argument), call.text)
  end,
}

subcommands.request = {
  takes_range = true,
  run = function(call)
    actions.ask("Build, repair or ask", command("request", { uri = call.uri, range = call.selection }), nil, call.text)
  end,
}

subcommands["follow-up"] = {
  run = function(call)
    actions.ask("Follow up", command("ask", { followUp = true }), call.text)
  end,
}

subcommands.tour = {
  words = { "next", "previous" },
  run = function(call)
    actions.run(command("tour", { by = call.text == "previous" and -1 or 1 }))
  end,
}

subcommands.answer = { run = ask.focus }
subcommands.cancel = { run = ask.cancel }

return subcommands
