//! A module with all its bodies read, and the options that every analysis of one takes.

use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use memssa::{Facts, Summariser};
use memssa_ir::{Function, Global, Module};
use memssa_llvm::{Context, Rules};

use crate::input::Unit;
use crate::link::{self, Linked, Member};
use crate::lookup;
use crate::phases::{Phase, Phases};
use crate::workers::Workers;

#[derive(Clone, clap::Args)]
pub struct Options {
    /// Only this function, by its mangled or demangled name. Its answers stay the same
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,
    /// The alias rules to use, between commas; `no-NAME` leaves one out
    ///
    /// The names are basic, ranges, captures, noalias, tbaa, scopes, invariants, library, slots,
    /// summaries, branches and alignment. `llvm` is all but the last four; there are also `all` and `none`.
    #[arg(long = "aa", value_name = "LIST", default_value = "all")]
    pub rules: Rules,
    /// Use the bodies in this file or folder too, which will be linked with the input. May be repeated
    #[arg(long, value_name = "PATH")]
    pub with: Vec<PathBuf>,
    /// The number of threads [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
    #[arg(skip)]
    pub linked: Arc<OnceLock<Linked>>,
}

impl Options {
    /// Solves the summaries of `inputs` together with those of `--with`, unless that has been done.
    pub fn link<'i>(&self, inputs: impl IntoIterator<Item = Member<'i>>) -> Result<()> {
        if self.linked.get().is_none() && self.rules.contains(Rules::SUMMARIES) {
            let others = link::files(&self.with)?;
            let mut members: Vec<Member<'_>> = inputs.into_iter().collect();
            members.extend(others.iter().map(|path| Member::File(path)));
            let linked = Linked::new(&members, self.rules, Workers::new(self.jobs))?;
            self.linked.get_or_init(|| linked);
        }
        Ok(())
    }

    fn context<'m, 'a>(&self, unit: &Unit<'_>, module: &'m Module<'a>) -> Result<Context<'m, 'a>> {
        if !self.with.is_empty() {
            self.link([Member::Open(unit.input())])?;
        }
        let linked = self.linked.get().and_then(|linked| linked.context(unit, module));
        Ok(linked.unwrap_or_else(|| Context::new(module, self.rules)))
    }
}

/// Which bodies a command looks at once the summaries are solved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bodies {
    All,
    /// Those that the user asked for. The others are read only if the summaries need them.
    Selected,
}

/// A module that is ready to be analysed.
pub struct Program<'m, 'a> {
    pub context: Context<'m, 'a>,
    /// The [`Bodies`], in the order of the text.
    pub functions: Vec<Function>,
    /// The part of `functions` that the user asked for.
    pub selection: Range<usize>,
    pub workers: Workers,
    /// The facts of `functions`, until they are solved.
    facts: Option<Vec<Facts>>,
}

impl<'m, 'a> Program<'m, 'a> {
    /// Reads every body of `module`, which has been read from `unit`.
    pub fn read(unit: &Unit<'_>, module: &'m Module<'a>, options: &Options) -> Result<Self> {
        let context = options.context(unit, module)?;
        Self::read_into(context, unit, options, Bodies::All, &mut Phases::default())
    }

    /// The same for a command that lists the selection, counting the time in `phases`.
    pub fn read_to_list(
        unit: &Unit<'_>,
        module: &'m Module<'a>,
        options: &Options,
        bodies: Bodies,
        phases: &mut Phases,
    ) -> Result<Self> {
        phases.finish(Phase::Read);
        let mut context = options.context(unit, module)?;
        if options.function.is_none() {
            context.keep_descriptions();
        }
        phases.finish(Phase::Analyse);
        Self::read_into(context, unit, options, bodies, phases)
    }

    fn read_into(
        context: Context<'m, 'a>,
        unit: &Unit<'_>,
        options: &Options,
        bodies: Bodies,
        phases: &mut Phases,
    ) -> Result<Self> {
        let module = context.module();
        // Starting threads would take longer than all the work on a text this short.
        let is_short = module.size() < 1 << 15;
        let workers = Workers::new(options.jobs.or(is_short.then_some(NonZero::<usize>::MIN)));
        let mut definitions: Vec<_> = module.definitions().collect();
        let mut selection = select(unit, module, &definitions, options.function.as_deref())?;
        let wants_facts = options.rules.contains(Rules::SUMMARIES) && context.summaries().is_none();
        let only = (bodies == Bodies::Selected && selection.len() == 1)
            .then(|| definitions[std::mem::replace(&mut selection, 0..1).start]);
        let is_kept = |global| only.is_none_or(|only| only == global);
        definitions.retain(|&global| wants_facts || is_kept(global));
        let mut functions = Vec::with_capacity(definitions.len());
        let mut facts = Vec::with_capacity(definitions.len());
        phases.finish(Phase::Read);
        let is_timed = phases.is_timed();
        // Each body gives up its facts while it is still in the processor's cache.
        workers.for_each_sized(
            &definitions,
            |&global| module.size_of(global),
            || (module.reader(), Summariser::default()),
            |(reader, summariser), &global| {
                let mut own = Phases::start(is_timed);
                let kept = is_kept(global).then(|| reader.read(global)).transpose()?;
                let function = kept.as_ref().map_or_else(|| reader.read_in_place(global), Ok)?;
                own.finish(Phase::Read);
                let found = wants_facts.then(|| context.host(function).facts(summariser));
                own.finish(Phase::Analyse);
                Ok((kept, found, own))
            },
            |result| {
                let (kept, found, own) = result.map_err(|error| unit.error(&error))?;
                functions.extend(kept);
                facts.extend(found);
                phases.add_share(&own);
                Ok(())
            },
        )?;
        phases.finish_shared();
        Ok(Self { context, functions, selection, workers, facts: wants_facts.then_some(facts) })
    }

    /// Works out what each function does for its callers, if the rules ask for that.
    pub fn summarise(&mut self) {
        if let Some(facts) = self.facts.take() {
            self.context.solve(facts);
        }
    }

    /// The functions that the user asked for.
    pub fn selected(&self) -> &[Function] {
        &self.functions[self.selection.clone()]
    }
}

/// The part of `definitions` that `--function` leaves.
pub fn select(
    unit: &Unit<'_>,
    module: &Module<'_>,
    definitions: &[Global],
    name: Option<&str>,
) -> Result<Range<usize>> {
    let Some(name) = name else { return Ok(0..definitions.len()) };
    match lookup::functions(module, definitions, name)[..] {
        [] => Err(lookup::missing(unit.name(), name, lookup::near(module, name))),
        [index] => Ok(index..index + 1),
        ref many => {
            let globals: Vec<_> = many.iter().map(|&index| definitions[index]).collect();
            Err(lookup::ambiguous(module, name, &globals))
        }
    }
}
