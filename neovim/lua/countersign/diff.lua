-- One file of a proposal, side by side in a tab page. The proposed side can be edited.
local client = require("countersign.client")
local prompt = require("countersign.prompt")
local state = require("countersign.state")
local text = require("countersign.text")

local M = {}

---@class countersign.Diff
---@field item countersign.Item The file's first hunk.
---@field sides integer[] The buffers before and after.
---@field sheet? countersign.Sheet

---@type countersign.Diff?
local shown

---The diff that the cursor is in.
---@return countersign.Diff?
function M.current()
  return shown and vim.list_contains(shown.sides, vim.api.nvim_get_current_buf()) and shown or nil
end

---The first waiting hunk of each of a proposal's files.
---@param id string
---@return countersign.Item[]
function M.files(id)
  local seen = {}
  return vim.tbl_filter(function(item)
    local first = item.hunk and item.proposal.id == id and not seen[item.hunk.uri]
    if first then
      seen[item.hunk.uri] = true
    end
    return first
  end, state.waiting())
end

---@param diff? countersign.Diff
function M.close(diff)
  if diff and shown == diff then
    shown = nil
    for _, buffer in ipairs(diff.sides) do
      pcall(vim.api.nvim_buf_delete, buffer, { force = true })
    end
  end
end

local namespace = vim.api.nvim_create_namespace("countersign.diff")

---@param buffer integer
---@param bar string
---@param group string
local function dress(buffer, bar, group)
  vim.cmd.diffthis()
  local options = vim.wo[0][0]
  options.winbar, options.foldcolumn, options.list, options.conceallevel = bar, "0", true, 0
  -- Wrapping would put the sides out of step, so a line that goes on says so.
  options.listchars = "extends:›,precedes:‹,tab:  "
  options.winhighlight = ("DiffAdd:%s,DiffChange:%s,DiffText:%sWord,DiffDelete:NonText"):format(group, group, group)
  vim.opt_local.fillchars:append("diff:╱")
  for row, line in ipairs(vim.api.nvim_buf_get_lines(buffer, 0, -1, true)) do
    if text.visible(line) ~= line then
      local spelled = text.wrap({ { text.visible(line), "CountersignError" } }, math.floor(vim.o.columns / 2) - 8)
      vim.api.nvim_buf_set_extmark(buffer, namespace, row - 1, 0, { virt_lines = spelled })
    end
  end
  vim.keymap.set("n", "q", function()
    M.close(shown)
  end, { buffer = buffer, nowait = true, desc = "Close, and decide nothing" })
end

---@param item countersign.Item
---@param preview { before: string, after: string }
---@param uri? string The prompt's file, if the proposed side can be edited.
local function show(item, preview, uri)
  local proposal, hunk = assert(item.proposal), assert(item.hunk)
  local path = vim.uri_to_fname(hunk.uri)
  local name, files, position = vim.fn.fnamemodify(path, ":~:."), M.files(proposal.id), 1
  for index, file in ipairs(files) do
    position = file.hunk.uri == hunk.uri and index or position
  end
  local sheet = uri and prompt.sheet(uri, preview.after) or nil
  local before, after = prompt.scratch(preview.before), sheet and sheet.buffer or prompt.scratch(preview.after)
  local diff = { item = item, sides = { before, after }, sheet = sheet }
  shown = diff
  for side, buffer in pairs({ before = before, after = after }) do
    vim.api.nvim_buf_set_name(buffer, ("countersign://%s/%s/%s"):format(proposal.id, side, text.line(name, 200)))
    vim.bo[buffer].filetype = vim.filetype.match({ filename = path }) or ""
    vim.bo[buffer].modifiable = sheet ~= nil and buffer == after
    vim.api.nvim_create_autocmd("BufWipeout", {
      buffer = buffer,
      callback = vim.schedule_wrap(function()
        M.close(diff)
      end),
    })
  end

  local origin = vim.api.nvim_get_current_tabpage()
  vim.cmd("tab sbuffer " .. before)
  local tab = vim.api.nvim_get_current_tabpage()
  local count = #files > 1 and ("file %d of %d "):format(position, #files) or ""
  local title = text.for_bar(hunk.kind == "change" and name or hunk.title)
  dress(before, (" %%<%s%%=%%#CountersignDim#%s"):format(title, count), "CountersignRemoved")
  vim.cmd("rightbelow vertical sbuffer " .. after)
  local state_of = proposal.written and "Written" or sheet and "Proposed, yours to edit" or "Proposed"
  local caution = proposal.caution and "%#CountersignError# " .. text.for_bar(proposal.caution) or ""
  dress(
    after,
    (" %s%s%%=%%<%%#CountersignDim#  :Countersign approve|deny "):format(state_of, caution),
    "CountersignAdded"
  )
  local first = text.differences(vim.split(preview.before, "\n"), vim.split(preview.after, "\n"))[1]
  vim.fn.cursor(first and math.max(first[3], 1) or 1, 1)

  -- Neovim would go on to the next tab page, not back.
  vim.api.nvim_create_autocmd("TabClosed", {
    callback = function()
      if not vim.api.nvim_tabpage_is_valid(tab) then
        pcall(vim.api.nvim_set_current_tabpage, origin)
        return true
      end
    end,
  })
  -- What was decided elsewhere leaves nothing to look at, unless the developer has typed in it.
  local function close_if_decided()
    local waits = vim.iter(M.files(proposal.id)):any(function(file)
      return file.hunk.uri == hunk.uri
    end)
    if not waits and not (sheet and sheet.edited()) then
      M.close(diff)
    end
    return shown ~= diff
  end
  if not close_if_decided() then
    vim.api.nvim_create_autocmd("User", { pattern = "CountersignProposals", callback = close_if_decided })
  end
end

---@param item countersign.Item A hunk.
function M.open(item)
  local argument = { proposal = item.proposal.id, uri = item.hunk.uri }
  M.close(shown)
  ---@param previewed countersign.Previewed
  client.execute("countersign.preview", argument, function(previewed)
    local preview = assert(previewed.preview)
    local editable = vim.iter(item.hunk.actions):any(function(action)
      return action.command == "countersign.amend"
    end)
    if not editable then
      return show(item, preview)
    end
    ---@param opened countersign.PromptOpened
    client.execute("countersign.amend", vim.tbl_extend("force", argument, { show = false }), function(opened)
      show(item, preview, opened.uri)
    end)
  end)
end

return M
