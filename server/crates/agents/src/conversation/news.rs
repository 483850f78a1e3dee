//! What a conversation has yet to hear, and how that is handed over: in parts, if its agent cuts
//! long text.

use countersign_review::comments::{Author, Feedback, Placed};
use countersign_review::notices::Notice;
use countersign_review::{AgentId, Peer};
use countersign_workspace::{Result, Workspace};

use super::state::{Memory, Rest, State};

const MORE: &str = "(There is more. It follows after your next tool call, or when you stop.)";
const CONTINUED: &str = "(Continued.)\n";
/// Less room than this is not worth a part.
const SMALLEST_PART: usize = 300;

/// What goes to the model now.
pub struct News {
    /// The notes, and then the comments, in words for a model.
    pub texts: Vec<String>,
    /// The comments that have arrived whole once this has.
    pub comments: Option<Feedback>,
    /// Comments are due, which are a reason to go back to work. Notes alone are none.
    pub calls_for_work: bool,
}

/// One reader's view of what is due.
pub(super) struct Mailbox<'a> {
    pub peer: &'a Peer,
    pub memory: &'a Memory<'a>,
    pub workspace: &'a Workspace,
    pub agent: Option<AgentId>,
    /// False for a subagent, which hears only the notes on its own calls.
    pub is_in_charge: bool,
    /// Whether its agent answers through `countersign comment reply`.
    pub has_hooks: bool,
}

impl Mailbox<'_> {
    pub fn has_news(&self) -> Result<bool> {
        Ok(!self.memory.read()?.notes.is_empty()
            || !self.notices()?.is_empty()
            || !self.comments()?.is_empty())
    }

    /// Offers up to `room` bytes to `send`. Only what it says has gone out counts as heard.
    pub fn deliver(
        &self,
        state: &mut State,
        room: usize,
        send: impl FnOnce(&News) -> Result<bool>,
    ) -> Result<Option<News>> {
        let (notices, due) = (self.notices()?, self.comments()?);
        let mut page =
            Page { texts: Vec::new(), left: room.saturating_sub(MORE.len()), is_full: false };
        let mut notes =
            Vec::from_iter(state.notes.iter().filter_map(|note| page.add_or_keep(note)));
        let heard = Vec::from_iter(notices.iter().take_while(|notice| {
            let rest = page.add(&notice.text);
            notes.extend(rest.clone().flatten());
            rest.is_some()
        }));
        let calls_for_work = !due.is_empty();
        let (whole, rest) = self.add_comments(&mut page, due, state.rest.clone());
        if page.texts.is_empty() {
            return Ok(None);
        }
        page.texts.extend(page.is_full.then(|| MORE.to_owned()));
        let comments = Some(whole).filter(|whole| !whole.is_empty());
        let news = News { texts: page.texts, comments, calls_for_work };
        if !send(&news)? {
            return Ok(None);
        }
        (state.notes, state.rest) = (notes, rest);
        heard.iter().try_for_each(|notice| self.peer.notices().mark_heard(notice.id))?;
        if let Some(comments) = &news.comments {
            self.peer.deliveries().mark_arrived(comments, self.agent)?;
        }
        Ok(Some(news))
    }

    /// Adds as many comments as fit. Returns those that are now complete, and what is left of one
    /// that is too long by itself.
    fn add_comments(
        &self,
        page: &mut Page,
        due: Feedback,
        rest: Option<Rest>,
    ) -> (Feedback, Option<Rest>) {
        let Feedback { workspace, comments: mut due } = due;
        let feedback = |comments: &[Placed]| Feedback {
            workspace: workspace.clone(),
            comments: comments.to_vec(),
        };
        let rest_of = |placed: &Placed, text| {
            let said = placed.comment.replies.iter().filter(|it| it.author != Author::Agent);
            Rest { comment: placed.comment.id, replies: said.count(), text }
        };
        let mut whole = Vec::new();
        if let Some(rest) = rest.as_ref()
            && let Some(at) = due.iter().position(|it| rest_of(it, rest.text.clone()) == *rest)
        {
            match page.add(&rest.text) {
                Some(None) => whole.push(due.remove(at)),
                Some(Some(text)) => return (feedback(&[]), Some(rest_of(&due[at], text))),
                None => return (feedback(&[]), Some(rest.clone())),
            }
        }
        let words = |count: usize| self.words(&feedback(&due[..count]));
        let counts = Vec::from_iter(1..=due.len());
        let fitting = counts.partition_point(|count| words(*count).len() < page.left);
        let count = fitting.max(1).min(due.len());
        let mut rest = rest.filter(|_| !self.is_in_charge);
        match (count > 0).then(|| page.add(&words(count))).flatten() {
            Some(None) => whole.extend_from_slice(&due[..count]),
            Some(Some(text)) => rest = Some(rest_of(&due[0], text)),
            None => {}
        }
        page.is_full |= count < due.len();
        (feedback(&whole), rest)
    }

    fn words(&self, feedback: &Feedback) -> String {
        let how = match self.has_hooks {
            true => {
                " Answer each in its thread by running `countersign comment reply ID -m 'TEXT'` \
                in your shell, with nothing else in that call."
            }
            false => "",
        };
        format!("The developer sent review comments. Address them.{how}\n\n{}", feedback.markdown())
    }

    fn notices(&self) -> Result<Vec<Notice>> {
        match self.is_in_charge {
            true => self.peer.notices().due(self.workspace, self.agent),
            false => Ok(Vec::new()),
        }
    }

    pub fn comments(&self) -> Result<Feedback> {
        match self.is_in_charge {
            true => self.peer.comments().due(self.workspace, self.agent),
            false => Ok(Feedback { workspace: self.workspace.clone(), comments: Vec::new() }),
        }
    }
}

/// Texts that take no more than some room when they are joined by line feeds.
struct Page {
    texts: Vec<String>,
    left: usize,
    /// Something was left out, so nothing that comes after it may go before it.
    is_full: bool,
}

impl Page {
    /// Adds a text, or the start of it. `None` if none of it was added, else what is left of it.
    fn add(&mut self, text: &str) -> Option<Option<String>> {
        let fits = text.len() < self.left;
        if self.is_full || !(fits || self.left > SMALLEST_PART) {
            self.is_full = true;
            return None;
        }
        let (part, rest) = split(text, self.left - 1);
        self.texts.push(part.to_owned());
        (self.left, self.is_full) = (self.left - part.len() - 1, rest.is_some());
        Some(rest)
    }

    /// Adds what fits of a text, and returns what has to be kept.
    fn add_or_keep(&mut self, text: &str) -> Option<String> {
        self.add(text).unwrap_or_else(|| Some(text.to_owned()))
    }
}

/// The start of a text that fits in `room` bytes, and the rest if there is any. It is cut between
/// lines or else between words, unless that would waste half of the room.
fn split(text: &str, room: usize) -> (&str, Option<String>) {
    if text.len() <= room {
        return (text, None);
    }
    let start = &text[..text.floor_char_boundary(room)];
    let after_last = |mark| start.rfind(mark).map(|at| at + 1).filter(|at| *at > room / 2);
    let (part, rest) = text.split_at(after_last('\n').or(after_last(' ')).unwrap_or(start.len()));
    (part, Some(format!("{CONTINUED}{rest}")))
}

/// Cuts a text to `room` bytes, and puts the rest before the conversation's other notes.
pub(super) fn fit(memory: &Memory, text: String, room: usize) -> Result<String> {
    let room_for_part = room.saturating_sub(MORE.len() + 1).max(SMALLEST_PART);
    let (part, Some(rest)) = split(&text, if text.len() > room { room_for_part } else { room })
    else {
        return Ok(text);
    };
    memory.update(|state| {
        state.notes.insert(0, rest);
        Ok(format!("{part}\n{MORE}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn the_parts_of_a_text_fit_and_make_up_the_whole(
            text in "(a{1,700}|é{1,300}| |\n){1,12}",
            room in SMALLEST_PART + 1..900,
        ) {
            let (mut rest, mut joined) = (Some(text.clone()), String::new());
            while let Some(text) = rest {
                let mut page = Page { texts: Vec::new(), left: room, is_full: false };
                rest = page.add(&text).unwrap();
                proptest::prop_assert!(page.texts[0].len() < room);
                joined += page.texts[0].trim_start_matches(CONTINUED);
            }
            proptest::prop_assert_eq!(joined, text);
        }
    }
}
