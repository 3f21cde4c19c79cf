//! The loads, machine code and compile time of each function, with and without memssa.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use cranelift_codegen::Context;
use cranelift_codegen::ir::{Function, InstructionData};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use memssa_cranelift::Optimizer;

use crate::{Result, compile};

/// Prints `name=number` pairs.
pub fn measure(module: &[u8], runs: u32) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    compile(module, move |function, _| sender.send(function.clone()).expect("it is received"))?;
    let functions = Vec::from_iter(receiver.try_iter());
    let mut flags = settings::builder();
    flags.set("opt_level", "speed")?;
    flags.set("enable_verifier", "false")?;
    flags.set("preserve_frame_pointers", "true")?;
    let isa = &*cranelift_native::builder()?.finish(settings::Flags::new(flags))?;

    let (mut context, mut optimizer) = (Context::new(), Optimizer::new(isa.endianness()));
    let [mut ours, mut alone, mut helped, mut lasting] =
        [(); 4].map(|()| vec![Measure::NONE; functions.len()]);
    let mut promised = Optimizer::new(isa.endianness()).with_lasting_memory();
    for (function, measure) in functions.iter().zip(&mut lasting) {
        let mut copy = function.clone();
        promised.optimize(&mut copy);
        cranelift_codegen::verify_function(&copy, isa)?;
        measure.compile(&mut context, isa, copy)?;
    }
    // A function is not repeated at once, which would teach the processor its branches.
    for run in 0..runs {
        for (index, function) in functions.iter().enumerate() {
            let (mut copy, start) = (function.clone(), Instant::now());
            optimizer.optimize(&mut copy);
            ours[index].note(start);
            if run == 0 {
                cranelift_codegen::verify_function(&copy, isa)?;
            }
            helped[index].compile(&mut context, isa, copy)?;
        }
        for (function, measure) in functions.iter().zip(&mut alone) {
            measure.compile(&mut context, isa, function.clone())?;
        }
    }
    let growths = helped.iter().zip(&alone).map(|(new, old)| new.bytes as f64 / old.bytes as f64);
    println!("functions={} growth={:.3}", functions.len(), growths.fold(1.0, f64::max));
    let sides = [("ours", ours), ("alone", alone), ("helped", helped), ("lasting", lasting)];
    for (name, measures) in sides {
        let loads: usize = measures.iter().map(|it| it.loads).sum();
        let bytes: usize = measures.iter().map(|it| it.bytes).sum();
        let seconds: f64 = measures.iter().map(|it| it.time.as_secs_f64()).sum();
        println!("{name}_loads={loads} {name}_bytes={bytes} {name}_seconds={seconds:.4}");
    }
    Ok(())
}

/// The best time for one function, and what Cranelift makes of it.
#[derive(Clone, Copy)]
struct Measure {
    time: Duration,
    loads: usize,
    bytes: usize,
}

impl Measure {
    const NONE: Self = Self { time: Duration::MAX, loads: 0, bytes: 0 };

    fn note(&mut self, start: Instant) {
        self.time = self.time.min(start.elapsed());
    }

    fn compile(
        &mut self,
        context: &mut Context,
        isa: &dyn TargetIsa,
        function: Function,
    ) -> Result<()> {
        context.clear();
        context.func = function;
        let start = Instant::now();
        let compiled =
            context.compile(isa, &mut Default::default()).map_err(|error| error.inner)?;
        self.note(start);
        self.bytes = compiled.code_buffer().len();
        // `compile` leaves the function as `Context::optimize` made it.
        self.loads = heap_loads(&context.func);
        Ok(())
    }
}

fn heap_loads(function: &Function) -> usize {
    let dfg = &function.dfg;
    let insts = function.layout.blocks().flat_map(|block| function.layout.block_insts(block));
    let loads = insts.filter(|&inst| matches!(dfg.insts[inst], InstructionData::Load { .. }));
    let regions = loads.filter_map(|load| dfg.insts[load].alias_region(dfg));
    let is_heap =
        |name: &str| name.starts_with("PublicMemory") || name.starts_with("DefinedMemory");
    regions.filter(|&region| is_heap(&dfg.alias_regions[region].description)).count()
}
