//! What a sandboxed command may see of the machine. These are lists of what is allowed, so a
//! credential that nobody thought of stays out.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use countersign_workspace::{Error, Result};

use super::mounts::{Mounts, passes_through};

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /snap /gnu/store \
    /nix/store /run/current-system /home/linuxbrew/.linuxbrew /sys/devices/system/cpu \
    /sys/fs/cgroup";

/// File modes alone do not keep these from root, or from anyone.
const SYSTEM_SECRETS: &str = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh \
    /etc/ssl/private /etc/pki/tls/private /etc/environment /etc/npmrc /usr/etc/npmrc \
    /usr/local/etc/npmrc /etc/pip.conf /etc/apt/auth.conf /etc/apt/auth.conf.d /etc/krb5.keytab \
    /etc/kubernetes /etc/rancher /etc/letsencrypt /etc/wireguard /etc/NetworkManager";

/// Toolchains and caches in the home folder.
const HOME: &str = ".nvm .volta/tools .bun/install/cache .cache/node/corepack .cache/deno \
    .cache/ms-playwright .cache/yarn .yarn/berry/cache .local/share/fnm .local/share/pnpm \
    .pyenv .local/share/uv/python .local/share/uv/tools .local/share/pipx/venvs \
    .local/pipx/venvs .local/share/virtualenvs .cache/pypoetry/virtualenvs go/pkg/mod sdk \
    .m2/repository .sdkman/candidates .jdks .nuget/packages .rbenv .rvm/gems .rvm/rubies \
    .gem/ruby .local/share/gem/ruby .ghcup .cabal/packages .cabal/store .opam .elan .asdf \
    .local/share/mise .pub-cache/hosted .nix-profile";

/// Variables that name a toolchain's folder: the default under the home folder, if there is one,
/// and the parts to show. Cargo's folder also holds `credentials.toml`.
const TOOLCHAINS: &[(&str, Option<&str>, &[&str])] = &[
    ("CARGO_HOME", Some(".cargo"), &["bin", "registry", "git"]),
    ("RUSTUP_HOME", Some(".rustup"), &["toolchains", "settings.toml"]),
    ("GOPATH", None, &["pkg/mod"]),
    ("GOMODCACHE", None, &["."]),
    ("GOROOT", None, &["."]),
    ("JAVA_HOME", None, &["."]),
    ("NVM_DIR", None, &["."]),
    ("PYENV_ROOT", None, &["."]),
    ("VIRTUAL_ENV", None, &["."]),
    ("CONDA_PREFIX", None, &["."]),
];

const VARIABLES: &str = "PATH HOME USER LOGNAME LANG LANGUAGE TZ CI NO_COLOR CC CXX AR CFLAGS \
    CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH RUSTFLAGS \
    RUSTDOCFLAGS RUSTUP_TOOLCHAIN RUST_BACKTRACE CARGO_BUILD_JOBS CARGO_INCREMENTAL GOFLAGS \
    NODE_ENV NODE_PATH PYTHONPATH PYTHONDONTWRITEBYTECODE PYENV_VERSION";

/// Package managers then use their caches, or fail at once rather than retry for minutes.
const OFFLINE: &[(&str, &str)] = &[
    ("CARGO_NET_OFFLINE", "true"),
    ("npm_config_offline", "true"),
    ("npm_config_update_notifier", "false"),
    ("GOPROXY", "off"),
    ("PIP_RETRIES", "0"),
    ("UV_OFFLINE", "1"),
];

pub(super) fn variables(mut all: Variables) -> Variables {
    let toolchains = TOOLCHAINS.iter().map(|(name, ..)| *name);
    let names: Vec<_> = VARIABLES.split_whitespace().chain(toolchains).collect();
    all.retain(|name, _| {
        name.to_str().is_some_and(|name| names.contains(&name) || name.starts_with("LC_"))
    });
    all.extend(OFFLINE.iter().map(|(name, value)| (name.into(), value.into())));
    all
}

pub(super) fn search_path(variables: &Variables) -> impl Iterator<Item = PathBuf> {
    let path = variables.get(OsStr::new("PATH")).into_iter().flat_map(env::split_paths);
    path.filter(|folder| folder.is_absolute())
}

pub(super) fn mounts(workspace: &Path, variables: &Variables) -> Result<Mounts> {
    let folder = |name: &str| {
        let path = variables.get(OsStr::new(name)).map(PathBuf::from);
        path.filter(|path| path.is_absolute() && path.parent().is_some())
    };
    let home = folder("HOME");
    let in_home = |part: &str| Some(home.as_ref()?.join(part));

    let mut mounts = Mounts::default();
    for private in ["/tmp", "/var/tmp", "/run"].map(Path::new).into_iter().chain(home.as_deref()) {
        let real = private.canonicalize().unwrap_or_else(|_| private.to_owned());
        if real.starts_with(workspace) {
            let cause = format!("a sandbox cannot hide {}, in the workspace", private.display());
            return Err(Error::new(cause).hint("open the project's own folder"));
        }
        mounts.scratch(private);
        mounts.scratch(&real);
    }

    let mut shown: Vec<_> = SYSTEM.split_whitespace().map(PathBuf::from).collect();
    shown.extend(HOME.split_whitespace().filter_map(in_home));
    for (name, default, parts) in TOOLCHAINS {
        if let Some(root) = folder(name).or_else(|| in_home((*default)?)) {
            shown.extend(parts.iter().map(|part| root.join(part).components().collect()));
        }
    }
    if let Some(cargo) = folder("CARGO_HOME").or_else(|| in_home(".cargo")) {
        let settings = ["config.toml", "config"].map(|name| cargo.join(name));
        shown.extend(settings.into_iter().filter(|path| is_free_of_credentials(path)));
    }
    for programs in search_path(variables) {
        shown.extend(installation(&programs, home.as_deref()));
        shown.push(programs);
    }
    shown.extend(repository_of_worktree(workspace));
    for path in shown.iter().filter(|path| !passes_through(path, workspace)) {
        mounts.show(path);
    }
    // Rustup and Cargo make folders beside the parts that are shown, wherever those are kept.
    let moved = ["CARGO_HOME", "RUSTUP_HOME"].into_iter().filter_map(folder);
    for root in moved.filter(|root| !passes_through(root, workspace)) {
        root.canonicalize().iter().for_each(|root| mounts.scratch(root));
    }
    SYSTEM_SECRETS.split_whitespace().for_each(|path| mounts.hide(Path::new(path)));
    Ok(mounts)
}

/// The folders beside a `bin` that its programs need.
fn installation(programs: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let parts: &[&str] = match programs.parent() {
        _ if !programs.ends_with("bin") => &[],
        prefix if prefix == home => &[],
        // Its `share` is where applications keep their data, keyrings included.
        Some(prefix) if prefix.ends_with(".local") => &["lib"],
        _ => &["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"],
    };
    parts.iter().map(|part| programs.with_file_name(part)).collect()
}

/// Cargo finds fetched crates only with the mirrors that its settings name, but the same file can
/// hold a token, a password in a URL, or secrets under `[env]`.
fn is_free_of_credentials(settings: &Path) -> bool {
    let pattern = regex::Regex::new(r#"(?i)(token|secret|password|key)[\w"']*\s*=|://[^/\s]*@"#);
    let text = fs::read_to_string(settings);
    pattern.is_ok_and(|pattern| text.is_ok_and(|text| !pattern.is_match(&text)))
}

/// A linked worktree keeps its history elsewhere. That folder must point back here, since a
/// command could have written the `.git` file.
fn repository_of_worktree(workspace: &Path) -> Option<PathBuf> {
    let follow = |folder: &Path, file: &str| {
        let file = Some(folder.join(file)).filter(|file| file.is_file())?;
        let text = fs::read_to_string(file).ok()?;
        folder.join(text.trim_start_matches("gitdir:").trim()).canonicalize().ok()
    };
    let own = follow(workspace, ".git").filter(|own| !own.starts_with(workspace))?;
    (follow(&own, "gitdir")? == workspace.join(".git")).then(|| follow(&own, "commondir"))?
}

pub(super) type Variables = BTreeMap<OsString, OsString>;
