//! Compiles the C++ that registers the pass.

fn main() {
    println!("cargo::rerun-if-changed=src/pass.cpp");
    #[cfg(feature = "pass")]
    {
        let mut build = cc::Build::new();
        build.cpp(true).std("c++17").file("src/pass.cpp").debug(false);
        build.flags(["-fno-exceptions", "-fno-rtti", "-isystem", &llvm_config("--includedir")]);
        build.compile("memssa_pass");

        // No compiler loads the tests and examples, so they link LLVM themselves.
        let folder = llvm_config("--libdir");
        for kind in ["tests", "examples"] {
            println!("cargo::rustc-link-arg-{kind}=-Wl,-L{folder},-rpath,{folder},-lLLVM-22");
        }
    }
}

/// Asks the `llvm-config` of LLVM 22, which is looked for as llvm-sys does.
#[cfg(feature = "pass")]
fn llvm_config(option: &str) -> String {
    let ask = |program: &str, option| {
        let output = std::process::Command::new(program).arg(option).output().ok()?;
        Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
    };
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    let programs = match std::env::var("LLVM_SYS_221_PREFIX") {
        Ok(prefix) => vec![format!("{prefix}/bin/llvm-config")],
        Err(_) => vec!["llvm-config-22".to_owned(), "llvm-config".to_owned()],
    };
    let is_22 =
        |program: &&String| ask(program, "--version").is_some_and(|it| it.starts_with("22."));
    let answer = programs.iter().find(is_22).and_then(|program| ask(program, option));
    answer.expect("LLVM 22 is not found: install it, or set LLVM_SYS_221_PREFIX to its folder")
}
