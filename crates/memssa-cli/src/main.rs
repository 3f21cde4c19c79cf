//! The `memssa` command: files, threads and the terminal.

mod clif;
mod commands;
mod destination;
mod diagnostic;
mod document;
mod dot;
mod input;
mod link;
mod lookup;
mod output;
mod phases;
mod profile;
mod program;
mod progress;
mod snapshot;
mod sources;
mod tools;
mod workers;

use std::io;
use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Memory SSA for LLVM IR: which write can each load see?
#[derive(Parser)]
#[command(name = "memssa", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const EXAMPLES: &str = "\
Examples:
  memssa print module.ll
  clang -O2 -S -emit-llvm -o - main.c | memssa print - --walker --function main
  memssa why build/ --at src/scale.c:12
  memssa stats module.bc --aa no-tbaa";

fn main() -> ExitCode {
    let outcome = commands::wrap_rustc().unwrap_or_else(|| Cli::parse().command.run().map(|()| 0));
    progress::end();
    let error = match outcome {
        Ok(status) => return status.into(),
        Err(error) => error,
    };
    let cause = error.root_cause().downcast_ref::<io::Error>();
    if cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    diagnostic::report(&error);
    ExitCode::FAILURE
}
