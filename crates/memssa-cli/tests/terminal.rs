//! Completions, progress and colour.

mod common;

use std::process::Command;

use common::{memssa, repository, succeed};

/// The module takes long to arrive, whatever the speed of the machine.
const SLOW: &str = "(sleep 2; cat examples/row_sums.ll) | \"$MEMSSA\" why -";
const BAR: &str = "memssa [";

/// What a terminal receives from the shell command `line`.
fn on_terminal(line: &str) -> String {
    let mut script = Command::new("script");
    script
        .args(["--quiet", "--return", "--command", line, "/dev/null"])
        .current_dir(repository(""));
    script.env_clear().envs([("MEMSSA", env!("CARGO_BIN_EXE_memssa")), ("TERM", "xterm")]);
    String::from_utf8(succeed(script.env("PATH", std::env::var_os("PATH").unwrap()), b"")).unwrap()
}

#[test]
fn completions_know_commands_and_options() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = String::from_utf8(succeed(&mut memssa(&["completions", shell]), b"")).unwrap();
        assert!(script.contains("scop") && script.contains("verify-each"), "{shell}");
    }
}

#[test]
#[ignore = "needs `script` from util-linux"]
fn long_work_shows_a_bar_and_clears_it_before_the_result() {
    let shown = on_terminal(&format!("export NO_COLOR=1; {SLOW}"));
    let (before, after) = shown.rsplit_once("\x1b[2K").unwrap();
    assert!(before.contains(BAR), "{shown:?}");
    assert_eq!(after, on_terminal("NO_COLOR=1 \"$MEMSSA\" why - < examples/row_sums.ll"));
}

#[test]
#[ignore = "needs `script` from util-linux"]
fn no_bar_goes_into_a_pipe() {
    let shown = on_terminal(&format!("{SLOW} 2>&1 | cat"));
    assert!(
        shown.contains("warning") && !shown.contains(BAR) && !shown.contains('\x1b'),
        "{shown:?}"
    );
}

#[test]
#[ignore = "needs `script` from util-linux"]
fn colour_is_for_terminals_without_no_color() {
    for arguments in ["--help", "why examples/counter.ll --function deposit"] {
        let is_coloured = |before, after| {
            on_terminal(&format!("{before} \"$MEMSSA\" {arguments} {after}")).contains("\x1b[0m")
        };
        assert!(is_coloured("", ""), "{arguments}");
        assert!(!is_coloured("NO_COLOR=1", "") && !is_coloured("", "| cat"), "{arguments}");
    }
}
