#!/usr/bin/env python3
"""Print one large LLVM function that is hard for an index of writes. The shapes of shapes.py are here too.

Usage: hard_shapes.py SHAPE N

The exact clobber of the load `%v<k>` or `%v<k>.<n>` is the instruction that writes the constant MARK + k.
That of the load `%phi.<label>.<n>` is the phi of the block with that label.
"""

from shapes import MARK, Lines, address, begin, branch, fill_slots, latch, main, marked_store, other_store, shape

# Pointers that may all alias.
OPEN = "define i32 @f(ptr %a, ptr %b, i32 %x, i64 %n) {\nentry:"
END = "  ret i32 0\n}"


def slots(n: int) -> Lines:
    return (address(f"%slot{k}", "%a", k) for k in range(n))


def sees_phi(label: str, k: int) -> str:
    return f"  %phi.{label}.{k} = load i32, ptr %slot{k}"


def loaded_pointer(name: str, k: int) -> Lines:
    yield f"  {name}.home = getelementptr inbounds ptr, ptr @table, i64 {k}"
    yield f"  {name} = load ptr, ptr {name}.home"


def table(n: int) -> str:
    return f"@table = external constant [{n} x ptr]"


@shape
def merges(n: int) -> Lines:
    """N branches that each may write one slot, then loads: each sees a distant phi."""
    yield from begin()
    yield from slots(n)
    for k in range(n):
        yield from branch("c", k, f"then{k}", f"join{k}")
        yield f"then{k}:\n{marked_store(k)}\n  br label %join{k}\njoin{k}:"
    yield from (sees_phi(f"join{k}", k) for k in range(n))
    yield END


@shape
def nested_ifs(n: int) -> Lines:
    """Branches nested N deep; each join reads what a far deeper level wrote."""
    yield from begin()
    yield from slots(n)
    for k in range(n):
        yield from branch("c", k, f"then{k}", f"join{k}")
        yield f"then{k}:\n{marked_store(k)}"
    for k in reversed(range(n)):
        yield f"  br label %join{k}\njoin{k}:"
        yield f"  %phi.join{k}.{k} = load i32, ptr %slot{(k + n) // 2}"
    yield END


@shape
def nest_phis(n: int) -> Lines:
    """Loops nested N deep, each writing a slot in its latch; the innermost body reads them all."""
    yield from begin()
    yield from slots(n)
    for k in range(n):
        yield f"  br label %head{k}\nhead{k}:"
        yield f"  %i{k} = phi i32 [ 0, %{f'head{k - 1}' if k else 'entry'} ], [ %next{k}, %latch{k} ]"
    yield from (sees_phi(f"head{k}", k) for k in range(n))
    yield f"  br label %latch{n - 1}"
    for k in reversed(range(n)):
        yield f"latch{k}:\n{marked_store(k)}"
        yield from latch(k, f"head{k}", f"latch{k - 1}" if k else "exit")
    yield f"exit:\n{END}"


@shape
def while_loops(n: int) -> Lines:
    """N loops that leave from their headers, then loads: each sees a loop that is long over."""
    yield from begin()
    yield from slots(n)
    for k in range(n):
        yield f"  br label %head{k}\nhead{k}:"
        yield from branch("c", k, f"body{k}", f"after{k}")
        yield f"body{k}:\n{marked_store(k)}\n  br label %head{k}\nafter{k}:"
    yield from (sees_phi(f"head{k}", k) for k in range(n))
    yield END


@shape
def unwinding(n: int) -> Lines:
    """N guards that fall into one chain of clean-ups; each reads what a much later guard wrote."""
    yield from begin()
    yield from slots(n + 1)
    for k in range(n + 1):
        yield marked_store(k)
        yield from branch("c", k, f"ok{k}", f"drop{k}")
        yield f"ok{k}:"
    yield "  ret i32 1"
    for k in reversed(range(n + 1)):
        yield f"drop{k}:"
        if k < n:
            yield f"  %phi.drop{k}.{k} = load i32, ptr %slot{(k + n + 2) // 2}"
        yield f"  br label %{f'drop{k - 1}' if k else 'failed'}"
    yield f"failed:\n{END}"


@shape
def ladder_phis(n: int) -> Lines:
    """N irreducible cycles in a row; each reads what a far earlier one wrote."""
    yield from begin()
    yield from slots(n)
    yield from branch("start", 0, "left0", "right0")
    for k in range(n):
        last = k + 1 == n
        yield f"left{k}:\n  %phi.left{k}.{k} = load i32, ptr %slot{k // 2}\n{marked_store(k)}"
        yield from branch("l", k, "exit" if last else f"left{k + 1}", f"right{k}")
        yield f"right{k}:"
        yield from branch("r", k, f"left{k}", "exit" if last else f"right{k + 1}")
    yield f"exit:\n{END}"


@shape
def registers(n: int) -> Lines:
    """A dispatch loop of N opcodes; each reads the register that another writes."""
    yield from begin()
    yield from slots(n)
    yield "  br label %dispatch\ndispatch:\n  switch i32 %x, label %halt ["
    yield from (f"    i32 {k}, label %op{k}" for k in range(n))
    yield "  ]"
    for k in range(n):
        yield f"op{k}:\n  %phi.dispatch.{k} = load i32, ptr %slot{k * 7919 % n}\n{marked_store(k)}"
        yield "  br label %dispatch"
    yield f"halt:\n{END}"


@shape
def side_exits(n: int) -> Lines:
    """N guards whose failing sides write everything and leave, then loads."""
    yield f"declare void @opaque()\n{OPEN}"
    yield from fill_slots(n)
    for k in range(n):
        yield from branch("c", k, f"fail{k}", f"pass{k}")
        yield f"fail{k}:\n  call void @opaque()\n  br label %exit\npass{k}:"
    yield from (f"  %v{k} = load i32, ptr %slot{k}" for k in range(n))
    yield f"  br label %exit\nexit:\n{END}"


@shape
def may_alias(n: int) -> Lines:
    """A store through another pointer, N stores beside the slots, and N loads that see the first."""
    yield OPEN
    yield from fill_slots(n)
    yield f"  store i32 {MARK + n}, ptr %b"
    for k in range(n):
        yield f"{address(f'%beside{k}', '%a', n + k)}\n  store i32 %x, ptr %beside{k}"
    yield from (f"  %v{n}.{k} = load i32, ptr %slot{k}" for k in range(n))
    yield END


@shape
def overlaps(n: int) -> Lines:
    """N wide stores in scattered order, stores into the gaps, and loads that straddle an edge."""
    yield from begin()
    for k in (k * 7919 % n if n % 7919 else k for k in range(n)):
        yield f"{address(f'%slot{k}', '%a', 4 * k)}\n  store i64 {MARK + k}, ptr %slot{k}"
    for k in range(n):
        yield f"{address(f'%gap{k}', '%a', 4 * k + 3)}\n  store i8 0, ptr %gap{k}"
    for k in range(n):
        yield f"  %edge{k} = getelementptr inbounds i8, ptr %slot{k}, i64 7\n  %v{k} = load i32, ptr %edge{k}, align 1"
    yield END


@shape
def blocks(n: int) -> Lines:
    """N stores, one huge memset beside them for each, and loads."""
    yield from begin()
    yield from fill_slots(n)
    for k in range(n):
        yield address(f"%area{k}", "%a", n + k)
        yield f"  call void @llvm.memset.p0.i64(ptr %area{k}, i8 0, i64 {4 * n}, i1 false)"
    yield from (f"  %v{k} = load i32, ptr %slot{k}" for k in range(n))
    yield END


@shape
def variables(n: int) -> Lines:
    """N globals, each written by a function of its own, after N stores to others."""
    for k in range(n):
        yield f"@slot{k} = global i32 0\n@other{k} = global i32 0"
        yield f"define void @set{k}() {{\n  store i32 1, ptr @other{k}\n  ret void\n}}"
    yield OPEN
    yield from (f"  store i32 {MARK + k}, ptr @slot{k}" for k in range(n))
    yield from (f"  call void @set{k}()" for k in range(n))
    yield from (f"  %v{k} = load i32, ptr @slot{k}" for k in range(n))
    yield END


@shape
def pointers(n: int) -> Lines:
    """Loads through N unrelated pointers, past N stores to private slots."""
    yield f"{table(n)}\n{OPEN}\n  store i32 {MARK}, ptr %b"
    yield from (f"  %own{k} = alloca i32\n  store i32 %x, ptr %own{k}" for k in range(n))
    for k in range(n):
        yield from loaded_pointer(f"%p{k}", k)
        yield f"  %v0.{k} = load i32, ptr %p{k}"
    yield END


@shape
def types(n: int) -> Lines:
    """N stores through unrelated pointers under N type tags, then a load under each."""
    yield f"{table(n)}\n{OPEN}"
    for k in range(n):
        yield from loaded_pointer(f"%slot{k}", k)
        yield f"{marked_store(k)}, !tbaa !{2 * k + 2}"
    yield from (f"  %v{k} = load i32, ptr %slot{k}, !tbaa !{2 * k + 2}" for k in range(n))
    yield f'{END}\n!0 = !{{!"root"}}\n!1 = !{{!"char", !0, i64 0}}'
    for k in range(n):
        yield f'!{2 * k + 2} = !{{!{2 * k + 3}, !{2 * k + 3}, i64 0}}\n!{2 * k + 3} = !{{!"type{k}", !1, i64 0}}'


@shape
def scopes(n: int) -> Lines:
    """Loads through N unrelated pointers, past N stores that a scope rules out."""
    yield f"{table(n)}\n{OPEN}\n  store i32 {MARK}, ptr %a"
    for k in range(n):
        yield f"{address(f'%other{k}', '%b', k)}\n  store i32 %x, ptr %other{k}, !alias.scope !0"
    for k in range(n):
        yield from loaded_pointer(f"%p{k}", k)
        yield f"  %v0.{k} = load i32, ptr %p{k}, !noalias !0"
    yield f"{END}\n!0 = !{{!1}}\n!1 = distinct !{{!1, !2}}\n!2 = distinct !{{!2}}"


@shape
def late_escapes(n: int) -> Lines:
    """N slots, N opaque calls and N loads; the slots escape only afterwards."""
    yield f"declare void @opaque()\ndeclare void @keep(ptr)\n{OPEN}"
    yield from (f"  %slot{k} = alloca i32\n{marked_store(k)}" for k in range(n))
    yield from ("  call void @opaque()" for _ in range(n))
    yield from (f"  %v{k} = load i32, ptr %slot{k}" for k in range(n))
    yield from (f"  call void @keep(ptr %slot{k})" for k in range(n))
    yield END


@shape
def indexed(n: int) -> Lines:
    """N stores at constant distances from one variable index, then loads."""
    yield OPEN
    for k in range(n):
        yield f"  %i{k} = add nsw i64 %n, {k}\n  %slot{k} = getelementptr inbounds i32, ptr %a, i64 %i{k}"
        yield marked_store(k)
    yield from (f"  %v{k} = load i32, ptr %slot{k}" for k in range(n))
    yield END


@shape
def fields(n: int) -> Lines:
    """N stores to one field of unknown elements, then N loads of the other field."""
    yield f"{OPEN}\n  store i32 {MARK}, ptr %b"
    for field in (0, 1):
        for k in range(n):
            yield f"  %i{field}.{k} = xor i64 %n, {k}"
            yield f"  %p{field}.{k} = getelementptr inbounds [2 x i32], ptr %a, i64 %i{field}.{k}, i64 {field}"
            yield f"  %v0.{k} = load i32, ptr %p1.{k}" if field else f"  store i32 %x, ptr %p0.{k}"
    yield END


@shape
def selects(n: int) -> Lines:
    """N stores to each of two arrays, then loads through a choice between them."""
    yield from begin()
    for k in range(n):
        yield from other_store(k)
    yield from fill_slots(n)
    for k in range(n):
        yield f"  %c{k} = icmp ugt i32 %x, {k}\n  %p{k} = select i1 %c{k}, ptr %slot{k}, ptr %other{k}"
        yield f"  %v{k} = load i32, ptr %p{k}"
    yield END


@shape
def volatiles(n: int) -> Lines:
    """N stores, N volatile stores elsewhere, N loads."""
    yield from begin()
    yield from fill_slots(n)
    yield from ("  store volatile i32 %x, ptr %b" for _ in range(n))
    yield from (f"  %v{k} = load i32, ptr %slot{k}" for k in range(n))
    yield END


if __name__ == "__main__":
    main()
