//! A workspace's link to one repository on a forge.

use std::path::PathBuf;

use base64::Engine;
use countersign_review::{Peer, settings};
use countersign_text::visible::one_line;
use countersign_workspace::{Error, Result, Workspace, fail};

use crate::commits::Commits;
use crate::forge::{Forge, Listing, Request};
use crate::http::{Failure, Http};
use crate::project::{KnownForges, Project};
use crate::token::{Token, token};

pub struct Link<'a> {
    pub peer: &'a Peer,
    pub workspace: Workspace,
    pub project: Project,
    pub forge: Box<dyn Forge>,
    pub commits: Commits,
    /// The name of the token's owner.
    pub user: String,
    /// The remote that is this repository, if there is one.
    remote: Option<String>,
    token: String,
}

impl<'a> Link<'a> {
    /// To the likeliest of the remotes that are on a known forge.
    pub fn to_remote(peer: &'a Peer, workspace: &Workspace) -> Result<Self> {
        let (known, commits) = (known_forges(peer)?, Commits::of(workspace)?);
        let urls = commits.remotes()?.into_iter().flat_map(|remote| remote.urls);
        let found = urls.map(|url| known.project(&url)).min_by_key(Result::is_err);
        let Some(project) = found else {
            fail!("this repository has no remote, so it has no pull requests")
        };
        Self::new(peer, workspace, project?, &known, commits)
    }

    /// To the repository of the request at this address. Also gives the request's number.
    pub fn to_request(peer: &'a Peer, workspace: &Workspace, address: &str) -> Result<(Self, u64)> {
        let known = known_forges(peer)?;
        let (project, number) = known.request(address)?;
        Ok((Self::new(peer, workspace, project, &known, Commits::of(workspace)?)?, number))
    }

    fn new(
        peer: &'a Peer,
        workspace: &Workspace,
        project: Project,
        known: &KnownForges,
        commits: Commits,
    ) -> Result<Self> {
        let is_it = |url: &String| known.project(url).is_ok_and(|other| other.is(&project));
        let remote = commits.remotes()?.into_iter().find(|remote| remote.urls.iter().any(is_it));
        let Token { secret, source } = token(&peer.home, &project)?;
        let http = Http::new(secret.clone(), source, project.kind.rights)?;
        let forge = (project.kind.connect)(http, &project.address, &project.path);
        let (user, remote) = (forge.user()?, remote.map(|remote| remote.name));
        Ok(Self {
            peer,
            workspace: workspace.clone(),
            project,
            forge,
            commits,
            user,
            remote,
            token: secret,
        })
    }

    pub fn open_requests(&self, branch: Option<&str>) -> Result<Vec<Listing>> {
        let Project { address, path, .. } = &self.project;
        self.forge
            .open_requests(branch)
            .map_err(|it| missing(it, format!("{address} has no repository {path}")))
    }

    /// A request as it is now, with its commits fetched.
    pub fn request(&self, number: u64) -> Result<Request> {
        let Project { address, path, .. } = &self.project;
        let name = self.project.name(number);
        let request = self
            .forge
            .request(number)
            .map_err(|it| missing(it, format!("there is no {name} in {address}/{path}")))?;
        let wanted = [(&request.head, "head"), (&request.base, "base")];
        let fetched = self.fetch(number, &wanted.map(|(commit, name)| (&**commit, name)));
        fetched.map_err(|error| error.during(format_args!("cannot fetch {name}")))?;
        Ok(request)
    }

    /// Fetches those of a request's commits that are not here yet, each under a name.
    pub fn fetch(&self, number: u64, commits: &[(&str, &str)]) -> Result<()> {
        let missing = commits.iter().filter(|(commit, _)| !self.commits.has(commit));
        let wanted = Vec::from_iter(
            missing.map(|(commit, name)| [commit.to_string(), format!("{number}/{name}")]),
        );
        if wanted.is_empty()
            || self
                .remote
                .as_ref()
                .is_some_and(|remote| self.commits.fetch(remote, &wanted, &[]).is_ok())
        {
            return Ok(());
        }
        // The developer's own way in has failed, or there is none. The token is the other.
        let url = format!("{}/{}.git", self.project.address, self.project.path);
        let pair = base64::engine::general_purpose::STANDARD
            .encode(format!("{}:{}", self.user, self.token));
        let settings = [
            [format!("http.{url}.extraHeader"), format!("Authorization: Basic {pair}")],
            [format!("http.{url}.followRedirects"), "false".to_owned()],
            ["credential.helper".to_owned(), String::new()],
        ];
        self.commits.fetch(&url, &wanted, &settings)
    }

    /// The number of the open request that the current branch is for.
    pub fn current_number(&self) -> Result<u64> {
        let noun = self.project.noun();
        let none = |cause: String| {
            Error::new(cause).terminal_hint("give its number or its address after `--pr`")
        };
        let branch = self
            .commits
            .branch()
            .ok_or_else(|| none(format!("no branch is checked out, so no {noun} is meant")))?;
        if let Some(number) = number_of(&branch.name, branch.upstream.as_deref()) {
            return Ok(number);
        }
        let pushed_as = branch.upstream.as_deref().and_then(|it| it.strip_prefix("refs/heads/"));
        for name in
            [Some(&*branch.name), pushed_as.filter(|it| *it != branch.name)].into_iter().flatten()
        {
            let mut all = self.open_requests(Some(name))?;
            // Anybody's fork can have a branch of this name.
            all.retain(|it| it.branch == name && (!it.is_from_fork || it.author == self.user));
            if let Some(found) = all.iter().min_by_key(|it| it.author != self.user) {
                return Ok(found.number);
            }
        }
        Err(none(format!(
            "{} has no open {noun} for the branch {}",
            self.project.path,
            one_line(&branch.name, 200)
        )))
    }

    /// Whether the developer is working on this request here, though they may lack its newest commits.
    pub fn is_current(&self, request: &Request) -> bool {
        let Listing { number, branch: name, is_from_fork, author, .. } = &request.listing;
        let is_ours =
            !is_from_fork || *author == self.user || self.commits.is_checked_out(&request.head);
        self.commits.is_at(&request.head)
            || self.commits.branch().is_some_and(|branch| {
                let is_named =
                    branch.name == *name || branch.upstream == Some(format!("refs/heads/{name}"));
                (is_named && is_ours)
                    || number_of(&branch.name, branch.upstream.as_deref()) == Some(*number)
            })
    }

    /// Where a file that the forge names lies here, unless that is outside the workspace.
    pub fn local_path(&self, path: &str) -> Option<PathBuf> {
        self.workspace.resolve_entry(&self.peer.home, path.as_ref()).ok()
    }
}

/// The branch that is made for a request's work tree.
pub fn branch_for(number: u64) -> String {
    format!("countersign/{number}")
}

/// The request that a branch was made for, by us or by a forge's own program.
fn number_of(branch: &str, upstream: Option<&str>) -> Option<u64> {
    let followed = || match Vec::from_iter(upstream?.split('/'))[..] {
        ["refs", kind, number, "head"] if kind != "heads" => number.parse().ok(),
        _ => None,
    };
    branch.strip_prefix("countersign/").and_then(|number| number.parse().ok()).or_else(followed)
}

fn known_forges(peer: &Peer) -> Result<KnownForges> {
    KnownForges::new(&settings::forges(&peer.home)?)
}

/// A forge also hides what a token may not see.
fn missing(failure: Failure, cause: String) -> Error {
    match failure.status {
        Some(404) => Error::new(cause).hint("if it is there, the token cannot see it"),
        _ => failure.into(),
    }
}
