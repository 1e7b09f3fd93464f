//! The local variables and the open loops of one call.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::ytt::runtime::operations::iterate::Iteration;
use crate::ytt::runtime::values::{State, Value, Variable};

const INLINE_SLOTS: usize = 4;

#[derive(Default)]
pub(super) struct Frame {
    slots: SmallVec<[Slot; INLINE_SLOTS]>,
    /// The innermost is last.
    pub loops: Vec<Iteration>,
    pub has_returned: bool,
}

enum Slot {
    Unassigned,
    Assigned(Value),
    /// Shared with a closure, or with the function around this one.
    Captured(Rc<Variable>),
}

impl Frame {
    #[inline]
    pub fn new(slots: u32) -> Self {
        let slots = match slots as usize {
            ..=INLINE_SLOTS => SmallVec::from_buf([const { Slot::Unassigned }; INLINE_SLOTS]),
            count => (0..count).map(|_| Slot::Unassigned).collect(),
        };
        Self { slots, loops: Vec::new(), has_returned: false }
    }

    #[inline]
    pub fn get(&self, slot: u32) -> Option<Value> {
        match &self.slots[slot as usize] {
            Slot::Assigned(value) => Some(value.clone()),
            Slot::Captured(variable) => variable.borrow().clone(),
            Slot::Unassigned => None,
        }
    }

    /// The value in `slot`, if it is assigned and no closure shares it.
    #[inline]
    pub fn own(&self, slot: u32) -> Option<&Value> {
        if let Slot::Assigned(value) = &self.slots[slot as usize] { Some(value) } else { None }
    }

    pub fn is_assigned(&self, slot: u32) -> bool {
        !matches!(self.slots[slot as usize], Slot::Unassigned)
    }

    #[inline]
    pub fn set(&mut self, slot: u32, value: Value) {
        match &mut self.slots[slot as usize] {
            Slot::Captured(variable) => drop(variable.replace(Some(value))),
            other => *other = Slot::Assigned(value),
        }
    }

    /// As [`Self::set`], without building a value only to copy it.
    #[inline]
    pub fn set_integer(&mut self, slot: u32, number: i64) {
        match &mut self.slots[slot as usize] {
            Slot::Assigned(Value::Int(old)) => *old = number,
            unassigned @ Slot::Unassigned => *unassigned = Slot::Assigned(Value::Int(number)),
            _ => self.set(slot, Value::Int(number)),
        }
    }

    /// The variable in `slot`, for a closure to share from now on.
    pub fn capture(&mut self, state: &State, slot: u32) -> Rc<Variable> {
        if let Slot::Captured(variable) = &self.slots[slot as usize] {
            return variable.clone();
        }
        let variable = Rc::new(Variable::new(self.get(slot)));
        state.watch_for_cycles(&variable);
        self.share(slot, variable.clone());
        variable
    }

    pub fn share(&mut self, slot: u32, variable: Rc<Variable>) {
        self.slots[slot as usize] = Slot::Captured(variable);
    }
}
