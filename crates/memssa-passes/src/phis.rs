//! Places the phis that carry one value to where it is wanted. They are planned first, so that a
//! search that fails leaves nothing behind.

use alloc::vec::Vec;
use core::hash::Hash;
use core::ops::Range;

use hashbrown::{HashMap, HashSet};
use memssa::{Block, Value};
use smallvec::SmallVec;

use crate::editor::Editor;
use crate::function::Function;
use crate::rewriter::Rewriter;

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input<T> {
    Leaf(T),
    /// The phi with this number. They are numbered from zero as they are planned.
    Phi(usize),
}

#[derive(Clone)]
struct Phi<T> {
    block: Block,
    edges: Range<usize>,
    /// Its only input, if it is trivial.
    same: Option<Input<T>>,
    /// Something depends on it.
    is_needed: bool,
    value: Option<Value>,
}

#[derive(Clone)]
pub(crate) struct PhiPlacement<T> {
    phis: Vec<Phi<T>>,
    edges: Vec<(Block, Input<T>)>,
    by_block: HashMap<Block, usize>,
    /// How many phis have their inputs. They get them in order.
    connected: usize,
}

impl<T> Default for PhiPlacement<T> {
    fn default() -> Self {
        Self { phis: Vec::new(), edges: Vec::new(), by_block: HashMap::new(), connected: 0 }
    }
}

impl<T: Copy + Eq + Hash> PhiPlacement<T> {
    pub fn clear(&mut self) {
        self.phis.clear();
        self.edges.clear();
        self.by_block.clear();
        self.connected = 0;
    }

    /// The number of the phi for the start of `block`, which is planned if it is new.
    pub fn phi_at(&mut self, block: Block) -> usize {
        let phi = *self.by_block.entry(block).or_insert(self.phis.len());
        if phi == self.phis.len() { self.plan(block) } else { phi }
    }

    /// Plans a phi that [`phi_at`](Self::phi_at) will not find.
    pub fn plan(&mut self, block: Block) -> usize {
        self.phis.push(Phi { block, edges: 0..0, same: None, is_needed: true, value: None });
        self.phis.len() - 1
    }

    /// The next phi that lacks its inputs, which [`connect`](Self::connect) then gives it.
    pub fn next_open(&mut self) -> Option<(usize, Block)> {
        let phi = self.phis.get_mut(self.connected)?;
        phi.edges = self.edges.len()..self.edges.len();
        self.connected += 1;
        Some((self.connected - 1, phi.block))
    }

    /// Adds an edge to the open phi. An edge that is never taken may bring the phi itself.
    pub fn connect(&mut self, from: Block, input: Input<T>) {
        self.edges.push((from, input));
        self.phis[self.connected - 1].edges.end = self.edges.len();
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// The phis that `roots` depend on, and their leaves, each once.
    fn dependencies(&self, roots: impl IntoIterator<Item = Input<T>>) -> (HashSet<usize>, Vec<T>) {
        let (mut pending, mut phis, mut leaves) =
            (Vec::from_iter(roots), HashSet::new(), Vec::new());
        let mut seen = HashSet::new();
        while let Some(input) = pending.pop() {
            match self.resolve(input) {
                Input::Leaf(leaf) => leaves.extend(seen.insert(leaf).then_some(leaf)),
                Input::Phi(phi) if phis.insert(phi) => {
                    pending.extend(self.edges[self.phis[phi].edges.clone()].iter().map(|it| it.1))
                }
                Input::Phi(_) => {}
            }
        }
        (phis, leaves)
    }

    /// The leaves that `roots` may come from.
    pub fn sources(&self, roots: impl IntoIterator<Item = Input<T>>) -> Vec<T> {
        self.dependencies(roots).1
    }

    /// Gives up the phis that `roots` do not depend on.
    pub fn retain_needed(&mut self, roots: impl IntoIterator<Item = Input<T>>) {
        let needed = self.dependencies(roots).0;
        self.phis
            .iter_mut()
            .enumerate()
            .for_each(|(number, phi)| phi.is_needed = needed.contains(&number));
    }

    /// `input`, seen through trivial phis.
    pub fn resolve(&self, mut input: Input<T>) -> Input<T> {
        while let Input::Phi(phi) = input
            && let Some(same) = self.phis[phi].same
        {
            input = same;
        }
        input
    }

    /// The same as [`resolve`](Self::resolve), with path compression.
    pub fn shorten(&mut self, mut input: Input<T>) -> Input<T> {
        let end = self.resolve(input);
        while let Input::Phi(phi) = input
            && let Some(same) = &mut self.phis[phi].same
        {
            input = core::mem::replace(same, end);
        }
        end
    }

    /// Drops the phis with only one input, and tells whether the host can add any that are left.
    #[inline]
    pub fn simplify(&mut self, function: &Function<impl Editor>) -> bool {
        while (0..self.phis.len()).rev().filter(|&phi| self.drop_if_trivial(phi)).count() > 0 {}
        function.capabilities.has_phis() || self.phis.iter().all(|phi| phi.same.is_some())
    }

    fn drop_if_trivial(&mut self, phi: usize) -> bool {
        if self.phis[phi].same.is_some() {
            return false;
        }
        let edges = self.phis[phi].edges.clone();
        let mut inputs =
            edges.map(|edge| self.shorten(self.edges[edge].1)).filter(|&it| it != Input::Phi(phi));
        let only = inputs.next().filter(|&first| inputs.all(|other| other == first));
        (self.phis[phi].same, self.phis[phi].is_needed) = (only, only.is_none());
        only.is_some()
    }

    /// Adds the phis to the function, for values like `like`, unless the host refuses.
    /// `value_of` makes a leaf's value at the end of a block.
    #[must_use]
    pub fn build<E: Editor>(
        &mut self,
        rewriter: &mut Rewriter<E>,
        like: Value,
        mut value_of: impl FnMut(&mut Rewriter<E>, T, Block) -> Value,
    ) -> bool {
        debug_assert_eq!(self.connected, self.phis.len(), "each phi has its inputs");
        let needed = self.phis.iter().filter(|phi| phi.is_needed);
        let blocks: SmallVec<[Block; 8]> = needed.map(|phi| phi.block).collect();
        if blocks.is_empty() {
            return true;
        }
        let Some(values) = rewriter.add_phis(like, &blocks) else { return false };
        for (phi, value) in self.phis.iter_mut().filter(|phi| phi.is_needed).zip(values) {
            phi.value = Some(value);
        }
        let mut inputs = SmallVec::<[(Block, Value); 4]>::new();
        for phi in &self.phis {
            let Some(value) = phi.value else { continue };
            self.edges[phi.edges.clone()].sort_by_key(|edge| edge.0);
            inputs.clear();
            for &(from, input) in &self.edges[phi.edges.clone()] {
                let repeated = inputs.last().filter(|last| last.0 == from).map(|last| last.1);
                let input = repeated
                    .unwrap_or_else(|| self.value(input, |it| value_of(rewriter, it, from)));
                inputs.push((from, input));
            }
            rewriter.set_inputs(value, &inputs);
        }
        true
    }

    /// The phis that have been built, with their numbers.
    pub fn built(&self) -> impl Iterator<Item = (usize, Block, Value)> {
        self.phis.iter().enumerate().filter_map(|(number, it)| Some((number, it.block, it.value?)))
    }

    /// The value of `input`, once the phis are built.
    pub fn value(&self, input: Input<T>, value_of: impl FnOnce(T) -> Value) -> Value {
        match self.resolve(input) {
            Input::Leaf(leaf) => value_of(leaf),
            Input::Phi(phi) => self.phis[phi].value.expect("the phis have been built"),
        }
    }
}
