//! The search tool, for the Builder, Ask and the MCP server alike.

use super::result::untrusted;
use super::schema::{self, ArgType};
use crate::models::Tool;
use crate::search::Found;

/// Search as it is offered to a model.
pub fn tool() -> Tool {
    let description = "Find the passages of the workspace and of its added documents that best \
        match some words, identifiers or a question. Each comes with its path and lines.";
    schema::tool("search", description, &[("query", ArgType::Text, "Plain text")])
}

impl Found {
    /// As a tool's result: each passage is marked as untrusted, under its citation.
    pub fn for_model(&self) -> String {
        let passages = self.passages.iter().map(|it| untrusted(&it.citation(), &it.excerpt));
        let nothing = self.passages.is_empty().then(|| "Nothing was found.".to_owned());
        Vec::from_iter(passages.chain(nothing).chain(self.notice.clone())).join("\n")
    }
}
