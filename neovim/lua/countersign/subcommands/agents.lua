-- Subcommands about the agents that work in the repository.
local actions = require("countersign.actions")
local inbox = require("countersign.inbox")

---@type table<string, countersign.Subcommand>
local subcommands = {}

subcommands.inbox = { run = inbox.toggle }

subcommands.mode = {
  words = { "copilot", "autopilot" },
  run = function(call)
    local entry = inbox.at_cursor()
    local uri = entry and entry.tree.uri or call.uri
    actions.run(actions.command("mode", { mode = call.text ~= "" and call.text or nil, uri = uri }))
  end,
}

subcommands.message = {
  run = function(call)
    actions.run(actions.command("lastMessage", { agent = call.text ~= "" and call.text or nil, uri = call.uri }))
  end,
}

return subcommands
