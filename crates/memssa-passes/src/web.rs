//! The merges that carry one value to where it is wanted. They are planned first, so that a search
//! that fails, or that the host finds too costly, leaves nothing behind.

use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashMap;
use memssa::{Block, Inst, Value};
use smallvec::SmallVec;

use crate::editor::Editor;

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input<T> {
    Leaf(T),
    /// The merge with this number. They are numbered from zero as they are planned.
    Merge(usize),
}

struct Merge<T> {
    block: Block,
    edges: Range<usize>,
    /// The one input that it turned out to have.
    same: Option<Input<T>>,
    value: Option<Value>,
}

pub(crate) struct Web<T> {
    merges: Vec<Merge<T>>,
    edges: Vec<(Block, Input<T>)>,
    by_block: HashMap<Block, usize>,
    /// How many merges have their inputs. They get them in order.
    connected: usize,
}

impl<T> Default for Web<T> {
    fn default() -> Self {
        Self { merges: Vec::new(), edges: Vec::new(), by_block: HashMap::new(), connected: 0 }
    }
}

impl<T: Copy + Eq> Web<T> {
    pub fn clear(&mut self) {
        self.merges.clear();
        self.edges.clear();
        self.by_block.clear();
        self.connected = 0;
    }

    /// The number of the merge for the start of `block`, which is planned if it is new.
    pub fn merge_at(&mut self, block: Block) -> usize {
        let merge = *self.by_block.entry(block).or_insert(self.merges.len());
        if merge == self.merges.len() { self.plan(block) } else { merge }
    }

    /// Plans a merge that [`merge_at`](Self::merge_at) will not find.
    pub fn plan(&mut self, block: Block) -> usize {
        self.merges.push(Merge { block, edges: 0..0, same: None, value: None });
        self.merges.len() - 1
    }

    /// The next merge that lacks its inputs, which [`connect`](Self::connect) then gives it.
    pub fn next_open(&mut self) -> Option<(usize, Block)> {
        let merge = self.merges.get_mut(self.connected)?;
        merge.edges = self.edges.len()..self.edges.len();
        self.connected += 1;
        Some((self.connected - 1, merge.block))
    }

    /// Adds an edge to the open merge. One that never runs may bring the merge itself.
    pub fn connect(&mut self, from: Block, input: Input<T>) {
        self.edges.push((from, input));
        self.merges[self.connected - 1].edges.end = self.edges.len();
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    pub fn leaves(&self) -> impl Iterator<Item = T> {
        self.edges.iter().filter_map(|edge| match edge.1 {
            Input::Leaf(leaf) => Some(leaf),
            Input::Merge(_) => None,
        })
    }

    /// `input`, seen through the merges that proved needless.
    pub fn resolve(&self, mut input: Input<T>) -> Input<T> {
        while let Input::Merge(merge) = input
            && let Some(same) = self.merges[merge].same
        {
            input = same;
        }
        input
    }

    /// Drops the merges with only one input, and tells whether the host allows the rest for the
    /// value of `access`.
    #[inline]
    pub fn settle(&mut self, host: &impl Editor, access: Inst) -> bool {
        if self.merges.is_empty() {
            return true;
        }
        while (0..self.merges.len()).rev().filter(|&merge| self.drop_if_trivial(merge)).count() > 0
        {
        }
        let needed = self.merges.iter().filter(|merge| merge.same.is_none());
        let blocks: SmallVec<[Block; 8]> = needed.map(|merge| merge.block).collect();
        blocks.is_empty() || host.allows_merges(access, &blocks)
    }

    fn drop_if_trivial(&mut self, merge: usize) -> bool {
        if self.merges[merge].same.is_some() {
            return false;
        }
        let edges = self.edges[self.merges[merge].edges.clone()].iter();
        let mut inputs =
            edges.map(|edge| self.resolve(edge.1)).filter(|&it| it != Input::Merge(merge));
        let only = inputs.next().filter(|&first| inputs.all(|other| other == first));
        self.merges[merge].same = only;
        only.is_some()
    }

    /// Adds the merges to the function and counts them. `value_of` makes a leaf's value at the end
    /// of a block.
    pub fn build<E: Editor>(
        &mut self,
        host: &mut E,
        access: Inst,
        mut value_of: impl FnMut(&mut E, T, Block) -> Value,
    ) -> usize {
        for merge in self.merges.iter_mut().filter(|merge| merge.same.is_none()) {
            merge.value = Some(host.add_merge(access, merge.block));
        }
        let mut inputs = SmallVec::<[(Block, Value); 4]>::new();
        for merge in &self.merges {
            let Some(value) = merge.value else { continue };
            self.edges[merge.edges.clone()].sort_by_key(|edge| edge.0);
            inputs.clear();
            for &(from, input) in &self.edges[merge.edges.clone()] {
                let repeated = inputs.last().filter(|last| last.0 == from).map(|last| last.1);
                let input =
                    repeated.unwrap_or_else(|| self.value(input, |it| value_of(host, it, from)));
                inputs.push((from, input));
            }
            host.set_inputs(value, &inputs);
        }
        self.merges.iter().filter(|merge| merge.value.is_some()).count()
    }

    /// The merges that have been built, with their numbers.
    pub fn built(&self) -> impl Iterator<Item = (usize, Block, Value)> {
        self.merges
            .iter()
            .enumerate()
            .filter_map(|(number, it)| Some((number, it.block, it.value?)))
    }

    /// The value of `input`, once the merges are built.
    pub fn value(&self, input: Input<T>, value_of: impl FnOnce(T) -> Value) -> Value {
        match self.resolve(input) {
            Input::Leaf(leaf) => value_of(leaf),
            Input::Merge(merge) => self.merges[merge].value.expect("the merges have been built"),
        }
    }
}
