//! Attributes. Each group is spelled as text, and then read as any other.

use super::bits::Numbers;
use super::fields::{Fields, chars, pick};
use super::outline::Outline;
use super::stream::Extent;
use super::{Bitcode, damaged, unknown};
use crate::error::Result;
use crate::numbered::Numbered;
use crate::read::Parser;
use crate::text::write_string;
use crate::{AllocKind, FnAttrs, ParamAttrs};

/// The attributes by their numbers, from 1.
const NAMES: &str = "\
    align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin \
    nocapture noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize \
    readnone readonly returned returns_twice signext alignstack ssp sspreq sspstrong sret \
    sanitize_address sanitize_thread sanitize_memory uwtable zeroext builtin cold optnone inalloca \
    nonnull jumptable dereferenceable dereferenceable_or_null convergent safestack argmemonly \
    swiftself swifterror norecurse inaccessiblememonly inaccessiblemem_or_argmemonly allocsize \
    writeonly speculatable strictfp sanitize_hwaddress nocf_check optforfuzzing shadowcallstack \
    speculative_load_hardening immarg willreturn nofree nosync sanitize_memtag preallocated \
    nomerge null_pointer_is_valid noundef byref mustprogress nocallback hot noprofile vscale_range \
    swiftasync nosanitize_coverage elementtype disable_sanitizer_instrumentation nosanitize_bounds \
    allocalign allocptr allockind presplitcoroutine fn_ret_thunk_extern skipprofile memory \
    nofpclass optdebug writable coro_only_destroy_when_complete dead_on_unwind range \
    sanitize_numerical_stability initializes hybrid_patchable sanitize_realtime \
    sanitize_realtime_blocking coro_elide_safe noext nodivergencesource sanitize_type captures \
    dead_on_return sanitize_alloc_token nocreateundeforpoison";

/// The position of a group that is about the function itself. The result has 0, and parameters follow.
const FUNCTION: u64 = 0xffff_ffff;

/// The attributes of one function or call.
#[derive(Default)]
pub(super) struct List {
    pub function: FnAttrs,
    /// By rising position.
    others: Vec<(u64, ParamAttrs)>,
}

impl List {
    /// Appends the attributes of the result and of `count` parameters.
    #[inline]
    pub fn append_to(&self, table: &mut Vec<ParamAttrs>, count: usize) {
        let start = table.len();
        table.resize(start + 1 + count, ParamAttrs::default());
        for &(position, attrs) in self.others.iter().take_while(|it| it.0 <= count as u64) {
            table[start + position as usize] = attrs;
        }
    }
}

impl Bitcode<'_> {
    #[inline]
    pub(super) fn attr_list(&self, id: u64) -> Result<&List> {
        pick(&self.attr_lists, id, "list of attributes")
    }
}

impl Outline<'_> {
    pub fn read_attrs(&mut self, groups: Option<Extent>, lists: Option<Extent>) -> Result<()> {
        self.bitcode.attr_lists.push(List::default());
        let (Some(groups), Some(lists)) = (groups, lists) else { return Ok(()) };
        let mut decoded = Numbered::default();
        for (id, position, start) in self.spell_groups(groups)? {
            let mut parser = Parser::new(&self.module, start);
            let (mut function, mut other) = Default::default();
            if position == FUNCTION {
                // As in text, a function only names its group.
                let group = parser.attr_group()?;
                let (after, name) = (parser.cursor, parser.at as u32 + 1);
                self.module.attr_groups.insert(id, group);
                parser = Parser::new(&self.module, name);
                function = parser.fn_attrs()?;
                parser.cursor = after;
            } else {
                other = parser.param_attrs()?;
            }
            if parser.next != b',' {
                return Err(parser.expected("an attribute that fits its place"));
            }
            decoded.insert(id, (position, function, other));
        }
        self.bitcode.stream.for_each_record(lists, |code, ids| {
            let mut list = List::default();
            for &id in ids {
                let group = u32::try_from(id).ok().and_then(|id| decoded.get(id));
                match group.ok_or_else(|| unknown("group of attributes", id))? {
                    (FUNCTION, attrs, _) => list.function = attrs,
                    (position, _, attrs) => list.others.push((position, attrs)),
                }
            }
            list.others.sort_by_key(|it| it.0);
            if code != 2 || !list.others.is_sorted_by(|one, next| one.0 < next.0) {
                return Err(damaged("a list of attributes is malformed"));
            }
            self.bitcode.attr_lists.push(list);
            Ok(())
        })
    }

    /// Writes each group as `attributes,#id,`. Gives its id, its position and where it starts.
    fn spell_groups(&mut self, extent: Extent) -> Result<Vec<(u32, u64, u32)>> {
        let names: Vec<_> = [""].into_iter().chain(NAMES.split(' ')).collect();
        let (mut block, mut record, mut groups) =
            (self.bitcode.stream.enter(extent), Numbers::default(), Vec::new());
        while let Some(code) = block.next_record(&mut record)? {
            let mut fields = Fields(&record);
            let [id, position] = fields.array()?;
            let id = u32::try_from(id).ok().filter(|_| code == 3);
            let id = id.ok_or_else(|| damaged("a group of attributes is malformed"))?;
            groups.push((id, position, self.text.len() as u32));
            while !fields.is_empty() {
                let start = self.text.len();
                self.spell_attr(&mut fields, &names)?;
                self.budget.spend(self.text.len() - start)?;
                self.text.extend((!fields.is_empty()).then_some(b' '));
            }
            put!(&mut self.text, ",#{id},");
        }
        self.publish_text();
        Ok(groups)
    }

    fn spell_attr(&mut self, fields: &mut Fields<'_>, names: &[&str]) -> Result<()> {
        let out = &mut self.text;
        let form = fields.next()?;
        if let 3 | 4 = form {
            for separator in ["", "="].into_iter().take(form as usize - 2) {
                let len = fields.0.iter().take_while(|&&it| it != 0).count();
                out.extend(separator.bytes());
                write_string(out, &chars(&fields.take(len as u64 + 1)?[..len]));
            }
            return Ok(());
        }
        let name = *pick(names, fields.next()?, "attribute")?;
        out.extend(name.bytes());
        match form {
            0 => {}
            1 => {
                let has_target_memory = self.bitcode.encoded.producer.is_at_least(22);
                let number = fields.next()?;
                let argument = argument(name, number, has_target_memory);
                let argument =
                    argument.ok_or_else(|| unknown(format_args!("`{name}`:"), number))?;
                out.extend(argument.bytes());
            }
            6 => {
                let id = fields.next()?;
                self.budget.spend(*pick(&self.type_lens, id, "type")?)?;
                out.push(b'(');
                self.module.write_type(out, self.bitcode.ty(id)?);
                out.push(b')');
            }
            7 => {
                let bits = fields.next()?;
                put!(out, "(i{bits} {})", fields.range(bits)?);
            }
            8 => {
                let [count, bits] = fields.array()?;
                out.push(b'(');
                for index in 0..count {
                    put!(out, "{}({})", if index > 0 { ", " } else { "" }, fields.range(bits)?);
                }
                out.push(b')');
            }
            _ => return Err(unknown("form of attribute", form)),
        }
        Ok(())
    }
}

/// What follows the attribute `name` when it holds `number`.
fn argument(name: &str, number: u64, has_target_memory: bool) -> Option<String> {
    let (high, low) = (number >> 32, number as u32);
    let inside = match name {
        "align" => return Some(format!(" {number}")),
        "uwtable" => return Some(String::new()),
        "alignstack" | "dereferenceable" | "dereferenceable_or_null" => number.to_string(),
        "allocsize" if low == u32::MAX => high.to_string(),
        "allocsize" | "vscale_range" => format!("{high},{low}"),
        "allockind" => {
            let parts = AllocKind::from_bits(number.try_into().ok()?)?.iter_names();
            format!("{:?}", parts.map(|(part, _)| part).collect::<Vec<_>>().join(","))
        }
        "memory" => memory(number, has_target_memory)?,
        "captures" => match (captured(number >> 4)?, captured(number & 15)?) {
            (other, returned) if other == returned => other,
            (other, returned) if other == "none" => format!("ret: {returned}"),
            (other, returned) => format!("{other}, ret: {returned}"),
        },
        "nofpclass" => words(number, crate::read::FLOAT_CLASSES, " ")?,
        _ => return None,
    };
    Some(format!("({inside})"))
}

/// Two bits for each kind of memory, and the version of their order in the highest byte. A kind
/// that the producer does not know is part of the other memory.
fn memory(number: u64, has_target_memory: bool) -> Option<String> {
    const OTHER: &str = "";
    const ALL: [&str; 6] =
        ["argmem", "inaccessiblemem", "errnomem", OTHER, "target_mem0", "target_mem1"];
    let (version, bits) = (number >> 56, number << 8 >> 8);
    let kinds = match version {
        0 => &["argmem", "inaccessiblemem", OTHER][..],
        1 if has_target_memory || bits >> 8 != 0 => &ALL,
        1 => &ALL[..4],
        _ => return None,
    };
    let mut text = String::new();
    for (index, &kind) in kinds.iter().enumerate() {
        let access = ["none", "read", "write", "readwrite"][(bits >> (2 * index)) as usize & 3];
        match kind {
            OTHER => text.insert_str(0, access),
            _ => text += &format!(", {kind}: {access}"),
        }
    }
    (bits >> (2 * kinds.len()) == 0).then_some(text)
}

fn captured(bits: u64) -> Option<String> {
    const PARTS: [(u64, &str); 4] =
        [(3, "address"), (1, "address_is_null"), (12, "provenance"), (4, "read_provenance")];
    if bits == 0 { Some("none".into()) } else { words(bits, &PARTS, ", ") }
}

/// The first words of `table` that make up `bits`, if they do.
fn words(mut bits: u64, table: &[(u64, &str)], separator: &str) -> Option<String> {
    let mut found = Vec::new();
    for &(mask, word) in table {
        if bits & mask == mask {
            bits -= mask;
            found.push(word);
        }
    }
    (bits == 0).then(|| found.join(separator))
}
