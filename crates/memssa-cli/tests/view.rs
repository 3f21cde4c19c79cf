//! `memssa view`, the other forms of `memssa print`, and the names that `--function` takes.

mod common;

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use base64::Engine;
use common::{feed, memssa, repository, succeed};
use serde_json::{Value, json};
use tempfile::TempDir;

const MARKUP: &str = "crates/memssa-cli/tests/view/markup.ll";
const SOURCE_MAP: &str = "--source-map=/built/here=crates/memssa-cli/tests/view";
const NAME: &str = "</script><img src=x onerror=\"window.injected=1\">\\N&amp;\x1b[31m";

/// Writes the page, and gives what was said on standard error.
fn view(page: &Path, options: &[&str]) -> String {
    let output = feed(memssa(&["view", MARKUP, SOURCE_MAP]).args(options).arg("-o").arg(page), b"");
    assert!(output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

/// All the data in a page.
fn unpacked(page: &Path) -> String {
    let (html, mut data) = (fs::read_to_string(page).unwrap(), String::new());
    for packet in html.split("<script type=\"application/octet-stream\">").skip(1) {
        let bytes =
            base64::engine::general_purpose::STANDARD.decode(packet.split_once('<').unwrap().0);
        flate2::read::DeflateDecoder::new(&bytes.unwrap()[..]).read_to_string(&mut data).unwrap();
    }
    data
}

#[test]
fn a_page_holds_only_the_lines_of_its_functions() {
    let folder = TempDir::new().unwrap();
    let page = folder.path().join("page.html");
    assert!(view(&page, &[]).contains("holds lines of crates/memssa-cli/tests/view/markup.c"));
    assert!(unpacked(&page).contains("i < b->len") && !unpacked(&page).contains("secret"));
    assert!(!fs::read_to_string(&page).unwrap().contains("onerror"));
    for options in [&["--function", "shapes::area(int*)"][..], &["--no-source"]] {
        assert_eq!(view(&page, options), "");
        assert!(unpacked(&page).contains("store i32 1") && !unpacked(&page).contains("b->len"));
    }
}

/// Checks the page of a function that starts on the first line of `source` and has instructions on
/// the lines marked `code`. It must hold those and the lines marked `own`, and no `secret`.
#[track_caller]
fn check_lines(source: &str) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("source"), source).unwrap();
    let code = source.lines().zip(1..).filter(|(line, _)| line.contains("code"));
    let fence = |(_, line)| format!("fence seq_cst, !dbg !DILocation(line: {line}, scope: !1)\n");
    let module = format!(
        "define void @f() !dbg !1 {{ {} ret void }}
        !0 = !DIFile(filename: \"source\", directory: \"{}\")
        !1 = distinct !DISubprogram(name: \"f\", file: !0, line: 1)",
        code.map(fence).collect::<String>(),
        folder.path().display(),
    );
    let page = folder.path().join("page.html");
    succeed(memssa(&["view", "-", "-o"]).arg(&page), module.as_bytes());
    let data = unpacked(&page);
    assert!(!data.contains("secret"), "{data}");
    for line in source.lines().filter(|line| line.contains("code") || line.contains("own")) {
        assert!(data.contains(&json!(line).to_string()), "no `{line}` in {data}");
    }
}

#[test]
fn a_page_holds_no_function_that_stands_between_the_lines_of_another() {
    check_lines("C(int n) { code; }\nbool secret() {\nsecret;\n}\nint secret;\nint a = code;");
    check_lines("C()\n: own(1) {\nown;\ncode;\n}\nGETTER(secret)\nint a = code;");
    check_lines("struct C {\nint secret()\n{\nsecret;\n}\nint a = code;\n};");
    check_lines("void f() {\nown;\ncode([] {\nsecret;\n}, code);\nown;\n} // code");
    check_lines(
        "fn f<'a>() {\nown;\nfn secret() {\n'}'; \"\\\"}\"; /* } */ // }\nsecret\n}\ncode\n}",
    );
    check_lines("void f() {\nif (g([] {\nsecret;\n})) h = [] {\nif (secret) {\n}\n};\ncode;\n}");
    check_lines("subroutine f(a)\nsecret\ncode");
}

#[test]
fn a_page_holds_the_lines_of_a_function_that_have_no_instructions() {
    check_lines("void f() {\nif (code) {\nown;\n}\nfor (;;) { own; }\ncode;\n}");
    check_lines(
        "int f(int a,\nint own)\n{\nif (own) {\ncode;\n} else { // own\nown;\ncode;\n}\n} // code",
    );
}

#[test]
fn a_label_that_starts_with_a_space_is_not_indented_like_an_instruction() {
    let folder = TempDir::new().unwrap();
    let page = folder.path().join("page.html");
    succeed(memssa(&["view", "-", "-o"]).arg(&page), br#"define void @f() { " top": ret void }"#);
    assert!(unpacked(&page).contains(r#""rows":[["top:","#), "{}", unpacked(&page));
}

#[test]
fn a_page_never_replaces_its_input() {
    let folder = TempDir::new().unwrap();
    let input = folder.path().join("input.ll");
    fs::copy(repository(MARKUP), &input).unwrap();
    let output =
        feed(memssa(&["view"]).arg(&input).arg("-o").arg(folder.path().join("./input.ll")), b"");
    assert!(!output.status.success());
    assert_eq!(fs::read(input).unwrap(), fs::read(repository(MARKUP)).unwrap());
}

#[test]
fn a_page_grows_in_step_with_a_switch_that_each_case_quotes() {
    let size = |count: usize| {
        let labels: String = (0..count).map(|n| format!("i32 {n}, label %case{n}\n")).collect();
        let case = |n| format!("case{n}: store i32 {n}, ptr %p\n br label %next\n");
        let module = format!(
            "define void @f(ptr noalias %p) {{
            entry: br label %next
            next: %op = call i32 @read() memory(none)
              switch i32 %op, label %done [{labels}]
            {} done: ret void }}
            declare i32 @read()",
            (0..count).map(case).collect::<String>(),
        );
        let folder = TempDir::new().unwrap();
        let page = folder.path().join("page.html");
        succeed(memssa(&["view", "-", "-o"]).arg(&page), module.as_bytes());
        let data = unpacked(&page);
        assert!(data.matches("switch i32 %op").count() > count);
        data.len()
    };
    assert!(size(200) < 12 * size(20));
}

#[test]
#[ignore = "needs chromium, firefox-esr, LLVM, and `npm ci`"]
fn a_page_works_in_a_browser() {
    let mut node = Command::new("node");
    node.arg(repository("crates/memssa-cli/tests/view/browser.mjs"));
    let output = feed(node.env("MEMSSA", env!("CARGO_BIN_EXE_memssa")), b"");
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&said));
}

#[test]
fn json_has_the_graph_and_its_answers() {
    let output = succeed(&mut memssa(&["print", MARKUP, "--format", "json", "--walker"]), b"");
    let report: Value = serde_json::from_slice(&output).unwrap();
    let function = &report["functions"][0];
    assert_eq!((&report["version"], &function["name"]), (&json!(1), &json!(NAME)));
    assert_eq!(
        function["blocks"][1],
        json!({"label": "<i>\"{|}\\", "successors": [1, 2], "loop_depth": 1})
    );
    assert_eq!(
        function["accesses"][1]["incoming"],
        json!([{"block": 0, "access": 0}, {"block": 1, "access": 2}])
    );
    let frame = json!({"file": "/built/here/markup.c", "line": 5, "column": 16, "function": "<script>shout"});
    let store = json!({
        "kind": "def", "number": 1, "block": 1, "defining": 1, "clobber": 1, "incoming": [],
        "instruction": "store i8 0, ptr %slot", "frames": [frame],
    });
    assert_eq!(function["accesses"][2], store);
    assert_eq!(report["functions"][2]["demangled"], "shapes::area(int*)");
}

#[test]
fn every_json_field_is_documented() {
    let page = fs::read_to_string(repository("docs/json.md")).unwrap();
    let reports = [["print", MARKUP], ["why", MARKUP], ["scop", "examples/row_sums.ll"]]
        .map(|it| succeed(memssa(&it).arg("--format=json"), b""));
    let mut pending: Vec<Value> =
        reports.iter().map(|it| serde_json::from_slice(it).unwrap()).collect();
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => {
                fields.keys().for_each(|key| assert!(page.contains(&format!("`{key}`")), "{key}"));
                pending.extend(fields.into_iter().map(|field| field.1));
            }
            _ => {}
        }
    }
}

#[test]
#[ignore = "needs graphviz"]
fn graphviz_draws_names_as_text() {
    let dot = succeed(&mut memssa(&["print", MARKUP, "--format", "dot"]), b"");
    let output = feed(Command::new("dot").arg("-Tsvg"), &dot);
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let picture = String::from_utf8(output.stdout).unwrap();
    for text in [r"&gt;\N&amp;amp;", r"&lt;i&gt;&quot;{|}\:", "MemoryUse(1)", "shapes::area(int*)"]
    {
        assert!(picture.contains(text), "{text} is not in {picture}");
    }
}

#[test]
fn functions_are_found_by_any_name() {
    let module = b"define void @_ZN2ns3BoxIiE4sizeEv() { ret void }
        define void @_ZN4core3fmt5write17h0123456789abcdefE() { ret void }
        define void @_RNvCs1234_5paint4fill() { ret void }
        define void @_Z4areai() { ret void }
        define void @_Z4aread() { ret void }
        define void @write() { ret void }";
    let find = |name| {
        let output = feed(&mut memssa(&["print", "-", "--function", name]), module);
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let found = [
        ("ns::Box<int>::size()", "_ZN2ns"),
        ("Box::size", "_ZN2ns"),
        ("fmt::write", "_ZN4core"),
        ("write", "write"),
        ("paint::fill", "_RNv"),
        ("area(double)", "_Z4aread"),
        ("@_Z4areai", "_Z4areai"),
    ];
    for (name, symbol) in found {
        assert!(
            find(name).starts_with(&format!("MemorySSA for function: {symbol}")),
            "{}",
            find(name)
        );
    }
    assert!(find("area").ends_with("\n  area(int) (_Z4areai)\n  area(double) (_Z4aread)\n"));
    assert!(find("Box::szie").ends_with("similar names:\n  ns::Box<int>::size\n"));
}

#[test]
fn a_profile_puts_the_hottest_function_first_and_shows_its_share() {
    let folder = TempDir::new().unwrap();
    let (page, profile) = (folder.path().join("page.html"), folder.path().join("callgrind.out"));
    fs::write(&profile, "events: Ir\nfl=other.c\nfn=shapes::area(int*)\n1 30\nfn=main\n2 10\n")
        .unwrap();
    view(&page, &["--profile", profile.to_str().unwrap()]);
    let data = unpacked(&page);
    let first = data.split_once("\"functions\":[").unwrap().1.split_once('}').unwrap().0;
    assert!(first.contains("shapes::area") && first.contains("\"share\":\"75.0%\""), "{first}");
    assert!(data.contains("% of the profile"));
}
