//! Any text is either refused, or analysed, explained, optimised and written as a module that reads again.
#![no_main]

use libfuzzer_sys::fuzz_target;
use memssa_fuzz::{analyse, bodies, optimise};
use memssa_ir::{Error, Function, Module};

fuzz_target!(|text: &[u8]| {
    match read(text) {
        Ok((module, functions)) => {
            analyse(&module, &functions);
            let mut written = Vec::new();
            module.write(&mut written, &optimise(&module, functions)).expect("a vector takes all");
            if let Err(error) = read(&written) {
                panic!("the result is refused: {error}\n{}", String::from_utf8_lossy(&written));
            }
        }
        Err(error) => _ = error.location(text),
    }
});

fn read(text: &[u8]) -> Result<(Module<'_>, Vec<Function>), Error> {
    let module = Module::read(text)?;
    let functions = bodies(&module)?;
    Ok((module, functions))
}
