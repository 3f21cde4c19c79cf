//! Accesses that may trap. Whoever handles a trap sees all that has been stored, so such an access
//! keeps every earlier store alive, and such a store must stay itself. There are two exceptions.
//!
//! ```text
//! store 1, %p    ; goes: if it would trap, the next one does, and leaves the same memory
//! store 2, %p    ; stays: the next one may trap
//! store 3, %q
//! store 4, %p    ; cannot trap, since %p has been written, and so may be dead like any other
//! store 5, %q    ; the same, so nothing can see the 4
//! store 6, %p
//! ```
//!
//! Both need [`Effects::may_be_freed_by`](memssa::Effects::may_be_freed_by), which says that
//! nothing but the state of its bytes makes an access trap.

use alloc::vec::Vec;

use memssa::{Action, CachingWalker, Control, DecomposedLocation, Inst, Spaces};

use super::events::{Effect, Event, Events};
use crate::content::stays_accessible;
use crate::editor::Editor;
use crate::function::Function;

/// An earlier store to the same bytes is looked for among this many.
const MAX_CANDIDATES: usize = 16;

/// Adds to `removals` the stores whose trap the next store repeats, and marks the accesses that
/// cannot trap. A removed store is erased at once, so that it proves nothing about later accesses.
pub(super) fn simplify<E: Editor>(
    function: &Function<E>,
    walker: &mut CachingWalker<E>,
    events: &mut Events,
    removals: &mut Vec<Inst>,
) {
    let freed_by_of = |event: &Event| match event.control {
        Control::MayTrap(_) => function.may_be_freed_by(event.inst),
        _ => None,
    };
    // A store that traps in place of a removed one must still count as one that may trap.
    let mut replacement = None;
    for index in 0..events.len() {
        let Some(freed_by) = freed_by_of(&events[index]) else { continue };
        if replacement != Some(index) && was_stored_to(function, walker, events, index, freed_by) {
            events[index].control = Control::Continues;
        } else if index + 1 < events.of_block(events[index].block).end
            && freed_by_of(&events[index + 1]).is_some()
            && trap_alike(&events[index], &events[index + 1])
        {
            events.erase(index);
            removals.push(events[index].inst);
            replacement = Some(index + 1);
        }
    }
}

/// Whether two stores trap under the same conditions and in the same way. If the second were wider,
/// it could trap where the first has stored.
fn trap_alike(first: &Event, second: &Event) -> bool {
    let (Effect::Write(ours), Effect::Write(theirs)) = (first.effect, second.effect) else {
        return false;
    };
    let covers = |whole: &DecomposedLocation, part| whole.offset_of(part).is_some();
    let is_copy = first.reads || second.reads;
    !is_copy && first.control == second.control && covers(&ours, &theirs) && covers(&theirs, &ours)
}

/// Whether a store has written the bytes of the load or store at `index` on every path to it, with
/// no write to `freed_by` since.
fn was_stored_to<E: Editor>(
    function: &Function<E>,
    walker: &mut CachingWalker<E>,
    events: &Events,
    index: usize,
    freed_by: Spaces,
) -> bool {
    let (graph, event) = (walker.graph(), &events[index]);
    let (location, access) = match (function.action(event.inst), event.access) {
        (Action::Load(it) | Action::Store(it), Some(access)) => {
            (walker.aliases().decompose(it.location), access)
        }
        _ => return false,
    };
    let nearby = events.neighbours(&location).and_then(|lists| lists.first().copied());
    let nearby = nearby.unwrap_or_default();
    let earlier = &nearby[..nearby.partition_point(|&it| (it as usize) < index)];
    let witness = earlier.iter().rev().take(MAX_CANDIDATES).find_map(|&it| {
        let Event { effect: Effect::Write(written), access: Some(store), .. } = events[it as usize]
        else {
            return None;
        };
        (written.offset_of(&location).is_some() && graph.dominates(store, access)).then_some(store)
    });
    witness.is_some_and(|witness| {
        stays_accessible(walker, &location, freed_by, witness, graph.defining_access(access))
    })
}
