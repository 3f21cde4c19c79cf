//! Integer and floating-point constants. The wide ones are kept as text, as the reader of text does.

use super::constants::Reader;
use super::fields::signed;
use super::{damaged, too_large};
use crate::error::Result;
use crate::{Constant, Type, TypeKind, Value};

/// The most words of an integer. Turning them into digits takes quadratic time.
const MAX_WORDS: usize = 1024;

impl Reader<'_, '_> {
    /// An integer or a float of at most 64 bits, as it lies in memory.
    pub fn element(&self, ty: Type, bits: u64) -> Option<Value> {
        let width = match *self.module.types.kind(ty) {
            TypeKind::Int(..=64) => return Some(self.module.int(ty, bits.into())),
            TypeKind::Float(width @ ..=64) => width,
            TypeKind::BFloat => 16,
            _ => return None,
        };
        Some(self.module.make_constant(ty, Constant::Float(bits & u64::MAX >> (64 - width)), &[]))
    }

    pub fn float(&self, ty: Type, fields: &[u64]) -> Option<Value> {
        let text = match (self.module.types.kind(ty), fields) {
            (TypeKind::Float(80), [high, low]) => format!("0xK{high:016X}{:04X}", low & 0xffff),
            (TypeKind::Float(128), [low, high]) => format!("0xL{low:016X}{high:016X}"),
            (TypeKind::PpcFp128, [low, high]) => format!("0xM{low:016X}{high:016X}"),
            (TypeKind::Float(_) | TypeKind::BFloat, &[bits]) => return self.element(ty, bits),
            _ => return None,
        };
        Some(self.spelled(ty, text.into()))
    }

    pub fn wide_int(&self, ty: Type, fields: &[u64]) -> Result<Value> {
        let bits =
            self.module.types.int_bits(ty).ok_or_else(|| damaged("a number has no width"))?;
        let text = decimal(bits.into(), fields)?;
        Ok(text
            .parse()
            .map_or_else(|_| self.spelled(ty, text.into()), |it| self.module.int(ty, it)))
    }

    fn spelled(&self, ty: Type, text: Vec<u8>) -> Value {
        self.module.make_constant(ty, Constant::Other(self.bitcode.encoded.keep(text)), &[])
    }
}

/// The text of an integer of `bits` bits from its words, the lowest first. Those left out are zero.
pub(super) fn decimal(bits: u64, fields: &[u64]) -> Result<String> {
    let (top, sign) = (usize::try_from((bits - 1) / 64).unwrap_or(MAX_WORDS), (bits - 1) % 64);
    let mut words: Vec<_> = fields.iter().take(top + 1).map(|&it| signed(it) as u64).collect();
    if words.get(top).is_none_or(|word| word >> sign & 1 == 0) {
        return digits(words);
    }
    words[top] |= u64::MAX << sign;
    let mut carry = true;
    for word in &mut words {
        (*word, carry) = (!*word).overflowing_add(carry.into());
    }
    Ok(format!("-{}", digits(words)?))
}

fn digits(mut words: Vec<u64>) -> Result<String> {
    const GROUP: u128 = 10u128.pow(19);
    let mut groups = Vec::new();
    loop {
        while words.pop_if(|word| *word == 0).is_some() {}
        if words.len() > MAX_WORDS {
            return Err(too_large("an integer"));
        } else if words.is_empty() {
            let first = groups.pop().unwrap_or(0).to_string();
            return Ok(groups.iter().rev().fold(first, |text, it| text + &format!("{it:019}")));
        }
        groups.push(words.iter_mut().rev().fold(0, |rest, word| {
            let both = rest << 64 | u128::from(*word);
            *word = (both / GROUP) as u64;
            both % GROUP
        }));
    }
}
