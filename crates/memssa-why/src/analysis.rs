//! The walker's answers for one host, in terms of instructions.

use std::cell::RefCell;
use std::rc::Rc;

use memssa::flow::Cycle;
use memssa::{Access, Block, Cause, Effects, Host, Kind, Location, MemorySsa, Mode, Point, Walker};
use memssa_ir::Inst;
use memssa_llvm::{inst_id, ir_inst};

/// An access that may touch the bytes of the one in question.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blocker {
    pub inst: Inst,
    pub cause: Cause,
    /// It may write them. Otherwise it only reads what the other stores.
    pub writes: bool,
    /// The block of the phi behind which it lies.
    across: Option<Block>,
}

/// A host with its Memory SSA.
pub(crate) struct Analysis<H> {
    pub host: H,
    ssa: RefCell<MemorySsa>,
    spares: Spares,
}

/// What finished analyses leave to later ones. The tables of a new one would have to grow to the
/// number of the module's globals, which is quadratic over all its functions.
pub(crate) type Spares = Rc<RefCell<Vec<MemorySsa>>>;

impl<H> Drop for Analysis<H> {
    fn drop(&mut self) {
        self.spares.borrow_mut().push(self.ssa.take());
    }
}

pub(crate) fn effects(host: &impl Host, inst: Inst) -> Effects {
    Effects::of(host, inst_id(inst))
}

/// Whether LLVM takes the type tags of two accesses to keep them apart.
fn types_differ(host: &impl Host, tag: Option<memssa::Tag>, other: Inst) -> bool {
    tag.is_some_and(|ours| {
        effects(host, other).tag.is_some_and(|theirs| memssa::tags_are_disjoint(host, ours, theirs))
    })
}

impl<H: Host> Analysis<H> {
    pub fn new(host: H, spares: &Spares) -> Self {
        let mut ssa = spares.borrow_mut().pop().unwrap_or_default();
        ssa.rebuild(&host);
        Self { host, ssa: ssa.into(), spares: spares.clone() }
    }

    /// The writes in `cycle` that may change what `load` reads.
    pub fn writes_in(&self, cycle: Cycle, load: Inst) -> Vec<Blocker> {
        let mut ssa = self.ssa.borrow_mut();
        let mut walker = ssa.walker(&self.host);
        let (graph, cycles) = (walker.graph(), walker.graph().flow().cycles());
        let Some(access) = graph.access(inst_id(load)) else { return Vec::new() };
        if !cycles.contains(cycle, graph.block(walker.clobber(access))) {
            return Vec::new();
        }
        let across = cycles.entries(cycle).first().copied();
        let defs = cycles.blocks(cycle).iter().flat_map(|&block| graph.defs(block));
        let blocker = |def| {
            let inst = ir_inst(graph.kind(def).inst()?);
            Some(Blocker {
                inst,
                cause: walker.obstacle(access, def, across)?,
                writes: true,
                across,
            })
        };
        defs.filter(|&def| def != access).filter_map(blocker).collect()
    }

    /// The accesses in `cycle` that may read or write what `store` writes.
    pub fn touches_in(&self, cycle: Cycle, store: Inst) -> Vec<Blocker> {
        let mut ssa = self.ssa.borrow_mut();
        let mut walker = ssa.walker(&self.host);
        let (graph, cycles) = (walker.graph(), walker.graph().flow().cycles());
        let Some(access) = graph.access(inst_id(store)) else { return Vec::new() };
        let (across, tag) =
            (cycles.entries(cycle).first().copied(), effects(&self.host, store).tag);
        let others = cycles.blocks(cycle).iter().flat_map(|&block| graph.accesses(block));
        let blocker = |other| {
            let inst = ir_inst(graph.kind(other).inst()?);
            let written = walker.obstacle(access, other, across);
            let cause = written.or_else(|| walker.obstacle(other, access, across).map(reversed))?;
            let writes = written.is_some();
            (!types_differ(&self.host, tag, inst)).then_some(Blocker {
                inst,
                cause,
                writes,
                across,
            })
        };
        others.filter(|&other| other != access).filter_map(blocker).collect()
    }

    /// The writes that may change what `inst` touches since `earlier`, which dominates it.
    /// Without an earlier access, those of its clobber.
    pub fn writes_since(&self, earlier: Option<Inst>, inst: Inst) -> Vec<Blocker> {
        let mut ssa = self.ssa.borrow_mut();
        let mut walker = ssa.walker(&self.host);
        let graph = walker.graph();
        let Some(access) = graph.access(inst_id(inst)) else { return Vec::new() };
        let limit = earlier.and_then(|earlier| graph.access(inst_id(earlier)));
        let (mut clobber, mut blockers) = (walker.clobber(access), Vec::new());
        while clobber != access && !graph.dominates(clobber, limit.unwrap_or(Access::LIVE_ON_ENTRY))
        {
            let across = (graph.kind(clobber) == Kind::Phi).then(|| graph.block(clobber));
            for (def, cause) in walker.obstacles(access, clobber) {
                let inst = graph.kind(def).inst().map(ir_inst);
                blockers.extend(inst.map(|inst| Blocker { inst, cause, writes: true, across }));
            }
            if limit.is_none() {
                break;
            }
            let above = across.and_then(|block| graph.flow().dominators().parent(block));
            let point = above.map_or(Point::Before(clobber), Point::End);
            clobber = walker.clobber_from(access, graph.reaching_def(point));
        }
        blockers.sort_by_key(|blocker| blocker.inst);
        blockers.dedup_by_key(|blocker| blocker.inst);
        blockers
    }

    /// Whether `blocker`, which another analysis found, is in the way of `inst` in this one too.
    pub fn confirms(&self, inst: Inst, blocker: &Blocker) -> bool {
        let mut ssa = self.ssa.borrow_mut();
        let mut walker = ssa.walker(&self.host);
        let graph = walker.graph();
        let accesses = graph.access(inst_id(inst)).zip(graph.access(inst_id(blocker.inst)));
        accesses.is_some_and(|(ours, theirs)| {
            walker.obstacle(ours, theirs, blocker.across).is_some()
                || walker.obstacle(theirs, ours, blocker.across).is_some()
        })
    }

    /// The instructions that touch memory, in layout order.
    pub fn accesses(&self) -> Vec<Inst> {
        let ssa = self.ssa.borrow();
        ssa.graph().all().filter_map(|it| ssa.graph().kind(it).inst()).map(ir_inst).collect()
    }

    /// Whether the access `inst` may touch one of `locations` in the way of `mode`.
    pub fn touches(&self, inst: Inst, locations: &[Location], mode: Mode) -> bool {
        let mut ssa = self.ssa.borrow_mut();
        let mut walker = ssa.walker(&self.host);
        let kind = walker.graph().access(inst_id(inst)).map(|it| walker.graph().kind(it));
        let mut modes =
            locations.iter().map(|&it| walker.aliases().mod_ref(inst_id(inst), it, None));
        kind.is_some_and(|it| mode.reads() || !matches!(it, Kind::Use(_)))
            && modes.any(|it| it & mode != Mode::NONE)
    }

    pub fn may_alias(&self, first: Location, second: Location) -> bool {
        self.ssa.borrow_mut().walker(&self.host).aliases().alias(first, second)
            != memssa::AliasResult::NoAlias
    }
}

/// The same cause, seen from the other access.
fn reversed(cause: Cause) -> Cause {
    if let Cause::Unrelated(ours, theirs) = cause { Cause::Unrelated(theirs, ours) } else { cause }
}
