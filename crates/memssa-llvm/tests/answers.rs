//! Small modules that state their own answers.
//!
//! In `answers/`, an access may end with `; sees X`. X is `entry`, `phi BLOCK`, or some text that
//! only its clobber has among the function's defs. A first line `; rules: LIST` picks the rules.

use std::fs;
use std::path::Path;

use memssa::{Kind, Level};
use memssa_ir::{Function, Inst, Module};
use memssa_llvm::{Answers, Context, FunctionHost, Listing, Rules, inst_id, ir_block, ir_inst};

fn text_of<'a>(module: &Module<'a>, function: &Function, inst: Inst) -> &'a str {
    str::from_utf8(module.slice(function[inst].span())).unwrap()
}

/// What is wrong with the answer for `inst`, if anything.
fn fault(host: &FunctionHost, listing: &Listing, inst: Inst, wanted: &str) -> Option<String> {
    let (module, function, graph) = (host.module(), host.function(), listing.ssa().graph());
    let text = |inst| text_of(module, function, inst);
    let found = match listing.clobber(inst).map(|clobber| (clobber, graph.kind(clobber))) {
        None => "nothing".to_owned(),
        Some((_, Kind::LiveOnEntry)) => "entry".to_owned(),
        Some((phi, Kind::Phi)) => {
            format!("phi {}", function.name(module, ir_block(graph.block(phi)).into()).unwrap())
        }
        Some((_, Kind::Def(def) | Kind::Use(def))) => {
            let is_def = |&inst: &Inst| {
                graph.access(inst_id(inst)).is_some_and(|it| matches!(graph.kind(it), Kind::Def(_)))
            };
            let named = function.all_insts().filter(is_def).filter(|&it| text(it).contains(wanted));
            if named.eq([ir_inst(def)]) { wanted } else { text(ir_inst(def)) }.to_owned()
        }
    };
    let name = &module[function.global()].name;
    (found != wanted).then(|| format!("@{name}: `{}` sees `{found}`, not `{wanted}`", text(inst)))
}

/// Only a long function is rebuilt from what its summary kept, so each is also checked padded.
fn check(source: &str) {
    let padding: String = (0..100).map(|i| format!("%padding{i} = add i32 0, 0\n")).collect();
    check_as_written(source);
    check_as_written(&source.replace("\n}\n", &format!("\npadding:\n{padding}unreachable\n}}\n")));
}

/// Checks every answer that `source` states, and verifies all others against the plain walker,
/// which decodes every address afresh.
fn check_as_written(source: &str) {
    let first_line = source.lines().next().unwrap();
    let rules = first_line.strip_prefix("; rules: ").map_or(Rules::all(), |it| it.parse().unwrap());
    let module = Module::read(source.as_bytes())
        .unwrap_or_else(|error| panic!("{error} at {:?}", error.location(source.as_bytes())));
    let mut reader = module.reader();
    let functions: Vec<_> = module.definitions().map(|it| reader.read(it).unwrap()).collect();
    let mut context = Context::new(&module, rules);
    context.keep_descriptions();
    context.summarise(&functions);
    let (mut checked, mut faults) = (0, Vec::new());
    let mut listing = Listing::new(Answers::All);
    for function in &functions {
        let host = context.host(function);
        listing.analyse(&host);
        listing.ssa().verify(&host, Level::Thorough).unwrap();

        for inst in function.all_insts() {
            let rest = source[function[inst].span().end as usize..].lines().next().unwrap();
            if let Some(wanted) = rest.trim().strip_prefix("; sees ") {
                checked += 1;
                faults.extend(fault(&host, &listing, inst, wanted));
            }
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
    assert!(checked > 0);
    assert_eq!(checked, source.matches("; sees ").count());
}

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

macro_rules! files {
    ($($name:ident),* $(,)?) => {
        $(#[test]
        fn $name() {
            check(&read(concat!("tests/answers/", stringify!($name), ".ll")));
        })*

        #[test]
        fn every_file_is_listed() {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/answers");
            assert_eq!(fs::read_dir(folder).unwrap().count(), [$(stringify!($name)),*].len());
        }
    };
}

files! {
    branches, calls, captures, cycles, deoptimisation, exclusive, extents, hidden_edges, indices, no_rules,
    objects, ordering, outside_code, own_allocator, pairs, private_globals, scopes, slots, summaries, type_tags,
}

/// A choice with too many candidates to list is still compared arm by arm.
#[test]
fn escapes_count_behind_a_crowded_choice() {
    let chain = |name: &str| {
        let link = |i: usize| {
            format!(
                "%{name}.slot{i} = alloca i64\n\
                 %{name}{i} = select i1 %c, ptr %{name}.slot{i}, ptr %{name}{}\n",
                i - 1
            )
        };
        format!("%{name}0 = alloca i64\n{}", (1..=40).map(link).collect::<String>())
    };
    check(&format!(
        "declare ptr @hide(ptr) memory(none)
        define void @f(i1 %c, i1 %d) {{
          {}{}
          %any = select i1 %d, ptr %a40, ptr %b40
          %hidden = call ptr @hide(ptr %any)
          store i32 1, ptr %hidden
          %v = load i32, ptr %any ; sees store i32 1
          ret void
        }}",
        chain("a"),
        chain("b")
    ));
}

/// Lists that every question would have to go through give way to the worst case.
#[test]
fn long_lists_give_way() {
    let lines = |count: usize, line: &dyn Fn(usize) -> String| -> String {
        (0..count).map(|i| line(i) + "\n").collect()
    };
    let hooks =
        lines(65, &|i| format!("define void @t{i}() {{\nstore ptr @t{i}, ptr @hook\nret void\n}}"));
    let slots = lines(1025, &|i| format!("%slot{i} = alloca i32\nstore i32 0, ptr %slot{i}"));
    let arguments: Vec<_> = (0..1025).map(|i| format!("ptr %slot{i}")).collect();
    let arguments = arguments.join(", ");
    let types = lines(300, &|i| format!("!{} = !{{!\"t{i}\", !{}, i64 0}}", i + 11, i + 10));
    let declarations =
        lines(65, &|_| "call void @llvm.experimental.noalias.scope.decl(metadata !2)".to_owned());
    check(&format!(
        "@hook = internal global ptr null
        declare i32 @_setjmp(ptr)
        declare void @llvm.experimental.noalias.scope.decl(metadata)
        {hooks}
        define void @many_targets(ptr %p) {{
          %target = load ptr, ptr @hook
          call void %target()
          %v = load i32, ptr %p ; sees call void %target
          ret void
        }}
        define void @many_later_writes(ptr %buffer) {{
          %untouched = alloca i32
          %again = call i32 @_setjmp(ptr %buffer)
          {slots}
          %v = load i32, ptr %untouched ; sees @_setjmp
          ret void
        }}
        declare void @fill(...) memory(argmem: write)
        define void @many_arguments() {{
          %untouched = alloca i32
          {slots}
          call void (...) @fill({arguments})
          %v = load i32, ptr %untouched ; sees @fill
          ret void
        }}
        define void @deep_types(ptr %p, ptr %q) {{
          store i32 1, ptr %p, !tbaa !{{!3, !3, i64 0}}
          %near = load i32, ptr %q, !tbaa !{{!200, !200, i64 0}} ; sees entry
          %far = load i32, ptr %q, !tbaa !{{!300, !300, i64 0}} ; sees store i32 1
          ret void
        }}
        define void @many_declarations(ptr %p, ptr %q) {{
          {declarations}
          store i32 1, ptr %p, !noalias !2
          %v = load i32, ptr %q, !alias.scope !2 ; sees store i32 1
          ret void
        }}
        !0 = distinct !{{!0}}
        !1 = distinct !{{!1, !0}}
        !2 = !{{!1}}
        !3 = !{{!\"other\", !10, i64 0}}
        !10 = !{{!\"root\"}}
        {types}"
    ));
}

/// Each trap that states a clobber, with the values of `@f` that it states one for.
macro_rules! traps {
    ($($name:ident: $($value:literal sees $wanted:literal),*;)*) => {
        $(#[test]
        fn $name() {
            let source = read(concat!("../../tests/traps/", stringify!($name), ".ll"));
            check(&with_answers(&source, &[$(($value, $wanted)),*]));
        })*
    };
}

fn with_answers(source: &str, answers: &[(&str, &str)]) -> String {
    let mut is_inside = false;
    let lines = source.lines().map(|line| {
        if line.starts_with("define") {
            is_inside = line.contains(" @f(");
        }
        let answer =
            answers.iter().find(|it| is_inside && line.starts_with(&format!("  {} =", it.0)));
        answer.map_or(format!("{line}\n"), |(_, wanted)| format!("{line} ; sees {wanted}\n"))
    });
    lines.collect()
}

traps! {
    hoist_past_exiting_call: "%v" sees "entry";
    invariant_group_launder: "%same" sees "store i32 1", "%v" sees "@rebuild";
    loop_carried_call: "%v" sees "phi loop";
    loop_swapped_select: "%v" sees "phi loop";
    missed_call_after_reader: "%v" sees "entry";
    missed_hoist_past_release: "%v" sees "entry";
    missed_rewritten_pointer: "%v" sees "store i32 1";
    missed_second_hoist: "%u" sees "entry", "%v" sees "entry", "%w" sees "entry";
    missed_select_offsets: "%v" sees "store i32 3";
    missed_store_through_phi: "%v" sees "store i32 8";
    missed_walk_limit: "%v" sees "store i32 42";
    noalias_scope_cloned: "%v" sees "store i32 8";
    noalias_scope_per_iteration: "%v" sees "phi loop";
    phi_cycle_assumption: "%v" sees "store i32 2";
    release_acquire_handoff: "%v" sees "acquire";
    setjmp_heap_store: "%v" sees "@_setjmp";
}
