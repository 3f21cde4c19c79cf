//! No way of naming an output, and no change to an input, loses a file or crashes the command.
#![cfg(target_os = "linux")]

mod common;

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};

use common::{feed, memssa, repository, succeed};
use tempfile::TempDir;

const MODULE: &str =
    "define i32 @f(ptr %p) {\n  store i32 1, ptr %p\n  %v = load i32, ptr %p\n  ret i32 %v\n}\n";

/// What `script` prints, errors included, in a folder that holds only `in.ll`. `$M` is memssa.
fn shell(script: &str) -> String {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("in.ll"), MODULE).unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-c", &format!("exec 2>&1; {script}")]).current_dir(&folder);
    shell.env("M", env!("CARGO_BIN_EXE_memssa")).env("LC_ALL", "C");
    shell.env("TESTS", repository("crates/memssa-cli/tests"));
    String::from_utf8(feed(&mut shell, b"").stdout).unwrap()
}

/// Runs `script` for each command that takes `-o`. `write OUT` runs the command and shows its
/// errors and warnings, and `right FILE` says whether a file holds the result.
#[track_caller]
fn check(script: &str, expected: &str) {
    for command in ["opt", "view"] {
        let prelude = format!(
            r#"result=$($M {command} in.ll -o - 2>/dev/null; echo .); exec 8>&1
            write() {{ {{ $AS $M {command} in.ll -o "$1" 2>&1 >&9 | grep -E '^error|hard' >&8; }} 9>&1; }}
            right() {{ printf %s "${{result%.}}" | cmp - "$1" && echo right; }}"#
        );
        assert_eq!(shell(&format!("{prelude}\n{script}")).trim_end(), expected, "{command}");
    }
}

#[test]
fn a_descriptor_is_written_where_it_stands() {
    let names = ["/dev/stdout", "/dev/fd/1", "/dev/fd/5", "/proc/self/fd/5", "link", "folder/5"];
    for (name, redirection) in names.iter().flat_map(|name| [(name, ">"), (name, ">>")]) {
        let script = format!(
            "ln -s /dev/stdout link; ln -s /dev/fd folder
            {{ echo before; write {name} 5>&1; echo after; }} {redirection}log
            sed -n '1p;$p' log; right <(sed '1d;$d' log)"
        );
        check(&script, "before\nafter\nright");
    }
    check(
        "echo before >log; exec 5>>log; write /proc/$$/fd/5; head -1 log; right <(sed 1d log)",
        "before\nright",
    );
}

#[test]
fn a_descriptor_that_is_not_open_for_writing_is_refused() {
    check(
        "echo old >out; write /dev/fd/5 5<out; write /dev/fd/77; cat out",
        "error: cannot write /dev/fd/5: Bad file descriptor (os error 9)\n\
         error: cannot write /dev/fd/77: No such file or directory (os error 2)\nold",
    );
}

#[test]
fn a_fifo_stays_a_fifo() {
    check("mkfifo out; write out & right out; wait; stat -c %F out", "right\nfifo");
}

#[test]
fn links_stay_links() {
    check(
        "mkdir sub; ln -s sub/second first; ln -s ../target sub/second
        write first; right target; echo old >target; write first; right target
        readlink first sub/second",
        "right\nright\nsub/second\n../target",
    );
    check(
        "ln -s out out; write out; readlink out",
        "error: cannot write out: Too many levels of symbolic links (os error 40)\nout",
    );
}

#[test]
fn a_folder_is_refused() {
    check(
        "write .; write new/; ls -A",
        "error: cannot write .: Is a directory (os error 21)\n\
         error: cannot write new/: no such folder\nin.ll",
    );
}

#[test]
fn other_hard_links_keep_the_old_contents() {
    check(
        "echo old >out; ln out other; write out; right out; cat other",
        "warning: other hard links to out keep the old contents\nright\nold",
    );
}

#[test]
fn a_read_only_file_is_kept() {
    check(
        "echo old >out; chmod 444 out; write out 8>&1 | cut -c-42; cat out",
        "error: cannot write out: Permission denied\nold",
    );
}

#[test]
fn the_mode_is_kept_or_follows_the_umask() {
    check(
        "umask 027; write out; stat -c %a out; chmod 606 out; write out; stat -c %a out",
        "640\n606",
    );
}

#[test]
#[ignore = "needs root"]
fn the_owner_is_kept() {
    check(
        "echo old >out; chown 12:34 out; write out; right out; stat -c %u:%g out",
        "right\n12:34",
    );
    check(
        "echo old >out; chmod 777 . out; cp $M memssa; M=./memssa
        AS='setpriv --reuid 12 --regid 34 --clear-groups' write out; cat out; ls -A",
        "error: cannot write out: cannot keep its owner and group: \
         Operation not permitted (os error 1)\nold\nin.ll\nmemssa\nout",
    );
}

/// Past the limit on a file's size, a write kills the process, or fails as on a full disk.
#[test]
fn a_write_that_is_cut_short_leaves_no_trace() {
    let script = |trap| {
        format!(
            "seq -f '; %g' 999 >>in.ll; echo old >out; ulimit -c 0 -f 1; {trap}
            {{ write out; write new; }} 2>/dev/null; cat out; ls -A"
        )
    };
    check(&script(""), "old\nin.ll\nout");
    check(
        &script("trap '' XFSZ"),
        "error: cannot write out: File too large (os error 27)\n\
         error: cannot write new: File too large (os error 27)\nold\nin.ll\nout",
    );
}

#[test]
fn a_page_replaces_its_input_under_no_name() {
    assert_eq!(
        shell("ln in.ll hard; $M view in.ll -o hard; $M view - -o in.ll <in.ll; cat hard"),
        format!("error: hard is the input\nerror: in.ll is the input\n{MODULE}")
    );
}

#[test]
fn an_input_may_change_once_it_is_read() {
    let module: String = (0..9999).map(|it| MODULE.replace("@f", &format!("@f{it}"))).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    for command in ["print", "opt"] {
        let expected = succeed(&mut memssa(&[command, "-"]), module.as_bytes());
        for replacement in [String::new(), module.replace("i32", "i64")] {
            fs::write(&file, &module).unwrap();
            let mut run = memssa(&[command]);
            run.arg(file.path()).stdout(Stdio::piped()).stderr(Stdio::null());
            let mut child = run.spawn().unwrap();
            // The full pipe holds the command up in the middle of its work.
            let mut first = [0];
            child.stdout.as_mut().unwrap().read_exact(&mut first).unwrap();
            fs::write(&file, replacement).unwrap();
            let rest = child.wait_with_output().unwrap();
            assert!(rest.status.success() && [&first[..], &rest.stdout].concat() == expected);
        }
    }
}

#[test]
fn an_encoded_input_is_named() {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let inputs: [(Vec<u8>, _); 6] = [
        (b"\x1f\x8b\x08\0".into(), "compressed with gzip; pass it through `gzip -dc`"),
        (b"\x28\xb5\x2f\xfd".into(), "compressed with zstd"),
        (b"\xfd7zXZ\0".into(), "compressed with xz"),
        (utf16("\u{feff}; text", u16::to_le_bytes), "UTF-16 text"),
        (utf16("; text", u16::to_le_bytes), "-f UTF-16LE"),
        (utf16("; text", u16::to_be_bytes), "-f UTF-16BE"),
    ];
    for (input, kind) in inputs {
        let output = feed(&mut memssa(&["opt", "-"]), &input);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && message.contains(kind), "{message}");
    }
}

#[test]
fn bitcode_that_cannot_be_written_is_refused() {
    let refusal = |script: &str| shell(&format!("echo old >out.bc; {script}; echo $?; cat out.bc"));
    for (script, cause) in [
        ("PATH= LLVM_AS= $M opt in.ll -o out.bc", "out.bc as bitcode: that needs llvm-as"),
        ("LLVM_AS=false $M opt in.ll -o out.bc", "false cannot read the module"),
        ("LLVM_AS=true $M opt in.ll -o out.bc", "true gave no output"),
        ("echo test run | $M opt - -o out.bc", "is Cranelift IR, which has no bitcode"),
    ] {
        let message = refusal(script);
        assert!(message.contains(cause) && message.ends_with("1\nold\n"), "{message}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn bitcode_is_written_under_its_names() {
    let script = "{ $M opt in.ll -o a.bc; $M opt a.bc -o b.o; $M opt b.o -o c.ll; } 2>/dev/null
        { llvm-dis-22 <a.bc; llvm-dis-22 <b.o; cat c.ll; } | grep ret";
    assert_eq!(shell(script), "  ret i32 1\n".repeat(3));
}

#[test]
#[ignore = "needs clang and LLVM 22"]
fn bitcode_with_several_modules_is_kept() {
    for target in ["x86_64-linux-gnu", "arm64-apple-macos"] {
        let script = format!(
            "llvm-as-22 -o one.bc <<<'target triple = \"{target}\"'; llvm-cat-22 -b one.bc one.bc -o cat.bc
            clang++-22 -O2 -flto=thin -fwhole-program-vtables -fsplit-lto-unit -fvisibility=hidden \
                --target={target} -c $TESTS/files/split_unit.cpp -o split.bc
            for it in cat.bc split.bc; do
                cp $it copy; $M opt $it -o $it 2>&1 | grep -o 'several modules'; cmp $it copy
            done; ls -A"
        );
        let expected = "several modules\n".repeat(2) + "cat.bc\ncopy\nin.ll\none.bc\nsplit.bc\n";
        assert_eq!(shell(&script), expected, "{target}");
    }
}
