//! Indices as `scale * variable + constant`.

use alloc::vec::Vec;

use crate::entity::Memo;
use crate::handles::Value;
use crate::model::offsets::StridedInterval;
use crate::model::{Host, Integer, NoWrap};

/// `value + bump` in its own width, with wrapping, read as a signed or an unsigned number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Variable {
    pub value: Value,
    pub signed: bool,
    pub bits: u8,
    pub bump: i64,
}

/// A multiple of a variable that lies between `min` and `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Multiple {
    pub variable: Variable,
    pub scale: i64,
    pub min: i64,
    pub max: i64,
}

impl Multiple {
    /// Any multiple of `scale`. Its variable is named after `pointer` and equals no other.
    pub fn any(pointer: Value, scale: i64) -> Self {
        let variable = Variable { value: pointer, signed: true, bits: 0, bump: 0 };
        Self { variable, scale, min: i64::MIN, max: i64::MAX }
    }

    pub fn offsets(&self) -> StridedInterval {
        StridedInterval::multiples(self.scale, self.min, self.max)
    }

    /// `self - other`, given that both stand on one instance of one value.
    pub fn minus_twin(&self, other: &Self) -> Option<StridedInterval> {
        let (ours, theirs) = (self.variable, other.variable);
        if ours == theirs {
            let scale = self.scale.checked_sub(other.scale)?;
            return Some(StridedInterval::multiples(
                scale,
                self.min.max(other.min),
                self.max.min(other.max),
            ));
        }
        // Two bumps differ by a constant, give or take one wrap.
        let is_twin = Variable { bump: theirs.bump, ..ours } == theirs && self.scale == other.scale;
        let wrap = 1i64.checked_shl(ours.bits.into()).filter(|&wrap| is_twin && wrap > 0)?;
        let distance = ours.bump.checked_sub(theirs.bump)?.checked_mul(self.scale)?;
        Some(StridedInterval::at(distance).plus(StridedInterval::multiples(
            wrap.checked_mul(self.scale)?,
            -2,
            2,
        )))
    }
}

/// An index, equal to `multiple + constant` in the width of the address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Linear {
    pub multiple: Option<Multiple>,
    pub constant: i64,
    /// The equation holds without wrapping too.
    pub exact: bool,
}

impl Linear {
    pub fn scaled(mut self, scale: i64) -> Self {
        let mut times = |number: i64| {
            let (product, wrapped) = number.overflowing_mul(scale);
            self.exact &= !wrapped;
            product
        };
        self.constant = times(self.constant);
        if let Some(multiple) = &mut self.multiple {
            multiple.scale = times(multiple.scale);
        }
        self
    }

    /// Narrows the variable by the fact that the whole is not negative.
    pub fn non_negative(mut self) -> Self {
        if let Some(multiple) = &mut self.multiple
            && self.exact
            && multiple.scale > 0
        {
            let least = self.constant.div_euclid(multiple.scale).saturating_neg();
            multiple.min = multiple.min.max(least).min(multiple.max);
        }
        self
    }
}

/// One operation between an index and its variable.
#[derive(Clone, Copy, Debug)]
struct Step {
    value: Value,
    signed: bool,
    scale: i64,
    constant: i64,
    exact: bool,
}

/// Takes each index apart once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Indices {
    /// By signedness: a position in `known`, and the address width that it holds for.
    memo: [Memo<Value, (u32, u32)>; 2],
    known: Vec<Linear>,
    steps: Vec<Step>,
}

impl Indices {
    pub fn clear(&mut self) {
        self.memo.iter_mut().for_each(Memo::clear);
        self.known.clear();
    }

    pub fn knows(&self, value: Value) -> bool {
        self.memo.iter().any(|memo| memo.get(value).is_some())
    }

    /// `value`, extended by its sign to `width` bits.
    pub fn linear(&mut self, host: &impl Host, value: Value, width: u32) -> Linear {
        self.extended(host, value, true, width)
    }

    /// `value`, read as `signed` or not and extended to `width` bits.
    pub fn extended(
        &mut self,
        host: &impl Host,
        mut value: Value,
        mut signed: bool,
        width: u32,
    ) -> Linear {
        let mut linear = loop {
            let memo = &mut self.memo[usize::from(signed)];
            match memo.get(value) {
                Some((known, known_width)) if known_width == width => {
                    // An unfinished entry means a cycle, which only unreachable code can have.
                    let unfinished = || variable(value, signed, 64, 0, (i64::MIN, i64::MAX));
                    break self.known.get(known as usize).copied().unwrap_or_else(unfinished);
                }
                _ => {}
            }
            match take_step(host, value, signed, width) {
                Ok((step, operand, operand_is_signed)) => {
                    memo.set(value, (u32::MAX, width));
                    self.steps.push(step);
                    (value, signed) = (operand, operand_is_signed);
                }
                // Constants need no dense numbers, so they stay out of the table.
                Err(leaf @ Linear { multiple: None, .. }) => break leaf,
                Err(leaf) => break self.remember(value, signed, width, leaf),
            }
        };
        while let Some(step) = self.steps.pop() {
            linear = linear.scaled(step.scale);
            let (constant, wrapped) = linear.constant.overflowing_add(step.constant);
            linear = Linear { constant, exact: linear.exact && step.exact && !wrapped, ..linear };
            self.remember(step.value, step.signed, width, linear);
        }
        linear
    }

    fn remember(&mut self, value: Value, signed: bool, width: u32, linear: Linear) -> Linear {
        if value.is_immediate() {
            return linear;
        }
        self.memo[usize::from(signed)].set(value, (self.known.len() as u32, width));
        self.known.push(linear);
        linear
    }
}

/// The step to an operand, or else the index as it stands.
fn take_step(
    host: &impl Host,
    value: Value,
    signed: bool,
    width: u32,
) -> Result<(Step, Value, bool), Linear> {
    let (integer, bits) = host.integer(value);
    let number = |constant: i64| if signed { constant } else { constant & mask(bits) };
    let is_exact = |promise: NoWrap| if signed { promise.signed } else { promise.unsigned };
    let fits = bits <= width;
    let step = |scale, constant, exact: bool| Step {
        value,
        signed,
        scale,
        constant,
        exact: exact && fits,
    };
    let leaf =
        |value, bump, range| Linear { exact: fits, ..variable(value, signed, bits, bump, range) };
    let any = (i64::MIN, i64::MAX);
    match integer {
        Integer::Constant(constant) => {
            Err(Linear { multiple: None, constant: number(constant), exact: fits })
        }
        Integer::Add(operand, constant, promise) if is_exact(promise) || bits >= width => {
            Ok((step(1, number(constant), is_exact(promise)), operand, signed))
        }
        Integer::Multiply(operand, constant, promise) if is_exact(promise) || bits >= width => {
            Ok((step(number(constant), 0, is_exact(promise)), operand, signed))
        }
        Integer::SignExtend(operand) if signed => Ok((step(1, 0, true), operand, true)),
        Integer::ZeroExtend(operand) => Ok((step(1, 0, true), operand, false)),
        // A second bump joins the first, as in a field of a frame that is itself a step away.
        Integer::Add(operand, bump, _) => Err(match host.integer(operand).0 {
            Integer::Add(inner, more, _) => {
                leaf(inner, bump.wrapping_add(more) << (64 - bits) >> (64 - bits), any)
            }
            _ => leaf(operand, bump, any),
        }),
        Integer::Between(min, max) => Err(leaf(value, 0, (min, max))),
        Integer::Multiply(..) | Integer::SignExtend(_) => Err(leaf(value, 0, any)),
    }
}

fn mask(bits: u32) -> i64 {
    (u64::MAX >> (64 - bits.clamp(1, 64))) as i64
}

fn variable(value: Value, signed: bool, bits: u32, bump: i64, (min, max): (i64, i64)) -> Linear {
    let greatest = i64::MAX >> (64 - bits.clamp(1, 64));
    let (min, max) = (min.clamp(-greatest - 1, greatest), max.clamp(-greatest - 1, greatest));
    // Both readings of a number that is not negative agree.
    let signed = signed || min >= 0;
    let (min, max) = if signed { (min, max) } else { (0, mask(bits) & i64::MAX) };
    let variable = Variable { value, signed, bits: bits as u8, bump };
    Linear { multiple: Some(Multiple { variable, scale: 1, min, max }), constant: 0, exact: true }
}
