//! Explains one access: whether it is invariant or repeated, and what keeps it in place.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use memssa::flow::Cycle;
use memssa::{Effects, ScopeInfo, Tag};
use memssa_ir::{Function, Inst, Metadata, MetadataKind, Opcode, Ordering, Value};
use memssa_llvm::FunctionHost;

use crate::address::Address;
use crate::analysis::{Analysis, Blocker, effects};
use crate::assume::{Assuming, Promises};
use crate::finding::{Action, Finding, Loop, Obstacle, Place, Reason, Situation};
use crate::loops::{Loops, Variance};
use crate::motion::SpeculationBarriers;
use crate::names::Names;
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
    blockers: RefCell<HashMap<Question, Rc<[Blocker]>>>,
    pub(crate) speculation_barriers: SpeculationBarriers,
    /// The loads and stores at each base and offset, in dominator preorder.
    by_address: OnceCell<HashMap<(Value, i64), Vec<Inst>>>,
}

/// All that the blockers of an access in a loop depend on.
type Question = (Cycle, Action, Option<Address>, Option<Tag>, Option<ScopeInfo>);

/// What would have to happen to an access, and what is in the way by LLVM's rules.
pub(crate) struct Case {
    pub inst: Inst,
    /// The loop that it would leave.
    pub cycle: Option<Cycle>,
    /// The access whose value it would use.
    pub earlier: Option<Inst>,
    pub blockers: Rc<[Blocker]>,
}

impl<'e, 's, 'a> Inquiry<'e, 's, 'a> {
    pub(crate) fn new(explainer: &'e Explainer<'s, 'a>, function: &'s Function) -> Self {
        let host = explainer.study.llvm.host(function);
        let (analyses, names, addresses, blockers, speculation_barriers, by_address) =
            Default::default();
        let loops = Loops::new(&host, function);
        Self {
            explainer,
            function,
            host,
            loops,
            analyses,
            names,
            addresses,
            blockers,
            speculation_barriers,
            by_address,
        }
    }

    /// Why `inst` is still there, with at most `limit` of the instructions that are in its way.
    pub fn explain(&self, inst: Inst, limit: usize) -> Finding {
        self.explain_at(self.place(inst), limit)
    }

    /// The same for an instruction of this function whose leading frame the caller has chosen.
    pub fn explain_at(&self, place: Arc<Place>, limit: usize) -> Finding {
        let (inst, action) = (place.handle.1, self.action(place.handle.1));
        let cycle = self.loops.around(inst);
        let address = self.function.address(inst).filter(|_| action != Action::Other);
        let variance = cycle.zip(address).map(|(it, address)| self.loops.variance(it, address));
        let mut obstacles: Vec<_> = self.inherent(inst).into_iter().collect();
        let is_free = obstacles.is_empty();
        let earlier =
            (is_free && action == Action::Load).then(|| self.earlier(inst, None)).flatten();

        let (situation, case) = match (cycle, variance) {
            (Some(cycle), Some(Variance::Constant)) if is_free => {
                (Situation::Invariant, self.case_in(cycle, inst))
            }
            (_, Some(Variance::Constant)) => (Situation::Invariant, Case::open(inst)),
            _ if earlier.is_some() => (Situation::Repeated, self.case_since(earlier, inst)),
            (_, Some(variance)) => {
                obstacles.push(self.varying(variance));
                (Situation::Needed, Case::open(inst))
            }
            _ if is_free => (Situation::Needed, self.case_since(None, inst)),
            _ => (Situation::Needed, Case::open(inst)),
        };
        let omitted = self.describe_all(&case, &place, limit, &mut obstacles);
        obstacles.extend(self.unsafe_motion(&case));
        if obstacles.is_empty() && situation != Situation::Needed {
            let message = "nothing is in the way, so LLVM gave up early or met it too late";
            obstacles.push(Obstacle::new(Reason::Missed, message, None));
        }
        let subject = self.names().subject(inst, &place);
        Finding {
            action,
            message: headline(action, situation, subject.as_deref()),
            remedies: self.remedies(&case, &place, subject.as_deref()),
            subject,
            situation,
            copies: 1,
            around: cycle.map(|it| Loop { place: self.start(it), heat: self.loops.heat(it, inst) }),
            earlier: case.earlier.map(|earlier| self.place(earlier)),
            place,
            obstacles,
            omitted,
        }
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
        let find = || {
            if action == Action::Load {
                return analysis.writes_in(cycle, inst).into();
            }
            // Accesses of the very same bytes would move into the register with the store.
            let touches = analysis.touches_in(cycle, inst).into_iter();
            touches.filter(|blocker| !self.is_same_access(inst, blocker.inst)).collect()
        };
        let Effects { tag, scopes, invariant, invariant_group, .. } = effects(&self.host, inst);
        let key = (cycle, action, self.address(inst), tag, scopes);
        let blockers = match invariant || invariant_group.is_some() {
            true => find(),
            false => self.blockers.borrow_mut().entry(key).or_insert_with(find).clone(),
        };
        Case { cycle: Some(cycle), blockers, ..Case::open(inst) }
    }

    fn case_since(&self, earlier: Option<Inst>, inst: Inst) -> Case {
        let blockers = self.assuming(&Promises::default()).writes_since(earlier, inst).into();
        Case { earlier, blockers, ..Case::open(inst) }
    }

    /// What makes `inst` stay whatever is around it.
    pub(crate) fn inherent(&self, inst: Inst) -> Option<Obstacle> {
        let data = &self.function[inst];
        if data.is_volatile() {
            let message = "it is volatile, so it must happen each time";
            return Some(Obstacle::new(Reason::Volatile, message, None));
        }
        data.ordering().filter(|&order| order != Ordering::Unordered)?;
        Some(Obstacle::new(Reason::Atomic, "it is atomic, so another thread may be using it", None))
    }

    fn varying(&self, variance: Variance) -> Obstacle {
        let Variance::Reloaded(load) = variance else {
            return Obstacle::new(
                Reason::AddressVaries,
                "each trip has another address, or another variable",
                None,
            );
        };
        let place = self.place(load);
        let source = quoted(self.names().subject(load, &place).as_deref(), "a value");
        let message = format!("its address comes from {source}, which is loaded in the loop too");
        Obstacle::new(Reason::AddressVaries, message, Some(place))
    }

    /// The nearest load or store of all the bytes of `load` that dominates it, outside `cycle`.
    pub(crate) fn earlier(&self, load: Inst, cycle: Option<Cycle>) -> Option<Inst> {
        let address = self.address(load)?;
        let others = self.neighbours(load);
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
    pub(crate) fn neighbours(&self, inst: Inst) -> &[Inst] {
        let found = self.address(inst).and_then(|it| self.by_address().get(&(it.base, it.offset)));
        found.map_or(&[], Vec::as_slice)
    }

    fn by_address(&self) -> &HashMap<(Value, i64), Vec<Inst>> {
        self.by_address.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::new();
            for inst in self.loops.reachable().filter(|&it| self.action(it) != Action::Other) {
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
        self.action(other) != Action::Other
            && self.address(inst) == self.address(other)
            && self.inherent(other).is_none()
    }

    pub(crate) fn action(&self, inst: Inst) -> Action {
        match self.function[inst].opcode() {
            Opcode::Load => Action::Load,
            Opcode::Store => Action::Store,
            _ => Action::Other,
        }
    }

    pub(crate) fn assuming(&self, promises: &Promises) -> Rc<Analysis<Assuming<'s, 'a>>> {
        let host = || Assuming { host: self.host.clone(), promises: promises.clone() };
        let mut analyses = self.analyses.borrow_mut();
        analyses.entry(promises.clone()).or_insert_with(|| Analysis::new(host()).into()).clone()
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
        let module = self.host.module();
        let field = |node: Option<_>, name| Some(module.node(node?)?.field(name));
        let subprogram = module.attachment(self.function.global(), MetadataKind::Dbg);
        match field(field(subprogram, "unit").and_then(Metadata::as_node), "language") {
            Some(Metadata::Words(language)) => language == b"DW_LANG_Rust",
            _ => self.explainer.study.is_rust,
        }
    }
}

impl Case {
    fn open(inst: Inst) -> Self {
        Self { inst, cycle: None, earlier: None, blockers: Rc::new([]) }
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
}

pub(crate) fn quoted(name: Option<&str>, otherwise: &str) -> String {
    name.map_or_else(|| otherwise.into(), |name| format!("`{name}`"))
}

fn headline(action: Action, situation: Situation, subject: Option<&str>) -> String {
    let verb = match action {
        Action::Load => "loaded",
        Action::Store => "stored",
        Action::Other => return "this instruction touches memory".into(),
    };
    match situation {
        Situation::Invariant => {
            format!("{} is {verb} inside a loop", quoted(subject, "one address"))
        }
        Situation::Repeated => format!("{} is loaded again", quoted(subject, "a known value")),
        Situation::Needed if action == Action::Store => {
            format!("{} is stored", quoted(subject, "a value"))
        }
        Situation::Needed => {
            format!("{} is loaded, with no earlier value to use", quoted(subject, "a value"))
        }
    }
}
