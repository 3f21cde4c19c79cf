//! `memssa why` on real compilers' output.
//!
//! Each program in `why/` shows one cause, except `two_causes.c`. Comments mark the line of the access
//! with its name, and those of its obstacles and their notes. A line `// REMEDY: OLD => NEW` says how
//! a remedy is applied; the remedies offered must be exactly those, and each must work.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use common::{feed, memssa, repository, succeed};
use serde_json::Value;
use tempfile::TempDir;

/// The findings on `line` that are about a loop or a repeated load.
fn findings(name: &str, source: &str, line: usize, debug: Debug) -> Vec<Value> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), source).unwrap();
    let (compiler, flags) = match (name.ends_with(".rs"), debug) {
        (true, Debug::Full) => ("rustc", "-O -g --edition 2024 --crate-type lib --emit llvm-ir"),
        (true, Debug::Lines) => (
            "rustc",
            "-O -Cdebuginfo=line-tables-only --edition 2024 --crate-type lib --emit llvm-ir",
        ),
        (false, Debug::Full) => ("clang-22", "-O2 -g -S -emit-llvm"),
        (false, Debug::Lines) => ("clang-22", "-O2 -gline-tables-only -S -emit-llvm"),
    };
    succeed(Command::new(compiler).args(flags.split(' ')).arg(name).current_dir(&folder), b"");
    let at = format!("{name}:{line}");
    let output = feed(memssa(&["why", "--format", "json", "--at", &at]).arg(folder.path()), b"");
    if String::from_utf8_lossy(&output.stderr).contains("error: no load or store") {
        return Vec::new();
    }
    let mut all = common::findings(&serde_json::from_slice(&output.stdout).unwrap());
    all.retain(|finding| finding["situation"] != "needed");
    all
}

#[derive(Clone, Copy)]
enum Debug {
    Full,
    Lines,
}

/// The lines whose comments have `word`, each with what follows it.
fn marks(source: &str, word: &str) -> BTreeSet<(u64, String)> {
    let comments = source
        .lines()
        .zip(1..)
        .filter_map(|(line, number)| Some((line.split_once("// ")?.1, number)));
    let marks =
        comments.flat_map(|(comment, number)| comment.split(", ").map(move |mark| (mark, number)));
    marks
        .filter_map(|(mark, number)| Some((number, mark.strip_prefix(word)?.trim().into())))
        .collect()
}

fn line_of(item: &Value) -> u64 {
    let place = &item["place"];
    place["frames"][place["lead"].as_u64().unwrap() as usize]["line"].as_u64().unwrap()
}

fn remedies(finding: &Value) -> BTreeSet<String> {
    let change = |change: &Value| match change["parameter"].as_u64() {
        Some(position) => format!("{} {position}", change["kind"].as_str().unwrap()),
        None => change["kind"].as_str().unwrap().into(),
    };
    let spell = |remedy: &Value| {
        remedy["changes"].as_array().unwrap().iter().map(change).collect::<Vec<_>>().join(" + ")
    };
    finding["remedies"].as_array().unwrap().iter().map(spell).collect()
}

fn check(name: &str) {
    let source = fs::read_to_string(repository("crates/memssa-cli/tests/why").join(name)).unwrap();
    let (line, subject) = marks(&source, "access").pop_first().unwrap();
    let mut fixed: BTreeMap<String, String> = BTreeMap::new();
    for (remedy, edit) in source.lines().filter_map(|it| it.strip_prefix("// ")?.split_once(": ")) {
        let (old, new) = edit.split_once(" => ").unwrap();
        let text = fixed.entry(remedy.into()).or_insert_with(|| source.clone());
        *text = text.replacen(old, new, 1);
    }

    for debug in [Debug::Full, Debug::Lines] {
        let found = findings(name, &source, line as usize, debug);
        let finding = found.first().expect("the access stays");
        assert_eq!(line_of(finding), line);
        if let Debug::Full = debug {
            assert_eq!(finding["subject"], subject);
        }
        let obstacles = finding["obstacles"].as_array().unwrap();
        let line_or_own = |it: &Value| if it["place"].is_null() { line } else { line_of(it) };
        let causes =
            obstacles.iter().map(|it| (line_or_own(it), it["reason"].as_str().unwrap().into()));
        assert_eq!(causes.collect::<BTreeSet<_>>(), marks(&source, "obstacle"));
        let notes = obstacles.iter().flat_map(|it| it["notes"].as_array().unwrap());
        assert_eq!(
            notes.map(|it| (line_of(it), String::new())).collect::<BTreeSet<_>>(),
            marks(&source, "note")
        );
        assert_eq!(remedies(finding), fixed.keys().cloned().collect());
    }
    for (remedy, text) in fixed {
        let left = findings(name, &text, line as usize, Debug::Lines);
        assert!(left.is_empty(), "{remedy} leaves {left:#?}");
    }
}

macro_rules! programs {
    ($($name:ident.$extension:ident)*) => {$(
        #[test]
        #[ignore = "needs clang-22"]
        fn $name() {
            check(concat!(stringify!($name), ".", stringify!($extension)));
        }
    )*};
}

programs! {
    accumulator.c arguments.c barrier.c char_store.c conditional.c escaped.c flexible.c inside_callee.c
    only_we_prove.c repeated.c same_object.c two_causes.c unknown_callee.c volatile.c
    atomic.cpp by_value.cpp exit_test.cpp exit_test_beside.cpp member.cpp virtual_call.cpp vtable.cpp
}

#[test]
#[ignore = "needs clang-22"]
fn a_class_that_is_passed_by_value_is_to_become_a_reference() {
    let found = findings("by_value.cpp", include_str!("why/by_value.cpp"), 5, Debug::Full);
    assert_eq!(
        found[0]["remedies"][0]["advice"],
        "let `each` take `row` as a `__restrict` reference"
    );
}

#[test]
fn nested_vector() {
    check("nested_vector.rs");
}

#[test]
fn shared_cell() {
    check("shared_cell.rs");
}

/// Runs the shell block under `heading` in `docs/why.md`, in a folder with these files.
fn recipe(heading: &str, files: &[(&str, &str)]) -> String {
    let page = fs::read_to_string(repository("docs/why.md")).unwrap();
    let section = page.split_once(&format!("# {heading}\n")).unwrap().1;
    let script = section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replace("FOLDER", folder.path().to_str().unwrap())).unwrap();
    }
    let tools = Path::new(env!("CARGO_BIN_EXE_memssa")).parent().unwrap().display();
    let path = format!("{tools}:/usr/lib/llvm-22/bin:{}", std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell
        .args(["-ec", script])
        .current_dir(&folder)
        .env("PATH", path)
        .env_remove("CARGO_TARGET_DIR");
    String::from_utf8(succeed(&mut shell, b"")).unwrap()
}

const SHOUT: &str = include_str!("why/char_store.c");
const SHOUT_FINDING: &str = "`b->len` is loaded inside a loop";

#[test]
#[ignore = "needs bash and cargo"]
fn recipe_for_cargo() {
    let manifest = "[package]\nname = \"paint\"\nedition = \"2024\"\n[workspace]\n";
    let files = [("Cargo.toml", manifest), ("src/lib.rs", include_str!("why/nested_vector.rs"))];
    assert!(recipe("A cargo project", &files).contains("--> src/lib.rs:9:"));
}

#[test]
#[ignore = "needs clang-22 and python3"]
fn recipe_for_a_compilation_database() {
    let database = r#"[
      {"directory": "FOLDER/src", "file": "a.c", "command": "gcc -O2 -DNAME='\"a b\"' -o a.o -c a.c"},
      {"directory": "FOLDER", "file": "b.cpp", "arguments": ["c++", "-O2", "-c", "b.cpp", "-o", "b.o"]}]"#;
    let files = [
        ("compile_commands.json", database),
        ("src/a.c", SHOUT),
        ("b.cpp", include_str!("why/member.cpp")),
    ];
    let output = recipe("A `compile_commands.json`", &files);
    assert!(
        output.contains(SHOUT_FINDING) && output.contains("`this->width` is loaded"),
        "{output}"
    );
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn recipe_for_a_link() {
    let main = "struct buffer *next(void) __attribute__((weak)); void shout(struct buffer *);
        int main(void) { shout(next()); }";
    let output = recipe("A link with LTO", &[("main.c", main), ("shout.c", SHOUT)]);
    assert!(output.contains(SHOUT_FINDING) && output.contains("inlined into `main`"), "{output}");
}

#[test]
#[ignore = "needs clang-22"]
fn the_documented_case_is_what_both_tools_print() {
    let page = fs::read_to_string(repository("docs/why.md")).unwrap();
    let blocks = |language: &str| -> Vec<&str> {
        let section = page.split_once("# Beside clang's record\n").unwrap().1;
        section.split("```").skip(1).step_by(2).filter_map(|it| it.strip_prefix(language)).collect()
    };
    let output = recipe("Beside clang's record", &[("shout.c", blocks("c\n")[0])]);
    assert!(output.contains(blocks("yaml\n")[0]), "{output}");
    assert!(output.contains(blocks("text\n")[0]), "{output}");
}
