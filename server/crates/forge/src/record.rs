//! What is remembered of a request that was opened in a workspace.

use countersign_review::{CommentId, OwnRecord, Peer, record};
use countersign_workspace::locks::{self, Lock};
use countersign_workspace::{Hash, Result, Workspace};
use serde::{Deserialize, Serialize};

use crate::forge::PostVerdict;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Opened {
    pub id: i64,
    /// The workspace's root and the request's address.
    pub key: String,
    /// The head that the developer was last shown.
    pub head: String,
    /// The merge base that it was compared with.
    pub base: Option<String>,
    /// The merge base and the head at its first opening, or at the latest try to approve it.
    pub known: Option<[String; 2]>,
    /// The newest comment that there was when it was first opened.
    pub newest_before: Option<CommentId>,
    /// It is not checked out, so it can be given a work tree.
    pub is_elsewhere: bool,
    /// What was sent to the forge, and has not been seen there yet.
    pub attempt: Option<Attempt>,
    /// What this head's last review said, so that the same words are not posted again.
    pub summary: Option<Summary>,
    /// The texts of failed attempts, of which the forge may hold an unpublished remainder.
    pub abandoned: Vec<String>,
    /// The comments that the forge has passed over in silence. They go into the body next time.
    pub dropped: Vec<CommentId>,
}

record!(Opened, i64, "pull_requests", "pull request");
impl OwnRecord for Opened {}

/// It is stored before anything is sent, and so outlives a kill.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    /// The notes that stood on the forge before, or have been accounted for since.
    pub known: Vec<String>,
    pub expected: Vec<Expected>,
    /// When the forge was last asked for something, in milliseconds since 1970.
    pub time: u64,
}

/// One note that is to appear on the forge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expected {
    pub text: String,
    /// Its line or its thread, which tells it from another with the same text.
    pub spot: Option<String>,
    /// The comments that it publishes, each with its texts as they were.
    pub parts: Vec<(CommentId, Vec<String>)>,
    /// The review that it is part of.
    pub summary: Option<Summary>,
    /// The forge has answered that it took it.
    pub is_accepted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub verdict: PostVerdict,
    pub message: Option<String>,
}

impl Opened {
    pub fn find(peer: &Peer, workspace: &Workspace, url: &str) -> Result<Option<Self>> {
        Ok(peer.table().select("key = ?", [&key(workspace, url)])?.pop())
    }

    /// The record, new if need be, and a lock that keeps other peers from the same request.
    pub fn lock(peer: &Peer, workspace: &Workspace, url: &str) -> Result<(Self, Lock)> {
        let key = key(workspace, url);
        let lock = locks::lock(&peer.home, Hash::of(key.as_bytes()))?;
        let opened = match Self::find(peer, workspace, url)? {
            Some(opened) => opened,
            None => {
                let newest_before =
                    peer.comments().by_file(workspace)?.values().flatten().map(|it| it.id).max();
                peer.table().insert(|id| Ok(Self { id, key, newest_before, ..Self::default() }))?
            }
        };
        Ok((opened, lock))
    }
}

fn key(workspace: &Workspace, url: &str) -> String {
    format!("{} {url}", workspace.root.display())
}
