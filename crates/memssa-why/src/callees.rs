//! The access inside a callee that makes a call an obstacle.
//!
//! A summary says that a call may touch some bytes, and not which instruction does. This search
//! carries the bytes into the callee, and asks its walker about each of its accesses.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use memssa::{Mode, Size, Tag};
use memssa_ir::{Arg, Constant, Function, Global, Inst, Opcode, Type};
use memssa_llvm::{FunctionHost, Intrinsic};

use crate::address::Address;
use crate::analysis::{Analysis, types_differ};
use crate::study::Explainer;

/// The most functions that one search looks into.
const MAX_VISITS: usize = 12;

pub(crate) type Ours<'s, 'a> = Analysis<FunctionHost<'s, 'a>>;

/// How well an instruction explains the call. Greater is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence {
    /// An instruction on a path that does not return.
    Leaving,
    /// An access under another type tag, which says nothing across a call.
    OtherType,
    /// A call of code that cannot be seen.
    Unseen,
    /// An access that may be to the bytes.
    Possible,
    /// An access that is.
    Certain,
}

/// The calls that lead to an instruction, and then that instruction.
#[derive(Clone)]
pub(crate) struct Trail<'s> {
    pub steps: Vec<(&'s Function, Inst)>,
    pub evidence: Evidence,
}

/// The ways in which a function may reach the bytes.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Sought {
    function: Global,
    addresses: Vec<Address>,
    tag: Option<Tag>,
    mode: Mode,
}

#[derive(Default)]
pub(crate) struct Callees<'s, 'a> {
    analyses: RefCell<HashMap<Global, Rc<Ours<'s, 'a>>>>,
    trails: RefCell<HashMap<Sought, Option<Trail<'s>>>>,
}

impl Callees<'_, '_> {
    /// Keeps a thread from holding the Memory SSA of a whole module.
    pub fn trim(&self) {
        const MAX_KEPT: usize = 256;
        if self.analyses.borrow().len() > MAX_KEPT {
            self.analyses.borrow_mut().clear();
        }
    }
}

impl<'s, 'a> Explainer<'s, 'a> {
    /// `function` under all our rules.
    pub(crate) fn ours(&self, function: &'s Function) -> Rc<Ours<'s, 'a>> {
        let analyse = || Rc::new(Analysis::new(self.study.ours.host(function)));
        self.callees.analyses.borrow_mut().entry(function.global()).or_insert_with(analyse).clone()
    }

    /// The body that `inst` calls, if it is a direct call of one.
    pub(crate) fn callee(&self, function: &Function, inst: Inst) -> Option<&'s Function> {
        self.study.body(function.call(inst)?.direct_callee(self.study.module())?)
    }

    /// What best explains that `call`, in `caller`, may touch `address` in the way of `mode`.
    pub(crate) fn trail(
        &self,
        caller: &'s Function,
        call: Inst,
        (address, tag): (Address, Option<Tag>),
        mode: Mode,
    ) -> Option<Trail<'s>> {
        let outer = Sought { function: caller.global(), addresses: vec![address], tag, mode };
        let sought = self.carry(&self.ours(caller), call, &outer)?;
        let mut trails = self.callees.trails.borrow_mut();
        trails.entry(sought).or_insert_with_key(|sought| self.search(sought)).clone()
    }

    fn search(&self, start: &Sought) -> Option<Trail<'s>> {
        let mut queue = VecDeque::from([(start.clone(), Vec::new())]);
        let mut seen: HashSet<_> = [start.function].into_iter().collect();
        let mut best: Option<Trail<'s>> = None;
        while let Some((sought, calls)) = queue.pop_front() {
            let function = self.study.body(sought.function)?;
            let analysis = self.ours(function);
            let host = &analysis.host;
            let locations: Vec<_> = sought.addresses.iter().map(|it| it.location(host)).collect();
            for inst in analysis.touching(&locations, sought.mode) {
                let steps = || [&calls[..], &[(function, inst)]].concat();
                let end = function.terminator(function[inst].block());
                if end.is_some_and(|end| function[end].opcode() == Opcode::Unreachable) {
                    best.get_or_insert_with(|| Trail {
                        steps: steps(),
                        evidence: Evidence::Leaving,
                    });
                    continue;
                }
                if let Some(callee) = self.callee(function, inst) {
                    if seen.len() < MAX_VISITS && seen.insert(callee.global()) {
                        queue.extend(self.carry(&analysis, inst, &sought).map(|it| (it, steps())));
                    }
                    continue;
                }
                let evidence = evidence(host, inst, &sought);
                if best.as_ref().is_none_or(|best| best.evidence < evidence) {
                    best = Some(Trail { steps: steps(), evidence });
                }
                if evidence == Evidence::Certain {
                    return best;
                }
            }
        }
        best
    }

    /// The bytes that are sought in a caller, as the callee of `call` reaches them.
    fn carry(&self, caller: &Ours<'s, 'a>, call: Inst, outer: &Sought) -> Option<Sought> {
        let (host, module) = (&caller.host, self.study.module());
        let callee = self.callee(host.function(), call)?;
        let arguments = host.function().call(call)?.args().iter().zip(callee.args());
        let is_pointer = |&(_, parameter): &(_, Arg)| {
            module.types().is_pointer(callee.type_of(module, parameter.into()))
        };
        let mut addresses = Vec::new();
        for (&argument, parameter) in arguments.filter(is_pointer) {
            let (passed, base) = (Address::at(host, argument), parameter.into());
            let whole = host.location(argument, Size::Anywhere);
            if let Some(same) = outer.addresses.iter().find(|it| it.base == passed.base) {
                addresses.push(Address {
                    base,
                    offset: same.offset.wrapping_sub(passed.offset),
                    ..*same
                });
            } else if outer.addresses.iter().any(|it| caller.may_alias(it.location(host), whole)) {
                addresses.push(Address { base, offset: 0, size: None });
            }
        }
        let known = addresses.iter().any(|it| it.size.is_some());
        addresses.retain(|it| it.size.is_some() == known);
        if let Some(&global) = outer.addresses.iter().find(|it| it.base.as_global().is_some()) {
            addresses.push(global);
        } else if !known {
            let base = module.make_constant(Type::PTR, Constant::Other(b"elsewhere"), &[]);
            addresses.push(Address { base, offset: 0, size: None });
        }
        Some(Sought { function: callee.global(), addresses, ..*outer })
    }
}

fn evidence(host: &FunctionHost<'_, '_>, inst: Inst, sought: &Sought) -> Evidence {
    let address = Address::of(host, inst);
    if address.is_some_and(|it| sought.addresses.iter().any(|ours| ours.overlaps(it))) {
        Evidence::Certain
    } else if types_differ(host, sought.tag, inst) {
        Evidence::OtherType
    } else if host.function().call(inst).is_some() && !moves_bytes(host, inst) {
        Evidence::Unseen
    } else {
        Evidence::Possible
    }
}

/// Whether a call is no more than a load or a store of its arguments.
pub(crate) fn moves_bytes(host: &FunctionHost<'_, '_>, inst: Inst) -> bool {
    use Intrinsic::{MaskedLoad, MaskedStore, Memcpy, Memmove, Memset};
    matches!(host.intrinsic(inst), Some(Memcpy | Memmove | Memset | MaskedLoad | MaskedStore))
}
