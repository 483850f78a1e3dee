-- Subcommands that decide on what waits, and on what is unread.
local actions = require("countersign.actions")
local changes = require("countersign.changes")
local navigate = require("countersign.navigate")
local notice = require("countersign.notice")
local onward = require("countersign.onward")
local pace = require("countersign.pace")
local state = require("countersign.state")

---@type table<string, countersign.Subcommand>
local subcommands = {}

---@class countersign.Verdict
---@field kinds string[] Those of its actions, on a proposal and on what is unread.
---@field titles table<string, string> Of the prompt for its note or reason, by kind.

---@type countersign.Verdict, countersign.Verdict
local YES, NO =
  { kinds = { "approve", "keep" }, titles = { approve = "Approve with a note" } },
  { kinds = { "deny", "revert" }, titles = { deny = "Deny with a reason", revert = "Revert with a reason" } }

---What was drawn for the hunk, its file, its folded group or its proposal.
---@param item countersign.Item
---@param call countersign.Call
---@return { actions: countersign.Action[] }
local function subject_of(item, call)
  return item.group
    or (call.flags.all or not item.change) and item.proposal
    or (call.flags.file or item.whole) and item.file
    or item.change --[[@as countersign.Change]]
end

---The decision that was last sent, while the server may not have dropped its subject yet.
---@type { argument: table, time: number }?
local sent

---@param verdict countersign.Verdict
---@param call countersign.Call
---@param item countersign.Item
local function decide(verdict, call, item)
  local action, diff = state.action(subject_of(item, call), unpack(verdict.kinds)), changes.diff()
  local has_words = call.bang or call.text ~= ""
  if item.unshown then
    changes.show(item)
    notice.say("Nothing was decided, since that was not shown yet")
  elseif verdict == YES and item.proposal and state.action(item.proposal, "answer") then
    actions.ask("Answer", actions.command("approve", { proposal = item.proposal.id }), call.text)
  elseif not action then
    local is_reviewed = item.file and item.file.review
    if is_reviewed and verdict == YES then
      return changes.has_focus() and changes.step(1)
    end
    notice.say(is_reviewed and "A review reverts nothing: leave a comment" or "Folded files are reverted one by one")
  elseif not has_words and pace.is_hasty(item.change and item.change.since) then
    pace.has_typed = false
    notice.say("Nothing was decided, since that came too soon to have been read")
  elseif verdict == YES and diff and diff.sheet and (diff.sheet.edited() or diff.texts.conflict) then
    if has_words or call.flags.all or not (item.whole or call.flags.file) then
      return notice.say("Approve your version of this file by itself, as a whole and with no note")
    end
    diff.sheet.done = onward.expect()
    diff.sheet.submit()
  elseif verdict == YES and item.hunk and item.hunk.stale and not diff then
    changes.open(item)
  elseif has_words and verdict.titles[action.kind] then
    actions.ask(verdict.titles[action.kind], action, call.text)
  elseif not (sent and vim.deep_equal(sent.argument, action.argument) and vim.uv.now() - sent.time < 1000) then
    sent = { argument = action.argument, time = vim.uv.now() }
    actions.run(action)
  end
end

---@param verdict countersign.Verdict
---@param call countersign.Call
---@param here countersign.Item[]
local function decide_one_of(verdict, call, here)
  if #here == 1 then
    return decide(verdict, call, here[1])
  end
  notice.choose("Which one?", here, state.describe, function(item)
    decide(verdict, call, item)
  end)
end

---@return countersign.Item[]
local function unread_at_cursor()
  return vim.tbl_filter(function(item)
    return not item.proposal
  end, navigate.at_cursor("change"))
end

-- One key can serve for both, so where nothing waits these keep and revert.
for name, verdict in pairs({ approve = YES, deny = NO }) do
  subcommands[name] = {
    words = { "--file", "--all" },
    run = function(call)
      local here, review = navigate.at_cursor("proposal"), navigate.at_cursor("review")[1]
      here = here[1] and here or unread_at_cursor()
      if here[1] and call.flags.all and not here[1].proposal then
        notice.say("What is unread is decided by hunk or by file")
      elseif here[1] then
        decide_one_of(verdict, call, here)
      elseif review or not state.proposals[1] and #state.reviews == 1 then
        actions.decide_review(review and review.review or state.reviews[1])
      elseif state.proposals[1] then
        notice.say("Nothing waits under the cursor", "  (:Countersign next)")
      else
        notice.say("Nothing is waiting")
      end
    end,
  }
end

for name, verdict in pairs({ keep = YES, revert = NO }) do
  subcommands[name] = {
    words = { "--file" },
    run = function(call)
      local here = unread_at_cursor()
      local file = call.flags.file
        and call.uri
        and state.list_of({ review = (changes.review() or {}).id }).files[vim.uri_to_fname(call.uri)]
      here = file and { state.add_unread({}, file)[1] } or here
      if not here[1] then
        return notice.say("Nothing is unread under the cursor", "  (:Countersign unread)")
      end
      decide_one_of(verdict, call, here)
    end,
  }
end

subcommands["take-back"] = {
  run = function(call)
    sent = nil
    actions.run(actions.command("takeBack", { uri = changes.uri() or call.uri }))
  end,
}

subcommands.unread = {
  run = function()
    local first = state.changes()[1]
    if not first then
      return notice.say("Nothing is unread")
    end
    changes.open(first)
  end,
}

subcommands.diff = {
  run = function(call)
    local on = navigate.at_cursor("proposal")[1]
    local hunks = vim.tbl_filter(function(item)
      return item.hunk and (not on or item.proposal.id == on.proposal.id)
    end, state.waiting())
    hunks = hunks[1] and hunks or state.changes()
    local item = navigate.at_cursor("change")[1]
      or vim.iter(hunks):find(function(one)
        return one.file.uri == call.uri
      end)
      or hunks[1]
    if not item then
      return notice.say("No edit is waiting, and nothing is unread")
    end
    changes.open(item)
  end,
}

return subcommands
