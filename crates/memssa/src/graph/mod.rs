//! The access graph: defs, uses and phis, and the links between them.
//!
//! The graph holds structure only. A use points at the nearest def or phi above it whatever that
//! writes; what really clobbers it is a walker's business and is cached elsewhere.

mod build;
mod links;
mod verify;

use core::fmt;

pub(crate) use build::Builder;
pub use build::Placement;
pub(crate) use links::SpareSlots;
pub(crate) use verify::require;
pub use verify::{Level, VerifyError};

use crate::entity::{Run, Table, entity};
use crate::flow::Flow;
use crate::handles::{Block, Inst};
use crate::model::{Model, Position, Record, Role};

entity! {
    /// A def, use or phi, or the state of memory on entry. Handles are never reused.
    pub Access, "access"
}

entity! {
    /// An operand of an access.
    pub(crate) Slot, "slot"
}

impl Access {
    /// The state of memory when the function starts.
    pub const LIVE_ON_ENTRY: Self = Self::new(0);
}

/// What an access stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The state of memory when the function starts.
    LiveOnEntry,
    /// An instruction that makes a new state.
    Def(Inst),
    /// An instruction that looks at a state.
    Use(Inst),
    /// The state on entering a block where several meet.
    Phi,
}

impl Kind {
    #[inline]
    pub(crate) fn new(role: Role, inst: Inst) -> Self {
        core::hint::select_unpredictable(role == Role::Def, Self::Def(inst), Self::Use(inst))
    }

    /// The instruction of a def or use.
    #[inline]
    #[must_use]
    pub fn inst(self) -> Option<Inst> {
        match self {
            Self::Def(inst) | Self::Use(inst) => Some(inst),
            Self::LiveOnEntry | Self::Phi => None,
        }
    }
}

/// The accesses of one function.
///
/// Methods that take an [`Access`] panic if it has been removed; [`contains`](Self::contains) tells.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub(crate) model: Model,
    pub(crate) nodes: Table<Access, Node>,
    pub(crate) operands: Table<Slot, Operand>,
    pub(crate) lists: Table<Block, List>,
    pub(crate) by_inst: Table<Inst, Option<Access>>,
    pub(crate) placement: Placement,
    /// The highest number given to a def or phi.
    pub(crate) numbered: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    /// The description of a def or use.
    pub record: Option<Record>,
    /// `None` once the access is removed.
    pub block: Option<Block>,
    pub number: u32,
    /// Rises along a block, with gaps for insertions. Zero for a phi and for live-on-entry.
    pub order: u64,
    pub previous: Option<Access>,
    pub next: Option<Access>,
    pub operands: Run,
    pub first_user: Option<Slot>,
}

/// An edge to a def or phi, linked with the other edges to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub def: Access,
    pub user: Access,
    /// The predecessor for a phi, otherwise the user's own block at the time of linking.
    pub from: Block,
    pub previous: Option<Slot>,
    pub next: Option<Slot>,
}

/// The accesses of a block. Its phi comes first.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct List {
    pub first: Option<Access>,
    pub last: Option<Access>,
    pub phi: Option<Access>,
    /// The last def, or else the phi.
    pub last_def: Option<Access>,
}

/// A place in the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    /// After the block's phi and before its instructions.
    Start(Block),
    /// After all of the block's instructions.
    End(Block),
    /// Just before an access.
    Before(Access),
    /// Just after an access.
    After(Access),
}

impl Graph {
    #[inline]
    pub(crate) fn position(&self, access: Access) -> Position {
        (self.model.flow.regions().rank(self.block(access)), self.nodes[access].order)
    }

    /// The blocks, edges, dominators and cycles that the graph stands on.
    #[inline]
    #[must_use]
    pub fn flow(&self) -> &Flow {
        &self.model.flow
    }

    /// What the host has said about each instruction.
    #[inline]
    #[must_use]
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The description of a def or use.
    #[inline]
    pub(crate) fn record(&self, access: Access) -> Record {
        self.nodes[access].record.expect("only defs and uses are described")
    }

    /// Whether `access` is in the graph and has not been removed.
    #[must_use]
    pub fn contains(&self, access: Access) -> bool {
        self.nodes.get(access).is_some_and(|node| node.block.is_some())
    }

    #[inline]
    pub(crate) fn node(&self, access: Access) -> &Node {
        let node = &self.nodes[access];
        assert!(node.block.is_some(), "{access:?} has been removed");
        node
    }

    /// The def or use of an instruction.
    #[inline]
    #[must_use]
    pub fn access(&self, inst: Inst) -> Option<Access> {
        *self.by_inst.get(inst)?
    }

    /// The phi of a block.
    #[inline]
    #[must_use]
    pub fn phi(&self, block: Block) -> Option<Access> {
        self.lists[block].phi
    }

    /// What `access` stands for.
    #[inline]
    #[must_use]
    pub fn kind(&self, access: Access) -> Kind {
        self.node(access).kind
    }

    /// The block of `access`. For live-on-entry, the entry block.
    #[inline]
    #[must_use]
    pub fn block(&self, access: Access) -> Block {
        self.nodes[access].block.unwrap_or_else(|| panic!("{access:?} has been removed"))
    }

    /// The number that a listing gives a def or phi. Zero for a use and for live-on-entry.
    #[inline]
    #[must_use]
    pub fn number(&self, access: Access) -> u32 {
        self.node(access).number
    }

    /// The accesses of `block` in order, starting with its phi.
    #[inline]
    pub fn accesses(&self, block: Block) -> impl Iterator<Item = Access> {
        core::iter::successors(self.lists[block].first, |&access| self.nodes[access].next)
    }

    /// The phi and defs of `block` in order.
    pub fn defs(&self, block: Block) -> impl Iterator<Item = Access> {
        self.accesses(block).filter(|&access| !matches!(self.nodes[access].kind, Kind::Use(_)))
    }

    /// All defs, uses and phis, in layout order.
    pub fn all(&self) -> impl Iterator<Item = Access> {
        self.model.flow.graph.blocks().flat_map(|block| self.accesses(block))
    }

    /// The access before this one in its block.
    #[must_use]
    pub fn previous(&self, access: Access) -> Option<Access> {
        self.node(access).previous
    }

    /// The access after this one in its block.
    #[must_use]
    pub fn next(&self, access: Access) -> Option<Access> {
        self.node(access).next
    }

    /// The state of memory just before a def or use. A phi and live-on-entry give themselves.
    #[inline]
    #[must_use]
    pub fn defining_access(&self, access: Access) -> Access {
        let node = self.node(access);
        match node.kind {
            Kind::Def(_) | Kind::Use(_) => self.operand(node),
            Kind::LiveOnEntry | Kind::Phi => access,
        }
    }

    /// The defining access of a def or use.
    #[inline]
    pub(crate) fn operand(&self, node: &Node) -> Access {
        self.operands.as_slice()[node.operands.start as usize].def
    }

    /// For each edge into the block of `phi`, its source and the state that it brings.
    #[inline]
    pub fn incoming(&self, phi: Access) -> impl Iterator<Item = (Block, Access)> {
        let node = self.node(phi);
        let slots = if node.kind == Kind::Phi { node.operands } else { Run::default() };
        self.operands.as_slice()[slots.range()].iter().map(|edge| (edge.from, edge.def))
    }

    /// The accesses that have `def` as an operand, once per operand, in no fixed order.
    pub fn users(&self, def: Access) -> impl Iterator<Item = Access> {
        self.user_slots(def).map(|slot| self.operands[slot].user)
    }

    pub(crate) fn user_slots(&self, def: Access) -> impl Iterator<Item = Slot> {
        core::iter::successors(self.node(def).first_user, |&slot| self.operands[slot].next)
    }

    /// Whether every path to `below` meets `above`, in constant time. An access dominates itself,
    /// and live-on-entry dominates all. Nothing in another block dominates an unreachable access.
    #[inline]
    #[must_use]
    pub fn dominates(&self, above: Access, below: Access) -> bool {
        let (upper, lower) = (self.block(above), self.block(below));
        if upper == lower {
            self.nodes[above].order <= self.nodes[below].order
        } else {
            above == Access::LIVE_ON_ENTRY || self.model.flow.dominators.dominates(upper, lower)
        }
    }

    /// Whether `above` dominates the end of `block`, where a successor's phi takes its operand.
    #[must_use]
    pub fn dominates_end(&self, above: Access, block: Block) -> bool {
        above == Access::LIVE_ON_ENTRY
            || self.model.flow.dominators.dominates(self.block(above), block)
    }

    /// The state of memory at `point`: the nearest def or phi that dominates it. Under
    /// [`Placement::Pruned`], that is the true state only if an access can follow the point.
    #[must_use]
    pub fn reaching_def(&self, point: Point) -> Access {
        let dominators = &self.model.flow.dominators;
        let start = |block| match self.lists[block].first {
            Some(first) => Some(self.defining_access(first)),
            None => self.lists[block].last_def,
        };
        let end = |block| self.lists[block].last_def.or_else(|| start(block));
        let (block, local) = match point {
            Point::Start(block) => (block, start(block)),
            Point::End(block) => (block, end(block)),
            Point::After(def) if !matches!(self.kind(def), Kind::Use(_)) => {
                (self.block(def), Some(def))
            }
            Point::Before(access) | Point::After(access) => return self.defining_access(access),
        };
        let mut above = core::iter::successors(dominators.parent(block), |&b| dominators.parent(b));
        let local = local.filter(|_| dominators.is_reachable(block));
        local.or_else(|| above.find_map(end)).unwrap_or(Access::LIVE_ON_ENTRY)
    }

    /// Shows a def or phi as a listing names it: its number, or `liveOnEntry`.
    #[must_use]
    pub fn name(&self, access: Access) -> impl fmt::Display + use<> {
        Name(self.number(access))
    }
}

struct Name(u32);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { f.write_str("liveOnEntry") } else { self.0.fmt(f) }
    }
}
