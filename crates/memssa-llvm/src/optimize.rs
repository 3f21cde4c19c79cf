//! Running the passes on a module.

use std::convert::Infallible;

use memssa::{Detail, MemorySsa};
use memssa_ir::{BodyText, Error, Flags, Function, GlobalFlags, Module};
use memssa_passes::{Effort, Report, optimize_with_effort};

use crate::context::Context;
use crate::dominance::check_dominance;
use crate::host::FunctionHost;
use crate::rules::Rules;

/// Runs all passes on each function of a module that was read from text. Gives the bodies that
/// changed, for [`Module::write`], and what was done to them.
///
/// ```
/// let module = memssa_ir::Module::read(b"define i32 @f(ptr %p) {
///   store i32 1, ptr %p
///   %x = load i32, ptr %p
///   ret i32 %x
/// }")?;
/// let (bodies, report) = memssa_llvm::optimize(&module)?;
/// assert_eq!(report.to_string(), "removed 1 load");
///
/// let mut text = Vec::new();
/// module.write(&mut text, &bodies)?;
/// assert!(text.ends_with(b"ret i32 1\n}"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// To choose the rules or the passes, or to use several threads, call [`Context::rewrite`].
///
/// # Errors
/// If a body is malformed or not in SSA form.
pub fn optimize(module: &Module<'_>) -> Result<(Vec<BodyText>, Report), Error> {
    let mut reader = module.reader();
    let functions = module.definitions().map(|global| reader.read(global));
    let functions = functions.collect::<Result<Vec<_>, _>>()?;
    let mut context = Context::new(module, Rules::all().for_passes());
    context.summarise(&functions);
    let effort = effort(module, &functions);
    let (mut ssa, mut bodies, mut total) = (MemorySsa::default(), Vec::new(), Report::default());
    for function in functions {
        let run = |host: &mut FunctionHost, ssa: &mut _| total += run_passes(host, ssa, effort);
        bodies.extend(context.rewrite(function, &mut ssa, run)?);
    }
    Ok((bodies, total))
}

/// Runs all passes on one function.
pub fn run_passes(host: &mut FunctionHost<'_, '_>, ssa: &mut MemorySsa, effort: Effort) -> Report {
    let mut total = Report::default();
    let Ok(()) = optimize_with_effort(host, ssa, effort, |_, report, _, _| {
        total += report;
        Ok::<(), Infallible>(())
    });
    total
}

/// The effort that suits `module`, whose definitions are `functions`: live ranges are weighed if
/// LLVM's optimiser has been over it. That marks calls `tail` and functions `local_unnamed_addr`,
/// as front ends hardly do. A few such functions may have been linked in from a library.
#[must_use]
pub fn effort(module: &Module<'_>, functions: &[Function]) -> Effort {
    let is_marked = |function: &&Function| {
        module[function.global()].flags.contains(GlobalFlags::LOCAL_UNNAMED_ADDR)
            || function.all_insts().any(|inst| function[inst].flags().contains(Flags::TAIL))
    };
    let weighs_live_ranges = 4 * functions.iter().filter(is_marked).count() > functions.len();
    Effort { weighs_live_ranges, ..Effort::FULL }
}

impl Rules {
    /// These rules without [`SLOTS`](Self::SLOTS), which scans the function again after each edit.
    /// The passes forward values through stack slots by themselves. Summaries then also count a
    /// comparison as an escape, and so tell `memcpy` which callees never depend on an address.
    #[must_use]
    pub fn for_passes(self) -> Self {
        (self - Self::SLOTS) | Self::ADDRESSES_ESCAPE
    }
}

impl<'a> Context<'_, 'a> {
    /// Rebuilds `ssa` for `function`, and calls `run` on both unless the function
    /// [is frozen](FunctionHost::is_frozen). Gives the new body if it was edited.
    ///
    /// # Errors
    /// If a definition does not dominate one of its uses.
    pub fn rewrite<'c>(
        &'c self,
        function: Function,
        ssa: &mut MemorySsa,
        run: impl FnOnce(&mut FunctionHost<'c, 'a>, &mut MemorySsa),
    ) -> Result<Option<BodyText>, Error> {
        Ok(self.edit(function, ssa, run)?.and_then(|it| it.body_text(self.module())))
    }

    /// The same as [`rewrite`](Self::rewrite), but gives the edited function itself.
    ///
    /// # Errors
    /// If a definition does not dominate one of its uses.
    pub fn edit<'c>(
        &'c self,
        function: Function,
        ssa: &mut MemorySsa,
        run: impl FnOnce(&mut FunctionHost<'c, 'a>, &mut MemorySsa),
    ) -> Result<Option<Function>, Error> {
        let mut host = self.owning_host(function);
        if host.is_frozen() {
            return Ok(None);
        }
        // The passes need full detail, and would otherwise describe the function a second time.
        ssa.set_detail(Detail::Full);
        ssa.rebuild(&host);
        check_dominance(host.function(), ssa.graph().flow().dominators())?;
        run(&mut host, ssa);
        Ok(Some(host.into_function()).filter(Function::is_edited))
    }
}
