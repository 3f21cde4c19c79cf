//! Cutting a load or store into pieces, as where C returns a small struct in registers.

use std::ops::Range;

use memssa_ir as ir;
use memssa_ir::{Constant, NewInst, Opcode, Type, TypeKind};
use memssa_passes::{Pieces, common_alignment};

use super::constants::Constants;
use crate::host::{FunctionHost, inst_id};

const MAX_PIECES: usize = 16;

impl FunctionHost<'_, '_> {
    /// Adds, before `load`, a load of each piece and the instructions that join them. An integer is
    /// cut at the offsets `cuts`, and an aggregate or a vector into its elements.
    pub(super) fn load_pieces(&mut self, load: ir::Inst, cuts: &[u64]) -> Option<Pieces> {
        let (module, function) = (self.module, self.function());
        let (whole, align, address) =
            (function[load].ty(), function[load].align(), function.address(load)?);
        let (position, mut loads) = (ir::Position::Before(load), Vec::new());
        let mut joined = None;
        for (index, (ty, bytes)) in self.pieces(whole, cuts)?.into_iter().enumerate() {
            let address = self.step(address, bytes.start as i64, position);
            let align = common_alignment(align, bytes.start);
            let piece = self.function_mut().insert(position, NewInst::load(ty, address, align));
            self.copy_metadata(load, piece, &[]);
            let function = self.function_mut();
            let mut add = |opcode, operands: &[ir::Value]| -> ir::Value {
                function.insert(position, NewInst::new(opcode, whole, operands)).into()
            };
            joined = Some(match *module.types().kind(whole) {
                TypeKind::Int(bits) => {
                    let is_big_endian = module.data_layout().is_big_endian();
                    let shift = if is_big_endian {
                        u64::from(bits) - 8 * bytes.end
                    } else {
                        8 * bytes.start
                    };
                    let mut value = add(Opcode::ZExt, &[piece.into()]);
                    if shift > 0 {
                        value = add(Opcode::Shl, &[value, module.int(whole, shift.into())]);
                    }
                    joined.map_or(value, |joined| add(Opcode::Or, &[joined, value]))
                }
                ref kind => {
                    let is_vector = matches!(kind, TypeKind::Vector { .. });
                    let opcode =
                        if is_vector { Opcode::InsertElement } else { Opcode::InsertValue };
                    let joined = joined
                        .unwrap_or_else(|| module.make_constant(whole, Constant::Poison, &[]));
                    add(opcode, &[joined, piece.into(), module.int(Type::I64, index as i128)])
                }
            });
            loads.push((inst_id(piece), bytes));
        }
        Some(Pieces { accesses: loads, value: Some(self.id(joined?)) })
    }

    /// Adds, before the store of an aggregate, a store of each element.
    pub(super) fn store_pieces(&mut self, store: ir::Inst) -> Option<Pieces> {
        let (whole, align) = (self.moved_type(store), self.function()[store].align());
        let &[value, address] = self.function().operands(store) else { return None };
        matches!(self.module.types().kind(whole), TypeKind::Struct { .. } | TypeKind::Array { .. })
            .then_some(())?;
        let (position, mut stores) = (ir::Position::Before(store), Vec::new());
        for ((ty, bytes), index) in self.pieces(whole, &[])?.into_iter().zip(0..) {
            let element =
                NewInst::new(Opcode::ExtractValue, ty, &[value, self.module.int(Type::I64, index)]);
            let element = self.function_mut().insert(position, element);
            let address = self.step(address, bytes.start as i64, position);
            let piece =
                NewInst::store(element.into(), address, common_alignment(align, bytes.start));
            let piece = self.function_mut().insert(position, piece);
            self.copy_metadata(store, piece, &[]);
            stores.push((inst_id(piece), bytes));
        }
        Some(Pieces { accesses: stores, value: None })
    }

    /// The type and the bytes of each piece, unless there are too many or one is empty.
    fn pieces(&self, whole: Type, cuts: &[u64]) -> Option<Vec<(Type, Range<u64>)>> {
        let (types, constants) = (self.module.types(), Constants(self.module));
        let strided = |element, len: u64, stride: u64| {
            (0..len).take(MAX_PIECES + 1).map(|index| (element, index * stride)).collect()
        };
        let starts: Vec<(Type, u64)> = match *types.kind(whole) {
            TypeKind::Int(_) => {
                let size = u64::from(constants.plain_bits(whole)? / 8);
                let bounds = [0].iter().chain(cuts).zip(cuts.iter().chain([&size]));
                bounds.map(|(&start, end)| (types.int(8 * (end - start) as u32), start)).collect()
            }
            TypeKind::Struct { ref fields, .. } => {
                fields.iter().copied().zip(types.layout(whole)?.offsets.iter().copied()).collect()
            }
            TypeKind::Array { element, len } => strided(element, len, types.alloc_size(element)?),
            // A vector of bytes stands for a copy, which is shorter than its lanes would be.
            TypeKind::Vector { element, len, scalable: false } if element != Type::I8 => {
                strided(element, len.into(), (constants.plain_bits(element)? / 8).into())
            }
            _ => return None,
        };
        (starts.len() <= MAX_PIECES).then_some(())?;
        let piece =
            |(ty, start)| Some((ty, start..start + types.store_size(ty).filter(|&it| it > 0)?));
        starts.into_iter().map(piece).collect()
    }
}
