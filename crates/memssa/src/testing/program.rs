//! A small IR with one instruction for each thing that the alias rules know.

use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use crate::{
    Argument, Block, Call, Callee, Capture, Class, Control, Effects, Facts, Format, Host, Inst,
    Integer, Location, Mode, NoWrap, Object, Offset, Operation, Origin, Pointer, ScopeInfo, Site,
    Size, Spaces, Summaries, Summariser, Symbol, SymbolInfo, Tag, Term, Trap, Value,
};

/// The size of every object, in bytes.
pub const OBJECT_SIZE: i64 = 32;
/// Each function has this many parameters, all pointers.
pub const PARAMETERS: usize = 2;
/// Symbols below this are variables, and the first of them is visible outside. Next comes a
/// function without a body, and then the functions of the module.
pub const VARIABLES: usize = 5;
/// The variable that nothing writes. All variables start as zeros.
pub const CONSTANT: usize = 4;
/// Each byte of a new or discarded object.
pub const FRESH: u8 = 0x11;

/// An instruction, and the value of the same number.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Op {
    Parameter(u32),
    Symbol(Symbol),
    Null,
    Constant(i64),
    Slot,
    Allocate,
    /// Any number from 0 to 3.
    Choose,
    Add(Value, i64),
    Multiply(Value, i64),
    /// Shifts right and masks.
    Bits(Value, u32, i64),
    /// An address in linear memory plus a constant, which wraps at 32 bits.
    Narrow(Value, i64),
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
    /// Its second operand is the value, which fits into its size.
    Store(Value, Value, u64, Labels),
    LoadPointer(Value),
    StorePointer {
        value: Value,
        to: Value,
    },
    /// Sets these bytes from a pointer to the second operand.
    Fill(Value, Value, Range<i64>),
    /// Copies these bytes to the first pointer from the second.
    Copy([Value; 2], Range<i64>),
    Discard(Value),
    Fence,
    Print(Value),
    /// Traps on some numbers.
    Check(Value),
    Call(Callee, [Value; PARAMETERS]),
    /// Takes the edge of this number, modulo their count. Without it a block takes any edge.
    Branch(Value),
    Return(Value),
    Abort,
}

impl Op {
    /// Each operand, whether it is an integer, and for a phi the block that it comes from.
    pub fn operands(&mut self) -> Vec<(&mut Value, bool, Option<Block>)> {
        use alloc::vec;
        let is_counter = matches!(self, Self::Counter(_));
        let (pointers, integer) = match self {
            Self::Phi(inputs) | Self::Counter(inputs) => {
                return inputs.iter_mut().map(|(from, it)| (it, is_counter, Some(*from))).collect();
            }
            Self::Add(it, _) | Self::Multiply(it, _) | Self::Bits(it, ..) => (vec![], Some(it)),
            Self::Print(it) | Self::Check(it) | Self::Branch(it) => (vec![], Some(it)),
            Self::Step { base, index, .. } => (vec![base], index.as_mut().map(|(it, _)| it)),
            Self::Select(condition, [first, second]) => (vec![first, second], Some(condition)),
            Self::Load(at, ..) | Self::LoadPointer(at) | Self::Narrow(at, _) => (vec![at], None),
            Self::Discard(at) | Self::Return(at) => (vec![at], None),
            Self::Store(at, value, ..) | Self::Fill(at, value, _) => (vec![at], Some(value)),
            Self::StorePointer { value, to } => (vec![value, to], None),
            Self::Call(Callee::Indirect(callee), [a, b]) => (vec![callee, a, b], None),
            Self::Call(_, both) | Self::Copy(both, _) => (both.iter_mut().collect(), None),
            _ => (vec![], None),
        };
        let pointers = pointers.into_iter().map(|it| (it, false, None));
        pointers.chain(integer.map(|it| (it, true, None))).collect()
    }

    /// The locations that it reads and writes, the written one first.
    #[must_use]
    pub fn accesses(&self) -> Vec<(Mode, Location)> {
        let at = |pointer, size, labels: Labels| {
            let spaces = if labels.is_linear { Spaces(2) } else { Spaces::MAIN };
            Location { pointer, offset: labels.offset, size: Size::Exactly(size), spaces }
        };
        let over = |pointer, bytes: &Range<i64>| {
            at(
                pointer,
                bytes.end.abs_diff(bytes.start),
                Labels { offset: bytes.start, ..Labels::default() },
            )
        };
        match *self {
            Self::Load(from, size, labels) => [(Mode::READ, at(from, size, labels))].into(),
            Self::Store(to, _, size, labels) => [(Mode::WRITE, at(to, size, labels))].into(),
            Self::LoadPointer(from) => [(Mode::READ, over(from, &(0..4)))].into(),
            Self::StorePointer { to, .. } => [(Mode::WRITE, over(to, &(0..4)))].into(),
            Self::Fill(to, _, ref bytes) => [(Mode::WRITE, over(to, bytes))].into(),
            Self::Copy([to, from], ref bytes) => {
                [(Mode::WRITE, over(to, bytes)), (Mode::READ, over(from, bytes))].into()
            }
            Self::Discard(object) => [(Mode::WRITE, Location::new(object, Size::Onward))].into(),
            _ => Vec::new(),
        }
    }
}

/// Where a load or store goes, and what it promises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    /// Tags form a binary tree: the parent of `n` is `(n - 1) / 2`.
    pub tag: Option<Tag>,
    /// Accesses on opposite sides of the function's one scope do not alias within one run of it.
    pub side: Option<bool>,
    /// Its alias class.
    pub class: Option<Class>,
    /// The bytes that are added to its pointer, without wrapping.
    pub offset: i64,
    /// Its pointer is a number in linear memory, as in WebAssembly, and it traps beyond the end.
    pub is_linear: bool,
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
    /// The run is undefined if it looks at bytes of a slot that are new or discarded.
    pub has_undefined_slots: bool,
    /// The slots of the entry block whose address is to look like that of another.
    pub renamed_slots: Vec<(Value, Value)>,
}

impl Function {
    /// The values of its parameters.
    pub fn parameters(&self) -> impl Iterator<Item = Value> {
        let is_parameter = |&index: &usize| matches!(self.ops[index].0, Op::Parameter(_));
        (0..self.ops.len()).filter(is_parameter).map(Value::new)
    }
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
        let facts = |f| Summariser::default().facts(&self.host(f), self.functions[f].parameters());
        self.summaries = Some(Self::solve((0..self.functions.len()).map(facts)));
    }

    /// The summaries of a program whose functions have these facts.
    pub fn solve(facts: impl Iterator<Item = Facts>) -> Summaries {
        let variables = (0..VARIABLES).map(|index| SymbolInfo {
            exposed: index == 0,
            initial_pointers: Some(Vec::new()),
            ..SymbolInfo::default()
        });
        let functions = facts.enumerate().map(|(index, facts)| SymbolInfo {
            facts: Some(facts),
            replaceable: false,
            exposed: index == 0,
            ..SymbolInfo::default()
        });
        Summaries::solve(variables.chain([SymbolInfo::default()]).chain(functions))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, function) in self.functions.iter().enumerate() {
            writeln!(f, "function {number}, scope in block{}", function.scope)?;
            for (index, (op, _)) in function.ops.iter().enumerate().filter(|it| it.1.1.is_none()) {
                writeln!(f, "  {index} = {op:?}")?;
            }
            for (block, (insts, edges)) in function.blocks.iter().zip(&function.edges).enumerate() {
                writeln!(f, " block{block} -> {edges:?}")?;
                for index in insts.iter().map(|inst| inst.index()) {
                    writeln!(f, "  {index} = {:?}", function.ops[index].0)?;
                }
            }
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
        let (result, op) = (Value::new(inst.index()), self.op(inst.index()));
        let operands = Vec::from_iter(op.clone().operands().into_iter().map(|it| *it.0));
        let (accesses, listed) = (op.accesses(), operands.iter().copied());
        let at = |index: usize| accesses[index].1;
        let mut compute = |kind: u8, first: i64, second: i64| {
            let operation = u128::from(first as u64) << 64 | u128::from(second as u32) << 8;
            effects.compute(result, Operation(operation | u128::from(kind)), listed.clone());
            effects.deterministic = true;
        };
        match *op {
            Op::Add(_, constant) => compute(0, constant, 0),
            Op::Multiply(_, constant) => compute(1, constant, 0),
            Op::Bits(_, shift, mask) => compute(2, mask, shift.into()),
            Op::Narrow(_, constant) => compute(3, constant, 0),
            Op::Select(..) => compute(4, 0, 0),
            Op::Step { bytes, index, in_bounds, .. } => {
                compute(5 + u8::from(in_bounds), bytes, index.map_or(0, |it| it.1));
            }
            Op::Load(_, size, _) => effects.load(result, at(0), Format(size)),
            Op::Store(_, value, size, _) => effects.store(value, at(0), Format(size)),
            Op::LoadPointer(_) => effects.load(result, at(0), Format(0)),
            Op::StorePointer { value, .. } => effects.store(value, at(0), Format(0)),
            Op::Fill(_, byte, _) => effects.fill(at(0), byte, None),
            Op::Copy(..) => effects.copy(at(0), at(1), None),
            Op::Discard(_) => effects.discard(at(0)),
            Op::Call(callee, arguments) => {
                let call = Call { catches: false, ..Call::new(callee, Some(result)) };
                effects.call(call, arguments.map(Argument::from));
                effects.calls_only_exposed = true;
            }
            Op::Return(value) => effects.returns([value]),
            Op::Phi(_) | Op::Counter(_) => {
                listed.for_each(|input| effects.passes(input, result));
                effects.operands([]);
            }
            _ => {
                listed.for_each(|operand| effects.operand(operand, Capture::None));
                effects.operands([]);
            }
        }
        effects.never_returns = *op == Op::Abort;
        effects.control = match op {
            Op::Call(..) | Op::Check(_) | Op::Abort => Control::MayLeave,
            Op::Print(_) | Op::Fence => Control::MayStop,
            Op::Load(.., labels) | Op::Store(.., labels) if labels.is_linear => {
                Control::MayTrap(Trap(0))
            }
            _ => Control::Continues,
        };
        if *op == Op::Fence {
            (effects.acquires, effects.releases) = (Some(Spaces::ALL), Some(Spaces::ALL));
            effects.fence = true;
        }
        if let Op::Load(pointer, _, labels) | Op::Store(pointer, _, _, labels) = *op {
            (effects.tag, effects.class) = (labels.tag, labels.class);
            effects.scopes = labels.side.map(|side| ScopeInfo(side.into()));
            effects.invariant = matches!(op, Op::Load(..))
                && *self.op(pointer.index()) == Op::Symbol(Symbol::new(CONSTANT));
        }
        // Any other integer may hold the bytes of a pointer.
        if matches!(*op, Op::Store(_, value, ..) if matches!(self.op(value.index()), Op::Constant(_)))
        {
            effects.capture = Capture::None;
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
                    terms: terms.into_iter().collect(),
                    in_bounds,
                    ..Offset::new(base, bytes)
                })
            }
            Op::Narrow(base, bytes) => {
                Pointer::Offset(Offset { bits: 32, ..Offset::new(base, bytes) })
            }
            Op::Phi(_) => Pointer::Phi,
            Op::Select(condition, arms) => Pointer::Select { condition, arms },
            Op::LoadPointer(from) => Pointer::Loaded { from },
            _ => Pointer::Opaque,
        }
    }

    fn incoming(&self, value: Value) -> impl Iterator<Item = (Block, Value)> {
        match self.op(value.index()) {
            Op::Phi(inputs) | Op::Counter(inputs) => inputs.iter().copied(),
            _ => [].iter().copied(),
        }
    }

    fn integer(&self, value: Value) -> (Integer, u32) {
        let integer = match *self.op(value.index()) {
            Op::Constant(constant) => Integer::Constant(constant),
            Op::Choose => Integer::Between(0, 3),
            Op::Bits(_, _, mask @ 0..) => Integer::Between(0, mask),
            Op::Multiply(operand, constant) => {
                Integer::Multiply(operand, constant, NoWrap::default())
            }
            Op::Add(operand, constant) => {
                Integer::Add(operand, constant, NoWrap { signed: true, unsigned: false })
            }
            _ => Integer::ANY,
        };
        (integer, 64)
    }

    fn tag_parent(&self, tag: Tag) -> Option<Tag> {
        tag.index().checked_sub(1).map(|index| Tag::new(index / 2))
    }

    fn scopes_are_disjoint(
        &self,
        first: ScopeInfo,
        second: ScopeInfo,
        holds: impl Fn(Block) -> bool,
    ) -> bool {
        first != second && holds(Block::new(self.function.scope))
    }

    fn summaries(&self) -> Option<&Summaries> {
        self.summaries
    }
}
