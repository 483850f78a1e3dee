//! Recipes: plans that are written beforehand, so that a run needs no planning turn.

use std::path::{Path, PathBuf};

use countersign_review::runs::{Run, Status};
use countersign_review::settings::{Mode, parse_toml};
use countersign_review::steps::{NewStep, StepState};
use countersign_workspace::files::{self, File};
use countersign_workspace::paths::real_path;
use countersign_workspace::{Context, Error, Home, Result, fail};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub name: String,
    pub goal: String,
    pub mode: Option<Mode>,
    #[serde(default)]
    pub steps: Vec<NewStep>,
}

/// The recipe whose first turn carries every open comment, drafts included.
pub const ADDRESS_COMMENTS: &str = "address-comments";
/// The recipe that gets no tool for changing files.
pub const REVIEW_CHANGES: &str = "review-changes";
/// The recipe whose fetched pages are added to the index.
pub const RESEARCH: &str = "research";

const BUILT_IN: [(&str, &str); 4] = [
    (ADDRESS_COMMENTS, include_str!("address-comments.toml")),
    ("make-checks-pass", include_str!("make-checks-pass.toml")),
    (RESEARCH, include_str!("research.toml")),
    (REVIEW_CHANGES, include_str!("review-changes.toml")),
];

impl Recipe {
    /// A built-in or saved recipe, else a file, whose path may start from `folder`.
    pub fn find(home: &Home, folder: &Path, name: &str) -> Result<Self> {
        if let Some(text) = built_in(name) {
            return parse_toml(Path::new(name), text.as_bytes());
        }
        let mut places = saved_path(home, name).into_iter().chain([folder.join(name)]);
        let Some(path) = places.find(|path| path.is_file()) else {
            return Err(Error::new(format!("there is no recipe or file {name}"))
                .terminal_hint("`countersign recipe list` prints the names"));
        };
        Self::read(&path)
    }

    /// The built-in recipes, then the saved ones. One that cannot be read is an error in its place.
    pub fn list(home: &Home) -> Vec<Result<Self>> {
        let entries = saved_folder(home).read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
        paths.sort();
        let saved = paths.iter().map(|path| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            Ok(Self { name, ..Self::read(path)? })
        });
        BUILT_IN
            .iter()
            .map(|(name, _)| Self::find(home, Path::new(""), name))
            .chain(saved)
            .collect()
    }

    /// Keeps a finished run's goal and completed steps under a new name, and returns the file.
    pub fn save(home: &Home, run: &Run, name: &str) -> Result<PathBuf> {
        home.require_developer("save a recipe")?;
        refuse_built_in(name)?;
        let path = saved_path(home, name)?;
        let steps = run.steps.iter().filter(|step| step.state != StepState::Skipped);
        let steps: Vec<_> = steps.map(NewStep::from).collect();
        if run.status != Status::Done || steps.is_empty() {
            fail!("run {} is not a finished build, so it cannot be a recipe", run.id);
        }
        if path.exists() {
            return Err(Error::conflict(format!("there is a recipe {name} already"))
                .hint(format!("choose another name, or delete {}", path.display())));
        }
        // The mode is left out: autopilot is chosen for a run, and not inherited unseen.
        let recipe = Self { name: name.to_owned(), goal: run.goal.clone(), mode: None, steps };
        let text = toml::to_string(&recipe).context("cannot write the recipe")?;
        files::write(&path, &File::new(text.into_bytes()))?;
        Ok(path)
    }

    fn read(path: &Path) -> Result<Self> {
        let text = files::read_text(&real_path(path)?)?.unwrap_or_default();
        let recipe: Self = parse_toml(path, &text)?;
        refuse_built_in(&recipe.name).map_err(|error| error.during(path.display()))?;
        if recipe.steps.is_empty() {
            return Err(Error::new(format!("{} has no steps", path.display()))
                .hint("add a [[steps]] table with a title"));
        }
        if let Some(at) = recipe.steps.iter().position(|step| step.title.trim().is_empty()) {
            fail!("{}: the title of step {} is empty", path.display(), at + 1);
        }
        Ok(recipe)
    }
}

fn built_in(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, text)| *text)
}

fn refuse_built_in(name: &str) -> Result<()> {
    let refusal = Error::new(format!("{name} is the name of a built-in recipe"));
    built_in(name).map_or(Ok(()), |_| Err(refusal.hint("choose another name")))
}

fn saved_folder(home: &Home) -> PathBuf {
    home.settings.join("recipes")
}

fn saved_path(home: &Home, name: &str) -> Result<PathBuf> {
    if name.is_empty() || !name.chars().all(|it| it.is_alphanumeric() || matches!(it, '-' | '_')) {
        fail!("a recipe's name has only letters, digits, - and _, so it cannot be {name:?}");
    }
    Ok(saved_folder(home).join(format!("{name}.toml")))
}
