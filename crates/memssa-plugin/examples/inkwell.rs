//! Builds a function with inkwell, asks for the clobber of its load, and optimises it.

use std::error::Error;

use inkwell::AddressSpace;
use inkwell::context::Context;
use inkwell::values::AsValueRef;
use memssa_plugin::Clobber;

#[allow(unsafe_code, reason = "the module is passed as a raw handle")]
fn main() -> Result<(), Box<dyn Error>> {
    let context = Context::create();
    let (module, builder) = (context.create_module("example"), context.create_builder());
    let (int, pointer) = (context.i32_type(), context.ptr_type(AddressSpace::default()));

    // int pair(int *p) { p[0] = 1; p[1] = 2; return p[0]; }
    let function = module.add_function("pair", int.fn_type(&[pointer.into()], false), None);
    builder.position_at_end(context.append_basic_block(function, "entry"));
    let first = function.get_params()[0].into_pointer_value();
    let second = builder.build_struct_gep(
        context.struct_type(&[int.into(), int.into()], false),
        first,
        1,
        "second",
    )?;
    let store = builder.build_store(first, int.const_int(1, false))?;
    builder.build_store(second, int.const_int(2, false))?;
    let load = builder.build_load(int, first, "x")?;
    let ret = builder.build_return(Some(&load))?;
    module.verify()?;

    // SAFETY: The module has passed the verifier.
    let clobbers = unsafe { memssa_plugin::clobbers(module.as_mut_ptr()) }?;
    assert_eq!(clobbers[&load.as_value_ref()], Clobber::Def(store.as_value_ref()));

    // SAFETY: The same, and `load` is not passed to LLVM again.
    let outcome = unsafe { memssa_plugin::optimize(module.as_mut_ptr()) }?;
    assert_eq!(outcome.removed, [load.as_value_ref()]);
    assert!(ret.to_string().contains("ret i32 1"));

    module.verify()?;
    println!("; {}\n{}", outcome.report, module.to_string());
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_load_sees_the_first_store_and_is_removed() {
    main().unwrap();
}
