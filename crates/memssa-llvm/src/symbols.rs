//! What linkage, initialisers and attributes say about each global, for the summaries.

use std::sync::Arc;

use hashbrown::HashSet;
use memssa::{Facts, Spaces, Summaries, Summariser, Symbol, SymbolInfo};
use memssa_ir::{Constant, Escaped, FnFlags, Function, Global, GlobalFlags, GlobalKind, Module};

use crate::context::Context;
use crate::rules::Rules;

impl Context<'_, '_> {
    /// Works out what the module's `functions` do for their callers, if the rules ask for that.
    ///
    /// # Panics
    /// Unless `functions` are all the module's bodies, in the order of the text.
    pub fn summarise(&mut self, functions: &[Function]) {
        if self.rules().contains(Rules::SUMMARIES) {
            let mut summariser = Summariser::default();
            let facts = functions.iter().map(|function| self.host(function).facts(&mut summariser));
            self.solve(facts.collect());
        }
    }

    /// The last step of [`summarise`](Self::summarise), for callers that find the [facts](crate::FunctionHost::facts)
    /// of the bodies on several threads.
    ///
    /// # Panics
    /// As [`symbols`](Self::symbols) does, and for a context of a [`Link`](crate::Link).
    pub fn solve(&mut self, facts: Vec<Facts>) {
        assert!(self.bindings.is_none(), "a link solves its modules together");
        let summaries = Summaries::solve(self.symbols(facts).map(|(_, info)| info));
        self.summaries = Some(Arc::new(summaries));
    }

    /// What this module tells of its globals, given the facts of its bodies.
    ///
    /// # Panics
    /// Unless the rules include summaries and there are facts for each body. They must be in the
    /// order of the text.
    pub fn symbols(&self, facts: Vec<Facts>) -> impl Iterator<Item = (Symbol, SymbolInfo)> {
        let module = self.module();
        assert!(self.rules().contains(Rules::SUMMARIES), "the rules must ask for summaries");
        assert_eq!(facts.len(), module.definitions().count(), "each body must be summarised");
        let mut facts = facts.into_iter();
        let is_mentioned = mentioned(module);
        // Nothing is known of a symbol that modules share, unless this one has its body.
        let is_own = move |&global: &Global| {
            module.has_body(global) || self.binding(global).is_none_or(|it| !it.is_shared)
        };
        module.globals().filter(is_own).map(move |global| {
            let data = &module[global];
            let flags = data.attrs.flags;
            let exposed = !data.linkage.is_local()
                || is_mentioned[global.index()]
                || data.flags.contains(GlobalFlags::EXTERNALLY_INITIALIZED)
                // The linker gives the bounds of a named section to any code.
                || data.flags.contains(GlobalFlags::SECTION)
                || flags.contains(FnFlags::SECTION)
                || is_replaceable(module, global);
            let info = SymbolInfo {
                facts: module.has_body(global).then(|| facts.next()).flatten(),
                replaceable: is_replaceable(module, global) || self.is_interposable(global),
                exposed,
                // `nocallback` speaks only of this module.
                self_contained: data.definition.is_none()
                    && self.bindings.is_none()
                    && flags.contains(FnFlags::NOCALLBACK | FnFlags::NOSYNC),
                initial_pointers: (!exposed).then(|| initial_pointers(self, global)).flatten(),
                ..unknown_symbol()
            };
            (self.symbol(global), info)
        })
    }

    /// Whether the linker or the loader may put something unlike `global` in its place.
    pub(crate) fn is_interposable(&self, global: Global) -> bool {
        let data = &self.module()[global];
        let interposes = || has_flag(self.module(), b"SemanticInterposition");
        data.linkage.is_interposable()
            || !data.flags.contains(GlobalFlags::DSO_LOCAL)
                && *self.interposes.get_or_init(interposes)
    }
}

/// A global of which nothing is known but that it lies in ordinary memory, as all do.
pub(crate) fn unknown_symbol() -> SymbolInfo {
    SymbolInfo { spaces: Spaces::MAIN, ..SymbolInfo::default() }
}

/// Whether a call may run something other than this body. Most of a coroutine runs later, called
/// by whoever resumes it.
pub(crate) fn is_replaceable(module: &Module<'_>, global: Global) -> bool {
    let data = &module[global];
    !data.linkage.is_exact()
        || data.attrs.flags.intersects(FnFlags::PRESPLITCOROUTINE | FnFlags::NAKED)
}

/// The symbols in the initialiser of a variable, if all else in it is zero or undefined. Any other
/// bits may be loaded as a pointer.
fn initial_pointers(context: &Context<'_, '_>, variable: Global) -> Option<Vec<Symbol>> {
    let module = context.module();
    let data = &module[variable];
    // The answer serves only calls through the variable, and allocations that it alone holds.
    let mentions = module.mentions(variable);
    if data.flags.contains(GlobalFlags::CONSTANT) && mentions.is_empty()
        || mentions.iter().any(|&global| module[global].kind == GlobalKind::Variable)
    {
        return None;
    }
    let (mut parts, mut symbols) = (vec![module.initializer(variable)?], Vec::new());
    while let Some(part) = parts.pop() {
        match module.constant(part) {
            None => symbols.push(context.symbol(part.as_global()?)),
            Some(Constant::Aggregate | Constant::Splat) => {
                parts.extend(module.constant_operands(part));
            }
            Some(Constant::Null | Constant::Zero | Constant::Int(0) | Constant::Float(0)) => {}
            Some(Constant::Undef | Constant::Poison) => {}
            Some(_) => return None,
        }
    }
    Some(symbols)
}

/// For each global, whether an initialiser or some assembly names it.
fn mentioned(module: &Module<'_>) -> Vec<bool> {
    let mut is_mentioned = vec![false; module.globals().len()];
    for other in module.globals().flat_map(|global| module.mentions(global)) {
        is_mentioned[other.index()] = true;
    }
    let assembly = module.assembly().iter().copied().chain(module.inline_assembly());
    let assembly: Vec<_> = assembly.map(Escaped::bytes).collect();
    // Targets put these before symbols, or before private ones.
    let prefixes: [&[u8]; 6] = [b"", b"_", b".L", b"L", b"L_", b"l_"];
    let names: HashSet<_> = (assembly.iter().flat_map(|text| words(text)))
        .flat_map(|word| prefixes.iter().filter_map(|&prefix| word.strip_prefix(prefix)))
        .collect();
    // Two bytes rule out most names. Testing them in a loop of their own overlaps the cache misses.
    let initials: HashSet<_> = names.iter().filter_map(|name| name.get(..2)).collect();
    let may_match = |&global: &Global| {
        let start = module[global].name.bytes().get(..2);
        start.is_none_or(|start| start.iter().any(is_separator) || initials.contains(start))
    };
    for global in Vec::from_iter(module.globals().filter(|_| !names.is_empty()).filter(may_match)) {
        let mut parts = words(module[global].name.bytes()).peekable();
        is_mentioned[global.index()] |=
            parts.peek().is_some() && parts.all(|part| names.contains(part));
    }
    is_mentioned
}

/// The runs of those characters that every assembler allows in a symbol.
fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(is_separator).filter(|word| !word.is_empty())
}

fn is_separator(byte: &u8) -> bool {
    !byte.is_ascii_alphanumeric() && !b"_.".contains(byte)
}

fn has_flag(module: &Module<'_>, name: &[u8]) -> bool {
    let list = module.named_node("llvm.module.flags").and_then(|list| module.node(list));
    let mut flags =
        list.iter().flat_map(|list| &list.operands).filter_map(|it| module.node(it.as_node()?));
    flags.any(|flag| {
        flag.operand(1).as_string().is_some_and(|key| *key.bytes() == *name)
            && flag.operand(2).as_int(module) != Some(0)
    })
}
