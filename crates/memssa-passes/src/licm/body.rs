//! The accesses and exits of one natural loop, and the groups of accesses that must alias.

use alloc::vec::Vec;

use hashbrown::HashMap;
use memssa::flow::{BlockOrder, Cycle, MustExecute};
use memssa::{Action, Block, CachingWalker, Control, DecomposedLocation, Inst, Transfer};
use smallvec::{SmallVec, smallvec};

use crate::editor::Editor;
use crate::function::Function;

/// A plain load or store.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub inst: Inst,
    pub block: Block,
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

pub(super) struct Body {
    pub cycle: Cycle,
    pub header: Block,
    /// All defs and uses, each before those that it dominates.
    pub accesses: Vec<(Inst, Option<Member>)>,
    /// The instructions that may leave the function, as by unwinding.
    pub implicit_exits: Vec<(Block, Inst)>,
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
        let (accesses, implicit_exits, exits) = Default::default();
        let mut body = Self { cycle, header, accesses, implicit_exits, exits, size: 0 };
        let mut blocks = cycles.blocks(cycle).to_vec();
        blocks.sort_unstable_by_key(|&block| order.position(block));
        let mut exit_numbers = HashMap::new();
        for block in blocks {
            let mut is_guaranteed = must_execute.since(block) <= flow.dominators().depth(header);
            for inst in function.instructions(block) {
                let control = function.control(inst);
                if graph.access(inst).is_some() {
                    let transfer = match function.action(inst) {
                        Action::Load(transfer) => Some((transfer, false)),
                        Action::Store(transfer) => Some((transfer, true)),
                        _ => None,
                    };
                    let member = transfer.filter(|_| control == Control::Continues).map(
                        |(transfer, is_store)| {
                            let location = walker.aliases().location_of(inst, transfer.location);
                            Member { inst, block, transfer, location, is_store, is_guaranteed }
                        },
                    );
                    body.accesses.push((inst, member));
                }
                body.implicit_exits.extend(control.may_leave().then_some((block, inst)));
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

    /// The accesses to the bytes of `store` in its format, if no other access may write them or
    /// read what those write.
    pub fn group<E: Editor>(
        &self,
        walker: &mut CachingWalker<E>,
        store: &Member,
    ) -> Option<Vec<Member>> {
        let must_alias = |other: &Member| {
            other.transfer.format == store.transfer.format
                && store.location.offset_of(&other.location) == Some(0)
        };
        let (mut members, mut others) = (Vec::new(), Vec::new());
        for &(access, member) in &self.accesses {
            match member.filter(must_alias) {
                Some(member) => members.push(member),
                None => others.push(access),
            }
        }
        // Metadata counts only if all members have the same.
        let is_uniform =
            members.iter().all(|member| member.location.has_metadata_of(&store.location));
        let bare = |location: DecomposedLocation| location.without_metadata();
        let mut locations: SmallVec<[DecomposedLocation; 2]> =
            smallvec![if is_uniform { store.location } else { bare(store.location) }];
        // One member's address may be known to stay in bounds while another's is not, so each is tested.
        for member in &members {
            if locations.iter().all(|&location| bare(location) != bare(member.location)) {
                locations.push(bare(member.location));
            }
        }
        let across = Some(self.header);
        let may_alias = |&it: &Inst| {
            locations.iter().any(|location| {
                walker.aliases().may_write(it, location, across)
                    || walker.aliases().may_read(it, location, across)
            })
        };
        (!others.iter().any(may_alias)).then_some(members)
    }
}
