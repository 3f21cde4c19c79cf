//! Writing a result so that a failure or a kill leaves the old file as it was.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Write};
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cap_tempfile::cap_std::fs::{Dir, Permissions};
use cap_tempfile::{TempFile, ambient_authority};
#[cfg(unix)]
use nix::sys::signal::{SigSet, SigmaskHow};

/// As many links in a row as Linux follows.
const MAX_LINKS: usize = 40;

/// Lets `fill` write the file at `path`, or standard output for `-`.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    crate::progress::end();
    if path == Path::new("-") {
        return buffered(io::stdout().lock(), fill).context("cannot write to standard output");
    }
    write_file(path, fill).with_context(|| format!("cannot write {}", path.display()))
}

fn write_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let old = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        old => Some(old?),
    };
    // A link stays a link, and the file that it leads to is written.
    let mut target = path::absolute(path)?;
    for step in links(target.clone()) {
        #[cfg(unix)]
        if let Some(stream) = descriptor(&step) {
            return Ok(buffered(stream?, fill)?);
        }
        target = step;
    }
    match &old {
        Some(old) if !old.is_file() => return Ok(buffered(File::create(path)?, fill)?),
        Some(old) => check_writable(&target, old)?,
        None => ensure!(!target.to_string_lossy().ends_with(path::is_separator), "no such folder"),
    }
    let (folder, name) = target.parent().zip(target.file_name()).context("no such folder")?;
    let folder = Dir::open_ambient_dir(folder, ambient_authority())?;
    let mut new = TempFile::new(&folder).context("cannot create a file in its folder")?;
    if let Some(old) = &old {
        #[cfg(unix)]
        fchown(new.as_file(), Some(old.uid()), Some(old.gid()))
            .context("cannot keep its owner and group")?;
        new.as_file().set_permissions(Permissions::from_std(old.permissions()))?;
    }
    buffered(&mut new, fill)?;
    rename(new, name)?;
    #[cfg(unix)]
    if old.is_some_and(|old| old.nlink() > 1) {
        let name = path.display();
        crate::diagnostic::warn(&format!("other hard links to {name} keep the old contents"));
    }
    Ok(())
}

/// The new file has a temporary name for a moment, so signals wait until it has the final one.
fn rename(new: TempFile<'_>, name: &OsStr) -> io::Result<()> {
    #[cfg(unix)]
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let outcome = new.replace(name);
    #[cfg(unix)]
    mask.thread_set_mask()?;
    outcome
}

/// `path`, and each path that symbolic links lead to from there. The last need not exist.
fn links(path: PathBuf) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path), follow).take(MAX_LINKS + 1)
}

/// The open file that a path such as `/dev/fd/1` stands for. Others may write to it too.
#[cfg(unix)]
fn descriptor(path: &Path) -> Option<io::Result<File>> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let folder = fs::canonicalize(path.parent()?).ok()?;
    let is_own = |own| fs::canonicalize(own).is_ok_and(|own| own == folder);
    if !["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"].into_iter().any(is_own) {
        let is_of_a_process = folder.starts_with("/proc") && folder.ends_with("fd");
        return is_of_a_process.then(|| File::options().append(true).open(path));
    }
    // Opening the path anew would not share the position in the file, but a duplicate does.
    Some(fs::symlink_metadata(path).and_then(|_| {
        // SAFETY: the descriptor is open, as its path exists, and no other thread uses files now.
        #[allow(unsafe_code)]
        let open = unsafe { std::os::fd::BorrowedFd::borrow_raw(number) };
        open.try_clone_to_owned().map(File::from)
    }))
}

/// Renaming over a file asks only for permission to write its folder.
fn check_writable(path: &Path, metadata: &Metadata) -> Result<()> {
    File::options().write(true).open(path)?;
    ensure!(!metadata.permissions().readonly(), "Permission denied: the file is read-only");
    Ok(())
}

fn buffered(
    out: impl Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    fill(&mut out)?;
    out.flush()
}
