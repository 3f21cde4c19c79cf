//! Alias scopes: `!alias.scope`, `!noalias`, and where their promises start afresh.

use hashbrown::HashMap;
use memssa::{Block, ScopeInfo};
use memssa_ir::{MetadataKind, Module, Node};
use smallvec::SmallVec;

use crate::cache::Cache;
use crate::host::{FunctionHost, block_id};
use crate::intrinsic::Intrinsic;

/// A scope that is declared more often promises nothing: each comparison would go through them all.
const MAX_DECLARATIONS: usize = 64;

/// Ordered by domain first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Scope {
    domain: Node,
    node: Node,
}

/// The blocks that declare each scope.
pub(crate) type Declarations = HashMap<Node, SmallVec<[Block; 2]>>;

/// The scope lists of a module. A list is decoded only when the scopes of two accesses are compared.
#[derive(Default)]
pub(crate) struct Scopes {
    scopes: Cache<Option<Scope>>,
    versioning: Cache<bool>,
    lists: Cache<SmallVec<[Scope; 2]>>,
}

impl Scopes {
    #[inline]
    fn list(&self, module: &Module<'_>, list: Node) -> &[Scope] {
        self.lists.get(list.to_bits(), || {
            let operands = module.node(list).unwrap_or_default().operands;
            let scopes = operands.iter().filter_map(|item| self.scope(module, item.as_node()?));
            let mut scopes: SmallVec<[Scope; 2]> = scopes.collect();
            scopes.sort_unstable();
            scopes
        })
    }

    fn is_versioning(&self, module: &Module<'_>, domain: Node) -> bool {
        *self.versioning.get(domain.to_bits(), || {
            let name = module.node(domain).and_then(|data| data.operand(1).as_string());
            name.is_some_and(|name| *name.bytes() == *b"LVerDomain")
        })
    }

    fn scope(&self, module: &Module<'_>, node: Node) -> Option<Scope> {
        *self.scopes.get(node.to_bits(), || {
            let data = module.node(node)?;
            let domain = module.unique(data.operand(1).as_node()?);
            Some(Scope { domain, node: if data.distinct { node } else { module.unique(node) } })
        })
    }
}

/// The scopes of an instruction with these `!alias.scope` and `!noalias` lists.
#[inline]
pub(crate) fn info(inside: Option<Node>, apart: Option<Node>) -> Option<ScopeInfo> {
    let bits = |list: Option<Node>| u64::from(list.map_or(0, |list| list.to_bits() + 1));
    Some(ScopeInfo(bits(inside) << 32 | bits(apart))).filter(|info| info.0 != 0)
}

fn lists(info: ScopeInfo) -> [Option<Node>; 2] {
    [(info.0 >> 32) as u32, info.0 as u32].map(|bits| bits.checked_sub(1).map(Node::from_bits))
}

impl FunctionHost<'_, '_> {
    /// Whether `other` stays out of all the scopes that `own` is in, for some domain.
    pub(crate) fn stays_apart(
        &self,
        own: ScopeInfo,
        other: ScopeInfo,
        holds: impl Fn(Block) -> bool,
    ) -> bool {
        let ([Some(inside), _], [_, Some(apart)]) = (lists(own), lists(other)) else {
            return false;
        };
        let [inside, apart] =
            [inside, apart].map(|list| self.context.scopes.list(self.module, list));
        inside.chunk_by(|first, second| first.domain == second.domain).any(|scopes| {
            scopes.iter().all(|scope| apart.binary_search(scope).is_ok()) && {
                let declarations = self.notes.declarations.get_or_init(|| self.declarations());
                scopes.iter().all(|scope| match declarations.get(&scope.node) {
                    Some(blocks) => {
                        blocks.len() <= MAX_DECLARATIONS && blocks.iter().all(|&block| holds(block))
                    }
                    None => self.run_time_check(scope.domain).is_none_or(&holds),
                })
            }
        })
    }

    /// Where the promises of `domain` start, if loop versioning made it. They have no declaration,
    /// but rest on a check before the loop and hold for one run of it.
    fn run_time_check(&self, domain: Node) -> Option<Block> {
        self.context.scopes.is_versioning(self.module, domain).then_some(())?;
        let (function, flow) = (self.function(), self.flow());
        let dominators = flow.dominators();
        let tops = self.notes.domain_tops.get_or_init(|| {
            let mut tops = HashMap::new();
            for inst in function.all_insts() {
                let block = block_id(function[inst].block());
                let kinds = [MetadataKind::AliasScope, MetadataKind::NoAlias];
                let lists = kinds.into_iter().filter_map(|kind| function.attachment(inst, kind));
                for scope in lists.flat_map(|list| self.context.scopes.list(self.module, list)) {
                    let top = tops.entry(scope.domain).or_insert(block);
                    let only_reachable = if dominators.is_reachable(block) { block } else { *top };
                    *top = dominators.common(*top, block).unwrap_or(only_reachable);
                }
            }
            tops
        });
        let top = *tops.get(&domain)?;
        let is_header =
            flow.graph().predecessors(top).iter().any(|&from| dominators.dominates(top, from));
        dominators.parent(top).filter(|_| is_header).or(Some(top))
    }

    fn declarations(&self) -> Declarations {
        let function = self.function();
        let mut declarations = Declarations::default();
        for inst in function.all_insts() {
            if self.intrinsic(inst) == Some(Intrinsic::ScopeDeclaration)
                && let Some(list) = function.metadata(self.module, function.operands(inst)[0])
                && let Some(list) = list.as_node()
            {
                for scope in self.context.scopes.list(self.module, list) {
                    let block = block_id(function[inst].block());
                    declarations.entry(scope.node).or_default().push(block);
                }
            }
        }
        declarations
    }
}
