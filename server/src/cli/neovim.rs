//! The Neovim plugin that belongs to this binary, for `setup neovim` and the demo.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use countersign_text::visible::visible;
use countersign_workspace::files::{self, File};
use countersign_workspace::paths::real_path;
use countersign_workspace::process::LastingProgram;
use countersign_workspace::{Context, Error, Home, Result};

/// Installs the plugin as a package, which Neovim loads by itself, or takes it out again.
pub fn setup(home: &Home, remove: bool, dry_run: bool) -> Result<()> {
    let folder = package_folder()?;
    let name = visible(&folder.to_string_lossy()).into_owned();
    let is_ours = folder.join(BINARY_RECORD).exists() && !folder.is_symlink();
    if folder.symlink_metadata().is_ok() && !is_ours {
        let cause = format!("{name} was not installed by `countersign setup`");
        return Err(Error::new(cause).hint("move it away, or keep using it"));
    }
    if is_ours && !dry_run {
        std::fs::remove_dir_all(&folder).context(format_args!("cannot remove {name}"))?;
    }
    match (remove, dry_run) {
        (true, _) if !is_ours => say!("The plugin is not in {name}."),
        (true, true) => say!("Would remove {name}. Nothing was changed."),
        (true, false) => say!("Removed {name}."),
        (false, true) => say!("Would install the plugin in {name}. Nothing was changed."),
        (false, false) => {
            let program = LastingProgram::find(home)?;
            program.provide()?;
            unpack(&folder, program.path)?;
            say!("Installed the plugin in {name}.");
            say!("Restart Neovim, then see `:checkhealth countersign` and `:help countersign`.");
            say!("lazy.nvim loads no packages: give it `{{ dir = {name:?}, lazy = false }}`.");
        }
    }
    Ok(())
}

/// Writes the plugin into `folder`, set to start `binary`.
pub fn unpack(folder: &Path, binary: PathBuf) -> Result<()> {
    let write = |name, content| files::write(&real_path(&folder.join(name))?, &File::new(content));
    write(BINARY_RECORD, binary.into_os_string().into_encoded_bytes())?;
    PLUGIN.iter().try_for_each(|(name, text)| write(name, text.as_bytes().to_vec()))
}

/// Whether PATH has a Neovim that the plugin works in.
pub fn is_installed() -> bool {
    let check = "if has('nvim-0.11') | quit | else | cquit | endif";
    let mut nvim = Command::new("nvim");
    nvim.args(["--clean", "--headless", "-c", check]).stdin(Stdio::null());
    nvim.output().is_ok_and(|output| output.status.success())
}

/// Under Neovim's `stdpath("data")`, which follows XDG on macOS and Windows too.
fn package_folder() -> Result<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let data = variable("XDG_DATA_HOME").map(PathBuf::from);
    let data = data.or_else(|| match cfg!(windows) {
        true => variable("LOCALAPPDATA").map(PathBuf::from),
        false => Some(std::env::home_dir()?.join(".local/share")),
    });
    let data = data.ok_or_else(|| Error::new("cannot find a home folder").hint("set HOME"))?;
    let mut application = variable("NVIM_APPNAME").unwrap_or_else(|| "nvim".into());
    application.push(if cfg!(windows) { "-data" } else { "" });
    Ok(data.join(application).join("site/pack/countersign/start/countersign"))
}

const BINARY_RECORD: &str = "countersign-binary";

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../neovim/", $name)))),*]
    };
}

const PLUGIN: &[(&str, &str)] = embed![
    "doc/countersign.txt",
    "doc/tags",
    "lua/countersign/actions.lua",
    "lua/countersign/ask.lua",
    "lua/countersign/buffers.lua",
    "lua/countersign/changes/files.lua",
    "lua/countersign/changes/init.lua",
    "lua/countersign/changes/list.lua",
    "lua/countersign/changes/screen.lua",
    "lua/countersign/changes/sides.lua",
    "lua/countersign/choices.lua",
    "lua/countersign/client.lua",
    "lua/countersign/commands.lua",
    "lua/countersign/config.lua",
    "lua/countersign/forward.lua",
    "lua/countersign/health.lua",
    "lua/countersign/highlights.lua",
    "lua/countersign/inbox.lua",
    "lua/countersign/init.lua",
    "lua/countersign/inline.lua",
    "lua/countersign/inline/canvas.lua",
    "lua/countersign/inline/hunks.lua",
    "lua/countersign/inline/syntax.lua",
    "lua/countersign/inline/thread.lua",
    "lua/countersign/menu.lua",
    "lua/countersign/navigate.lua",
    "lua/countersign/news.lua",
    "lua/countersign/notice.lua",
    "lua/countersign/onward.lua",
    "lua/countersign/pace.lua",
    "lua/countersign/panel.lua",
    "lua/countersign/plan.lua",
    "lua/countersign/prompt.lua",
    "lua/countersign/protocol.lua",
    "lua/countersign/reviews.lua",
    "lua/countersign/routes.lua",
    "lua/countersign/state.lua",
    "lua/countersign/subcommands/agents.lua",
    "lua/countersign/subcommands/ask.lua",
    "lua/countersign/subcommands/comments.lua",
    "lua/countersign/subcommands/decisions.lua",
    "lua/countersign/subcommands/reviews.lua",
    "lua/countersign/subcommands/runs.lua",
    "lua/countersign/subcommands/setup.lua",
    "lua/countersign/subcommands/views.lua",
    "lua/countersign/text.lua",
    "lua/countersign/trees.lua",
    "lua/countersign/undo.lua",
    "plugin/countersign.lua",
];
