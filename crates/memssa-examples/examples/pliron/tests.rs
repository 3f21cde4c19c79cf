use memssa::Nested;
use pliron::common_traits::Named;
use pliron::context::{Context, Ptr};
use pliron::operation::Operation;

use crate::optimised;
use crate::shape::Shape;

/// The accesses and barriers in the regions of `op`, with their operands' names.
fn accesses(context: &Context, op: Ptr<Operation>) -> String {
    let shape = Shape(context);
    let name = |value: pliron::value::Value| {
        value.given_name(context).map_or("_".into(), |it| it.to_string())
    };
    let regions = shape.regions(op).into_iter().map(|region| {
        let ops = shape.blocks(region).into_iter().flat_map(|block| shape.operations(block));
        let lines = ops.filter_map(|op| {
            let operands: Vec<_> = shape.operands(op).into_iter().map(name).collect();
            match Operation::get_opid(op, context).to_string().strip_prefix("gpu.")? {
                "if" | "for" => Some(accesses(context, op)),
                "yield" if operands.is_empty() => None,
                kind @ ("load" | "store" | "barrier" | "yield") => {
                    Some(format!("{kind}({})", operands.join(",")))
                }
                _ => None,
            }
        });
        format!("{{{}}}", lines.collect::<Vec<_>>().join(" "))
    });
    regions.collect()
}

#[track_caller]
fn check(body: &str, expected: &str) {
    let text = format!(
        "builtin.func @f: builtin.function <(gpu.ptr <Global>, gpu.word, gpu.word) -> ()> {{
         ^entry(g: gpu.ptr <Global>, x: gpu.word, y: gpu.word):
            s = gpu.array : gpu.ptr <Shared>;
            p = gpu.array : gpu.ptr <Private>;
            four = gpu.constant <4: i32> : gpu.word;
            {body};
            gpu.yield
         }}"
    );
    let context = &mut Context::new();
    let function = optimised(context, &text);
    assert_eq!(accesses(context, function), format!("{{{expected}}}"));
}

#[test]
fn the_example_loses_a_store_and_a_load_and_hoists_another() {
    let context = &mut Context::new();
    let function = optimised(context, include_str!("kernel.plir"));
    assert_eq!(
        accesses(context, function),
        "{store(mine,thread) barrier() load(scale) \
         {load(theirs) barrier() store(mine,total) barrier()} load(mine) store(scale,result)}"
    );
}

#[test]
fn a_barrier_clobbers_its_own_space_only() {
    let body = |space| {
        format!("gpu.store s, x; gpu.barrier {space}; v = gpu.load s : gpu.word; gpu.store g, v")
    };
    check(&body("Shared"), "store(s,x) barrier() load(s) store(g,v)");
    check(&body("Global"), "store(s,x) barrier() store(g,x)");
}

#[test]
fn a_barrier_publishes_its_own_space_only() {
    let body = |space| format!("gpu.store g, x; gpu.barrier {space}; gpu.store g, y");
    check(&body("Global"), "store(g,x) barrier() store(g,y)");
    check(&body("Shared"), "barrier() store(g,y)");
}

#[test]
fn private_memory_ignores_barriers_and_dies() {
    check(
        "gpu.store p, x; gpu.barrier Shared; gpu.barrier Global; v = gpu.load p : gpu.word; gpu.store g, v",
        "barrier() barrier() store(g,x)",
    );
}

#[test]
fn stores_on_both_arms_become_a_result() {
    check(
        "gpu.if x () { ^a(): gpu.store p, x; gpu.yield } else { ^b(): gpu.store p, y; gpu.yield };
         v = gpu.load p : gpu.word; gpu.store g, v",
        "{yield(x)}{yield(y)} store(g,_)",
    );
}

#[test]
fn a_load_leaves_only_a_loop_that_runs_and_cannot_change_it() {
    let body = |count, space| {
        format!(
            "gpu.for {count} {{ ^body(i: gpu.word):
                v = gpu.load g : gpu.word; e = gpu.element s, i : gpu.ptr <Shared>;
                gpu.store e, v; gpu.barrier {space}; gpu.yield }}"
        )
    };
    check(&body("four", "Shared"), "load(g) {store(e,v) barrier()}");
    check(&body("x", "Shared"), "{load(g) store(e,v) barrier()}");
    check(&body("four", "Global"), "{load(g) store(e,v) barrier()}");
}

#[test]
fn a_counter_is_not_itself_in_the_next_iteration() {
    check(
        "gpu.store s, x;
         gpu.for four { ^body(i: gpu.word):
            e = gpu.element s, i : gpu.ptr <Shared>; v = gpu.load e : gpu.word;
            j = gpu.add i, four : gpu.word; f = gpu.element s, j : gpu.ptr <Shared>;
            gpu.store f, v; gpu.yield }",
        "store(s,x) {load(e) store(f,v)}",
    );
}
