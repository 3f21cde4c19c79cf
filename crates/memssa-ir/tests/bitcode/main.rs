//! Bitcode against the text that `llvm-dis` makes of it. `fixtures/make.sh` makes the small files.

mod describe;
#[path = "../external/mod.rs"]
mod external;
mod faults;
mod writer;

use std::process::Command;

use describe::Description;
use memssa_ir::*;

macro_rules! fixtures {
    ($($name:literal),*) => {
        [$((
            $name,
            include_bytes!(concat!("fixtures/", $name, ".bc")),
            include_bytes!(concat!("fixtures/", $name, ".txt")),
        )),*]
    };
}

/// Each name with its bitcode and its text.
const FIXTURES: [(&str, &[u8], &[u8]); 4] = fixtures!("clang14", "clang22", "everything", "rare");
const CLANG_14: &[u8] = FIXTURES[0].1;
const CLANG_22: &[u8] = FIXTURES[1].1;
const EMBEDDED: &[u8] = include_bytes!("fixtures/embedded.o");

fn describe(source: &Source<'_>, printed: bool) -> Result<String, Error> {
    Description::of(&source.read()?, printed)
}

#[track_caller]
fn assert_same(name: &str, bitcode: &[u8], text: &[u8]) {
    // The model has no typed pointers, and its unnamed types are numbered in another order.
    let lines = String::from_utf8_lossy(text);
    let printed = !name.contains("clang14") && !lines.contains("\n%0 = type");
    let [ours, theirs] = [bitcode, text].map(|file| {
        let described = Source::all(file).and_then(|sources| describe(&sources[0], printed));
        described.unwrap_or_else(|error| panic!("{name}: {error}"))
    });
    ours.lines().zip(theirs.lines()).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{name}"));
    assert_eq!(ours.len(), theirs.len(), "{name}");
}

#[test]
fn bitcode_reads_and_prints_as_its_text() {
    for (name, bitcode, text) in FIXTURES {
        assert_same(name, bitcode, text);
    }
}

/// The description of each module in `file`, with the name of its member.
fn modules(file: &[u8]) -> Vec<(Option<&[u8]>, String)> {
    let sources = Source::all(file).unwrap();
    sources.iter().map(|source| (source.member(), describe(source, true).unwrap())).collect()
}

#[test]
fn a_wrapper_is_taken_off() {
    let header = [0x0b17_c0de, 0, 20, CLANG_22.len() as u32, 0].map(u32::to_le_bytes).concat();
    assert_eq!(modules(&[&header, CLANG_22, b"and more"].concat()), modules(CLANG_22));
}

#[test]
fn a_file_may_hold_several_modules() {
    let expected = [modules(CLANG_14), modules(CLANG_22)].concat();
    assert_eq!(modules(&[CLANG_14, &CLANG_22[4..]].concat()), expected);
    assert_eq!(modules(&[CLANG_14, &[0; 8], CLANG_22].concat()), expected);
}

#[test]
fn archives_and_object_files_give_their_bitcode() {
    let sources = Source::all(EMBEDDED).unwrap();
    assert!(sources[0].is_embedded() && sources[0].read().unwrap().find_global(b"sum").is_some());

    let error = Source::all(&EMBEDDED[..1000]).err().unwrap();
    assert!(error.message().starts_with("the object file is damaged"), "{error}");

    let mut archive = b"!<arch>\n".to_vec();
    for (name, bytes) in [("a.bc/", CLANG_22), ("notes/", b"no module"), ("b.o/", EMBEDDED)] {
        archive.extend(
            format!("{name:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, bytes.len()).bytes(),
        );
        archive.extend(bytes);
        archive.resize(archive.len().next_multiple_of(2), b'\n');
    }
    let member = |name: &'static str, file| (Some(name.as_bytes()), modules(file).remove(0).1);
    assert_eq!(modules(&archive), [member("a.bc", CLANG_22), member("b.o", EMBEDDED)]);
    let error = Source::all(&archive[..archive.len() - 100]).err().unwrap();
    assert!(error.message().starts_with("the archive is damaged"), "{error}");
}

#[test]
fn a_function_from_bitcode_can_be_edited_but_not_written() {
    let sources = Source::all(CLANG_22).unwrap();
    let module = sources[0].read().unwrap();
    let mut function = module.reader().read(module.find_global(b"sum").unwrap()).unwrap();
    let (row, count) = (Value::from(Arg::new(0)), Value::from(Arg::new(1)));
    let user = function.uses(count).next().unwrap().user;
    let copy = function.insert_copy(Position::Before(user), user);
    function.replace_all_uses(count, module.int(Type::I32, 7));
    assert!(function.operands(copy).contains(&module.int(Type::I32, 7)));
    let records = function.debug_records(&module);
    let values: Vec<_> = records.iter().take(2).map(|record| record.value).collect();
    assert_eq!(values, [Some(row), Some(module.int(Type::I32, 7))]);
    assert!(module.write(Vec::new(), &[]).is_err());
}

#[test]
#[ignore = "needs LLVM 22 and $MEMSSA_LLVM_TESTS"]
fn on_llvm_tests_bitcode_reads_as_its_text() {
    let mut compared = 0;
    for (path, source) in external::samples(include_str!("fixtures/rare.ll")) {
        // LLVM refuses a few of its own inputs, or what it has made of them.
        let Ok(bitcode) = external::pipe(&mut Command::new("llvm-as-22"), &source) else {
            continue;
        };
        let Ok(text) = external::pipe(&mut Command::new("llvm-dis-22"), &bitcode) else { continue };
        assert_same(&path.to_string_lossy(), &bitcode, &text);
        compared += 1;
    }
    println!("compared {compared} files");
    assert!(compared >= 50);
}

#[test]
#[ignore = "needs clang and LLVM 22, or those in $CLANGS"]
fn what_clang_writes_reads_as_its_text() {
    for version in std::env::var("CLANGS").unwrap_or("22".into()).split(' ') {
        for flags in ["-O0 -g", "-O2 -g", "-O2 --target=arm64-apple-macos", "-O2 -flto=thin"] {
            let mut clang = Command::new(format!("clang-{version}"));
            clang.args(flags.split(' ')).args(["-xc", "-c", "-emit-llvm", "-", "-o", "-"]);
            let bitcode = external::pipe(&mut clang, include_bytes!("fixtures/sample.c")).unwrap();
            let text = external::pipe(&mut Command::new(format!("llvm-dis-{version}")), &bitcode);
            assert_same(&format!("clang{version} {flags}"), &bitcode, &text.unwrap());
        }
    }
}
