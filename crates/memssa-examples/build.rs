//! Extracts the code of the guide for `tests/guide`.
//!
//! The blocks of a page build on each other, so they are compiled together and not as one doctest
//! each. Prose becomes empty lines, so that an error has the line number of the page.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    for page in ["your-compiler", "summaries"] {
        let path = format!("../../docs/{page}.md");
        println!("cargo::rerun-if-changed={path}");
        let (mut code, mut is_code) = (String::new(), false);
        for line in fs::read_to_string(path)?.lines() {
            if line.starts_with("```") {
                is_code = line == "```rust";
            } else if is_code {
                code += line;
            }
            code.push('\n');
        }
        fs::write(Path::new(&out).join(page).with_extension("rs"), code)?;
    }
    Ok(())
}
