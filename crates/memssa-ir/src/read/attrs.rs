//! The grammar of attributes. An unknown word ends a list, and whatever reads on refuses it by name.

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::attr_words::{CONVENTIONS, FLOAT_CLASSES, FN_WORDS, FnWord, PARAM_WORDS, ParamWord};
use super::parser::Parser;
use crate::error::Result;
use crate::{
    AllocKind, CaptureParts, Captures, Constant, Escaped, FnAttrs, FnFlags, MemoryEffects,
    MemoryKind, ModRef, Module, ParamAttrs, ParamFlags,
};

/// An `attributes #N` group.
#[derive(Clone, Copy)]
pub(crate) struct AttrGroup {
    pub attrs: FnAttrs,
    /// Whether it says anything of memory, which then overrides what was said before.
    sets_memory: bool,
    /// The `align` of a function may stand among its attributes.
    pub align_log2: Option<u8>,
}

impl<'a> Parser<'_, 'a> {
    #[inline(always)]
    pub fn param_attrs(&mut self) -> Result<ParamAttrs> {
        let (mut attrs, start) = (ParamAttrs::default(), self.at);
        if self.eat_printed(b"noundef ") {
            attrs.flags = ParamFlags::NOUNDEF;
        }
        while (self.next.is_ascii_lowercase() || self.next == b'"')
            && self.param_attr(&mut attrs)?
        {}
        attrs.span = self.since(start);
        Ok(attrs)
    }

    /// Reads one attribute, if one comes next.
    #[inline(never)]
    fn param_attr(&mut self, attrs: &mut ParamAttrs) -> Result<bool> {
        if self.next == b'"' {
            return self.string_attr().map(|_| true);
        }
        let word = match () {
            () if self.eat_printed(b"align ") => Some(ParamWord::Align),
            () if self.eat_printed(b"nonnull ") => Some(ParamWord::Flag(ParamFlags::NONNULL)),
            () => self.eat_keyword(PARAM_WORDS),
        };
        let Some(word) = word else { return Ok(false) };
        match word {
            ParamWord::Flag(flag) => attrs.flags |= flag,
            ParamWord::NoCapture => attrs.captures = Captures::NONE,
            ParamWord::Captures => attrs.captures = self.captures()?,
            ParamWord::Dereferenceable => {
                attrs.dereferenceable =
                    self.number_in_parentheses::<u64>()?.try_into().unwrap_or(u32::MAX);
            }
            ParamWord::Align => {
                let has_parentheses = self.eat(b'(');
                attrs.align_log2 = self.alignment()?;
                if has_parentheses {
                    self.expect(b')')?;
                }
            }
            ParamWord::Typed(flag) => {
                self.expect(b'(')?;
                attrs.flags |= flag;
                attrs.pointee = Some(self.any_type()?);
                self.expect(b')')?;
            }
            ParamWord::Deferred(flag) => {
                attrs.flags |= flag;
                if flag == ParamFlags::NOFPCLASS {
                    self.skip_arguments(&FLOAT_CLASSES.iter().map(|it| it.1).collect::<Vec<_>>())?;
                } else {
                    self.skip_arguments(&["true", "false"])?;
                }
            }
        }
        Ok(true)
    }

    fn captures(&mut self) -> Result<Captures> {
        if self.eat_word(b"(none)") {
            return Ok(Captures::NONE);
        }
        let (mut other, mut returned) = (CaptureParts::empty(), None);
        self.expect(b'(')?;
        self.list(b')', |this| {
            if this.eat_word(b"ret") {
                this.expect(b':')?;
                returned = Some(CaptureParts::empty());
            }
            *returned.as_mut().unwrap_or(&mut other) |= this.keyword(
                "a part of a pointer",
                keyword_table! {
                    b"none" => CaptureParts::empty(),
                    b"address_is_null" => CaptureParts::ADDRESS_IS_NULL,
                    b"address" => CaptureParts::ADDRESS,
                    b"read_provenance" => CaptureParts::READ_PROVENANCE,
                    b"provenance" => CaptureParts::PROVENANCE,
                },
            )?;
            Ok(())
        })?;
        Ok(Captures { other, returned: returned.unwrap_or(other) })
    }

    fn string_attr(&mut self) -> Result<(Escaped<'a>, Escaped<'a>)> {
        Ok((self.string()?, if self.eat(b'=') { self.string()? } else { Escaped::default() }))
    }

    /// Any function attributes. A group that the module lacks, or lacks so far, adds nothing.
    #[inline(always)]
    pub fn fn_attrs(&mut self) -> Result<FnAttrs> {
        if matches!(self.next, b'%' | b',') {
            Ok(FnAttrs::default())
        } else {
            Ok(self.attr_group()?.attrs)
        }
    }

    pub fn attr_group(&mut self) -> Result<AttrGroup> {
        let start = self.at;
        let (mut attrs, mut align_log2) = (FnAttrs::default(), None);
        let (mut memory, mut old_memory, mut group_memory) = (None, MemoryEffects::ANY, None);
        loop {
            match self.next {
                b'#' if self.second().is_ascii_digit() => {
                    let Some(group) = self.module.attr_groups.get(self.number_after(1)?) else {
                        continue;
                    };
                    attrs.flags |= group.attrs.flags;
                    attrs.alloc_kind |= group.attrs.alloc_kind;
                    attrs.alloc_size = group.attrs.alloc_size.or(attrs.alloc_size);
                    group_memory = group.sets_memory.then_some(group.attrs.memory).or(group_memory);
                }
                b'"' => match &*self.string_attr()?.0.bytes() {
                    b"no-builtins" => attrs.flags |= FnFlags::NO_BUILTINS,
                    b"coroutine.presplit" => attrs.flags |= FnFlags::PRESPLITCOROUTINE,
                    b"null-pointer-is-valid" => attrs.flags |= FnFlags::NULL_POINTER_IS_VALID,
                    key if key.starts_with(b"no-builtin-") => {
                        attrs.flags |= FnFlags::SOME_NO_BUILTIN
                    }
                    key if key.ends_with(b"-section") || key == b"implicit-section-name" => {
                        attrs.flags |= FnFlags::SECTION
                    }
                    _ => {}
                },
                b'a'..=b'z' => match self.eat_keyword(FN_WORDS) {
                    Some(FnWord::Flag(flag)) => attrs.flags |= flag,
                    Some(FnWord::OldMemory(effects)) => old_memory = old_memory & effects,
                    Some(FnWord::Memory) => memory = Some(self.memory()?),
                    Some(FnWord::AllocSize) => attrs.alloc_size = self.alloc_size()?,
                    Some(FnWord::AllocKind) => attrs.alloc_kind = self.alloc_kind()?,
                    Some(FnWord::UnwindTable) => self.skip_arguments_if_any(&["sync", "async"])?,
                    Some(FnWord::Preallocated) => {
                        self.expect(b'(')?;
                        self.any_type()?;
                        self.expect(b')')?;
                    }
                    Some(word @ (FnWord::Align | FnWord::IgnoredWithArgument)) => {
                        if self.eat(b'=') || self.next.is_ascii_digit() {
                            let log2 = Some(self.alignment()?);
                            align_log2 = if let FnWord::Align = word { log2 } else { align_log2 };
                        }
                        self.skip_arguments_if_any(&[])?;
                    }
                    None => break,
                },
                _ => break,
            }
        }
        let memory =
            group_memory.or(Some(old_memory).filter(|&old| old != MemoryEffects::ANY)).or(memory);
        attrs.memory = memory.unwrap_or_default();
        attrs.span = self.since(start);
        Ok(AttrGroup { attrs, sets_memory: memory.is_some(), align_log2 })
    }

    fn alloc_size(&mut self) -> Result<Option<(u8, Option<u8>)>> {
        self.expect(b'(')?;
        let size = self.number::<u32>()?;
        let count = if self.eat(b',') { Some(self.number::<u32>()?) } else { None };
        self.expect(b')')?;
        Ok(size.try_into().ok().zip(count.map(u8::try_from).transpose().ok()))
    }

    fn alloc_kind(&mut self) -> Result<AllocKind> {
        self.expect(b'(')?;
        let (start, mut kind) = (self.at, AllocKind::empty());
        for part in self.string()?.to_text().split(',') {
            kind |= AllocKind::from_name(&part.to_ascii_uppercase()).ok_or_else(|| {
                self.error_since(start, format!("unknown kind of allocation {part:?}"))
            })?;
        }
        self.expect(b')').map(|()| kind)
    }

    fn memory(&mut self) -> Result<MemoryEffects> {
        let mut effects = MemoryEffects::NONE;
        self.expect(b'(')?;
        self.list(b')', |this| {
            let kind = this.eat_keyword(keyword_table! {
                b"argmem" => MemoryKind::Argument,
                b"inaccessiblemem" => MemoryKind::Inaccessible,
                b"errnomem" => MemoryKind::Errno,
                b"target_mem0" => MemoryKind::Target0,
                b"target_mem1" => MemoryKind::Target1,
            });
            if kind.is_some() {
                this.expect(b':')?;
            }
            let access = this.keyword(
                "a kind of memory or of access",
                keyword_table! {
                    b"none" => ModRef::empty(),
                    b"read" => ModRef::READ,
                    b"write" => ModRef::WRITE,
                    b"readwrite" => ModRef::all(),
                },
            )?;
            effects =
                kind.map_or(MemoryEffects::everywhere(access), |kind| effects.with(kind, access));
            Ok(())
        })?;
        Ok(effects)
    }

    /// The number of the calling convention that stands here, or else of C's.
    pub fn calling_convention(&mut self) -> Result<u16> {
        /// The first of a family of conventions, whose argument is not kept.
        const RISCV_VLS: u16 = 112;
        static KNOWN: LazyLock<HashMap<&[u8], u16>> =
            LazyLock::new(|| CONVENTIONS.iter().map(|it| (it.1.as_bytes(), it.0)).collect());
        let word = self.word();
        if let [b'c', b'c', number @ ..] = word
            && number.iter().all(u8::is_ascii_digit)
        {
            self.advance(2);
            Ok(self.number::<u32>()?.try_into().unwrap_or(u16::MAX))
        } else if self.eat_word(b"riscv_vls_cc") {
            self.skip_arguments_if_any(&[]).map(|_| RISCV_VLS)
        } else {
            Ok(KNOWN.get(word).inspect(|_| self.advance(word.len())).map_or(0, |&known| known))
        }
    }
}

impl<'a> Module<'a> {
    /// The `"key"="value"` attributes among `attrs`.
    pub fn string_attrs(&self, attrs: &FnAttrs) -> Vec<(Escaped<'a>, Escaped<'a>)> {
        let (mut found, mut spans) = (Vec::new(), vec![attrs.span]);
        while let Some(span) = spans.pop() {
            let mut parser = Parser::new(self, span.start);
            while parser.at < span.end as usize {
                let step = match parser.next {
                    b'"' => parser.string_attr().map(|pair| found.push(pair)),
                    b'(' => parser.skip_group(b'('),
                    b'#' if span == attrs.span => parser.number_after(1).map(|number| {
                        spans.extend(self.attr_groups.get(number).map(|group| group.attrs.span));
                    }),
                    _ => parser.skip_token(),
                };
                if step.is_err() {
                    break;
                }
            }
        }
        found
    }

    /// The bounds of `range`, sign-extended. The upper one is excluded, and the range may wrap.
    pub fn range(&self, attrs: &ParamAttrs) -> Option<(i128, i128)> {
        let has_range = attrs.flags.contains(ParamFlags::RANGE);
        let mut parser = has_range.then(|| Parser::new(self, attrs.span.start))?;
        while !parser.eat_word(b"range") {
            parser.skip_token().ok()?;
        }
        parser.expect(b'(').ok()?;
        let ty = parser.any_type().ok()?;
        let mut bound = || match self.constant(parser.constant(ty).ok()?)? {
            Constant::Int(bound) => parser.skip_token().ok().map(|()| bound),
            _ => None,
        };
        bound().zip(bound())
    }
}
