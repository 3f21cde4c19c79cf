//! Finds functions by the names that people type: mangled, demangled, or the end of a path.

use anyhow::{Error, anyhow};
use memssa_ir::{Global, Module};
use memssa_why::{demangle, short_name};

/// How many names a message lists.
const LISTED: usize = 5;
/// How alike a name must be, from 0 to 1, to be suggested.
const NEAR: f64 = 0.8;

/// The indices of the `definitions` that `name` fits best.
pub fn functions(module: &Module<'_>, definitions: &[Global], name: &str) -> Vec<usize> {
    let symbols = || definitions.iter().map(|&global| &module[global].name).enumerate();
    let is_symbol = |own: &memssa_ir::Name<'_>| {
        own.bytes() == name.as_bytes() || own.to_string() == name.trim_start_matches('@')
    };
    if let Some((index, _)) = symbols().find(|(_, own)| is_symbol(own)) {
        return vec![index];
    }
    let wanted = squeezed(name);
    let tail = format!("::{wanted}");
    let fit = |symbol: &[u8]| {
        let short = squeezed(&short_name(symbol));
        let forms = [squeezed(&demangle(symbol)), without_generics(&short), short];
        let whole = forms.contains(&wanted).then_some(0);
        whole.or_else(|| forms.iter().any(|form| form.ends_with(&tail)).then_some(1))
    };
    let fits: Vec<_> =
        symbols().filter_map(|(index, own)| Some((fit(own.bytes())?, index))).collect();
    let best = fits.iter().map(|fit| fit.0).min();
    fits.into_iter().filter(|fit| Some(fit.0) == best).map(|fit| fit.1).collect()
}

/// The names in `module` that are like `name`, each with how much.
pub fn near(module: &Module<'_>, name: &str) -> Vec<(f64, String)> {
    let last = |path: &str| {
        let path = without_generics(path.split('(').next().unwrap_or(path)).to_lowercase();
        path.rsplit("::").next().unwrap_or_default().to_owned()
    };
    let (wanted, is_mangled) = (last(name), name.starts_with("_Z") || name.starts_with("_R"));
    let rate = |global: Global| {
        let symbol = module[global].name.bytes();
        let own =
            if is_mangled { String::from_utf8_lossy(symbol).into() } else { short_name(symbol) };
        let part = if wanted.len() > 2 && last(&own).contains(&wanted) { NEAR } else { 0.0 };
        let likeness = strsim::jaro(&last(&own), &wanted).max(part);
        (likeness >= NEAR).then_some((likeness, own))
    };
    module.definitions().filter_map(rate).collect()
}

/// Says that `inputs` lacks the function, and suggests the nearest names.
pub fn missing(inputs: &str, name: &str, mut near: Vec<(f64, String)>) -> Error {
    near.sort_by(|first, second| second.0.total_cmp(&first.0).then(first.1.cmp(&second.1)));
    near.dedup();
    let names: String = near.iter().take(LISTED).map(|(_, name)| format!("\n  {name}")).collect();
    let hint = if names.is_empty() { "it may have been inlined" } else { "similar names:" };
    anyhow!("{inputs} defines no function `{name}`; {hint}{names}")
}

/// Says that `name` fits all of `globals`.
pub fn ambiguous(module: &Module<'_>, name: &str, globals: &[Global]) -> Error {
    let line = |&global: &Global| {
        let own = &module[global].name;
        format!("\n  {} ({own})", demangle(own.bytes()))
    };
    let names: String = globals.iter().take(4 * LISTED).map(line).collect();
    anyhow!("`{name}` fits {} functions; give one in full, or its symbol:{names}", globals.len())
}

fn squeezed(name: &str) -> String {
    name.replace(' ', "")
}

fn without_generics(name: &str) -> String {
    let mut depth = 0u32;
    let is_outside = |&(index, letter): &(usize, char)| {
        // `<T as Trait>::method` and `operator<` keep their brackets.
        let opens = letter == '<'
            && index > 0
            && !name[..index].trim_end_matches('<').ends_with("operator");
        depth += u32::from(opens);
        let was_outside = depth == 0;
        depth = depth.saturating_sub(u32::from(letter == '>'));
        was_outside
    };
    let bare: String = name.char_indices().filter(is_outside).map(|it| it.1).collect();
    bare.trim_end_matches("::").to_owned()
}
