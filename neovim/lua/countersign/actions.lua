-- Runs the server's commands. Those with a view of their own here are listed in `views`.
local client = require("countersign.client")
local diff = require("countersign.diff")
local navigate = require("countersign.navigate")
local notice = require("countersign.notice")
local prompt = require("countersign.prompt")
local state = require("countersign.state")

local M = {}

---@type table<string, fun(argument: table)>
local views = {
  ["countersign.prompt"] = prompt.open,

  ["countersign.amend"] = function(argument)
    for _, item in ipairs(diff.files(argument.proposal)) do
      if item.hunk.uri == argument.uri then
        return diff.open(item)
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
    ---@param result countersign.CommentsSent
    client.execute("countersign.send", argument, function(result)
      if result.feedback and not argument.builder then
        vim.fn.setreg('"', result.feedback)
        local clipboard = vim.fn.has("clipboard") == 1 and vim.fn.setreg("+", result.feedback) == 0
        local where = clipboard and "copied to the clipboard" or "yanked"
        result.message = result.message:gsub(";.*", ("; the feedback is %s"):format(where))
      end
    end)
  end,

  ["countersign.undo"] = function(argument)
    ---@param result countersign.UndoResult
    client.execute("countersign.undo", vim.tbl_extend("force", argument, { confirmed = false }), function(result)
      if result.confirm then
        prompt.open({
          title = "Undo run " .. argument.run,
          text = "Commands changed these. Take out any that you changed yourself.\n\n"
            .. table.concat(result.confirm, "\n"),
          ["then"] = M.command("undo", argument),
        })
      end
    end)
  end,
}

---@param name string Without `countersign.`.
---@param argument table
---@return countersign.Command
function M.command(name, argument)
  return { command = "countersign." .. name, argument = next(argument) and argument or vim.empty_dict() }
end

---@param action countersign.Command
function M.run(action)
  if views[action.command] then
    views[action.command](action.argument)
  else
    client.execute(action.command, action.argument)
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
    prompt.open({ title = title, text = initial, ["then"] = action })
  end
end

---Offers actions, and runs the one that the developer picks.
---@param actions countersign.Action[]
---@param question? string
function M.choose(actions, question)
  if #actions == 0 then
    return notice.say("Nothing to do here")
  end
  notice.choose(question or "Countersign", actions, function(action)
    return action.title
  end, M.run)
end

return M
