//! The target's data layout string: sizes and alignments of the primitive types.

/// How a target lays out its primitive types. [`Types`](crate::Types) applies it to whole types.
#[derive(Clone, Debug)]
pub struct DataLayout {
    big_endian: bool,
    pub(crate) program_space: u32,
    pub(crate) alloca_space: u32,
    pub(crate) global_space: u32,
    pub(crate) aggregate_align: Align,
    ints: Vec<(u64, Align)>,
    floats: Vec<(u64, Align)>,
    vectors: Vec<(u64, Align)>,
    pointers: Vec<Pointer>,
    non_integral: Vec<u32>,
}

/// Alignments in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Align {
    pub abi: u64,
    pub preferred: u64,
}

impl Align {
    pub const fn both(bytes: u64) -> Self {
        Self { abi: bytes, preferred: bytes }
    }

    fn natural(bits: u64) -> Self {
        Self::both(bits.div_ceil(8).next_power_of_two())
    }

    fn parse(bits: &[u32]) -> Option<Self> {
        let bytes = |&bits: &u32| Some(u64::from(bits / 8).max(1)).filter(|n| n.is_power_of_two());
        let abi = bytes(bits.first()?)?;
        Some(Self { abi, preferred: bits.get(1).map_or(Some(abi), bytes)? })
    }
}

#[derive(Clone, Copy, Debug)]
struct Pointer {
    space: u32,
    bits: u32,
    index_bits: u32,
    align: Align,
}

impl Default for DataLayout {
    fn default() -> Self {
        let natural = |widths: &[u64]| -> Vec<_> {
            widths.iter().map(|&bits| (bits, Align::natural(bits))).collect()
        };
        let mut ints = natural(&[8, 16, 32]);
        ints.push((64, Align { abi: 4, preferred: 8 }));
        Self {
            big_endian: false,
            program_space: 0,
            alloca_space: 0,
            global_space: 0,
            aggregate_align: Align { abi: 1, preferred: 8 },
            ints,
            floats: Vec::new(),
            vectors: Vec::new(),
            pointers: vec![Pointer { space: 0, bits: 64, index_bits: 64, align: Align::both(8) }],
            non_integral: Vec::new(),
        }
    }
}

impl DataLayout {
    /// Reads a layout string, or returns the part that makes no sense.
    pub(crate) fn parse(text: &str) -> Result<Self, &str> {
        let mut layout = Self::default();
        for part in text.split('-').filter(|part| !part.is_empty()) {
            layout.apply(part).ok_or(part)?;
        }
        Ok(layout)
    }

    /// The layout that LLVM assumes when a module names only its target. Only sizes, alignments
    /// and byte order are given here, and only for widely used targets.
    pub(crate) fn of_triple(triple: &str) -> Option<Self> {
        let is_apple = triple.contains("apple") || triple.contains("darwin");
        let is_windows =
            ["windows", "win32", "mingw", "cygwin"].iter().any(|name| triple.contains(name));
        let layout = match triple.split('-').next()? {
            "" | "unknown" => "",
            "x86_64" | "x86_64h" | "amd64" if triple.ends_with("x32") => "p:32:32-i64:64-i128:128",
            "x86_64" | "x86_64h" | "amd64" | "aarch64" | "arm64" | "arm64e" => {
                "p270:32:32-p271:32:32-i64:64-i128:128"
            }
            "i386" | "i486" | "i586" | "i686" if is_windows => "p:32:32-i64:64-i128:128-a:0:32",
            "i386" | "i486" | "i586" | "i686" if is_apple => "p:32:32-i128:128-f64:32:64",
            "i386" | "i486" | "i586" | "i686" => "p:32:32-i128:128-f64:32:64-f80:32",
            "riscv64" | "wasm64" | "powerpc64le" | "loongarch64" | "mips64el" | "bpfel" => {
                "i64:64-i128:128"
            }
            "aarch64_be" | "powerpc64" | "mips64" | "sparcv9" | "bpfeb" => "E-i64:64-i128:128",
            "wasm32" | "arm64_32" => "p:32:32-i64:64-i128:128",
            "riscv32" | "mipsel" => "p:32:32-i64:64",
            "powerpc" | "mips" => "E-p:32:32-i64:64",
            "s390x" => "E-i64:64-f128:64-v128:64",
            "nvptx64" => "p6:32:32-i64:64-i128:128-i256:256",
            "spirv64" | "spir64" => "i64:64-G1",
            "amdgcn" => {
                "p2:32:32-p3:32:32-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-A5-G1-ni:7:8:9"
            }
            arch if (arch.starts_with("arm") || arch.starts_with("thumb"))
                && !arch.contains("eb")
                && !is_apple =>
            {
                "p:32:32-i64:64-v128:64:128-a:0:32"
            }
            _ => return None,
        };
        Self::parse(layout).ok()
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (letters, rest) =
            part.split_at(part.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(part.len()));
        if matches!(letters, "m" | "n" | "S" | "s" | "Fi" | "Fn") {
            return Some(());
        }
        let number = |field: &str| match field.split('(').next()? {
            "" => Some(0),
            digits => digits.parse::<u32>().ok().filter(|&number| number < 1 << 24),
        };
        let numbers = rest.split(':').map(number).collect::<Option<Vec<_>>>()?;
        let (&first, rest) = numbers.split_first()?;
        let set = |table: &mut Vec<(u64, Align)>| {
            table.retain(|&(bits, _)| bits != u64::from(first));
            table.push((u64::from(first), Align::parse(rest)?));
            table.sort_by_key(|&(bits, _)| bits);
            Some(())
        };
        match letters {
            "e" | "E" => self.big_endian = letters == "E",
            "P" => self.program_space = first,
            "A" => self.alloca_space = first,
            "G" => self.global_space = first,
            "a" => self.aggregate_align = Align::parse(rest)?,
            "i" => set(&mut self.ints)?,
            "f" => set(&mut self.floats)?,
            "v" => set(&mut self.vectors)?,
            "ni" => self.non_integral.extend(rest),
            "p" | "pu" | "pe" | "pue" | "peu" => {
                let bits = *rest.first().filter(|&&bits| bits > 0)?;
                let index_bits = rest.get(3).copied().unwrap_or(bits);
                (1..=bits).contains(&index_bits).then_some(())?;
                let pointer =
                    Pointer { space: first, bits, index_bits, align: Align::parse(&rest[1..])? };
                match self.pointers.iter_mut().find(|known| known.space == first) {
                    Some(known) => *known = pointer,
                    None => self.pointers.push(pointer),
                }
                if letters != "p" {
                    self.non_integral.push(first);
                }
            }
            _ => return None,
        }
        Some(())
    }

    /// Whether the most significant byte comes first in memory.
    pub fn is_big_endian(&self) -> bool {
        self.big_endian
    }

    /// The address space of stack slots.
    pub fn alloca_space(&self) -> u32 {
        self.alloca_space
    }

    /// The width of a pointer into address space `space`.
    #[inline]
    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.pointer(space).bits
    }

    /// The width in which offsets into address space `space` are computed.
    #[inline]
    pub fn index_bits(&self, space: u32) -> u32 {
        self.pointer(space).index_bits
    }

    /// Whether pointers into `space` cannot be turned into integers and back.
    pub fn is_non_integral(&self, space: u32) -> bool {
        self.non_integral.contains(&space)
    }

    #[inline]
    fn pointer(&self, space: u32) -> &Pointer {
        self.pointers.iter().find(|pointer| pointer.space == space).unwrap_or(&self.pointers[0])
    }

    pub(crate) fn pointer_align(&self, space: u32) -> Align {
        self.pointer(space).align
    }

    /// An unlisted width takes the alignment of the next wider integer, or else of the widest.
    pub(crate) fn int_align(&self, bits: u64) -> Align {
        let listed = self.ints.iter().find(|&&(width, _)| width >= bits).or(self.ints.last());
        listed.map_or(Align::natural(bits), |&(_, align)| align)
    }

    pub(crate) fn float_align(&self, bits: u64) -> Align {
        listed_or_natural(&self.floats, bits)
    }

    pub(crate) fn vector_align(&self, bits: u64) -> Align {
        listed_or_natural(&self.vectors, bits)
    }
}

fn listed_or_natural(table: &[(u64, Align)], bits: u64) -> Align {
    table
        .iter()
        .find(|&&(width, _)| width == bits)
        .map_or(Align::natural(bits), |&(_, align)| align)
}
