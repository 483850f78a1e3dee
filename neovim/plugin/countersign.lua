if vim.g.loaded_countersign then
  return
end
vim.g.loaded_countersign = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("Countersign needs Neovim 0.11 or later", vim.log.levels.WARN)
  return
end

vim.api.nvim_create_user_command("Countersign", function(call)
  require("countersign.commands").run(call)
end, {
  desc = "Review an agent's work",
  nargs = "*",
  range = true,
  bang = true,
  complete = function(lead, line)
    return require("countersign.commands").complete(lead, line)
  end,
})

-- In Visual mode, ":" passes the selection on as the range.
for _, name in ipairs({ "actions", "comment", "question", "suggest", "build", "ask", "request" }) do
  vim.keymap.set({ "n", "x" }, ("<Plug>(countersign-%s)"):format(name), (":Countersign %s<CR>"):format(name), {
    silent = true,
  })
end
for name in
  ("approve deny keep revert take-back unread diff next previous plan reply resolve send inline review pr inbox mode message"):gmatch(
    "%S+"
  )
do
  vim.keymap.set("n", ("<Plug>(countersign-%s)"):format(name), ("<Cmd>Countersign %s<CR>"):format(name))
end
vim.keymap.set("n", "<Plug>(countersign-approve-with-note)", "<Cmd>Countersign! approve<CR>")
vim.keymap.set("n", "<Plug>(countersign-deny-with-reason)", "<Cmd>Countersign! deny<CR>")
vim.keymap.set("n", "<Plug>(countersign-revert-with-reason)", "<Cmd>Countersign! revert<CR>")
vim.keymap.set("n", "<Plug>(countersign-next-comment)", "<Cmd>Countersign next comment<CR>")
vim.keymap.set("n", "<Plug>(countersign-previous-comment)", "<Cmd>Countersign previous comment<CR>")

local group = vim.api.nvim_create_augroup("countersign", {})

-- Plans, reviews and prompts hold agents' text, which must set no options.
vim.api.nvim_create_autocmd("BufReadPre", {
  group = group,
  callback = function(event)
    local base = vim.fn.has("win32") == 1 and vim.env.LOCALAPPDATA or vim.env.XDG_DATA_HOME
    local data = vim.fs.joinpath(base or "~/.local/share", "countersign")
    if
      vim.fs.relpath(vim.fn.resolve(vim.fs.abspath(vim.env.COUNTERSIGN_HOME or data)), vim.fn.resolve(event.match))
    then
      vim.bo[event.buf].modeline = false
    end
  end,
})

-- Without a screen nobody can review, so scripts that run Neovim start no server.
local start = vim.schedule_wrap(function()
  require("countersign").start()
end)
if vim.v.vim_did_enter == 1 and #vim.api.nvim_list_uis() > 0 then
  start()
else
  vim.api.nvim_create_autocmd("UIEnter", { group = group, once = true, callback = start })
end
