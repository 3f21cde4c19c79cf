//! Makes the result of a load from a value that lies in the same bytes in another format.
//!
//! Parts of a value are taken only if its byte order is known.

use core::borrow::Borrow;

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{
    self, Endianness, Function, InstBuilder, MemFlagsData, Opcode, Type, types,
};
use memssa::{Format, Inst, Value};
use memssa_passes::{Content, Conversion, Converted, Position};

use crate::access::Access;
use crate::editor::real;
use crate::host::{FunctionHost, ir_inst};

pub(crate) fn order_code(order: Option<Endianness>) -> u32 {
    order.map_or(0, |order| 1 + u32::from(order == Endianness::Big))
}

/// The width in bytes, byte order and region (from 1) of a format.
fn unpack(Format(bits): Format) -> (u64, Option<Endianness>, u64) {
    let order = [None, Some(Endianness::Little), Some(Endianness::Big)][bits as usize & 3];
    (bits >> 2 & 0xffff, order, bits >> 42)
}

impl<F: Borrow<Function>> FunctionHost<F> {
    /// The region is part of it, since one access cannot stand for two of different regions. With
    /// either region or with none, Cranelift would overlook some of the stores that it reads.
    pub(crate) fn format(
        &self,
        &Access { opcode, flags, ty, memory, region, .. }: &Access,
    ) -> Format {
        let order = u64::from(order_code(flags.explicit_endianness().or(self.editing.native)));
        let resizing = if ty == memory { 0 } else { u64::from(opcode as u8) };
        let region = region.map_or(0, |region| 1 + u64::from(region.as_u32()));
        let shape = order | u64::from(memory.bytes()) << 2 | (ty.index() as u64) << 18;
        Format(shape | resizing << 34 | region << 42)
    }
}

impl Conversion for FunctionHost<&mut Function> {
    fn conversion(&self, content: Content, access: Inst) -> Option<Converted> {
        let Content::Part { value, format, .. } = content else { return None };
        let (ty, wanted) =
            (self.function.dfg.value_type(real(value)), self.access(ir_inst(access))?);
        let (bytes, order, region) = unpack(format);
        let (wanted_bytes, wanted_order, wanted_region) = unpack(self.format(&wanted));
        // Of two accesses in different regions one is speculative, and may not have seen the last store.
        let regions_agree = region == wanted_region || region == 0 || wanted_region == 0;
        let orders_agree = order == wanted_order || wanted.memory == types::I8;
        let is_scalar = |ty: Type| ty.is_int() || ty == types::F32 || ty == types::F64;
        let types_agree = match ty.is_vector() {
            true => {
                wanted.memory.is_vector() && (bytes, wanted_bytes) == (16, 16) && order.is_some()
            }
            false => {
                is_scalar(ty)
                    && is_scalar(wanted.memory)
                    && (bytes == wanted_bytes || order.is_some())
            }
        };
        (regions_agree && orders_agree && types_agree).then_some(Converted::Computed)
    }

    fn convert(&mut self, content: Content, load: Inst, position: Position) -> Value {
        let (Content::Part { value, format, offset, .. }, Some(wanted)) =
            (content, self.access(ir_inst(load)))
        else {
            unreachable!("there is a conversion")
        };
        let (mut value, (bytes, order, _)) = (real(value), unpack(format));
        let (from, to) = (self.function.dfg.value_type(value), wanted.ty);
        let at = &mut self.cursor(position, load);
        if !from.is_vector() {
            value = bitcast(at, value, from.as_int(), None);
            let after = bytes - u64::from(wanted.memory.bytes()) - offset;
            let lower_bytes = if order == Some(Endianness::Big) { after } else { offset };
            if lower_bytes > 0 {
                let bits = at.ins().iconst(types::I32, 8 * lower_bytes as i64);
                value = at.ins().ushr(value, bits);
            }
            if wanted.memory.bits() < from.bits() {
                value = at.ins().ireduce(wanted.memory.as_int(), value);
            }
        }
        let value = match wanted.opcode {
            Opcode::Load => bitcast(at, value, to, order.filter(|_| to.is_vector())),
            Opcode::Sload8 | Opcode::Sload16 | Opcode::Sload32 => at.ins().sextend(to, value),
            _ => at.ins().uextend(to, value),
        };
        self.value(value)
    }

    fn split_load(&mut self, _: Value) -> Option<(Inst, Value)> {
        None
    }
}

fn bitcast(
    at: &mut FuncCursor,
    value: ir::Value,
    ty: Type,
    order: Option<Endianness>,
) -> ir::Value {
    let flags = order.map_or(MemFlagsData::new(), |it| MemFlagsData::new().with_endianness(it));
    if at.func.dfg.value_type(value) == ty { value } else { at.ins().bitcast(ty, flags, value) }
}
