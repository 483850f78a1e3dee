//! The documents of reviews: the page that shows one, and a text under review that has no file.

use std::path::Path;

use bstr::ByteSlice;
use countersign_text::hunk::{self, likeness};
use countersign_text::lines::without_bom;
use countersign_text::visible::{fenced, markdown, one_line};
use countersign_workspace::files::{self, File, saved_text};
use countersign_workspace::{Context, Hash, Result, Workspace, count, fail};

use super::review::Review;
use super::rounds::Reviews;
use super::subject::{ReviewSubject, Reviewed};

use crate::documents::{Document, Topic, review_path};
use countersign_workspace::renames::ALIKE;

impl Reviews<'_> {
    /// A review's files, what changed in each, and the comments so far.
    pub fn document(&self, review: &Review) -> Result<Document> {
        let mut document = Document::new(review_path(&self.store.home, review.id));
        let title = format!("# Review {}: {}", review.id, markdown(&review.title));
        if let Some(outcome) = &review.outcome {
            document.line(title);
            document.block(format_args!("**{}**", outcome.decision.words()));
            return Ok(document);
        }
        document.about(Topic::Review(review.id), |document| document.line(title));
        let files = count(review.files.len(), "file");
        document
            .block(format_args!("**waiting for a decision** · round {} · {files}", review.round));
        let comments = self.comments(review)?;
        let describe = |document: &mut Document, path: Option<&Path>| {
            let mut own =
                comments.iter().filter(|placed| placed.comment.path.as_deref() == path).peekable();
            own.peek().into_iter().for_each(|_| document.line(""));
            for placed in own {
                let comment = &placed.comment;
                let place =
                    placed.lines().map(|lines| format!(", line {lines}")).unwrap_or_default();
                let state = if comment.is_unsent() { "draft" } else { "sent" };
                let body = markdown(&one_line(&comment.body, 200));
                document.line(format_args!("- {} ({state}{place}): {body}", comment.id));
                for reply in &comment.replies {
                    let body = markdown(&one_line(&reply.body, 200));
                    document.line(format_args!("  - {}: {body}", reply.author.word()));
                }
            }
        };
        describe(&mut document, None);
        for file in &review.files {
            document.block(format_args!("## {}", markdown(&review.workspace.name(&file.path))));
            describe(&mut document, Some(&file.path));
            match &file.base {
                Some(base) if *base == file.text => document.block("Unchanged."),
                Some(base) => {
                    let (old, new) = (self.store.content(base)?, self.store.content(&file.text)?);
                    document.block(fenced("diff", &hunk::diff(&old, &new)));
                }
                None => {}
            }
        }
        Ok(document)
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
        Ok(ReviewSubject { title, files: vec![Reviewed { path, text: file.content, base: None }] })
    }
}
