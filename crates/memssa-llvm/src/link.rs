//! Summaries across the modules of one program, by the linker's rules for names.
//!
//! A declaration gets the summary of a body in another module only if that body is sure to run: it
//! is the one strong definition of the name, and takes the same parameters.

use std::sync::Arc;

use hashbrown::HashMap;
use memssa::{Summaries, Symbol, SymbolInfo};
use memssa_ir::{Global, GlobalKind, Linkage, Module, ParamFlags};

use crate::context::Context;
use crate::declaration::ALLOCATOR;
use crate::rules::Rules;
use crate::symbols::unknown_symbol;

/// Some modules that will be linked together. Others may join them, so a part of a program will do.
///
/// Each module is needed three times, and only one at a time: to [`add`](Self::add) its names, to
/// find its [symbols](Context::symbols), and to be analysed once those are [solved](Self::solve).
///
/// ```
/// use memssa::MemorySsa;
/// use memssa_ir::Module;
/// use memssa_llvm::{Link, Rules, inst_id};
/// # use memssa::{Access, Summariser, Walker};
///
/// let caller = Module::read(b"declare void @tick(ptr)
/// define i32 @run(ptr %p) {
///   call void @tick(ptr %p)
///   %first = load i32, ptr %p
///   ret i32 %first
/// }")?;
/// let callee = Module::read(b"define void @tick(ptr %p) {
///   %second = getelementptr inbounds i8, ptr %p, i64 4
///   store i32 1, ptr %second
///   ret void
/// }")?;
/// let body = |module: &Module<'_>| module.reader().read(module.definitions().next().unwrap());
///
/// let mut link = Link::new(Rules::all());
/// let parts = [&caller, &callee].map(|module| (link.add(module), module));
/// let mut symbols = Vec::new();
/// for (part, module) in parts {
///     let context = link.context(part, module);
///     let facts = context.host(&body(module)?).facts(&mut Summariser::default());
///     symbols.extend(context.symbols(vec![facts]));
/// }
/// link.solve(symbols);
///
/// let (context, run) = (link.context(parts[0].0, &caller), body(&caller)?);
/// let host = context.host(&run);
/// let mut ssa = MemorySsa::new(&host);
/// let load = ssa.graph().access(inst_id(run.all_insts().nth(1).unwrap())).unwrap();
/// assert_eq!(ssa.walker(&host).clobber(load), Access::LIVE_ON_ENTRY);
/// # Ok::<(), memssa_ir::Error>(())
/// ```
pub struct Link {
    rules: Rules,
    /// Modules for different processors are no parts of one program, so each has its own names.
    names: HashMap<Box<[u8]>, Names>,
    symbol_count: usize,
    summaries: Option<Arc<Summaries>>,
}

/// One module of a [`Link`].
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// From here on, each global has a symbol that no other module uses.
    first_symbol: usize,
    global_count: usize,
}

type Names = HashMap<Box<[u8]>, Name>;

/// What the modules together say about an external name.
struct Name {
    symbol: Symbol,
    is_defined: bool,
    is_alias: bool,
    strong_definitions: usize,
    /// Those of the last strong definition, if that is a function.
    parameters: Option<Parameters>,
}

/// Whether a function is variadic, and for each parameter whether it is a pointer, whether it is
/// passed `byval`, and its size. Types themselves mean nothing outside their module.
type Parameters = (bool, Vec<(bool, bool, Option<u64>)>);

/// What the globals of one module are in the whole program.
#[derive(Clone)]
pub(crate) struct Bindings {
    pub globals: Vec<Binding>,
    /// Some module replaces the C library's allocator.
    pub has_allocator: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub symbol: Symbol,
    /// Other modules have the same symbol for it.
    pub is_shared: bool,
    pub is_defined: bool,
    /// Some module makes it an alias, so it may lie in another global.
    pub is_alias: bool,
}

impl Link {
    /// No modules yet. All are analysed under `rules`, with [`Rules::SUMMARIES`] added.
    pub fn new(rules: Rules) -> Self {
        let rules = rules | Rules::SUMMARIES;
        Self { rules, names: HashMap::new(), symbol_count: 0, summaries: None }
    }

    /// Adds the names of a module. All must be added before the first [`context`](Self::context).
    pub fn add(&mut self, module: &Module<'_>) -> Part {
        let part = Part { first_symbol: self.symbol_count, global_count: module.globals().len() };
        self.symbol_count += part.global_count;
        let names = self.names.entry(processor(module)).or_default();
        for global in module.globals().filter(|&global| !module[global].linkage.is_local()) {
            let data = &module[global];
            let name = names.entry_ref(data.name.bytes()).or_insert_with(|| {
                self.symbol_count += 1;
                Name {
                    symbol: Symbol::new(self.symbol_count - 1),
                    is_defined: false,
                    is_alias: false,
                    strong_definitions: 0,
                    parameters: None,
                }
            });
            let is_alias = matches!(data.kind, GlobalKind::Alias | GlobalKind::IFunc);
            let defines = is_alias || data.definition.is_some();
            name.is_alias |= is_alias;
            name.is_defined |= defines && data.linkage != Linkage::AvailableExternally;
            if defines && data.linkage == Linkage::External {
                name.strong_definitions += 1;
                name.parameters = parameters(module, global);
            }
        }
        part
    }

    /// A context for the module that was added as `part`. It has the summaries once they are solved.
    ///
    /// # Panics
    /// If `module` is plainly another one.
    pub fn context<'m, 'a>(&self, part: Part, module: &'m Module<'a>) -> Context<'m, 'a> {
        assert_eq!(part.global_count, module.globals().len(), "this is not the part's module");
        let names = &self.names[&processor(module)];
        let bind = |global: Global| {
            let (data, own) = (&module[global], Symbol::new(part.first_symbol + global.index()));
            let name = (!data.linkage.is_local()).then(|| &names[data.name.bytes()]);
            // A variable is one piece of memory, whichever definition the linker takes.
            let shared = name.filter(|name| {
                data.kind != GlobalKind::Function
                    || name.strong_definitions == 1
                        && (data.definition.is_none() || data.linkage == Linkage::External)
                        && name.parameters == parameters(module, global)
            });
            Binding {
                symbol: shared.map_or(own, |name| name.symbol),
                is_shared: shared.is_some(),
                is_defined: name.is_some_and(|name| name.is_defined),
                is_alias: name.is_some_and(|name| name.is_alias),
            }
        };
        let has_allocator =
            ALLOCATOR.iter().any(|&it| names.get(it).is_some_and(|it| it.is_defined));
        let mut context = Context::new(module, self.rules);
        context.bindings =
            Some(Bindings { globals: module.globals().map(bind).collect(), has_allocator });
        context.summaries.clone_from(&self.summaries);
        context
    }

    /// Solves the [symbols](Context::symbols) of the modules. Nothing is known of one that is left out.
    pub fn solve(&mut self, symbols: impl IntoIterator<Item = (Symbol, SymbolInfo)>) {
        let mut all = vec![unknown_symbol(); self.symbol_count];
        for (symbol, info) in symbols {
            all[symbol.index()] = info;
        }
        self.summaries = Some(Arc::new(Summaries::solve(all)));
    }
}

impl Context<'_, '_> {
    /// The library's handle for a global, which in a [`Link`] holds across all modules.
    #[inline]
    pub fn symbol(&self, global: Global) -> Symbol {
        self.binding(global).map_or(crate::symbol_id(global), |binding| binding.symbol)
    }

    /// Whether the module is part of a [`Link`].
    pub fn is_linked(&self) -> bool {
        self.bindings.is_some()
    }

    /// Whether `function` is a declaration of a body in another module of the [`Link`].
    pub fn has_body_elsewhere(&self, function: Global) -> bool {
        self.module()[function].kind == GlobalKind::Function
            && !self.module().has_body(function)
            && self.binding(function).is_some_and(|binding| binding.is_shared)
    }

    #[inline]
    pub(crate) fn binding(&self, global: Global) -> Option<Binding> {
        Some(self.bindings.as_ref()?.globals[global.index()])
    }
}

fn processor(module: &Module<'_>) -> Box<[u8]> {
    module.triple().bytes().iter().copied().take_while(|&byte| byte != b'-').collect()
}

fn parameters(module: &Module<'_>, function: Global) -> Option<Parameters> {
    let (signature, types) = (module.signature(function)?, module.types());
    let each = signature.params.iter().zip(signature.param_attrs).map(|(&ty, attrs)| {
        (types.is_pointer(ty), attrs.flags.contains(ParamFlags::BYVAL), types.store_size(ty))
    });
    Some((signature.variadic, each.collect()))
}
