//! The usual edits to blocks and edges, by name. Each is a short batch, and adds no rule of its own.

use alloc::vec::Vec;

use super::{Edit, Updater};
use crate::handles::Block;
use crate::model::Host;

/// These read the host's edges afresh, so there is no need to report the branches that carry them.
/// A terminator with effects, such as a call that may unwind, is an instruction like any other.
impl<H: Host> Updater<'_, H> {
    /// `block` has gained, lost or redirected edges, repeated ones included. That may make blocks
    /// reachable or unreachable. New blocks that the edges lead to are found and read.
    ///
    /// ```text
    ///   a: 1 = def                a: 1 = def
    ///    |                         |          \
    ///   b: 2 = def(1)    <=>      b: 2 = def(1) |
    ///    |                         |          /
    ///   c: use(2)                 c: 3 = phi(2, 1)
    ///                                use(3)
    /// ```
    pub fn edges_changed(&mut self, block: Block) {
        self.batch([Edit::Edges(block)]);
    }

    /// The last instructions of `block`, and its edges, have gone to the new block `tail`.
    ///
    /// ```text
    ///   block: 1 = def              block: 1 = def
    ///          2 = def(1)    =>       |
    ///    / \                        tail:  2 = def(1)
    ///                                / \
    /// ```
    pub fn block_split(&mut self, block: Block, tail: Block) {
        self.batch([Edit::Edges(block), Edit::Rewritten(tail)]);
    }

    /// An edge out of `from` now runs through the new block `middle`.
    ///
    /// ```text
    ///   from                 from
    ///    | \                  | \
    ///    |          =>       middle
    ///    | /                  | /
    ///   to                   to
    /// ```
    pub fn edge_split(&mut self, from: Block, middle: Block) {
        self.rerouted([from], middle);
    }

    /// The `predecessors` of some block now reach it through the new block `middle`, as for a
    /// preheader or a single back edge.
    ///
    /// ```text
    ///   a: 1 = def   b: 2 = def          a: 1 = def   b: 2 = def
    ///        \       /                        \       /
    ///   head: 4 = phi(1, 2, 3) <-+   =>   middle: 5 = phi(1, 2)
    ///         3 = def(4) --------+              |
    ///                                     head: 4 = phi(5, 3) <-+
    ///                                           3 = def(4) -----+
    /// ```
    pub fn rerouted(&mut self, predecessors: impl IntoIterator<Item = Block>, middle: Block) {
        self.batch(predecessors.into_iter().map(Edit::Edges).chain([Edit::Rewritten(middle)]));
    }

    /// The instructions and edges of `block` have gone to the end of `predecessor`, and it is gone.
    ///
    /// ```text
    ///   predecessor: 1 = def            predecessor: 1 = def
    ///     |                      =>                  2 = def(1)
    ///   block:       2 = def(1)          / \
    ///    / \
    /// ```
    pub fn merged(&mut self, block: Block, predecessor: Block) {
        let insts = self.graph.accesses(block).filter_map(|access| self.graph.kind(access).inst());
        let moves: Vec<_> = insts.map(|inst| Edit::Moved(inst, predecessor)).collect();
        self.batch([Edit::Edges(predecessor), Edit::BlockRemoved(block)].into_iter().chain(moves));
    }

    /// `block` has lost its last instructions and its edges to an `unreachable`.
    ///
    /// ```text
    ///   a: 1 = def                    a: 1 = def
    ///    /             |               /             |
    ///   block: 2 = def(1)     =>      block: (ends)  |
    ///    \             |                             |
    ///   c: 3 = phi(2, 1)              c: use(1) <----+
    ///      use(3)
    /// ```
    pub fn cut_short(&mut self, block: Block) {
        self.batch([Edit::Rewritten(block)]);
    }

    /// `blocks` are gone, with their instructions and all edges into them and out of them.
    ///
    /// ```text
    ///   a: 1 = def   dead               a: 1 = def
    ///        \       /          =>       |
    ///       c: use(1)                   c: use(1)
    /// ```
    pub fn blocks_removed(&mut self, blocks: impl IntoIterator<Item = Block>) {
        self.batch(blocks.into_iter().map(Edit::BlockRemoved));
    }

    /// `clones` are new blocks, and the `sources` are the old ones that lead to them.
    ///
    /// The clones are read as they are. So any of their instructions may have been simplified or
    /// dropped, any edge folded, and the updater needs no map from the originals.
    ///
    /// ```text
    ///   source                          source
    ///     |                            /      \
    ///   loop: 1 = def <-+    =>    loop: 1 = def <-+   clone: 3 = def <-+
    ///     |   |         |            |   +---------+     |    +---------+
    ///     |   +---------+             \                 /
    ///   exit: use(1)                 exit: 5 = phi(1, 3)
    ///                                      use(5)
    /// ```
    pub fn cloned(
        &mut self,
        clones: impl IntoIterator<Item = Block>,
        sources: impl IntoIterator<Item = Block>,
    ) {
        let clones = clones.into_iter().map(Edit::Rewritten);
        self.batch(clones.chain(sources.into_iter().map(Edit::Edges)));
    }

    /// A successor of `predecessor` has been copied to the end of it, edges and all, as in loop
    /// rotation and jump threading. The copies may have been simplified or dropped.
    ///
    /// ```text
    ///   predecessor: 1 = def   b              predecessor: 1 = def     b
    ///            \            /                            4 = def(1)  |
    ///        block: 3 = phi(1, ..)     =>        |           block: 2 = def(..)
    ///               2 = def(3)                    \            /
    ///          |                                 next: 5 = phi(4, 2)
    ///        next:  use(2)                             use(5)
    /// ```
    pub fn cloned_into(&mut self, predecessor: Block) {
        self.batch([Edit::Rewritten(predecessor)]);
    }
}
