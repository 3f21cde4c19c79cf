//! Optimising in place must give the module that `memssa opt` writes as text.

#![allow(unsafe_code, reason = "modules are passed as raw handles")]

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::values::AsValueRef;
use llvm_sys::core::{LLVMBasicBlockAsValue, LLVMSetValueName2};
use llvm_sys::prelude::LLVMValueRef;
use memssa_plugin::{Clobber, Outcome, clobbers, optimize};

/// Reading this as bitcode takes `strictfp` from a call in a function that lacks it, as in LLVM.
const UPGRADED: &str = "EarlyCSE/replace-calls-def-attrs.ll";

fn parse<'c>(context: &'c Context, text: &[u8]) -> Module<'c> {
    let text = [text, &[0]].concat();
    let buffer = MemoryBuffer::create_from_memory_range_copy(&text, "test");
    context.create_module_from_ir(buffer).unwrap()
}

/// Each block, followed by its instructions.
fn locals(module: &Module<'_>) -> Vec<LLVMValueRef> {
    let mut locals = Vec::new();
    for block in module.get_functions().flat_map(|function| function.get_basic_blocks()) {
        // SAFETY: The block is valid.
        locals.push(unsafe { LLVMBasicBlockAsValue(block.as_mut_ptr()) });
        locals.extend(block.get_instructions().map(|inst| inst.as_value_ref()));
    }
    locals
}

/// The text without the names of locals and the order of uses, in which the two may differ. It
/// also lacks `align 1` and `inrange`, which `memssa opt` may leave out.
fn normal_lines(module: &Module<'_>) -> Vec<String> {
    // SAFETY: Each handle is valid.
    locals(module).into_iter().for_each(|it| unsafe { LLVMSetValueName2(it, c"".as_ptr(), 0) });
    let text = module.print_to_string();
    let text = String::from_utf8_lossy(text.to_bytes()).replace(" align 1 ", " ");
    let mut parts = text.split("inrange(");
    let first = parts.next().into_iter();
    let text: String =
        first.chain(parts.map(|it| it.split_once(") ").map_or(it, |it| it.1))).collect();
    text.lines().map(|line| line.split("; preds = ").next().unwrap().to_owned()).collect()
}

/// Optimises `module`, and checks it with LLVM's verifier and against the list of removed handles.
fn optimized(module: &Module<'_>) -> Outcome {
    module.verify().unwrap();
    let before = locals(module);
    // SAFETY: It has passed the verifier, and removed handles are only compared.
    let outcome = unsafe { optimize(module.as_mut_ptr()) }.unwrap();
    module.verify().unwrap();
    let after = HashSet::<_>::from_iter(locals(module));
    let removed = HashSet::<_>::from_iter(outcome.removed.iter().copied());
    assert!(before.iter().all(|local| after.contains(local) || removed.contains(local)));
    outcome
}

/// Gives the number of functions that changed, or the first difference.
fn compare(path: &Path) -> Result<usize, String> {
    let [first, ours, theirs] = [(); 3].map(|()| Context::create());
    let original = parse(&first, &fs::read(path).unwrap());
    if original.verify().is_err() {
        return Ok(0);
    }
    let (source, mut expected) = (original.print_to_string(), Vec::new());
    let ours = parse(&ours, source.to_bytes());
    let module = memssa_ir::Module::read(source.to_bytes()).map_err(|error| error.to_string())?;
    module.write(&mut expected, &memssa_llvm::optimize(&module).unwrap().0).unwrap();

    let outcome = optimized(&ours);
    if !outcome.skipped.is_empty() {
        return Err(format!("{} functions were skipped", outcome.skipped.len()));
    }
    let found = ours.print_to_string();
    let (mut ours, mut theirs) = (normal_lines(&ours), normal_lines(&parse(&theirs, &expected)));
    // Only `memssa opt` makes new records for the variables of a slot that goes.
    if outcome.report.slots_removed > 0 && ours.iter().any(|it| it.contains("#dbg_declare(")) {
        let without_debug_info = |text: &[u8]| {
            let context = Context::create();
            let module = parse(&context, text);
            module.strip_debug_info();
            normal_lines(&module)
        };
        (ours, theirs) = (without_debug_info(found.to_bytes()), without_debug_info(&expected));
    }
    match ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs) {
        Some((ours, theirs)) => Err(format!("found\n{ours}\nin place of\n{theirs}")),
        None if ours.len() != theirs.len() => Err("the lengths differ".to_owned()),
        None => Ok(outcome.changed.len()),
    }
}

fn compare_all(folder: PathBuf) {
    let (mut paths, mut modules, mut changed, mut faults) = (vec![folder], 0, 0, 0);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "ll") && !path.ends_with(UPGRADED) {
            modules += 1;
            match compare(&path) {
                Ok(count) => changed += count,
                Err(fault) => {
                    println!("{}: {fault}", path.display());
                    faults += 1;
                }
            }
        }
    }
    println!("{changed} functions changed in {modules} modules");
    assert!(faults == 0 && changed > 0, "{faults} modules differ");
}

#[test]
#[ignore = "needs LLVM 22"]
fn equals_opt_on_the_cases_of_the_passes() {
    compare_all(Path::new(env!("CARGO_MANIFEST_DIR")).join("../memssa-llvm/tests/passes"));
}

#[test]
#[ignore = "needs LLVM 22 and $MEMSSA_LLVM_TESTS"]
fn equals_opt_on_llvm_tests() {
    compare_all(std::env::var_os("MEMSSA_LLVM_TESTS").expect("see tools/README.md").into());
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_function_that_needs_an_alignment_beyond_the_c_api_is_untouched() {
    let context = Context::create();
    let module = parse(
        &context,
        b"define void @f(ptr noalias %p) {
        entry:
          br label %loop
        loop:
          %old = load i8, ptr %p, align 4294967296
          %new = add i8 %old, 1
          store i8 %new, ptr %p, align 4294967296
          %again = icmp ne i8 %new, 0
          br i1 %again, label %loop, label %exit
        exit:
          ret void
        }",
    );
    let before = module.to_string();
    assert_eq!(optimized(&module).skipped.len(), 1);
    assert_eq!(module.to_string(), before);
}

#[test]
#[ignore = "needs LLVM 22"]
fn clobbers_are_handles() {
    let context = Context::create();
    let module = parse(
        &context,
        b"define void @f(ptr noalias %p, ptr noalias %q, ptr noalias %r, i1 %c) {
          store i8 1, ptr %p
          br i1 %c, label %then, label %join
        then:
          store i8 2, ptr %q
          br label %join
        join:
          load i8, ptr %p
          load i8, ptr %q
          load i8, ptr %r
          ret void
        }",
    );
    let [_, store, .., p, q, r, ret] = locals(&module)[..] else { unreachable!() };
    let join = module.get_function("f").unwrap().get_last_basic_block().unwrap().as_mut_ptr();
    // SAFETY: The module is well formed.
    let clobbers = unsafe { clobbers(module.as_mut_ptr()) }.unwrap();
    let expected = [Clobber::Def(store), Clobber::Phi(join), Clobber::LiveOnEntry];
    assert_eq!([p, q, r].map(|load| clobbers[&load]), expected);
    assert!(!clobbers.contains_key(&ret));
}
