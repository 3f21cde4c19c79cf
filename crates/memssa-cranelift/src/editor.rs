//! A Cranelift function as an [`Editor`] that can move accesses.
//!
//! An access that moves or stands for another keeps only the flags that are still true.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{self, Endianness, Function, InstBuilder, Opcode};
use cranelift_codegen::packed_option::PackedOption;
use memssa::{Inst, Value};
use memssa_passes::{
    Capabilities, Editor, Effort, Execution, Motion, NewAccess, Position, Reason, Weakened,
};

use crate::access::Access;
use crate::addresses::Name;
use crate::edges::unshare_tables;
use crate::flags::{is_movable, set_flags, shared_flags};
use crate::host::{FunctionHost, inst_id, ir_block, ir_inst};

/// The most moves that new parameters may add for the sake of one load: one for each edge.
pub(crate) const MAX_NEW_ARGUMENTS: usize = 24;
/// A block with this many parameters gets no more, for they would not find registers.
pub(crate) const MAX_PARAMETERS: usize = 12;

/// What only the passes need.
#[derive(Clone, Debug, Default)]
pub(crate) struct Editing {
    /// The byte order of accesses that name none.
    pub native: Option<Endianness>,
    /// No call makes memory unreadable.
    pub memory_lasts: bool,
    /// Many accesses may trap, and few others are there.
    pub most_trap: bool,
    pub is_arithmetic: SecondaryMap<ir::Inst, bool>,
    /// Arithmetic is not listed, and is described only on demand. No pointer may escape there.
    pub omits_arithmetic: bool,
    /// The values that the address of a `can_move` load is computed from, whose loads must stay.
    pub pinned: EntitySet<ir::Value>,
    /// The region that each store had, if it had to lose it.
    pub dropped_regions: SecondaryMap<ir::Inst, Option<ir::AliasRegion>>,
    /// Cranelift has no use lists. A replaced value becomes an alias once its definition is removed.
    pub replaced: SecondaryMap<ir::Value, PackedOption<ir::Value>>,
}

pub(crate) fn real(value: Value) -> ir::Value {
    let Name::Real(value) = Name::of(value) else { panic!("{value:?} is a made-up address") };
    value
}

impl<'f> FunctionHost<&'f mut Function> {
    /// A host for the passes. `native` is the byte order of accesses that name none, if it is known.
    ///
    /// A store loses its alias region here if an access without one can follow it, because
    /// Cranelift's optimiser would not connect the two.
    pub fn for_editing(function: &'f mut Function, native: Option<Endianness>) -> Self {
        unshare_tables(function);
        let mut host = Self::new(function);
        host.editing.native = native;
        host.prepare();
        host
    }

    /// A cursor at `position`, for instructions that stand for `origin`.
    pub(crate) fn cursor(&mut self, position: Position, origin: Inst) -> FuncCursor<'_> {
        let location = self.function.srcloc(ir_inst(origin));
        let at = FuncCursor::new(self.function).with_srcloc(location);
        match position {
            Position::Start(block) => at.at_first_inst(ir_block(block)),
            Position::Before(inst) => at.at_inst(ir_inst(inst)),
            Position::End(block) => at.at_last_inst(ir_block(block)),
        }
    }
}

impl Editor for FunctionHost<&mut Function> {
    const CAPABILITIES: Capabilities<Self> =
        Capabilities::NONE.with_phis().with_motion().with_conversion().with_flow_edits();

    /// Cranelift's own optimiser follows, and a second round would double our time for little.
    const EFFORT: Effort =
        Effort { rounds: 1, edges: MAX_NEW_ARGUMENTS, numbers_all_values: false, ..Effort::FULL };

    fn replace_uses(&mut self, old: Value, new: Value) {
        self.editing.replaced[real(old)] = real(new).into();
    }

    fn remove(&mut self, inst: Inst) {
        self.function.layout.remove_inst(ir_inst(inst));
        if let &[old] = self.function.dfg.inst_results(ir_inst(inst))
            && let Some(new) = self.editing.replaced[old].expand()
        {
            self.function.dfg.clear_results(ir_inst(inst));
            self.function.dfg.change_to_alias(old, new);
        }
    }

    fn weaken(&mut self, inst: Inst, reason: Reason) -> Weakened {
        let flags = |inst| self.access(ir_inst(inst)).map(|it| it.flags);
        let other = match reason {
            Reason::Merges(other) => flags(other),
            // `aligned` and `readonly` may have rested on a condition that no longer guards it.
            Reason::Moves(Execution::Speculative) => flags(inst).filter(|&it| !is_movable(it)),
            _ => None,
        };
        if let Some((ours, theirs)) = other.and_then(|other| Some((flags(inst)?, other))) {
            set_flags(self.function, ir_inst(inst), shared_flags(ours, theirs));
        }
        Weakened::Locally
    }
}

impl Motion for FunctionHost<&mut Function> {
    fn can_speculate(&self, inst: Inst) -> bool {
        match self.access(ir_inst(inst)) {
            Some(it) => is_movable(it.flags) || it.is_in_slot(self.function),
            // A guard against speculation must stay behind its branch.
            None => self.function.dfg.insts[ir_inst(inst)].opcode() != Opcode::SelectSpectreGuard,
        }
    }

    fn move_to(&mut self, inst: Inst, position: Position) -> bool {
        self.function.layout.remove_inst(ir_inst(inst));
        self.cursor(position, inst).insert_inst(ir_inst(inst));
        true
    }

    fn insert_access(&mut self, like: &[Inst], new: NewAccess, position: Position) -> Option<Inst> {
        let Access { mut flags, address, offset, memory, region, .. } =
            self.access(ir_inst(*like.first()?))?;
        for &other in like {
            let is_whole = |it: &Access| matches!(it.opcode, Opcode::Load | Opcode::Store);
            flags = shared_flags(flags, self.access(ir_inst(other)).filter(is_whole)?.flags);
        }
        // If none of `like` runs, the bytes may be another region's.
        let keeps_region = new.execution == Execution::Guaranteed || region.is_none();
        // A pointer into the heap is an index, and no address.
        let keeps_base = new.pointer.is_none() || self.heap.is_none();
        (flags.notrap() && keeps_region && keeps_base).then_some(())?;
        let (address, mut at) = (new.pointer.map_or(address, real), self.cursor(position, like[0]));
        match new.stored {
            Some(value) => _ = at.ins().store(flags, real(value), address, offset),
            None => _ = at.ins().load(memory, flags, address, offset),
        }
        at.prev_inst().map(inst_id)
    }
}
