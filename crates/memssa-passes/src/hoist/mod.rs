//! Merges a load or store that all successors of a block make into that block.
//!
//! The candidates of a block are the accesses that could move to its start. Going upward, a block
//! merges those that all its successors have, and they become its own candidates. So a whole tree of
//! branches is merged at once. Each path ran one of the accesses, so nothing is speculated.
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

use self::joins::JoinLoad;
use crate::content::part;
use crate::editor::{Editor, Execution, Reason};
use crate::function::Function;
use crate::motion::{EarliestPlacement, hoist_with_operands, prove_equal};
use crate::rewriter::Rewriter;

/// Merging two loads of a pointer makes the loads through them equivalent, for the next round.
const MAX_ROUNDS: usize = 4;
/// The most candidates of one block, and the most accesses that a store moves past in one block.
const MAX_CANDIDATES: usize = 32;

/// Equivalent accesses, one of which must execute.
struct Candidate {
    /// The first is the one that stays.
    members: SmallVec<[Inst; 2]>,
    /// The equivalent loads in joins, which cover the paths that have no member.
    join_loads: Vec<JoinLoad>,
    transfer: Transfer,
    is_store: bool,
    trap: Option<Trap>,
    location: DecomposedLocation,
    /// The depth of the highest dominator whose end they can go to.
    limit: u32,
    /// The highest block in which they have been merged so far.
    merged_in: Option<Block>,
}

/// What an access would have to pass on its way to the start of its block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Barrier {
    None,
    /// A trap must stay behind a write.
    Writes,
    /// Only a load with the same trap may pass one that traps.
    Traps(Trap),
    All,
}

impl Barrier {
    fn admits(self, trap: Option<Trap>) -> bool {
        self == Self::None || self == trap.map_or(Self::Writes, Self::Traps)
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
        merges.iter().for_each(|candidate| apply(rewriter, candidate));
        if !rewriter.sweep() {
            break;
        }
    }
}

fn apply<E: Editor>(rewriter: &mut Rewriter<E>, candidate: &Candidate) {
    let (kept, Some(block)) = (candidate.members[0], candidate.merged_in) else { return };
    let join_loads = candidate.join_loads.iter().map(|join_load| &join_load.inst);
    let others = candidate.members[1..].iter().chain(join_loads);
    let mut weaken =
        |reason: fn(Inst) -> Reason| others.clone().all(|&it| rewriter.weaken(kept, reason(it)));
    let is_hoisted = weaken(Reason::SharesAddress)
        && weaken(Reason::Merges)
        && candidate.members[1..].iter().all(|&other| share_stored_value(rewriter, kept, other))
        && hoist_with_operands(rewriter, kept, block, Execution::Guaranteed);
    if !is_hoisted {
        return;
    }
    for join_load in &candidate.join_loads {
        join_load.replace(rewriter, part(&candidate.transfer, 0));
    }
    for &gone in &candidate.members[1..] {
        match rewriter.function().action(gone) {
            Action::Load(load) => rewriter.replace(load.value, candidate.transfer.value),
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
    done: Vec<Candidate>,
}

impl<E: Editor> Planner<'_, E> {
    fn run(mut self, order: &BlockOrder) -> Vec<Candidate> {
        let graph = self.walker.graph();
        let flow = graph.flow().graph();
        let mut is_target = vec![false; flow.bound()];
        // Whether the candidates of a block can reach a branch that merges them.
        let mut is_collected = vec![false; flow.bound()];
        for &block in order.blocks() {
            if (flow.successors(block).len() > 1 || is_collected[block.index()])
                && let Some((arms, _)) = self.arms(block)
            {
                is_target[block.index()] = true;
                arms.iter().for_each(|arm| is_collected[arm.index()] = true);
            }
        }

        let mut candidates: Vec<Vec<Candidate>> = (0..flow.bound()).map(|_| Vec::new()).collect();
        for &block in order.blocks().iter().rev() {
            let taken = match is_target[block.index()] {
                true => self.common_candidates(block, &mut candidates),
                false => Vec::new(),
            };
            if is_collected[block.index()] {
                candidates[block.index()] = self.candidates_of(block, taken);
            } else {
                taken.into_iter().for_each(|candidate| self.finish(candidate));
            }
        }
        self.done
    }

    fn finish(&mut self, candidate: Candidate) {
        self.done.extend(candidate.merged_in.is_some().then_some(candidate));
    }

    /// The successors that only `block` leads to, and the one join that may be beside them. `None`
    /// if there are others, or if the branch does something itself.
    fn arms(&self, block: Block) -> Option<(SmallVec<[Block; 4]>, Option<Block>)> {
        let flow = self.walker.graph().flow();
        let (mut arms, mut join) = (SmallVec::<[Block; 4]>::new(), None);
        for &to in flow.graph().successors(block) {
            let predecessors = flow.graph().predecessors(to);
            (predecessors.len() <= MAX_CANDIDATES && flow.dominators().parent(to) == Some(block))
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

    /// The candidates that all successors of `block` have.
    fn common_candidates(
        &mut self,
        block: Block,
        candidates: &mut [Vec<Candidate>],
    ) -> Vec<Candidate> {
        let Some((arms, join)) = self.arms(block) else { return Vec::new() };
        let (first, others) = (arms[0], &arms[1..]);
        let depth = self.walker.graph().flow().dominators().depth(block);
        let mut taken = Vec::new();
        for mut candidate in core::mem::take(&mut candidates[first.index()]) {
            let equivalent = |other: &Block| {
                candidates[other.index()].iter().position(|it| self.are_equivalent(&candidate, it))
            };
            let Some(anticipated) =
                others.iter().map(equivalent).collect::<Option<SmallVec<[usize; 4]>>>()
            else {
                self.finish(candidate);
                continue;
            };
            if let Some(join) = join {
                let Some(join_load) =
                    JoinLoad::find(&self.function, &mut self.walker, &candidate, block, join)
                else {
                    self.finish(candidate);
                    continue;
                };
                candidate.limit = candidate.limit.max(join_load.limit);
                candidate.join_loads.push(join_load);
                candidate.merged_in = Some(block);
            }
            for (other, position) in others.iter().zip(anticipated) {
                candidate.merge(candidates[other.index()].swap_remove(position), block, depth);
            }
            taken.push(candidate);
        }
        for other in others {
            core::mem::take(&mut candidates[other.index()])
                .into_iter()
                .for_each(|it| self.finish(it));
        }
        taken
    }

    /// The accesses that can go above `block`: its own, and those `taken` from its successors.
    fn candidates_of(&mut self, block: Block, taken: Vec<Candidate>) -> Vec<Candidate> {
        let (function, graph) = (self.function, self.walker.graph());
        let depth = graph.flow().dominators().depth(block);
        let (mut candidates, mut passed) = (Vec::new(), SmallVec::<[Inst; 8]>::new());
        let (mut continues, mut barrier) = (true, Barrier::None);
        for inst in function.instructions(block) {
            let (access, always_continues) = (graph.access(inst), function.continues(inst));
            let trap = if always_continues { None } else { function.trap(inst) };
            continues = (always_continues || trap.is_some() && barrier.admits(trap))
                && passed.len() < MAX_CANDIDATES;
            if !continues {
                break;
            }
            let Some(access) = access else { continue };
            let own =
                barrier.admits(trap).then(|| self.candidate_for(inst, access, depth)).flatten();
            candidates.extend(own.filter(|candidate| self.can_pass(candidate, &passed)));
            passed.push(inst);
            barrier = match (barrier, trap, graph.kind(access)) {
                (_, Some(trap), _) => Barrier::Traps(trap),
                (Barrier::None, _, Kind::Def(_)) => Barrier::Writes,
                (Barrier::Traps(_), _, Kind::Def(_)) => Barrier::All,
                _ => barrier,
            };
        }
        for candidate in taken {
            if continues
                && barrier.admits(candidate.trap)
                && candidate.limit < depth
                && candidates.len() < MAX_CANDIDATES
                && self.can_pass(&candidate, &passed)
            {
                candidates.push(candidate);
            } else {
                self.finish(candidate);
            }
        }
        candidates
    }

    /// A load or store whose operands and clobber lie above `depth`.
    fn candidate_for(&mut self, inst: Inst, access: Access, depth: u32) -> Option<Candidate> {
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
        location.is_exact().then(|| Candidate {
            members: smallvec![inst],
            join_loads: Vec::new(),
            transfer,
            is_store,
            trap: self.function.trap(inst),
            location,
            limit,
            merged_in: None,
        })
    }

    /// Whether two candidates move the same value at the same address.
    fn are_equivalent(&self, first: &Candidate, second: &Candidate) -> bool {
        let equal = |first, second| prove_equal(&self.function, first, second).is_some();
        let kind = |it: &Candidate| {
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

    /// Whether `candidate` can go above these accesses. For a load, its clobber has told that.
    fn can_pass(&mut self, candidate: &Candidate, accesses: &[Inst]) -> bool {
        let (walker, location) = (&mut self.walker, &candidate.location);
        !candidate.is_store
            || !accesses.iter().any(|&it| {
                walker.aliases().may_write(it, location, None)
                    || walker.aliases().may_read(it, location, None)
            })
    }
}

impl Candidate {
    /// Merges an equivalent candidate into this one in `block`, which lies at `depth`.
    fn merge(&mut self, mut other: Self, block: Block, depth: u32) {
        // Only one address may be known to stay in bounds, so alias answers for it do not hold for both.
        if self.is_store && self.location != other.location {
            self.limit = depth;
        }
        debug_assert!(self.limit.max(other.limit) <= depth, "both can move to `block`");
        // Appending the shorter list keeps a long chain of branches linear.
        if other.members.len() > self.members.len() {
            core::mem::swap(self, &mut other);
        }
        self.members.extend(other.members);
        self.join_loads.extend(other.join_loads);
        (self.limit, self.merged_in) = (self.limit.max(other.limit), Some(block));
    }
}
