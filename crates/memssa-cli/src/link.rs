//! Summaries across several files, each of which is in memory only while it is looked at.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use memssa::Summariser;
use memssa_ir::Module;
use memssa_llvm::{Context, Link, Part, Rules};

use crate::input::{Fingerprint, Input, Unit};
use crate::workers::Workers;

/// Some modules with their summaries solved together.
pub struct Linked {
    link: Link,
    /// By contents, so a module that is given twice counts once, and one that has changed is not found.
    parts: HashMap<Fingerprint, Part>,
}

/// Where a link gets some modules.
pub enum Member<'i> {
    Open(&'i Input),
    /// A file that must be readable.
    File(&'i Path),
    /// A file whose faults are reported when it is analysed itself.
    Optional(&'i Path),
}

impl Member<'_> {
    fn each_module(
        &self,
        mut each: impl FnMut(&Unit<'_>, &Module<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut read =
            |input: &Input| input.units()?.iter().try_for_each(|unit| each(unit, &unit.module()?));
        match *self {
            Self::Open(input) => read(input),
            Self::File(path) => {
                let is_stream = path == Path::new("-") || path.exists() && !path.is_file();
                ensure!(
                    !is_stream,
                    "--with needs a file or a folder, and {} is neither",
                    path.display()
                );
                read(&Input::open(path)?)
            }
            Self::Optional(path) => {
                if path != Path::new("-")
                    && path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0)
                {
                    _ = Input::open(path).and_then(|input| read(&input));
                }
                Ok(())
            }
        }
    }
}

impl Linked {
    pub fn new(members: &[Member<'_>], rules: Rules, workers: Workers) -> Result<Self> {
        let (mut link, mut parts, mut owners) = (Link::new(rules), HashMap::new(), Vec::new());
        for member in members {
            let count = parts.len();
            member.each_module(|unit, module| {
                parts.entry(unit.fingerprint()).or_insert_with(|| link.add(module));
                Ok(())
            })?;
            owners.extend((parts.len() > count).then_some(member));
        }
        let mut linked = Self { link, parts };
        let symbols = workers.try_map(&owners, Summariser::default, |summariser, member| {
            let mut symbols = Vec::new();
            member.each_module(|unit, module| {
                let changed = || format!("{} changed while it was being read", unit.name());
                let (context, mut reader) =
                    (linked.context(unit, module).with_context(changed)?, module.reader());
                let facts = module.definitions().map(|global| {
                    let function = reader.read(global).map_err(|error| unit.error(&error))?;
                    Ok(context.host(&function).facts(summariser))
                });
                symbols.extend(context.symbols(facts.collect::<Result<_>>()?));
                Ok(())
            })?;
            Ok(symbols)
        })?;
        linked.link.solve(symbols.into_iter().flatten());
        Ok(linked)
    }

    /// The context of `module`, which was read from `unit`, if that is among the members.
    pub fn context<'m, 'a>(
        &self,
        unit: &Unit<'_>,
        module: &'m Module<'a>,
    ) -> Option<Context<'m, 'a>> {
        Some(self.link.context(*self.parts.get(&unit.fingerprint())?, module))
    }
}

/// The files among `paths`, and the IR files below the folders among them.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let before = files.len();
        for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
            let file =
                entry.with_context(|| format!("cannot search {}", path.display()))?.into_path();
            if file.extension().is_some_and(|it| it == "ll" || it == "bc") && file.is_file() {
                files.push(file);
            }
        }
        ensure!(files.len() > before, "{} holds no .ll or .bc file", path.display());
    }
    Ok(files)
}
