//! Combines the checks and the editor's diagnostics. Only they can say that a fault is gone, never
//! the model.

use std::path::PathBuf;

use countersign_workspace::Result;

use super::checks::Checker;
use super::editor::{DiagnosticsWatch, Forwarded};
use super::faults::CodeFault;
use super::scope::{CheckSource, RepairScope};
use crate::driver::Halt;
use crate::tools::Shell;

pub(super) struct Validators<'a> {
    checker: Checker<'a>,
    checks: Vec<&'a str>,
    editor: Option<DiagnosticsWatch<'a>>,
    focus: Focus<'a>,
}

enum Focus<'a> {
    Everything,
    /// One diagnostic is to be fixed, and no validation has run yet.
    Initial(&'a CodeFault),
    /// One diagnostic is to be fixed. These other faults were there at the start and are ignored,
    /// but new ones count.
    Ignoring(Vec<CodeFault>),
    /// No validator reports the diagnostic, so none can say that it is gone.
    Unreported(&'a CodeFault),
}

pub(super) struct Findings {
    pub faults: Vec<CodeFault>,
    /// The output of the checks that failed, for the model.
    pub output: String,
    /// Why it is not known whether the faults are still there.
    pub doubt: Option<String>,
}

impl<'a> Validators<'a> {
    pub async fn new(
        checker: Checker<'a>,
        scope: &'a RepairScope,
        forwarded: &'a Forwarded,
    ) -> Result<Self, Halt> {
        let mut checks = Vec::new();
        for check in &scope.checks {
            if scope.source == CheckSource::Developer || checker.may_run(check).await? {
                checks.push(&**check);
            }
        }
        if checks.is_empty() && !scope.editor && scope.only.is_none() {
            let why = "Nothing was checked. Name a check under `checks` in the settings.";
            return Err(Halt::Stopped(Some(why.to_owned())));
        }
        let editor = scope
            .editor
            .then(|| DiagnosticsWatch::new(checker.driver, forwarded, scope.only.as_ref()));
        let focus = scope.only.as_ref().map_or(Focus::Everything, Focus::Initial);
        Ok(Self { checker, checks, editor: editor.transpose()?, focus })
    }

    pub fn editing(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        if let Some(editor) = &mut self.editor {
            editor.editing(paths);
        }
    }

    pub async fn run(&mut self, shell: &Shell<'_>) -> Result<Findings> {
        let (mut faults, mut output, mut doubt) = (Vec::new(), String::new(), None);
        for check in &self.checks {
            let (found, shown) = self.checker.run(shell, check).await?;
            add(&mut faults, found);
            output += &shown;
        }
        if let Some(editor) = &mut self.editor {
            let (found, silent) = editor.refresh().await?;
            add(&mut faults, found);
            let name = |path: &PathBuf| self.checker.driver.workspace.name(path);
            let names = Vec::from_iter(silent.iter().map(name)).join(", ");
            doubt = (!silent.is_empty())
                .then(|| format!("the editor sent no fresh diagnostics for {names}"));
        }
        if let Focus::Initial(only) = self.focus {
            let alike = faults.iter().enumerate().filter(|(_, fault)| fault.is_like(only));
            let alike =
                alike.min_by_key(|(_, fault)| fault.line.abs_diff(only.line)).map(|it| it.0);
            // A check's message differs from the editor's, so fall back on a fault on the same
            // line.
            let beside =
                || faults.iter().position(|it| self.editor.is_none() && it.is_beside(only));
            self.focus = match alike.or_else(beside) {
                Some(at) => {
                    let own = vec![faults.remove(at)];
                    self.focus = Focus::Ignoring(faults);
                    return Ok(Findings { faults: own, output, doubt });
                }
                None if self.editor.is_some() => Focus::Ignoring(faults.clone()),
                None => {
                    self.focus = Focus::Unreported(only);
                    return Ok(Findings { faults: vec![only.clone()], output, doubt });
                }
            };
        }
        match &self.focus {
            Focus::Ignoring(others) => others.iter().for_each(|other| {
                let alike = faults.iter().enumerate().filter(|(_, fault)| fault.is_like(other));
                if let Some((at, _)) = alike.min_by_key(|(_, it)| it.line.abs_diff(other.line)) {
                    faults.remove(at);
                }
            }),
            Focus::Unreported(only) => {
                faults = vec![(*only).clone()];
                doubt = Some("no check reports it, and the editor does not forward it".to_owned());
            }
            Focus::Everything | Focus::Initial(_) => {}
        }
        Ok(Findings { faults, output, doubt })
    }

    /// Names the validators that pass, for the run's summary.
    pub fn verdict(&self) -> String {
        let (passes, finds) = match self.focus {
            Focus::Everything => ("passes", "reports no errors"),
            _ => ("no longer reports it", "no longer reports it"),
        };
        let checks = self.checks.iter().map(|check| format!("`{check}` {passes}"));
        let editor = self.editor.as_ref().map(|_| format!("the editor {finds}"));
        Vec::from_iter(checks.chain(editor)).join(", and ")
    }
}

/// Two validators that report one line are taken to mean one fault.
fn add(faults: &mut Vec<CodeFault>, mut found: Vec<CodeFault>) {
    let lines: std::collections::HashSet<_> = faults.iter().map(|it| (&it.path, it.line)).collect();
    found.retain(|fault| fault.line == 0 || !lines.contains(&(&fault.path, fault.line)));
    faults.extend(found);
}
