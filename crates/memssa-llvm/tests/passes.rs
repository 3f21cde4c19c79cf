//! The passes on small functions. Each file of `passes/` starts with the passes to run, and says in
//! comments what each function must look like afterwards:
//!
//! - `; gone` after an instruction: no line of the result has its text.
//! - `; in BLOCK` after an instruction: that block has a line with its text.
//! - `; has TEXT` or `; lacks TEXT` on a line of its own.
//!
//! Every other load, store and call must stay in its block.

use std::fs;
use std::path::Path;

use memssa::flow::Flow;
use memssa::{Level, MemorySsa};
use memssa_ir::Module;
use memssa_llvm::{Context, Rules, check_dominance};
use memssa_passes::{Pass, Rewriter};

fn optimize(source: &str, passes: &[Pass]) -> String {
    let module = Module::read(source.as_bytes()).unwrap();
    let mut context = Context::new(&module, Rules::all().for_passes());
    let functions: Vec<_> =
        module.definitions().map(|global| module.reader().read(global).unwrap()).collect();
    context.summarise(&functions);
    let effort = memssa_llvm::effort(&module, &functions);
    let optimize = |function| {
        let mut host = context.owning_host(function);
        let mut ssa = MemorySsa::new(&host);
        for pass in passes {
            pass.run_in(&mut Rewriter::new(&mut host, &mut ssa).with_effort(effort));
            ssa.verify(&host, Level::Thorough).unwrap();
            check_dominance(host.function(), ssa.graph().flow().dominators()).unwrap();
        }
        host.function().body_text(&module)
    };
    let mut text = Vec::new();
    module
        .write(&mut text, &functions.into_iter().filter_map(optimize).collect::<Vec<_>>())
        .unwrap();
    String::from_utf8(text).unwrap()
}

/// Each line of a function: its block, its code and its comment.
fn lines(function: &str) -> Vec<(&str, &str, &str)> {
    let mut block = "entry";
    let body = function.lines().skip(1).take_while(|&line| line != "}");
    body.map(|line| {
        let (code, comment) = line.split_once(';').unwrap_or((line, ""));
        block = code.trim().strip_suffix(':').unwrap_or(block);
        (block, code.trim(), comment.trim())
    })
    .collect()
}

/// The part of an instruction that no replaced operand or dropped promise changes.
fn stem(code: &str) -> &str {
    match code.split_once(" = ") {
        Some((name, _)) => &code[..name.len() + 3],
        None => code.split(", !").next().unwrap_or(code),
    }
}

fn faults(before: &str, after: &str) -> Vec<String> {
    let after = lines(after);
    let has = |text: &str, block: Option<&str>| {
        after.iter().any(|line| line.1.contains(text) && block.is_none_or(|it| it == line.0))
    };
    let holds = |&(block, code, comment): &(&str, &str, &str)| match comment.split_once(' ') {
        Some(("has", text)) => has(text, None),
        Some(("lacks", text)) => !has(text, None),
        Some(("in", block)) => has(stem(code), Some(block)),
        _ if comment == "gone" => !has(stem(code), None),
        _ => {
            !["load ", "store ", "call "].iter().any(|it| code.contains(it))
                || has(stem(code), Some(block))
        }
    };
    lines(before)
        .iter()
        .filter(|line| !holds(line))
        .map(|line| format!("{} ; {}", line.1, line.2))
        .collect()
}

#[test]
fn functions_end_up_as_their_comments_say() {
    let mut report = String::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes")).unwrap() {
        let source = fs::read_to_string(entry.unwrap().path()).unwrap();
        let names = source.lines().next().and_then(|line| line.strip_prefix("; passes: ")).unwrap();
        let passes: Vec<Pass> = names.split(',').map(|name| name.parse().unwrap()).collect();
        let result = optimize(&source, &passes);
        for (before, after) in source.split("\ndefine ").zip(result.split("\ndefine ")).skip(1) {
            let faults = faults(before, after);
            if !faults.is_empty() {
                report += &format!("{faults:#?}\nin {after}\n");
            }
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn only_instructions_without_side_effects_are_speculatable() {
    let cases = [
        ("load i32, ptr %p", true),
        ("udiv i32 1, 2", true),
        ("load i64, ptr %p, align 4", false),
        ("load volatile i32, ptr %p", false),
        ("load atomic i32, ptr %p acquire, align 4", false),
        ("atomicrmw add ptr %p, i32 1 monotonic", false),
        ("cmpxchg ptr %p, i32 0, i32 1 monotonic monotonic", false),
        ("va_arg ptr %p, i32", false),
        ("fence release", false),
    ];
    for (inst, expected) in cases {
        let text =
            format!("define void @f(ptr align 4 dereferenceable(4) %p) {{\n{inst}\nret void\n}}");
        let module = Module::read(text.as_bytes()).unwrap();
        let function = module.reader().read(module.find_global(b"f").unwrap()).unwrap();
        let (context, first) = (Context::new(&module, Rules::all()), function.all_insts().next());
        assert_eq!(context.host(&function).is_speculatable(first.unwrap()), expected, "{inst}");
    }
}

#[test]
fn a_use_of_an_erased_value_is_refused() {
    let text = b"define i8 @f(ptr %p) {\n %v = load i8, ptr %p\n ret i8 %v\n}";
    let module = Module::read(text).unwrap();
    let mut function = module.reader().read(module.definitions().next().unwrap()).unwrap();
    let flow = Flow::new(&Context::new(&module, Rules::all()).host(&function));
    function.erase(function.first_inst(function.entry()).unwrap());
    assert!(check_dominance(&function, flow.dominators()).is_err());
}
