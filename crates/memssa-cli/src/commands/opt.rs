//! `memssa opt`.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use memssa::{Detail, Level, MemorySsa};
use memssa_llvm::{FunctionHost, check_dominance};
use memssa_passes::{Editor, Effort, Pass, Report, Rewriter, optimize_with_effort};

use crate::clif::Clif;
use crate::input::Input;
use crate::program::{Options, Program};
use crate::{destination, tools};

#[derive(clap::Args)]
pub struct Args {
    /// LLVM IR, as text or bitcode, or Cranelift IR; `-` is standard input
    file: PathBuf,
    /// Where the result goes. It is replaced only once the result is complete, and may be FILE
    ///
    /// A name that ends in .bc gets bitcode, through llvm-as. So does one in .o if FILE is bitcode.
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// The passes to run, in order and between commas: sroa, memcpy, loads, dse, licm, hoist, sink
    ///
    /// The default is all of them, and some again where a later one has made work for them.
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    passes: Vec<Pass>,
    /// Check operands and Memory SSA, answers included, after each pass
    #[arg(long)]
    verify_each: bool,
    #[command(flatten)]
    options: Options,
}

/// What each of [`Pass::ALL`] did.
type Reports = [Report; Pass::ALL.len()];

pub fn run(args: &Args) -> Result<()> {
    let options = Options { rules: args.options.rules.for_passes(), ..args.options.clone() };
    let input = Input::open(&args.file)?;
    if Clif::recognises(&input) {
        return run_on_clif(args, &input);
    }
    let text = input.disassembled()?;
    let unit = text.as_ref().unwrap_or(&input).units()?.remove(0);
    let module = unit.module()?;
    let failure = || format!("cannot write {} as bitcode", args.output.display());
    let assembler = wants_bitcode(args, text.is_some()).then(tools::assembler);
    let assembler = assembler.transpose().with_context(failure)?;
    let mut program = Program::read(&unit, &module, &options)?;
    program.summarise();
    let effort = memssa_llvm::effort(&module, &program.functions);

    let functions = program.functions.drain(program.selection.clone());
    let functions: Vec<_> = functions.map(|function| Mutex::new(Some(function))).collect();
    let (mut bodies, mut totals) = (Vec::new(), Reports::default());
    program.workers.for_each(
        &functions,
        MemorySsa::default,
        |ssa, slot| {
            let function = slot.lock().ok().and_then(|mut slot| slot.take());
            let function = function.expect("each is taken once");
            let (name, mut reports) = (&module[function.global()].name, Ok(Reports::default()));
            let body = program
                .context
                .rewrite(function, ssa, |host, ssa| {
                    reports = optimize(args, host, ssa, Some(effort), verify_operands)
                })
                .map_err(|error| unit.error(&error))?;
            let failure = || format!("{}: cannot optimise @{name}", input.name());
            Ok((body, reports.with_context(failure)?))
        },
        |outcome: Result<_>| {
            let (body, reports) = outcome?;
            bodies.extend(body);
            add(&mut totals, reports);
            Ok(())
        },
    )?;
    if let Some(assembler) = assembler {
        let mut text = Vec::new();
        module.write(&mut text, &bodies)?;
        let bitcode = assembler.convert(&text).with_context(failure)?;
        destination::write(&args.output, |out| out.write_all(&bitcode))?;
    } else {
        destination::write(&args.output, |out| module.write(out, &bodies))?;
    }
    tell(args, totals);
    // The process ends here, and freeing would only delay that.
    std::mem::forget(program);
    std::mem::forget(module);
    Ok(())
}

/// With `-flto`, compilers give bitcode the name of an object file.
fn wants_bitcode(args: &Args, from_bitcode: bool) -> bool {
    args.output.extension().is_some_and(|it| it == "bc" || it == "o" && from_bitcode)
}

fn run_on_clif(args: &Args, input: &Input) -> Result<()> {
    ensure!(!wants_bitcode(args, false), "{} is Cranelift IR, which has no bitcode", input.name());
    let clif = Clif::read(input, &args.options)?;
    let (text, all) = clif.rewritten(|host, ssa| {
        ssa.set_detail(Detail::Full);
        ssa.rebuild(host);
        optimize(args, host, ssa, None, |_, _| Ok(()))
    })?;
    destination::write(&args.output, |out| out.write_all(text.as_bytes()))?;
    let mut totals = Reports::default();
    all.into_iter().for_each(|reports| add(&mut totals, reports));
    tell(args, totals);
    Ok(())
}

fn add(totals: &mut Reports, reports: Reports) {
    totals.iter_mut().zip(reports).for_each(|(total, report)| *total += report);
}

fn tell(args: &Args, totals: Reports) {
    for (pass, total) in Pass::ALL.iter().zip(totals) {
        if args.passes.is_empty() || args.passes.contains(pass) {
            crate::diagnostic::say(&format!("{pass}: {total}"));
        }
    }
}

/// Memory SSA takes a removed value for a constant, so it does not notice a use of one.
fn verify_operands(host: &FunctionHost, ssa: &MemorySsa) -> Result<()> {
    Ok(check_dominance(host.function(), ssa.graph().flow().dominators())?)
}

fn optimize<E: Editor>(
    args: &Args,
    host: &mut E,
    ssa: &mut MemorySsa,
    effort: Option<Effort>,
    verify_ir: impl Fn(&E, &MemorySsa) -> Result<()>,
) -> Result<Reports> {
    let effort = effort.unwrap_or(E::EFFORT);
    let mut reports = Reports::default();
    let mut after = |pass: Pass, report, host: &E, ssa: &MemorySsa| {
        reports[pass as usize] += report;
        if !args.verify_each {
            return Ok(());
        }
        verify_ir(host, ssa)
            .with_context(|| format!("the IR fails verification after `{pass}`"))?;
        let verdict = ssa.verify(host, Level::Thorough);
        verdict.with_context(|| format!("Memory SSA fails verification after `{pass}`"))
    };
    if args.passes.is_empty() {
        optimize_with_effort(host, ssa, effort, &mut after)?;
    }
    for &pass in &args.passes {
        let mut rewriter = Rewriter::new(host, ssa).with_effort(effort);
        pass.run_in(&mut rewriter);
        let report = rewriter.finish();
        after(pass, report, host, ssa)?;
    }
    Ok(reports)
}
