//! The updater on LLVM IR, against fresh builds and against `opt`.

mod editor;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use editor::Editor;
use memssa::testing::{Random, compare_with_fresh};
use memssa::{Edit, Kind, MemorySsa, Placement, Walker};
use memssa_ir::{Inst, Module, Opcode};
use memssa_llvm::{Context, FunctionHost, Rules, block_id, inst_id};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn modules_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    paths.sort();
    assert!(!paths.is_empty(), "{} holds no module", folder.display());
    paths
}

/// Edits each function of a module, checks the invariant at every step, and gives the new text.
fn edit_module(text: &[u8], name: &str, seed: u64) -> Vec<u8> {
    let module = &Module::read(text).unwrap();
    let mut reader = module.reader();
    let functions: Vec<_> = module.definitions().map(|it| reader.read(it).unwrap()).collect();
    let mut context = Context::new(module, Rules::all());
    context.summarise(&functions);
    let mut bodies = Vec::new();
    for function in functions {
        let global = function.global();
        let random = &mut Random::new(seed << 32 | global.index() as u64);
        let mut host = context.owning_host(function);
        let placement = random.pick(&[Placement::Minimal, Placement::Pruned]);
        let mut ssa = MemorySsa::with_placement(&host, placement);
        assert_eq!(compare_with_fresh(&mut ssa, &host), Ok(()));
        for step in 0..20 {
            let count = random.pick(&[1, 1, 1, 4]);
            let mut editor =
                Editor { module, function: host.function_mut(), random, edits: vec![] };
            (0..count).for_each(|_| editor.edit());
            editor.mend();
            let edits = editor.edits;
            host.refresh();
            let mut updater = ssa.updater(&host);
            match edits[..] {
                [Edit::Inserted(inst, block)] => drop(updater.inserted(inst, block)),
                [Edit::Moved(inst, block)] => drop(updater.moved(inst, block)),
                [Edit::Changed(inst, block)] => drop(updater.changed(inst, block)),
                [Edit::Removed(inst)] => updater.removed(inst),
                _ => updater.batch(edits.iter().copied()),
            }
            let verdict = compare_with_fresh(&mut ssa, &host);
            assert_eq!(verdict, Ok(()), "{name}, {global:?}, seed {seed}, step {step}: {edits:?}");
        }
        bodies.extend(host.into_function().body_text(module));
    }
    let mut written = Vec::new();
    module.write(&mut written, &bodies).unwrap();
    written
}

fn assert_opt_accepts(text: &[u8], name: &str) {
    let mut opt = Command::new("opt-22");
    opt.args(["-passes=verify", "-disable-output"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut opt = opt.spawn().expect("opt-22 is installed");
    opt.stdin.take().unwrap().write_all(text).unwrap();
    let output = opt.wait_with_output().unwrap();
    let complaint: String = String::from_utf8_lossy(&output.stderr).chars().take(2000).collect();
    assert!(output.status.success() && complaint.is_empty(), "{name}: {complaint}");
}

#[test]
fn random_edits_to_the_traps_keep_the_invariant() {
    for path in modules_in(&in_repository("tests/traps")) {
        let text = std::fs::read(&path).unwrap();
        (0..20).for_each(|seed| drop(edit_module(&text, &path.display().to_string(), seed)));
    }
}

/// The compiled kernels, and the modules in the folder `MEMSSA_CORPUS` if that is set.
#[test]
#[ignore = "needs LLVM"]
fn random_edits_to_real_functions_keep_the_invariant_and_verify() {
    let mut clang = Command::new("clang-22");
    clang
        .args(["-O2", "-g", "-S", "-emit-llvm", "-o-"])
        .arg(in_repository("tools/corpus/kernels.c"));
    let kernels = clang.output().expect("clang-22 is installed");
    assert!(kernels.status.success());
    for seed in 0..10 {
        assert_opt_accepts(&edit_module(&kernels.stdout, "kernels", seed), "kernels");
    }
    for path in std::env::var_os("MEMSSA_CORPUS").iter().flat_map(|at| modules_in(at.as_ref())) {
        let name = path.display().to_string();
        assert_opt_accepts(&edit_module(&std::fs::read(&path).unwrap(), &name, 1), &name);
    }
}

/// Runs `check` on the function `f` of a trap.
fn with_trap(name: &str, check: impl FnOnce(&mut FunctionHost, &mut MemorySsa)) {
    let text = std::fs::read(in_repository("tests/traps").join(name)).unwrap();
    let module = Module::read(&text).unwrap();
    let context = Context::new(&module, Rules::all());
    let function = module.reader().read(module.find_global(b"f").unwrap()).unwrap();
    let mut host = context.owning_host(function);
    let mut ssa = MemorySsa::new(&host);
    check(&mut host, &mut ssa);
    assert_eq!(compare_with_fresh(&mut ssa, &host), Ok(()));
}

fn nth(host: &FunctionHost, opcode: Opcode, n: usize) -> Inst {
    let function = host.function();
    function.all_insts().filter(|&inst| function[inst].opcode() == opcode).nth(n).unwrap()
}

fn clobber(host: &FunctionHost, ssa: &mut MemorySsa, inst: Inst) -> Kind {
    let access = ssa.graph().access(inst_id(inst)).unwrap();
    let clobber = ssa.walker(host).clobber(access);
    ssa.graph().kind(clobber)
}

#[test]
fn a_rewritten_pointer_changes_the_answer_of_a_distant_load() {
    with_trap("missed_rewritten_pointer.ll", |host, ssa| {
        let [item, load, store] =
            [Opcode::GetElementPtr, Opcode::Load, Opcode::Store].map(|it| nth(host, it, 0));
        assert_eq!(clobber(host, ssa, load), Kind::Def(inst_id(store)));

        let table = host.module().find_global(b"table").unwrap();
        host.function_mut().set_operand(item, 0, table.into());
        ssa.updater(host).changed(inst_id(item), block_id(host.function()[item].block()));
        assert_eq!(clobber(host, ssa, load), Kind::LiveOnEntry);
    });
}

#[test]
fn a_phi_with_equal_inputs_does_not_hide_a_write_back() {
    with_trap("missed_trivial_phi.ll", |host, ssa| {
        let [side, write_back] = [0, 1].map(|n| nth(host, Opcode::Store, n));
        let join = block_id(host.function()[write_back].block());
        assert_eq!(clobber(host, ssa, write_back), Kind::Phi);

        host.function_mut().erase(side);
        ssa.updater(host).removed(inst_id(side));
        assert_eq!(ssa.graph().phi(join), None);
        assert_eq!(clobber(host, ssa, write_back), Kind::LiveOnEntry);
    });
}
