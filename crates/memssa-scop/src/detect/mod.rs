//! Finds the largest valid regions of a function.
//!
//! The search keeps the first valid region on each path down the region tree. Then it grows each
//! one over what follows, as long as it stays valid.

mod addresses;
mod affine;
mod check;
mod delinearize;
mod reason;

use hashbrown::HashMap;
use memssa_ir::Block;

pub(crate) use self::affine::{Area, Transparent, Varies, transparent};
pub(crate) use self::check::{Candidate, Checked};
pub use self::reason::{Reason, Rejection};
use crate::Options;
use crate::evolution::Evolution;
use crate::regions::{Region, RegionId, RegionTree};

/// Growth is tried step by step this often, and then in doubling strides.
const SINGLE_STEPS: usize = 48;

pub(crate) struct Detection<'a, 't> {
    evolution: &'a Evolution<'a, 't>,
    tree: &'a RegionTree,
    options: Options,
    /// In the order found; `None` where a grown region has absorbed one.
    found: Vec<Option<Candidate<'a, 't>>>,
    /// The place in `found` of the region that starts at a block.
    starting: HashMap<Block, usize>,
    rejected: Vec<(Region, Rejection)>,
}

enum Visit {
    Enter(RegionId),
    GrowChildren(RegionId),
}

impl<'a, 't> Detection<'a, 't> {
    /// The valid regions, and the regions that were rejected.
    pub fn run(
        evolution: &'a Evolution<'a, 't>,
        tree: &'a RegionTree,
        options: Options,
    ) -> (Vec<Candidate<'a, 't>>, Vec<(Region, Rejection)>) {
        let mut this = Self {
            evolution,
            tree,
            options,
            found: Vec::new(),
            starting: HashMap::new(),
            rejected: Vec::new(),
        };
        let mut stack = vec![Visit::Enter(RegionTree::ROOT)];
        while let Some(visit) = stack.pop() {
            match visit {
                Visit::Enter(id)
                    if tree[id].region.is_none_or(|region| this.may_hold_scops(region)) =>
                {
                    stack.push(Visit::GrowChildren(id));
                    stack.extend(tree[id].children.iter().rev().map(|&child| Visit::Enter(child)));
                }
                Visit::Enter(_) => {}
                Visit::GrowChildren(id) => {
                    tree[id]
                        .children
                        .iter()
                        .filter_map(|&child| tree[child].region)
                        .for_each(|region| this.grow(region));
                }
            }
        }
        let (kept, unprofitable): (Vec<_>, Vec<_>) = this
            .found
            .into_iter()
            .flatten()
            .partition(|found| options.unprofitable || found.is_profitable());
        this.rejected.extend(
            unprofitable.iter().map(|found| (found.area.region, Reason::Unprofitable.at(None))),
        );
        (kept, this.rejected)
    }

    /// Tries `region`, and tells whether to go on with the regions inside it.
    fn may_hold_scops(&mut self, region: Region) -> bool {
        let body = &self.evolution.body;
        if !self.options.unprofitable
            && body.block_count(region) <= check::MAX_BLOCKS
            && !body.has_loop(region)
        {
            return false;
        }
        let mut candidate = Candidate::new(self.evolution, self.tree, self.options, region);
        let checked = candidate.check_shape().and_then(|()| candidate.check_contents());
        match checked {
            Ok(()) => self.keep(candidate),
            Err(rejection) => self.rejected.push((region, rejection)),
        }
        checked.is_err()
    }

    fn keep(&mut self, candidate: Candidate<'a, 't>) {
        self.starting.insert(candidate.area.region.entry, self.found.len());
        self.found.push(Some(candidate));
    }

    fn kept_at(&self, entry: Block) -> Option<Region> {
        Some(self.found[*self.starting.get(&entry)?].as_ref()?.area.region)
    }

    fn grow(&mut self, region: Region) {
        if self.kept_at(region.entry) != Some(region) {
            return;
        }
        let (mut grown, mut current, mut stride) = (None, region, 1);
        let mut doubles = true;
        for step in 0.. {
            let longer =
                std::iter::successors(Some(current), |&region| self.extended(region)).nth(stride);
            let candidate = longer
                .map(|region| Candidate::new(self.evolution, self.tree, self.options, region));
            match candidate
                .and_then(|mut candidate| candidate.check_contents().ok().map(|()| candidate))
            {
                Some(mut valid) => {
                    current = valid.area.region;
                    valid.growth = step + 1;
                    grown = Some(valid);
                    stride *= if doubles && step >= SINGLE_STEPS { 2 } else { 1 };
                }
                None if stride == 1 => break,
                None => (stride, doubles) = (stride / 2, false),
            }
        }
        let Some(grown) = grown else { return };
        for block in self.evolution.body.members(current) {
            if let Some(absorbed) = self.starting.remove(&block) {
                self.found[absorbed] = None;
            }
        }
        self.keep(grown);
    }

    /// `region` with the largest region that starts at its exit, or else with that block alone.
    fn extended(&self, region: Region) -> Option<Region> {
        let body = &self.evolution.body;
        let largest = self.tree.starting_at(region.exit).last();
        let next = match (largest, self.kept_at(region.exit)) {
            (Some(largest), Some(kept)) if body.holds_region(kept, largest) => kept,
            (Some(largest), _) => largest,
            (None, _) => Region { entry: region.exit, exit: body.only_successor(region.exit)? },
        };
        let is_inside =
            |from| body.holds(region, from) || largest.is_some() && body.holds(next, from);
        (body.predecessors(region.exit).all(is_inside) && next.exit != region.entry)
            .then_some(Region { exit: next.exit, ..region })
    }
}
