//! The MCP server. Through it an agent reads comments, asks for reviews and proposes patches, but
//! never decides.

mod tools;
mod work;

use std::sync::Arc;

use countersign_builder::runtime::block_on;
use countersign_builder::tools::Arguments;
use countersign_review::Peer;
use countersign_workspace::{Context, Home, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use self::tools::Call;
use self::work::AgentWork;
use crate::session::Session;

/// Serves one agent on standard input and output, until it goes away.
pub fn serve(home: Home) -> Result<()> {
    let Session { peer, workspace, folder } = Session::open(Home { inside_run: true, ..home })?;
    let work = Arc::new(AgentWork::new(workspace, folder));
    let server = Server { home: peer.home.clone(), work: work.clone() };
    let served = block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            // A client may start a server only to ask which protocols it speaks.
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            started => {
                let service = started.context("cannot greet the MCP client")?;
                service.waiting().await.map(drop).context("the MCP server failed")
            }
        }
    });
    work.abandon(&peer).and(served)
}

struct Server {
    home: Home,
    work: Arc<AgentWork>,
}

const INSTRUCTIONS: &str = "Countersign connects you to the developer's editor. Read their review \
    comments with list_comments, and reply to or resolve each. Only the developer decides on a \
    review or a patch: while a result says that it still waits, call wait with its id.";

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("countersign", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = tools::all().into_iter().map(|tool| {
            let reads = tools::READ_ONLY.contains(&&*tool.name);
            let hints = ToolAnnotations::new().read_only(reads).destructive(false);
            let schema = tool.schema.as_object().cloned().unwrap_or_default();
            Tool::new(tool.name, tool.description, schema).with_annotations(hints.open_world(false))
        });
        Ok(ListToolsResult::with_all_items(listed.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, given) = (request.name, Value::Object(request.arguments.unwrap_or_default()));
        if !tools::all().iter().any(|tool| tool.name == name) {
            return Err(ErrorData::invalid_params(format!("there is no tool {name}"), None));
        }
        let agent = context.client_info().map_or("mcp".to_owned(), |client| client.name);
        let (home, work) = (self.home.clone(), self.work.clone());
        // Each call has a thread and a peer of its own, so one that waits holds up no other.
        let called = tokio::task::spawn_blocking(move || {
            let call = Call {
                peer: &Peer::open(home)?,
                work: &work,
                agent: &countersign_text::visible::one_line(&agent, 40),
                given: Arguments(&given),
                is_cancelled: &|| context.ct.is_cancelled(),
            };
            call.answer(&name)
        });
        Ok(match called.await.context("the call failed").flatten() {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        }
        .into())
    }
}
