//! The state that the loop owns, and when and how its view is refreshed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use countersign_builder::repair::Forwarded;
use countersign_review::documents::documented_review;
use countersign_review::{Peer, ReviewId};
use countersign_workspace::wake::{self, Watch};
use countersign_workspace::{Error, Home, Result};
use tower_lsp_server::ls_types::{InitializeParams, MessageType};

use super::asking::Asking;
use super::buffers::Buffers;
use super::diagnostics::Published;
use super::editor::Editor;
use super::ext::{InboxRow, Location, Notification};
use super::inbox::{self, Elsewhere};
use super::notifications::Notifier;
use super::queue::Queue;
use super::refresh::reader::Refreshed;
use super::refresh::reviews::{Listed, Request, ReviewThread};
use super::refresh::thread::RefreshThread;
use super::refresh::unread::{Traced, UnreadThread};
use super::review_list::Viewing;
use super::unread_list::UnreadList;
use super::view::{Mark, View};

/// The pause in typing after which marks are placed exactly, not only moved along.
const TYPING_PAUSE: Duration = Duration::from_millis(150);
/// Whoever writes a file is left this long to finish, and to write others.
const WRITE_PAUSE: Duration = Duration::from_millis(15);
/// An outside agent holds no lock of ours, so its exit is found by looking.
const AGENT_CHECK: Duration = Duration::from_secs(2);

pub struct Server {
    pub editor: Editor,
    pub queue: Queue<Self>,
    pub buffers: Buffers,
    pub view: View,
    pub unread: UnreadList,
    pub published: Published,
    pub asking: Asking,
    /// Other tools' diagnostics.
    pub forwarded: Forwarded,
    /// Where the developer last asked for code actions, outside a prompt.
    pub origin: Option<Location>,
    /// The last command's peer. The next command takes it, with the queries that it has prepared.
    pub spare_peer: Option<Peer>,
    notifier: Notifier,
    thread: RefreshThread,
    /// Started once some agent has written something.
    pub unread_thread: Option<UnreadThread>,
    /// Started once some review is open.
    review_thread: Option<ReviewThread>,
    pub viewings: BTreeMap<ReviewId, Viewing>,
    elsewhere: Elsewhere,
    schedule: Schedule,
    _watch: Watch,
}

#[derive(Default)]
struct Schedule {
    running: bool,
    /// Another refresh is needed after the one that runs.
    wanted: bool,
    /// The next refresh has to look at the files too, and not only at the store.
    files_changed: bool,
    /// Counts keystrokes, so that a timer can tell whether the typing has gone on.
    keystrokes: u64,
    file_timer_is_set: bool,
    agent_timer_is_set: bool,
    /// The last refresh's warnings, which are not shown again.
    warnings: Vec<Error>,
}

impl Server {
    pub fn new(
        home: Home,
        params: &InitializeParams,
        editor: Editor,
        queue: Queue<Self>,
    ) -> Result<Self> {
        let peer = Peer::open(home.clone())?;
        let (on_file, on_done, on_store) = (queue.clone(), queue.clone(), queue.clone());
        let to_buffers = queue.part(|server| &mut server.buffers);
        Ok(Self {
            thread: RefreshThread::spawn(
                home.clone(),
                move || on_file.push(Self::file_touched),
                move |result| on_done.push(|server| server.refreshed(result)),
            ),
            _watch: wake::watch(&home, move || on_store.push(Self::store_changed)),
            buffers: Buffers::new(peer, params, editor.clone(), to_buffers.clone())?,
            view: View::default(),
            unread: UnreadList::default(),
            unread_thread: None,
            elsewhere: Elsewhere::default(),
            review_thread: None,
            viewings: BTreeMap::new(),
            published: Published::default(),
            asking: Asking::new(
                editor.clone(),
                queue.part(|server| &mut server.asking),
                to_buffers,
            ),
            forwarded: Forwarded::default(),
            origin: None,
            spare_peer: None,
            notifier: Notifier::new(editor.clone(), &queue.part(|server| &mut server.notifier)),
            schedule: Schedule::default(),
            editor,
            queue,
        })
    }

    fn store_changed(&mut self) {
        if self.buffers.peer.is_outdated()
            && let Err(error) = self.buffers.reattach()
        {
            tracing::warn!("cannot open the new store: {error}");
        }
        self.refresh();
        self.buffers.answer_requests();
    }

    /// Refreshes once typing pauses. That is sooner unless every mark has `followed` the edit.
    pub fn refresh_after_typing(&mut self, followed: bool) {
        if !followed {
            self.notifier.forget_places();
        }
        self.schedule.keystrokes += 1;
        let keystrokes = self.schedule.keystrokes;
        self.queue.push_after(
            if followed { TYPING_PAUSE } else { TYPING_PAUSE / 10 },
            move |server| {
                if server.schedule.keystrokes == keystrokes {
                    server.buffers.compare_buffers();
                    server.refresh();
                }
            },
        );
    }

    /// A watched file has changed.
    fn file_touched(&mut self) {
        if !std::mem::replace(&mut self.schedule.file_timer_is_set, true) {
            self.queue.push_after(WRITE_PAUSE, |server| {
                server.schedule.file_timer_is_set = false;
                server.refresh_files();
            });
        }
    }

    pub fn refresh_files(&mut self) {
        self.schedule.files_changed = true;
        self.refresh_unread(true);
        self.refresh_reviews(true, None);
        self.refresh();
    }

    pub fn refresh(&mut self) {
        self.schedule.wanted = self.schedule.running;
        if !self.schedule.running {
            self.buffers
                .documents
                .values_mut()
                .for_each(|document| document.typed_during_refresh = Some(Vec::new()));
            let files_changed = std::mem::take(&mut self.schedule.files_changed);
            self.schedule.running = self.thread.start(self.buffers.snapshot(), files_changed);
        }
        self.refresh_unread(false);
        self.refresh_reviews(false, None);
    }

    fn refresh_unread(&mut self, files_changed: bool) {
        if self.unread_thread.is_none()
            && self.buffers.peer.unread().revision().is_ok_and(|it| it > 0)
        {
            let (on_file, on_traced) = (self.queue.clone(), self.queue.clone());
            let spawned = UnreadThread::spawn(
                move || on_file.push(Self::file_touched),
                move |result| on_traced.push(|server| server.show_unread(result)),
            );
            self.unread_thread = Some(spawned);
        }
        self.unread_thread.iter().for_each(|it| it.request(self.buffers.snapshot(), files_changed));
    }

    /// Counts what is unread in the work trees that the editor is not shown.
    fn count_elsewhere(&mut self, files_changed: bool) {
        if self.elsewhere.thread.is_none()
            && self.unread_thread.is_some()
            && self.view.inbox.len() > 1
        {
            let (on_file, on_traced) = (self.queue.clone(), self.queue.clone());
            let spawned = UnreadThread::spawn(
                move || on_file.push(|server| server.count_elsewhere(true)),
                move |result| {
                    on_traced.push(|server| {
                        server.elsewhere.update(result);
                        server.tell_inbox();
                    });
                },
            );
            self.elsewhere.thread = Some(spawned);
        }
        if let Some(thread) = &self.elsewhere.thread {
            thread.request(
                Elsewhere::snapshot(&self.view.inbox, &self.buffers.snapshot()),
                files_changed,
            );
        }
    }

    pub fn inbox(&self) -> Vec<InboxRow> {
        inbox::describe(&self.view.inbox, &self.buffers, &self.unread, &self.elsewhere)
    }

    fn tell_inbox(&mut self) {
        if !self.editor.is_plain && !self.view.inbox.is_empty() {
            let inbox = Notification::Inbox { rows: self.inbox(), mode: self.view.mode };
            self.notifier.send_if_new(None, inbox);
        }
    }

    fn show_unread(&mut self, result: Result<Traced>) {
        let Ok(Traced { files, has_decision }) = result.inspect_err(|error| {
            tracing::warn!("cannot work out what is unread: {error}");
        }) else {
            return;
        };
        self.unread.has_decision = has_decision;
        let changed =
            files.into_iter().filter_map(|(uri, file)| self.unread.set(&uri, file).then_some(uri));
        let changed = Vec::from_iter(changed);
        if !changed.is_empty() {
            changed.iter().for_each(|uri| {
                self.published.publish(&self.buffers, &self.view, &self.unread, uri)
            });
            let guests =
                self.view.inbox.iter().filter(|it| self.buffers.shows_work_tree(&it.workspace));
            self.notifier.unread_changed(&self.unread, changed, &Vec::from_iter(guests));
            self.unread.forget_if_empty();
            self.tell_inbox();
        }
    }

    /// The `waiter` is dropped once the editor has been told of the result.
    pub fn refresh_reviews(&mut self, files_changed: bool, waiter: Option<Sender<()>>) {
        let Buffers { peer, documents, .. } = &self.buffers;
        let has_page =
            || documents.values().any(|open| documented_review(&peer.home, &open.path).is_some());
        if self.review_thread.is_none()
            && (has_page() || peer.reviews().is_any_open().unwrap_or(false))
        {
            let (on_file, on_listed) = (self.queue.clone(), self.queue.clone());
            let spawned = ReviewThread::spawn(
                move || on_file.push(Self::file_touched),
                move |result, waiters| {
                    on_listed.push(|server| {
                        result.map(|listed| server.show_reviews(listed)).unwrap_or_else(|error| {
                            tracing::warn!("cannot list the reviews: {error}")
                        });
                        drop(waiters);
                    })
                },
            );
            self.review_thread = Some(spawned);
        }
        let Some(thread) = &self.review_thread else { return self.show_reviews(Listed::default()) };
        let (snapshot, viewings, waiters) =
            (self.buffers.snapshot(), self.viewings.clone(), Vec::from_iter(waiter));
        thread.request(Request { snapshot, viewings, files_changed, waiters });
    }

    fn show_reviews(&mut self, Listed { lists, written, warnings }: Listed) {
        let (mut earlier, mut changed, mut new, mut pages) =
            (std::mem::take(&mut self.unread.reviews), Vec::new(), Vec::new(), Vec::new());
        for (id, list) in lists {
            let old = earlier.remove(&id);
            if let Some(list) = &list {
                new.extend(old.is_none().then_some(id));
                changed.push((id, list.changed_since(old.as_ref())));
                pages.push(list.page_uri.clone());
            }
            self.unread.reviews.extend(list.or(old).map(|list| (id, list)));
        }
        let ended = earlier.values().flat_map(|list| list.files.keys().chain([&list.page_uri]));
        for uri in changed.iter().flat_map(|(_, uris)| uris).chain(&pages).chain(ended) {
            self.published.publish(&self.buffers, &self.view, &self.unread, uri);
        }
        self.buffers.files_written(&written.into_iter().collect());
        self.notifier.reviews_changed(&self.unread.reviews, changed, &new);
        warnings.iter().for_each(|warning| self.editor.tell(MessageType::WARNING, warning));
    }

    fn refreshed(&mut self, result: Result<Refreshed>) {
        self.schedule.running = false;
        let warnings = match result {
            Ok(Refreshed { view, written, warnings }) => {
                self.show(view);
                self.buffers.files_written(&written);
                warnings
            }
            Err(error) => vec![error],
        };
        for warning in warnings.iter().filter(|warning| !self.schedule.warnings.contains(warning)) {
            tracing::warn!("{warning}");
            self.editor.tell(MessageType::WARNING, warning);
        }
        self.schedule.warnings = warnings;
        if self.view.inbox.iter().any(|row| !row.agents.is_empty())
            && !std::mem::replace(&mut self.schedule.agent_timer_is_set, true)
        {
            self.queue.push_after(AGENT_CHECK, |server| {
                server.schedule.agent_timer_is_set = false;
                server.refresh();
            });
        }
        if self.schedule.wanted {
            self.refresh();
        }
    }

    /// Takes a refresh's view, moved along with what was typed while it was made.
    fn show(&mut self, mut view: View) {
        for (uri, document) in &mut self.buffers.documents {
            let (splices, Some(file)) =
                (document.typed_during_refresh.take(), view.files.get_mut(uri))
            else {
                continue;
            };
            let file = Arc::make_mut(file);
            match splices {
                Some(splices) => splices.iter().for_each(|splice| _ = file.follow(splice)),
                None if file.was_placed_in(&document.text.to_string()) => {}
                None => file.marks.iter_mut().for_each(Mark::lose),
            }
            file.fill_ranges(&document.text, self.editor.encoding);
        }
        let earlier = std::mem::replace(&mut self.view, view);
        self.published.publish_changes(&self.buffers, &self.view, &self.unread, &earlier);
        if self.view.is_partial {
            self.schedule.wanted = true;
        } else {
            self.notifier.notify(&self.view, &self.buffers.snapshot());
            self.count_elsewhere(false);
            self.tell_inbox();
        }
    }
}
