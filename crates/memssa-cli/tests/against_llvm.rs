//! Listings judged by LLVM 22 and by the running program.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{memssa, modules_in, repository, succeed};

/// What the referee's `mode` says of our listing of `module`.
fn judge(mode: &str, module: &Path) -> String {
    let listing = succeed(memssa(&["print", "--walker", "-j1"]).arg(module), b"");
    let mut referee = Command::new(repository("tools/referee/referee"));
    String::from_utf8_lossy(&succeed(referee.arg(mode).arg(module).arg("-"), &listing)).into_owned()
}

#[test]
#[ignore = "needs LLVM 22"]
fn our_own_modules_have_llvms_structure() {
    for folder in ["examples", "tests/traps", "crates/memssa-llvm/tests/answers"] {
        for module in modules_in(&repository(folder)) {
            assert!(judge("compare", &module).starts_with("loads="));
        }
    }
}

#[test]
#[ignore = "needs LLVM 22 and $MEMSSA_LLVM_TESTS"]
fn on_llvm_tests_the_structure_is_llvms_and_few_answers_are_weaker() {
    let (mut uses, mut weaker) = (0, 0);
    for module in modules_in(&common::llvm_tests()) {
        if module.to_string_lossy().contains("Assembler/auto_upgrade_") {
            continue;
        }
        for (name, count) in
            judge("compare", &module).split_whitespace().filter_map(|it| it.split_once('='))
        {
            match name {
                "loads" | "calls" => uses += count.parse::<u32>().unwrap(),
                "weaker_loads" | "weaker_calls" => weaker += count.parse::<u32>().unwrap(),
                _ => {}
            }
        }
    }
    assert!(weaker * 100 <= uses, "{weaker} of {uses} answers are weaker than LLVM's");
}

#[test]
#[ignore = "needs LLVM 22"]
fn answers_hold_while_the_traps_run() {
    for module in modules_in(&repository("tests/traps")) {
        let text = fs::read_to_string(&module).unwrap();
        // Coroutines must be lowered to run, and the shadow memory follows one thread.
        if !text.contains("presplitcoroutine") && !text.contains("pthread_create") {
            judge("run", &module);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22 and csmith"]
fn answers_hold_while_random_programs_run() {
    let mut script = Command::new(repository("tools/csmith.sh"));
    script.args(["1", "4"]).env("MEMSSA", env!("CARGO_BIN_EXE_memssa"));
    let report = String::from_utf8(succeed(&mut script, b"")).unwrap();
    assert!(report.contains("held on 4 programs"), "{report}");
}
