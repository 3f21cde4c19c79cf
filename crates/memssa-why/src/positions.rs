//! Source positions and inlining chains, from debug information. Line tables are enough.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::iter::successors;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;
use memssa_ir::{Function, Inst, Metadata, MetadataKind, Module, Node, NodeData};

use crate::demangle::short_name;

/// Chains of scopes and of inlined calls end here, since malformed ones may not end at all.
const MAX_CHAIN: usize = 1024;

/// Parts of the paths of standard libraries.
const SYSTEM: [&str; 7] = [
    "/usr/include/",
    "/include/c++/",
    "/lib/clang/",
    "/rustc/",
    "/rust/deps/",
    "/rustlib/src/",
    ".sdk/",
];
/// Parts of the paths of other people's code.
const FETCHED: [&str; 3] = ["/.cargo/registry/", "/.cargo/git/", "/usr/local/include/"];

/// A digest of a source file as it was compiled, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Checksum {
    /// MD5.
    Md5(String),
    /// SHA-1.
    Sha1(String),
    /// SHA-256.
    Sha256(String),
}

/// A file that debug information names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    /// Where it was when it was compiled.
    pub path: PathBuf,
    /// What the compiler called it, which may be a relative path.
    pub name: String,
    /// What it held, if the compiler says.
    pub checksum: Option<Checksum>,
    /// 0 for the user's own code, 1 for a dependency and 2 for a standard library.
    pub(crate) distance: u8,
}

#[cfg(feature = "serde")]
impl serde::Serialize for SourceFile {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.path.display())
    }
}

/// One link of an inlining chain. Frames are equal if their positions are.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Frame {
    /// The file.
    pub file: Arc<SourceFile>,
    /// From 1.
    pub line: u32,
    /// From 1, or 0 if it is not known.
    pub column: u32,
    /// The function that this code was written in.
    pub function: Arc<str>,
    /// The line on which that function starts, or 0 if it is in another file.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub function_line: u32,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) subprogram: Node,
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        (self.line, self.column) == (other.line, other.column) && self.file.path == other.file.path
    }
}

impl Eq for Frame {}

impl Hash for Frame {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.line, self.column).hash(state);
    }
}

/// The notes on a loop.
#[derive(Clone, Copy, Debug, Default)]
pub struct LoopHints {
    /// The location at which it starts.
    pub start: Option<Node>,
    /// The vectoriser has made it, as the vector loop or as the scalar one beside that.
    pub is_vectorised: bool,
    /// A pragma says how to vectorise it, or not to.
    pub has_vector_width: bool,
    /// It is not to be unrolled. Unrolling marks its remainder so, and a flag or a pragma every copy.
    pub is_kept_rolled: bool,
}

/// The index of the innermost frame among those nearest to the user.
pub(crate) fn lead(frames: &[Frame]) -> usize {
    (0..frames.len()).min_by_key(|&index| frames[index].file.distance).unwrap_or(0)
}

pub(crate) fn text(data: &NodeData<'_>, field: &str) -> Option<String> {
    data.field(field).as_string().map(|it| it.to_text()).filter(|it| !it.is_empty())
}

/// Decodes source locations, and remembers scopes and files.
pub struct Positions<'m, 'a> {
    pub(crate) module: &'m Module<'a>,
    scopes: RefCell<HashMap<Node, Option<Frame>>>,
    files: RefCell<HashMap<Node, Arc<SourceFile>>>,
    nodes: RefCell<HashMap<Node, Option<Rc<NodeData<'a>>>>>,
}

impl<'m, 'a> Positions<'m, 'a> {
    /// A decoder of the locations in `module`.
    pub fn new(module: &'m Module<'a>) -> Self {
        Self {
            module,
            scopes: RefCell::default(),
            files: RefCell::default(),
            nodes: RefCell::default(),
        }
    }

    /// The contents of a node that is likely to be asked for again, such as a type.
    pub(crate) fn node(&self, node: Option<Node>) -> Option<Rc<NodeData<'a>>> {
        let node = node?;
        self.nodes
            .borrow_mut()
            .entry(node)
            .or_insert_with(|| self.module.node(node).map(Rc::new))
            .clone()
    }

    /// The chain of a `DILocation`, without the links that have no line.
    pub(crate) fn frames(&self, location: Option<Node>) -> Vec<Frame> {
        let decode = |node: Option<Node>| self.module.node(node?);
        successors(decode(location), |data| decode(data.field("inlinedAt").as_node()))
            .take(MAX_CHAIN)
            .filter_map(|data| self.link(&data))
            .collect()
    }

    /// The innermost link alone, if it has a line.
    pub fn frame(&self, location: Node) -> Option<Frame> {
        self.link(&self.module.node(location)?)
    }

    fn link(&self, data: &NodeData<'_>) -> Option<Frame> {
        let line = Some(self.number(data, "line")).filter(|&line| line != 0)?;
        let scope = self.scope(data.field("scope").as_node()?)?;
        Some(Frame { line, column: self.number(data, "column"), ..scope })
    }

    /// What the compiler has noted on the `latch` of a loop.
    pub fn loop_hints(&self, function: &Function, latch: Inst) -> LoopHints {
        let list =
            function.attachment(latch, MetadataKind::Loop).and_then(|it| self.module.node(it));
        let mut hints = LoopHints::default();
        for node in list.unwrap_or_default().operands.iter().skip(1).filter_map(|it| it.as_node()) {
            let data = self.module.node(node).unwrap_or_default();
            match data.operand(0).as_string().map(|name| name.to_text()).as_deref() {
                _ if data.kind == "DILocation" => hints.start = hints.start.or(Some(node)),
                Some("llvm.loop.isvectorized") => hints.is_vectorised = true,
                Some("llvm.loop.vectorize.width") => hints.has_vector_width = true,
                Some("llvm.loop.unroll.disable") => hints.is_kept_rolled = true,
                _ => {}
            }
        }
        hints
    }

    /// A frame in `scope`, with no line.
    pub(crate) fn scope(&self, scope: Node) -> Option<Frame> {
        self.scopes.borrow_mut().entry(scope).or_insert_with(|| self.decode_scope(scope)).clone()
    }

    fn decode_scope(&self, scope: Node) -> Option<Frame> {
        let decode = |node: Node| Some((node, self.module.node(node)?));
        let mut file = None;
        let (subprogram, data) =
            successors(decode(scope), |(_, data)| decode(data.field("scope").as_node()?))
                .take(MAX_CHAIN)
                .inspect(|(_, data)| file = file.or(data.field("file").as_node()))
                .find(|(_, data)| data.kind == "DISubprogram")?;
        let linked = text(&data, "linkageName").map(|symbol| short_name(symbol.as_bytes()));
        let is_in_own_file = file == data.field("file").as_node();
        Some(Frame {
            file: self.file(file?)?,
            line: 0,
            column: 0,
            function: linked.or_else(|| text(&data, "name")).unwrap_or_default().into(),
            function_line: if is_in_own_file { self.number(&data, "line") } else { 0 },
            subprogram,
        })
    }

    fn file(&self, node: Node) -> Option<Arc<SourceFile>> {
        if let Some(known) = self.files.borrow().get(&node) {
            return Some(known.clone());
        }
        let data = self.module.node(node)?;
        let directory = text(&data, "directory").unwrap_or_default();
        let name = text(&data, "filename")?;
        let path = Path::new(&directory).join(&name);
        let path: PathBuf = path.components().filter(|&it| it != Component::CurDir).collect();
        let checksum = text(&data, "checksum").and_then(|hex| match data.field("checksumkind") {
            Metadata::Words(b"CSK_MD5") => Some(Checksum::Md5(hex)),
            Metadata::Words(b"CSK_SHA1") => Some(Checksum::Sha1(hex)),
            Metadata::Words(b"CSK_SHA256") => Some(Checksum::Sha256(hex)),
            _ => None,
        });
        let has = |parts: &[&str]| parts.iter().any(|part| path.to_string_lossy().contains(part));
        let distance = if has(&SYSTEM) { 2 } else { u8::from(has(&FETCHED)) };
        let file = Arc::new(SourceFile { path, name, checksum, distance });
        self.files.borrow_mut().insert(node, file.clone());
        Some(file)
    }

    fn number(&self, data: &NodeData<'_>, field: &str) -> u32 {
        data.field(field).as_int(self.module).and_then(|it| it.try_into().ok()).unwrap_or(0)
    }
}
