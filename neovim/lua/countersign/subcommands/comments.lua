-- Subcommands that write, change and send comments.
local actions = require("countersign.actions")
local buffers = require("countersign.buffers")
local changes = require("countersign.changes")
local inbox = require("countersign.inbox")
local navigate = require("countersign.navigate")
local notice = require("countersign.notice")
local state = require("countersign.state")

local command = actions.command

---@type table<string, countersign.Subcommand>
local subcommands = {}

---@param title string
---@param kind string
---@return countersign.Subcommand
local function commenting(title, kind)
  return {
    words = kind ~= "suggestion" and { "--file", "--review" } or nil,
    takes_range = true,
    run = function(call)
      local range, stray = call.range, buffers.stray_return(vim.api.nvim_get_current_buf())
      if stray and stray <= range["end"].line + 1 and not (call.flags.file or call.flags.review) then
        return notice.fail(("line %d has a CR inside it; use --file, or comment in a terminal"):format(stray))
      end
      local argument = call.flags.review and {}
        or kind ~= "suggestion" and changes.comment_place(range)
        or call.uri and { uri = call.uri, range = range }
      if not argument then
        return notice.say(changes.has_focus() and "That is not shown yet" or "This buffer is no file to comment on")
      end
      argument.kind, argument.range = kind, not call.flags.file and argument.range or nil
      actions.ask(title, command("comment", argument), call.text)
    end,
  }
end

subcommands.comment = commenting("Add a comment", "comment")
subcommands.question = commenting("Ask the agent a question", "question")
subcommands.suggest = commenting("Suggest a replacement", "suggestion")

---A subcommand for the comment under the cursor, or for one that the developer picks.
---@param name string
---@param ... string The kinds of action that it runs.
---@return countersign.Subcommand
local function on_comment(name, ...)
  local kinds = { ... }
  ---@param item countersign.Item
  ---@return countersign.Action?
  local function action_on(item)
    return state.action(item.comment, unpack(kinds))
  end
  return {
    run = function(call)
      local function act(item)
        local action = assert(action_on(item))
        if action.argument["then"] then
          local title = action.kind == "edit" and "Edit comment" or action.argument.title
          actions.ask(title, action.argument["then"], call.text, action.argument.text)
        else
          actions.run(action)
        end
      end
      local under_cursor = navigate.at_cursor("comment")
      local here = vim.tbl_filter(action_on, under_cursor)
      local all = vim.tbl_filter(action_on, vim.list_extend(state.threads(), state.threads(state.resolved)))
      if #here == 1 then
        act(here[1])
      elseif not all[1] or (under_cursor[1] and not here[1] and name ~= "Reopen") then
        notice.say(("There is no comment here to %s"):format(name:lower()))
      else
        notice.choose(name, here[1] and here or all, state.describe, act)
      end
    end,
  }
end

subcommands.reply = on_comment("Reply to", "reply")
subcommands.edit = on_comment("Edit", "editSuggestion", "edit")
subcommands.resolve = on_comment("Resolve", "resolve", "dismiss")
subcommands.reopen = on_comment("Reopen", "reopen")
subcommands.delete = on_comment("Delete", "delete")
subcommands.apply = on_comment("Apply", "apply")
subcommands["pass-on"] = on_comment("Pass on", "passOn")

subcommands.send = {
  words = { "--builder", "--to" },
  run = function(call)
    local entry, to = inbox.at_cursor(), call.flags.to
    local agent = type(to) == "string" and to
      or to and call.text ~= "" and call.text
      or entry and entry.agent and entry.agent.id
      or nil
    local uri = entry and entry.tree.uri
    local choose = to and not agent or nil
    actions.run(command("send", { builder = call.flags.builder, uri = uri, text = agent, choose = choose }))
  end,
}

return subcommands
