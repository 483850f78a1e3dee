-- The plugin's highlight groups, made from the colour scheme's.
local M = {}

local LINKS = {
  CountersignAddedSign = "Added",
  CountersignRemovedSign = "Removed",
  CountersignWaiting = "DiagnosticWarn",
  CountersignError = "DiagnosticError",
  CountersignDone = "DiagnosticOk",
  CountersignUnsent = "DiagnosticInfo",
  CountersignAgent = "DiagnosticHint",
  CountersignCode = "String",
  CountersignDim = "Comment",
  CountersignHeading = "Title",
}

---Backgrounds: the group whose colour tints them, how strongly, and what stands in without true colour.
---@type table<string, [string, number, string]>
local TINTS = {
  CountersignAdded = { "Added", 0.14, "DiffAdd" },
  CountersignAddedWord = { "Added", 0.34, "DiffText" },
  CountersignRemoved = { "Removed", 0.14, "DiffDelete" },
  CountersignRemovedWord = { "Removed", 0.34, "DiffText" },
  CountersignThread = { "DiagnosticInfo", 0.08, "Normal" },
  CountersignQuote = { "DiagnosticInfo", 0.18, "Underlined" },
}

---What was last defined here. A group that differs from it is the user's, and stays.
---@type table<string, table>
local ours = {}

---@param group string
---@param strength number
---@return integer?
local function tint(group, strength)
  local colour = vim.api.nvim_get_hl(0, { name = group, link = false }).fg
  local back = vim.api.nvim_get_hl(0, { name = "Normal", link = false }).bg
    or (vim.o.background == "dark" and 0x14161B or 0xFFFFFF)
  if not colour then
    return nil
  end
  local front = { bit.rshift(colour, 16), bit.rshift(colour, 8) % 256, colour % 256 }
  -- Pastels and dark inks both give grey when thinned, so only their hue is kept.
  local low, high, mixed = math.min(unpack(front)), math.max(unpack(front)), 0
  for index, channel in ipairs(front) do
    local behind = bit.rshift(back, 24 - 8 * index) % 256
    local vivid = high > low and 50 + 170 * (channel - low) / (high - low) or channel
    mixed = mixed * 256 + math.floor(behind + (vivid - behind) * strength)
  end
  return mixed
end

local function define()
  for name, link in pairs(LINKS) do
    vim.api.nvim_set_hl(0, name, { link = link, default = true })
  end
  vim.api.nvim_set_hl(0, "CountersignKey", { bold = true, underline = true, default = true })
  for name, from in pairs(TINTS) do
    local current = vim.api.nvim_get_hl(0, { name = name })
    if vim.tbl_isempty(current) or vim.deep_equal(current, ours[name]) then
      local background = vim.o.termguicolors and tint(from[1], from[2])
      vim.api.nvim_set_hl(0, name, background and { bg = background } or { link = from[3] })
      ours[name] = vim.api.nvim_get_hl(0, { name = name })
    end
  end
end

---@param group integer
function M.start(group)
  define()
  vim.api.nvim_create_autocmd("ColorScheme", { group = group, callback = define })
  vim.api.nvim_create_autocmd("OptionSet", { group = group, pattern = "background,termguicolors", callback = define })
end

return M
