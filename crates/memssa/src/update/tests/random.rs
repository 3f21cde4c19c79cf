//! Random edits to random functions, against fresh builds.
//!
//! `MEMSSA_EDITS` sets the length of a run, and `MEMSSA_FIRST_SEED` where it starts.

use alloc::vec;
use alloc::vec::Vec;

use super::made::Made;
use super::sketch::Sketch;
use crate::flow::Flow;
use crate::testing::{Op, Program, Random, compare_with_fresh, random_edges};
use crate::walk::Effort;
use crate::{Block, Host, Inst, MemorySsa, Placement, Role, Walker};

#[test]
fn random_edits_leave_what_a_fresh_build_gives() {
    let setting =
        |name, default: u64| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (mut left, mut seed) = (setting("MEMSSA_EDITS", 100_000), setting("MEMSSA_FIRST_SEED", 0));
    while left > 0 {
        left = left.saturating_sub(edit_at_random(seed));
        seed += 1;
    }
}

/// Tells how many edits it has made.
fn edit_at_random(seed: u64) -> u64 {
    let random = &mut Random::new(seed);
    let mut sketch = if random.one_in(3) { Sketch::sparse(random) } else { Sketch::rich(random) };
    let placement = random.pick(&[Placement::Minimal, Placement::Pruned]);
    let mut ssa = MemorySsa::with_placement(&sketch, placement);
    ssa.cache.effort = random.pick(&[Effort::default(), Effort::Indexed]);
    // Edits to the flow or to addresses make the walker start afresh, so some runs have few or none.
    let (flow_rarity, mut edits) = (random.pick(&[2, 2, 12, usize::MAX, usize::MAX]), 0);
    let query_rarity = random.pick(&[1, 3, 12]);
    for step in 0..40 {
        let (count, before) = (random.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 8]), sketch.clone());
        let mut made: Vec<_> = (0..count).map(|_| sketch.edit(random, flow_rarity)).collect();
        let is_new =
            |inst| made.iter().any(|made| matches!(made, Made::Inserted(new, _) if *new == inst));
        let is_distant = !sketch.mend(random).into_iter().all(is_new);
        made.extend(is_distant.then_some(Made::Addresses));
        let starts_afresh = made.iter().any(|it| matches!(it, Made::Addresses | Made::Changed(..)));
        if flow_rarity == usize::MAX && starts_afresh {
            sketch = before;
            continue;
        }
        if count == 1 {
            made.iter().for_each(|made| made.clone().report(ssa.updater(&sketch)));
        } else {
            ssa.updater(&sketch).batch(made.iter().flat_map(|made| made.clone().edits()));
        }
        let verdict = compare_with_fresh(&mut ssa.clone(), &sketch);
        assert_eq!(verdict, Ok(()), "seed {seed}, step {step}: {made:?}\n{:?}", sketch.function);
        // The clone has answered everything. The original is left with answers of all ages.
        let mut walker = ssa.walker(&sketch);
        let asked = walker.graph().all().filter(|_| random.one_in(query_rarity));
        asked.for_each(|access| _ = walker.clobber(access));
        edits += count;
    }
    edits
}

impl Sketch {
    /// A function with addresses of all kinds.
    fn rich(random: &mut Random) -> Self {
        let blocks = random.pick(&[4, 8, 12, 30]);
        let mut program = Program::random(random, blocks);
        if random.one_in(2) {
            program.summarise();
        }
        Self::new(program.functions.swap_remove(0), program.summaries)
    }

    /// A function with few accesses, so that phis come and go, and sometimes with many blocks.
    fn sparse(random: &mut Random) -> Self {
        let blocks = if random.one_in(15) { 400 } else { random.pick(&[1, 3, 5, 8, 12, 40]) };
        let mut edges = random_edges(random, blocks);
        if random.one_in(2) {
            // A spine makes all reachable and the dominator tree deep.
            for (from, targets) in edges.iter_mut().enumerate().take(blocks - 1) {
                targets.truncate(usize::from(random.one_in(6)));
                targets.push(Block::new(from + 1));
            }
        }
        let mut sketch = Self::with_edges(edges);
        for _ in 0..random.pick(&[0, 2, blocks / 4]) {
            sketch.add(random.pick(&sketch.blocks), 0, random.pick(&[Role::Def, Role::Use]));
        }
        sketch
    }

    /// Mostly the like of an instruction that the function has had.
    fn random_op(&self, random: &mut Random) -> Op {
        match &self.function.ops[random.below(self.function.ops.len())].0 {
            op if !op.is_outside() && !random.one_in(8) => op.clone(),
            _ => Self::access(random.pick(&[Role::Def, Role::Use])),
        }
    }

    fn put_anywhere(&mut self, random: &mut Random, inst: Inst) -> Block {
        let block = random.pick(&self.blocks);
        let insts = &mut self.function.blocks[block.index()];
        insts.insert(random.below(insts.len() + 1), inst);
        block
    }

    fn predecessors(&self, block: Block) -> Vec<Block> {
        let edges = self.blocks().flat_map(|from| self.successors(from).map(move |to| (from, to)));
        edges.filter(|&(_, to)| to == block).map(|(from, _)| from).collect()
    }

    /// Makes one edit of any kind.
    fn edit(&mut self, random: &mut Random, flow_rarity: usize) -> Made {
        loop {
            let made = if random.one_in(flow_rarity) {
                self.edit_flow(random)
            } else {
                self.edit_inst(random)
            };
            if let Some(made) = made {
                return made;
            }
        }
    }

    fn edit_inst(&mut self, random: &mut Random) -> Option<Made> {
        if random.one_in(4) {
            let inst = self.new_inst(self.random_op(random));
            return Some(Made::Inserted(inst, self.put_anywhere(random, inst)));
        }
        let mut tries = (0..8).map(|_| random.pick(&self.blocks));
        let block = tries.find(|block| !self.function.blocks[block.index()].is_empty())?;
        let at = random.below(self.function.blocks[block.index()].len());
        let inst = self.function.blocks[block.index()][at];
        if random.one_in(5) {
            self.function.ops[inst.index()].0 = self.random_op(random);
            return Some(Made::Changed(inst, block));
        }
        self.function.blocks[block.index()].remove(at);
        let stays = random.one_in(2);
        Some(if stays {
            Made::Moved(inst, self.put_anywhere(random, inst))
        } else {
            Made::Removed(inst)
        })
    }

    fn edit_flow(&mut self, random: &mut Random) -> Option<Made> {
        let (block, entry) = (random.pick(&self.blocks), self.blocks[0]);
        let other = Some(random.pick(&self.blocks)).filter(|&other| other != entry);
        let (insts, edges) =
            (&mut self.function.blocks[block.index()], &mut self.function.edges[block.index()]);
        let edge = (!edges.is_empty()).then(|| random.below(edges.len()));
        let next = edge.map(|edge| edges[edge]);
        match random.below(20) {
            0..3 => edges.push(other?),
            3 => edges.extend(core::iter::repeat_n(next?, random.pick(&[1, 1, 1, 20]))),
            4..7 => drop(edges.remove(edge?)),
            7 => edges[edge?] = other?,
            8 | 9 => {
                let at = random.below(insts.len() + 1);
                return Some(self.split(block, at));
            }
            10..13 => {
                let mut sources = self.predecessors(next?);
                sources.retain(|&source| source == block || random.one_in(2));
                return Some(self.reroute(sources, next?));
            }
            13..16 => {
                let fits =
                    edges.len() == 1 && next != Some(block) && self.predecessors(next?).len() == 1;
                return fits.then(|| Some(self.merge(next?, block)))?;
            }
            16 if random.one_in(3) => {
                insts.truncate(random.below(insts.len() + 1));
                edges.clear();
                return Some(Made::CutShort(block));
            }
            16 => return Some(self.copy_into(next?, block, || random.one_in(3))),
            17 => {
                let flow = Flow::new(self);
                let mut dead = self.blocks.clone();
                dead.retain(|&b| !flow.dominators().is_reachable(b) && random.one_in(2));
                dead.extend(other.filter(|_| random.one_in(3)));
                return Some(self.remove_blocks(dead));
            }
            _ => {
                let mut region = vec![next?];
                for _ in 0..random.below(4) {
                    region.extend(self.successors(random.pick(&region)));
                }
                region.sort();
                region.dedup();
                return random.one_in(2).then(|| self.copy(&region, block, || random.one_in(3)));
            }
        }
        Some(Made::Edges(block))
    }
}
