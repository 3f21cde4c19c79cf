//! LLVM IR without LLVM: read its text or bitcode, inspect it, edit it, and write its text.
//!
//! Reading has two stages. [`Module::read`] makes a quick outline of the text: globals, signatures,
//! types, and where each body and metadata node stands. A [`FunctionReader`] then reads bodies one
//! at a time. It needs only `&Module`, so each thread can have its own. Metadata and initialisers
//! are decoded when asked for.
//!
//! ```
//! use memssa_ir::{Module, Opcode};
//!
//! let text = b"define i32 @first(ptr %p) {
//!   %x = load i32, ptr %p
//!   ret i32 %x
//! }";
//! let module = Module::read(text)?;
//! let mut reader = module.reader();
//! for global in module.definitions() {
//!     let function = reader.read(global)?;
//!     let load = function.insts(function.entry()).next().unwrap();
//!     assert_eq!(function[load].opcode(), Opcode::Load);
//!     assert_eq!(module.types().store_size(function[load].ty()), Some(4));
//! }
//! # Ok::<(), memssa_ir::Error>(())
//! ```
//!
//! A file that may be bitcode goes through [`Source`], which also looks inside archives and object
//! files. Its modules are inspected and edited in the same way, but cannot be written.
//!
//! ```
//! # let file = b"define void @f() {\n  ret void\n}";
//! for source in memssa_ir::Source::all(file)? {
//!     let module = source.read()?;
//!     let function = module.reader().read(module.find_global(b"f").unwrap())?;
//!     let first = function.first_inst(function.entry()).unwrap();
//!     assert_eq!(*function.text(&module, first), *b"ret void");
//! }
//! # Ok::<(), memssa_ir::Error>(())
//! ```
//!
//! A [`Function`] is edited in place. [`Function::body_text`] gives its new text, and
//! [`Module::write`] puts such texts into the old one.
//!
//! ```
//! use memssa_ir::{Module, Type};
//!
//! let module = Module::read(b"define i8 @f(ptr %0) {\n  %2 = load i8, ptr %0\n  ret i8 %2\n}")?;
//! let mut function = module.reader().read(module.find_global(b"f").unwrap())?;
//! let load = function.first_inst(function.entry()).unwrap();
//! function.replace_all_uses(load.into(), module.int(Type::I8, 7));
//! function.erase(load);
//!
//! let mut text = Vec::new();
//! module.write(&mut text, function.body_text(&module).as_slice())?;
//! assert_eq!(text, b"define i8 @f(ptr %0) {\n  ret i8 7\n}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Types and constants are interned for the whole module, by whichever thread meets them first.
//! Equal handles mean equal things, but their numbers may differ from run to run. So [`Type`] and
//! [`Value`] have no order, and output should not follow the order of a hash table keyed by them.

#[macro_use]
mod macros;

mod attrs;
mod bitcode;
mod call;
mod constant;
mod data_layout;
mod debug;
mod edit;
mod edits;
mod error;
mod float;
mod function;
mod global;
mod inst;
mod interner;
mod keywords;
mod metadata;
mod module;
mod named;
mod names;
mod numbered;
mod opcode;
mod printer;
mod read;
mod reader;
mod source;
mod text;
mod types;
mod typing;
mod uses;
mod value;
mod write;

pub use attrs::{
    AllocKind, CaptureParts, Captures, FnAttrs, FnFlags, MemoryEffects, MemoryKind, ModRef,
    ParamAttrs, ParamFlags,
};
pub use bitcode::MAX_BITCODE_LEN;
pub use call::{Bundle, Call};
pub use constant::Constant;
pub use data_layout::DataLayout;
pub use debug::{DebugKind, DebugRecord};
pub use edit::{Home, NewInst, Position};
pub use error::{Error, Location};
pub use function::{Function, Operation};
pub use global::{GlobalData, GlobalFlags, GlobalKind, Linkage, Signature};
pub use inst::InstData;
pub use metadata::{Attachment, Metadata, MetadataKind, Node, NodeData};
pub use module::Module;
pub use opcode::{Flags, Opcode, Ordering, Predicate, RmwOp};
pub use printer::Printer;
pub use read::{MAX_NESTING, MAX_TEXT_LEN};
pub use reader::FunctionReader;
pub use source::Source;
pub use text::{Escaped, Name, Span};
pub use types::{Layout, Type, TypeKind, Types};
pub use uses::Use;
pub use value::{Arg, Block, Global, Inst, Value, ValueKind};
pub use write::BodyText;
