-- Subcommands that move between the plugin's views, or act on the one in focus.
local actions = require("countersign.actions")
local changes = require("countersign.changes")
local client = require("countersign.client")
local inbox = require("countersign.inbox")
local inline = require("countersign.inline")
local menu = require("countersign.menu")
local navigate = require("countersign.navigate")
local plan = require("countersign.plan")
local prompt = require("countersign.prompt")
local state = require("countersign.state")
local trees = require("countersign.trees")

local command = actions.command

---@type table<string, countersign.Subcommand>
local subcommands = {}

subcommands.actions = { takes_range = true, run = menu.open }

subcommands.open = {
  run = function(call)
    local item, entry = plan.at_cursor(), inbox.at_cursor()
    if entry then
      trees.open(entry)
    elseif changes.has_focus() then
      changes.enter()
    elseif item and item.hunk and item.hunk.uri ~= item.uri then
      changes.open(item)
    elseif item and (item.hunk or item.review or item.run) then
      navigate.jump(item)
    else
      menu.open(call)
    end
  end,
}

for name, step in pairs({ next = 1, previous = -1 }) do
  subcommands[name] = {
    words = { "comment", "unread" },
    run = function(call)
      if call.text == "comment" then
        navigate.move("comment", step)
      elseif changes.has_focus() then
        changes.step(step)
      else
        local is_unread = call.text == "unread" or not state.waiting()[1] and state.unread.left > 0
        navigate.move(is_unread and "unread" or "waiting", step)
      end
    end,
  }
end

subcommands.pending = {
  run = function()
    navigate.list("waiting")
  end,
}

subcommands.comments = {
  words = { "--resolved" },
  run = function(call)
    navigate.list(call.flags.resolved and "resolved" or "comment")
  end,
}

subcommands.inline = {
  run = function()
    inline.enabled = not inline.enabled
    inline.configure()
  end,
}

subcommands.restart = { run = client.restart }

for _, name in ipairs({ "submit", "discard" }) do
  subcommands[name] = {
    run = function(call)
      local sheet = prompt.current()
      if sheet then
        sheet[name]()
        if name == "discard" and not sheet.floats then
          changes.close()
        end
      else
        actions.run(command(name, { uri = call.uri or "" }))
      end
    end,
  }
end

subcommands.prompts = { run = prompt.reopen }

return subcommands
