//! Which alias tests have depended on where instructions stand.
//!
//! Most tests compare only decoded addresses, which no move changes. The others look at the place
//! of a value, of a capture, or of the start of a scope. Each notes that here, so that an edit
//! which nothing has depended on need not invalidate any cached result.

use core::cell::{Cell, RefCell};

use crate::entity::Memo;
use crate::handles::Inst;
use crate::model::Site;

#[derive(Clone, Debug, Default)]
pub(crate) struct Dependencies {
    /// The instructions whose place a test has looked at.
    sites: RefCell<Memo<Inst, ()>>,
    /// A test has compared scopes, which the host may judge by where they start.
    pub on_scopes: Cell<bool>,
    /// Rises with each test whose outcome the move of a value or capture could change.
    pub count: Cell<u64>,
}

impl Dependencies {
    pub fn clear(&mut self) {
        self.sites.get_mut().clear();
        self.on_scopes.set(false);
    }

    #[inline]
    pub fn note(&self) {
        self.count.set(self.count.get() + 1);
    }

    /// Notes the instruction at `site`, and tells whether there is one. A phi is left out, because
    /// it cannot move without getting other inputs.
    #[inline]
    pub fn note_site(&self, site: Site) -> bool {
        let Site::Inst(inst, _) = site else { return false };
        self.sites.borrow_mut().mark(inst);
        true
    }

    pub fn on_site_of(&self, inst: Inst) -> bool {
        self.sites.borrow().get(inst).is_some()
    }
}
