//! The values that the library may ask a host about, and what the answers imply.
//!
//! A host need not expect `pointer` on a float or `integer` on a pointer, so the checks ask only
//! what the analysis could.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use crate::handles::Value;
use crate::model::facts::Usage;
use crate::model::{Callee, Capture, Fact, Host, Integer, Model, Pointer, Shape, Site};

/// The method of [`Host`] that a value is asked about with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Question {
    Site,
    Pointer,
    Integer,
    Incoming,
}

/// All questions that the reachable instructions lead to, sorted by value.
pub(super) fn questions(host: &impl Host, model: &Model) -> BTreeSet<(Value, Question)> {
    let escaping =
        |capture| if capture == Capture::None { Question::Site } else { Question::Pointer };
    let mut pending = Vec::new();
    for data in model.reachable_records().map(|record| &model[record]) {
        let capture = if data.shape == Shape::Load { Capture::None } else { data.capture };
        pending.extend(data.value.map(|value| (value, escaping(capture))));
        for fact in model.facts(data) {
            match *fact {
                Fact::Access(_, at) | Fact::Argument { at, .. } => {
                    pending.push((at.pointer, Question::Pointer))
                }
                Fact::Operand(value, Usage::Captured(capture)) => {
                    pending.push((value, escaping(capture)))
                }
                Fact::Operand(value, Usage::Returned) => pending.push((value, Question::Pointer)),
                Fact::Operand(value, Usage::Listed) => {
                    pending.push((value, escaping(data.capture)))
                }
                Fact::Operand(value, Usage::Input(phi)) => {
                    pending.extend([value, phi].map(|it| (it, escaping(data.capture))));
                }
                Fact::Length(value) => pending.push((value, Question::Site)),
                Fact::Call { callee, result, .. } => {
                    let callee =
                        if let Callee::Indirect(value) = callee { Some(value) } else { None };
                    pending
                        .extend(callee.into_iter().chain(result).map(|it| (it, Question::Pointer)));
                }
                _ => {}
            }
        }
    }
    let mut found = BTreeSet::new();
    while let Some((value, question)) = pending.pop() {
        if (value.is_immediate() && question != Question::Integer)
            || !found.insert((value, question))
        {
            continue;
        }
        pending.push((value, Question::Site));
        pending.extend(parts(host, value, question));
        match question {
            Question::Site if matches!(host.site(value), Site::Entry(_)) => {
                pending.push((value, Question::Incoming))
            }
            Question::Incoming => {
                pending.extend(host.incoming(value).map(|it| (it.1, Question::Site)))
            }
            Question::Pointer => match host.pointer(value) {
                Pointer::Phi => pending.extend(host.incoming(value).map(|it| (it.1, question))),
                Pointer::OneOf(values) => pending.extend(values.iter().map(|&it| (it, question))),
                _ => {}
            },
            _ => {}
        }
    }
    found
}

/// The values that `value` is computed from, which must be defined before it.
pub(super) fn parts(host: &impl Host, value: Value, question: Question) -> Vec<(Value, Question)> {
    match question {
        Question::Pointer => match host.pointer(value) {
            Pointer::Offset(offset) => {
                let indices = offset.terms.iter().map(|term| (term.index, Question::Integer));
                indices.chain([(offset.base, question)]).collect()
            }
            Pointer::Within(base) | Pointer::Loaded { from: base } => [(base, question)].into(),
            Pointer::Select { condition, arms } => {
                [(condition, Question::Site), (arms[0], question), (arms[1], question)].into()
            }
            _ => Vec::new(),
        },
        Question::Integer => match host.integer(value).0 {
            Integer::Add(part, ..)
            | Integer::Multiply(part, ..)
            | Integer::SignExtend(part)
            | Integer::ZeroExtend(part) => [(part, question)].into(),
            Integer::Constant(_) | Integer::Between(..) => Vec::new(),
        },
        Question::Site | Question::Incoming => Vec::new(),
    }
}

/// Whether the answer to `question` allows `value` to be `bits`. `None` if that rests on a value
/// that is not `known`.
pub(super) fn allows(
    host: &impl Host,
    (value, question): (Value, Question),
    bits: u64,
    known: impl Fn(Value) -> Option<u64>,
) -> Option<bool> {
    let signed = |bits: u64, width: u32| (bits << (64 - width)) as i64 >> (64 - width);
    let integer = |value| Some(signed(known(value)?, host.integer(value).1));
    let (expected, width) = if question == Question::Pointer {
        match host.pointer(value) {
            Pointer::Offset(offset) => {
                let mut sum = offset.bytes.wrapping_add_unsigned(known(offset.base)?);
                for term in &offset.terms {
                    sum = sum.wrapping_add(integer(term.index)?.wrapping_mul(term.scale));
                }
                (sum, offset.bits)
            }
            Pointer::Select { arms, .. } => {
                return Some([known(arms[0])?, known(arms[1])?].contains(&bits));
            }
            _ => return None,
        }
    } else {
        let (form, width) = host.integer(value);
        let expected = match form {
            Integer::Constant(constant) => constant,
            Integer::Add(part, constant, _) => constant.wrapping_add_unsigned(known(part)?),
            Integer::Multiply(part, constant, _) => constant.wrapping_mul(known(part)? as i64),
            Integer::SignExtend(part) => integer(part)?,
            Integer::ZeroExtend(part) => {
                (known(part)? & u64::MAX >> (64 - host.integer(part).1)) as i64
            }
            Integer::Between(min, max) => return Some((min..=max).contains(&signed(bits, width))),
        };
        (expected, width)
    };
    Some(signed(expected as u64, width) == signed(bits, width))
}
