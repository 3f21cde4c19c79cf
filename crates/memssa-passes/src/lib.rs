//! Memory optimisations for any compiler.
#![no_std]

mod editor;

pub use editor::{Action, Content, Control, Editor, Format, Motion, Operation, Position, Transfer};
