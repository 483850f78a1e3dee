-- Moves on to the next hunk once the one under the cursor has been decided.
local changes = require("countersign.changes")
local navigate = require("countersign.navigate")
local pace = require("countersign.pace")
local plan = require("countersign.plan")
local state = require("countersign.state")

local M = {}

---For this many milliseconds the cursor stays with the next hunk, which moves as its file is reloaded.
local SETTLING = 2000

---The hunk that was decided, and where and when the cursor went from there.
---@type { item: countersign.Item, arrived?: number, place?: string }?
local move

local function step()
  if not move or pace.has_typed or (move.arrived and vim.uv.now() - move.arrived > SETTLING) then
    move = nil
    return
  end
  local item, is_same = state.follow(move.item)
  if not item or (move.arrived and not is_same) then
    move = nil
  elseif move.arrived or not is_same then
    local place = ("%s:%d"):format(item.uri, item.range.start.line)
    if place ~= move.place then
      move = { item = item, arrived = move.arrived or vim.uv.now(), place = place }
      pace.mark()
      if plan.at_cursor() then
        plan.open({ run = item.proposal.run, item = item })
      else
        navigate.jump(item)
      end
    end
  end
end

---Call this as a decision is sent or its prompt opens, and call its result once it has succeeded.
---@return fun()
function M.expect()
  local item, in_diff = navigate.at_cursor("change")[1], changes.has_focus()
  pace.has_typed = false
  return function()
    if item and in_diff then
      changes.move_on(item)
    elseif item then
      move = { item = item }
      step()
    end
  end
end

---@param group integer
function M.start(group)
  local events = { "CountersignProposals", "CountersignUnread" }
  vim.api.nvim_create_autocmd("User", { group = group, pattern = events, callback = vim.schedule_wrap(step) })
end

return M
