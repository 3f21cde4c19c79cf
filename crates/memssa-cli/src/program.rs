//! A module with all its bodies read, and the options that every analysis of one takes.

use std::num::NonZero;
use std::ops::Range;

use anyhow::{Context as _, Result};
use memssa::Summariser;
use memssa_ir::{Function, Global, Module};
use memssa_llvm::{Context, Rules};

use crate::input::Input;
use crate::workers::Workers;

#[derive(Clone, clap::Args)]
pub struct Options {
    /// Only this function. Its answers stay the same
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,
    /// The alias rules to use, between commas; `no-NAME` leaves one out
    ///
    /// The names are basic, ranges, captures, noalias, tbaa, scopes, invariants, library, slots
    /// and summaries. `llvm` is all but the last two; there are also `all` and `none`.
    #[arg(long = "aa", value_name = "LIST", default_value = "all")]
    pub rules: Rules,
    /// The number of threads [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
}

/// A module that is ready to be analysed.
pub struct Program<'m, 'a> {
    pub context: Context<'m, 'a>,
    /// Every body, in the order of the text.
    pub functions: Vec<Function>,
    /// The part of `functions` that the user asked for.
    pub selection: Range<usize>,
    pub workers: Workers,
}

impl<'m, 'a> Program<'m, 'a> {
    /// Reads every body of `module`, which is the outline of `input`.
    pub fn read(input: &Input, module: &'m Module<'a>, options: &Options) -> Result<Self> {
        let workers = Workers::new(options.jobs);
        let definitions: Vec<_> = module.definitions().collect();
        let selection = select(input, module, &definitions, options.function.as_deref())?;
        let functions = workers.try_map(
            &definitions,
            || module.reader(),
            |reader, &global| reader.read(global).map_err(|error| input.error(&error)),
        )?;
        Ok(Self { context: Context::new(module, options.rules), functions, selection, workers })
    }

    /// Works out what each function does for its callers, if the rules ask for that.
    pub fn summarise(&mut self) {
        if self.context.rules().contains(Rules::SUMMARIES) {
            let facts =
                self.workers.map(&self.functions, Summariser::default, |summariser, function| {
                    self.context.host(function).facts(summariser)
                });
            self.context.solve(facts);
        }
    }

    /// The functions that the user asked for.
    pub fn selected(&self) -> &[Function] {
        &self.functions[self.selection.clone()]
    }
}

/// The part of `definitions` that `--function` leaves. It takes the bare name, or the name as the
/// text spells it.
pub fn select(
    input: &Input,
    module: &Module<'_>,
    definitions: &[Global],
    name: Option<&str>,
) -> Result<Range<usize>> {
    let Some(name) = name else { return Ok(0..definitions.len()) };
    let found = definitions.iter().position(|&global| {
        let own = &module[global].name;
        own.bytes() == name.as_bytes() || own.to_string() == name.trim_start_matches('@')
    });
    let index = found.with_context(|| format!("{} defines no function `{name}`", input.name()))?;
    Ok(index..index + 1)
}
