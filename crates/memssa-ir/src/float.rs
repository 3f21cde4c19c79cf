//! The spelling of floats, and exact conversions between `double`, in which they are spelled,
//! and the narrower formats.

use crate::TypeKind;

const MANTISSA: u32 = 52;

/// The bits of exponent and of mantissa in a format of at most 64 bits.
pub(crate) fn format(kind: &TypeKind) -> Option<(u32, u32)> {
    match kind {
        TypeKind::Float(16) => Some((5, 10)),
        TypeKind::BFloat => Some((8, 7)),
        TypeKind::Float(32) => Some((8, 23)),
        TypeKind::Float(64) => Some((11, MANTISSA)),
        _ => None,
    }
}

/// The `double` with these bits in another format, if nothing is lost. NaNs keep their payload.
pub(crate) fn narrow(double: u64, (exponent_bits, mantissa_bits): (u32, u32)) -> Option<u64> {
    if mantissa_bits == MANTISSA {
        return Some(double);
    }
    let all_ones = (1 << exponent_bits) - 1;
    let mantissa = double & ((1 << MANTISSA) - 1);
    let (exponent, mantissa, denormal_shift) = match (double >> MANTISSA) as i64 & 0x7ff {
        0 if mantissa == 0 => (0, 0, 0),
        0x7ff => (all_ones, mantissa, 0),
        exponent => match exponent - 1023 + all_ones / 2 {
            exponent if exponent >= all_ones => return None,
            exponent @ 1.. => (exponent, mantissa, 0),
            exponent => (0, mantissa | 1 << MANTISSA, (1 - exponent) as u32),
        },
    };
    let lost = MANTISSA - mantissa_bits + denormal_shift;
    (mantissa.trailing_zeros() >= lost).then(|| {
        ((double >> 63) << exponent_bits | exponent as u64) << mantissa_bits | mantissa >> lost
    })
}

/// The bits of the `double` that equals a `float`. A cast would change a signalling NaN.
pub(crate) fn widen(float: u32) -> u64 {
    match f32::from_bits(float) {
        nan if nan.is_nan() => {
            u64::from(float >> 31) << 63 | 0x7ff << MANTISSA | u64::from(float & 0x7f_ffff) << 29
        }
        number => f64::from(number).to_bits(),
    }
}

/// Appends a `double` as LLVM prints it: in six digits if they are exact, and otherwise as bits.
pub(crate) fn write(out: &mut Vec<u8>, bits: u64) {
    let value = f64::from_bits(bits);
    let short = format!("{value:.5e}");
    let exact =
        short.split_once('e').filter(|_| short.parse() == Ok(value) && !is_cut_short(value));
    match exact.and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => put!(out, "{digits}0e{exponent:+03}"),
        None => put!(out, "0x{bits:X}"),
    }
}

/// Whether LLVM misses the six digits of a finite `value`. It takes all digits as one integer, and
/// drops as many as leave about 20 bits. If no seventh is left to round with, 0.999 is 0.998999.
fn is_cut_short(value: f64) -> bool {
    let all = format!("{:.24e}", value.abs());
    let Some((digits, Ok(power))) = all.split_once('e').map(|it| (it.0, it.1.parse::<i32>()))
    else {
        return false;
    };
    if digits.as_bytes()[7] != b'9' {
        return false;
    }
    let (biased, fraction) =
        ((value.abs().to_bits() >> MANTISSA) as i32, value.to_bits() << 12 >> 12);
    let mantissa = fraction | u64::from(biased > 0) << MANTISSA;
    let decimals = (1075 - biased.max(1) - mantissa.trailing_zeros() as i32).max(0);
    let bits = (value.abs().log2() + f64::from(decimals) * std::f64::consts::LOG2_10) as i32 + 1;
    power + 1 + decimals - (bits - 20).max(0) * 59 / 196 <= 6
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_undoes_widening() {
        for float in
            (0..=u32::MAX).step_by(65_521).chain([1, 0x7f80_0001, 0x8000_0000, 0xff80_0000])
        {
            assert_eq!(narrow(widen(float), (8, 23)), Some(float.into()));
        }
    }

    #[test]
    fn narrowing_refuses_to_round() {
        assert_eq!(narrow(1.5f64.to_bits(), (5, 10)), Some(0x3e00));
        for inexact in [0.1, 1e300, 1e-300, 5e-324] {
            assert_eq!(narrow(f64::to_bits(inexact), (8, 23)), None);
        }
    }
}
