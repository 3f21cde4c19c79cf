//! What intrinsics and functions of the C library do, whatever a module declares.
//!
//! Both tables are sorted text, searched where it lies, so start-up costs nothing.
//! `tools/intrinsics.py` writes the first. A line has these words, with `-` for an empty one:
//!
//! 1. The name, without `llvm.`.
//! 2. The memory that it reads, in lower case, and writes, in upper case: `a`rguments,
//!    `i`naccessible, `e`rrno, `o`ther.
//! 3. Flags: no`u`nwind, `w`illreturn, no`s`ync, no`f`ree, no`c`allback, `n`oreturn, con`v`ergent,
//!    s`p`eculatable; `m` if it returns fresh memory; `*` if types may follow the name. The
//!    name is free for the program's own use on `W`indows, on `A`pple's systems, or on all `O`thers.
//! 4. A word for each parameter: `r`eadonly, `w`riteonly, read`n`one, `k`eeps no copy, `R`eturned,
//!    the result `P`oints into it. Last comes how far it is accessed: `=N` exactly and `<N` at most
//!    the bytes in argument N, `#N` N bytes, `>` from the address on.
//! 5. For a function of the library, a colon and its prototype.

#[cfg(test)]
mod inferattrs;
mod prototype;

use std::cmp::Ordering;

use memssa_ir::{Captures, FnFlags, MemoryEffects, MemoryKind, ModRef, Type};

const INTRINSICS: &str = include_str!("intrinsics.txt");
const LIBRARY: &str = include_str!("library.txt");

/// Prefixes that LLVM replaces when it reads an older module.
const RENAMED: [(&str, &str); 11] = [
    ("aarch64.thread.pointer", "thread.pointer"),
    ("arm.thread.pointer", "thread.pointer"),
    ("dbg.addr", "dbg.value"),
    ("experimental.stepvector", "stepvector"),
    ("experimental.vector.", "vector."),
    ("flt.rounds", "get.rounding"),
    ("invariant.group.barrier", "launder.invariant.group"),
    ("wasm.dot.i8x16.", "wasm.relaxed.dot.i8x16."),
    ("wasm.fma", "wasm.relaxed.madd"),
    ("wasm.fms", "wasm.relaxed.nmadd"),
    ("wasm.laneselect", "wasm.relaxed.laneselect"),
];

/// How far a function reaches from a pointer that it is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Reach {
    #[default]
    Anywhere,
    Onward,
    Bytes(u8),
    /// As many bytes as the argument at this position says.
    Exactly(u8),
    AtMost(u8),
    /// At most the size of the result.
    Result,
    /// At most the size of the argument at this position.
    Argument(u8),
}

/// What a function promises about one parameter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter {
    pub access: ModRef,
    /// The copies that outlive the call, beside the result where `returned` or `holds_result` say so.
    pub captures: Captures,
    /// The type that is copied, if the callee gets a copy.
    pub by_value: Option<Type>,
    pub returned: bool,
    /// The result is null or points into the same object.
    pub holds_result: bool,
    pub reach: Reach,
}

impl Parameter {
    pub const UNKNOWN: Self = Self {
        access: ModRef::all(),
        captures: Captures::ALL,
        by_value: None,
        returned: false,
        holds_result: false,
        reach: Reach::Anywhere,
    };

    fn parse(word: &str) -> Self {
        let (letters, reach) = word.split_at(word.find(['=', '<', '#', '>']).unwrap_or(word.len()));
        let mut access = ModRef::all();
        access.set(ModRef::READ, !letters.contains(['w', 'n']));
        access.set(ModRef::WRITE, !letters.contains(['r', 'n']));
        let number = reach.get(1..).and_then(|digits| digits.parse().ok());
        Self {
            access,
            captures: if letters.contains('k') { Captures::NONE } else { Captures::ALL },
            by_value: None,
            returned: letters.contains('R'),
            holds_result: letters.contains('P'),
            reach: match (reach.chars().next(), number) {
                (Some('='), Some(position)) => Reach::Exactly(position),
                (Some('<'), Some(position)) => Reach::AtMost(position),
                (Some('#'), Some(bytes)) => Reach::Bytes(bytes),
                (Some(_), _) => Reach::Onward,
                (None, _) => Reach::Anywhere,
            },
        }
    }
}

/// One line of a table.
#[derive(Clone, Debug)]
pub(crate) struct Builtin {
    pub name: &'static str,
    pub memory: MemoryEffects,
    pub flags: FnFlags,
    pub allocates: bool,
    pub parameters: Vec<Parameter>,
    letters: &'static str,
    prototype: &'static str,
}

impl Builtin {
    /// The intrinsic that `name` is an instance of.
    pub fn intrinsic(name: &[u8]) -> Option<Self> {
        let name = name.strip_prefix(b"llvm.")?;
        Self::current_intrinsic(name).or_else(|| {
            RENAMED.iter().find_map(|(old, new)| {
                Self::current_intrinsic(
                    &[new.as_bytes(), name.strip_prefix(old.as_bytes())?].concat(),
                )
            })
        })
    }

    fn current_intrinsic(name: &[u8]) -> Option<Self> {
        let ends =
            memchr::memrchr_iter(b'.', name).filter(|&end| starts_with_type(&name[end + 1..]));
        let mut stems = ends.map(|end| &name[..end]);
        find(INTRINSICS, name).or_else(|| {
            stems
                .find_map(|stem| find(INTRINSICS, stem))
                .filter(|builtin| builtin.letters.contains('*'))
        })
    }

    pub fn library(name: &[u8]) -> Option<Self> {
        find(LIBRARY, name)
    }

    fn parse(line: &'static str) -> Option<Self> {
        let (line, rest) = line.split_once(" : ").unwrap_or((line, ""));
        let mut words = line.split(' ');
        let (name, places, letters) = (words.next()?, words.next()?, words.next()?);
        let kinds = [
            (MemoryKind::Argument, 'a'),
            (MemoryKind::Inaccessible, 'i'),
            (MemoryKind::Errno, 'e'),
            (MemoryKind::Other, 'o'),
            (MemoryKind::Target0, 'o'),
            (MemoryKind::Target1, 'o'),
        ];
        let memory = kinds.into_iter().fold(MemoryEffects::NONE, |memory, (kind, letter)| {
            let mut access = ModRef::empty();
            access.set(ModRef::READ, places.contains(letter));
            access.set(ModRef::WRITE, places.contains(letter.to_ascii_uppercase()));
            memory.with(kind, access)
        });
        let flags = letters.chars().map(|letter| match letter {
            'u' => FnFlags::NOUNWIND,
            'w' => FnFlags::WILLRETURN,
            's' => FnFlags::NOSYNC,
            'f' => FnFlags::NOFREE,
            'c' => FnFlags::NOCALLBACK,
            'n' => FnFlags::NORETURN,
            'v' => FnFlags::CONVERGENT,
            'p' => FnFlags::SPECULATABLE,
            _ => FnFlags::empty(),
        });
        Some(Self {
            name,
            memory,
            flags: flags.collect(),
            allocates: letters.contains('m'),
            parameters: words.map(Parameter::parse).collect(),
            letters,
            prototype: rest.split(' ').next()?,
        })
    }
}

/// Whether `suffix` starts with a mangled type. Any other word may name a newer intrinsic.
fn starts_with_type(suffix: &[u8]) -> bool {
    match suffix.split_at(suffix.iter().take_while(|it| it.is_ascii_alphabetic()).count()) {
        (b"i" | b"f" | b"bf" | b"ppcf" | b"p" | b"v" | b"nxv" | b"a", [b'0'..=b'9', ..]) => true,
        (b"s" | b"sl" | b"f", [b'_', ..]) | (b"isVoid" | b"Metadata" | b"", _) => true,
        // A target's own type stands between two `t`s.
        ([b't', ..], _) => suffix.split(|&it| it == b'.').any(|word| word.ends_with(b"t")),
        _ => false,
    }
}

/// Finds a line by bisection.
fn find(mut table: &'static str, name: &[u8]) -> Option<Builtin> {
    while !table.is_empty() {
        let bytes = table.as_bytes();
        let start = memchr::memrchr(b'\n', &bytes[..bytes.len() / 2]).map_or(0, |at| at + 1);
        let (line, after) = table[start..].split_once('\n')?;
        match name.cmp(line.split_once(' ')?.0.as_bytes()) {
            Ordering::Less => table = &table[..start],
            Ordering::Greater => table = after,
            Ordering::Equal => return Builtin::parse(line.trim_end()),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bisection_finds_every_line() {
        for table in [INTRINSICS, LIBRARY] {
            let lines = table.lines().filter(|line| !line.starts_with('#'));
            for (name, _) in lines.filter_map(|line| line.split_once(' ')) {
                assert_eq!(find(table, name.as_bytes()).map(|found| found.name), Some(name));
            }
        }
    }

    #[test]
    fn only_overloaded_intrinsics_take_a_suffix() {
        let stem = |name: &str| Builtin::intrinsic(name.as_bytes()).map(|found| found.name);
        assert_eq!(stem("llvm.memcpy.inline.p0.p0.i64"), Some("memcpy.inline"));
        assert_eq!(stem("llvm.memcpy.p0.p0.i64"), Some("memcpy"));
        assert_eq!(stem("llvm.donothing.at.first"), None);
        assert_eq!(stem("llvm.memcpy.novel.p0.p0.i64"), None);
        assert_eq!(stem("llvm.memcpy.tiled.p0.p0.i64"), None);
        assert_eq!(stem("llvm.ssa.copy.taarch64.svcountt"), Some("ssa.copy"));
        assert_eq!(stem("memcpy"), None);
    }
}
