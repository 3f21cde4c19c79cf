//! The format of callgrind, of which that of cachegrind is a part.

use hashbrown::HashMap;

use super::{Profile, ProfileError, function_key, line};

/// Where the costs that come next belong.
#[derive(Default)]
struct Reader<'t> {
    /// The names behind `(1)`. Files and functions are numbered apart.
    files: HashMap<&'t str, &'t str>,
    functions: HashMap<&'t str, &'t str>,
    file: &'t str,
    function: String,
    callee: &'t str,
    /// The next cost is that of a call, callees included.
    is_call: bool,
    /// What the columns before the costs mean, such as `instr line`.
    positions: Vec<&'t str>,
    line: u32,
}

pub(super) fn read(text: &str, profile: &mut Profile) -> Result<(), ProfileError> {
    let mut reader = Reader { positions: vec!["line"], ..Reader::default() };
    for (text, number) in text.lines().zip(1..) {
        reader.read(text.trim_end(), profile).ok_or(ProfileError::Malformed(number))?;
    }
    Ok(())
}

impl<'t> Reader<'t> {
    fn read(&mut self, text: &'t str, profile: &mut Profile) -> Option<()> {
        if text.starts_with(|it: char| it.is_ascii_digit() || "+-*".contains(it)) {
            return self.cost(text, profile);
        }
        if let Some(positions) = text.strip_prefix("positions:") {
            self.positions = positions.split_whitespace().collect();
        }
        match text.split_once('=').unwrap_or_default() {
            ("fl" | "fi" | "fe", name) => self.file = expand(&mut self.files, name)?,
            ("cfl" | "cfi" | "jfi", name) => _ = expand(&mut self.files, name)?,
            ("fn", name) => self.function = function_key(expand(&mut self.functions, name)?),
            ("cfn" | "jfn", name) => self.callee = expand(&mut self.functions, name)?,
            ("calls", _) => self.is_call = true,
            _ => {}
        }
        Some(())
    }

    fn cost(&mut self, text: &str, profile: &mut Profile) -> Option<()> {
        let mut words = text.split_whitespace();
        for (&position, word) in self.positions.iter().zip(&mut words) {
            if position == "line" && word != "*" {
                let base = if word.starts_with(['+', '-']) { self.line } else { 0 };
                self.line = base.checked_add_signed(word.parse().ok()?)?;
            }
        }
        let cost = words.next().unwrap_or("0").parse::<u64>().ok()? as f64;
        let line = line(self.file, self.line);
        if std::mem::take(&mut self.is_call) {
            profile.add_call(&self.function, line, self.callee, cost);
        } else {
            profile.add(&self.function, line, cost);
        }
        Some(())
    }
}

/// `(1) name` defines a number, and `(1)` uses it.
fn expand<'t>(names: &mut HashMap<&'t str, &'t str>, text: &'t str) -> Option<&'t str> {
    let numbered = text.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    match numbered.filter(|(number, _)| number.parse::<u64>().is_ok()) {
        Some((number, "")) => names.get(number).copied(),
        Some((number, name)) => Some(*names.entry(number).insert(name.trim_start()).get()),
        None => Some(text),
    }
}
