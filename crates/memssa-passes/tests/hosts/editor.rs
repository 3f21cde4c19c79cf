//! Every capability, for the core's random programs.

use memssa::testing::{FRESH, Labels, Op, VARIABLES};
use memssa::{Block, Format, Host, Inst, Value};
use memssa_passes::{
    Behaviour, Capabilities, Content, Conversion, Converted, Editor, Execution, FlowEdits, Folding,
    Motion, NewAccess, Phis, Position, Reason, Weakened,
};

use crate::host::{Optional, Subject};

impl Subject {
    pub fn op_mut(&mut self, index: usize) -> &mut Op {
        &mut self.function.ops[index].0
    }

    pub fn block_of(&self, index: usize) -> Block {
        self.function.ops[index].1.expect("it is an instruction")
    }

    fn place(&mut self, inst: Inst, position: Position) {
        let block = match position {
            Position::Start(block) | Position::End(block) => block,
            Position::Before(next) => self.block_of(next.index()),
        };
        let insts = &self.function.blocks[block.index()];
        let at = insts.iter().position(|&it| match position {
            Position::Start(_) => !matches!(self.op(it.index()), Op::Phi(_) | Op::Counter(_)),
            Position::Before(next) => it == next,
            Position::End(_) => {
                matches!(self.op(it.index()), Op::Branch(_) | Op::Return(_) | Op::Abort)
            }
        });
        let at = at.unwrap_or(insts.len());
        self.function.blocks[block.index()].insert(at, inst);
        self.function.ops[inst.index()].1 = Some(block);
    }

    pub fn add(&mut self, op: Op, position: Option<Position>) -> Value {
        let index = self.function.ops.len();
        self.function.ops.push((op, None));
        position.into_iter().for_each(|position| self.place(Inst::new(index), position));
        Value::new(index)
    }

    fn constant(&self, bits: i64) -> Option<Value> {
        self.function.ops.iter().position(|it| it.0 == Op::Constant(bits)).map(Value::new)
    }

    fn labels(&self, inst: Inst) -> Labels {
        let (Op::Load(.., labels) | Op::Store(.., labels)) = *self.op(inst.index()) else {
            return Labels::default();
        };
        labels
    }

    fn inputs(&mut self, phi: usize) -> Option<&mut Vec<(Block, Value)>> {
        let (Op::Phi(inputs) | Op::Counter(inputs)) = self.op_mut(phi) else { return None };
        Some(inputs)
    }

    /// Drops the inputs of phis whose edges are gone.
    fn drop_inputs(&mut self) {
        let edges = self.function.edges.clone();
        for (op, block) in &mut self.function.ops {
            if let (Op::Phi(inputs) | Op::Counter(inputs), Some(block)) = (op, block) {
                inputs.retain(|input| edges[input.0.index()].contains(block));
            }
        }
    }

    /// The byte that `content` repeats.
    fn filler(&self, content: Content) -> Option<Value> {
        match content {
            Content::Part { .. } => None,
            Content::Filled(byte) => Some(byte),
            Content::Initial { object, .. } if matches!(self.op(object.index()), Op::Symbol(_)) => {
                self.constant(0)
            }
            Content::Initial { .. } | Content::Discarded => self.constant(FRESH.into()),
        }
    }

    fn must_split(&self, loaded: Value) -> bool {
        loaded.index().is_multiple_of(2)
            && matches!(self.op(loaded.index()), Op::Load(..))
            && !self.split.contains(&loaded)
    }
}

impl Editor for Subject {
    const CAPABILITIES: Capabilities<Self> = Capabilities::NONE
        .with_phis()
        .with_motion()
        .with_conversion()
        .with_flow_edits()
        .with_folding()
        .with_slots();

    fn replace_uses(&mut self, old: Value, new: Value) {
        let operands = self.function.ops.iter_mut().flat_map(|it| it.0.operands());
        operands.filter(|it| *it.0 == old).for_each(|it| *it.0 = new);
    }

    fn remove(&mut self, inst: Inst) {
        let block = self.block_of(inst.index());
        let insts = &mut self.function.blocks[block.index()];
        insts.remove(insts.iter().position(|&it| it == inst).expect("it is removed once"));
    }

    fn weaken(&mut self, inst: Inst, reason: Reason) -> Weakened {
        let kept = match reason {
            Reason::GainsUsers => return Weakened::Locally,
            Reason::SharesAddress(_) => {
                let mut pending = vec![self.operands(inst.index())[0]];
                while let Some(pointer) = pending.pop() {
                    match self.op_mut(pointer.index()) {
                        Op::Step { base, in_bounds, .. } => {
                            *in_bounds = false;
                            pending.push(*base);
                        }
                        Op::Select(_, arms) => pending.extend(*arms),
                        _ => {}
                    }
                }
                return Weakened::Values;
            }
            Reason::Merges(other) => self.labels(other),
            Reason::Moves(Execution::Guaranteed) => Labels { side: None, ..self.labels(inst) },
            Reason::Moves(Execution::Speculative) | Reason::SharesObject => Labels::default(),
        };
        if let Op::Load(.., labels) | Op::Store(.., labels) = self.op_mut(inst.index()) {
            labels.tag.take_if(|it| Some(*it) != kept.tag);
            labels.side.take_if(|it| Some(*it) != kept.side);
            labels.class.take_if(|it| Some(*it) != kept.class);
        }
        Weakened::Locally
    }

    /// Any guess at frequencies is allowed, and nothing in these programs is ever freed.
    fn behaviour(&self, inst: Inst) -> Behaviour {
        let successor = self.successors(self.block_of(inst.index())).next();
        let known = Behaviour {
            is_cold: !inst.index().is_multiple_of(4),
            rare_successor: successor,
            frees_nothing: true,
            keeps_types: true,
            ..Behaviour::default()
        };
        if self.has(Optional::Behaviour) { known } else { Behaviour::default() }
    }
}

impl Phis for Subject {
    fn add_phis(&mut self, like: Value, blocks: &[Block]) -> Option<Vec<Value>> {
        let is_integer = matches!(
            self.op(like.index()),
            Op::Constant(_)
                | Op::Choose
                | Op::Add(..)
                | Op::Multiply(..)
                | Op::Bits(..)
                | Op::Counter(_)
                | Op::Load(..)
        );
        let op = if is_integer { Op::Counter(Vec::new()) } else { Op::Phi(Vec::new()) };
        Some(blocks.iter().map(|&it| self.add(op.clone(), Some(Position::Start(it)))).collect())
    }

    fn set_inputs(&mut self, phi: Value, inputs: &[(Block, Value)]) {
        *self.inputs(phi.index()).expect("it is a phi") = inputs.to_vec();
    }

    fn remove_phi(&mut self, phi: Value) {
        self.remove(Inst::new(phi.index()));
    }
}

impl Motion for Subject {
    fn can_speculate(&self, inst: Inst) -> bool {
        self.op(inst.index()).accesses().iter().all(|(_, at)| match *self.op(at.pointer.index()) {
            Op::Symbol(symbol) => symbol.index() < VARIABLES,
            ref op => matches!(op, Op::Slot | Op::Allocate),
        })
    }

    fn move_to(&mut self, inst: Inst, position: Position) -> bool {
        // A host may refuse.
        let agrees = inst.index() % 37 != 36;
        if agrees {
            self.remove(inst);
            self.place(inst, position);
        }
        agrees
    }

    fn insert_access(&mut self, like: &[Inst], new: NewAccess, position: Position) -> Option<Inst> {
        let pointer = new.pointer.unwrap_or(self.op(like[0].index()).accesses()[0].1.pointer);
        let op = match (self.op(like[0].index()), new.stored) {
            (&(Op::Load(_, size, labels) | Op::Store(_, _, size, labels)), stored) => stored
                .map_or(Op::Load(pointer, size, labels), |it| Op::Store(pointer, it, size, labels)),
            (_, Some(value)) => Op::StorePointer { value, to: pointer },
            (_, None) => Op::LoadPointer(pointer),
        };
        let inst = Inst::new(self.add(op, Some(position)).index());
        let reasons = like.iter().map(|&other| Reason::Merges(other));
        reasons.chain([Reason::Moves(new.execution)]).for_each(|it| _ = self.weaken(inst, it));
        Some(inst)
    }
}

impl Conversion for Subject {
    fn conversion(&self, content: Content, access: Inst) -> Option<Converted> {
        let size = match *self.op(access.index()) {
            Op::Load(_, size, _) | Op::Store(_, _, size, _) => size,
            Op::Fill(..) => 1,
            _ => return None,
        };
        let is_write = !matches!(self.op(access.index()), Op::Load(..));
        Some(match (content, self.filler(content)) {
            // Writing what they happen to hold makes undefined bytes defined.
            (Content::Initial { .. } | Content::Discarded, _)
                if is_write && self.function.has_undefined_slots =>
            {
                return None;
            }
            (Content::Part { format: Format(0), .. }, _) => return None,
            (Content::Part { value, is_loaded: true, .. }, _) if self.must_split(value) => {
                Converted::AfterSplit
            }
            (_, Some(byte)) if size == 1 || Some(byte) == self.constant(0) => {
                Converted::Existing(byte)
            }
            _ => Converted::Computed,
        })
    }

    fn convert(&mut self, content: Content, load: Inst, position: Position) -> Value {
        let Op::Load(_, size, _) = *self.op(load.index()) else { panic!("it is no load") };
        let mask = u64::MAX >> (64 - 8 * size);
        let op = match (self.conversion(content, load).expect("it was offered"), content) {
            (Converted::Existing(value), _) => return value,
            (_, Content::Part { value, offset, .. }) => {
                Op::Bits(value, 8 * offset as u32, mask as i64)
            }
            _ => Op::Multiply(self.filler(content).unwrap(), (mask / 0xff) as i64),
        };
        self.add(op, Some(position))
    }

    fn split_load(&mut self, loaded: Value) -> Option<(Inst, Value)> {
        self.must_split(loaded).then_some(())?;
        let position = Some(Position::Before(Inst::new(loaded.index())));
        let load = self.add(self.op(loaded.index()).clone(), position);
        self.split.extend([loaded, load]);
        Some((Inst::new(load.index()), self.add(Op::Bits(load, 0, -1), position)))
    }
}

impl FlowEdits for Subject {
    fn split_edges(&mut self, predecessors: &[Block], block: Block) -> Option<Block> {
        let middle = Block::new(self.function.blocks.len());
        self.function.blocks.push(Vec::new());
        self.function.edges.push(vec![block]);
        for from in predecessors {
            let edges = self.function.edges[from.index()].iter_mut();
            edges.filter(|to| **to == block).for_each(|to| *to = middle);
        }
        for phi in self.function.blocks[block.index()].clone() {
            if self.inputs(phi.index()).is_some() {
                let merged = self.add(self.op(phi.index()).clone(), Some(Position::Start(middle)));
                self.inputs(phi.index())?.push((middle, merged));
            }
        }
        self.drop_inputs();
        Some(middle)
    }

    fn fold_branch(&mut self, block: Block) -> bool {
        let edges = &self.function.edges[block.index()];
        if let Some(last) = self.instructions(block).last().filter(|_| edges.len() > 1)
            && let Op::Branch(condition) = self.op(last.index())
            && let Op::Constant(bits) = *self.op(condition.index())
        {
            self.function.edges[block.index()] = vec![edges[bits as usize % edges.len()]];
            self.drop_inputs();
            return true;
        }
        false
    }

    fn remove_blocks(&mut self, blocks: &[Block]) -> bool {
        for block in blocks {
            self.function.blocks[block.index()].clear();
            self.function.edges[block.index()].clear();
        }
        self.removed.extend(blocks);
        self.drop_inputs();
        true
    }
}

impl Folding for Subject {
    fn is_unused(&self, value: Value) -> bool {
        !self.function.blocks.iter().flatten().any(|it| self.operands(it.index()).contains(&value))
    }

    fn simplify(&mut self, inst: Inst) -> Option<Value> {
        let (&Op::Multiply(operand, _) | &Op::Bits(operand, ..)) = self.op(inst.index()) else {
            return None;
        };
        let bits = match (self.op(inst.index()), self.op(operand.index())) {
            (Op::Multiply(_, factor), Op::Constant(bits)) => bits.wrapping_mul(*factor),
            (Op::Bits(_, shift, mask), Op::Constant(bits)) => bits >> shift & mask,
            _ => return None,
        };
        self.constant(bits).or_else(|| Some(self.add(Op::Constant(bits), None)))
    }

    fn trim(&mut self, inst: Inst, skip: u64, length: u64) -> bool {
        let (Op::Fill(.., bytes) | Op::Copy(_, bytes)) = self.op_mut(inst.index()) else {
            panic!("it is no fill or copy")
        };
        let start = bytes.start + skip as i64;
        *bytes = start..start + length as i64;
        true
    }
}
