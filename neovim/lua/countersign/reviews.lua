-- Opens reviews and pull requests in the screen of changed files, and finishes them.
local changes = require("countersign.changes")
local choices = require("countersign.choices")
local client = require("countersign.client")
local navigate = require("countersign.navigate")
local notice = require("countersign.notice")
local prompt = require("countersign.prompt")
local state = require("countersign.state")

local M = {}

---The review that the cursor is in or on, else the newest that is open.
---@return countersign.Review?
function M.current()
  local here = navigate.at_cursor("review")[1]
  return changes.review() or here and here.review or state.reviews[#state.reviews]
end

---@param opened countersign.ReviewOpened
local function show(opened)
  local first = opened.open and state.first({ review = opened.review })
  if first then
    changes.open(first)
  else
    navigate.edit(opened.uri)
  end
end

---The server's commands for reviews that need more than a message.
---@type table<string, fun(argument: table)>
M.views = {
  ["countersign.review"] = function(argument)
    choices.run("countersign.review", argument, { done = show, other = "Another revision or range" })
  end,

  ["countersign.pullRequest"] = function(argument)
    choices.run("countersign.pullRequest", argument, { done = show, other = "Another number or address" })
  end,

  ["countersign.finishReview"] = function(argument)
    choices.run("countersign.finishReview", argument, {
      ---@param result { uri?: string }
      done = function(result)
        if result.uri then
          prompt.preview(result.uri, "This will be posted", "post")
        end
      end,
    })
  end,
}

---Adds a work tree for a pull request, and offers to go there.
---@param action countersign.Command
function M.add_work_tree(action)
  ---@param result { uri: string, message?: string }
  client.execute(action.command, action.argument, function(result)
    local folder = vim.uri_to_fname(result.uri)
    -- After the list, it would need a key to dismiss.
    result.message = nil
    notice.choose("The work tree is ready", { "Open " .. folder .. " in a tab page" }, tostring, function()
      vim.cmd.tabnew()
      vim.cmd("silent tcd " .. vim.fn.fnameescape(folder))
    end)
  end)
end

return M
