//! Opcodes, and the words that qualify them.

use bitflags::bitflags;

use crate::keywords::Keywords;

keywords! {
    /// What an instruction or constant expression does.
    ///
    /// | Opcode | Operands |
    /// |---|---|
    /// | `Load`, `VaArg` | pointer |
    /// | `Store` | value, pointer |
    /// | `AtomicRmw` | pointer, value |
    /// | `CmpXchg` | pointer, expected, new |
    /// | `Alloca` | element count (`i32 1` if not written) |
    /// | `GetElementPtr` | base, indices |
    /// | `Phi` | value, block, value, block, ... |
    /// | `ExtractValue`, `InsertValue` | aggregate, the value to insert, indices as `i64` constants |
    /// | `Call`, `Invoke`, `CallBr` | arguments, bundle operands, callee, successors |
    /// | `Br` | the condition if any, successors |
    /// | `Switch` | condition, each case's value, default block, each case's block |
    /// | `CatchSwitch` | parent pad, the unwind block if any, handlers |
    /// | `LandingPad` | clauses |
    /// | others | as written |
    pub enum Opcode {
        Ret = b"ret",
        Br = b"br",
        Switch = b"switch",
        IndirectBr = b"indirectbr",
        Invoke = b"invoke",
        CallBr = b"callbr",
        Resume = b"resume",
        CatchSwitch = b"catchswitch",
        CatchRet = b"catchret",
        CleanupRet = b"cleanupret",
        Unreachable = b"unreachable",
        Add = b"add",
        Sub = b"sub",
        Mul = b"mul",
        UDiv = b"udiv",
        SDiv = b"sdiv",
        URem = b"urem",
        SRem = b"srem",
        Shl = b"shl",
        LShr = b"lshr",
        AShr = b"ashr",
        And = b"and",
        Or = b"or",
        Xor = b"xor",
        FAdd = b"fadd",
        FSub = b"fsub",
        FMul = b"fmul",
        FDiv = b"fdiv",
        FRem = b"frem",
        Trunc = b"trunc",
        ZExt = b"zext",
        SExt = b"sext",
        FpTrunc = b"fptrunc",
        FpExt = b"fpext",
        FpToUi = b"fptoui",
        FpToSi = b"fptosi",
        UiToFp = b"uitofp",
        SiToFp = b"sitofp",
        PtrToInt = b"ptrtoint",
        PtrToAddr = b"ptrtoaddr",
        IntToPtr = b"inttoptr",
        BitCast = b"bitcast",
        AddrSpaceCast = b"addrspacecast",
        FNeg = b"fneg",
        Alloca = b"alloca",
        Load = b"load",
        Store = b"store",
        Fence = b"fence",
        CmpXchg = b"cmpxchg",
        AtomicRmw = b"atomicrmw",
        GetElementPtr = b"getelementptr",
        ICmp = b"icmp",
        FCmp = b"fcmp",
        Phi = b"phi",
        Select = b"select",
        Freeze = b"freeze",
        Call = b"call",
        VaArg = b"va_arg",
        ExtractElement = b"extractelement",
        InsertElement = b"insertelement",
        ShuffleVector = b"shufflevector",
        ExtractValue = b"extractvalue",
        InsertValue = b"insertvalue",
        LandingPad = b"landingpad",
        CatchPad = b"catchpad",
        CleanupPad = b"cleanuppad",
    }
}

impl Opcode {
    #[inline]
    fn is_between(self, first: Self, last: Self) -> bool {
        (first as u8..=last as u8).contains(&(self as u8))
    }

    #[inline]
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        let word = Self::WORDS.word(self as usize);
        let end = out.len() + word.text.len();
        // A copy of fixed length needs no call.
        out.extend_from_slice(&word.head.to_le_bytes());
        out.truncate(end);
    }

    /// Whether it ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        self.is_between(Self::Ret, Self::Unreachable)
    }

    /// Whether it is arithmetic or logic on two operands of the result's type.
    #[inline]
    pub fn is_binary(self) -> bool {
        self.is_between(Self::Add, Self::FRem)
    }

    /// Whether it converts its one operand to another type.
    #[inline]
    pub fn is_cast(self) -> bool {
        self.is_between(Self::Trunc, Self::AddrSpaceCast)
    }

    /// Whether it is `call`, `invoke` or `callbr`.
    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Invoke | Self::CallBr)
    }

    /// Whether it receives an exception, and so must come first after its block's phis.
    #[inline]
    pub fn is_pad(self) -> bool {
        matches!(self, Self::LandingPad | Self::CatchPad | Self::CleanupPad | Self::CatchSwitch)
    }
}

bitflags! {
    /// The optional words of an instruction or constant expression.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        /// `nuw`.
        const NUW = 1 << 0;
        /// `nsw`.
        const NSW = 1 << 1;
        /// `exact`.
        const EXACT = 1 << 2;
        /// `disjoint`.
        const DISJOINT = 1 << 3;
        /// `nneg`.
        const NNEG = 1 << 4;
        /// `samesign`.
        const SAMESIGN = 1 << 5;
        /// `inbounds`.
        const INBOUNDS = 1 << 6;
        /// `nusw`, which `inbounds` implies.
        const NUSW = 1 << 7;
        /// `reassoc`.
        const REASSOC = 1 << 8;
        /// `nnan`.
        const NNAN = 1 << 9;
        /// `ninf`.
        const NINF = 1 << 10;
        /// `nsz`.
        const NSZ = 1 << 11;
        /// `arcp`.
        const ARCP = 1 << 12;
        /// `contract`.
        const CONTRACT = 1 << 13;
        /// `afn`.
        const AFN = 1 << 14;
        /// `volatile`.
        const VOLATILE = 1 << 15;
        /// `weak`.
        const WEAK = 1 << 16;
        /// `inalloca`.
        const INALLOCA = 1 << 17;
        /// `swifterror`.
        const SWIFTERROR = 1 << 18;
        /// `cleanup`.
        const CLEANUP = 1 << 19;
        /// `tail`.
        const TAIL = 1 << 20;
        /// `musttail`.
        const MUSTTAIL = 1 << 21;
        /// `notail`.
        const NOTAIL = 1 << 22;
        /// `syncscope("singlethread")`.
        const SINGLE_THREAD = 1 << 23;
        /// Any other `syncscope`: see [`Function::sync_scope`](crate::Function::sync_scope).
        const TARGET_SCOPE = 1 << 24;
        /// `unwind to caller`.
        const UNWINDS_TO_CALLER = 1 << 25;
    }
}

impl Flags {
    /// `fast`: all the fast-math flags.
    pub const FAST: Self = Self::from_bits_retain(0x7f00);
    /// The flags that promise something of the operands, and can always be dropped.
    pub const PROMISES: Self = Self::from_bits_retain(0x7fff);

    pub(crate) const WORDS: &Keywords<Self> = keyword_table! {
        b"inbounds" => Self::INBOUNDS.union(Self::NUSW),
        b"nusw" => Self::NUSW,
        b"nuw" => Self::NUW,
        b"nsw" => Self::NSW,
        b"nneg" => Self::NNEG,
        b"disjoint" => Self::DISJOINT,
        b"exact" => Self::EXACT,
        b"samesign" => Self::SAMESIGN,
        b"fast" => Self::FAST,
        b"reassoc" => Self::REASSOC,
        b"nnan" => Self::NNAN,
        b"ninf" => Self::NINF,
        b"nsz" => Self::NSZ,
        b"arcp" => Self::ARCP,
        b"contract" => Self::CONTRACT,
        b"afn" => Self::AFN,
    };

    /// The words that spell the promises among these flags.
    pub(crate) fn promises(self) -> impl Iterator<Item = &'static [u8]> {
        let (mut left, mut words) = (self & Self::PROMISES, Self::WORDS.iter());
        std::iter::from_fn(move || {
            let (word, flags) =
                (!left.is_empty()).then(|| words.find(|it| left.contains(it.1)))??;
            left -= flags;
            Some(word)
        })
    }
}

keywords! {
    /// The ordering of an atomic access or fence.
    pub enum Ordering {
        Unordered = b"unordered",
        Monotonic = b"monotonic",
        Acquire = b"acquire",
        Release = b"release",
        AcqRel = b"acq_rel",
        SeqCst = b"seq_cst",
    }
}

impl Ordering {
    /// Whether it is `acquire` or stronger.
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    /// Whether it is `release` or stronger.
    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }
}

keywords! {
    /// The test of an `icmp` or `fcmp`. In an `fcmp`, the `u` of `Ugt` and its kin means unordered.
    pub enum Predicate {
        Eq = b"eq",
        Ne = b"ne",
        Sgt = b"sgt",
        Sge = b"sge",
        Slt = b"slt",
        Sle = b"sle",
        Ugt = b"ugt",
        Uge = b"uge",
        Ult = b"ult",
        Ule = b"ule",
        False = b"false",
        Oeq = b"oeq",
        Ogt = b"ogt",
        Oge = b"oge",
        Olt = b"olt",
        Ole = b"ole",
        One = b"one",
        Ord = b"ord",
        Ueq = b"ueq",
        Une = b"une",
        Uno = b"uno",
        True = b"true",
    }
}

keywords! {
    /// The operation of an `atomicrmw`.
    pub enum RmwOp {
        Xchg = b"xchg",
        Add = b"add",
        Sub = b"sub",
        And = b"and",
        Nand = b"nand",
        Or = b"or",
        Xor = b"xor",
        Max = b"max",
        Min = b"min",
        UMax = b"umax",
        UMin = b"umin",
        FAdd = b"fadd",
        FSub = b"fsub",
        FMax = b"fmax",
        FMin = b"fmin",
        FMaximum = b"fmaximum",
        FMinimum = b"fminimum",
        UIncWrap = b"uinc_wrap",
        UDecWrap = b"udec_wrap",
        USubCond = b"usub_cond",
        USubSat = b"usub_sat",
    }
}
