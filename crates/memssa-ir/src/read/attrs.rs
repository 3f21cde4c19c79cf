//! The grammar of attributes. An unknown word ends a list, and whatever reads on refuses it by name.

use std::ops::Range;

use super::parser::Parser;
use crate::error::Result;
use crate::{
    AllocKind, CaptureParts, Captures, Constant, Escaped, FnAttrs, FnFlags, MemoryEffects,
    MemoryKind, ModRef, Module, ParamAttrs, ParamFlags,
};

/// An `attributes #N` group.
#[derive(Clone, Copy)]
pub(crate) struct AttrGroup {
    attrs: FnAttrs,
    /// Whether it says anything of memory, which then overrides what was said before.
    sets_memory: bool,
}

impl<'a> Parser<'_, 'a> {
    #[inline(always)]
    pub fn param_attrs(&mut self) -> Result<ParamAttrs> {
        let (mut attrs, start) = (ParamAttrs::default(), self.at);
        if self.eat_word(b"noundef") {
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
        let word = self.word();
        let flag = match word {
            b"noundef" => ParamFlags::NOUNDEF,
            b"nonnull" => ParamFlags::NONNULL,
            b"noalias" => ParamFlags::NOALIAS,
            b"readonly" => ParamFlags::READONLY,
            b"readnone" => ParamFlags::READNONE,
            b"writeonly" => ParamFlags::WRITEONLY,
            b"returned" => ParamFlags::RETURNED,
            b"nofree" => ParamFlags::NOFREE,
            b"writable" => ParamFlags::WRITABLE,
            b"dead_on_unwind" => ParamFlags::DEAD_ON_UNWIND,
            b"dead_on_return" => ParamFlags::DEAD_ON_RETURN,
            b"allocptr" => ParamFlags::ALLOCPTR,
            b"allocalign" => ParamFlags::ALLOCALIGN,
            b"immarg" => ParamFlags::IMMARG,
            b"swifterror" => ParamFlags::SWIFTERROR,
            b"nest" => ParamFlags::NEST,
            b"zeroext" | b"signext" | b"noext" | b"inreg" | b"swiftself" | b"swiftasync" => {
                ParamFlags::empty()
            }
            b"nocapture" => {
                attrs.captures = Captures::NONE;
                ParamFlags::empty()
            }
            b"" if self.next == b'"' => return self.string_attr().map(|_| true),
            _ => return self.param_attr_with_argument(word, attrs),
        };
        self.advance(word.len());
        attrs.flags |= flag;
        Ok(true)
    }

    #[inline(always)]
    fn param_attr_with_argument(&mut self, word: &[u8], attrs: &mut ParamAttrs) -> Result<bool> {
        let before = self.cursor;
        self.advance(word.len());
        match word {
            b"align" => {
                let has_parentheses = self.eat(b'(');
                attrs.align_log2 = self.alignment()?;
                if has_parentheses {
                    self.expect(b')')?;
                }
            }
            b"dereferenceable" => {
                attrs.dereferenceable =
                    self.number_in_parentheses::<u64>()?.try_into().unwrap_or(u32::MAX)
            }
            b"captures" => attrs.captures = self.captures()?,
            b"sret" => self.type_attr(attrs, ParamFlags::SRET)?,
            b"byval" => self.type_attr(attrs, ParamFlags::BYVAL)?,
            b"byref" => self.type_attr(attrs, ParamFlags::BYREF)?,
            b"inalloca" => self.type_attr(attrs, ParamFlags::INALLOCA)?,
            b"preallocated" => self.type_attr(attrs, ParamFlags::PREALLOCATED)?,
            b"elementtype" => self.type_attr(attrs, ParamFlags::ELEMENTTYPE)?,
            b"range" => self.deferred_attr(attrs, ParamFlags::RANGE)?,
            b"initializes" => self.deferred_attr(attrs, ParamFlags::INITIALIZES)?,
            b"dereferenceable_or_null" => {
                self.deferred_attr(attrs, ParamFlags::DEREFERENCEABLE_OR_NULL)?
            }
            b"nofpclass" => self.deferred_attr(attrs, ParamFlags::NOFPCLASS)?,
            b"alignstack" => self.skip_group(b'(')?,
            _ => {
                self.cursor = before;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn type_attr(&mut self, attrs: &mut ParamAttrs, flag: ParamFlags) -> Result<()> {
        self.expect(b'(')?;
        attrs.flags |= flag;
        attrs.pointee = Some(self.any_type()?);
        self.expect(b')')
    }

    fn deferred_attr(&mut self, attrs: &mut ParamAttrs, flag: ParamFlags) -> Result<()> {
        attrs.flags |= flag;
        self.skip_group(b'(')
    }

    fn captures(&mut self) -> Result<Captures> {
        let (mut other, mut returned) = (CaptureParts::empty(), None);
        self.expect(b'(')?;
        self.list(b')', |this| {
            if this.eat_word(b"ret") {
                this.expect(b':')?;
                returned = Some(CaptureParts::empty());
            }
            *returned.as_mut().unwrap_or(&mut other) |=
                this.keyword("a part of a pointer", |word| match word {
                    b"none" => Some(CaptureParts::empty()),
                    b"address_is_null" => Some(CaptureParts::ADDRESS_IS_NULL),
                    b"address" => Some(CaptureParts::ADDRESS),
                    b"read_provenance" => Some(CaptureParts::READ_PROVENANCE),
                    b"provenance" => Some(CaptureParts::PROVENANCE),
                    _ => None,
                })?;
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
        let mut attrs = FnAttrs::default();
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
                    _ => {}
                },
                b'a'..=b'z' => {
                    let word = self.word();
                    if let Some(flag) = fn_flag(word) {
                        attrs.flags |= flag;
                        self.advance(word.len());
                    } else if let Some(effects) = old_memory_attr(word) {
                        old_memory = old_memory & effects;
                        self.advance(word.len());
                    } else if self.eat_word(b"memory") {
                        memory = Some(self.memory()?);
                    } else if !self.fn_attr_with_argument(word, &mut attrs)? {
                        break;
                    }
                }
                _ => break,
            }
        }
        let memory =
            group_memory.or(Some(old_memory).filter(|&old| old != MemoryEffects::ANY)).or(memory);
        attrs.memory = memory.unwrap_or_default();
        attrs.span = self.since(start);
        Ok(AttrGroup { attrs, sets_memory: memory.is_some() })
    }

    fn fn_attr_with_argument(&mut self, word: &[u8], attrs: &mut FnAttrs) -> Result<bool> {
        match word {
            b"uwtable" | b"vscale_range" | b"preallocated" | b"align" | b"alignstack" => {
                self.advance(word.len());
                if self.eat(b'=') || self.next.is_ascii_digit() {
                    self.alignment()?;
                }
                self.skip_parentheses_if_any()?;
            }
            b"allocsize" => {
                self.advance(word.len());
                self.expect(b'(')?;
                let size = self.number::<u32>()?;
                let count = if self.eat(b',') { Some(self.number::<u32>()?) } else { None };
                self.expect(b')')?;
                attrs.alloc_size =
                    size.try_into().ok().zip(count.map(u8::try_from).transpose().ok());
            }
            b"allockind" => {
                self.advance(word.len());
                self.expect(b'(')?;
                let start = self.at;
                for part in self.string()?.to_text().split(',') {
                    attrs.alloc_kind |= AllocKind::from_name(&part.to_ascii_uppercase())
                        .ok_or_else(|| {
                            self.error_since(start, format!("unknown kind of allocation {part:?}"))
                        })?;
                }
                self.expect(b')')?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn memory(&mut self) -> Result<MemoryEffects> {
        let mut effects = MemoryEffects::NONE;
        self.expect(b'(')?;
        self.list(b')', |this| {
            let kind = this.eat_keyword(|word| match word {
                b"argmem" => Some(MemoryKind::Argument),
                b"inaccessiblemem" => Some(MemoryKind::Inaccessible),
                b"errnomem" => Some(MemoryKind::Errno),
                b"target_mem0" => Some(MemoryKind::Target0),
                b"target_mem1" => Some(MemoryKind::Target1),
                _ => None,
            });
            if kind.is_some() {
                this.expect(b':')?;
            }
            let access = this.keyword("a kind of memory or of access", |word| match word {
                b"none" => Some(ModRef::empty()),
                b"read" => Some(ModRef::READ),
                b"write" => Some(ModRef::WRITE),
                b"readwrite" => Some(ModRef::all()),
                _ => None,
            })?;
            effects =
                kind.map_or(MemoryEffects::everywhere(access), |kind| effects.with(kind, access));
            Ok(())
        })?;
        Ok(effects)
    }

    pub fn skip_calling_convention(&mut self) -> Result<()> {
        const FAMILIES: [&[u8]; 5] = [b"amdgpu_", b"aarch64_", b"spir_", b"ptx_", b"cc"];
        let word = self.word();
        if word.ends_with(b"cc") || FAMILIES.iter().any(|family| word.starts_with(family)) {
            self.advance(word.len());
            if word == b"cc" {
                self.number::<u32>()?;
            }
            self.skip_parentheses_if_any()?;
        }
        Ok(())
    }
}

fn old_memory_attr(word: &[u8]) -> Option<MemoryEffects> {
    let only = |kind| MemoryEffects::NONE.with(kind, ModRef::all());
    Some(match word {
        b"readnone" => MemoryEffects::NONE,
        b"readonly" => MemoryEffects::everywhere(ModRef::READ),
        b"writeonly" => MemoryEffects::everywhere(ModRef::WRITE),
        b"argmemonly" => only(MemoryKind::Argument),
        b"inaccessiblememonly" => only(MemoryKind::Inaccessible),
        b"inaccessiblemem_or_argmemonly" => {
            only(MemoryKind::Argument) | only(MemoryKind::Inaccessible)
        }
        _ => return None,
    })
}

fn fn_flag(word: &[u8]) -> Option<FnFlags> {
    Some(match word {
        b"nounwind" => FnFlags::NOUNWIND,
        b"willreturn" => FnFlags::WILLRETURN,
        b"nosync" => FnFlags::NOSYNC,
        b"nofree" => FnFlags::NOFREE,
        b"nocallback" => FnFlags::NOCALLBACK,
        b"noreturn" => FnFlags::NORETURN,
        b"norecurse" => FnFlags::NORECURSE,
        b"returns_twice" => FnFlags::RETURNS_TWICE,
        b"convergent" => FnFlags::CONVERGENT,
        b"speculatable" => FnFlags::SPECULATABLE,
        b"mustprogress" => FnFlags::MUSTPROGRESS,
        b"builtin" => FnFlags::BUILTIN,
        b"nobuiltin" => FnFlags::NOBUILTIN,
        b"optnone" => FnFlags::OPTNONE,
        b"noinline" => FnFlags::NOINLINE,
        b"naked" => FnFlags::NAKED,
        b"cold" => FnFlags::COLD,
        b"nomerge" => FnFlags::NOMERGE,
        b"noduplicate" => FnFlags::NODUPLICATE,
        b"strictfp" => FnFlags::STRICTFP,
        b"presplitcoroutine" => FnFlags::PRESPLITCOROUTINE,
        b"null_pointer_is_valid" => FnFlags::NULL_POINTER_IS_VALID,
        b"alwaysinline" | b"coro_elide_safe" | b"coro_only_destroy_when_complete" => {
            FnFlags::empty()
        }
        b"disable_sanitizer_instrumentation" | b"fn_ret_thunk_extern" | b"hot" => FnFlags::empty(),
        b"hybrid_patchable" | b"inlinehint" | b"jumptable" | b"minsize" => FnFlags::empty(),
        b"nocf_check" | b"nocreateundeforpoison" | b"nodivergencesource" => FnFlags::empty(),
        b"noimplicitfloat" | b"nonlazybind" | b"noprofile" | b"noredzone" => FnFlags::empty(),
        b"nosanitize_bounds" | b"nosanitize_coverage" | b"optdebug" => FnFlags::empty(),
        b"optforfuzzing" | b"optsize" | b"safestack" | b"shadowcallstack" => FnFlags::empty(),
        b"skipprofile" | b"speculative_load_hardening" => FnFlags::empty(),
        b"ssp" | b"sspreq" | b"sspstrong" => FnFlags::empty(),
        _ if word.starts_with(b"sanitize_") => FnFlags::SANITIZED,
        _ => return None,
    })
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

    /// A parser inside the parentheses of the attribute `word`, if `attrs` still has its `flag`.
    fn attr_argument(
        &self,
        attrs: &ParamAttrs,
        flag: ParamFlags,
        word: &[u8],
    ) -> Option<Parser<'_, 'a>> {
        let mut parser = attrs.flags.contains(flag).then(|| Parser::new(self, attrs.span.start))?;
        while parser.word() != word {
            parser.skip_token().ok()?;
        }
        parser.advance(word.len());
        parser.eat(b'(').then_some(parser)
    }

    /// The bytes of `dereferenceable_or_null`: 0 without it.
    pub fn dereferenceable_or_null(&self, attrs: &ParamAttrs) -> u64 {
        let parser = self.attr_argument(
            attrs,
            ParamFlags::DEREFERENCEABLE_OR_NULL,
            b"dereferenceable_or_null",
        );
        parser.and_then(|mut parser| parser.number().ok()).unwrap_or(0)
    }

    /// The bounds of `range`, sign-extended. The upper one is excluded, and the range may wrap.
    pub fn range(&self, attrs: &ParamAttrs) -> Option<(i128, i128)> {
        let mut parser = self.attr_argument(attrs, ParamFlags::RANGE, b"range")?;
        let ty = parser.any_type().ok()?;
        let mut bound = || match self.constant(parser.constant(ty).ok()?)? {
            Constant::Int(bound) => parser.skip_token().ok().map(|()| bound),
            _ => None,
        };
        bound().zip(bound())
    }

    /// The byte ranges of `initializes`.
    pub fn initializes(&self, attrs: &ParamAttrs) -> Vec<Range<i64>> {
        let Some(mut parser) = self.attr_argument(attrs, ParamFlags::INITIALIZES, b"initializes")
        else {
            return Vec::new();
        };
        let mut bound_after = |punctuation: &[u8]| {
            punctuation.iter().all(|&byte| parser.eat(byte)).then_some(())?;
            str::from_utf8(parser.literal()).ok()?.parse().ok()
        };
        let mut openers = [&b"("[..]].into_iter().chain(std::iter::repeat(&b"),("[..]));
        std::iter::from_fn(|| Some(bound_after(openers.next()?)?..bound_after(b",")?)).collect()
    }
}
