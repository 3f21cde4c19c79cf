//! The recipes of `docs/plugin.md`, each on a program that links only if the plugin has run.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::process::{Command, Output};

const PAGE: &str = include_str!("../../../docs/plugin.md");

const FILES: [(&str, &str); 4] = [
    ("program.c", include_str!("project/program.c")),
    ("program.rs", include_str!("project/program.rs")),
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)
        project(program C)
        add_executable(program program.c)",
    ),
    (
        "Cargo.toml",
        "package = { name = 'program', edition = '2024' }
        bin = [{ name = 'program', path = 'program.rs' }]
        workspace = {}",
    ),
];

fn run(script: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in FILES {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let plugin = format!("{DLL_PREFIX}memssa_plugin{DLL_SUFFIX}");
    let plugin = std::env::current_exe().unwrap().with_file_name(plugin);
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(&folder).env("PLUGIN", plugin);
    shell.env_remove("CARGO_TARGET_DIR").output().unwrap()
}

/// The first block of shell under `heading`.
fn recipe(heading: &str) -> &'static str {
    let (_, section) = PAGE.split_once(&format!("# {heading}\n")).unwrap();
    section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0
}

fn check(script: &str) {
    let with = run(script);
    assert!(with.status.success(), "{}", String::from_utf8_lossy(&with.stderr));

    // Options that name a folder to search take the plugin's path and do nothing.
    let script = script.replace("-fpass-plugin=", "-I").replace("--load-pass-plugin=", "-L");
    let without = run(&script.replace("-passes=memssa", "-passes=verify"));
    assert!(String::from_utf8_lossy(&without.stderr).contains("load_was_kept"), "{without:?}");
}

#[test]
#[ignore = "needs clang 22"]
fn clang() {
    check(&format!("{} ./program", recipe("clang")));
}

#[test]
#[ignore = "needs clang and LLVM 22"]
fn opt() {
    let compile = "clang-22 -O2 -c -emit-llvm program.c";
    check(&format!("{compile}\n{} clang-22 optimised.bc\n./a.out", recipe("opt")));
}

#[test]
#[ignore = "needs clang and lld 22"]
fn lld() {
    for kind in ["-flto=thin", "-flto=full"] {
        check(&format!("{} ./program", recipe("lld").replace("-flto=thin", kind)));
    }
}

#[test]
#[ignore = "needs clang 22 and CMake"]
fn cmake() {
    check(&format!("{} build/program", recipe("CMake")));
}

#[test]
#[ignore = "needs clang and lld 22, and a rustc whose LLVM is no newer than 22"]
fn cargo() {
    check(&format!("{} target/*/release/program", recipe("Cargo")));
}
