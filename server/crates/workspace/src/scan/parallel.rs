//! Spreads work on many files or folders over the processor's cores.

use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const MOST_THREADS: usize = 8;

/// What `work` makes of each item, in the items' order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    // Asking reads several files on Linux.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let taken = AtomicUsize::new(0);
    let share = || {
        let places = std::iter::repeat_with(|| taken.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(places.map_while(|at| Some((at, work(items.get(at)?)))))
    };
    let mut results = std::thread::scope(|scope| {
        let count = MOST_THREADS.min(*CORES).min(items.len());
        let others = Vec::from_iter((1..count).map(|_| scope.spawn(share)));
        let mut results = share();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
