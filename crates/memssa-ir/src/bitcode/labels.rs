//! The blocks that a `blockaddress` names. It can stand in any function, so all are searched, once.

use hashbrown::{HashMap, HashSet};

use super::composites::BLOCK_ADDRESS;
use super::fields::pick;
use super::{Bitcode, block};
use crate::{Block, Global, Module};

pub(super) type Taken = HashMap<Global, HashSet<Block>>;
pub(super) type Labels = HashMap<(Global, Block), Vec<u8>>;

impl<'a> Bitcode<'a> {
    pub fn is_address_taken(&self, function: Global, block: Block) -> bool {
        self.taken().get(&function).is_some_and(|blocks| blocks.contains(&block))
    }

    fn taken(&self) -> &Taken {
        self.taken.get_or_init(|| {
            let inner =
                self.definitions.iter().filter_map(|it| self.leading(it.extent, block::CONSTANTS));
            let mut taken = Taken::new();
            for extent in self.constants.into_iter().chain(inner) {
                // A damaged block is refused when its function is read.
                _ = self.stream.for_each_record(extent, |code, fields| {
                    if let (BLOCK_ADDRESS, &[_, function, block]) = (code, fields)
                        && let Some(function) =
                            pick(&self.values, function, "value")?.value.as_global()
                    {
                        taken.entry(function).or_default().insert(Block(block as u32));
                    }
                    Ok(())
                });
            }
            taken
        })
    }

    /// Writes the name of such a block. Numbering blocks takes reading their functions.
    pub fn write_label(
        &self,
        module: &Module<'a>,
        function: Global,
        block: Block,
        out: &mut Vec<u8>,
    ) {
        let labels = self.labels.get_or_init(|| {
            let (mut reader, mut labels) = (module.reader(), Labels::new());
            for (&global, blocks) in self.taken() {
                let Ok(function) = reader.read_in_place(global) else { continue };
                for &block in blocks.iter().filter(|it| it.index() < function.block_count()) {
                    function.names.write(labels.entry((global, block)).or_default(), block.into());
                }
            }
            labels
        });
        out.extend(labels.get(&(function, block)).map_or(&b"<badref>"[..], |label| label));
    }
}
