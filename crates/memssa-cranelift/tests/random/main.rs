//! Random functions give the same results, memory and traps before and after optimisation. Half of
//! them go through Cranelift's own optimiser after ours, which tests the flags that we leave.
//!
//! `SEEDS=0..100000 cargo test --release -p memssa-cranelift --test random` makes a long run.
#![cfg(all(unix, any(target_arch = "x86_64", target_arch = "aarch64")))]
#![allow(unsafe_code)]

mod generate;
mod observe;
mod world;

use std::ops::Range;

use cranelift_codegen::ir::{Endianness, Function, Opcode};
use cranelift_codegen::{Context, verify_function};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use memssa::{Level, MemorySsa};
use memssa_cranelift::{FunctionHost, Optimizer};

use world::{Compiled, Outcome, Pages};

const RUNS_PER_FUNCTION: u64 = 12;

fn seeds() -> Range<u64> {
    let seeds = std::env::var("SEEDS").unwrap_or("0..300".into());
    let (start, end) = seeds.split_once("..").expect("SEEDS is START..END");
    start.parse().unwrap()..end.parse().unwrap()
}

/// What the function does as it is written, with Cranelift's optimiser off.
fn outcomes(mut function: Function, pages: Pages) -> Vec<Outcome> {
    observe::make_observable(&mut function);
    let flags = [
        ("opt_level", "none"),
        ("enable_verifier", "false"),
        ("regalloc_algorithm", "single_pass"),
    ];
    let names = cranelift_module::default_libcall_names();
    let mut module = JITModule::new(JITBuilder::with_flags(&flags, names).unwrap());
    let id = module.declare_anonymous_function(&function.signature).unwrap();
    module.define_function(id, &mut Context::for_function(function)).unwrap();
    module.finalize_definitions().unwrap();
    // SAFETY: the generator gives every function this signature, and the code outlives its runs.
    unsafe {
        let code = std::mem::transmute::<*const u8, Compiled>(module.get_finalized_function(id));
        let outcomes = (0..RUNS_PER_FUNCTION).map(|seed| world::run(code, seed, pages)).collect();
        module.free_memory();
        outcomes
    }
}

/// As `memssa opt --verify-each` does.
fn run_all_passes(function: &mut Function, seed: u64) {
    let mut host = FunctionHost::for_editing(function, Some(Endianness::Little));
    let mut ssa = MemorySsa::new(&host);
    let verify = |_, _, host: &_, ssa: &MemorySsa| ssa.verify(host, Level::Thorough);
    assert_eq!(memssa_passes::optimize_with(&mut host, &mut ssa, verify), Ok(()), "seed {seed}");
}

fn optimised_by_cranelift(function: Function) -> Function {
    let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
    let names = cranelift_module::default_libcall_names();
    let module = JITModule::new(JITBuilder::with_flags(&flags, names).unwrap());
    let mut context = Context::for_function(function);
    context.optimize(module.isa(), &mut Default::default()).unwrap();
    context.func
}

fn count(function: &Function, is_counted: fn(Opcode) -> bool) -> usize {
    let insts = function.layout.blocks().flat_map(|block| function.layout.block_insts(block));
    insts.filter(|&inst| is_counted(function.dfg.insts[inst].opcode())).count()
}

#[test]
fn optimised_functions_behave_alike() {
    let flags = cranelift_codegen::settings::Flags::new(cranelift_codegen::settings::builder());
    let (mut loads, mut stores, mut traps, mut runs) = (0, 0, 0, 0);
    let optimizer = || Optimizer::new(Endianness::Little);
    let mut optimizers = [optimizer(), optimizer().with_lasting_memory()];
    for seed in seeds() {
        let text = generate::function(seed);
        let parsed = cranelift_reader::parse_functions(&text);
        let before = parsed.unwrap_or_else(|error| panic!("{error} in\n{text}")).remove(0);
        let mut after = before.clone();
        let (are_lasting, is_chained) = (seed % 4 == 3, seed % 8 < 4);
        // Cranelift removes a store of what was just loaded, even if it could trap.
        let pages = Pages { are_lasting, are_writable: is_chained };
        match seed % 4 {
            2 => run_all_passes(&mut after, seed),
            _ => _ = optimizers[usize::from(are_lasting)].optimize(&mut after),
        }
        assert_eq!(verify_function(&after, &flags), Ok(()), "seed {seed}:\n{before}\n{after}");
        loads += count(&before, Opcode::can_load).saturating_sub(count(&after, Opcode::can_load));
        stores +=
            count(&before, Opcode::can_store).saturating_sub(count(&after, Opcode::can_store));

        let expected = outcomes(before.clone(), pages);
        assert!(expected.iter().all(|outcome| outcome.0 != Err(0)), "seed {seed} is undefined");
        let last = if is_chained { optimised_by_cranelift(after.clone()) } else { after.clone() };
        assert_eq!(outcomes(last, pages), expected, "seed {seed}:\n{before}\n{after}");
        traps += expected.iter().filter(|outcome| outcome.0.is_err()).count();
        runs += expected.len();
    }
    println!("{loads} loads and {stores} stores removed; {traps} of {runs} runs trapped");
    let functions = seeds().count();
    if functions >= 100 {
        assert!(loads > functions && stores > functions, "the functions give too little to do");
        assert!((runs / 20..runs / 2).contains(&traps), "too few or too many runs trap");
    }
}
