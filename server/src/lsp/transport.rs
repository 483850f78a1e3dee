//! Messages on standard input and output. The library's own transport ends at the first malformed
//! message and lets handlers overtake each other; this one does neither.

use std::io::{self, BufRead, Read};

use bstr::ByteSlice;
use futures_util::{FutureExt, SinkExt, StreamExt};
use serde_json::Value;
use tower_lsp_server::jsonrpc::{Request, Response};
use tower_lsp_server::{ClientSocket, LspService};
use tower_service::Service;

use super::backend::Backend;
use super::output::Output;

/// Far above the largest file that can be worked on, since an editor sends every file it opens.
const MESSAGE_LIMIT: u64 = 256 << 20;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

/// True if the client asked for a shutdown before it left.
pub async fn serve(mut service: LspService<Backend>, socket: ClientSocket, output: Output) -> bool {
    let (sender, mut frames) = tokio::sync::mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Ok(Some(frame)) = read_frame(&mut input)
            && sender.send(frame).is_ok()
        {}
    });
    let (mut requests, mut replies) = socket.split();
    let to_client = output.clone();
    tokio::spawn(async move {
        while let Some(request) = requests.next().await {
            to_client.send(&request);
        }
    });

    let mut shut_down = false;
    while let Some(frame) = frames.recv().await {
        let parsed = frame.and_then(|body| {
            serde_json::from_slice::<Value>(&body).map_err(|error| error.to_string())
        });
        let mut message = match parsed {
            Ok(message) => message,
            Err(cause) => {
                output.refuse(&Value::Null, PARSE_ERROR, format!("malformed message: {cause}"));
                continue;
            }
        };
        output.encode_uris(&mut message);
        let id = message.get("id").cloned().unwrap_or_default();
        if message.get("result").or(message.get("error")).is_some() {
            match serde_json::from_value::<Response>(message) {
                Ok(reply) => drop(replies.send(reply).await),
                Err(error) => tracing::warn!("malformed reply: {error}"),
            }
            continue;
        }
        // Some clients spell "no parameters" as null, which the library refuses.
        if let Some(fields) = message
            .as_object_mut()
            .filter(|fields| fields.get("params").is_some_and(Value::is_null))
        {
            fields.remove("params");
        }
        let request = match serde_json::from_value::<Request>(message) {
            Ok(request) => request,
            Err(error) => {
                output.refuse(&id, INVALID_REQUEST, format!("malformed request: {error}"));
                continue;
            }
        };
        shut_down |= request.method() == "shutdown";
        if request.method() == "exit"
            || std::future::poll_fn(|context| service.poll_ready(context)).await.is_err()
        {
            break;
        }
        let output = output.clone();
        let mut handled = Box::pin(service.call(request).map(move |reply| {
            reply.into_iter().flatten().for_each(|reply| output.send(&reply));
        }));
        // A handler queues its work when it is first polled, so polling here keeps the order.
        if (&mut handled).now_or_never().is_none() {
            tokio::spawn(handled);
        }
    }
    service.inner().drain().await;
    output.flush();
    shut_down
}

/// The next body, or why it was skipped. `None` at the end of the input.
fn read_frame(input: &mut impl BufRead) -> io::Result<Option<Result<Vec<u8>, String>>> {
    let (mut length, mut started) = (None, false);
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(1 << 16).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        if line.trim().is_empty() && started {
            break;
        }
        started |= !line.trim().is_empty();
        // Looked for anywhere in the line, so that a header is found again after stray bytes.
        if let Some((_, value)) = line.to_ascii_lowercase().rsplit_once_str("content-length:") {
            length = value.trim().to_str_lossy().parse::<u64>().ok();
        }
    }
    let Some(length) = length else {
        return Ok(Some(Err("it has no valid Content-Length".into())));
    };
    if length > MESSAGE_LIMIT {
        return Ok(Some(Err(format!(
            "it is larger than the limit of {} MiB",
            MESSAGE_LIMIT >> 20
        ))));
    }
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    Ok(Some(Ok(body)))
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_message_is_found_after_any_stray_bytes(stray: Vec<u8>) {
            let input = [&stray[..], b"Content-Length: 2\r\n\r\n{}"].concat();
            let mut input = &input[..];
            let frames = std::iter::from_fn(|| read_frame(&mut input).unwrap());
            proptest::prop_assert_eq!(frames.last(), Some(Ok(b"{}".to_vec())));
        }
    }
}
