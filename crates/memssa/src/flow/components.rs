//! Strongly connected components of a graph that is discovered on the way, without recursion.

use alloc::vec::Vec;

use crate::entity::{Entity, Memo};

/// A graph whose components are wanted.
pub(crate) trait Explore<K> {
    /// Adds the successors of `node` to `out`. Called once per node.
    fn successors(&mut self, node: K, out: &mut Vec<K>);

    /// Takes a component, after all those that it leads to.
    fn component(&mut self, nodes: &[K]);
}

/// The state of Tarjan's search. Nodes stay finished from one root to the next.
#[derive(Clone, Debug)]
pub(crate) struct Components<K> {
    /// A node's position in `open`, or `FINISHED`.
    positions: Memo<K, u32>,
    open: Vec<K>,
    frames: Vec<Frame>,
    pending: Vec<K>,
}

#[derive(Clone, Copy, Debug)]
struct Frame {
    position: u32,
    lowest: u32,
    pending: usize,
}

const FINISHED: u32 = u32::MAX;

impl<K> Default for Components<K> {
    fn default() -> Self {
        Self {
            positions: Memo::default(),
            open: Vec::new(),
            frames: Vec::new(),
            pending: Vec::new(),
        }
    }
}

impl<K: Entity> Components<K> {
    pub fn clear(&mut self) {
        self.positions.clear();
    }

    /// Reports the unfinished components that `root` leads to.
    pub fn visit(&mut self, root: K, graph: &mut impl Explore<K>) {
        if self.positions.get(root).is_none() {
            self.enter(root, graph);
        }
        while let Some(frame) = self.frames.last_mut() {
            if self.pending.len() > frame.pending
                && let Some(next) = self.pending.pop()
            {
                match self.positions.get(next) {
                    Some(position) => frame.lowest = frame.lowest.min(position),
                    None => self.enter(next, graph),
                }
                continue;
            }
            let Frame { position, lowest, .. } = *frame;
            self.frames.pop();
            if lowest == position {
                graph.component(&self.open[position as usize..]);
                for node in self.open.drain(position as usize..) {
                    self.positions.set(node, FINISHED);
                }
            } else if let Some(caller) = self.frames.last_mut() {
                caller.lowest = caller.lowest.min(lowest);
            }
        }
    }

    fn enter(&mut self, node: K, graph: &mut impl Explore<K>) {
        let position = self.open.len() as u32;
        self.positions.set(node, position);
        self.open.push(node);
        self.frames.push(Frame { position, lowest: position, pending: self.pending.len() });
        graph.successors(node, &mut self.pending);
    }
}
