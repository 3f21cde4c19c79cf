//! Regions: parts of the flow graph with one way in and one way out, and the tree that they form.

use std::iter::successors;
use std::ops::Index;

use hashbrown::HashSet;
use memssa_ir::Block;
use smallvec::SmallVec;

use crate::body::Body;
use crate::graph::{Graph, blocks};
use crate::loops::Loop;

/// The blocks that control reaches from `entry` before it comes to `exit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    /// The only block that is entered from outside.
    pub entry: Block,
    /// The only block that is left for. It lies outside.
    pub exit: Block,
}

impl Body<'_, '_> {
    pub fn holds(&self, Region { entry, exit }: Region, block: Block) -> bool {
        self.dominates(entry, block)
            && !(self.dominates(exit, block) && self.dominates(entry, exit))
    }

    pub fn holds_loop(&self, region: Region, of: Loop) -> bool {
        let data = &self.loops[of];
        self.holds(region, data.header) && !self.loops.holds(of, region.exit)
    }

    pub fn has_loop(&self, region: Region) -> bool {
        self.members(region)
            .filter_map(|block| self.loops.headed_by(block))
            .any(|of| self.holds_loop(region, of))
    }

    pub fn holds_region(&self, outer: Region, inner: Region) -> bool {
        self.holds(outer, inner.entry)
            && (inner.exit == outer.exit || self.holds(outer, inner.exit))
    }

    /// The blocks of `region` in no useful order, at no cost.
    pub fn members(&self, region: Region) -> impl Iterator<Item = Block> + Clone {
        self.graph.dominated_without(region.entry, region.exit).into_iter().flat_map(blocks)
    }

    pub fn block_count(&self, region: Region) -> usize {
        self.graph.dominated_without(region.entry, region.exit).iter().map(|part| part.len()).sum()
    }

    /// The blocks of `region`, depth first.
    pub fn blocks_of(&self, region: Region) -> impl Iterator<Item = Block> {
        let mut seen: HashSet<Block> = [region.exit].into();
        let mut stack = SmallVec::<[Block; 16]>::from_elem(region.entry, 1);
        std::iter::from_fn(move || {
            let block = std::iter::from_fn(|| stack.pop()).find(|&block| seen.insert(block))?;
            stack.extend(self.function.successors(block).rev());
            Some(block)
        })
    }

    /// The blocks of `region` that jump to its exit, one for each edge.
    pub fn exiting(&self, region: Region) -> impl Iterator<Item = Block> {
        self.predecessors(region.exit).filter(move |&from| self.holds(region, from))
    }
}

/// A place in the [`RegionTree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RegionId(u32);

pub(crate) struct RegionNode {
    /// `None` at the root, which is the whole function.
    pub region: Option<Region>,
    pub parent: Option<RegionId>,
    pub children: Vec<RegionId>,
}

/// The regions that are not sequences of smaller ones.
pub(crate) struct RegionTree {
    nodes: Vec<RegionNode>,
    innermost: Vec<RegionId>,
}

impl Index<RegionId> for RegionTree {
    type Output = RegionNode;

    fn index(&self, id: RegionId) -> &RegionNode {
        &self.nodes[id.0 as usize]
    }
}

impl RegionTree {
    pub const ROOT: RegionId = RegionId(0);

    pub fn new(graph: &Graph) -> Self {
        let root = RegionNode { region: None, parent: None, children: Vec::new() };
        let mut tree = Self { nodes: vec![root], innermost: vec![Self::ROOT; graph.bound()] };
        let post_dominators = graph.post_dominators();
        let crossings = Crossings::new(graph);
        // For each block, where the longest sequence of regions that starts there ends.
        let mut shortcuts: Vec<Block> = (0..graph.bound()).map(Block::new).collect();
        for entry in graph.tree_preorder().rev() {
            let (mut inner, mut last_exit, mut exit) = (None, entry, entry);
            while let Some(next) = post_dominators[shortcuts[exit.index()].index()] {
                exit = next;
                if crossings.is_region(graph, Region { entry, exit }) {
                    last_exit = exit;
                    if !graph.successors(entry).eq([exit]) {
                        inner = Some(tree.push_around(Region { entry, exit }, inner));
                    }
                }
                if !graph.dominates(entry, exit) {
                    break;
                }
            }
            shortcuts[entry.index()] = shortcuts[last_exit.index()];
        }
        for block in graph.tree_preorder() {
            let mut around = graph.idom(block).map_or(Self::ROOT, |idom| tree.of(idom));
            while tree[around].region.is_some_and(|region| region.exit == block) {
                around = tree[around].parent.unwrap_or(Self::ROOT);
            }
            match tree.outward(tree.of(block)).last().filter(|&largest| largest != Self::ROOT) {
                Some(largest) => tree.adopt(around, largest),
                None => tree.innermost[block.index()] = around,
            }
        }
        tree
    }

    fn push_around(&mut self, region: Region, inner: Option<RegionId>) -> RegionId {
        let id = RegionId(self.nodes.len() as u32);
        self.nodes.push(RegionNode { region: Some(region), parent: None, children: Vec::new() });
        match inner {
            Some(inner) => self.adopt(id, inner),
            None => self.innermost[region.entry.index()] = id,
        }
        id
    }

    fn adopt(&mut self, parent: RegionId, child: RegionId) {
        self.nodes[child.0 as usize].parent = Some(parent);
        self.nodes[parent.0 as usize].children.push(child);
    }

    /// The smallest region around `block`.
    pub fn of(&self, block: Block) -> RegionId {
        self.innermost[block.index()]
    }

    pub fn outward(&self, id: RegionId) -> impl Iterator<Item = RegionId> {
        successors(Some(id), |&id| self[id].parent)
    }

    /// The regions around `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Region> {
        self.outward(self.of(block)).map_while(|id| self[id].region)
    }

    /// The regions that `block` is the entry of, from the inside out.
    pub fn starting_at(&self, block: Block) -> impl Iterator<Item = Region> {
        self.around(block).take_while(move |region| region.entry == block)
    }
}

/// Tells regions by the dominance frontiers of their two ends.
struct Crossings {
    frontiers: Vec<SmallVec<[Block; 2]>>,
}

impl Crossings {
    fn new(graph: &Graph) -> Self {
        let mut frontiers = vec![SmallVec::<[Block; 2]>::new(); graph.bound()];
        for join in (0..graph.bound()).map(Block::new) {
            for from in graph.predecessors(join).filter(|&from| graph.is_reachable(from)) {
                let runners = successors(Some(from), |&block| graph.idom(block));
                for runner in runners.take_while(|&runner| Some(runner) != graph.idom(join)) {
                    let frontier = &mut frontiers[runner.index()];
                    if frontier.last() == Some(&join) {
                        break;
                    }
                    frontier.push(join);
                }
            }
        }
        Self { frontiers }
    }

    fn is_region(&self, graph: &Graph, Region { entry, exit }: Region) -> bool {
        let mut beyond =
            self.frontiers[entry.index()].iter().filter(|&&block| block != entry && block != exit);
        if !graph.dominates(entry, exit) {
            return beyond.next().is_none();
        }
        let after_exit = &self.frontiers[exit.index()];
        let is_inside = |block| graph.dominates(entry, block) && !graph.dominates(exit, block);
        beyond.all(|&target| {
            after_exit.binary_search(&target).is_ok() && !graph.predecessors(target).any(is_inside)
        }) && !after_exit
            .iter()
            .any(|&target| target != entry && target != exit && graph.dominates(entry, target))
    }
}
