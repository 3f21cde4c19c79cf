//! A small dialect for GPU kernels. Memory holds 32-bit words, and never pointers.

use pliron::builtin::attributes::IntegerAttr;
use pliron::builtin::op_interfaces::IsTerminatorInterface;
use pliron::derive::{pliron_attr, pliron_op, pliron_type};

/// An address space: of the device, of a group of threads, or of one thread.
#[pliron_attr(name = "gpu.space", format, verifier = "succ")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    Shared,
    Private,
}

#[pliron_type(name = "gpu.word", format, generate_get = true, verifier = "succ")]
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct WordType;

#[pliron_type(name = "gpu.ptr", format = "`<` $space `>`", verifier = "succ")]
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct PointerType {
    pub space: Space,
}

#[pliron_op(
    name = "gpu.constant",
    format = "attr($gpu_value, $IntegerAttr) ` : ` type($0)",
    attributes = (gpu_value: IntegerAttr),
    verifier = "succ"
)]
pub struct ConstantOp;

#[pliron_op(name = "gpu.add", format = "$0 `, ` $1 ` : ` type($0)", verifier = "succ")]
pub struct AddOp;

/// A new array, in shared or private memory.
#[pliron_op(name = "gpu.array", format = "`: ` type($0)", verifier = "succ")]
pub struct ArrayOp;

/// The address of one word of an array.
#[pliron_op(name = "gpu.element", format = "$0 `, ` $1 ` : ` type($0)", verifier = "succ")]
pub struct ElementOp;

#[pliron_op(name = "gpu.load", format = "$0 ` : ` type($0)", verifier = "succ")]
pub struct LoadOp;

/// Stores its second operand at its first.
#[pliron_op(name = "gpu.store", format = "$0 `, ` $1", verifier = "succ")]
pub struct StoreOp;

/// Waits for the group, whose threads then see each other's writes to one space.
#[pliron_op(
    name = "gpu.barrier",
    format = "attr($gpu_space, $Space)",
    attributes = (gpu_space: Space),
    verifier = "succ"
)]
pub struct BarrierOp;

/// Runs one of its regions, and has the results that this yields.
#[pliron_op(
    name = "gpu.if",
    format = "$0 ` (` types(CharSpace(`,`)) `) ` region($0) ` else ` region($1)",
    verifier = "succ"
)]
pub struct IfOp;

/// Runs its region as often as its operand says, with the count so far as the argument.
#[pliron_op(name = "gpu.for", format = "$0 ` ` region($0)", verifier = "succ")]
pub struct ForOp;

/// Ends a region or the kernel.
#[pliron_op(
    name = "gpu.yield",
    format = "operands(CharSpace(`,`))",
    interfaces = [IsTerminatorInterface],
    verifier = "succ"
)]
pub struct YieldOp;
