//! Faults in an input, shown with their source line.

use std::fmt;
use std::io::{self, Write};

/// How many bytes of a long line are shown on each side of a fault.
const MARGIN: usize = 100;

/// A message about a place in a file.
#[derive(Debug)]
pub struct Diagnostic(String);

impl Diagnostic {
    pub fn new(file: &str, text: &[u8], error: &memssa_ir::Error) -> Self {
        let memssa_ir::Location { line, column, line_span } = error.location(text);
        let (before, after) = text[line_span.range()].split_at(column - 1);
        let shown = |bytes| printable(&String::from_utf8_lossy(bytes).replace('\t', "    "));
        let dots = |part: &[u8]| if part.len() > MARGIN { "..." } else { "" };
        let head = dots(before).to_owned() + &shown(&before[before.len().saturating_sub(MARGIN)..]);
        let tail = shown(&after[..after.len().min(MARGIN)]) + dots(after);
        let indent = " ".repeat(head.chars().count());
        let carets = "^".repeat(error.span().range().len().min(after.len()).clamp(1, MARGIN));
        let heading = printable(&format!("{file}:{line}:{column}: error: {error}"));
        Self(format!("{heading}\n{head}{tail}\n{indent}{carets}"))
    }

    /// A fault with a line, counted from 1, and no column.
    pub fn on_line(file: &str, text: &str, line: usize, message: &str) -> Self {
        let source = text.lines().nth(line.saturating_sub(1)).unwrap_or_default().trim();
        let shown = source[..source.floor_char_boundary(2 * MARGIN)].replace('\t', " ");
        Self(printable(&format!("{file}:{line}: error: {message}\n    {shown}")))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Diagnostic {}

/// `text` without the control characters that a terminal would obey, line breaks apart.
pub fn printable(text: &str) -> String {
    text.replace(|it: char| it.is_control() && it != '\n', "\u{fffd}")
}

/// The same, without line breaks either.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// Shows an error on standard error.
pub fn report(error: &anyhow::Error) {
    match error.downcast_ref::<Diagnostic>() {
        Some(diagnostic) => say(&diagnostic.0),
        None => say(&format!("error: {}", printable(&format!("{error:#}")))),
    }
}

pub fn warn(message: &str) {
    say(&format!("warning: {}", one_line(message)));
}

pub fn inform(message: &str) {
    say(&format!("note: {}", one_line(message)));
}

/// Writes a line to standard error.
pub fn say(line: &str) {
    crate::progress::end();
    // If standard error is closed, the exit status is all that is left to say.
    let _ = writeln!(io::stderr(), "{line}");
}
