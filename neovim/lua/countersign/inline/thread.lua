-- Draws a comment's thread under the text that it is on.
local canvases = require("countersign.inline.canvas")
local text = require("countersign.text")

local M = {}

local SIGNS = { ["+"] = "CountersignAddedSign", ["-"] = "CountersignRemovedSign" }
---How many lines a thread shows of the change or the message that answers it.
local MOST_LINES = 16

---@param comment countersign.Comment
---@param reply countersign.Reply
---@return string name, string group
local function author_of(comment, reply)
  local is_own = reply.author == "developer"
  if reply.note then
    return reply.note.name, is_own and "CountersignDim" or "CountersignAgent"
  end
  local is_draft = is_own and not reply.sent or not is_own and comment.name ~= nil
  local name = (is_own and "You" or "Agent")
    .. (not is_draft and "" or comment.name and " · not posted" or " · unsent")
  return name, not is_own and "CountersignAgent" or is_draft and "CountersignUnsent" or "CountersignDim"
end

---@param canvas countersign.Canvas
---@param item countersign.Item
function M.draw(canvas, item)
  local comment, range = assert(item.comment), item.range
  local top, bottom = canvases.rows(item, canvas.buffer)
  local accent = comment.author ~= "developer" and "CountersignAgent"
    or (comment.unsent or comment.unposted) and "CountersignUnsent"
    or "CountersignDim"
  local indent = 0
  if range then
    indent = math.min(vim.fn.indent(top + 1), math.floor(canvas.width / 4))
    canvas.mark(top, 0, { end_row = bottom, sign_text = "┃", sign_hl_group = accent, priority = 8 })
    local ends = range["end"]
    local quote = { end_row = ends.line, end_col = ends.character, hl_group = "CountersignQuote", priority = 90 }
    canvas.mark(top, range.start.character, quote)
  end
  local rows, width = {}, math.min(canvas.width, indent + 84)
  local margin = { { (" "):rep(indent), "" }, { "┃ ", { accent, "CountersignThread" } } }
  ---@param content string
  ---@param group? string
  ---@param prefix? string
  local function add(content, group, prefix)
    for _, line in ipairs(content ~= "" and text.lines(content) or {}) do
      local chunks = { { (prefix or "") .. line, { "CountersignThread", group } } }
      canvases.add_rows(rows, margin, chunks, width, "CountersignThread", { words = true })
    end
  end
  ---Fenced code keeps its layout, and stands out from the words around it.
  ---@param body string
  ---@param prefix string
  local function add_body(body, prefix)
    local is_code = false
    for _, line in ipairs(body ~= "" and text.lines(body) or {}) do
      local is_fence = line:find("^%s*```[%w+#-]*%s*$") ~= nil
      local group = is_fence and "CountersignDim" or is_code and "CountersignCode" or nil
      local chunks = { { prefix .. line, { "CountersignThread", group } } }
      canvases.add_rows(rows, margin, chunks, width, "CountersignThread", { words = not is_code })
      is_code = is_code ~= is_fence
    end
  end
  local is_away = comment.anchor ~= "exact" or comment.listed or (comment.old and not range)
  local where = (comment.old or comment.listed) and ""
    or is_away and " · " .. comment.anchor
    or range and ""
    or " · whole file"
  add(comment.label .. where, accent)
  add(is_away and text.line(comment.quote or "", 72) or "", "CountersignDim", "> ")
  add_body(comment.body, "")
  add(comment.replacement or "", "CountersignAddedSign", "+ ")
  for _, reply in ipairs(comment.replies) do
    local by, group = author_of(comment, reply)
    add("↳ " .. by, group)
    add_body(reply.body, "  ")
  end
  add(comment.progress or "", "CountersignDim", "→ ")
  local delivery = comment.delivery or {}
  local message, change = text.lines(delivery.message or ""), text.lines(delivery.change or "")
  ---@param lines string[]
  local function add_rest(lines)
    local rest = #lines - MOST_LINES
    add(rest > 0 and ("… and %d more lines (K shows all)"):format(rest) or "", "CountersignDim", "  ")
  end
  add_body(table.concat(vim.list_slice(message, 1, MOST_LINES), "\n"), "  ")
  add_rest(message)
  for _, line in ipairs(change[2] and vim.list_slice(change, 1, MOST_LINES) or {}) do
    local chunks = { { "  " .. line, { "CountersignThread", SIGNS[line:sub(1, 1)] or "CountersignDim" } } }
    canvases.add_rows(rows, margin, chunks, width, "CountersignThread", {})
  end
  add_rest(change)
  add(comment.unseen and ":Countersign resolve dismisses this, and reopen asks again" or "", "CountersignDim")
  canvases.hang(canvas, bottom, rows, not range)
end

return M
