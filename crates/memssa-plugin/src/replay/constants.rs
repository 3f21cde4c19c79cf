//! LLVM's handles for types and constants. Simple ones are made, and others are found in the module.

use hashbrown::HashMap;
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef, LLVMTypeRef, LLVMValueRef};
use memssa_ir::{Constant, Module, Type, TypeKind, Value};

use crate::handles;

/// Every handle in here belongs to `context`. Nothing that a replay does frees one.
pub(crate) struct Constants<'m, 'a> {
    pub module: &'m Module<'a>,
    pub context: LLVMContextRef,
    pub globals: Vec<LLVMValueRef>,
    types: HashMap<Type, LLVMTypeRef>,
    values: HashMap<Value, LLVMValueRef>,
    knows_initializers: bool,
}

impl<'m, 'a> Constants<'m, 'a> {
    /// # Safety
    /// `module` was read from `handle`, which outlives the result.
    pub unsafe fn new(handle: LLVMModuleRef, module: &'m Module<'a>) -> Self {
        // SAFETY: The caller vouches for both.
        let (context, globals) =
            unsafe { (LLVMGetModuleContext(handle), handles::globals(handle, module)) };
        let (types, values) = (HashMap::new(), HashMap::new());
        Self { module, context, globals, types, values, knows_initializers: false }
    }

    /// Remembers the handle of `ty`, and those of `value` and its elements if it is a constant.
    ///
    /// # Safety
    /// `handle` is LLVM's for `value`, whose type is `ty`.
    pub(super) unsafe fn learn(&mut self, value: Value, ty: Type, handle: LLVMValueRef) {
        let (mut next, mut stack) = (Some((value, ty, handle)), Vec::new());
        while let Some((value, ty, handle)) = next.take().or_else(|| stack.pop()) {
            // SAFETY: The handle is valid.
            self.types.entry(ty).or_insert_with(|| unsafe { LLVMTypeOf(handle) });
            let Some(constant) = self.module.constant(value) else { continue };
            let is_new = self.values.insert(value, handle).is_none();
            if is_new && matches!(constant, Constant::Aggregate | Constant::Splat) {
                let parts = (0..).zip(self.module.constant_operands(value));
                stack.extend(parts.filter_map(|(index, &part)| {
                    // SAFETY: The handle is a constant. One without such an element gives null.
                    let element = unsafe { LLVMGetAggregateElement(handle, index) };
                    (!element.is_null()).then_some((
                        part,
                        self.module.constant_type(part)?,
                        element,
                    ))
                }));
            }
        }
    }

    fn learn_initializers(&mut self) {
        self.knows_initializers = true;
        for global in self.module.globals() {
            let (handle, data) = (self.globals[global.index()], &self.module[global]);
            // SAFETY: Only a variable that has an initialiser is asked for it.
            unsafe {
                if !LLVMIsAGlobalVariable(handle).is_null()
                    && let Some(value) = self.module.initializer(global)
                {
                    self.learn(value, data.value_type, LLVMGetInitializer(handle));
                }
            }
        }
    }

    pub(super) fn ty(&mut self, ty: Type) -> Option<LLVMTypeRef> {
        if let Some(&handle) = self.types.get(&ty) {
            return Some(handle);
        }
        // SAFETY: The context is valid, and a vector's element is a scalar type of it.
        Some(unsafe {
            match *self.module.types().kind(ty) {
                TypeKind::Void => LLVMVoidTypeInContext(self.context),
                TypeKind::Int(bits) => LLVMIntTypeInContext(self.context, bits),
                TypeKind::Float(16) => LLVMHalfTypeInContext(self.context),
                TypeKind::Float(32) => LLVMFloatTypeInContext(self.context),
                TypeKind::Float(64) => LLVMDoubleTypeInContext(self.context),
                TypeKind::BFloat => LLVMBFloatTypeInContext(self.context),
                TypeKind::Pointer(space) => LLVMPointerTypeInContext(self.context, space),
                TypeKind::Array { element: Type::I8, len } => {
                    LLVMArrayType2(self.ty(Type::I8)?, len)
                }
                TypeKind::Vector { element, len, scalable: false } => {
                    LLVMVectorType(self.ty(element)?, len)
                }
                _ => return None,
            }
        })
    }

    /// The handle of a global or a constant.
    pub(super) fn value(&mut self, value: Value) -> Option<LLVMValueRef> {
        if let Some(global) = value.as_global() {
            return Some(self.globals[global.index()]);
        }
        let handle = self.values.get(&value).copied().or_else(|| self.make(value));
        if handle.is_none() && !self.knows_initializers {
            self.learn_initializers();
        }
        handle.or_else(|| self.values.get(&value).copied())
    }

    fn make(&mut self, value: Value) -> Option<LLVMValueRef> {
        let (module, types) = (self.module, self.module.types());
        let ty = module.constant_type(value)?;
        let handle = self.ty(ty)?;
        // SAFETY: Each kind of constant has a type that fits it, and each array its stated length.
        Some(unsafe {
            match module.constant(value)? {
                Constant::Int(number) => {
                    let count = types.int_bits(ty)?.div_ceil(64);
                    let words = (0..count).map(|word| (number >> (64 * word).min(127)) as u64);
                    let words: Vec<_> = words.collect();
                    LLVMConstIntOfArbitraryPrecision(handle, count, words.as_ptr())
                }
                Constant::Float(bits) => LLVMConstFPFromBits(handle, &bits),
                Constant::Null | Constant::Zero => LLVMConstNull(handle),
                Constant::Undef => LLVMGetUndef(handle),
                Constant::Poison => LLVMGetPoison(handle),
                Constant::Aggregate if types.scalar(ty) != ty => {
                    let lanes = module.constant_operands(value).iter().map(|&it| self.value(it));
                    let mut lanes = lanes.collect::<Option<Vec<_>>>()?;
                    LLVMConstVector(lanes.as_mut_ptr(), lanes.len() as u32)
                }
                _ => return None,
            }
        })
    }
}
