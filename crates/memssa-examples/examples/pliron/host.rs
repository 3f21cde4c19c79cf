//! A kernel as a host.

use memssa::{
    Block, Effects, Escape, Flattened, Host, Inst, Integer, Location, Nested, NoWrap, Object,
    Offset, Origin, Pointer, Site, Size, Spaces, Symbol, Term, Value,
};
use memssa_passes::{Action, Control, Editor, Format, Motion, Transfer};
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
        if self.is::<LoadOp>(inst) {
            effects.read(self.location(inst));
        } else if self.is::<StoreOp>(inst) {
            effects.write(self.location(inst));
        } else if let Some(barrier) =
            Operation::get_op::<BarrierOp>(self.flat.op(inst), self.context)
        {
            let ordered = barrier.get_attr_gpu_space(self.context).map(|space| spaces(*space));
            (effects.acquires, effects.releases, effects.fence) = (ordered, ordered, true);
        }
    }

    fn pointer(&self, value: Value) -> Pointer {
        if let Some(element) = self.made_by::<ElementOp>(value) {
            let mut offset = Offset::new(self.operand(element, 0), 0);
            offset.terms.push(Term {
                index: self.operand(element, 1),
                scale: 4,
                non_negative: false,
            });
            return Pointer::Offset(offset);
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

    fn escapes(&self, inst: Inst, mut report: impl FnMut(Escape)) {
        if !(self.is::<LoadOp>(inst) || self.is::<StoreOp>(inst) || self.is::<ElementOp>(inst)) {
            self.operands(inst).for_each(|operand| report(Escape::Leaked(operand)));
        }
    }
}

impl Editor for Kernel<'_> {
    fn action(&self, inst: Inst) -> Action {
        let transfer = |value| Transfer { location: self.location(inst), value, format: Format(0) };
        let compute = |kind: u128, constant: i64| Action::Compute {
            operation: memssa_passes::Operation(kind << 64 | u128::from(constant as u64)),
            result: self.result(inst),
        };
        match () {
            () if self.is::<LoadOp>(inst) => Action::Load(transfer(self.result(inst))),
            () if self.is::<StoreOp>(inst) => Action::Store(transfer(self.operand(inst, 1))),
            () if self.is::<AddOp>(inst) => compute(0, 0),
            () if self.is::<ElementOp>(inst) => compute(1, 0),
            () if self.is::<ConstantOp>(inst) => self
                .constant(self.result(inst))
                .map_or(Action::Other, |constant| compute(2, constant)),
            () => Action::Other,
        }
    }

    fn control(&self, _: Inst) -> Control {
        Control::Continues
    }

    fn replace_uses(&mut self, old: Value, new: Value) {
        self.flat.handle(old).replace_all_uses_with(self.context, &self.flat.handle(new));
    }

    fn remove(&mut self, inst: Inst) {
        Operation::erase(self.flat.op(inst), self.context);
        self.flat.remove(inst);
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = Value> {
        let operands = Vec::from_iter(Shape(self.context).operands(self.flat.op(inst)));
        operands.into_iter().map(|operand| self.flat.value(operand))
    }

    fn is_unused(&self, value: Value) -> bool {
        matches!(self.site(value), Site::Inst(inst, _) if self.action(inst) != Action::Other)
            && !self.flat.handle(value).is_used(self.context)
    }

    fn can_speculate(&self, inst: Inst) -> bool {
        matches!(self.action(inst), Action::Compute { .. })
    }

    fn move_to(&mut self, inst: Inst, block: Block, _: Motion) -> bool {
        let Some(last) = self.flat.last(block) else { return false };
        let op = self.flat.op(inst);
        op.unlink(self.context);
        op.insert_before(self.context, self.flat.op(last));
        self.flat.place(&Shape(self.context), op, last);
        true
    }

    /// A merge after an `if` is a new result of it. This dialect's loops carry no values.
    fn allows_merges(&self, _: Inst, blocks: &[Block]) -> bool {
        blocks.iter().all(|&block| self.flat.follows(block).is_some_and(|op| self.is::<IfOp>(op)))
    }

    fn add_merge(&mut self, _: Inst, block: Block) -> Value {
        let op = self.flat.op(self.flat.follows(block).expect("the block follows an `if`"));
        let position = Operation::push_result(op, self.context, WordType::get(self.context).into());
        let result = op.deref(self.context).get_result(position);
        self.flat.define([result], Site::Entry(block));
        self.flat.value(result)
    }

    fn set_inputs(&mut self, _: Value, inputs: &[(Block, Value)]) {
        for &(from, value) in inputs {
            let end = self.flat.op(self.flat.last(from).expect("a region ends with a yield"));
            Operation::push_operand(end, self.context, self.flat.handle(value));
        }
    }
}
