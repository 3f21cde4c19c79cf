//! A view of `call`, `invoke` and `callbr`.

use std::ops::Range;

use crate::module::part;
use crate::{
    Constant, Escaped, FnAttrs, Function, Global, GlobalKind, Inst, Module, ParamAttrs, Span, Type,
    Value,
};

#[derive(Clone, Debug)]
pub(crate) struct CallData {
    pub function_type: Type,
    pub attrs: FnAttrs,
    /// In the function's table: the result, then each argument.
    pub param_attrs: Range<u32>,
    pub bundles: Range<u32>,
    /// The position of the callee among the operands.
    pub callee: u32,
    /// The number of the calling convention. Only bitcode gives it, since text is copied.
    pub convention: u16,
}

#[derive(Clone, Debug)]
pub(crate) struct BundleData {
    pub tag: Span,
    /// Positions among the call's operands.
    pub operands: Range<u32>,
}

/// A call site. Its attributes are those written at the site; the callee has its own.
#[derive(Clone, Copy)]
pub struct Call<'f> {
    function: &'f Function,
    pub(crate) data: &'f CallData,
    pub(crate) operands: &'f [Value],
}

/// An operand bundle.
#[derive(Clone, Copy, Debug)]
pub struct Bundle<'f> {
    /// Its tag, such as `deopt`.
    pub tag: Escaped<'f>,
    /// Its operands.
    pub operands: &'f [Value],
}

impl Function {
    /// The call site that `inst` is, if it is one.
    #[inline]
    pub fn call(&self, inst: Inst) -> Option<Call<'_>> {
        self[inst].opcode.is_call().then(|| Call {
            function: self,
            data: &self.calls[self[inst].extra.0 as usize],
            operands: self.operands(inst),
        })
    }
}

impl<'f> Call<'f> {
    /// What is called: any pointer, inline assembly or an undeclared intrinsic.
    #[inline]
    pub fn callee(self) -> Value {
        self.operands[self.data.callee as usize]
    }

    /// The callee, if it is a function of the module and is called at its own type.
    #[inline]
    pub fn direct_callee(self, module: &Module<'_>) -> Option<Global> {
        self.callee().as_global().filter(|&callee| {
            module[callee].kind == GlobalKind::Function
                && module[callee].value_type == self.data.function_type
        })
    }

    /// The name of the callee, if it is a global or an undeclared intrinsic.
    pub fn callee_name<'m>(self, module: &'m Module<'_>) -> Option<&'m [u8]> {
        match (self.callee().as_global(), module.constant(self.callee())) {
            (Some(global), _) => Some(module[global].name.bytes()),
            (_, Some(Constant::Intrinsic(name))) => Some(name),
            _ => None,
        }
    }

    /// The type at which the callee is called.
    #[inline]
    pub fn function_type(self) -> Type {
        self.data.function_type
    }

    /// The arguments, which are the first operands.
    #[inline]
    pub fn args(self) -> &'f [Value] {
        &self.operands[..self.data.param_attrs.len() - 1]
    }

    /// The function attributes.
    #[inline]
    pub fn attrs(self) -> &'f FnAttrs {
        &self.data.attrs
    }

    /// The attributes of the result.
    #[inline]
    pub fn result_attrs(self) -> &'f ParamAttrs {
        &self.function.call_attrs[self.data.param_attrs.start as usize]
    }

    /// The attributes of each argument.
    #[inline]
    pub fn arg_attrs(self) -> &'f [ParamAttrs] {
        &part(&self.function.call_attrs, &self.data.param_attrs)[1..]
    }

    /// The operand bundles.
    #[inline]
    pub fn bundles(
        self,
        module: &'f Module<'_>,
    ) -> impl ExactSizeIterator<Item = Bundle<'f>> + use<'f> {
        let text = module.text;
        part(&self.function.bundles, &self.data.bundles).iter().map(move |bundle| Bundle {
            tag: Escaped(&text[bundle.tag.range()]),
            operands: part(self.operands, &bundle.operands),
        })
    }
}
