//! Keeping a location in a register through a loop: one load before it, one store at each exit.
//!
//! An exit that the loop can reach without storing must not gain a write, since another thread or a
//! read-only page would notice. It may only if the memory is the function's own.

use alloc::vec::Vec;

use hashbrown::{HashMap, HashSet};
use memssa::flow::Flow;
use memssa::{Access, Block, CachingWalker, Inst, Point, Value};

use super::body::{Body, Exit, Member};
use crate::editor::{Action, Editor, Motion, Transfer};
use crate::motion::{fetch, is_still_there};
use crate::rewriter::Rewriter;
use crate::web::{Input, Web};

/// Each exit gets a store, so a loop with more is left alone.
const MAX_EXITS: usize = 8;

/// What the location holds: the value of a store, or else what it held before the loop.
type Held = Option<Inst>;

pub(super) struct Promotion {
    /// The loads and stores. The first has an address that can be had before the loop.
    members: Vec<Inst>,
    web: Web<Held>,
    /// The result of each load, and what it reads.
    loads: Vec<(Value, Input<Held>)>,
    exits: Vec<(Block, Input<Held>)>,
    /// How the load before the loop comes to run, if there has to be one.
    first_load: Option<Motion>,
    /// The first member runs whenever the loop is entered, so its address holds for all.
    is_address_certain: bool,
    preheader: Block,
}

impl Promotion {
    /// Plans it for `members`, which nothing else in the loop meets, if it is safe. `is_fixed` tells
    /// whether a member's address can be had before the loop.
    pub fn new<E: Editor>(
        host: &E,
        walker: &mut CachingWalker<E>,
        body: &Body,
        members: &[Member],
        mut is_fixed: impl FnMut(&Member) -> bool,
    ) -> Option<Self> {
        let span = members.first()?.span;
        let is_exposed = body.ways_out.iter().any(|&(block, at)| walker.outlives(&span, block, at));
        (!is_exposed && (1..=MAX_EXITS).contains(&body.exits.len())).then_some(())?;
        let mut plan = Self::trace(walker, body, members);
        plan.web.settle(host, members[0].inst).then_some(())?;
        plan.exits.retain(|exit| plan.web.resolve(exit.1) != Input::Leaf(None));

        let is_certain = members.iter().any(|member| member.is_certain);
        let needs_load = plan.web.leaves().any(|held| held.is_none());
        let graph = walker.graph();
        let above = graph.reaching_def(Point::End(graph.flow().dominators().parent(body.header)?));
        let span = span.untagged().unmarked();
        let clobber = walker.clobber_at(&span, above);
        let can_load = |inst| is_still_there(walker, &span, clobber) && host.can_speculate(inst);
        let model = members.iter().position(|member| {
            is_fixed(member) && (is_certain || !needs_load || can_load(member.inst))
        })?;
        plan.members.swap(0, model);
        plan.is_address_certain = members[model].is_certain;
        plan.first_load =
            needs_load.then_some(if is_certain { Motion::Certain } else { Motion::Speculative });

        let exits = body.exits.iter().filter(|it| plan.exits.iter().any(|kept| kept.0 == it.block));
        let adds_no_write = always_stores(walker.graph().flow(), body, members, exits);
        // The promises of a store that may never run do not keep other writes away.
        let bare = Member { span: members[model].span.unmarked(), ..members[model] };
        (adds_no_write
            || walker.is_private(&span)
                && is_in_use(host, walker, &bare, clobber)
                && body.group(walker, &bare).is_some())
        .then_some(plan)
    }

    /// Works out what each load reads and what each exit finds.
    fn trace<E: Editor>(walker: &CachingWalker<E>, body: &Body, members: &[Member]) -> Self {
        let flow = walker.graph().flow();
        let (mut web, mut loads) = (Web::default(), Vec::new());
        let mut last_stores = HashMap::new();
        let latest =
            |web: &mut Web<Held>, last_stores: &HashMap<Block, Inst>, block| match last_stores
                .get(&block)
            {
                Some(&store) => Input::Leaf(Some(store)),
                None => Input::Merge(web.merge_at(block)),
            };
        for member in members {
            if member.is_store {
                last_stores.insert(member.block, member.inst);
            } else {
                loads.push((member.transfer.value, latest(&mut web, &last_stores, member.block)));
            }
        }
        let exits =
            body.exits.iter().map(|it| (it.block, Input::Merge(web.merge_at(it.block)))).collect();
        while let Some((merge, block)) = web.next_open() {
            for &from in flow.graph().predecessors(block) {
                let input = if flow.cycles().contains(body.cycle, from) {
                    latest(&mut web, &last_stores, from)
                } else if block == body.header {
                    Input::Leaf(None)
                } else {
                    Input::Merge(merge)
                };
                web.connect(from, input);
            }
        }
        let members = members.iter().map(|member| member.inst).collect();
        let (first_load, preheader) = (None, body.header);
        Self { members, web, loads, exits, first_load, is_address_certain: false, preheader }
    }

    /// The plan for a loop with this preheader, whose exits have no other predecessors.
    pub fn before(self, preheader: Block) -> Self {
        Self { preheader, ..self }
    }

    pub fn apply<E: Editor>(mut self, rewriter: &mut Rewriter<E>) {
        let transfer = |host: &E, inst| match host.action(inst) {
            Action::Load(transfer) | Action::Store(transfer) => transfer,
            _ => unreachable!("only loads and stores are promoted"),
        };
        let model = self.members[0];
        let is_shared = self.is_address_certain
            || self.members[1..].iter().all(|&other| rewriter.host.share_address(model, other));
        let address: Vec<_> =
            address_operands(rewriter.host, model, &transfer(rewriter.host, model)).collect();
        if !is_shared || !address.into_iter().all(|it| fetch(rewriter, it, self.preheader)) {
            return;
        }
        let mut first = model;
        if let Some(motion) = self.first_load {
            let load = rewriter.host.insert_load(&self.members, self.preheader, motion);
            let Some(load) = load else { return };
            rewriter.ssa.updater(rewriter.host).inserted(load, self.preheader);
            rewriter.report.loads_added += 1;
            first = load;
        }
        let value_of = |host: &E, held: Held| transfer(host, held.unwrap_or(first)).value;
        rewriter.report.merges_added +=
            self.web.build(rewriter.host, model, |host, held, _| value_of(host, held));
        for &(result, input) in &self.loads {
            let value = self.web.value(input, |held| value_of(rewriter.host, held));
            rewriter.replace(result, value);
        }
        for &(exit, input) in &self.exits {
            let value = self.web.value(input, |held| value_of(rewriter.host, held));
            let Some(store) = rewriter.host.insert_store(&self.members, value, exit) else {
                return;
            };
            rewriter.ssa.updater(rewriter.host).inserted(store, exit);
            rewriter.report.stores_added += 1;
        }
        for &member in &self.members {
            if matches!(rewriter.host.action(member), Action::Store(_)) {
                rewriter.doom(member);
            }
        }
    }
}

/// The values that another access needs to use the address of `inst`. The pointer of its location
/// is not enough, since a host may describe the address in other terms than it is computed in.
pub(super) fn address_operands<E: Editor>(
    host: &E,
    inst: Inst,
    transfer: &Transfer,
) -> impl Iterator<Item = Value> {
    // A store may write its own address, so its value is skipped only once.
    let mut stored = Some(transfer.value);
    let operands =
        host.operands(inst).filter(move |it| stored.take_if(|value| value == it).is_none());
    operands.chain([transfer.location.pointer])
}

/// Whether every way from the start of the loop to `exits` passes a store among `members`.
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

/// Whether the bytes of `member` are alive before the loop, where `clobber` is their clobber.
fn is_in_use<E: Editor>(
    host: &E,
    walker: &mut CachingWalker<E>,
    member: &Member,
    clobber: Access,
) -> bool {
    match walker.graph().kind(clobber).inst().map(|inst| host.action(inst)) {
        Some(
            Action::Store(Transfer { location: to, .. })
            | Action::Fill(to)
            | Action::Copy { to, .. },
        ) => walker.span(to).offset_of(&member.span).is_some(),
        _ => clobber == Access::LIVE_ON_ENTRY && host.can_speculate(member.inst),
    }
}
