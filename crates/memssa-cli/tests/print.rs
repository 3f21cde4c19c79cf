//! `print`, `verify` and `stats`, from the outside.

mod common;

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};

use common::{feed, memssa, succeed};

const DIAMOND: &str = "\
define i8 @f(ptr noalias %p, ptr %q, i1 %c) {
  store i8 1, ptr %p
  br i1 %c, label %\"the side\", label %1

\"the side\": ; trailing comments stay
  ; MemoryUse(7) is a stale comment
  store i8 2, ptr %q
  br label %1

1:
  %x = load i8, ptr %p
  ret i8 %x
}
";

fn run(args: &[&str], input: &str) -> String {
    String::from_utf8(succeed(&mut memssa(args), input.as_bytes())).unwrap()
}

fn annotations(args: &[&str], input: &str) -> Vec<String> {
    run(args, input).lines().filter_map(|line| line.strip_prefix("; ")).map(str::to_owned).collect()
}

fn failure(command: &mut Command, input: &[u8]) -> String {
    let output = feed(command, input);
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &[][..]));
    String::from_utf8(output.stderr).unwrap()
}

fn many_functions() -> String {
    (0..3000).map(|number| DIAMOND.replace("@f", &format!("@f{number}"))).collect()
}

#[test]
fn the_listing_is_the_input_with_annotations() {
    let expected = "\
MemorySSA for function: f
define i8 @f(ptr noalias %p, ptr %q, i1 %c) {
; 1 = MemoryDef(liveOnEntry)
  store i8 1, ptr %p
  br i1 %c, label %\"the side\", label %1

\"the side\": ; trailing comments stay
; 2 = MemoryDef(1)
  store i8 2, ptr %q
  br label %1

1:
; 3 = MemoryPhi({%0,1},{the side,2})
; MemoryUse(1)
  %x = load i8, ptr %p
  ret i8 %x
}
";
    assert_eq!(run(&["print", "-"], DIAMOND), expected);
    assert_eq!(run(&["print", "-"], DIAMOND.replace('\n', "\r\n").trim_end()), expected);
}

#[test]
fn layout_does_not_change_annotations() {
    let lines = DIAMOND.lines().map(|line| line.split(';').next().unwrap());
    let one_line = lines.collect::<Vec<_>>().join("\t");
    assert_eq!(annotations(&["print", "-"], &one_line), annotations(&["print", "-"], DIAMOND));
}

#[test]
fn options_choose_the_answers() {
    let walked = annotations(&["print", "-", "--walker"], DIAMOND);
    assert_eq!(walked[1], "2 = MemoryDef(1)->liveOnEntry - clobbered by liveOnEntry");
    assert_eq!(walked[3], "MemoryUse(1) - clobbered by 1 = MemoryDef(liveOnEntry)->liveOnEntry");
    for option in ["--no-optimize-uses", "--aa=no-noalias", "--aa=none"] {
        assert_eq!(annotations(&["print", "-", option], DIAMOND)[3], "MemoryUse(3)");
    }
}

#[test]
fn threads_do_not_change_the_bytes() {
    let module = many_functions();
    assert_eq!(run(&["print", "-", "-j1"], &module), run(&["print", "-", "-j5"], &module));
}

#[test]
fn one_function_has_the_same_answers() {
    let whole = run(&["print", "examples/counter.ll"], "");
    let part = run(&["print", "examples/counter.ll", "--function", "deposit"], "");
    assert!(part.starts_with("MemorySSA for function: deposit\n") && whole.ends_with(&part));
    assert!(part.contains("; MemoryUse(1)\n  %balance"));
    let message = failure(&mut memssa(&["print", "-", "--function", "g"]), DIAMOND.as_bytes());
    assert!(message.contains("no function `g`"), "{message}");
}

#[test]
fn phases_end_standard_error() {
    let output = feed(&mut memssa(&["print", "-", "--time-phases"]), DIAMOND.as_bytes());
    let text = String::from_utf8(output.stderr).unwrap();
    let phases: Vec<_> = text.split_whitespace().filter_map(|word| word.split_once('=')).collect();
    assert!(phases.iter().map(|phase| phase.0).eq(["read", "analyse", "write"]));
    assert!(phases.iter().all(|phase| phase.1.parse::<f64>().is_ok()));
}

#[test]
fn verify_and_stats() {
    assert_eq!(run(&["verify", "-"], DIAMOND), "verified 1 function\n");
    let stats = run(&["stats", "-"], DIAMOND);
    for row in [" 2  defs\n", " 1  phis\n", " 1  uses\n", " 0  uses clobbered by a phi\n"] {
        assert!(stats.contains(row), "{stats}");
    }
}

#[test]
fn a_fault_shows_its_line() {
    let broken = DIAMOND.replace("ret i8 %x", "ret i8 %y ; \x1b[2J");
    let message = failure(&mut memssa(&["print", "-"]), broken.as_bytes());
    let lines: Vec<_> = message.lines().collect();
    assert!(lines[0].starts_with("<stdin>:12:10: error: ") && lines[0].contains("%y"), "{message}");
    assert_eq!(lines[1..], ["  ret i8 %y ; \u{fffd}[2J", "         ^^"]);
}

#[test]
fn the_first_fault_is_reported_whatever_the_threads() {
    let broken = many_functions().replace("ret i8 %x", "ret i8 %y");
    assert!(
        failure(&mut memssa(&["print", "-", "-j4"]), broken.as_bytes()).starts_with("<stdin>:12:")
    );
}

#[test]
fn other_kinds_of_input_are_named() {
    let message = |path, input: &[u8]| failure(&mut memssa(&["print", path]), input);
    assert!(message("-", b"\x7fELF\x02\x01").contains("is compiled code"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, many_functions()).unwrap();
    let mut command = memssa(&["print"]);
    command.arg(file.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}
