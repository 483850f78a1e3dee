//! An agent's program with one session, as a stream of what it says and asks.

use std::path::Path;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    CancelNotification, ClientCapabilities, FileSystemCapabilities, Implementation,
    InitializeRequest, NewSessionRequest, PermissionOptionKind, PromptRequest, ReadTextFileRequest,
    ReadTextFileResponse, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SelectedPermissionOutcome, SessionId, SessionNotification,
    SessionUpdate, SetSessionModeRequest, StopReason, WriteTextFileRequest, WriteTextFileResponse,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    self as protocol, ByteStreams, Client, ErrorCode, on_receive_notification, on_receive_request,
};
use countersign_workspace::{Error, Result, fail};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use super::agent::Agent;
use crate::command::Piped;

/// Dropping it ends the program, and all that the program has started.
pub struct Connection {
    program: Piped,
    link: Link,
    session: SessionId,
    incoming: mpsc::UnboundedReceiver<Incoming>,
    sender: mpsc::UnboundedSender<Incoming>,
    /// Dropping it closes the program's input.
    open: oneshot::Sender<()>,
}

type Link = ConnectionTo<protocol::Agent>;

/// In the order in which the agent sent them.
pub enum Incoming {
    Update(Box<SessionUpdate>),
    Request(Box<Request>),
    /// The answer to a prompt.
    Ended(protocol::Result<StopReason>),
}

pub enum Request {
    Permission(Box<RequestPermissionRequest>, Responder<RequestPermissionResponse>),
    Read(ReadTextFileRequest, Responder<ReadTextFileResponse>),
    Write(WriteTextFileRequest, Responder<WriteTextFileResponse>),
}

const START_LIMIT: Duration = Duration::from_secs(120);
const GRACE: Duration = Duration::from_secs(2);

impl Connection {
    pub async fn open(agent: &Agent, folder: &Path, variables: &[(&str, &str)]) -> Result<Self> {
        let mut command = agent.command(folder);
        command.envs(variables.iter().copied());
        let (mut program, pipes) = Piped::start(command, &agent.name)?;
        let ((sender, incoming), (open, closed)) = (mpsc::unbounded_channel(), oneshot::channel());
        let greeting = async {
            let link = listen(pipes, sender.clone(), closed).await?;
            greet(&link, agent, folder).await.map(|session| (link, session))
        };
        let error = match timeout(START_LIMIT, greeting).await {
            Ok(Ok((link, session))) => {
                return Ok(Self { program, link, session, incoming, sender, open });
            }
            Ok(Err(error)) => error,
            Err(_) => Error::new(format!("it did not answer within {START_LIMIT:?}")),
        };
        Err(with_last_words(error, &mut program)
            .await
            .during(format!("cannot start {}", agent.name)))
    }

    /// Begins a turn, which lasts until [`Incoming::Ended`].
    pub fn prompt(&self, text: String) -> Result<()> {
        let request = PromptRequest::new(self.session.clone(), vec![text.into()]);
        let sender = self.sender.clone();
        let sent = self.link.send_request(request).on_receiving_result(async move |answer| {
            sender.send(Incoming::Ended(answer.map(|answer| answer.stop_reason))).ok();
            Ok(())
        });
        sent.map_err(fault)
    }

    /// Asks the agent to end its turn.
    pub fn cancel(&self) {
        // An agent that is gone is noticed by `next`.
        self.link.send_notification(CancelNotification::new(self.session.clone())).ok();
    }

    /// `None` once the agent is gone. It loses nothing if it is dropped half-way.
    pub async fn next(&mut self) -> Option<Incoming> {
        tokio::select! {
            biased;
            incoming = self.incoming.recv() => incoming,
            () = self.link.incoming_closed() => None,
            _ = self.program.process_tree.wait() => None,
        }
    }

    /// Ends when the agent is gone.
    pub async fn gone(&mut self) {
        tokio::select! {
            () = self.link.incoming_closed() => {}
            _ = self.program.process_tree.wait() => {}
        }
    }

    /// Ends the agent, and says what became of it: the `error` that it gave, or that it is gone.
    pub async fn failure(&mut self, error: Option<protocol::Error>) -> Error {
        let error = error.map_or_else(|| Error::new(GONE), fault);
        with_last_words(error, &mut self.program).await.during("the agent failed")
    }

    /// Gives the agent a moment to store its session.
    pub async fn close(mut self) {
        drop(self.open);
        timeout(GRACE, self.program.process_tree.wait()).await.ok();
        self.program.process_tree.end().await;
    }
}

impl Request {
    /// For a turn that is being cancelled.
    pub fn refuse(self) {
        let error = || {
            protocol::Error::new(ErrorCode::INTERNAL_ERROR, "Refused. The next message says why.")
        };
        let sent = match self {
            Self::Permission(_, responder) => responder.respond(cancelled()),
            Self::Read(_, responder) => responder.respond_with_error(error()),
            Self::Write(_, responder) => responder.respond_with_error(error()),
        };
        sent.ok();
    }

    /// Whether the agent has taken it back.
    pub fn is_cancelled(&self) -> bool {
        match self {
            Self::Permission(_, responder) => responder.cancellation().is_cancelled(),
            Self::Read(_, responder) => responder.cancellation().is_cancelled(),
            Self::Write(_, responder) => responder.cancellation().is_cancelled(),
        }
    }
}

/// The answer that picks the option of this kind, if the agent offers one.
pub fn choosing(
    asked: &RequestPermissionRequest,
    kind: PermissionOptionKind,
) -> Option<RequestPermissionResponse> {
    let option = asked.options.iter().find(|option| option.kind == kind)?;
    let chosen = SelectedPermissionOutcome::new(option.option_id.clone());
    Some(RequestPermissionResponse::new(RequestPermissionOutcome::Selected(chosen)))
}

pub fn cancelled() -> RequestPermissionResponse {
    RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled)
}

/// A handler holds up all later messages, so these only pass theirs on.
async fn listen(
    (output, input): (ChildStdout, ChildStdin),
    sender: mpsc::UnboundedSender<Incoming>,
    closed: oneshot::Receiver<()>,
) -> Result<Link> {
    let pass = move |incoming| {
        sender.send(incoming).ok();
        Ok(())
    };
    macro_rules! passing {
        ($kind:expr) => {{
            let pass = pass.clone();
            async move |request, responder, _| {
                pass(Incoming::Request($kind(request, responder).into()))
            }
        }};
    }
    let permission = |asked, responder| Request::Permission(Box::new(asked), responder);
    let client = Client
        .v1()
        .on_receive_request(passing!(permission), on_receive_request!())
        .on_receive_request(passing!(Request::Read), on_receive_request!())
        .on_receive_request(passing!(Request::Write), on_receive_request!())
        .on_receive_notification(
            async move |notice: SessionNotification, _| {
                pass(Incoming::Update(notice.update.into()))
            },
            on_receive_notification!(),
        );
    let (linked, link) = oneshot::channel();
    let streams = ByteStreams::new(input.compat_write(), output.compat());
    tokio::spawn(client.connect_with(streams, async move |link: Link| {
        linked.send(link).ok();
        closed.await.ok();
        Ok(())
    }));
    link.await.map_err(|_| Error::new(GONE))
}

async fn greet(link: &Link, agent: &Agent, folder: &Path) -> Result<SessionId> {
    let files = FileSystemCapabilities::new().read_text_file(true).write_text_file(true);
    let hello = InitializeRequest::new(ProtocolVersion::V1)
        .client_capabilities(ClientCapabilities::new().fs(files))
        .client_info(Implementation::new("countersign", env!("CARGO_PKG_VERSION")));
    let version = link.send_request(hello).block_task().await.map_err(fault)?.protocol_version;
    if version != ProtocolVersion::V1 {
        fail!("it speaks version {version} of the Agent Client Protocol, not version 1");
    }
    let new = link.send_request(NewSessionRequest::new(folder));
    let session = new.block_task().await.map_err(fault)?;
    // The agent's own settings may have it accept every edit unasked.
    if let Some((mode, modes)) = agent.asking_mode().zip(session.modes)
        && *modes.current_mode_id.0 != *mode
        && modes.available_modes.iter().any(|offered| *offered.id.0 == *mode)
    {
        let change = SetSessionModeRequest::new(session.session_id.clone(), mode);
        link.send_request(change).block_task().await.map_err(fault)?;
    }
    Ok(session.session_id)
}

const GONE: &str = "its program ended";

fn fault(error: protocol::Error) -> Error {
    match error.code {
        _ if protocol::is_incoming_transport_closed(&error) => Error::new(GONE),
        ErrorCode::AUTH_REQUIRED => {
            Error::new(error.message).hint("start the agent by itself, and sign in there")
        }
        _ => Error::new(error),
    }
}

/// The message leaves out any key that the agent may have printed.
async fn with_last_words(mut error: Error, program: &mut Piped) -> Error {
    program.process_tree.end().await;
    if let Some(words) = program.last_words().await {
        error.cause = format!("{}; it wrote: {words}", error.cause);
    }
    Error { cause: countersign_workspace::secrets::mask(&error.cause), ..error }
}
