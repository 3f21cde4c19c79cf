//! The commands, one to a module.

mod opt;
mod print;
mod scop;
mod stats;
mod verify;
mod view;
mod why;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print each function with its defs, uses and phis, in LLVM's format
    Print(print::Args),
    /// Remove redundant loads and dead stores, move accesses out of loops and branches
    Opt(opt::Args),
    /// Explain why loads and stores are still there, and what would remove them
    Why(why::Args),
    /// Write a page that shows source, IR, Memory SSA and explanations side by side
    View(view::Args),
    /// Build Memory SSA and check it, answers included, by independent methods
    Verify(verify::Args),
    /// Count accesses, and what their clobbers are
    Stats(stats::Args),
    /// Show which loop nests are static control parts, and their statements, accesses and scalars
    Scop(scop::Args),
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
        }
    }
}
