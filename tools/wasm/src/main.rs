//! Wasmtime with memssa in its pipeline, for `bench.py cranelift` and `bench.py wasmtime`.

mod measure;
mod run;

use std::error::Error;
use std::{env, fs};

use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::TargetIsa;
use memssa_cranelift::Optimizer;
use wasmtime::{Config, Engine};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: wasm-bench measure MODULE.wasm RUNS
       wasm-bench compile MODULE.wasm alone|helped|lasting COMPILED
       wasm-bench run COMPILED";

fn main() -> Result<()> {
    let arguments = Vec::from_iter(env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["measure", module, runs] => measure::measure(&fs::read(module)?, runs.parse()?),
        ["compile", module, side, out] => {
            let hook: fn(&mut Function, &dyn TargetIsa) = match side {
                "alone" => |_, _| {},
                "helped" => |function, isa| {
                    memssa_cranelift::optimize(function, isa.endianness());
                },
                "lasting" => |function, isa| {
                    Optimizer::new(isa.endianness()).with_lasting_memory().optimize(function);
                },
                _ => return Err(USAGE.into()),
            };
            Ok(fs::write(out, compile(&fs::read(module)?, hook)?)?)
        }
        ["run", compiled] => run::run(compiled),
        _ => Err(USAGE.into()),
    }
}

/// Wasmtime's defaults, but a program's errors unwind without a backtrace being taken.
fn engine() -> Result<Engine> {
    let mut config = Config::new();
    config.wasm_backtrace_max_frames(None);
    // With a named target it uses no extensions of this processor, which valgrind may lack.
    config.target(&cranelift_native::builder()?.triple().to_string())?;
    Ok(Engine::new(&config)?)
}

/// Compiles `module`, and gives each function to `hook` just before Cranelift gets it.
fn compile(
    module: &[u8],
    hook: impl Fn(&mut Function, &dyn TargetIsa) + Send + Sync + 'static,
) -> Result<Vec<u8>> {
    let slot = &wasmtime_internal_cranelift::BEFORE_COMPILE;
    slot.set(Box::new(hook)).map_err(|_| "a process compiles one module")?;
    Ok(engine()?.precompile_module(module)?)
}
