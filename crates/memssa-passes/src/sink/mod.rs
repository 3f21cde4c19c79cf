//! Moves a store down to the one successor that needs it, and out of a loop that only rare calls
//! interrupt.
//!
//! A store may pass whatever neither touches its bytes nor lets others see them. On the other
//! successors it is dead, as `dse` would find.

mod zeros;

use alloc::vec::Vec;

use memssa::{Action, Block, CachingWalker, Inst};

use crate::dse::{Events, Liveness};
use crate::editor::{Editor, Execution, Position};
use crate::function::Function;
use crate::licm::{self, Goal};
use crate::rewriter::Rewriter;

/// A store that has moved may move again.
const MAX_ROUNDS: usize = 3;
/// The most events at the end of a block that a store is moved past.
const MAX_PASSED: usize = 32;
/// A block with more successors keeps its stores.
const MAX_SUCCESSORS: usize = 8;

pub(crate) fn run<E: Editor>(rewriter: &mut Rewriter<E>) {
    licm::promote(rewriter, Goal::Sink);
    for _ in 0..MAX_ROUNDS.min(rewriter.effort.rounds) {
        let (function, mut walker) = rewriter.analyse();
        let moves = plan(&function, &mut walker);
        rewriter.defers_moves = true;
        for (store, block) in moves {
            rewriter.move_to(store, Position::Start(block), Execution::Guaranteed);
        }
        rewriter.defers_moves = false;
        if !rewriter.sweep() {
            break;
        }
    }
    // An earlier optimiser has joined those that are worth it.
    if !rewriter.effort.weighs_live_ranges && rewriter.function().capabilities.has_folding() {
        zeros::join(rewriter);
    }
}

/// The stores that can move, the last first, each with its new block.
fn plan<E: Editor>(function: &Function<E>, walker: &mut CachingWalker<E>) -> Vec<(Inst, Block)> {
    let edges = function.flow().graph();
    let branches = |block| {
        (2..=MAX_SUCCESSORS).contains(&edges.successors(block).len())
            && function.ends_plainly(block)
            && !function.is_in_huge_loop(block)
    };
    let is_store =
        |inst| matches!(function.action(inst), Action::Store(_)) && function.continues(inst);
    let has_store = |block| function.defs(block).any(is_store);
    if !edges.blocks().any(|block| branches(block) && has_store(block)) {
        return Vec::new();
    }
    let events = Events::new(function, walker);
    let (mut liveness, mut moves) = (Liveness::new(&events), Vec::new());
    for (index, inst, _, location) in events.writes() {
        let block = events[index].block;
        let later = index + 1..events.of_block(block).end;
        let may_be_dead =
            walker.aliases().is_own(&location) || events.has_overlapping_store(index, &location);
        if !(may_be_dead
            && later.len() <= MAX_PASSED
            && location.is_exact()
            && is_store(inst)
            && branches(block))
        {
            continue;
        }
        let (mut aliases, bare) = (walker.aliases(), location.without_metadata());
        let is_in_the_way = later.map(|it| &events[it]).any(|event| {
            event.control.may_leave() && aliases.outlives(&bare, block, Some(event.inst))
                || aliases.may_read(event.inst, &bare, None)
                || aliases.may_write(event.inst, &bare, None)
        });
        if is_in_the_way {
            continue;
        }
        let mut needing = edges
            .successors(block)
            .iter()
            .filter(|&&to| liveness.is_live_towards(walker, &events, index, location, to));
        if let (Some(&only), None) = (needing.next(), needing.next())
            && edges.predecessors(only).len() == 1
        {
            moves.push((inst, only));
        }
    }
    moves.reverse();
    moves
}
