//! One run of a file: its globals, what it loads and what it exports.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use smol_str::SmolStr;

use super::code::Code;
use crate::diagnostics::source::error::{Error, Result};
use crate::ytt::lang::Import;
use crate::ytt::runtime::values::{Cyclic, State, Value, Vm};

/// The public globals of a file or module.
pub(crate) type Exports = Vec<(SmolStr, Value)>;

/// Answers a file's `load` statements.
pub(crate) trait Loader {
    fn load(&self, vm: &mut Vm, module: &str) -> Result<Exports>;
}

pub(super) struct Instance {
    pub code: Arc<Code>,
    globals: RefCell<Vec<Option<Value>>>,
    loader: Box<dyn Loader>,
}

/// A function in a global refers back to its instance.
impl Cyclic for Instance {
    fn clear(&self) {
        self.globals.take();
    }
}

impl Instance {
    pub fn new(state: &State, code: Arc<Code>, loader: Box<dyn Loader>) -> Rc<Self> {
        let globals = RefCell::new(vec![None; code.program.globals.len()]);
        let instance = Rc::new(Self { code, globals, loader });
        state.watch_for_cycles(&instance);
        instance
    }

    #[inline]
    pub fn global(&self, slot: u32) -> Option<Value> {
        self.globals.borrow()[slot as usize].clone()
    }

    #[inline]
    pub fn set_global(&self, slot: u32, value: Value) {
        self.globals.borrow_mut()[slot as usize] = Some(value);
    }

    pub fn load(&self, vm: &mut Vm, Import { module, names }: &Import) -> Result<()> {
        let exports = self.loader.load(vm, module).map_err(|error| match error.is_located() {
            true => error,
            false => error.context(format_args!("cannot load {module}")),
        })?;
        for (name, slot) in names {
            let Some((_, value)) = exports.iter().find(|export| export.0 == *name) else {
                let error = Error::new(format!("{module} has no '{name}' to load"));
                return Err(error.suggest(name, exports.iter().map(|export| &export.0)));
            };
            self.set_global(*slot, value.clone());
        }
        Ok(())
    }

    /// Freezes the globals of a file that has run, and returns the public ones.
    pub fn export(&self, state: &State) -> Result<Exports> {
        let values = self.globals.borrow();
        let mut exports = Exports::with_capacity(values.len());
        for (global, value) in self.code.program.globals.iter().zip(values.iter()) {
            let Some(value) = value.as_ref().filter(|_| !global.loaded) else { continue };
            freeze(state, value)?;
            if !global.name.starts_with('_') {
                exports.push((global.name.clone(), value.clone()));
            }
        }
        Ok(exports)
    }
}

fn freeze(state: &State, value: &Value) -> Result<()> {
    let holds_values = |value: &&Value| {
        matches!(value, Value::List(_) | Value::Dict(_) | Value::Tuple(_) | Value::Function(_))
    };
    let (mut next, mut waiting) = (Some(value.clone()), Vec::new());
    while let Some(value) = next {
        state.tick()?;
        match &value {
            Value::List(list) if !list.frozen.replace(true) => {
                waiting.extend(list.borrow().iter().filter(holds_values).cloned());
            }
            Value::Dict(dict) if !dict.frozen.replace(true) => {
                waiting.extend(dict.borrow().iter().map(|it| it.1).filter(holds_values).cloned());
            }
            Value::Tuple(elements) => waiting.extend(elements.iter().filter(holds_values).cloned()),
            Value::Function(it) => waiting.extend(it.defaults().iter().cloned()),
            _ => {}
        }
        next = waiting.pop();
    }
    Ok(())
}
