//! Every command against failing outputs, wrong files, the limits and syntax from the future.

mod common;

use std::fs::File;
use std::process::{Command, Output};

use common::{feed, memssa, repository, succeed};

/// Each command that reads a module, writing to standard output.
const COMMANDS: [&[&str]; 7] =
    [&["print"], &["opt"], &["why"], &["view", "-o", "-"], &["verify"], &["stats"], &["scop"]];
const SAMPLE: &str = "examples/row_sums.ll";

/// Everything that has a result to write.
fn writers() -> impl Iterator<Item = Command> {
    let readers = COMMANDS.map(|command| memssa(&[command, &[SAMPLE]].concat()));
    readers.into_iter().chain([memssa(&["completions", "bash"])])
}

#[track_caller]
fn assert_refused(output: &Output, cause: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &[][..]), "{message}");
    assert!(message.contains(cause), "no `{cause}` in: {message}");
}

fn closed_pipe() -> std::io::PipeWriter {
    std::io::pipe().unwrap().1
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for mut command in writers() {
        let output = command.stdout(closed_pipe()).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !message.contains("error"), "{command:?}: {message}");
    }
}

#[test]
fn a_closed_standard_error_loses_no_result() {
    let timed = ["print", "scop"].map(|command| memssa(&[command, SAMPLE, "--time-phases"]));
    for mut command in writers().chain(timed) {
        let output = command.stderr(closed_pipe()).output().unwrap();
        assert!(output.status.success() && !output.stdout.is_empty(), "{command:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_named() {
    for mut command in writers() {
        let full = File::options().write(true).open("/dev/full").unwrap();
        assert_refused(&command.stdout(full).output().unwrap(), "standard output: No space left");
    }
    for command in ["opt", "view"] {
        let output = memssa(&[command, SAMPLE, "-o", "/dev/full"]).output().unwrap();
        assert_refused(&output, "cannot write /dev/full: No space left");
    }
}

#[test]
fn wrong_files_are_named() {
    for command in COMMANDS {
        let run = |path| memssa(command).arg(path).output().unwrap();
        assert_refused(&run("missing.ll"), "missing.ll: ");
        assert_refused(&run(env!("CARGO_BIN_EXE_memssa")), "is compiled code, not LLVM IR");
        assert_refused(&run("tools/corpus/kernels.c"), "-emit-llvm tools/corpus/kernels.c");
        let cause =
            if command == ["why"] { "holds no .ll or .bc file" } else { "docs: Is a directory" };
        assert_refused(&run("docs"), cause);
    }
}

#[test]
fn a_suggested_command_quotes_its_file() {
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::write(folder.path().join("a b.c"), "int x;").unwrap();
    let output = memssa(&["print", "a b.c"]).current_dir(&folder).output().unwrap();
    assert_refused(&output, "-emit-llvm 'a b.c'`");
}

#[test]
fn an_empty_input_gets_a_warning() {
    for command in COMMANDS {
        let message = feed(memssa(command).arg("-"), b"").stderr;
        assert!(message.starts_with(b"warning: <stdin> is empty\n"), "{command:?}");
    }
}

/// `command` with 20 seconds and `megabytes` of address space.
#[cfg(target_os = "linux")]
fn confined(command: &[&str], megabytes: u32) -> Command {
    let script = format!("ulimit -v {} && exec timeout 20 \"$@\" -j2", megabytes * 1024);
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_memssa")]).args(command);
    shell.current_dir(repository(""));
    shell
}

#[test]
#[cfg(target_os = "linux")]
fn nesting_works_up_to_its_limit_and_is_refused_past_it() {
    let nested = |open: &str, core: &str, close: &str, depth: usize| {
        open.repeat(depth) + core + &close.repeat(depth)
    };
    let modules = |depth| {
        let ty = nested("{ ", "i8", " }", depth);
        let address = nested("getelementptr (i8, ptr ", "@g", ", i64 1)", depth);
        [format!("load {ty}, ptr @g"), format!("load i8, ptr {address}")].map(|load| {
            let body = format!("() {{ store i8 1, ptr @g\n%a = {load}\n%b = {load}\nret void }}\n");
            format!("@g = global [999 x i8] undef\ndefine void @e{body}define void @f{body}")
        })
    };
    for command in COMMANDS {
        for module in modules(memssa_ir::MAX_NESTING - 2) {
            succeed(confined(command, 512).arg("-"), module.as_bytes());
        }
        for module in modules(100_000) {
            let output = feed(confined(command, 512).arg("-"), module.as_bytes());
            assert_refused(&output, "may nest at most 256 deep");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_text_past_the_limit_is_refused_unread() {
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(5 << 30).unwrap();
    for command in COMMANDS {
        let output = confined(command, 512).arg(sparse.path()).output().unwrap();
        assert_refused(&output, "shorter than 4 GiB");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_body_past_the_limit_is_refused_before_its_instructions_are_read() {
    use std::os::unix::fs::FileExt;
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().write_all_at(b"define void @f() {\n", 0).unwrap();
    sparse.as_file().write_all_at(b"}", (512 << 20) + 16).unwrap();
    for command in COMMANDS {
        let output = confined(command, 1024).arg(sparse.path()).output().unwrap();
        assert_refused(&output, "1:1: error: the body of a function must be shorter than 512 MiB");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn names_of_types_cannot_expand_without_bound() {
    let doubling = (1..99).map(|it| format!("%t{it} = type i8 (%t{0}, %t{0})\n", it - 1));
    let module = format!("%t0 = type i8\n{}", doubling.collect::<String>());
    for command in COMMANDS {
        let output = feed(confined(command, 512).arg("-"), module.as_bytes());
        assert_refused(&output, "at most 1000 bytes");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_cranelift_number_past_the_limit_is_refused() {
    let text = b"function %f() {\nblock0:\nv4000000000 = iconst.i8 0\nreturn\n}";
    for command in ["print", "opt"] {
        assert_refused(&feed(&mut confined(&[command, "-"], 512), text), "is too high");
    }
}

/// A module in which `line` stands between a store and a load of the same place.
fn around(line: &str, declaration: &str) -> String {
    format!(
        "define i8 @f(ptr %p) {{\nstore i8 1, ptr %p\n{line}\n%x = load i8, ptr %p\nret i8 %x\n}}\n\
         {declaration}\n"
    )
}

#[test]
fn unknown_words_are_refused_by_name() {
    let modules = [
        around("novel ptr %p", ""),
        around("%y = load novel i8, ptr %p", ""),
        around("%y = atomicrmw novel ptr %p, i8 1 monotonic", ""),
        around("fence novel", ""),
        around("%y = alloca novel", ""),
        around("call void @g() novel", "declare void @g()"),
        around("call void @g()", "declare void @g() novel"),
        around("call void @g(ptr %p)", "declare void @g(ptr novel)"),
        around("call void @g(ptr %p)", "declare void @g(ptr captures(novel))"),
        around("call void @g()", "declare void @g() #0 attributes #0 = { novel }"),
        around("call void @g()", "declare void @g() memory(novel: write)"),
        around("call void @g()", "declare void @g() memory(argmem: novel)"),
        around("call novel void @g()", "declare void @g()"),
        around("call void @g(ptr novel %p)", "declare void @g(ptr)"),
        around("call void asm novel \"\", \"\"()", ""),
        around("store novel i8 2, ptr %p", ""),
        around("store i8 2, ptr %p, novel", ""),
        around("store i8 2, ptr %p, align 1, novel 1", ""),
        around("store i8 novel, ptr %p", ""),
        around("store i8 2, ptr novel (ptr null)", ""),
        around("store atomic i8 2, ptr %p novel, align 1", ""),
        around("%y = cmpxchg novel ptr %p, i8 1, i8 2 monotonic monotonic", ""),
        around("%y = getelementptr novel i8, ptr %p, i64 1", ""),
        around("%y = getelementptr i8, ptr %p, novel i64 1", ""),
        around("%y = icmp novel ptr %p, null", ""),
        around("%y = add novel i8 1, 1", ""),
        around("%y = alloca i8, novel", ""),
        around("", "declare void @g() uwtable(novel)"),
        around("", "declare void @g() vscale_range(1, novel)"),
        around("", "declare void @g(ptr initializes((0, novel)))"),
        around("", "declare void @g(ptr dereferenceable_or_null(novel))"),
        around("", "declare void @g(float nofpclass(nan novel))"),
        around("", "declare void @g(i8 range(i8 0, 1, novel))"),
        around("", "@g = global i8 0, comdat(novel)"),
        around("", "declare novel void @g()"),
        around("", "define void @g() novel { ret void }"),
        around("", "@g = novel global i8 0"),
        around("", "@g = thread_local(novel) global i8 0"),
        around("", "@g = global i8 novel"),
        around("", "@g = global ptr novel (ptr @f)"),
        around("", "@g = global i8 0, novel"),
        around("", "@g = novel i8, ptr @f"),
        around("", "$g = comdat novel"),
        around("", "%t = type novel"),
        around("", "novel = \"\""),
        around("", "target novel = \"\""),
    ];
    for module in modules {
        assert_refused(&feed(&mut memssa(&["print", "-"]), module.as_bytes()), "`novel`");
    }
}

#[test]
fn unknown_relatives_of_known_words_are_refused_by_name() {
    for (line, declaration, name) in [
        ("call novelcc void @g()", "declare void @g()", "`novelcc`"),
        ("", "declare amdgpu_novel void @g()", "`amdgpu_novel`"),
        ("", "declare ccnovel void @g()", "`ccnovel`"),
        ("", "@g = global i8 0, sanitize_novel", "`sanitize_novel`"),
        ("", "declare void @g() sanitize_novel", "`sanitize_novel`"),
        ("", "declare void @g() memory(target_mem9: write)", "`target_mem9`"),
        ("", "declare ptr @g() allockind(\"novel\")", "\"novel\""),
        ("", "target datalayout = \"e-x64\"", "\"x64\""),
        ("%y = load b8, ptr %p", "", "`b8`"),
        ("#dbg_novel(ptr %p)", "", "`#dbg_novel`"),
    ] {
        let module = around(line, declaration);
        assert_refused(&feed(&mut memssa(&["print", "-"]), module.as_bytes()), name);
    }
}

#[test]
fn unknown_intrinsics_and_bundles_touch_everything() {
    let keeps_the_load = |module: String| {
        let run = |command| succeed(&mut memssa(&[command, "-"]), module.as_bytes());
        let is_clobbered = String::from_utf8(run("print")).unwrap().contains("MemoryUse(2)\n%x");
        assert_eq!(run("opt") == module.as_bytes(), is_clobbered, "{module}");
        is_clobbered
    };
    let harmless = "declare void @g() memory(none)";
    assert!(!keeps_the_load(around("call void @g()", harmless)));
    assert!(keeps_the_load(around("call void @g() [\"novel\"()]", harmless)));
    assert!(keeps_the_load(around(
        "call void @g() [\"novel\"()]",
        "define void @g() { ret void }"
    )));
    assert!(keeps_the_load(around("call void @llvm.novel()", "")));
    assert!(keeps_the_load(around("call void @llvm.novel()", "declare void @llvm.novel()")));
    assert!(keeps_the_load(around("call void @llvm.donothing.novel()", "")));
    assert!(keeps_the_load(around("call void @llvm.fabs.novel()", "")));
}

#[test]
fn unknown_words_in_metadata_and_initialisers_prove_nothing() {
    let is_clobbered = |module: String| {
        let listing = succeed(&mut memssa(&["print", "-"]), module.as_bytes());
        !String::from_utf8(listing).unwrap().contains("MemoryUse(liveOnEntry)")
    };
    let tagged = |offset| {
        format!(
            "define i8 @f(ptr %p, ptr %q) {{ store i8 1, ptr %q, !tbaa !3\n\
             %x = load i8, ptr %p, !tbaa !4\nret i8 %x }}\n\
             !0 = !{{!\"root\"}} !1 = !{{!\"a\", !0, i64 0}} !2 = !{{!\"b\", !0, i64 0}}\n\
             !3 = !{{!1, !1, i64 0}} !4 = !{{!2, !2, i64 {offset}}}"
        )
    };
    assert!(!is_clobbered(tagged("0")) && is_clobbered(tagged("novel")));
    let named_by = |element| {
        format!(
            "@own = internal global i8 0 @table = global [1 x ptr] [ptr {element}]\n\
             define i8 @f(ptr %p) {{ store i8 1, ptr %p\n%x = load i8, ptr @own\nret i8 %x }}"
        )
    };
    assert!(!is_clobbered(named_by("null")) && is_clobbered(named_by("novel (ptr @own)")));
}

#[test]
#[cfg(target_os = "linux")]
fn an_intrinsic_with_a_number_for_a_pointer_touches_everything() {
    for call in [
        "memcpy.p0.p0.i64(ptr null, i8 0, i64 80, i1 false)",
        "memmove.p0.p0.i64(i8 0, ptr null, i64 80, i1 false)",
        "memset.p0.i64(i8 0, i8 0, i64 80, i1 false)",
        "lifetime.end.p0(i8 0)",
    ] {
        let module = around(&format!("call void @llvm.{call}"), "");
        assert_eq!(
            succeed(&mut confined(&["opt", "-"], 512), module.as_bytes()),
            module.as_bytes()
        );
    }
}

#[test]
fn opt_refuses_a_use_that_its_definition_does_not_dominate() {
    let through_a_phi =
        "br label %b\nb:\n%y = phi ptr [ %z, %0 ]\n%z = getelementptr i8, ptr %y, i64 1";
    let past_an_arm = "br i1 true, label %a, label %b\na:\n%z = load ptr, ptr %p\nbr label %b\n\
                       b:\nstore i8 2, ptr %z";
    for lines in [through_a_phi, past_an_arm] {
        let output = feed(&mut memssa(&["opt", "-"]), around(lines, "").as_bytes());
        assert_refused(&output, "can run before one of its operands is defined");
    }
}

#[test]
fn the_way_a_module_is_saved_changes_no_answer() {
    let clean = std::fs::read_to_string(repository("examples/counter.ll")).unwrap();
    let answers = |text: &[u8]| {
        let listing = succeed(&mut memssa(&["print", "-", "--walker"]), text);
        let listing = String::from_utf8_lossy(&listing);
        let lines = listing.lines().filter(|line| line.starts_with("; "));
        let changes = feed(&mut memssa(&["opt", "-"]), text).stderr;
        (lines.map(str::to_owned).collect::<Vec<_>>(), changes)
    };
    let code: Vec<_> = clean.lines().filter_map(|line| line.split(';').next()).collect();
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n").trim_end()).into_bytes(),
        clean.replace(' ', "\t").into_bytes(),
        code.join(" ").into_bytes(),
        code.join("\n").replace(' ', " ; \" } define\n").into_bytes(),
        [b"; \xe9\n@text = constant [2 x i8] c\"\xff;\"\n", clean.as_bytes()].concat(),
    ];
    let expected = answers(clean.as_bytes());
    assert!(expected.0.iter().any(|line| line.starts_with("; MemoryUse(1)")));
    for variant in variants {
        assert_eq!(answers(&variant), expected, "{}", String::from_utf8_lossy(&variant));
    }
}
