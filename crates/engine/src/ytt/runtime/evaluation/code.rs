//! A compiled file.

use std::mem;
use std::sync::LazyLock;

use crate::diagnostics::source::error::Result;
use crate::ytt::lang::{self, Program, Tokens};
use crate::ytt::runtime::control_flow::Unit;
use crate::ytt::runtime::operations::functions::FUNCTIONS;

/// It holds nothing of a render, so renders can share it.
pub(crate) struct Code {
    pub(super) program: Program,
    pub(super) units: Vec<Unit>,
}

impl Code {
    pub fn compile(tokens: Tokens) -> Result<Self> {
        static NAMES: LazyLock<Vec<&str>> =
            LazyLock::new(|| FUNCTIONS.iter().map(|function| function.0).collect());
        let mut program = lang::compile(tokens, &NAMES)?;
        let units = mem::take(&mut program.units).into_iter().map(Unit::new).collect();
        Ok(Self { program, units })
    }

    /// Compiles now what a render compiles only when it runs.
    pub fn compile_units(&self) -> Result<()> {
        self.units.iter().try_for_each(|unit| unit.compile().map(drop))
    }
}
