use memssa_ir::{Function, Module};
use memssa_llvm::{Context, Rules};
use memssa_scop::{Analysis, Options};

pub const ANY_REGION: Options = Options {
    unprofitable: true,
    hoist_loads: false,
    granularity: memssa_scop::Granularity::ScalarIndependent,
};

/// Runs `test` on the function `@f` of `text`.
pub fn analyse<T>(text: &str, test: impl FnOnce(&Function, &Analysis<'_, '_>) -> T) -> T {
    let module = Module::read(text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let function = module.reader().read(module.find_global(b"f").unwrap());
    let function = function.unwrap_or_else(|error| panic!("{error}\n{text}"));
    let context = Context::new(&module, Rules::all());
    test(&function, &Analysis::new(&context, &function))
}
