//! Suggests check commands from a project's files, such as `cargo check` for a Cargo.toml.

use std::path::Path;

use countersign_workspace::files;

pub(super) fn checks(root: &Path) -> Vec<String> {
    let has = |name: &str| root.join(name).exists();
    let text = |name: &str| files::read_text(&root.join(name)).ok().flatten().unwrap_or_default();
    let mut checks = Vec::new();
    if has("Cargo.toml") {
        checks.push("cargo check --workspace --all-targets".to_owned());
    }
    let package: serde_json::Value =
        serde_json::from_slice(&text("package.json")).unwrap_or_default();
    // `npm init` writes a test script that only fails.
    let script = |name: &&str| {
        package["scripts"][name].as_str().is_some_and(|line| !line.contains("no test specified"))
    };
    if let Some(name) = ["typecheck", "check"].into_iter().find(script) {
        checks.push(format!("npm run {name}"));
    } else if has("tsconfig.json") {
        // Never through npx, which would fetch a stranger's package of that name.
        let own = if has("node_modules/.bin/tsc") { "node_modules/.bin/" } else { "" };
        checks.push(format!("{own}tsc --noEmit"));
    } else {
        checks
            .extend(["lint", "test"].into_iter().filter(script).map(|it| format!("npm run {it}")));
    }
    if ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"].into_iter().any(has) {
        let project = String::from_utf8_lossy(&text("pyproject.toml")).into_owned();
        let (own, common) = match cfg!(windows) {
            true => (".venv/Scripts/python.exe", "python"),
            false => (".venv/bin/python", "python3"),
        };
        let own = if has(own) { own } else { common };
        let tools = [
            ("ruff", "ruff.toml", "ruff check --output-format concise"),
            ("mypy", "mypy.ini", "mypy ."),
            ("pytest", "pytest.ini", "pytest -q --tb=line"),
        ];
        let used =
            tools.iter().filter(|it| project.contains(&format!("[tool.{}", it.0)) || has(it.1));
        let mut modules: Vec<_> = used.map(|tool| tool.2).collect();
        if modules.is_empty() {
            modules.push(r"compileall -q -x '/(\.|venv/|node_modules/)' .");
        }
        checks.extend(modules.iter().map(|module| format!("{own} -m {module}")));
    }
    if has("go.mod") {
        checks.push("go vet ./...".to_owned());
    }
    checks
}

/// Adds the option that makes Cargo print its suggested fixes. Other commands are left as they are.
pub(super) fn with_fixes(check: &str) -> String {
    let is_plain = !check.contains("--message-format");
    match check.trim().splitn(3, ' ').collect::<Vec<_>>()[..] {
        ["cargo", verb @ ("check" | "build" | "clippy" | "test"), ref rest @ ..] if is_plain => {
            format!("cargo {verb} --message-format=json {}", rest.concat())
        }
        _ => check.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    fn check(files: &[(&str, &str)], expected: &[&str]) {
        let folder = tempfile::tempdir().unwrap();
        files
            .iter()
            .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        assert_eq!(super::checks(folder.path()), expected);
    }

    #[test]
    fn a_projects_own_scripts_and_tools_come_first() {
        let package = ("package.json", "\u{FEFF}{\"scripts\": {\"typecheck\": \"tsc -b\"}}");
        check(&[package, ("tsconfig.json", "")], &["npm run typecheck"]);
        check(&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)], &[]);
        let python = ("pyproject.toml", "[tool.mypy]\n");
        let mypy = if cfg!(windows) { "python -m mypy ." } else { "python3 -m mypy ." };
        check(&[python, ("go.mod", "")], &[mypy, "go vet ./..."]);
    }
}
