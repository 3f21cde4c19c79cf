//! Which source lines without instructions are part of a function.
//!
//! Debug information does not say where a function ends, and omits those that were not compiled.
//! Another function can stand between two lines of this one: a lambda, or a method between a
//! constructor and a member's initialiser. So a line counts only if each pair of braces around it,
//! from the function's first line on, also holds a line with instructions or belongs to a branch
//! or a loop.

use std::collections::BTreeSet;

use crate::sources::Source;

const CONTROL_WORDS: [&str; 9] =
    ["case", "do", "else", "for", "if", "loop", "match", "switch", "while"];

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
            foreign.extend((!block.is_control).then_some(range));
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
    is_control: bool,
}

/// The blocks of `text`, which starts on `line`, in the order in which they open.
fn blocks(mut text: &str, mut line: u32) -> Vec<Block> {
    let (mut blocks, mut open) = (Vec::<Block>::new(), Vec::<usize>::new());
    let (mut follows_parameters, mut parentheses) = (false, 0_usize);
    // The statement so far, without comments, literals and what is in parentheses.
    let mut statement = String::new();
    while !text.is_empty() {
        let token;
        (token, text) = text.split_at(token_len(text));
        line += token.matches('\n').count() as u32;
        match token {
            "(" => {
                follows_parameters |= open.is_empty();
                parentheses += 1;
            }
            ")" => parentheses = parentheses.saturating_sub(1),
            "{" => {
                let (depth, is_control) = (open.len(), parentheses == 0 && is_control(&statement));
                open.push(blocks.len());
                blocks.push(Block {
                    open: line,
                    close: None,
                    depth,
                    follows_parameters,
                    is_control,
                });
            }
            "}" => match open.pop() {
                Some(index) => blocks[index].close = Some(line),
                None => break,
            },
            _ => {}
        }
        match token {
            "{" | "}" | ";" if parentheses == 0 => statement.clear(),
            _ if parentheses == 0 && token.len() == 1 => statement += token,
            _ => {}
        }
    }
    blocks
}

/// Whether a brace after `statement` opens a branch or a loop, and not a lambda inside one.
fn is_control(statement: &str) -> bool {
    let word = statement.trim_start().split(|it: char| !it.is_alphanumeric() && it != '_').next();
    word.is_some_and(|word| CONTROL_WORDS.contains(&word)) && !statement.contains(['[', '|', '^'])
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
