-- Tells a key that was meant from one that was pressed twice, is held down, or came a moment too late.
local M = {
  ---Whether the developer has typed since this was last cleared.
  has_typed = false,
}

---Nobody has read what has been on the screen for less than this many milliseconds.
local GLANCE = 300

local last = 0

---When the command line was opened, if the last key was typed in it.
---@type number?
local command_began

---Notes that something else has just come under the cursor, or is about to.
function M.mark()
  last = vim.uv.now()
end

---Whether a decision by key comes too soon to be about what is on the screen. Each one counts, so a
---key that is held down stays too soon. A command that was typed out is only if its subject
---appeared meanwhile.
---@param since? number When its subject appeared.
---@return boolean
function M.is_hasty(since)
  vim.uv.update_time()
  local is_hasty = vim.uv.now() - math.max(last, since or 0) < GLANCE
  if command_began then
    is_hasty = (since or 0) > command_began
  end
  M.mark()
  return is_hasty
end

vim.on_key(function(_, typed)
  if typed and typed ~= "" then
    M.has_typed, command_began = true, vim.fn.mode() == "c" and (command_began or vim.uv.now()) or nil
  end
end, vim.api.nvim_create_namespace("countersign.pace"))

return M
