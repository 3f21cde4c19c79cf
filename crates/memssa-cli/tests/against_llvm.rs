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

/// LLVM's tests with one weaker answer, and the rule of docs/alias-rules.md that forbids LLVM's.
const WEAKER: [&str; 6] = [
    "MemorySSA/select-loop-dep.ll",         // 1
    "GVN/setjmp.ll",                        // 2
    "BasicAA/tailcall-modref.ll",           // 3
    "GVN/pr48805.ll",                       // 3
    "TypeBasedAliasAnalysis/aggregates.ll", // 6
    "GVN/nonescaping.ll",                   // 7
];

#[test]
#[ignore = "needs LLVM 22 and $MEMSSA_LLVM_TESTS"]
fn on_llvm_tests_the_structure_is_llvms_and_only_soundness_makes_answers_weaker() {
    for module in modules_in(&common::llvm_tests()) {
        if module.to_string_lossy().contains("Assembler/auto_upgrade_") {
            continue;
        }
        let counts = judge("compare", &module);
        let counts = counts.split_whitespace().filter_map(|it| it.split_once('='));
        let weaker = counts.filter(|it| matches!(it.0, "weaker_loads" | "weaker_calls"));
        let weaker: usize = weaker.map(|it| it.1.parse::<usize>().unwrap()).sum();
        let expected = WEAKER.iter().filter(|it| module.ends_with(it)).count();
        assert_eq!(weaker, expected, "{}", module.display());
    }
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
