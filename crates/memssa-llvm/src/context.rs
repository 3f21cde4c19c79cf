//! What the hosts of one module share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use memssa::{Description, Summaries, Summariser};
use memssa_ir as ir;
use memssa_ir::{Constant, Function, Module};

use crate::cache::Cache;
use crate::declaration::Declaration;
use crate::host::{FunctionHost, Held};
use crate::link::Bindings;
use crate::rules::Rules;
use crate::scopes::Scopes;
use crate::slots::Slots;
use crate::tags::Tags;

/// A shorter function is quicker to describe again than to keep.
const MIN_KEPT_INSTRUCTIONS: usize = 64;

/// A module with the rules to apply to it, and what has been decoded of its callees, type tags
/// and scopes. Threads can share one.
pub struct Context<'m, 'a> {
    module: &'m Module<'a>,
    rules: Rules,
    declarations: Vec<OnceLock<Declaration>>,
    undeclared_intrinsics: Cache<Declaration>,
    /// The private slots of each body as it was read.
    pub(crate) slots: Vec<OnceLock<Option<Arc<Slots>>>>,
    /// The description of each body, from its summary until its listing. Empty unless asked for.
    descriptions: Vec<Mutex<Option<Box<Description>>>>,
    /// The store sizes of the commonest types, by their numbers.
    pub(crate) sizes: [Option<u64>; 6],
    /// The width of offsets in the default address space.
    pub(crate) index_bits: u32,
    /// Whether the loader may replace whatever is not `dso_local`.
    pub(crate) interposes: OnceLock<bool>,
    pub(crate) tags: Tags,
    /// Whether a body that was summarised for the passes has a type tag.
    has_type_tags: AtomicBool,
    pub(crate) scopes: Scopes,
    pub(crate) summaries: Option<Arc<Summaries>>,
    /// What its globals are among the modules that it is linked with, if any.
    pub(crate) bindings: Option<Bindings>,
}

impl<'m, 'a> Context<'m, 'a> {
    /// A context without summaries.
    pub fn new(module: &'m Module<'a>, rules: Rules) -> Self {
        Self {
            module,
            rules,
            declarations: module.globals().map(|_| OnceLock::new()).collect(),
            undeclared_intrinsics: Cache::default(),
            slots: module.globals().map(|_| OnceLock::new()).collect(),
            descriptions: Vec::new(),
            sizes: std::array::from_fn(|bits| {
                module.types().store_size(ir::Type::from_bits(bits as u32))
            }),
            index_bits: module.data_layout().index_bits(0),
            interposes: OnceLock::new(),
            tags: Tags::default(),
            has_type_tags: AtomicBool::new(!rules.contains(Rules::ADDRESSES_ESCAPE)),
            scopes: Scopes::default(),
            summaries: None,
            bindings: None,
        }
    }

    /// A context with the same summaries, and other rules.
    #[must_use]
    pub fn with_rules(&self, rules: Rules) -> Self {
        let (summaries, bindings) = (self.summaries.clone(), self.bindings.clone());
        let has_type_tags = AtomicBool::new(!self.lacks_type_tags());
        Self { summaries, bindings, has_type_tags, ..Self::new(self.module, rules) }
    }

    /// Keeps what summarising finds out about each body until a [`Listing`](crate::Listing) has
    /// analysed it. That saves time if most bodies are listed, and takes memory meanwhile.
    pub fn keep_descriptions(&mut self) {
        // In a link, a summary is made from a weaker description than a listing.
        if self.bindings.is_none() {
            self.descriptions.resize_with(self.module.globals().len(), Mutex::default);
        }
    }

    pub(crate) fn keep_description(&self, function: &Function, summariser: &mut Summariser) {
        if let Some(mut kept) = self.description(function) {
            *kept = Some(Box::new(summariser.take_description()));
        }
    }

    pub(crate) fn take_description(&self, function: &Function) -> Option<Box<Description>> {
        self.description(function)?.take()
    }

    fn description(&self, function: &Function) -> Option<MutexGuard<'_, Option<Box<Description>>>> {
        let kept = self.descriptions.get(function.global().index())?;
        (function.inst_count() >= MIN_KEPT_INSTRUCTIONS && !function.is_edited())
            .then(|| kept.lock().ok())?
    }

    pub(crate) fn note_type_tags(&self, function: &Function) {
        let is_tagged = |inst| function.attachment(inst, ir::MetadataKind::Tbaa).is_some();
        if !self.has_type_tags.load(Ordering::Relaxed) && function.all_insts().any(is_tagged) {
            self.has_type_tags.store(true, Ordering::Relaxed);
        }
    }

    /// Whether it is known that no body has a type tag.
    pub(crate) fn lacks_type_tags(&self) -> bool {
        // A link's summaries were made through other contexts.
        self.summaries.is_some()
            && self.bindings.is_none()
            && !self.has_type_tags.load(Ordering::Relaxed)
    }

    /// The module.
    pub fn module(&self) -> &'m Module<'a> {
        self.module
    }

    /// The rules that its hosts apply.
    pub fn rules(&self) -> Rules {
        self.rules
    }

    /// What is known about callees and globals, once the module has been summarised.
    #[inline]
    pub fn summaries(&self) -> Option<&Summaries> {
        self.summaries.as_deref()
    }

    /// A host for `function`, which must belong to this module.
    pub fn host<'c>(&'c self, function: &'c Function) -> FunctionHost<'c, 'a> {
        FunctionHost::new(self, Held::Borrowed(function))
    }

    /// A host that owns `function`, for a pass that [edits](FunctionHost::function_mut) it.
    pub fn owning_host(&self, function: Function) -> FunctionHost<'_, 'a> {
        FunctionHost::new(self, Held::Owned(Box::new(function)))
    }

    #[inline(always)]
    pub(crate) fn declaration(&self, callee: ir::Value) -> &Declaration {
        let known = callee.as_global().and_then(|global| self.declarations[global.index()].get());
        known.unwrap_or_else(|| self.decode_declaration(callee))
    }

    #[inline(never)]
    fn decode_declaration(&self, callee: ir::Value) -> &Declaration {
        static UNKNOWN: Declaration = Declaration::UNKNOWN;
        if let Some(global) = callee.as_global() {
            let decode = || Declaration::of_global(self, global);
            return self.declarations[global.index()].get_or_init(decode);
        }
        let Some(Constant::Intrinsic(name)) = self.module.constant(callee) else { return &UNKNOWN };
        let decode = || Declaration::of_intrinsic(name).unwrap_or(Declaration::UNKNOWN);
        self.undeclared_intrinsics.get(callee.to_bits(), decode)
    }
}
