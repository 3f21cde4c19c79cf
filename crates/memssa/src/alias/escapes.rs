//! The ways in which an instruction lets pointers escape.
//!
//! These are derived from its description, and the rule is that an operand escapes unless the
//! library can follow it: as an address, into a pointer that is described in its terms, or into a
//! phi whose inputs are known. An instruction that has not listed its operands lets all escape.

use super::Context;
use super::address::Addresses;
use crate::handles::Value;
use crate::model::facts::Usage;
use crate::model::{Callee, Capture, Fact, Host, Pointer, Record, Shape};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Escape {
    /// Any pointer of the function may escape, at any time.
    Everything,
    /// The instruction can return twice, so what escapes after it may have escaped before.
    ReturnsTwice,
    /// Other code may keep the pointer, and read and write through it.
    Leaked(Value),
    /// Other code may keep the pointer, but only to read through it.
    Readable(Value),
    /// A plain store writes the pointer to memory. As bad as `Leaked` without summaries.
    Stored {
        value: Value,
        to: Value,
    },
    /// The pointer is an argument of a call. As bad as `Leaked` without summaries.
    Passed {
        value: Value,
        callee: Callee,
        position: u32,
    },
    Returned(Value),
}

/// Reports the escapes of one instruction. `report` is lent the addresses again.
#[inline]
pub(crate) fn each_escape<H: Host>(
    cx: &Context<H>,
    addresses: &mut Addresses,
    record: Record,
    mut report: impl FnMut(&mut Addresses, Escape),
) {
    let (model, data) = (cx.model, &cx.model[record]);
    if !data.is_complete {
        report(addresses, Escape::Everything);
    }
    let facts = model.facts(data);
    // Most instructions load, or store what is no pointer.
    if (facts.len() == 1)
        & (data.capture == Capture::None)
        & (data.shape != Shape::Other)
        & (data.shape != Shape::Compute)
    {
        return;
    }
    let kept = |value: Value, capture, whole| match capture {
        _ if value.is_immediate() => None,
        Capture::None => None,
        Capture::Read => Some(Escape::Readable(value)),
        Capture::All => Some(whole),
    };
    let mut followed = None;
    for fact in facts {
        let escape = match *fact {
            Fact::Access(_, at) => {
                data.value.filter(|_| data.shape == Shape::Store).and_then(|value| {
                    let (value, to) = (model.current(value), model.current(at.pointer));
                    kept(value, data.capture, Escape::Stored { value, to })
                })
            }
            Fact::Argument { at, position, capture, .. } if capture != Capture::None => {
                let value = model.current(at.pointer);
                let callee = model.call(data).map_or(Callee::Unknown, |call| call.callee);
                kept(value, capture, Escape::Passed { value, callee, position })
            }
            Fact::Operand(value, usage) => {
                let value = model.current(value);
                let capture = match usage {
                    Usage::Captured(capture) => capture,
                    Usage::Returned => Capture::All,
                    _ if data.capture == Capture::None => Capture::None,
                    Usage::Input(phi) if addresses.follows_into(cx, value, phi) => Capture::None,
                    Usage::Input(_) => data.capture,
                    Usage::Listed => {
                        let result = data.value.filter(|_| data.shape == Shape::Compute);
                        let sources = followed.get_or_insert_with(|| sources(cx.host, result));
                        // In `p + p` only one operand is the base.
                        let is_source =
                            sources.iter_mut().any(|it| it.take_if(|it| *it == value).is_some());
                        if is_source { Capture::None } else { data.capture }
                    }
                };
                let is_returned = usage == Usage::Returned;
                kept(
                    value,
                    capture,
                    if is_returned { Escape::Returned(value) } else { Escape::Leaked(value) },
                )
            }
            Fact::ReturnsTwice => Some(Escape::ReturnsTwice),
            _ => None,
        };
        if let Some(escape) = escape {
            report(addresses, escape);
        }
    }
}

/// The pointers that `result` is described in terms of.
fn sources(host: &impl Host, result: Option<Value>) -> [Option<Value>; 2] {
    match result.map(|result| host.pointer(result)) {
        Some(Pointer::Offset(offset)) => [Some(offset.base), None],
        Some(Pointer::Within(base)) => [Some(base), None],
        Some(Pointer::Select { arms, .. }) => arms.map(Some),
        _ => [None, None],
    }
}
