//! Which source lines without instructions are part of a function.
//!
//! Debug information does not say where a function ends, and omits those that were not compiled.
//! Another function can stand between two lines of this one: a lambda, or a method between a
//! constructor and a member's initialiser. So a line counts only if each pair of braces around it,
//! from the function's first line on, also holds a line with instructions.

use std::collections::BTreeSet;

use crate::sources::Source;

/// The lines of the function that starts on line `first` and has instructions on `known`.
pub fn lines(source: &Source, first: u32, known: &BTreeSet<u32>) -> BTreeSet<u32> {
    let last = known.last().map_or(first, |&last| last.max(first));
    let text: String = (first..=last).map_while(|it| source.line(it)).map(|it| it + "\n").collect();
    let (mut own, mut foreign) = (vec![first..=first], Vec::new());
    for (index, block) in blocks(&text, first).iter().enumerate() {
        // A function returns on its closing line, but a lambda is put to use there.
        let end = block.close.map_or(last, |close| close - u32::from(block.depth > 0));
        let range = block.open..=block.close.unwrap_or(last);
        if known.range(block.open + 1..).next().is_none_or(|&line| line > end) {
            foreign.push(range);
        } else if block.follows_parameters {
            own.push(if index == 0 { first..=*range.end() } else { range });
        }
    }
    let mut lines: BTreeSet<_> = own.into_iter().flatten().collect();
    for line in foreign.into_iter().flatten().filter(|&line| line != first) {
        lines.remove(&line);
    }
    &lines | known
}

/// The lines of a pair of braces.
struct Block {
    open: u32,
    close: Option<u32>,
    depth: usize,
    /// False in a class, on whose first line its implicit members are said to start.
    follows_parameters: bool,
}

/// The blocks of `text`, which starts on `line`, in the order in which they open.
fn blocks(mut text: &str, mut line: u32) -> Vec<Block> {
    let (mut blocks, mut open) = (Vec::<Block>::new(), Vec::<usize>::new());
    let mut has_parameters = false;
    while !text.is_empty() {
        let token;
        (token, text) = text.split_at(token_len(text));
        match token {
            "(" if open.is_empty() => has_parameters = true,
            "{" => {
                let (depth, follows_parameters) = (open.len(), has_parameters);
                open.push(blocks.len());
                blocks.push(Block { open: line, close: None, depth, follows_parameters });
            }
            "}" => match open.pop() {
                Some(index) => blocks[index].close = Some(line),
                None => break,
            },
            _ => line += token.matches('\n').count() as u32,
        }
    }
    blocks
}

/// The length of the comment, literal or other character at the start of `text`.
fn token_len(text: &str) -> usize {
    match text.as_bytes() {
        [b'/', b'/', ..] => text.find('\n').unwrap_or(text.len()),
        [b'/', b'*', ..] => text[2..].find("*/").map_or(text.len(), |end| end + 4),
        [b'\'', b'\\', _, b'\'', ..] => 4,
        [b'\'', _, b'\'', ..] => 3,
        [b'"', rest @ ..] => {
            let mut is_escaped = false;
            let ends = |&byte: &u8| {
                let ends = byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                ends
            };
            rest.iter().position(ends).map_or(text.len(), |end| end + 2)
        }
        _ => text.ceil_char_boundary(1),
    }
}
