//! Macros for the words of the language: declaring them and writing them.

/// A reference to a table of `Keywords`, from lines like those of a `match`.
macro_rules! keyword_table {
    ($($($word:literal)|+ => $meaning:expr,)*) => {
        &const { $crate::keywords::Keywords::new(&const { [$($(($crate::keywords::Word::new($word), $meaning),)+)*] }) }
    };
}

/// An enum of keywords, with conversions from and to their spelling.
macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $name:ident { $($variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("Spelled `", stringify!($word), "`.")] $variant,)*
        }

        impl $name {
            pub(crate) const WORDS: &$crate::keywords::Keywords<Self> = keyword_table! { $($word => Self::$variant,)* };

            /// The word as LLVM spells it.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => const { $crate::macros::ascii($word) },)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}

pub(crate) const fn ascii(word: &'static [u8]) -> &'static str {
    match str::from_utf8(word) {
        Ok(word) => word,
        Err(_) => panic!("keywords are ASCII"),
    }
}

/// Appends formatted text to a `Vec<u8>`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::io::Write::write_fmt($out, format_args!($($format)*));
    }};
}

/// Words with the numbers that stand for them. They all start with `$prefix`.
macro_rules! numbered {
    ($prefix:literal: $($number:literal $name:ident)*) => {
        &[$(($number, concat!($prefix, stringify!($name)))),*]
    };
}
