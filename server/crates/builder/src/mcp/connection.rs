//! A connection to one MCP server, over standard input and output or over streamable HTTP.

use std::env;
use std::path::Path;
use std::time::Duration;

use countersign_review::settings::McpServer;
use countersign_workspace::{Context, Error, Result, fail};
use futures_util::future::FutureExt;
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Url, redirect};
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, Implementation,
    ProtocolVersion, Tool,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{DynamicTransportError, IntoTransport, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceError};
use tokio::process::Command;
use tokio::time::{Instant, timeout};

use crate::command::{Piped, keep_ends};
use crate::web::{self, innermost};
use countersign_workspace::process;

pub(super) struct Connection {
    service: Service,
    program: Option<Piped>,
    settings: McpServer,
}

type Service = RunningService<RoleClient, ClientConfig>;

/// All that a server inherits: enough to find programs, a home and the system's certificates.
const VARIABLES: &str = "PATH HOME USER LOGNAME SHELL LANG LC_ALL TZ TMPDIR SSL_CERT_FILE \
    SSL_CERT_DIR NODE_EXTRA_CA_CERTS APPDATA LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE \
    SYSTEMROOT TEMP USERNAME USERPROFILE";

const MESSAGE_LIMIT: usize = 2000;
const GRACE: Duration = Duration::from_secs(2);

impl Connection {
    pub async fn open(
        settings: &McpServer,
        folder: &Path,
        add_variables: &[(&str, &str)],
        time_limit: Duration,
    ) -> Result<(Self, Vec<Tool>)> {
        let deadline = Instant::now() + time_limit;
        let attempt =
            |lifecycle, limit| Self::attempt(settings, folder, add_variables, lifecycle, limit);
        // `initialize` comes first, since some older servers exit on any other first message.
        // The newest protocol has dropped it for `server/discover`.
        match attempt(ClientLifecycleMode::Initialize, time_limit).await {
            Err(error) if Instant::now() < deadline => {
                let preferred_versions = vec![ProtocolVersion::LATEST];
                let left = deadline.saturating_duration_since(Instant::now());
                attempt(ClientLifecycleMode::Discover { preferred_versions }, left)
                    .await
                    .or(Err(error))
            }
            first => first,
        }
    }

    async fn attempt(
        settings: &McpServer,
        folder: &Path,
        add_variables: &[(&str, &str)],
        lifecycle: ClientLifecycleMode,
        time_limit: Duration,
    ) -> Result<(Self, Vec<Tool>)> {
        let (mut program, greeting) = match (settings.command.split_first(), &settings.url) {
            (Some((name, arguments)), None) => {
                let inherited = VARIABLES.split_whitespace();
                let mut command = Command::from(process::command_without_environment(name));
                command.args(arguments).current_dir(folder);
                command.envs(inherited.filter_map(|name| Some((name, env::var_os(name)?))));
                command.envs(&settings.env).envs(add_variables.iter().copied());
                let (program, pipes) = Piped::start(command, name)?;
                (Some(program), greet(pipes, lifecycle).boxed())
            }
            (None, Some(url)) => (None, greet(http_transport(url, settings)?, lifecycle).boxed()),
            _ => fail!("it needs either a `command` or a `url`"),
        };
        let cause = match timeout(time_limit, greeting).await {
            Ok(Ok((service, tools))) => {
                return Ok((Self { service, program, settings: settings.clone() }, tools));
            }
            Ok(Err(error)) => error.cause,
            Err(_) => format!("it did not list its tools within {time_limit:?}"),
        };
        if let Some(program) = &mut program {
            program.process_tree.end().await;
        }
        Err(explain(cause, program.as_ref(), settings).await)
    }

    pub async fn call(
        &self,
        request: CallToolRequestParams,
        time_limit: Duration,
    ) -> Result<CallToolResult> {
        let (cause, program) = match timeout(time_limit, self.service.call_tool(request)).await {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(ServiceError::TransportClosed)) => {
                ("the server has stopped".to_owned(), self.program.as_ref())
            }
            Ok(Err(ServiceError::TransportSend(error))) => {
                (transport_error(&error).cause, self.program.as_ref())
            }
            Ok(Err(error)) => (error.to_string(), None),
            Err(_) => fail!("the server did not answer within {time_limit:?}"),
        };
        Err(explain(cause, program, &self.settings).await)
    }

    pub async fn close(self) {
        timeout(GRACE, self.service.cancel()).await.ok();
        if let Some(mut program) = self.program {
            timeout(GRACE, program.process_tree.wait()).await.ok();
            program.process_tree.end().await;
        }
    }
}

fn http_transport(
    url: &str,
    settings: &McpServer,
) -> Result<StreamableHttpClientTransport<reqwest::Client>> {
    let url = Url::parse(url).context("its `url` is malformed")?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    for (name, value) in &settings.headers {
        let doing = format!("its header `{name}` is malformed");
        let mut value = HeaderValue::from_str(value).context(&doing)?;
        value.set_sensitive(true);
        config.custom_headers.insert(HeaderName::try_from(name).context(&doing)?, value);
    }
    // The headers hold credentials, which must not follow a redirect to another server.
    let origin = url.origin();
    let client = web::client(&url).redirect(redirect::Policy::custom(move |hop| {
        let stays = hop.url().origin() == origin && hop.previous().len() < 5;
        if stays { hop.follow() } else { hop.stop() }
    }));
    let client = client.build().context("cannot make an HTTP client")?;
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

async fn greet<E, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    lifecycle: ClientLifecycleMode,
) -> Result<(Service, Vec<Tool>)>
where
    E: std::error::Error + Send + Sync + 'static,
{
    let identity = Implementation::new("countersign", env!("CARGO_PKG_VERSION"));
    let client = ClientConfig::new(ClientCapabilities::default(), identity)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    let service =
        client.serve_with_lifecycle(transport, lifecycle).await.map_err(|error| match error {
            ClientInitializeError::TransportError { error, .. } => transport_error(&error),
            other => Error::new(other),
        })?;
    let tools = service.list_all_tools().await.context("cannot list its tools")?;
    Ok((service, tools))
}

fn transport_error(error: &DynamicTransportError) -> Error {
    match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => innermost(error),
        _ => Error::new(&error.error),
    }
}

/// The message goes to the model and the store, so it leaves out what may be a credential.
async fn explain(mut cause: String, program: Option<&Piped>, settings: &McpServer) -> Error {
    if let Some(program) = program
        && let Some(words) = program.last_words().await
    {
        cause = format!("{cause}; it wrote: {words}");
    }
    let values = settings.env.values().chain(settings.headers.values()).chain(&settings.url);
    for secret in values.flat_map(|value| value.split(' ')).filter(|word| word.len() >= 8) {
        cause = cause.replace(secret, "[from the settings]");
    }
    Error::new(keep_ends(&cause, MESSAGE_LIMIT))
}
