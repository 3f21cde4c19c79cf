//! Summaries across modules: `--with`, and `why` on several paths.

mod common;

use std::fs;

use common::{feed, findings, memssa, repository, succeed};
use tempfile::TempDir;

/// Writes the second half of what `%p` points to, and nothing else.
const TICK: &str = "define void @tick(ptr %p) {
  %second = getelementptr inbounds i8, ptr %p, i64 4
  store i32 1, ptr %second
  ret void
}";

const CALLS_TICK: &str = "declare void @tick(ptr)
define i32 @run(ptr %p) {
  call void @tick(ptr %p)
  %seen = load i32, ptr %p
  ret i32 %seen
}";

fn folder_of(modules: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (number, module) in modules.iter().enumerate() {
        fs::write(folder.path().join(format!("{number}.ll")), module).unwrap();
    }
    folder
}

/// Whether the load called `%seen` in `main` has no clobber, given the `others`.
fn sees_entry(main: &str, others: &[&str]) -> bool {
    let folder = folder_of(others);
    let print = &mut memssa(&["print", "-", "--with", folder.path().to_str().unwrap()]);
    let listing = String::from_utf8(succeed(print, main.as_bytes())).unwrap();
    let (before, _) = listing.split_once("  %seen = load").unwrap();
    before.ends_with("MemoryUse(liveOnEntry)\n")
}

#[test]
fn a_body_in_another_module_is_summarised() {
    assert!(sees_entry(CALLS_TICK, &[TICK]));
    assert!(!sees_entry(CALLS_TICK, &[&TICK.replace("i64 4", "i64 2")]));
    assert!(!sees_entry(CALLS_TICK, &[&TICK.replace("@tick", "@tock")]));
}

#[test]
fn a_module_that_is_given_twice_counts_once() {
    assert!(sees_entry(CALLS_TICK, &[TICK, TICK, CALLS_TICK]));
}

#[test]
fn only_the_body_that_will_run_counts() {
    let with_linkage = |linkage| TICK.replace("define", &format!("define {linkage}"));
    for linkage in ["internal", "weak", "linkonce_odr", "available_externally"] {
        assert!(!sees_entry(CALLS_TICK, &[&with_linkage(linkage)]), "{linkage}");
        assert!(sees_entry(CALLS_TICK, &[&with_linkage(linkage).replace("i64 4", "i64 0"), TICK]));
    }
    assert!(!sees_entry(CALLS_TICK, &[TICK, &TICK.replace("i64 4", "i64 8")]));
}

#[test]
fn a_body_with_other_parameters_or_for_another_processor_does_not_count() {
    assert!(!sees_entry(CALLS_TICK, &[&TICK.replace("ptr %p)", "ptr byval(i64) %p)")]));
    assert!(!sees_entry(CALLS_TICK, &[&TICK.replace("ptr %p)", "ptr %p, i32 %n)")]));
    assert!(!sees_entry(CALLS_TICK, &[&format!("target triple = \"wasm32\"\n{TICK}")]));
}

#[test]
fn a_variable_is_known_by_its_external_name() {
    let main = "@g = external global i32
declare void @set()
define i32 @run() {
  call void @set()
  %seen = load i32, ptr @g
  ret i32 %seen
}";
    let sets = |globals: &str, name| {
        format!("{globals}\ndefine void @set() {{\n  store i32 1, ptr @{name}\n  ret void\n}}")
    };
    assert!(!sees_entry(main, &[&sets("@g = global i32 0", "g")]));
    assert!(!sees_entry(main, &[&sets("@g = weak global i32 0", "g"), "@g = global i32 0"]));
    assert!(sees_entry(main, &[&sets("@g = internal global i32 0", "g")]));
    assert!(sees_entry(main, &[&sets("@h = global i32 0", "h")]));
    assert!(!sees_entry(main, &[&sets("@h = global i32 0\n@g = alias i32, ptr @h", "h")]));
}

/// What one module takes for granted about code outside it need not hold of the others.
#[test]
fn another_module_may_reach_a_private_global_through_code_that_it_cannot_see() {
    let main = |entry| {
        format!(
            "@count = internal global i32 0
declare void @helper()
define {entry} {{
  store i32 1, ptr @count
    ret ptr null

}}
define i32 @run() {{
  call void @helper()
  %seen = load i32, ptr @count
  ret i32 %seen
}}"
        )
    };
    let helper = |declared: &str, call: &str| {
        format!("declare {declared}\ndefine void @helper() {{\n  call {call}\n  ret void\n}}")
    };
    let allocates = helper("ptr @malloc(i64)", "ptr @malloc(i64 1)");
    assert!(sees_entry(&main("ptr @hook()"), &[&allocates]));
    assert!(!sees_entry(&main("ptr @malloc(i64 %n)"), &[&allocates]));
    assert!(!sees_entry(&main("ptr @calloc(i64 %n, i64 %m)"), &[&allocates]));
    for attributes in ["memory(inaccessiblemem: readwrite)", "nocallback nosync"] {
        for name in ["hook", "unseen"] {
            let other = helper(&format!("ptr @{name}() {attributes}"), &format!("ptr @{name}()"));
            assert!(!sees_entry(&main("ptr @hook()"), &[&other]), "{name} {attributes}");
        }
    }
}

#[test]
fn opt_uses_the_other_modules() {
    let main = CALLS_TICK.replace("  call", "  store i32 7, ptr %p\n  call");
    let folder = folder_of(&[TICK]);
    let opt = &mut memssa(&["opt", "-", "--with", folder.path().to_str().unwrap()]);
    assert!(String::from_utf8(succeed(opt, main.as_bytes())).unwrap().contains("ret i32 7"));
}

#[test]
fn opt_keeps_a_copy_that_changes_the_type() {
    let main = fs::read(repository("crates/memssa-llvm/tests/passes/punning.ll")).unwrap();
    let folder = folder_of(&[TICK]);
    let opt = &mut memssa(&["opt", "-", "--with", folder.path().to_str().unwrap()]);
    let optimised = String::from_utf8(succeed(opt, &main)).unwrap();
    assert!(optimised.contains("(ptr %integers, ptr %floats, i64 64"), "{optimised}");
}

#[test]
fn why_solves_its_paths_together() {
    let main = CALLS_TICK.replace("  call", "  %first = load i32, ptr %p\n  call");
    let reason = |callee: &str| {
        let folder = folder_of(&[&main, callee]);
        let path = folder.path().to_str().unwrap();
        let why = ["why", path, "--function", "run", "--value", "%seen", "--format", "json"];
        let report = serde_json::from_slice(&succeed(&mut memssa(&why), b"")).unwrap();
        findings(&report)[0]["obstacles"][0]["reason"].as_str().unwrap().to_owned()
    };
    assert_eq!(reason(TICK), "llvm-cannot-prove");
    assert_eq!(reason(&TICK.replace("i64 4", "i64 0")), "inside-callee");
    assert_eq!(reason(""), "unknown-callee");
}

#[test]
fn a_fault_in_another_module_is_named() {
    let folder = folder_of(&["define void @tick(ptr %p) {\n  frob\n}"]);
    for (path, message) in [(folder.path().to_str().unwrap(), "0.ll:2"), ("-", "needs a file")] {
        let output = feed(&mut memssa(&["print", "-", "--with", path]), CALLS_TICK.as_bytes());
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && errors.contains(message), "{errors}");
    }
}
