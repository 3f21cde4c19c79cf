//! The folders of a crate are layers: no chain of imports leads from one to another and back.
//!
//! The chain may pass through the files beside the folders. Those files may import each other,
//! since they often hold the methods of one type.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use common::repository;

/// The top-level modules that each one names.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// The words and punctuation of some Rust, without its comments.
fn tokens(text: &str) -> Vec<&str> {
    let is_mark = |it: char| !it.is_alphanumeric() && it != '_';
    let code = text.lines().filter_map(|line| line.split("//").next());
    let pieces = code.flat_map(|line| line.split_inclusive(is_mark)).flat_map(|piece| {
        let word = piece.trim_end_matches(is_mark);
        [word, piece[word.len()..].trim()]
    });
    pieces.filter(|token| !token.is_empty()).collect()
}

/// The first name of each path that starts at the crate root, in a module `depth` levels below it.
fn names_from_root<'t>(tokens: &[&'t str], depth: usize) -> Vec<&'t str> {
    let starts = [vec!["crate", ":", ":"], ["super", ":", ":"].repeat(depth)];
    let mut names = Vec::new();
    for at in 0..tokens.len() {
        let Some(rest) = starts.iter().find_map(|it| tokens[at..].strip_prefix(&it[..])) else {
            continue;
        };
        names.push(rest[0]);
        let mut nesting = 0;
        for pair in rest.windows(2) {
            nesting += i32::from(pair[0] == "{") - i32::from(pair[0] == "}");
            match (nesting, pair[0]) {
                (0, _) => break,
                (1, "{" | ",") => names.push(pair[1]),
                _ => {}
            }
        }
    }
    names
}

/// `files` are the paths below `src`, without `.rs`, and their texts.
fn imports(files: &[(String, String)]) -> Imports {
    let is_root = |path: &str| matches!(path, "lib" | "main");
    // A name that the root re-exports stands for the module that it comes from.
    let mut modules = BTreeMap::new();
    for (_, text) in files.iter().filter(|(path, _)| is_root(path)) {
        for statement in tokens(text).split(|&token| token == ";") {
            let mut path = statement.iter().skip_while(|&&token| token != "use").skip(1);
            let module = path.find(|token| !matches!(**token, "crate" | "self" | ":")).copied();
            let names = path.filter(|name| name.starts_with(char::is_alphabetic));
            modules.extend(names.filter_map(|&name| Some((name, module?))));
        }
    }
    let top = |path: &'_ str| path.split('/').next().unwrap().to_owned();
    let mut imports: Imports = files.iter().map(|(path, _)| (top(path), [].into())).collect();
    for (path, text) in files.iter().filter(|(path, _)| !is_root(path)) {
        let depth = path.trim_end_matches("/mod").split('/').count();
        // Unit tests may use the whole crate.
        let is_test = path.split('/').any(|part| part == "tests");
        let code = text.split("#[cfg(test)]\nmod tests {").next().filter(|_| !is_test);
        for name in names_from_root(&tokens(code.unwrap_or_default()), depth) {
            let module = if imports.contains_key(name) { Some(&name) } else { modules.get(name) };
            imports.entry(top(path)).or_default().extend(module.map(|&it| it.to_owned()));
        }
    }
    imports
}

/// A shortest chain of imports from `start` to each module that it reaches.
fn chains<'i>(imports: &'i Imports, start: &'i str) -> BTreeMap<&'i str, String> {
    let mut chains = BTreeMap::from([(start, start.to_owned())]);
    let mut queue = std::collections::VecDeque::from([start]);
    while let Some(from) = queue.pop_front() {
        for to in imports.get(from).into_iter().flatten() {
            if !chains.contains_key(to.as_str()) {
                chains.insert(to, format!("{} -> {to}", chains[from]));
                queue.push_back(to);
            }
        }
    }
    chains
}

fn circles(files: &[(String, String)]) -> Vec<String> {
    let imports = imports(files);
    let folders = files.iter().filter_map(|(path, _)| Some(path.split_once('/')?.0));
    let reach: BTreeMap<_, _> = folders.map(|it| (it, chains(&imports, it))).collect();
    let pairs = reach.keys().flat_map(|first| reach.keys().map(move |second| (first, second)));
    let circle = |(first, second): (&&str, &&str)| {
        Some(format!("{} and {}", reach[first].get(second)?, reach[second].get(first)?))
    };
    pairs.filter(|(first, second)| first < second).filter_map(circle).collect()
}

#[test]
fn no_circle_of_imports_joins_two_folders() {
    let mut found = Vec::new();
    for source in entries(&repository("crates")).map(|it| it.join("src")).filter(|it| it.exists()) {
        let (mut pending, mut files) = (vec![source.clone()], Vec::new());
        while let Some(path) = pending.pop() {
            let name = path.strip_prefix(&source).unwrap().to_string_lossy().replace('\\', "/");
            if path.is_dir() {
                pending.extend(entries(&path));
            } else if let Some(module) = name.strip_suffix(".rs") {
                files.push((module.to_owned(), fs::read_to_string(&path).unwrap()));
            }
        }
        // The one exception: a `Module` decodes its parts on demand, so it owns tables of the
        // readers and the writer, which all name it.
        if source.ends_with("memssa-ir/src") {
            files.retain(|(path, _)| path != "module");
        }
        found.extend(circles(&files).iter().map(|it| format!("{}: {it}", source.display())));
    }
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn each_way_to_name_a_module_counts() {
    let has_circle = |text: &str| {
        let files = [
            ("lib", "pub use a::{A, Other};"),
            ("a/mod", "use crate::b::B;"),
            ("b/inner", text),
            ("between", "use super::a::A;"),
        ];
        !circles(&files.map(|(path, text)| (path.to_owned(), text.to_owned()))).is_empty()
    };
    for text in [
        "use crate::a::A;",
        "use crate::{b::{x, y}, a};",
        "fn f(_: crate::Other) {}",
        "use super::super::a::A;",
        "use crate::between::C;",
    ] {
        assert!(has_circle(text), "{text}");
    }
    for text in ["use super::a;", "use crate::b::{x, a};", "/// See [`crate::A`]."] {
        assert!(!has_circle(text), "{text}");
    }
}
