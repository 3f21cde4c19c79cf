//! Where the function's own objects escape.

use alloc::vec::Vec;
use core::cell::Cell;

use smallvec::SmallVec;

use super::Context;
use super::address::Addresses;
use super::base::Base;
use super::escapes::{Escape, each_escape};
use crate::entity::{Memo, Run, Table};
use crate::handles::{Block, Inst};
use crate::model::{Host, Model, Position, Record, Site};

/// What other code can do with a pointer that it has kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CaptureKind {
    /// Nothing until this function has returned.
    Later,
    Read,
    Write,
}

/// A time within the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ProgramPoint {
    /// When this access has run.
    After(Record),
    /// At the end of this block.
    End(Block),
    /// At any time at all.
    Ever,
}

/// What an access needs of an escaped pointer in order to matter, and by when.
pub(crate) type Need = (CaptureKind, ProgramPoint);

#[derive(Clone, Copy, Debug)]
struct CaptureSite {
    inst: Inst,
    block: Block,
    kind: CaptureKind,
    /// Where it stands in [`Captures::roots`].
    entry: u32,
}

impl CaptureSite {
    /// The first position that it can lead to.
    fn position(&self, model: &Model) -> Position {
        let flow = &model.flow;
        match model.ordered(self.inst) {
            Some(access) if flow.cycles().innermost(self.block).is_none() => model.position(access),
            _ => (flow.regions().first_reached(flow, self.block), 0),
        }
    }
}

#[derive(Clone, Debug, Default)]
struct Captured {
    captures: SmallVec<[CaptureSite; 2]>,
    /// The one that leads to the earliest position, once asked for.
    first: Cell<Option<CaptureSite>>,
    /// The most that any has ever given away, removed ones included.
    peak: Option<CaptureKind>,
}

/// The escapes of stack slots, allocations and exclusive parameters, found in one scan.
#[derive(Clone, Debug, Default)]
pub(crate) struct Captures {
    pub is_scanned: bool,
    /// An instruction after which everything has escaped.
    everything: Option<Inst>,
    /// How many calls can return twice.
    pub second_returns: usize,
    objects: Table<Base, Captured>,
    /// What each instruction captures, in `roots`. `None` if it does more than capture objects.
    by_inst: Memo<Inst, Option<Run>>,
    /// An object, and a position among its captures.
    roots: Vec<(Base, u32)>,
    /// The objects whose [`peak`](Self::peak) has risen since the scan, for the walker to take.
    pub newly_escaped: Vec<Base>,
    /// Objects behind a phi or select with too many candidates, which escape at all times.
    lost: Memo<Base, Inst>,
    found: Vec<(Base, CaptureKind)>,
}

impl Captures {
    pub fn clear(&mut self) {
        (self.is_scanned, self.everything, self.second_returns) = (false, None, 0);
        self.objects.clear();
        self.by_inst.clear();
        self.roots.clear();
        self.newly_escaped.clear();
        self.lost.clear();
    }

    #[cold]
    pub fn scan<H: Host>(&mut self, cx: &Context<H>, addresses: &mut Addresses) {
        self.is_scanned = true;
        for record in cx.model.reachable_records() {
            self.add(cx, addresses, record);
        }
        self.newly_escaped.clear();
    }

    /// Notes the escapes of an instruction, and tells whether they concern more than the
    /// objects that it is known to capture.
    #[inline]
    pub fn add<H: Host>(
        &mut self,
        cx: &Context<H>,
        addresses: &mut Addresses,
        record: Record,
    ) -> bool {
        let mut affects_all = false;
        each_escape(cx, addresses, record, |addresses, escape| {
            affects_all |= self.add_escape(cx, addresses, record, escape);
        });
        affects_all
    }

    #[inline(never)]
    fn add_escape<H: Host>(
        &mut self,
        cx: &Context<H>,
        addresses: &mut Addresses,
        record: Record,
        escape: Escape,
    ) -> bool {
        let (inst, block) = (cx.model[record].inst, cx.model.block(record));
        let affects_all = self.note(cx, addresses, inst, escape);
        while let Some((root, capture)) = self.found.pop() {
            let captured = self.objects.entry(root);
            if capture > CaptureKind::Later && captured.peak < Some(capture) {
                self.newly_escaped.push(root);
            }
            captured.peak = captured.peak.max(Some(capture));
            let end = self.roots.len();
            let site = CaptureSite { inst, block, kind: capture, entry: end as u32 };
            if let Some(first) = captured.first.get_mut()
                && site.position(cx.model) < first.position(cx.model)
            {
                *first = site;
            }
            self.roots.push((root, captured.captures.len() as u32));
            captured.captures.push(site);
            let roots = self.by_inst.get(inst).unwrap_or(Some(Run::new(end, end)));
            self.by_inst.set(inst, roots.map(|roots| Run::new(roots.start as usize, end + 1)));
        }
        if affects_all {
            self.by_inst.set(inst, None);
        }
        affects_all
    }

    /// Tells whether the escape concerns more than the objects added to `found`.
    fn note<H: Host>(
        &mut self,
        cx: &Context<H>,
        addresses: &mut Addresses,
        inst: Inst,
        escape: Escape,
    ) -> bool {
        let (value, capture) = match escape {
            // One such instruction speaks for all, so the others can come and go freely.
            Escape::Everything if self.everything.is_some() => return false,
            Escape::Everything => {
                self.everything = Some(inst);
                return true;
            }
            Escape::ReturnsTwice => {
                self.second_returns += 1;
                return true;
            }
            Escape::Returned(value) => (value, CaptureKind::Later),
            Escape::Readable(value) => (value, CaptureKind::Read),
            Escape::Leaked(value) | Escape::Stored { value, .. } | Escape::Passed { value, .. } => {
                (value, CaptureKind::Write)
            }
        };
        let base = addresses.get(cx, value).base;
        if !addresses.bases[base].may_be_local {
            return false;
        }
        if let Escape::Passed { callee, position, .. } = escape
            && let Some(targets) = addresses.summaries_of(cx, callee)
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
            roots.filter(|&root| addresses.bases[root].may_be_local).map(|root| (root, capture)),
        );
        false
    }

    /// Forgets what `inst` captures and tells whether it did. `None` if only a new scan can.
    pub fn remove(&mut self, inst: Inst) -> Option<bool> {
        let Some(roots) = self.by_inst.get(inst) else { return Some(false) };
        for entry in roots?.range() {
            let (root, position) = self.roots[entry];
            let Captured { captures, first, .. } = &mut self.objects[root];
            captures.swap_remove(position as usize);
            if let Some(moved) = captures.get(position as usize) {
                self.roots[moved.entry as usize].1 = position;
            }
            first.get_mut().take_if(|first| first.inst == inst);
        }
        self.by_inst.remove(inst);
        Some(true)
    }

    /// Whether `inst` lets an object escape.
    pub fn has(&self, inst: Inst) -> bool {
        self.by_inst.get(inst).is_some()
    }

    fn captures(
        &self,
        root: Base,
        capture: CaptureKind,
    ) -> impl Iterator<Item = &CaptureSite> + Clone {
        let captured = self.objects.get(root).filter(|captured| captured.peak >= Some(capture));
        let captures = captured.map_or(&[][..], |captured| &captured.captures);
        captures.iter().filter(move |site| site.kind >= capture)
    }

    /// The most that `root` gives away, or did before some edit. Filters go by this, so that
    /// moving an instruction does not outdate them.
    #[inline]
    pub fn peak(&self, root: Base) -> Option<CaptureKind> {
        if self.everything.is_some() || self.lost.get(root).is_some() {
            return Some(CaptureKind::Write);
        }
        self.objects.get(root)?.peak
    }

    /// Whether `root` escapes with `capture` anywhere.
    #[inline]
    pub fn ever(&self, root: Base, capture: CaptureKind) -> bool {
        self.everything.is_some()
            || self.lost.get(root).is_some()
            || self.captures(root, capture).next().is_some()
    }

    /// The first position at which `root` can have escaped.
    pub fn first<H>(&self, cx: &Context<H>, root: Base) -> Position {
        let is_timeless =
            self.everything.is_some() || self.second_returns > 0 || self.lost.get(root).is_some();
        let Some(captured) = self.objects.get(root).filter(|_| !is_timeless) else { return (0, 0) };
        let position = |capture: &CaptureSite| capture.position(cx.model);
        let first =
            captured.first.get().or_else(|| captured.captures.iter().copied().min_by_key(position));
        captured.first.set(first);
        first.as_ref().map_or((u32::MAX, 0), position)
    }

    /// An instruction by which `root` can have escaped with `capture` by `point`.
    #[inline]
    pub fn before<H>(
        &self,
        cx: &Context<H>,
        root: Base,
        capture: CaptureKind,
        point: ProgramPoint,
    ) -> Option<Inst> {
        if let Some(inst) = self.everything.or_else(|| self.lost.get(root)) {
            return Some(inst);
        }
        let captures = self.captures(root, capture);
        let first = captures.clone().next()?;
        let (model, flow) = (cx.model, &cx.model.flow);
        let (block, access) = match point {
            ProgramPoint::After(access) if self.second_returns == 0 => {
                (model.block(access), Some(access))
            }
            ProgramPoint::End(block) if self.second_returns == 0 => (block, None),
            _ => return Some(first.inst),
        };
        // A capture without an access counts from the start of its block.
        let dominates = |capture: &CaptureSite| match model.ordered(capture.inst).zip(access) {
            Some((capturer, access)) => model.dominates(capturer, access),
            None => flow.dominators.dominates(capture.block, block),
        };
        if dominates(first) {
            return Some(first.inst);
        }
        let regions = flow.regions();
        if self.first(cx, root)
            > access.map_or((regions.rank(block), u64::MAX), |it| model.position(it))
        {
            return None;
        }
        // Edits shuffle the list, and the earliest capture is the likeliest.
        let earliest = self.objects[root].first.get().filter(|it| it.kind >= capture);
        let found = (earliest.iter().chain(captures))
            .find(|capture| dominates(capture) || regions.reaches(flow, capture.block, block));
        found.map(|capture| capture.inst)
    }
}

impl ProgramPoint {
    /// When a value defined at `site` has its value. `None` if that is before the function starts.
    pub fn of<H>(cx: &Context<H>, site: Site) -> Option<Self> {
        match site {
            Site::Outside => None,
            Site::Inst(inst, block) => {
                Some(cx.model.ordered(inst).map_or(Self::End(block), Self::After))
            }
            Site::Entry(block) => Some(Self::End(block)),
        }
    }
}
