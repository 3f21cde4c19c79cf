//! One small loop for each rule of detection and building.

mod common;

use common::{ANY_REGION, analyse};
use memssa_scop::{AccessKind, Element, Mode, Options, Reason, Scop, UseKind, VirtualInstruction};

const HOISTING: Options = Options { hoist_loads: true, ..ANY_REGION };

/// `for (i = 0; i < bound; i++) body`, where `%at` is `&a[i]` and the body goes on to `%latch`.
fn in_loop(body: &str, bound: &str) -> String {
    format!(
        "declare void @opaque()
        define void @f(ptr %a, ptr %b, i64 %n, i64 %m, double %x) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %latch ]
          %at = getelementptr inbounds double, ptr %a, i64 %i
          {body}
          br label %latch
        latch:
          %next = add nsw i64 %i, 1
          %more = icmp slt i64 %next, {bound}
          br i1 %more, label %loop, label %exit
        exit:
          ret void
        }}"
    )
}

fn guarded(test: &str, then: &str) -> String {
    format!(
        "store double %x, ptr %at\n{test}\nbr i1 %test, label %then, label %latch\nthen:\n{then}"
    )
}

fn rejection(body: &str, bound: &str, options: Options) -> Option<Reason> {
    analyse(&in_loop(body, bound), |_, analysis| {
        analysis.rejections(&analysis.find(options)).first().map(|(_, why)| why.reason)
    })
}

fn with_scop<T>(
    body: &str,
    bound: &str,
    options: Options,
    test: impl FnOnce(&mut Scop<'_, '_>) -> T,
) -> T {
    analyse(&in_loop(body, bound), |_, analysis| {
        test(analysis.find(options).scops_mut().next().expect("a SCoP"))
    })
}

fn accesses(scop: &mut Scop<'_, '_>) -> Vec<String> {
    scop.accesses()
        .map(|id| {
            format!(
                "{} {} {}",
                scop[scop[id].statement].name,
                scop[id].direction,
                scop.target_text(id)
            )
        })
        .collect()
}

#[test]
fn each_obstacle_has_its_reason() {
    let store_at = |index: &str| {
        format!("{index}\n%p = getelementptr double, ptr %b, i64 %k\nstore double %x, ptr %p")
    };
    let loaded_base = "%p = load ptr, ptr %at\nstore double %x, ptr %p";
    let row = |column| {
        format!(
            "%p = getelementptr [8 x double], ptr %b, i64 %i, i64 {column}\nstore double %x, ptr %p"
        )
    };
    for (body, bound, reason) in [
        ("store double %x, ptr %at", "%n", None),
        ("call void @opaque()", "%n", Some(Reason::Call)),
        ("%s = alloca i8", "%n", Some(Reason::Alloca)),
        ("store volatile double %x, ptr %at", "%n", Some(Reason::Instruction)),
        ("%y = load double, ptr %at", "%n", Some(Reason::NoEffect)),
        (&store_at("%k = mul i64 %i, %i"), "%n", Some(Reason::Subscript)),
        (&store_at("%k = load i64, ptr %at"), "%n", Some(Reason::Subscript)),
        (&store_at("%k = sdiv i64 %i, 3"), "%n", None),
        ("%p = inttoptr i64 %m to ptr\nstore double %x, ptr %p", "%n", Some(Reason::BasePointer)),
        (loaded_base, "%n", Some(Reason::Alias)),
        ("%k = load i64, ptr %at", "%k", Some(Reason::LoopBound)),
        ("%k = load i64, ptr %b", "%k", Some(Reason::NeedsHoisting)),
        (&row(7), "%n", None),
        (&row(8), "%n", Some(Reason::Assumptions)),
        (&guarded("%test = icmp eq i64 %i, %m", "call void @opaque()"), "%n", None),
        (
            &guarded("%test = icmp eq i64 %i, 0", "call void @opaque()"),
            "%n",
            Some(Reason::ErrorBlock),
        ),
        (
            &guarded("%test = fcmp oeq double %x, 0.0", "call void @opaque()"),
            "%n",
            Some(Reason::ErrorBlock),
        ),
        (&guarded("%test = icmp ult ptr %a, %b", ""), "%n", Some(Reason::PointerComparison)),
    ] {
        assert_eq!(rejection(body, bound, ANY_REGION), reason, "{body}");
    }
    assert_eq!(
        rejection("store double %x, ptr %at", "%n", Options::default()),
        Some(Reason::Unprofitable)
    );
}

#[test]
fn pointers_that_cannot_alias_may_be_compared() {
    let text = in_loop(&guarded("%test = icmp ult ptr %a, %b", ""), "%n")
        .replace("ptr %a, ptr %b", "ptr noalias %a, ptr %b");
    analyse(&text, |_, analysis| assert_eq!(analysis.find(ANY_REGION).scops().count(), 1));
}

#[test]
fn a_statement_that_never_runs_is_dropped() {
    let count = |limit| {
        let body =
            guarded(&format!("%test = icmp sgt i64 %i, {limit}"), "store double 0.0, ptr %b");
        with_scop(&body, "100", ANY_REGION, |scop| scop.statements().len())
    };
    assert_eq!([count(98), count(99)], [2, 1]);
}

#[test]
fn rows_of_run_time_length_are_delinearised() {
    let body = "%row = mul nsw i64 %i, %m\n%k = add nsw i64 %row, 2\n%p = getelementptr double, ptr %b, i64 %k\nstore double 0.0, ptr %p";
    assert_eq!(with_scop(body, "%n", ANY_REGION, accesses), ["Stmt0 must-write %b[i][2]"]);
}

#[test]
fn a_data_dependent_branch_makes_a_region_statement_with_a_may_write() {
    let body = guarded("%test = fcmp oeq double %x, 0.0", "store double 0.0, ptr %b");
    let expected = ["Stmt0 must-write %a[i]", "Stmt0 read %x", "Stmt0 may-write %b[0]"];
    assert_eq!(with_scop(&body, "%n", ANY_REGION, accesses), expected);
}

#[test]
fn a_load_is_hoisted_unless_a_write_hits_it() {
    let hoisted = |index| {
        let body = format!(
            "%p = getelementptr double, ptr %a, i64 {index}\n%y = load double, ptr %p\nstore double %y, ptr %at"
        );
        with_scop(&body, "100", HOISTING, |scop| scop.hoisted_classes().len())
    };
    assert_eq!([-1, 0, 99, 100].map(hoisted), [1, 0, 0, 1]);
}

#[test]
fn loads_of_one_address_form_a_class() {
    let body = "%k = load i64, ptr %b\n%again = load i64, ptr %b\nstore i64 %again, ptr %at";
    with_scop(body, "%k", HOISTING, |scop| {
        assert_eq!(scop.hoisted_classes().iter().map(Vec::len).collect::<Vec<_>>(), [2]);
        assert_eq!(scop.required_loads().len(), 1);
    });
}

const TWO_BLOCKS: &str = "%f = sitofp i64 %i to double\n%t = fmul double %f, %x\nbr label %use\nuse:\nstore double %t, ptr %at";

#[test]
fn forwarding_makes_a_copy_that_only_the_virtual_mode_sees() {
    with_scop(TWO_BLOCKS, "%n", ANY_REGION, |scop| {
        let statement = scop.statements()[1];
        let store = VirtualInstruction { statement, inst: scop[statement].listed[0] };
        let uses = |scop: &Scop<'_, '_>, mode| {
            scop.operands(store, mode).map(|used| scop.use_text(used)).collect::<Vec<_>>()
        };
        assert_eq!(
            uses(scop, Mode::Virtual),
            ["Inter %t from Value read of %t", "Synthesizable %at = %a + 8*i"]
        );
        assert_eq!(scop.instruction_text(store), "Stmt1: store double %t, ptr %at");

        let forwarded = scop.forward_operand_trees();
        assert_eq!((forwarded.trees, forwarded.instructions, forwarded.read_only), (1, 2, 1));
        assert_eq!(scop.use_in_slot(store.inst, 0, Mode::Virtual).unwrap().kind, UseKind::Intra);
        assert_eq!(
            scop.use_in_slot(store.inst, 0, Mode::NonVirtual).unwrap().kind,
            UseKind::Inter(None)
        );
        assert_eq!(scop.sweep().statements, 1);
        assert_eq!(accesses(scop), ["Stmt1 must-write %a[i]", "Stmt1 read %x"]);
    });
}

#[test]
fn a_possible_trap_is_not_forwarded() {
    let trees = |divisor| {
        let body =
            format!("%t = sdiv i64 %i, {divisor}\nbr label %use\nuse:\nstore i64 %t, ptr %at")
                .replace("sdiv i64 %i", "sdiv i64 %n");
        with_scop(&body, "%n", ANY_REGION, |scop| scop.forward_operand_trees().trees)
    };
    assert_eq!(["3", "%m", "-1"].map(trees), [1, 0, 0]);
}

#[test]
fn a_remapped_write_is_a_root_and_still_follows_its_value() {
    with_scop(TWO_BLOCKS, "%n", ANY_REGION, |scop| {
        let element: Element = scop.accesses().find_map(|id| scop[id].element.clone()).unwrap();
        let write = scop.accesses().find(|&id| scop[id].is_write()).unwrap();
        scop.forward_operand_trees();
        assert!(!scop.mark().has_access(write));
        scop.remap(write, element);
        assert_eq!(
            (scop[write].original_kind, scop[write].latest_kind()),
            (AccessKind::Value, AccessKind::Array)
        );
        assert_eq!(scop.sweep().instructions, 0);
    });
}

#[test]
fn long_chains_need_no_deep_stack() {
    let mut body = String::from("%v0 = add i64 %i, %m\n");
    for step in 1..50_000 {
        body += &format!("%v{step} = {} i64 %v{}, %m\n", ["udiv", "add"][step % 2], step - 1);
    }
    assert_eq!(rejection(&(body + "store i64 %v49999, ptr %at"), "%n", ANY_REGION), None);
}

#[test]
fn a_phi_that_starts_as_itself_has_no_evolution() {
    let text = in_loop("store double %x, ptr %at", "%n").replace("[ 0, %entry ]", "[ %i, %entry ]");
    let count = analyse(&text, |_, analysis| analysis.rejections(&analysis.find(ANY_REGION)).len());
    assert_eq!(count, 1);
}
