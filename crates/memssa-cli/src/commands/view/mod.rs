//! `memssa view`: one HTML file that works offline.
//!
//! Each function is JSON, deflated and in base 64. So the page opens without decoding any but the
//! one that it shows, and nothing from the input is ever parsed as markup.

mod excerpts;
mod extent;
mod sheet;

use std::cmp::Reverse;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use base64::Engine;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use memssa_llvm::{Answers, Listing};
use memssa_why::Study;
use same_file::Handle;
use serde::Serialize;

use self::sheet::{Entry, Sheet};
use crate::diagnostic::{inform, warn};
use crate::input::Input;
use crate::profile;
use crate::program::{Options, Program};
use crate::sources::{self, Sources};

const TEMPLATE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPTS: [&str; 10] = [
    concat!("/* dagre\n", include_str!("page/vendor/dagre.LICENSE"), "*/"),
    include_str!("page/vendor/dagre.min.js"),
    include_str!("page/widgets.js"),
    include_str!("page/names.js"),
    include_str!("page/model.js"),
    include_str!("page/functions.js"),
    include_str!("page/graph.js"),
    include_str!("page/details.js"),
    include_str!("page/panes.js"),
    include_str!("page/main.js"),
];

#[derive(clap::Args)]
pub struct Args {
    /// LLVM IR, as text, bitcode or an archive of bitcode; `-` is standard input
    file: PathBuf,
    /// The page to write; `-` is standard output
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,
    /// Read no source files, and embed no source lines
    #[arg(long)]
    no_source: bool,
    #[command(flatten)]
    profile: profile::Options,
    #[command(flatten)]
    sources: sources::Options,
    #[command(flatten)]
    options: Options,
}

/// What the page needs before it shows a function.
#[derive(Serialize)]
struct Index {
    title: String,
    functions: Vec<Entry>,
    read: Vec<String>,
    problems: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(!overwrites_input(args), "{} is the input", args.output.display());
    let input = Input::open(&args.file)?;
    let (profile, mut is_profiled) = (args.profile.read()?, false);
    let sources = Sources::new(&args.sources);
    let (mut sheets, mut unoptimised) = (Vec::new(), None);
    for unit in input.units_with(args.options.function.as_deref())? {
        let module = unit.module()?;
        let mut program = Program::read(&unit, &module, &args.options)?;
        program.summarise();
        let study = Study::new(&program.context, &program.functions).with_profile(profile.as_ref());
        is_profiled |= profile.as_ref().is_some_and(|it| profile::covers(it, &module));
        let own = program.workers.try_map(
            program.selected(),
            || (study.explainer(), Listing::new(Answers::All), Packer::new()),
            |(explainer, listing, packer), function| {
                let host = program.context.host(function);
                let (entry, mut sheet) = Sheet::new(&host, function, listing, explainer, &sources);
                if !args.no_source {
                    sheet.source = excerpts::of(function, explainer, &sources);
                }
                Ok((entry, packer.pack(&sheet)?))
            },
        )?;
        sheets.extend(own);
        if !study.is_optimised() {
            unoptimised.get_or_insert_with(|| unit.name().to_owned());
        }
    }
    sheets.sort_by_key(|(entry, _)| Reverse(entry.share));
    let (functions, sheets): (_, Vec<_>) = sheets.into_iter().unzip();
    let mut problems = sources.problems();
    problems.extend(
        unoptimised
            .map(|name| format!("{name} is not optimised, so most of its loads would go anyway")),
    );
    problems.extend(profile.and_then(|it| args.profile.warning(&it, is_profiled)));
    let title = args.file.file_name().unwrap_or_default().to_string_lossy().into();
    let index = Index { title, functions, read: sources.read(), problems };

    let (head, tail) = TEMPLATE.split_once("<!-- contents -->").expect("the page has the mark");
    let packed_index = Packer::new().pack(&index)?;
    crate::destination::write(&args.output, |out| {
        write!(out, "{head}<style>{STYLE}</style>\n{packed_index}")?;
        sheets.iter().try_for_each(|sheet| out.write_all(sheet.as_bytes()))?;
        SCRIPTS.iter().try_for_each(|script| writeln!(out, "<script>{script}</script>"))?;
        out.write_all(tail.as_bytes())
    })?;
    index.problems.iter().for_each(|problem| warn(problem));
    index.read.iter().for_each(|file| inform(&format!("the page holds lines of {file}")));
    Ok(())
}

fn overwrites_input(args: &Args) -> bool {
    // Opening a pipe to compare it could block.
    let file = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let input = if args.file == Path::new("-") { Handle::stdin().ok() } else { file(&args.file) };
    input.is_some() && input == file(&args.output)
}

/// Turns data into an element of the page. Its buffers take longer to make than a small function.
struct Packer {
    json: Vec<u8>,
    encoder: DeflateEncoder<Vec<u8>>,
}

impl Packer {
    fn new() -> Self {
        Self { json: Vec::new(), encoder: DeflateEncoder::new(Vec::new(), Compression::new(2)) }
    }

    fn pack(&mut self, data: &impl Serialize) -> Result<String> {
        self.json.clear();
        serde_json::to_writer(&mut self.json, data)?;
        self.encoder.write_all(&self.json)?;
        let text =
            base64::engine::general_purpose::STANDARD.encode(self.encoder.reset(Vec::new())?);
        Ok(format!("<script type=\"application/octet-stream\">{text}</script>\n"))
    }
}
