//! What moving an instruction up needs: that it is certain to run, and that its operands can come.
//!
//! Places on the way up are told by their depth in the dominator tree.

use alloc::vec;
use alloc::vec::Vec;

use hashbrown::HashMap;
use memssa::flow::Flow;
use memssa::{Access, Block, CachingWalker, Graph, Inst, Origin, Site, Span, Value};
use smallvec::{SmallVec, smallvec};

use crate::editor::{Action, Control, Editor, Motion};
use crate::order::Order;
use crate::rewriter::Rewriter;

/// Which blocks are certain to be reached from which. A cycle may never end, and so stops it.
pub(crate) struct Certainty {
    /// Whether control goes on from all instructions of a block.
    continues: Vec<bool>,
    /// The nearest block that every path from the end of a block is certain to reach.
    next: Vec<Option<Block>>,
    /// The depth of the highest dominator from whose start a block is certain to be reached.
    since: Vec<u32>,
}

impl Certainty {
    pub fn new(host: &impl Editor, flow: &Flow, order: &Order) -> Self {
        let (bound, dominators) = (flow.graph().bound(), flow.dominators());
        let mut all =
            Self { continues: vec![false; bound], next: vec![None; bound], since: vec![0; bound] };
        for &block in order.blocks().iter().rev() {
            all.continues[block.index()] =
                host.instructions(block).all(|inst| host.control(inst) == Control::Continues);
            let forward = |&to: &Block| (order.position(to) > order.position(block)).then_some(to);
            let successors = flow.graph().successors(block).iter().map(forward);
            all.next[block.index()] =
                successors.reduce(|first, second| all.meet(order, first?, second?)).flatten();
        }
        for &block in order.blocks() {
            let above = dominators.parent(block).filter(|&above| all.after(above) == Some(block));
            all.since[block.index()] =
                above.map_or(dominators.depth(block), |above| all.since[above.index()]);
        }
        all
    }

    /// The first block that is certain to be reached from the starts of both.
    fn meet(&self, order: &Order, mut first: Block, mut second: Block) -> Option<Block> {
        /// Bounds the work on a long chain that many edges skip.
        const MAX_STEPS: usize = 256;
        for _ in 0..MAX_STEPS {
            match order.position(first).cmp(&order.position(second)) {
                core::cmp::Ordering::Less => first = self.after(first)?,
                core::cmp::Ordering::Greater => second = self.after(second)?,
                core::cmp::Ordering::Equal => return Some(first),
            }
        }
        None
    }

    /// The nearest block that every path from the start of `block` is certain to reach.
    pub fn after(&self, block: Block) -> Option<Block> {
        self.next[block.index()].filter(|_| self.continues[block.index()])
    }

    /// The depth of the highest dominator from whose start `block` is certain to be reached.
    pub fn since(&self, block: Block) -> u32 {
        self.since[block.index()]
    }
}

/// How high each value can be had, if arithmetic is moved as needed.
#[derive(Default)]
pub(crate) struct Heights {
    /// The depth of the highest dominator at whose end the value can be available.
    depths: HashMap<Value, u32>,
    stack: Vec<Value>,
}

/// The instruction that gives `value`, if it may go wherever its operands are.
fn floating(host: &impl Editor, graph: &Graph, value: Value) -> Option<Inst> {
    let Site::Inst(inst, _) = host.site(value) else { return None };
    let is_pure =
        graph.access(inst).is_none() && matches!(host.action(inst), Action::Compute { .. });
    (is_pure && host.can_speculate(inst)).then_some(inst)
}

/// Whether two values are the same, or the same few steps of harmless arithmetic give both.
pub(crate) fn are_equal(host: &impl Editor, graph: &Graph, first: Value, second: Value) -> bool {
    const MAX_STEPS: usize = 16;
    let step = |value| {
        let inst = floating(host, graph, value).filter(|&it| host.is_deterministic(it))?;
        let Action::Compute { operation, .. } = host.action(inst) else { return None };
        Some((inst, (operation, host.operands(inst).count())))
    };
    let mut pairs: SmallVec<[_; 8]> = smallvec![(first, second)];
    for _ in 0..MAX_STEPS {
        pairs.retain(|pair| pair.0 != pair.1);
        let Some((first, second)) = pairs.pop() else { return true };
        match step(first).and_then(|first| Some((first, step(second)?))) {
            Some((first, second)) if first.1 == second.1 => {
                pairs.extend(host.operands(first.0).zip(host.operands(second.0)));
            }
            _ => return false,
        }
    }
    false
}

impl Heights {
    /// The depth of the highest dominator at whose end `value` can be had.
    pub fn of_value(&mut self, host: &impl Editor, graph: &Graph, value: Value) -> u32 {
        self.stack.push(value);
        let mut depth = 0;
        while let Some(&value) = self.stack.last() {
            let waiting = self.stack.len();
            depth = match (host.site(value).block(), self.depths.get(&value)) {
                (None, _) => 0,
                (_, Some(&known)) => known,
                (Some(block), None) => match floating(host, graph, value) {
                    None => graph.flow().dominators().depth(block),
                    Some(inst) => self.of_known_operands(host, inst),
                },
            };
            if self.stack.len() == waiting {
                self.depths.insert(value, depth);
                self.stack.pop();
            }
        }
        depth
    }

    /// The greatest depth among the operands that have one. The others are put on the stack.
    fn of_known_operands(&mut self, host: &impl Editor, inst: Inst) -> u32 {
        let mut depth = 0;
        for operand in host.operands(inst).filter(|&it| host.site(it) != Site::Outside) {
            match self.depths.get(&operand) {
                Some(&known) => depth = depth.max(known),
                None => self.stack.push(operand),
            }
        }
        depth
    }

    /// The depth of the highest dominator at whose end all operands of `inst` can be had.
    pub fn of_operands(&mut self, host: &impl Editor, graph: &Graph, inst: Inst) -> u32 {
        host.operands(inst).map(|it| self.of_value(host, graph, it)).max().unwrap_or(0)
    }

    /// Notes that `value` is going to be moved to the end of the dominator at `depth`.
    pub fn set(&mut self, value: Value, depth: u32) {
        self.depths.insert(value, depth);
    }
}

/// Whether memory that was once there to be read still is, where `clobber` is the clobber of `span`.
/// Freeing counts as a write.
pub(crate) fn is_still_there<E: Editor>(
    walker: &CachingWalker<E>,
    span: &Span,
    clobber: Access,
) -> bool {
    let lasts = |origin| matches!(origin, Origin::Stack | Origin::Global(_));
    clobber == Access::LIVE_ON_ENTRY || walker.object(span).is_some_and(|it| lasts(it.1.origin))
}

/// Whether the terminator of `block` only branches. What moves to the end of a block goes before
/// the terminator, and so would pass one that is a call, even if that has a single successor.
pub(crate) fn ends_plainly(host: &impl Editor, graph: &Graph, block: Block) -> bool {
    let is_plain = |last| graph.access(last).is_none() && host.control(last) == Control::Continues;
    // A load or store comes last only in an IR without terminators.
    let is_transfer = |last| matches!(host.action(last), Action::Load(_) | Action::Store(_));
    host.last_instruction(block).is_none_or(|last| is_plain(last) || is_transfer(last))
}

/// Makes `value` available at the end of `block` by moving arithmetic, if that can be done.
pub(crate) fn fetch<E: Editor>(rewriter: &mut Rewriter<E>, value: Value, block: Block) -> bool {
    let is_missing = |rewriter: &Rewriter<E>, value| {
        let dominators = rewriter.ssa.graph().flow().dominators();
        rewriter.host.site(value).block().is_some_and(|home| !dominators.dominates(home, block))
    };
    let mut stack = Vec::from_iter(is_missing(rewriter, value).then_some(value));
    while let Some(&value) = stack.last() {
        let Some(inst) = floating(rewriter.host, rewriter.ssa.graph(), value) else { return false };
        let missing = rewriter.host.operands(inst).find(|&it| is_missing(rewriter, it));
        match missing {
            Some(operand) => stack.push(operand),
            None if rewriter.move_to(inst, block, Motion::Speculative) => _ = stack.pop(),
            None => return false,
        }
    }
    true
}

/// Moves `inst` to the end of `block` with the arithmetic that it needs, if that can be done.
pub(crate) fn raise<E: Editor>(
    rewriter: &mut Rewriter<E>,
    inst: Inst,
    block: Block,
    motion: Motion,
) -> bool {
    let operands: SmallVec<[Value; 4]> = rewriter.host.operands(inst).collect();
    operands.into_iter().all(|operand| fetch(rewriter, operand, block))
        && rewriter.move_to(inst, block, motion)
}
