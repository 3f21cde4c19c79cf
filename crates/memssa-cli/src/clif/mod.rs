//! Cranelift IR as input.

mod write;

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cranelift_codegen::ir::{Endianness, Function};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::verifier::{VerifierError, VerifierResult};
use cranelift_codegen::{isa, verify_function};
use cranelift_reader::{Details, ParseOptions};
use memssa::{Annotations, Answers, MemorySsa};
use memssa_cranelift::FunctionHost;
use memssa_llvm::Rules;
use target_lexicon::Triple;

use crate::diagnostic::Diagnostic;
use crate::input::Input;
use crate::output::Output;
use crate::phases::{Phase, Phases};
use crate::program::Options;
use crate::snapshot::without_bom;
use crate::workers::Workers;

/// Cranelift's reader makes a table entry for every number up to the highest in a function.
const MAX_UNUSED_NUMBERS: usize = 1 << 20;

/// A file of functions that have passed Cranelift's verifier.
pub struct Clif<'a> {
    /// The lines before the first function.
    preamble: &'a str,
    functions: Vec<(Function, Details<'a>)>,
    /// The part of `functions` that the user asked for.
    selection: Range<usize>,
    workers: Workers,
}

impl<'a> Clif<'a> {
    /// Goes by the name, or else by the first word that is not in a comment.
    pub fn recognises(input: &Input) -> bool {
        let mut lines =
            without_bom(input.text()).split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with(b";"));
        let starts = |word: &str| first.is_some_and(|line| line.starts_with(word.as_bytes()));
        Path::new(input.name()).extension().is_some_and(|extension| extension == "clif")
            || ["function ", "test ", "set "].into_iter().any(starts)
            || (starts("target ") && !starts("target datalayout") && !starts("target triple"))
    }

    pub fn read(input: &'a Input, options: &Options) -> Result<Self> {
        let name = input.name();
        ensure!(options.rules == Rules::all(), "--aa is for LLVM IR, and {name} is Cranelift IR");
        ensure!(options.with.is_empty(), "--with is for LLVM IR, and {name} is Cranelift IR");
        let text = str::from_utf8(without_bom(input.text()))
            .with_context(|| format!("{name} is not Cranelift IR text"))?;
        let fault = |line, message: &str| Diagnostic::on_line(name, text, line, message);
        // Cranelift's reader would let a comment run on over all such lines.
        if let Some(index) = text.lines().position(|line| line.trim_end().contains('\r')) {
            return Err(fault(index + 1, "lines must end with LF or CRLF, not CR alone").into());
        }
        if let Some((line, word)) = sparse_number(text) {
            return Err(fault(line, &format!("the number of `{word}` is too high")).into());
        }
        let functions = cranelift_reader::parse_test(text, ParseOptions::default())
            .map_err(|error| fault(error.location.line_number, &error.message))?
            .functions;

        let workers = Workers::new(options.jobs);
        workers.try_map(
            &functions,
            || (),
            |(), (function, details)| {
                let Some(first) = first_fault(function)? else { return Ok(()) };
                let place = details.map.location(first.location).unwrap_or(details.location);
                Err(fault(place.line_number, &first.message).into())
            },
        )?;

        let selection = match &options.function {
            Some(wanted) => {
                let bare = |name: &str| name.trim_start_matches('%').to_owned();
                let index =
                    functions.iter().position(|it| bare(&it.0.name.to_string()) == bare(wanted));
                let index =
                    index.with_context(|| format!("{name} defines no function `{wanted}`"))?;
                index..index + 1
            }
            None => 0..functions.len(),
        };
        let lines = functions.first().map_or(usize::MAX, |first| first.1.location.line_number - 1);
        let preamble = &text[..text.split_inclusive('\n').take(lines).map(str::len).sum()];
        Ok(Self { preamble, functions, selection, workers })
    }

    /// Writes the listing of each function that the user asked for.
    pub fn print(&self, answers: Answers, phases: &mut Phases) -> Result<()> {
        let (mut output, is_timed) = (Output::stdout(), phases.is_timed());
        self.workers.for_each(
            &self.functions[self.selection.clone()],
            || Annotations::new(answers),
            |annotations, (function, _)| {
                let mut own = Phases::start(is_timed);
                annotations.analyse(&FunctionHost::new(function));
                own.finish(Phase::Analyse);
                let text = write::listing(function, annotations);
                own.finish(Phase::Write);
                (text, own)
            },
            |(text, own)| {
                phases.add_share(&own);
                output.write(text.as_bytes())
            },
        )?;
        output.finish()?;
        phases.finish_shared();
        Ok(())
    }

    /// The whole file after `edit` on each function that the user asked for, and what that returned.
    pub fn rewritten<R: Send>(
        &self,
        edit: impl Fn(&mut FunctionHost<&mut Function>, &mut MemorySsa) -> Result<R> + Sync,
    ) -> Result<(String, Vec<R>)> {
        let (indices, order) = (Vec::from_iter(0..self.functions.len()), self.byte_order());
        let results = self.workers.try_map(&indices, MemorySsa::default, |ssa, index| {
            let (mut function, details) =
                (self.functions[*index].0.clone(), &self.functions[*index].1);
            let is_selected = self.selection.contains(index);
            let result = is_selected
                .then(|| edit(&mut FunctionHost::for_editing(&mut function, order), ssa));
            let result =
                result.transpose().with_context(|| format!("cannot optimise {}", function.name))?;
            function.dfg.resolve_all_aliases();
            Ok((write::with_comments(&function, details), result))
        })?;
        let (texts, results): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        Ok((self.preamble.to_owned() + &texts.join("\n"), results.into_iter().flatten().collect()))
    }

    /// The byte order of the file's targets, if they agree. With none, that of this machine.
    fn byte_order(&self) -> Option<Endianness> {
        let targets = self.preamble.lines().filter_map(|line| {
            line.trim_start()
                .strip_prefix("target")?
                .split_whitespace()
                .next()?
                .parse::<Triple>()
                .ok()
        });
        let mut orders = targets.map(|target| target.endianness());
        let first = orders.next().unwrap_or(Triple::host().endianness());
        match first.ok().filter(|_| orders.all(|order| order == first))? {
            target_lexicon::Endianness::Little => Some(Endianness::Little),
            target_lexicon::Endianness::Big => Some(Endianness::Big),
        }
    }
}

/// The first fault that Cranelift's verifier finds.
fn first_fault(function: &Function) -> Result<Option<VerifierError>> {
    let mut flags = settings::builder();
    flags.enable("preserve_frame_pointers")?;
    flags.enable("enable_pinned_reg")?;
    let flags = settings::Flags::new(flags);
    let first = |verdict: VerifierResult<()>| verdict.err()?.0.into_iter().next();
    // A few instructions can be checked only for some target, and only this machine's is built in.
    Ok(match first(verify_function(function, &flags)) {
        Some(fault) if fault.message.contains("ISA") => {
            first(verify_function(function, &*isa::lookup(Triple::host())?.finish(flags)?))
        }
        fault => fault,
    })
}

/// The first name such as `v4000000000`, with its line.
fn sparse_number(text: &str) -> Option<(usize, &str)> {
    (1..).zip(text.lines()).find_map(|(line, code)| {
        let code = code.split([';', '"']).next()?;
        let mut words = code.split(|it: char| !it.is_ascii_alphanumeric() && !"%_".contains(it));
        let word = words.find(|word| {
            let digits = word.trim_start_matches(|it: char| it.is_ascii_lowercase());
            digits.len() < word.len()
                && digits
                    .parse()
                    .is_ok_and(|number: usize| number > text.len() + MAX_UNUSED_NUMBERS)
        })?;
        Some((line, word))
    })
}
