//! Explains one access: whether it is invariant or repeated, and what keeps it in place.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use memssa::flow::Cycle;
use memssa::{Effects, ScopeInfo, Tag};
use memssa_ir::{Function, Inst, Metadata, MetadataKind, Opcode, Ordering, Value};
use memssa_llvm::{FunctionHost, Intrinsic};

use crate::address::Address;
use crate::analysis::{Analysis, Blocker, effects};
use crate::assume::{Assuming, Promises};
use crate::expressions::Expression;
use crate::finding::{Action, Finding, Obstacle, Place, Reason, Situation};
use crate::loops::Loops;
use crate::motion::SpeculationBarriers;
use crate::names::Names;
use crate::numbering::Numbering;
use crate::shares::Shares;
use crate::study::Explainer;

/// How many earlier accesses at one address are tried for one that dominates a load.
const MAX_EARLIER: usize = 256;

/// The analyses of one function, from which each of its accesses is explained.
pub struct Inquiry<'e, 's, 'a> {
    pub(crate) explainer: &'e Explainer<'s, 'a>,
    pub(crate) function: &'s Function,
    /// Under LLVM's rules.
    pub(crate) host: FunctionHost<'s, 'a>,
    pub(crate) loops: Loops<'s, 'a>,
    analyses: RefCell<HashMap<Promises, Rc<Analysis<Assuming<'s, 'a>>>>>,
    names: OnceCell<Names<'e, 's, 'a>>,
    addresses: OnceCell<Vec<Option<Address>>>,
    blockers: RefCell<HashMap<BlockersKey, Rc<[Blocker]>>>,
    pub(crate) speculation_barriers: SpeculationBarriers,
    /// The loads and stores at each base and offset, in dominator preorder.
    by_address: OnceCell<HashMap<(Value, i64), Vec<Inst>>>,
    pub(crate) numbering: OnceCell<Numbering>,
    pub(crate) shares: OnceCell<Shares>,
    pub(crate) exit_tests: RefCell<HashMap<Cycle, Option<Inst>>>,
    /// The loads that keep each loop from being vectorised.
    pub(crate) vector_blockers: RefCell<HashMap<Cycle, HashSet<Inst>>>,
    /// The accesses that our passes delete or move out of their loops.
    pub(crate) removed: OnceCell<HashSet<Inst>>,
}

/// Everything that the blockers of an access in a loop depend on.
type BlockersKey = (Cycle, Action, Option<Address>, Option<Tag>, Option<ScopeInfo>);

/// The optimisation that would remove an access, and what blocks it by LLVM's rules.
#[derive(Clone)]
pub(crate) struct Case {
    pub inst: Inst,
    /// The loop that it would leave.
    pub cycle: Option<Cycle>,
    /// The access whose value it would use.
    pub earlier: Option<Inst>,
    /// The loads in that loop which its address comes from. They would have to leave it too.
    pub reloads: Vec<Inst>,
    pub blockers: Rc<[Blocker]>,
}

impl<'e, 's, 'a> Inquiry<'e, 's, 'a> {
    pub(crate) fn new(explainer: &'e Explainer<'s, 'a>, function: &'s Function) -> Self {
        let host = explainer.study.llvm.host(function);
        Self {
            explainer,
            function,
            loops: Loops::new(&host, function),
            host,
            analyses: Default::default(),
            names: Default::default(),
            addresses: Default::default(),
            blockers: Default::default(),
            speculation_barriers: Default::default(),
            by_address: Default::default(),
            numbering: Default::default(),
            shares: Default::default(),
            exit_tests: Default::default(),
            vector_blockers: Default::default(),
            removed: Default::default(),
        }
    }

    /// Why `inst` is still there, with at most `limit` of the instructions that are in its way.
    pub fn explain(&self, inst: Inst, limit: usize) -> Finding {
        self.explain_at(self.place(inst), limit)
    }

    /// The same for an instruction of this function whose leading frame the caller has chosen.
    pub fn explain_at(&self, place: Arc<Place>, limit: usize) -> Finding {
        let mut finding = self.classify_at(place);
        self.complete(&mut finding, limit);
        finding
    }

    /// Adds the obstacles and the remedies to a [classified](Self::classify) access of this function.
    pub fn complete(&self, finding: &mut Finding, limit: usize) {
        let inst = finding.place.handle.1;
        if finding.action == Action::Copy {
            return self.explain_copy(finding, limit);
        }
        let mut obstacles: Vec<_> = self.inherent(inst).into_iter().collect();
        let is_free = obstacles.is_empty();
        let case = match (finding.situation, self.loops.around(inst)) {
            (Situation::Invariant, Some(cycle)) if is_free => self.case_in(cycle, inst),
            (Situation::Repeated, _) => self.case_since(self.earlier(inst, None), inst),
            (Situation::Needed, Some(cycle)) if finding.action != Action::Other => {
                obstacles.push(self.varying(self.reloads(cycle, inst).unwrap_or_default().first()));
                Case::new(inst)
            }
            (Situation::Needed, _) if is_free => self.case_since(None, inst),
            _ => Case::new(inst),
        };
        obstacles.extend(case.reloads.first().map(|load| self.varying(Some(load))));
        finding.omitted = self.describe_all(&case, &finding.place, limit, &mut obstacles);
        obstacles.extend(self.unsafe_motion(&case));
        if obstacles.is_empty() && finding.situation != Situation::Needed {
            obstacles.push(Obstacle::missed());
        }
        finding.obstacles = obstacles;
        finding.earlier = case.earlier.map(|earlier| self.place(earlier));
        self.remedy(&case, finding);
    }

    /// Describes one blocker for each source position, and tells how many were left out.
    fn describe_all(
        &self,
        case: &Case,
        at: &Place,
        limit: usize,
        out: &mut Vec<Obstacle>,
    ) -> usize {
        let (certain, others): (Vec<&Blocker>, Vec<_>) =
            case.blockers.iter().partition(|blocker| self.overlap(case.inst, blocker.inst));
        let mut seen = HashSet::new();
        for (index, blocker) in certain.into_iter().chain(others).enumerate() {
            if seen.len() == limit {
                return case.blockers.len() - index;
            }
            let place = self.place(blocker.inst);
            let frames = place.frames.clone();
            let identity = (frames.is_empty().then_some(blocker.inst), blocker.writes, frames);
            if seen.insert(identity) {
                out.push(self.describe(case.inst, at, blocker));
            }
        }
        0
    }

    pub(crate) fn case_in(&self, cycle: Cycle, inst: Inst) -> Case {
        let (analysis, action) = (self.assuming(&Promises::default()), self.action(inst));
        let reloads = self.reloads(cycle, inst).unwrap_or_default();
        let find = || {
            if action == Action::Load {
                return analysis.writes_in(cycle, inst).into();
            }
            // Accesses of the very same bytes would move into the register with the store.
            let moves_too = |other| {
                self.is_same_access(inst, other)
                    || !reloads.is_empty() && self.is_same_expression(inst, other)
            };
            let touches = analysis.touches_in(cycle, inst).into_iter();
            touches.filter(|blocker| !moves_too(blocker.inst)).collect()
        };
        let Effects { tag, scopes, invariant, invariant_group, .. } = effects(&self.host, inst);
        let key = (cycle, action, self.address(inst), tag, scopes);
        let blockers = match invariant || invariant_group.is_some() {
            true => find(),
            false => self.blockers.borrow_mut().entry(key).or_insert_with(find).clone(),
        };
        Case { inst, cycle: Some(cycle), earlier: None, reloads, blockers }
    }

    fn case_since(&self, earlier: Option<Inst>, inst: Inst) -> Case {
        let blockers = self.assuming(&Promises::default()).writes_since(earlier, inst).into();
        Case { earlier, blockers, ..Case::new(inst) }
    }

    /// The obstacle in `inst` itself, if it is volatile or atomic.
    pub(crate) fn inherent(&self, inst: Inst) -> Option<Obstacle> {
        let data = &self.function[inst];
        if data.is_volatile() {
            let message = "it is volatile, so it must happen each time";
            return Some(Obstacle::new(Reason::Volatile, message, None));
        }
        data.ordering().filter(|&order| order != Ordering::Unordered)?;
        Some(Obstacle::new(Reason::Atomic, "it is atomic, so another thread may be using it", None))
    }

    /// The loads in `cycle` that the address of `inst` comes from. `None` if it varies for another reason.
    pub(crate) fn reloads(&self, cycle: Cycle, inst: Inst) -> Option<Vec<Inst>> {
        self.loops.loads_behind(cycle, self.function.address(inst)?)
    }

    fn varying(&self, reload: Option<&Inst>) -> Obstacle {
        let Some(&load) = reload else {
            return Obstacle::new(
                Reason::AddressVaries,
                "each iteration has another address, or another variable",
                None,
            );
        };
        let place = self.place(load);
        let source = self
            .names()
            .subject(load, &place)
            .as_ref()
            .map_or("a value".into(), Expression::quoted);
        let message = format!("its address comes from {source}, which is loaded in the loop too");
        Obstacle::new(Reason::AddressVaries, message, Some(place))
    }

    /// The nearest load or store of all the bytes of `load` that dominates it, outside `cycle`.
    pub(crate) fn earlier(&self, load: Inst, cycle: Option<Cycle>) -> Option<Inst> {
        let address = self.address(load)?;
        let others = self.at_same_address(load);
        let order = |inst: Inst| (self.loops.position(inst), inst);
        let own = order(load);
        let before = &others[..others.partition_point(|&other| order(other) < own)];
        before.iter().rev().take(MAX_EARLIER).copied().find(|&other| {
            self.loops.dominates(other, load)
                && cycle.is_none_or(|cycle| !self.loops.contains(cycle, other))
                && self.address(other).is_some_and(|it| it.size >= address.size)
        })
    }

    pub(crate) fn address(&self, inst: Inst) -> Option<Address> {
        let all = || {
            (0..self.function.inst_count())
                .map(|it| Address::of(&self.host, Inst::new(it)))
                .collect()
        };
        self.addresses.get_or_init(all)[inst.index()]
    }

    /// The loads and stores that start where `inst` does, in dominator preorder.
    pub(crate) fn at_same_address(&self, inst: Inst) -> &[Inst] {
        let found = self.address(inst).and_then(|it| self.by_address().get(&(it.base, it.offset)));
        found.map_or(&[], Vec::as_slice)
    }

    fn by_address(&self) -> &HashMap<(Value, i64), Vec<Inst>> {
        self.by_address.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::new();
            for inst in self.loops.reachable().filter(|&it| self.action(it).is_scalar()) {
                let Some(address) = self.address(inst) else { continue };
                index.entry((address.base, address.offset)).or_default().push(inst);
            }
            index
        })
    }

    /// Whether the two are certain to share a byte.
    pub(crate) fn overlap(&self, first: Inst, second: Inst) -> bool {
        let addresses = self.address(first).zip(self.address(second));
        addresses.is_some_and(|(first, second)| first.overlaps(second))
    }

    /// Whether `other` is a plain access of exactly the bytes of `inst`.
    pub(crate) fn is_same_access(&self, inst: Inst, other: Inst) -> bool {
        self.action(other).is_scalar()
            && self.address(inst) == self.address(other)
            && self.inherent(other).is_none()
    }

    pub(crate) fn action(&self, inst: Inst) -> Action {
        Action::of(&self.host, inst)
    }

    pub(crate) fn assuming(&self, promises: &Promises) -> Rc<Analysis<Assuming<'s, 'a>>> {
        let host = || Assuming { host: self.host.clone(), promises: promises.clone() };
        let mut analyses = self.analyses.borrow_mut();
        analyses
            .entry(promises.clone())
            .or_insert_with(|| Analysis::new(host(), &self.explainer.spares).into())
            .clone()
    }

    pub(crate) fn names(&self) -> &Names<'e, 's, 'a> {
        let positions = &self.explainer.positions;
        self.names.get_or_init(|| Names::new(self.host.clone(), positions, self.is_rust()))
    }

    pub(crate) fn place(&self, inst: Inst) -> Arc<Place> {
        self.explainer.place(self.function, inst)
    }

    pub(crate) fn start(&self, cycle: Cycle) -> Arc<Place> {
        let info = self.loops.info(cycle);
        self.explainer.place_at(self.function, info.latch, info.start)
    }

    pub(crate) fn is_rust(&self) -> bool {
        self.language().map_or(self.explainer.study.is_rust, |it| it == b"DW_LANG_Rust")
    }

    pub(crate) fn is_cpp(&self) -> bool {
        let is_mangled =
            || self.host.module()[self.function.global()].name.bytes().starts_with(b"_Z");
        self.language().map_or_else(
            || is_mangled() && !self.is_rust(),
            |it| it.starts_with(b"DW_LANG_C_plus_plus"),
        )
    }

    fn language(&self) -> Option<&'a [u8]> {
        let field = |node, name| Some(self.explainer.positions.node(node)?.field(name));
        let subprogram = self.host.module().attachment(self.function.global(), MetadataKind::Dbg);
        match field(field(subprogram, "unit")?.as_node(), "language")? {
            Metadata::Words(language) => Some(language),
            _ => None,
        }
    }
}

impl Case {
    fn new(inst: Inst) -> Self {
        Self { inst, cycle: None, earlier: None, reloads: Vec::new(), blockers: Rc::new([]) }
    }
}

impl Obstacle {
    pub(crate) fn new(
        reason: Reason,
        message: impl Into<String>,
        place: Option<Arc<Place>>,
    ) -> Self {
        Self { reason, message: message.into(), place, notes: Vec::new() }
    }

    pub(crate) fn missed() -> Self {
        Self::new(
            Reason::Missed,
            "nothing is in the way, so LLVM reached a limit, or its passes ran too early",
            None,
        )
    }
}

impl Action {
    pub(crate) fn of(host: &FunctionHost<'_, '_>, inst: Inst) -> Self {
        let is_copy =
            || matches!(host.intrinsic(inst), Some(Intrinsic::Memcpy | Intrinsic::Memmove));
        match host.function()[inst].opcode() {
            Opcode::Load => Self::Load,
            Opcode::Store => Self::Store,
            Opcode::Call if is_copy() => Self::Copy,
            _ => Self::Other,
        }
    }

    /// Whether it is a load or a store.
    pub(crate) fn is_scalar(self) -> bool {
        matches!(self, Self::Load | Self::Store)
    }
}

pub(crate) fn quoted(name: Option<&str>, otherwise: &str) -> String {
    name.map_or_else(|| otherwise.into(), |name| format!("`{name}`"))
}
