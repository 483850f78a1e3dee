-- What the server last said. Each change is announced by a `User` event.
local lists = require("countersign.changes.files")

local M = {
  ---@type countersign.Comment[]
  comments = {},
  ---@type countersign.Comment[]
  resolved = {},
  unread = lists.new(),
  ---The files of each open review, by its id.
  ---@type table<string, countersign.Files>
  reviewed = {},
  ---@type countersign.Inbox
  inbox = { rows = {} },
  ---@type countersign.Proposal[]
  proposals = {},
  ---@type countersign.Review[]
  reviews = {},
  ---Newest first.
  ---@type countersign.Run[]
  runs = {},
  ---The files of prompts that were neither submitted nor discarded, by URI.
  ---@type table<string, true>
  prompts = {},
}

---Something that the cursor can be on. Each hunk has a `file` and a `change`, and a proposed
---one also a `proposal` and a `hunk`.
---@class countersign.Item
---@field uri? string
---@field range? lsp.Range
---@field comment? countersign.Comment
---@field proposal? countersign.Proposal
---@field hunk? countersign.Hunk
---@field file? countersign.ChangedFile
---@field change? countersign.Change
---@field whole? boolean It stands for all hunks of its file.
---@field group? countersign.Group It stands for all of these folded files.
---@field unshown? boolean The cursor is on its name, but its lines are not on the screen yet.
---@field review? countersign.Review
---@field run? countersign.Run

---Which changed files are meant: a proposal's, a review's, or with neither the unread ones.
---@alias countersign.Source { proposal?: string, review?: string }

---@param name string
---@param data table
local function announce(name, data)
  vim.api.nvim_exec_autocmds("User", { pattern = "Countersign" .. name, data = data, modeline = false })
  vim.cmd.redrawstatus({ bang = true })
end

---@param kind "comments"|"proposals"|"reviews"
---@param all table[]
function M.replace(kind, all)
  M[kind] = all
  for id in pairs(kind == "reviews" and M.reviewed or {}) do
    M.reviewed[id] = M.review(id) and M.reviewed[id]
  end
  announce((kind:gsub("^%l", string.upper)), { [kind] = all })
end

---@param update countersign.FilesUpdate
function M.update_files(update)
  local review = update.review
  if review then
    M.reviewed[review] = M.reviewed[review] or lists.new()
  end
  lists.update(review and M.reviewed[review] or M.unread, update)
  announce(review and "ReviewFiles" or "Unread", { review = review, left = update.left, total = update.total })
end

---@param inbox countersign.Inbox
function M.update_inbox(inbox)
  M.inbox = inbox
  announce("Inbox", inbox)
end

---@param run countersign.Run
function M.update(run)
  M.runs = vim.tbl_filter(function(other)
    return other.id ~= run.id
  end, M.runs)
  table.insert(M.runs, run)
  table.sort(M.runs, function(a, b)
    return a.started > b.started
  end)
  announce("Run", { run = run })
end

---Forgets what a server that has gone said.
function M.clear()
  M.runs, M.prompts, M.resolved, M.unread.files = {}, {}, {}, {}
  M.update_files({ files = {}, gone = {}, groups = {}, left = 0, total = 0 })
  M.update_inbox({ rows = {} })
  for _, kind in ipairs({ "comments", "proposals", "reviews" }) do
    M.replace(kind, {})
  end
end

---The first action of one of these kinds that the server offers on a proposal, a comment or the like.
---@param subject { actions: countersign.Action[] }
---@param ... string
---@return countersign.Action?
function M.action(subject, ...)
  local kinds = { ... }
  return vim.deepcopy(vim.iter(subject.actions):find(function(action)
    return vim.list_contains(kinds, action.kind)
  end))
end

---@param id string
---@return countersign.Proposal?
function M.proposal(id)
  return vim.iter(M.proposals):find(function(proposal)
    return proposal.id == id
  end)
end

---@param id? string
---@return countersign.Review?
function M.review(id)
  return vim.iter(M.reviews):find(function(review)
    return review.id == id
  end)
end

---The run with this id; without one, the newest live run, else the newest.
---@param id? string
---@return countersign.Run?
function M.run(id)
  return vim.iter(M.runs):find(function(run)
    return run.id == id or (not id and run.live)
  end) or (not id and M.runs[1] or nil)
end

---Such as "2 gaps", or nil without any.
---@param run countersign.Run
---@return string?
function M.gaps(run)
  return #run.gaps > 0 and ("%d gap%s"):format(#run.gaps, #run.gaps == 1 and "" or "s") or nil
end

---Such as "2/5", or "" without steps.
---@param run countersign.Run
---@return string
function M.steps_done(run)
  local done = vim.tbl_filter(function(step)
    return step.state == "done"
  end, run.steps)
  return #run.steps > 0 and ("%d/%d"):format(#done, #run.steps) or ""
end

---A review is at its document, which lists its files and what has changed; with neither to list, at its file.
---@param review countersign.Review
---@return countersign.Item
function M.of_review(review)
  return { uri = #review.files == 1 and review.round == 1 and review.files[1] or review.uri, review = review }
end

---Whole lines, from the 0-based `first`.
---@param first integer
---@param count integer
---@return lsp.Range
function M.lines(first, count)
  return { start = { line = first, character = 0 }, ["end"] = { line = first + count, character = 0 } }
end

---@param item countersign.Item A hunk.
---@return countersign.Source
function M.source_of(item)
  return { proposal = item.proposal and item.proposal.id, review = item.file.review }
end

---@param source countersign.Source Not a proposal.
---@return countersign.Files
function M.list_of(source)
  return not source.review and M.unread or M.reviewed[source.review] or lists.new()
end

---The changed files in reading order.
---@param source countersign.Source
---@return countersign.ChangedFile[]
function M.files(source)
  if source.proposal then
    return (M.proposal(source.proposal) or { files = {} }).files
  end
  return lists.ordered(M.list_of(source))
end

---Adds the hunks of a file that is unread or under review to `items`.
---@param items countersign.Item[]
---@param file countersign.ChangedFile
---@return countersign.Item[]
function M.add_unread(items, file)
  for _, change in ipairs(file.hunks) do
    items[#items + 1] = { uri = file.uri, range = M.lines(change.line, change.count), file = file, change = change }
  end
  return items
end

---The hunks of `files(source)`, by default the unread ones.
---@param source? countersign.Source
---@return countersign.Item[]
function M.changes(source)
  local items, proposal = {}, source and source.proposal and M.proposal(source.proposal)
  for _, file in ipairs(M.files(source or {})) do
    for _, change in ipairs(proposal and file.hunks or {}) do
      local hunk = assert(proposal).hunks[#items + 1]
      local uri, range = hunk.location.uri, hunk.location.range
      items[#items + 1] = { uri = uri, range = range, proposal = proposal, hunk = hunk, file = file, change = change }
    end
    if not proposal then
      M.add_unread(items, file)
    end
  end
  return items
end

---The first hunk that has yet to be read, else the first of all.
---@param source countersign.Source
---@return countersign.Item?
function M.first(source)
  local items = M.changes(source)
  return vim.iter(items):find(function(item)
    return not item.change.read
  end) or items[1]
end

---The hunk as it is now, if nothing has been decided about it, and else the one to read in its place.
---@param from countersign.Item A hunk.
---@return countersign.Item?, boolean is_same
function M.follow(from)
  local below, later, first, read
  for _, item in ipairs(M.changes(M.source_of(from))) do
    local is_here = item.file.uri == from.file.uri
    if is_here and item.change.id == from.change.id and (from.change.read or not item.change.read) then
      return item, true
    elseif item.change.read then
      read = (not read or is_here and item.change.line <= from.change.line) and item or read
    elseif is_here then
      below = below or item.change.line >= from.change.line and item or nil
    else
      later = later or item.file.order >= from.file.order and item or nil
    end
    first = first or not item.change.read and item or nil
  end
  return below or later or first or read, false
end

---Each decision that waits: hunks, proposals that have none, and reviews.
---@return countersign.Item[]
function M.waiting()
  local items = {}
  for _, proposal in ipairs(M.proposals) do
    local whole = { uri = proposal.location.uri, range = proposal.location.range, proposal = proposal }
    vim.list_extend(items, proposal.hunks[1] and M.changes({ proposal = proposal.id }) or { whole })
  end
  for _, review in ipairs(M.reviews) do
    items[#items + 1] = M.of_review(review)
  end
  return items
end

---@param comments? countersign.Comment[] By default those that are not resolved.
---@return countersign.Item[]
function M.threads(comments)
  return vim.tbl_map(function(comment)
    local place = comment.listed or comment
    return { uri = place.uri, range = place.range, comment = comment }
  end, comments or M.comments)
end

---What stays the same about an item while it lives.
---@param item countersign.Item
---@return string
function M.key(item)
  local id = (item.comment or item.proposal or item.review or item.run or {}).id
  return item.change and ("%s.%s"):format(id or item.file.uri, item.change.id) or id
end

---@param item countersign.Item
---@return string
function M.describe(item)
  local comment = item.comment
  if comment then
    local anchor = comment.anchor == "exact" and "" or (" (%s)"):format(comment.anchor)
    return ("%s%s: %s"):format(comment.label, anchor, comment.body ~= "" and comment.body or comment.replacement or "")
  elseif item.review then
    return "Review: " .. item.review.title
  elseif not item.proposal then
    local change = assert(item.change)
    return ("Unread in %s: %s"):format(item.file.name, change.note or ("+%d -%d"):format(change.count, #change.other))
  end
  return ("%s: %s"):format(item.proposal.id, item.hunk and item.hunk.title or item.proposal.summary)
end

return M
