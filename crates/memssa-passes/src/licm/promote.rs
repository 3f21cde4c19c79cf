//! Scalar promotion: keeps a location in a register through a loop, with one load before the loop
//! and one store at each exit. Around an interruption, such as a rare call that may touch the
//! location, it is written back and reloaded.
//!
//! A place that the loop can reach without storing must not gain a write, unless the object is
//! private. Another thread or a read-only page would notice:
//!
//! ```text
//! loop:  br %has_lock, then, latch
//! then:  store %x, @shared    ; a store at the exit would race when %has_lock is false
//! ```
//!
//! Even in a private object, that write must restore every bit. Loading and storing an `i1` does
//! not restore a byte, and an `i64` spreads the poison of one byte to all eight.
//!
//! Otherwise the write-back goes through a pointer that leads to a spare slot until the loop has stored.

use alloc::vec::Vec;
use core::iter::successors;

use hashbrown::{HashMap, HashSet};
use memssa::{Access, Action, Block, CachingWalker, Inst, Point, Site, Size, Transfer, Value};

use super::Goal;
use super::body::{Body, Group, Member, Step};
use crate::editor::{Content, Editor, Execution, NewAccess, Position, Reason, Scope, Storage};
use crate::function::Function;
use crate::motion::{is_never_freed, is_not_freed, make_available};
use crate::phis::{Input, PhiPlacement};
use crate::rewriter::Rewriter;

/// Each exit may get a store, so a loop with more is left alone.
const MAX_EXITS: usize = 8;
/// The most instructions after an interruption that are searched for an access to the object.
const MAX_LOOKAHEAD: usize = 32;

/// What the location holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Source {
    Store(Inst),
    /// What memory holds here: before the loop, or after an interruption.
    Memory(Position),
    /// What an interruption that ends its block has left, on an edge that has no room for a load.
    Unloaded,
}

/// A new store.
struct WriteBack {
    position: Position,
    value: Input<Source>,
    /// It goes to the spare slot on the paths that have not stored.
    is_guarded: bool,
    execution: Execution,
}

impl WriteBack {
    fn new(position: Position, value: Input<Source>) -> Self {
        Self { position, value, is_guarded: false, execution: Execution::Guaranteed }
    }
}

pub(super) struct Promotion {
    /// The loads and stores. The first has an address that is available before the loop.
    members: Vec<Inst>,
    phis: PhiPlacement<Source>,
    /// The result of each load, and what it reads.
    loads: Vec<(Value, Input<Source>)>,
    /// The new loads, each with its source.
    reloads: Vec<(Position, Execution)>,
    write_backs: Vec<WriteBack>,
    keeps_stores: bool,
    /// The first member runs whenever the loop is entered, so its address holds for all.
    is_address_guaranteed: bool,
    /// `Source::Memory` at the start of this block stands for the end of the preheader.
    header: Block,
}

impl Promotion {
    /// Plans it for `group`, if it is safe. `is_invariant` tells whether a member's address is
    /// loop-invariant.
    pub fn new<E: Editor>(
        function: &Function<E>,
        walker: &mut CachingWalker<E>,
        (body, group, goal): (&Body, &Group, Goal),
        discarded: &HashSet<Value>,
        mut is_invariant: impl FnMut(&Member) -> bool,
    ) -> Option<Self> {
        (!group.is_exposed).then_some(())?;
        let members = Vec::from_iter(group.members());
        let mut plan = Self::place_phis(function, body, group, goal);
        plan.phis.simplify(function).then_some(())?;
        plan.write_backs.retain(|it| {
            !matches!(
                plan.phis.resolve(it.value),
                Input::Leaf(Source::Memory(_) | Source::Unloaded)
            )
        });
        let exits =
            plan.write_backs.iter().filter(|it| matches!(it.position, Position::Start(_))).count();
        (goal == Goal::Reload || !body.exits.is_empty() && exits <= MAX_EXITS).then_some(())?;

        let graph = walker.graph();
        let above = graph.reaching_def(Point::End(graph.flow().dominators().parent(body.header)?));
        let location = members[0].location.without_metadata();
        let clobber = walker.clobber_at(&location, above);
        let is_allocated = is_not_freed(walker, &location, clobber);
        let lasts = is_never_freed(walker, &location);
        let is_guaranteed = members.iter().any(|member| member.is_guaranteed);
        let on_entry = Execution::guaranteed_if(is_guaranteed);
        let mut is_speculated = false;
        for source in plan.phis.sources(plan.roots()) {
            let (position, execution) = match source {
                Source::Store(_) => continue,
                Source::Unloaded => return None,
                Source::Memory(position) if position == Position::Start(body.header) => {
                    (is_guaranteed || is_allocated).then_some(())?;
                    (position, on_entry)
                }
                Source::Memory(position) => {
                    let frees_nothing = |it| function.host.behaviour(it).frees_nothing;
                    let survives = lasts
                        || is_allocated && group.interruptions().all(|it| frees_nothing(it.inst));
                    let next = next_access(function, walker, members[0], position);
                    (position, next.or(survives.then_some(Execution::Speculative))?)
                }
            };
            is_speculated |= execution == Execution::Speculative;
            plan.reloads.push((position, execution));
        }
        let model = members.iter().position(|it| {
            is_invariant(it) && (!is_speculated || function.can_speculate(it.inst))
        })?;
        plan.members.swap(0, model);
        plan.is_address_guaranteed = members[model].is_guaranteed;

        // The metadata of a store that may never run does not keep other writes away.
        let bare = Member {
            location: members[model].location.without_scopes().without_class(),
            ..*members[model]
        };
        let mut can_restore = None;
        let mut can_restore = || {
            *can_restore.get_or_insert_with(|| {
                let mut stores = members.iter().filter(|it| it.is_store);
                walker.aliases().is_private(&location)
                    && stores
                        .any(|store| is_restorable(function, walker, store, clobber, discarded))
                    && body
                        .group(function, walker, &bare, goal)
                        .is_some_and(|it| it.steps.len() == group.steps.len())
            })
        };
        for write_back in &mut plan.write_backs {
            let mut sources = plan.phis.sources([write_back.value]);
            sources.retain(|it| !matches!(it, Source::Store(_)));
            (write_back.is_guarded, write_back.execution) = match sources[..] {
                [] => continue,
                // If no member runs, the bytes keep their type, so the store must have no tag.
                [Source::Memory(at)] if at == Position::Start(body.header) && can_restore() => {
                    (false, on_entry)
                }
                _ => (true, Execution::Speculative),
            };
        }
        // The guard costs as much as the store that it saves, until a later pass peels the loop.
        let can_guard = goal == Goal::Sink
            && !function.effort.weighs_live_ranges
            && function.capabilities.slots_of(function.host).is_some()
            && members[model].transfer.location.offset == 0;
        (can_guard || plan.write_backs.iter().all(|it| !it.is_guarded)).then_some(plan)
    }

    /// Plans the phis that carry the value to each load, each interruption and each exit.
    fn place_phis<E: Editor>(
        function: &Function<E>,
        body: &Body,
        group: &Group,
        goal: Goal,
    ) -> Self {
        let (edges, cycles) = (function.flow().graph(), function.flow().cycles());
        let (mut phis, mut loads, mut write_backs) =
            (PhiPlacement::default(), Vec::new(), Vec::new());
        let mut at_end = HashMap::new();
        let latest =
            |phis: &mut PhiPlacement<Source>, at_end: &HashMap<Block, Source>, block| match at_end
                .get(&block)
            {
                Some(&source) => Input::Leaf(source),
                None => Input::Phi(phis.phi_at(block)),
            };
        for &Step { inst, block, member, .. } in &group.steps {
            match member {
                Some(member) if member.is_store => _ = at_end.insert(block, Source::Store(inst)),
                Some(member) => {
                    loads.push((member.transfer.value, latest(&mut phis, &at_end, block)))
                }
                None => {
                    if goal != Goal::Reload {
                        let value = latest(&mut phis, &at_end, block);
                        write_backs.push(WriteBack::new(Position::Before(inst), value));
                    }
                    let next = function.host.instructions_after(inst, block).next();
                    let after =
                        next.map_or(Source::Unloaded, |it| Source::Memory(Position::Before(it)));
                    // Even one that only reads may hand the bytes to another thread.
                    at_end.insert(block, after);
                }
            }
        }
        for exit in body.exits.iter().filter(|_| goal != Goal::Reload) {
            let value = Input::Phi(phis.phi_at(exit.block));
            write_backs.push(WriteBack::new(Position::Start(exit.block), value));
        }
        while let Some((phi, block)) = phis.next_open() {
            for &from in edges.predecessors(block) {
                let input = match cycles
                    .contains(body.cycle, from)
                    .then(|| latest(&mut phis, &at_end, from))
                {
                    Some(Input::Leaf(Source::Unloaded)) if edges.predecessors(block).len() == 1 => {
                        Input::Leaf(Source::Memory(Position::Start(block)))
                    }
                    Some(input) => input,
                    None if block == body.header => {
                        Input::Leaf(Source::Memory(Position::Start(block)))
                    }
                    None => Input::Phi(phi),
                };
                phis.connect(from, input);
            }
        }
        let (members, keeps_stores) =
            (group.members().map(|it| it.inst).collect(), goal == Goal::Reload);
        let (reloads, is_address_guaranteed, header) = (Vec::new(), false, body.header);
        Self {
            members,
            phis,
            loads,
            reloads,
            write_backs,
            keeps_stores,
            is_address_guaranteed,
            header,
        }
    }

    /// The values that the loads and the write-backs take.
    fn roots(&self) -> impl Iterator<Item = Input<Source>> {
        self.loads.iter().map(|it| it.1).chain(self.write_backs.iter().map(|it| it.value))
    }

    /// Whether the exit `block` gets a store, and so must have no predecessor outside the loop.
    pub fn stores_at(&self, block: Block) -> bool {
        self.write_backs.iter().any(|it| it.position == Position::Start(block))
    }

    pub fn apply<E: Editor>(mut self, rewriter: &mut Rewriter<E>, preheader: Block) -> Option<()> {
        let transfer = |rewriter: &Rewriter<E>, inst| match rewriter.function().action(inst) {
            Action::Load(transfer) | Action::Store(transfer) => transfer,
            _ => unreachable!("only loads and stores are promoted"),
        };
        let (model, others) = (self.members[0], &self.members[1..]);
        let is_shared = self.is_address_guaranteed
            || others.iter().all(|&other| rewriter.weaken(model, Reason::SharesAddress(other)));
        let like = transfer(rewriter, model);
        let address: Vec<_> = address_operands(&rewriter.function(), model, &like).collect();
        (is_shared && address.into_iter().all(|it| make_available(rewriter, it, preheader)))
            .then_some(())?;

        let guarded = self.write_backs.iter().filter(|it| it.is_guarded).map(|it| it.value);
        let spare = match guarded.clone().next() {
            Some(_) => Some(spare_slot(rewriter, &like)?),
            None => None,
        };
        let mut loaded = HashMap::new();
        for &(source, execution) in &self.reloads {
            let position = if source == Position::Start(self.header) {
                Position::End(preheader)
            } else {
                source
            };
            let new = NewAccess { stored: None, pointer: None, execution };
            let Some(load) = rewriter.insert_access(&self.members, new, position) else { break };
            loaded.insert(Source::Memory(source), load);
        }
        let value_of = |rewriter: &Rewriter<E>, source| match source {
            Source::Store(store) => transfer(rewriter, store).value,
            _ => transfer(rewriter, loaded[&source]).value,
        };
        self.phis.retain_needed(Vec::from_iter(self.roots()));
        let mut guards = self.phis.clone();
        if loaded.len() < self.reloads.len()
            || !self.phis.build(rewriter, like.value, |rewriter, it, _| value_of(rewriter, it))
        {
            loaded.values().for_each(|&load| rewriter.mark_dead(load));
            return None;
        }
        for &(result, input) in &self.loads {
            rewriter.replace(result, self.phis.value(input, |source| value_of(rewriter, source)));
        }

        let target = |source| {
            spare.filter(|_| !matches!(source, Source::Store(_))).unwrap_or(like.location.pointer)
        };
        guards.retain_needed(guarded);
        guards
            .build(rewriter, like.location.pointer, |_, source, _| target(source))
            .then_some(())?;
        for &WriteBack { position, value: input, is_guarded, execution } in &self.write_backs {
            let stored = Some(self.phis.value(input, |source| value_of(rewriter, source)));
            let pointer = is_guarded.then(|| guards.value(input, target));
            rewriter.insert_access(
                &self.members,
                NewAccess { stored, pointer, execution },
                position,
            )?;
        }
        for &member in self.members.iter().filter(|_| !self.keeps_stores) {
            if matches!(rewriter.function().action(member), Action::Store(_)) {
                rewriter.mark_dead(member);
            }
        }
        Some(())
    }
}

/// A slot that can take a store like `transfer`.
fn spare_slot<E: Editor>(rewriter: &mut Rewriter<E>, transfer: &Transfer) -> Option<Value> {
    let Size::Exactly(size) = transfer.location.size else { unreachable!("the location is exact") };
    rewriter.add_slot(
        Storage { size, align: size.next_power_of_two(), scope: Scope::Local },
        transfer.location.pointer,
    )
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

/// Whether an access that must follow `position` shows that the object of `member` is not freed
/// there. The answer is `Guaranteed` if it has the same bytes.
fn next_access<E: Editor>(
    function: &Function<E>,
    walker: &mut CachingWalker<E>,
    member: &Member,
    position: Position,
) -> Option<Execution> {
    let (block, first) = match position {
        Position::Before(inst) => (function.block_of(inst)?, Some(inst)),
        Position::Start(block) | Position::End(block) => (block, None),
    };
    let only_successor = |&block: &Block| match function.flow().graph().successors(block) {
        &[only] => Some(only),
        _ => None,
    };
    let blocks = successors(Some(block), only_successor).take(MAX_LOOKAHEAD);
    let insts = blocks
        .flat_map(|it| function.instructions(it))
        .skip_while(|&it| first.is_some_and(|first| it != first));
    let mut found = None;
    for inst in insts.take(MAX_LOOKAHEAD).take_while(|&it| function.continues(it)) {
        if let Action::Load(access) | Action::Store(access) = function.action(inst) {
            let location = walker.aliases().decompose(access.location);
            if inst == member.inst {
                return Some(Execution::Guaranteed);
            } else if location.is_exact()
                && location.address().base() == member.location.address().base()
            {
                found = Some(Execution::Speculative);
            }
        }
    }
    found
}

/// Whether the bytes of `store` are alive before the loop, where `clobber` is their clobber, and
/// stay as they are if they are loaded and stored again in its format.
fn is_restorable<E: Editor>(
    function: &Function<E>,
    walker: &mut CachingWalker<E>,
    store: &Member,
    clobber: Access,
    discarded: &HashSet<Value>,
) -> bool {
    let action = walker.graph().kind(clobber).inst().map(|inst| function.action(inst));
    let mut aliases = walker.aliases();
    match action {
        Some(Action::Store(earlier)) => {
            earlier.format == store.transfer.format
                && aliases.decompose(earlier.location).offset_of(&store.location) == Some(0)
        }
        Some(Action::Fill { to, byte }) => {
            aliases.decompose(to).offset_of(&store.location).is_some()
                && function.conversion(Content::Filled(byte), store.inst).is_some()
        }
        // An argument that is passed by copy has contents on entry, and a new slot has none. Until
        // its lifetime starts, a slot may share its bytes with another.
        _ => {
            let is_new =
                |(start, _)| function.site(start) != Site::Outside && !discarded.contains(&start);
            clobber == Access::LIVE_ON_ENTRY
                && aliases.object(&store.location).is_some_and(is_new)
                && function.can_speculate(store.inst)
        }
    }
}
