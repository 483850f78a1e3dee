//! The documents of reviews: the page that shows one, and a text under review that has no file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_text::Span;
use countersign_text::hunk::{self, likeness};
use countersign_text::lines::{Lines, without_bom};
use countersign_text::visible::{fenced, markdown, one_line, visible};
use countersign_workspace::files::{self, File, saved_text};
use countersign_workspace::{Context, Hash, Result, Workspace, count, fail};

use super::listed::with_context;
use super::listing::Listing;
use super::review::{Review, ReviewFile};
use super::rounds::Reviews;
use super::subject::ReviewSubject;
use crate::comments::{CommentState, Comments, Placed};
use crate::documents::{Document, review_path};
use countersign_workspace::renames::ALIKE;

impl Reviews<'_> {
    /// A review's page: its commits, its files with what changed in each, and the comments.
    pub fn document(&self, review: &Review, listing: &Listing, whole: bool) -> Result<Document> {
        let mut page = Document::new(review_path(&self.store.home, review.id));
        page.line(format_args!("# Review {}: {}", review.id, markdown(&review.title)));
        let state =
            review.outcome.as_ref().map_or("waiting for a decision", |it| it.decision.words());
        let files = count(listing.files.len(), "file");
        let left = review.outcome.as_ref().map_or(listing.left(), |outcome| outcome.unread);
        page.block(format_args!("**{state}** · round {} · {files}, {left} unread", review.round));
        if !review.description.is_empty() && !self.store.home.inside_run {
            page.block(&review.description);
        }
        describe_commits(&mut page, listing);
        let earlier = review.earlier.map(|id| self.store.find::<Review>(id)).transpose()?.flatten();
        let mut comments =
            by_file(self.comments_with_answers(review, listing, earlier.as_ref())?);
        // What needs attention comes first.
        let mut files = Vec::from_iter(&listing.files);
        files.sort_by_key(|file| {
            file.is_read() && !comments.contains_key(&Some(file.whole.path.clone()))
        });
        let mut describe = |page: &mut Document, path: Option<&Path>| {
            let own = comments.remove(&path.map(Path::to_owned)).unwrap_or_default();
            own.iter()
                .for_each(|(placed, answer)| describe_comment(page, placed, answer.as_deref()));
        };
        describe(&mut page, None);
        for file in files {
            let (shown, is_read) = (file.shown(whole), file.is_read());
            page.block(format_args!("## {}", markdown(&review.workspace.name(&shown.path))));
            let state = if is_read {
                Some("read")
            } else {
                (shown.hunks != file.whole.hunks).then_some("only what is not read yet")
            };
            let notes = shown.hunks.iter().filter_map(|hunk| hunk.note.as_deref());
            let status = review.comparison.as_ref().map(|_| shown.status.word());
            let facts = Vec::from_iter(status.into_iter().chain(notes).chain(state));
            facts.first().into_iter().for_each(|_| page.block(markdown(&facts.join(" · "))));
            describe(&mut page, Some(&shown.path));
            let diff = String::from_iter(shown.hunks.iter().map(|hunk| &*hunk.diff));
            if !diff.is_empty() && (whole || !is_read) {
                page.block(fenced("diff", &diff));
            }
        }
        // What the last round said of a file that is no longer in the list.
        for (path, own) in comments {
            page.block(format_args!(
                "## {}",
                markdown(&review.workspace.name(&path.unwrap_or_default()))
            ));
            own.iter().for_each(|(placed, answer)| {
                describe_comment(&mut page, placed, answer.as_deref())
            });
        }
        Ok(page)
    }

    /// The review's comments, and those that the `earlier` round carried. Each of those that is on a
    /// file comes with the diff of what was done there since.
    fn comments_with_answers(
        &self,
        review: &Review,
        listing: &Listing,
        earlier: Option<&Review>,
    ) -> Result<Vec<(Placed, Option<String>)>> {
        let comments = Comments { store: self.store };
        let open = if review.outcome.is_none() {
            self.comments(review, &listing.versions)?
        } else {
            Vec::new()
        };
        let mut all = Vec::from_iter(open.into_iter().map(|placed| (placed, None)));
        let outcomes = earlier
            .into_iter()
            .chain([review])
            .filter_map(|round| Some((round, round.outcome.as_ref()?)));
        for (round, (id, _)) in
            outcomes.flat_map(|(round, outcome)| outcome.carried.iter().map(move |it| (round, it)))
        {
            let Ok(comment) = comments.get(*id) else { continue };
            let file = comment.path.as_deref().and_then(|path| listing.file(path));
            let is_it = |stored: &&ReviewFile| {
                [comment.path.as_ref(), file.and_then(|it| it.whole.old_path.as_ref())]
                    .contains(&Some(&stored.path))
            };
            let then = round
                .files
                .iter()
                .find(is_it)
                .map(|file| self.store.content(&file.text))
                .transpose()?;
            let Some(placed) = comments.place_in(vec![comment], then.as_deref())?.pop() else {
                continue;
            };
            let now = file
                .map(|file| file.sides(true)[1])
                .filter(|_| listing.commit().is_none() && round.id != review.id);
            let answer =
                then.zip(now).map(|(then, now)| changes_near(&then, now, placed.span.as_ref()));
            match all.iter_mut().find(|(open, _)| open.comment.id == *id) {
                Some(known) => known.1 = known.1.take().or(answer),
                None => all.push((placed, answer)),
            }
        }
        Ok(all)
    }

    /// Gives a document that has no file one among our data. A new version of an earlier document
    /// takes that one's place, and so its comments.
    pub fn document_subject(
        &self,
        workspace: &Workspace,
        name: &str,
        content: &[u8],
    ) -> Result<ReviewSubject> {
        let file = File { content: without_bom(content).to_vec(), mode: 0o600 };
        files::check_size(name, content.len(), files::FILE_LIMIT)?;
        files::require_text(name, &file)?;
        if file.content.trim().is_empty() {
            fail!("{name} is empty");
        }
        let own = format!("{:.12}", Hash::of_path(&workspace.root));
        let folder = self.store.home.folder(Path::new("documents").join(own))?;
        let open = self.pending(workspace)?;
        let earlier =
            (folder.read_dir().context(folder.display())?.flatten().map(|entry| entry.path()))
                .filter(|path| !open.iter().any(|review| review.has_file(path)))
                .filter_map(|path| Some((likeness(&saved_text(&path)?, &file.content), path)))
                // A revised plan keeps fewer of its lines than a renamed file does.
                .filter(|(likeness, _)| *likeness >= ALIKE / 2.0)
                .max_by(|a, b| a.0.total_cmp(&b.0));
        let fresh =
            || folder.join(format!("{}-{:.6}.md", name.replace(' ', "-"), Hash::of(content)));
        let path = earlier.map_or_else(fresh, |(_, path)| path);
        files::write(&path, &file)?;
        let title = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(ReviewSubject::of_files(title, vec![(path, file.content)]))
    }
}

fn by_file<T>(comments: Vec<(Placed, T)>) -> BTreeMap<Option<PathBuf>, Vec<(Placed, T)>> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    comments
        .into_iter()
        .for_each(|it| files.entry(it.0.comment.path.clone()).or_default().push(it));
    files
}

fn describe_commits(page: &mut Document, listing: &Listing) {
    let commits = &listing.versions.commits;
    let only = (commits.len() == 1).then_some(0);
    if let Some(at) = listing.versions.commit.or(only) {
        let (commit, all) = (&commits[at], commits.len());
        page.block(format_args!(
            "Commit {} of {all}, {:.10}, by {}:",
            at + 1,
            commit.id,
            markdown(&commit.author)
        ));
        return page.block(fenced("text", &visible(&commit.message)));
    }
    commits.first().into_iter().for_each(|_| page.line(""));
    for (commit, number) in commits.iter().zip(1..) {
        let subject = one_line(commit.message.lines().next().unwrap_or_default(), 200);
        page.line(format_args!("{number}. {:.10} {}", commit.id, markdown(&subject)));
    }
}

/// `answer` is the diff of what was done about it, if it is of the round before.
fn describe_comment(page: &mut Document, placed: &Placed, answer: Option<&str>) {
    let comment = &placed.comment;
    let side = if comment.old_side { "old " } else { "" };
    let place = placed.lines().map(|lines| format!(", {side}line {lines}")).unwrap_or_default();
    let state = match comment.state {
        CommentState::Resolved => "resolved",
        _ if comment.is_unsent() => "draft",
        _ => "sent",
    };
    page.block(format_args!(
        "- {} ({state}{place}): {}",
        comment.id,
        markdown(&one_line(comment.gist(), 200))
    ));
    for reply in &comment.replies {
        page.line(format_args!(
            "  - {}: {}",
            markdown(&reply.writer()),
            markdown(&one_line(&reply.body, 200))
        ));
    }
    match answer {
        None => {}
        Some("") => page.line("  - Nothing has changed there since the last round."),
        Some(diff) => {
            page.line("  - Changed there since the last round:");
            page.block(fenced("diff", diff));
        }
    }
}

/// The hunks from `then` to `now` that are at these bytes of `then`, or with none all of them.
fn changes_near(then: &[u8], now: &[u8], span: Option<&Span>) -> String {
    let (lines, mut hunks) = (Lines::new(then), hunk::hunks(then, now));
    if let Some(span) = span {
        let near = with_context(&(lines.line_of(span.start)..lines.line_of(span.end) + 1));
        hunks.retain(|hunk| hunk.old.start <= *near.end() && *near.start() <= hunk.old.end);
    }
    hunk::unified(then, now, &hunks).concat()
}
