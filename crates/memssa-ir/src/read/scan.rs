//! Byte-level scanning, many bytes at a time. Offsets past the end of the text read as zero.

use wide::u8x16;

use crate::keywords::Word;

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
    // Offsets fit 32 bits; saying so spares a check for overflow.
    let at = at as u32 as usize;
    match text.get(at..at.wrapping_add(N)).and_then(<[u8]>::first_chunk) {
        Some(bytes) => *bytes,
        None => padded(text, at),
    }
}

/// A byte that can be part of a keyword, or of a name without quotes.
const WORD: u8 = 1;
/// A byte that starts white space or a comment.
pub(crate) const TRIVIA: u8 = 2;
/// A byte that may start `*`, `(...)` or `addrspace` after a type.
pub(crate) const TYPE_SUFFIX: u8 = 4;

/// Whether `byte` is in any of `classes`.
#[inline(always)]
pub(crate) fn is(byte: u8, classes: u8) -> bool {
    static CLASSES: [u8; 256] = {
        let (mut table, mut byte) = ([0; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = match byte {
                b'a' => WORD | TYPE_SUFFIX,
                b'b'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'-' | b'$' => WORD,
                b' ' | b'\t' | b'\n' | b'\r' | b';' | b'/' => TRIVIA,
                b'*' | b'(' => TYPE_SUFFIX,
                _ => 0,
            };
            byte += 1;
        }
        table
    };
    CLASSES[usize::from(byte)] & classes != 0
}

#[inline(always)]
pub(crate) fn is_word_byte(byte: u8) -> bool {
    is(byte, WORD)
}

/// Masks that keep the first so many bytes.
static MASKS: [u128; 17] = {
    let (mut masks, mut length) = ([u128::MAX; 17], 0);
    while length < 16 {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

/// The run of word bytes that starts at `at`.
#[inline(always)]
pub(crate) fn word(text: &[u8], at: usize) -> Word<'_> {
    let word = &text[at..word_end(text, at)];
    Word { text: word, head: u128::from_le_bytes(window(text, at)) & MASKS[word.len().min(16)] }
}

/// Whatever stands between `at` and the next space, if that is near. It is quicker to find than a word.
#[inline(always)]
pub(crate) fn word_before_space(text: &[u8], at: usize) -> Option<Word<'_>> {
    let bytes: &[u8; 16] = text.get(at..)?.first_chunk()?;
    let length =
        u8x16::new(*bytes).cmp_eq(u8x16::splat(b' ')).move_mask().trailing_zeros() as usize;
    (length < 16)
        .then(|| Word { text: &bytes[..length], head: u128::from_le_bytes(*bytes) & MASKS[length] })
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

/// The end of the run of spaces that starts at `at`, or a point on the way there.
#[inline(always)]
pub(crate) fn spaces_end(text: &[u8], at: usize) -> usize {
    at + (!matches(&window(text, at), b" ")).trailing_zeros() as usize
}

/// A bit for each byte of `block`, set if the byte is one of `wanted`.
#[inline(always)]
fn matches<const N: usize>(block: &[u8; 64], wanted: &[u8; N]) -> u64 {
    let mut hits = 0;
    for (index, &bytes) in block.as_chunks::<16>().0.iter().enumerate() {
        let mut found = u8x16::splat(0);
        for &one in wanted {
            found |= u8x16::new(bytes).cmp_eq(u8x16::splat(one));
        }
        hits |= (found.move_mask() as u64) << (16 * index);
    }
    hits
}

/// The number of one to seven digits that `bytes` starts with, and its length.
#[inline(always)]
pub(crate) fn short_decimal(bytes: [u8; 8]) -> Option<(u32, usize)> {
    const EACH: u64 = u64::MAX / 255;
    let digits = u64::from_le_bytes(bytes) ^ (EACH * u64::from(b'0'));
    let others = (digits.wrapping_add(EACH * 0x76) | digits) & (EACH * 0x80);
    let length = others.trailing_zeros() / 8;
    if !(1..8).contains(&length) {
        return None;
    }
    // Neighbouring digits are combined into pairs, fours and eights, by one multiplication each.
    let ones = digits << (64 - 8 * length);
    let pairs = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some(((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, length as usize))
}

/// The decimal number at `at` and its end, unless there is none or it overflows.
#[inline(always)]
pub(crate) fn decimal(text: &[u8], at: usize) -> Option<(u64, usize)> {
    match short_decimal(window(text, at)) {
        Some((number, length)) => Some((number.into(), at + length)),
        None => long_decimal(text, at),
    }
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

/// The next line break from `at`, or the end of the text. Most comments are too short for `memchr`.
#[inline(always)]
fn line_end(text: &[u8], mut at: usize) -> usize {
    while at < text.len() {
        let bytes = u8x16::new(window(text, at));
        match (bytes.cmp_eq(u8x16::splat(b'\n')) | bytes.cmp_eq(u8x16::splat(b'\r'))).move_mask() {
            0 => at += 16,
            breaks => return at + breaks.trailing_zeros() as usize,
        }
    }
    text.len()
}

/// The end of the comment that starts at `at`, if a whole one does.
#[inline(always)]
pub(crate) fn comment_end(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at..)? {
        [b';', ..] => Some(line_end(text, at)),
        [b'/', b'*', rest @ ..] => Some(at + 4 + memchr::memmem::find(rest, b"*/")?),
        _ => None,
    }
}

/// The next carriage return or `;` that is first on its line, or else the end of the text.
pub(crate) fn next_return_or_comment_line(text: &[u8], mut at: usize) -> usize {
    let mut is_indenting = at == 0 || byte(text, at - 1) == b'\n';
    while at < text.len() {
        let block = window(text, at);
        let (breaks, blanks) = (matches(&block, b"\n"), matches(&block, b" \t"));
        // The bit of a line's start carries through its blanks, to the first other byte.
        let (firsts, goes_on) = blanks.overflowing_add(breaks << 1 | u64::from(is_indenting));
        let hits = firsts & matches(&block, b";") | matches(&block, b"\r");
        if hits != 0 {
            return at + hits.trailing_zeros() as usize;
        }
        (at, is_indenting) = (at + 64, goes_on | (breaks >> 63 == 1));
    }
    text.len()
}

/// The offset past the bracket that closes the one at `start`. Strings and comments hide brackets.
pub(crate) fn group_end(text: &[u8], start: usize) -> Option<usize> {
    let open = byte(text, start);
    let close = if open == b'(' { b')' } else { open + 2 };
    let wanted = [open, close, b'"', b'/'];
    let (mut at, mut depth, mut in_string) = (start, 0usize, false);
    'blocks: while at < text.len() {
        // Most comments hold nothing that matters, so one is looked for only where it would.
        let skipped = at;
        while at < text.len() && matches(&window(text, at), &wanted) == 0 {
            at += 64;
        }
        if at != skipped
            && !in_string
            && let Some(last) = memchr::memrchr3(b';', b'\n', b'\r', text.get(skipped..at)?)
            && text[skipped + last] == b';'
        {
            at = line_end(text, at);
        }
        let block = window(text, at);
        let mut hits = matches(&block, &wanted) | matches(&block, b";");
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
        at += 64;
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

    #[test]
    fn a_comment_hides_brackets_in_later_windows() {
        for (before, after) in (0..200).flat_map(|before| (0..140).map(move |it| (before, it))) {
            let (before, after) = (" ".repeat(before), " ".repeat(after));
            for text in [
                format!("{{{before};{after}}} \"\n}}"),
                format!("{{{before};\r{after}}}"),
                format!("{{\"{before};{after}\"}}"),
            ] {
                assert_eq!(group_end(text.as_bytes(), 0), Some(text.len()));
            }
        }
    }

    #[test]
    fn only_a_semicolon_that_is_first_on_its_line_is_found() {
        for (code, blanks) in (0..140).flat_map(|code| (0..140).map(move |it| (code, it))) {
            let (code, blanks) = ("x".repeat(code), " ".repeat(blanks));
            let text = format!("x{code}{blanks};\n{blanks}x;\n{blanks};");
            assert_eq!(next_return_or_comment_line(text.as_bytes(), 0), text.len() - 1);
        }
    }
}
