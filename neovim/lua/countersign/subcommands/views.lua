-- Subcommands that move between the plugin's views, or act on the one in focus.
local actions = require("countersign.actions")
local client = require("countersign.client")
local diff = require("countersign.diff")
local inline = require("countersign.inline")
local navigate = require("countersign.navigate")
local notice = require("countersign.notice")
local plan = require("countersign.plan")
local prompt = require("countersign.prompt")

local command = actions.command

---@type table<string, countersign.Subcommand>
local subcommands = {}

subcommands.actions = {
  run = function(call)
    local item = plan.at_cursor() or (diff.current() or {}).item
    local subject = item and (item.hunk or item.proposal or item.review)
    if diff.current() then
      notice.say("Decide this file with :Countersign approve or :Countersign deny")
    elseif subject then
      actions.choose(subject.actions)
    elseif item and item.run then
      client.code_actions(item.run.planUri, nil, actions.choose)
    else
      client.code_actions(call.uri or vim.uri_from_fname(vim.fn.getcwd()), call.range, actions.choose)
    end
  end,
}

subcommands.open = {
  run = function(call)
    local item = plan.at_cursor()
    if item and item.hunk and item.hunk.uri ~= item.uri then
      diff.open(item)
    elseif item and (item.hunk or item.review or item.run) then
      navigate.jump(item)
    else
      subcommands.actions.run(call)
    end
  end,
}

for name, step in pairs({ next = 1, previous = -1 }) do
  subcommands[name] = {
    words = { "comment" },
    run = function(call)
      navigate.move(call.text == "comment" and "comment" or "waiting", step)
    end,
  }
end

for name, kind in pairs({ comments = "comment", pending = "waiting" }) do
  subcommands[name] = {
    run = function()
      navigate.list(kind)
    end,
  }
end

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
      else
        actions.run(command(name, { uri = call.uri or "" }))
      end
    end,
  }
end

subcommands.prompts = { run = prompt.reopen }

return subcommands
