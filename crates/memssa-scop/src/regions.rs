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

    /// The blocks of `region` in dominator preorder. This needs no search.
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
    pub fn exiting(&self, region: Region) -> SmallVec<[Block; 4]> {
        // Many small regions may share an exit, so the shorter list is searched.
        if self.predecessors(region.exit).nth(self.block_count(region)).is_none() {
            return self
                .predecessors(region.exit)
                .filter(|&from| self.holds(region, from))
                .collect();
        }
        let edges = |from| self.function.successors(from).map(move |to| (from, to));
        self.members(region)
            .flat_map(edges)
            .filter(|edge| edge.1 == region.exit)
            .map(|edge| edge.0)
            .collect()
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

    pub fn new(Body { graph, loops, .. }: &Body<'_, '_>) -> Self {
        let root = RegionNode { region: None, parent: None, children: Vec::new() };
        let mut tree = Self { nodes: vec![root], innermost: vec![Self::ROOT; graph.bound()] };
        let post_dominators = graph.post_dominators();
        let crossings = Crossings::new(graph);
        // For each block, where the longest sequence of regions that starts there ends.
        let mut shortcuts: Vec<Block> = (0..graph.bound()).map(Block::new).collect();
        for entry in graph.tree_preorder().rev() {
            let (mut inner, mut last_exit, mut exit) = (None, entry, entry);
            // A region that went past a loop around its entry would be left by a back edge too.
            let around = loops.outward(loops.of(entry)).find(|&of| loops[of].header != entry);
            while let Some(next) = post_dominators[shortcuts[exit.index()].index()]
                && around.is_none_or(|of| loops.holds(of, next))
            {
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

/// Some edges, summed up by their targets. Sums can be subtracted, which sets could not.
#[derive(Clone, Copy, Default)]
struct Edges {
    count: i64,
    depths: i64,
    numbers: i128,
    squares: i128,
}

impl Edges {
    fn to(graph: &Graph, target: Block) -> Self {
        let number = target.index() as i128;
        Self {
            count: 1,
            depths: graph.depth(target).into(),
            numbers: number,
            squares: number * number,
        }
    }

    fn add(&mut self, times: i64, other: Self) {
        self.count += times * other.count;
        self.depths += times * other.depths;
        self.numbers += i128::from(times) * other.numbers;
        self.squares += i128::from(times) * other.squares;
    }

    /// Whether the squared distances of all targets from `block` add up to zero.
    fn all_go_to(self, block: Block) -> bool {
        let number = block.index() as i128;
        self.squares - 2 * number * self.numbers + number * number * i128::from(self.count) == 0
    }
}

/// For each block, the edges that leave the blocks that it dominates. Dominance frontiers would tell
/// the same, but take quadratic space in deep nests.
struct Crossings(Vec<Edges>);

impl Crossings {
    fn new(graph: &Graph) -> Self {
        let mut leaving = vec![Edges::default(); graph.bound()];
        for block in graph.tree_preorder().rev() {
            for target in graph.successors(block) {
                // Going up the tree, the edge stops leaving at the first block that dominates its target.
                let inside =
                    if graph.dominates(target, block) { Some(target) } else { graph.idom(target) };
                if let Some(inside) = inside.filter(|&inside| inside != block) {
                    let edge = Edges::to(graph, target);
                    leaving[block.index()].add(1, edge);
                    leaving[inside.index()].add(-1, edge);
                }
            }
            if let Some(parent) = graph.idom(block) {
                let own = leaving[block.index()];
                leaving[parent.index()].add(1, own);
            }
        }
        Self(leaving)
    }

    fn is_region(&self, graph: &Graph, Region { entry, exit }: Region) -> bool {
        if !graph.dominates(entry, exit) {
            return self.0[entry.index()].all_go_to(exit);
        }
        // What remains are the edges from after the exit into the region, less the edges from the
        // region to elsewhere. The first kind has deeper targets, so the two cannot cancel.
        let mut rest = self.0[exit.index()];
        rest.add(-1, self.0[entry.index()]);
        let repeats = graph.predecessors(entry).filter(|&from| graph.dominates(exit, from)).count();
        rest.add(-(repeats as i64), Edges::to(graph, entry));
        rest.count == 0 && rest.depths == 0
    }
}

#[cfg(test)]
mod tests {
    use memssa_ir::Module;

    use super::*;

    /// No edge but those to the entry comes in, and none but those to the exit goes out.
    fn is_region_plainly(graph: &Graph, Region { entry, exit }: Region) -> bool {
        let holds = |block| {
            graph.dominates(entry, block)
                && !(graph.dominates(entry, exit) && graph.dominates(exit, block))
        };
        graph.tree_preorder().all(|from| {
            graph
                .successors(from)
                .all(|to| holds(from) == holds(to) || to == if holds(to) { entry } else { exit })
        })
    }

    #[test]
    fn sums_of_edges_tell_the_same_regions_as_the_definition() {
        let (mut random, mut regions) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let count = random.usize(3..10);
            let mut text = String::from("define void @f(i1 %c) {\n");
            for block in 0..count - 1 {
                let (near, far) =
                    (random.usize(block + 1..count.min(block + 3)), random.usize(1..count));
                text += &format!(
                    "b{block}: br i1 %c, label %b{near}, label %b{}\n",
                    if random.bool() { near } else { far }
                );
            }
            text += &format!("b{}: ret void }}", count - 1);
            let module = Module::read(text.as_bytes()).unwrap();
            let graph =
                Graph::new(&module.reader().read(module.find_global(b"f").unwrap()).unwrap());
            let crossings = Crossings::new(&graph);
            for (entry, exit) in graph
                .tree_preorder()
                .flat_map(|a| graph.tree_preorder().map(move |b| (a, b)))
                .filter(|(a, b)| a != b)
            {
                let expected = is_region_plainly(&graph, Region { entry, exit });
                assert_eq!(
                    crossings.is_region(&graph, Region { entry, exit }),
                    expected,
                    "{entry:?} {exit:?} in {text}"
                );
                regions += usize::from(expected);
            }
        }
        assert!(regions > 5000);
    }
}
