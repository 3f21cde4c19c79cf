//! Bitcode gives what its text gives, with no LLVM installed.

mod common;

use std::fs;
use std::process::Command;

use common::{answers, feed, memssa, modules_in, repository, succeed};

fn fixture(name: &str) -> Vec<u8> {
    fs::read(repository("crates/memssa-ir/tests/bitcode/fixtures").join(name)).unwrap()
}

/// The output of a command that has no tool to run.
fn run(args: &str, input: &[u8]) -> String {
    let mut command = memssa(&args.split(' ').collect::<Vec<_>>());
    String::from_utf8(succeed(command.env("PATH", "").env_remove("LLVM_DIS"), input)).unwrap()
}

fn refusal(args: &[&str], input: &[u8]) -> String {
    let output = feed(memssa(args).env("PATH", "").env_remove("LLVM_DIS"), input);
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = b"!<arch>\n".to_vec();
    for (name, bytes) in members {
        archive.extend(format!("{:48}{:<10}`\n", format!("{name}/"), bytes.len()).bytes());
        archive.extend(*bytes);
    }
    archive
}

#[test]
fn each_command_answers_as_for_the_text() {
    for name in ["clang14", "clang22", "everything"] {
        let [bitcode, text] = ["bc", "txt"].map(|it| fixture(&format!("{name}.{it}")));
        assert_eq!(answers(&bitcode), answers(&text), "{name}");
        for command in ["stats -", "verify -", "scop - --unprofitable --format records"] {
            assert_eq!(run(command, &bitcode), run(command, &text), "{name}: {command}");
        }
    }
    let [bitcode, text] = ["clang22.bc", "clang22.txt"].map(fixture);
    assert!(run("why -", &bitcode).contains("`row->total`"));
    let without_groups = |text: String| {
        text.split('#').map(|it| it.trim_start_matches(char::is_numeric)).collect::<String>()
    };
    for command in ["why -", "scop -"] {
        assert_eq!(without_groups(run(command, &bitcode)), without_groups(run(command, &text)));
    }
    assert!(run("view - -o - --no-source", &bitcode).contains("<script"));
}

#[test]
fn each_module_of_an_archive_is_analysed() {
    let [first, second] = ["clang22.bc", "everything.bc"].map(fixture);
    let both = archive(&[("a.o", &first), ("notes", b"none"), ("b.o", &second)]);
    let [a, b] = [&first, &second].map(|it| run("print -", it));
    let expected = format!("; ModuleID = '<stdin>(a.o)'\n{a}; ModuleID = '<stdin>(b.o)'\n{b}");
    assert_eq!(run("print -", &both), expected);

    let count = expected.matches("\ndefine ").count();
    assert_eq!(run("verify -", &both), format!("verified {count} functions\n"));
    assert!(run("stats -", &both).contains(&format!(" {count}  functions")));
    let json: serde_json::Value =
        serde_json::from_str(&run("print - --format json", &both)).unwrap();
    assert_eq!(json["functions"].as_array().unwrap().len(), count);
    assert!(run("why -", &both).contains("`row->total`"));
    let sheets = |file| run("view - -o - --no-source", file).matches("octet-stream\">").count();
    assert_eq!(sheets(&both) + 1, sheets(&first) + sheets(&second));

    assert_eq!(run("print - --function sum", &both), run("print - --function sum", &first));
    assert!(
        refusal(&["print", "-", "--function", "summ"], &both).contains("similar names:\n  sum")
    );
}

#[test]
fn faults_name_the_member_and_the_producer() {
    let whole = fixture("clang14.bc");
    let message = refusal(&["print", "-"], &archive(&[("cut.o", &whole[..2000])]));
    let expected = "error: <stdin>: in cut.o: cannot read the bitcode (written by LLVM14.0.6): it is cut short\n";
    assert_eq!(message, expected);
    assert!(refusal(&["print", "-"], &archive(&[("notes", b"none")])).contains("is compiled code"));
}

#[test]
fn only_opt_needs_llvm_and_takes_one_bare_module() {
    let module = fixture("clang22.bc");
    for (input, cause) in [
        (module.clone(), "install LLVM"),
        (module.repeat(2), "several modules (2)"),
        (fixture("embedded.o"), "`opt` cannot rewrite"),
    ] {
        assert!(refusal(&["opt", "-"], &input).contains(cause), "{cause}");
    }
}

/// `MEMSSA_TEST_ALL=1` takes them all, and not only every 40th.
#[test]
#[ignore = "needs LLVM 22 and $MEMSSA_LLVM_TESTS"]
fn on_llvm_tests_bitcode_gets_the_answers_of_its_text() {
    let step = if std::env::var_os("MEMSSA_TEST_ALL").is_some() { 1 } else { 40 };
    let mut paths = modules_in(&common::llvm_tests());
    paths.sort();
    let mut compared = 0;
    for path in paths.iter().step_by(step) {
        // LLVM refuses a few of its own inputs, or what it has made of them.
        let bitcode = feed(&mut Command::new("llvm-as-22"), &fs::read(path).unwrap()).stdout;
        let text = feed(&mut Command::new("llvm-dis-22"), &bitcode).stdout;
        if !text.is_empty() {
            assert_eq!(answers(&bitcode), answers(&text), "{path:?}");
            compared += 1;
        }
    }
    println!("compared {compared} files");
    assert!(compared >= 50);
}
