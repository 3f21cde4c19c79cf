//! Which of the optional traits a host implements.
//!
//! Generic code cannot ask whether a type has a trait, so a host lists those that it has. The list
//! holds a cast to each, and can therefore name none that is missing.

use memssa::{Inst, Value};

use crate::editor::{Content, Conversion, Converted, FlowEdits, Folding, Motion, Phis, Slots};

/// The casts from a host to one of its capabilities.
macro_rules! casts {
    ($capability:ident) => {
        Option<(fn(&E) -> &dyn $capability, fn(&mut E) -> &mut dyn $capability)>
    };
}

macro_rules! capabilities {
    ($($capability:ident: $field:ident, $with:ident;)*) => {
        /// The capabilities of the host `E`, such as `Capabilities::NONE.with_phis().with_motion()`.
        pub struct Capabilities<E> {
            $($field: casts!($capability),)*
        }

        impl<E> Capabilities<E> {
            /// Only what [`Editor`](crate::Editor) itself allows.
            pub const NONE: Self = Self { $($field: None,)* };

            $(
                #[doc = concat!("Adds [`", stringify!($capability), "`].")]
                #[must_use]
                pub const fn $with(self) -> Self
                where
                    E: $capability,
                {
                    Self { $field: Some((|host| host, |host| host)), ..self }
                }

                #[inline]
                pub(crate) fn $field<'h>(&self, host: &'h mut E) -> Option<&'h mut dyn $capability> {
                    self.$field.map(|casts| casts.1(host))
                }
            )*
        }
    };
}

capabilities! {
    Phis: phis, with_phis;
    Motion: motion, with_motion;
    Conversion: conversion, with_conversion;
    FlowEdits: flow_edits, with_flow_edits;
    Folding: folding, with_folding;
    Slots: slots, with_slots;
}

impl<E> Clone for Capabilities<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Capabilities<E> {}

/// The questions that change nothing. Without the capability, each has its safe answer.
impl<E> Capabilities<E> {
    pub(crate) fn has_phis(&self) -> bool {
        self.phis.is_some()
    }

    pub(crate) fn has_folding(&self) -> bool {
        self.folding.is_some()
    }

    pub(crate) fn slots_of<'h>(&self, host: &'h E) -> Option<&'h dyn Slots> {
        self.slots.map(|casts| casts.0(host))
    }

    pub(crate) fn has_motion(&self) -> bool {
        self.motion.is_some()
    }

    #[inline]
    pub(crate) fn can_speculate(&self, host: &E, inst: Inst) -> bool {
        self.motion.is_some_and(|casts| casts.0(host).can_speculate(inst))
    }

    #[inline]
    pub(crate) fn converted(&self, host: &E, content: Content, access: Inst) -> Option<Converted> {
        self.conversion?.0(host).conversion(content, access)
    }

    #[inline]
    pub(crate) fn is_unused(&self, host: &E, value: Value) -> bool {
        self.folding.is_some_and(|casts| casts.0(host).is_unused(value))
    }
}
