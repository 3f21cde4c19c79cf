//! Keeps memory flags true under our edits, as Cranelift's own optimiser reads them.
//!
//! It runs after us, so a flag that is right only in our model would be a miscompile.

use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::{self, Function, MemFlagsData, ValueDef};

use crate::access::{Access, parts};
use crate::host::{FunctionHost, block_insts, is_arithmetic};

impl FunctionHost<&mut Function> {
    /// Goes through the function once, before the first edit.
    pub(crate) fn prepare(&mut self) {
        let (function, editing, mut movable) = (&*self.function, &mut self.editing, Vec::new());
        let (mut all, mut trapping, mut has_regions, mut lacks_region) = (0, 0, false, false);
        editing.is_arithmetic.resize(function.dfg.num_insts());
        for block in function.layout.blocks() {
            for inst in block_insts(function, block) {
                let data = &function.dfg.insts[inst];
                editing.is_arithmetic[inst] = is_arithmetic(function, data);
                let Some((opcode, flags, address, ..)) = parts(data) else { continue };
                let flags = function.dfg.mem_flags[flags];
                if is_movable(flags) && movable.last() != Some(&address) {
                    movable.push(address);
                }
                if !editing.is_arithmetic[inst] {
                    let region = flags.alias_region();
                    (all, trapping) = (all + 1, trapping + usize::from(!flags.notrap()));
                    has_regions |= region.is_some() && opcode.can_store();
                    lacks_region |= region.is_none();
                }
            }
        }
        editing.most_trap = trapping >= 4 && 3 * trapping >= 2 * all;
        self.editing.pinned = self.address_sources(movable);
        if has_regions && lacks_region {
            self.drop_unsafe_regions();
        }
    }

    /// A `can_move` load may go wherever its address is available, so the loads that give the
    /// address must be neither moved nor replaced:
    ///
    /// ```text
    /// v2 = load.i64 notrap v1                     ; null unless this block is reached
    /// v3 = load.i64 notrap readonly can_move v2
    /// ```
    fn address_sources(&self, mut pending: Vec<ir::Value>) -> EntitySet<ir::Value> {
        let (function, dfg, mut found) = (&*self.function, &self.function.dfg, EntitySet::new());
        let is_source = |inst| dfg.insts[inst].opcode().is_call() || self.access(inst).is_some();
        while let Some(value) = pending.pop().map(|it| dfg.resolve_aliases(it)) {
            match dfg.value_def(value) {
                _ if !found.insert(value) => {}
                ValueDef::Result(inst, _) if !is_source(inst) => {
                    pending.extend(dfg.inst_args(inst))
                }
                // Cranelift removes a parameter that always gets one value.
                _ => pending
                    .extend(self.edges.inputs(function, value).filter_map(|it| it.1.as_value())),
            }
        }
        found
    }

    /// Drops the region of each store that an access without one can follow. Cranelift does not
    /// connect the two, and is right only while something else stands in the way:
    ///
    /// ```text
    /// v3 = load.i32 v0
    /// store region0 v1, v2     ; v2 may be v0
    /// store v1, v9             ; if this goes, Cranelift replaces v4 with v3
    /// v4 = load.i32 v0
    /// ```
    ///
    /// Nearly any edit can remove that protection. The passes still know the region.
    fn drop_unsafe_regions(&mut self) {
        // Cranelift forgets all stores at a call, but we move accesses to stack slots across calls.
        let calls_separate = self.function.sized_stack_slots.is_empty();
        // Each block, and whether such an access can follow its end. None is visited more than twice.
        let mut pending = Vec::from_iter(self.function.layout.blocks().map(|block| (block, false)));
        let mut followed = EntitySet::new();
        while let Some((block, mut is_followed)) = pending.pop() {
            for inst in Vec::from_iter(self.function.layout.block_insts(block).rev()) {
                is_followed &=
                    !(calls_separate && self.function.dfg.insts[inst].opcode().is_call());
                let Some(Access { opcode, flags, region, .. }) = self.access(inst) else {
                    continue;
                };
                is_followed |= region.is_none();
                if is_followed && region.is_some() && opcode.can_store() {
                    self.editing.dropped_regions[inst] = region;
                    set_flags(self.function, inst, flags.with_alias_region(None));
                }
            }
            let sources =
                self.edges.sources(block).filter(|&it| is_followed && followed.insert(it));
            pending.extend(sources.map(|from| (from, true)));
        }
    }
}

/// Whether an access may run wherever its address is available.
pub(crate) fn is_movable(flags: MemFlagsData) -> bool {
    flags.notrap() && flags.can_move()
}

pub(crate) fn set_flags(function: &mut Function, inst: ir::Inst, flags: MemFlagsData) {
    let flags = function.dfg.mem_flags.insert_unchecked(flags);
    *function.dfg.insts[inst].memflags_mut().expect("an access has flags") = flags;
}

/// The flags of one access that does the work of two in the same format. It promises no alignment
/// and no constancy, which may have rested on where they stood.
pub(crate) fn shared_flags(ours: MemFlagsData, theirs: MemFlagsData) -> MemFlagsData {
    let region = ours.alias_region().filter(|&region| theirs.alias_region() == Some(region));
    let flags = MemFlagsData::new().with_alias_region(region);
    let flags = flags.with_trap_code(ours.trap_code().or(theirs.trap_code()));
    ours.explicit_endianness().map_or(flags, |order| flags.with_endianness(order))
}
