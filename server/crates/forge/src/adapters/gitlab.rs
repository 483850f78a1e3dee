//! GitLab. A review is a set of draft notes that are published together, and an approval is a
//! step of its own.

use countersign_workspace::Error;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::forge::*;
use crate::http::{Answer, Failure, Http, encoded};

pub const KIND: Kind = Kind {
    name: "gitlab",
    title: "GitLab",
    public: Some("https://gitlab.com"),
    numbered: "merge request !",
    infix: "/-/merge_requests/",
    variables: &["GITLAB_TOKEN"],
    program: Some(&["glab", "config", "get", "token", "--host"]),
    rights: "the scope `api`",
    has_ranges: false,
    suggestions: Suggestions::Counted,
    approves_apart: true,
    has_commands: true,
    connect: |http, address, path| {
        let api = format!("{address}/api/v4");
        let requests = format!("{api}/projects/{}/merge_requests", encoded(path));
        Box::new(GitLab { http, api, requests })
    },
};

struct GitLab {
    http: Http,
    api: String,
    requests: String,
}

impl Forge for GitLab {
    fn user(&self) -> Answer<String> {
        Ok(self.http.get::<User>(&format!("{}/user", self.api))?.username)
    }

    fn open_requests(&self, branch: Option<&str>) -> Answer<Vec<Listing>> {
        let only = branch.map(|it| format!("&source_branch={}", encoded(it))).unwrap_or_default();
        let url = format!("{}?state=opened&order_by=updated_at{only}&per_page=100", self.requests);
        Ok(self.http.list(&url, 100)?.iter().map(MergeRequest::listing).collect())
    }

    fn request(&self, number: u64) -> Answer<Request> {
        let found: MergeRequest = self.http.get(&format!("{}/{number}", self.requests))?;
        let listing = found.listing();
        let commits = found.diff_refs.ok_or_else(|| {
            Error::new(format!("GitLab has not compared merge request !{number} with its base yet"))
                .hint("try again in a moment")
        })?;
        Ok(Request {
            listing,
            id: number.to_string(),
            description: found.description.unwrap_or_default(),
            state: match &*found.state {
                "merged" => State::Merged,
                "closed" => State::Closed,
                _ => State::Open,
            },
            base_branch: found.target_branch,
            base: commits.base_sha,
            start: commits.start_sha,
            head: commits.head_sha,
        })
    }

    fn checks(&self, request: &Request) -> Answer<Vec<Check>> {
        let found: MergeRequest = self.http.get(&self.url(request, ""))?;
        let check = |pipeline: Pipeline| Check {
            name: format!("pipeline {}", pipeline.id),
            state: match &*pipeline.status {
                "success" => CheckState::Passed,
                "failed" | "canceled" => CheckState::Failed,
                "skipped" => CheckState::Skipped,
                _ => CheckState::Pending,
            },
        };
        Ok(found.head_pipeline.into_iter().map(check).collect())
    }

    fn threads(&self, request: &Request) -> Answer<Vec<Thread>> {
        let all = self.http.list(&self.url(request, "/discussions?per_page=100"), 100)?;
        Ok(all.into_iter().filter_map(Discussion::thread).collect())
    }

    fn files(&self, request: &Request) -> Answer<Vec<FileDiff>> {
        // Some versions fail on this list when a page is larger than 30.
        let all = self.http.list(&self.url(request, "/diffs?per_page=30"), 30)?;
        let diff =
            |it: Diff| FileDiff { path: it.new_path, old_path: it.old_path, patch: Some(it.diff) };
        Ok(all.into_iter().map(diff).collect())
    }

    fn unpublished(&self, request: &Request, _: &str) -> Answer<Vec<Unpublished>> {
        let all: Vec<DraftNote> = self.http.get(&self.url(request, "/draft_notes"))?;
        let one = |it: DraftNote| Unpublished { id: it.id.to_string(), texts: vec![it.note] };
        Ok(all.into_iter().map(one).collect())
    }

    fn discard(&self, request: &Request, draft: &Unpublished) -> Answer<()> {
        let url = self.url(request, &format!("/draft_notes/{}", draft.id));
        self.http.send(Method::DELETE, &url, None).map(drop)
    }

    fn review(&self, request: &Request, review: &NewReview) -> Answer<()> {
        let on_lines = review.comments.iter();
        let on_lines =
            on_lines.map(|(at, text)| json!({ "note": text, "position": position(request, at) }));
        let body = (!review.body.is_empty()).then(|| json!({ "note": review.body }));
        for note in body.into_iter().chain(on_lines) {
            // Nobody sees a draft note, so nothing is published if this fails.
            let made = self.post(request, "/draft_notes", &note);
            made.map_err(|failure| Failure { is_in_doubt: false, ..failure })?;
        }
        // A version that does not know `reviewer_state` passes over it.
        let state = match review.verdict {
            PostVerdict::RequestChanges => json!({ "reviewer_state": "requested_changes" }),
            _ => json!({}),
        };
        self.post(request, "/draft_notes/bulk_publish", &state)
    }

    fn approve(&self, request: &Request, user: &str) -> Answer<()> {
        let approvals: Approvals = self.http.get(&self.url(request, "/approvals"))?;
        if approvals.approved_by.iter().any(|approval| approval.user.username == user) {
            return Ok(());
        }
        let approved = self.post(request, "/approve", &json!({ "sha": request.head }));
        approved.map_err(|failure| match failure.status {
            Some(401) => {
                let whose = if request.listing.author == user { "your own" } else { "this" };
                Error::new(format!("the project does not let you approve {whose} merge request"))
                    .into()
            }
            _ => failure,
        })
    }

    /// Not a draft note, which would reopen a resolved thread.
    fn reply(&self, request: &Request, to: &str, text: &str) -> Answer<()> {
        self.post(request, &format!("/discussions/{to}/notes"), &json!({ "body": text }))
    }

    fn resolve(&self, request: &Request, thread: &str, is_resolved: bool) -> Answer<()> {
        let url = self.url(request, &format!("/discussions/{thread}"));
        self.http.send(Method::PUT, &url, Some(&json!({ "resolved": is_resolved }))).map(drop)
    }
}

impl GitLab {
    fn url(&self, request: &Request, rest: &str) -> String {
        format!("{}/{}{rest}", self.requests, request.id)
    }

    fn post(&self, request: &Request, rest: &str, body: &Value) -> Answer<()> {
        self.http.send(Method::POST, &self.url(request, rest), Some(body)).map(drop)
    }
}

/// An unchanged line needs its number on both sides, and any other line only its own.
fn position(request: &Request, at: &Position) -> Value {
    let mut position = json!({
        "position_type": "text", "old_path": at.old_path, "new_path": at.path,
        "base_sha": request.base, "start_sha": request.start, "head_sha": request.head,
    });
    position[if at.side == Side::Old { "old_line" } else { "new_line" }] = json!(at.lines.end());
    if let Some(line) = at.unchanged_from {
        position["old_line"] = json!(line);
    }
    position
}

#[derive(Deserialize)]
struct User {
    username: String,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    title: String,
    description: Option<String>,
    state: String,
    author: User,
    draft: bool,
    source_branch: String,
    target_branch: String,
    source_project_id: Option<u64>,
    target_project_id: u64,
    diff_refs: Option<DiffRefs>,
    head_pipeline: Option<Pipeline>,
}

impl MergeRequest {
    fn listing(&self) -> Listing {
        Listing {
            number: self.iid,
            title: self.title.clone(),
            author: self.author.username.clone(),
            branch: self.source_branch.clone(),
            is_from_fork: self.source_project_id != Some(self.target_project_id),
            is_draft: self.draft,
        }
    }
}

#[derive(Deserialize)]
struct DiffRefs {
    base_sha: String,
    start_sha: String,
    head_sha: String,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    status: String,
}

#[derive(Deserialize)]
struct Discussion {
    id: String,
    notes: Vec<DiscussionNote>,
}

#[derive(Deserialize)]
struct DiscussionNote {
    id: u64,
    body: String,
    author: User,
    /// GitLab's own line about an event, such as a push.
    system: bool,
    resolvable: bool,
    resolved: Option<bool>,
    position: Option<NotePosition>,
}

impl Discussion {
    fn thread(mut self) -> Option<Thread> {
        self.notes.retain(|note| !note.system);
        let (id, first) = (encoded(&self.id), self.notes.first_mut()?);
        let (place, can_resolve) =
            (first.position.take().and_then(NotePosition::place), first.resolvable);
        let is_open = |note: &DiscussionNote| note.resolvable && note.resolved != Some(true);
        let note = |it: DiscussionNote| Note {
            id: it.id.to_string(),
            author: it.author.username,
            text: it.body,
        };
        Some(Thread {
            place,
            is_resolved: can_resolve && !self.notes.iter().any(is_open),
            resolve_as: can_resolve.then(|| id.clone()),
            reply_to: Some(id),
            notes: self.notes.into_iter().map(note).collect(),
        })
    }
}

#[derive(Deserialize)]
struct NotePosition {
    head_sha: Option<String>,
    old_path: Option<String>,
    new_path: Option<String>,
    old_line: Option<usize>,
    new_line: Option<usize>,
    #[serde(default)]
    line_range: Value,
}

impl NotePosition {
    fn place(self) -> Option<Place> {
        let (side, field, line) = match (self.new_line, self.old_line) {
            (None, Some(line)) => (Side::Old, "old_line", Some(line)),
            (line, _) => (Side::New, "new_line", line),
        };
        let number = |end: &str| usize::try_from(self.line_range[end][field].as_u64()?).ok();
        // GitLab can move a note's line to a later commit and leave its range behind.
        let start = number("start").filter(|_| number("end") == line);
        Some(Place {
            lines: line.map(|end| start.unwrap_or(end)..=end),
            path: self.new_path.or(self.old_path)?,
            side,
            head: self.head_sha?,
            hunk: String::new(),
        })
    }
}

#[derive(Deserialize)]
struct Diff {
    old_path: String,
    new_path: String,
    diff: String,
}

#[derive(Deserialize)]
struct DraftNote {
    id: u64,
    note: String,
}

#[derive(Deserialize)]
struct Approvals {
    approved_by: Vec<Approval>,
}

#[derive(Deserialize)]
struct Approval {
    user: User,
}
