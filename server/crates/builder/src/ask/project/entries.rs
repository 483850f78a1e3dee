//! Finds where a project starts: the programs that its manifests declare, its main functions, and
//! the roots of its libraries.

use std::path::Path;

use countersign_text::visible::one_line;
use serde_json::Value;

use super::imports::{Modules, captured, pattern};
use super::survey::{Source, Survey};

pub struct Entry<'a> {
    pub source: &'a Source,
    pub line: usize,
    pub what: String,
}

/// At most one for each file. Programs come before libraries.
pub fn find(survey: &Survey) -> Vec<Entry<'_>> {
    let modules = Modules::new(survey);
    let (mut entries, mut libraries) = (Vec::new(), Vec::new());
    let script = pattern(
        r#"^[\s"']*([\w.-]+)["']?\s*=\s*["']?([\w.]+):(\w+)|console_scripts.*?([\w.-]+)\s*=\s*([\w.]+):(\w+)"#,
    );
    for manifest in &survey.manifests {
        let folder = manifest.folder();
        for (line, _) in manifest.numbered() {
            if let [name, module, function] = captured(&script, line)[..]
                && let Some(source) = modules.absolute(module).and_then(|it| survey.file(it))
            {
                let start = format!("def {function}(");
                let line = source.numbered().find(|it| it.0.contains(&start)).map_or(1, |it| it.1);
                entries.push(Entry { source, line, what: command(name) });
            }
        }
        let package: Value =
            serde_json::from_str(&manifest.text.lines.join("\n")).unwrap_or_default();
        let named = |path: &str| modules.relative(folder, path).and_then(|it| survey.file(it));
        let programs = package["bin"].as_object().into_iter().flatten();
        let own = package["name"].as_str().map(|name| (name, &package["bin"]));
        for (name, path) in programs.map(|(name, path)| (&**name, path)).chain(own) {
            entries.extend(path.as_str().and_then(named).map(|it| at_top(it, command(name))));
        }
        // `main` often names a built file, which is not read.
        let roots =
            package["main"].as_str().into_iter().chain(["src/lib.rs", "src/index", "index"]);
        libraries.extend(roots.filter_map(named).next());
    }
    let main = pattern(
        r#"^(?:(?:async )?fn|func|fun|int|\s*(?:public )?static \w+) ([mM]ain)\(|^if (__name__) == ["']__main__"#,
    );
    for source in &survey.code {
        let start = source.numbered().find(|it| !captured(&main, it.0).is_empty());
        if let Some((_, line)) = start.filter(|_| !source.path.ends_with("build.rs")) {
            entries.push(Entry { source, line, what: "a program starts here".to_owned() });
        }
        let above = source.folder().parent().unwrap_or(Path::new(""));
        if source.path.ends_with("__init__.py") && modules.is_root(above) {
            libraries.push(source);
        }
    }
    entries.extend(libraries.into_iter().map(|it| at_top(it, "the root of a library".to_owned())));
    let mut seen = std::collections::HashSet::new();
    entries.retain(|entry| seen.insert(&entry.source.path));
    entries
}

fn at_top(source: &Source, what: String) -> Entry<'_> {
    Entry { source, line: source.heading().0, what }
}

fn command(name: &str) -> String {
    format!("the command `{}` starts here", one_line(name, 80))
}
