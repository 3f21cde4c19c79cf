//! `memssa opt`, as a user runs it, and judged by LLVM 22 and by the running program.

#[path = "../common/mod.rs"]
mod common;
mod random;

use std::fs;
use std::process::Command;

use common::{feed, memssa, repository, succeed};

const REDUNDANT: &str = "define i32 @f(ptr %p) {
  store i32 1, ptr %p
  store i32 2, ptr %p
  %v = load i32, ptr %p
  ret i32 %v
}
";

fn optimized(source: &[u8], options: &[&str]) -> String {
    String::from_utf8(succeed(memssa(&["opt", "-", "--verify-each"]).args(options), source))
        .unwrap()
}

fn trap(name: &str) -> Vec<u8> {
    fs::read(repository("tests/traps").join(name).with_extension("ll")).unwrap()
}

/// The lines of one block of `@f`, in an optimised trap.
fn block(name: &str, label: &str) -> String {
    let text = optimized(&trap(name), &[]);
    let lines =
        text.lines().skip_while(|line| !(line.starts_with("define") && line.contains("@f(")));
    let lines = lines.skip_while(|line| !line.starts_with(&format!("{label}:"))).skip(1);
    lines.take_while(|line| line.starts_with(' ')).collect()
}

#[test]
fn reports_what_each_pass_did() {
    let output = feed(&mut memssa(&["opt", "-", "--passes", "dse,loads"]), REDUNDANT.as_bytes());
    assert_eq!(output.stdout, b"define i32 @f(ptr %p) {\n  store i32 2, ptr %p\n  ret i32 2\n}\n");
    assert_eq!(output.stderr, b"loads: removed 1 load\ndse: removed 1 store\n");
}

#[test]
fn names_the_passes_to_one_who_asks_for_another() {
    let output = feed(&mut memssa(&["opt", "-", "--passes", "gvn"]), b"");
    assert_eq!(output.status.code(), Some(2));
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .contains("sroa, memcpy, loads, dse, licm, hoist and sink")
    );
}

#[test]
fn replaces_its_input_only_with_a_whole_result() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("module.ll");
    let run = |text: &str| {
        fs::write(&path, text).unwrap();
        let succeeded = feed(memssa(&["opt", "-o"]).args([&path, &path]), b"").status.success();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        (succeeded, fs::read_to_string(&path).unwrap())
    };
    let broken = format!("{REDUNDANT}define void @g() {{\n  oops\n}}\n");
    assert_eq!(run(&broken), (false, broken));
    assert_eq!(run(REDUNDANT), (true, optimized(REDUNDANT.as_bytes(), &[])));
}

#[test]
fn threads_change_nothing() {
    let source = random::program(0, 30);
    assert_eq!(optimized(source.as_bytes(), &["-j1"]), optimized(source.as_bytes(), &["-j3"]));
}

#[test]
fn optnone_functions_stay_as_they_are() {
    let source = REDUNDANT.replace(") {", ") noinline optnone {");
    assert_eq!(optimized(source.as_bytes(), &[]), source);
}

#[test]
fn traps_are_optimised_as_they_say() {
    let present = [
        ("missed_hoist_past_release", "entry", "load i32, ptr @step"),
        ("missed_second_hoist", "entry", "load i32, ptr @setting"),
        ("missed_select_offsets", "entry", "ret i32 3"),
        ("missed_store_through_phi", "join", "phi i32 [ 8, %low ], [ 1, %high ]"),
        ("missed_walk_limit", "entry", "ret i32 42"),
        ("missed_call_after_reader", "entry", "add i32 %u, %u"),
        ("coroutine_promise_store", "resumed", "store i32 9"),
        ("hoist_past_exiting_call", "loop", "load i32"),
        ("release_before_capture", "loop", "store i32 %i"),
        ("release_acquire_handoff", "entry", "store i32 1, ptr @data"),
    ];
    for (name, label, text) in present {
        assert!(block(name, label).contains(text), "{name}");
    }
    let absent = [
        ("missed_trivial_phi", "side", "store"),
        ("missed_trivial_phi", "join", "store i32 %v"),
        ("missed_second_hoist", "plain", "load"),
        ("missed_second_hoist", "lower", "load"),
    ];
    for (name, label, text) in absent {
        assert!(!block(name, label).contains(text), "{name}");
    }
}

fn run(program: &[u8]) -> Vec<u8> {
    succeed(Command::new("lli-22").arg("-O0"), program)
}

#[test]
#[ignore = "needs LLVM 22"]
fn traps_still_return_zero() {
    for entry in fs::read_dir(repository("tests/traps")).unwrap() {
        let result = optimized(&fs::read(entry.unwrap().path()).unwrap(), &[]);
        run(&succeed(
            Command::new("opt-22").args(["-S", "-passes=default<O0>"]),
            result.as_bytes(),
        ));
    }
}

/// `MEMSSA_SEEDS=N` tries more.
#[test]
#[ignore = "needs LLVM 22"]
fn random_programs_print_the_same() {
    let orders: [&[&str]; 3] =
        [&[], &["--passes", "licm,hoist,dse"], &["--passes", "dse,hoist,licm,loads,dse"]];
    for seed in 0..std::env::var("MEMSSA_SEEDS").map_or(3, |count| count.parse().unwrap()) {
        let source = random::program(seed, 100);
        let expected = run(source.as_bytes());
        for options in orders {
            let printed = run(optimized(source.as_bytes(), options).as_bytes());
            let [lines, expected] = [&printed, &expected].map(|it| it.split(|&byte| byte == b'\n'));
            let wrong = lines.zip(expected).position(|(line, expected)| line != expected);
            assert_eq!(
                wrong.map(|line| line / 4),
                None,
                "this function of seed {seed} under {options:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs LLVM 22 and csmith"]
fn csmith_programs_print_the_same() {
    let mut script = Command::new(repository("tools/csmith-opt.sh"));
    succeed(script.args(["1", "4"]).env("MEMSSA", env!("CARGO_BIN_EXE_memssa")), b"");
}

/// What LLVM's verifier says of `text`. It only warns of invalid debug information.
fn complaints(text: &[u8]) -> String {
    let verdict = feed(Command::new("opt-22").args(["-passes=verify", "-disable-output"]), text);
    assert!(verdict.status.success() || !verdict.stderr.is_empty());
    String::from_utf8_lossy(&verdict.stderr).into()
}

fn assert_still_verify(folder: &std::path::Path) {
    for module in common::modules_in(folder) {
        let source = fs::read(&module).unwrap();
        let result = succeed(memssa(&["opt", "--verify-each", "-j1"]).arg(&module), b"");
        if result != source {
            let said = complaints(&result);
            let is_old = || !said.contains("error") && !complaints(&source).is_empty();
            assert!(said.is_empty() || is_old(), "{module:?}: {said}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_passes_tests_still_verify() {
    assert_still_verify(&repository("crates/memssa-llvm/tests/passes"));
}

#[test]
#[ignore = "needs LLVM 22 and $MEMSSA_LLVM_TESTS"]
fn on_llvm_tests_optimised_modules_still_verify() {
    assert_still_verify(&common::llvm_tests());
}

#[test]
fn a_copy_for_a_pure_call_keeps_its_store_but_is_not_listed() {
    let source = "declare i32 @pure(ptr byval(i32)) nounwind willreturn memory(none)
define i32 @f() {
  %slot = alloca i32
  store i32 0, ptr %slot
  store i32 1, ptr %slot
  %v = call i32 @pure(ptr byval(i32) %slot)
  ret i32 %v
}
";
    assert_eq!(optimized(source.as_bytes(), &[]), source.replace("  store i32 0, ptr %slot\n", ""));
    let listing = succeed(&mut memssa(&["print", "-"]), source.as_bytes());
    assert!(!String::from_utf8(listing).unwrap().contains("MemoryUse"));
}
