//! Where the function's own objects escape.

use alloc::vec::Vec;
use core::cell::Cell;

use smallvec::SmallVec;

use super::Context;
use super::address::Addresses;
use super::base::Base;
use crate::entity::{Memo, Table};
use crate::graph::{Access, Position};
use crate::host::{Block, Host, Inst, Site};
use crate::values::Escape;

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

/// What an access needs of an escaped pointer in order to matter, and by when.
pub(crate) type Need = (Power, Moment);

#[derive(Clone, Copy, Debug)]
struct Capture {
    inst: Inst,
    block: Block,
    power: Power,
}

#[derive(Clone, Debug, Default)]
struct Captured {
    captures: SmallVec<[Capture; 2]>,
    /// The one that leads to the earliest position, once asked for.
    first: Cell<Option<Capture>>,
    /// The most that any has ever given away, removed ones included.
    peak: Option<Power>,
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
    /// What each instruction captures, if it is one object. `None` stands for anything more.
    by_inst: Memo<Inst, Option<Base>>,
    /// Objects behind a choice with too many candidates, which escape at all times.
    lost: Memo<Base, Inst>,
    found: Vec<(Base, Power)>,
}

impl Captures {
    pub fn clear(&mut self) {
        (self.is_scanned, self.everything, self.second_returns) = (false, None, 0);
        self.objects.clear();
        self.by_inst.clear();
        self.lost.clear();
    }

    #[cold]
    pub fn scan<H: Host>(&mut self, cx: &Context<H>, addresses: &mut Addresses) {
        self.is_scanned = true;
        cx.host.each_escape(|inst, block, escape| {
            if cx.graph.flow.dominators.is_reachable(block) {
                self.add(cx, addresses, (inst, block), escape);
            }
        });
    }

    /// Notes an escape at `inst`, and tells whether an object may have escaped for the first time.
    #[inline(never)]
    pub fn add<H: Host>(
        &mut self,
        cx: &Context<H>,
        addresses: &mut Addresses,
        (inst, block): (Inst, Block),
        escape: Escape,
    ) -> bool {
        let is_drastic = self.note(cx, addresses, inst, escape);
        let mut is_news = is_drastic;
        while let Some((root, power)) = self.found.pop() {
            let captured = self.objects.entry(root);
            is_news |= power > Power::Later && captured.peak < Some(power);
            captured.peak = captured.peak.max(Some(power));
            captured.captures.push(Capture { inst, block, power });
            captured.first.set(None);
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
                self.second_returns += 1;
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
        if !addresses.bases[base].may_be_local {
            return false;
        }
        if let (Escape::Passed { callee, position, .. }, Some(summaries)) =
            (escape, cx.host.summaries())
            && let Some(targets) = summaries.of_callee(&function, addresses, callee)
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
            roots.filter(|&root| addresses.bases[root].may_be_local).map(|root| (root, power)),
        );
        false
    }

    /// Forgets what `inst` captures and tells whether it did. `None` if only a new scan can.
    pub fn remove(&mut self, inst: Inst) -> Option<bool> {
        let Some(root) = self.by_inst.get(inst) else { return Some(false) };
        let captured = &mut self.objects[root?];
        captured.captures.retain(|capture| capture.inst != inst);
        captured.first.set(None);
        self.by_inst.remove(inst);
        Some(true)
    }

    fn captures(&self, root: Base, power: Power) -> impl Iterator<Item = &Capture> + Clone {
        let captures = self.objects.get(root).map_or(&[][..], |captured| &captured.captures);
        captures.iter().filter(move |capture| capture.power >= power)
    }

    /// The most that `root` gives away, or did before some edit. Filters go by this, so that
    /// moving an instruction does not outdate them.
    #[inline]
    pub fn peak(&self, root: Base) -> Option<Power> {
        if self.everything.is_some() || self.lost.get(root).is_some() {
            return Some(Power::Write);
        }
        self.objects.get(root)?.peak
    }

    /// Whether `root` escapes with `power` anywhere.
    #[inline]
    pub fn ever(&self, root: Base, power: Power) -> bool {
        self.everything.is_some()
            || self.lost.get(root).is_some()
            || self.captures(root, power).next().is_some()
    }

    /// The first position at which `root` can have escaped.
    pub fn first<H>(&self, cx: &Context<H>, root: Base) -> Position {
        let is_timeless =
            self.everything.is_some() || self.second_returns > 0 || self.lost.get(root).is_some();
        let Some(captured) = self.objects.get(root).filter(|_| !is_timeless) else { return (0, 0) };
        let (graph, flow) = (cx.graph, &cx.graph.flow);
        let position = |capture: &Capture| match graph.access(capture.inst) {
            Some(access) if flow.cycles().innermost(capture.block).is_none() => {
                graph.position(access)
            }
            _ => (flow.regions().first_reached(flow, capture.block), 0),
        };
        let first =
            captured.first.get().or_else(|| captured.captures.iter().copied().min_by_key(position));
        captured.first.set(first);
        first.as_ref().map_or((u32::MAX, 0), position)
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
            Moment::After(access) if self.second_returns == 0 => {
                (graph.block(access), Some(access))
            }
            Moment::End(block) if self.second_returns == 0 => (block, None),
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
        if self.first(cx, root)
            > access.map_or((regions.rank(block), u64::MAX), |it| graph.position(it))
        {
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
