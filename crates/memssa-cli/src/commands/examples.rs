//! The examples that end each command's `--help`.

pub const PRINT: &str = "\
Examples:
  memssa print module.ll
  clang -O2 -S -emit-llvm -o - main.c | memssa print - --walker --function main
  memssa print module.ll --function main --format dot | dot -Tsvg > main.svg";

pub const OPT: &str = "\
Examples:
  memssa opt module.ll -o optimised.ll
  memssa opt module.ll --passes loads,dse --verify-each | llc -o module.s";

pub const WHY: &str = "\
With no place, it surveys the loads and stores that stay in loops though their address is constant,
and the large copies of local variables.

Examples:
  clang -O2 -g -S -emit-llvm scale.c && memssa why scale.ll
  memssa why Cargo.toml --profile callgrind.out
  memssa why build/ --at src/scale.c:12
  memssa why scale.ll --function scale --value %7";

pub const VIEW: &str = "\
Examples:
  clang -O2 -g -S -emit-llvm scale.c && memssa view scale.ll -o scale.html
  memssa view module.ll --function main --no-source -o main.html";

pub const VERIFY: &str = "\
Examples:
  memssa verify module.ll
  memssa verify huge.ll --cheap";

pub const STATS: &str = "\
Examples:
  memssa stats module.ll
  memssa stats module.ll --aa no-tbaa";

pub const SCOP: &str = "\
Examples:
  clang -O1 -g -S -emit-llvm gemm.c && memssa scop gemm.ll
  memssa scop gemm.ll --function gemm --steps optree,simplify --format json";

pub const COMPLETIONS: &str = "\
Examples:
  memssa completions bash > ~/.local/share/bash-completion/completions/memssa
  memssa completions fish > ~/.config/fish/completions/memssa.fish
  memssa completions zsh > ~/.zfunc/_memssa    # a folder on $fpath";

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use crate::Cli;

    #[test]
    fn each_command_has_examples_that_it_accepts() {
        let cli = Cli::command();
        for command in cli.get_subcommands().chain([&cli]) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let calls = help.split(['\n', '|', '&', '>']).map(str::trim);
            let calls: Vec<_> = calls.filter(|call| call.starts_with("memssa ")).collect();
            assert!(calls.iter().any(|call| call.contains(command.get_name())), "{command}");
            for call in calls {
                assert!(Cli::try_parse_from(call.split_whitespace()).is_ok(), "{call}");
            }
        }
    }
}
