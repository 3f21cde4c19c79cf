//! Merges a load or store that all successors of a block make into that block.
//!
//! Each block offers the accesses that could stand at its start. Going upward, a block takes what
//! all its successors offer and offers it on, so a whole tree of branches is merged at once.
//!
//! ```text
//!        branch                 %x = load @p
//!        /    \          =>     branch
//! load @p      load @p          /    \
//! ```

use alloc::vec;
use alloc::vec::Vec;

use memssa::{Access, Block, CachingWalker, Inst, Kind, Span};
use smallvec::{SmallVec, smallvec};

use crate::editor::{Action, Control, Editor, Motion, Transfer, Trap};
use crate::motion::{Heights, raise};
use crate::order::Order;
use crate::rewriter::Rewriter;

/// A merged pointer shows the loads through it to be equal, one link in each round.
const MAX_ROUNDS: usize = 4;
/// The most accesses that one block offers, and the most that a store is taken past in one block.
const MAX_OFFERS: usize = 32;

/// Like accesses, one of which is certain to run.
struct Offer {
    /// The first is the one that stays.
    members: SmallVec<[Inst; 2]>,
    transfer: Transfer,
    is_store: bool,
    trap: Option<Trap>,
    span: Span,
    /// The depth of the highest dominator whose end they can go to.
    limit: u32,
    /// The highest block in which they have been merged so far.
    merged_in: Option<Block>,
}

/// What lies between the start of a block and some place in it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Clear,
    /// A trap must stay behind a write.
    Writes,
    /// Only a load with the same trap may pass one that traps.
    Traps(Trap),
    Closed,
}

impl Way {
    fn admits(self, trap: Option<Trap>) -> bool {
        self == Self::Clear || self == trap.map_or(Self::Writes, Self::Traps)
    }
}

pub(crate) fn run<E: Editor>(rewriter: &mut Rewriter<E>) {
    let order = Order::new(rewriter.ssa.graph().flow());
    for _ in 0..MAX_ROUNDS.min(rewriter.host.effort().rounds) {
        let host = &*rewriter.host;
        let (walker, heights, done) = (rewriter.ssa.walker(host), Heights::default(), Vec::new());
        let merges = Planner { host, walker, heights, done }.run(&order);
        if merges.is_empty() {
            break;
        }
        rewriter.forget();
        merges.iter().for_each(|offer| apply(rewriter, offer));
        if !rewriter.sweep() {
            break;
        }
    }
}

fn apply<E: Editor>(rewriter: &mut Rewriter<E>, offer: &Offer) {
    let (kept, Some(block)) = (offer.members[0], offer.merged_in) else { return };
    if !raise(rewriter, kept, block, Motion::Certain) {
        return;
    }
    for &gone in &offer.members[1..] {
        rewriter.host.share_access(kept, gone);
        match rewriter.host.action(gone) {
            Action::Load(load) => rewriter.replace(load.value, offer.transfer.value),
            _ => rewriter.doom(gone),
        }
    }
}

struct Planner<'a, E> {
    host: &'a E,
    walker: CachingWalker<'a, E>,
    heights: Heights,
    /// The merges that can go no higher.
    done: Vec<Offer>,
}

impl<E: Editor> Planner<'_, E> {
    fn run(mut self, order: &Order) -> Vec<Offer> {
        let graph = self.walker.graph();
        let flow = graph.flow().graph();
        // Whether a block's successors have no other predecessor, and its branch does nothing else.
        let mut takes = vec![false; flow.bound()];
        // Whether what a block offers can reach a branch that takes it.
        let mut is_heard = vec![false; flow.bound()];
        for &block in order.blocks() {
            let successors = flow.successors(block);
            let is_own = |&to: &Block| {
                let predecessors = flow.predecessors(to);
                predecessors.len() <= MAX_OFFERS && predecessors.iter().all(|&from| from == block)
            };
            takes[block.index()] = (successors.len() > 1 || is_heard[block.index()])
                && successors.iter().all(is_own)
                && self.host.instructions(block).last().is_none_or(|last| {
                    graph.access(last).is_none() && self.host.control(last) == Control::Continues
                });
            successors.iter().for_each(|to| is_heard[to.index()] = takes[block.index()]);
        }

        let mut offers: Vec<Vec<Offer>> = (0..flow.bound()).map(|_| Vec::new()).collect();
        for &block in order.blocks().iter().rev() {
            let taken = match takes[block.index()] {
                true => self.take(block, &mut offers),
                false => Vec::new(),
            };
            if is_heard[block.index()] {
                offers[block.index()] = self.offer(block, taken);
            } else {
                taken.into_iter().for_each(|offer| self.finish(offer));
            }
        }
        self.done
    }

    fn finish(&mut self, offer: Offer) {
        self.done.extend(offer.merged_in.is_some().then_some(offer));
    }

    /// What all successors of `block` offer.
    fn take(&mut self, block: Block, offers: &mut [Vec<Offer>]) -> Vec<Offer> {
        let mut successors: SmallVec<[Block; 4]> =
            self.walker.graph().flow().graph().successors(block).into();
        successors.sort_unstable();
        successors.dedup();
        let Some((first, others)) = successors.split_first() else { return Vec::new() };
        let mut taken = Vec::new();
        for mut offer in core::mem::take(&mut offers[first.index()]) {
            let twin =
                |other: &Block| offers[other.index()].iter().position(|it| offer.is_like(it));
            let Some(twins) = others.iter().map(twin).collect::<Option<SmallVec<[usize; 4]>>>()
            else {
                self.finish(offer);
                continue;
            };
            for (other, twin) in others.iter().zip(twins) {
                offer.absorb(offers[other.index()].swap_remove(twin), block);
            }
            taken.push(offer);
        }
        for other in others {
            core::mem::take(&mut offers[other.index()]).into_iter().for_each(|it| self.finish(it));
        }
        taken
    }

    /// The accesses that can go above `block`: its own, and those `taken` from its successors.
    fn offer(&mut self, block: Block, taken: Vec<Offer>) -> Vec<Offer> {
        let (host, graph) = (self.host, self.walker.graph());
        let depth = graph.flow().dominators().depth(block);
        let (mut offers, mut passed) = (Vec::new(), SmallVec::<[Access; 8]>::new());
        let (mut continues, mut way) = (true, Way::Clear);
        for inst in host.instructions(block) {
            let (access, is_sure) = (graph.access(inst), host.control(inst) == Control::Continues);
            let trap = if is_sure { None } else { host.trap(inst) };
            continues =
                (is_sure || trap.is_some() && way.admits(trap)) && passed.len() < MAX_OFFERS;
            if !continues {
                break;
            }
            let Some(access) = access else { continue };
            let own = way.admits(trap).then(|| self.own(inst, access, depth)).flatten();
            offers.extend(own.filter(|offer| self.can_pass(offer, &passed)));
            passed.push(access);
            way = match (way, trap, graph.kind(access)) {
                (_, Some(trap), _) => Way::Traps(trap),
                (Way::Clear, _, Kind::Def(_)) => Way::Writes,
                (Way::Traps(_), _, Kind::Def(_)) => Way::Closed,
                _ => way,
            };
        }
        for offer in taken {
            if continues
                && way.admits(offer.trap)
                && offer.limit < depth
                && offers.len() < MAX_OFFERS
                && self.can_pass(&offer, &passed)
            {
                offers.push(offer);
            } else {
                self.finish(offer);
            }
        }
        offers
    }

    /// A load or store whose operands and clobber lie above `depth`.
    fn own(&mut self, inst: Inst, access: Access, depth: u32) -> Option<Offer> {
        let graph = self.walker.graph();
        let (Action::Load(transfer) | Action::Store(transfer)) = self.host.action(inst) else {
            return None;
        };
        let is_store = matches!(graph.kind(access), Kind::Def(_));
        let mut limit = self.heights.of_operands(self.host, graph, inst);
        if !is_store && limit < depth {
            let clobber = self.walker.clobber_from(access, graph.defining_access(access));
            limit = limit.max(graph.flow().dominators().depth(graph.block(clobber)));
        }
        let span = (limit < depth).then(|| self.walker.span(transfer.location))?;
        span.is_exact().then(|| Offer {
            members: smallvec![inst],
            transfer,
            is_store,
            trap: self.host.trap(inst),
            span,
            limit,
            merged_in: None,
        })
    }

    /// Whether `offer` can go above these accesses. For a load, its clobber has told that.
    fn can_pass(&mut self, offer: &Offer, accesses: &[Access]) -> bool {
        let (walker, span) = (&mut self.walker, &offer.span);
        !offer.is_store
            || !accesses
                .iter()
                .any(|&it| walker.may_write(it, span, None) || walker.may_read(it, span, None))
    }
}

impl Offer {
    fn is_like(&self, other: &Self) -> bool {
        (self.is_store, self.trap, self.transfer.format)
            == (other.is_store, other.trap, other.transfer.format)
            && self.span.offset_of(&other.span) == Some(0)
            && (!self.is_store || self.transfer.value == other.transfer.value)
    }

    fn absorb(&mut self, mut other: Self, block: Block) {
        // Appending the shorter list keeps a long chain of branches linear.
        if other.members.len() > self.members.len() {
            core::mem::swap(self, &mut other);
        }
        self.members.extend(other.members);
        (self.limit, self.merged_in) = (self.limit.max(other.limit), Some(block));
    }
}
