//! Random LLVM IR that is hard on memory passes: few, overlapping cells, pointer phis, any flow,
//! calls between the functions, exceptions and `longjmp`.

use std::fmt::Write;

use fastrand::Rng;

/// Each with its width in bits.
const TYPES: [(&str, u32); 6] =
    [("i8", 8), ("i16", 16), ("i64", 64), ("float", 32), ("<2 x i16>", 32), ("<2 x i32>", 64)];
const OBJECTS: [&str; 8] = ["@a", "@b", "%p", "%q", "%private", "%shared", "%heap", "%held"];
/// This many functions may be called by the later ones.
const LEAVES: usize = 10;
const PRELUDE: &str = include_str!("prelude.ll");

/// A program of `count` functions that prints all that they compute.
pub fn program(seed: u64, count: usize) -> String {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        text: PRELUDE.into(),
        names: 0,
        number: 0,
        sum: String::new(),
        favourites: Vec::new(),
    };
    (0..count).for_each(|number| writer.function(number));
    writer.line("define i32 @main() {");
    for (number, round) in (0..count).flat_map(|number| (0..4).map(move |round| (number, round))) {
        let [p, q] = [(); 2].map(|()| writer.pick(&["@a", "@c"]));
        writer.line(&format!("call void @try(ptr @f{number}, ptr {p}, ptr {q}, i32 {round})"));
    }
    writer.text + "ret i32 0\n}\n"
}

struct Writer {
    rng: Rng,
    text: String,
    names: usize,
    /// Of the function that is being written.
    number: usize,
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
        self.number = number;
        let count = self.rng.usize(2..9);
        // The first edge of a block leads forward, and is taken once the fuel is spent.
        let edges = |block: usize| {
            let first = self.rng.usize(block + 1..=count.min(block + 2));
            [first, if self.rng.bool() { self.rng.usize(..=count) } else { block + 1 }]
        };
        let edges: Vec<_> = (0..count).map(edges).collect();
        self.favourites = (0..3).map(|_| (self.pick(&OBJECTS), 4 * self.rng.u32(..2))).collect();
        self.line(&format!("define internal i32 @f{number}(ptr %p, ptr %q, i32 %x)"));
        self.line("personality ptr @__gxx_personality_v0 {\nentry:");
        self.line("%heap = call ptr @calloc(i64 1, i64 64)\n%held = load ptr, ptr @held");
        for slot in ["%private", "%shared"] {
            self.line(&format!("{slot} = alloca [64 x i8]"));
            self.line(&format!(
                "call void @llvm.memset.p0.i64(ptr {slot}, i8 {}, i64 64, i1 false)",
                number % 3
            ));
        }
        self.line("br label %b0");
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
                let mut inputs: Vec<_> = sources
                    .iter()
                    .map(|from| format!("[ %{name}.out{from}, %end{from} ]"))
                    .collect();
                inputs.extend((block == 0).then(|| format!("[ {first}, %entry ]")));
                match inputs.is_empty() {
                    true => self.line(&format!("%{name}{block} = freeze {ty} {first}")),
                    false => self.line(&format!("%{name}{block} = phi {ty} {}", inputs.join(", "))),
                }
            }
            self.sum = format!("%sum{block}");
            (0..self.rng.usize(..5)).for_each(|_| self.statement(block));
            self.line(&format!("br label %end{block}\nend{block}:"));
            if let Some(&edges) = edges.get(block) {
                self.branch(block, edges);
            }
        }
        self.line(&format!("ret i32 {}\n}}", self.sum));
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

    fn load(&mut self, block: usize, at: &str) -> String {
        let (ty, bits) = if self.rng.bool() { self.pick(&TYPES) } else { ("i32", 32) };
        let loaded = self.value(&format!("load {ty}, ptr {at}, align 1"));
        if self.rng.u32(..3) == 0 {
            let to = self.address(block);
            self.line(&format!("store {ty} {loaded}, ptr {to}, align 1"));
        }
        let number = self.value(&format!("bitcast {ty} {loaded} to i{bits}"));
        let wide = self.value(&format!("zext i{bits} {number} to i128"));
        let folded = self.value(&format!("urem i128 {wide}, 4294967291"));
        self.value(&format!("trunc i128 {folded} to i32"))
    }

    fn store(&mut self, at: &str) {
        let (ty, bits) = self.pick(&TYPES);
        let wide = self.value(&format!("sext i32 {} to i128", self.sum));
        let number = match self.rng.bool() {
            true => self.value(&format!("trunc i128 {wide} to i{bits}")),
            false => self.rng.u32(..3).to_string(),
        };
        let value = match ty.starts_with('i') {
            true => number,
            false => self.value(&format!("bitcast i{bits} {number} to {ty}")),
        };
        self.line(&format!("store {ty} {value}, ptr {at}, align 1"));
    }

    /// Calls one of the first functions, which call no others, or something that may not return.
    fn call(&mut self) -> String {
        let (sum, callee) = (self.sum.clone(), self.rng.usize(..LEAVES));
        let [p, q] = [(); 2].map(|()| self.pick(&OBJECTS));
        let call = match self.rng.u32(..3) {
            0 if self.number >= LEAVES => format!("i32 @f{callee}(ptr {p}, ptr {q}, i32 {sum})"),
            1 => format!("void @may_jump(i32 {sum})"),
            _ => format!("void @may_throw(i32 {sum})"),
        };
        if self.rng.bool() {
            self.line(&format!("call {call}"));
            return "0".into();
        }
        let name = self.value("freeze i32 0");
        let label = &name[1..];
        self.line(&format!("invoke {call} to label {name}.fine unwind label {name}.pad"));
        self.line(&format!(
            "{label}.pad:\n{name}.caught = landingpad {{ ptr, i32 }} catch ptr null"
        ));
        self.line(&format!(
            "br label {name}.join\n{label}.fine:\nbr label {name}.join\n{label}.join:"
        ));
        self.value(&format!("phi i32 [ 0, {name}.fine ], [ 1, {name}.pad ]"))
    }

    fn statement(&mut self, block: usize) {
        let (at, sum) = (self.address(block), self.sum.clone());
        let (small, length) = (self.rng.u32(..3), self.pick(&[2, 4, 8]));
        let read = match self.rng.u32(..28) {
            0..=9 => self.load(block, &at),
            10..=12 => return self.line(&format!("store i32 {sum}, ptr {at}, align 1")),
            13 | 14 => return self.line(&format!("store i32 {small}, ptr {at}, align 1")),
            15..=17 => return self.store(&at),
            18 | 19 => {
                return self.line(&format!(
                    "call void @llvm.memset.p0.i64(ptr {at}, i8 {small}, i64 {length}, i1 false)"
                ));
            }
            20 | 21 => {
                let from = if small == 0 { "@text".into() } else { self.address(block) };
                return self.line(&format!("call void @llvm.memmove.p0.p0.i64(ptr {at}, ptr {from}, i64 {length}, i1 false)"));
            }
            22 if small == 0 => return self.line("store ptr %heap, ptr @held"),
            22 => self.value(&format!("call i32 @copied(ptr byval(i32) align 1 {at})")),
            23 => self.value(&format!("call i32 @peek(ptr {at})")),
            24 => {
                self.line("store ptr %shared, ptr @kept");
                self.value(&format!("call i32 @poke(i32 {sum})"))
            }
            25 => {
                let held = self.value("load ptr, ptr @held");
                self.load(block, &held)
            }
            _ => self.call(),
        };
        let scaled = self.value(&format!("mul i32 {sum}, 33"));
        self.sum = self.value(&format!("add i32 {scaled}, {read}"));
    }
}
