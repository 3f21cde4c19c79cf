//! Removes a slot whose contents never leave it, whatever its indices are.
//!
//! ```text
//! %old = load %array[%i]
//! %new = add %old, 1
//! store %new, %array[%i]     ; nothing else reads the array
//! ```

use alloc::vec::Vec;
use core::cmp::Reverse;

use hashbrown::HashSet;
use memssa::{Action, Inst};

use crate::editor::Editor;
use crate::slots::{Frame, Kind, Slot};

/// The most computations that are followed for each use of the slot.
const STEPS_PER_USE: usize = 16;

pub(super) fn remove<E: Editor>(frame: &mut Frame<E>, slot: &Slot) {
    let Some(computations) = dependent_computations(frame, slot) else { return };
    let accesses = slot.uses.iter().filter(|it| !it.kind.is_marker()).map(|it| (it.inst, Some(it)));
    let mut dead: Vec<_> = accesses.chain(computations.into_iter().map(|it| (it, None))).collect();
    // Users go before what they use.
    let dominators = frame.rewriter.graph().flow().dominators();
    dead.sort_by_cached_key(|it| {
        Reverse(frame.place(it.0).map(|(block, order)| (dominators.position(block), order)))
    });
    for (inst, access) in dead {
        match access {
            Some(access) => frame.erase(access),
            None => {
                frame.rewriter.erase(inst);
                frame.rewriter.report.others_removed += 1;
            }
        }
    }
    frame.remove(slot.start);
}

/// All that is computed from the loads of `slot`, if it goes nowhere but back into the slot.
fn dependent_computations<E: Editor>(frame: &Frame<E>, slot: &Slot) -> Option<Vec<Inst>> {
    let (function, mut values) = (frame.rewriter.function(), Vec::new());
    let can_run =
        |inst| frame.place(inst).is_some_and(|it| function.flow().dominators().is_reachable(it.0));
    for access in &slot.uses {
        match access.kind {
            Kind::CopyOut | Kind::ByValue | Kind::Other(_) | Kind::Escape => return None,
            Kind::Load(load) => values.push(load.value),
            _ => {}
        }
        can_run(access.inst).then_some(())?;
    }
    let mut seen: HashSet<_> = slot.uses.iter().map(|it| it.inst).collect();
    let (mut computations, mut users) = (Vec::new(), Vec::new());
    while let Some(value) = values.pop() {
        function.uses(value, &mut users);
        for (user, _) in users.drain(..).filter(|it| seen.insert(it.0)) {
            let Action::Compute { result, .. } = frame.action(user) else { return None };
            (can_run(user) && computations.len() < STEPS_PER_USE * slot.uses.len()).then_some(())?;
            computations.push(user);
            values.push(result);
        }
    }
    Some(computations)
}
