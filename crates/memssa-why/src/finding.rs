//! What is found out about one access. It borrows nothing, so it outlives its module.

use std::cmp::Reverse;
use std::sync::Arc;

use memssa_ir::{Global, Inst};

use crate::positions::Frame;
use crate::shares::Share;
use crate::survey::Identity;

/// An instruction, and where it came from.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Place {
    /// The demangled name of the function that holds it now.
    pub function: Arc<str>,
    /// Its text, without attachments. A very long one is cut short.
    pub instruction: String,
    /// Its inlining chain, innermost first. Empty without debug information.
    pub frames: Vec<Frame>,
    /// The index of the frame to lead with: the user's, not a library's.
    pub lead: usize,
    /// The function and the instruction.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub handle: (Global, Inst),
}

impl Place {
    /// The frame to lead with.
    pub fn frame(&self) -> Option<&Frame> {
        self.frames.get(self.lead)
    }

    /// The function of a library that the leading frame calls, if the instruction is from one.
    pub fn library_call(&self) -> Option<&Frame> {
        self.frames[..self.lead].last()
    }

    /// The first few frames of the user's that the leading one was inlined into, and how many
    /// other frames lie around it.
    pub fn callers(&self) -> (Vec<&Frame>, usize) {
        const MAX_CALLERS: usize = 4;
        let outer = self.frames.get(self.lead + 1..).unwrap_or_default();
        let is_own = |it: &&Frame| it.file.distance <= self.frames[self.lead].file.distance;
        let own: Vec<_> = outer.iter().filter(is_own).take(MAX_CALLERS).collect();
        let folded = outer.len() - own.len();
        (own, folded)
    }

    /// The same place, led by the frame at `index` unless that is further from the user's code.
    #[must_use]
    pub fn led_by(&self, index: usize) -> Self {
        let is_as_near = self.frames[index].file.distance <= self.frames[self.lead].file.distance;
        Self { lead: if is_as_near { index } else { self.lead }, ..self.clone() }
    }
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
pub enum Action {
    /// A `load`.
    Load,
    /// A `store`.
    Store,
    /// A `memcpy` or a `memmove`.
    Copy,
    /// Another call, a fence or a read-modify-write.
    Other,
}

/// Which question a finding answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
pub enum Situation {
    /// The address is the same on each iteration. Why is the access not outside the loop?
    Invariant,
    /// The same bytes were loaded or stored earlier. Why is that value not used?
    Repeated,
    /// A local variable is copied. Why are there two objects?
    Copied,
    /// There is no value to use instead. What may have written the bytes last?
    Needed,
}

/// The kind of an obstacle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// Another access is to the same object, at offsets that may overlap.
    SameObject,
    /// Two parameters may point to the same bytes.
    OverlappingArguments,
    /// An access of character type, which may touch an object of any type.
    CharAccess,
    /// Two other pointers may point to the same bytes.
    MayOverlap,
    /// The address of an object of the function's own has escaped.
    Escaped,
    /// A call of code that cannot be seen.
    UnknownCallee,
    /// A call whose callee has an access that may be to these bytes.
    InsideCallee,
    /// Inline assembly.
    Assembly,
    /// An atomic operation or a fence.
    Atomic,
    /// The access is volatile.
    Volatile,
    /// The access does not happen on every iteration, and may not be made early.
    Conditional,
    /// The address is not the same on every iteration.
    AddressVaries,
    /// The source and the destination of a copy are both used, or one of them is changed.
    BothNeeded,
    /// The source of a copy is made by more than one call.
    BuiltInSteps,
    /// Our rules clear the other access, and LLVM's do not.
    LlvmCannotProve,
    /// Nothing is in the way, even by LLVM's rules.
    Missed,
}

impl Reason {
    /// Whether it is about what touches the bytes, and not about where and when they are accessed.
    pub fn is_conflict(self) -> bool {
        !matches!(self, Self::Conditional | Self::AddressVaries)
    }

    /// Its name in diagnostics and in JSON.
    pub fn code(self) -> &'static str {
        match self {
            Self::SameObject => "same-object",
            Self::OverlappingArguments => "overlapping-arguments",
            Self::CharAccess => "char-access",
            Self::MayOverlap => "may-overlap",
            Self::Escaped => "escaped",
            Self::UnknownCallee => "unknown-callee",
            Self::InsideCallee => "inside-callee",
            Self::Assembly => "assembly",
            Self::Atomic => "atomic",
            Self::Volatile => "volatile",
            Self::Conditional => "conditional",
            Self::AddressVaries => "address-varies",
            Self::BothNeeded => "both-needed",
            Self::BuiltInSteps => "built-in-steps",
            Self::LlvmCannotProve => "llvm-cannot-prove",
            Self::Missed => "missed",
        }
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Reason {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.code())
    }
}

/// One thing that keeps an access where it is.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Obstacle {
    /// Its kind.
    pub reason: Reason,
    /// What it is and why it could not be ruled out, as a sentence.
    pub message: String,
    /// The instruction that is in the way, if it is another than the access.
    pub place: Option<Arc<Place>>,
    /// Where the address escapes, or the way to the access inside a callee.
    pub notes: Vec<Note>,
}

/// A further place that helps to explain an obstacle.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Note {
    /// What happens there.
    pub message: String,
    /// Where.
    pub place: Arc<Place>,
}

/// A change to the source, or to how it is compiled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[cfg_attr(feature = "serde", serde(tag = "kind", rename_all = "kebab-case"))]
pub enum Change {
    /// Put `restrict` on a parameter.
    Restrict {
        /// Its position in the IR, from 0.
        parameter: u32,
    },
    /// In Rust, take a parameter as `&mut T`.
    ExclusiveReference {
        /// Its position in the IR, from 0.
        parameter: u32,
    },
    /// Give a function the `pure` attribute.
    Pure {
        /// Its demangled name.
        function: String,
    },
    /// Keep the value in a local variable.
    LocalCopy,
    /// In Rust, borrow the contents of a vector or a box before the loop.
    Reborrow,
    /// Declare a class `final`.
    Final {
        /// Its name.
        class: String,
    },
    /// Compile with `-fstrict-vtable-pointers`.
    StrictVtablePointers,
    /// Build a value where it is needed, and not in a variable that is then copied.
    InPlace,
    /// Refer to a value, and make no copy of it.
    Reference,
    /// Run memssa's passes. The source stays as it is.
    MemssaOpt,
}

/// Changes that together remove the access.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Remedy {
    /// The changes.
    pub changes: Vec<Change>,
    /// What to do, as a sentence.
    pub advice: String,
    /// What must be true of the program for that to be right. Empty if nothing.
    pub promise: String,
}

/// How much an access in a loop matters. Greater is hotter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Heat {
    /// It is not in the remainder or the fallback of a vectorised or unrolled loop.
    pub main_loop: bool,
    /// An estimate of how often it runs, from the branch weights in the IR if there are any.
    pub count: Option<u64>,
    /// No branch hint calls it unlikely.
    pub likely: bool,
    /// Without it, the loop has the shape that LLVM vectorises.
    pub blocks_vectorisation: bool,
    /// How many loops lie around it.
    pub depth: u32,
    /// The size of the innermost. In a small loop one access is a large share.
    pub instructions: Reverse<u32>,
}

/// The innermost loop around an access.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Loop {
    /// The branch that closes it, with the position of the loop's start.
    pub place: Arc<Place>,
    /// The loop's part of the profile, with its inner loops and without its callees.
    pub share: Option<Share>,
    /// How much the access matters.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub heat: Heat,
}

/// Why one access is still there.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Finding {
    /// What it does.
    pub action: Action,
    /// What it touches, as a source expression, if that can be told.
    pub subject: Option<String>,
    /// The question that is answered.
    pub situation: Situation,
    /// The subject and the situation, as a sentence.
    pub message: String,
    /// The access.
    pub place: Arc<Place>,
    /// How many instructions it stands for, all copies of one source position.
    pub copies: usize,
    /// Their part of the profile, in the function where it is greatest.
    pub share: Option<Share>,
    /// For a copy, its size if that is constant.
    pub bytes: Option<u64>,
    /// The loop around it.
    #[cfg_attr(feature = "serde", serde(rename = "loop"))]
    pub around: Option<Loop>,
    /// For a [`Situation::Repeated`] load, the access that had the value.
    pub earlier: Option<Arc<Place>>,
    /// What keeps it there.
    pub obstacles: Vec<Obstacle>,
    /// How many more instructions are in the way than were asked for.
    pub omitted: usize,
    /// Alternatives, each of which is enough.
    pub remedies: Vec<Remedy>,
    /// Its loop both loads and stores it.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) is_updated: bool,
    /// The loop throughout which it could be kept in a local variable.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) kept_in: Option<Identity>,
}
