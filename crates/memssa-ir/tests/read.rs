//! What the reader makes of good and bad text.

mod common;

use common::{EVERYTHING, respell, rewrite};
use memssa_ir::*;

fn body(module: &Module<'_>, name: &str) -> Function {
    module.reader().read(module.find_global(name.as_bytes()).unwrap()).unwrap()
}

fn find(function: &Function, opcode: Opcode) -> Inst {
    function.all_insts().find(|&inst| function[inst].opcode() == opcode).unwrap()
}

fn refusal(text: &str) -> String {
    let error = rewrite(text.as_bytes(), |_, _| {}).unwrap_err();
    let place = error.location(text.as_bytes());
    format!("{}:{}: {error}", place.line, place.column)
}

#[test]
fn globals_and_initialisers() {
    let module = Module::read(EVERYTHING.as_bytes()).unwrap();
    let global = |name: &str| module.find_global(name.as_bytes()).unwrap();
    let (text, odd) = (global("text"), global("odd name"));
    assert!(module[text].flags.contains(GlobalFlags::CONSTANT | GlobalFlags::UNNAMED_ADDR));
    assert_eq!(
        (module[odd].linkage, module[odd].flags),
        (Linkage::LinkOnceOdr, GlobalFlags::THREAD_LOCAL)
    );
    assert_eq!(module.mentions(global("table")), [text, odd]);
    assert_eq!(module.mentions(global("exceptions")), [global("personality")]);
    let initializer = |name| module.initializer(global(name)).unwrap();
    assert_eq!(
        module.constant(initializer("odd name")),
        Some(Constant::Float(1.5f32.to_bits().into()))
    );
    assert!(
        matches!(module.constant(initializer("text")), Some(Constant::String(text)) if *text.bytes() == *b"a};\0")
    );
    assert_eq!(
        module.constant_operands(initializer("second")),
        [text.into(), module.int(Type::I64, 1)]
    );
}

#[test]
fn instructions() {
    let module = Module::read(EVERYTHING.as_bytes()).unwrap();
    let function = body(&module, "arithmetic");
    let of = |opcode| &function[find(&function, opcode)];
    assert_eq!(of(Opcode::GetElementPtr).flags(), Flags::INBOUNDS | Flags::NUSW | Flags::NUW);
    let pair = module.types().layout(of(Opcode::Alloca).source_type()).unwrap();
    assert_eq!((pair.alloc_size, &*pair.offsets), (11, &[0, 1][..]));
    assert_eq!((of(Opcode::Load).is_volatile(), of(Opcode::Load).align()), (true, 1));
    assert_eq!(
        (of(Opcode::AtomicRmw).ordering(), of(Opcode::AtomicRmw).align()),
        (Some(Ordering::AcqRel), 4)
    );
    assert_eq!(of(Opcode::CmpXchg).failure_ordering(), Some(Ordering::Monotonic));
    assert_eq!(module.display_type(of(Opcode::ShuffleVector).ty()).to_string(), "<4 x float>");
    let minus_seven = function.operands(find(&function, Opcode::Add))[1];
    assert_eq!(
        (module.as_int(minus_seven), module.as_uint(minus_seven)),
        (Some(-7), Some((1 << 32) - 7))
    );
    let [entry, body, done] = [0, 1, 2].map(Block::new);
    assert_eq!(function.successors(entry).collect::<Vec<_>>(), [done, body, body]);
    assert_eq!(function.predecessors(body).collect::<Vec<_>>(), [entry, entry, body]);
}

#[test]
fn a_catchswitch_unwinds_first() {
    let module = Module::read(EVERYTHING.as_bytes()).unwrap();
    let function = body(&module, "funclets");
    assert_eq!(function.successors(Block::new(1)).collect::<Vec<_>>(), [3, 2].map(Block::new));
}

#[test]
fn calls_and_attributes() {
    let module = Module::read(EVERYTHING.as_bytes()).unwrap();
    let function = body(&module, "exceptions");
    let calls: Vec<_> = function.all_insts().filter_map(|inst| function.call(inst)).collect();
    let allocate = &module[calls[0].direct_callee(&module).unwrap()].attrs;
    let memory = MemoryEffects::NONE.with(MemoryKind::Inaccessible, ModRef::all());
    assert_eq!(allocate.memory, memory.with(MemoryKind::Errno, ModRef::WRITE));
    assert_eq!(
        (allocate.alloc_kind, allocate.alloc_size),
        (AllocKind::ALLOC | AllocKind::UNINITIALIZED, Some((0, None)))
    );
    assert_eq!(module.string_attrs(allocate)[0].1.to_text(), "malloc");
    let bundle = calls[0].bundles(&module).next().unwrap();
    assert_eq!(
        (bundle.tag.to_text().as_str(), bundle.operands.len(), calls[0].args().len()),
        ("deopt", 2, 1)
    );
    assert_eq!(
        (calls[1].arg_attrs()[0].align(), calls[1].arg_attrs()[0].dereferenceable()),
        (8, 8)
    );
    let declared =
        module.signature(calls[1].direct_callee(&module).unwrap()).unwrap().param_attrs[0];
    assert_eq!(
        declared.captures,
        Captures { returned: CaptureParts::all(), other: CaptureParts::ADDRESS }
    );
    assert!(matches!(
        module.constant(calls[2].callee()),
        Some(Constant::InlineAsm { side_effects: true, .. })
    ));
    assert_eq!(calls[3].callee_name(&module), Some(&b"llvm.assume"[..]));
}

#[test]
fn attributes_decoded_on_request() {
    let text = b"declare range(i8 -3, 9) i8 @f(ptr initializes((0, 4), (8, 12)) dereferenceable_or_null(6))";
    let module = Module::read(text).unwrap();
    let signature = module.signature(Global::new(0)).unwrap();
    assert_eq!(module.range(signature.result_attrs), Some((-3, 9)));
}

#[test]
fn the_spellings_of_llvm_14() {
    let text = b"%list = type { %list*, i8 addrspace(1)* }
        define i32 @f(%list* nocapture %l, i32 (i8*)* %g) argmemonly readonly {
          %r = call i32 %g(i8* bitcast (i32 (%list*, i32 (i8*)*)* @f to i8*))
          call void @llvm.dbg.value(metadata i32 %r, metadata !0, metadata !DIExpression())
          ret i32 select (i1 icmp eq (i8* null, i8* null), i32 1, i32 2)
        }
        !0 = !{}";
    let module = Module::read(text).unwrap();
    let function = body(&module, "f");
    let signature = module.signature(function.global()).unwrap();
    assert_eq!(
        (signature.params, signature.param_attrs[0].captures),
        (&[Type::PTR; 2][..], Captures::NONE)
    );
    assert_eq!(
        module[function.global()].attrs.memory,
        MemoryEffects::NONE.with(MemoryKind::Argument, ModRef::READ)
    );
    assert_eq!(function.debug_records(&module)[0].value, Some(Inst::new(0).into()));
}

#[test]
fn debug_information() {
    let module = Module::read(EVERYTHING.as_bytes()).unwrap();
    let record = body(&module, "jumps").debug_records(&module)[0];
    assert_eq!((record.value, record.before), (Some(Inst::new(0).into()), Inst::new(1)));
    let location = module.node(record.location.unwrap()).unwrap();
    assert_eq!((location.kind, location.field("line")), ("DILocation", Metadata::Int(4)));
    let scope = module.node(location.field("scope").as_node().unwrap()).unwrap();
    assert_eq!(scope.field("name").as_string().unwrap().to_text(), "jumps");
    assert_eq!(scope.field("spFlags"), Metadata::Words(b"DISPFlagDefinition | DISPFlagOptimized"));
}

#[test]
fn equal_nodes_are_one_unless_distinct() {
    let text = b"!all = !{!0, !1, !2, !4, !5}
        !0 = !{!3, i64 1}  !1 = !{!{!\"a\"}, i64 1}  !2 = distinct !{!3, i64 1}
        !3 = !{!\"a\"}  !4 = !{!4}  !5 = !{!4}";
    let module = Module::read(text).unwrap();
    let all = module.node(module.named_node("all").unwrap()).unwrap().operands;
    let unique: Vec<_> = all.iter().map(|node| module.unique(node.as_node().unwrap())).collect();
    assert!(unique[0] == unique[1] && unique[0] != unique[2] && unique[3] != unique[4]);
}

#[test]
fn layouts_follow_the_target() {
    let sizes = |layout: &str| {
        let text = format!(
            "target datalayout = \"{layout}\" @g = external global {{ i8, i64, ptr, <3 x i16>, i24 }}"
        );
        let module = Module::read(text.as_bytes()).unwrap();
        let layout = module.types().layout(module[Global::new(0)].value_type).unwrap();
        (layout.offsets.to_vec(), layout.alloc_size)
    };
    assert_eq!(sizes(""), (vec![0, 4, 16, 24, 32], 40));
    assert_eq!(sizes("E-p:16:8-i64:16-v48:16"), (vec![0, 2, 10, 12, 20], 24));
    let module = Module::read(b"target triple = \"powerpc-unknown-linux-gnu\"").unwrap();
    assert!(module.data_layout().is_big_endian() && module.data_layout().pointer_bits(0) == 32);
    let module =
        Module::read(b"%a = type { %b } %b = type { %a } @g = external global %a").unwrap();
    assert_eq!(module.types().layout(module[Global::new(0)].value_type), None);
}

#[test]
fn spacing_and_comments_change_nothing() {
    let bodies = |text: &[u8]| {
        let mut bodies = Vec::new();
        rewrite(text, |module, function| {
            let facts = |inst| {
                (function[inst].opcode(), function[inst].flags(), function.operands(inst).to_vec())
            };
            let spell = |(opcode, flags, operands): (_, _, Vec<Value>)| {
                let locals: Vec<_> =
                    operands.iter().map(|&value| (value.kind(), module.as_int(value))).collect();
                format!("{opcode} {flags:?} {locals:?}")
            };
            bodies.extend(function.all_insts().map(facts).map(spell));
        })
        .unwrap();
        bodies
    };
    let one_line: Vec<_> =
        EVERYTHING.lines().skip(1).map(|line| line.split("  ; preds").next().unwrap()).collect();
    let latin1 = EVERYTHING.bytes().map(|byte| if byte == b'~' { 0xe9 } else { byte }).collect();
    let variants: [Vec<u8>; 7] = [
        EVERYTHING.replace('\n', "\r\n").into(),
        EVERYTHING.replace(' ', "\t").replace("/a\t", "").into(),
        format!("\u{feff}{}", EVERYTHING.trim_end()).into(),
        EVERYTHING.replace(", i", ", ; }) \"\n i").into(),
        EVERYTHING.replace(" = ", "/* } */=/* \" */").into(),
        one_line.join(" ").into(),
        latin1,
    ];
    for variant in variants {
        assert_eq!(bodies(&variant), bodies(EVERYTHING.as_bytes()));
        assert_eq!(rewrite(&variant, |_, _| {}).unwrap(), variant);
    }
}

#[test]
fn faults_are_named_and_placed() {
    let cases = [
        ("ret i8 %x", "2:8: undefined value `%x`"),
        ("br label %x", "2:10: undefined label `%x`"),
        ("call void @g()", "2:11: undefined global `@g`"),
        ("alloca %t", "2:8: undefined type `%t`"),
        ("ret i8 0, !dbg !3", "2:16: undefined metadata `!3`"),
        ("ret i8 %p", "2:8: `%p` has type `ptr`, but is used as `i8`"),
        ("%p = alloca i8", "2:1: `%p` is defined twice"),
        ("%x = alloca i8", "3:1: the block before this has no terminator"),
        ("%x = teleport i8", "2:6: expected a known instruction, found `teleport`"),
        ("call i8 @f(ptr shiny %p)", "2:16: expected a value, found `shiny`"),
        ("load i8, i8 0", "2:1: the operands of this `load` do not have the types that it needs"),
        (
            "%x = add i8 %x, 1 ret i8 0",
            "2:1: this instruction can run before one of its operands is defined",
        ),
        (
            "br label %b b: %x = phi i8 [0, %b] ret i8 0",
            "2:16: this phi does not have one value for each edge into its block",
        ),
        ("br label %0", "2:1: the entry block cannot be branched to"),
    ];
    for (body, expected) in cases {
        assert_eq!(refusal(&format!("define i8 @f(ptr %p) {{\n{body}\n}}")), expected);
    }
    assert_eq!(
        refusal("define void @f() { ret void, !a !b({) } @g = global i8 0 }"),
        "1:1: this function's braces do not pair up"
    );
    assert_eq!(refusal("@a = alias i8, i32 0"), "1:1: an alias must refer to a pointer");
    assert_eq!(refusal("@a = global ptr @b"), "1:17: undefined global `@b`");
    assert_eq!(
        refusal("attributes #0 = { shiny }"),
        "1:19: expected a known attribute, found `shiny`"
    );
    assert_eq!(
        refusal("int main() {}"),
        "1:1: expected a definition or declaration of LLVM IR, found `int`"
    );
}

#[test]
fn nesting_is_bounded() {
    let nested = |depth: usize| {
        format!("@g = external global {}i8{}", "[1 x ".repeat(depth), "]".repeat(depth))
    };
    assert!(Module::read(nested(MAX_NESTING).as_bytes()).is_ok());
    assert!(refusal(&nested(100_000)).ends_with("types and constants may nest at most 256 deep"));
    let aliases: String =
        (0..100_000).map(|n| format!("%t{} = type [1 x %t{n}]\n", n + 1)).collect();
    assert!(refusal(&format!("%t0 = type i8 {aliases}")).ends_with("at most 1000 bytes"));
    let sum = format!(
        "define i8 @f() {{ ret {}i8 0{} }}",
        "i8 add (i8 1, ".repeat(100_000),
        ")".repeat(100_000)
    );
    assert!(refusal(&sum).ends_with("types and constants may nest at most 256 deep"));
}

#[test]
fn damaged_text_is_refused_or_survives_writing() {
    let text = EVERYTHING.as_bytes();
    let truncations = (0..text.len()).map(|length| text[..length].to_vec());
    let changes = (0..text.len()).map(|at| {
        let mut text = text.to_vec();
        text[at] = b" 0\"%,(}!@;:x\xff"[at % 13];
        text
    });
    let mut refused = 0;
    for damaged in truncations.chain(changes) {
        match rewrite(&damaged, respell) {
            Ok(written) => drop(rewrite(&written, |_, _| {}).unwrap()),
            Err(error) => refused += usize::from(error.span().end as usize <= damaged.len()),
        }
    }
    assert!(refused > text.len());
}
