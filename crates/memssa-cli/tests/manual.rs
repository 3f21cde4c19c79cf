//! The manual names only what exists, and the README shows what the command prints.

mod common;

use std::fs;

use common::{memssa, repository, succeed};

#[test]
fn links_and_paths_lead_somewhere() {
    let docs = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "tools/README.md"].map(repository));
    let mut checked = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|it| it == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        let links =
            links.filter(|link| !link.contains("://")).map(|link| page.with_file_name(link));
        let is_path = |code: &&str| {
            ["crates/", "docs/", "examples/", "tools/"].iter().any(|top| code.starts_with(top))
        };
        let code = prose.split('`').skip(1).step_by(2).filter(is_path);
        let paths = code.filter_map(|code| code.split([' ', '*']).next()).map(repository);
        for path in links.chain(paths) {
            assert!(path.exists(), "{} names {}", page.display(), path.display());
            checked += 1;
        }
    }
    assert!(checked > 30);
}

#[test]
fn the_readme_shows_what_its_command_prints() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let between = |start, end| readme.split_once(start).unwrap().1.split_once(end).unwrap().0;
    let arguments: Vec<_> = between("cargo run --release -- ", "#").split_whitespace().collect();
    let printed = String::from_utf8(succeed(&mut memssa(&arguments), b"")).unwrap();
    assert!(printed.contains(between("```llvm\n", "```")), "{printed}");
}
