//! Takes the loads whose value never changes out of their statements.

use hashbrown::HashSet;
use memssa_ir::{Inst, Value};

use crate::detect::Checked;
use crate::domains::Domains;
use crate::effects::Role;
use crate::{AccessId, Reason, Scop};

pub(super) fn hoist_loads(scop: &mut Scop<'_, '_>, domains: &mut Domains<'_, '_>) -> Checked {
    let (body, evolution) = (scop.body, scop.area.evolution);
    let writes: Vec<_> =
        scop.accesses().filter(|&id| scop[id].is_write() && scop[id].element.is_some()).collect();
    let mut hoisted = Vec::new();
    for read in scop.accesses().filter(|&id| scop[id].element.is_some()) {
        let Some(load) = scop[read].inst.filter(|&inst| body.role(inst) == Role::Load) else {
            continue;
        };
        let overwrites =
            writes.iter().copied().filter(|&write| scop[write].base() == scop[read].base());
        if can_hoist(scop, domains, read, load, overwrites) {
            hoisted.push((load, read));
        } else {
            Reason::VariantLoad.unless(!scop.required.contains(&load), load)?;
        }
    }

    let identity =
        |load: Inst| (evolution.of(body.function.operands(load)[0]), body.function[load].ty());
    for &(load, _) in &hoisted {
        match scop.hoisted.iter_mut().find(|class| identity(class[0]) == identity(load)) {
            Some(class) => class.push(load),
            None => scop.hoisted.push(vec![load]),
        }
    }
    let bases = hoisted.iter().map(|&(_, read)| scop[read].base()).collect();
    for (load, read) in hoisted {
        scop.retain_accesses(scop[read].statement, |_, access| access.inst != Some(load));
    }
    unify_bases(scop, &bases);
    Ok(())
}

fn can_hoist(
    scop: &Scop<'_, '_>,
    domains: &mut Domains<'_, '_>,
    read: AccessId,
    load: Inst,
    writes: impl Iterator<Item = AccessId>,
) -> bool {
    let is_safe = scop.body.host.is_speculatable(load);
    let must_execute = scop.body.block_of(load) == scop[scop[read].statement].entry;
    if !is_safe && !must_execute || !domains.is_fixed(scop, read) {
        return false;
    }
    // A load that is safe anywhere is hoisted without its condition, and so conflicts with all writes.
    let conflicts: Vec<_> = writes
        .flat_map(|write| domains.conflict(scop, write, (!is_safe).then_some(read)))
        .collect();
    conflicts.is_empty() || scop.required.contains(&load) && domains.assume_outside(conflicts)
}

/// Loads of one class point to one array. `pinned` arrays have hoisted loads, and keep their name.
fn unify_bases(scop: &mut Scop<'_, '_>, pinned: &HashSet<Value>) {
    for class in scop.hoisted.clone().iter().filter(|class| class.len() > 1) {
        let shape = |scop: &Scop<'_, '_>, load: Inst| {
            let access = scop
                .accesses
                .iter()
                .find(|access| access.element.is_some() && access.base() == load.into())?;
            let ty = scop.body.type_of(access.value.or(access.inst.map(Value::from))?);
            Some((ty, access.element.as_ref()?.sizes.clone()))
        };
        let Some((canonical, wanted)) =
            class.iter().rev().find_map(|&load| Some((load, shape(scop, load)?)))
        else {
            continue;
        };
        for &load in class.iter().filter(|&&load| !pinned.contains(&Value::from(load))) {
            if shape(scop, load).as_ref() == Some(&wanted) {
                let elements =
                    scop.accesses.iter_mut().filter_map(|access| access.element.as_mut());
                elements
                    .filter(|element| element.base == load.into())
                    .for_each(|element| element.base = canonical.into());
            }
        }
    }
}
