//! From a function to its facts.

use super::facts::Facts;
use super::scan::Scan;
use crate::alias::{Context, SavedAddresses};
use crate::handles::Value;
use crate::model::summary::bit;
use crate::model::{Host, Model, Object, Origin, Pointer};

const MAX_COPIED_RECORDS: usize = 1 << 14;

/// What summarising a function has found out about it. Building its Memory SSA from this spares
/// asking the host again.
#[derive(Clone, Debug)]
pub struct Description {
    pub(crate) model: Model,
    pub(crate) addresses: SavedAddresses,
}

/// Reduces functions to their [`Facts`], reusing its buffers.
#[derive(Clone, Debug, Default)]
pub struct Summariser {
    model: Model,
    scan: Scan,
}

impl Summariser {
    /// The facts of one function. `parameters` are those that may be pointers; a callee is taken to
    /// capture whatever it gets for the others. The host's own summaries play no part.
    pub fn facts(
        &mut self,
        host: &impl Host,
        parameters: impl IntoIterator<Item = Value>,
    ) -> Facts {
        self.model.rebuild_unordered(host);
        let tracked = parameters.into_iter().filter_map(|it| match host.pointer(it) {
            Pointer::Object(Object {
                origin: Origin::Parameter(own) | Origin::Exclusive(own),
                ..
            }) => Some(bit(own)),
            _ => None,
        });
        let tracked = tracked.fold(0, |all, bit| all | bit);
        self.scan.run(&Context { host, model: &self.model, summaries: None }, tracked)
    }

    /// What has been found out about the function last summarised, for
    /// [`MemorySsa::rebuild_from`](crate::MemorySsa::rebuild_from).
    #[must_use]
    pub fn take_description(&mut self) -> Description {
        // A copy has no spare capacity and leaves the buffers, but a large one would double the peak.
        let is_large = self.model.record_count() > MAX_COPIED_RECORDS;
        let model = if is_large { core::mem::take(&mut self.model) } else { self.model.clone() };
        let addresses = self.scan.addresses.save();
        if is_large {
            self.scan = Scan::default();
        }
        Description { model, addresses }
    }
}
