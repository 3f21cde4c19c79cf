//! A function as a Graphviz graph: a table for each block, and an edge from each access to its clobber.

use std::fmt::{self, Display};

use crate::diagnostic::printable;
use crate::document::{Document, Node, NodeKind};

/// Longer texts are cut, or one call would set the width of the picture.
const MAX_CHARS: usize = 100;

/// A `digraph`.
pub struct Dot<'d>(pub &'d Document);

impl Display for Dot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Document { demangled, blocks, accesses, .. } = self.0;
        writeln!(f, "digraph {{\n  label=<{} >; labelloc=t; fontname=monospace", text(demangled))?;
        writeln!(f, "  node [shape=plain, fontname=monospace, fontsize=10]")?;
        let mut rows = accesses.iter().enumerate().peekable();
        for (index, block) in blocks.iter().enumerate() {
            write!(f, r#"  b{index} [label=<<table border="0" cellborder="1" cellspacing="0">"#)?;
            write!(f, r##"<tr><td bgcolor="#e8e8e8">{}:</td></tr>"##, text(&block.label))?;
            while let Some((id, node)) = rows.next_if(|(_, node)| node.block == index) {
                write!(f, r#"<tr><td port="a{id}" align="left" balign="left">"#)?;
                write!(
                    f,
                    r#"<font color="{}">{}</font>"#,
                    colour(node),
                    text(&self.0.annotation(node))
                )?;
                if let Some(instruction) = &node.instruction {
                    write!(f, "<br/>{}", text(instruction))?;
                }
                write!(f, "</td></tr>")?;
            }
            writeln!(f, "</table>>]")?;
            block.successors.iter().try_for_each(|to| writeln!(f, "  b{index} -> b{to}"))?;
        }
        writeln!(f, "  edge [style=dashed, constraint=false, arrowsize=0.6]")?;
        for (id, node) in accesses.iter().enumerate() {
            let operands = node.incoming.iter().map(|edge| edge.access);
            for to in node.clobber.or(node.defining).into_iter().chain(operands) {
                let (from, target, colour) = (node.block, accesses[to].block, colour(node));
                writeln!(f, r#"  b{from}:a{id}:e -> b{target}:a{to}:e [color="{colour}"]"#)?;
            }
        }
        writeln!(f, "}}")
    }
}

fn colour(node: &Node) -> &'static str {
    match node.kind {
        NodeKind::Use => "#1a5fb4",
        NodeKind::Def => "#b5430a",
        NodeKind::Phi | NodeKind::LiveOnEntry => "#7239b3",
    }
}

/// `raw` as the text of an HTML-like label, where Graphviz also expands `\N` and its kin.
fn text(raw: &str) -> String {
    let mut escaped = String::new();
    for (index, letter) in printable(raw).chars().take(MAX_CHARS + 1).enumerate() {
        match letter {
            _ if index == MAX_CHARS => escaped.push('…'),
            '\\' => escaped.push_str(r"\\"),
            '\n' | '\u{fffe}' | '\u{ffff}' => escaped.push('\u{fffd}'),
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            _ => escaped.push(letter),
        }
    }
    escaped
}
