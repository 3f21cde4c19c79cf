//! Trees that can be climbed in logarithmic time.
//!
//! Each node keeps its parent and one longer jump. Jump lengths follow the skew-binary numbers,
//! so a node's jump is known as soon as its parent's is.

use crate::entity::{Entity, Table};

#[derive(Clone, Debug)]
pub(crate) struct Forest<K> {
    nodes: Table<K, Node<K>>,
}

#[derive(Clone, Copy, Debug)]
struct Node<K> {
    parent: Option<K>,
    jump: Option<K>,
    depth: u32,
}

impl<K> Node<K> {
    const ROOT: Self = Self { parent: None, jump: None, depth: 0 };
}

impl<K> Default for Forest<K> {
    fn default() -> Self {
        Self { nodes: Table::default() }
    }
}

impl<K: Entity> Forest<K> {
    /// Makes `len` roots.
    pub fn reset(&mut self, len: usize) {
        self.nodes.reset(len, Node::ROOT);
    }

    /// Adds roots until there are `len` nodes.
    pub fn grow_to(&mut self, len: usize) {
        self.nodes.grow_to(len, Node::ROOT);
    }

    /// Makes a root of `node`. Its children must be attached again.
    pub fn detach(&mut self, node: K) {
        self.nodes[node] = Node::ROOT;
    }

    /// Makes `node` a child of `parent`, whose own place must be final.
    #[inline]
    pub fn attach(&mut self, node: K, parent: K) {
        let above = self.nodes[parent];
        let first = self.nodes[above.jump.unwrap_or(parent)];
        let second = first.jump.unwrap_or(parent);
        let doubles = above.depth + self.depth(second) == 2 * first.depth;
        let jump = Some(core::hint::select_unpredictable(doubles, second, parent));
        self.nodes[node] = Node { parent: Some(parent), jump, depth: above.depth + 1 };
    }

    #[inline]
    pub fn parent(&self, node: K) -> Option<K> {
        self.nodes[node].parent
    }

    #[inline]
    pub fn depth(&self, node: K) -> u32 {
        self.nodes[node].depth
    }

    /// The highest ancestor of `node`, or itself, that the climb reaches while `below` holds.
    /// `below` is not asked about `node`, and must stay false once it has turned false.
    #[inline]
    pub fn climb(&self, mut node: K, mut below: impl FnMut(K) -> bool) -> K {
        loop {
            let Node { parent: Some(parent), jump: Some(jump), .. } = self.nodes[node] else {
                return node;
            };
            if !below(parent) {
                return node;
            }
            node = if jump.position() != parent.position() && below(jump) { jump } else { parent };
        }
    }

    /// The nearest of `node` and its ancestors that is `wanted`, which must stay true once true.
    #[inline]
    pub fn nearest(&self, node: K, mut wanted: impl FnMut(K) -> bool) -> Option<K> {
        if wanted(node) {
            Some(node)
        } else {
            self.parent(self.climb(node, |above| !wanted(above)))
        }
    }

    /// The ancestor of `node` at `depth`, or `node` if it is no deeper.
    #[inline]
    pub fn ancestor_at(&self, node: K, depth: u32) -> K {
        self.climb(node, |above| self.depth(above) >= depth)
    }
}
