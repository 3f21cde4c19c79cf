//! A host that says all that it can, less what it is told to leave out or to get wrong.

use memssa::testing::{CONSTANT, Function, OBJECT_SIZE, Op, Toy};
use memssa::{
    Block, Capture, Control, Effects, Host, Inst, Integer, Object, Origin, Pointer, Role,
    ScopeInfo, Site, Spaces, Summaries, Symbol, Tag, Value,
};

use crate::mistakes::Flaw;

macro_rules! statements {
    ($($name:ident)*) => {
        /// Something that a host may leave out.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Optional { $($name),* }

        pub const OPTIONAL: &[Optional] = &[$(Optional::$name),*];
    };
}

statements! {
    // The fields of `Effects`. The orderings are effects on memory, which a host must name.
    Control Capture Class Tag Scopes Fence NeverReturns Invariant InvariantGroup Deterministic
    MayBeFreedBy LeastRole AffectsOthers DisablesLicm Deoptimizes
    // Its methods.
    Load Store Fill Copy Discard Compute Call Returns Operands Operand Passes
    // The methods of `Host`.
    Pointer Integer Incoming TagParent ScopesAreDisjoint Summaries
    // The capabilities.
    Phis Motion Conversion FlowEdits Folding Slots Behaviour
}

#[derive(Clone, Default)]
pub struct Subject {
    pub function: Function,
    pub summaries: Option<Summaries>,
    pub omitted: Vec<Optional>,
    pub flaw: Option<Flaw>,
    pub removed: Vec<Block>,
    /// The loads that keep their bytes apart.
    pub split: Vec<Value>,
    /// The slots that the passes have added, and how much of each they have asked for.
    pub sizes: Vec<(Value, u64)>,
}

impl Subject {
    pub fn toy(&self) -> Toy<'_> {
        Toy { function: &self.function, summaries: None }
    }

    pub fn op(&self, index: usize) -> &Op {
        &self.function.ops[index].0
    }

    pub fn operands(&self, index: usize) -> Vec<Value> {
        self.op(index).clone().operands().into_iter().map(|it| *it.0).collect()
    }

    pub fn has(&self, optional: Optional) -> bool {
        !self.omitted.contains(&optional)
    }

    /// Describes `inst` by its memory and the given operands alone.
    pub fn describe_plainly(&self, inst: Inst, operands: Vec<Value>, effects: &mut Effects) {
        let (op, full) = (self.op(inst.index()), Effects::of(&self.toy(), inst));
        op.accesses().into_iter().for_each(|(mode, at)| effects.add(mode, at));
        if matches!(op, Op::Call(..)) {
            effects.shared(Spaces::ALL, Spaces::ALL);
        }
        effects.operands(operands);
        (effects.control, effects.invariant) = (full.control, full.invariant);
        (effects.class, effects.tag, effects.scopes) = (full.class, full.tag, full.scopes);
    }

    /// The statements that the core's host does not make.
    fn add_hints(&self, inst: Inst, effects: &mut Effects) {
        match *self.op(inst.index()) {
            Op::Load(pointer, ..) if effects.invariant => effects.invariant_group = Some(pointer),
            Op::Load(.., labels) | Op::Store(.., labels) if labels.is_linear => {
                effects.may_be_freed_by = Some(Spaces::NONE)
            }
            Op::Load(..) => effects.may_be_freed_by = Some(Spaces::MAIN),
            Op::Check(_) => effects.least_role = Some([Role::Use, Role::Def][inst.index() % 2]),
            Op::Branch(_) => effects.disables_licm = inst.index().is_multiple_of(4),
            Op::Discard(_) => effects.affects_others = true,
            Op::Abort => effects.deoptimizes = inst.index().is_multiple_of(4),
            _ => {}
        }
    }
}

impl Host for Subject {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        (0..self.function.blocks.len()).map(Block::new).filter(|it| !self.removed.contains(it))
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        let edges = &self.function.edges[block.index()];
        edges.iter().copied().skip(usize::from(self.flaw == Some(Flaw::Edge) && edges.len() > 1))
    }

    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        let mut insts = self.function.blocks[block.index()].clone();
        self.flaw.inspect(|flaw| flaw.instructions(self, &mut insts));
        insts.into_iter()
    }

    fn effects(&self, inst: Inst, effects: &mut Effects) {
        if self.flaw.is_some_and(|flaw| flaw.effects(self, inst, effects)) {
            return;
        }
        let method = match self.op(inst.index()) {
            Op::Load(..) | Op::LoadPointer(_) => Optional::Load,
            Op::Store(..) | Op::StorePointer { .. } => Optional::Store,
            Op::Fill(..) => Optional::Fill,
            Op::Copy(..) => Optional::Copy,
            Op::Discard(_) => Optional::Discard,
            Op::Call(..) => Optional::Call,
            Op::Return(_) => Optional::Returns,
            Op::Phi(_) | Op::Counter(_) => Optional::Passes,
            Op::Print(_) | Op::Check(_) | Op::Branch(_) => Optional::Operand,
            Op::Slot | Op::Allocate | Op::Choose | Op::Fence | Op::Abort => Optional::Operands,
            _ => Optional::Compute,
        };
        if self.has(method) || method == Optional::Operands {
            self.toy().effects(inst, effects);
        } else {
            self.describe_plainly(inst, self.operands(inst.index()), effects);
        }
        if !self.has(Optional::Operands) && !self.has(method) {
            effects.leaks_everything();
        }
        self.add_hints(inst, effects);
        for omitted in &self.omitted {
            match omitted {
                Optional::Control => effects.control = Control::default(),
                Optional::Capture => effects.capture = Capture::default(),
                Optional::Class => effects.class = None,
                Optional::Tag => effects.tag = None,
                Optional::Scopes => effects.scopes = None,
                Optional::Fence => effects.fence = false,
                Optional::NeverReturns => effects.never_returns = false,
                Optional::Invariant => effects.invariant = false,
                Optional::InvariantGroup => effects.invariant_group = None,
                Optional::Deterministic => effects.deterministic = false,
                Optional::MayBeFreedBy => effects.may_be_freed_by = None,
                Optional::LeastRole => effects.least_role = None,
                Optional::AffectsOthers => effects.affects_others = false,
                Optional::DisablesLicm => effects.disables_licm = false,
                Optional::Deoptimizes => effects.deoptimizes = false,
                _ => {}
            }
        }
    }

    fn site(&self, value: Value) -> Site {
        let site = self.toy().site(value);
        self.flaw.map_or(site, |flaw| flaw.site(self.op(value.index()), site))
    }

    fn pointer(&self, value: Value) -> Pointer {
        match self.toy().pointer(value) {
            _ if !self.has(Optional::Pointer) => Pointer::Opaque,
            Pointer::Object(object) if object.origin == Origin::Global(Symbol::new(CONSTANT)) => {
                Pointer::Object(Object { constant: true, ..object })
            }
            Pointer::Offset(mut offset) if self.flaw == Some(Flaw::Offset) => {
                offset.bytes *= 2;
                Pointer::Offset(offset)
            }
            Pointer::Select { .. } if self.flaw == Some(Flaw::Base) => {
                Pointer::Within(Value::new(self.function.ops.len() - 1))
            }
            pointer => pointer,
        }
    }

    fn integer(&self, value: Value) -> (Integer, u32) {
        match self.toy().integer(value) {
            _ if !self.has(Optional::Integer) => (Integer::ANY, 64),
            (Integer::Between(0, 3), bits) if self.flaw == Some(Flaw::Range) => {
                (Integer::Between(0, 2), bits)
            }
            (integer, _) if self.flaw == Some(Flaw::Width) => (integer, 0),
            integer => integer,
        }
    }

    fn incoming(&self, phi: Value) -> impl Iterator<Item = (Block, Value)> {
        let mut inputs =
            Vec::from_iter(self.toy().incoming(phi).filter(|_| self.has(Optional::Incoming)));
        self.flaw.inspect(|flaw| flaw.incoming(&mut inputs));
        inputs.into_iter()
    }

    fn dereferenceable(&self, _: Value) -> u64 {
        if self.flaw == Some(Flaw::Dereferenceable) { OBJECT_SIZE as u64 + 1 } else { 0 }
    }

    fn tag_parent(&self, tag: Tag) -> Option<Tag> {
        self.toy().tag_parent(tag).filter(|_| self.has(Optional::TagParent))
    }

    fn scopes_are_disjoint(
        &self,
        first: ScopeInfo,
        second: ScopeInfo,
        holds: impl Fn(Block) -> bool,
    ) -> bool {
        self.has(Optional::ScopesAreDisjoint)
            && self.toy().scopes_are_disjoint(first, second, holds)
    }

    fn summaries(&self) -> Option<&Summaries> {
        self.summaries.as_ref()
    }
}
