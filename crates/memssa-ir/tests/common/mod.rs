//! What the tests share.

use memssa_ir::{Error, Function, Module};

pub const EVERYTHING: &str = include_str!("everything.ll");

/// Reads all of `text`, applies `edit` to each function, and writes the module.
pub fn rewrite(
    text: &[u8],
    mut edit: impl FnMut(&Module<'_>, &mut Function),
) -> Result<Vec<u8>, Error> {
    let module = Module::read(text)?;
    let mut reader = module.reader();
    let mut bodies = Vec::new();
    for global in module.definitions() {
        let mut function = reader.read(global)?;
        edit(&module, &mut function);
        bodies.extend(function.body_text(&module));
    }
    let mut written = Vec::new();
    module.write(&mut written, &bodies).unwrap();
    Ok(written)
}

/// Changes nothing, but makes the writer spell whatever it can from the data model.
pub fn respell(_: &Module<'_>, function: &mut Function) {
    for inst in function.all_insts().collect::<Vec<_>>() {
        if let Some(&first) = function.operands(inst).first() {
            function.set_operand(inst, 0, first);
        }
    }
}
