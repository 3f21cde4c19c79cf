//! What a profiler measured, by function and source line.

mod callgrind;
mod perf;

use std::fmt;

use hashbrown::HashMap;

use crate::demangle::demangle;

/// The name of a source file without its folder, which `perf` leaves out, and a line in it.
pub(crate) type Line = (Box<str>, u32);

/// The output of callgrind, cachegrind or `perf script`.
#[derive(Debug, Default)]
pub struct Profile {
    /// By [`function_key`].
    functions: HashMap<String, Costs>,
    /// The lines of all functions together.
    pub(crate) lines: HashMap<Line, f64>,
    pub(crate) total: f64,
}

/// The cost of one function in the binary, with all that was inlined into it.
#[derive(Debug, Default)]
pub(crate) struct Costs {
    pub total: f64,
    pub lines: HashMap<Line, f64>,
    /// What the calls of `memcpy` and `memmove` on each line cost.
    pub copies: HashMap<Line, f64>,
}

/// Why a text is no profile.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProfileError {
    /// It is what `perf record` writes, and not the text that `perf script` makes of that.
    Recording,
    /// The line with this number, from 1, is not in callgrind's format.
    Malformed(usize),
    /// It has no costs and no samples.
    Empty,
}

impl fmt::Display for ProfileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recording => f.write_str(
                "it is a recording of perf; give the output of `perf script -F +srcline` instead",
            ),
            Self::Malformed(line) => write!(f, "line {line} is not in callgrind's format"),
            Self::Empty => {
                f.write_str("it has no costs from callgrind or samples from `perf script`")
            }
        }
    }
}

impl std::error::Error for ProfileError {}

impl Profile {
    /// Reads either format. Of several events, only the first counts.
    pub fn read(bytes: &[u8]) -> Result<Self, ProfileError> {
        if bytes.starts_with(b"PERFILE2") {
            return Err(ProfileError::Recording);
        }
        let text = String::from_utf8_lossy(bytes);
        let (text, mut profile) = (text.trim_start_matches('\u{feff}'), Self::default());
        if text.lines().any(|line| line.starts_with("events:")) {
            callgrind::read(text, &mut profile)?;
        } else {
            perf::read(text, &mut profile);
        }
        if profile.total > 0.0 { Ok(profile) } else { Err(ProfileError::Empty) }
    }

    /// Whether any cost is known by line, and not just by function.
    pub fn has_lines(&self) -> bool {
        !self.lines.is_empty()
    }

    /// Whether the function with this symbol was seen to run.
    pub fn has_function(&self, symbol: &[u8]) -> bool {
        self.costs(symbol).is_some()
    }

    pub(crate) fn costs(&self, symbol: &[u8]) -> Option<&Costs> {
        self.functions.get(&function_key(&String::from_utf8_lossy(symbol)))
    }

    fn add(&mut self, function: &str, line: Option<Line>, cost: f64) {
        let costs = self.functions.entry_ref(function).or_default();
        costs.total += cost;
        self.total += cost;
        if let Some(line) = line {
            *costs.lines.entry(line.clone()).or_default() += cost;
            *self.lines.entry(line).or_default() += cost;
        }
    }

    /// Notes the cost of a call if it is a copy. The total has it already, under the callee.
    fn add_call(&mut self, caller: &str, line: Option<Line>, callee: &str, cost: f64) {
        if let Some(line) = line.filter(|_| callee.contains("memcpy") || callee.contains("memmove"))
        {
            *self.functions.entry_ref(caller).or_default().copies.entry(line).or_default() += cost;
        }
    }
}

pub(crate) fn line(path: &str, number: u32) -> Option<Line> {
    Some((path.rsplit(['/', '\\']).next()?.into(), number)).filter(|_| number != 0)
}

/// What all demanglers agree on: the path of a function, without types and suffixes.
fn function_key(name: &str) -> String {
    // A Rust symbol has dots of its own. Any other name ends where a clone or a recursion is marked.
    let is_rust = rustc_demangle::try_demangle(name).is_ok();
    let name = name.split(['\'', '.']).next().filter(|_| !is_rust).unwrap_or(name);
    let name = demangle(name.as_bytes()).replace("->", "");
    let name = without_operator_sign(&name);
    // `<Type as Trait>::method` becomes `Type<Trait>::method`.
    let name = name.strip_prefix('<').map_or(name.into(), |rest| rest.replacen(" as ", "<", 1));
    let (mut outside, mut depth) = (String::new(), 0_usize);
    for character in name.chars() {
        match character {
            '<' | '(' | '[' => depth += 1,
            '>' | ')' | ']' => depth = depth.saturating_sub(1),
            _ if depth == 0 => outside.push(character),
            _ => {}
        }
    }
    let is_qualifier = |word: &&str| matches!(*word, "const" | "volatile" | "&" | "&&");
    let path = outside.split_whitespace().rfind(|word| !is_qualifier(word)).unwrap_or_default();
    let is_hash = |part: &str| {
        part.len() == 17
            && part.strip_prefix('h').is_some_and(|it| u64::from_str_radix(it, 16).is_ok())
    };
    let parts: Vec<_> =
        path.split("::").filter(|part| !part.is_empty() && !is_hash(part)).collect();
    parts.join("::")
}

/// `name` up to C++'s keyword `operator`, whose sign may be an unmatched bracket.
fn without_operator_sign(name: &str) -> &str {
    let is_in_path = |it: char| it.is_alphanumeric() || it == '_' || it == ':';
    let is_keyword = |&end: &usize| !name[end..].starts_with(is_in_path);
    let mut ends = name.match_indices("operator").map(|(at, word)| at + word.len());
    ends.find(is_keyword).map_or(name, |end| &name[..end])
}

#[cfg(test)]
mod tests {
    use super::function_key;

    #[test]
    fn each_spelling_of_a_function_has_one_key() {
        let spellings: [&[&str]; 8] = [
            &[
                "md::Parser::next",
                "<md::Parser<F> as core::iter::Iterator>::next",
                "<md::Parser<u8>>::next",
            ],
            &["sort", "sort'2", "sort.cold", "sort.llvm.123"],
            &[
                "xml::Pool::take",
                "_ZNK3xml4PoolILm8EE4takeEPc",
                "xml::Pool<8ul>::take(char*) const'2",
            ],
            &["swap", "_Z4swapIiEvRT_", "void swap<int>(int&) [clone .isra.0]"],
            &["Row::operator", "_ZN3RowltERKS_", "Row::operator<"],
            &["parse_operator_name", "parse_operator_name.cold"],
            &["sql::operator::join", "_ZN3sql8operator4join17h0123456789abcdefE"],
            &[
                "deflate::run",
                "_ZN7deflate3run17h0123456789abcdefE",
                "deflate::run::h0123456789abcdef",
                "deflate[9f]::run::<u8>",
            ],
        ];
        for names in spellings {
            names.iter().for_each(|name| assert_eq!(function_key(name), names[0], "{name}"));
        }
    }
}
