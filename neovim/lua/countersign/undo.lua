-- Undoes and redoes runs, and asks about the files that stand in the way.
local client = require("countersign.client")
local notice = require("countersign.notice")
local prompt = require("countersign.prompt")
local text = require("countersign.text")

local M = {}

---If the failure names files that are in the way, offers to do the rest.
---@param err { message: string, data?: { skip?: string[] } }
---@param retry fun(skip: string[])
---@return boolean
local function offer_the_rest(err, retry)
  local skip = err.data and err.data.skip
  if not skip then
    return false
  end
  local names = vim.tbl_map(function(uri)
    return vim.fn.fnamemodify(vim.uri_to_fname(uri), ":~:.")
  end, skip)
  local choice = ("Do the rest, and leave as it is: %s"):format(table.concat(names, ", "))
  notice.choose(text.line(err.message:match("[^\n]*"), 400), { choice }, tostring, function()
    retry(skip)
  end)
  return true
end

---@param command string
---@param argument table
function M.run(command, argument)
  ---@param more table
  ---@return fun(skip: string[])
  local function retry(more)
    return function(skip)
      more.skip = vim.list_extend(skip, argument.skip or {})
      M.run(command, vim.tbl_extend("force", argument, more))
    end
  end
  local unconfirmed = command == "countersign.undo" and { confirmed = false } or {}
  ---@param result countersign.UndoResult
  client.execute(command, vim.tbl_extend("force", argument, unconfirmed), function(result)
    if not result.confirm then
      return
    end
    local heading = { "Commands changed these. Take out any that you changed yourself.", unpack(result.overlaps) }
    local typed = table.concat(heading, "\n") .. "\n\n" .. table.concat(result.confirm, "\n")
    local list = { title = "Undo run " .. argument.run, text = typed }
    list["then"] = { command = command, argument = argument }
    prompt.open(list, function(sheet)
      sheet.failed = function(err)
        return offer_the_rest(err, function(skip)
          retry({ text = sheet.text() })(skip)
          sheet.discard()
        end)
      end
    end)
  end, function(err)
    return offer_the_rest(err, retry({}))
  end)
end

return M
