//! Writes messages to standard output.

use std::io::IoSlice;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use countersign_workspace::platform::print_together;
use dashmap::DashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::uris;

/// Sends messages in order, without waiting for the client to read them.
#[derive(Clone)]
pub struct Output {
    queue: mpsc::Sender<Outgoing>,
    /// The client's own spelling of each URI that had to be encoded to be parsed, both as JSON.
    spellings: Arc<DashMap<String, String>>,
}

enum Outgoing {
    /// The header and the start of the body, then the rest in two parts.
    Message(String, Arc<Vec<u8>>, &'static str),
    Flushed(mpsc::Sender<()>),
}

impl Output {
    pub fn open() -> Self {
        let (queue, outgoing) = mpsc::channel();
        std::thread::spawn(move || {
            for item in outgoing {
                match item {
                    Outgoing::Flushed(done) => drop(done.send(())),
                    // A client that is gone also closes our input, which ends the server.
                    Outgoing::Message(start, middle, end) => {
                        let parts = [start.as_bytes(), &middle, end.as_bytes()];
                        drop(print_together(&mut parts.map(IoSlice::new)))
                    }
                }
            }
        });
        Self { queue, spellings: Arc::default() }
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        #[derive(Serialize)]
        struct Notification<'a, P> {
            jsonrpc: &'a str,
            method: &'a str,
            params: P,
        }
        self.send(&Notification { jsonrpc: "2.0", method, params });
    }

    pub fn send(&self, message: &impl Serialize) {
        match serde_json::to_string(message) {
            Ok(body) => self.send_parts(body, Arc::default(), ""),
            Err(error) => tracing::error!("cannot encode a message: {error}"),
        }
    }

    /// Sends JSON whose `middle`, which holds no URI, is too large to copy on each keystroke.
    pub fn send_parts(&self, mut start: String, middle: Arc<Vec<u8>>, end: &'static str) {
        for spelling in self.spellings.iter() {
            start = start.replace(spelling.key(), spelling.value());
        }
        let length = start.len() + middle.len() + end.len();
        let start = format!("Content-Length: {length}\r\n\r\n{start}");
        let _ = self.queue.send(Outgoing::Message(start, middle, end));
    }

    pub fn refuse(&self, id: &Value, code: i32, message: String) {
        tracing::warn!("{message}");
        self.send(
            &json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }),
        );
    }

    pub fn flush(&self) {
        let (done, flushed) = mpsc::channel();
        let _ = self.queue.send(Outgoing::Flushed(done));
        let _ = flushed.recv_timeout(Duration::from_secs(2));
    }

    /// Some editors leave `[`, a space or `é` raw in a URI, which the library cannot parse.
    pub fn encode_uris(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.encode_uris(item)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    let Some(raw) = field.as_str().filter(|_| key == "uri" || key.ends_with("Uri"))
                    else {
                        self.encode_uris(field);
                        continue;
                    };
                    let encoded = Value::from(uris::encode(raw));
                    if encoded != *field {
                        self.spellings.insert(encoded.to_string(), field.to_string());
                        *field = encoded;
                    }
                }
            }
            _ => {}
        }
    }
}
