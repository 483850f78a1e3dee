//! Runs async code from blocking code, and the reverse. Neither lets unfinished work delay the
//! process's exit.

use countersign_workspace::{Context, Result};

/// Runs `work` to its end on this thread.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start the runtime")?;
    let result = runtime.block_on(work);
    // A name look-up, or a wait with nobody to answer, may still be under way.
    runtime.shutdown_background();
    result
}

/// Runs `work` on a thread of its own. Unlike one of `spawn_blocking`, no runtime waits for it.
pub async fn on_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().spawn(move || drop(sender.send(work())));
    thread.context("cannot start a thread")?;
    receiver.await.context("a thread failed")?
}
