//! Makes the result of a load from a value that lies in the same bytes in another form.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{
    self, AliasRegion, Endianness, InstBuilder, MemFlagsData, Opcode, Type, types,
};
use memssa_passes::Format;

/// How a value lies in memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    pub value: Type,
    pub memory: Type,
    pub bytes: u16,
    /// The instruction, if it extends or truncates.
    pub resizing: Option<Opcode>,
    /// `None` is that of an unknown target.
    pub order: Option<Endianness>,
    /// One access cannot stand for two of different regions. With either region or with none,
    /// Cranelift would overlook some of the stores that it reads.
    pub region: Option<AliasRegion>,
}

impl Form {
    /// The form of `value`, given its [`format`](Self::format). Only conversions from it are right.
    pub fn of_source(value: Type, Format(bits): Format) -> Self {
        let order = [None, Some(Endianness::Little), Some(Endianness::Big)][bits as usize & 3];
        let bytes = (bits >> 2) as u16;
        let narrow = Type::int_with_byte_size(bytes).filter(|_| value.is_int());
        let memory = match narrow {
            Some(narrow) => narrow,
            None if value.bytes() == bytes.into() => value,
            None => types::INVALID,
        };
        let region = ((bits >> 42) as u32).checked_sub(1).map(AliasRegion::from_u32);
        Self { value, memory, bytes, resizing: None, order, region }
    }

    #[inline]
    pub fn format(self) -> Format {
        let order = self.order.map_or(0, |order| 1 + u64::from(order == Endianness::Big));
        let resizing = self.resizing.map_or(0, |opcode| opcode as u8);
        let region = self.region.map_or(0, |region| 1 + u64::from(region.as_u32()));
        let shape = order | u64::from(self.bytes) << 2 | (self.value.index() as u64) << 18;
        Format(shape | u64::from(resizing) << 34 | region << 42)
    }

    pub fn is_convertible(self, offset: u64, wanted: Self) -> bool {
        // Of two such accesses one is speculative, and may not have seen the last store.
        if self.region.zip(wanted.region).is_some_and(|(ours, theirs)| ours != theirs) {
            return false;
        }
        let is_scalar = |ty: Type| ty.is_int() || ty == types::F32 || ty == types::F64;
        let is_register = |form: Self| form.memory.is_vector() && form.memory.bits() == 128;
        let is_whole = offset == 0 && self.bytes == wanted.bytes;
        let agree = self.order == wanted.order || wanted.memory == types::I8;
        if is_register(self) {
            is_register(wanted) && agree && self.order.is_some()
        } else {
            is_scalar(self.memory)
                && is_scalar(wanted.memory)
                && agree
                && (is_whole || self.order.is_some())
        }
    }

    /// Emits the `wanted` form of the bytes of `value` from `offset` on.
    pub fn convert(
        self,
        at: &mut FuncCursor,
        mut value: ir::Value,
        offset: u64,
        wanted: Self,
    ) -> ir::Value {
        let cast = |at: &mut FuncCursor, value, ty: Type| {
            let mut flags = MemFlagsData::new();
            self.order.filter(|_| ty.is_vector()).inspect(|&order| flags.set_endianness(order));
            if at.func.dfg.value_type(value) == ty {
                value
            } else {
                at.ins().bitcast(ty, flags, value)
            }
        };
        if self.memory.is_vector() {
            return cast(at, value, wanted.value);
        }
        value = cast(at, value, self.value.as_int());
        let lower_bytes = match self.order {
            Some(Endianness::Big) => u64::from(self.bytes - wanted.bytes) - offset,
            _ => offset,
        };
        if lower_bytes > 0 {
            let bits = at.ins().iconst(types::I32, 8 * lower_bytes as i64);
            value = at.ins().ushr(value, bits);
        }
        if wanted.memory.bits() < self.value.bits() {
            value = at.ins().ireduce(wanted.memory.as_int(), value);
        }
        match wanted.resizing {
            None => cast(at, value, wanted.value),
            Some(Opcode::Sload8 | Opcode::Sload16 | Opcode::Sload32) => {
                at.ins().sextend(wanted.value, value)
            }
            Some(_) => at.ins().uextend(wanted.value, value),
        }
    }
}
