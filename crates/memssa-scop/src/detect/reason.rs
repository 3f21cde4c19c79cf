//! Why a region is no SCoP.

use std::fmt;

use memssa_ir::Inst;

/// Why a region is rejected, or dismissed after its detection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// The kind of obstacle.
    pub reason: Reason,
    /// The instruction to blame, if there is one.
    pub at: Option<Inst>,
}

macro_rules! reasons {
    ($($name:ident = $text:literal,)*) => {
        /// A kind of obstacle. It displays as a phrase for people.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reason {
            $(#[doc = concat!("Displayed as \"", $text, "\".")] $name,)*
        }

        impl fmt::Display for Reason {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$name => $text,)*
                })
            }
        }
    };
}

reasons! {
    Skipped = "the function is marked optnone, as all are at -O0, or polly.skip.fn",
    FunctionEntry = "the region starts at the function's entry block",
    IndirectEntry = "the region is entered by an indirect branch",
    UnreachableExit = "the region ends in a block that cannot be left",
    Irreducible = "a cycle has several entries",
    TooLarge = "the region has more than 4096 blocks or 32 levels of loops",
    PartialLoop = "only some back edges of a loop are in the region",
    EndlessLoop = "a loop has no exit",
    SeveralExits = "a loop exits to several blocks",
    LoopBound = "a loop bound is not affine",
    Terminator = "control leaves by something other than a branch or a switch",
    UndefinedCondition = "a branch depends on undef",
    Condition = "a condition around a loop is not affine",
    PointerComparison = "pointers that may alias are compared",
    NeedsHoisting = "a bound, subscript or base pointer is loaded in the region, and load hoisting is off",
    Call = "a call may touch memory or not return",
    Alloca = "the region allocates on the stack",
    Instruction = "an instruction is atomic, volatile or handles exceptions",
    ErrorValue = "a value comes from a block that is assumed not to run",
    BasePointer = "a base pointer changes in the region or is made from an integer",
    Subscript = "a subscript is not affine",
    Alias = "arrays may overlap, and a base pointer is not known before the region",
    Unprofitable = "there is too little to optimise",
    ErrorBlock = "no choice of parameters avoids a call that may touch memory or not return",
    Assumptions = "no choice of parameters keeps all subscripts in bounds, all integers in range and all loops finite",
    Shapes = "one array is accessed with different shapes",
    TooComplex = "the conditions or the overlap checks are too complex",
    VariantLoad = "a loaded bound, subscript or base pointer may change in the region",
    NoEffect = "no statement that runs writes anything",
}

impl Reason {
    pub(crate) fn at(self, inst: impl Into<Option<Inst>>) -> Rejection {
        Rejection { reason: self, at: inst.into() }
    }

    /// Fails for this reason unless `holds`.
    pub(crate) fn unless(
        self,
        holds: bool,
        inst: impl Into<Option<Inst>>,
    ) -> Result<(), Rejection> {
        if holds { Ok(()) } else { Err(self.at(inst)) }
    }
}
