//! Seeded choices and flow graphs.

use alloc::vec::Vec;

use crate::handles::Block;

/// A seeded source of choices.
#[derive(Clone, Debug)]
pub struct Random(fastrand::Rng);

impl Random {
    /// The source with this seed.
    #[must_use]
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// A number below `bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0.usize(..bound)
    }

    /// True once in `times`.
    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    /// One of `items`.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

/// The successors of `count` blocks, with irreducible cycles, unreachable blocks and repeated edges.
pub fn random_edges(random: &mut Random, count: usize) -> Vec<Vec<Block>> {
    let wildness = random.pick(&[2, 4, 12]);
    let successors = |from: usize| {
        let edges = if count == 1 { 0 } else { random.pick(&[0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3]) };
        let targets = (0..edges.max(usize::from(from == 0 && count > 1))).filter_map(|_| {
            let anywhere = random.one_in(wildness);
            let target =
                if anywhere { 1 + random.below(count - 1) } else { from + 1 + random.below(3) };
            (target < count).then(|| Block::new(target))
        });
        targets.collect()
    };
    (0..count).map(successors).collect()
}
