//! What one natural loop holds.

use alloc::vec::Vec;

use hashbrown::HashMap;
use memssa::flow::Cycle;
use memssa::{Access, Block, CachingWalker, Inst, Span};
use smallvec::{SmallVec, smallvec};

use crate::editor::{Action, Control, Editor, Transfer};
use crate::motion::Certainty;
use crate::order::Order;

/// A plain load or store.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub inst: Inst,
    pub block: Block,
    pub transfer: Transfer,
    pub span: Span,
    pub is_store: bool,
    /// It runs whenever the loop is entered.
    pub is_certain: bool,
}

/// A block that the loop can be left for.
pub(super) struct Exit {
    pub block: Block,
    /// The blocks of the loop that lead to it.
    pub from: Vec<Block>,
}

pub(super) struct Body {
    pub cycle: Cycle,
    pub header: Block,
    /// All defs and uses, each before those that it dominates.
    pub accesses: Vec<(Access, Option<Member>)>,
    /// The places from which the whole function may be left.
    pub ways_out: Vec<(Block, Option<Access>)>,
    pub exits: Vec<Exit>,
    /// The work that it took to find all this.
    pub size: usize,
}

impl Body {
    pub fn new<E: Editor>(
        host: &E,
        walker: &mut CachingWalker<E>,
        (order, certainty): (&Order, &Certainty),
        cycle: Cycle,
    ) -> Self {
        let graph = walker.graph();
        let (flow, cycles) = (graph.flow(), graph.flow().cycles());
        let header = cycles.entries(cycle)[0];
        let (accesses, ways_out, exits) = Default::default();
        let mut body = Self { cycle, header, accesses, ways_out, exits, size: 0 };
        let mut blocks = cycles.blocks(cycle).to_vec();
        blocks.sort_unstable_by_key(|&block| order.position(block));
        let mut exit_numbers = HashMap::new();
        for block in blocks {
            let mut is_certain = certainty.since(block) <= flow.dominators().depth(header);
            for inst in host.instructions(block) {
                let (access, control) = (graph.access(inst), host.control(inst));
                if let Some(access) = access {
                    let transfer = match host.action(inst) {
                        Action::Load(transfer) => Some((transfer, false)),
                        Action::Store(transfer) => Some((transfer, true)),
                        _ => None,
                    };
                    let member = transfer.filter(|_| control == Control::Continues).map(
                        |(transfer, is_store)| {
                            let span = walker.span_of(access, transfer.location);
                            Member { inst, block, transfer, span, is_store, is_certain }
                        },
                    );
                    body.accesses.push((access, member));
                }
                body.ways_out.extend((control == Control::MayLeave).then_some((block, access)));
                is_certain &= control == Control::Continues;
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
        let is_alike = |other: &Member| {
            other.transfer.format == store.transfer.format
                && store.span.offset_of(&other.span) == Some(0)
        };
        let (mut members, mut others) = (Vec::new(), Vec::new());
        for &(access, member) in &self.accesses {
            match member.filter(is_alike) {
                Some(member) => members.push(member),
                None => others.push(access),
            }
        }
        // Labels count only if all members have the same.
        let is_uniform = members.iter().all(|member| member.span.has_labels_of(&store.span));
        let bare = |span: Span| span.untagged().unmarked();
        let mut spans: SmallVec<[Span; 2]> =
            smallvec![if is_uniform { store.span } else { bare(store.span) }];
        // Only some addresses may promise to stay in bounds.
        for member in &members {
            if spans.iter().all(|&span| bare(span) != bare(member.span)) {
                spans.push(bare(member.span));
            }
        }
        let across = Some(self.header);
        let meets = |&it: &Access| {
            spans
                .iter()
                .any(|span| walker.may_write(it, span, across) || walker.may_read(it, span, across))
        };
        (!others.iter().any(meets)).then_some(members)
    }
}
