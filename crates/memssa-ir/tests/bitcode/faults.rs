//! Bitcode that is cut, damaged, too new, or out to take all time and memory.

use memssa_ir::*;

use crate::writer::Writer;
use crate::{CLANG_22, FIXTURES};

/// Reads and prints all of `file`, and decodes its attachments and debug records.
fn read_all(file: &[u8]) -> Result<(), Error> {
    for source in Source::all(file)? {
        let module = source.read()?;
        let mut reader = module.reader();
        for global in module.definitions() {
            let function = reader.read_in_place(global)?;
            function.printer(&module).finish(&mut Vec::new());
            function.debug_records(&module);
            for attachment in function.all_insts().flat_map(|inst| function.attachments(inst)) {
                module.unique(attachment.node);
            }
        }
    }
    Ok(())
}

#[track_caller]
fn assert_refused(file: &[u8], cause: &str) {
    let error = read_all(file).expect_err(cause).to_string();
    assert!(error.contains(cause), "{error}");
}

/// A module with the types `void`, `void ()` and `i32`, and one function with this block.
fn function(producer: &str, body: impl FnOnce(&mut Writer)) -> Vec<u8> {
    Writer::file(producer, |module| {
        module.block(17, |types| {
            types.record(2, &[]);
            types.record(21, &[0, 0]);
            types.record(7, &[32]);
        });
        module.record(8, &[0, 0, 1, 0, 0, 0, 0, 0, 0, 0]);
        module.block(12, body);
    })
}

/// The same with one block that holds the constant `i32 0`, `record` and `ret void`.
fn instruction(producer: &str, code: u64, fields: &[u64]) -> Vec<u8> {
    function(producer, |body| {
        body.record(1, &[1]);
        body.block(11, |constants| constants.record(2, &[]));
        body.record(code, fields);
        body.record(10, &[]);
    })
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    const IDENTIFICATION_END: usize = 32;
    for len in 4..CLANG_22.len() {
        let cause = if len < IDENTIFICATION_END { "" } else { "(written by LLVM22" };
        assert_refused(&CLANG_22[..len], cause);
        assert_refused(&CLANG_22[..len], "it is cut short");
    }
}

#[test]
fn no_flipped_bit_causes_a_panic() {
    for (_, bitcode, _) in FIXTURES {
        let (mut file, mut refused) = (bitcode.to_vec(), 0);
        for bit in (32..8 * file.len()).step_by(13) {
            file[bit / 8] ^= 1 << (bit % 8);
            if let Err(error) = read_all(&file) {
                assert!(error.message().starts_with("cannot read the bitcode ("), "{error}");
                refused += 1;
            }
            file[bit / 8] = bitcode[bit / 8];
        }
        assert!(refused > 100);
    }
}

#[test]
fn what_a_newer_llvm_adds_is_refused_with_its_name() {
    const NEWER: &str = "LLVM99.1";
    assert_eq!(read_all(&instruction(NEWER, 2, &[1, 1, 0, 3])), Ok(()));
    let module = |id, code, fields| {
        Writer::file(NEWER, |module| {
            module.block(9, |_| {});
            module.block(id, |block| block.record(code, fields));
        })
    };
    for (file, cause) in [
        (instruction(NEWER, 99, &[]), "in `@0`: unknown record of an instruction 99"),
        (instruction(NEWER, 2, &[1, 1, 13]), "unknown binary operation 13"),
        (instruction(NEWER, 2, &[1, 1, 0, 4]), "unknown flags of `add`: 4"),
        (instruction(NEWER, 2, &[1, 1, 0, 3, 1]), "more fields"),
        (module(17, 99, &[]), "unknown record of a type 99"),
        (module(11, 99, &[]), "unknown record of a constant 99"),
        (module(15, 99, &[]), "unknown record of metadata 99"),
        (module(10, 3, &[1, 0, 0, 199]), "unknown attribute 199"),
        (module(10, 3, &[1, 0xffff_ffff, 1, 86, 2 << 56]), "unknown `memory`"),
        (module(99, 1, &[]), "unknown block 99"),
    ] {
        assert_refused(&file, cause);
        assert_refused(&file, "(written by LLVM99.1; that of LLVM 14 to 22 can be read)");
    }
}

#[test]
fn bodies_are_checked_as_text_is() {
    for (code, fields, cause) in [
        (20, &[1, 2, 3, 0][..], "the operands of this `load` do not have the types"),
        (2, &[1, 2, 0], "a value of type `ptr` is used as `i32`"),
        (2, &[0, 2, 1, 0], "can run before one of its operands is defined"),
        (16, &[2, 2, 0], "this phi does not have one value for each edge"),
        (11, &[1], "unknown label 1"),
        (15, &[], "do not fill its blocks"),
    ] {
        assert_refused(&instruction("LLVM22", code, fields), cause);
    }
}

#[test]
fn no_length_is_trusted() {
    let huge = 1 << 60;
    assert_refused(&Writer::file("", |module| module.claim(2, huge)), "runs past the end");
    let strings = Writer::file("", |it| it.block(15, |block| block.record(35, &[huge, 0])));
    assert_refused(&strings, "strings of metadata are malformed");
    let blocks = function("", |body| {
        body.record(1, &[huge]);
        body.record(10, &[]);
    });
    assert_refused(&blocks, "do not fill its blocks");
    assert_refused(&instruction("", 47, &[2, 0, huge]), "too short");
}

#[test]
fn shared_parts_cannot_multiply() {
    let pairs = |levels: u64| {
        Writer::file("", |module| {
            module.block(17, |types| {
                types.record(7, &[8]);
                (0..levels).for_each(|part| types.record(18, &[0, part, part]));
            })
        })
    };
    assert_eq!(read_all(&pairs(8)), Ok(()));
    assert_refused(&pairs(100), "a type would be too large");

    // Each constant is the sum of the one before and itself.
    let sums = |count: u64| {
        function("", |body| {
            body.record(1, &[1]);
            body.block(11, |constants| {
                constants.record(2, &[]);
                (1..=count).for_each(|part| constants.record(10, &[0, part, part]));
            });
            body.record(58, &[1]);
            body.record(10, &[]);
        })
    };
    assert_eq!(read_all(&sums(8)), Ok(()));
    assert_refused(&sums(100), "a constant would be too large");
    let cycle = Writer::file("", |it| it.block(11, |block| block.record(10, &[0, 0, 0])));
    assert_refused(&cycle, "too deeply nested");
}
