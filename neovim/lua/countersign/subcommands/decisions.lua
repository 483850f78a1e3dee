-- Subcommands that decide on what waits.
local actions = require("countersign.actions")
local diff = require("countersign.diff")
local navigate = require("countersign.navigate")
local notice = require("countersign.notice")
local state = require("countersign.state")

local command = actions.command

---@type table<string, countersign.Subcommand>
local subcommands = {}

---@param verdict "approve"|"deny"
---@param title string
---@return countersign.Subcommand
local function deciding(verdict, title)
  ---@param call countersign.Call
  ---@param item countersign.Item
  local function decide(call, item)
    local view, argument = diff.current(), { proposal = item.proposal.id }
    if item.hunk and not call.flags.all then
      argument.uri = (view or item.file or call.flags.file) and item.hunk.uri or nil
      argument.hunk = not argument.uri and item.hunk.number or nil
    end
    if view and view.sheet and verdict == "approve" and view.sheet.edited() then
      if call.bang or call.text ~= "" or call.flags.all then
        return notice.say("Approve your version of this file by itself, with no note")
      end
      view.sheet.submit()
    elseif state.offers(item.proposal, "answer") and verdict == "approve" then
      actions.ask("Answer", command(verdict, argument), call.text)
    elseif call.bang or call.text ~= "" then
      actions.ask(title, command(verdict, argument), call.text)
    else
      actions.run(command(verdict, argument))
      diff.close(view)
    end
  end
  return {
    words = { "--file", "--all" },
    run = function(call)
      local here, review = navigate.at_cursor("proposal"), navigate.at_cursor("review")[1]
      if not here[1] and (review or not state.proposals[1] and #state.reviews == 1) then
        local open = review and review.review or state.reviews[1]
        return actions.choose(open.actions, "Review: " .. open.id)
      elseif not state.proposals[1] then
        return notice.say("Nothing is waiting")
      elseif not here[1] then
        return notice.say("Nothing waits under the cursor", "  (:Countersign next)")
      elseif #here == 1 then
        return decide(call, here[1])
      end
      notice.choose("Which one?", here, state.describe, function(item)
        decide(call, item)
      end)
    end,
  }
end

subcommands.approve = deciding("approve", "Approve with a note")
subcommands.deny = deciding("deny", "Deny with a reason")

subcommands.diff = {
  run = function(call)
    local here = navigate.at_cursor("proposal")[1]
    local hunks = vim.tbl_filter(function(item)
      return item.hunk and (not here or item.proposal.id == here.proposal.id)
    end, state.waiting())
    local item = here and here.hunk and here
      or vim.iter(hunks):find(function(one)
        return one.hunk.uri == call.uri
      end)
      or hunks[1]
    if not item then
      return notice.say("No edit is waiting")
    end
    diff.open(item)
  end,
}

return subcommands
