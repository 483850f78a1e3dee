//! Gitea and Forgejo. They have no threads of their own: the comments on one line are shown as one.
//! Their API can neither reply nor resolve.

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use crate::forge::*;
use crate::http::{Answer, Http, encoded};
use crate::patch;

pub const KIND: Kind = Kind {
    name: "gitea",
    title: "Gitea",
    public: None,
    numbered: "pull request #",
    infix: "/pulls/",
    variables: &["GITEA_TOKEN"],
    program: None,
    rights: "the scopes `write:repository`, `read:issue` and `read:user`",
    has_ranges: false,
    suggestions: Suggestions::Shown,
    approves_apart: false,
    has_commands: false,
    connect: |http, address, path| {
        let api = format!("{address}/api/v1");
        Box::new(Gitea { http, repository: format!("{api}/repos/{path}"), api })
    },
};

const PAGE: usize = 50;

struct Gitea {
    http: Http,
    api: String,
    repository: String,
}

impl Forge for Gitea {
    fn user(&self) -> Answer<String> {
        Ok(self.http.get::<User>(&format!("{}/user", self.api))?.login)
    }

    fn open_requests(&self, _: Option<&str>) -> Answer<Vec<Listing>> {
        let url = format!("{}/pulls?state=open&sort=recentupdate&limit={PAGE}", self.repository);
        Ok(self.http.list(&url, PAGE)?.iter().map(Pull::listing).collect())
    }

    fn request(&self, number: u64) -> Answer<Request> {
        let found: Pull = self.http.get(&format!("{}/pulls/{number}", self.repository))?;
        Ok(Request {
            listing: found.listing(),
            id: number.to_string(),
            description: found.body,
            state: match &*found.state {
                "open" => State::Open,
                _ if found.merged => State::Merged,
                _ => State::Closed,
            },
            base_branch: found.base.label,
            // The stored merge base lags behind a push. But once merged, only it tells the two apart.
            base: if found.merged || found.base.sha.is_empty() {
                found.merge_base
            } else {
                found.base.sha.clone()
            },
            start: found.base.sha,
            head: found.head.sha,
        })
    }

    fn checks(&self, request: &Request) -> Answer<Vec<Check>> {
        let url =
            format!("{}/commits/{}/statuses?limit={PAGE}", self.repository, encoded(&request.head));
        let mut all: Vec<Status> = self.http.list(&url, PAGE)?;
        // Each check's every state is listed, and the newest one holds.
        all.sort_by(|a, b| (&a.context, b.id).cmp(&(&b.context, a.id)));
        all.dedup_by(|a, b| a.context == b.context);
        let check = |found: Status| Check {
            name: found.context,
            state: match &*found.status {
                "success" => CheckState::Passed,
                "pending" => CheckState::Pending,
                "skipped" => CheckState::Skipped,
                _ => CheckState::Failed,
            },
        };
        Ok(all.into_iter().map(check).collect())
    }

    fn threads(&self, request: &Request) -> Answer<Vec<Thread>> {
        let (mut on_lines, mut on_whole) = (Vec::new(), Vec::new());
        for review in self.reviews(request)?.into_iter().filter(|it| it.state != "PENDING") {
            let comments = self.comments(request, &review)?.into_iter();
            on_lines.extend(comments.map(|comment| (comment, review.commit_id.clone())));
            on_whole.push(note(format!("review-{}", review.id), review.user, review.body));
        }
        let url = format!("{}/issues/{}/comments", self.repository, request.id);
        let remarks = self.http.get::<Vec<Comment>>(&url)?.into_iter();
        on_whole.extend(remarks.map(|it| note(it.id.to_string(), it.user, it.body)));
        let mut threads = grouped(on_lines, request);
        threads.extend(on_whole.into_iter().map(Thread::lone));
        Ok(threads)
    }

    fn files(&self, request: &Request) -> Answer<Vec<FileDiff>> {
        let url = self.url(request, &format!("/files?limit={PAGE}"));
        let diff = |file: File| FileDiff {
            old_path: file
                .previous_filename
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| file.filename.clone()),
            path: file.filename,
            patch: None,
        };
        Ok(self.http.list(&url, PAGE)?.into_iter().map(diff).collect())
    }

    /// A review is made as a pending one, comment by comment, so a failure can leave one behind.
    fn unpublished(&self, request: &Request, user: &str) -> Answer<Vec<Unpublished>> {
        let mut pending = self.reviews(request)?;
        pending.retain(|it| {
            it.state == "PENDING" && it.user.as_ref().is_some_and(|by| by.login == user)
        });
        let texts = |review: Review| {
            let comments = self.comments(request, &review)?.into_iter().map(|it| it.body);
            let texts = comments.chain([review.body]).filter(|text| !text.is_empty()).collect();
            Ok(Unpublished { id: review.id.to_string(), texts })
        };
        pending.into_iter().map(texts).collect()
    }

    fn discard(&self, request: &Request, review: &Unpublished) -> Answer<()> {
        let url = self.url(request, &format!("/reviews/{}", review.id));
        self.http.send(Method::DELETE, &url, None).map(drop)
    }

    fn review(&self, request: &Request, review: &NewReview) -> Answer<()> {
        let comment = |(at, text): &(Position, String)| {
            let line = if at.side == Side::Old { "old_position" } else { "new_position" };
            json!({ "path": at.path, "body": text, line: at.lines.end() })
        };
        let event = match review.verdict {
            PostVerdict::Comment => "COMMENT",
            PostVerdict::Approve => "APPROVED",
            PostVerdict::RequestChanges => "REQUEST_CHANGES",
        };
        let comments = Vec::from_iter(review.comments.iter().map(comment));
        let body = json!({
            "commit_id": request.head, "event": event, "body": review.body, "comments": comments,
        });
        self.http.send(Method::POST, &self.url(request, "/reviews"), Some(&body)).map(drop)
    }
}

impl Gitea {
    fn url(&self, request: &Request, rest: &str) -> String {
        format!("{}/pulls/{}{rest}", self.repository, request.id)
    }

    fn reviews(&self, request: &Request) -> Answer<Vec<Review>> {
        let mut all: Vec<Review> =
            self.http.list(&self.url(request, &format!("/reviews?limit={PAGE}")), PAGE)?;
        all.retain(|review| review.state != "REQUEST_REVIEW");
        Ok(all)
    }

    fn comments(&self, request: &Request, review: &Review) -> Answer<Vec<Comment>> {
        match review.comments_count {
            0 => Ok(Vec::new()),
            _ => self.http.get(&self.url(request, &format!("/reviews/{}/comments", review.id))),
        }
    }
}

/// Makes threads of comments, each of which comes with its review's commit.
fn grouped(mut comments: Vec<(Comment, String)>, request: &Request) -> Vec<Thread> {
    comments.sort_by_key(|(comment, _)| comment.id);
    let mut threads: Vec<(u64, Thread)> = Vec::new();
    for (comment, commit) in comments {
        let (side, line) = match comment.original_position {
            0 => (Side::New, comment.position),
            line => (Side::Old, line),
        };
        let shown = patch::line_text(&comment.diff_hunk, side, line);
        // A reply on the page joins its thread's review. After a push, the same number may be
        // another line, and a resolved thread would hide what is new.
        let continues = |(review, thread): &&mut (u64, Thread)| {
            thread.place.as_ref().is_some_and(|place| {
                let is_same_text = place.head == commit
                    || (shown.is_some() && patch::line_text(&place.hunk, side, line) == shown);
                (&place.path, place.side) == (&comment.path, side)
                    && place.lines == Some(line..=line)
                    && (*review == comment.pull_request_review_id
                        || (is_same_text && !thread.is_resolved))
            })
        };
        let earlier = threads.iter_mut().rfind(continues);
        let note = note(comment.id.to_string(), comment.user, comment.body);
        if let Some((_, thread)) = earlier {
            thread.notes.push(note);
            continue;
        }
        let head = if commit.is_empty() { request.head.clone() } else { commit };
        let lines = (line > 0).then_some(line..=line);
        let place = Some(Place { path: comment.path, side, lines, head, hunk: comment.diff_hunk });
        let thread =
            Thread { place, is_resolved: comment.resolver.is_some(), ..Thread::lone(note) };
        threads.push((comment.pull_request_review_id, thread));
    }
    threads.into_iter().map(|(_, thread)| thread).collect()
}

fn note(id: String, user: Option<User>, text: String) -> Note {
    Note { id, author: user.map_or("Ghost".to_owned(), |user| user.login), text }
}

#[derive(Deserialize)]
struct User {
    login: String,
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
    title: String,
    body: String,
    user: Option<User>,
    state: String,
    #[serde(default)]
    draft: bool,
    merged: bool,
    merge_base: String,
    base: Branch,
    head: Branch,
}

impl Pull {
    fn listing(&self) -> Listing {
        Listing {
            number: self.number,
            title: self.title.clone(),
            author: self.user.as_ref().map_or("Ghost", |user| &user.login).to_owned(),
            branch: self.head.label.clone(),
            is_from_fork: self.head.repo_id != self.base.repo_id,
            is_draft: self.draft,
        }
    }
}

#[derive(Deserialize)]
struct Branch {
    label: String,
    sha: String,
    repo_id: i64,
}

#[derive(Deserialize)]
struct Status {
    id: u64,
    context: String,
    status: String,
}

#[derive(Deserialize)]
struct Review {
    id: u64,
    user: Option<User>,
    state: String,
    body: String,
    commit_id: String,
    comments_count: u64,
}

/// One on the whole request has only the first three fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Comment {
    id: u64,
    user: Option<User>,
    body: String,
    resolver: Option<User>,
    pull_request_review_id: u64,
    path: String,
    diff_hunk: String,
    /// Its line on the new side, or 0.
    position: usize,
    /// Its line on the old side, or 0.
    original_position: usize,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    previous_filename: Option<String>,
}
