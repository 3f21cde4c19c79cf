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
use crate::positions::{LoopHints, Positions};

/// The most instructions that are followed from an address to see whether it changes.
const MAX_OPERATIONS: usize = 64;
/// How many branches of a loop, and links of their inlining chains, tell where it was written.
const MAX_SAMPLED: usize = 32;

/// What holds of one loop.
pub(crate) struct LoopInfo {
    /// The branch that closes it.
    pub latch: Inst,
    /// Where it starts in the source.
    pub start: Option<Node>,
    pub instructions: u32,
    /// The vectoriser has been through it and has left it without vectors.
    is_scalar_copy: bool,
    pub hints: LoopHints,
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

    pub fn has_one_entry(&self, cycle: Cycle) -> bool {
        self.flow.cycles().entries(cycle).len() == 1
    }

    pub fn is_innermost(&self, cycle: Cycle) -> bool {
        let cycles = self.flow.cycles();
        cycles.blocks(cycle).last().is_some_and(|&it| cycles.innermost(it) == Some(cycle))
    }

    /// Whether an iteration of `cycle` can go on to the next without `inst`.
    pub fn may_skip(&self, cycle: Cycle, inst: Inst) -> bool {
        let latch = self.info(cycle).latch;
        inst != latch && !self.dominates(inst, latch)
    }

    pub fn insts(&self, cycle: Cycle) -> impl Iterator<Item = Inst> + Clone {
        self.blocks(cycle).flat_map(|block| self.function.insts(block))
    }

    pub fn blocks(&self, cycle: Cycle) -> impl Iterator<Item = Block> + Clone {
        self.flow.cycles().blocks(cycle).iter().copied().map(ir_block)
    }

    /// What the branches that may leave `cycle` test.
    pub fn exit_conditions(&self, cycle: Cycle) -> impl Iterator<Item = Value> {
        let (function, cycles) = (self.function, self.flow.cycles());
        let leaves = move |&block: &Block| {
            function.successors(block).any(|to| !cycles.contains(cycle, block_id(to)))
        };
        let ends = self.blocks(cycle).filter(leaves).filter_map(|block| function.terminator(block));
        ends.filter(|&end| function.call(end).is_none())
            .filter_map(|end| function.operands(end).first().copied())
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

    /// Whether `above` strictly dominates `below`.
    pub fn dominates(&self, above: Inst, below: Inst) -> bool {
        let [upper, lower] = [above, below].map(|inst| block_id(self.function[inst].block()));
        // The reader numbers the instructions of a block in order.
        if upper == lower { above < below } else { self.flow.dominators().dominates(upper, lower) }
    }

    /// The loads in `cycle` that `value` is computed from, if it depends on nothing else there.
    pub fn loads_behind(&self, cycle: Cycle, value: Value) -> Option<Vec<Inst>> {
        if object(&self.host, value).as_inst().is_some_and(|it| self.starts_lifetime_in(cycle, it))
        {
            return None;
        }
        let (mut pending, mut loads) = (vec![value], Vec::new());
        for _ in 0..MAX_OPERATIONS {
            let Some(value) = pending.pop() else { return Some(loads) };
            let Some(inst) = value.as_inst().filter(|&it| self.contains(cycle, it)) else {
                continue;
            };
            match self.function[inst].opcode() {
                Opcode::Load => loads.push(inst),
                Opcode::Phi | Opcode::Alloca | Opcode::LandingPad => break,
                _ if self.function.call(inst).is_some() => break,
                _ if self.function.address(inst).is_some() => break,
                _ => {}
            }
            pending.extend(self.function.operands(inst));
        }
        None
    }

    /// Whether `inst` is a stack slot whose lifetime starts inside `cycle`.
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

    /// The outermost cycle that is the same loop of the source as `cycle`.
    pub fn whole(&self, cycle: Cycle) -> Cycle {
        let info = self.info(cycle);
        let is_same = |it| info.hints.start.is_some() && self.info(it).start == info.start;
        self.flow.cycles().climb(cycle, is_same)
    }

    /// All of the heat but whether the access blocks vectorisation.
    pub fn heat(&self, cycle: Cycle, inst: Inst) -> Heat {
        let (info, block) = (self.info(cycle), self.function[inst].block());
        let frequencies = self
            .frequencies
            .get_or_init(|| Frequencies::new(self.host.module(), self.function, &self.flow));
        // Unrolling may leave its remainder with no start of its own.
        let (hints, unrolled) = (info.hints, &self.infos().unrolled);
        let is_remainder = hints.is_kept_rolled
            && (unrolled.contains(&info.start) || hints.start.is_none() && !unrolled.is_empty());
        Heat {
            main_loop: !info.is_scalar_copy && !is_remainder,
            count: frequencies.count(block),
            likely: frequencies.is_likely(block),
            blocks_vectorisation: false,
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
            let mut by_cycle: HashMap<_, _> = cycles.all().filter_map(describe).collect();
            // Jump threading can swap two loops of a nest. The outer cycle then takes the start
            // of the source's outer loop.
            for (inner, outer) in cycles.all().filter_map(|it| Some((it, cycles.parent(it)?))) {
                let start = by_cycle.get(&inner).and_then(|it| it.hints.start.and(it.start));
                if let Some((start, outer)) = start.zip(by_cycle.get_mut(&outer))
                    && outer.hints.start.and(outer.start).is_some_and(|it| self.precedes(start, it))
                {
                    outer.start = Some(start);
                }
            }
            let unrolled =
                by_cycle.values().filter(|it| !it.hints.is_kept_rolled).map(|it| it.start);
            LoopInfos { unrolled: unrolled.collect(), by_cycle }
        })
    }

    /// Whether two locations are in one inlined copy of a function, and the first is on an earlier line.
    fn precedes(&self, first: Node, second: Node) -> bool {
        let positions = Positions::new(self.host.module());
        let [first, second] = [first, second].map(|it| positions.frames(Some(it)));
        first.split_first().zip(second.split_first()).is_some_and(|(first, second)| {
            first.0.subprogram == second.0.subprogram
                && first.0.line < second.0.line
                && first.1 == second.1
        })
    }

    /// A loop may be closed by a branch of a callee that was inlined into it. This is the innermost
    /// link of the chain at `location` whose function holds most of the loop's branches.
    fn enclosing(&self, cycle: Cycle, location: Option<Node>) -> Option<Node> {
        let caller = |&link: &Node| self.host.module().node(link)?.field("inlinedAt").as_node();
        let chain = |first| successors(first, caller).take(MAX_SAMPLED).collect::<Vec<_>>();
        let links = chain(location);
        if links.len() < 2 {
            return location;
        }
        let ends =
            self.blocks(cycle).take(MAX_SAMPLED).filter_map(|it| self.function.terminator(it));
        let ends = ends.filter_map(|end| self.function.attachment(end, MetadataKind::Dbg));
        let chains: Vec<_> = ends.map(|it| chain(Some(it))).collect();
        let holds_most =
            |call| 2 * chains.iter().filter(|it| it.contains(call)).count() >= chains.len();
        links
            .windows(2)
            .find(|pair| holds_most(&pair[1]))
            .map(|pair| pair[0])
            .or(links.last().copied())
    }

    fn describe(&self, cycle: Cycle, instructions: u32) -> Option<LoopInfo> {
        let (function, module, cycles) = (self.function, self.host.module(), self.flow.cycles());
        let sources =
            cycles.entries(cycle).iter().flat_map(|&it| self.flow.graph().predecessors(it));
        let latches = sources.filter(|&&source| cycles.contains(cycle, source));
        let latches = latches.filter_map(|&source| function.terminator(ir_block(source)));
        let positions = Positions::new(module);
        let describe = |latch| {
            let hints = positions.loop_hints(function, latch);
            (latch, hints, hints.start.or(function.attachment(latch, MetadataKind::Dbg)))
        };
        // Loops that share a header are one here, and go by the outermost in the source.
        let (latch, hints, start) = latches.map(describe).min_by_key(|&(_, hints, start)| {
            let frames = positions.frames(start);
            (
                hints.start.is_none(),
                frames.is_empty(),
                frames.len(),
                frames.first().map(|it| it.line),
            )
        })?;
        let start = if hints.start.is_some() { start } else { self.enclosing(cycle, start) };
        let is_vector = |inst: Inst| {
            let mut types = function.operands(inst).iter().map(|&it| function.type_of(module, it));
            types.any(|ty| matches!(module.types().kind(ty), TypeKind::Vector { .. }))
        };
        let is_scalar_copy = hints.is_vectorised && !self.insts(cycle).any(is_vector);
        Some(LoopInfo { latch, start, instructions, hints, is_scalar_copy })
    }
}
