//! What is promised about one call: by its own attributes and bundles, and by its callee.

use memssa_ir as ir;
use memssa_ir::{FnFlags, ModRef, ParamFlags};

use crate::builtin::Parameter;
use crate::declaration::Declaration;
use crate::host::FunctionHost;
use crate::intrinsic::Intrinsic;

/// One call, with all that is promised about it.
#[derive(Clone, Copy)]
pub(crate) struct CallSite<'h> {
    pub call: ir::Call<'h>,
    pub declaration: &'h Declaration,
    /// The callee, if it is a function that is called at its own type.
    pub direct: Option<ir::Global>,
    parameters: &'h [Parameter],
}

/// How the result of a call derives from an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Derived {
    Same,
    Within,
}

impl CallSite<'_> {
    #[inline]
    pub fn flags(&self) -> FnFlags {
        self.call.attrs().flags | self.declaration.flags
    }

    #[inline]
    pub fn returns_fresh_memory(&self) -> bool {
        self.declaration.returns_fresh_memory
            || self.call.result_attrs().flags.contains(ParamFlags::NOALIAS)
    }

    #[inline(always)]
    pub fn argument(&self, position: usize) -> Parameter {
        self.parameters
            .get(position)
            .unwrap_or(&Parameter::UNKNOWN)
            .with(&self.call.arg_attrs()[position])
    }

    /// The position of the argument that the result derives from.
    pub fn result_source(&self) -> Option<(usize, Derived)> {
        self.call.arg_attrs().iter().enumerate().find_map(|(position, attrs)| {
            let known = self.parameters.get(position).unwrap_or(&Parameter::UNKNOWN);
            if known.returned || attrs.flags.contains(ParamFlags::RETURNED) {
                self.argument(position).returned.then_some((position, Derived::Same))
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
        let call = self.function().call(inst)?;
        self.context.declaration(call.callee()).as_library.as_ref()?;
        self.call_site(call).declaration.builtin
    }

    #[inline(always)]
    pub(crate) fn call_site<'h>(&'h self, call: ir::Call<'h>) -> CallSite<'h> {
        let callee = call.callee();
        let declared = match self.context.declaration(callee) {
            Declaration { intrinsic: Some(kind), .. } if !self.has_pointers(*kind, call) => {
                const { &Declaration::UNKNOWN }
            }
            declared => declared,
        };
        let fits = declared.ty.is_none_or(|ty| ty == call.function_type());
        let library =
            declared.as_library.as_deref().filter(|library| fits && self.may_be(library, call));
        let declaration = library.unwrap_or(declared);
        let direct = callee.as_global().filter(|_| fits && declared.ty.is_some());
        CallSite {
            call,
            declaration,
            direct,
            parameters: if fits { &declaration.parameters } else { &[] },
        }
    }

    /// Whether `call` has pointers where `intrinsic` accesses memory. The reader does not check it.
    fn has_pointers(&self, intrinsic: Intrinsic, call: ir::Call<'_>) -> bool {
        match (intrinsic, call.args()) {
            (Intrinsic::Memcpy | Intrinsic::Memmove, &[to, from, ..]) => {
                self.is_pointer(to) && self.is_pointer(from)
            }
            (Intrinsic::Memset, &[pointer, ..])
            | (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, &[.., pointer]) => {
                self.is_pointer(pointer)
            }
            _ => true,
        }
    }

    fn may_be(&self, library: &Declaration, call: ir::Call<'_>) -> bool {
        let flags = call.attrs().flags | library.flags;
        let is_banned = || {
            let attrs = self.module.string_attrs(&self.module[self.function().global()].attrs);
            let name = library.builtin.map(str::as_bytes);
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

#[cold]
pub(crate) fn bundle_access(bundle: ir::Bundle<'_>) -> ModRef {
    match &*bundle.tag.bytes() {
        b"ptrauth" | b"kcfi" | b"convergencectrl" | b"deactivation-symbol" => ModRef::empty(),
        b"deopt" | b"funclet" => ModRef::READ,
        _ => ModRef::all(),
    }
}
