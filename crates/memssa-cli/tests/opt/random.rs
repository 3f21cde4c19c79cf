//! Random LLVM IR that is hard on memory passes: few, overlapping cells, pointer phis, any flow.

use std::fmt::Write;

use fastrand::Rng;

const TYPES: [(&str, u32); 4] = [("i8", 1), ("i16", 2), ("i32", 4), ("i32", 4)];
const OBJECTS: [&str; 6] = ["@a", "@b", "%p", "%q", "%private", "%shared"];
const PRELUDE: &str = r#"@a = global [64 x i8] zeroinitializer
@b = internal global [64 x i8] zeroinitializer
@c = global [64 x i8] zeroinitializer
@kept = internal global ptr @c
@text = constant [8 x i8] c"memories"
@format = constant [4 x i8] c"%x\0A\00"
declare i32 @printf(ptr, ...)

define i32 @peek(ptr %p) nounwind willreturn memory(argmem: read) {
  %v = load i32, ptr %p, align 1
  ret i32 %v
}

define i32 @poke(i32 %x) {
  %p = load ptr, ptr @kept
  %v = load i32, ptr %p, align 1
  store i32 %x, ptr %p, align 1
  ret i32 %v
}

define i32 @digest(ptr %p, i32 %seed) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ %seed, %entry ], [ %new, %loop ]
  %item = getelementptr i32, ptr %p, i32 %i
  %v = load i32, ptr %item, align 1
  %scaled = mul i32 %old, 31
  %new = add i32 %scaled, %v
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 16
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %new
}
"#;

/// A program of `count` functions that prints all that they compute.
pub fn program(seed: u64, count: usize) -> String {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        text: PRELUDE.into(),
        names: 0,
        sum: String::new(),
        favourites: Vec::new(),
    };
    (0..count).for_each(|number| writer.function(number));
    writer.line("define i32 @main() {");
    for (number, round) in (0..count).flat_map(|number| (0..4).map(move |round| (number, round))) {
        let [p, q] = [(); 2].map(|()| writer.pick(&["@a", "@c"]));
        let mut sum = writer.value(&format!("call i32 @f{number}(ptr {p}, ptr {q}, i32 {round})"));
        for global in ["@a", "@b", "@c"] {
            sum = writer.value(&format!("call i32 @digest(ptr {global}, i32 {sum})"));
        }
        writer.value(&format!("call i32 (ptr, ...) @printf(ptr @format, i32 {sum})"));
    }
    writer.text + "ret i32 0\n}\n"
}

struct Writer {
    rng: Rng,
    text: String,
    names: usize,
    /// The digest of all that has been read.
    sum: String,
    /// The objects and offsets that most accesses of a function go to.
    favourites: Vec<(&'static str, u32)>,
}

impl Writer {
    fn line(&mut self, line: &str) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn value(&mut self, code: &str) -> String {
        self.names += 1;
        self.line(&format!("%v{} = {code}", self.names));
        format!("%v{}", self.names)
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.rng.usize(..all.len())]
    }

    fn function(&mut self, number: usize) {
        let count = self.rng.usize(2..9);
        // The first edge of a block leads forward, and is taken once the fuel is spent.
        let edges = |block: usize| {
            let first = self.rng.usize(block + 1..=count.min(block + 2));
            [first, if self.rng.bool() { self.rng.usize(..=count) } else { block + 1 }]
        };
        let edges: Vec<_> = (0..count).map(edges).collect();
        self.favourites = (0..3).map(|_| (self.pick(&OBJECTS), 4 * self.rng.u32(..2))).collect();
        self.line(&format!("define i32 @f{number}(ptr %p, ptr %q, i32 %x) {{\nentry:"));
        for slot in ["%private", "%shared"] {
            self.line(&format!("{slot} = alloca [64 x i8]"));
            self.line(&format!(
                "call void @llvm.memset.p0.i64(ptr {slot}, i8 {}, i64 64, i1 false)",
                number % 3
            ));
        }
        self.line("store ptr %shared, ptr @kept\nbr label %b0");
        for block in 0..=count {
            self.line(&format!("b{block}:"));
            let sources = (0..count)
                .flat_map(|from| edges[from].map(|to| (from, to)))
                .filter(|edge| edge.1 == block);
            let sources: Vec<_> = sources.map(|edge| edge.0).collect();
            for (name, ty, first) in [
                ("sum", "i32", "%x"),
                ("fuel", "i32", "20"),
                ("at", "ptr", "%p"),
                ("i", "i32", "0"),
            ] {
                let mut inputs: Vec<_> =
                    sources.iter().map(|from| format!("[ %{name}.out{from}, %b{from} ]")).collect();
                inputs.extend((block == 0).then(|| format!("[ {first}, %entry ]")));
                match inputs.is_empty() {
                    true => self.line(&format!("%{name}{block} = freeze {ty} {first}")),
                    false => self.line(&format!("%{name}{block} = phi {ty} {}", inputs.join(", "))),
                }
            }
            self.sum = format!("%sum{block}");
            (0..self.rng.usize(..5)).for_each(|_| self.statement(block));
            if let Some(&edges) = edges.get(block) {
                self.branch(block, edges);
            }
        }
        self.line(&format!("store ptr @c, ptr @kept\nret i32 {}\n}}", self.sum));
    }

    fn branch(&mut self, block: usize, [forward, other]: [usize; 2]) {
        let (object, offset) = self.pick(&self.favourites.clone());
        let (sum, index, bit) = (self.sum.clone(), self.rng.u32(..2), 1 << self.rng.u32(..6));
        self.line(&format!("%at.out{block} = getelementptr i8, ptr {object}, i32 {offset}"));
        self.line(&format!(
            "%i.out{block} = {}",
            if bit > 8 { format!("and i32 {sum}, 1") } else { format!("add i32 {index}, 0") }
        ));
        self.line(&format!("%fuel.out{block} = add i32 %fuel{block}, -1"));
        self.line(&format!("%sum.out{block} = add i32 {sum}, %fuel{block}"));
        let masked = self.value(&format!("and i32 %sum.out{block}, {bit}"));
        let wants = self.value(&format!("icmp eq i32 {masked}, 0"));
        let can = self.value(&format!("icmp sgt i32 %fuel{block}, 0"));
        let both = self.value(&format!("and i1 {wants}, {can}"));
        self.line(&format!("br i1 {both}, label %b{other}, label %b{forward}"));
    }

    fn address(&mut self, block: usize) -> String {
        let (object, offset) = self.pick(&self.favourites.clone());
        let (other, odd) = (self.pick(&OBJECTS), self.rng.u32(..12));
        match self.rng.u32(..10) {
            0 => format!("%at{block}"),
            1 => self.value(&format!("getelementptr inbounds i32, ptr {object}, i32 %i{block}")),
            2 => self.value(&format!(
                "getelementptr i8, ptr {}, i32 {odd}",
                if odd < 4 { other } else { object }
            )),
            _ => self.value(&format!("getelementptr inbounds i8, ptr {object}, i32 {offset}")),
        }
    }

    fn statement(&mut self, block: usize) {
        let (at, (ty, size), sum) = (self.address(block), self.pick(&TYPES), self.sum.clone());
        let (ty, size) = if self.rng.bool() { (ty, size) } else { ("i32", 4) };
        let (small, length) = (self.rng.u32(..3), self.pick(&[2, 4, 8]));
        let read = match self.rng.u32(..24) {
            0..=9 => {
                let loaded = self.value(&format!("load {ty}, ptr {at}, align 1"));
                if small == 0 {
                    let to = self.address(block);
                    self.line(&format!("store {ty} {loaded}, ptr {to}, align 1"));
                }
                if size < 4 { self.value(&format!("zext {ty} {loaded} to i32")) } else { loaded }
            }
            10..=13 => return self.line(&format!("store i32 {sum}, ptr {at}, align 1")),
            14..=17 => return self.line(&format!("store {ty} {small}, ptr {at}, align 1")),
            18 | 19 => {
                return self.line(&format!(
                    "call void @llvm.memset.p0.i64(ptr {at}, i8 {small}, i64 {length}, i1 false)"
                ));
            }
            20 | 21 => {
                let from = if small == 0 { "@text".into() } else { self.address(block) };
                return self.line(&format!("call void @llvm.memmove.p0.p0.i64(ptr {at}, ptr {from}, i64 {length}, i1 false)"));
            }
            22 => self.value(&format!("call i32 @peek(ptr {at})")),
            _ => self.value(&format!("call i32 @poke(i32 {sum})")),
        };
        let scaled = self.value(&format!("mul i32 {sum}, 33"));
        self.sum = self.value(&format!("add i32 {scaled}, {read}"));
    }
}
