//! The files that other tools run without being asked.

use std::path::Path;

use crate::Home;
use crate::paths::PROJECT_FILE;
use crate::spelling::parts;

/// Whether other tools run, or take orders from, this workspace-relative path without being asked.
pub fn is_run_unasked(home: &Home, path: &Path) -> bool {
    const NAMES: &[&str] = &[
        "build.rs",
        ".cargo",
        "rust-toolchain",
        "rust-toolchain.toml",
        "rust-analyzer.toml",
        ".envrc",
        "mise.toml",
        ".mise.toml",
        ".vscode",
        ".devcontainer",
        ".idea",
        ".zed",
        ".helix",
        ".nvim.lua",
        ".nvimrc",
        ".exrc",
        ".lazy.lua",
        ".husky",
        ".githooks",
        ".git-hooks",
        ".pre-commit-config.yaml",
        "lefthook.yml",
        ".lefthook.yml",
        ".gitmodules",
        ".sl",
        ".cursor",
        ".mcp.json",
        ".countersign",
        PROJECT_FILE,
    ];
    let parts = Vec::from_iter(parts(path));
    let is_in_path =
        |name: &&str| parts.windows(name.split('/').count()).any(|parts| name.split('/').eq(parts));
    NAMES.iter().chain(&home.agents_files).any(is_in_path)
        || parts.iter().any(|part| part.ends_with(".code-workspace"))
}
