//! Work spread over threads, with its results taken in order.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use anyhow::Result;

use crate::progress::Stage;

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
        let stage = Stage::begin(items.len());
        let next = AtomicUsize::new(0);
        let queue = Mutex::new(Queue { taken: 0, waiting: VecDeque::new(), take, outcome: Ok(()) });
        let run = || {
            let mut state = start();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(index) else { return };
                let result = work(&mut state, item);
                stage.advance();
                if !queue.lock().is_ok_and(|mut queue| queue.deliver(index, result)) {
                    return;
                }
            }
        };
        thread::scope(|scope| {
            for _ in 1..self.0.get().min(items.len()) {
                // If the system refuses a thread, the others do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, run);
            }
            run();
        });
        queue.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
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

impl<R, F: FnMut(R) -> Result<()>> Queue<R, F> {
    /// Tells whether to go on.
    fn deliver(&mut self, index: usize, result: R) -> bool {
        let place = index - self.taken;
        self.waiting.resize_with(self.waiting.len().max(place + 1), || None);
        self.waiting[place] = Some(result);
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
