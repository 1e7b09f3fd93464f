//! Binds every name to a local, a global or a builtin, and rejects misplaced statements.

use std::mem;

use foldhash::HashMap;
use smol_str::SmolStr;

use super::ast::{
    Capture, Clause, Comprehension, Expr, ExprKind, FrameLayout, FunctionDef, Operation, Statement,
};
use super::program::Global;
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml;

#[derive(Default)]
pub(super) struct Names {
    pub globals: Vec<Global>,
    /// The top level's locals, which are the variables of its comprehensions.
    pub frame: FrameLayout,
}

type Scope = HashMap<SmolStr, u32>;

#[derive(Default)]
struct Resolver<'a> {
    names: Names,
    loaded: Scope,
    assigned: Scope,
    /// How many globals are bound so far. The top level sees only these; functions see all.
    bound: u32,
    /// The scopes of the open functions and comprehensions, the innermost last. Each is paired with
    /// the number of open functions at its level.
    scopes: Vec<(Scope, usize)>,
    /// The frames of the open functions, the innermost last.
    frames: Vec<FrameLayout>,
    in_loop: bool,
    builtins: &'a [&'a str],
    file: Pos,
}

pub(super) fn resolve(statements: &mut [Statement], builtins: &[&str], file: Pos) -> Result<Names> {
    let mut resolver = Resolver { builtins, file, ..Resolver::default() };
    each_binding(statements, &mut |name, loaded| resolver.declare_global(name, loaded));
    resolver.statements(statements)?;
    Ok(resolver.names)
}

/// Visits the names that `statements` bind, in order, and says whether `load` binds them.
fn each_binding(statements: &[Statement], visit: &mut impl FnMut(&SmolStr, bool)) {
    for statement in statements {
        match statement {
            Statement::Assign { target, .. } | Statement::Define { target, .. } => {
                each_name(target, &mut |name| visit(name, false));
            }
            Statement::Load { names, .. } => {
                names.iter().for_each(|name| each_name(&name.1, &mut |name| visit(name, true)));
            }
            Statement::If { branches, otherwise } => {
                branches.iter().for_each(|branch| each_binding(&branch.1, visit));
                each_binding(otherwise, visit);
            }
            Statement::For { target, body, .. } => {
                each_name(target, &mut |name| visit(name, false));
                each_binding(body, visit);
            }
            Statement::While { body, .. } => each_binding(body, visit),
            Statement::Evaluate(_) | Statement::Return { .. } | Statement::Jump { .. } => {}
        }
    }
}

fn each_name(target: &Expr, visit: &mut impl FnMut(&SmolStr)) {
    match &target.kind {
        ExprKind::Name(name) => visit(name),
        ExprKind::Apply(Operation::Tuple | Operation::List, elements) => {
            elements.iter().for_each(|element| each_name(element, visit));
        }
        _ => {}
    }
}

impl FrameLayout {
    fn add_slot(&mut self) -> u32 {
        self.slots += 1;
        self.slots - 1
    }

    /// This frame's slot for the variable that the enclosing function has in `outer`.
    fn capture(&mut self, outer: u32) -> u32 {
        if let Some(known) = self.captures.iter().find(|capture| capture.outer == outer) {
            return known.inner;
        }
        let inner = self.add_slot();
        self.captures.push(Capture { outer, inner });
        inner
    }
}

impl Resolver<'_> {
    fn error(&self, line: u32, message: impl Into<String>) -> Error {
        Error::new(message).at(self.file.with_line(line))
    }

    /// Assigning to a name that `load` bound earlier reuses its slot, so it is still not exported.
    fn declare_global(&mut self, name: &SmolStr, loaded: bool) {
        if self.loaded.contains_key(name) {
            return;
        }
        let scope = if loaded { &mut self.loaded } else { &mut self.assigned };
        scope.entry(name.clone()).or_insert_with(|| {
            self.names.globals.push(Global { name: name.clone(), loaded });
            self.names.globals.len() as u32 - 1
        });
    }

    fn declare_local(&mut self, scope: &mut Scope, name: &SmolStr) {
        let frame = self.frames.last_mut().unwrap_or(&mut self.names.frame);
        scope.entry(name.clone()).or_insert_with(|| frame.add_slot());
    }

    fn statements(&mut self, statements: &mut [Statement]) -> Result<()> {
        statements.iter_mut().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &mut Statement) -> Result<()> {
        match statement {
            Statement::Evaluate(value) => self.expression(value),
            Statement::Assign { target, operator, value } => {
                self.expression(value)?;
                let unpacks =
                    matches!(target.kind, ExprKind::Apply(Operation::Tuple | Operation::List, _));
                if unpacks && operator.is_some() {
                    return Err(self.error(target.line, "only '=' can assign to several names"));
                }
                self.target(target, false)
            }
            Statement::Define { target, function } => {
                self.target(target, false)?;
                self.function(function)
            }
            Statement::Load { line, .. } if !self.frames.is_empty() => {
                Err(self.error(*line, "load is not allowed within a function"))
            }
            Statement::Load { names, .. } => {
                names.iter_mut().try_for_each(|name| self.target(&mut name.1, true))
            }
            Statement::If { branches, otherwise } => {
                for (condition, body) in branches {
                    self.expression(condition)?;
                    self.statements(body)?;
                }
                self.statements(otherwise)
            }
            Statement::For { target, iterable, body } => {
                self.expression(iterable)?;
                self.target(target, false)?;
                self.loop_body(body)
            }
            Statement::While { condition, body } => {
                self.expression(condition)?;
                self.loop_body(body)
            }
            Statement::Return { line, .. } if self.frames.is_empty() => {
                Err(self.error(*line, "return is not within a function"))
            }
            Statement::Return { value, .. } => {
                value.iter_mut().try_for_each(|it| self.expression(it))
            }
            Statement::Jump { keyword, line } if !self.in_loop => {
                Err(self.error(*line, format!("{keyword} is not within a loop")))
            }
            Statement::Jump { .. } => Ok(()),
        }
    }

    fn loop_body(&mut self, body: &mut [Statement]) -> Result<()> {
        let outer = mem::replace(&mut self.in_loop, true);
        self.statements(body)?;
        self.in_loop = outer;
        Ok(())
    }

    fn function(&mut self, function: &mut FunctionDef) -> Result<()> {
        for default in function.parameters.iter_mut().filter_map(|it| it.default.as_mut()) {
            self.expression(default)?;
        }
        // The order in which a call fills the slots: named parameters, `*args`, `**kwargs`.
        function.parameters.sort_by_key(|parameter| parameter.kind as u8);
        self.frames.push(FrameLayout::default());
        let mut scope = Scope::default();
        function.parameters.iter().for_each(|it| self.declare_local(&mut scope, &it.name));
        each_binding(&function.body, &mut |name, _| self.declare_local(&mut scope, name));
        self.scopes.push((scope, self.frames.len()));
        let in_loop = mem::take(&mut self.in_loop);
        self.statements(&mut function.body)?;
        self.in_loop = in_loop;
        function.frame = self.frames.pop().unwrap_or_default();
        self.scopes.pop();
        Ok(())
    }

    fn target(&mut self, target: &mut Expr, by_load: bool) -> Result<()> {
        match &mut target.kind {
            ExprKind::Name(name) if self.scopes.is_empty() => {
                let loaded = self.loaded.get(name).filter(|&&slot| by_load || slot < self.bound);
                let slot = loaded.copied().unwrap_or_else(|| self.assigned[name]);
                self.bound = self.bound.max(slot + 1);
                target.kind = ExprKind::Global(slot);
                Ok(())
            }
            ExprKind::Apply(Operation::Tuple | Operation::List, elements)
                if !elements.is_empty() =>
            {
                elements.iter_mut().try_for_each(|element| self.target(element, false))
            }
            ExprKind::Name(_) | ExprKind::Apply(Operation::Index | Operation::Attribute(_), _) => {
                self.expression(target)
            }
            _ => Err(self.error(target.line, "cannot assign to this expression")),
        }
    }

    fn expression(&mut self, expression: &mut Expr) -> Result<()> {
        match &mut expression.kind {
            ExprKind::Name(name) => expression.kind = self.look_up(name, expression.line)?,
            ExprKind::Apply(_, operands) | ExprKind::Control(_, operands) => {
                operands.iter_mut().try_for_each(|operand| self.expression(operand))?;
            }
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension)?,
            ExprKind::Lambda(function) => self.function(function)?,
            _ => {}
        }
        Ok(())
    }

    fn comprehension(&mut self, comprehension: &mut Comprehension) -> Result<()> {
        let Comprehension { key, element, clauses } = comprehension;
        let mut scope = Scope::default();
        for clause in &*clauses {
            if let Clause::For { target, .. } = clause {
                each_name(target, &mut |name| self.declare_local(&mut scope, name));
            }
        }
        let mut scope = Some((scope, self.frames.len()));
        for clause in clauses {
            match clause {
                Clause::For { target, iterable } => {
                    self.expression(iterable)?;
                    // Only the first iterable is outside the comprehension's scope.
                    self.scopes.extend(scope.take());
                    self.target(target, false)?;
                }
                Clause::If(condition) => self.expression(condition)?,
            }
        }
        key.iter_mut().chain([element]).try_for_each(|it| self.expression(it))?;
        self.scopes.pop();
        Ok(())
    }

    fn look_up(&mut self, name: &SmolStr, line: u32) -> Result<ExprKind> {
        let mut scopes = self.scopes.iter().rev();
        if let Some((slot, level)) = scopes.find_map(|it| Some((*it.0.get(name)?, it.1))) {
            let slot = self.frames[level..].iter_mut().fold(slot, |slot, it| it.capture(slot));
            return Ok(ExprKind::Local(slot, name.clone()));
        }
        let name = name.as_str();
        let mut globals = [&self.loaded, &self.assigned].into_iter().filter_map(|it| it.get(name));
        if let Some(&slot) = globals.find(|&&slot| slot < self.bound || !self.scopes.is_empty()) {
            return Ok(ExprKind::Global(slot));
        }
        match name {
            "None" => Ok(ExprKind::Constant(yaml::Value::Null)),
            "True" | "False" => Ok(ExprKind::Constant(yaml::Value::Bool(name == "True"))),
            _ => match self.builtins.iter().position(|builtin| *builtin == name) {
                Some(number) => Ok(ExprKind::Builtin(number)),
                None => Err(self.undefined(name, line)),
            },
        }
    }

    fn undefined(&self, name: &str, line: u32) -> Error {
        let error = self.error(line, format!("undefined: {name}"));
        match name {
            "true" => error.hint("use 'True'"),
            "false" => error.hint("use 'False'"),
            "null" | "nil" | "none" => error.hint("use 'None'"),
            _ if self.assigned.contains_key(name) || self.loaded.contains_key(name) => {
                error.hint("it is defined further down")
            }
            "assert" | "base64" | "data" | "ip" | "json" | "library" | "math" | "md5"
            | "module" | "overlay" | "regexp" | "sha256" | "struct" | "template" | "toml"
            | "url" | "version" | "yaml" => {
                error.hint(format!("add load(\"@ytt:{name}\", \"{name}\")"))
            }
            _ => {
                let locals = self.scopes.iter().flat_map(|it| it.0.keys()).map(SmolStr::as_str);
                let globals = self.names.globals.iter().map(|global| global.name.as_str());
                let mut known: Vec<_> =
                    locals.chain(globals).chain(self.builtins.iter().copied()).collect();
                known.sort_unstable();
                error.suggest(name, known)
            }
        }
    }
}
