//! Memory SSA for any compiler.
#![no_std]
