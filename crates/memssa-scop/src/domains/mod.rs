//! The iteration domain of each block, and the parameter values that a SCoP must exclude.
//!
//! One pass follows the branch conditions as if loops never ended. A second one bounds each loop by
//! its first exit, and removes the blocks that run only after an error block.

mod arrays;
mod linearize;

use hashbrown::{HashMap, HashSet};
use memssa_ir::{Block, Opcode};

use self::linearize::{Linearizer, where_};
use crate::body::Body;
use crate::detect::{Area, Candidate, Checked};
use crate::sets::{Linear, MAX_PARTS, Set, all_of, everything};
use crate::{Loop, Reason, Region, Rejection};

pub(crate) struct Domains<'a, 't> {
    candidate: &'a Candidate<'a, 't>,
    area: Area<'a, 't>,
    body: &'a Body<'a, 't>,
    linearizer: Linearizer<'a, 't>,
    /// By block. A subregion that is one statement goes by its entry.
    domains: HashMap<Block, Set>,
    /// The parameters for which the SCoP is not valid.
    restrictions: Set,
    /// An error block that some parameters lead to.
    error_block: Option<Block>,
}

/// What the first pass leaves for the second.
#[derive(Default)]
struct Branches {
    /// Where each loop takes a back edge.
    repeats: HashMap<Loop, Set>,
    /// Where the condition of each block is not modelled correctly.
    invalid: HashMap<Block, Set>,
}

impl<'a, 't> Domains<'a, 't> {
    pub fn new(candidate: &'a Candidate<'a, 't>) -> Result<Self, Rejection> {
        let area = candidate.area;
        let mut this = Self {
            candidate,
            area,
            body: &area.evolution.body,
            linearizer: Linearizer::new(area),
            domains: [(area.region.entry, everything())].into(),
            restrictions: Set::new(),
            error_block: None,
        };
        let order = this.forward_order();
        let mut branches = Branches::default();
        let too_complex =
            |block| Reason::TooComplex.at(area.evolution.body.function.terminator(block));
        order.iter().try_for_each(|&block| {
            this.follow_branch(block, &mut branches).ok_or_else(|| too_complex(block))
        })?;
        for &block in &order {
            this.bound(block, &branches);
            this.check_work()?;
        }
        for &block in &order {
            this.drop_if_invalid(block, &mut branches.invalid);
            this.check_work()?;
        }
        Ok(this)
    }

    fn check_work(&self) -> Checked {
        Reason::TooComplex.unless(!self.linearizer.space.is_exhausted(), None)
    }

    /// The largest subregion around `block` that is one statement.
    fn non_affine(&self, block: Block) -> Option<Region> {
        let around = self
            .candidate
            .non_affine
            .iter()
            .copied()
            .filter(|&region| self.body.holds(region, block));
        around.max_by_key(|&region| self.body.block_count(region))
    }

    fn successors(&self, block: Block) -> Vec<Block> {
        self.non_affine(block)
            .map_or_else(|| self.body.successors(block).collect(), |region| vec![region.exit])
    }

    /// The blocks, each after those with a forward edge to it.
    fn forward_order(&self) -> Vec<Block> {
        let Region { entry, exit } = self.area.region;
        let (mut order, mut seen) = (Vec::new(), HashSet::<_>::from([entry, exit]));
        let mut stack = vec![(entry, self.successors(entry))];
        while let Some((block, rest)) = stack.last_mut() {
            match rest.pop() {
                Some(next) if seen.insert(next) => stack.push((next, self.successors(next))),
                Some(_) => {}
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }

    fn domain(&self, block: Block) -> &[crate::sets::Polyhedron] {
        self.domains.get(&block).map_or(&[], |domain| domain)
    }

    pub fn runs(&self, block: Block) -> bool {
        !self.domain(self.non_affine(block).map_or(block, |region| region.entry)).is_empty()
    }

    /// The part of the domain of `block` that takes each edge.
    fn edge_domains(&mut self, block: Block) -> Option<Vec<Set>> {
        let (body, scope) = (self.body, self.body.loops.of(block));
        let domain = self.domain(block).to_vec();
        let Some(condition) = body.condition(block).filter(|_| self.non_affine(block).is_none())
        else {
            return Some(vec![domain]);
        };
        if body.ends_with(block, Opcode::Br) {
            let holds = self.linearizer.condition(condition, scope)?;
            let space = &self.linearizer.space;
            return Some(vec![space.intersect(&domain, &holds), space.subtract(&domain, &holds)]);
        }
        let tested = self.linearizer.value(self.area.evolution.at(condition, scope), scope)?;
        let cases = body.function.cases(body.function.terminator(block)?).map(|(case, _)| {
            let case = body.int(case).unwrap_or(0);
            where_(&tested, |value| [value.clone().plus(-case), Linear::from(case).minus(value)])
        });
        let (cases, space) = (cases.collect::<Vec<_>>(), &self.linearizer.space);
        let default = space.subtract(&domain, &cases.concat());
        Some(
            [default]
                .into_iter()
                .chain(cases.iter().map(|case| space.intersect(&domain, case)))
                .collect(),
        )
    }

    /// The entry of the largest loop or subregion that an edge leaves. Every iteration that enters
    /// it also leaves it, so the edge's target can take the entry's simpler domain.
    fn entry_of_exited(&self, from: Block, to: Block) -> Option<Block> {
        let body = self.body;
        let is_left = |&region: &Region| region.exit == to && self.area.holds(region.entry);
        let is_whole = |region: &Region| {
            body.loops.headed_by(region.entry).is_none_or(|of| {
                body.holds_loop(*region, of)
                    || !body.loops[of].latches.iter().any(|&latch| body.holds(*region, latch))
            })
        };
        let subregion =
            self.candidate.tree.around(from).take_while(is_left).filter(is_whole).last();
        let left_loop = || {
            self.area
                .loops_around(body.loops.of(from))
                .take_while(|&of| !body.loops.holds(of, to))
                .last()
        };
        subregion.map(|region| region.entry).or_else(|| Some(body.loops[left_loop()?].header))
    }

    fn follow_branch(&mut self, block: Block, branches: &mut Branches) -> Option<()> {
        let edges = self.edge_domains(block)?;
        branches.invalid.insert(block, std::mem::take(&mut self.linearizer.invalid));
        for (to, taken) in self
            .successors(block)
            .into_iter()
            .zip(edges)
            .filter(|&(to, _)| self.area.holds(to))
            .collect::<Vec<_>>()
        {
            let taken =
                self.entry_of_exited(block, to).map_or(taken, |start| self.domain(start).to_vec());
            let target = match self
                .body
                .loops
                .headed_by(to)
                .filter(|&of| self.body.loops.holds(of, block))
            {
                Some(of) => branches.repeats.entry(of).or_default(),
                None => self.domains.entry(to).or_default(),
            };
            self.linearizer.space.unite(target, taken);
            if target.len() >= MAX_PARTS {
                return None;
            }
        }
        Some(())
    }

    fn bound(&mut self, block: Block, branches: &Branches) {
        let (body, scope) = (self.body, self.body.loops.of(block));
        let outer =
            self.area.loops_around(scope).map(|of| body.loops[of].header).find(|&it| it != block);
        let paths = self.domain(block).to_vec();
        let around = outer.map_or_else(everything, |header| self.domain(header).to_vec());
        let depth = self.linearizer.depth(scope);
        let space = &mut self.linearizer.space;
        let mut domain = space.intersect(&paths, &around);
        if let Some(of) =
            body.loops.headed_by(block).filter(|&of| body.holds_loop(self.area.region, of))
        {
            let started = all_of([space.counter(depth).into()]);
            let leaves = space.subtract(
                &space.intersect(&domain, &started),
                branches.repeats.get(&of).map_or(&[], |set| set),
            );
            let mut ends = Set::new();
            space.unite(&mut ends, space.project(&leaves, depth - 1));
            if !self.linearizer.finite.contains(&of) {
                self.restrictions.extend(space.project(&space.subtract(&domain, &ends), 0));
            }
            let over = space.after(&leaves, depth);
            domain.clear();
            space.unite(&mut domain, space.subtract(&space.intersect(&ends, &started), &over));
        }
        self.domains.insert(block, domain);
    }

    fn drop_if_invalid(&mut self, block: Block, invalid: &mut HashMap<Block, Set>) {
        let (body, space) = (self.body, &self.linearizer.space);
        let error_block = match self.non_affine(block) {
            Some(region) => body.members(region).find(|&member| self.area.is_error_block(member)),
            None => Some(block).filter(|&block| self.area.is_error_block(block)),
        };
        let domain = self.domain(block);
        let mut own = space.intersect(domain, &invalid.remove(&block).unwrap_or_default());
        if error_block.is_some() || !own.is_empty() && space.subtract(domain, &own).is_empty() {
            own = self.domains.remove(&block).unwrap_or_default();
            self.error_block = self.error_block.or(error_block.filter(|_| !own.is_empty()));
        }
        if own.is_empty() {
            return;
        }
        for part in space.project(&own, 0) {
            space.add_unless_covered(&mut self.restrictions, part);
        }
        for to in self
            .successors(block)
            .into_iter()
            .filter(|&to| self.area.holds(to) && !body.dominates(to, block))
        {
            let shared = self
                .area
                .loops_around(body.loops.of(block))
                .filter(|&of| body.loops.holds(of, to))
                .count();
            let target = invalid.entry(to).or_default();
            for part in space.project(&own, shared as u32) {
                space.add_unless_covered(target, part);
            }
        }
    }

    /// Fails early if no parameters at all meet the assumptions.
    pub fn check_possible(&self) -> Checked {
        self.check_within(everything())
    }

    /// Fails unless some parameters meet the assumptions and make one of `blocks` run.
    pub fn check_possible_for(&self, blocks: impl Iterator<Item = Block>) -> Checked {
        let (space, mut allowed) = (&self.linearizer.space, Set::new());
        for part in blocks.flat_map(|block| space.project(self.domain(block), 0)) {
            space.add_unless_covered(&mut allowed, part);
        }
        self.check_within(allowed)
    }

    fn check_within(&self, allowed: Set) -> Checked {
        let reason =
            if self.error_block.is_some() { Reason::ErrorBlock } else { Reason::Assumptions };
        let call = self.error_block.and_then(|block| self.body.opaque_call(block));
        reason.unless(self.linearizer.space.can_avoid(allowed, &self.restrictions), call)?;
        self.check_work()
    }
}
