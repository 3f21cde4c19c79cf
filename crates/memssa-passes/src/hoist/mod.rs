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
//!
//! One successor may be a join that makes the load too.

mod joins;

use alloc::vec;
use alloc::vec::Vec;

use memssa::flow::BlockOrder;
use memssa::{
    Access, Action, Block, CachingWalker, DecomposedLocation, Inst, Kind, Transfer, Trap,
};
use smallvec::{SmallVec, smallvec};

use self::joins::Witness;
use crate::content::part;
use crate::editor::{Editor, Execution, Reason};
use crate::function::Function;
use crate::motion::{EarliestPlacement, hoist_with_operands, prove_equal};
use crate::rewriter::Rewriter;

/// A merged pointer shows the loads through it to be equal, one link in each round.
const MAX_ROUNDS: usize = 4;
/// The most accesses that one block offers, and the most that a store is taken past in one block.
const MAX_OFFERS: usize = 32;

/// Like accesses, one of which is certain to run.
struct Offer {
    /// The first is the one that stays.
    members: SmallVec<[Inst; 2]>,
    /// The like loads in joins, which make it certain that one runs.
    witnesses: Vec<Witness>,
    transfer: Transfer,
    is_store: bool,
    trap: Option<Trap>,
    location: DecomposedLocation,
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
    for _ in 0..MAX_ROUNDS.min(rewriter.effort.rounds) {
        let order = BlockOrder::new(rewriter.graph().flow());
        let (function, walker) = rewriter.analyse();
        let (earliest, done) = Default::default();
        let merges = Planner { function, walker, earliest, done }.run(&order);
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
    let witnesses = offer.witnesses.iter().map(|witness| &witness.inst);
    let others = offer.members[1..].iter().chain(witnesses);
    let mut weaken =
        |reason: fn(Inst) -> Reason| others.clone().all(|&it| rewriter.weaken(kept, reason(it)));
    if !(weaken(Reason::SharesAddress) && weaken(Reason::Merges))
        || !offer.members[1..].iter().all(|&other| share_stored_value(rewriter, kept, other))
        || !hoist_with_operands(rewriter, kept, block, Execution::Guaranteed)
    {
        return;
    }
    for witness in &offer.witnesses {
        witness.replace(rewriter, part(&offer.transfer, 0));
    }
    for &gone in &offer.members[1..] {
        match rewriter.function().action(gone) {
            Action::Load(load) => rewriter.replace(load.value, offer.transfer.value),
            _ => rewriter.mark_dead(gone),
        }
    }
}

/// Prepares the value that `kept` stores for the path of `other` too, if they are stores:
///
/// ```text
///        %a = call range(0, 4) @ctpop(%x)    ; may be poison where %b is not
/// left:  store %a, @p
/// right: %b = call @ctpop(%x)
///        store %b, @p
/// ```
fn share_stored_value<E: Editor>(rewriter: &mut Rewriter<E>, kept: Inst, other: Inst) -> bool {
    let function = rewriter.function();
    let (Action::Store(kept), Action::Store(other)) =
        (function.action(kept), function.action(other))
    else {
        return true;
    };
    prove_equal(&function, kept.value, other.value)
        .is_some_and(|steps| steps.iter().all(|&it| rewriter.weaken(it, Reason::GainsUsers)))
}

struct Planner<'a, E> {
    function: Function<'a, E>,
    walker: CachingWalker<'a, E>,
    earliest: EarliestPlacement,
    /// The merges that can go no higher.
    done: Vec<Offer>,
}

impl<E: Editor> Planner<'_, E> {
    fn run(mut self, order: &BlockOrder) -> Vec<Offer> {
        let graph = self.walker.graph();
        let flow = graph.flow().graph();
        let mut takes = vec![false; flow.bound()];
        // Whether what a block offers can reach a branch that takes it.
        let mut is_heard = vec![false; flow.bound()];
        for &block in order.blocks() {
            if (flow.successors(block).len() > 1 || is_heard[block.index()])
                && let Some((arms, _)) = self.arms(block)
            {
                takes[block.index()] = true;
                arms.iter().for_each(|arm| is_heard[arm.index()] = true);
            }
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

    /// The successors that only `block` leads to, and the one join that may be beside them. `None`
    /// if there are others, or if the branch does something itself.
    fn arms(&self, block: Block) -> Option<(SmallVec<[Block; 4]>, Option<Block>)> {
        let flow = self.walker.graph().flow();
        let (mut arms, mut join) = (SmallVec::<[Block; 4]>::new(), None);
        for &to in flow.graph().successors(block) {
            let predecessors = flow.graph().predecessors(to);
            (predecessors.len() <= MAX_OFFERS && flow.dominators().parent(to) == Some(block))
                .then_some(())?;
            if predecessors.iter().all(|&from| from == block) {
                arms.push(to);
            } else if *join.get_or_insert(to) != to {
                return None;
            }
        }
        arms.sort_unstable();
        arms.dedup();
        (!arms.is_empty() && self.function.ends_plainly(block)).then_some((arms, join))
    }

    /// What all successors of `block` offer.
    fn take(&mut self, block: Block, offers: &mut [Vec<Offer>]) -> Vec<Offer> {
        let Some((arms, join)) = self.arms(block) else { return Vec::new() };
        let (first, others) = (arms[0], &arms[1..]);
        let depth = self.walker.graph().flow().dominators().depth(block);
        let mut taken = Vec::new();
        for mut offer in core::mem::take(&mut offers[first.index()]) {
            let earlier = |other: &Block| {
                offers[other.index()].iter().position(|it| self.are_alike(&offer, it))
            };
            let Some(anticipated) =
                others.iter().map(earlier).collect::<Option<SmallVec<[usize; 4]>>>()
            else {
                self.finish(offer);
                continue;
            };
            if let Some(join) = join {
                let Some(witness) =
                    Witness::find(&self.function, &mut self.walker, &offer, block, join)
                else {
                    self.finish(offer);
                    continue;
                };
                offer.limit = offer.limit.max(witness.limit);
                offer.witnesses.push(witness);
                offer.merged_in = Some(block);
            }
            for (other, earlier) in others.iter().zip(anticipated) {
                offer.absorb(offers[other.index()].swap_remove(earlier), block, depth);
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
        let (function, graph) = (self.function, self.walker.graph());
        let depth = graph.flow().dominators().depth(block);
        let (mut offers, mut passed) = (Vec::new(), SmallVec::<[Inst; 8]>::new());
        let (mut continues, mut way) = (true, Way::Clear);
        for inst in function.instructions(block) {
            let (access, is_sure) = (graph.access(inst), function.continues(inst));
            let trap = if is_sure { None } else { function.trap(inst) };
            continues =
                (is_sure || trap.is_some() && way.admits(trap)) && passed.len() < MAX_OFFERS;
            if !continues {
                break;
            }
            let Some(access) = access else { continue };
            let own = way.admits(trap).then(|| self.own(inst, access, depth)).flatten();
            offers.extend(own.filter(|offer| self.can_pass(offer, &passed)));
            passed.push(inst);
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
        let (Action::Load(transfer) | Action::Store(transfer)) = self.function.action(inst) else {
            return None;
        };
        let is_store = matches!(graph.kind(access), Kind::Def(_));
        let mut limit = self.earliest.of_operands(&self.function, inst);
        if !is_store && limit < depth {
            let clobber = self.walker.clobber_from(access, graph.defining_access(access));
            limit = limit.max(graph.flow().dominators().depth(graph.block(clobber)));
        }
        let location =
            (limit < depth).then(|| self.walker.aliases().decompose(transfer.location))?;
        location.is_exact().then(|| Offer {
            members: smallvec![inst],
            witnesses: Vec::new(),
            transfer,
            is_store,
            trap: self.function.trap(inst),
            location,
            limit,
            merged_in: None,
        })
    }

    /// Whether two offers move the same value at the same address.
    fn are_alike(&self, first: &Offer, second: &Offer) -> bool {
        let equal = |first, second| prove_equal(&self.function, first, second).is_some();
        let kind = |it: &Offer| {
            (
                it.is_store,
                it.trap,
                it.transfer.format,
                it.location.address().base(),
                it.location.bytes(),
            )
        };
        let (ours, theirs) = (first.transfer.location, second.transfer.location);
        kind(first) == kind(second)
            && (first.location.address() == second.location.address()
                || ours.offset == theirs.offset && equal(ours.pointer, theirs.pointer))
            && (!first.is_store || equal(first.transfer.value, second.transfer.value))
    }

    /// Whether `offer` can go above these accesses. For a load, its clobber has told that.
    fn can_pass(&mut self, offer: &Offer, accesses: &[Inst]) -> bool {
        let (walker, location) = (&mut self.walker, &offer.location);
        !offer.is_store
            || !accesses.iter().any(|&it| {
                walker.aliases().may_write(it, location, None)
                    || walker.aliases().may_read(it, location, None)
            })
    }
}

impl Offer {
    /// Merges a like offer into this one in `block`, which lies at `depth`.
    fn absorb(&mut self, mut other: Self, block: Block, depth: u32) {
        // One address may promise more than the other, and so cannot say what both stores may pass.
        if self.is_store && self.location != other.location {
            self.limit = depth;
        }
        // Appending the shorter list keeps a long chain of branches linear.
        if other.members.len() > self.members.len() {
            core::mem::swap(self, &mut other);
        }
        self.members.extend(other.members);
        self.witnesses.extend(other.witnesses);
        (self.limit, self.merged_in) = (self.limit.max(other.limit), Some(block));
    }
}
