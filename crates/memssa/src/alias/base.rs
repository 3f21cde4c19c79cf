//! Where addresses start, and what kind of memory lies there.

use super::phis::PhiOrSelect;
use crate::entity::entity;
use crate::handles::{Symbol, Value};
use crate::model::{Object, Origin, Summaries};

entity! {
    /// A pointer that is not a known step from another.
    pub(crate) Base, "base"
}

impl Base {
    /// Stands for any number of opaque pointers.
    pub(crate) const UNKNOWN: Self = Self::new(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Object(Object),
    /// Any memory that had escaped when the pointer was made.
    Opaque,
    /// Loaded from this global. Opaque, unless summaries know what the global holds.
    Loaded(Symbol),
    PhiOrSelect(PhiOrSelect),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BaseData {
    pub source: Source,
    /// `None` for [`Base::UNKNOWN`].
    pub value: Option<Value>,
    pub root: Root,
    /// It is a phi or select whose candidates have not been worked out.
    pub is_pending: bool,
    /// It or one of its candidates is [`Root::Local`], or it has too many to tell.
    pub may_be_local: bool,
}

/// What kind of memory a base points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    /// Never written, so never in conflict.
    Inert,
    /// A stack slot, an allocation or an exclusive parameter's: the function sees every way in.
    Local,
    /// A global, and whether its address escapes.
    Global(Symbol, bool),
    /// An allocation that is reached only through this global.
    Pointee(Symbol),
    /// What had escaped when the function was called.
    Parameter,
    /// What has escaped.
    Opaque,
    /// Whatever its candidates point to.
    PhiOrSelect,
}

impl BaseData {
    #[inline]
    pub fn new(summaries: Option<&Summaries>, value: Option<Value>, source: Source) -> Self {
        let root = match source {
            Source::Object(Object { constant: true, .. }) => Root::Inert,
            Source::Object(Object { origin, .. }) => match origin {
                Origin::Stack | Origin::Heap | Origin::Exclusive(_) => Root::Local,
                Origin::Global(symbol) => {
                    Root::Global(symbol, summaries.is_none_or(|known| known.is_exposed(symbol)))
                }
                Origin::Parameter(_) => Root::Parameter,
                Origin::Nowhere => Root::Inert,
            },
            Source::Loaded(symbol) if summaries.is_some_and(|known| known.owns(symbol)) => {
                Root::Pointee(symbol)
            }
            Source::Loaded(_) | Source::Opaque => Root::Opaque,
            Source::PhiOrSelect(_) => Root::PhiOrSelect,
        };
        Self {
            source,
            value,
            root,
            is_pending: root == Root::PhiOrSelect,
            may_be_local: root == Root::Local,
        }
    }
}
