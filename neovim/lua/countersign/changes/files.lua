-- A list of changed files that the server sends piece by piece: the unread ones, or a review's.
local M = {}

---@class countersign.Files
---@field files table<string, countersign.ChangedFile> By path.
---@field groups countersign.Group[] Its folded groups.
---@field left integer How many of its files are unread.
---@field total integer
---@field ordered? countersign.ChangedFile[] In reading order, once that has been asked for.

---@return countersign.Files
function M.new()
  return { files = {}, groups = {}, left = 0, total = 0 }
end

---@param list countersign.Files
---@param update countersign.FilesUpdate
function M.update(list, update)
  local files = list.files
  for _, uri in ipairs(update.gone) do
    files[vim.uri_to_fname(uri)] = nil
  end
  for _, file in ipairs(update.files) do
    local path, since = vim.uri_to_fname(file.uri), {}
    for _, change in ipairs(files[path] and files[path].hunks or {}) do
      since[change.id] = change.since
    end
    for _, change in ipairs(file.hunks) do
      change.since = since[change.id] or vim.uv.now()
    end
    files[path], file.review = file, update.review
  end
  list.groups, list.left, list.total, list.ordered = update.groups, update.left, update.total, nil
end

---@param list countersign.Files
---@return countersign.ChangedFile[]
function M.ordered(list)
  if not list.ordered then
    list.ordered = vim.tbl_values(list.files)
    table.sort(list.ordered, function(a, b)
      return a.order < b.order
    end)
  end
  return list.ordered
end

return M
