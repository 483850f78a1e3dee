local M = {}

function M.check()
  local client, health = require("countersign.client"), vim.health
  local config, faults = require("countersign.config").get()
  health.start("Countersign")
  for _, fault in ipairs(faults) do
    health.error(fault)
  end
  if vim.fn.executable(config.binary) == 0 then
    return health.error(("cannot find %s"):format(config.binary), {
      "Install it: run `cargo install --locked --path server` in Countersign's repository.",
      'Or name it: `vim.g.countersign = { binary = "/path/to/countersign" }`.',
    })
  end
  local version = vim.system({ config.binary, "--version" }, { text = true }):wait(10000).stdout
  health.ok(("%s, at %s"):format(vim.trim(version or ""), vim.fn.exepath(config.binary)))

  local server = client.get()
  if server then
    health.ok(("The server is running, and speaks protocol %d"):format(client.PROTOCOL))
    for _, folder in ipairs(server.workspace_folders) do
      health.info("Workspace: " .. folder.name)
    end
    health.info("`:Countersign connect` checks the agents, and `:Countersign model` the models")
  else
    health.error(client.fault or "the server is not running", {
      "`countersign setup neovim` installs the plugin that matches the binary.",
      "What the server said is in " .. vim.lsp.log.get_filename(),
      "`:Countersign restart` starts it again.",
    })
  end
end

return M
