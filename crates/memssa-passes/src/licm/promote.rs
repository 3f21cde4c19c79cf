//! Scalar promotion: keeps a location in a register through a loop, with one load before the loop
//! and one store at each exit.
//!
//! An exit that the loop can reach without storing must not gain a write, unless the object is
//! private. Another thread or a read-only page would notice:
//!
//! ```text
//! loop:  br %has_lock, then, latch
//! then:  store %x, @shared    ; a store at the exit would race when %has_lock is false
//! ```

use alloc::vec::Vec;

use hashbrown::{HashMap, HashSet};
use memssa::flow::Flow;
use memssa::{Access, Action, Block, CachingWalker, Inst, Point, Transfer, Value};

use super::body::{Body, Exit, Member};
use crate::editor::{Editor, Execution, NewAccess, Position, Reason};
use crate::function::Function;
use crate::motion::{is_not_freed, make_available};
use crate::phis::{Input, PhiPlacement};
use crate::rewriter::Rewriter;

/// Each exit gets a store, so a loop with more is left alone.
const MAX_EXITS: usize = 8;

/// What the location holds: the value of a store, or else what it held before the loop.
type Source = Option<Inst>;

pub(super) struct Promotion {
    /// The loads and stores. The first has an address that is available before the loop.
    members: Vec<Inst>,
    phis: PhiPlacement<Source>,
    /// The result of each load, and what it reads.
    loads: Vec<(Value, Input<Source>)>,
    exits: Vec<(Block, Input<Source>)>,
    /// Whether the load in the preheader is speculative, if one is needed.
    first_load: Option<Execution>,
    /// The first member runs whenever the loop is entered, so its address holds for all.
    is_address_guaranteed: bool,
    preheader: Block,
}

impl Promotion {
    /// Plans it for `members`, which alias nothing else in the loop, if it is safe. `is_invariant`
    /// tells whether a member's address is loop-invariant.
    pub fn new<E: Editor>(
        function: &Function<E>,
        walker: &mut CachingWalker<E>,
        body: &Body,
        members: &[Member],
        mut is_invariant: impl FnMut(&Member) -> bool,
    ) -> Option<Self> {
        let location = members.first()?.location;
        let is_exposed = body
            .implicit_exits
            .iter()
            .any(|&(block, at)| walker.aliases().outlives(&location, block, Some(at)));
        (!is_exposed && (1..=MAX_EXITS).contains(&body.exits.len())).then_some(())?;
        let mut plan = Self::place_phis(walker, body, members);
        plan.phis.settle(function).then_some(())?;
        plan.exits.retain(|exit| plan.phis.resolve(exit.1) != Input::Leaf(None));

        let is_guaranteed = members.iter().any(|member| member.is_guaranteed);
        let needs_load = plan.phis.leaves().any(|source| source.is_none());
        let graph = walker.graph();
        let above = graph.reaching_def(Point::End(graph.flow().dominators().parent(body.header)?));
        let location = location.without_metadata();
        let clobber = walker.clobber_at(&location, above);
        let is_allocated = is_not_freed(walker, &location, clobber);
        let can_load = |inst| is_allocated && function.can_speculate(inst);
        let model = members.iter().position(|member| {
            is_invariant(member) && (is_guaranteed || !needs_load || can_load(member.inst))
        })?;
        plan.members.swap(0, model);
        plan.is_address_guaranteed = members[model].is_guaranteed;
        plan.first_load = needs_load.then_some(if is_guaranteed {
            Execution::Guaranteed
        } else {
            Execution::Speculative
        });

        let exits = body.exits.iter().filter(|it| plan.exits.iter().any(|kept| kept.0 == it.block));
        let adds_no_write = always_stores(walker.graph().flow(), body, members, exits);
        // The metadata of a store that may never run does not keep other writes away.
        let bare = Member {
            location: members[model].location.without_scopes().without_class(),
            ..members[model]
        };
        (adds_no_write
            || walker.aliases().is_private(&location)
                && is_live_before(function, walker, &bare, clobber)
                && body.group(walker, &bare).is_some())
        .then_some(plan)
    }

    /// Plans the phis that carry the value to each load and each exit.
    fn place_phis<E: Editor>(walker: &CachingWalker<E>, body: &Body, members: &[Member]) -> Self {
        let flow = walker.graph().flow();
        let (mut phis, mut loads) = (PhiPlacement::default(), Vec::new());
        let mut last_stores = HashMap::new();
        let latest =
            |phis: &mut PhiPlacement<Source>, last_stores: &HashMap<Block, Inst>, block| {
                match last_stores.get(&block) {
                    Some(&store) => Input::Leaf(Some(store)),
                    None => Input::Phi(phis.phi_at(block)),
                }
            };
        for member in members {
            if member.is_store {
                last_stores.insert(member.block, member.inst);
            } else {
                loads.push((member.transfer.value, latest(&mut phis, &last_stores, member.block)));
            }
        }
        let exits =
            body.exits.iter().map(|it| (it.block, Input::Phi(phis.phi_at(it.block)))).collect();
        while let Some((phi, block)) = phis.next_open() {
            for &from in flow.graph().predecessors(block) {
                let input = if flow.cycles().contains(body.cycle, from) {
                    latest(&mut phis, &last_stores, from)
                } else if block == body.header {
                    Input::Leaf(None)
                } else {
                    Input::Phi(phi)
                };
                phis.connect(from, input);
            }
        }
        let members = members.iter().map(|member| member.inst).collect();
        let (first_load, preheader) = (None, body.header);
        Self { members, phis, loads, exits, first_load, is_address_guaranteed: false, preheader }
    }

    /// The plan for a loop with this preheader, whose exits have no other predecessors.
    pub fn before(self, preheader: Block) -> Self {
        Self { preheader, ..self }
    }

    pub fn apply<E: Editor>(mut self, rewriter: &mut Rewriter<E>) {
        let transfer = |rewriter: &Rewriter<E>, inst| match rewriter.function().action(inst) {
            Action::Load(transfer) | Action::Store(transfer) => transfer,
            _ => unreachable!("only loads and stores are promoted"),
        };
        let (model, others) = (self.members[0], &self.members[1..]);
        let is_shared = self.is_address_guaranteed
            || others.iter().all(|&other| rewriter.weaken(model, Reason::SharesAddress(other)));
        let address: Vec<_> =
            address_operands(&rewriter.function(), model, &transfer(rewriter, model)).collect();
        if !is_shared || !address.into_iter().all(|it| make_available(rewriter, it, self.preheader))
        {
            return;
        }
        debug_assert!(self.first_load.is_some() || self.phis.leaves().all(|it| it.is_some()));
        let mut first = model;
        if let Some(execution) = self.first_load {
            let new = NewAccess { stored: None, pointer: None, execution };
            let Some(load) =
                rewriter.insert_access(&self.members, new, Position::End(self.preheader))
            else {
                return;
            };
            first = load;
        }
        let value_of = |rewriter: &Rewriter<E>, source: Source| {
            transfer(rewriter, source.unwrap_or(first)).value
        };
        if !self.phis.build(rewriter, model, |rewriter, source, _| value_of(rewriter, source)) {
            return self.first_load.into_iter().for_each(|_| rewriter.mark_dead(first));
        }
        for &(result, input) in &self.loads {
            let value = self.phis.value(input, |source| value_of(rewriter, source));
            rewriter.replace(result, value);
        }
        for &(exit, input) in &self.exits {
            let stored = Some(self.phis.value(input, |source| value_of(rewriter, source)));
            let new = NewAccess { stored, pointer: None, execution: Execution::Guaranteed };
            if rewriter.insert_access(&self.members, new, Position::Start(exit)).is_none() {
                return;
            }
        }
        for &member in &self.members {
            if matches!(rewriter.function().action(member), Action::Store(_)) {
                rewriter.mark_dead(member);
            }
        }
    }
}

/// The values that another access needs to use the address of `inst`. The pointer of its location
/// is not enough, since a host may describe the address in other terms than it is computed in.
pub(super) fn address_operands<E: Editor>(
    function: &Function<E>,
    inst: Inst,
    transfer: &Transfer,
) -> impl Iterator<Item = Value> {
    // A store may write its own address, so its value is skipped only once.
    let mut stored = Some(transfer.value);
    let operands =
        function.operands(inst).filter(move |it| stored.take_if(|value| value == it).is_none());
    operands.chain([transfer.location.pointer])
}

/// Whether every path from the start of the loop to `exits` passes a store among `members`.
fn always_stores<'b>(
    flow: &Flow,
    body: &Body,
    members: &[Member],
    exits: impl Iterator<Item = &'b Exit>,
) -> bool {
    let stores = members.iter().filter(|member| member.is_store);
    let mut seen: HashSet<_> = stores.map(|member| member.block).collect();
    let mut stack: Vec<_> = exits.flat_map(|exit| &exit.from).collect();
    while let Some(&block) = stack.pop() {
        if flow.cycles().contains(body.cycle, block) && seen.insert(block) {
            if block == body.header {
                return false;
            }
            stack.extend(flow.graph().predecessors(block));
        }
    }
    true
}

/// Whether the bytes of `member` are within their lifetime before the loop, where `clobber` is their clobber.
fn is_live_before<E: Editor>(
    function: &Function<E>,
    walker: &mut CachingWalker<E>,
    member: &Member,
    clobber: Access,
) -> bool {
    match walker.graph().kind(clobber).inst().map(|inst| function.action(inst)) {
        Some(
            Action::Store(Transfer { location: to, .. })
            | Action::Fill { to, .. }
            | Action::Copy { to, .. },
        ) => walker.aliases().decompose(to).offset_of(&member.location).is_some(),
        _ => clobber == Access::LIVE_ON_ENTRY && function.can_speculate(member.inst),
    }
}
