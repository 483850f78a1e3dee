//! The way onto the loop, from any thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

type Job<State> = Box<dyn FnOnce(&mut State) + Send>;

/// Takes jobs that change the loop's state, or one part of it. They run in order.
pub struct Queue<State>(Arc<dyn Fn(Job<State>) + Send + Sync>);

impl<State> Clone for Queue<State> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<State: Send + 'static> Queue<State> {
    /// Makes the state, and starts the loop that owns it.
    pub fn start<E>(make: impl FnOnce(Self) -> Result<State, E>) -> Result<Self, E> {
        let (sender, mut jobs) = tokio::sync::mpsc::unbounded_channel::<Job<State>>();
        // The loop ends only with the process.
        let queue = Self(Arc::new(move |job| drop(sender.send(job))));
        let mut state = make(queue.clone())?;
        tokio::spawn(async move {
            while let Some(job) = jobs.recv().await {
                // The panic is in the log, and whoever waited for the job gets an error.
                let _ = catch_unwind(AssertUnwindSafe(|| job(&mut state)));
            }
        });
        Ok(queue)
    }

    /// The same queue, for code that is to reach only one part of the state.
    pub fn part<Part: 'static>(&self, part: fn(&mut State) -> &mut Part) -> Queue<Part> {
        let whole = self.clone();
        Queue(Arc::new(move |job| whole.push(move |state| job(part(state)))))
    }

    pub fn push(&self, job: impl FnOnce(&mut State) + Send + 'static) {
        (self.0)(Box::new(job));
    }

    pub fn push_after(&self, delay: Duration, job: impl FnOnce(&mut State) + Send + 'static) {
        let queue = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            queue.push(job);
        });
    }
}
