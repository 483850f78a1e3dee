//! Finds which of a project's files a line imports. An import that the rules here cannot place is
//! taken for another project's.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use regex::Regex;

use super::survey::{Source, Survey};

pub struct Modules<'a> {
    /// Each file by its path without the extension, and by its folder if it stands for that.
    files: HashMap<PathBuf, &'a Path>,
    /// The folder of each package that a manifest names.
    packages: Vec<(String, &'a Path)>,
    /// The folders from which a name such as `a.b` is looked up.
    roots: Vec<&'a Path>,
    patterns: [Option<Regex>; 4],
}

const ROOTS: [&str; 7] = ["src", "lib", "lua", "java", "kotlin", "scala", "include"];

impl<'a> Modules<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        let mut files = HashMap::new();
        for source in &survey.code {
            files.entry(source.path.with_extension("")).or_insert(&*source.path);
            if source.is_folder_root() || source.path.extension().is_some_and(|it| it == "go") {
                files.entry(source.folder().to_owned()).or_insert(&*source.path);
            }
        }
        let name = pattern(r#"^\s*"?name"?\s*[=:]\s*"([^"]+)"|^module (\S+)"#);
        let packages = survey.manifests.iter().filter_map(|manifest| {
            let found = manifest.numbered().find_map(|it| captured(&name, it.0).pop())?;
            Some((found.replace('-', "_"), manifest.folder()))
        });
        let folders = survey.code.iter().flat_map(|source| source.folder().ancestors());
        let mut roots =
            Vec::from_iter(folders.filter(|it| ROOTS.iter().any(|root| it.ends_with(root))));
        roots.extend(survey.manifests.iter().map(Source::folder).chain([Path::new("")]));
        roots.sort();
        roots.dedup();
        let patterns = [
            r"^\s*(?:pub(?:\(\w+\))? )?(?:use ([\w:]+)|mod (\w+);)",
            r"^\s*(?:from ([\w.]+) import \(?(\w*)|import (?:static )?([\w.]+))",
            r#"^\s*(?:(?:import|export|\})[^"']*\bfrom |import |#include |require_relative |[^/*"'-]*\brequire\(? ?)["']([^"']+)["']"#,
            r#"^(?:import |\t)(?:[\w.]+ )?"([^"]+)"$"#,
        ];
        Self { files, packages: packages.collect(), roots, patterns: patterns.map(pattern) }
    }

    /// Each file that `source` imports, with the line that does so.
    pub fn imports(&self, source: &Source) -> Vec<(&'a Path, usize)> {
        let mut found = Vec::new();
        for (line, number) in source.numbered() {
            found.extend(self.imported(source, line).map(|file| (file, number)));
            for (name, below) in rust_group(&source.text.lines[number - 1..]) {
                found.extend(self.in_rust(source, &name, true).map(|file| (file, number + below)));
            }
        }
        found
    }

    fn imported(&self, source: &Source, line: &str) -> Option<&'a Path> {
        let [rust, dotted, quoted, go] = &self.patterns;
        let folder = source.folder();
        match source.path.extension().unwrap_or_default().to_str()? {
            "rs" => self.in_rust(source, captured(rust, line).first()?, line.contains("use ")),
            "go" => self.in_package(captured(go, line).first()?),
            "py" | "java" | "kt" | "scala" => {
                let names = captured(dotted, line);
                let rest = names.first()?.trim_start_matches('.');
                let name = format!("{rest}.{}", names.get(1).unwrap_or(&""));
                match (names[0].len() - rest.len()).checked_sub(1) {
                    Some(up) => self.under(folder.ancestors().nth(up)?, &name),
                    None => self.absolute(&name),
                }
            }
            "lua" => self.absolute(captured(quoted, line).first()?),
            "c" | "cc" | "cpp" | "h" | "hpp" | "m" | "rb" => {
                let name = *captured(quoted, line).first()?;
                [folder].iter().chain(&self.roots).find_map(|from| self.relative(from, name))
            }
            _ => match *captured(quoted, line).first()? {
                name if name.starts_with('.') => self.relative(folder, name),
                name => self.in_package(name),
            },
        }
    }

    pub fn is_root(&self, folder: &Path) -> bool {
        self.roots.contains(&folder)
    }

    /// The file of a name such as `a.b.c`, which starts at a root.
    pub fn absolute(&self, name: &str) -> Option<&'a Path> {
        self.roots.iter().find_map(|root| self.under(root, name))
    }

    /// The file of a path such as `../a/b.js`, whose extension may be left out or be another.
    pub fn relative(&self, folder: &Path, path: &str) -> Option<&'a Path> {
        let mut whole = folder.to_owned();
        for part in Path::new(path).components() {
            match part {
                Component::Normal(name) => whole.push(name),
                Component::ParentDir => whole.pop().then_some(())?,
                _ => {}
            }
        }
        let is_data = whole.extension().is_some_and(|it| it == "json" || it == "css");
        let bare = || self.files.get(&whole.with_extension("")).filter(|_| !is_data);
        self.files.get(&whole).or_else(bare).copied()
    }

    /// The file of the longest start of a name such as `a.b.c` or `a::b::c`.
    fn under(&self, folder: &Path, name: &str) -> Option<&'a Path> {
        let whole = folder.join(PathBuf::from_iter(name.split(['.', ':', '/'])));
        whole.ancestors().take_while(|it| *it != folder).find_map(|it| self.files.get(it).copied())
    }

    /// The file of a name that starts with one of the project's packages.
    fn in_package(&self, name: &str) -> Option<&'a Path> {
        let plain = name.replace('-', "_");
        self.packages.iter().find_map(|(package, folder)| {
            let rest = &name[name.len() - plain.strip_prefix(package)?.len()..];
            let rest = rest.strip_prefix(['/', ':']).or(rest.is_empty().then_some(rest))?;
            let folders = [folder.to_path_buf(), folder.join("src")];
            let inner = folders.iter().find_map(|folder| self.relative(folder, rest));
            inner.or_else(|| self.under(&folders[1], rest)).or(self.files.get(&folders[1]).copied())
        })
    }

    fn in_rust(&self, source: &Source, name: &str, is_use: bool) -> Option<&'a Path> {
        let own = match source.is_folder_root() {
            true => source.folder().to_owned(),
            false => source.path.with_extension(""),
        };
        match name.split_once("::") {
            _ if !is_use => self.under(&own, name),
            Some(("crate", rest)) => {
                self.under(own.ancestors().find(|it| it.ends_with("src"))?, rest)
            }
            Some(("self", rest)) => self.under(&own, rest),
            Some(("super", rest)) => self.under(own.parent()?, rest),
            _ => self.in_package(name),
        }
    }
}

/// If the lines start with `use crate::{a, b::{c, d}};`, the names `crate::a` and `crate::b::`, each
/// with the index of its line.
fn rust_group(lines: &[String]) -> Vec<(String, usize)> {
    let (mut names, mut depth) = (Vec::new(), 0);
    let opening = lines[0].trim_start_matches("pub ").strip_prefix("use ");
    let Some((prefix, _)) = opening.and_then(|line| line.split_once('{')) else { return names };
    for (index, line) in lines.iter().enumerate() {
        for piece in line.split_inclusive(['{', '}', ',']) {
            let name = piece.trim_matches(['{', '}', ',', ' ']);
            names.extend(
                (depth == 1 && !name.is_empty()).then(|| (format!("{prefix}{name}"), index)),
            );
            depth += i32::from(piece.ends_with('{')) - i32::from(piece.ends_with('}'));
        }
        if depth <= 0 {
            break;
        }
    }
    names
}

pub fn pattern(text: &str) -> Option<Regex> {
    Regex::new(text).ok()
}

/// The groups that took part in the pattern's match.
pub fn captured<'t>(pattern: &Option<Regex>, line: &'t str) -> Vec<&'t str> {
    let found = pattern.as_ref().filter(|it| it.is_match(line)).and_then(|it| it.captures(line));
    found.iter().flat_map(|it| it.iter().skip(1).flatten()).map(|it| it.as_str()).collect()
}
