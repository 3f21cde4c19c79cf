//! A small IR with one instruction for each thing that the alias rules know.

use alloc::vec::Vec;
use core::fmt;

use crate::{
    Block, Call, Callee, Effects, Escape, Host, Inst, Integer, Location, Mark, Mode, NoWrap,
    Object, Offset, Origin, Pointer, Site, Size, Spaces, Summaries, Summariser, Symbol, SymbolInfo,
    Tag, Target, Term, Value,
};

/// The size of every object, in bytes.
pub const OBJECT_SIZE: i64 = 32;
/// Each function has this many parameters, all pointers.
pub const PARAMETERS: usize = 2;
/// Symbols below this are variables, and the first of them is visible outside. Next comes a
/// function without a body, and then the functions of the module.
pub const VARIABLES: usize = 4;

/// An instruction, and the value of the same number.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Op {
    Parameter(u32),
    Symbol(Symbol),
    Null,
    Slot,
    Allocate,
    /// Any number from 0 to 3.
    Choose,
    Add(Value, i64),
    Step {
        base: Value,
        bytes: i64,
        index: Option<(Value, i64)>,
        in_bounds: bool,
    },
    Phi(Vec<(Block, Value)>),
    /// A phi of integers.
    Counter(Vec<(Block, Value)>),
    Select(Value, [Value; 2]),
    Load(Value, u64, Labels),
    Store(Value, u64, Labels),
    LoadPointer(Value),
    StorePointer {
        value: Value,
        to: Value,
    },
    Call(Callee, [Value; PARAMETERS]),
    Return(Value),
}

/// What a load or store promises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    /// Tags form a binary tree: the parent of `n` is `(n - 1) / 2`.
    pub tag: Option<Tag>,
    /// Accesses on opposite sides of the function's one scope do not alias within one run of it.
    pub side: Option<bool>,
}

/// One function.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The instructions by number, each with its block. Parameters and constants have none.
    pub ops: Vec<(Op, Option<Block>)>,
    /// The instructions of each block.
    pub blocks: Vec<Vec<Inst>>,
    /// The successors of each block.
    pub edges: Vec<Vec<Block>>,
    /// The block that starts the scope afresh.
    pub scope: usize,
}

/// Functions, of which the first is visible outside.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The bodies.
    pub functions: Vec<Function>,
    /// What hosts are told about them.
    pub summaries: Option<Summaries>,
}

/// A function as a host.
#[derive(Clone, Copy, Debug)]
pub struct Toy<'a> {
    /// The function.
    pub function: &'a Function,
    /// The summaries of its program, if they are to be used.
    pub summaries: Option<&'a Summaries>,
}

impl Program {
    /// The host for one function.
    #[must_use]
    pub fn host(&self, function: usize) -> Toy<'_> {
        Toy { function: &self.functions[function], summaries: self.summaries.as_ref() }
    }

    /// Works out the summaries.
    pub fn summarise(&mut self) {
        let mut summariser = Summariser::default();
        let variables = (0..VARIABLES).map(|index| SymbolInfo {
            exposed: index == 0,
            initial_pointers: Some(Vec::new()),
            ..SymbolInfo::default()
        });
        let functions = (0..self.functions.len()).map(|index| SymbolInfo {
            facts: Some(summariser.facts(&self.host(index))),
            replaceable: false,
            pointer_parameters: (1 << PARAMETERS) - 1,
            exposed: index == 0,
            ..SymbolInfo::default()
        });
        self.summaries =
            Some(Summaries::solve(variables.chain([SymbolInfo::default()]).chain(functions)));
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, function) in self.functions.iter().enumerate() {
            writeln!(f, "function {number}, scope in block{}", function.scope)?;
            let mut last = None;
            for (index, (op, block)) in function.ops.iter().enumerate() {
                if let Some(block) = block.filter(|&block| last.replace(block) != Some(block)) {
                    writeln!(f, " {block:?}:")?;
                }
                writeln!(f, "  {index} = {op:?}")?;
            }
            writeln!(f, " edges {:?}", function.edges.iter().enumerate().collect::<Vec<_>>())?;
        }
        Ok(())
    }
}

impl Toy<'_> {
    fn op(&self, index: usize) -> &Op {
        &self.function.ops[index].0
    }
}

impl Host for Toy<'_> {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        (0..self.function.blocks.len()).map(Block::new)
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.function.edges[block.index()].iter().copied()
    }

    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.function.blocks[block.index()].iter().copied()
    }

    fn effects(&self, inst: Inst, effects: &mut Effects) {
        let mut access = |mode, pointer, size, labels: Labels, moved| {
            effects.add(mode, Location::new(pointer, Size::Exactly(size)));
            (effects.tag, effects.mark) = (labels.tag, labels.side.map(|side| Mark(side.into())));
            effects.moves_pointer = moved;
        };
        let result = Value::new(inst.index());
        match *self.op(inst.index()) {
            Op::Load(pointer, size, labels) => access(Mode::READ, pointer, size, labels, None),
            Op::Store(pointer, size, labels) => access(Mode::WRITE, pointer, size, labels, None),
            Op::LoadPointer(from) => access(Mode::READ, from, 4, Labels::default(), Some(result)),
            Op::StorePointer { value, to } => {
                access(Mode::WRITE, to, 4, Labels::default(), Some(value))
            }
            Op::Call(callee, arguments) => {
                for (position, argument) in (0..).zip(arguments) {
                    effects.argument(position, Mode::BOTH, Location::new(argument, Size::Anywhere));
                }
                effects.add(Mode::BOTH, Target::Shared(Spaces::ALL));
                effects.call = Some(Call { callee, result: Some(result), catches: false });
            }
            _ => {}
        }
    }

    fn site(&self, value: Value) -> Site {
        match self.function.ops[value.index()] {
            (Op::Phi(_) | Op::Counter(_), Some(block)) => Site::Entry(block),
            (_, Some(block)) => Site::Inst(Inst::new(value.index()), block),
            (_, None) => Site::Outside,
        }
    }

    fn pointer(&self, value: Value) -> Pointer {
        let sized = |origin| {
            Pointer::Object(Object { size: Some(OBJECT_SIZE as u64), ..Object::new(origin) })
        };
        match *self.op(value.index()) {
            Op::Parameter(position) => Pointer::Object(Object::new(Origin::Parameter(position))),
            Op::Null => Pointer::Object(Object::new(Origin::Nowhere)),
            Op::Symbol(symbol) => sized(Origin::Global(symbol)),
            Op::Slot => sized(Origin::Stack),
            Op::Allocate => sized(Origin::Heap),
            Op::Step { base, bytes, index, in_bounds } => {
                let terms = index.map(|(index, scale)| Term { index, scale, non_negative: false });
                Pointer::Offset(Offset {
                    base,
                    bytes,
                    terms: terms.into_iter().collect(),
                    bits: 64,
                    in_bounds,
                })
            }
            Op::Phi(_) => Pointer::Phi,
            Op::Select(condition, arms) => Pointer::Select { condition, arms },
            Op::LoadPointer(from) => Pointer::Loaded { from },
            _ => Pointer::Opaque,
        }
    }

    fn incoming(&self, value: Value) -> impl Iterator<Item = (Block, Value)> {
        match self.op(value.index()) {
            Op::Phi(inputs) => inputs.iter().copied(),
            _ => [].iter().copied(),
        }
    }

    fn integer(&self, value: Value) -> (Integer, u32) {
        let integer = match *self.op(value.index()) {
            Op::Choose => Integer::Between(0, 3),
            Op::Add(operand, constant) => {
                Integer::Add(operand, constant, NoWrap { signed: true, unsigned: false })
            }
            _ => Integer::ANY,
        };
        (integer, 64)
    }

    fn escapes(&self, inst: Inst, mut report: impl FnMut(Escape)) {
        match *self.op(inst.index()) {
            Op::StorePointer { value, to } => report(Escape::Stored { value, to }),
            Op::Return(value) => report(Escape::Returned(Some(value))),
            Op::Call(callee, arguments) => {
                (0..).zip(arguments).for_each(|(position, value)| {
                    report(Escape::Passed { value, callee, position })
                });
            }
            _ => {}
        }
    }

    fn tag_parent(&self, tag: Tag) -> Option<Tag> {
        tag.index().checked_sub(1).map(|index| Tag::new(index / 2))
    }

    fn never_alias(&self, first: Mark, second: Mark, holds: impl Fn(Block) -> bool) -> bool {
        first != second && holds(Block::new(self.function.scope))
    }

    fn summaries(&self) -> Option<&Summaries> {
        self.summaries
    }
}
