//! Byte-level scanning, many bytes at a time. Offsets past the end of the text read as zero.

use wide::u8x16;

#[inline(always)]
pub(crate) fn byte(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(0)
}

/// The `N` bytes from `at`.
#[inline(always)]
pub(crate) fn window<const N: usize>(text: &[u8], at: usize) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(text: &[u8], at: usize) -> [u8; N] {
        std::array::from_fn(|index| byte(text, at + index))
    }
    match text.get(at..at.wrapping_add(N)).and_then(<[u8]>::first_chunk) {
        Some(bytes) => *bytes,
        None => padded(text, at),
    }
}

/// Whether `byte` can be part of a keyword or of a name without quotes.
#[inline(always)]
pub(crate) fn is_word_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0u8;
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'$');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// The end of the run of word bytes that starts at `at`.
#[inline(always)]
pub(crate) fn word_end(text: &[u8], mut at: usize) -> usize {
    let between = |bytes: u8x16, low: u8, high: u8| {
        let offset = bytes - u8x16::splat(low);
        offset.min(u8x16::splat(high - low)).cmp_eq(offset)
    };
    loop {
        let bytes = u8x16::new(window(text, at));
        let in_word = between(bytes | u8x16::splat(0x20), b'a', b'z')
            | between(bytes, b'0', b'9')
            | between(bytes, b'-', b'.')
            | bytes.cmp_eq(u8x16::splat(b'_'))
            | bytes.cmp_eq(u8x16::splat(b'$'));
        let length = in_word.move_mask().trailing_ones() as usize;
        at += length;
        if length < 16 {
            return at;
        }
    }
}

/// The decimal number at `at` and its end, unless there is none or it overflows.
#[inline(always)]
pub(crate) fn decimal(text: &[u8], at: usize) -> Option<(u64, usize)> {
    const EACH: u64 = u64::MAX / 255;
    let digits = u64::from_le_bytes(window(text, at)) ^ (EACH * u64::from(b'0'));
    let others = (digits.wrapping_add(EACH * 0x76) | digits) & (EACH * 0x80);
    let length = others.trailing_zeros() / 8;
    if !(1..8).contains(&length) {
        return long_decimal(text, at);
    }
    // Neighbouring digits are combined into pairs, fours and eights, by one multiplication each.
    let ones = digits << (64 - 8 * length);
    let pairs = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, at + length as usize))
}

#[inline(never)]
fn long_decimal(text: &[u8], start: usize) -> Option<(u64, usize)> {
    let (mut value, mut at) = (0u64, start);
    while let digit @ b'0'..=b'9' = byte(text, at) {
        value = value.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
        at += 1;
    }
    (at > start).then_some((value, at))
}

/// The end of the comment that starts at `at`, if a whole one does.
#[inline]
pub(crate) fn comment_end(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at..)? {
        [b';', rest @ ..] => {
            Some(at + 1 + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()))
        }
        [b'/', b'*', rest @ ..] => Some(at + 4 + memchr::memmem::find(rest, b"*/")?),
        _ => None,
    }
}

/// The offset past the bracket that closes the one at `start`. Strings and comments hide brackets.
pub(crate) fn group_end(text: &[u8], start: usize) -> Option<usize> {
    let open = byte(text, start);
    let close = if open == b'(' { b')' } else { open + 2 };
    let wanted = [open, close, b'"', b';', b'/'].map(u8x16::splat);
    let (mut at, mut depth, mut in_string) = (start, 0usize, false);
    'blocks: while at < text.len() {
        let block: [u8; 64] = window(text, at);
        let mut hits = 0;
        for (index, bytes) in block.as_chunks::<16>().0.iter().enumerate() {
            let bytes = u8x16::new(*bytes);
            let found =
                wanted.iter().fold(u8x16::splat(0), |found, &one| found | bytes.cmp_eq(one));
            hits |= (found.move_mask() as u64) << (16 * index);
        }
        while hits != 0 {
            let hit = at + hits.trailing_zeros() as usize;
            hits &= hits - 1;
            match text[hit] {
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b';' | b'/' => {
                    at = comment_end(text, hit)?;
                    continue 'blocks;
                }
                bracket if bracket == open => depth += 1,
                _ if depth == 1 => return Some(hit + 1),
                _ => depth -= 1,
            }
        }
        at += block.len();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_end_at_the_first_other_byte() {
        for last in 0..=255 {
            for length in 0..40 {
                let mut text = vec![b'x'; length];
                text.push(last);
                assert_eq!(word_end(&text, 0), length + usize::from(is_word_byte(last)));
            }
        }
    }

    #[test]
    fn decimals_agree_with_the_plain_loop() {
        for last in 0..=255 {
            for length in 0..22 {
                let mut text = b"9081726354453627180999"[..length].to_vec();
                text.push(last);
                assert_eq!(decimal(&text, 0), long_decimal(&text, 0));
            }
        }
    }

    #[test]
    fn strings_and_comments_hide_brackets() {
        for padding in 0..130 {
            let text = format!("{{{} \"}};\" ; }} \"\n {{ /* }} */ }} }} }}", " ".repeat(padding));
            assert_eq!(group_end(text.as_bytes(), 0), Some(text.len() - 2));
        }
        assert_eq!(group_end(b"(()", 0), None);
    }
}
