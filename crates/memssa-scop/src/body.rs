//! A function with its flow graph and loops, and small questions about its instructions.

use std::cell::{OnceCell, RefCell};
use std::ops::Deref;

use hashbrown::HashMap;
use memssa::AliasAnalysis;
use memssa_ir::{Block, Constant, Function, Inst, Module, Opcode, Predicate, Type, Value};
use memssa_llvm::{Context, FunctionHost};
use smallvec::SmallVec;

use crate::effects::Role;
use crate::graph::Graph;
use crate::loops::{Loop, Loops};

pub(crate) struct Body<'a, 't> {
    pub module: &'a Module<'t>,
    pub function: &'a Function,
    pub host: FunctionHost<'a, 't>,
    /// For its alias rules. Most functions never need it.
    pub aliases: RefCell<Option<Box<AliasAnalysis>>>,
    pub graph: Graph,
    pub loops: Loops,
    /// For each block, its first call that cannot be modelled.
    pub opaque_calls: Vec<OnceCell<Option<Inst>>>,
    /// The variable in the source that each value is, according to debug records.
    pub variables: OnceCell<HashMap<Value, String>>,
    /// The instructions that may write, by each of their operands.
    pub writers: OnceCell<HashMap<Value, Vec<Inst>>>,
    /// For each instruction, how many stand before it in its block, debug intrinsics aside.
    pub positions: OnceCell<Vec<u32>>,
}

impl Deref for Body<'_, '_> {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl<'a, 't> Body<'a, 't> {
    pub fn new(context: &'a Context<'a, 't>, function: &'a Function) -> Self {
        let graph = Graph::new(function);
        Self {
            module: context.module(),
            function,
            host: context.host(function),
            aliases: RefCell::new(None),
            loops: Loops::new(&graph),
            opaque_calls: vec![OnceCell::new(); graph.bound()],
            variables: OnceCell::new(),
            writers: OnceCell::new(),
            positions: OnceCell::new(),
            graph,
        }
    }

    pub fn block_of(&self, inst: Inst) -> Block {
        self.function[inst].block()
    }

    pub fn scope_of(&self, inst: Inst) -> Option<Loop> {
        self.loops.of(self.block_of(inst))
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.type_of(self.module, value)
    }

    pub fn is_phi(&self, inst: Inst) -> bool {
        self.function[inst].opcode() == Opcode::Phi
    }

    pub fn int(&self, value: Value) -> Option<i128> {
        if let Constant::Int(int) = self.module.constant(value)? { Some(int) } else { None }
    }

    /// The operands of `value`, if it is an instruction with that opcode.
    pub fn operands_if(&self, value: Value, opcode: Opcode) -> Option<&'a [Value]> {
        value
            .as_inst()
            .filter(|&inst| self.function[inst].opcode() == opcode)
            .map(|inst| self.function.operands(inst))
    }

    /// The operands of `inst` as LLVM numbers them.
    pub fn operands(&self, inst: Inst) -> SmallVec<[Value; 4]> {
        let all = self.function.operands(inst);
        match (self.function[inst].opcode(), all) {
            (Opcode::Br, &[condition, then, otherwise]) => {
                SmallVec::from_slice(&[condition, otherwise, then])
            }
            (Opcode::Switch, _) => all[..1].iter().chain(&all[all.len() / 2..]).copied().collect(),
            (Opcode::Phi, _) => all.iter().copied().step_by(2).collect(),
            (Opcode::ExtractValue, _) => all[..1].into(),
            (Opcode::InsertValue | Opcode::ShuffleVector, _) => all[..2].into(),
            // Before LLVM 7 these had their alignment as the fourth argument.
            (Opcode::Call, &[to, from, length, _, volatile, callee])
                if matches!(self.role(inst), Role::Fill | Role::Copy) =>
            {
                SmallVec::from_slice(&[to, from, length, volatile, callee])
            }
            _ => all.into(),
        }
    }

    pub fn ends_with(&self, block: Block, opcode: Opcode) -> bool {
        self.function.terminator(block).is_some_and(|last| self.function[last].opcode() == opcode)
    }

    /// What the conditional branch or the switch at the end of `block` tests.
    pub fn condition(&self, block: Block) -> Option<Value> {
        let last = self.function.terminator(block)?;
        match (self.function[last].opcode(), self.function.operands(last)) {
            (Opcode::Br, &[condition, _, _]) | (Opcode::Switch, &[condition, ..]) => {
                Some(condition)
            }
            _ => None,
        }
    }

    /// The parts of a comparison of two integers or pointers.
    pub fn comparison(&self, value: Value) -> Option<(Predicate, Value, Value)> {
        let &[left, right] =
            self.operands_if(value, Opcode::ICmp).filter(|_| self.type_of(value) == Type::I1)?
        else {
            return None;
        };
        Some((self.function[value.as_inst()?].predicate()?, left, right))
    }

    /// The opcode and operands of an `and` or an `or`.
    pub fn as_and_or(&self, value: Value) -> Option<(Opcode, [Value; 2])> {
        [Opcode::And, Opcode::Or]
            .into_iter()
            .find_map(|opcode| Some((opcode, self.operands_if(value, opcode)?.try_into().ok()?)))
    }
}

/// The item that all are equal to.
pub(crate) fn only<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|first| items.all(|item| item == *first))
}

/// The root of `member` in a union-find forest.
pub(crate) fn leader(parents: &mut [usize], mut member: usize) -> usize {
    while parents[member] != member {
        parents[member] = parents[parents[member]];
        member = parents[member];
    }
    member
}
