-- Messages, and lists to choose from. No message takes the focus, and none that comes unasked needs a
-- key to dismiss.
local text = require("countersign.text")

local M = {}

---@type { message: string, level: integer }[]
local queue = {}

local function flush()
  -- A message would wipe a list that the developer is choosing from, or the line being typed.
  if vim.api.nvim_get_mode().mode:find("^[cr]") then
    vim.defer_fn(flush, 100)
    return
  end
  while queue[1] do
    local entry = table.remove(queue, 1)
    vim.notify(entry.message, entry.level, { title = "Countersign" })
    if queue[1] and entry.level < vim.log.levels.ERROR then
      vim.cmd.redraw()
    end
  end
end

---@param message string
---@param level integer
local function post(message, level)
  queue[#queue + 1] = { message = message, level = level }
  if #queue == 1 then
    vim.schedule(flush)
  end
end

---Says one line, which ends with all of `ending`.
---@param message string
---@param ending? string
---@param level? integer
function M.say(message, ending, level)
  ending = ending or ""
  local room = math.max(vim.v.echospace - vim.api.nvim_strwidth(ending), 10)
  post(text.line(message, room) .. ending, level or vim.log.levels.INFO)
end

---Until this time, in milliseconds, a warning is being read.
local reading_until = 0

---Whether a message now would wipe a warning before it has been read.
---@return boolean
function M.is_being_read()
  return vim.uv.now() < reading_until
end

---Says in full what came of something that the developer asked for.
---@param message string
---@param level? integer
function M.explain(message, level)
  reading_until = level and vim.uv.now() + 5000 or reading_until
  post(text.visible(message), level or vim.log.levels.INFO)
end

---Says in full why something that the developer asked for failed.
---@param message string
function M.fail(message)
  post("Countersign: " .. text.visible(message), vim.log.levels.ERROR)
end

---Calls `use` with the item that the developer picks, if any.
---@generic T
---@param question string
---@param items T[]
---@param describe fun(item: T): string
---@param use fun(item: T)
function M.choose(question, items, describe, use)
  local function format(item)
    return text.line(describe(item), vim.o.columns - 8)
  end
  vim.ui.select(items, { prompt = question, format_item = format, kind = "countersign" }, function(item)
    if item then
      use(item)
    end
  end)
end

return M
