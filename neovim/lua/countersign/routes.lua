-- The prompt box's title, which shows where the text would go as it changes.
local client = require("countersign.client")

local M = {}

---Shows the routes on a request's prompt, where <Tab> takes another.
---@param sheet countersign.Sheet
---@param window integer
function M.show(sheet, window)
  ---@type { route: string, title: string }[], string?, integer
  local routes, suggested, asked = {}, nil, 0
  local function show()
    local title = {}
    for index, one in ipairs(routes) do
      local is_taken = one.route == (sheet.route or suggested)
      title[index] = is_taken and { (" [%s]"):format(one.title), "Title" } or { " " .. one.title, "CountersignDim" }
    end
    vim.list_extend(title, { { "  <Tab>", "Special" }, { " change ", "CountersignDim" } })
    if vim.api.nvim_win_is_valid(window) then
      vim.api.nvim_win_set_config(window, { title = title })
    end
  end
  local function suggest()
    local typed = table.concat(vim.api.nvim_buf_get_lines(sheet.buffer, 0, -1, true), "\n")
    asked = asked + 1
    local ticket = asked
    ---@param preview countersign.Routed
    client.execute("countersign.request", { text = typed, preview = true }, function(preview)
      if ticket == asked then
        routes, suggested = routes[1] and routes or preview.routes, preview.routes[1].route
        show()
      end
    end)
  end
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI" }, { buffer = sheet.buffer, callback = suggest })
  vim.keymap.set({ "n", "i" }, "<Tab>", function()
    for index, one in ipairs(routes) do
      if one.route == (sheet.route or suggested) then
        sheet.route = routes[index % #routes + 1].route
        return show()
      end
    end
  end, { buffer = sheet.buffer, desc = "Take another route" })
  suggest()
end

return M
