//! Random programs in valid SSA form.

use alloc::vec::Vec;

use super::program::{Function, Labels, Op, PARAMETERS, Program, VARIABLES};
use super::{Random, random_edges};
use crate::flow::{Dominators, FlowGraph};
use crate::{Block, Callee, Inst, Symbol, Tag, Value};

/// The values that may be used at some point.
#[derive(Clone, Default)]
struct Scope {
    pointers: Vec<Value>,
    integers: Vec<Value>,
    /// The function's `noalias` scope has been declared.
    is_open: bool,
}

struct Generator<'a> {
    random: &'a mut Random,
    function: Function,
    /// The symbols of the functions, the one without a body included.
    callees: Vec<Value>,
    /// The kinds of instruction in use. Few kinds make long walks and subtle answers.
    kinds: &'a [usize],
}

const KINDS: usize = 16;
/// The kinds of unoptimised code, which loads and stores many private slots and has no phis.
const UNOPTIMISED: [usize; 3] = [0, 0, 1];

impl Program {
    /// A random program whose functions have up to `blocks` blocks.
    pub fn random(random: &mut Random, blocks: usize) -> Self {
        let count = random.pick(&[1, 1, 2, 4]);
        let kinds: Vec<_> = match random.one_in(8) {
            true => UNOPTIMISED.into(),
            false => (0..3 + random.below(12)).map(|_| random.below(KINDS)).chain(0..3).collect(),
        };
        let functions = (0..count).map(|index| {
            let blocks = 1 + random.below(if index == 0 { blocks } else { 4 });
            Generator { random, function: Function::default(), callees: Vec::new(), kinds: &kinds }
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
        let edges = random_edges(self.random, blocks);
        let graph =
            FlowGraph::new((0..blocks).map(Block::new), |block| edges[block.index()].clone());
        let dominators = Dominators::new(&graph);
        let scope = self.random.pick(dominators.preorder()).index();
        self.function =
            Function { blocks: alloc::vec![Vec::new(); blocks], edges, scope, ops: Vec::new() };

        let mut outside = Scope::default();
        let parameters = (0..PARAMETERS as u32).map(Op::Parameter);
        for op in
            parameters.chain((0..VARIABLES).map(Symbol::new).map(Op::Symbol)).chain([Op::Null])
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
        outside.integers.push(self.add(Op::Choose, Some(graph.entry())));

        let is_unoptimised = self.kinds == UNOPTIMISED;
        if is_unoptimised {
            outside.pointers = (0..24).map(|_| self.add(Op::Slot, Some(graph.entry()))).collect();
        }

        let mut ends = alloc::vec![outside; blocks];
        let unreachable = graph.blocks().filter(|&block| !dominators.is_reachable(block));
        for block in dominators.preorder().iter().copied().chain(unreachable) {
            let mut scope = ends[dominators.parent(block).unwrap_or(block).index()].clone();
            scope.is_open |= block.index() == self.function.scope;
            let has_phis = !is_unoptimised && !graph.predecessors(block).is_empty();
            for _ in 0..if has_phis { self.random.pick(&[0, 0, 1, 2, 3]) } else { 0 } {
                if self.random.one_in(3) {
                    scope.integers.push(self.add(Op::Counter(Vec::new()), Some(block)));
                } else {
                    scope.pointers.push(self.add(Op::Phi(Vec::new()), Some(block)));
                }
            }
            for _ in 0..self.random.pick(&[0, 1, 2, 4, 7]) {
                self.instruction(&mut scope, block);
            }
            if graph.successors(block).is_empty() && !self.random.one_in(5) {
                let value = self.recent(&scope.pointers);
                self.add(Op::Return(value), Some(block));
            }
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

    /// Mostly one of the last few, so that values are related.
    fn recent(&mut self, values: &[Value]) -> Value {
        let is_any = self.kinds == UNOPTIMISED || self.random.one_in(3);
        let skipped = if is_any { 0 } else { values.len().saturating_sub(3) };
        self.random.pick(&values[skipped..])
    }

    fn instruction(&mut self, scope: &mut Scope, block: Block) {
        let (first, second) = (self.recent(&scope.pointers), self.recent(&scope.pointers));
        let (integer, callee) =
            (self.recent(&scope.integers), self.random.below(self.callees.len()));
        let random = &mut *self.random;
        let size = random.pick(&[1, 2, 4, 4, 4, 8]);
        let labels = Labels {
            tag: self
                .kinds
                .contains(&14)
                .then(|| Tag::new(random.below(7)))
                .filter(|_| !random.one_in(5)),
            side: (scope.is_open && self.kinds.contains(&15)).then(|| random.one_in(2)),
        };
        let mut step = |index| Op::Step {
            base: first,
            bytes: random.pick(&[0, 1, 4, 4, 4, 8, 8, -4]),
            index,
            in_bounds: !random.one_in(3),
        };
        let steps = [step(None), step(Some((integer, size as i64)))];
        let op = match random.pick(self.kinds) {
            0 | 14 => Op::Load(first, size, labels),
            1 | 15 => Op::Store(first, size, labels),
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
            _ => Op::Call(Callee::Direct(Symbol::new(VARIABLES + callee)), [first, second]),
        };
        let values = match op {
            Op::Choose | Op::Add(..) => Some(&mut scope.integers),
            Op::Load(..) | Op::Store(..) | Op::StorePointer { .. } => None,
            _ => Some(&mut scope.pointers),
        };
        let value = self.add(op, Some(block));
        values.into_iter().for_each(|values| values.push(value));
    }
}
