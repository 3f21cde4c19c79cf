//! The Memory SSA of one function as plain data, for JSON, DOT and the page. See `docs/json.md`.

use std::collections::HashMap;

use memssa::{Access, Kind};
use memssa_ir::{Function, Inst};
use memssa_llvm::{FunctionHost, Listing, block_id, ir_inst};
use memssa_why::{Explainer, Frame, demangle};
use serde::Serialize;

/// Rises when a field goes or changes its meaning.
pub const JSON_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Document {
    pub name: String,
    pub demangled: String,
    pub blocks: Vec<Block>,
    pub accesses: Vec<Node>,
}

#[derive(Serialize)]
pub struct Block {
    pub label: String,
    pub successors: Vec<usize>,
    pub loop_depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NodeKind {
    LiveOnEntry,
    Def,
    Use,
    Phi,
}

/// An access. It names others by their index in [`Document::accesses`].
#[derive(Serialize)]
pub struct Node {
    pub kind: NodeKind,
    pub number: Option<u32>,
    pub block: usize,
    pub defining: Option<usize>,
    pub clobber: Option<usize>,
    pub incoming: Vec<Incoming>,
    pub instruction: Option<String>,
    pub frames: Vec<Frame>,
    #[serde(skip)]
    pub handle: (Access, Option<Inst>),
}

#[derive(Serialize)]
pub struct Incoming {
    pub block: usize,
    pub access: usize,
}

impl Document {
    /// The function that `listing` analysed last.
    pub fn new(
        host: &FunctionHost<'_, '_>,
        listing: &Listing,
        explainer: &Explainer<'_, '_>,
    ) -> Self {
        let (function, graph) = (host.function(), listing.ssa().graph());
        let order: Vec<_> = [Access::LIVE_ON_ENTRY].into_iter().chain(graph.all()).collect();
        let ids: HashMap<_, _> = order.iter().copied().zip(0..).collect();
        let node = |&access: &Access| {
            let inst = graph.kind(access).inst().map(ir_inst);
            let incoming = graph.incoming(access);
            Node {
                kind: match graph.kind(access) {
                    Kind::LiveOnEntry => NodeKind::LiveOnEntry,
                    Kind::Def(_) => NodeKind::Def,
                    Kind::Use(_) => NodeKind::Use,
                    Kind::Phi => NodeKind::Phi,
                },
                number: Some(graph.number(access)).filter(|&number| number != 0),
                block: graph.block(access).index(),
                defining: inst.map(|_| ids[&graph.defining_access(access)]),
                clobber: inst.and_then(|inst| listing.clobber(inst)).map(|it| ids[&it]),
                incoming: incoming
                    .map(|(from, it)| Incoming { block: from.index(), access: ids[&it] })
                    .collect(),
                instruction: inst.map(|inst| explainer.text(function, inst)),
                frames: inst.map(|inst| explainer.frames(function, inst)).unwrap_or_default(),
                handle: (access, inst),
            }
        };
        let cycles = graph.flow().cycles();
        let block = |block| Block {
            label: label(host, function, block),
            successors: function.successors(block).map(|it| it.index()).collect(),
            loop_depth: cycles
                .innermost(block_id(block))
                .map_or(0, |it| cycles.depth(it) as usize + 1),
        };
        let symbol = &host.module()[function.global()].name;
        let name = bare(symbol);
        Self {
            demangled: demangle(name.as_bytes()),
            name,
            blocks: function.blocks().map(block).collect(),
            accesses: order.iter().map(node).collect(),
        }
    }

    /// The line that a listing puts before an access.
    pub fn annotation(&self, node: &Node) -> String {
        let name = |id: Option<usize>| {
            let number = id.and_then(|id| self.accesses[id].number);
            number.map_or("liveOnEntry".into(), |number| number.to_string())
        };
        let own = node.number.unwrap_or(0);
        match (node.kind, node.clobber) {
            (NodeKind::LiveOnEntry, _) => name(None),
            (NodeKind::Use, clobber) => format!("MemoryUse({})", name(clobber.or(node.defining))),
            (NodeKind::Def, None) => format!("{own} = MemoryDef({})", name(node.defining)),
            (NodeKind::Def, clobber) => {
                format!("{own} = MemoryDef({})->{}", name(node.defining), name(clobber))
            }
            (NodeKind::Phi, _) => {
                let edge = |it: &Incoming| {
                    format!("{{{},{}}}", self.blocks[it.block].label, name(Some(it.access)))
                };
                format!(
                    "{own} = MemoryPhi({})",
                    node.incoming.iter().map(edge).collect::<Vec<_>>().join(",")
                )
            }
        }
    }
}

fn label(host: &FunctionHost<'_, '_>, function: &Function, block: memssa_ir::Block) -> String {
    function.name(host.module(), block.into()).map(|name| bare(&name)).unwrap_or_default()
}

/// A name without sigil, quotes or escapes.
fn bare(name: &memssa_ir::Name<'_>) -> String {
    match name {
        memssa_ir::Name::Number(number) => number.to_string(),
        memssa_ir::Name::Text(text) => String::from_utf8_lossy(text).into(),
    }
}
