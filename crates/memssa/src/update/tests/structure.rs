//! The graph after edits, against the verifier.

use alloc::vec::Vec;

use super::sketch::Sketch;
use crate::testing::Random;
use crate::{Level, MemorySsa, Placement};

fn edit_at_random(seed: u64) {
    let random = &mut Random::new(seed);
    let blocks = if random.one_in(30) { 400 } else { random.pick(&[1, 3, 5, 8, 12, 40]) };
    let mut sketch = Sketch::random(random, blocks);
    let placement = random.pick(&[Placement::Minimal, Placement::Pruned]);
    let mut ssa = MemorySsa::with_placement(&sketch, placement);
    for step in 0..50 {
        let count = random.pick(&[1, 1, 1, 1, 2, 3, 10]);
        let made: Vec<_> = (0..count).map(|_| sketch.edit(random)).collect();
        match &made[..] {
            [one] => one.clone().report(ssa.updater(&sketch)),
            all => ssa.updater(&sketch).batch(all.iter().flat_map(|made| made.clone().edits())),
        }
        let verdict = ssa.verify(&sketch, Level::Thorough);
        assert_eq!(
            verdict,
            Ok(()),
            "seed {seed}, step {step}, {placement:?}: {made:?}\n{sketch:?}"
        );
    }
}

#[test]
fn random_edits_leave_what_a_fresh_build_gives() {
    (0..2000).for_each(edit_at_random);
}
