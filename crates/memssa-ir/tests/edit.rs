//! Edits, judged by the text that they give.

mod common;

use common::{EVERYTHING, respell, rewrite};
use memssa_ir::*;

/// Edits the functions of `before`, and expects `after`, however it is spaced.
fn check(before: &str, edit: impl FnMut(&Module<'_>, &mut Function), after: &str) {
    let written = rewrite(before.as_bytes(), edit).unwrap();
    rewrite(&written, |_, _| {}).unwrap();
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words(str::from_utf8(&written).unwrap()), words(after));
}

#[test]
fn respelling_keeps_what_an_instruction_says() {
    let written = String::from_utf8(rewrite(EVERYTHING.as_bytes(), respell).unwrap()).unwrap();
    let changed: Vec<_> = EVERYTHING
        .lines()
        .filter(|line| !written.contains(line))
        .map(|line| line.split_whitespace().next().unwrap())
        .collect();
    // Floats turn into hexadecimal, and a comment goes.
    assert_eq!(changed, ["%f", "%less", "loop:", "tail"]);
}

#[test]
fn values_are_numbered_afresh() {
    check(
        "define i8 @f(ptr, i8 %x) { load i8, ptr %0  %3 = add i8 %2, 1  br label %4  ret i8 %3 }",
        |module, function| {
            let [load, add] = [0, 1].map(Inst::new);
            let address =
                NewInst::byte_offset(Type::PTR, Arg::new(0).into(), module.int(Type::I64, 4));
            let address = function.insert(Position::Before(load), address);
            function.set_operand(load, 0, address.into());
            function.move_to(add, Position::AfterPhis(Block::new(1)));
            function.insert_copy(Position::After(add), add);
        },
        "define i8 @f(ptr, i8 %x) {
           %2 = getelementptr i8, ptr %0, i64 4  %3 = load i8, ptr %2  br label %4
         4: %5 = add i8 %3, 1  %6 = add i8 %3, 1  ret i8 %5 }",
    );
}

#[test]
fn a_block_whose_address_is_taken_keeps_its_number() {
    let before = "@g = global ptr blockaddress(@f, %2) define void @f() { %1 = alloca i8 br label %2 2: ret void }";
    check(
        before,
        |_, function| function.erase(Inst::new(0)),
        "@g = global ptr blockaddress(@f, %2) define void @f() { br label %2 2: ret void }",
    );
    check(
        before,
        |module, function| {
            function.insert_copy(Position::End(function.entry()), Inst::new(0));
            assert_eq!(function.merge_into_predecessor(module, Block::new(1)), None);
            function.cut_short(Inst::new(1));
            function.remove_block(module, Block::new(1));
        },
        "@g = global ptr blockaddress(@f, %2) define void @f() {
           %1 = alloca i8  %v.1 = alloca i8  unreachable  2: unreachable }",
    );
}

#[test]
fn debug_records_stay_in_place_and_follow_their_values() {
    check(
        "define void @f(i8 %x) {
           %a = add i8 %x, 1  #dbg_value(i8 %a, !0, !DIExpression(), !0)
           %b = add i8 %x, 2  #dbg_value(!DIArgList(i8 %a, i8 %b), !0, !DIExpression(), !0)
           call void @llvm.dbg.value(metadata i8 %a, metadata !0, metadata !0)
           #dbg_label(!0, !0)  ret void
         } !0 = !{}",
        |module, function| {
            function.replace_all_uses(Inst::new(0).into(), Arg::new(0).into());
            function.erase(Inst::new(0));
            function.erase(Inst::new(1));
            function.set_terminator(module, function.entry(), NewInst::unreachable());
        },
        "define void @f(i8 %x) {
           #dbg_value(i8 %x, !0, !DIExpression(), !0)
           #dbg_value(!DIArgList(i8 %x, i8 poison), !0, !DIExpression(), !0)
           call void @llvm.dbg.value(metadata i8 %x, metadata !0, metadata !0)
           #dbg_label(!0, !0)  unreachable
         } !0 = !{}",
    );
}

#[test]
fn promises_can_be_dropped() {
    check(
        "define ptr @f(ptr %p, ptr %q) {
           %a = getelementptr inbounds nuw i8, ptr %p, i64 1
           %b = load ptr, ptr %a, align 8, !nonnull !0, !mine !0
           %c = call noundef noalias ptr @f(ptr nonnull align 8 captures(none) dereferenceable(8) %b, ptr %q), !prof !0
           ret ptr %c
         } !0 = !{}",
        |_, function| {
            let [address, load, call] = [0, 1, 2].map(Inst::new);
            function.drop_flags(address, Flags::NUSW);
            function.set_align(load, 2);
            function.retain_attachments(load, |attachment| attachment.kind.is_none());
            function.retain_attachments(call, |_| false);
            function.attach(call, function.attachments(load)[0]);
            function.drop_result_promises(call);
            function.drop_arg_promises(call, 0);
            function.set_arg_align(call, 1, 4);
        },
        "define ptr @f(ptr %p, ptr %q) {
           %a = getelementptr nuw i8, ptr %p, i64 1
           %b = load ptr, ptr %a, align 2, !mine !0
           %c = call noalias ptr @f(ptr captures(none) %b, ptr align 4 %q), !mine !0
           ret ptr %c
         } !0 = !{}",
    );
}

const FAN_IN: &str = "define i8 @f(i1 %c) {
    a: br i1 %c, label %b, label %join
    b: br i1 %c, label %join, label %join
    join: %x = phi i8 [ 1, %a ], [ 2, %b ], [ 2, %b ]  ret i8 %x }";

#[test]
fn splitting_moves_phi_values_with_their_edges() {
    let [a, b, join] = [0, 1, 2].map(Block::new);
    check(
        FAN_IN,
        |_, function| {
            function.split_edge(a, 1).unwrap();
            function.split_block(function.terminator(b).unwrap());
        },
        "define i8 @f(i1 %c) {
         a: br i1 %c, label %b, label %0  0: br label %join
         b: br label %1  1: br i1 %c, label %join, label %join
         join: %x = phi i8 [ 1, %0 ], [ 2, %1 ], [ 2, %1 ]  ret i8 %x }",
    );
    check(
        FAN_IN,
        |module, function| {
            let middle = function.split_predecessors(join, &[a, b]);
            assert_eq!(function.merge_into_predecessor(module, join), middle);
            assert!(function.is_removed(join));
        },
        "define i8 @f(i1 %c) {
         a: br i1 %c, label %b, label %0
         b: br i1 %c, label %0, label %0
         0: %1 = phi i8 [ 1, %a ], [ 2, %b ], [ 2, %b ]  ret i8 %1 }",
    );
}

#[test]
fn retargeting_adds_and_removes_phi_values() {
    check(
        FAN_IN,
        |module, function| {
            function.set_successor(module, Block::new(0), 0, Block::new(2));
            function.remove_block(module, Block::new(1));
        },
        "define i8 @f(i1 %c) {
         a: br i1 %c, label %join, label %join
         join: %x = phi i8 [ 1, %a ], [ 1, %a ]  ret i8 %x }",
    );
}

#[test]
fn any_edit_drops_all_use_orders() {
    check(
        "define void @f() { call void @g() call void @g() ret void }
         define void @g() { ret void uselistorder ptr @g, { 1, 0 } }
         uselistorder ptr @g, { 1, 0 }",
        |_, function| {
            if function.inst_count() > 1 {
                function.erase(Inst::new(0));
            }
        },
        "define void @f() { call void @g() ret void } define void @g() { ret void }",
    );
}

#[test]
fn a_new_operand_is_kept_apart_from_its_type() {
    check(
        "define void @f(ptr %p) { call void @f(ptr%p) ret void }",
        |_, function| function.replace_all_uses(Arg::new(0).into(), Value::NULL),
        "define void @f(ptr %p) { call void @f(ptr null) ret void }",
    );
}

/// Any step that cost the size of the function or of the phi would keep this from finishing.
#[test]
fn edits_stay_local_in_a_huge_function() {
    const COUNT: usize = 100_000;
    let cases: String = (0..COUNT).map(|n| format!("i32 {n}, label %b{n}\n")).collect();
    let blocks: String =
        (0..COUNT).map(|n| format!("b{n}: load i8, ptr %p br label %join\n")).collect();
    let text = format!(
        "define void @f(ptr %p) {{ switch i32 0, label %b0 [{cases}] {blocks} join: ret void }}"
    );
    let written = rewrite(text.as_bytes(), |module, function| {
        let join = Block::new(COUNT + 1);
        let phi = function.insert(Position::Start(join), NewInst::phi(Type::I8));
        for block in (1..=COUNT).map(Block::new) {
            function.add_incoming(phi, function.first_inst(block).unwrap().into(), block);
        }
        for block in (1..=COUNT).map(Block::new) {
            let load = function.first_inst(block).unwrap();
            let store = NewInst::store(module.int(Type::I8, 1), Arg::new(0).into(), 1);
            function.insert(Position::End(join), store);
            function.move_to(load, Position::End(function.entry()));
            let middle = function.split_edge(block, 0).unwrap();
            assert_eq!(function.merge_into_predecessor(module, middle), Some(block));
            function.split_edge(function.entry(), block.index()).unwrap();
        }
    });
    rewrite(&written.unwrap(), |_, function| assert_eq!(function.inst_count(), 4 * COUNT + 3))
        .unwrap();
}
