//! A stand-in for a model, which plays prepared replies.

use std::sync::atomic::{AtomicUsize, Ordering};

use countersign_workspace::{Context, Result, fail};
use serde::Deserialize;
use serde_json::Value;

use super::reply::{Progress, RawCall, RawReply};

/// Replies written beforehand, so that the demo needs no key, no network and no port.
pub(super) struct Script {
    replies: Vec<ScriptedReply>,
    played: AtomicUsize,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ScriptedReply {
    text: String,
    calls: Vec<ScriptedCall>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedCall {
    name: String,
    #[serde(default)]
    arguments: Value,
}

impl Script {
    pub fn parse(json: &str) -> Result<Self> {
        let replies = serde_json::from_str(json).context("cannot read the model's script")?;
        Ok(Self { replies, played: AtomicUsize::new(0) })
    }

    pub fn next(&self, progress: &mut dyn FnMut(Progress<'_>)) -> Result<RawReply> {
        let Some(reply) = self.replies.get(self.played.fetch_add(1, Ordering::Relaxed)) else {
            fail!("the model's script has no more replies");
        };
        if !reply.text.is_empty() {
            progress(Progress::Text(&reply.text));
        }
        let calls = reply.calls.iter().map(|call| RawCall {
            name: call.name.clone(),
            arguments: call.arguments.clone(),
            ..RawCall::default()
        });
        Ok(RawReply { text: reply.text.clone(), calls: calls.collect(), ..RawReply::default() })
    }
}
