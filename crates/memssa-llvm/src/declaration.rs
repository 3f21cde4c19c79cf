//! What holds of every call to one function: its attributes and the tables of builtins, merged once.

use memssa_ir as ir;
use memssa_ir::{Captures, FnFlags, Linkage, MemoryEffects, ModRef, ParamAttrs, ParamFlags, Type};

use crate::builtin::{Builtin, Parameter};
use crate::context::Context;
use crate::intrinsic::Intrinsic;
use crate::rules::Rules;

/// Functions that return twice, whether or not their declaration says so.
const SETJMP: [&[u8]; 7] =
    [b"setjmp", b"_setjmp", b"sigsetjmp", b"__sigsetjmp", b"_setjmpex", b"vfork", b"getcontext"];

/// The functions that a program defines to replace the C library's allocator.
pub(crate) const ALLOCATOR: [&[u8]; 6] =
    [b"malloc", b"calloc", b"realloc", b"free", b"aligned_alloc", b"memalign"];

#[derive(Debug)]
pub(crate) struct Declaration {
    /// The memory that LLVM takes it to touch, which decides between def and use.
    pub declared_memory: MemoryEffects,
    /// The memory that it does touch.
    pub memory: MemoryEffects,
    pub flags: FnFlags,
    pub intrinsic: Option<Intrinsic>,
    /// Its name in the tables of builtins.
    pub builtin: Option<&'static str>,
    /// It is a builtin that runs none of the program's code.
    pub is_leaf: bool,
    pub returns_fresh_memory: bool,
    /// The type at which a function of the module must be called for `parameters` to hold.
    pub ty: Option<Type>,
    pub parameters: Vec<Parameter>,
    /// What holds instead where it may be taken for the C library's function of its name.
    pub as_library: Option<Box<Self>>,
}

impl Declaration {
    pub const UNKNOWN: Self = Self {
        declared_memory: MemoryEffects::ANY,
        memory: MemoryEffects::ANY,
        flags: FnFlags::empty(),
        intrinsic: None,
        builtin: None,
        is_leaf: false,
        returns_fresh_memory: false,
        ty: None,
        parameters: Vec::new(),
        as_library: None,
    };

    pub fn of_intrinsic(name: &[u8]) -> Option<Self> {
        let mut builtin = Builtin::intrinsic(name)?;
        let declared_memory = builtin.memory;
        let intrinsic = Intrinsic::refine(&mut builtin);
        Some(Self { declared_memory, intrinsic, ..Self::of_builtin(builtin) })
    }

    fn of_builtin(builtin: Builtin) -> Self {
        Self {
            memory: builtin.memory,
            flags: builtin.flags,
            builtin: Some(builtin.name),
            is_leaf: builtin.flags.contains(FnFlags::NOCALLBACK),
            returns_fresh_memory: builtin.allocates,
            parameters: builtin.parameters,
            ..Self::UNKNOWN
        }
    }

    pub fn of_global(context: &Context<'_, '_>, global: ir::Global) -> Self {
        let module = context.module();
        let (data, Some(signature)) = (&module[global], module.signature(global)) else {
            return Self::UNKNOWN;
        };
        let with_attributes = |mut known: Self| {
            known.parameters.resize(signature.params.len(), Parameter::UNKNOWN);
            for (parameter, attrs) in known.parameters.iter_mut().zip(signature.param_attrs) {
                *parameter = parameter.with(attrs);
            }
            known.returns_fresh_memory |=
                signature.result_attrs.flags.contains(ParamFlags::NOALIAS);
            Self {
                declared_memory: data.attrs.memory,
                memory: known.memory & data.attrs.memory,
                flags: known.flags | data.attrs.flags,
                ty: Some(data.value_type),
                ..known
            }
        };
        if data.definition.is_some() && data.linkage != Linkage::AvailableExternally {
            return with_attributes(Self::UNKNOWN);
        }
        let name = data.name.bytes();
        if let Some(intrinsic) = Self::of_intrinsic(name) {
            return Self { ty: Some(data.value_type), ..intrinsic };
        }
        let library = Builtin::library(name).filter(|builtin| {
            context.rules().contains(Rules::LIBRARY)
                && context.binding(global).is_none_or(|binding| !binding.is_defined)
                && !data.flags.contains(ir::GlobalFlags::OTHER_CONVENTION)
                && builtin.is_declared_by(module, &signature)
                && !calls_own_allocator(context, builtin)
        });
        with_attributes(Self {
            flags: if SETJMP.contains(&name) { FnFlags::RETURNS_TWICE } else { FnFlags::empty() },
            as_library: library.map(|builtin| with_attributes(Self::of_builtin(builtin)).into()),
            ..Self::UNKNOWN
        })
    }
}

/// Whether `builtin` allocates or frees, and may do so through a function that the summaries cover.
fn calls_own_allocator(context: &Context<'_, '_>, builtin: &Builtin) -> bool {
    let module = context.module();
    let is_defined = |name: &&[u8]| {
        let data = module.find_global(name).map(|global| &module[global]);
        data.is_some_and(|data| data.definition.is_some() && !data.linkage.is_local())
    };
    (builtin.allocates || builtin.name == "free")
        && context
            .bindings
            .as_ref()
            .map_or_else(|| ALLOCATOR.iter().any(is_defined), |it| it.has_allocator)
}

impl Parameter {
    /// These promises together with those of `attrs`.
    #[inline]
    pub fn with(mut self, attrs: &ParamAttrs) -> Self {
        let flags = attrs.flags;
        self.captures.returned &= attrs.captures.returned;
        self.captures.other &= attrs.captures.other;
        let promises = ParamFlags::READNONE | ParamFlags::READONLY | ParamFlags::WRITEONLY;
        if !flags.intersects(promises | ParamFlags::BYVAL | ParamFlags::RETURNED) {
            return self;
        }
        if flags.intersects(ParamFlags::READNONE | ParamFlags::READONLY) {
            self.access -= ModRef::WRITE;
        }
        if flags.intersects(ParamFlags::READNONE | ParamFlags::WRITEONLY) {
            self.access -= ModRef::READ;
        }
        if flags.contains(ParamFlags::BYVAL) {
            self.by_value = attrs.pointee();
        }
        if self.by_value.is_some() {
            self.captures = Captures::NONE;
        }
        self.returned |= flags.contains(ParamFlags::RETURNED) && self.by_value.is_none();
        self
    }
}
