//! The sets of alias rules that can be switched off.

use std::fmt;
use std::str::FromStr;

bitflags::bitflags! {
    /// Which facts a host describes. With none, only equal pointers and the declared effects of
    /// calls count. Rules change answers, never which instructions are defs and uses.
    ///
    /// ```
    /// use memssa_llvm::Rules;
    ///
    /// assert_eq!("basic,scopes".parse(), Ok(Rules::BASIC | Rules::SCOPES));
    /// assert_eq!("no-tbaa".parse(), Ok(Rules::all() - Rules::TBAA));
    /// ```
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Rules: u16 {
        /// Distinct objects, their sizes, offsets, phis and selects.
        const BASIC = 1 << 0;
        /// The arithmetic and ranges of indices.
        const RANGES = 1 << 1;
        /// Objects whose address has not escaped.
        const CAPTURES = 1 << 2;
        /// `noalias` parameters.
        const NOALIAS = 1 << 3;
        /// Type tags.
        const TBAA = 1 << 4;
        /// `!alias.scope` and `!noalias`.
        const SCOPES = 1 << 5;
        /// Constant memory, invariant loads and invariant groups.
        const INVARIANTS = 1 << 6;
        /// Functions of the C library, known by name.
        const LIBRARY = 1 << 7;
        /// Pointers that pass through private stack slots, as in unoptimised code.
        const SLOTS = 1 << 8;
        /// What the bodies of callees do, and which globals escape.
        const SUMMARIES = 1 << 9;
        /// Paths to a load that the conditions of branches rule out.
        const BRANCHES = 1 << 10;
        /// Small accesses whose alignments put them in different parts of a word.
        const ALIGNMENT = 1 << 11;
    }
}

impl Rules {
    /// The kinds of rule that LLVM's default pipeline has too.
    pub const LLVM: Self = Self::all().difference(
        Self::SLOTS.union(Self::SUMMARIES).union(Self::BRANCHES).union(Self::ALIGNMENT),
    );

    /// In summaries, a pointer escapes wherever something may depend on its address. This takes
    /// precision away, so it is no part of [`all`](Self::all).
    pub(crate) const ADDRESSES_ESCAPE: Self = Self::from_bits_retain(1 << 15);

    fn named(name: &str) -> Result<Self, UnknownRules> {
        match name {
            "all" => Ok(Self::all()),
            "none" => Ok(Self::empty()),
            "llvm" => Ok(Self::LLVM),
            _ => Self::from_name(&name.to_uppercase()).ok_or_else(|| UnknownRules(name.into())),
        }
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self::all()
    }
}

impl FromStr for Rules {
    type Err = UnknownRules;

    /// Reads names between commas. `no-NAME` takes a set away, from all if it comes first.
    fn from_str(list: &str) -> Result<Self, UnknownRules> {
        let start = if list.starts_with("no-") { Self::all() } else { Self::empty() };
        list.split(',').map(str::trim).try_fold(start, |rules, word| {
            Ok(match word.strip_prefix("no-") {
                Some(name) => rules - Self::named(name)?,
                None => rules | Self::named(word)?,
            })
        })
    }
}

/// A name that no set of [`Rules`] has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownRules(String);

impl fmt::Display for UnknownRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no rules are called `{}`; the names are ", self.0)?;
        for (name, _) in Rules::all().iter_names() {
            write!(f, "{}, ", name.to_lowercase())?;
        }
        f.write_str("llvm, all and none")
    }
}

impl std::error::Error for UnknownRules {}
