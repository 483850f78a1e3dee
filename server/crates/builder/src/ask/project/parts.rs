//! Divides a project's code into folders and files of a size to talk about, and finds which of
//! them import which.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::entries::Entry;
use super::imports::Modules;
use super::survey::{Source, Survey};

pub struct Part<'a> {
    pub path: PathBuf,
    pub files: usize,
    pub lines: usize,
    /// The file to read first.
    pub front: &'a Source,
    /// Whether that file's comment is about the whole part.
    pub front_speaks: bool,
    /// Each other part that it imports, the most imported first, with a file and line that do so.
    pub uses: Vec<(PathBuf, &'a Source, usize)>,
}

type Groups<'a> = BTreeMap<PathBuf, Vec<&'a Source>>;

/// The `most` important parts, and how many there are in all. Those that an entry point starts in
/// come first, then those that they use, and so on.
pub fn find<'a>(survey: &'a Survey, entries: &[Entry<'_>], most: usize) -> (Vec<Part<'a>>, usize) {
    let (groups, modules) = (divide(survey), Modules::new(survey));
    let part_of =
        |file: &Path| file.ancestors().find_map(|it| groups.get_key_value(it)).map(|it| it.0);
    let mut parts = Vec::from_iter(groups.iter().filter_map(|(path, sources)| {
        let mut uses = BTreeMap::new();
        for &source in sources {
            for (file, number) in modules.imports(source) {
                if let Some(used) = part_of(file).filter(|used| *used != path) {
                    uses.entry(used).or_insert((0, source, number)).0 += 1;
                }
            }
        }
        let mut uses = Vec::from_iter(uses);
        uses.sort_by_key(|(_, (times, ..))| Reverse(*times));
        let uses = uses.into_iter().map(|(used, (_, source, line))| (used.clone(), source, line));
        let is_near = |it: &Source| it.folder() == path || it.folder() == path.join("src");
        let front = sources.iter().find(|it| it.is_folder_root() && is_near(it));
        let front_speaks = front.is_some() || sources.len() == 1;
        let front = front.or_else(|| sources.iter().max_by_key(|it| it.text.lines.len()))?;
        let (path, files) = (path.clone(), sources.len());
        Some(Part { path, files, lines: lines(sources), front, front_speaks, uses: uses.collect() })
    }));

    let (total, starts) = (parts.len(), entries.first().and_then(|it| part_of(&it.source.path)));
    parts.sort_by_key(|part| (Some(&part.path) != starts, Reverse(part.lines)));
    parts.truncate(most);
    let (mut order, mut next) = (Vec::<PathBuf>::new(), 0);
    for start in &parts {
        order.extend((!order.contains(&start.path)).then(|| start.path.clone()));
        while let Some(path) = order.get(next) {
            let uses = parts.iter().filter(|part| part.path == *path).flat_map(|part| &part.uses);
            let new = uses.map(|it| it.0.clone()).filter(|used| !order.contains(used));
            order.extend(Vec::from_iter(new));
            next += 1;
        }
    }
    parts.sort_by_key(|part| order.iter().position(|path| *path == part.path));
    (parts, total)
}

/// Opens each folder that holds over a third of the code. A package stays whole up to a half.
fn divide(survey: &Survey) -> Groups<'_> {
    let all = Vec::from_iter(&survey.code);
    let (total, packages) =
        (lines(&all), HashSet::<_>::from_iter(survey.manifests.iter().map(Source::folder)));
    let (mut groups, mut open) = (Groups::new(), vec![(PathBuf::new(), all)]);
    while let Some((path, sources)) = open.pop() {
        let share = if packages.contains(&*path) { 2 } else { 3 };
        if lines(&sources) * share <= total || sources.iter().all(|it| it.path == path) {
            groups.insert(path, sources);
            continue;
        }
        let (depth, mut inner) = (path.iter().count() + 1, Groups::new());
        for source in sources {
            inner.entry(source.path.iter().take(depth).collect()).or_default().push(source);
        }
        open.extend(inner);
    }
    groups
}

fn lines(sources: &[&Source]) -> usize {
    sources.iter().map(|source| source.text.lines.len()).sum()
}
