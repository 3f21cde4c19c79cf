//! Tables of keywords, with a perfect hash found at compile time.
//!
//! Matching a word letter by letter costs several mispredicted branches. This costs none.

const SLOTS: usize = 1024;

/// A word as the lexer sees it.
#[derive(Clone, Copy)]
pub(crate) struct Word<'a> {
    pub text: &'a [u8],
    /// Its first sixteen bytes, padded with zeros.
    pub head: u128,
}

impl<'a> Word<'a> {
    pub const fn new(text: &'a [u8]) -> Self {
        let (mut head, mut index) = (0, 0);
        while index < text.len() && index < 16 {
            head |= (text[index] as u128) << (8 * index);
            index += 1;
        }
        Self { text, head }
    }

    #[inline(always)]
    const fn slot(self, multiplier: u64) -> usize {
        let folded =
            (self.head as u64).wrapping_add((self.head >> 61) as u64) ^ self.text.len() as u64;
        (folded.wrapping_mul(multiplier) >> (u64::BITS - SLOTS.ilog2())) as usize
    }
}

/// Words and their meanings. Build one with `keyword_table!`.
pub(crate) struct Keywords<T: 'static> {
    multiplier: u64,
    slots: [u8; SLOTS],
    entries: &'static [(Word<'static>, T)],
}

impl<T: Copy> Keywords<T> {
    pub const fn new(entries: &'static [(Word<'static>, T)]) -> Self {
        let mut multiplier: u64 = 0x9e37_79b9_7f4a_7c15;
        loop {
            let (mut slots, mut index) = ([u8::MAX; SLOTS], 0);
            while index < entries.len() && slots[entries[index].0.slot(multiplier)] == u8::MAX {
                slots[entries[index].0.slot(multiplier)] = index as u8;
                index += 1;
            }
            if index == entries.len() {
                return Self { multiplier, slots, entries };
            }
            multiplier = multiplier.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(2);
        }
    }

    #[inline(always)]
    pub fn get(&self, word: Word<'_>) -> Option<T> {
        let (known, meaning) =
            self.entries.get(usize::from(self.slots[word.slot(self.multiplier)]))?;
        (known.head == word.head && (word.text.len() < 16 || known.text == word.text))
            .then_some(*meaning)
    }

    /// The word at this place in the table.
    #[inline]
    pub fn word(&self, index: usize) -> Word<'static> {
        self.entries[index].0
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static [u8], T)> + use<T> {
        self.entries.iter().map(|&(word, meaning)| (word.text, meaning))
    }
}
