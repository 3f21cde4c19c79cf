//! The access inside a callee that makes a call an obstacle.
//!
//! A summary says that a call may touch some bytes, and not which instruction does. This search
//! translates the address into the callee, and asks its walker about each of its accesses.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use memssa::{Mode, Size, Tag, tags_are_disjoint};
use memssa_ir::{Arg, Constant, Function, Global, Inst, MetadataKind, Opcode, Type, Value};
use memssa_llvm::{FunctionHost, Intrinsic};

use crate::address::Address;
use crate::analysis::{Analysis, effects};
use crate::study::Explainer;

/// The most functions that one search looks into.
const MAX_VISITS: usize = 12;
/// The largest callee that an author can be asked to check.
const MAX_LEAF_SIZE: usize = 1024;

pub(crate) type Ours<'s, 'a> = Analysis<FunctionHost<'s, 'a>>;

/// How well an instruction explains the call. Greater is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence {
    /// An instruction on a path that does not return.
    NoReturn,
    /// An access under another type tag, which does not rule out aliasing across a call.
    OtherType,
    /// A call of code that cannot be seen.
    UnknownCall,
    /// An access that may be to the bytes.
    Possible,
    /// An access that is.
    Certain,
}

/// The calls that lead to an instruction, and then that instruction.
#[derive(Clone)]
pub(crate) struct CallPath<'s> {
    pub steps: Vec<(&'s Function, Inst)>,
    pub evidence: Evidence,
}

/// The bytes that a search looks for, in terms of one function's parameters and the globals.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Query {
    function: Global,
    addresses: Vec<Address>,
    tag: Option<Tag>,
    mode: Mode,
}

/// The accesses of a callee, sorted once for all searches.
#[derive(Default)]
struct Body {
    /// The calls of other bodies that may return.
    calls: Vec<(Inst, Global)>,
    /// Each with how well it would explain a call, were it not for its type tag.
    others: Vec<(Inst, Evidence, Option<Tag>)>,
    /// Those of the others that have an address and may return.
    by_base: HashMap<Value, Vec<(Inst, Address)>>,
}

#[derive(Default)]
pub(crate) struct Callees<'s, 'a> {
    analyses: RefCell<HashMap<Global, Rc<Ours<'s, 'a>>>>,
    bodies: RefCell<HashMap<Global, Rc<Body>>>,
    paths: RefCell<HashMap<Query, Option<CallPath<'s>>>>,
}

impl Callees<'_, '_> {
    /// Keeps a thread from holding the Memory SSA of a whole module. Only callees are needed again.
    pub fn trim(&self) {
        const MAX_KEPT: usize = 256;
        let (mut analyses, bodies) = (self.analyses.borrow_mut(), self.bodies.borrow());
        analyses.retain(|function, _| bodies.contains_key(function));
        if analyses.len() > MAX_KEPT {
            analyses.clear();
        }
    }
}

impl<'s, 'a> Explainer<'s, 'a> {
    /// `function` under all our rules.
    pub(crate) fn ours(&self, function: &'s Function) -> Rc<Ours<'s, 'a>> {
        let analyse = || Rc::new(Analysis::new(self.study.ours.host(function), &self.spares));
        self.callees.analyses.borrow_mut().entry(function.global()).or_insert_with(analyse).clone()
    }

    fn body(&self, function: &'s Function) -> Rc<Body> {
        let sort = || {
            let (analysis, mut body) = (self.ours(function), Body::default());
            for inst in analysis.accesses() {
                let stays = !never_returns(function, inst);
                match self.callee(function, inst).filter(|_| stays) {
                    Some(callee) => body.calls.push((inst, callee.global())),
                    None => {
                        let host = &analysis.host;
                        body.others.push((inst, evidence(host, inst), effects(host, inst).tag));
                    }
                }
                if let Some(address) = Address::of(&analysis.host, inst).filter(|_| stays) {
                    body.by_base.entry(address.base).or_default().push((inst, address));
                }
            }
            Rc::new(body)
        };
        self.callees.bodies.borrow_mut().entry(function.global()).or_insert_with(sort).clone()
    }

    /// Whether `call` is of a small body that calls nothing, and has no access under the type tag of `inst`.
    pub(crate) fn keeps_to_other_fields(&self, caller: &Function, call: Inst, inst: Inst) -> bool {
        let Some(callee) = self.callee(caller, call).filter(|it| it.inst_count() <= MAX_LEAF_SIZE)
        else {
            return false;
        };
        let (body, tag) = (self.body(callee), caller.attachment(inst, MetadataKind::Tbaa));
        let is_other = |&it: &Inst| {
            callee.attachment(it, MetadataKind::Tbaa).is_some_and(|it| Some(it) != tag)
        };
        let is_fill =
            |&it: &Inst| self.study.llvm.host(callee).intrinsic(it) == Some(Intrinsic::Memset);
        tag.is_some()
            && body.calls.is_empty()
            && body.others.iter().all(|(it, ..)| is_other(it) || is_fill(it))
    }

    /// The body that `inst` calls, if it is a direct call of one.
    pub(crate) fn callee(&self, function: &Function, inst: Inst) -> Option<&'s Function> {
        self.study.body(function.call(inst)?.direct_callee(self.study.module())?)
    }

    /// What best explains that `call`, in `caller`, may touch `address` in the way of `mode`.
    pub(crate) fn call_path(
        &self,
        caller: &'s Function,
        call: Inst,
        (address, tag): (Address, Option<Tag>),
        mode: Mode,
    ) -> Option<CallPath<'s>> {
        let outer = Query { function: caller.global(), addresses: vec![address], tag, mode };
        let query = self.translate(&self.ours(caller), call, &outer)?;
        let mut paths = self.callees.paths.borrow_mut();
        paths.entry(query).or_insert_with_key(|query| self.search(query)).clone()
    }

    fn search(&self, start: &Query) -> Option<CallPath<'s>> {
        let mut queue = VecDeque::from([(start.clone(), Vec::new())]);
        let mut seen: HashSet<_> = [start.function].into_iter().collect();
        let mut best: Option<CallPath<'s>> = None;
        while let Some((query, calls)) = queue.pop_front() {
            let function = self.study.body(query.function)?;
            let (analysis, body) = (self.ours(function), self.body(function));
            let host = &analysis.host;
            let locations: Vec<_> = query.addresses.iter().map(|it| it.location(host)).collect();
            let touches = |&inst: &Inst| analysis.touches(inst, &locations, query.mode);
            let call_path = |inst, evidence| CallPath {
                steps: [&calls[..], &[(function, inst)]].concat(),
                evidence,
            };
            let overlapping = query.addresses.iter().flat_map(|&ours| {
                let same_base = body.by_base.get(&ours.base).into_iter().flatten();
                same_base.filter(move |it| it.1.overlaps(ours)).map(|it| it.0)
            });
            if let Some(inst) = overlapping.filter(touches).min() {
                return Some(call_path(inst, Evidence::Certain));
            }
            for &(inst, evidence, tag) in &body.others {
                let known = best.as_ref().map(|best| best.evidence);
                if known == Some(Evidence::Possible) {
                    break;
                }
                let is_other_type =
                    || query.tag.zip(tag).is_some_and(|it| tags_are_disjoint(host, it.0, it.1));
                let evidence =
                    if is_other_type() { evidence.min(Evidence::OtherType) } else { evidence };
                if known < Some(evidence) && touches(&inst) {
                    best = Some(call_path(inst, evidence));
                }
            }
            for &(inst, callee) in &body.calls {
                if seen.len() < MAX_VISITS && !seen.contains(&callee) && touches(&inst) {
                    seen.insert(callee);
                    let steps = [&calls[..], &[(function, inst)]].concat();
                    queue.extend(self.translate(&analysis, inst, &query).map(|it| (it, steps)));
                }
            }
        }
        best
    }

    /// Translates the addresses of `outer` into those by which the callee of `call` reaches them.
    fn translate(&self, caller: &Ours<'s, 'a>, call: Inst, outer: &Query) -> Option<Query> {
        let (host, module) = (&caller.host, self.study.module());
        let callee = self.callee(host.function(), call)?;
        let arguments = host.function().call(call)?.args().iter().zip(callee.args());
        let is_pointer = |&(_, parameter): &(_, Arg)| {
            module.types().is_pointer(callee.type_of(module, parameter.into()))
        };
        let pointers = arguments.filter(is_pointer);
        let within = |(&argument, parameter): (_, Arg)| {
            let passed = Address::at(host, argument);
            let same =
                outer.addresses.iter().find(|it| it.base == passed.base && it.size.is_some())?;
            let offset = same.offset.wrapping_sub(passed.offset);
            Some(Address { base: parameter.into(), offset, ..*same })
        };
        let mut addresses: Vec<_> = pointers.clone().filter_map(within).collect();
        let known = !addresses.is_empty();
        for (&argument, parameter) in pointers.filter(|_| !known) {
            let whole = host.location(argument, Size::Anywhere);
            if outer.addresses.iter().any(|it| caller.may_alias(it.location(host), whole)) {
                addresses.push(Address { base: parameter.into(), offset: 0, size: None });
            }
        }
        if let Some(&global) = outer.addresses.iter().find(|it| it.base.as_global().is_some()) {
            addresses.push(global);
        } else if !known {
            // An opaque constant stands for a pointer that the callee gets in some other way.
            let base = module.make_constant(Type::PTR, Constant::Other(b"elsewhere"), &[]);
            addresses.push(Address { base, offset: 0, size: None });
        }
        Some(Query { function: callee.global(), addresses, ..*outer })
    }
}

/// Whether the function never returns once it has come to `inst`.
fn never_returns(function: &Function, inst: Inst) -> bool {
    let end = function.terminator(function[inst].block());
    end.is_some_and(|end| function[end].opcode() == Opcode::Unreachable)
}

/// How well `inst` would explain a call, if it may touch the bytes.
fn evidence(host: &FunctionHost<'_, '_>, inst: Inst) -> Evidence {
    if never_returns(host.function(), inst) {
        Evidence::NoReturn
    } else if host.function().call(inst).is_some() && !moves_bytes(host, inst) {
        Evidence::UnknownCall
    } else {
        Evidence::Possible
    }
}

/// Whether a call is no more than a load or a store of its arguments.
pub(crate) fn moves_bytes(host: &FunctionHost<'_, '_>, inst: Inst) -> bool {
    use Intrinsic::{MaskedLoad, MaskedStore, Memcpy, Memmove, Memset};
    matches!(host.intrinsic(inst), Some(Memcpy | Memmove | Memset | MaskedLoad | MaskedStore))
}

/// Whether a call only tells the optimiser something, and becomes no code.
pub(crate) fn is_marker(host: &FunctionHost<'_, '_>, inst: Inst) -> bool {
    use Intrinsic::{Hint, LifetimeEnd, LifetimeStart, ScopeDeclaration};
    matches!(host.intrinsic(inst), Some(Hint | LifetimeEnd | LifetimeStart | ScopeDeclaration))
}
