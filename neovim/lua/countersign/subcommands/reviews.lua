-- Subcommands that open a review or a pull request, and that act on the one in view.
local actions = require("countersign.actions")
local changes = require("countersign.changes")
local navigate = require("countersign.navigate")
local notice = require("countersign.notice")
local reviews = require("countersign.reviews")
local state = require("countersign.state")

---@type table<string, countersign.Subcommand>
local subcommands = {}

for name, command in pairs({ review = "review", pr = "pullRequest" }) do
  subcommands[name] = {
    run = function(call)
      actions.run(
        actions.command(command, { text = call.text ~= "" and call.text or nil, uri = changes.uri() or call.uri })
      )
    end,
  }
end

---@param use fun(review: countersign.Review, call: countersign.Call)
---@param words? string[]
---@return countersign.Subcommand
local function on_review(use, words)
  return {
    words = words,
    run = function(call)
      local review = reviews.current()
      if not review then
        return notice.say("No review is open", "  (:Countersign review)")
      end
      use(review, call)
    end,
  }
end

---Runs the review's action of this kind, offers them if there are several, or says why there is none.
---@param review countersign.Review
---@param kind string
---@param otherwise string
local function run(review, kind, otherwise)
  local offered = vim.tbl_filter(function(action)
    return action.kind == kind
  end, review.actions)
  if offered[2] then
    actions.choose(offered, "Review: " .. review.id)
  elseif offered[1] then
    actions.run(offered[1])
  else
    notice.say(otherwise)
  end
end

subcommands.whole = on_review(function(review)
  run(review, "whole", "This is the whole diff")
end)

subcommands.walk = on_review(function(review, call)
  local model, agent = call.flags.model, call.flags.agent
  if model or agent then
    return actions.run(actions.command("walkReview", { review = review.id, model = model, agent = agent }))
  end
  run(review, "walk", "This review has no changes to walk through")
end, { "--model=", "--agent=" })

subcommands.commit = on_review(function(review, call)
  local which = call.text ~= "" and call.text or "next"
  run(
    review,
    which == "all" and "allCommits" or which .. "Commit",
    which == "all" and "All commits are shown" or ("There is no %s commit"):format(which)
  )
end, { "next", "previous", "all" })

subcommands.page = on_review(function(review)
  navigate.edit(review.uri)
end)

subcommands.finish = on_review(function(review, call)
  local finish = state.action(review, "finish")
  if finish then
    finish.argument.message = call.text ~= "" and call.text or nil
    return actions.run(finish)
  end
  actions.decide_review(review)
end)

return subcommands
