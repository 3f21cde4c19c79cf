//! A function as LLVM sees it, under promises that its source does not make yet.

use memssa::flow::Dominators;
use memssa::{Block, Effects, Host, Inst, Integer, Mode, Object, Origin, Pointer, ScopeInfo};
use memssa::{Site, Spaces, Tag, Target, Value};
use memssa_ir::{Global, Opcode, Ordering};
use memssa_llvm::{FunctionHost, ir_inst};

/// What the source could promise.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Promises {
    /// The parameters that are `restrict`.
    pub exclusive: Vec<u32>,
    /// The functions that only read, and always return.
    pub pure: Vec<Global>,
}

/// Describes what `host` does, and the promises besides.
pub(crate) struct Assuming<'c, 'a> {
    pub host: FunctionHost<'c, 'a>,
    pub promises: Promises,
}

impl Assuming<'_, '_> {
    pub fn is_pure(&self, inst: memssa_ir::Inst) -> bool {
        let callee = || self.host.function().call(inst)?.direct_callee(self.host.module());
        !self.promises.pure.is_empty()
            && callee().is_some_and(|it| self.promises.pure.contains(&it))
    }

    /// LLVM moves nothing across these, whatever they touch and whichever way they order.
    fn is_barrier(&self, inst: memssa_ir::Inst) -> bool {
        let data = &self.host.function()[inst];
        let is_update = matches!(data.opcode(), Opcode::AtomicRmw | Opcode::CmpXchg);
        match data.ordering() {
            None | Some(Ordering::Unordered) => false,
            Some(Ordering::Monotonic) => !is_update,
            Some(_) => true,
        }
    }
}

impl Host for Assuming<'_, '_> {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        self.host.blocks()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.host.successors(block)
    }

    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.host.instructions(block)
    }

    fn effects(&self, inst: Inst, effects: &mut Effects) {
        self.host.effects(inst, effects);
        if self.is_pure(ir_inst(inst)) {
            effects.only_reads();
        } else if self.is_barrier(ir_inst(inst)) {
            effects.add(Mode::BOTH, Target::All(Spaces::ALL));
            (effects.tag, effects.scopes) = (None, None);
        }
    }

    fn site(&self, value: Value) -> Site {
        self.host.site(value)
    }

    fn pointer(&self, value: Value) -> Pointer {
        match self.host.pointer(value) {
            Pointer::Object(Object { origin: Origin::Parameter(position), .. })
                if self.promises.exclusive.contains(&position) =>
            {
                Pointer::Object(Object::new(Origin::Exclusive(position)))
            }
            other => other,
        }
    }

    fn incoming(&self, value: Value) -> impl Iterator<Item = (Block, Value)> {
        self.host.incoming(value)
    }

    fn integer(&self, value: Value) -> (Integer, u32) {
        self.host.integer(value)
    }

    fn are_disjoint(&self, store: Inst, load: Inst, dominators: &Dominators) -> bool {
        self.host.are_disjoint(store, load, dominators)
    }

    fn dereferenceable(&self, pointer: Value) -> u64 {
        self.host.dereferenceable(pointer)
    }

    fn tag_parent(&self, tag: Tag) -> Option<Tag> {
        self.host.tag_parent(tag)
    }

    fn scopes_are_disjoint(
        &self,
        first: ScopeInfo,
        second: ScopeInfo,
        holds: impl Fn(Block) -> bool,
    ) -> bool {
        self.host.scopes_are_disjoint(first, second, holds)
    }
}
