//! An MCP client: lists and calls the tools of the servers that the settings name.

mod connection;
mod name;
mod schema;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use countersign_review::settings::{McpServer, ToolScope};
use countersign_workspace::{Error, Result, fail};
use futures_util::future::join_all;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents, Tool};
use serde_json::Value;

use self::connection::Connection;
use crate::command::keep_ends;

/// Connections to servers. Dropping this ends every process that it started.
#[derive(Default)]
pub struct McpClient {
    pub tools: Vec<McpTool>,
    /// What to tell the developer: servers that did not start, and settings that match nothing.
    pub problems: Vec<Error>,
    connections: BTreeMap<String, Connection>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct McpTool {
    /// What the model calls it: `server__tool`, made valid for every provider.
    pub name: String,
    pub server: String,
    pub name_on_server: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
    /// From the settings alone. What a server says of its own tools is not believed.
    pub scope: Option<ToolScope>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct McpReply {
    pub text: String,
    /// The tool ran, and reported a failure.
    pub is_error: bool,
}

/// Every description is sent with every model turn.
const DESCRIPTION_LIMIT: usize = 4096;

impl McpClient {
    /// Connects to all servers at once, each within `time_limit`. Programs start in `folder`, with
    /// a minimal environment, their own settings' variables and `add_variables`.
    pub async fn connect(
        servers: &BTreeMap<String, McpServer>,
        folder: &Path,
        add_variables: &[(&str, &str)],
        time_limit: Duration,
    ) -> Self {
        let open = |server| Connection::open(server, folder, add_variables, time_limit);
        let opened = join_all(servers.values().map(open)).await;
        let mut client = Self::default();
        for ((name, server), opened) in servers.iter().zip(opened) {
            match opened {
                Ok((connection, tools)) => {
                    client.add_tools(name, server, &tools);
                    client.connections.insert(name.clone(), connection);
                }
                Err(error) => client.problems.push(
                    error
                        .during(format!("the MCP server `{name}` is left out"))
                        .hint(format!("check `mcp.{name}` in the settings")),
                ),
            }
        }
        client
    }

    fn add_tools(&mut self, server: &str, settings: &McpServer, tools: &[Tool]) {
        for tool in tools {
            let name = name::for_model(server, &tool.name);
            if self.tool(&name).is_some() {
                let cause = format!("a second MCP tool named `{name}`, of `{server}`, is left out");
                self.problems.push(Error::new(cause));
                continue;
            }
            let description = tool.description.as_deref().unwrap_or_default();
            self.tools.push(McpTool {
                name,
                server: server.to_owned(),
                name_on_server: tool.name.to_string(),
                description: keep_ends(description, DESCRIPTION_LIMIT),
                schema: schema::flattened((*tool.input_schema).clone()),
                scope: settings.scopes.get(&*tool.name).or(settings.scope.as_ref()).copied(),
            });
        }
        // A misspelt name would silently leave its tool with the server's scope.
        for name in settings.scopes.keys() {
            if !tools.iter().any(|tool| tool.name == *name) {
                let cause = format!("the MCP server `{server}` has no tool `{name}`");
                self.problems.push(Error::new(cause).hint("correct its `scopes` in the settings"));
            }
        }
    }

    pub fn tool(&self, name: &str) -> Option<&McpTool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// Calls a tool by its [`McpTool::name`], and keeps `output_limit` bytes of the reply. At the
    /// time limit, or when the future is dropped, the server is told to cancel.
    pub async fn call(
        &self,
        name: &str,
        arguments: Value,
        time_limit: Duration,
        output_limit: usize,
    ) -> Result<McpReply> {
        let found =
            self.tool(name).and_then(|tool| Some((tool, self.connections.get(&tool.server)?)));
        let Some((tool, connection)) = found else { fail!("there is no MCP tool `{name}`") };
        let mut request = CallToolRequestParams::new(tool.name_on_server.clone());
        request.arguments = match arguments {
            Value::Object(arguments) => Some(arguments),
            Value::Null => Some(serde_json::Map::new()),
            _ => fail!("the arguments of `{name}` must be a JSON object"),
        };
        let result = connection.call(request, time_limit).await;
        let result = result.map_err(|error| error.during(format!("cannot call `{name}`")))?;
        let text = keep_ends(&text_of(&result), output_limit);
        Ok(McpReply { text, is_error: result.is_error == Some(true) })
    }

    /// Gives each server a moment to leave by itself, which dropping does not.
    pub async fn close(self) {
        join_all(self.connections.into_values().map(Connection::close)).await;
    }
}

fn text_of(result: &CallToolResult) -> String {
    let blocks = result.content.iter().map(|block| match block {
        ContentBlock::Text(block) => block.text.clone(),
        ContentBlock::Image(image) => format!("[{} left out]", image.mime_type),
        ContentBlock::Audio(audio) => format!("[{} left out]", audio.mime_type),
        ContentBlock::ResourceLink(link) => format!("[a link to {}]", link.uri),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            _ => "[a binary resource left out]".to_owned(),
        },
        _ => "[content of an unknown kind left out]".to_owned(),
    });
    let mut parts: Vec<_> = blocks.collect();
    // A server that also sends text repeats its structured content there.
    if !result.content.iter().any(|block| matches!(block, ContentBlock::Text(_))) {
        parts.extend(result.structured_content.as_ref().map(Value::to_string));
    }
    parts.join("\n")
}
