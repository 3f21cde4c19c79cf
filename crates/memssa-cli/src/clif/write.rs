//! Cranelift's text, with annotations or with the input's comments between its lines.

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::io::Write as _;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::entities::AnyEntity;
use cranelift_codegen::ir::{Block, Function, Inst, Value};
use cranelift_codegen::write::{FuncWriter, PlainWriter, decorate_function};
use cranelift_reader::Details;
use memssa::Annotations;
use memssa_cranelift::{block_id, inst_id, ir_block};

/// The listing of the function that `annotations` last analysed.
pub fn listing(function: &Function, annotations: &Annotations) -> String {
    let graph = annotations.ssa.graph();
    let annotate = |out: &mut dyn Write, access| {
        let (mut line, Some(access)) = (Vec::new(), access) else { return Ok(()) };
        let label = |block, out: &mut Vec<u8>| drop(write!(out, "{}", ir_block(block)));
        annotations.write(access, label, &mut line);
        out.write_str(&String::from_utf8_lossy(&line))
    };
    let heading = format!("{}{}\n", annotations.heading(), function.name);
    heading
        + &decorated(function, |out, place| match place {
            Place::After(AnyEntity::Block(block)) => annotate(out, graph.phi(block_id(block))),
            Place::Before(inst) => annotate(out, graph.access(inst_id(inst))),
            Place::After(_) => Ok(()),
        })
}

/// The text of `function`, with the comments that were read with it. Those of an instruction or
/// declaration that has no place of its own follow the function, as its `run:` lines do.
pub fn with_comments(function: &Function, details: &Details<'_>) -> String {
    let mut inside = HashMap::<_, Vec<_>>::new();
    let mut trailing = String::new();
    for comment in details.comments.iter().filter(|comment| !is_generated(comment.text)) {
        let text = comment.text.trim_end();
        match comment.entity {
            AnyEntity::Inst(inst) if function.layout.inst_block(inst).is_none() => {
                trailing.extend([text, "\n"]);
            }
            AnyEntity::Inst(_) | AnyEntity::Block(_) => {
                inside.entry(comment.entity).or_default().push(text)
            }
            _ => trailing.extend([text, "\n"]),
        }
    }
    let text = decorated(function, |out, place| {
        let Place::After(entity) = place else { return Ok(()) };
        inside.get(&entity).into_iter().flatten().try_for_each(|text| writeln!(out, "    {text}"))
    });
    text + &trailing
}

/// Whether Cranelift's writer will write this comment again, as it does `; v5 = 16, v6 = const0`.
fn is_generated(comment: &str) -> bool {
    let is_constant = |text: &str| {
        let number = text.trim_start_matches("const");
        number.starts_with(|it: char| it.is_ascii_digit() || "+-".contains(it))
            && !text.contains(' ')
    };
    comment.trim_start_matches("; ").trim_end().split(", ").all(|item| {
        let parts = item.strip_prefix('v').and_then(|rest| rest.split_once(" = "));
        parts.is_some_and(|(number, value)| number.parse::<u32>().is_ok() && is_constant(value))
    })
}

enum Place {
    Before(Inst),
    After(AnyEntity),
}

fn decorated(function: &Function, add: impl FnMut(&mut dyn Write, Place) -> fmt::Result) -> String {
    let mut text = String::new();
    decorate_function(&mut Decorator(add), &mut text, function).expect("a string takes any text");
    text
}

struct Decorator<F>(F);

impl<F: FnMut(&mut dyn Write, Place) -> fmt::Result> FuncWriter for Decorator<F> {
    fn write_block_header(
        &mut self,
        out: &mut dyn Write,
        function: &Function,
        block: Block,
        indent: usize,
    ) -> fmt::Result {
        PlainWriter.write_block_header(out, function, block, indent)?;
        self.0(out, Place::After(block.into()))
    }

    fn write_instruction(
        &mut self,
        out: &mut dyn Write,
        function: &Function,
        aliases: &SecondaryMap<Value, Vec<Value>>,
        inst: Inst,
        indent: usize,
    ) -> fmt::Result {
        self.0(out, Place::Before(inst))?;
        PlainWriter.write_instruction(out, function, aliases, inst, indent)?;
        self.0(out, Place::After(inst.into()))
    }
}
