//! `--profile`, which `why` and `view` share.

use std::path::PathBuf;

use anyhow::{Context, Result};
use memssa_ir::Module;
use memssa_why::Profile;

use crate::input::Input;

#[derive(clap::Args)]
#[group(id = "measured")]
pub struct Options {
    /// Rank by the costs in this output of callgrind or of `perf script -F +srcline`, and show each share
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
}

impl Options {
    pub fn read(&self) -> Result<Option<Profile>> {
        let Some(path) = &self.profile else { return Ok(None) };
        let input = Input::open(path)?;
        let failure = || format!("cannot use {} as a profile", input.name());
        Profile::read(input.text()).map(Some).with_context(failure)
    }

    /// What limits the worth of the shares. `is_matched` tells whether it [`covers`] any module.
    pub fn warning(&self, profile: &Profile, is_matched: bool) -> Option<String> {
        let fault = match (is_matched, profile.has_lines()) {
            (false, _) => "names no function of the input; profile this program, with its symbols",
            (_, false) => {
                "has no source lines, so shares within a function are estimates; compile with -g, and give `perf script` the option `-F +srcline`"
            }
            _ => return None,
        };
        Some(format!("{} {fault}", self.profile.as_ref()?.display()))
    }
}

/// Whether any function of `module` was seen to run.
pub fn covers(profile: &Profile, module: &Module<'_>) -> bool {
    module.definitions().any(|it| profile.has_function(module[it].name.bytes()))
}
