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

---Windows would look in the current folder before PATH, and so could start a repository's own program.
---@param name string
---@return string path Where the program is, or else where `cargo install` would put it.
local function on_windows_path(name)
  name = name:gsub("%.exe$", "") .. ".exe"
  for folder in vim.gsplit(vim.env.PATH or "", ";") do
    local path = vim.fs.joinpath(folder, name)
    if vim.fn.isabsolutepath(folder) == 1 and vim.fn.executable(path) == 1 then
      return path
    end
  end
  return vim.fs.normalize("~/.cargo/bin/" .. name)
end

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
  if vim.fn.has("win32") == 1 and not config.binary:find("/") then
    config.binary = on_windows_path(config.binary)
  end
  return config, faults
end

return M
