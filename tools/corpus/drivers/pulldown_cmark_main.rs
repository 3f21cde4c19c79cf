use pulldown_cmark::{html, Options, Parser};

fn main() {
    let section = |i: u32| {
        format!(
            "## Part {i}\n\nSome *light* and **heavy** words, `code`, a [link](/to/{i} \"title\") and [another][ref{i}].\n\
             A second line &amp; a note[^{i}], with ~~less~~ <b>markup</b> in it than the first one has.\n\n\
             - one\n- [x] two\n  1. nested _item_\n\n> quoted\n> text\n\n```rust\nlet x = {i} < 3;\n```\n\n\
             | a | b |\n|---|--:|\n| {i} | cell |\n\n[ref{i}]: /other/{i}\n\n[^{i}]: The note.\n\n"
        )
    };
    let text: String = (0..600).map(section).collect();
    for options in [Options::empty(), Options::all()] {
        let mut page = String::new();
        html::push_html(&mut page, Parser::new_ext(&text, options));
        println!("{} {}", page.len(), page.bytes().fold(0u32, |sum, byte| sum.rotate_left(5) ^ u32::from(byte)));
    }
}
