//! Checks of the graph against the host and against its own definition.

use alloc::vec::Vec;
use core::fmt;

use super::{Access, Builder, Graph, Kind, Slot};
use crate::entity::Table;
use crate::flow::Flow;
use crate::handles::{Block, Inst, Value};
use crate::model::{Effects, Host};

#[cfg(test)]
mod tests;

/// How much to verify.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// The structure, in nearly linear time.
    Cheap,
    /// Also the description, the dominators and phis against fresh ones, and each cached clobber
    /// against the plain walker. That can take quadratic time.
    Thorough,
}

/// The first thing found wrong with a graph, or with the description that it was built from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VerifyError {
    /// The block or its edges differ from the host's.
    Edges(Block),
    /// The block's place in the dominator tree is wrong.
    Dominator(Block),
    /// The block's accesses are not those of its instructions, in their order.
    Order(Block),
    /// The links of the block's list of accesses disagree.
    List(Block),
    /// The access's local number is not above that of the one before it.
    Numbering(Access),
    /// The access's list of users is not the set of operands that point at it.
    Users(Access),
    /// An operand of the access does not dominate it.
    Dominance(Access),
    /// The defining access of a def or use is not the last def that reaches it.
    DefiningAccess(Access),
    /// The phi does not have one operand per edge.
    OperandCount(Access),
    /// The phi's operand for this predecessor is not the last def that reaches the end of it.
    PhiOperand(Access, Block),
    /// The block has a phi that it should not have, or lacks one.
    Placement(Block),
    /// The cached clobber of the access is not the plain walker's.
    Clobber(Access),
    /// The instruction is listed twice.
    Repeated(Inst),
    /// The host no longer says of the instruction what it did.
    Outdated(Inst),
    /// The value's site is in no block, in another than its instruction, or not that of a phi.
    Site(Value),
    /// The site of the instruction's result is elsewhere.
    Result(Inst, Value),
    /// The definition of the operand does not dominate the instruction.
    Operand(Inst, Value),
    /// The first value is described in terms of the second, whose definition does not dominate it.
    Part(Value, Value),
    /// The phi has an input from a block that is no predecessor, or where it is not defined.
    Input(Value, Block),
    /// The instruction passes the phi something other than its input.
    Passes(Inst, Value),
    /// The phi is opaque, so its input escapes, but no instruction has that as an operand.
    NotPassed(Value, Value),
    /// The value is described with a width that is not from 1 to 64 bits.
    Width(Value),
    /// The two instructions have one format and different sizes.
    Format(Inst, Inst),
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edges(block) => write!(f, "{block:?} or its edges differ from the host's"),
            Self::Dominator(block) => write!(f, "{block:?} is misplaced in the dominator tree"),
            Self::Order(block) => {
                write!(f, "the accesses of {block:?} do not match its instructions")
            }
            Self::List(block) => write!(f, "the list of accesses of {block:?} is broken"),
            Self::Numbering(access) => write!(f, "the local number of {access:?} is out of order"),
            Self::Users(access) => write!(f, "the list of users of {access:?} is wrong"),
            Self::Dominance(access) => write!(f, "an operand of {access:?} does not dominate it"),
            Self::DefiningAccess(access) => write!(f, "{access:?} skips the def that reaches it"),
            Self::OperandCount(phi) => write!(f, "{phi:?} does not have one operand per edge"),
            Self::PhiOperand(phi, from) => write!(f, "{phi:?} has the wrong operand for {from:?}"),
            Self::Placement(block) => write!(f, "{block:?} has a phi too many or too few"),
            Self::Clobber(access) => write!(f, "the cached clobber of {access:?} is wrong"),
            Self::Repeated(inst) => write!(f, "{inst:?} is listed twice"),
            Self::Outdated(inst) => write!(f, "{inst:?} has changed, and the updater was not told"),
            Self::Site(value) => write!(f, "the site of {value:?} is not where it is defined"),
            Self::Result(inst, value) => {
                write!(f, "{inst:?} gives {value:?}, whose site is elsewhere")
            }
            Self::Operand(inst, value) => {
                write!(f, "{inst:?} uses {value:?}, whose site does not dominate it")
            }
            Self::Part(value, part) => {
                write!(f, "{value:?} is made of {part:?}, whose site does not dominate it")
            }
            Self::Input(phi, from) => write!(f, "{phi:?} cannot get its input from {from:?}"),
            Self::Passes(inst, phi) => {
                write!(f, "what {inst:?} passes to {phi:?} is not among the inputs of that")
            }
            Self::NotPassed(phi, input) => {
                write!(f, "{input:?} escapes into the opaque {phi:?}, but no instruction passes it")
            }
            Self::Width(value) => write!(f, "the width of {value:?} is not from 1 to 64 bits"),
            Self::Format(first, second) => {
                write!(f, "{first:?} and {second:?} have one format and different sizes")
            }
        }
    }
}

impl core::error::Error for VerifyError {}

type Verdict = Result<(), VerifyError>;

pub(crate) fn require(holds: bool, error: VerifyError) -> Verdict {
    if holds { Ok(()) } else { Err(error) }
}

fn sorted(blocks: impl IntoIterator<Item = Block>) -> Vec<Block> {
    let mut blocks: Vec<_> = blocks.into_iter().collect();
    blocks.sort_unstable();
    blocks
}

impl Graph {
    pub(crate) fn verify(&self, host: &impl Host, level: Level) -> Verdict {
        self.verify_edges(host)?;
        if level == Level::Thorough {
            self.verify_dominators(host)?;
        }
        for block in host.blocks() {
            self.verify_list(block)?;
            self.verify_order(host, block)?;
        }
        self.verify_users()?;
        self.verify_operands()?;
        if level == Level::Thorough {
            self.verify_placement()?;
        }
        Ok(())
    }

    fn verify_edges(&self, host: &impl Host) -> Verdict {
        let edges = &self.model.flow.graph;
        let (ours, theirs) = (sorted(edges.blocks()), sorted(host.blocks()));
        for (some, others) in [(&ours, &theirs), (&theirs, &ours)] {
            for &block in some {
                require(others.binary_search(&block).is_ok(), VerifyError::Edges(block))?;
            }
        }
        ours.iter().try_for_each(|&block| {
            let same = sorted(host.successors(block)) == sorted(edges.successors(block).to_vec());
            require(same, VerifyError::Edges(block))
        })
    }

    fn verify_dominators(&self, host: &impl Host) -> Verdict {
        let (ours, fresh) = (&self.model.flow.dominators, Flow::new(host).dominators);
        host.blocks().try_for_each(|block| {
            let same = ours.parent(block) == fresh.parent(block)
                && ours.depth(block) == fresh.depth(block)
                && ours.subtree(block).len() == fresh.subtree(block).len()
                && ours.subtree(block).first() == fresh.subtree(block).first()
                && ours.parent(block).is_none_or(|above| ours.strictly_dominates(above, block));
            require(same, VerifyError::Dominator(block))
        })
    }

    fn verify_list(&self, block: Block) -> Verdict {
        let (list, broken) = (self.lists[block], VerifyError::List(block));
        let (mut previous, mut last_def, mut order) = (None, None, 0);
        for access in self.accesses(block) {
            let node = self.nodes[access];
            require(node.block == Some(block) && node.previous == previous, broken)?;
            let is_phi = node.kind == Kind::Phi;
            require(is_phi == (list.phi == Some(access)), broken)?;
            let rises = if is_phi { node.order == 0 } else { node.order > order };
            require(rises, VerifyError::Numbering(access))?;
            if !matches!(node.kind, Kind::Use(_)) {
                last_def = Some(access);
            }
            (previous, order) = (Some(access), node.order);
        }
        let phi_leads = list.phi.is_none() || list.phi == list.first;
        require(list.last == previous && list.last_def == last_def && phi_leads, broken)
    }

    fn verify_order(&self, host: &impl Host, block: Block) -> Verdict {
        let mut listed = self.accesses(block).filter(|&access| Some(access) != self.phi(block));
        let same = host.instructions(block).all(|inst| {
            let wanted = Effects::of(host, inst).role().map(|role| Kind::new(role, inst));
            let access = if wanted.is_some() { listed.next() } else { None };
            self.access(inst) == access && access.map(|access| self.kind(access)) == wanted
        });
        require(same && listed.next().is_none(), VerifyError::Order(block))
    }

    fn verify_users(&self) -> Verdict {
        let mut pointed_at = Table::filled(self.nodes.len(), 0);
        for user in self.all() {
            for slot in self.nodes[user].operands.range().map(Slot::new) {
                let def = self.operands[slot].def;
                require(self.contains(def), VerifyError::Dominance(user))?;
                pointed_at[def] += 1;
            }
        }
        self.all().chain([Access::LIVE_ON_ENTRY]).try_for_each(|def| {
            let (mut previous, mut count) = (None, 0);
            for slot in self.user_slots(def) {
                let operand = self.operands[slot];
                let is_owned = self.contains(operand.user)
                    && self.nodes[operand.user].operands.range().contains(&slot.index());
                let is_sound = is_owned && operand.def == def && operand.previous == previous;
                require(is_sound, VerifyError::Users(def))?;
                (previous, count) = (Some(slot), count + 1);
            }
            require(count == pointed_at[def], VerifyError::Users(def))
        })
    }

    /// Carries the state of memory down the dominator tree and compares every operand with it.
    fn verify_operands(&self) -> Verdict {
        let (edges, dominators) = (&self.model.flow.graph, &self.model.flow.dominators);
        let mut ends = Table::filled(edges.bound(), Access::LIVE_ON_ENTRY);
        let unreachable = edges.blocks().filter(|&block| !dominators.is_reachable(block));
        for block in dominators.preorder().iter().copied().chain(unreachable) {
            let mut state = dominators.parent(block).map_or(Access::LIVE_ON_ENTRY, |b| ends[b]);
            for access in self.accesses(block) {
                if self.kind(access) != Kind::Phi {
                    let def = self.defining_access(access);
                    require(
                        def != access && self.dominates(def, access),
                        VerifyError::Dominance(access),
                    )?;
                    require(def == state, VerifyError::DefiningAccess(access))?;
                }
                if dominators.is_reachable(block) && !matches!(self.kind(access), Kind::Use(_)) {
                    state = access;
                }
            }
            ends[block] = state;
        }

        for block in edges.blocks() {
            let Some(phi) = self.phi(block) else { continue };
            let sources = sorted(self.incoming(phi).map(|(from, _)| from));
            let is_complete = sources == sorted(edges.predecessors(block).to_vec());
            require(is_complete, VerifyError::OperandCount(phi))?;
            for (from, def) in self.incoming(phi) {
                require(self.dominates_end(def, from), VerifyError::Dominance(phi))?;
                require(def == ends[from], VerifyError::PhiOperand(phi, from))?;
            }
        }
        Ok(())
    }

    fn verify_placement(&self) -> Verdict {
        let wanted = sorted(Builder::default().phi_blocks(self));
        self.model.flow.graph.blocks().try_for_each(|block| {
            let is_wanted = wanted.binary_search(&block).is_ok();
            require(self.phi(block).is_some() == is_wanted, VerifyError::Placement(block))
        })
    }
}
