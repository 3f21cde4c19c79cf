//! Where the function's own objects escape.

use alloc::vec::Vec;
use core::cell::Cell;

use smallvec::SmallVec;

use super::Context;
use super::address::{Addresses, Base, Source};
use crate::entity::{Memo, Table};
use crate::graph::Access;
use crate::host::{Block, Host, Inst, Site};
use crate::summary::targets;
use crate::values::{Escape, Origin};

/// What other code can do with a pointer that it has kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Power {
    /// Nothing until this function has returned.
    Later,
    Read,
    Write,
}

/// A time within the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Moment {
    /// When this access has run.
    After(Access),
    /// At the end of this block.
    End(Block),
    /// At any time at all.
    Ever,
}

#[derive(Clone, Copy, Debug)]
struct Capture {
    inst: Inst,
    block: Block,
    power: Power,
}

#[derive(Clone, Debug, Default)]
struct Captured {
    captures: SmallVec<[Capture; 2]>,
    /// The first rank that any of them leads to, once asked for.
    first_rank: Cell<Option<u32>>,
}

/// The escapes of stack slots, allocations and exclusive parameters, found in one scan.
#[derive(Clone, Debug, Default)]
pub(crate) struct Captures {
    pub is_scanned: bool,
    /// An instruction after which everything has escaped.
    everything: Option<Inst>,
    returns_twice: bool,
    objects: Table<Base, Captured>,
    /// What each instruction captures, if it is one object. `None` stands for anything more.
    by_inst: Memo<Inst, Option<Base>>,
    /// Objects behind a choice with too many candidates, which escape at all times.
    lost: Memo<Base, Inst>,
    found: Vec<(Base, Power)>,
}

/// Whether the function can see every way in which this memory is reached.
pub(crate) fn is_local(source: &Source) -> bool {
    matches!(source, Source::Object(object)
        if matches!(object.origin, Origin::Stack | Origin::Heap | Origin::Exclusive(_)))
}

impl Captures {
    pub fn clear(&mut self) {
        (self.is_scanned, self.everything, self.returns_twice) = (false, None, false);
        self.objects.clear();
        self.by_inst.clear();
        self.lost.clear();
    }

    #[cold]
    pub fn scan<H: Host>(&mut self, cx: &Context<H>, addresses: &mut Addresses) {
        self.is_scanned = true;
        for &block in cx.graph.flow.dominators.preorder() {
            for inst in cx.host.instructions(block) {
                self.add(cx, addresses, inst, block);
            }
        }
    }

    /// Notes what `inst` captures, and tells whether an object may have escaped for the first time.
    #[inline]
    pub fn add<H: Host>(
        &mut self,
        cx: &Context<H>,
        addresses: &mut Addresses,
        inst: Inst,
        block: Block,
    ) -> bool {
        let mut is_drastic = false;
        cx.host.escapes(inst, |escape| is_drastic |= self.note(cx, addresses, inst, escape));
        let mut is_news = is_drastic;
        while let Some((root, power)) = self.found.pop() {
            is_news |= !self.ever(root, Power::Read);
            let captured = self.objects.entry(root);
            captured.captures.push(Capture { inst, block, power });
            captured.first_rank.set(None);
            let is_alone = self.by_inst.get(inst).is_none_or(|other| other == Some(root));
            self.by_inst.set(inst, is_alone.then_some(root));
        }
        if is_drastic {
            self.by_inst.set(inst, None);
        }
        is_news
    }

    /// Tells whether the escape concerns more than the objects added to `found`.
    fn note<H: Host>(
        &mut self,
        cx: &Context<H>,
        addresses: &mut Addresses,
        inst: Inst,
        escape: Escape,
    ) -> bool {
        let (value, power) = match escape {
            Escape::Everything => {
                self.everything = Some(inst);
                return true;
            }
            Escape::ReturnsTwice => {
                self.returns_twice = true;
                return true;
            }
            Escape::Returned(None) => return false,
            Escape::Returned(Some(value)) => (value, Power::Later),
            Escape::Readable(value) => (value, Power::Read),
            Escape::Leaked(value) | Escape::Stored { value, .. } | Escape::Passed { value, .. } => {
                (value, Power::Write)
            }
        };
        let function = cx.function();
        let base = addresses.get(&function, value).base;
        if matches!(addresses.bases[base].source, Source::Opaque) {
            return false;
        }
        if let (Escape::Passed { callee, position, .. }, Some(summaries)) =
            (escape, cx.host.summaries())
            && let Some(targets) =
                targets(&function, addresses, callee).and_then(|t| summaries.resolve(&t))
            && targets.iter().all(|summary| !summary.captures(position))
        {
            return false;
        }
        let Some(candidates) = addresses.candidates(base) else {
            addresses.all_roots(base, |base| {
                let is_new = self.lost.get(base).is_none();
                self.lost.set(base, inst);
                is_new
            });
            return true;
        };
        let roots = candidates.map(|candidate| candidate.root);
        self.found.extend(
            roots.filter(|&root| is_local(&addresses.bases[root].source)).map(|root| (root, power)),
        );
        false
    }

    /// Forgets what `inst` captures and tells whether it did. `None` if only a new scan can.
    pub fn remove(&mut self, inst: Inst) -> Option<bool> {
        let Some(root) = self.by_inst.get(inst) else { return Some(false) };
        let captured = &mut self.objects[root?];
        captured.captures.retain(|capture| capture.inst != inst);
        captured.first_rank.set(None);
        self.by_inst.remove(inst);
        Some(true)
    }

    fn captures(&self, root: Base, power: Power) -> impl Iterator<Item = &Capture> + Clone {
        let captures = self.objects.get(root).map_or(&[][..], |captured| &captured.captures);
        captures.iter().filter(move |capture| capture.power >= power)
    }

    /// Whether `root` escapes with `power` anywhere.
    #[inline]
    pub fn ever(&self, root: Base, power: Power) -> bool {
        self.everything.is_some()
            || self.lost.get(root).is_some()
            || self.captures(root, power).next().is_some()
    }

    /// The first rank of a block in which `root` can have escaped.
    pub fn first_rank<H>(&self, cx: &Context<H>, root: Base) -> u32 {
        let is_timeless =
            self.everything.is_some() || self.returns_twice || self.lost.get(root).is_some();
        let Some(captured) = self.objects.get(root).filter(|_| !is_timeless) else { return 0 };
        let flow = &cx.graph.flow;
        let rank = captured.first_rank.get().unwrap_or_else(|| {
            let ranks =
                captured.captures.iter().map(|c| flow.regions().first_reached(flow, c.block));
            ranks.min().unwrap_or(u32::MAX)
        });
        captured.first_rank.set(Some(rank));
        rank
    }

    /// An instruction by which `root` can have escaped with `power` by `moment`.
    #[inline]
    pub fn before<H>(
        &self,
        cx: &Context<H>,
        root: Base,
        power: Power,
        moment: Moment,
    ) -> Option<Inst> {
        if let Some(inst) = self.everything.or_else(|| self.lost.get(root)) {
            return Some(inst);
        }
        let mut captures = self.captures(root, power);
        let first = captures.clone().next()?;
        let (graph, flow) = (cx.graph, &cx.graph.flow);
        let (block, access) = match moment {
            Moment::After(access) if !self.returns_twice => (graph.block(access), Some(access)),
            Moment::End(block) if !self.returns_twice => (block, None),
            _ => return Some(first.inst),
        };
        // A capture without an access counts from the start of its block.
        let dominates = |capture: &Capture| match graph.access(capture.inst).zip(access) {
            Some((capturer, access)) => graph.dominates(capturer, access),
            None => flow.dominators.dominates(capture.block, block),
        };
        if dominates(first) {
            return Some(first.inst);
        }
        let regions = flow.regions();
        if self.first_rank(cx, root) > regions.rank(block) {
            return None;
        }
        let found = captures
            .find(|capture| dominates(capture) || regions.reaches(flow, capture.block, block));
        found.map(|capture| capture.inst)
    }
}

impl Moment {
    /// When a value defined at `site` has its value. `None` if that is before the function starts.
    pub fn of<H>(cx: &Context<H>, site: Site) -> Option<Self> {
        match site {
            Site::Outside => None,
            Site::Inst(inst, block) => {
                Some(cx.graph.access(inst).map_or(Self::End(block), Self::After))
            }
            Site::Entry(block) => Some(Self::End(block)),
        }
    }
}
