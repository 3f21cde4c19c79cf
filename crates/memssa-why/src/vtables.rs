//! Remedies for the load of a vtable pointer, which C++ gives no way to copy.

use memssa_ir::{Inst, Opcode};

use crate::assume::Promises;
use crate::finding::{Change, Place, Remedy};
use crate::inquiry::{Case, Inquiry, quoted};
use crate::positions::text;

impl Inquiry<'_, '_, '_> {
    /// Whether `load` gets the table in which a call looks up a method of the same object.
    pub(crate) fn loads_vtable(&self, load: Inst) -> bool {
        let function = self.function;
        let users = |value: Inst| function.uses(value.into()).map(|it| it.user);
        let slots = users(load).filter(|&it| function[it].opcode() == Opcode::GetElementPtr);
        let mut methods =
            slots.chain([load]).flat_map(users).filter(|&it| function[it].opcode() == Opcode::Load);
        let is_virtual = |method: Inst| {
            users(method).filter_map(|it| function.call(it)).any(|call| {
                call.callee() == method.into()
                    && call.args().iter().any(|&it| Some(it) == function.address(load))
            })
        };
        methods.any(is_virtual) && self.is_cpp()
    }

    /// The pointer through which `load` reads a vtable pointer.
    pub(crate) fn receiver(&self, load: Inst) -> String {
        let name =
            self.function.address(load).and_then(|it| self.names().pointer(it, &self.place(load)));
        quoted(name.as_ref().map(|it| &*it.text), "an object")
    }

    pub(crate) fn devirtualisations(&self, case: &Case, at: &Place) -> Vec<Remedy> {
        let leaf = self.leaf_class(case.inst, at).map(|class| Remedy {
            advice: format!("declare the class `{class}` `final`"),
            promise: format!("no class derives from `{class}`, which the compiler will verify"),
            changes: vec![Change::Final { class }],
        });
        let can_move = case.reloads.is_empty()
            && self.speculation_barrier(case, &Promises::default()).is_none();
        let strict = can_move.then(|| Remedy {
            changes: vec![Change::StrictVtablePointers],
            advice: "compile the whole program with `-fstrict-vtable-pointers`".into(),
            promise: "no pointer outlives a replacement of its object by one of another class"
                .into(),
        });
        leaf.into_iter().chain(strict).collect()
    }

    /// The class of the object, unless the module shows that it is abstract or has a subclass.
    fn leaf_class(&self, load: Inst, at: &Place) -> Option<String> {
        let module = self.host.module();
        let class =
            self.names().types.class(self.names().pointer(self.function.address(load)?, at)?.ty)?;
        let mangled = text(&class, "identifier")?;
        let global = |prefix| module.find_global(mangled.replacen("_ZTS", prefix, 1).as_bytes());
        let bases = self.explainer.study.base_classes.get_or_init(|| {
            let infos = module.globals().filter(|&it| module[it].name.bytes().starts_with(b"_ZTI"));
            infos.flat_map(|info| module.mentions(info)).copied().collect()
        });
        let mut methods = global("_ZTV").into_iter().flat_map(|table| module.mentions(table));
        let is_abstract = methods.any(|&it| *module[it].name.bytes() == *b"__cxa_pure_virtual");
        let is_base = global("_ZTI").is_some_and(|info| bases.contains(&info));
        let is_ours = !mangled.starts_with("_ZTSS") && !mangled.starts_with("_ZTSNS");
        text(&class, "name").filter(|_| is_ours && !is_abstract && !is_base)
    }
}
