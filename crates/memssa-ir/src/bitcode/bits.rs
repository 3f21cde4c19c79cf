//! Numbers in a stream of bits, the lowest bit first.

/// How many bits one look at the stream is sure to give.
const WORD: u8 = 56;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// How a number is stored. Widths are from 1 to 32.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    /// Not at all, as it is always this one.
    Literal(u64),
    Fixed(u8),
    /// In chunks of this width, whose highest bit says whether another follows.
    Vbr(u8),
    Char6,
}

/// The encodings of numbers that follow each other.
#[derive(Clone)]
pub(super) enum Layout {
    /// One look sees them all, unless one has a second chunk. They are read without a branch on
    /// their encodings, which the processor could not predict.
    Short(Box<[Field]>),
    Long(Box<[Encoding]>),
}

#[derive(Clone, Copy)]
pub(super) struct Field {
    literal: u64,
    /// The bits of the number, and the one that says that a chunk follows.
    mask: u64,
    more: u64,
    width: u8,
}

impl Layout {
    pub fn new(encodings: &[Encoding]) -> Self {
        let field = |&encoding: &Encoding| {
            let (literal, width, more) = match encoding {
                Encoding::Literal(number) => (number, 0, 0),
                Encoding::Fixed(width) => (0, width, 0),
                Encoding::Vbr(width) => (0, width, 1 << (width - 1)),
                Encoding::Char6 => return None,
            };
            Some(Field { literal, mask: (1 << width) - 1, more, width })
        };
        let fields: Option<Box<[_]>> = encodings.iter().map(field).collect();
        let width = |fields: &[Field]| fields.iter().map(|it| u32::from(it.width)).sum::<u32>();
        fields
            .filter(|it| width(it) <= WORD.into())
            .map_or_else(|| Self::Long(encodings.into()), Self::Short)
    }
}

/// A position in a stream. Past the end it reads zeros, so callers check once for each record.
#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    pub bytes: &'a [u8],
    pub at: u64,
}

impl Bits<'_> {
    #[inline(always)]
    fn peek(&self) -> u64 {
        #[cold]
        fn padded(bytes: &[u8], start: usize) -> [u8; 8] {
            std::array::from_fn(|index| bytes.get(start + index).copied().unwrap_or(0))
        }
        let start = (self.at / 8) as usize;
        let word = self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk).copied();
        u64::from_le_bytes(word.unwrap_or_else(|| padded(self.bytes, start))) >> (self.at % 8)
    }

    #[inline(always)]
    pub fn fixed(&mut self, width: u8) -> u64 {
        let number = self.peek() & ((1 << width) - 1);
        self.at += u64::from(width);
        number
    }

    /// A number of more than 64 bits leaves the position past the end.
    #[inline(always)]
    pub fn vbr(&mut self, width: u8) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.fixed(width);
        let (mut number, mut shift) = (chunk & (more - 1), 0);
        while chunk & more != 0 {
            shift += width - 1;
            if shift >= 64 {
                self.at = 8 * self.bytes.len() as u64 + 1;
                break;
            }
            chunk = self.fixed(width);
            number |= (chunk & (more - 1)) << shift;
        }
        number
    }

    #[inline(always)]
    pub fn scalar(&mut self, encoding: Encoding) -> u64 {
        match encoding {
            Encoding::Literal(number) => number,
            _ => {
                let number;
                (number, *self) = self.stored(encoding);
                number
            }
        }
    }

    #[inline(never)]
    fn stored(mut self, encoding: Encoding) -> (u64, Self) {
        let number = match encoding {
            Encoding::Literal(number) => number,
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Vbr(width) => self.vbr(width),
            Encoding::Char6 => CHAR6[self.fixed(6) as usize].into(),
        };
        (number, self)
    }

    /// Reads one number for each encoding of `layout`.
    #[inline(always)]
    pub fn numbers(&mut self, layout: &Layout, numbers: &mut Numbers) {
        match layout {
            Layout::Short(fields) => {
                let mut word = self.peek();
                for (field, number) in fields.iter().zip(numbers.grow(fields.len())) {
                    if word & field.more == 0 {
                        *number = field.literal | word & field.mask;
                        word >>= field.width;
                        self.at += u64::from(field.width);
                    } else {
                        *number = self.vbr(field.width);
                        word = self.peek();
                    }
                }
            }
            Layout::Long(encodings) => {
                for (&encoding, number) in encodings.iter().zip(numbers.grow(encodings.len())) {
                    *number = self.scalar(encoding);
                }
            }
        }
    }

    /// Fills `numbers` with those of one encoding.
    #[inline(always)]
    pub fn array(&mut self, element: Encoding, numbers: &mut [u64]) {
        match element {
            Encoding::Vbr(6) => {
                for number in numbers {
                    *number = self.vbr(6);
                }
            }
            _ => *self = self.any_array(element, numbers),
        }
    }

    #[inline(never)]
    fn any_array(mut self, element: Encoding, numbers: &mut [u64]) -> Self {
        match element {
            Encoding::Char6 => self.packed(6, numbers, |code| CHAR6[code as usize].into()),
            Encoding::Fixed(width @ ..=8) => self.packed(width, numbers, |number| number),
            _ => numbers.iter_mut().for_each(|number| *number = self.scalar(element)),
        }
        self
    }

    /// Numbers of at most 8 bits, several at each look.
    #[inline(always)]
    fn packed(&mut self, width: u8, numbers: &mut [u64], decode: impl Fn(u64) -> u64) {
        for group in numbers.chunks_mut(usize::from(WORD / 8)) {
            let mut word = self.peek();
            self.at += u64::from(width) * group.len() as u64;
            for number in group {
                *number = decode(word & ((1 << width) - 1));
                word >>= width;
            }
        }
    }

    pub fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }
}

/// The fields of a record. Unlike a vector, it need not clear its room before that is used again.
#[derive(Default)]
pub(super) struct Numbers {
    room: Vec<u64>,
    len: usize,
}

impl Numbers {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Adds `count` numbers, which the caller sets.
    #[inline(always)]
    pub fn grow(&mut self, count: usize) -> &mut [u64] {
        let start = self.len;
        self.len += count;
        if self.len > self.room.len() {
            self.make_room();
        }
        &mut self.room[start..self.len]
    }

    #[cold]
    fn make_room(&mut self) {
        self.room.resize(self.len + 32, 0);
    }
}

impl std::ops::Deref for Numbers {
    type Target = [u64];

    #[inline(always)]
    fn deref(&self) -> &[u64] {
        &self.room[..self.len]
    }
}
