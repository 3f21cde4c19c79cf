use alloc::string::String;
use alloc::vec::Vec;

use super::*;

/// One letter is one operation and its result. `I`, `M`, `W` and `D` hold the regions in the
/// brackets after them; `<`, `^` and `!` are break, continue and exit. Handles are positions.
struct Text {
    text: Vec<u8>,
    closing: Vec<usize>,
}

impl Text {
    fn new(text: &str) -> Self {
        let text = alloc::format!("({text})").into_bytes();
        let (mut closing, mut open) = (alloc::vec![0; text.len()], Vec::new());
        for (at, byte) in text.iter().enumerate() {
            match byte {
                b'(' => open.push(at),
                b')' => closing[open.pop().unwrap()] = at,
                _ => {}
            }
        }
        Self { text, closing }
    }

    fn at(&self, letter: char) -> usize {
        self.text.iter().position(|&byte| char::from(byte) == letter).unwrap()
    }

    /// The operations that can run straight after each one.
    fn steps(&self, flat: &Flattened<usize, usize>) -> String {
        let letter = |inst| char::from(self.text[flat.op(inst)]);
        let mut insts: Vec<_> = flat.blocks().flat_map(|block| flat.instructions(block)).collect();
        insts.sort_by_key(|&inst| flat.op(inst));
        let steps = insts.into_iter().map(|inst| {
            let mut next: Vec<_> = flat.instructions_after(inst).take(1).map(letter).collect();
            let block = flat.block(inst).filter(|_| next.is_empty());
            let mut blocks: Vec<_> = block.into_iter().flat_map(|b| flat.successors(b)).collect();
            while let Some(block) = blocks.pop() {
                match flat.instructions(block).next() {
                    Some(first) => next.push(letter(first)),
                    None => blocks.extend(flat.successors(block)),
                }
            }
            next.sort_unstable();
            alloc::format!("{}:{}", letter(inst), String::from_iter(next))
        });
        steps.collect::<Vec<_>>().join(" ")
    }
}

impl Nested for Text {
    type Region = usize;
    type Block = usize;
    type Op = usize;
    type Value = usize;

    fn blocks(&self, region: usize) -> impl IntoIterator<Item = usize> {
        [region]
    }

    fn arguments(&self, block: usize) -> impl IntoIterator<Item = usize> {
        [block]
    }

    fn operations(&self, block: usize) -> impl IntoIterator<Item = usize> {
        let next = |&op: &usize| {
            Some(self.regions(op).into_iter().last().map_or(op, |open| self.closing[open]) + 1)
        };
        core::iter::successors(Some(block + 1), next).take_while(|&op| self.text[op] != b')')
    }

    fn operands(&self, _: usize) -> impl IntoIterator<Item = usize> {
        [usize::MAX]
    }

    fn results(&self, op: usize) -> impl IntoIterator<Item = usize> {
        [op]
    }

    fn regions(&self, op: usize) -> impl IntoIterator<Item = usize> {
        let opening = |at| Some(at).filter(|&at| self.text.get(at) == Some(&b'('));
        core::iter::successors(opening(op + 1), move |&open| opening(self.closing[open] + 1))
    }

    fn route(&self, op: usize) -> Route {
        match self.text[op] {
            b'I' => Route::OneOf,
            b'M' => Route::AtMostOne,
            b'W' => Route::While,
            b'D' => Route::DoWhile,
            b'<' => Route::Break,
            b'^' => Route::Continue,
            b'!' => Route::Exit,
            _ => Route::Next,
        }
    }
}

#[test]
fn control_goes_where_the_operations_say() {
    for (text, expected) in [
        ("aI(b)(c)d", "a:I I:bc b:d c:d d:"),
        ("M(b)d", "M:bd b:d d:"),
        ("W(b)d", "W:bd b:bd d:"),
        ("D(b)d", "D:b b:bd d:"),
        ("D(b)(c)d", "D:b b:cd c:bd d:"),
        ("W(aI(<)(^)(!)(b)c)d", "W:ad a:I I:!<^b <:d ^:ad !: b:c c:ad d:"),
        ("D(W(<)b)d", "D:W W:<b <:b b:Wd d:"),
        ("x(b)d", "x:d d:"),
    ] {
        let ir = Text::new(text);
        assert_eq!(ir.steps(&Flattened::new(&ir, 0)), expected, "{text}");
    }
}

#[test]
fn values_have_sites_that_follow_edits() {
    let ir = Text::new("aW(bc)d");
    let mut flat = Flattened::new(&ir, 0);
    let [a, w, b, d] = ['a', 'W', 'b', 'd'].map(|letter| flat.inst(ir.at(letter)));
    let block = |inst| flat.block(inst).unwrap();
    let (entry, body, after) = (block(a), block(b), block(d));
    assert_eq!(flat.site(flat.value(0)), Site::Outside);
    assert_eq!(flat.site(flat.value(usize::MAX)), Site::Outside);
    assert_eq!(flat.site(flat.value(ir.at('W') + 1)), Site::Entry(body));
    assert_eq!(flat.site(flat.value(ir.at('W'))), Site::Entry(after));

    flat.place(&ir, ir.at('b'), w);
    flat.remove(a);
    assert_eq!(flat.site(flat.value(ir.at('b'))), Site::Inst(b, entry));
    assert_eq!(ir.steps(&flat), "W:cd b:W c:cd d:");
    assert_eq!(flat.instructions_after(b).collect::<Vec<_>>(), [w]);
}

#[test]
fn depth_costs_no_stack() {
    let depth = 50_000;
    let ir = Text::new(&("M(".repeat(depth) + &")".repeat(depth)));
    assert_eq!(Flattened::new(&ir, 0).blocks().count(), 2 * depth + 1);
}
