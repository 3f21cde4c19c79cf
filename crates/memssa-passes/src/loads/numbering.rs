//! Value numbering of computations, read-only calls and phis.

use alloc::vec::Vec;
use core::cmp::Reverse;

use hashbrown::{HashMap, HashSet};
use memssa::flow::BlockOrder;
use memssa::{Action, Block, Inst, Operation, Site, Value};
use smallvec::SmallVec;

use super::available::reset;
use crate::editor::Editor;
use crate::function::Function;
use crate::rewriter::Rewriter;

/// The inputs of a phi, sorted. `None` stands for the phi itself.
type Inputs = SmallVec<[(Block, Option<Value>); 4]>;

#[derive(Clone, Copy)]
struct Computed {
    inst: Inst,
    block: Block,
    result: Value,
    /// The equal computation that dominates this one, but saw other memory.
    above: Option<u32>,
}

#[derive(Default)]
pub(super) struct Numbering {
    latest: HashMap<(Operation, SmallVec<[Value; 4]>), Option<u32>>,
    computed: Vec<Computed>,
    /// The phis that may be merged, each with the position of its block, the last first.
    pending_phis: Vec<(Reverse<u32>, Value)>,
    phis: Vec<(Inputs, Value)>,
    /// The computations that addresses are made of, if only those are numbered.
    in_addresses: Option<HashSet<Inst>>,
}

impl Numbering {
    /// Starts a round.
    pub fn reset<E: Editor>(&mut self, function: &Function<E>, order: &BlockOrder) {
        reset(&mut self.latest, 0);
        self.computed.clear();
        self.pending_phis.clear();
        self.in_addresses =
            (!function.effort.numbers_all_values).then(|| address_computations(function));
        if function.effort.numbers_all_values && function.capabilities.has_phis() {
            let position = |phi| Some((Reverse(order.position(function.site(phi).block()?)), phi));
            self.pending_phis.extend(function.phis().filter_map(position));
            self.pending_phis.sort_unstable_by_key(|&(position, phi)| (position, Reverse(phi)));
            self.pending_phis.dedup();
        }
    }

    /// Whether no computation is to be numbered.
    pub fn is_empty(&self) -> bool {
        self.in_addresses.as_ref().is_some_and(HashSet::is_empty)
    }

    /// Replaces `result` if it is known. Blocks must come in a preorder of the dominator tree.
    pub fn computation<E: Editor>(
        &mut self,
        rewriter: &mut Rewriter<E>,
        inst: Inst,
        block: Block,
        operation: Operation,
        result: Value,
    ) {
        if self.in_addresses.as_ref().is_some_and(|wanted| !wanted.contains(&inst)) {
            return;
        }
        if let Some(simpler) = rewriter.simplify(inst) {
            return rewriter.replace(result, simpler);
        }
        let latest = self
            .latest
            .entry((operation, rewriter.function().operands(inst).collect()))
            .or_default();
        while let Some(earlier) = latest.map(|index| self.computed[index as usize]) {
            if !rewriter.graph().flow().dominators().dominates(earlier.block, block) {
                *latest = earlier.above;
            } else if sees_same_memory(rewriter, earlier.inst, inst)
                && !(self.in_addresses.is_none()
                    && leaves_loop(&rewriter.function(), earlier.result, block))
                && !is_cheaper_to_repeat(&rewriter.function(), earlier, block)
                && rewriter.drop_poison_flags(earlier.result)
            {
                return rewriter.replace(result, earlier.result);
            } else {
                break;
            }
        }
        let above = latest.replace(self.computed.len() as u32);
        self.computed.push(Computed { inst, block, result, above });
    }

    /// Replaces the phis of the block at `position` that have one input, or the same inputs as another.
    #[inline]
    pub fn phis<E: Editor>(&mut self, rewriter: &mut Rewriter<E>, position: u32) {
        self.phis.clear();
        while let Some((_, phi)) = self.pending_phis.pop_if(|pending| pending.0.0 == position) {
            let function = rewriter.function();
            let Some(inputs) = function.phi_inputs(function.host, phi) else { continue };
            if function.capabilities.is_unused(function.host, phi) {
                rewriter.mark_value_dead(phi);
                continue;
            }
            let other = |input| Some(function.current(input)).filter(|&it| it != phi);
            let inputs: Inputs =
                inputs.into_iter().map(|(from, input)| (from, other(input))).collect();
            let mut others = inputs.iter().filter_map(|input| input.1);
            let is_exit_phi = |only| {
                function.site(phi).block().is_some_and(|block| leaves_loop(&function, only, block))
                    && !inputs.iter().any(|input| leaves_loop(&function, only, input.0))
            };
            match others.next().filter(|&first| others.all(|other| other == first)) {
                Some(only) if !is_exit_phi(only) => rewriter.replace(phi, only),
                _ => self.phis.push((inputs, phi)),
            }
        }
        // Sorting only groups: the first phi of a group stays, whatever the numbers of constants.
        self.phis.sort_by(|first, second| first.0.cmp(&second.0));
        for equal in self.phis.chunk_by(|first, second| first.0 == second.0) {
            equal[1..].iter().for_each(|other| rewriter.replace(other.1, equal[0].1));
        }
    }
}

/// Whether a use of `value` in `block` would lie outside the loop that defines it. Code generators
/// do better where such a use goes through a phi at the loop's exit, as in LCSSA form:
///
/// ```text
/// loop:  %i = phi [0, entry], [%next, loop]
/// exit:  %found = phi [%i, loop]       ; stays, or the loop may keep a second counter for it
/// ```
fn leaves_loop<E: Editor>(function: &Function<E>, value: Value, block: Block) -> bool {
    function.site(value).block().filter(|&def_block| def_block != block).is_some_and(|def_block| {
        let cycles = function.flow().cycles();
        cycles.innermost(def_block).is_some_and(|cycle| !cycles.contains(cycle, block))
    })
}

/// Whether `earlier` is arithmetic in another block. An optimiser leaves such copies near their
/// users on purpose, and the code generator merges them where it has registers to spare.
fn is_cheaper_to_repeat<E: Editor>(
    function: &Function<E>,
    earlier: Computed,
    block: Block,
) -> bool {
    function.effort.weighs_live_ranges
        && earlier.block != block
        && function.graph.access(earlier.inst).is_none()
}

/// The instructions that the addresses of loads and stores are computed by.
fn address_computations<E: Editor>(function: &Function<E>) -> HashSet<Inst> {
    let (graph, mut found, mut pending) = (function.graph, HashSet::new(), Vec::new());
    if !function.has_computations() {
        return found;
    }
    for access in graph.all().filter_map(|access| graph.kind(access).inst()) {
        if let Action::Load(transfer) | Action::Store(transfer) = function.action(access) {
            pending.push(transfer.location.pointer);
        }
        while let Some(value) = pending.pop() {
            if let Site::Inst(inst, _) = function.site(value)
                && matches!(function.action(inst), Action::Compute { .. })
                && found.insert(inst)
            {
                pending.extend(function.operands(inst));
            }
        }
    }
    found
}

/// Whether nothing that `later` reads has been written since `earlier`, which dominates it.
fn sees_same_memory<E: Editor>(rewriter: &mut Rewriter<E>, earlier: Inst, later: Inst) -> bool {
    let mut walker = rewriter.walker();
    let graph = walker.graph();
    let Some(later) = graph.access(later) else { return true };
    let clobber = walker.clobber_from(later, graph.defining_access(later));
    graph.access(earlier).is_some_and(|earlier| graph.dominates(clobber, earlier))
}
