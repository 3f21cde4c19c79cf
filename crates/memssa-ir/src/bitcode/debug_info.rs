//! The nodes of debug information, as the text names their fields.
//!
//! These are the fields that give names, source positions and the layout of types. Flags and what
//! only a debugger needs are left out.

use super::metadata::Scope;
use crate::{Metadata, Module, NodeData};

pub(super) const EXPRESSION: u64 = 29;
pub(super) const ARGUMENT_LIST: u64 = 46;
const LOCATION: u64 = 7;

/// For each code, the kind and then the name of each field from the second on. `_` is left out.
pub(super) fn kind(code: u64) -> Option<&'static str> {
    Some(match code {
        LOCATION => "DILocation line column scope inlinedAt",
        12 => "GenericDINode tag",
        13 => "DISubrange count lowerBound upperBound stride",
        14 => "DIEnumerator _ name",
        15 => "DIBasicType tag name size align",
        16 => "DIFile filename directory checksumkind checksum",
        17 => "DIDerivedType tag name file line scope baseType size align offset",
        18 => "DICompositeType tag name file line scope baseType size align offset _ elements",
        19 => "DISubroutineType _ types",
        20 => "DICompileUnit language file producer",
        21 => "DISubprogram scope name linkageName file line type scopeLine _ _ _ _ unit",
        22 => "DILexicalBlock scope file line column",
        23 => "DILexicalBlockFile scope file",
        24 => "DINamespace scope name",
        25 => "DITemplateTypeParameter name type",
        26 => "DITemplateValueParameter _ name type",
        27 => "DIGlobalVariable scope name linkageName file line type",
        28 => "DILocalVariable scope name file line type arg",
        EXPRESSION => "DIExpression",
        30 => "DIObjCProperty name file line",
        31 => "DIImportedEntity tag scope entity line name",
        32 => "DIModule file scope name",
        33 => "DIMacro _ line name",
        34 => "DIMacroFile _ line file",
        37 => "DIGlobalVariableExpression var expr",
        40 => "DILabel scope name file line",
        41 => "DIStringType _ name",
        44 => "DICommonBlock scope declaration name file line",
        45 => "DIGenericSubrange count lowerBound upperBound stride",
        ARGUMENT_LIST => "DIArgList",
        47 => "DIAssignID",
        48 => "DISubrangeType name file line scope",
        49 => "DIFixedPointType _ name",
        _ => return None,
    })
}

pub(super) fn decode<'a>(
    scope: Scope<'_, 'a>,
    module: &Module<'a>,
    code: u64,
    fields: &[u64],
) -> Option<NodeData<'a>> {
    let mut names = kind(code)?.split(' ');
    let mut data = NodeData { kind: names.next()?, ..NodeData::default() };
    if code == ARGUMENT_LIST {
        return Some(data);
    }
    let (&marks, fields) = fields.split_first()?;
    data.distinct = marks & 1 == 1;
    if code == EXPRESSION {
        data.operands = expression(fields).collect();
    }
    // From LLVM 21 on, a mark says that sizes and offsets are metadata and not numbers.
    let has_plain_sizes = marks & if code == 18 { 4 } else { 2 } == 0;
    for (name, &field) in names.zip(fields) {
        let operand = match name {
            "_" => continue,
            "scope" if code == LOCATION => scope.operand(field, None)?,
            _ if field == 0 => continue,
            "line" | "column" | "scopeLine" | "arg" | "align" => Metadata::Int(field.into()),
            "size" | "offset" if has_plain_sizes => Metadata::Int(field.into()),
            "tag" => word(TAGS, field),
            "language" => word(LANGUAGES, field),
            "checksumkind" => word(&[(1, "CSK_MD5"), (2, "CSK_SHA1"), (3, "CSK_SHA256")], field),
            _ => match scope.optional(field)? {
                number @ Metadata::Value(_) => match number.as_int(module) {
                    Some(0) if matches!(name, "size" | "offset") => continue,
                    int => int.map_or(number, |int| Metadata::Int(int.into())),
                },
                other => other,
            },
        };
        data.names.push(name.as_bytes());
        data.operands.push(operand);
    }
    Some(data)
}

/// The location of an instruction, in which the scope counts from 1.
pub(super) fn location<'a>(
    scope: Scope<'_, 'a>,
    module: &Module<'a>,
    fields: [u32; 4],
) -> Option<NodeData<'a>> {
    let [line, column, within, inlined_at] = fields.map(u64::from);
    decode(scope, module, LOCATION, &[0, line, column, within.checked_sub(1)?, inlined_at])
}

fn word(words: &[(u64, &'static str)], number: u64) -> Metadata<'static> {
    let found = words.iter().find(|it| it.0 == number);
    found.map_or(Metadata::Int(number.into()), |it| Metadata::Words(it.1.as_bytes()))
}

/// The operations of a `DIExpression` with their arguments.
pub(super) fn expression<'a>(fields: &[u64]) -> impl Iterator<Item = Metadata<'a>> {
    let (mut operation, mut arguments) = (0, 0);
    fields.iter().map(move |&field| {
        if arguments > 0 {
            arguments -= 1;
            let is_encoding = operation == CONVERT && arguments == 0;
            return word(if is_encoding { ENCODINGS } else { &[] }, field);
        }
        operation = field;
        arguments = match operation {
            0x1000 | CONVERT | 0x1006 | 0x1007 | 0x92 => 2,
            0x10 | 0x11 | 0x23 | 0x70..=0x90 | 0x94 | 0x95 | 0x1002 | 0x1003 | 0x1005 => 1,
            _ => 0,
        };
        match operation {
            0x30..0x90 => {
                Metadata::Words(NUMBERED_OPERATIONS[operation as usize - 0x30].as_bytes())
            }
            _ => word(OPERATIONS, operation),
        }
    })
}

/// The operations that have a literal or a register in their name.
static NUMBERED_OPERATIONS: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(|| {
    let family = |name| (0..32).map(move |number| format!("DW_OP_{name}{number}"));
    ["lit", "reg", "breg"].into_iter().flat_map(family).collect()
});

const CONVERT: u64 = 0x1001;

const OPERATIONS: &[(u64, &str)] = numbered! { "DW_OP_":
    0x1000 LLVM_fragment 0x9f stack_value 0x06 deref 0x23 plus_uconst 0x1005 LLVM_arg 0x10 constu
    0x1001 LLVM_convert 0x1002 LLVM_tag_offset 0x1003 LLVM_entry_value 0x1004 LLVM_implicit_pointer
    0x1006 LLVM_extract_bits_sext 0x1007 LLVM_extract_bits_zext 0x11 consts 0x12 dup 0x14 over
    0x16 swap 0x17 rot 0x18 xderef 0x19 abs 0x1a and 0x1b div 0x1c minus 0x1d mod 0x1e mul 0x1f neg
    0x20 not 0x21 or 0x22 plus 0x24 shl 0x25 shr 0x26 shra 0x27 xor 0x29 eq 0x2a ge 0x2b gt 0x2c le
    0x2d lt 0x2e ne 0x90 regx 0x92 bregx 0x94 deref_size 0x95 xderef_size 0x97 push_object_address
};

const ENCODINGS: &[(u64, &str)] = numbered! { "DW_ATE_":
    1 address 2 boolean 3 complex_float 4 float 5 signed 6 signed_char 7 unsigned 8 unsigned_char
};

const TAGS: &[(u64, &str)] = numbered! { "DW_TAG_":
    0x01 array_type 0x02 class_type 0x04 enumeration_type 0x08 imported_declaration 0x0d member
    0x0f pointer_type 0x10 reference_type 0x13 structure_type 0x16 typedef 0x17 union_type
    0x19 variant 0x1c inheritance 0x1f ptr_to_member_type 0x20 set_type 0x24 base_type
    0x26 const_type 0x29 file_type 0x2a friend 0x2b namelist 0x33 variant_part 0x34 variable
    0x35 volatile_type 0x37 restrict_type 0x3a imported_module 0x3b unspecified_type
    0x42 rvalue_reference_type 0x43 template_alias 0x47 atomic_type 0x4b immutable_type
    0x4300 LLVM_ptrauth_type
};

const LANGUAGES: &[(u64, &str)] = numbered! { "DW_LANG_":
    0x01 C89 0x02 C 0x04 C_plus_plus 0x0c C99 0x10 ObjC 0x11 ObjC_plus_plus 0x15 OpenCL
    0x19 C_plus_plus_03 0x1a C_plus_plus_11 0x1c Rust 0x1d C11 0x1e Swift 0x21 C_plus_plus_14
};
