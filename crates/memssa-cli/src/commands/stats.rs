//! `memssa stats`.

use std::path::PathBuf;

use anyhow::Result;
use memssa::Kind;
use memssa_llvm::{Answers, FunctionHost, Listing, block_id, ir_inst};

use crate::input::Input;
use crate::output::Output;
use crate::phases::Phases;
use crate::program::{Bodies, Options, Program};

#[derive(clap::Args)]
pub struct Args {
    /// LLVM IR, as text, bitcode or an archive of bitcode; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    options: Options,
}

type Counts = Vec<(&'static str, u64)>;

pub fn run(args: &Args) -> Result<()> {
    let input = Input::open(&args.file)?;
    let mut totals = Tally::default().rows();
    for unit in input.units_with(args.options.function.as_deref())? {
        let module = unit.module()?;
        let mut program = Program::read_to_list(
            &unit,
            &module,
            &args.options,
            Bodies::Selected,
            &mut Phases::default(),
        )?;
        program.summarise();
        let tallies = program.workers.map(
            program.selected(),
            || Listing::new(Answers::Uses),
            |listing, function| Tally::of(listing, &program.context.host(function)),
        );
        for tally in tallies {
            totals.iter_mut().zip(tally.rows()).for_each(|(total, row)| total.1 += row.1);
        }
    }
    let mut output = Output::stdout();
    for (name, count) in totals {
        output.write(format!("{count:>10}  {name}\n").as_bytes())?;
    }
    output.finish()
}

#[derive(Default)]
struct Tally {
    functions: u64,
    blocks: u64,
    instructions: u64,
    defs: u64,
    phis: u64,
    uses: u64,
    above_defining: u64,
    by_entry: u64,
    by_phi: u64,
    by_call: u64,
    by_other_def: u64,
}

impl Tally {
    fn of(listing: &mut Listing, host: &FunctionHost<'_, '_>) -> Self {
        listing.analyse(host);
        let (function, graph) = (host.function(), listing.ssa().graph());
        let mut tally = Self {
            functions: 1,
            blocks: function.block_count() as u64,
            instructions: function.inst_count() as u64,
            ..Self::default()
        };
        for access in function.blocks().flat_map(|block| graph.accesses(block_id(block))) {
            let kind = graph.kind(access);
            tally.phis += u64::from(kind == Kind::Phi);
            tally.defs += u64::from(matches!(kind, Kind::Def(_)));
            let Kind::Use(inst) = kind else { continue };
            let Some(clobber) = listing.clobber(ir_inst(inst)) else { continue };
            tally.uses += 1;
            tally.above_defining += u64::from(clobber != graph.defining_access(access));
            *match graph.kind(clobber) {
                Kind::LiveOnEntry => &mut tally.by_entry,
                Kind::Phi => &mut tally.by_phi,
                Kind::Def(inst) if function.call(ir_inst(inst)).is_some() => &mut tally.by_call,
                _ => &mut tally.by_other_def,
            } += 1;
        }
        tally
    }

    fn rows(&self) -> Counts {
        vec![
            ("functions", self.functions),
            ("blocks", self.blocks),
            ("instructions", self.instructions),
            ("defs", self.defs),
            ("phis", self.phis),
            ("uses", self.uses),
            ("uses whose clobber is above their defining access", self.above_defining),
            ("uses clobbered by liveOnEntry", self.by_entry),
            ("uses clobbered by a phi", self.by_phi),
            ("uses clobbered by a call", self.by_call),
            ("uses clobbered by a store or another def", self.by_other_def),
        ]
    }
}
