//! Rewrites what the host machine cannot run, or a test cannot survive, as ordinary code.
//!
//! This happens after optimisation, which sees real traps, exceptions and byte orders.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{
    AbiParam, BlockArg, Endianness, Function, Inst, InstBuilder, InstructionData, Opcode,
    Signature, TrapCode, Type, Value,
};

use crate::world::{check, trap_if_zero};

type Hook = unsafe extern "C" fn(*mut crate::world::World, u64, u64);

pub fn make_observable(function: &mut Function) {
    let layout = &function.layout;
    let insts: Vec<_> = layout.blocks().flat_map(|block| layout.block_insts(block)).collect();
    let world = function.dfg.block_params(layout.entry_block().unwrap())[0];
    let mut signature = Signature::new(function.signature.call_conv);
    signature.params = vec![AbiParam::new(I64); 3];
    let signature = function.import_signature(signature);
    // An access that was promised not to trap, and does, has code 0.
    let call = |at: &mut FuncCursor, hook: Hook, value, code: Option<TrapCode>| {
        let hook = at.ins().iconst(I64, hook as usize as i64);
        let code = at.ins().iconst(I64, code.map_or(0, |code| i64::from(code.as_raw().get())));
        at.ins().call_indirect(signature, hook, &[world, value, code]);
    };

    for inst in insts {
        let at = &mut FuncCursor::new(function).at_inst(inst);
        let data = at.func.dfg.insts[inst];
        match data {
            InstructionData::Trap { code, .. } => {
                let zero = at.ins().iconst(I64, 0);
                call(at, trap_if_zero, zero, Some(code));
                at.func.replace(inst).return_(&[zero]);
            }
            InstructionData::CondTrap { opcode, arg, code } => {
                let [zero, one] = [0, 1].map(|number| at.ins().iconst(I64, number));
                let goes_on = match opcode {
                    Opcode::Trapz => at.ins().select(arg, one, zero),
                    _ => at.ins().select(arg, zero, one),
                };
                call(at, trap_if_zero, goes_on, Some(code));
                // Cranelift makes such a trap of a loop's only exit, so running on might never end.
                let [rest, exit] = [(); 2].map(|()| at.func.dfg.make_block());
                let next = at.func.layout.next_inst(inst).unwrap();
                at.func.layout.split_block(rest, next);
                at.func.replace(inst).brif(goes_on, rest, &[], exit, &[]);
                at.func.layout.append_block(exit);
                at.goto_bottom(exit);
                at.ins().return_(&[zero]);
            }
            InstructionData::Binary { opcode: Opcode::Udiv, args: [_, divisor] } => {
                call(at, trap_if_zero, divisor, Some(TrapCode::INTEGER_DIVISION_BY_ZERO));
                let one = at.ins().iconst(I64, 1);
                at.func.dfg.inst_args_mut(inst)[1] = at.ins().umax(divisor, one);
            }
            InstructionData::TryCallIndirect { exception, .. } => {
                // The callee throws if its result is even and there is a handler.
                let (table, args) = (
                    at.func.dfg.exception_tables[exception].clone(),
                    at.func.dfg.inst_args(inst).to_vec(),
                );
                let plain = at.ins().call_indirect(table.signature(), args[0], &args[1..]);
                let (result, one) = (at.func.dfg.first_result(plain), at.ins().iconst(I64, 1));
                let returned = at.ins().band(result, one);
                let pool = &at.func.dfg.value_lists;
                let [normal, handler] =
                    [*table.normal_return(), table.all_branches()[0]].map(|edge| {
                        let args =
                            edge.args(pool).map(|arg| arg.as_value().unwrap_or(result).into());
                        (edge.block(pool), args.collect::<Vec<BlockArg>>())
                    });
                at.func.replace(inst).brif(returned, normal.0, &normal.1, handler.0, &handler.1);
            }
            InstructionData::Load { opcode, arg: address, offset, flags }
            | InstructionData::Store { opcode, args: [_, address], offset, flags } => {
                let dfg = &at.func.dfg;
                let value = *dfg.inst_results(inst).first().unwrap_or(&dfg.inst_args(inst)[0]);
                let (flags, ty) =
                    (dfg.mem_flags[flags], stored_type(opcode, dfg.value_type(value)));
                let reach = at.ins().iconst(I64, i64::from(offset) + i64::from(ty.bytes()));
                let end = at.ins().iadd(address, reach);
                let hook: Hook = if opcode.can_store() { check::<true> } else { check::<false> };
                call(at, hook, end, flags.trap_code());
                if flags.explicit_endianness() == Some(Endianness::Big) {
                    swap_bytes(at, inst, value, ty);
                }
            }
            _ => {}
        }
    }
}

fn stored_type(opcode: Opcode, value: Type) -> Type {
    match opcode {
        Opcode::Uload8 | Opcode::Sload8 | Opcode::Istore8 => I8,
        Opcode::Uload16 | Opcode::Sload16 | Opcode::Istore16 => I16,
        Opcode::Uload32 | Opcode::Sload32 | Opcode::Istore32 => I32,
        Opcode::Uload16x4 | Opcode::Sload16x4 => I64,
        _ => value,
    }
}

/// Turns a big-endian access of an integer into a little-endian one and a swap.
fn swap_bytes(at: &mut FuncCursor, inst: Inst, value: Value, ty: Type) {
    let (data, wide) = (at.func.dfg.insts[inst], at.func.dfg.value_type(value));
    let (address, offset) =
        (*at.func.dfg.inst_args(inst).last().unwrap(), data.load_store_offset().unwrap());
    let flags = cranelift_codegen::ir::MemFlagsData::new();
    let swap = |at: &mut FuncCursor, value| if ty == I8 { value } else { at.ins().bswap(value) };
    if data.opcode().can_store() {
        let narrow = if ty == wide { value } else { at.ins().ireduce(ty, value) };
        let swapped = swap(at, narrow);
        at.func.replace(inst).store(flags, swapped, address, offset);
        return;
    }
    let loaded = at.ins().load(ty, flags, address, offset);
    let swapped = swap(at, loaded);
    match data.opcode() {
        Opcode::Load => at.func.replace(inst).bor(swapped, swapped),
        Opcode::Uload8 | Opcode::Uload16 | Opcode::Uload32 => {
            at.func.replace(inst).uextend(wide, swapped)
        }
        _ => at.func.replace(inst).sextend(wide, swapped),
    };
}
