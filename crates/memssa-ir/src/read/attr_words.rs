//! Every attribute that the reader knows, and how to read it.

use crate::keywords::Keywords;
use crate::{FnFlags, MemoryEffects, MemoryKind, ModRef, ParamFlags};

#[derive(Clone, Copy)]
pub(super) enum ParamWord {
    Flag(ParamFlags),
    /// A type follows in parentheses.
    Typed(ParamFlags),
    /// What follows in parentheses is decoded only when asked for.
    Deferred(ParamFlags),
    Align,
    Dereferenceable,
    Captures,
    NoCapture,
}

const ABI_ONLY: ParamWord = ParamWord::Flag(ParamFlags::empty());

pub(super) const PARAM_WORDS: &Keywords<ParamWord> = keyword_table! {
    b"noundef" => ParamWord::Flag(ParamFlags::NOUNDEF),
    b"nonnull" => ParamWord::Flag(ParamFlags::NONNULL),
    b"noalias" => ParamWord::Flag(ParamFlags::NOALIAS),
    b"readonly" => ParamWord::Flag(ParamFlags::READONLY),
    b"readnone" => ParamWord::Flag(ParamFlags::READNONE),
    b"writeonly" => ParamWord::Flag(ParamFlags::WRITEONLY),
    b"returned" => ParamWord::Flag(ParamFlags::RETURNED),
    b"nofree" => ParamWord::Flag(ParamFlags::NOFREE),
    b"writable" => ParamWord::Flag(ParamFlags::WRITABLE),
    b"dead_on_unwind" => ParamWord::Flag(ParamFlags::DEAD_ON_UNWIND),
    b"dead_on_return" => ParamWord::Flag(ParamFlags::DEAD_ON_RETURN),
    b"allocptr" => ParamWord::Flag(ParamFlags::ALLOCPTR),
    b"allocalign" => ParamWord::Flag(ParamFlags::ALLOCALIGN),
    b"immarg" => ParamWord::Flag(ParamFlags::IMMARG),
    b"swifterror" => ParamWord::Flag(ParamFlags::SWIFTERROR),
    b"nest" => ParamWord::Flag(ParamFlags::NEST),
    b"sret" => ParamWord::Typed(ParamFlags::SRET),
    b"byval" => ParamWord::Typed(ParamFlags::BYVAL),
    b"byref" => ParamWord::Typed(ParamFlags::BYREF),
    b"inalloca" => ParamWord::Typed(ParamFlags::INALLOCA),
    b"preallocated" => ParamWord::Typed(ParamFlags::PREALLOCATED),
    b"elementtype" => ParamWord::Typed(ParamFlags::ELEMENTTYPE),
    b"range" => ParamWord::Deferred(ParamFlags::RANGE),
    b"initializes" => ParamWord::Deferred(ParamFlags::INITIALIZES),
    b"dereferenceable_or_null" => ParamWord::Deferred(ParamFlags::DEREFERENCEABLE_OR_NULL),
    b"nofpclass" => ParamWord::Deferred(ParamFlags::NOFPCLASS),
    b"alignstack" => ParamWord::Deferred(ParamFlags::empty()),
    b"align" => ParamWord::Align,
    b"dereferenceable" => ParamWord::Dereferenceable,
    b"captures" => ParamWord::Captures,
    b"nocapture" => ParamWord::NoCapture,
    b"zeroext" | b"signext" | b"noext" | b"inreg" | b"swiftself" | b"swiftasync" => ABI_ONLY,
};

#[derive(Clone, Copy)]
pub(super) enum FnWord {
    Flag(FnFlags),
    /// A spelling from before `memory(...)`. Several of them intersect.
    OldMemory(MemoryEffects),
    Memory,
    AllocSize,
    AllocKind,
    UnwindTable,
    Preallocated,
    Align,
    IgnoredWithArgument,
}

const IGNORED: FnWord = FnWord::Flag(FnFlags::empty());
const SANITIZED: FnWord = FnWord::Flag(FnFlags::SANITIZED);
const ARGUMENTS: MemoryEffects = MemoryEffects::NONE.with(MemoryKind::Argument, ModRef::all());

const fn and_inaccessible(effects: MemoryEffects) -> FnWord {
    FnWord::OldMemory(effects.with(MemoryKind::Inaccessible, ModRef::all()))
}

pub(super) const FN_WORDS: &Keywords<FnWord> = keyword_table! {
    b"nounwind" => FnWord::Flag(FnFlags::NOUNWIND),
    b"willreturn" => FnWord::Flag(FnFlags::WILLRETURN),
    b"nosync" => FnWord::Flag(FnFlags::NOSYNC),
    b"nofree" => FnWord::Flag(FnFlags::NOFREE),
    b"nocallback" => FnWord::Flag(FnFlags::NOCALLBACK),
    b"noreturn" => FnWord::Flag(FnFlags::NORETURN),
    b"norecurse" => FnWord::Flag(FnFlags::NORECURSE),
    b"returns_twice" => FnWord::Flag(FnFlags::RETURNS_TWICE),
    b"convergent" => FnWord::Flag(FnFlags::CONVERGENT),
    b"speculatable" => FnWord::Flag(FnFlags::SPECULATABLE),
    b"mustprogress" => FnWord::Flag(FnFlags::MUSTPROGRESS),
    b"builtin" => FnWord::Flag(FnFlags::BUILTIN),
    b"nobuiltin" => FnWord::Flag(FnFlags::NOBUILTIN),
    b"optnone" => FnWord::Flag(FnFlags::OPTNONE),
    b"noinline" => FnWord::Flag(FnFlags::NOINLINE),
    b"naked" => FnWord::Flag(FnFlags::NAKED),
    b"cold" => FnWord::Flag(FnFlags::COLD),
    b"nomerge" => FnWord::Flag(FnFlags::NOMERGE),
    b"noduplicate" => FnWord::Flag(FnFlags::NODUPLICATE),
    b"strictfp" => FnWord::Flag(FnFlags::STRICTFP),
    b"presplitcoroutine" => FnWord::Flag(FnFlags::PRESPLITCOROUTINE),
    b"null_pointer_is_valid" => FnWord::Flag(FnFlags::NULL_POINTER_IS_VALID),
    b"readnone" => FnWord::OldMemory(MemoryEffects::NONE),
    b"readonly" => FnWord::OldMemory(MemoryEffects::everywhere(ModRef::READ)),
    b"writeonly" => FnWord::OldMemory(MemoryEffects::everywhere(ModRef::WRITE)),
    b"argmemonly" => FnWord::OldMemory(ARGUMENTS),
    b"inaccessiblememonly" => and_inaccessible(MemoryEffects::NONE),
    b"inaccessiblemem_or_argmemonly" => and_inaccessible(ARGUMENTS),
    b"memory" => FnWord::Memory,
    b"allocsize" => FnWord::AllocSize,
    b"allockind" => FnWord::AllocKind,
    b"uwtable" => FnWord::UnwindTable,
    b"preallocated" => FnWord::Preallocated,
    b"align" => FnWord::Align,
    b"vscale_range" | b"alignstack" => FnWord::IgnoredWithArgument,
    b"sanitize_address" | b"sanitize_thread" | b"sanitize_type" | b"sanitize_memory" => SANITIZED,
    b"sanitize_hwaddress" | b"sanitize_memtag" | b"sanitize_numerical_stability" => SANITIZED,
    b"sanitize_realtime" | b"sanitize_realtime_blocking" | b"sanitize_alloc_token" => SANITIZED,
    b"alwaysinline" | b"coro_elide_safe" | b"coro_only_destroy_when_complete" => IGNORED,
    b"disable_sanitizer_instrumentation" | b"fn_ret_thunk_extern" | b"hot" => IGNORED,
    b"hybrid_patchable" | b"inlinehint" | b"jumptable" | b"minsize" | b"nocf_check" => IGNORED,
    b"nocreateundeforpoison" | b"nodivergencesource" => IGNORED,
    b"noimplicitfloat" => FnWord::Flag(FnFlags::NOIMPLICITFLOAT),
    b"nonlazybind" | b"noprofile" | b"noredzone" | b"nosanitize_bounds" => IGNORED,
    b"nosanitize_coverage" | b"optdebug" | b"optforfuzzing" | b"optsize" | b"safestack" => IGNORED,
    b"shadowcallstack" | b"skipprofile" | b"speculative_load_hardening" => IGNORED,
    b"ssp" => FnWord::Flag(FnFlags::SSP),
    b"sspreq" | b"sspstrong" => IGNORED,
};

/// The words of `nofpclass` with their bits, in the order in which LLVM prints them.
pub(crate) const FLOAT_CLASSES: &[(u64, &str)] = numbered! { "":
    0x3ff all 0x3 nan 0x1 snan 0x2 qnan 0x204 inf 0x4 ninf 0x200 pinf 0x60 zero 0x20 nzero
    0x40 pzero 0x90 sub 0x10 nsub 0x80 psub 0x108 norm 0x8 nnorm 0x100 pnorm
};

/// The calling conventions that take no argument. None of them bears on memory.
pub(crate) const CONVENTIONS: &[(u16, &str)] = numbered! { "":
    0 ccc 8 fastcc 9 coldcc 10 ghccc 12 webkit_jscc 13 anyregcc 14 preserve_mostcc 15 preserve_allcc
    16 swiftcc 17 cxx_fast_tlscc 18 tailcc 19 cfguard_checkcc 20 swifttailcc 21 preserve_nonecc
    64 x86_stdcallcc 65 x86_fastcallcc 66 arm_apcscc 67 arm_aapcscc 68 arm_aapcs_vfpcc
    69 msp430_intrcc 70 x86_thiscallcc 71 ptx_kernel 72 ptx_device 75 spir_func 76 spir_kernel
    77 intel_ocl_bicc 78 x86_64_sysvcc 79 win64cc 80 x86_vectorcallcc 81 hhvmcc 82 hhvm_ccc
    83 x86_intrcc 84 avr_intrcc 85 avr_signalcc 87 amdgpu_vs 88 amdgpu_gs 89 amdgpu_ps 90 amdgpu_cs
    91 amdgpu_kernel 92 x86_regcallcc 93 amdgpu_hs 95 amdgpu_ls 96 amdgpu_es 97 aarch64_vector_pcs
    98 aarch64_sve_vector_pcs 100 amdgpu_gfx 102 aarch64_sme_preservemost_from_x0
    103 aarch64_sme_preservemost_from_x2 104 amdgpu_cs_chain 105 amdgpu_cs_chain_preserve
    106 m68k_rtdcc 107 graalcc 110 riscv_vector_cc 111 aarch64_sme_preservemost_from_x1
    124 amdgpu_gfx_whole_wave 125 cheriot_compartmentcallcc 126 cheriot_compartmentcalleecc
    127 cheriot_librarycallcc
};
