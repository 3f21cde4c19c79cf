//! Each function in `cases/*.clif` is followed by `; leaves:` and the accesses that must remain.

use cranelift_codegen::ir::{Endianness, Function};
use cranelift_codegen::{settings, verify_function};
use cranelift_reader::{ParseOptions, parse_test};
use memssa::{Kind, Level, MemorySsa, Walker};
use memssa_cranelift::{FunctionHost, inst_id, ir_inst};

/// The opcodes of the loads and stores, each with its block.
fn accesses(function: &Function) -> String {
    let blocks = function.layout.blocks().flat_map(|block| {
        let opcodes =
            function.layout.block_insts(block).map(|inst| function.dfg.insts[inst].opcode());
        let opcodes = opcodes.filter(|opcode| opcode.can_load() || opcode.can_store());
        opcodes.map(move |opcode| format!("{opcode}@{}", block.as_u32()))
    });
    blocks.collect::<Vec<_>>().join(" ")
}

fn check(text: &str) {
    let flags = settings::Flags::new(settings::builder());
    let mut faults = String::new();
    for (mut function, details) in parse_test(text, ParseOptions::default()).unwrap().functions {
        verify_function(&function, &flags).unwrap();
        let host = FunctionHost::new(&function);
        MemorySsa::new(&host).verify(&host, Level::Thorough).unwrap();
        memssa_cranelift::optimize(&mut function, Endianness::Little);
        verify_function(&function, &flags).unwrap();

        function.dfg.resolve_all_aliases();
        let said = |key| {
            details.comments.iter().filter_map(move |it| it.text.strip_prefix(key)).map(str::trim)
        };
        let (left, text) = (accesses(&function), function.to_string());
        if !said("; leaves:").eq([&*left]) || !said("; has:").all(|part| text.contains(part)) {
            faults += &format!("{text}; leaves: {left}\n\n");
        }
    }
    assert!(faults.is_empty(), "unexpected results:\n{faults}");
}

#[test]
fn what_cranelift_misses_is_optimised() {
    check(include_str!("cases/missed.clif"));
}

#[test]
fn more_is_optimised() {
    check(include_str!("cases/optimised.clif"));
}

#[test]
fn what_can_be_seen_stays() {
    check(include_str!("cases/kept.clif"));
}

#[test]
fn the_walker_sees_through_recomputed_heap_addresses() {
    let text = "function %f(i64, i32) -> i32 {
        block0(v0: i64, v1: i32):
            v2 = load.i64 notrap readonly v0
            v3 = uextend.i64 v1
            v4 = iadd v2, v3
            store v1, v4+8
            store v1, v4+12
            v5 = uextend.i64 v1
            v6 = load.i64 notrap readonly v0
            v7 = iadd v6, v5
            v8 = iconst.i64 8
            v9 = iadd v7, v8
            v10 = load.i32 v9
            return v10
        }";
    let function = cranelift_reader::parse_functions(text).unwrap().remove(0);
    let insts: Vec<_> =
        function.layout.block_insts(function.layout.entry_block().unwrap()).collect();
    let host = FunctionHost::new(&function);
    let mut ssa = MemorySsa::new(&host);
    let load = ssa.graph().access(inst_id(insts[10])).unwrap();
    let clobber = ssa.walker(&host).clobber(load);
    let Kind::Def(store) = ssa.graph().kind(clobber) else { panic!("{clobber:?} is no store") };
    assert_eq!(ir_inst(store), insts[3]);
}
