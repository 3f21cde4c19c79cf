//! `memssa why` on real compilers' output.
//!
//! Each program in `why/` shows one cause, except `two_causes.c`. Comments mark the line of the access
//! with its name, and those of its obstacles and their notes. A line `// REMEDY: OLD => NEW` says how
//! a remedy is applied; the remedies offered must be exactly those, and each must work.
//! A program that has a driver must print the same afterwards. Each kind of remedy has one.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use common::{feed, memssa, repository, succeed};
use serde_json::Value;
use tempfile::TempDir;

/// Compiles `source` in a new folder, with the flags for Rust or else those for clang.
fn compile(name: &str, source: &str, [rust, clang]: [&str; 2], remedy: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), source).unwrap();
    let (compiler, flags) = match name.rsplit('.').next() {
        Some("rs") => ("rustc", format!("-O --edition 2024 {rust}")),
        Some("cpp") => ("clang++-22", format!("-O2 {clang}")),
        _ => ("clang-22", format!("-O2 {clang}")),
    };
    let asked = (remedy == "strict-vtable-pointers").then_some("-fstrict-vtable-pointers");
    succeed(
        Command::new(compiler).args(flags.split(' ')).args(asked).arg(name).current_dir(&folder),
        b"",
    );
    if remedy == "memssa-opt" {
        succeed(memssa(&["opt", "out.ll", "-o", "out.ll"]).current_dir(&folder), b"");
    }
    folder
}

/// A folder with the IR of `source` in `out.ll`.
fn ir(name: &str, source: &str, debug: Debug, remedy: &str) -> TempDir {
    let (rust, clang) = match debug {
        Debug::Full => ("-g", "-g"),
        Debug::Lines => ("-Cdebuginfo=line-tables-only", "-gline-tables-only"),
    };
    let rust = format!("{rust} --crate-type lib --emit llvm-ir -o out.ll");
    compile(name, source, [&rust, &format!("{clang} -S -emit-llvm -o out.ll")], remedy)
}

/// What the program prints when it is built with its driver.
fn output(name: &str, source: &str, remedy: &str) -> Vec<u8> {
    let folder = compile(
        name,
        source,
        ["--cfg driver -o program", "-DDRIVER -S -emit-llvm -o out.ll"],
        remedy,
    );
    if !name.ends_with(".rs") {
        succeed(
            Command::new("clang++-22").args(["out.ll", "-o", "program"]).current_dir(&folder),
            b"",
        );
    }
    succeed(&mut Command::new(folder.path().join("program")), b"")
}

/// The findings on `line` that are about a loop, a repeated load or a copy.
fn findings(name: &str, folder: &TempDir, line: u64) -> Vec<Value> {
    let at = format!("{name}:{line}");
    let output = feed(memssa(&["why", "--format", "json", "--at", &at]).arg(folder.path()), b"");
    if String::from_utf8_lossy(&output.stderr).contains("error: no load or store") {
        return Vec::new();
    }
    let mut all = common::findings(&serde_json::from_slice(&output.stdout).unwrap());
    all.retain(|finding| finding["situation"] != "needed");
    all
}

/// The survey of `source`, with a line for each finding.
fn survey(name: &str, source: &str) -> String {
    let folder = ir(name, source, Debug::Full, "");
    String::from_utf8(succeed(memssa(&["why", "--format=short"]).arg(folder.path()), b"")).unwrap()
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
        let found = findings(name, &ir(name, &source, debug, ""), line);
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
        // Only full debug information names a class, or tells two arrays in a structure apart.
        let is_named = matches!(debug, Debug::Full);
        let is_told = |it: &&String| is_named || *it != "final" && name != "rare_call.c";
        assert_eq!(remedies(finding), fixed.keys().filter(is_told).cloned().collect());
    }
    for (remedy, text) in fixed {
        let left = findings(name, &ir(name, &text, Debug::Lines, &remedy), line);
        assert!(left.is_empty(), "{remedy} leaves {left:#?}");
        if source.contains("#ifdef DRIVER") || source.contains("#[cfg(driver)]") {
            let before = output(name, &source, "");
            assert!(!before.is_empty() && output(name, &text, &remedy) == before, "{remedy}");
        }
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
    bit_reader.c forwarded.c null_test.c rare_call.c read_copy.c
    atomic.cpp by_value.cpp exit_test.cpp exit_test_beside.cpp member.cpp subclass.cpp virtual_call.cpp vtable.cpp
}

#[test]
#[ignore = "needs clang-22"]
fn a_class_that_is_passed_by_value_is_to_become_a_reference() {
    let folder = ir("by_value.cpp", include_str!("why/by_value.cpp"), Debug::Full, "");
    let found = findings("by_value.cpp", &folder, 5);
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

#[test]
fn boxed() {
    check("boxed.rs");
}

#[test]
fn a_box_inside_an_option_is_not_to_be_copied() {
    let source = "pub struct Table { pub counts: Option<Box<[u32; 256]>> }
        #[unsafe(no_mangle)]
        pub fn count(tables: &mut Vec<Table>, bytes: &[u8]) {
            let table = &mut tables[0];
            for &byte in bytes { table.counts.as_mut().unwrap()[usize::from(byte)] += 1 }
        }";
    check_words("optional.rs", source, &["`table.counts` is loaded"], &["copy"]);
}

#[test]
fn returned_copy() {
    check("returned_copy.rs");
    let found = survey("returned_copy.rs", include_str!("why/returned_copy.rs"));
    assert!(found.contains("1032 bytes of `t` are copied to the return value"), "{found}");
}

#[test]
fn a_cell_behind_a_reloaded_pointer_is_to_be_summed_in_a_local() {
    let source = include_str!("why/cell.rs");
    let found = survey("cell.rs", source);
    assert!(found.contains("`out[r][c]` is loaded and stored inside a loop"), "{found}");
    assert!(
        found.contains("keep `out[r][c]` in a local variable") && !found.contains("vectorised"),
        "{found}"
    );
    let summed = source
        .replace("for k", "let mut sum = out[r][c]; for k")
        .replace("out[r][c] += a[k] * a[k];", "sum += a[k] * a[k]; } { out[r][c] = sum;");
    assert_eq!(survey("cell.rs", &summed), "");
}

#[test]
fn a_row_that_blocks_vectorisation_is_named_and_borrowing_it_lifts_that() {
    let source = include_str!("why/row.rs");
    let found = survey("row.rs", source);
    for part in [
        "`grid[r].len()` is",
        "`grid[r].as_ptr()` is",
        "from being vectorised",
        "`let items = &mut grid[r][..]`",
    ] {
        assert!(found.contains(part), "{part}: {found}");
    }
    let has_vectors = |source: &str| {
        let folder = ir("row.rs", source, Debug::Lines, "");
        fs::read_to_string(folder.path().join("out.ll")).unwrap().contains(" x float>")
    };
    let borrowed = source
        .replace("grid[r][c]", "items[c]")
        .replace("for c", "let items = &mut grid[r][..]; for c");
    assert!(!has_vectors(source) && has_vectors(&borrowed));
}

#[test]
#[ignore = "needs clang-22"]
fn unrolled_copies_are_one_finding_and_the_fields_in_a_macro_are_not() {
    let source = "struct pair { float a, b, *out; };
        #define SUM(p) ((p)->a + (p)->b)
        void fill(struct pair *p, float *out, int n) {
          #pragma clang loop unroll_count(4) vectorize(disable)
          for (int i = 0; i < n; i++) out[i] = SUM(p);
        }";
    let found = survey("fill.c", source);
    let subjects: Vec<_> = found.lines().map(|line| line.split('`').nth(1).unwrap()).collect();
    assert_eq!(subjects, ["p->a", "p->b"], "{found}");
}

/// Checks that the survey of `source` has each of `wanted`, and none of `unwanted`.
fn check_words(name: &str, source: &str, wanted: &[&str], unwanted: &[&str]) {
    let found = survey(name, source);
    wanted.iter().for_each(|words| assert!(found.contains(words), "no {words} in {found}"));
    unwanted.iter().for_each(|words| assert!(!found.contains(words), "{words} in {found}"));
}

#[test]
#[ignore = "needs clang-22"]
fn all_the_state_of_a_decoder_is_to_be_kept_in_locals() {
    let source = "struct input { const unsigned char *next; unsigned word; int count; };
        void decode(struct input *s, char *out, const char *mask, int n) {
          if (!s) return;
          s->count = *out;
          for (int i = 0; i < n; i++) if (mask[i]) {
            if (s->count < 5) s->word = s->word << 8 | *s->next++, s->count += 8;
            out[i] = s->word >> (s->count -= 5);
          }
        }";
    check_words("decode.c", source, &["keep `s->next`", "keep `s->word`", "keep `s->count`"], &[]);
}

#[test]
#[ignore = "needs clang-22"]
fn the_parts_of_a_vector_that_is_passed_by_value_have_their_own_names() {
    let source = "#include <vector>
        void show(long);
        void all(std::vector<long> row) { for (std::size_t i = 0; i < row.size(); i++) show(row[i]); }";
    let wanted = ["`row.size()` is", "`row.data()` is", "take `row` as a `__restrict` reference"];
    check_words("all.cpp", source, &wanted, &["add `__restrict`", "…"]);
}

#[test]
#[ignore = "needs clang-22"]
fn an_exit_test_that_a_callee_may_change_gets_no_advice() {
    let source = "struct Set { struct Item **items; long count; };
        struct Item { Set *set; char mark; };
        void forget(Item *);
        __attribute__((noinline)) void leave(Item *item) { item->set->count--; forget(item); }
        void empty(Set *set) { while (set->count) leave(*set->items); }";
    let unwanted = ["__restrict", "copy `set->count`", "copy `*set->items`"];
    check_words("empty.cpp", source, &["`set->count` is loaded"], &unwanted);
}

#[test]
fn a_slice_that_a_method_advances_is_to_be_kept_whole() {
    let source = "pub struct Input<'a> { pub rest: &'a [u8], pub line: u32 }
        impl Input<'_> { fn skip(&mut self, count: usize) { self.rest = &self.rest[count..] } }
        #[unsafe(no_mangle)]
        pub fn scan(input: &mut Input, wide: &[bool]) {
            for &is_wide in wide { if is_wide { input.skip(usize::from(input.rest[0])) } }
        }";
    let wanted = ["keep `input.rest` in a local", "Input::skip` must then use the variable"];
    check_words("scan.rs", source, &wanted, &[]);
}

/// The shell block under `heading` in `docs/why.md`.
fn script(heading: &str) -> String {
    let page = fs::read_to_string(repository("docs/why.md")).unwrap();
    let section = page.split_once(&format!("# {heading}\n")).unwrap().1;
    section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0.into()
}

/// Runs `script` in a folder with these files.
fn recipe(script: &str, files: &[(&str, &str)]) -> (String, TempDir) {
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
    (String::from_utf8(succeed(&mut shell, b"")).unwrap(), folder)
}

const SHOUT: &str = include_str!("why/char_store.c");
const SHOUT_FINDING: &str = "`b->len` is loaded inside a loop";

#[test]
#[ignore = "needs bash and cargo"]
fn recipe_for_cargo() {
    let manifest = "[package]\nname = \"paint\"\nedition = \"2024\"\n[workspace]\n";
    let files = [
        ("Cargo.toml", manifest),
        ("src/lib.rs", &format!("#![cfg(configured)]\n{}", include_str!("why/row.rs"))),
        (".cargo/config.toml", "build.rustflags = ['--cfg=configured']"),
        ("src/main.rs", "fn main() { paint::scale_row(&mut vec![vec![]], 0, 0, 1.0) }"),
    ];
    let (output, folder) = recipe(&script("A cargo project"), &files);
    assert!(
        output.contains("--> src/lib.rs:5:") && !folder.path().join("target/release").exists(),
        "{output}"
    );
}

#[test]
#[ignore = "needs clang-22"]
fn recipe_for_a_compilation_database() {
    let database = r#"[
      {"directory": "FOLDER/src", "file": "a.c", "command": "gcc -O2 -DNAME='\"a b\"' -MD -MF a.d -o a.o -c a.c"},
      {"directory": "FOLDER", "file": "start.S", "command": "cc -c start.S"},
      {"directory": "FOLDER", "file": "b.cpp", "arguments": ["ccache", "clang++-22", "-mllvm", "-openmp-opt-disable", "-O2", "-ob.o", "-c", "--", "b.cpp"]}]"#;
    let files = [
        ("compile_commands.json", database),
        ("src/a.c", SHOUT),
        ("b.cpp", include_str!("why/member.cpp")),
    ];
    let (output, folder) = recipe(&script("A `compile_commands.json`"), &files);
    assert!(
        output.contains(SHOUT_FINDING) && output.contains("`this->width` is loaded"),
        "{output}"
    );
    let count = |path| fs::read_dir(folder.path().join(path)).unwrap().count();
    assert_eq!((count("."), count("src")), (3, 1), "nothing is written in the project");
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn recipe_for_a_link() {
    let main = "struct buffer *next(void) __attribute__((weak)); void shout(struct buffer *);
        int main(void) { shout(next()); }";
    for option in ["-flto", "-flto=thin"] {
        let script = script("A link with LTO").replace("-flto", option);
        let (output, _) = recipe(&script, &[("main.c", main), ("shout.c", SHOUT)]);
        assert!(
            output.contains(SHOUT_FINDING) && output.contains("inlined into `main`"),
            "{output}"
        );
    }
}

#[test]
#[ignore = "needs clang-22"]
fn the_documented_case_is_what_both_tools_print() {
    let page = fs::read_to_string(repository("docs/why.md")).unwrap();
    let blocks = |language: &str| -> Vec<&str> {
        let section = page.split_once("# Beside clang's record\n").unwrap().1;
        section.split("```").skip(1).step_by(2).filter_map(|it| it.strip_prefix(language)).collect()
    };
    let (output, _) = recipe(&script("Beside clang's record"), &[("shout.c", blocks("c\n")[0])]);
    assert!(output.contains(blocks("yaml\n")[0]), "{output}");
    assert!(output.contains(blocks("text\n")[0]), "{output}");
}
