//! The entry point: a function's loops, and the SCoPs among them.

use std::cell::OnceCell;

use hashbrown::HashMap;
use memssa_ir::{Block, FnFlags, Function, Value};
use memssa_llvm::Context;

use crate::body::Body;
use crate::build::build;
use crate::detect::Detection;
use crate::evolution::Evolution;
use crate::regions::RegionTree;
use crate::{Expr, ExprKind, Loop, Options, Reason, Region, Rejection, Scop};

/// The loops, regions and scalar evolution of one function.
pub struct Analysis<'a, 't> {
    pub(crate) context: &'a Context<'a, 't>,
    pub(crate) function: &'a Function,
    evolution: OnceCell<Box<Evolution<'a, 't>>>,
    tree: OnceCell<RegionTree>,
}

/// The outcome of a search for SCoPs.
#[derive(Clone, Default)]
pub struct Found<'a, 't> {
    /// Each region that detection accepted, with its SCoP or the reason why it was dismissed.
    pub regions: Vec<(Region, Result<Scop<'a, 't>, Rejection>)>,
    rejected: Vec<(Region, Rejection)>,
    is_searched: bool,
}

impl<'a, 't> Found<'a, 't> {
    /// The SCoPs.
    pub fn scops(&self) -> impl Iterator<Item = &Scop<'a, 't>> {
        self.regions.iter().filter_map(|(_, outcome)| outcome.as_ref().ok())
    }

    /// The SCoPs, to forward, remap or sweep.
    pub fn scops_mut(&mut self) -> impl Iterator<Item = &mut Scop<'a, 't>> {
        self.regions.iter_mut().filter_map(|(_, outcome)| outcome.as_mut().ok())
    }
}

impl<'a, 't> Analysis<'a, 't> {
    /// The analysis of `function`. Each part is worked out when it is first needed.
    pub fn new(context: &'a Context<'a, 't>, function: &'a Function) -> Self {
        Self { context, function, evolution: OnceCell::new(), tree: OnceCell::new() }
    }

    pub(crate) fn evolution(&self) -> &Evolution<'a, 't> {
        self.evolution.get_or_init(|| Evolution::new(Body::new(self.context, self.function)).into())
    }

    /// Most functions never jump backwards, and then need no flow graph to show that they have no loop.
    fn has_loops(&self) -> bool {
        self.function
            .blocks()
            .any(|block| self.function.successors(block).any(|next| next <= block))
            && !self.evolution().body.loops.is_empty()
    }

    /// Detects and builds the SCoPs. A function marked `optnone` or `"polly.skip.fn"` has none.
    pub fn find(&self, options: Options) -> Found<'_, 't> {
        let module = self.context.module();
        let attrs = &module[self.function.global()].attrs;
        if attrs.flags.contains(FnFlags::OPTNONE) || !options.unprofitable && !self.has_loops() {
            return Found::default();
        }
        let tree = self.tree.get_or_init(|| RegionTree::new(&self.evolution().body));
        let (candidates, rejected) = Detection::run(self.evolution(), tree, options);
        let is_opted_out =
            || module.string_attrs(attrs).iter().any(|(key, _)| *key.bytes() == *b"polly.skip.fn");
        if !candidates.is_empty() && is_opted_out() {
            return Found::default();
        }
        Found {
            regions: candidates
                .iter()
                .map(|candidate| (candidate.area.region, build(candidate)))
                .collect(),
            rejected,
            is_searched: true,
        }
    }

    /// Why each loop outside the SCoPs of `found` is there, in layout order.
    pub fn rejections(&self, found: &Found<'_, '_>) -> Vec<(Loop, Rejection)> {
        if !self.has_loops() {
            return Vec::new();
        }
        let body = &self.evolution().body;
        // Each loop takes the verdict on the smallest region around it, unless a larger one was accepted.
        let tried: HashMap<_, _> = found.rejected.iter().copied().collect();
        let mut verdicts = HashMap::new();
        let unprofitable =
            found.rejected.iter().filter(|(_, rejection)| rejection.reason == Reason::Unprofitable);
        let accepted = found
            .regions
            .iter()
            .map(|(region, outcome)| (*region, outcome.as_ref().err().copied()));
        for (region, verdict) in
            accepted.chain(unprofitable.map(|&(region, rejection)| (region, Some(rejection))))
        {
            let loops = body.members(region).filter_map(|block| body.loops.headed_by(block));
            verdicts
                .extend(loops.filter(|&of| body.holds_loop(region, of)).map(|of| (of, verdict)));
        }
        let smallest = |of: Loop| {
            let Some(tree) = self.tree.get().filter(|_| found.is_searched) else {
                return Reason::Skipped.at(None);
            };
            let region =
                tree.starting_at(self.header(of)).find(|&region| body.holds_loop(region, of));
            let exit =
                body.loops[of].exits.last().and_then(|&(from, _)| body.function.terminator(from));
            let shape = if exit.is_some() { Reason::SeveralExits } else { Reason::EndlessLoop };
            region.and_then(|region| tried.get(&region).copied()).unwrap_or(shape.at(exit))
        };
        self.loops()
            .filter_map(|of| {
                Some((of, verdicts.get(&of).copied().unwrap_or_else(|| Some(smallest(of)))?))
            })
            .collect()
    }

    /// The natural loops, in the layout order of their headers.
    pub fn loops(&self) -> impl Iterator<Item = Loop> {
        let body = &self.evolution().body;
        body.function.blocks().filter_map(|block| body.loops.headed_by(block))
    }

    /// The innermost loop around `block`.
    pub fn loop_of(&self, block: Block) -> Option<Loop> {
        self.evolution().body.loops.of(block)
    }

    /// The block through which a loop is entered.
    pub fn header(&self, of: Loop) -> Block {
        self.evolution().body.loops[of].header
    }

    /// The blocks that jump back to the header.
    pub fn latches(&self, of: Loop) -> &[Block] {
        &self.evolution().body.loops[of].latches
    }

    /// The edges that leave a loop.
    pub fn exits(&self, of: Loop) -> &[(Block, Block)] {
        &self.evolution().body.loops[of].exits
    }

    /// The loop directly around a loop.
    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.evolution().body.loops[of].parent
    }

    /// The expression of an integer or pointer as seen from within `scope`.
    pub fn expr(&self, value: Value, scope: Option<Loop>) -> Option<Expr> {
        self.evolution().is_evolvable(value).then(|| self.evolution().at(value, scope))
    }

    /// The operation and the operands of an expression.
    pub fn parts(&self, expr: Expr) -> (ExprKind, &[Expr]) {
        (self.evolution()[expr].kind, &self.evolution()[expr].operands)
    }
}
