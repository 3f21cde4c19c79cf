//! Checks of what a host says, and a dump of it.
//!
//! The library believes its host, so a false statement is a miscompile. `description` finds the
//! statements that contradict each other, and `execution` those that a run of the program
//! contradicts. Both ask the host afresh, and use no alias rule to decide what is true.

mod description;
mod dump;
mod execution;
mod shadow;
mod values;

pub(crate) use description::verify_description;
#[cfg(any(test, feature = "testing"))]
pub(crate) use description::verify_is_current;
pub use dump::Dump;
pub use execution::{Checker, Mistake};

use crate::model::{Detail, Host, Model};

fn describe(host: &impl Host, detail: Detail) -> Model {
    let mut model = Model::default();
    model.detail = detail;
    model.rebuild(host);
    model
}
