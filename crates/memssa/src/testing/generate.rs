//! Random programs in valid SSA form.

use alloc::vec::Vec;

use super::program::{
    CONSTANT, FRESH, Function, Labels, OBJECT_SIZE, Op, PARAMETERS, Program, VARIABLES,
};
use super::{Random, random_edges};
use crate::flow::{Dominators, FlowGraph};
use crate::{Block, Callee, Class, Inst, Symbol, Tag, Value};

/// The values that may be used at some point.
#[derive(Clone, Default)]
struct Scope {
    pointers: Vec<Value>,
    integers: Vec<Value>,
    /// Addresses in linear memory.
    narrow: Vec<Value>,
    /// The starts of slots and allocations.
    objects: Vec<Value>,
    /// What may be stored or printed, and how many bytes it takes.
    data: Vec<(Value, u64)>,
    /// What the blocks just below this one start with, so that it can be hoisted.
    common: Option<Op>,
    /// The function's `noalias` scope has been declared.
    is_open: bool,
}

struct Generator<'a> {
    random: &'a mut Random,
    function: Function,
    /// The symbols of the functions, the one without a body included.
    callees: Vec<Value>,
    constant: Value,
    /// The kinds of instruction in use. Few kinds make long walks and subtle answers.
    kinds: &'a [usize],
    /// Most accesses are to the same few words, which gives the passes work.
    is_dense: bool,
}

const KINDS: usize = 26;
/// The kinds of unoptimised code, which loads and stores many private slots and has no phis.
const UNOPTIMISED: [usize; 3] = [0, 0, 1];

/// The kinds of code that copies a few slots about, and passes some to calls.
const COPYING: [usize; 12] = [0, 0, 1, 1, 2, 3, 19, 20, 20, 20, 21, 12];
/// The kinds of a loop that updates a few words, and makes a call now and then.
const UPDATING: [usize; 7] = [0, 0, 1, 1, 1, 12, 25];
/// The edges of such a loop. Only its third block has calls.
const LOOP_WITH_DETOUR: [&[usize]; 5] = [&[1], &[2, 3], &[3], &[1, 4], &[]];

impl Program {
    /// A random program whose functions have up to `blocks` blocks.
    pub fn random(random: &mut Random, blocks: usize) -> Self {
        let count = random.pick(&[1, 1, 2, 4]);
        let is_dense = random.one_in(3);
        let is_copying = random.one_in(4);
        let kinds: Vec<_> = match random.one_in(8) {
            _ if is_copying => COPYING.into_iter().chain([random.below(KINDS)]).collect(),
            _ if is_dense && random.one_in(3) => UPDATING.into(),
            _ if is_dense => [0, 0, 0, 1, 1, random.below(KINDS), random.below(KINDS)].into(),
            true => UNOPTIMISED.into(),
            false => (0..3 + random.below(16)).map(|_| random.below(KINDS)).chain(0..3).collect(),
        };
        let functions = (0..count).map(|index| {
            let blocks = 1 + random.below(if index == 0 { blocks } else { 4 });
            let (function, callees, constant) = (Function::default(), Vec::new(), Value::new(0));
            Generator { random, function, callees, constant, kinds: &kinds, is_dense }
                .function(blocks, count)
        });
        Self { functions: functions.collect(), summaries: None }
    }
}

impl Generator<'_> {
    fn add(&mut self, op: Op, block: Option<Block>) -> Value {
        let index = self.function.ops.len();
        self.function.ops.push((op, block));
        block
            .into_iter()
            .for_each(|block| self.function.blocks[block.index()].push(Inst::new(index)));
        Value::new(index)
    }

    fn function(mut self, blocks: usize, functions: usize) -> Function {
        let has_detour = self.kinds == UPDATING && blocks >= LOOP_WITH_DETOUR.len();
        let edges = match has_detour {
            true => LOOP_WITH_DETOUR.map(|it| it.iter().copied().map(Block::new).collect()).into(),
            false => random_edges(self.random, blocks),
        };
        let blocks = edges.len();
        let graph =
            FlowGraph::new((0..blocks).map(Block::new), |block| edges[block.index()].clone());
        let dominators = Dominators::new(&graph);
        let scope = self.random.pick(dominators.preorder()).index();
        self.function = Function {
            blocks: alloc::vec![Vec::new(); blocks],
            edges,
            scope,
            ..Function::default()
        };

        let mut outside = Scope::default();
        let parameters = (0..PARAMETERS as u32).map(Op::Parameter);
        for op in parameters.chain((0..CONSTANT).map(Symbol::new).map(Op::Symbol)).chain([Op::Null])
        {
            if outside.pointers.is_empty()
                || self.random.one_in(if op == Op::Null { 12 } else { 2 })
            {
                outside.pointers.push(self.add(op, None));
            }
        }
        self.callees = (0..=functions)
            .map(|index| self.add(Op::Symbol(Symbol::new(VARIABLES + index)), None))
            .collect();
        self.constant = self.add(Op::Symbol(Symbol::new(CONSTANT)), None);
        outside.data = [0, 1, FRESH.into()].map(|it| (self.add(Op::Constant(it), None), 1)).into();
        let first = self.add(Op::Choose, Some(graph.entry()));
        (outside.integers, outside.narrow) = ([first].into(), [first].into());
        outside.data.push((first, 1));

        let is_unoptimised = self.is_unoptimised();
        if self.kinds == UNOPTIMISED {
            outside.pointers = (0..24).map(|_| self.add(Op::Slot, Some(graph.entry()))).collect();
        }

        if self.kinds.starts_with(&COPYING) {
            outside.objects = (0..4).map(|_| self.add(Op::Slot, Some(graph.entry()))).collect();
            for &slot in &outside.objects[self.random.below(3)..] {
                let byte = self.random.pick(&outside.data).0;
                self.add(Op::Fill(slot, byte, 0..OBJECT_SIZE), Some(graph.entry()));
            }
            outside.pointers.truncate(1);
            outside.pointers.extend(&outside.objects);
        } else if has_detour {
            let slot = self.add(Op::Slot, Some(graph.entry()));
            self.add(Op::Fill(slot, first, 0..OBJECT_SIZE), Some(graph.entry()));
            outside.pointers = [self.random.pick(&outside.pointers), slot].into();
        }

        let mut ends = alloc::vec![outside; blocks];
        let unreachable = graph.blocks().filter(|&block| !dominators.is_reachable(block));
        for block in dominators.preorder().iter().copied().chain(unreachable) {
            let mut scope = ends[dominators.parent(block).unwrap_or(block).index()].clone();
            scope.is_open |= block.index() == self.function.scope;
            let has_phis = !is_unoptimised
                && !has_detour
                && graph.predecessors(block).len() > usize::from(self.is_dense);
            for _ in 0..if has_phis { self.random.pick(&[0, 0, 1, 2, 3]) } else { 0 } {
                if self.random.one_in(3) {
                    scope.integers.push(self.add(Op::Counter(Vec::new()), Some(block)));
                } else {
                    scope.pointers.push(self.add(Op::Phi(Vec::new()), Some(block)));
                }
            }
            if let Some(op) = scope.common.take() {
                self.emit(op, &mut scope, block);
            }
            for _ in 0..self.random.pick(&[0, 1, 2, 4, 7]) {
                let op = self.instruction(&scope);
                if !has_detour || block.index() == 2 || !matches!(op, Op::Call(..)) {
                    self.emit(op, &mut scope, block);
                }
            }
            if self.is_dense && !has_detour && graph.successors(block).len() > 1 {
                scope.common = Some(self.instruction(&scope));
            }
            let last = match graph.successors(block).len() {
                0 if self.random.one_in(5) => Some(Op::Abort),
                0 => Some(Op::Return(self.recent(&scope.pointers))),
                2.. if self.random.one_in(6) => Some(Op::Branch(self.recent(&scope.data).0)),
                _ => None,
            };
            last.map(|op| self.add(op, Some(block)));
            ends[block.index()] = scope;
        }

        for index in 0..self.function.ops.len() {
            let (op @ (Op::Phi(_) | Op::Counter(_)), Some(block)) =
                self.function.ops[index].clone()
            else {
                continue;
            };
            let mut inputs: Vec<(Block, Value)> = Vec::new();
            for &from in graph.predecessors(block) {
                let end = &ends[from.index()];
                let value = self.recent(if matches!(op, Op::Phi(_)) {
                    &end.pointers
                } else {
                    &end.integers
                });
                inputs.push(
                    inputs.iter().copied().find(|input| input.0 == from).unwrap_or((from, value)),
                );
            }
            self.function.ops[index].0 =
                if matches!(op, Op::Phi(_)) { Op::Phi(inputs) } else { Op::Counter(inputs) };
        }
        self.function
    }

    fn is_unoptimised(&self) -> bool {
        self.kinds == UNOPTIMISED || self.kinds.starts_with(&COPYING)
    }

    /// Mostly one of the last few, so that values are related.
    fn recent<T: Copy>(&mut self, values: &[T]) -> T {
        let is_any = self.is_unoptimised() || self.random.one_in(3);
        let skipped = if is_any { 0 } else { values.len().saturating_sub(3) };
        self.random.pick(&values[skipped..])
    }

    fn instruction(&mut self, scope: &Scope) -> Op {
        let (first, second) = (self.recent(&scope.pointers), self.recent(&scope.pointers));
        let (integer, callee) =
            (self.recent(&scope.integers), self.random.below(self.callees.len()));
        let size = if self.is_dense { 4 } else { self.random.pick(&[1, 2, 4, 4, 4, 8]) };
        let [stored, byte, datum] = [size, 1, 8].map(|size| {
            self.recent(&Vec::from_iter(scope.data.iter().filter(|it| it.1 <= size).map(|it| it.0)))
        });
        let (narrow, random) = (self.recent(&scope.narrow), &mut *self.random);
        let labels = Labels {
            tag: self
                .kinds
                .contains(&14)
                .then(|| Tag::new(random.below(7)))
                .filter(|_| !random.one_in(5)),
            side: (scope.is_open && self.kinds.contains(&15)).then(|| random.one_in(2)),
            class: (self.kinds.contains(&16) && !random.one_in(5))
                .then(|| Class::new(first.index())),
            offset: if self.is_dense { 0 } else { random.pick(&[0, 0, 0, 4]) },
            is_linear: false,
        };
        let linear =
            Labels { offset: random.pick(&[0, 1, 4, 5]), is_linear: true, ..Labels::default() };
        let is_whole = self.kinds.starts_with(&COPYING)
            && scope.objects.contains(&first)
            && scope.objects.contains(&second);
        let bytes = 0..if is_whole && !random.one_in(3) {
            OBJECT_SIZE
        } else {
            random.pick(&[4, 8, 8, 12])
        };
        let mut step = |index| Op::Step {
            base: first,
            bytes: random.pick(&[0, 1, 4, 4, 4, 8, 8, -4]),
            index,
            in_bounds: !random.one_in(3),
        };
        let steps = [step(None), step(Some((integer, size as i64)))];
        match random.pick(self.kinds) {
            0 | 14 => Op::Load(first, size, labels),
            1 | 15 | 16 => Op::Store(first, stored, size, labels),
            2 => steps[0].clone(),
            3 => steps[1].clone(),
            4 => Op::Slot,
            5 => Op::Allocate,
            6 => Op::Choose,
            7 => Op::Add(integer, random.pick(&[1, 1, 2, -1])),
            8 => Op::Select(integer, [first, second]),
            9 => Op::LoadPointer(first),
            10 => Op::StorePointer { value: first, to: random.pick(&scope.pointers) },
            11 => {
                Op::StorePointer { value: self.callees[callee], to: random.pick(&scope.pointers) }
            }
            12 if random.one_in(4) => Op::Call(Callee::Indirect(second), [first, first]),
            17 if random.one_in(3) => Op::Narrow(narrow, random.pick(&[1, 4, 4, -1, -4])),
            17 | 18 if random.one_in(2) => Op::Load(narrow, size, linear),
            17 | 18 => Op::Store(narrow, stored, size, linear),
            19 => Op::Fill(first, byte, bytes),
            20 => Op::Copy([first, second], bytes),
            21 if scope.objects.is_empty() => Op::Slot,
            21 => Op::Discard(random.pick(&scope.objects)),
            22 => Op::Bits(datum, 0, 3),
            23 if random.one_in(2) => Op::Fence,
            23 => Op::Check(datum),
            24 => Op::Load(self.constant, size, Labels::default()),
            25 => Op::Print(datum),
            _ => Op::Call(Callee::Direct(Symbol::new(VARIABLES + callee)), [first, second]),
        }
    }

    fn emit(&mut self, op: Op, scope: &mut Scope, block: Block) {
        let value = self.add(op.clone(), Some(block));
        match op {
            Op::Choose | Op::Add(..) | Op::Bits(..) => scope.integers.push(value),
            Op::Narrow(..) => scope.narrow.push(value),
            Op::Load(..) if self.random.one_in(2) => _ = self.add(Op::Print(value), Some(block)),
            Op::Slot
            | Op::Allocate
            | Op::Step { .. }
            | Op::Select(..)
            | Op::LoadPointer(_)
            | Op::Call(..) => scope.pointers.push(value),
            _ => {}
        }
        match op {
            Op::Choose | Op::Bits(..) => scope.data.push((value, 1)),
            Op::Load(_, size, _) => scope.data.push((value, size)),
            Op::Slot | Op::Allocate => scope.objects.push(value),
            _ => {}
        }
    }
}
