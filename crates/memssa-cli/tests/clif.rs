//! Cranelift IR through the command.

mod common;

use common::{feed, memssa, succeed};

const DIAMOND: &str = "\
test run
target x86_64

function %diamond(i64, i32) -> i32 {
block0(v0: i64, v1: i32):
    store v1, v0 ; the value
    brif v1, block1, block2
block1:
    store v1, v0+4
    jump block2
block2:
    v2 = uload8.i32 v0
    return v2
}
; run: %diamond(0, 1) == 1

function %other() {
block0:
    v0 = get_frame_pointer.i64
    return
}
";

fn text(args: &[&str], input: &str) -> String {
    String::from_utf8(succeed(&mut memssa(args), input.as_bytes())).unwrap()
}

fn error(args: &[&str], input: &str) -> String {
    let output = feed(&mut memssa(args), input.as_bytes());
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn print_names_clobbers() {
    let listing = text(&["print", "-", "--function", "diamond"], DIAMOND);
    let lines: Vec<_> = listing.lines().filter(|line| line.contains("Memory")).collect();
    let expected = [
        "MemorySSA for function: %diamond",
        "; 1 = MemoryDef(liveOnEntry)",
        "; 2 = MemoryDef(1)",
        "; 3 = MemoryPhi({block0,1},{block1,2})",
        "; MemoryUse(1)",
    ];
    assert_eq!(lines, expected);
    assert!(listing.contains("; MemoryUse(1)\n    v2 = uload8"), "{listing}");
}

#[test]
fn a_file_from_windows_reads_alike() {
    let saved = format!("\u{feff}{}", DIAMOND.replace('\n', "\r\n"));
    assert_eq!(text(&["print", "-"], &saved), text(&["print", "-"], DIAMOND));
}

#[test]
fn opt_keeps_directives_and_comments_and_can_be_read_again() {
    let optimised = text(&["opt", "-", "--verify-each"], DIAMOND);
    assert!(optimised.starts_with("test run\ntarget x86_64\n"), "{optimised}");
    for kept in ["; the value\n", "}\n; run: %diamond(0, 1) == 1\n", "function %other"] {
        assert!(optimised.contains(kept), "{optimised}");
    }
    assert!(!optimised.contains("load") && !optimised.contains("ushr"), "{optimised}");
    assert_eq!(text(&["opt", "-"], &optimised), optimised);
    assert!(text(&["opt", "-", "--passes", "dse"], DIAMOND).contains("uload8"));
}

#[test]
fn opt_keeps_a_comment_that_only_starts_like_one_of_cranelifts() {
    for comment in ["; v1 = the value", "; v1 = v0+4", "; v1 = 2 * n"] {
        let optimised = text(&["opt", "-"], &DIAMOND.replace("; the value", comment));
        assert!(optimised.contains(comment), "{optimised}");
    }
}

#[test]
fn opt_follows_the_byte_order_of_the_targets() {
    let for_targets = |targets| text(&["opt", "-"], &DIAMOND.replace("target x86_64", targets));
    assert!(for_targets("target s390x").contains("iconst.i32 24"));
    assert!(for_targets("target s390x\ntarget aarch64").contains("uload8"));
}

#[test]
fn bad_input_gets_its_line() {
    let with = |old, new| error(&["print", "-"], &DIAMOND.replace(old, new));
    assert!(with("uload8", "unload").starts_with("<stdin>:12: error: Unknown opcode"));
    assert!(with("    jump block2\n", "").contains("terminator"));
    assert!(
        with("v2", "v4000000000").starts_with("<stdin>:12: error: the number of `v4000000000`")
    );
    assert!(error(&["stats", "-"], DIAMOND).contains("is Cranelift IR"));
}

#[test]
fn lines_that_end_with_cr_alone_are_refused() {
    let saved = format!("test optimize\n; a comment\r{}", DIAMOND.replace('\n', "\r"));
    assert!(error(&["print", "-"], &saved).contains("not CR alone"));
}
