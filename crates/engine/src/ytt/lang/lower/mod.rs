//! Splits resolved code into standard Starlark and the sites that it calls.
//!
//! Compiling a statement costs far more than running it once, so a run of statements without
//! control flow becomes one call, and a body without any is never compiled.

mod expressions;

use std::fmt::Write;
use std::mem;

use super::ast::{BinaryOp, Expr, ExprKind, Import, Operation, Statement};
use super::names::Names;
use super::program::{Body, Program, Unit};
use super::{Directive, Format};
use crate::source::Pos;

/// A value that Starlark computes for a site.
enum Passed {
    Local { local: u32, line: u32 },
    Code(String),
}

/// Statements that are waiting to become one site.
#[derive(Default)]
struct Batch {
    expressions: Vec<Expr>,
    passed: Vec<Passed>,
}

/// The unit being written.
#[derive(Default)]
struct Writer {
    unit: Unit,
    indent: usize,
    batch: Batch,
    builds: Format,
}

struct Lowering {
    program: Program,
    writer: Writer,
    /// Whether a function defined here could refer to local variables.
    has_locals: bool,
}

pub(super) fn lower(
    statements: Vec<Statement>,
    names: Names,
    directives: Vec<Directive>,
    file: Pos,
) -> Program {
    let Names { globals, locals } = names;
    let (signatures, units, sites) = Default::default();
    let program = Program {
        file,
        main: Body::Closure,
        signatures,
        units,
        sites,
        directives,
        globals,
        locals,
    };
    let mut lowering = Lowering { program, writer: Writer::default(), has_locals: false };
    lowering.program.main = lowering.unit(statements, &[], Format::Code, 1);
    lowering.program
}

fn local(local: u32, line: u32) -> Expr {
    Expr { kind: ExprKind::Local(local), line }
}

fn variables(locals: &[u32]) -> String {
    locals.iter().fold(String::new(), |text, local| text + &format!("v{local},"))
}

impl Lowering {
    fn temporary(&mut self) -> u32 {
        self.program.locals.push("".into());
        self.program.locals.len() as u32 - 1
    }

    /// A body that refers to no variable of an enclosing function.
    fn unit(
        &mut self,
        body: Vec<Statement>,
        parameters: &[u32],
        builds: Format,
        line: u32,
    ) -> Body {
        let outer = mem::take(&mut self.writer);
        self.write(line, &format!("def f(R,{}):", variables(parameters)));
        self.writer.indent = 1;
        let line = self.function_body(body, builds, line);
        let parameter = |passed: &Passed| match passed {
            Passed::Local { local, .. } => parameters.iter().position(|it| it == local),
            Passed::Code(_) => None,
        };
        let passed: Option<Vec<usize>> = self.writer.batch.passed.iter().map(parameter).collect();
        let result = match passed {
            Some(passed) if self.writer.unit.lines.len() == 1 => {
                self.program.sites.push(mem::take(&mut self.writer.batch.expressions));
                Body::Site(self.program.sites.len() - 1, passed)
            }
            _ => {
                self.flush("return ", line);
                self.program.units.push(mem::take(&mut self.writer.unit));
                Body::Unit(self.program.units.len() - 1)
            }
        };
        self.writer = outer;
        result
    }

    /// Leaves the function's result as the last of the batch, and returns its line.
    fn function_body(&mut self, mut body: Vec<Statement>, builds: Format, line: u32) -> u32 {
        let outer = mem::replace(&mut self.writer.builds, builds);
        let (value, line) = match body.pop_if(|last| matches!(last, Statement::Return { .. })) {
            Some(Statement::Return { value, line }) => (value, line),
            _ => (None, line),
        };
        self.statements(body);
        self.batch_result(value, line);
        self.writer.builds = outer;
        line
    }

    fn batch_result(&mut self, value: Option<Expr>, line: u32) {
        self.batch(value.unwrap_or_else(|| match self.writer.builds {
            Format::Text | Format::Yaml => Expr::apply(Operation::Built, Vec::new(), line),
            Format::Code => Expr::none(line),
        }));
    }

    fn write(&mut self, line: u32, text: &str) {
        self.flush("", line);
        let Writer { unit, indent, .. } = &mut self.writer;
        _ = writeln!(unit.text, "{:indent$}{text}", "");
        unit.lines.push(line);
    }

    fn batch(&mut self, mut expression: Expr) {
        let mut passed = Vec::new();
        if self.extract(&mut expression, &mut passed) {
            self.flush("", expression.line);
        }
        self.writer.batch.expressions.push(expression);
        self.writer.batch.passed.append(&mut passed);
    }

    /// Writes the batch as a statement that starts with `prefix`.
    fn flush(&mut self, prefix: &str, line: u32) {
        let Batch { expressions, passed } = mem::take(&mut self.writer.batch);
        let Some(first) = expressions.first() else { return };
        let Writer { unit, indent, .. } = &mut self.writer;
        let mut line = if prefix.is_empty() { first.line } else { first.line.min(line) };
        _ = write!(unit.text, "{:indent$}{prefix}R({}", "", self.program.sites.len());
        self.program.sites.push(expressions);
        for value in passed {
            // Reading an unassigned variable is Starlark's error, located by our line.
            if let Passed::Local { line: read_on, .. } = value
                && read_on != line
            {
                unit.text.push('\n');
                unit.lines.push(mem::replace(&mut line, read_on));
            }
            value.write(&mut unit.text);
        }
        unit.text.push_str(")\n");
        unit.lines.push(line);
    }

    fn block(&mut self, line: u32, header: &str, fill: impl FnOnce(&mut Self)) {
        self.write(line, header);
        self.writer.indent += 1;
        let lines = self.writer.unit.lines.len();
        fill(self);
        self.flush("", line);
        if self.writer.unit.lines.len() == lines {
            self.write(line, "pass");
        }
        self.writer.indent -= 1;
    }

    fn statements(&mut self, statements: Vec<Statement>) {
        statements.into_iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: Statement) {
        match statement {
            Statement::Evaluate(expression) => self.batch(expression),
            Statement::Assign { target, operator: None, value } => self.assign(target, value),
            Statement::Assign { target, operator: Some(operator), value } => {
                self.update(target, operator, value);
            }
            Statement::Define { target, function } => {
                let function = self.function(function, true);
                self.assign(target, function);
            }
            Statement::Load { module, names, line } => {
                let slots = names.into_iter().filter_map(|(name, target)| match target.kind {
                    ExprKind::Global(slot) => Some((name, slot)),
                    _ => None,
                });
                let import = Box::new(Import { module, names: slots.collect() });
                self.batch(Expr::apply(Operation::Load(import), Vec::new(), line));
            }
            Statement::If { branches, otherwise } => {
                let (mut keyword, mut line) = ("if", 0);
                for (condition, body) in branches {
                    line = condition.line;
                    let header =
                        format!("{} {}:", mem::replace(&mut keyword, "elif"), self.code(condition));
                    self.block(line, &header, |this| this.statements(body));
                }
                if !otherwise.is_empty() {
                    self.block(line, "else:", |this| this.statements(otherwise));
                }
            }
            Statement::For { target, iterable, body } => {
                let line = iterable.line;
                let (variable, rest) = self.variable_for(target);
                let iterable = self.code(Expr::apply(Operation::Iterate, vec![iterable], line));
                self.block(line, &format!("for v{variable} in {iterable}:"), |this| {
                    rest.into_iter().for_each(|target| this.assign(target, local(variable, line)));
                    this.statements(body);
                });
            }
            Statement::While { condition, body } => {
                let line = condition.line;
                let forever = self.code(Expr::apply(Operation::Iterate, Vec::new(), line));
                self.block(line, &format!("for _ in {forever}:"), |this| {
                    let condition = this.code(condition);
                    this.write(line, &format!("if not {condition}: break"));
                    this.statements(body);
                });
            }
            Statement::Return { value, line } => {
                self.batch_result(value, line);
                self.flush("return ", line);
            }
            Statement::Jump { keyword, line } => self.write(line, keyword),
        }
    }

    /// A variable that Starlark can assign to, and the target if it is still to be assigned from it.
    fn variable_for(&mut self, target: Expr) -> (u32, Option<Expr>) {
        match target.kind {
            ExprKind::Local(variable) => (variable, None),
            _ => (self.temporary(), Some(target)),
        }
    }

    fn assign(&mut self, target: Expr, value: Expr) {
        let line = target.line;
        match target.kind {
            ExprKind::Local(variable) => {
                self.batch(value);
                self.flush(&format!("v{variable}="), line);
            }
            ExprKind::Apply(Operation::Tuple | Operation::List, targets) => {
                self.batch(Expr::apply(Operation::Unpack(targets.len()), vec![value], line));
                let (locals, rest): (Vec<_>, Vec<_>) =
                    targets.into_iter().map(|it| self.variable_for(it)).unzip();
                self.flush(&format!("({})=", variables(&locals)), line);
                for (variable, target) in locals.into_iter().zip(rest) {
                    target
                        .into_iter()
                        .for_each(|target| self.assign(target, local(variable, line)));
                }
            }
            _ => self.batch(store(target, value)),
        }
    }

    /// `target += value` and its like, evaluating the target's operands once.
    fn update(&mut self, mut target: Expr, operator: BinaryOp, value: Expr) {
        let line = target.line;
        let kind = match &mut target.kind {
            ExprKind::Apply(Operation::Index, operands) => {
                let saved = operands.iter_mut().map(|operand| {
                    let variable = self.temporary();
                    self.assign(
                        local(variable, line),
                        mem::replace(operand, local(variable, line)),
                    );
                    local(variable, line)
                });
                ExprKind::Apply(Operation::Index, saved.collect())
            }
            ExprKind::Local(variable) => ExprKind::Local(*variable),
            ExprKind::Global(slot) => ExprKind::Global(*slot),
            // No value has an attribute that can be set, whatever is stored.
            _ => return self.assign(target, value),
        };
        let operation = match operator {
            BinaryOp::Add => Operation::AddInPlace,
            other => Operation::Binary(other),
        };
        self.assign(target, Expr::apply(operation, vec![Expr { kind, line }, value], line));
    }
}

/// The expression that stores `value` in a global, an element or an attribute.
fn store(target: Expr, value: Expr) -> Expr {
    let (operation, mut operands) = match target.kind {
        ExprKind::Global(slot) => (Operation::SetGlobal(slot), Vec::new()),
        ExprKind::Apply(Operation::Attribute(name), owner) => {
            (Operation::SetAttribute(name), owner)
        }
        ExprKind::Apply(_, operands) => (Operation::SetIndex, operands),
        _ => return value,
    };
    operands.insert(0, value);
    Expr::apply(operation, operands, target.line)
}

impl Passed {
    fn write(self, text: &mut String) {
        match self {
            Self::Local { local, .. } => _ = write!(text, ",v{local}"),
            Self::Code(code) => _ = write!(text, ",{code}"),
        }
    }
}
