//! What the diffs of a tool call would make of today's files.

use agent_client_protocol::v1::schema::{Diff, ToolCall, ToolCallContent, ToolKind};
use countersign_agents::edit::Effect;
use countersign_text::lines::{BOM, without_bom};
use countersign_text::merge::shows;
use countersign_text::replace::{replace, replace_all};
use countersign_workspace::files::{self, File};
use countersign_workspace::{Error, Home, Result, Workspace, fail};
use serde_json::Value;

/// `None` for a call that is not an edit, or that does not say what it would write.
pub fn effect(call: &ToolCall, home: &Home, workspace: &Workspace) -> Result<Option<Effect>> {
    let mut effect = Effect { changes: Vec::new(), certain: true };
    for content in call.content.iter().filter(|_| call.kind == ToolKind::Edit) {
        let ToolCallContent::Diff(diff) = content else { continue };
        let path = workspace.resolve(home, &diff.path)?;
        let (name, change) = (workspace.name(&path), effect.change(path)?);
        let (exists, input) = (change.after.is_some(), call.raw_input.as_ref());
        let file = change.after.take().unwrap_or_else(|| File::new(Vec::new()));
        files::require_text(&name, &file)?;
        let edited = edited(&file.content, diff, input.unwrap_or(&Value::Null));
        let (content, certain) = match marked_kind(diff) {
            Some("delete") => continue,
            // It does not say where a moved file comes from, nor which of two like places it means.
            Some("update") if !exists || edited.is_err() => return Ok(None),
            _ => edited.map_err(|error| error.during(name))?,
        };
        change.after = Some(file.with_content(content));
        effect.certain &= certain;
    }
    Ok(Some(effect).filter(|effect| !effect.changes.is_empty()))
}

/// Some agents mark each diff as `add`, `update` or `delete`.
fn marked_kind(diff: &Diff) -> Option<&str> {
    diff.meta.as_ref()?.get("kind")?.as_str()
}

/// The protocol has a diff hold the whole file. Some agents send only a piece.
fn edited(content: &[u8], diff: &Diff, input: &Value) -> Result<(Vec<u8>, bool)> {
    let new = &diff.new_text;
    let Some(old) = &diff.old_text else { return Ok((new.clone().into_bytes(), true)) };
    if without_bom(old.as_bytes()) == without_bom(content) {
        let mark = if content.starts_with(BOM) { BOM } else { &[] };
        return Ok(([mark, without_bom(new.as_bytes())].concat(), true));
    }
    if old.is_empty() {
        fail!("it is no longer empty");
    }
    // An agent decodes a whole file to edit it, and damages any byte that is not UTF-8.
    let text = str::from_utf8(content).map(|text| text.replace("\r\n", "\n")).unwrap_or_default();
    let is_piece = input["old_string"] == **old || marked_kind(diff) == Some("update");
    let mut old = old.replace("\r\n", "\n");
    // An agent that replaces a piece with nothing deletes the line end after it too.
    if is_piece && new.is_empty() && !old.ends_with('\n') && text.contains(&format!("{old}\n")) {
        old.push('\n');
    }
    let replace = if input["replace_all"] == true { replace_all } else { replace };
    let certain = text.contains(&old) && (is_piece || shows(old.as_bytes(), content));
    Ok((replace(content, &old, new).map_err(Error::new)?, certain))
}
