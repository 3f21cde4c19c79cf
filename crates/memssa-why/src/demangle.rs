//! Symbols as their authors spell them.

use cpp_demangle::{DemangleOptions, Symbol};

/// The Rust or C++ name behind `symbol`, with its parameters. Any other symbol is its own name.
pub fn demangle(symbol: &[u8]) -> String {
    spell(symbol, DemangleOptions::new().no_return_type())
}

/// The same, without the parameters.
pub fn short_name(symbol: &[u8]) -> String {
    spell(symbol, DemangleOptions::new().no_return_type().no_params())
}

fn spell(symbol: &[u8], options: DemangleOptions) -> String {
    let text = String::from_utf8_lossy(symbol);
    if let Ok(rust) = rustc_demangle::try_demangle(&text) {
        return format!("{rust:#}");
    }
    // Without this test a C function called `i` would be the type `int`.
    let mangled = text.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten();
    mangled.and_then(|it| it.demangle_with_options(&options).ok()).unwrap_or_else(|| text.into())
}
