//! Opens a request as a review, and gives it a work tree of its own if that is wanted.

use std::fmt::Write;
use std::path::Path;

use countersign_review::reviews::{Review, ReviewSubject};
use countersign_review::{Peer, ReviewId};
use countersign_text::visible::{fenced, markdown, one_line};
use countersign_workspace::paths::real_path;
use countersign_workspace::version_control::Comparison;
use countersign_workspace::{Error, Result, Workspace, count};

use crate::forge::{Check, CheckState, Listing, Request, State};
use crate::import::import;
use crate::link::{Link, branch_for};
use crate::record::Opened;
use crate::settle::settle;

pub struct OpenRequest {
    pub review: Review,
    /// What has come in, in a sentence or two.
    pub news: String,
    /// It is read from fetched commits, and [`open_in_work_tree`] can check it out.
    pub is_elsewhere: bool,
}

/// The open requests of the workspace's repository, that of the current branch first.
pub fn open_requests(peer: &Peer, workspace: &Workspace) -> Result<Vec<Listing>> {
    let link = Link::to_remote(peer, workspace)?;
    let (mut all, branch) = (link.open_requests(None)?, link.commits.branch());
    all.sort_by_key(|it| branch.as_ref().is_none_or(|branch| branch.name != it.branch));
    match all.is_empty() {
        true => {
            Err(Error::new(format!("{} has no open {}", link.project.path, link.project.noun())))
        }
        false => Ok(all),
    }
}

/// `named` is a number or an address. Without it, the current branch's request is meant.
pub fn open(peer: &Peer, workspace: &Workspace, named: Option<&str>) -> Result<OpenRequest> {
    let (link, number) = find(peer, workspace, named)?;
    let (request, url, name) =
        (link.request(number)?, link.project.url(number), link.project.name(number));
    let (mut opened, _alone) = Opened::lock(peer, workspace, &url)?;
    let threads = settle(&link, &request, &mut opened)?;
    // The work tree stands in for the request only if it holds all of it.
    let is_current = link.is_current(&request);
    let is_here = is_current && link.commits.is_checked_out(&request.head);
    // Git runs filters to compare a work tree, and none to compare commits.
    let may_filter =
        request.listing.author == link.user || link.commits.filter_settings().is_empty();
    let base = link.commits.merge_base(&request.base, &request.head)?;
    let comparison = match is_here && may_filter {
        true => Comparison::work_tree(&base),
        false => Comparison::range(&format!("{base}..{}", request.head)),
    };
    let mut subject = ReviewSubject::compared(workspace, comparison, &[])?;
    // An agent may be told the title, so that holds none of the request's own words.
    (subject.title, subject.series) = (name.clone(), url.clone());
    subject.description =
        description(&request, &url, link.forge.checks(&request).map_err(Error::from));
    // An editor asks for this as soon as the review is there.
    opened.is_elsewhere = !is_current;
    peer.table().put(&opened)?;
    let review = peer.reviews().start(workspace, subject)?;
    let new = import(&link, &request, &threads)?;
    let change = if !opened.head.is_empty() && opened.head != request.head {
        " Its commits have changed since it was last opened."
    } else if opened.base.is_some_and(|before| before != base) {
        " Its base has changed since it was last opened."
    } else {
        ""
    };
    let summary = opened.summary.filter(|_| change.is_empty());
    let known = opened.known.or_else(|| Some([base.clone(), request.head.clone()]));
    let is_ahead = is_here && may_filter && !link.commits.is_at(&request.head);
    peer.table().put(&Opened { head: request.head, base: Some(base), summary, known, ..opened })?;
    let source = match (is_here, is_current) {
        _ if is_ahead => " Your branch has commits that it lacks, and the review shows those too.",
        (true, _) => "",
        (_, true) => " Your branch lacks some of its commits, so it is read from those.",
        _ => " It is not checked out, so it is read from its commits.",
    };
    let title = one_line(&request.listing.title, 80);
    let news =
        format!("Opened {name}, \"{title}\", with {}.{change}{source}", count(new, "new comment"));
    Ok(OpenRequest { review, news, is_elsewhere: !is_current })
}

/// Whether a review is of a request, and if so whether that request could be given a work tree.
pub fn is_elsewhere(peer: &Peer, review: &Review) -> Result<Option<bool>> {
    Ok(Opened::find(peer, &review.workspace, &review.series)?.map(|opened| opened.is_elsewhere))
}

/// Like [`open`], in a new work tree that lies beside the workspace unless `folder` is given.
pub fn open_in_work_tree(
    peer: &Peer,
    workspace: &Workspace,
    named: Option<&str>,
    folder: Option<&Path>,
) -> Result<OpenRequest> {
    let (link, number) = find(peer, workspace, named)?;
    let mut beside = workspace.root.clone().into_os_string();
    beside.push(format!("-{number}"));
    let folder = real_path(folder.unwrap_or(beside.as_ref()))?;
    let added =
        link.commits.add_work_tree(&folder, &branch_for(number), &link.request(number)?.head);
    added.map_err(|error| {
        error.during(format_args!("cannot add a work tree at {}", folder.display()))
    })?;
    let opened = open(peer, &Workspace::at(&folder)?, Some(&link.project.url(number)))?;
    Ok(OpenRequest {
        news: format!("{} Its work tree is {}.", opened.news, folder.display()),
        ..opened
    })
}

fn find<'a>(peer: &'a Peer, workspace: &Workspace, named: Option<&str>) -> Result<(Link<'a>, u64)> {
    peer.home.require_developer("open a pull request")?;
    match named.map(|it| (it, it.trim_start_matches(['#', '!']).parse())) {
        Some((_, Ok(number))) => Ok((Link::to_remote(peer, workspace)?, number)),
        Some((address, _)) => Link::to_request(peer, workspace, address),
        None => Link::to_remote(peer, workspace)
            .and_then(|link| link.current_number().map(|number| (link, number))),
    }
}

/// A review of a request, the link to its forge, and its number.
pub(crate) fn link_of(peer: &Peer, id: ReviewId) -> Result<(Review, Link<'_>, u64)> {
    let review = peer.reviews().get(id)?;
    if is_elsewhere(peer, &review)?.is_none() {
        return Err(Error::new(format!("review {id} is not of a pull request"))
            .terminal_hint("open one with `countersign review --pr`"));
    }
    let (link, number) = Link::to_request(peer, &review.workspace, &review.series)?;
    Ok((review, link, number))
}

fn description(request: &Request, url: &str, checks: Result<Vec<Check>>) -> String {
    let text = |text: &str| markdown(&one_line(text, 300));
    let Listing { title, author, branch, is_draft, .. } = &request.listing;
    let state = match request.state {
        State::Open if *is_draft => "Open, not ready",
        State::Open => "Open",
        State::Merged => "Merged",
        State::Closed => "Closed",
    };
    let (author, branch, base) = (text(author), text(branch), text(&request.base_branch));
    let mut out = format!(
        "**{}**\n\n{state}, by {author}, from {branch} into {base}: <{url}>\n\n",
        text(title)
    );
    if !request.description.trim().is_empty() {
        // As Markdown it could load images from any host, or hide text.
        let _ = writeln!(out, "{}", fenced("markdown", &request.description));
    }
    let mut checks = match checks {
        Ok(checks) if checks.is_empty() => return out + "It has no checks.",
        Ok(checks) => checks,
        Err(error) => return out + "Its checks cannot be read: " + &text(&error.cause),
    };
    checks.sort_by_key(|check| check.state);
    out += "Checks:\n";
    for same in checks.chunk_by(|a, b| a.state == b.state) {
        let word = match same[0].state {
            CheckState::Failed => "failed",
            CheckState::Pending => "pending",
            CheckState::Passed => "passed",
            CheckState::Skipped => "skipped",
        };
        let names = Vec::from_iter(same.iter().map(|check| &*check.name)).join(", ");
        let _ = write!(out, "\n- {} {word}: {}", same.len(), text(&names));
    }
    out
}
