//! Joins stores of zero to neighbouring bytes, as a constructor makes them, into one store. A copy of
//! a zero constant counts as such a store.
//!
//! The stores lie in a run of one block in which every access is a store to other bytes of the same
//! object, and nothing leaves the function. Their order therefore cannot be seen.

use alloc::vec::Vec;
use core::ops::Range;

use memssa::{Action, Inst, Size, Value, constant_offset};

use crate::editor::Editor;
use crate::function::Function;
use crate::rewriter::Rewriter;

/// The most bytes that one store takes over.
const MAX_BYTES: i64 = 128;

struct Store {
    inst: Inst,
    base: Value,
    bytes: Range<i64>,
    is_copy: bool,
}

pub(super) fn join<E: Editor>(rewriter: &mut Rewriter<E>) {
    let (function, _) = rewriter.analyse();
    let (mut run, mut groups) = (Vec::<Store>::new(), Vec::new());
    let blocks = function.flow().graph().blocks();
    for block in blocks.filter(|&block| function.graph.defs(block).next().is_some()) {
        for inst in function.instructions(block).filter(|&it| !function.has_no_effects(it)) {
            let store = store(&function, inst);
            if store.as_ref().map(|it| it.base) != run.first().map(|it| it.base) {
                plan(&function, &mut run, &mut groups);
            }
            run.extend(store);
        }
        plan(&function, &mut run, &mut groups);
    }
    for (stores, length) in groups {
        if rewriter.widen(stores[0], length).is_some() {
            stores.into_iter().for_each(|store| rewriter.mark_dead(store));
        }
    }
}

fn store<E: Editor>(function: &Function<E>, inst: Inst) -> Option<Store> {
    let (location, is_copy) = match function.action(inst) {
        Action::Store(store) => (store.location, false),
        Action::Copy { to, .. } if function.host.behaviour(inst).stores_zero => (to, true),
        _ => return None,
    };
    let Size::Exactly(size @ 1..) = location.size else { return None };
    let (base, offset) = constant_offset(function.host, location.pointer);
    // With small offsets, no two that differ can wrap to one address.
    let start = i32::try_from(offset.checked_add(location.offset)?).ok()?;
    let bytes = start.into()..start.checked_add(size.try_into().ok()?)?.into();
    function.continues(inst).then_some(Store { inst, base, bytes, is_copy })
}

/// Empties `run`, and adds each group of adjacent zeros in it, lowest first, with their length.
fn plan<E: Editor>(
    function: &Function<E>,
    run: &mut Vec<Store>,
    groups: &mut Vec<(Vec<Inst>, u64)>,
) {
    run.sort_unstable_by_key(|it| it.bytes.start);
    if (run.len() > 1 || run.iter().any(|it| it.is_copy))
        && run.is_sorted_by(|low, high| low.bytes.end <= high.bytes.start)
    {
        run.retain(|it| function.host.behaviour(it.inst).stores_zero);
        for mut rest in run.chunk_by(|low, high| low.bytes.end == high.bytes.start) {
            while let [first, ..] = rest {
                let length = |last: &Store| last.bytes.end - first.bytes.start;
                let count = rest.partition_point(|it| length(it) <= MAX_BYTES).max(1);
                if count > 1 || first.is_copy && length(first) <= MAX_BYTES {
                    let stores = rest[..count].iter().map(|it| it.inst).collect();
                    groups.push((stores, length(&rest[count - 1]) as u64));
                }
                rest = &rest[count..];
            }
        }
    }
    run.clear();
}
