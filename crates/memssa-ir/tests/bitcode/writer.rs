//! Writes bitcode by hand, to say what no producer would.

/// A stream without abbreviations, in which each id takes two bits.
#[derive(Default)]
pub struct Writer(Vec<bool>);

impl Writer {
    /// A file from `producer` with one module, whose globals have no names.
    pub fn file(producer: &str, module: impl FnOnce(&mut Self)) -> Vec<u8> {
        let mut file = Self::default();
        file.fixed(0xdec0_4342, 32);
        file.block(13, |block| {
            block.record(1, &producer.bytes().map(u64::from).collect::<Vec<_>>())
        });
        file.block(8, |block| {
            block.record(1, &[2]);
            module(block);
        });
        file.block(23, |_| {});
        let byte =
            |bits: &[bool]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
        file.0.chunks(8).map(byte).collect()
    }

    pub fn block(&mut self, id: u64, contents: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        contents(&mut inner);
        inner.fixed(0, 2);
        inner.align();
        self.fixed(1, 2);
        self.vbr(id, 8);
        self.vbr(2, 4);
        self.align();
        self.fixed(inner.0.len() as u64 / 32, 32);
        self.0.extend(inner.0);
    }

    pub fn record(&mut self, code: u64, fields: &[u64]) {
        self.claim(code, fields.len() as u64);
        fields.iter().for_each(|&field| self.vbr(field, 6));
    }

    /// The start of a record that says it has `len` fields.
    pub fn claim(&mut self, code: u64, len: u64) {
        self.fixed(3, 2);
        self.vbr(code, 6);
        self.vbr(len, 6);
    }

    fn fixed(&mut self, number: u64, width: u32) {
        self.0.extend((0..width).map(|bit| number >> bit & 1 == 1));
    }

    fn vbr(&mut self, mut number: u64, width: u32) {
        loop {
            self.fixed(number, width - 1);
            number >>= width - 1;
            self.0.push(number != 0);
            if number == 0 {
                return;
            }
        }
    }

    fn align(&mut self) {
        self.0.resize(self.0.len().next_multiple_of(32), false);
    }
}
