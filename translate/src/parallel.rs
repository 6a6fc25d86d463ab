//! Work on several threads, with results in the order of the input. No thread outlives the call, as a preloaded library
//! must not own any.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

pub(crate) fn map<T: Sync, R: Send>(jobs: usize, items: &[T], work: impl Fn(usize, &T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        claimed.map_while(|n| Some((n, work(n, items.get(n)?)))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        // If the system has no more threads to give, the others do that share.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, worker).ok();
        let helpers: Vec<_> = (1..jobs.min(items.len())).map_while(spawn).collect();
        let mut results = worker();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        results
    });
    results.sort_by_key(|&(n, _)| n);
    results.into_iter().map(|(_, result)| result).collect()
}
