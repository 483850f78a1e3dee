//! Guesses from a command's output whether the sandbox made it fail.

use crate::command::Outcome;

/// Why the sandbox, rather than the code, probably made a command fail. This is a guess from
/// text that the command controls: it is a reason to ask the developer, never to allow anything.
pub fn likely_cause(outcome: &Outcome) -> Option<&'static str> {
    if outcome.succeeded() {
        return None;
    }
    let output = outcome.output.to_lowercase();
    let found = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| output.contains(sign)));
    found.map(|(reason, _)| *reason)
}

/// What to do when bubblewrap itself fails with these words.
pub(super) fn remedy(said: &str) -> &'static str {
    // AppArmor lets it make the namespaces, and then denies it all rights in them.
    match ["setting up uid map", "RTM_NEWADDR"].iter().any(|sign| said.contains(sign)) {
        true => {
            "AppArmor stops it, as it does by default from Ubuntu 24.04 on: copy `bwrap-userns-restrict` \
            from the package `apparmor-profiles` into /etc/apparmor.d, and load it with `sudo apparmor_parser -r`"
        }
        false => "it needs unprivileged user namespaces, which containers often forbid",
    }
}

const SIGNS: &[(&str, &[&str])] = &[
    ("the sandbox could not be set up", &["bwrap: "]),
    (
        "it needs the network",
        &[
            "network is unreachable",
            "enetunreach",
            "could not resolve host",
            "couldn't resolve host",
            "failure in name resolution",
            "name or service not known",
            "eai_again",
            "getaddrinfo enotfound",
            "unknownhostexception",
            "dns error",
            "dial tcp: lookup",
            "--offline",
            "offline mode",
            "enotcached",
            "goproxy=off",
            "network connectivity is disabled",
        ],
    ),
    (
        "it writes outside the workspace or to a protected path",
        &["read-only file system", "erofs", "resource busy", "ebusy", "cross-device link"],
    ),
    (
        "it needs a service outside the sandbox",
        &["connection refused", "econnrefused", "docker.sock", "to your authentication agent"],
    ),
    (
        "it needs a file or a permission that the sandbox withholds",
        &["permission denied", "eacces", "operation not permitted", "no new privileges"],
    ),
    (
        "it needs a program that the sandbox may hide",
        &["command not found", "bad interpreter", "required file not found", "shared libraries"],
    ),
];
