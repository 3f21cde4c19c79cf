//! The commands, one to a module.

mod completions;
mod examples;
mod opt;
mod print;
mod scop;
mod stats;
mod verify;
mod view;
mod why;

pub use self::why::wrap_rustc;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print each function with its defs, uses and phis, in LLVM's format
    #[command(after_help = examples::PRINT)]
    Print(print::Args),
    /// Remove redundant loads and dead stores, move accesses out of loops and branches
    #[command(after_help = examples::OPT)]
    Opt(opt::Args),
    /// Explain why loads and stores are still there, and what would remove them
    #[command(after_help = examples::WHY)]
    Why(why::Args),
    /// Write a page that shows source, IR, Memory SSA and explanations side by side
    #[command(after_help = examples::VIEW)]
    View(view::Args),
    /// Check the graph against its definition, and each clobber against a plain walk
    #[command(after_help = examples::VERIFY)]
    Verify(verify::Args),
    /// Count accesses, and what their clobbers are
    #[command(after_help = examples::STATS)]
    Stats(stats::Args),
    /// Show which loop nests are static control parts, and their statements, accesses and scalars
    #[command(after_help = examples::SCOP)]
    Scop(scop::Args),
    /// Print a script that makes a shell complete these commands and their options
    #[command(after_help = examples::COMPLETIONS)]
    Completions(completions::Args),
}

impl Command {
    pub fn run(&self) -> anyhow::Result<()> {
        match self {
            Self::Print(args) => print::run(args),
            Self::Opt(args) => opt::run(args),
            Self::Why(args) => why::run(args),
            Self::View(args) => view::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Stats(args) => stats::run(args),
            Self::Scop(args) => scop::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}
