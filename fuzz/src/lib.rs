//! What the fuzz targets do with a module that has been read.

use memssa::{Answers, Level, MemorySsa};
use memssa_ir::{BodyText, Error, Function, Module};
use memssa_llvm::{Context, Listing, Rules, check_dominance};
use memssa_passes::optimize_with;
use memssa_scop::{Analysis, Options};
use memssa_why::{Finding, Group, Study};

/// Reads each body.
pub fn bodies(module: &Module<'_>) -> Result<Vec<Function>, Error> {
    let mut reader = module.reader();
    module.definitions().map(|global| reader.read(global)).collect()
}

fn summarised<'m, 'a>(
    module: &'m Module<'a>,
    bodies: &[Function],
    rules: Rules,
) -> Context<'m, 'a> {
    let mut context = Context::new(module, rules);
    context.summarise(bodies);
    context
}

/// Analyses, verifies and explains each function, and looks for SCoPs.
pub fn analyse(module: &Module<'_>, functions: &[Function]) {
    let context = summarised(module, functions, Rules::all());
    let mut listing = Listing::new(Answers::All);
    for function in functions {
        let host = context.host(function);
        listing.analyse(&host);
        listing.write(&host, &mut Vec::new());
        let ssa = listing.ssa_mut();
        let verdict = ssa.verify(&host, Level::Thorough);
        // A function that is not in SSA form is rightly reported.
        if check_dominance(function, ssa.graph().flow().dominators()).is_ok() {
            verdict.expect("the answers are right");
        }
    }
    explain(&context, functions);
    functions.iter().for_each(|function| model_loops(&context, function));
}

fn explain(context: &Context<'_, '_>, functions: &[Function]) {
    let study = Study::new(context, functions);
    let explainer = study.explainer();
    for function in functions {
        let inquiry = explainer.open(function);
        Finding::rank(inquiry.survey());
        let accesses = function.all_insts().filter(|&inst| function.address(inst).is_some());
        Group::gather(accesses.map(|inst| inquiry.explain(inst, 4)).collect());
    }
}

fn model_loops(context: &Context<'_, '_>, function: &Function) {
    let analysis = Analysis::new(context, function);
    let mut found =
        analysis.find(Options { unprofitable: true, hoist_loads: true, ..Options::default() });
    for scop in found.scops_mut() {
        scop.forward_operand_trees();
        scop.sweep();
    }
    analysis.records(&found);
    analysis.rejections(&found);
}

/// Runs the passes, and gives the text of each body that they change.
pub fn optimise(module: &Module<'_>, functions: Vec<Function>) -> Vec<BodyText> {
    let context = summarised(module, &functions, Rules::all().for_passes());
    let mut ssa = MemorySsa::default();
    let rewrite = |function| {
        let body = context.rewrite(function, &mut ssa, |host, ssa| {
            optimize_with(host, ssa, |_, _, host, ssa| ssa.verify(host, Level::Thorough))
                .expect("each pass keeps Memory SSA true");
        });
        // A function that is not in SSA form stays as it is.
        body.ok()?
    };
    functions.into_iter().filter_map(rewrite).collect()
}
