//! What is promised about a call: by its own attributes, its callee's, and the tables of builtins.

use memssa_ir as ir;
use memssa_ir::{
    CaptureParts, Captures, FnFlags, Linkage, MemoryEffects, ModRef, Module, ParamAttrs,
    ParamFlags, Type,
};

use crate::builtin::{Builtin, Parameter, Reach};
use crate::host::FunctionHost;
use crate::intrinsic::Intrinsic;
use crate::rules::Rules;

/// Functions that return twice, whether or not their declaration says so.
const SETJMP: [&[u8]; 7] =
    [b"setjmp", b"_setjmp", b"sigsetjmp", b"__sigsetjmp", b"_setjmpex", b"vfork", b"getcontext"];

/// What holds of every call to one function.
#[derive(Debug)]
pub(crate) struct Declaration {
    /// The memory that LLVM takes it to touch, which decides between def and use.
    pub memory: MemoryEffects,
    pub flags: FnFlags,
    pub intrinsic: Option<Intrinsic>,
    pub builtin: Option<Box<Builtin>>,
    pub is_library: bool,
}

impl Declaration {
    pub const UNKNOWN: Self = Self {
        memory: MemoryEffects::ANY,
        flags: FnFlags::empty(),
        intrinsic: None,
        builtin: None,
        is_library: false,
    };

    pub fn of_intrinsic(name: &[u8]) -> Option<Self> {
        let mut builtin = Builtin::intrinsic(name)?;
        let memory = builtin.memory;
        let intrinsic = Intrinsic::refine(&mut builtin);
        let flags = builtin.flags;
        Some(Self { memory, flags, intrinsic, builtin: Some(builtin.into()), is_library: false })
    }

    pub fn of_global(module: &Module<'_>, global: ir::Global, rules: Rules) -> Self {
        let (data, Some(signature)) = (&module[global], module.signature(global)) else {
            return Self::UNKNOWN;
        };
        let name = data.name.bytes();
        let mut declared =
            Self { memory: data.attrs.memory, flags: data.attrs.flags, ..Self::UNKNOWN };
        if data.definition.is_some() && data.linkage != Linkage::AvailableExternally {
            return declared;
        }
        if SETJMP.contains(&name) {
            declared.flags |= FnFlags::RETURNS_TWICE;
        }
        Self::of_intrinsic(name).unwrap_or_else(|| {
            let builtin = Builtin::library(name).filter(|builtin| {
                rules.contains(Rules::LIBRARY) && fits(module, builtin, signature.params)
            });
            Self { is_library: builtin.is_some(), builtin: builtin.map(Box::new), ..declared }
        })
    }
}

/// Whether a function with these parameters can be the one that the C library has.
fn fits(module: &Module<'_>, builtin: &Builtin, types: &[Type]) -> bool {
    builtin.parameters.len() == types.len()
        && builtin.parameters.iter().zip(types).all(|(parameter, &ty)| {
            let wants_pointer = parameter.keeps_none || parameter.access != ModRef::all();
            wants_pointer == module.types().is_pointer(ty)
        })
}

/// One call, with all that is promised about it.
#[derive(Clone, Copy)]
pub(crate) struct CallSite<'h> {
    pub call: ir::Call<'h>,
    pub declaration: &'h Declaration,
    pub builtin: Option<&'h Builtin>,
    /// The callee, if it is a function that is called at its own type.
    pub direct: Option<ir::Global>,
    declared_result: ParamFlags,
    declared_parameters: &'h [ParamAttrs],
}

/// All that is promised about one argument.
#[derive(Clone, Copy)]
pub(crate) struct Argument {
    pub access: ModRef,
    pub captures: Captures,
    pub reach: Reach,
    /// The type that is copied, if the callee gets a copy.
    pub by_value: Option<Type>,
}

/// How the result of a call derives from an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Derived {
    Same,
    Within,
}

impl CallSite<'_> {
    pub fn flags(&self) -> FnFlags {
        let known = self.builtin.map_or(FnFlags::empty(), |builtin| builtin.flags);
        self.call.attrs().flags | self.declaration.flags | known
    }

    /// It is a builtin that runs none of the program's code.
    pub fn is_leaf(&self) -> bool {
        self.builtin.is_some_and(|builtin| builtin.flags.contains(FnFlags::NOCALLBACK))
    }

    pub fn returns_fresh_memory(&self) -> bool {
        (self.call.result_attrs().flags | self.declared_result).contains(ParamFlags::NOALIAS)
            || self.builtin.is_some_and(|builtin| builtin.allocates)
    }

    #[inline]
    fn known(&self, position: usize) -> &Parameter {
        let known = self.builtin.and_then(|builtin| builtin.parameters.get(position));
        known.unwrap_or(&Parameter::UNKNOWN)
    }

    #[inline]
    fn attributes(&self, position: usize) -> [&ParamAttrs; 2] {
        let own = &self.call.arg_attrs()[position];
        [own, self.declared_parameters.get(position).unwrap_or(own)]
    }

    #[inline]
    pub fn argument(&self, position: usize) -> Argument {
        let (known, [own, declared]) = (self.known(position), self.attributes(position));
        let flags = own.flags | declared.flags;
        let mut access = known.access;
        if flags.intersects(ParamFlags::READNONE | ParamFlags::READONLY) {
            access -= ModRef::WRITE;
        }
        if flags.intersects(ParamFlags::READNONE | ParamFlags::WRITEONLY) {
            access -= ModRef::READ;
        }
        let by_value = flags
            .contains(ParamFlags::BYVAL)
            .then(|| own.pointee().or(declared.pointee()))
            .flatten();
        let kept = match known.keeps_none || by_value.is_some() {
            true => CaptureParts::empty(),
            false => CaptureParts::all(),
        };
        let captures = Captures {
            returned: own.captures.returned & declared.captures.returned & kept,
            other: own.captures.other & declared.captures.other & kept,
        };
        Argument { access, captures, reach: known.reach, by_value }
    }

    /// The position of the argument that the result derives from.
    pub fn result_source(&self) -> Option<(usize, Derived)> {
        (0..self.call.args().len()).find_map(|position| {
            let (known, [own, declared]) = (self.known(position), self.attributes(position));
            let flags = own.flags | declared.flags;
            if known.returned || flags.contains(ParamFlags::RETURNED) {
                (!flags.contains(ParamFlags::BYVAL)).then_some((position, Derived::Same))
            } else {
                known.holds_result.then_some((position, Derived::Within))
            }
        })
    }
}

impl FunctionHost<'_, '_> {
    /// Which intrinsic `inst` calls, if it is one of those with a special meaning.
    #[inline]
    pub fn intrinsic(&self, inst: ir::Inst) -> Option<Intrinsic> {
        self.context.declaration(self.function().call(inst)?.callee()).intrinsic
    }

    /// The function attributes that hold of a call: its own, its callee's, and those of the
    /// intrinsic or library function that it is. None for other instructions.
    pub fn call_flags(&self, inst: ir::Inst) -> FnFlags {
        self.function().call(inst).map_or(FnFlags::empty(), |call| self.call_site(call).flags())
    }

    /// The name of the C library function that `inst` is known to call.
    pub fn library_function(&self, inst: ir::Inst) -> Option<&'static str> {
        let site = self.call_site(self.function().call(inst)?);
        site.builtin.filter(|_| site.declaration.is_library).map(|builtin| builtin.name)
    }

    #[inline]
    pub(crate) fn call_site<'h>(&'h self, call: ir::Call<'h>) -> CallSite<'h> {
        let declaration = self.context.declaration(call.callee());
        let direct = call.direct_callee(self.module);
        let builtin = declaration.builtin.as_deref().filter(|builtin| {
            !declaration.is_library
                || direct.is_some() && self.may_be_builtin(call, declaration, builtin)
        });
        let is_intrinsic = builtin.is_some() && !declaration.is_library;
        let signature =
            direct.filter(|_| !is_intrinsic).and_then(|callee| self.module.signature(callee));
        CallSite {
            call,
            declaration,
            builtin,
            direct,
            declared_result: signature.map_or(ParamFlags::empty(), |it| it.result_attrs.flags),
            declared_parameters: signature.map_or(&[], |it| it.param_attrs),
        }
    }

    fn may_be_builtin(&self, call: ir::Call<'_>, callee: &Declaration, builtin: &Builtin) -> bool {
        let flags = call.attrs().flags | callee.flags;
        let is_banned = || {
            let attrs = self.module.string_attrs(&self.module[self.function().global()].attrs);
            let name = Some(builtin.name.as_bytes());
            attrs.iter().any(|(key, _)| key.bytes().strip_prefix(b"no-builtin-") == name)
        };
        !(flags & (FnFlags::BUILTIN | FnFlags::NOBUILTIN) == FnFlags::NOBUILTIN
            || self.flags.contains(FnFlags::NO_BUILTINS)
            || self.flags.contains(FnFlags::SOME_NO_BUILTIN) && is_banned())
    }

    /// What the operand bundles of `call` add to all that its callee does.
    #[inline]
    pub(crate) fn bundle_access(&self, call: ir::Call<'_>) -> ModRef {
        call.bundles(self.module).map(bundle_access).collect()
    }
}

pub(crate) fn bundle_access(bundle: ir::Bundle<'_>) -> ModRef {
    match &*bundle.tag.bytes() {
        b"ptrauth" | b"kcfi" | b"convergencectrl" | b"deactivation-symbol" => ModRef::empty(),
        b"deopt" | b"funclet" => ModRef::READ,
        _ => ModRef::all(),
    }
}
