//! pliron's regions, as [`memssa::Flattened`] wants them.

use memssa::{Nested, Route};
use pliron::basic_block::BasicBlock;
use pliron::context::{Context, Ptr};
use pliron::linked_list::ContainsLinkedList;
use pliron::operation::Operation;
use pliron::region::Region;
use pliron::value::Value;

use crate::dialect::{ConstantOp, ForOp, IfOp};

pub struct Shape<'c>(pub &'c Context);

impl Shape<'_> {
    pub fn constant(&self, value: Value) -> Option<i64> {
        let constant = Operation::get_op::<ConstantOp>(value.defining_op()?, self.0)?;
        Some(constant.get_attr_gpu_value(self.0)?.value().to_i64())
    }
}

impl Nested for Shape<'_> {
    type Region = Ptr<Region>;
    type Block = Ptr<BasicBlock>;
    type Op = Ptr<Operation>;
    type Value = Value;

    fn blocks(&self, region: Self::Region) -> impl IntoIterator<Item = Self::Block> {
        region.deref(self.0).iter(self.0)
    }

    fn arguments(&self, block: Self::Block) -> impl IntoIterator<Item = Value> {
        Vec::from_iter(block.deref(self.0).arguments())
    }

    fn operations(&self, block: Self::Block) -> impl IntoIterator<Item = Self::Op> {
        block.deref(self.0).iter(self.0)
    }

    fn operands(&self, op: Self::Op) -> impl IntoIterator<Item = Value> {
        Vec::from_iter(op.deref(self.0).operands())
    }

    fn results(&self, op: Self::Op) -> impl IntoIterator<Item = Value> {
        Vec::from_iter(op.deref(self.0).results())
    }

    fn regions(&self, op: Self::Op) -> impl IntoIterator<Item = Self::Region> {
        Vec::from_iter(op.deref(self.0).regions())
    }

    fn route(&self, op: Self::Op) -> Route {
        if Operation::is_op::<IfOp>(op, self.0) {
            Route::OneOf
        } else if Operation::is_op::<ForOp>(op, self.0) {
            // Loads can leave a loop that is certain to run.
            let count = self.constant(op.deref(self.0).get_operand(0));
            if count > Some(0) { Route::DoWhile } else { Route::While }
        } else {
            Route::Next
        }
    }
}
