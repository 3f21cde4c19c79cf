//! Sets the table of the C library beside the attributes that LLVM infers for the same functions.

use std::io::Write;
use std::process::{Command, Stdio};

use memssa_ir::{FnFlags, MemoryKind, Module, ParamFlags};

use super::{Builtin, LIBRARY, Parameter, Reach};

const FLAGS: [(&str, FnFlags); 5] = [
    ("nounwind", FnFlags::NOUNWIND),
    ("willreturn", FnFlags::WILLRETURN),
    ("nosync", FnFlags::NOSYNC),
    ("nofree", FnFlags::NOFREE),
    ("nocallback", FnFlags::NOCALLBACK),
];

/// A module that declares `builtin` for a 64-bit system that has it, after LLVM's inference.
fn inferred(builtin: &Builtin) -> Vec<u8> {
    let spell = |letter| match letter {
        'v' => "void",
        'p' => "ptr",
        'i' => "i32",
        'f' => "float",
        'd' => "double",
        'D' => "x86_fp80",
        _ => "i64",
    };
    let (result, parameters, variadic) = builtin.prototype();
    let parameters: Vec<_> =
        parameters.chars().map(spell).chain(variadic.then_some("...")).collect();
    let system = if builtin.letters.contains('O') { "apple-macosx14" } else { "unknown-linux-gnu" };
    let source = format!(
        "target triple = \"x86_64-{system}\"
        declare {} @{}({})
        !llvm.module.flags = !{{!0}}
        !0 = !{{i32 1, !\"wchar_size\", i32 4}}",
        spell(result),
        builtin.name,
        parameters.join(", ")
    );
    let mut opt = Command::new("opt-22");
    opt.args(["-S", "-passes=inferattrs"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut opt = opt.spawn().unwrap();
    opt.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = opt.wait_with_output().unwrap();
    assert!(output.status.success(), "{source}");
    output.stdout
}

/// The kinds of claim in which `builtin` goes beyond LLVM.
fn further_claims(builtin: &Builtin) -> Vec<&'static str> {
    let text = inferred(builtin);
    let module = Module::read(&text).unwrap();
    let function = module.find_global(builtin.name.as_bytes()).unwrap();
    let (attrs, signature) = (module[function].attrs, module.signature(function).unwrap());
    assert!(builtin.is_declared_by(&module, &signature), "{}", builtin.name);
    assert_eq!(builtin.parameters.len(), signature.params.len(), "{}", builtin.name);

    let mut claims = Vec::new();
    let mut claim = |name, is_further: bool| claims.extend(is_further.then_some(name));
    let mut flags = builtin.flags - attrs.flags;
    for (name, flag) in FLAGS {
        claim(name, flags.contains(flag));
        flags -= flag;
    }
    assert!(flags.is_empty(), "{}", builtin.name);
    claim(
        "fresh",
        builtin.allocates && !signature.result_attrs.flags.contains(ParamFlags::NOALIAS),
    );
    let omits = |kind| !builtin.memory.on(kind).contains(attrs.memory.on(kind));
    let kinds = [MemoryKind::Inaccessible, MemoryKind::Errno, MemoryKind::Other];
    claim("memory", kinds.into_iter().any(omits));
    claim("memory", signature.variadic && omits(MemoryKind::Argument));
    for (position, ours) in builtin.parameters.iter().enumerate() {
        if !module.types().is_pointer(signature.params[position]) {
            continue;
        }
        let theirs = Parameter::UNKNOWN.with(&signature.param_attrs[position]);
        let our_access = ours.access & builtin.memory.on(MemoryKind::Argument);
        claim(
            "access",
            !our_access.contains(theirs.access & attrs.memory.on(MemoryKind::Argument)),
        );
        claim("captures", !ours.captures.other.contains(theirs.captures.other));
        claim("result", ours.holds_result || ours.returned && !theirs.returned);
        claim("extent", ours.reach != Reach::Anywhere);
    }
    claims
}

/// The claims that `reason` supports, as the head of the table defines it.
fn supported_by(reason: &str) -> Vec<&'static str> {
    let head = format!("# {reason} (");
    let line = LIBRARY.lines().find_map(|line| line.strip_prefix(&head));
    let (claims, _) = line.and_then(|line| line.split_once(')')).expect("the reason is defined");
    claims.split(' ').collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_claim_beyond_llvms_has_a_reason() {
    let mut faults = Vec::new();
    for line in LIBRARY.lines().filter(|line| !line.starts_with('#')) {
        let builtin = Builtin::parse(line).unwrap();
        let (name, mut claims) = (builtin.name, further_claims(&builtin));
        for reason in line.split_once(" ; ").iter().flat_map(|it| it.1.split(' ')) {
            let (supported, before) = (supported_by(reason), claims.len());
            claims.retain(|claim| !supported.contains(claim));
            faults.extend((claims.len() == before).then(|| format!("{name} needs no `{reason}`")));
        }
        faults.extend((!claims.is_empty()).then(|| format!("{name} has no reason for {claims:?}")));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
