//! What the hosts of one module share.

use std::borrow::Cow;
use std::sync::OnceLock;

use memssa::Summaries;
use memssa_ir as ir;
use memssa_ir::{Constant, Function, Module};

use crate::cache::Cache;
use crate::callee::Declaration;
use crate::host::FunctionHost;
use crate::rules::Rules;
use crate::scopes::Scopes;
use crate::tags::Tags;

/// A module with the rules to apply to it, and what has been decoded of its callees, type tags
/// and scopes. Threads can share one.
pub struct Context<'m, 'a> {
    module: &'m Module<'a>,
    rules: Rules,
    declarations: Vec<OnceLock<Declaration>>,
    undeclared_intrinsics: Cache<Declaration>,
    pub(crate) tags: Tags,
    pub(crate) scopes: Scopes,
    pub(crate) summaries: Option<Summaries>,
}

impl<'m, 'a> Context<'m, 'a> {
    /// A context without summaries.
    pub fn new(module: &'m Module<'a>, rules: Rules) -> Self {
        Self {
            module,
            rules,
            declarations: module.globals().map(|_| OnceLock::new()).collect(),
            undeclared_intrinsics: Cache::default(),
            tags: Tags::default(),
            scopes: Scopes::default(),
            summaries: None,
        }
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
        self.summaries.as_ref()
    }

    /// A host for `function`, which must belong to this module.
    pub fn host<'c>(&'c self, function: &'c Function) -> FunctionHost<'c, 'a> {
        FunctionHost::new(self, Cow::Borrowed(function))
    }

    /// A host that owns `function`, for a pass that [edits](FunctionHost::function_mut) it.
    pub fn owning_host(&self, function: Function) -> FunctionHost<'_, 'a> {
        FunctionHost::new(self, Cow::Owned(function))
    }

    #[inline]
    pub(crate) fn declaration(&self, callee: ir::Value) -> &Declaration {
        static UNKNOWN: Declaration = Declaration::UNKNOWN;
        if let Some(global) = callee.as_global() {
            let decode = || Declaration::of_global(self.module, global, self.rules);
            return self.declarations[global.index()].get_or_init(decode);
        }
        let Some(Constant::Intrinsic(name)) = self.module.constant(callee) else { return &UNKNOWN };
        let decode = || Declaration::of_intrinsic(name).unwrap_or(Declaration::UNKNOWN);
        self.undeclared_intrinsics.get(callee.to_bits(), decode)
    }
}
