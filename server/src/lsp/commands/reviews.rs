//! The commands that start, read and decide reviews.

use std::sync::Arc;

use countersign_builder::ask::Question;
use countersign_review::ReviewId;
use countersign_review::documents::review_path;
use countersign_review::reviews::{ListedFile, Listing, Review, ReviewCopy, ReviewSubject};
use countersign_review::unread::HunkRef;
use countersign_text::lines::without_bom;
use countersign_workspace::version_control::Comparison;
use countersign_workspace::{Error, Result, Workspace, count};

use super::ask::inquire;
use super::choices;
use super::context::Context;
use super::unread::sides;
use crate::lsp::actions::reviews::commit_title;
use crate::lsp::ext::*;
use crate::lsp::refresh::reviews::write_page;
use crate::lsp::review_list::Viewing;
use crate::lsp::uris;

/// The choices that are not revisions. No branch can have a name with a colon.
const STAGED: &str = "staged:";
const COMMIT: &str = "commit:";
const REVIEW: &str = "review:";

impl Execute<Context> for StartReview {
    fn execute(self, context: &Context) -> Result<ReviewResult> {
        let workspace = Workspace::around(&context.workspace(self.uri.as_deref())?.root)?;
        // A plain editor sends a whole line of the choices, and a revset may have spaces too.
        let typed = self.text.as_deref().map(|text| {
            text.split_once(" (").filter(|_| context.editor.is_plain).map_or(text, |it| it.0).trim()
        });
        let Some(typed) = typed.filter(|typed| !typed.is_empty()) else {
            return choices::offer(context, "Review changes", offered(context, &workspace)?, self)
                .map(ReviewResult::Choice);
        };
        let reviews = context.peer.reviews();
        let start = |comparison| {
            reviews.start(&workspace, ReviewSubject::compared(&workspace, comparison, &[])?)
        };
        let review = match (typed.strip_prefix(REVIEW), typed.strip_prefix(COMMIT)) {
            (Some(id), _) => reviews.get(id.parse()?)?,
            (_, Some(name)) => start(Comparison::Commit(name.to_owned()))?,
            _ if typed == STAGED => start(Comparison::Staged)?,
            _ => start(Comparison::named(typed))?,
        };
        show(context, &review).map(ReviewResult::Opened)
    }
}

/// Has the editor sent a review's list, or writes its page if it has ended. A plain editor is taken
/// to the page.
pub fn show(context: &Context, review: &Review) -> Result<ReviewOpened> {
    let Context { peer, snapshot, .. } = context;
    match review.outcome {
        None => wait_for_lists(context),
        Some(_) => drop(write_page(peer, review, &peer.reviews().listing(review)?, false)?),
    }
    let uri = snapshot.uri(&review_path(&peer.home, review.id));
    if context.editor.is_plain {
        // The developer is to stay there, not to go back to where the prompt began.
        context.queue.push(|server| server.origin = None);
        Show(Location::top_of(uri.clone())).execute(context)?;
    }
    let message = format!("Review {}: {}, round {}", review.id, review.title, review.round);
    Ok(ReviewOpened { review: review.id, uri, open: review.outcome.is_none(), message })
}

fn offered(context: &Context, workspace: &Workspace) -> Result<Vec<Choice>> {
    let choice = |text: &str, label: &str, detail: &str| Choice {
        text: text.into(),
        label: label.into(),
        detail: detail.into(),
        missing_key: None,
    };
    let bases = ReviewSubject::likely_bases(workspace)?;
    let mut bases = bases.iter().map(|(base, ahead)| {
        choice(
            base,
            &format!("This branch against {base}"),
            &format!("{} since {base}, and what is uncommitted", count(*ahead, "commit")),
        )
    });
    let mut choices = Vec::from_iter(bases.next());
    choices.push(choice("HEAD", "Uncommitted changes", "all that is not committed, new files too"));
    choices.extend(
        workspace
            .root
            .join(".git")
            .exists()
            .then(|| choice(STAGED, "Staged changes", "what the next commit would have")),
    );
    choices.push(choice(&format!("{COMMIT}HEAD"), "The last commit", "the last commit alone"));
    choices.extend(bases);
    for review in context.peer.reviews().recent(workspace)?.iter().take(20) {
        let state = review.outcome.as_ref().map_or("open", |outcome| outcome.decision.words());
        let detail = format!("{}, round {}, {state}", review.title, review.round);
        choices.push(choice(
            &format!("{REVIEW}{}", review.id),
            &format!("Review {}", review.id),
            &detail,
        ));
    }
    Ok(choices)
}

impl Execute<Context> for DecideReview {
    fn execute(self, context: &Context) -> Result<Done> {
        let (Self { review, decision, text, shown }, reviews) = (self, context.peer.reviews());
        if shown.is_some() && shown != reviews.get(review)?.shown {
            let cause = format!("review {review} is not approved, since it has changed");
            wait_for_lists(context);
            return Err(Error::conflict(cause).hint("read it, and then approve again"));
        }
        let outcome = reviews.decide(review, decision, text.as_deref());
        wait_for_lists(context);
        let (words, drafts) =
            (outcome?.words(), reviews.left_behind(review)?.map(|drafts| format!(". {drafts}")));
        Ok(done(format!("Review {review}: {words}{}", drafts.unwrap_or_default())))
    }
}

impl Execute<Context> for MarkRead {
    fn execute(self, context: &Context) -> Result<KeptOrReverted> {
        let shown = Shown::of(
            context,
            self.review,
            self.hunks.iter().map(|hunk| hunk.uri.clone()).collect(),
        )?;
        let hunks = shown
            .paths
            .iter()
            .zip(self.hunks)
            .map(|(path, hunk)| HunkRef { path: path.clone(), id: hunk.id });
        let kept = context.peer.reviews().keep(
            &shown.review,
            &shown.listing,
            &Vec::from_iter(hunks),
            &[],
        )?;
        wait_for_lists(context);
        self.show.map(|next| Show(next).execute(context)).transpose()?;
        Ok(KeptOrReverted { message: format!("Marked {} as read", kept.what), decision: kept.id })
    }
}

impl Execute<Context> for ReviewSides {
    fn execute(self, context: &Context) -> Result<Sides> {
        let shown = Shown::of(context, self.review, vec![self.uri])?;
        let file = shown.file()?;
        sides(context, &file.whole.path, file.sides(shown.viewing.whole).map(without_bom))
    }
}

impl Execute<Context> for ShowOldSide {
    fn execute(self, context: &Context) -> Result<Quiet> {
        let shown = Shown::of(context, self.review, vec![self.uri])?;
        let file = shown.file()?;
        let copy = ReviewCopy::make(
            &context.peer.home,
            &shown.review,
            &file.whole.path,
            true,
            file.sides(shown.viewing.whole)[0],
        )?;
        Show(Location::top_of(context.snapshot.uri(&copy))).execute(context)
    }
}

impl Execute<Context> for ViewReview {
    fn execute(self, context: &Context) -> Result<Done> {
        let Self { review, whole, commit } = self;
        context
            .on_loop(move |server| Ok(server.viewings.insert(review, Viewing { whole, commit })))?;
        wait_for_lists(context);
        let versions = &Shown::of(context, review, Vec::new())?.listing.versions;
        let commit =
            versions.commit.map(|at| format!("Commit {}", commit_title(&versions.commits, at)));
        let what = if whole { "the whole diff" } else { "what is not read" };
        Ok(done(format!("{}; showing {what}", commit.as_deref().unwrap_or("All changes together"))))
    }
}

impl Execute<Context> for WalkReview {
    fn execute(self, context: &Context) -> Result<Asked> {
        let Shown { review, listing, .. } = Shown::of(context, self.review, Vec::new())?;
        let question = Question::walk(&context.peer, &review, &listing)?;
        inquire(context, review.workspace, question, self.model, self.agent)
    }
}

/// A review as the editor was last told of it.
struct Shown {
    review: Review,
    listing: Arc<Listing>,
    viewing: Viewing,
    /// Those of the files that were asked for.
    paths: Vec<std::path::PathBuf>,
}

impl Shown {
    fn of(context: &Context, id: ReviewId, uris: Vec<String>) -> Result<Self> {
        context.on_loop(move |server| {
            let list = server
                .unread
                .reviews
                .get(&id)
                .ok_or_else(|| Error::conflict(format!("review {id} is not open")))?;
            let path = |uri: &String| {
                let named = || {
                    list.files
                        .iter()
                        .find(|(own, _)| uris::key(own).ok() == uris::key(uri).ok())
                        .map(|it| it.1)
                };
                let file = list.files.get(uri).or_else(named);
                Ok(file
                    .ok_or_else(|| {
                        Error::conflict(format!("that file is no longer in review {id}"))
                    })?
                    .file
                    .path
                    .clone())
            };
            let (review, listing, viewing) =
                (list.review.clone(), list.listing.clone(), list.viewing.clone());
            Ok(Self {
                review,
                listing,
                viewing,
                paths: uris.iter().map(path).collect::<Result<_>>()?,
            })
        })
    }

    fn file(&self) -> Result<&ListedFile> {
        self.listing
            .file(&self.paths[0])
            .ok_or_else(|| Error::new("the review does not list that file"))
    }
}

/// Returns once the editor has been told how the reviews stand, so that it hears of a command's
/// effect before its result.
pub fn wait_for_lists(context: &Context) {
    let (waiter, told) = std::sync::mpsc::channel();
    context.queue.push(|server| server.refresh_reviews(false, Some(waiter)));
    let _ = told.recv();
}
