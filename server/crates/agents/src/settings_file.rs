//! Countersign's entries in an agent's JSON settings, changed in place so that all else stays.
//!
//! The parser says where each value, comma and comment stands, and a change splices the text there.
//! The parser's own editor is not used, because it spreads a one-line object over several lines.

use std::path::{Path, PathBuf};

use countersign_text::Span;
use countersign_text::lines::{BOM, line_end, without_bom};
use countersign_workspace::paths::real_path;
use countersign_workspace::{Context, Error, Result, Workspace, fail, files};
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, ParseResult};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Serializer, Value, json};

use crate::adapter::{Entries, Form, Hooks, LinkedWorkTree};
use crate::call::Phase;
use crate::guard::is_this_program;
use crate::hook_line::{HookLine, IS_POWERSHELL};
use countersign_workspace::version_control::Repository;

/// How long an agent is told to wait for a hook. The hook gives up a little sooner, and blocks.
pub const PATIENCE_SECONDS: u64 = 24 * 60 * 60;

const WAITING: &str = "Waiting for Countersign (decide in your editor, or see countersign pending)";

/// The entry that calls `program` for each of the agent's events, and then those of its waiter.
pub fn entries(agent: &Hooks, form: &Entries, program: &Path) -> Vec<(&'static str, Value)> {
    let call = HookLine::new(agent.name, program);
    let in_own_shell = |mut entry: Value| {
        if let Some(field) = form.shell_field.filter(|_| IS_POWERSHELL) {
            entry[field] = json!("powershell");
        }
        entry
    };
    let entry = |phase: Phase| {
        // Only status 2 with a reason blocks. After a tool or at a stop it would make the agent
        // go round in circles, so there a failure is only reported.
        let command = match phase.is_gate() {
            true => call.or_block(),
            false => call.or_exit(1),
        };
        let mut entry = json!({ "type": "command", "command": command });
        let waits = phase.is_gate() || (phase == Phase::Stop && agent.plan_at_stop.is_some());
        if let Some(label) = if waits { Some(WAITING) } else { form.plain_label } {
            entry[form.label_field] = json!(label);
        }
        if !matches!(phase, Phase::End | Phase::Interrupt) {
            entry["timeout"] = json!(PATIENCE_SECONDS * form.timeout_units);
        }
        if phase.is_gate() && form.can_block_on_failure {
            entry["onFailure"] = json!("block");
        }
        entry
    };
    // A waiter ends when it wakes the agent, and a turn that is cut short has no stop.
    let waiter = |&(event, phase): &(&'static str, Phase)| {
        let is_due = matches!(phase, Phase::Start | Phase::Prompt | Phase::Stop);
        let mut entry = form.waiter.filter(|_| is_due)?(&call.waiting());
        entry["type"] = json!("command");
        entry["timeout"] = json!(PATIENCE_SECONDS * form.timeout_units);
        Some((event, entry))
    };
    let hooks = agent.events.iter().map(|&(event, phase)| (event, entry(phase)));
    let all = hooks.chain(agent.events.iter().filter_map(waiter));
    all.map(|(event, entry)| (event, in_own_shell(entry))).collect()
}

/// One of an agent's JSON files that Countersign only looks at. A missing file holds nothing.
pub fn read_settings(path: &Path) -> Result<Value> {
    let text = files::read_text(&real_path(path)?)?.unwrap_or_default();
    let text = String::from_utf8_lossy(without_bom(&text));
    let parsed = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default());
    Ok(parsed.context(path.display())?.value.map(Value::from).unwrap_or_default())
}

/// Fails if `is_off` holds for any of the settings that the agent reads in this workspace.
pub fn require_not_switched_off(
    agent: &'static Hooks,
    workspace: &Workspace,
    is_off: fn(&Value) -> bool,
) -> Result<()> {
    for path in files_in_force(agent, workspace)? {
        if is_off(&SettingsFile::read(agent, &path)?.value()?) {
            let cause = format!("{} switches the hooks off", path.display());
            return Err(Error::new(cause).hint("take out `disableAllHooks` or `hooksConfig`"));
        }
    }
    Ok(())
}

/// Whether the agent's settings run another program than ours at this event of this tool.
pub fn has_other_hooks(
    agent: &'static Hooks,
    workspace: &Workspace,
    event: &str,
    tool: &str,
) -> bool {
    if matches!(agent.installation.form, Form::File(_)) {
        return false;
    }
    let paths = files_in_force(agent, workspace).into_iter().flatten();
    paths.flat_map(|path| SettingsFile::read(agent, &path)).any(|file| {
        let settings = file.value().unwrap_or_default();
        let groups = settings["hooks"][event].as_array().into_iter().flatten();
        let matching = groups.filter(|group| {
            let matcher = group["matcher"].as_str().unwrap_or_default();
            matcher.is_empty() || matcher.contains('*') || matcher.contains(tool)
        });
        matching.flat_map(|group| group["hooks"].as_array()).flatten().any(|it| !file.is_ours(it))
    })
}

fn files_in_force(agent: &Hooks, workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let installation = &agent.installation;
    let project = installation.file(Some(workspace))?;
    let mut files = vec![project.with_file_name(installation.user_file), project];
    files.push(installation.file(None)?);
    if installation.in_linked_work_tree != LinkedWorkTree::Own {
        files.extend(
            main_work_tree(workspace).map(|main| main.root.join(installation.project_file)),
        );
    }
    Ok(files)
}

/// The repository's main work tree, if this workspace is another of its work trees.
pub fn main_work_tree(workspace: &Workspace) -> Option<Workspace> {
    let root = Repository::at(&workspace.root)?.main_root().to_owned();
    (root != workspace.root && Workspace::is_repository(&root)).then_some(Workspace { root })
}

pub struct SettingsFile {
    agent: &'static Hooks,
    form: &'static Entries,
    text: String,
    has_bom: bool,
}

/// A member of an object or an array.
struct Member {
    /// In an array, its index.
    key: String,
    /// From its key to the end of its value.
    span: Span,
}

impl SettingsFile {
    /// A missing or empty file holds no settings.
    pub fn read(agent: &'static Hooks, path: &Path) -> Result<Self> {
        let Form::Entries(form) = &agent.installation.form else {
            fail!("{} has no hooks among its settings", agent.title);
        };
        let bytes = match files::read(&real_path(path)?)? {
            Some(file) => files::require_text(path.display(), &file).map(|()| file.content)?,
            None => Vec::new(),
        };
        let has_bom = bytes.starts_with(BOM);
        let named = |error: Error| error.during(path.display());
        let text = str::from_utf8(without_bom(&bytes))
            .map_err(|_| named(Error::new("it is not UTF-8")))?;
        let text = if text.trim().is_empty() { "{}\n" } else { text }.to_owned();
        let document = Self { agent, form, text, has_bom };
        document.check().map_err(|error| named(error).hint("correct the file, and try again"))?;
        Ok(document)
    }

    /// The text to save, without a BOM that is in the way.
    pub fn text(&self) -> String {
        let bom = if self.has_bom && !self.is_unreadable() { "\u{feff}" } else { "" };
        format!("{bom}{}", self.text)
    }

    /// Whether it starts with a BOM that the agent cannot read past.
    fn is_unreadable(&self) -> bool {
        self.has_bom && !self.form.allows_bom
    }

    pub fn value(&self) -> Result<Value> {
        Ok(self.parse()?.value.map(Value::from).unwrap_or_default())
    }

    /// Our hooks: the event, the place of the group and of the hook in it, and the hook.
    pub fn installed(&self) -> Result<Vec<(String, [usize; 2], Value)>> {
        let (settings, mut found) = (self.value()?, Vec::new());
        for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
            for (at, group) in groups.as_array().into_iter().flatten().enumerate() {
                let hooks = group["hooks"].as_array().into_iter().flatten().enumerate();
                let ours = hooks.filter(|(_, hook)| self.is_ours(hook));
                found.extend(ours.map(|(index, hook)| (event.clone(), [at, index], hook.clone())));
            }
        }
        Ok(found)
    }

    /// Leaves exactly these hooks of ours in the settings.
    pub fn install(&mut self, wanted: &[(&str, Value)]) -> Result<()> {
        let mut missing = wanted.to_vec();
        for (event, [group, index], hook) in self.installed()?.into_iter().rev() {
            let (group, index) = (group.to_string(), index.to_string());
            // A group with more than its list of hooks has a matcher, and would miss some calls.
            let narrowed = self.container(&["hooks", &event, &group])?.1.len() > 1;
            match missing.iter().position(|own| own.0 == event && own.1 == hook && !narrowed) {
                Some(at) => drop(missing.remove(at)),
                None => self.remove(&["hooks", &event, &group, "hooks", &index])?,
            }
        }
        // Ours go last, because an agent may remember by position which hooks are trusted.
        for (event, hook) in missing {
            let (group, settings) = (json!({ "hooks": [hook] }), self.value()?);
            match settings.get("hooks").map(|hooks| hooks.get(event)) {
                None => self.append(&[], Some("hooks"), &json!({ event: [group] }))?,
                Some(None) => self.append(&["hooks"], Some(event), &json!([group]))?,
                Some(Some(_)) => self.append(&["hooks", event], None, &group)?,
            }
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        self.check_white_space()?;
        let settings = self.value()?;
        if !settings.is_object() || settings.get("hooks").is_some_and(|hooks| !hooks.is_object()) {
            fail!("the settings, and `hooks` in them, must be JSON objects");
        }
        let is_list = |event| settings["hooks"].get(event).is_none_or(Value::is_array);
        match self.agent.events.iter().find(|(event, _)| !is_list(event)) {
            Some((event, _)) => fail!("`hooks.{event}` must be a list"),
            None => Ok(()),
        }
    }

    /// The parser skips any of Unicode's white space, where JSON has only four kinds.
    fn check_white_space(&self) -> Result<()> {
        let tokens = self.parse()?.tokens.unwrap_or_default();
        let is_refused = |&(at, letter): &(usize, char)| {
            let is_in_token =
                || tokens.iter().any(|it| (it.range.start..it.range.end).contains(&at));
            letter.is_whitespace() && !" \t\r\n".contains(letter) && !is_in_token()
        };
        let Some((at, letter)) = self.text.char_indices().find(is_refused) else { return Ok(()) };
        let line = self.text[..at].matches('\n').count() + 1;
        let kind = if letter == '\u{a0}' { "a no-break space" } else { "an unusual space" };
        fail!("line {line} has {kind} (U+{:04X}) where JSON allows none", u32::from(letter))
    }

    /// Whether a hook calls Countersign, wherever the program was when it was installed.
    fn is_ours(&self, hook: &Value) -> bool {
        let words = shell_words::split(hook["command"].as_str().unwrap_or_default());
        words.unwrap_or_default().windows(3).any(|words| {
            is_this_program(&words[0]) && words[1] == "hook" && words[2] == self.agent.name
        })
    }

    /// Accepts no more than the agent does.
    fn parse(&self) -> Result<ParseResult<'_>> {
        let syntax = ParseOptions {
            allow_comments: self.form.allows_comments,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        // Comments that are collected as tokens are never refused.
        let comments = match syntax.allow_comments {
            true => CommentCollectionStrategy::AsTokens,
            false => CommentCollectionStrategy::Off,
        };
        jsonc_parser::parse_to_ast(&self.text, &CollectOptions { comments, tokens: true }, &syntax)
            .map_err(Error::new)
    }

    /// Where the object or array at `path` stands, and its members.
    fn container(&self, path: &[&str]) -> Result<(Span, Vec<Member>)> {
        let root = self.parse()?.value;
        let mut node = root.as_ref();
        for key in path {
            // Of two members with one key, parsers take the last.
            node = node
                .and_then(|node| members(node).into_iter().rfind(|it| it.0.key == *key))
                .map(|it| it.1);
        }
        let node = node.ok_or_else(|| Error::new(format!("there is no `{}`", path.join("."))))?;
        Ok((node.start()..node.end(), members(node).into_iter().map(|it| it.0).collect()))
    }

    fn append(&mut self, path: &[&str], key: Option<&str>, value: &Value) -> Result<()> {
        let end = String::from_utf8_lossy(line_end(self.text.as_bytes()).unwrap_or(b"\n"));
        let (span, members) = self.container(path)?;
        let step = self.container(&[])?.1.first().map_or("", |it| self.indent_at(it.span.start));
        let step = if step.is_empty() { "  " } else { step };
        let outer = format!("{end}{}", self.indent_at(span.start));

        let mut member = key.map_or(String::new(), |key| format!("{}: ", json!(key))).into_bytes();
        let layout = PrettyFormatter::with_indent(step.as_bytes());
        value.serialize(&mut Serializer::with_formatter(&mut member, layout))?;
        let member = format!("\n{}", String::from_utf8_lossy(&member));
        let mut member = member.replace('\n', &format!("{outer}{step}"));
        if span.len() == 2 {
            member += &outer;
        }
        // After any comment on the last member, so that the two stay together.
        self.text.insert_str(self.text[..span.end - 1].trim_end().len(), &member);
        members.last().into_iter().for_each(|last| self.text.insert(last.span.end, ','));
        Ok(())
    }

    /// Removes a hook, and each container above it that then holds no hook.
    fn remove(&mut self, path: &[&str]) -> Result<()> {
        let Some((key, above)) = path.split_last() else { return Ok(()) };
        let (_, members) = self.container(above)?;
        let is_group = above.len() == 3;
        if !above.is_empty() && (members.len() == 1 || is_group) {
            return self.remove(above);
        }
        let Some(at) = members.iter().rposition(|member| member.key == *key) else { return Ok(()) };
        let (tokens, span) = (self.parse()?.tokens.unwrap_or_default(), &members[at].span);
        // The white space before it goes too, unless what follows would then join a line comment.
        let before = tokens.iter().rfind(|token| token.range.end <= span.start);
        let rest = self.text[span.end..].trim_start_matches([' ', '\t']);
        let start = match before.map(|before| &before.token) {
            Some(Token::CommentLine(_)) if !rest.starts_with(['\r', '\n']) => span.start,
            _ => self.text[..span.start].trim_end().len(),
        };
        let before_comma = if at + 1 < members.len() { Some(at) } else { at.checked_sub(1) };
        let comma = before_comma.and_then(|at| {
            tokens
                .iter()
                .find(|it| it.token == Token::Comma && it.range.start >= members[at].span.end)
        });
        let mut cuts = Vec::from_iter(comma.map(|comma| comma.range.start..comma.range.end));
        cuts.push(start..span.end);
        cuts.sort_by_key(|cut| std::cmp::Reverse(cut.start));
        cuts.into_iter().for_each(|cut| self.text.replace_range(cut, ""));
        Ok(())
    }

    fn indent_at(&self, offset: usize) -> &str {
        let line = self.text[..offset].rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }
}

fn members<'n, 't>(container: &'n Node<'t>) -> Vec<(Member, &'n Node<'t>)> {
    let member = |key: &dyn ToString, at: &dyn Ranged| Member {
        key: key.to_string(),
        span: at.start()..at.end(),
    };
    match container {
        Node::Object(object) => {
            object.properties.iter().map(|it| (member(&it.name.as_str(), it), &it.value)).collect()
        }
        Node::Array(array) => {
            array.elements.iter().enumerate().map(|(index, it)| (member(&index, it), it)).collect()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Settings with a gap, for white space or a comment, at each `_`.
    const SHAPES: &[&str] = &[
        r#"_{_"a"_:_"x//y\"/*"_,_"b":[1,_2]_}_"#,
        r#"{_"hooks"_:_{_"Other":[]_}_,_"z":1_}"#,
        r#"{"hooks":{_"BeforeTool":[_{"matcher":"x","hooks":[_{"command":"lint"}_]}_]_}_}"#,
    ];

    proptest! {
        #[test]
        fn removing_the_hooks_gives_the_first_bytes_back(
            shape in prop::sample::select(SHAPES),
            gaps in prop::collection::vec("| |\n\t|\r\n  |/\\* é, \\] \\*/| // \"a\", \\}\n", 12),
        ) {
            let parts = shape.split('_').zip(&gaps).map(|(part, gap)| format!("{part}{gap}"));
            let text: String = parts.collect();
            let (agent, form) = crate::adapters::with_hooks().find_map(|agent| match &agent.installation.form {
                Form::Entries(form) if form.allows_comments => Some((agent, form)),
                _ => None,
            }).unwrap();
            let mut document = SettingsFile { agent, form, text: text.clone(), has_bom: false };
            let hook = json!({ "command": format!("/bin/countersign hook {}", agent.name) });
            let hooks = [("BeforeTool", hook.clone()), ("AfterTool", hook)];
            document.install(&hooks).unwrap();
            let once = document.text.clone();
            prop_assert_eq!(document.installed().unwrap().len(), 2);
            document.install(&hooks).unwrap();
            prop_assert_eq!(&document.text, &once);
            document.install(&[]).unwrap();
            prop_assert_eq!(document.text, text);
        }
    }
}
