//! Makes Cranelift's view of alias regions safe under our edits.
//!
//! We let an access without a region touch any bytes. Cranelift does not look for a store with a
//! region on its behalf, and is right about such code only while something else stands in the way:
//!
//! ```text
//! v3 = load.i32 v0
//! store region0 v1, v2     ; v2 may be v0
//! store v1, v9             ; if this goes, Cranelift replaces v4 with v3
//! v4 = load.i32 v0
//! ```
//!
//! Nearly any edit can remove that protection: so can forwarding a load, or showing two addresses
//! to be equal. Such stores therefore lose their region before the first edit. The passes still
//! know it.

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::Function;

use crate::access::set_flags;
use crate::scan::Scan;

/// Drops the region of each store that an access without one can follow.
pub(crate) fn drop_unsafe_regions(function: &mut Function, scan: &mut Scan) {
    if !scan.mixes_regions() {
        return;
    }
    // Cranelift forgets all stores at a call, but we move accesses to stack slots across calls.
    let calls_separate = function.sized_stack_slots.is_empty();
    // Each block, and whether such an access can follow its end. None is visited more than twice.
    let mut pending: Vec<_> = function.layout.blocks().map(|block| (block, false)).collect();
    let mut followed = EntitySet::new();
    while let Some((block, mut is_followed)) = pending.pop() {
        let mut next = function.layout.last_inst(block);
        while let Some(inst) = next {
            match scan.transfer_mut(inst) {
                Some(access) if access.form.region.is_none() => is_followed = true,
                Some(access) if is_followed && access.opcode.can_store() => {
                    access.flags.set_alias_region(None);
                    set_flags(function, inst, access.flags);
                }
                None if calls_separate && function.dfg.insts[inst].opcode().is_call() => {
                    is_followed = false;
                }
                _ => {}
            }
            next = function.layout.prev_inst(inst);
        }
        if is_followed {
            let sources = scan.edges[block].iter().map(|edge| edge.0);
            pending.extend(sources.filter(|&from| followed.insert(from)).map(|from| (from, true)));
        }
    }
}
