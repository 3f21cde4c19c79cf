//! `memssa scop`, alone and against Polly.

mod common;

use std::collections::HashSet;
use std::process::Command;

use common::{memssa, repository, succeed};

const EXAMPLE: &str = "examples/row_sums.ll";
const CANONICAL: &str = "-passes=function(mem2reg,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,\
    tailcallelim,simplifycfg,reassociate,loop(loop-rotate),instcombine<no-verify-fixpoint>,loop(indvars),polly-custom<prepare>)";

/// Our options, each with Polly's.
type Pair = (&'static str, &'static str);
const UNPROFITABLE: Pair = ("--unprofitable", "-polly-process-unprofitable");
const HOISTING: Pair = ("--hoist-loads", "-polly-invariant-load-hoisting");
const BLOCKS: Pair = ("--granularity=bb", "-polly-stmt-granularity=bb");
const FORWARDING: Pair = ("--steps=optree", "-steps=optree");

fn output(command: &mut Command, input: &[u8]) -> String {
    String::from_utf8_lossy(&succeed(command, input)).into()
}

fn both_records(module: &[u8], options: &[Pair]) -> [String; 2] {
    let mut ours = memssa(&["scop", "-", "--format=records"]);
    let mut polly = Command::new(repository("tools/referee/referee"));
    polly.args(["polly", "-polly-optree-analyze-known=false", "-"]);
    [ours.args(options.iter().map(|pair| pair.0)), polly.args(options.iter().map(|pair| pair.1))]
        .map(|command| output(command, module))
}

fn compile_kernels(flags: &str) -> Vec<u8> {
    let mut clang = Command::new("clang-22");
    clang.args(flags.split(' ')).args(["-S", "-emit-llvm", "-o", "-", "kernels.c"]);
    succeed(clang.current_dir(repository("tools/corpus")), b"")
}

#[test]
fn the_manual_shows_what_the_example_prints() {
    let manual = std::fs::read_to_string(repository("docs/scop.md")).unwrap();
    let printed = output(&mut memssa(&["scop", EXAMPLE]), b"");
    assert!(printed.contains("SCoP from") && manual.contains(&printed), "{printed}");
}

#[test]
fn steps_forward_and_sweep() {
    let printed = output(&mut memssa(&["scop", EXAMPLE, "--steps", "optree,simplify"]), b"");
    assert!(
        !printed.contains("dead")
            && !printed.contains("Value %weight")
            && printed.contains("PHI %sum"),
        "{printed}"
    );
}

#[test]
fn json_has_subscripts_uses_and_rejections() {
    let json: serde_json::Value =
        serde_json::from_str(&output(&mut memssa(&["scop", EXAMPLE, "--format", "json"]), b""))
            .unwrap();
    let inner = &json[0]["scops"][0]["statements"][2];
    assert_eq!(inner["accesses"][2]["subscripts"], serde_json::json!(["i", "j"]));
    assert_eq!(inner["instructions"][1]["uses"][0]["kind"], "Synthesizable");
    assert_eq!(json[0]["rejected"][0]["culprit"]["text"], "call void @print(i64 %k)");
}

#[test]
fn a_module_without_loops_says_so() {
    let run = |format| {
        output(&mut memssa(&["scop", "-", "--format", format]), b"define void @f() { ret void }")
    };
    assert_eq!(["text", "records", "json"].map(run), ["no loops and no SCoPs\n", "", "[]\n"]);
}

const BYTE_COUNTER: &str = r#"define void @"two\0Alines"(ptr %a) !dbg !1 {
    entry:
      br label %loop
    loop:
      %i = phi i8 [ -100, %entry ], [ %next, %loop ]
      %next = add nsw i8 %i, 1
      %to = getelementptr double, ptr %a, i8 %i
      store double 0.0, ptr %to, !dbg !DILocation(line: 2, scope: !1)
      %more = icmp slt i8 %next, 100
      br i1 %more, label %loop, label %exit
    exit:
      ret void
    }
    !0 = !DIFile(filename: "two\0Alines.c", directory: "/")
    !1 = distinct !DISubprogram(name: "f", file: !0, line: 1)"#;

fn byte_counter(format: &str) -> String {
    let mut command = memssa(&["scop", "-", "--unprofitable", "--format", format]);
    output(&mut command, BYTE_COUNTER.as_bytes())
}

#[test]
fn a_trip_count_is_unsigned() {
    let printed = byte_counter("text");
    assert!(printed.contains("for i from 0 to 199 "), "{printed}");
}

#[test]
fn names_cannot_break_lines() {
    for printed in ["text", "records"].map(byte_counter) {
        assert!(printed.contains("two\u{fffd}lines") && !printed.contains("\nlines"), "{printed}");
    }
}

#[test]
#[ignore = "needs clang 22"]
fn plain_clang_output_shows_loops_in_the_terms_of_the_source() {
    let printed = output(&mut memssa(&["scop", "-"]), &compile_kernels("-O1 -g -fno-unroll-loops"));
    for expected in [
        "for j' from 0 to %m - 3, where j = j' + 1  (kernels.c:19)",
        "write %B[i' + 1][j' + 1]  of [*][%m]",
        "loop at kernels.c:121 is rejected: a call",
    ] {
        assert!(printed.contains(expected), "no `{expected}` in:\n{printed}");
    }
}

#[test]
#[ignore = "needs clang, LLVM and Polly 22"]
fn the_records_of_the_kernels_are_pollys() {
    let raw = compile_kernels(
        "-O1 -Xclang -disable-llvm-passes -fno-discard-value-names -ffp-contract=off",
    );
    let module = succeed(Command::new("opt-22").args(["-S", CANONICAL]), &raw);
    for chosen in 0..16 {
        let all = [UNPROFITABLE, HOISTING, BLOCKS, FORWARDING].into_iter().enumerate();
        let options: Vec<_> =
            all.filter(|(bit, _)| chosen >> bit & 1 == 1).map(|(_, pair)| pair).collect();
        let [ours, polly] = both_records(&module, &options);
        assert!(polly.starts_with("scop gemm"));
        assert_eq!(ours, polly, "{options:?}");
    }
}

/// `tools/bench.py scop --tests` takes all of them.
#[test]
#[ignore = "needs Polly 22 and $MEMSSA_LLVM_TESTS"]
fn on_llvm_tests_the_records_are_pollys() {
    let folders = ["DeLICM", "ForwardOpTree", "ScopDetect", "ScopInfo", "Simplify"];
    let entries =
        folders.iter().flat_map(|name| common::llvm_tests().join(name).read_dir().unwrap());
    let mut files: Vec<_> = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension() == Some("ll".as_ref()))
        .collect();
    files.sort();
    let (mut same, mut all) = (0, 0);
    for (file, options) in
        files.iter().step_by(4).zip([&[UNPROFITABLE][..], &[UNPROFITABLE, HOISTING]].iter().cycle())
    {
        let records = both_records(&std::fs::read(file).unwrap(), options)
            .map(|text| format!("\n{text}").replace("\ndismissed ", "\nscop !"));
        let [ours, polly] = records.each_ref().map(|text| {
            text.trim_end()
                .split("\nscop ")
                .filter(|scop| !scop.is_empty() && !scop.starts_with('!'))
                .collect::<HashSet<_>>()
        });
        same += polly.intersection(&ours).count();
        all += polly.len();
    }
    assert!(all > 100 && same * 100 >= all * 97, "{same} of {all}");
}

#[test]
#[ignore = "needs clang-22"]
fn counters_have_their_source_names_and_reshaped_nests_are_called_so() {
    let source = b"void f(int n, double a[n][n], double *restrict b) {
      for (int row = 1; row < n; row++) for (int col = 0; col < n; col++) a[row][col] = b[col] * 2;
    }";
    let scop = |flags: &str| {
        let mut clang = Command::new("clang-22");
        clang.args(flags.split(' ')).args(["-O2", "-g", "-S", "-emit-llvm", "-o", "-", "-xc", "-"]);
        output(&mut memssa(&["scop", "-"]), &succeed(&mut clang, source))
    };
    let plain = scop("-fno-vectorize -fno-unroll-loops");
    assert!(plain.contains("where row = row' + 1") && plain.contains("for col from 0"), "{plain}");
    assert!(plain.contains("%b[col]") && !plain.contains("LLVM has"), "{plain}");
    for (flags, note) in [("-fvectorize", "has vectorised"), ("-fno-vectorize", "has unrolled")] {
        assert!(scop(flags).contains(note), "{}", scop(flags));
    }
}
