//! Single behaviours, and the largest inputs.

use alloc::vec;
use alloc::vec::Vec;

use super::made::Made;
use super::sketch::Sketch;
use crate::testing::{Labels, Op};
use crate::{Access, Block, Kind, Level, MemorySsa, Placement, Role, Value};

const PLACEMENTS: [Placement; 2] = [Placement::Minimal, Placement::Pruned];

/// A function and its Memory SSA, verified after each edit.
struct Kept {
    sketch: Sketch,
    ssa: MemorySsa,
}

impl Kept {
    fn new(sketch: Sketch, placement: Placement) -> Self {
        Self { ssa: MemorySsa::with_placement(&sketch, placement), sketch }
    }

    fn edit(&mut self, edit: impl FnOnce(&mut Sketch) -> Made) {
        self.edit_unchecked(edit);
        self.sketch.mend(&mut crate::testing::Random::new(0));
        assert_eq!(self.ssa.verify(&self.sketch, Level::Thorough), Ok(()));
    }

    fn edit_unchecked(&mut self, edit: impl FnOnce(&mut Sketch) -> Made) {
        edit(&mut self.sketch).report(self.ssa.updater(&self.sketch));
    }

    fn phis(&self) -> Vec<usize> {
        let with_phi = self.sketch.blocks.iter().filter(|&&b| self.ssa.graph().phi(b).is_some());
        with_phi.map(|block| block.index()).collect()
    }
}

fn sketch(edges: &[&[usize]]) -> Sketch {
    Sketch::with_edges(
        edges.iter().map(|to| to.iter().copied().map(Block::new).collect()).collect(),
    )
}

fn insert(block: usize, at: usize, role: Role) -> impl FnOnce(&mut Sketch) -> Made {
    let block = Block::new(block);
    move |sketch| Made::Inserted(sketch.add(block, at, role), block)
}

fn remove(block: usize, at: usize) -> impl FnOnce(&mut Sketch) -> Made {
    move |sketch| Made::Removed(sketch.function.blocks[block].remove(at))
}

fn shift(from: usize, to: usize) -> impl FnOnce(&mut Sketch) -> Made {
    move |sketch| {
        let inst = sketch.function.blocks[from].remove(0);
        sketch.function.blocks[to].push(inst);
        Made::Moved(inst, Block::new(to))
    }
}

fn lead(from: usize, to: &[usize]) -> impl FnOnce(&mut Sketch) -> Made {
    move |sketch| {
        sketch.function.edges[from] = to.iter().copied().map(Block::new).collect();
        Made::Edges(Block::new(from))
    }
}

const DIAMOND: &[&[usize]] = &[&[1, 2], &[3], &[3], &[]];

#[test]
fn a_cycle_of_phis_goes_with_its_last_def() {
    let irreducible = sketch(&[&[1, 3], &[2], &[3], &[2, 4], &[]]);
    let mut kept = Kept::new(irreducible, Placement::Minimal);
    kept.edit(insert(1, 0, Role::Def));
    assert_eq!(kept.phis(), [2, 3]);
    kept.edit(remove(1, 0));
    assert_eq!(kept.phis(), []);
}

#[test]
fn an_unreachable_def_calls_for_no_phi_until_it_is_reached() {
    let mut kept = Kept::new(sketch(&[&[2], &[2], &[]]), Placement::Minimal);
    kept.edit(insert(0, 0, Role::Def));
    kept.edit(insert(1, 0, Role::Def));
    assert_eq!(kept.phis(), []);
    kept.edit(lead(0, &[1, 2]));
    assert_eq!(kept.phis(), [2]);
}

#[test]
fn a_pruned_phi_comes_and_goes_with_its_use() {
    let mut kept = Kept::new(sketch(DIAMOND), Placement::Pruned);
    kept.edit(insert(1, 0, Role::Def));
    assert_eq!(kept.phis(), []);
    kept.edit(insert(3, 0, Role::Use));
    assert_eq!(kept.phis(), [3]);
    kept.edit(remove(3, 0));
    assert_eq!(kept.phis(), []);
}

#[test]
fn a_move_keeps_its_handle_and_the_phis_that_are_still_needed() {
    let mut kept = Kept::new(sketch(DIAMOND), Placement::Minimal);
    kept.edit(insert(1, 0, Role::Def));
    let before: Vec<_> = kept.ssa.graph().all().collect();
    kept.edit(shift(1, 2));
    assert_eq!(kept.ssa.graph().all().collect::<Vec<_>>(), before);
}

#[test]
#[should_panic(expected = "has been removed")]
fn a_removed_handle_is_not_used_again() {
    let mut kept = Kept::new(sketch(DIAMOND), Placement::Minimal);
    kept.edit(insert(1, 0, Role::Def));
    let removed: Vec<Access> = kept.ssa.graph().all().collect();
    kept.edit(remove(1, 0));
    kept.edit(insert(1, 0, Role::Def));
    assert!(!removed.iter().any(|&access| kept.ssa.graph().contains(access)));
    let _: Kind = kept.ssa.graph().kind(removed[0]);
}

#[test]
#[should_panic(expected = "still leads to the removed block3")]
fn removing_a_block_that_is_still_a_target_is_refused() {
    let mut kept = Kept::new(sketch(DIAMOND), Placement::Minimal);
    kept.edit(|_| Made::BlocksRemoved(vec![Block::new(3)]));
}

#[test]
fn there_is_always_room_at_one_spot() {
    let spots: [fn(usize) -> usize; 4] =
        [|_| 0, |len| len.min(1), |len| len / 2, |len| len.max(1) - 1];
    for spot in spots {
        let mut kept = Kept::new(sketch(&[&[]]), Placement::Minimal);
        (0..600).for_each(|len| kept.edit(insert(0, spot(len), Role::Def)));
    }
}

#[test]
fn operands_are_recycled() {
    let mut kept = Kept::new(sketch(DIAMOND), Placement::Minimal);
    for _ in 0..100 {
        kept.edit(insert(1, 0, Role::Def));
        kept.edit(remove(1, 0));
    }
    assert_eq!(kept.ssa.graph().operands.len(), 3);
}

#[test]
fn every_edit_works_on_a_million_blocks_with_a_small_stack() {
    const N: usize = 1_000_000;
    let edit_chain = |placement| {
        let chain = (1..N).map(|next| vec![Block::new(next)]).chain([vec![]]);
        let mut kept = Kept::new(Sketch::with_edges(chain.collect()), placement);
        let block = Block::new;
        kept.edit_unchecked(insert(N - 1, 0, Role::Use));
        kept.edit_unchecked(insert(2, 0, Role::Def));
        kept.edit_unchecked(lead(N - 2, &[N - 1, 1]));
        kept.edit_unchecked(shift(2, N / 2));
        kept.edit_unchecked(lead(3, &[4, N - 3]));
        kept.edit_unchecked(|sketch| sketch.split(block(1), 0));
        kept.edit_unchecked(|sketch| sketch.reroute(vec![block(0), block(N - 2)], block(1)));
        kept.edit_unchecked(|sketch| sketch.reroute(vec![block(5)], block(6)));
        kept.edit_unchecked(|sketch| sketch.merge(block(8), block(7)));
        kept.edit(|sketch| sketch.copy_into(block(N / 2), block(N / 2 - 1), || false));
        assert_eq!(kept.phis(), [N - 3, N + 1]);

        let region: Vec<_> = (9..N).map(block).collect();
        kept.edit_unchecked(|sketch| sketch.copy(&region, block(0), || false));
        kept.edit_unchecked(|sketch| {
            sketch.function.edges[7].clear();
            Made::CutShort(block(7))
        });
        kept.edit_unchecked(lead(7, &[9]));
        kept.edit_unchecked(|sketch| sketch.remove_blocks(region));
        kept.edit_unchecked(|sketch| {
            let inst = sketch.function.blocks.last().expect("a copy of the exit")[0];
            sketch.function.ops[inst.index()].0 = Sketch::access(Role::Def);
            Made::Changed(inst, block(sketch.function.blocks.len() - 1))
        });
        kept.edit(|sketch| remove(sketch.function.blocks.len() - 1, 0)(sketch));
    };
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    small_stack.spawn(move || PLACEMENTS.map(edit_chain)).unwrap().join().unwrap();
}

#[test]
fn answers_survive_edits_that_cannot_affect_them() {
    let mut sketch = sketch(&[&[1], &[1, 2], &[]]);
    let add = |block: usize, op| {
        move |sketch: &mut Sketch| {
            let inst = sketch.new_inst(op);
            sketch.function.ops[inst.index()].1 = Some(Block::new(block));
            sketch.function.blocks[block].push(inst);
            Made::Inserted(inst, Block::new(block))
        }
    };
    let hoist = |sketch: &mut Sketch| {
        let inst = sketch.function.blocks[1].pop().unwrap();
        sketch.function.ops[inst.index()].1 = Some(Block::new(0));
        sketch.function.blocks[0].push(inst);
        Made::Moved(inst, Block::new(0))
    };
    let step = Op::Step { base: Value::new(0), bytes: 8, index: None, in_bounds: true };
    add(0, step.clone())(&mut sketch);
    sketch.add(Block::new(0), 1, Role::Def);
    for at in 0..10 {
        sketch.add(Block::new(2), at, Role::Use);
    }
    let mut kept = Kept::new(sketch, Placement::Minimal);
    let mut computed_after = |edit: &dyn Fn(&mut Kept)| {
        edit(&mut kept);
        let before = kept.ssa.counters().inserts;
        kept.ssa.optimize_uses(&kept.sketch);
        kept.ssa.counters().inserts - before
    };
    let store_beside = Op::Store(Value::new(1), Value::new(0), 4, Labels::default());
    assert_eq!(computed_after(&|_| {}), 10);
    // A load is asked about when it is new or has moved, and the other ten are not.
    assert_eq!(computed_after(&|kept| kept.edit(insert(1, 0, Role::Use))), 1);
    assert_eq!(computed_after(&|kept| kept.edit(hoist)), 1);
    assert_eq!(computed_after(&|kept| kept.edit(remove(0, 2))), 0);
    for op in [step, store_beside] {
        assert_eq!(computed_after(&|kept| kept.edit(add(1, op.clone()))), 0);
        assert_eq!(computed_after(&|kept| kept.edit(hoist)), 0);
        assert_eq!(computed_after(&|kept| kept.edit(remove(0, 2))), 0);
    }
    assert_eq!(computed_after(&|kept| kept.edit(insert(1, 0, Role::Def))), 10);
    assert_eq!(computed_after(&|kept| kept.edit(remove(1, 0))), 10);
}
