//! GitHub and GitHub Enterprise. Threads and their state are only in GraphQL. Comments are posted
//! through REST, which refuses a line outside the diff where GraphQL would drop it silently.

use reqwest::Method;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::forge::*;
use crate::http::{Answer, Http, parse};

const PUBLIC: &str = "https://github.com";

pub const KIND: Kind = Kind {
    name: "github",
    title: "GitHub",
    public: Some(PUBLIC),
    numbered: "pull request #",
    infix: "/pull/",
    variables: &["GH_TOKEN", "GITHUB_TOKEN"],
    program: Some(&["gh", "auth", "token", "--hostname"]),
    rights: "the scope `repo`, or the rights to read contents and write pull requests",
    has_ranges: true,
    suggestions: Suggestions::OnRange,
    approves_apart: false,
    has_commands: false,
    connect: |http, address, path| {
        let (rest, graphql) = endpoints(address);
        let (owner, name) = path.split_once('/').unwrap_or((path, ""));
        let repository = json!({ "owner": owner, "name": name });
        let pulls = format!("{rest}/repos/{path}/pulls");
        Box::new(GitHub { http, address: address.to_owned(), pulls, graphql, repository })
    },
};

fn endpoints(address: &str) -> (String, String) {
    match address == PUBLIC || address.ends_with(".ghe.com") {
        true => {
            let api = address.replacen("://", "://api.", 1);
            (api.clone(), api + "/graphql")
        }
        false => (format!("{address}/api/v3"), format!("{address}/api/graphql")),
    }
}

const LISTING: &str = "number title author { login } headRefName isCrossRepository isDraft";
const PAGE: &str = "pageInfo { hasNextPage endCursor }";
const NOTE: &str = "id body author { login }";

struct GitHub {
    http: Http,
    address: String,
    pulls: String,
    graphql: String,
    repository: Value,
}

impl Forge for GitHub {
    fn user(&self) -> Answer<String> {
        self.parse(self.ask("query { viewer { login } }", json!({}))?["viewer"]["login"].take())
    }

    fn open_requests(&self, branch: Option<&str>) -> Answer<Vec<Listing>> {
        let query = format!(
            "query($owner: String!, $name: String!, $branch: String, $after: String) {{
               repository(owner: $owner, name: $name) {{
                 pullRequests(states: OPEN, headRefName: $branch, first: 100, after: $after,
                              orderBy: {{ field: UPDATED_AT, direction: DESC }}) {{
                   {PAGE} nodes {{ {LISTING} }} }} }} }}"
        );
        let variables = self.with("branch", branch.into());
        let pulls: Vec<Pull> = self.pages(&query, variables, "/repository/pullRequests")?;
        Ok(pulls.into_iter().map(Pull::listing).collect())
    }

    fn request(&self, number: u64) -> Answer<Request> {
        let query = format!(
            "query($owner: String!, $name: String!, $number: Int!) {{
               repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{
                 {LISTING} id body state baseRefName baseRefOid headRefOid }} }} }}"
        );
        let mut data = self.ask(&query, self.with("number", number.into()))?;
        let found: FullPull = self.parse(data["repository"]["pullRequest"].take())?;
        Ok(Request {
            listing: found.pull.listing(),
            id: found.id,
            description: found.body,
            state: match &*found.state {
                "OPEN" => State::Open,
                "MERGED" => State::Merged,
                _ => State::Closed,
            },
            base_branch: found.base_ref_name,
            start: found.base_ref_oid.clone(),
            base: found.base_ref_oid,
            head: found.head_ref_oid,
        })
    }

    fn checks(&self, request: &Request) -> Answer<Vec<Check>> {
        let fields = format!(
            "commits(last: 1) {{ nodes {{ commit {{ statusCheckRollup {{
               contexts(first: 100, after: $after) {{ {PAGE} nodes {{
                 ... on CheckRun {{ name conclusion }}
                 ... on StatusContext {{ name: context state }} }} }} }} }} }} }}"
        );
        let at = "commits/nodes/0/commit/statusCheckRollup/contexts";
        let check = |found: Context| Check {
            name: found.name,
            state: match found.conclusion.or(found.state).as_deref() {
                Some("SUCCESS") => CheckState::Passed,
                Some("NEUTRAL" | "SKIPPED") => CheckState::Skipped,
                None | Some("PENDING" | "EXPECTED") => CheckState::Pending,
                Some(_) => CheckState::Failed,
            },
        };
        Ok(self.within(&request.id, "PullRequest", &fields, at)?.into_iter().map(check).collect())
    }

    fn threads(&self, request: &Request) -> Answer<Vec<Thread>> {
        let comment = format!(
            "{PAGE} nodes {{ {NOTE} state fullDatabaseId diffHunk originalCommit {{ oid }} }}"
        );
        let fields = format!(
            "id path isResolved isOutdated viewerCanResolve viewerCanUnresolve diffSide startDiffSide
             line startLine originalLine originalStartLine subjectType
             comments(first: 50) {{ {comment} }}"
        );
        let mut threads = Vec::new();
        for mut found in self.of::<ReviewThread>(request, "reviewThreads", &fields)? {
            if found.comments.page_info.has_next_page {
                let all = format!("comments(first: 100, after: $after) {{ {comment} }}");
                found.comments.nodes =
                    self.within(&found.id, "PullRequestReviewThread", &all, "comments")?;
            }
            threads.extend(found.thread(request));
        }
        let mut remarks: Vec<Remark> = self.of(request, "reviews", &format!("{NOTE} state"))?;
        remarks.extend(self.of(request, "comments", NOTE)?);
        let published = remarks.into_iter().filter(Remark::is_published);
        threads.extend(published.map(|remark| Thread::lone(remark.note())));
        Ok(threads)
    }

    fn files(&self, request: &Request) -> Answer<Vec<FileDiff>> {
        let url = format!("{}/{}/files?per_page=100", self.pulls, request.listing.number);
        let diff = |file: File| FileDiff {
            old_path: file.previous_filename.unwrap_or_else(|| file.filename.clone()),
            path: file.filename,
            patch: Some(file.patch.unwrap_or_default()),
        };
        Ok(self.http.list(&url, 100)?.into_iter().map(diff).collect())
    }

    fn review(&self, request: &Request, review: &NewReview) -> Answer<()> {
        let comment = |(at, text): &(Position, String)| {
            let side = if at.side == Side::Old { "LEFT" } else { "RIGHT" };
            let mut comment =
                json!({ "path": at.path, "body": text, "side": side, "line": at.lines.end() });
            if at.lines.start() != at.lines.end() {
                (comment["start_line"], comment["start_side"]) =
                    (json!(at.lines.start()), json!(side));
            }
            comment
        };
        let event = match review.verdict {
            PostVerdict::Comment => "COMMENT",
            PostVerdict::Approve => "APPROVE",
            PostVerdict::RequestChanges => "REQUEST_CHANGES",
        };
        let comments = Vec::from_iter(review.comments.iter().map(comment));
        let body = json!({
            "commit_id": request.head, "event": event, "body": review.body, "comments": comments,
        });
        let url = format!("{}/{}/reviews", self.pulls, request.listing.number);
        self.http.send(Method::POST, &url, Some(&body)).map(drop)
    }

    fn reply(&self, request: &Request, to: &str, text: &str) -> Answer<()> {
        let url = format!("{}/{}/comments/{to}/replies", self.pulls, request.listing.number);
        self.http.send(Method::POST, &url, Some(&json!({ "body": text }))).map(drop)
    }

    fn resolve(&self, _: &Request, thread: &str, is_resolved: bool) -> Answer<()> {
        let change = if is_resolved { "resolveReviewThread" } else { "unresolveReviewThread" };
        let query = format!(
            "mutation($id: ID!) {{ {change}(input: {{ threadId: $id }}) {{ thread {{ id }} }} }}"
        );
        self.ask(&query, json!({ "id": thread })).map(drop)
    }

    fn unviewed(&self, request: &Request) -> Answer<Vec<String>> {
        let mut files: Vec<ViewedFile> = self.of(request, "files", "path viewerViewedState")?;
        files.retain(|file| file.viewer_viewed_state != "VIEWED");
        Ok(files.into_iter().map(|file| file.path).collect())
    }

    /// Many to a call, since GitHub allows only 80 writes a minute.
    fn mark_viewed(&self, request: &Request, paths: &[String]) -> Answer<()> {
        for paths in paths.chunks(25) {
            let (mut names, mut changes) = (String::new(), String::new());
            let mut variables = json!({ "id": request.id });
            for (at, path) in paths.iter().enumerate() {
                variables[format!("path{at}")] = json!(path);
                names += &format!(", $path{at}: String!");
                changes += &format!(
                    "file{at}: markFileAsViewed(input: {{ pullRequestId: $id, path: $path{at} }}) {{ clientMutationId }} "
                );
            }
            self.ask(&format!("mutation($id: ID!{names}) {{ {changes}}}"), variables)?;
        }
        Ok(())
    }
}

impl GitHub {
    /// GraphQL answers 200 whatever went wrong, so its errors are given REST's statuses.
    fn ask(&self, query: &str, variables: Value) -> Answer<Value> {
        let body = json!({ "query": query, "variables": variables });
        let mut answer = self.http.send(Method::POST, &self.graphql, Some(&body))?;
        let Some(error) = answer["errors"].get(0) else { return Ok(answer["data"].take()) };
        let status = match error["type"].as_str() {
            Some("NOT_FOUND") => 404,
            Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => 403,
            Some("RATE_LIMITED") => 429,
            _ => 422,
        };
        Err(self.http.refusal(&self.address, status, &HeaderMap::new(), &answer))
    }

    /// The nodes of every page of the list that lies `at` this pointer.
    fn pages<T: DeserializeOwned>(
        &self,
        query: &str,
        mut variables: Value,
        at: &str,
    ) -> Answer<Vec<T>> {
        let mut all = Vec::new();
        while let Some(page) = self.ask(query, variables.clone())?.pointer_mut(at) {
            let Page { nodes, page_info } = self.parse(page.take())?;
            all.extend(nodes);
            if !page_info.has_next_page {
                break;
            }
            variables["after"] = page_info.end_cursor;
        }
        Ok(all)
    }

    /// A list among the `fields` of the node with this id and type.
    fn within<T: DeserializeOwned>(
        &self,
        id: &str,
        kind: &str,
        fields: &str,
        at: &str,
    ) -> Answer<Vec<T>> {
        let query = format!(
            "query($id: ID!, $after: String) {{ node(id: $id) {{ ... on {kind} {{ {fields} }} }} }}"
        );
        self.pages(&query, json!({ "id": id }), &format!("/node/{at}"))
    }

    /// One of a request's own lists.
    fn of<T: DeserializeOwned>(&self, request: &Request, list: &str, node: &str) -> Answer<Vec<T>> {
        let fields = format!("{list}(first: 100, after: $after) {{ {PAGE} nodes {{ {node} }} }}");
        self.within(&request.id, "PullRequest", &fields, list)
    }

    fn with(&self, name: &str, value: Value) -> Value {
        let mut variables = self.repository.clone();
        variables[name] = value;
        variables
    }

    fn parse<T: DeserializeOwned>(&self, value: Value) -> Answer<T> {
        parse(&self.graphql, value)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    nodes: Vec<T>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Value,
}

#[derive(Deserialize)]
struct Actor {
    login: String,
}

/// A deleted account has no author.
fn login(author: Option<Actor>) -> String {
    author.map_or("ghost".to_owned(), |author| author.login)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pull {
    number: u64,
    title: String,
    author: Option<Actor>,
    head_ref_name: String,
    is_cross_repository: bool,
    is_draft: bool,
}

impl Pull {
    fn listing(self) -> Listing {
        Listing {
            number: self.number,
            title: self.title,
            author: login(self.author),
            branch: self.head_ref_name,
            is_from_fork: self.is_cross_repository,
            is_draft: self.is_draft,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FullPull {
    #[serde(flatten)]
    pull: Pull,
    id: String,
    body: String,
    state: String,
    base_ref_name: String,
    base_ref_oid: String,
    head_ref_oid: String,
}

#[derive(Deserialize)]
struct Context {
    name: String,
    conclusion: Option<String>,
    state: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReviewThread {
    id: String,
    path: String,
    is_resolved: bool,
    is_outdated: bool,
    viewer_can_resolve: bool,
    viewer_can_unresolve: bool,
    diff_side: String,
    start_diff_side: Option<String>,
    line: Option<usize>,
    start_line: Option<usize>,
    original_line: Option<usize>,
    original_start_line: Option<usize>,
    subject_type: String,
    comments: Page<Remark>,
}

impl ReviewThread {
    fn thread(self, request: &Request) -> Option<Thread> {
        let comments = Vec::from_iter(self.comments.nodes.into_iter().filter(Remark::is_published));
        let first = comments.first()?;
        let (head, start, end, hunk) = match self.line.filter(|_| !self.is_outdated) {
            Some(line) => (request.head.clone(), self.start_line, Some(line), String::new()),
            None => (
                first.original_commit["oid"].as_str().unwrap_or_default().to_owned(),
                self.original_start_line,
                self.original_line,
                first.diff_hunk.clone(),
            ),
        };
        // A range can start on one side and end on the other.
        let start = start.filter(|_| self.start_diff_side.is_none_or(|it| it == self.diff_side));
        let lines =
            end.filter(|_| self.subject_type == "LINE").map(|end| start.unwrap_or(end)..=end);
        let side = if self.diff_side == "LEFT" { Side::Old } else { Side::New };
        Some(Thread {
            place: Some(Place { path: self.path, side, lines, head, hunk }),
            is_resolved: self.is_resolved,
            reply_to: first.full_database_id.as_deref().map(crate::http::encoded),
            resolve_as: (self.viewer_can_resolve || self.viewer_can_unresolve).then_some(self.id),
            notes: comments.into_iter().map(Remark::note).collect(),
        })
    }
}

/// A comment on lines, a review's body, or a comment on the whole request.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Remark {
    id: String,
    body: String,
    author: Option<Actor>,
    state: String,
    full_database_id: Option<String>,
    diff_hunk: String,
    original_commit: Value,
}

impl Remark {
    fn is_published(&self) -> bool {
        self.state != "PENDING"
    }

    fn note(self) -> Note {
        Note { id: self.id, author: login(self.author), text: self.body }
    }
}

#[derive(Deserialize)]
struct File {
    filename: String,
    previous_filename: Option<String>,
    /// Left out for a file that is binary, or too large to show.
    patch: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ViewedFile {
    path: String,
    viewer_viewed_state: String,
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_edition_has_its_own_endpoints() {
        for (address, rest, graphql) in [
            ("https://github.com", "https://api.github.com", "https://api.github.com/graphql"),
            ("https://a.ghe.com", "https://api.a.ghe.com", "https://api.a.ghe.com/graphql"),
            ("https://git.test", "https://git.test/api/v3", "https://git.test/api/graphql"),
        ] {
            assert_eq!(super::endpoints(address), (rest.to_owned(), graphql.to_owned()));
        }
    }
}
