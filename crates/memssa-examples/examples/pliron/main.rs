//! A host on pliron, with nested regions, address spaces and barriers.
//!
//! `cargo run --example pliron` prints `kernel.plir` after `loads`, `dse` and `licm`.

mod dialect;
mod host;
mod shape;
#[cfg(test)]
mod tests;

use memssa::MemorySsa;
use memssa_passes::Pass;
use pliron::context::{Context, Ptr};
use pliron::irfmt::parsers::spaced;
use pliron::operation::{Operation, verify_operation};
use pliron::parsable::parse_from_str;
use pliron::printable::Printable;
use pliron::result::ExpectOk;

fn optimised(context: &mut Context, text: &str) -> Ptr<Operation> {
    let function =
        parse_from_str(spaced(Operation::top_level_parser()), context, text).expect_ok(context);
    let mut kernel = host::Kernel::new(context, function);
    let mut ssa = MemorySsa::new(&kernel);
    for pass in [Pass::Loads, Pass::Dse, Pass::Licm] {
        pass.run(&mut kernel, &mut ssa);
    }
    verify_operation(function, context).expect_ok(context);
    function
}

fn main() {
    let context = &mut Context::new();
    println!("{}", optimised(context, include_str!("kernel.plir")).disp(context));
}
