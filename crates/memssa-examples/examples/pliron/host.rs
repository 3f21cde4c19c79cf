//! A kernel as a host.

use memssa::{Block, Control, Effects, Flattened, Format, Host, Inst, Integer, Location, Nested};
use memssa::{NoWrap, Object, Offset, Origin, Pointer, Site, Size, Spaces, Symbol, Value};
use memssa_passes::{Capabilities, Editor, Folding, Motion, NewAccess, Phis, Position};
use memssa_passes::{Reason, Weakened};
use pliron::context::{Context, Ptr};
use pliron::op::Op;
use pliron::operation::Operation;
use pliron::r#type::Typed;

use crate::dialect::{
    AddOp, ArrayOp, BarrierOp, ConstantOp, ElementOp, IfOp, LoadOp, PointerType, Space, StoreOp,
    WordType,
};
use crate::shape::Shape;

pub struct Kernel<'c> {
    context: &'c mut Context,
    flat: Flattened<Ptr<Operation>, pliron::value::Value>,
}

fn spaces(space: Space) -> Spaces {
    Spaces(1 << space as u32)
}

impl<'c> Kernel<'c> {
    pub fn new(context: &'c mut Context, function: Ptr<Operation>) -> Self {
        let flat = Flattened::new(&Shape(context), function.deref(context).get_region(0));
        Self { context, flat }
    }

    fn is<T: Op>(&self, inst: Inst) -> bool {
        Operation::is_op::<T>(self.flat.op(inst), self.context)
    }

    /// The instruction that defines `value`, if it is a `T`.
    fn made_by<T: Op>(&self, value: Value) -> Option<Inst> {
        let Site::Inst(inst, _) = self.site(value) else { return None };
        self.is::<T>(inst).then_some(inst)
    }

    fn operand(&self, inst: Inst, position: usize) -> Value {
        self.flat.value(self.flat.op(inst).deref(self.context).get_operand(position))
    }

    fn result(&self, inst: Inst) -> Value {
        self.flat.value(self.flat.op(inst).deref(self.context).get_result(0))
    }

    fn operands(&self, inst: Inst) -> Vec<Value> {
        let operands = Vec::from_iter(Shape(self.context).operands(self.flat.op(inst)));
        operands.into_iter().map(|operand| self.flat.value(operand)).collect()
    }

    /// What `inst` computes, if it is arithmetic.
    fn operation(&self, inst: Inst) -> Option<memssa::Operation> {
        let (kind, constant) = match () {
            () if self.is::<AddOp>(inst) => (0, 0),
            () if self.is::<ElementOp>(inst) => (1, 0),
            () if self.is::<ConstantOp>(inst) => (2, self.constant(self.result(inst))?),
            () => return None,
        };
        Some(memssa::Operation(kind << 64 | u128::from(constant as u64)))
    }

    fn constant(&self, value: Value) -> Option<i64> {
        Shape(self.context).constant(self.flat.handle(value))
    }

    fn space(&self, pointer: Value) -> Space {
        let ty = self.flat.handle(pointer).get_type(self.context);
        ty.deref(self.context).downcast_ref::<PointerType>().expect("it is a pointer").space
    }

    fn location(&self, access: Inst) -> Location {
        let pointer = self.operand(access, 0);
        Location { spaces: spaces(self.space(pointer)), ..Location::new(pointer, Size::Exactly(4)) }
    }
}

impl Host for Kernel<'_> {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        self.flat.blocks()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.flat.successors(block)
    }

    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.flat.instructions(block)
    }

    fn site(&self, value: Value) -> Site {
        self.flat.site(value)
    }

    fn effects(&self, inst: Inst, effects: &mut Effects) {
        // Nothing in a kernel traps.
        effects.control = Control::Continues;
        if self.is::<LoadOp>(inst) {
            effects.load(self.result(inst), self.location(inst), Format(0));
        } else if self.is::<StoreOp>(inst) {
            effects.store(self.operand(inst, 1), self.location(inst), Format(0));
        } else if let Some(operation) = self.operation(inst) {
            effects.compute(self.result(inst), operation, self.operands(inst));
        } else if let Some(barrier) =
            Operation::get_op::<BarrierOp>(self.flat.op(inst), self.context)
        {
            let ordered = barrier.get_attr_gpu_space(self.context).map(|space| spaces(*space));
            (effects.acquires, effects.releases, effects.fence) = (ordered, ordered, true);
            effects.operands([]);
        } else {
            effects.operands(self.operands(inst));
        }
    }

    fn pointer(&self, value: Value) -> Pointer {
        if let Some(element) = self.made_by::<ElementOp>(value) {
            let offset = Offset::indexed(self.operand(element, 0), self.operand(element, 1), 4);
            return Pointer::Offset(Offset { in_bounds: true, ..offset });
        }
        match self.made_by::<ArrayOp>(value).map(|array| (array, self.space(value))) {
            Some((_, Space::Private)) => Pointer::Object(Object::new(Origin::Stack)),
            // Other threads reach it without being given its address.
            Some((array, _)) => {
                Pointer::Object(Object::new(Origin::Global(Symbol::new(array.index()))))
            }
            None => Pointer::Opaque,
        }
    }

    fn integer(&self, value: Value) -> (Integer, u32) {
        let sum = self.made_by::<AddOp>(value).and_then(|add| {
            let constant = self.constant(self.operand(add, 1))?;
            Some(Integer::Add(self.operand(add, 0), constant, NoWrap::default()))
        });
        (self.constant(value).map(Integer::Constant).or(sum).unwrap_or(Integer::ANY), 32)
    }
}

impl Editor for Kernel<'_> {
    const CAPABILITIES: Capabilities<Self> =
        Capabilities::NONE.with_phis().with_motion().with_folding();

    fn replace_uses(&mut self, old: Value, new: Value) {
        self.flat.handle(old).replace_all_uses_with(self.context, &self.flat.handle(new));
    }

    fn remove(&mut self, inst: Inst) {
        Operation::erase(self.flat.op(inst), self.context);
        self.flat.remove(inst);
    }

    /// The dialect has no flags to drop.
    fn weaken(&mut self, _: Inst, _: Reason) -> Weakened {
        Weakened::Locally
    }
}

/// A phi after an `if` is a new result of it. This dialect's loops carry no values.
impl Phis for Kernel<'_> {
    fn add_phis(&mut self, _: Value, blocks: &[Block]) -> Option<Vec<Value>> {
        let branch = |&block| self.flat.follows(block).filter(|&op| self.is::<IfOp>(op));
        let branches: Vec<_> = blocks.iter().map(branch).collect::<Option<_>>()?;
        let add = |(branch, &block)| {
            let (op, ty) = (self.flat.op(branch), WordType::get(self.context).into());
            let position = Operation::push_result(op, self.context, ty);
            let result = op.deref(self.context).get_result(position);
            self.flat.define([result], Site::Entry(block));
            self.flat.value(result)
        };
        Some(branches.into_iter().zip(blocks).map(add).collect())
    }

    fn set_inputs(&mut self, _: Value, inputs: &[(Block, Value)]) {
        for &(from, value) in inputs {
            let end = self.flat.op(self.flat.last(from).expect("a region ends with a yield"));
            Operation::push_operand(end, self.context, self.flat.handle(value));
        }
    }

    /// An unused result does no harm, so it stays.
    fn remove_phi(&mut self, _: Value) {}
}

impl Motion for Kernel<'_> {
    fn can_speculate(&self, inst: Inst) -> bool {
        self.operation(inst).is_some()
    }

    fn move_to(&mut self, inst: Inst, position: Position) -> bool {
        let next = match position {
            Position::Start(block) => self.flat.instructions(block).next(),
            Position::Before(next) => Some(next),
            Position::End(block) => self.flat.last(block),
        };
        let Some(next) = next else { return false };
        let op = self.flat.op(inst);
        op.unlink(self.context);
        op.insert_before(self.context, self.flat.op(next));
        self.flat.place(&Shape(self.context), op, next);
        true
    }

    fn insert_access(&mut self, _: &[Inst], _: NewAccess, _: Position) -> Option<Inst> {
        None
    }
}

impl Folding for Kernel<'_> {
    fn is_unused(&self, value: Value) -> bool {
        !self.flat.handle(value).is_used(self.context)
    }

    fn simplify(&mut self, _: Inst) -> Option<Value> {
        None
    }

    fn trim(&mut self, _: Inst, _: u64, _: u64) -> bool {
        false
    }
}
