//! What linkage, initialisers and attributes say about each global, for the summaries.

use memssa::{Facts, Summaries, Summariser, SymbolInfo};
use memssa_ir::{FnFlags, Function, Global, GlobalFlags, GlobalKind, Module, ParamFlags};

use crate::context::Context;
use crate::host::symbol_id;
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
    /// Unless the rules include summaries and there are facts for each body. They must be in the
    /// order of the text.
    pub fn solve(&mut self, facts: Vec<Facts>) {
        let module = self.module();
        assert!(self.rules().contains(Rules::SUMMARIES), "the rules must ask for summaries");
        assert_eq!(facts.len(), module.definitions().count(), "each body must be summarised");
        let mut facts = facts.into_iter();
        let is_mentioned = mentioned(module);
        let symbols = module.globals().map(|global| {
            let data = &module[global];
            let flags = data.attrs.flags;
            let exposed = !data.linkage.is_local()
                || is_mentioned[global.index()]
                || data
                    .flags
                    .intersects(GlobalFlags::SECTION | GlobalFlags::EXTERNALLY_INITIALIZED)
                || is_replaceable(module, global);
            SymbolInfo {
                facts: module.has_body(global).then(|| facts.next()).flatten(),
                replaceable: is_replaceable(module, global) || self.is_interposable(global),
                pointer_parameters: if module.has_body(global) {
                    pointer_parameters(module, global)
                } else {
                    0
                },
                exposed,
                self_contained: data.definition.is_none()
                    && flags.contains(FnFlags::NOCALLBACK | FnFlags::NOSYNC),
                initial_pointers: data
                    .definition
                    .filter(|_| data.kind == GlobalKind::Variable && !exposed)
                    .filter(|_| !module.may_compute_pointers(global))
                    .map(|_| module.mentions(global).iter().copied().map(symbol_id).collect()),
                ..SymbolInfo::default()
            }
        });
        self.summaries = Some(Summaries::solve(symbols));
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

/// Whether a call may run something other than this body. Most of a coroutine runs later, called
/// by whoever resumes it.
pub(crate) fn is_replaceable(module: &Module<'_>, global: Global) -> bool {
    let data = &module[global];
    !data.linkage.is_exact()
        || data.attrs.flags.intersects(FnFlags::PRESPLITCOROUTINE | FnFlags::NAKED)
}

/// For each global, whether anything outside the bodies names it.
fn mentioned(module: &Module<'_>) -> Vec<bool> {
    let mut is_mentioned = vec![false; module.globals().len()];
    for other in module.globals().flat_map(|global| module.mentions(global)) {
        is_mentioned[other.index()] = true;
    }
    for line in module.assembly().iter().map(|line| line.bytes()) {
        let words = line.split(|byte| !byte.is_ascii_alphanumeric() && !b"_.".contains(byte));
        // Some targets put an underscore before each symbol.
        let names = words.flat_map(|word| [word, word.strip_prefix(b"_").unwrap_or(word)]);
        for global in names.filter_map(|name| module.find_global(name)) {
            is_mentioned[global.index()] = true;
        }
    }
    is_mentioned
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

fn pointer_parameters(module: &Module<'_>, function: Global) -> u64 {
    let Some(signature) = module.signature(function) else { return 0 };
    let parameters = signature.params.iter().zip(signature.param_attrs).zip(0..u64::BITS);
    parameters
        .filter(|&((&ty, attrs), _)| {
            module.types().is_pointer(ty) && !attrs.flags.contains(ParamFlags::BYVAL)
        })
        .fold(0, |bits, (_, position)| bits | 1 << position)
}
