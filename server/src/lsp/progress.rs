//! Shows live runs through `$/progress`, for an editor that has no views of ours.

use std::collections::HashMap;

use countersign_builder::plans::Report;
use countersign_review::RunId;
use countersign_review::steps::StepState;
use countersign_text::visible::one_line;
use serde_json::{Value, json};
use tower_lsp_server::ls_types::{MessageType, NumberOrString};

use super::editor::Editor;
use super::queue::Queue;

pub struct Progress {
    editor: Editor,
    queue: Queue<Self>,
    bars: HashMap<RunId, Bar>,
}

enum Bar {
    /// The editor has yet to accept the token. This is the run's newest state.
    Requested(Box<Report>),
    /// With the message that was last sent.
    Shown(String),
}

impl Progress {
    pub fn new(editor: Editor, queue: Queue<Self>) -> Self {
        Self { editor, queue, bars: HashMap::new() }
    }

    pub fn update(&mut self, run: &Report) {
        let (id, (message, percentage)) = (run.id, describe(run));
        match (self.bars.get_mut(&id), run.status.is_live()) {
            (None, true) if self.editor.progress => {
                self.bars.insert(id, Bar::Requested(Box::new(run.clone())));
                let (client, queue) = (self.editor.client.clone(), self.queue.clone());
                tokio::spawn(async move {
                    let token = NumberOrString::String(token(id));
                    if client.create_work_done_progress(token).await.is_ok() {
                        queue.push(move |progress| progress.begin(id));
                    }
                });
            }
            (None, _) => {}
            (Some(Bar::Requested(newest)), _) => **newest = run.clone(),
            (Some(Bar::Shown(said)), true) if *said == message => {}
            (Some(Bar::Shown(said)), true) => {
                said.clone_from(&message);
                self.send(
                    id,
                    json!({ "kind": "report", "message": message, "percentage": percentage }),
                );
            }
            (Some(Bar::Shown(_)), false) => {
                self.bars.remove(&id);
                let summary =
                    run.summary.as_ref().map(|summary| format!(": {}", one_line(summary, 200)));
                // A run that its last decision ends must not wipe what that decision had to say,
                // such as that a file needs saving.
                if !run.is_patch {
                    self.editor.tell(
                        if run.gaps.is_empty() { MessageType::INFO } else { MessageType::WARNING },
                        format_args!("run {id} is {}{}", run.status, summary.unwrap_or_default()),
                    );
                }
                self.send(id, json!({ "kind": "end", "message": message }));
            }
        }
    }

    fn begin(&mut self, id: RunId) {
        let Some(Bar::Requested(run)) = self.bars.remove(&id) else { return };
        let (message, percentage) = describe(&run);
        let title = format!("Run {id}: {}", one_line(&run.goal, 40));
        self.send(id, json!({ "kind": "begin", "title": title, "message": message, "percentage": percentage }));
        self.bars.insert(id, Bar::Shown(message));
        // The run may have ended while the editor was being asked.
        self.update(&run);
    }

    fn send(&self, run: RunId, value: Value) {
        self.editor.output.notify("$/progress", json!({ "token": token(run), "value": value }));
    }
}

fn token(run: RunId) -> String {
    format!("countersign/{run}")
}

fn describe(run: &Report) -> (String, usize) {
    let done = run.steps.iter().filter(|step| step.state == StepState::Done).count();
    let active = run.steps.iter().zip(1..).find(|(step, _)| step.state == StepState::Active);
    let step = active.map(|(step, number)| {
        format!(", step {number} of {}: {}", run.steps.len(), one_line(&step.title, 60))
    });
    (format!("{}{}", run.standing(), step.unwrap_or_default()), done * 100 / run.steps.len().max(1))
}
