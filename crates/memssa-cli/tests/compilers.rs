//! Modules from many compilers and targets are read, verified and optimised, with LLVM's structure.
//! Their bitcode gets the same answers as their text.
//!
//! `$CLANGS` lists the versions of clang to try, and `$RUSTC` names a compiler whose installed
//! targets are all tried.

mod common;

use std::process::Command;
use std::{env, fs};

use common::{answers, memssa, repository, succeed};

/// A source file, and the options that choose a target.
const TARGETS: [(&str, &str); 8] = [
    ("program.cpp", "--target=x86_64-linux-gnu"),
    ("program.cpp", "--target=aarch64-linux-gnu"),
    ("program.cpp", "--target=powerpc64-linux-gnu"),
    ("program.cpp", "--target=wasm32 -fwasm-exceptions"),
    ("program.cpp", "--target=x86_64-windows-msvc"),
    ("program.cpp", "--target=i686-windows-msvc"),
    // LLVM 22 refuses the debug information that older versions give a kernel.
    ("kernel.cl", "--target=amdgcn-amd-amdhsa -cl-std=CL2.0 -nogpulib -cl-no-stdinc -g0"),
    ("kernel.cl", "--target=nvptx64-nvidia-cuda -cl-std=CL2.0 -nogpulib -cl-no-stdinc -g0"),
];

fn compile(compiler: &str, source: &str, options: &str) -> Vec<u8> {
    println!("{compiler} {source} {options}");
    let mut compile = Command::new(compiler);
    compile.current_dir(repository("crates/memssa-cli/tests/compilers"));
    succeed(compile.args(options.split(' ')).args([source, "-o", "-"]), b"")
}

/// Checks that `bitcode` gets the answers of the text that LLVM of this `version` makes of it.
fn check_bitcode(bitcode: &[u8], version: &str) {
    let text = succeed(&mut Command::new(format!("llvm-dis-{version}")), bitcode);
    assert_eq!(answers(bitcode), answers(&text));
}

/// Compiles `source` with `options`, and checks all that we do with the result.
fn check(compiler: &str, source: &str, options: &str) {
    let text = compile(compiler, source, options);
    let module = tempfile::NamedTempFile::new().unwrap();
    fs::write(&module, &text).unwrap();

    succeed(&mut memssa(&["verify", "-"]), &text);
    let listing = succeed(&mut memssa(&["print", "-", "--walker"]), &text);
    let mut referee = Command::new(repository("tools/referee/referee"));
    succeed(referee.arg("compare").arg(module.path()).arg("-"), &listing);

    let optimised = succeed(&mut memssa(&["opt", "-", "--verify-each"]), &text);
    succeed(Command::new("opt-22").args(["-passes=verify", "-disable-output"]), &optimised);
    // In each source, `probe` reads back a constant past a store to another place.
    assert!(String::from_utf8_lossy(&optimised).contains("ret i32 12345"));
}

#[test]
#[ignore = "needs clang and LLVM 22"]
fn modules_from_clang() {
    for version in env::var("CLANGS").as_deref().unwrap_or("22").split_whitespace() {
        for (source, target) in TARGETS {
            for stage in ["-O2", "-O2 -g -Xclang -disable-llvm-passes"] {
                let (clang, options) =
                    (format!("clang-{version}"), format!("-emit-llvm {stage} {target}"));
                check(&clang, source, &format!("-S {options}"));
                check_bitcode(&compile(&clang, source, &format!("-c {options}")), version);
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn modules_from_rustc() {
    let rustc = env::var("RUSTC").unwrap_or("rustc".into());
    let ask = |what| {
        String::from_utf8(succeed(Command::new(&rustc).args(["--print", what]), b"")).unwrap()
    };
    let libraries = std::path::Path::new(ask("sysroot").trim()).join("lib/rustlib");
    let known = ask("target-list");
    let installed: Vec<_> = known.lines().filter(|it| libraries.join(it).exists()).collect();
    assert!(!installed.is_empty());
    for target in installed {
        for stage in ["-O", "-O -g -Cno-prepopulate-passes"] {
            let options = format!("--crate-type=lib --target={target} {stage}");
            check(&rustc, "library.rs", &format!("--emit=llvm-ir {options}"));
            check_bitcode(
                &compile(&rustc, "library.rs", &format!("--emit=llvm-bc {options}")),
                "22",
            );
        }
    }
}

#[test]
#[ignore = "needs a rustc whose LLVM is no newer than 22"]
fn libraries_from_rustc() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("library.rlib");
    // The first embeds bitcode in object files, and the second has nothing else.
    for option in ["-Cembed-bitcode=yes", "-Clinker-plugin-lto"] {
        let mut rustc = Command::new(env::var("RUSTC").unwrap_or("rustc".into()));
        rustc.args(["--crate-type=rlib", "-O", "-g", option, "-o"]).arg(&library);
        succeed(rustc.arg(repository("crates/memssa-cli/tests/compilers/library.rs")), b"");
        let verdict = succeed(memssa(&["verify", "--function", "probe"]).arg(&library), b"");
        assert_eq!(verdict, b"verified 1 function\n");
    }
}
