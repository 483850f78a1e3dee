-- Runs the server's commands. Those with a view of their own here are listed in `views`.
local buffers = require("countersign.buffers")
local changes = require("countersign.changes")
local choices = require("countersign.choices")
local client = require("countersign.client")
local navigate = require("countersign.navigate")
local notice = require("countersign.notice")
local onward = require("countersign.onward")
local prompt = require("countersign.prompt")
local reviews = require("countersign.reviews")
local state = require("countersign.state")
local undo = require("countersign.undo")

local M = {}

---@type table<string, fun(argument: table)>
local views = {
  ["countersign.amend"] = function(argument)
    for _, item in ipairs(state.changes({ proposal = argument.proposal })) do
      if item.hunk.uri == argument.uri then
        return changes.open(item)
      end
    end
    notice.say("That no longer waits")
  end,

  ["countersign.show"] = function(location)
    local item = vim.iter(state.waiting()):find(function(waiting)
      return waiting.uri == location.uri and waiting.range and waiting.range.start.line >= location.range.start.line
    end)
    local run = vim.iter(state.runs):find(function(one)
      return one.planUri == location.uri
    end)
    navigate.jump(run and not (item and location.range.start.line > 0) and { run = run } or item or location)
  end,

  ["countersign.send"] = function(argument)
    choices.run("countersign.send", argument, {
      ---@param result countersign.CommentsSent
      done = function(result)
        if result.unheard then
          vim.fn.setreg('"', result.feedback)
          local clipboard = vim.fn.has("clipboard") == 1 and vim.fn.setreg("+", result.feedback) == 0
          local where = clipboard and "copied to the clipboard" or "yanked"
          notice.say((assert(result.message):gsub("; the feedback.*", "")), "; the feedback is " .. where)
          result.message = nil
        end
      end,
    })
  end,
}
views = vim.tbl_extend("error", views, reviews.views)

local DECISIONS = {
  "countersign.approve",
  "countersign.deny",
  "countersign.keep",
  "countersign.keepFolded",
  "countersign.markRead",
  "countersign.revert",
}
local CHOICES = { "countersign.connect", "countersign.disconnect", "countersign.chooseModel" }

---@param name string Without `countersign.`.
---@param argument table
---@return countersign.Command
function M.command(name, argument)
  return { command = "countersign." .. name, argument = next(argument) and argument or vim.empty_dict() }
end

---@param action countersign.Command|countersign.Action
function M.run(action)
  local command, argument = action.command, action.argument
  if views[command] then
    return views[command](argument)
  elseif action.kind == "workTree" then
    return reviews.add_work_tree(action)
  elseif vim.list_contains(CHOICES, command) then
    return choices.run(command, argument)
  elseif command == "countersign.undo" or command == "countersign.redo" then
    return undo.run(command, argument)
  end
  local asks = command == "countersign.prompt"
  local meant = asks and argument["then"] or action
  local done = vim.list_contains(DECISIONS, meant.command) and onward.expect() or nil
  local proposal = meant.command == "countersign.approve" and state.proposal(meant.argument.proposal)
  -- A plan is approved as its document reads, saved or not.
  done = proposal and proposal.kind == "plan" and buffers.hand_over(proposal.location.uri) or done
  local function go()
    if not asks then
      return client.execute(command, argument, done)
    end
    prompt.open(argument, function(sheet)
      sheet.done = done
    end)
  end
  if meant.command == "countersign.build" then
    choices.with_model(meant.argument, go)
  else
    go()
  end
end

---Runs a command with `typed` as its text or, if that is empty, asks for the text first.
---@param title string
---@param action countersign.Command
---@param typed? string
---@param initial? string
function M.ask(title, action, typed, initial)
  if typed and typed ~= "" then
    action.argument.text = typed
    M.run(action)
  else
    local meant = { command = action.command, argument = action.argument }
    M.run(M.command("prompt", { title = title, text = initial, ["then"] = meant }))
  end
end

---A buffer's state, for telling later whether it has changed.
---@alias countersign.Moment { buffer: integer, tick: integer }

---@param buffer integer
---@return countersign.Moment
function M.moment(buffer)
  return { buffer = buffer == 0 and vim.api.nvim_get_current_buf() or buffer, tick = vim.b[buffer].changedtick }
end

---Runs an action that was offered at some moment, unless its range has lost its meaning since. A
---picker can stay open while the file is reloaded.
---@param moment? countersign.Moment
---@param action countersign.Command
function M.run_as_of(moment, action)
  local is_stale = moment
    and not (vim.api.nvim_buf_is_valid(moment.buffer) and vim.b[moment.buffer].changedtick == moment.tick)
  local meant = (action.argument["then"] or action).argument
  -- With a `base`, the server knows which text the range counts in.
  if is_stale and meant.range and not meant.base then
    return notice.say("Nothing was done, since the file changed while the menu was open")
  end
  M.run(action)
end

---An entry of a menu: one of the server's actions, or one of the plugin's own.
---@alias countersign.MenuEntry countersign.Action|{ title: string, run: fun() }

---Offers actions, and runs the one that the developer picks.
---@param actions countersign.MenuEntry[]
---@param question? string
---@param moment? countersign.Moment When they were asked for, if they can be about a range.
function M.choose(actions, question, moment)
  if #actions == 0 then
    return notice.say("Nothing to do here")
  end
  notice.choose(question or "Countersign", actions, function(action)
    return action.title
  end, function(entry)
    if entry.run then
      entry.run()
    else
      M.run_as_of(moment, entry --[[@as countersign.Action]])
    end
  end)
end

---Offers the decisions on a review, without its ways of being shown.
---@param review countersign.Review
function M.decide_review(review)
  local ways = { "whole", "walk", "nextCommit", "previousCommit", "allCommits" }
  local decisions = vim.tbl_filter(function(action)
    return not vim.list_contains(ways, action.kind)
  end, review.actions)
  M.choose(decisions, "Review: " .. review.id)
end

return M
