---@class countersign.Config
---@field binary string The program: a name on PATH, or a path.
---@field inline boolean Draw threads and proposed lines in the file.
---@field notices boolean Say when an agent waits, writes, answers or ends.

---@type countersign.Config
local defaults = { binary = "countersign", inline = true, notices = true }

-- `countersign setup neovim` leaves its own path beside the plugin.
local recorded = vim.api.nvim_get_runtime_file("countersign-binary", false)[1]
if recorded and vim.fn.executable(vim.fn.readfile(recorded)[1]) == 1 then
  defaults.binary = vim.fn.readfile(recorded)[1]
end

local M = {}

---`vim.g.countersign` over the defaults, and what is wrong with it.
---@return countersign.Config, string[]
function M.get()
  local config, faults, given = vim.deepcopy(defaults), {}, vim.g.countersign or {}
  if type(given) ~= "table" then
    return config, { "vim.g.countersign must be a table" }
  end
  for key, value in pairs(given) do
    if defaults[key] == nil then
      faults[#faults + 1] = ("vim.g.countersign.%s is not a setting; see :help countersign-settings"):format(key)
    elseif type(value) ~= type(defaults[key]) then
      faults[#faults + 1] = ("vim.g.countersign.%s must be a %s"):format(key, type(defaults[key]))
    else
      config[key] = value
    end
  end
  config.binary = vim.fs.normalize(config.binary)
  return config, faults
end

return M
