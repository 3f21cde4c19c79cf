//! LLVM's handles for the metadata that is attached to the instructions of one function.

use hashbrown::HashMap;
use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use llvm_sys::prelude::{LLVMMetadataRef, LLVMValueRef};
use memssa_ir::{Attachment, Function, Inst, MetadataKind, Node};

use super::Change;
use crate::handles::Locals;

/// LLVM's fixed number for the kind `!dbg`.
const DBG: u32 = 0;

type Key = (Option<MetadataKind>, Node);

fn key(attachment: &Attachment) -> Key {
    (attachment.kind, attachment.node)
}

pub(super) struct Attachments {
    /// LLVM's kind and node for each attachment of a known kind. Only those are ever copied.
    known: HashMap<Key, (u32, LLVMMetadataRef)>,
    /// The others, by their instruction. Several kinds may share a node.
    unknown: HashMap<(Inst, Node), Vec<(u32, LLVMMetadataRef)>>,
}

impl Attachments {
    /// # Safety
    /// `locals` are the handles of `body`.
    pub unsafe fn new(body: &Function, locals: &Locals) -> Option<Self> {
        let (mut known, mut unknown) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (inst, &handle) in body.all_insts().zip(&locals.insts) {
            // SAFETY: The handle is an instruction.
            let (ours, theirs) = (body.attachments(inst), unsafe { attached(handle) });
            (ours.len() == theirs.len()).then_some(())?;
            for (attachment, entry) in ours.iter().zip(theirs) {
                match attachment.kind {
                    Some(_) => _ = known.insert(key(attachment), entry),
                    None => unknown.entry((inst, attachment.node)).or_default().push(entry),
                }
            }
        }
        Some(Self { known, unknown })
    }

    /// Lists what turns the attachments `had` of `inst` into `has`.
    pub fn compare(
        &self,
        inst: Inst,
        had: &[Attachment],
        has: &[Attachment],
        changes: &mut Vec<Change>,
    ) -> Option<()> {
        let count = |list: &[Attachment], one| list.iter().filter(|it| key(it) == key(one)).count();
        for (ours, others, is_added) in [(had, has, false), (has, had, true)] {
            for one in ours.iter().filter(|it| count(ours, it) != count(others, it)) {
                let entries = match one.kind {
                    Some(_) => std::slice::from_ref(self.known.get(&key(one))?),
                    None => self.unknown.get(&(inst, one.node))?,
                };
                // Unknown kinds that share a node cannot be told apart, so they go together.
                (entries.len() == count(ours, one)).then_some(())?;
                changes.extend(entries.iter().map(|&(kind, node)| match is_added {
                    true => Change::Attach(kind, node),
                    false => Change::Detach(kind),
                }));
            }
        }
        Some(())
    }
}

/// The attachments of `inst` in the order of its bitcode: the location, then the others by kind.
///
/// # Safety
/// `inst` is an instruction.
unsafe fn attached(inst: LLVMValueRef) -> Vec<(u32, LLVMMetadataRef)> {
    // SAFETY: Each index is below the count, and the entries are read before they are freed.
    unsafe {
        let (location, mut count) = (LLVMInstructionGetDebugLoc(inst), 0);
        let mut all = Vec::from_iter((!location.is_null()).then_some((DBG, location)));
        let entries = LLVMInstructionGetAllMetadataOtherThanDebugLoc(inst, &mut count);
        let others = (0..count as u32).map(|index| {
            let kind = LLVMValueMetadataEntriesGetKind(entries, index);
            (kind, LLVMValueMetadataEntriesGetMetadata(entries, index))
        });
        // Despite its name, that call may list the location too.
        all.extend(others.filter(|&(kind, _)| kind != DBG));
        LLVMDisposeValueMetadataEntries(entries);
        all
    }
}
