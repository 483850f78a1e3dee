-- The plan window: one run's checklist, budgets and activity, and all that waits.
local panel = require("countersign.panel")
local state = require("countersign.state")
local text = require("countersign.text")

local M = {}

---@type integer?
local buffer
---The run that the developer chose to see.
---@type string?
local chosen
---By line.
---@type table<integer, countersign.Item>
local items = {}

local STEPS = {
  pending = { "○ ", "CountersignDim" },
  active = { "▶ ", "CountersignWaiting" },
  done = { "✓ ", "CountersignDone" },
  skipped = { "– ", "CountersignDim" },
  undone = { "↶ ", "CountersignDim" },
}
local REQUIREMENTS = { open = STEPS.pending, resolved = STEPS.done, surrendered = { "✗ ", "CountersignError" } }

---@param run countersign.Run
---@return [string, string]
local function status(run)
  local groups = { done = "Done", failed = "Error", running = "Unsent", planning = "Unsent", stopped = "Dim" }
  local gaps = state.gaps(run)
  local undone = run.undone and ", undone" or run.partly_undone and ", partly undone" or ""
  local words = run.status:gsub("_", " ") .. (gaps and " with " .. gaps or "") .. undone
  return { words, "Countersign" .. (groups[run.status] or "Waiting") }
end

---@param amount number
---@param unit string
---@return string
local function figure(amount, unit)
  if unit == "cost" then
    return ("$%.2f"):format(amount)
  elseif amount >= 1e6 then
    return ("%.3gM"):format(amount / 1e6)
  end
  return amount >= 1e4 and ("%.0fk"):format(amount / 1e3) or ("%d"):format(amount)
end

---A proposal's hunks or, if they are many, its files.
---@param proposal countersign.Proposal
---@return { item: countersign.Item, title: string, added: integer, removed: integer }[]
local function entries(proposal)
  local all = {}
  for _, item in ipairs(state.changes({ proposal = proposal.id })) do
    local hunk = assert(item.hunk)
    local entry, by_file = all[#all], #proposal.hunks > 8 and hunk.uri == hunk.location.uri
    if not (by_file and entry and entry.item.whole and entry.item.uri == hunk.uri) then
      item.whole = by_file
      entry = { item = item, title = by_file and hunk.title:gsub(":[%d-]+$", "") or hunk.title, added = 0, removed = 0 }
      all[#all + 1] = entry
    end
    entry.added, entry.removed = entry.added + #hunk.added, entry.removed + #hunk.removed
  end
  return all
end

---@param width integer
---@return countersign.Chunks[], table<integer, countersign.Item>
local function layout(width)
  local rows, on_row, run = {}, {}, state.run(chosen)
  ---Adds text under a marker, which its further lines are indented past.
  ---@param marker [string, string]?
  ---@param content string
  ---@param group? string
  ---@param item? countersign.Item
  local function add(marker, content, group, item)
    marker = marker or { "", "" }
    local indent = vim.api.nvim_strwidth(marker[1])
    for _, line in ipairs(text.lines(content)) do
      for _, row in ipairs(text.wrap({ { line, group or "" } }, width - indent - 2, { words = true })) do
        rows[#rows + 1] = vim.list_extend({ { " ", "" }, marker }, row)
        on_row[#rows], marker = item, marker[1]:find("│") and marker or { (" "):rep(indent), "" }
      end
    end
  end
  ---Adds to the last line.
  ---@param ... [string, string]
  local function append(...)
    vim.list_extend(rows[#rows], { ... })
  end
  ---@generic T
  ---@param title string
  ---@param content T[]
  ---@return T[]
  local function section(title, content)
    if content[1] then
      add(nil, "")
      add(nil, title, "CountersignHeading")
    end
    return content
  end

  if run then
    add(nil, text.line(run.goal, 400), "CountersignHeading")
    local words = status(run)
    add({ "● ", words[2] }, words[1], words[2])
    add({ "  ", "" }, table.concat({ run.id, run.model or run.agent, run.mode }, " · "), "CountersignDim")
    if run.summary then
      add({ "  ", "" }, run.summary)
    end
  else
    add(nil, "No runs yet", "CountersignHeading")
    add(nil, "Start one with :Countersign build", "CountersignDim")
  end

  for _, step in ipairs(run and section("Steps " .. state.steps_done(run), run.steps) or {}) do
    add(STEPS[step.state], step.title)
    if run and step.summary and step.summary ~= run.summary then
      add({ "  ", "" }, step.summary, "CountersignDim")
    end
  end
  for _, subject in ipairs(section("Waiting", vim.list_extend(vim.list_slice(state.proposals), state.reviews))) do
    local item = subject.hunks and { proposal = subject } or state.of_review(subject --[[@as countersign.Review]])
    add({ "◆ ", "CountersignWaiting" }, subject.summary or state.describe(item), nil, item)
    if subject.caution then
      add({ "  ! ", "CountersignError" }, subject.caution, "CountersignError", item)
    end
    -- A plan that waits to start is the checklist above.
    if subject.detail and not (run and subject.run == run.id and run.status == "awaiting_start" and run.steps[1]) then
      add({ "  │ ", "CountersignDim" }, subject.detail, nil, item)
    end
    for _, entry in ipairs(subject.hunks and entries(subject) or {}) do
      local place, hunk = entry.item, assert(entry.item.hunk)
      add({ "  ", "" }, entry.title, hunk.stale and "CountersignError" or "CountersignDim", place)
      append({ entry.added > 0 and " +" .. entry.added or "", "CountersignAddedSign" })
      append({ entry.removed > 0 and " -" .. entry.removed or "", "CountersignRemovedSign" })
      -- A new file has no other place to be seen.
      local unseen = hunk.kind == "create" and hunk.added or {}
      for index = 1, math.min(#unseen, 13) do
        local line = index == 13 and "… v shows it all" or unseen[index]
        add({ "  │ ", "CountersignAddedSign" }, line, index == 13 and "CountersignDim" or nil, place)
      end
    end
  end
  if not run then
    return rows, on_row
  end

  for _, requirement in ipairs(section("Ledger", run.ledger)) do
    add(REQUIREMENTS[requirement.state], requirement.unmet)
    add({ "  ", "" }, "missing: " .. requirement.missing, "CountersignDim")
    if requirement.outcome then
      add({ "  ", "" }, requirement.outcome, "CountersignDim")
    end
  end
  for _, unit in ipairs(section("Budgets", run.budgets and { "steps", "tokens", "seconds", "cost" } or {})) do
    local budget = run.budgets[unit]
    if budget then
      local share = math.min(budget.used / math.max(budget.limit, 0.01), 1)
      local full = math.ceil(share * 12)
      add(nil, ("%-8s"):format(unit), "CountersignDim")
      append({ ("━"):rep(full), share >= 0.9 and "CountersignError" or "CountersignUnsent" })
      append({ ("─"):rep(12 - full), "NonText" })
      append({ (" %s/%s"):format(figure(budget.used, unit), figure(budget.limit, unit)), "CountersignDim" })
    end
  end
  for _, line in ipairs(section("Activity", vim.list_slice(run.activity, math.max(#run.activity - 7, 1)))) do
    add({ "· ", "CountersignDim" }, text.line(line, width - 4), "CountersignDim")
  end
  local others = vim.tbl_filter(function(other)
    return other ~= run
  end, state.runs)
  for _, other in ipairs(section("Other runs", others)) do
    add(
      { "● ", status(other)[2] },
      text.line(("%s %s"):format(other.id, other.goal), width - 4),
      nil,
      { run = other }
    )
  end
  return rows, on_row
end

---@return integer?
local function window()
  local found = buffer and vim.fn.bufwinid(buffer) or -1
  return found ~= -1 and found or nil
end

---@param key? string
---@return integer?
local function line_of(key)
  for line = 1, vim.api.nvim_buf_line_count(assert(buffer)) do
    if items[line] and state.key(items[line]) == key then
      return line
    end
  end
end

---The status line, which names only the keys that have something to act on.
---@return string
local function hints()
  local waiting = state.waiting()
  local has_edit = vim.iter(waiting):any(function(item)
    return item.hunk ~= nil
  end)
  local keys = (waiting[1] and " [a]pprove [d]eny" or "") .. (has_edit and " [v]iew" or "") .. " [.]more [q]uit%=g? "
  return panel.hints(keys)
end

local function render()
  local shown = window()
  if not shown or not buffer then
    return
  end
  vim.wo[shown][0].statusline = hints()
  local line = vim.api.nvim_win_get_cursor(shown)[1]
  local key = items[line] and state.key(items[line])
  local offset = key and line - line_of(key)
  local rows
  rows, items = layout(vim.api.nvim_win_get_width(shown))
  panel.fill(buffer, rows)
  -- The cursor stays on what it was on. Nothing else slides under it, where a late key would decide it.
  line = math.min(key and line_of(key) and line_of(key) + offset or line, #rows)
  if (items[line] and state.key(items[line])) ~= key then
    line = 1
  end
  vim.api.nvim_win_set_cursor(shown, { line, 0 })
end

---In the plan window, what is on the cursor's line, or else the run that is shown.
---@return countersign.Item?
function M.at_cursor()
  if vim.api.nvim_get_current_buf() == buffer then
    return items[vim.fn.line(".")] or { run = state.run(chosen) }
  end
end

local KEYS = {
  ["<CR>"] = "Countersign open",
  ["<2-LeftMouse>"] = "Countersign open",
  ["."] = "Countersign actions",
  a = "Countersign approve",
  A = "Countersign! approve",
  d = "Countersign deny",
  D = "Countersign! deny",
  v = "Countersign diff",
  n = "Countersign next",
  N = "Countersign previous",
  o = "Countersign! plan",
  q = "quit",
  ["g?"] = "help countersign-plan",
}

---Opens the window if need be.
---@param options { run?: string, focus?: boolean, item?: countersign.Item }
function M.open(options)
  chosen = options.run
  if not buffer or not vim.api.nvim_buf_is_loaded(buffer) then
    buffer, items = panel.new("plan", KEYS), {}
  end
  local shown = window()
  if not shown then
    local width = math.min(46, math.floor(vim.o.columns * 0.4))
    shown = vim.api.nvim_open_win(buffer, false, { split = "right", win = -1, width = width, style = "minimal" })
    local set = vim.wo[shown][0]
    set.winfixwidth, set.winfixbuf, set.wrap, set.cursorline, set.diff = true, true, true, true, false
    vim.bo[buffer].filetype = "countersign"
  end
  render()
  if options.focus then
    vim.api.nvim_set_current_win(shown)
  end
  local line = options.item and line_of(state.key(options.item))
  if line then
    vim.api.nvim_win_set_cursor(shown, { line, 0 })
  end
end

---Goes to the window, or closes it from within.
function M.toggle()
  if M.at_cursor() then
    vim.cmd.quit()
  else
    M.open({ run = window() and chosen, focus = true })
  end
end

---@param group integer
function M.start(group)
  -- A run that begins takes the window over.
  local known = {}
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = "CountersignRun",
    callback = function(event)
      chosen, known[event.data.run.id] = known[event.data.run.id] and chosen or nil, true
    end,
  })
  local events = { "CountersignRun", "CountersignProposals", "CountersignReviews" }
  vim.api.nvim_create_autocmd("User", { group = group, pattern = events, callback = render })
  vim.api.nvim_create_autocmd({ "WinResized", "TabEnter" }, { group = group, callback = render })
end

return M
