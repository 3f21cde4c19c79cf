//! The accesses and exits of one natural loop, and the groups of accesses that must alias.

use alloc::vec::Vec;

use hashbrown::HashMap;
use memssa::flow::{BlockOrder, Cycle, MustExecute};
use memssa::{Action, Block, CachingWalker, Control, DecomposedLocation, Inst, Transfer};
use smallvec::{SmallVec, smallvec};

use super::Goal;
use crate::editor::Editor;
use crate::function::Function;

/// The most interruptions of one group. Each may get a store before it and a load after it.
const MAX_INTERRUPTIONS: usize = 4;

/// A plain load or store.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub inst: Inst,
    pub transfer: Transfer,
    pub location: DecomposedLocation,
    pub is_store: bool,
    /// It runs whenever the loop is entered.
    pub is_guaranteed: bool,
}

/// An exit block.
pub(super) struct Exit {
    pub block: Block,
    /// The blocks of the loop that lead to it.
    pub from: Vec<Block>,
}

/// An instruction that touches memory or may leave the function.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub inst: Inst,
    pub block: Block,
    pub member: Option<Member>,
    may_leave: bool,
}

/// The accesses to some bytes in one format, and all else that needs those bytes to be in memory.
pub(super) struct Group {
    /// In order. A step without a `member` is an *interruption*: it may touch the bytes, so they
    /// must be in memory while it runs.
    pub steps: Vec<Step>,
    /// Something else may leave the function while the bytes can still be read.
    pub is_exposed: bool,
}

impl Group {
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.steps.iter().filter_map(|it| it.member.as_ref())
    }

    pub fn interruptions(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|it| it.member.is_none())
    }
}

pub(super) struct Body {
    pub cycle: Cycle,
    pub header: Block,
    /// Each comes before those that it dominates.
    pub steps: Vec<Step>,
    pub exits: Vec<Exit>,
    /// The number of instructions and edges, as a measure of work.
    pub size: usize,
}

impl Body {
    pub fn new<E: Editor>(
        function: &Function<E>,
        walker: &mut CachingWalker<E>,
        (order, must_execute): (&BlockOrder, &MustExecute),
        cycle: Cycle,
    ) -> Self {
        let graph = walker.graph();
        let (flow, cycles) = (graph.flow(), graph.flow().cycles());
        debug_assert_eq!(cycles.entries(cycle).len(), 1, "the cycle is a natural loop");
        let header = cycles.entries(cycle)[0];
        let (steps, exits) = Default::default();
        let mut body = Self { cycle, header, steps, exits, size: 0 };
        let mut blocks = cycles.blocks(cycle).to_vec();
        blocks.sort_unstable_by_key(|&block| order.position(block));
        let mut exit_numbers = HashMap::new();
        for block in blocks {
            let mut is_guaranteed = must_execute.since(block) <= flow.dominators().depth(header);
            for inst in function.instructions(block) {
                let control = function.control(inst);
                let may_leave = control.may_leave();
                if graph.access(inst).is_some() || may_leave {
                    let transfer = match function.action(inst) {
                        Action::Load(transfer) => Some((transfer, false)),
                        Action::Store(transfer) => Some((transfer, true)),
                        _ => None,
                    };
                    let member = transfer.filter(|_| control == Control::Continues).map(
                        |(transfer, is_store)| {
                            let location = walker.aliases().location_of(inst, transfer.location);
                            Member { inst, transfer, location, is_store, is_guaranteed }
                        },
                    );
                    body.steps.push(Step { inst, block, member, may_leave });
                }
                is_guaranteed &= control == Control::Continues;
                body.size += 1;
            }
            for &to in flow.graph().successors(block) {
                if !cycles.contains(cycle, to) {
                    let number = *exit_numbers.entry(to).or_insert_with(|| {
                        body.exits.push(Exit { block: to, from: Vec::new() });
                        body.exits.len() - 1
                    });
                    body.exits[number].from.push(block);
                }
                body.size += 1;
            }
        }
        body
    }

    /// The group of `first`, unless it has interruptions that `goal` does not allow.
    pub fn group<E: Editor>(
        &self,
        function: &Function<E>,
        walker: &mut CachingWalker<E>,
        first: &Member,
        goal: Goal,
    ) -> Option<Group> {
        let must_alias = |other: &Member| {
            other.transfer.format == first.transfer.format
                && first.location.offset_of(&other.location) == Some(0)
        };
        let members = || self.steps.iter().filter_map(|it| it.member.filter(must_alias));
        // Metadata counts only if all members have the same.
        let is_uniform = members().all(|member| member.location.has_metadata_of(&first.location));
        let bare = |location: DecomposedLocation| location.without_metadata();
        let mut locations: SmallVec<[DecomposedLocation; 2]> =
            smallvec![if is_uniform { first.location } else { bare(first.location) }];
        // One member's address may be known to stay in bounds while another's is not, so each is tested.
        for member in members() {
            if locations.iter().all(|&location| bare(location) != bare(member.location)) {
                locations.push(bare(member.location));
            }
        }
        let (mut aliases, across) = (walker.aliases(), Some(self.header));
        let mut group = Group { steps: Vec::new(), is_exposed: false };
        let mut room = if goal == Goal::Licm { 0 } else { MAX_INTERRUPTIONS };
        for &step @ Step { inst, block, .. } in &self.steps {
            if step.member.as_ref().is_some_and(must_alias) {
                group.steps.push(step);
                continue;
            }
            let is_exposed = goal != Goal::Reload
                && step.may_leave
                && aliases.outlives(&first.location, block, Some(inst));
            let may_touch = |it| {
                aliases.may_write(inst, it, across)
                    || goal != Goal::Reload && aliases.may_read(inst, it, across)
            };
            if locations.iter().any(may_touch) || is_exposed && goal == Goal::Sink {
                // Nothing may be loaded from an object that is dead, or stored to it.
                room = room
                    .checked_sub(1)
                    .filter(|_| !matches!(function.action(inst), Action::Discard(_)))?;
                group.steps.push(Step { member: None, ..step });
            } else {
                group.is_exposed |= is_exposed;
            }
        }
        Some(group)
    }
}
