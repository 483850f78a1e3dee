-- What the server last said. Each change is announced by a `User` event.
local M = {
  ---@type countersign.Comment[]
  comments = {},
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

---Something that the cursor can be on. A hunk comes with its proposal.
---@class countersign.Item
---@field uri? string
---@field range? lsp.Range
---@field comment? countersign.Comment
---@field proposal? countersign.Proposal
---@field hunk? countersign.Hunk
---@field file? boolean It stands for all hunks of that hunk's file.
---@field review? countersign.Review
---@field run? countersign.Run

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
  announce((kind:gsub("^%l", string.upper)), { [kind] = all })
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
  M.runs, M.prompts = {}, {}
  for _, kind in ipairs({ "comments", "proposals", "reviews" }) do
    M.replace(kind, {})
  end
end

---Whether the server offers an action of this kind on a proposal, a run or the like.
---@param subject { actions: countersign.Action[] }
---@param kind string
---@return boolean
function M.offers(subject, kind)
  return vim.iter(subject.actions):any(function(action)
    return action.kind == kind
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

---@param proposal countersign.Proposal
---@param hunk? countersign.Hunk
---@return countersign.Item
function M.of_proposal(proposal, hunk)
  local location = (hunk or proposal).location
  return { uri = location.uri, range = location.range, proposal = proposal, hunk = hunk }
end

---Each decision that waits: hunks, proposals that have none, and reviews.
---@return countersign.Item[]
function M.waiting()
  local items = {}
  for _, proposal in ipairs(M.proposals) do
    for _, hunk in ipairs(proposal.hunks) do
      items[#items + 1] = M.of_proposal(proposal, hunk)
    end
    if #proposal.hunks == 0 then
      items[#items + 1] = M.of_proposal(proposal)
    end
  end
  for _, review in ipairs(M.reviews) do
    items[#items + 1] = M.of_review(review)
  end
  return items
end

---@return countersign.Item[]
function M.threads()
  return vim.tbl_map(function(comment)
    return { uri = comment.uri, range = comment.range, comment = comment }
  end, M.comments)
end

---What stays the same about an item while it lives.
---@param item countersign.Item
---@return string
function M.key(item)
  local id = (item.comment or item.proposal or item.review or item.run or {}).id
  return item.hunk and ("%s.%d"):format(id, item.hunk.number) or id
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
  end
  return ("%s: %s"):format(item.proposal.id, item.hunk and item.hunk.title or item.proposal.summary)
end

return M
