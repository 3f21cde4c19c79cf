//! What one pass over a function finds out, so that each later question is a look into a table.

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::InstructionData::{Binary, IntCompare, Load, Unary, UnaryImm};
use cranelift_codegen::ir::{
    self, BlockCall, DebugTag, Function, Opcode, StackSlot, ValueDef, types,
};
use smallvec::SmallVec;

use crate::access::Transfer;
use crate::slots::Slots;
use crate::values::{Field, Name, definition, field, is_parameter};

/// Further fields are plain loads.
const MAX_FIELDS: usize = 16;

#[derive(Clone, Debug, Default)]
pub(crate) struct Scan {
    /// The target's byte order.
    pub native: Option<ir::Endianness>,
    transfers: Vec<Transfer>,
    /// Each instruction's position in `transfers`, plus one.
    positions: SecondaryMap<ir::Inst, u32>,
    pub fields: Vec<Field>,
    /// The instructions that an address is computed by.
    pub feeds_address: EntitySet<ir::Inst>,
    /// Those and all that are more than arithmetic, backward. The passes need see no others.
    listed: Vec<ir::Inst>,
    /// Each block's part of `listed`, until it is edited.
    pub lists: SecondaryMap<ir::Block, Option<(u32, u32)>>,
    /// The source of each edge into a block, and its position among the source's destinations.
    pub edges: SecondaryMap<ir::Block, SmallVec<[(ir::Block, u32); 2]>>,
    /// The parameters that do not get one value from each predecessor: those of the function, those
    /// that a `try_call` passes its results to, and those for which one branch has two values.
    pub unlike_phis: EntitySet<ir::Value>,
    /// Slots that a garbage collector or a debugger finds without being given their address.
    pub watched: EntitySet<StackSlot>,
    pub slots: Slots,
    /// The values that the address of a `can_move` load is computed from.
    pub anchors: EntitySet<ir::Value>,
}

impl Scan {
    /// Starts again, keeping the buffers. The passes, like Cranelift, take a load that is
    /// `readonly`, `notrap` and `can_move` for arithmetic.
    pub fn run(&mut self, function: &Function, is_for_passes: bool) {
        self.clear();
        let (dfg, layout) = (&function.dfg, &function.layout);
        self.positions.resize(dfg.num_insts());
        self.slots.find(function);
        let mut anchors = Vec::new();
        // Any instruction may let a slot escape.
        let is_listed = is_for_passes && function.sized_stack_slots.is_empty();
        // Going backward meets an address before the arithmetic that makes it.
        for block in core::iter::successors(layout.last_block(), |&it| layout.prev_block(it)) {
            let start = self.listed.len() as u32;
            for inst in layout.block_insts(block).rev() {
                let is_arithmetic = match dfg.insts[inst] {
                    UnaryImm { .. } | IntCompare { .. } => true,
                    Unary { opcode, .. } | Binary { opcode, .. } => is_pure(opcode),
                    Load { opcode, flags, arg, .. } if is_for_passes => {
                        let flags = dfg.mem_flags[flags];
                        let can_move = flags.notrap() && flags.can_move();
                        anchors.extend((can_move && !is_parameter(function, arg)).then_some(arg));
                        opcode == Opcode::Load && flags.readonly() && can_move
                    }
                    _ => false,
                };
                if !is_arithmetic {
                    self.note(function, inst);
                } else if self.feeds_address.contains(inst) {
                    dfg.inst_args(inst).iter().for_each(|&it| self.feed_address(function, it));
                } else {
                    continue;
                }
                self.listed.push(inst);
            }
            self.lists[block] = is_listed.then_some((start, self.listed.len() as u32));
            self.note_edges(function, block);
        }
        let parameters = layout.entry_block().map_or(&[][..], |entry| dfg.block_params(entry));
        self.unlike_phis.extend(parameters.iter().copied());
        self.note_anchors(function, anchors);
    }

    /// A `can_move` load may go wherever its address is available, so the loads that give the
    /// address must be neither moved nor replaced:
    ///
    /// ```text
    /// v2 = load.i64 notrap v1                     ; null unless this block is reached
    /// v3 = load.i64 notrap readonly can_move v2
    /// ```
    fn note_anchors(&mut self, function: &Function, mut pending: Vec<ir::Value>) {
        let dfg = &function.dfg;
        while let Some(value) = pending.pop().map(|it| dfg.resolve_aliases(it)) {
            if !self.anchors.insert(value) {
                continue;
            }
            match dfg.value_def(value) {
                ValueDef::Result(inst, _)
                    if self.transfer(inst).is_none() && !dfg.insts[inst].opcode().is_call() =>
                {
                    pending.extend(dfg.inst_args(inst));
                }
                // Cranelift removes a parameter that always gets one value.
                ValueDef::Param(block, number) => {
                    pending.extend(self.edges[block].iter().filter_map(|&(from, position)| {
                        let call = destinations(function, from)[position as usize];
                        call.args(&dfg.value_lists).nth(number)?.as_value()
                    }));
                }
                _ => {}
            }
        }
    }

    fn clear(&mut self) {
        self.transfers.clear();
        self.positions.clear();
        self.fields.clear();
        self.feeds_address.clear();
        self.listed.clear();
        self.lists.clear();
        self.edges.clear();
        self.unlike_phis.clear();
        self.watched.clear();
        self.anchors.clear();
    }

    #[inline]
    pub fn transfer(&self, inst: ir::Inst) -> Option<&Transfer> {
        self.transfers.get((self.positions[inst] as usize).wrapping_sub(1))
    }

    pub fn transfer_mut(&mut self, inst: ir::Inst) -> Option<&mut Transfer> {
        self.transfers.get_mut((self.positions[inst] as usize).wrapping_sub(1))
    }

    /// Whether there is a store with an alias region, and an access without one.
    pub fn mixes_regions(&self) -> bool {
        self.transfers.iter().any(|it| it.form.region.is_none())
            && self.transfers.iter().any(|it| it.form.region.is_some() && it.opcode.can_store())
    }

    /// Whether many accesses may trap, and few others are there.
    pub fn most_trap(&self) -> bool {
        let trapping = self.transfers.iter().filter(|it| !it.flags.notrap()).count();
        trapping >= 4 && 3 * trapping >= 2 * self.transfers.len()
    }

    #[inline]
    pub fn list(&self, block: ir::Block) -> Option<&[ir::Inst]> {
        self.lists[block].map(|(start, end)| &self.listed[start as usize..end as usize])
    }

    /// Takes note of an instruction that is more than arithmetic, or that has changed.
    #[inline]
    pub fn note(&mut self, function: &Function, inst: ir::Inst) {
        if let Some(mut transfer) = Transfer::of(function, inst, self.native) {
            (transfer.pointer, transfer.bytes_on) = self.shorten(function, transfer.address);
            self.transfers.push(transfer);
            self.positions[inst] = self.transfers.len() as u32;
        } else if !function.sized_stack_slots.is_empty() {
            let opcode = function.dfg.insts[inst].opcode();
            if matches!(opcode, Opcode::GetFramePointer | Opcode::GetStackPointer) {
                self.watched.extend(function.sized_stack_slots.keys());
            }
            let entries = function.dfg.user_stack_map_entries(inst).unwrap_or_default();
            self.watched.extend(entries.iter().map(|entry| entry.slot));
            self.watched.extend(function.debug_tags.get(inst).iter().filter_map(|tag| match tag {
                DebugTag::StackSlot(slot) => Some(*slot),
                DebugTag::User(_) => None,
            }));
        }
    }

    /// An address as a name and the bytes on from there. All of wasmtime's
    /// `iadd(iadd(heap, uextend x), iconst)` for one `x` get one name.
    #[inline]
    fn shorten(&mut self, function: &Function, address: ir::Value) -> (Name, i32) {
        let sum = |value| match definition(function, value) {
            Some(&Binary { opcode: Opcode::Iadd, args }) => {
                Some((args[0], definition(function, args[1])?))
            }
            _ => None,
        };
        let (mut parts, mut bytes) = (sum(address), 0);
        if let Some((rest, UnaryImm { imm, .. })) = parts
            && let Ok(constant) = i32::try_from(imm.bits())
        {
            (parts, bytes) = (sum(rest), constant);
        }
        if let Some((base, &Unary { opcode: Opcode::Uextend, arg })) = parts
            && function.dfg.value_type(arg) == types::I32
            && !self.slots.is_any_exposed
            && self.note_field(function, base) == Some(0)
        {
            self.feeds_address.extend(function.dfg.value_def(arg).inst());
            return (Name::InHeap(function.dfg.resolve_aliases(arg)), bytes);
        }
        self.feed_address(function, address);
        (Name::Real(function.dfg.resolve_aliases(address)), 0)
    }

    #[inline]
    fn feed_address(&mut self, function: &Function, value: ir::Value) {
        let Some(inst) = function.dfg.value_def(value).inst() else { return };
        if self.feeds_address.insert(inst) && function.dfg.value_type(value) == types::I64 {
            self.note_field(function, value);
        }
    }

    /// The position of the field that the 64-bit `value` is loaded from.
    #[inline]
    fn note_field(&mut self, function: &Function, value: ir::Value) -> Option<usize> {
        let field = field(function, definition(function, value)?)?;
        self.fields.iter().position(|&known| known == field).or_else(|| {
            (self.fields.len() < MAX_FIELDS && is_parameter(function, field.0)).then_some(())?;
            self.fields.push(field);
            Some(self.fields.len() - 1)
        })
    }

    fn note_edges(&mut self, function: &Function, block: ir::Block) {
        let (calls, pool) = (destinations(function, block), &function.dfg.value_lists);
        for (position, call) in (0..).zip(calls) {
            let target = call.block(pool);
            let repeated = self.edges[target].last().filter(|edge| edge.0 == block);
            let earlier = repeated.map_or(call, |edge| &calls[edge.1 as usize]);
            let arguments = call.args(pool).zip(earlier.args(pool));
            for (number, (ours, theirs)) in arguments.enumerate() {
                if ours != theirs || ours.as_value().is_none() {
                    self.unlike_phis.insert(function.dfg.block_params(target)[number]);
                }
            }
            self.edges[target].push((block, position));
        }
    }
}

#[inline]
pub(crate) fn is_pure(opcode: Opcode) -> bool {
    !opcode.can_trap() && !opcode.other_side_effects()
}

#[inline]
pub(crate) fn destinations(function: &Function, block: ir::Block) -> &[BlockCall] {
    let dfg = &function.dfg;
    function.layout.last_inst(block).map_or(&[], |last| {
        dfg.insts[last].branch_destination(&dfg.jump_tables, &dfg.exception_tables)
    })
}
