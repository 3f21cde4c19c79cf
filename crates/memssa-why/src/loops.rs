//! The loops of a function: where they are, what they keep constant and how hot they are.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::iter::successors;

use hashbrown::{HashMap, HashSet};
use memssa::flow::{Cycle, Flow};
use memssa_ir::{Block, Function, Inst, MetadataKind, Node, Opcode, TypeKind, Value};
use memssa_llvm::{FunctionHost, Intrinsic, block_id, ir_block};

use crate::address::object;
use crate::finding::Heat;
use crate::frequency::Frequencies;
use crate::positions::Positions;

/// The most instructions that are followed from an address to see whether it changes.
const MAX_OPERATIONS: usize = 64;

/// Whether an address is the same on every iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variance {
    Constant,
    /// It would be, if this load were not in the loop.
    Reloaded(Inst),
    Changing,
}

/// What holds of one loop.
pub(crate) struct LoopInfo {
    /// The branch that closes it.
    pub latch: Inst,
    /// Where it starts in the source.
    pub start: Option<Node>,
    pub instructions: u32,
    /// The vectoriser has been through it and has left it without vectors.
    is_scalar_copy: bool,
    is_kept_rolled: bool,
}

pub(crate) struct Loops<'s, 'a> {
    host: FunctionHost<'s, 'a>,
    function: &'s Function,
    pub flow: Flow,
    infos: OnceCell<LoopInfos>,
    lifetime_starts: OnceCell<HashSet<(Cycle, Inst)>>,
    frequencies: OnceCell<Frequencies>,
}

struct LoopInfos {
    by_cycle: HashMap<Cycle, LoopInfo>,
    /// The starts of the loops that could be unrolled further.
    unrolled: HashSet<Option<Node>>,
}

impl<'s, 'a> Loops<'s, 'a> {
    pub fn new(host: &FunctionHost<'s, 'a>, function: &'s Function) -> Self {
        let (infos, lifetime_starts, frequencies) = Default::default();
        Self {
            host: host.clone(),
            function,
            flow: Flow::new(host),
            infos,
            lifetime_starts,
            frequencies,
        }
    }

    /// The innermost loop around `inst`.
    pub fn around(&self, inst: Inst) -> Option<Cycle> {
        self.flow.cycles().innermost(block_id(self.function[inst].block()))
    }

    pub fn contains(&self, cycle: Cycle, inst: Inst) -> bool {
        self.flow.cycles().contains(cycle, block_id(self.function[inst].block()))
    }

    pub fn blocks(&self, cycle: Cycle) -> impl Iterator<Item = Block> + Clone {
        self.flow.cycles().blocks(cycle).iter().copied().map(ir_block)
    }

    /// The instructions that can run, each after those that dominate it.
    pub fn reachable(&self) -> impl Iterator<Item = Inst> {
        self.flow.dominators().preorder().iter().flat_map(|&it| self.function.insts(ir_block(it)))
    }

    /// Where the block of `inst` comes in that order.
    pub fn position(&self, inst: Inst) -> Option<usize> {
        let (dominators, block) = (self.flow.dominators(), block_id(self.function[inst].block()));
        dominators.is_reachable(block).then(|| dominators.position(block))
    }

    /// Whether every path to `below` meets `above`, another instruction.
    pub fn dominates(&self, above: Inst, below: Inst) -> bool {
        let [upper, lower] = [above, below].map(|inst| block_id(self.function[inst].block()));
        // The reader numbers the instructions of a block in order.
        if upper == lower { above < below } else { self.flow.dominators().dominates(upper, lower) }
    }

    pub fn variance(&self, cycle: Cycle, address: Value) -> Variance {
        if object(&self.host, address)
            .as_inst()
            .is_some_and(|it| self.starts_lifetime_in(cycle, it))
        {
            return Variance::Changing;
        }
        let (mut pending, mut verdict) = (vec![address], Variance::Constant);
        for _ in 0..MAX_OPERATIONS {
            let Some(value) = pending.pop() else { return verdict };
            let Some(inst) = value.as_inst().filter(|&it| self.contains(cycle, it)) else {
                continue;
            };
            match self.function[inst].opcode() {
                Opcode::Load if verdict == Variance::Constant => verdict = Variance::Reloaded(inst),
                Opcode::Load => {}
                Opcode::Phi | Opcode::Alloca | Opcode::LandingPad => break,
                _ if self.function.call(inst).is_some() => break,
                _ if self.function.address(inst).is_some() => break,
                _ => {}
            }
            pending.extend(self.function.operands(inst));
        }
        Variance::Changing
    }

    /// Whether `inst` is the slot of a variable that each iteration has anew.
    fn starts_lifetime_in(&self, cycle: Cycle, inst: Inst) -> bool {
        let find = || {
            let starts = self
                .reachable()
                .filter(|&it| self.host.intrinsic(it) == Some(Intrinsic::LifetimeStart));
            let slot = |start| self.function.call(start)?.args().last()?.as_inst();
            let around =
                |start| successors(self.around(start), |&it| self.flow.cycles().parent(it));
            starts
                .flat_map(|start| around(start).filter_map(move |it| Some((it, slot(start)?))))
                .collect()
        };
        self.function[inst].opcode() == Opcode::Alloca
            && self.lifetime_starts.get_or_init(find).contains(&(cycle, inst))
    }

    pub fn info(&self, cycle: Cycle) -> &LoopInfo {
        &self.infos().by_cycle[&cycle]
    }

    pub fn heat(&self, cycle: Cycle, inst: Inst) -> Heat {
        let (info, block) = (self.info(cycle), self.function[inst].block());
        let frequencies = self
            .frequencies
            .get_or_init(|| Frequencies::new(self.host.module(), self.function, &self.flow));
        // Unrolling marks its remainder alone, and a flag or a pragma marks every copy.
        let is_remainder = info.is_kept_rolled && self.infos().unrolled.contains(&info.start);
        Heat {
            main_loop: !info.is_scalar_copy && !is_remainder,
            count: frequencies.count(block),
            likely: frequencies.is_likely(block),
            depth: self.flow.cycles().depth(cycle) + 1,
            instructions: Reverse(info.instructions),
        }
    }

    fn infos(&self) -> &LoopInfos {
        self.infos.get_or_init(|| {
            let cycles = self.flow.cycles();
            let mut sizes: HashMap<_, u32> = HashMap::new();
            self.reachable()
                .filter_map(|it| self.around(it))
                .for_each(|it| *sizes.entry(it).or_default() += 1);
            let describe = |cycle| {
                let size = *sizes.get(&cycle)?;
                cycles
                    .parent(cycle)
                    .into_iter()
                    .for_each(|it| *sizes.entry(it).or_default() += size);
                Some((cycle, self.describe(cycle, size)?))
            };
            let by_cycle: HashMap<_, _> = cycles.all().filter_map(describe).collect();
            let unrolled = by_cycle.values().filter(|it| !it.is_kept_rolled).map(|it| it.start);
            LoopInfos { unrolled: unrolled.collect(), by_cycle }
        })
    }

    fn describe(&self, cycle: Cycle, instructions: u32) -> Option<LoopInfo> {
        let (function, module, cycles) = (self.function, self.host.module(), self.flow.cycles());
        let sources =
            cycles.entries(cycle).iter().flat_map(|&it| self.flow.graph().predecessors(it));
        let latches = sources.filter(|&&source| cycles.contains(cycle, source));
        let latches = latches.filter_map(|&source| function.terminator(ir_block(source)));
        let hints = |latch| function.attachment(latch, MetadataKind::Loop);
        let location = |latch| function.attachment(latch, MetadataKind::Dbg);
        let latch = latches.max_by_key(|&it| (hints(it).is_some(), location(it).is_some()))?;

        let operands = hints(latch).and_then(|it| module.node(it)).unwrap_or_default().operands;
        let nodes = operands.iter().skip(1).filter_map(|it| it.as_node());
        let nodes: Vec<_> = nodes.filter_map(|node| module.node(node)).collect();
        let has = |hint: &[u8]| {
            nodes.iter().any(|it| it.operand(0).as_string().is_some_and(|it| *it.bytes() == *hint))
        };
        let start = Positions::new(module).loop_start(function, latch);
        let mut insts = self.blocks(cycle).flat_map(|block| function.insts(block));
        let is_vector = |inst: Inst| {
            let mut types = function.operands(inst).iter().map(|&it| function.type_of(module, it));
            types.any(|ty| matches!(module.types().kind(ty), TypeKind::Vector { .. }))
        };
        Some(LoopInfo {
            latch,
            start: start.or(location(latch)),
            instructions,
            is_scalar_copy: has(b"llvm.loop.isvectorized") && !insts.any(is_vector),
            is_kept_rolled: has(b"llvm.loop.unroll.disable"),
        })
    }
}
