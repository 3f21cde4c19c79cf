//! Whether a declaration is that of the C library's function of its name.
//!
//! A prototype is written as `p(piz)`: the result, then the parameters. The types are `v`oid,
//! `p`ointer, `i`nt, `l`ong, `L`ong long, si`z`e_t, `f`loat, `d`ouble and long `D`ouble. A final `.`
//! stands for any further arguments.

use memchr::memmem;
use memssa_ir::{Module, ParamFlags, Signature, Type, TypeKind};

use super::Builtin;

impl Builtin {
    /// Whether the module's target has this function, and with this `signature`.
    pub fn is_declared_by(&self, module: &Module<'_>, signature: &Signature<'_>) -> bool {
        let (result, parameters, variadic) = self.prototype();
        let (system, types) = (system(module), module.types());
        let size_bits = module.data_layout().index_bits(0);
        let is_type = |letter, ty| match (letter, types.kind(ty)) {
            ('v', _) => ty == Type::VOID,
            ('p', TypeKind::Pointer(_)) => true,
            ('i', &TypeKind::Int(bits)) => bits == size_bits.min(32),
            ('l', &TypeKind::Int(bits)) if system == 'W' => bits == 32,
            ('l', &TypeKind::Int(bits)) => bits == size_bits.max(32),
            ('z', &TypeKind::Int(bits)) => bits == size_bits,
            ('L', TypeKind::Int(64))
            | ('f', TypeKind::Float(32))
            | ('d', TypeKind::Float(64))
            | ('D', TypeKind::Float(64..)) => true,
            _ => false,
        };
        // Such a pointer stands for a struct in the source.
        let indirect = ParamFlags::BYVAL | ParamFlags::SRET | ParamFlags::INALLOCA;
        !self.letters.contains(system)
            && is_type(result, signature.result)
            && variadic == signature.variadic
            && parameters.len() == signature.params.len()
            && parameters.chars().zip(signature.params).all(|(letter, &ty)| is_type(letter, ty))
            && signature.param_attrs.iter().all(|attrs| !attrs.flags.intersects(indirect))
    }

    /// The letters of the result and of the fixed parameters, and whether more may follow.
    pub(super) fn prototype(&self) -> (char, &'static str, bool) {
        let mut letters = self.prototype.chars();
        let result = letters.next().expect("a function of the library has a prototype");
        (result, letters.as_str().trim_matches(['(', '.', ')']), self.prototype.contains('.'))
    }
}

/// The letter by which the table knows the module's operating system.
fn system(module: &Module<'_>) -> char {
    let triple = module.triple().bytes();
    let has = |word: &str| memmem::find(&triple, word.as_bytes()).is_some();
    if has("-windows") || has("-win32") || has("-mingw") {
        'W'
    } else if has("-apple") {
        'A'
    } else {
        'O'
    }
}
