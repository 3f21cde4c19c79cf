//! From the facts of all functions to their summaries, bottom-up over the call graph.

use alloc::vec::Vec;

use super::builder::SummaryBuilder;
use super::facts::{CallSite, Facts, LocalFacts, Note, Owner, Use};
use crate::entity::{Memo, Table};
use crate::flow::{Components, Explore};
use crate::handles::Symbol;
use crate::model::sets::{Member, MemberSet};
use crate::model::summary::{ModRef, Summary, SymbolData};
use crate::model::{Spaces, Summaries};

/// What a host knows about a global variable or function. The default assumes the worst.
#[derive(Clone, Debug)]
pub struct SymbolInfo {
    /// The facts of its body. Every body in the module must be given, even a replaceable one.
    pub facts: Option<Facts>,
    /// Another body may run in place of this one.
    pub replaceable: bool,
    /// Other modules can name it, or something outside a function's body takes its address.
    /// That includes an instruction that accesses it and is described without naming it.
    pub exposed: bool,
    /// It is a function without a body that neither calls back nor synchronises with other threads.
    pub self_contained: bool,
    /// The symbols that a variable starts with pointers to, if it starts with no other pointer.
    pub initial_pointers: Option<Vec<Symbol>>,
    /// The spaces that a variable, and the allocations that it holds, lie in.
    pub spaces: Spaces,
}

impl Default for SymbolInfo {
    fn default() -> Self {
        Self {
            facts: None,
            replaceable: true,
            exposed: true,
            self_contained: false,
            initial_pointers: None,
            spaces: Spaces::ALL,
        }
    }
}

impl SymbolInfo {
    fn local_facts(&self) -> Option<&LocalFacts> {
        self.facts.as_ref().map(|facts| &*facts.0)
    }
}

/// A global that can hold more symbols counts as holding any: each call through it costs as many.
const MAX_HELD: usize = 64;
/// Ranges that still grow after this many rounds of a recursion cover the whole object.
const ROUNDS_BEFORE_WIDENING: u32 = 3;

impl Summaries {
    /// Solves a module, given each of its symbols in the order of their numbers.
    pub fn solve(symbols: impl IntoIterator<Item = SymbolInfo>) -> Self {
        let mut solver = Solver::default();
        let symbols = symbols.into_iter();
        solver.infos.reserve(symbols.size_hint().0);
        solver.summaries.symbols.reserve(symbols.size_hint().0);
        let [unknown, self_contained] = [ModRef::ALL, ModRef::NONE].map(|outside| {
            solver.summaries.functions.push(Summary { outside, ..Summary::default() })
        });
        for info in symbols {
            let summaries = &mut solver.summaries;
            summaries.spaces = Some(summaries.spaces.map_or(info.spaces, |all| all | info.spaces));
            let summary = match info.facts.is_some() && !info.replaceable {
                true => summaries.functions.push(Summary::default()),
                false if info.self_contained => self_contained,
                false => unknown,
            };
            summaries.symbols.push(SymbolData {
                summary,
                is_exposed: info.exposed || info.facts.is_some() && info.replaceable,
                owns: info.initial_pointers.as_ref().is_some_and(Vec::is_empty),
                holds: info.initial_pointers.clone(),
                exclusive: 0,
            });
            solver.builder.gathers_classes |= info.local_facts().is_some_and(|facts| {
                !facts.classes.is_empty() || facts.calls.iter().any(|call| call.class.is_some())
            });
            solver.infos.push(info);
        }
        solver.follow_globals();

        let mut components = Components::default();
        let bodies: Vec<_> =
            solver.infos.keys().filter(|&symbol| solver.infos[symbol].facts.is_some()).collect();
        solver.bodies.reset(solver.infos.len(), [MemberSet::NONE; 3]);
        for &function in &bodies {
            components.visit(function, &mut solver);
        }
        let facts = |&function| Some((function, solver.infos[function].local_facts()?));
        solver.summaries.find_exclusive(bodies.iter().filter_map(facts));

        // Outside code may catch what a callback throws, so all writes count.
        let (mut summaries, bodies) = (solver.summaries, solver.bodies);
        let [mut read, mut written] = [Vec::new(), Vec::new()];
        for symbol in bodies.keys().filter(|&symbol| summaries.symbols[symbol].is_exposed) {
            let [reads, writes, leaving] = bodies[symbol];
            read.extend((reads != MemberSet::NONE).then_some(reads));
            written.extend([writes, leaving].into_iter().filter(|&set| set != MemberSet::NONE));
        }
        let [read, written] = [read, written]
            .map(|mut sets| summaries.sets.gather(&mut sets, &mut Vec::new(), false));
        summaries.callbacks = [read, written, written];
        summaries
    }
}

#[derive(Default)]
struct Solver {
    infos: Table<Symbol, SymbolInfo>,
    summaries: Summaries,
    /// The globals that each body touches, even if another may replace it.
    bodies: Table<Symbol, [MemberSet; 3]>,
    /// Members of the component at hand, with their positions in it.
    members: Memo<Symbol, u32>,
    calls_itself: Memo<Symbol, ()>,
    builder: SummaryBuilder,
}

/// Whether a global that is `used` as an argument of `call` need not count as exposed.
///
/// Outside code may hand it to a callback, which then has both a parameter and a name for it. That
/// does no harm if the call cannot use the name, or writes through neither.
fn stays_private(
    infos: &Table<Symbol, SymbolInfo>,
    facts: &LocalFacts,
    call: &CallSite,
    used: &Use,
) -> bool {
    let [read, written, _] = call.declared;
    let conflicting = if used.mod_ref == ModRef::READ { written } else { read | written };
    let is_harmless = |target: &Member| match *target {
        Member::Global(callee) => infos.get(callee).is_some_and(|info| {
            info.facts.is_none() && (info.self_contained || !conflicting.meets(info.spaces))
        }),
        _ => false,
    };
    call.targets.as_ref().is_some_and(|targets| targets.list(facts).iter().all(is_harmless))
}

impl Solver {
    /// Finds the globals whose address never escapes, and what they hold.
    fn follow_globals(&mut self) {
        let symbols = &mut self.summaries.symbols;
        let bodies = self.infos.keys().filter_map(|symbol| self.infos[symbol].local_facts());
        let (mut leaks_all, mut calls_any) = (false, false);
        for facts in bodies {
            (leaks_all, calls_any) = (leaks_all | facts.leaks_all, calls_any | facts.calls_any);
            let mut apply = |symbol, note| {
                // A symbol that the host has not listed counts as exposed in any case.
                let Some(known) = symbols.as_mut_slice().get_mut(Symbol::index(symbol)) else {
                    return;
                };
                match note {
                    Note::Exposes => known.is_exposed = true,
                    Note::Shares => known.owns = false,
                    Note::Puts(member) => {
                        known.holds.iter_mut().for_each(|holds| holds.push(member))
                    }
                    Note::PutsOther => known.holds = None,
                }
            };
            facts.notes.iter().for_each(|&(symbol, note)| apply(symbol, note));
            for used in facts.touches.iter().chain(facts.arguments.iter().map(|it| &it.1)) {
                if matches!(used.owner, Owner::Global(_)) {
                    self.summaries.accessed_spaces = self.summaries.accessed_spaces | used.spaces;
                }
            }
            // A parameter may be any exposed memory, so whatever can become one is exposed.
            for call in &facts.calls {
                for (_, used) in &facts.arguments[call.arguments.range()] {
                    match used.owner {
                        _ if stays_private(&self.infos, facts, call, used) => {}
                        Owner::Global(Member::Global(symbol)) => apply(symbol, Note::Exposes),
                        Owner::Global(Member::Pointee(symbol)) => apply(symbol, Note::Shares),
                        _ => {}
                    }
                }
            }
        }
        for symbol in symbols.keys() {
            let known = &mut symbols[symbol];
            known.is_exposed |= leaks_all || calls_any && self.infos[symbol].facts.is_some();
            if known.is_exposed {
                (known.owns, known.holds) = (false, None);
            }
            known.holds.iter_mut().for_each(|holds| {
                holds.sort_unstable();
                holds.dedup();
            });
            known.holds.take_if(|holds| holds.len() > MAX_HELD);
        }
    }

    fn each_callee(&self, function: Symbol, mut each: impl FnMut(Symbol)) {
        let Some(facts) = self.infos[function].local_facts() else { return };
        let called = facts.calls.iter().filter_map(|call| call.targets.as_ref());
        let has_summary = |&callee: &Symbol| {
            self.infos.get(callee).is_some_and(|info| info.facts.is_some() && !info.replaceable)
        };
        called.chain(facts.passed.iter().map(|passed| &passed.1)).for_each(
            |targets| match *targets.list(facts) {
                [Member::Global(callee)] => {
                    Some(callee).into_iter().filter(has_summary).for_each(&mut each)
                }
                ref listed => self
                    .summaries
                    .callees(listed)
                    .into_iter()
                    .flatten()
                    .filter(has_summary)
                    .for_each(&mut each),
            },
        );
    }

    /// The summary of `function`, given the present ones of its callees.
    fn summarise(&mut self, function: Symbol) -> Summary {
        let info = &self.infos[function];
        match info.local_facts().filter(|facts| !facts.leaks_all) {
            Some(facts) => self.builder.summarise(&mut self.summaries, facts),
            None => Summary::default(),
        }
    }
}

impl Explore<Symbol> for Solver {
    fn successors(&mut self, function: Symbol, out: &mut Vec<Symbol>) {
        let start = out.len();
        self.each_callee(function, |callee| out.push(callee));
        if out[start..].contains(&function) {
            self.calls_itself.mark(function);
        }
    }

    fn component(&mut self, functions: &[Symbol]) {
        if let [function] = *functions
            && self.calls_itself.get(function).is_none()
        {
            let summary = self.summarise(function);
            self.bodies[function] = summary.globals;
            if !self.infos[function].replaceable {
                *self.summaries.of_mut(function) = summary;
            }
            return;
        }
        self.members.clear();
        for (position, &function) in functions.iter().enumerate() {
            self.members.set(function, position as u32);
            if !self.infos[function].replaceable {
                *self.summaries.of_mut(function) = Summary::NOTHING;
            }
        }
        let mut calls: Vec<(u32, u32)> = Vec::new();
        for (caller, &function) in (0..).zip(functions) {
            self.each_callee(function, |callee| {
                calls.extend(self.members.get(callee).map(|callee| (callee, caller)))
            });
        }
        calls.sort_unstable();
        calls.dedup();

        // Callees tend to come last, so each round goes backward.
        let mut is_due = alloc::vec![true; functions.len()];
        let mut due: Vec<_> = (0..functions.len() as u32).collect();
        let mut rounds = alloc::vec![0; functions.len()];
        let mut later = Vec::new();
        while let Some(position) = due.pop() {
            let function = functions[position as usize];
            is_due[position as usize] = false;
            let mut summary = self.summarise(function);
            self.bodies[function] = summary.globals;
            let old = self.summaries.of_mut(function);
            if !self.infos[function].replaceable {
                rounds[position as usize] += u32::from(summary.ranges != old.ranges);
                summary.join_with(old, rounds[position as usize] > ROUNDS_BEFORE_WIDENING);
                if core::mem::replace(old, summary) != *old {
                    let callers = calls[calls.partition_point(|call| call.0 < position)..].iter();
                    let callers = callers.take_while(|call| call.0 == position).map(|call| call.1);
                    later.extend(
                        callers.filter(|&caller| {
                            !core::mem::replace(&mut is_due[caller as usize], true)
                        }),
                    );
                }
            }
            if due.is_empty() {
                later.sort_unstable();
                core::mem::swap(&mut due, &mut later);
            }
        }
    }
}
