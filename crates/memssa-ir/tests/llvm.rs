//! The reader and writer against LLVM's own test inputs and its `opt`.

mod common;
mod external;

use std::path::PathBuf;
use std::process::Command;

use common::{EVERYTHING, respell, rewrite};
use external::{llvm_tests, pipe, samples};
use memssa_ir::*;

/// The module as LLVM prints it after verifying it, without comments; or its complaint.
fn opt(text: &[u8]) -> Result<Vec<String>, String> {
    let printed = pipe(Command::new("opt-22").args(["-passes=verify", "-S"]), text)?;
    let printed = String::from_utf8_lossy(&printed);
    Ok(printed.lines().map(|line| line.split("; preds").next().unwrap().into()).collect())
}

#[test]
#[ignore = "needs $MEMSSA_LLVM_TESTS"]
fn on_llvm_tests_every_valid_file_is_read_and_comes_back_unchanged() {
    for path in llvm_tests("") {
        let text = std::fs::read(&path).unwrap();
        let written = rewrite(&text, |module, function| {
            let attachments = function.all_insts().flat_map(|inst| function.attachments(inst));
            let mut nodes: Vec<_> = attachments.map(|attachment| attachment.node).collect();
            let mut seen = std::collections::HashSet::new();
            while let Some(node) = nodes.pop() {
                let data = module.node(node).unwrap_or_else(|| panic!("{path:?}: {node:?}"));
                nodes.extend(
                    data.operands
                        .iter()
                        .filter_map(|operand| operand.as_node())
                        .filter(|&node| seen.insert(node)),
                );
            }
        });
        assert!(written.as_ref() == Ok(&text), "{path:?}: {:?}", written.err());
        let module = Module::read(&text).unwrap();
        for global in module.globals().filter(|&global| module[global].kind != GlobalKind::Function)
        {
            assert_eq!(
                module.initializer(global).is_some(),
                module[global].definition.is_some(),
                "{path:?}: @{}",
                module[global].name
            );
        }
    }
}

#[test]
#[ignore = "needs $MEMSSA_LLVM_TESTS"]
fn on_llvm_tests_invalid_and_truncated_files_cause_no_panic() {
    let read = |path| std::fs::read(path).unwrap();
    let refused = llvm_tests("-invalid")
        .into_iter()
        .filter(|path| rewrite(&read(path.clone()), respell).is_err());
    assert!(refused.count() >= 80);
    for (_, text) in samples(EVERYTHING) {
        for length in (0..text.len()).step_by(1 + text.len() / 200) {
            if let Err(error) = rewrite(&text[..length], respell) {
                assert!(error.span().end as usize <= length);
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM 22 and $MEMSSA_LLVM_TESTS"]
fn on_llvm_tests_respelled_modules_mean_the_same_to_llvm() {
    let differs = |(_, text): &(PathBuf, Vec<u8>)| {
        // Rewritten constants lose `inrange`, which only ever narrows what a program may do.
        !String::from_utf8_lossy(text).contains("inrange")
            && opt(&rewrite(text, respell).unwrap()) != Ok(opt(text).unwrap())
    };
    assert_eq!(
        samples(EVERYTHING).filter(differs).map(|(path, _)| path).collect::<Vec<_>>(),
        [] as [PathBuf; 0]
    );
}

/// Makes edits that keep any function valid, picked by a seeded sequence.
fn shuffle(module: &Module<'_>, function: &mut Function) {
    let mut state = function.inst_count() as u64;
    let mut pick = |bound: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    // These must stand right before their `ret`, or in a block that the verifier knows.
    let is_rigid = |inst| {
        let name =
            function.call(inst).and_then(|call| call.callee_name(module)).unwrap_or_default();
        function[inst].flags().contains(Flags::MUSTTAIL)
            || name.starts_with(b"llvm.experimental.")
            || name == b"llvm.localescape"
    };
    if function.all_insts().any(is_rigid) {
        return;
    }
    for _ in 0..30 {
        let inst = Inst::new(pick(function.inst_count()));
        let (opcode, block) = (function[inst].opcode(), function[inst].block());
        if function[inst].is_erased() || opcode == Opcode::Phi || opcode.is_pad() {
            continue;
        }
        match pick(12) {
            0 | 1 => drop(function.split_block(inst)),
            2 | 3 => drop(function.split_edge(block, pick(2))),
            4 | 5 => drop(function.merge_into_predecessor(module, block)),
            6 | 7 => {
                let sources: Vec<_> =
                    function.predecessors(block).filter(|_| pick(3) > 0).collect();
                function.split_predecessors(block, &sources);
            }
            8 => drop(function.cut_short(inst)),
            _ if opcode.is_terminator() || function[inst].ty() == Type::TOKEN => {}
            _ => {
                let copy = function.insert_copy(Position::Before(inst), inst);
                function.replace_all_uses(inst.into(), copy.into());
                function.erase(inst);
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM 22 and $MEMSSA_LLVM_TESTS"]
fn on_llvm_tests_edited_modules_verify() {
    let complaint = |(path, text): (PathBuf, Vec<u8>)| {
        Some((path, opt(&rewrite(&text, shuffle).unwrap()).err()?))
    };
    assert_eq!(samples(EVERYTHING).filter_map(complaint).collect::<Vec<_>>(), []);
}
