//! Work spread over threads, with its results taken in order.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Scope};

use anyhow::Result;

use crate::progress::Stage;

/// How many results a thread holds back before it waits for its turn to hand them over.
const MAX_HELD: usize = 64;

/// A number of threads to work with, the calling one included.
#[derive(Clone, Copy)]
pub struct Workers(NonZero<usize>);

/// The results that wait for an earlier one.
struct Queue<R, F> {
    taken: usize,
    waiting: VecDeque<Option<R>>,
    take: F,
    outcome: Result<()>,
}

impl Workers {
    /// `count` threads, or one for each processor.
    pub fn new(count: Option<NonZero<usize>>) -> Self {
        Self(
            count.or_else(|| thread::available_parallelism().ok()).unwrap_or(NonZero::<usize>::MIN),
        )
    }

    /// Does `work` on each item, with one state from `start` for each thread. Hands each result
    /// to `take` as soon as all before it have been, and stops at the first that `take` rejects.
    pub fn for_each<'i, T: Sync, S, R: Send>(
        self,
        items: &'i [T],
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &'i T) -> R + Sync,
        take: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<()> {
        self.for_each_sized(items, |_| 0, start, work, take)
    }

    /// The same, but items of a great `size` are started first, so that none is left for the end.
    pub fn for_each_sized<'i, T: Sync, S, R: Send>(
        self,
        items: &'i [T],
        size: impl Fn(&T) -> usize,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &'i T) -> R + Sync,
        take: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<()> {
        let order = self.order(&items.iter().map(size).collect::<Vec<_>>());
        let stage = Stage::begin(items.len());
        let next = AtomicUsize::new(0);
        let queue = Mutex::new(Queue { taken: 0, waiting: VecDeque::new(), take, outcome: Ok(()) });
        let run = || {
            let (mut state, mut done) = (start(), Vec::new());
            loop {
                let item = order.get(next.fetch_add(1, Ordering::Relaxed));
                if let Some(&index) = item {
                    done.push((index, work(&mut state, &items[index])));
                    stage.advance();
                }
                // While another thread is taking results, more work is better than sleep.
                let queue = match item.is_some() && done.len() < MAX_HELD {
                    true => queue.try_lock().ok(),
                    false => queue.lock().ok(),
                };
                if queue.is_some_and(|mut queue| !queue.deliver(&mut done)) || item.is_none() {
                    return;
                }
            }
        };
        thread::scope(|scope| {
            for _ in 1..self.0.get().min(items.len()) {
                spawn_elsewhere(scope, run);
            }
            run();
        });
        queue.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
    }

    /// The items that are more than a sixteenth of a thread's share, largest first; then the rest.
    fn order(self, sizes: &[usize]) -> Vec<usize> {
        let share = sizes.iter().sum::<usize>() / self.0;
        let is_large = |&index: &usize| self.0.get() > 1 && sizes[index] > share / 16;
        let (mut order, rest): (Vec<_>, Vec<_>) = (0..sizes.len()).partition(is_large);
        order.sort_by_key(|&index| Reverse(sizes[index]));
        order.extend(rest);
        order
    }

    /// The results of `work` on each item.
    pub fn map<'i, T: Sync, S, R: Send>(
        self,
        items: &'i [T],
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &'i T) -> R + Sync,
    ) -> Vec<R> {
        self.try_map(items, start, |state, item| Ok(work(state, item)))
            .expect("no result is rejected")
    }

    /// The results of `work` on each item, or the first error among them.
    pub fn try_map<'i, T: Sync, S, R: Send>(
        self,
        items: &'i [T],
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &'i T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut results = Vec::with_capacity(items.len());
        self.for_each(items, start, work, |result| result.map(|it| results.push(it)))?;
        Ok(results)
    }
}

/// Starts a thread on another processor than the caller's. Linux may queue it behind the caller
/// for milliseconds, which is all the time that a small module takes.
fn spawn_elsewhere<'s>(scope: &'s Scope<'s, '_>, run: impl FnOnce() + Send + 's) {
    #[cfg(target_os = "linux")]
    let run = {
        use rustix::thread::{sched_getaffinity, sched_getcpu, sched_setaffinity};
        let callers = sched_getcpu();
        move || {
            if sched_getcpu() == callers
                && let Ok(all) = sched_getaffinity(None)
            {
                let mut others = all;
                others.unset(callers);
                let _ = sched_setaffinity(None, &others).and(sched_setaffinity(None, &all));
            }
            run();
        }
    };
    // If the system refuses a thread, the others do its share.
    let _ = thread::Builder::new().spawn_scoped(scope, run);
    thread::yield_now();
}

impl<R, F: FnMut(R) -> Result<()>> Queue<R, F> {
    /// Tells whether to go on.
    fn deliver(&mut self, results: &mut Vec<(usize, R)>) -> bool {
        for (index, result) in results.drain(..) {
            let place = index - self.taken;
            self.waiting.resize_with(self.waiting.len().max(place + 1), || None);
            self.waiting[place] = Some(result);
        }
        while self.outcome.is_ok()
            && let Some(result) = self.waiting.front_mut().and_then(Option::take)
        {
            self.waiting.pop_front();
            self.taken += 1;
            self.outcome = (self.take)(result);
        }
        self.outcome.is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_items_start_first_and_results_keep_their_order() {
        let sizes: Vec<_> = (0..1000).map(|it| if it % 400 == 399 { it * 9 } else { 1 }).collect();
        let workers = Workers::new(NonZero::new(3));
        assert_eq!(workers.order(&sizes)[..4], [799, 399, 0, 1]);

        let (indices, mut taken) = (Vec::from_iter(0..sizes.len()), Vec::new());
        let take = |index| {
            taken.push(index);
            anyhow::ensure!(index < 900);
            Ok(())
        };
        let outcome = workers.for_each_sized(&indices, |&it| sizes[it], || (), |(), &it| it, take);
        assert!(outcome.is_err());
        assert_eq!(taken, indices[..=900]);
    }
}
