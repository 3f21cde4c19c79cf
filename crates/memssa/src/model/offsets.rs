//! Sets of byte offsets: an interval, thinned out by a stride.

/// Offsets from `min` to `max` that differ from `anchor` by a multiple of `stride`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StridedInterval {
    pub anchor: i64,
    /// Zero when `anchor` is the only offset.
    pub stride: u64,
    pub min: i64,
    pub max: i64,
}

/// The bytes from `start` up to `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Bytes {
    pub start: i64,
    pub end: i64,
}

/// Stands for no bound. Finite bounds are smaller, so sums of two cannot overflow.
pub(crate) const FAR: i64 = 1 << 61;

#[inline]
fn lower_sum(first: i64, second: i64) -> i64 {
    if first <= -FAR || second <= -FAR { -FAR } else { (first + second).clamp(-FAR, FAR - 1) }
}

#[inline]
fn upper_sum(first: i64, second: i64) -> i64 {
    -lower_sum(-first, -second)
}

#[inline]
fn gcd(mut first: u64, mut second: u64) -> u64 {
    if first == 0 || first == second {
        return second;
    }
    while second != 0 {
        (first, second) = (second, first % second);
    }
    first
}

impl Bytes {
    pub const ALL: Self = Self { start: -FAR, end: FAR };

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline]
    pub fn is_bounded(self) -> bool {
        self.start > -FAR && self.end < FAR
    }

    /// Whether these bytes, moved by less than [`FAR`], meet the `other` ones.
    #[inline]
    pub fn meets_after(self, offset: i64, other: Self) -> bool {
        (self.start <= -FAR || other.end >= FAR || self.start + offset < other.end)
            && (other.start <= -FAR || self.end >= FAR || other.start < self.end + offset)
    }

    /// The bytes covered when these start at any of `offsets`.
    #[inline]
    pub fn swept(self, offsets: StridedInterval) -> Self {
        Self { start: lower_sum(self.start, offsets.min), end: upper_sum(self.end, offsets.max) }
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

impl StridedInterval {
    pub const ANY: Self = Self { anchor: 0, stride: 1, min: -FAR, max: FAR };

    #[inline]
    pub fn at(offset: i64) -> Self {
        if offset.unsigned_abs() < FAR as u64 {
            Self { anchor: offset, stride: 0, min: offset, max: offset }
        } else {
            Self::ANY
        }
    }

    /// `scale` times each number from `min` to `max`.
    pub fn multiples(scale: i64, min: i64, max: i64) -> Self {
        let product = |factor: i64| factor.saturating_mul(scale).clamp(-FAR, FAR);
        let (first, second) = (product(min), product(max));
        let (min, max) = (first.min(second).min(FAR - 1), first.max(second).max(1 - FAR));
        Self { anchor: 0, stride: scale.unsigned_abs(), min, max }
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        let anchor = self.anchor + other.anchor;
        if anchor.abs() >= FAR {
            return Self::ANY;
        }
        let (min, max) = (lower_sum(self.min, other.min), upper_sum(self.max, other.max));
        Self { anchor, stride: gcd(self.stride, other.stride), min, max }
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(Self { anchor: -other.anchor, min: -other.max, max: -other.min, ..other })
    }

    pub fn union(self, other: Self) -> Self {
        let stride = gcd(gcd(self.stride, other.stride), self.anchor.abs_diff(other.anchor));
        let anchor = self.anchor.min(other.anchor);
        Self { anchor, stride, min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The sums of any number of these.
    pub fn repeated(self) -> Self {
        let stride = gcd(self.stride, self.anchor.unsigned_abs());
        let (min, max) = (if self.min < 0 { -FAR } else { 0 }, if self.max > 0 { FAR } else { 0 });
        Self { anchor: 0, stride, min, max }
    }

    /// What is left when the arithmetic may wrap at `bits`: far out, only powers of two survive.
    #[inline]
    pub fn wrapping(self, bits: u8) -> Self {
        let safe = 1 << bits.saturating_sub(2).min(60);
        if -safe < self.min && self.max < safe {
            return self;
        }
        let stride = 1 << self.stride.trailing_zeros().min(u32::from(bits)).min(60);
        Self { anchor: self.anchor, stride, ..Self::ANY }
    }

    /// Whether `moved`, started at one of these offsets, can meet `fixed`.
    #[inline]
    pub fn can_meet(self, moved: Bytes, fixed: Bytes) -> bool {
        let first = lower_sum(lower_sum(fixed.start, -moved.end), 1).max(self.min);
        let last = upper_sum(upper_sum(fixed.end, -moved.start), -1).min(self.max);
        if first > last {
            return false;
        }
        let Ok(stride @ 2..) = i64::try_from(self.stride) else { return true };
        first <= -FAR || last >= FAR || (self.anchor - first).rem_euclid(stride) <= last - first
    }
}
