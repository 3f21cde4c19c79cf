//! Removes copies. Readers first go to the source of a copy where that is unchanged, and then the
//! two sides of a copy are merged where they never hold different values that both matter.

mod forward;
mod interference;
mod merge;

use alloc::vec::Vec;

use memssa::Action;

use crate::editor::Editor;
use crate::rewriter::Rewriter;
use crate::slots::Frame;

/// Each kind of edit can make way for the other.
const MAX_ROUNDS: usize = 3;

pub(crate) fn run<E: Editor>(rewriter: &mut Rewriter<E>) {
    for _ in 0..MAX_ROUNDS.min(rewriter.effort.rounds) {
        let (function, before) = (rewriter.function(), rewriter.report);
        let accesses = function.graph.all().filter_map(|it| function.graph.kind(it).inst());
        let is_copy =
            |&it: &_| matches!(function.action(it), Action::Copy { .. }) && function.continues(it);
        let mut copies: Vec<_> = accesses.filter(is_copy).collect();
        // A second return from `setjmp` takes an edge that the flow graph does not have.
        if copies.is_empty() || function.calls_setjmp() {
            return;
        }
        let Some(mut frame) = Frame::new(rewriter) else { return };
        forward::run(&mut frame, &mut copies);
        merge::run(&mut frame, &copies);
        rewriter.rebuild();
        if rewriter.report == before {
            break;
        }
    }
}
