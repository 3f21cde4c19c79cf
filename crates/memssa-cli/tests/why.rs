//! `memssa why` on IR that is written out here: its options, its ranking and its inputs.

mod common;

use std::fs;

use common::{feed, findings, memssa, repository, succeed};
use serde_json::Value;
use tempfile::TempDir;

const MARKUP: &str = "crates/memssa-cli/tests/view/markup.ll";

/// Standard output, standard error and whether it succeeded.
fn why(args: &[&str], input: &str) -> (String, String, bool) {
    let output = feed(memssa(&["why"]).args(args), input.as_bytes());
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (text(output.stdout), text(output.stderr), output.status.success())
}

fn report(args: &[&str], input: &str) -> Value {
    let output = succeed(memssa(&["why", "-", "--format", "json"]).args(args), input.as_bytes());
    serde_json::from_slice(&output).unwrap()
}

fn each(items: &[Value], pointer: &str) -> Vec<String> {
    items.iter().map(|it| it.pointer(pointer).unwrap().to_string().replace('"', "")).collect()
}

/// A function with one loop. `head` follows its parameters, and `latch` its closing branch.
fn looping(name: &str, head: &str, body: &str, latch: &str) -> String {
    format!(
        "define void @{name}(ptr %p, ptr %q, i1 %more) {head} {{
         entry:
           br label %loop
         loop:
           %at = phi ptr [ %q, %entry ], [ %next, %latch ]
           %next = getelementptr i32, ptr %at, i64 1
           {body}
           br label %latch
         latch:
           br i1 %more, label %loop, label %done {latch}
         done:
           ret void
         }}\n"
    )
}

const COPY: &str = "%x = load i32, ptr %p\n store i32 %x, ptr %at";

#[test]
fn each_kind_of_loop_gets_its_reasons_and_remedies() {
    let cases = [
        (COPY, "overlapping-arguments", "restrict restrict local-copy"),
        ("%x = load i32, ptr %p", "missed", "local-copy memssa-opt"),
        ("%x = load i32, ptr %p\n store i32 0, ptr %p", "same-object", "local-copy"),
        ("%x = load i32, ptr %p\n fence release", "atomic", "memssa-opt"),
        ("%x = load atomic i32, ptr %p monotonic, align 4", "atomic", ""),
        ("%x = load i32, ptr %p\n call void @unknown()", "unknown-callee", "restrict local-copy"),
        ("%x = load i32, ptr %p\n call void @sets(ptr %p)", "inside-callee", ""),
        (
            "%x = load i32, ptr %p\n call void @replaceable()",
            "unknown-callee",
            "restrict local-copy",
        ),
        // No promise about aliasing makes it safe to load before a call that may not return.
        (
            "call void @unknown()\n %x = load i32, ptr %p",
            "unknown-callee conditional",
            "local-copy",
        ),
        (
            "%y = call i1 @test()\n %x = load i32, ptr %p\n %z = xor i1 %y, true",
            "unknown-callee conditional",
            "pure local-copy",
        ),
        (
            "%x = load i32, ptr %p\n %y = call ptr @_Znwm(i64 4)\n %z = icmp eq ptr %y, null",
            "unknown-callee",
            "restrict local-copy",
        ),
        // LLVM takes an inner loop to end, so only a branch round the load makes it conditional.
        (
            "br i1 %more, label %inner, label %rest
             inner: br i1 %more, label %inner, label %rest
             rest: %x = load i32, ptr %p",
            "missed",
            "local-copy memssa-opt",
        ),
        (
            "br label %inner
             inner: br i1 %more, label %back, label %done
             back: br i1 %more, label %inner, label %rest
             rest: %x = load i32, ptr %p",
            "conditional",
            "local-copy",
        ),
        ("%x = load i32, ptr %at", "address-varies", ""),
        (
            "%s = select i1 %more, ptr %p, ptr %q\n store i32 0, ptr %s\n %x = load i32, ptr %p",
            "same-object",
            "",
        ),
        (
            "%r = load ptr, ptr %p\n %x = load i32, ptr %r",
            "address-varies",
            "local-copy memssa-opt",
        ),
    ];
    let callees = "declare void @unknown()
        declare i1 @test()
        declare ptr @_Znwm(i64)
        define weak void @replaceable() { ret void }
        define void @sets(ptr %p) { store i32 1, ptr %p\n ret void }";
    for (body, reasons, remedies) in cases {
        let found = findings(&report(
            &["--function", "f", "--value", "%x"],
            &(looping("f", "", body, "") + callees),
        ));
        let list =
            |field: &str, pointer| each(found[0][field].as_array().unwrap(), pointer).join(" ");
        assert_eq!(
            (&*list("obstacles", "/reason"), &*list("remedies", "/changes/0/kind")),
            (reasons, remedies),
            "{body}"
        );
    }
}

#[test]
fn a_survey_ranks_by_branch_weights_and_demotes_remainders() {
    let module = [
        looping("remainder", "!prof !1", COPY, ", !prof !3, !llvm.loop !4"),
        looping("plain", "", COPY, ""),
        looping("often_called", "!prof !1", COPY, ", !prof !2"),
        looping("long_running", "!prof !0", COPY, ", !prof !3"),
        r#"!0 = !{!"function_entry_count", i64 10}
           !1 = !{!"function_entry_count", i64 500}
           !2 = !{!"branch_weights", i32 1, i32 1}
           !3 = !{!"branch_weights", i32 999, i32 1}
           !4 = distinct !{!4, !{!"llvm.loop.isvectorized", i32 1}}"#
            .into(),
    ]
    .concat();
    let all = findings(&report(&[], &module));
    assert_eq!(
        each(&all, "/place/function"),
        ["long_running", "often_called", "plain", "remainder"]
    );
    assert_eq!(each(&all, "/loop/count"), ["10000", "1000", "null", "500000"]);
    let top = report(&["--top", "1"], &module);
    assert_eq!((findings(&top).len(), &top["total"]), (1, &Value::from(4)));
}

#[test]
fn accesses_with_the_same_obstacles_form_a_group() {
    let body =
        "%field = getelementptr i8, ptr %p, i64 4\n %y = load i32, ptr %field\n".to_owned() + COPY;
    let report = report(&[], &looping("f", "", &body, ""));
    assert_eq!((report["groups"].as_array().unwrap().len(), findings(&report).len()), (1, 2));
}

#[test]
fn folders_are_searched_and_copies_merged_despite_a_bad_file() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("inner")).unwrap();
    for name in ["a.ll", "inner/b.ll", "c.txt"] {
        fs::copy(repository(MARKUP), folder.path().join(name)).unwrap();
    }
    let path = folder.path().to_str().unwrap();
    assert!(why(&[path], "").0.contains("the IR has 2 copies of it"));
    assert!(why(&[path, "--filter", "here/mark"], "").0.contains("markup.c:4:36"));
    assert!(why(&[path, "--filter", "elsewhere"], "").0.starts_with("No load or store"));
    fs::write(folder.path().join("bad.ll"), "define").unwrap();
    let (output, errors, succeeded) = why(&[path], "");
    assert!(output.contains("2 copies") && errors.contains("bad.ll:1:") && !succeeded, "{errors}");
}

#[test]
fn sources_may_be_moved_missing_or_changed() {
    let folder = TempDir::new().unwrap();
    let map = format!("--source-map=/built={}", folder.path().display());
    let run = || why(&[MARKUP, "--at", "here/markup.c:4:36", &map], "");
    let (output, errors, succeeded) = run();
    assert!(
        succeeded && output.contains("IR: %\"<u>len\" = load") && errors.contains("cannot read")
    );

    let source = fs::read_to_string(repository(MARKUP).with_extension("c")).unwrap();
    fs::create_dir(folder.path().join("here")).unwrap();
    fs::write(folder.path().join("here/markup.c"), &source).unwrap();
    let (output, errors, _) = run();
    assert!(
        output.contains("i < b->len; i++)\n  |                                    ^^^\n"),
        "{output}"
    );
    assert!(!output.contains('\x1b') && errors.is_empty(), "{output}{errors}");

    fs::write(folder.path().join("here/markup.c"), format!("\n{source}")).unwrap();
    let (output, errors, _) = run();
    assert!(!output.contains("b->len") && errors.contains("has changed since it was compiled"));
}

#[test]
fn a_place_that_is_not_there_is_an_error_with_a_way_forward() {
    let cases = [
        (&["--at", "markup.c:3"][..], "the nearest are at 4:36, 5:16"),
        (&["--at", "up.c:4"], "no load or store comes from a file whose path ends in up.c"),
        (&["--at", "markup.c"], "expected SOURCE:LINE"),
        (&["--function", "aera"], "shapes::area"),
        (&["--function", "area", "--value", "%y"], "no load that gives `%y`"),
    ];
    for (args, message) in cases {
        let (_, errors, succeeded) = why(&[&[MARKUP], args].concat(), "");
        assert!(!succeeded && errors.contains(message), "{errors}");
    }
}

#[test]
fn unoptimised_ir_is_called_so() {
    let raw = "define i32 @f(i32 %x) {\n %s = alloca i32\n store i32 %x, ptr %s\n %y = load i32, ptr %s\n ret i32 %y\n}";
    assert!(why(&["-"], raw).1.contains("is not optimised"));
    assert!(!why(&["-"], &looping("f", "", COPY, "")).1.contains("is not optimised"));
}

#[test]
fn a_baseline_shows_what_is_new_or_gone_and_fails_only_for_the_new() {
    let module =
        |names: &[&str]| names.iter().map(|it| looping(it, "", COPY, "")).collect::<String>();
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("old.json");
    let compare = |names: &[&str]| {
        why(&["-", "--format", "short", "--baseline", path.to_str().unwrap()], &module(names))
    };
    fs::write(&path, report(&["--top", "0"], &module(&["kept", "fixed"])).to_string()).unwrap();

    let (output, _, passes) = compare(&["fixed", "kept"]);
    assert!(passes && output.is_empty(), "{output}");
    let (output, _, passes) = compare(&["kept"]);
    assert!(passes && output.starts_with("gone: ") && output.ends_with("in `fixed`\n"), "{output}");
    let (output, errors, passes) = compare(&["kept", "added", "fixed"]);
    assert!(!passes && errors.contains("new findings since the baseline: 1"), "{errors}");
    assert!(output.starts_with("added: ") && output.lines().count() == 1, "{output}");

    fs::write(&path, report(&["--top", "1"], &module(&["kept", "fixed"])).to_string()).unwrap();
    assert!(compare(&["kept"]).1.contains("write it with `--top 0`"));
    fs::write(&path, "[]").unwrap();
    assert!(compare(&["kept"]).1.contains("is not a report of"));
    fs::write(&path, r#"{"version": 1, "total": 0, "groups": [], "gone": []}"#).unwrap();
    assert!(compare(&["kept"]).1.contains("write it without `--baseline`"));
    fs::write(&path, b"\xff\xfe{\0}\0").unwrap();
    assert!(compare(&["kept"]).1.contains("is UTF-16 text"));
}

/// What `clang -O1 -g -fno-unroll-loops` makes of `baseline/loops.c`.
const LOOPS: &str = include_str!("baseline/loops.ll");

/// The lines that say what is new or gone in `module` since `baseline`.
fn changes(baseline: &Value, module: &str) -> Vec<String> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("old.json");
    fs::write(&path, baseline.to_string()).unwrap();
    let (output, errors, passes) =
        why(&["-", "--format=short", "--baseline", path.to_str().unwrap()], module);
    assert_eq!(passes, output.lines().all(|line| line.starts_with("gone: ")), "{output}{errors}");
    output.lines().map(Into::into).collect()
}

#[test]
fn a_report_of_the_first_release_is_a_baseline() {
    // The unedited output of `memssa why loops.ll --top 0 --format json` at commit 292339d.
    let mut first: Value =
        serde_json::from_str(include_str!("baseline/first_release.json")).unwrap();
    let moved = LOOPS.replace("line: ", "line: 1");
    for module in [LOOPS, &moved] {
        assert_eq!(changes(&first, module), [""; 0]);
    }
    let fixed = LOOPS.replace("store i32 %inc, ptr %count", "store i32 %inc, ptr %arrayidx");
    assert_eq!(changes(&first, &fixed), ["gone: `s->count` is stored inside a loop, in `fill`"]);

    first["groups"].as_array_mut().unwrap().remove(0);
    first["total"] = findings(&first).len().into();
    for module in [LOOPS, &moved] {
        let new = changes(&first, module);
        assert!(new.len() == 1 && new[0].contains("`rows[r]` is loaded"), "{new:?}");
    }
}

#[test]
fn a_finding_is_new_only_if_neither_its_message_nor_its_position_is_known() {
    let baseline = report(&["--top=0"], LOOPS);
    let renamed = LOOPS.replace(r#"name: "count""#, r#"name: "total""#);
    assert_eq!(changes(&baseline, &renamed), [""; 0]);
    assert_eq!(changes(&baseline, &LOOPS.replace("line: ", "line: 1")), [""; 0]);
    let both = changes(&baseline, &renamed.replace("line: ", "line: 1"));
    assert!(
        both.len() == 4
            && both.iter().all(|it| it.contains("`s->total`") != it.starts_with("gone")),
        "{both:?}"
    );
}

/// Three functions with one loop each, whose loads are on lines 1, 2 and 3 of `loops.c`.
fn profiled_module() -> String {
    let functions = [("cold", 1), ("_ZN4warm3runEv", 2), ("hot", 3)].map(|(name, line)| {
        let body = COPY.replace("%p", &format!("%p, !dbg !2{line}"));
        looping(name, &format!("!dbg !1{line}"), &body, "")
            + &format!(
                "!1{line} = distinct !DISubprogram(name: \"f{line}\", file: !0, line: {line})
                 !2{line} = !DILocation(line: {line}, scope: !1{line})\n"
            )
    });
    functions.concat() + r#"!0 = !DIFile(filename: "loops.c", directory: "/src")"#
}

#[test]
fn a_profile_in_any_format_ranks_the_findings_and_gives_their_shares() {
    let callgrind = "positions: instr line\nevents: Ir Dr\nfl=(1) /src/loops.c\nfn=(1) main\n0x10 9 20 1\n\
        cfn=(2) hot\ncalls=1 0x40 3\n+4 * 60\n\nfn=(2)\n0x40 -6 60 7\nfn=(3) warm::run()'2\n+9 -1 20\n";
    let sample = |period, symbol, line| {
        format!(
            "  my app 7 1.5: {period} cycles:u: 4a0 {symbol}+0x1 (/bin/my app)\n  loops.c:{line}\n"
        )
    };
    let flat = [sample(60, "hot", 3), sample(20, "warm::run", 2), sample(20, "main", 9)].concat();
    let chains = flat
        .replace("u: ", "u: \n\t")
        .replace(":3\n", ":3\n\t 9f main+0x2 (/bin/a)\n  loops.c:9\n\n");
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("profile");
    let option = format!("--profile={}", path.display());
    for profile in
        [callgrind, &format!("\u{feff}{}", callgrind.replace('\n', "\r\n")), &flat, &chains]
    {
        fs::write(&path, profile).unwrap();
        let all = findings(&report(&[&option], &profiled_module()));
        assert_eq!(each(&all, "/place/function"), ["hot", "warm::run()", "cold"], "{profile}");
        assert_eq!(each(&all, "/share"), ["0.6", "0.2", "0.0"], "{profile}");
    }
    let run = |profile: &str| {
        fs::write(&path, profile).unwrap();
        why(&["-", &option], &profiled_module())
    };
    assert!(run(&flat).0.contains("it takes 60.0% of the profile, and its loop 60.0%"));
    let (output, errors, _) = run(&flat.replace("  loops.c:", "#"));
    assert!(
        output.find("`hot`") < output.find("`warm::run()`") && errors.contains("no source lines"),
        "{errors}"
    );
    assert!(run(&sample(1, "other", 9)).1.contains("names no function of the input"));
    for (profile, fault) in
        [("PERFILE2", "perf script"), ("", "no costs"), ("events: Ir\nfn=(4)", "line 2 is not")]
    {
        let (_, errors, succeeded) = run(profile);
        assert!(!succeeded && errors.contains(fault), "{errors}");
    }
}

#[test]
fn a_finding_without_a_remedy_counts_for_a_tenth_of_its_share() {
    let module = profiled_module().replacen("!dbg !23", "!dbg !23\n fence acquire", 1);
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("profile");
    for (hot, first) in [(90, "warm::run()"), (110, "hot")] {
        fs::write(&path, format!("events: Ir\nfl=loops.c\nfn=hot\n3 {hot}\nfn=warm::run\n2 10\n"))
            .unwrap();
        let all = findings(&report(&["--profile", path.to_str().unwrap()], &module));
        assert_eq!(all[0]["place"]["function"], first);
    }
}

#[test]
fn no_variable_is_to_be_held_across_an_inner_loop_that_takes_most_of_the_time() {
    let inner = "!dbg !23\n br label %inner\n inner: br i1 %more, label %inner, label %rest, !dbg !4\n rest:";
    let module = profiled_module().replacen("!dbg !23", inner, 1)
        + "\n!4 = !DILocation(line: 4, scope: !13)";
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("profile");
    for (cost, is_advised) in [(5, true), (50, false)] {
        fs::write(&path, format!("events: Ir\nfl=loops.c\nfn=hot\n3 10\n4 {cost}\n")).unwrap();
        let all =
            findings(&report(&["--profile", path.to_str().unwrap(), "--function=hot"], &module));
        assert_eq!(all[0]["remedies"].to_string().contains("local-copy"), is_advised);
    }
}

#[test]
fn a_loop_with_two_entries_needs_its_copy_on_both() {
    let module = "define void @f(ptr %p, ptr %q, i1 %c) {
          br i1 %c, label %a, label %b
        a:
          %x = load i32, ptr %p
          br label %b
        b:
          store volatile i32 0, ptr %q
          br i1 %c, label %a, label %done
        done:
          ret void
        }";
    assert!(why(&["-"], module).0.contains("into a local variable on each way into the loop"));
}

#[test]
fn a_nest_that_is_inside_out_is_advised_on_as_the_source_has_it() {
    let advice = |inner_line: u32| {
        let body = "br label %inner
            inner: %x = load i32, ptr %p
            store volatile i32 %x, ptr %at
            br i1 %more, label %inner, label %rest, !llvm.loop !2
            rest: store i32 0, ptr %p";
        let module = looping("f", "!dbg !1", body, ", !llvm.loop !3")
            + &format!(
                r#"!0 = !DIFile(filename: "a.c", directory: "/")
                !1 = distinct !DISubprogram(name: "f", file: !0, line: 1)
                !2 = distinct !{{!2, !4}}
                !3 = distinct !{{!3, !5}}
                !4 = !DILocation(line: {inner_line}, scope: !1)
                !5 = !DILocation(line: 5, scope: !1)"#
            );
        let found = findings(&report(&["--function=f", "--value=%x"], &module));
        each(found[0]["remedies"].as_array().unwrap(), "/advice").pop().unwrap()
    };
    assert!(advice(6).starts_with("copy the value"), "{}", advice(6));
    // The source's loop at line 4 holds the store too, so nobody can promise that the value stays.
    assert!(advice(4).contains("throughout the loop in `f` at line 4"), "{}", advice(4));
}

#[test]
fn an_invoke_that_may_see_the_destination_keeps_a_copy() {
    let module = "define void @f(ptr %p) personality ptr null {
          %t = alloca [256 x i8]
          invoke void @fill(ptr %t) to label %made unwind label %failed
        made:
          call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %t, i64 256, i1 false)
          ret void
        failed:
          %e = landingpad { ptr, i32 } cleanup
          resume { ptr, i32 } %e
        }
        declare void @fill(ptr captures(none))
        declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)";
    let copy = &findings(&report(&[], module))[0];
    assert_eq!(copy["bytes"], 256);
    assert_eq!(
        each(copy["obstacles"].as_array().unwrap(), "/reason"),
        ["may-overlap", "conditional"]
    );
}

#[test]
fn a_long_instruction_is_quoted_in_part() {
    let cases: String = (0..400).map(|it| format!("i32 {it}, label %latch ")).collect();
    let body = format!("switch i32 0, label %rest [ {cases} ]\n rest: {COPY}");
    let found = findings(&report(&[], &looping("f", "", &body, "")));
    let quoted =
        each(found[0]["obstacles"].as_array().unwrap(), "/place/instruction").pop().unwrap();
    assert!(
        quoted.starts_with("switch") && quoted.ends_with('…') && quoted.len() < 300,
        "{quoted}"
    );
}

#[test]
fn a_faulty_project_is_an_error_that_names_the_cause() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("compile_commands.json");
    let cases = [
        ("{}", "is no compilation database"),
        ("\u{feff}[]", "lists no C or C++ file"),
        (
            r#"[{"directory": ".", "file": "a.c", "command": "cc 'a.c"}]"#,
            "no readable command for a.c",
        ),
    ];
    for (database, fault) in cases {
        fs::write(&path, database).unwrap();
        let (_, errors, succeeded) = why(&[path.to_str().unwrap()], "");
        assert!(!succeeded && errors.contains(fault), "{errors}");
    }
    assert!(why(&["missing/Cargo.toml"], "").1.contains("cannot read missing/Cargo.toml"));
}
