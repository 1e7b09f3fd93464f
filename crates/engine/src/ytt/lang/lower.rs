//! Splits resolved code into standard Starlark for its control flow, and the sites that it calls.
//!
//! Compiling a statement with the starlark crate costs far more than evaluating it once. So each
//! run of statements without a jump becomes one site, and most bodies need no unit.

use std::fmt::{self, Write};
use std::mem;

use super::ast::{
    BinaryOp, Clause, Control, Expr, ExprKind, FunctionDef, Import, Operation, ParameterKind,
    Statement,
};
use super::directive::{Directive, OutputKind};
use super::names::Names;
use super::program::{Body, Program, Routine, Signature};
use crate::diagnostics::source::Pos;
use crate::yaml;

#[derive(Default)]
struct Lowering {
    file: Pos,
    signatures: Vec<Signature>,
    units: Vec<String>,
    sites: Vec<Vec<Expr>>,
    unit: UnitWriter,
}

#[derive(Default)]
struct UnitWriter {
    text: String,
    indent: usize,
    /// They are numbered within the unit, so that bodies of the same shape have the same text.
    sites: Vec<Expr>,
    /// Whether the body has a `break` or a `continue`. If not, it has no unit, and a `return` only
    /// ends its expression.
    has_jump: bool,
    /// Statements that are waiting to become one site.
    pending: Vec<Expr>,
    builds: OutputKind,
}

pub(super) fn lower(
    statements: Vec<Statement>,
    Names { globals, frame }: Names,
    directives: Vec<Directive>,
    file: Pos,
) -> Program {
    let mut lowering = Lowering { file, ..Lowering::default() };
    let main = Routine { frame, body: lowering.body(statements, OutputKind::Code, 1) };
    let Lowering { signatures, units, sites, .. } = lowering;
    Program { file, main, signatures, units, sites, directives, globals }
}

/// Whether `statement`, or one in its branches or its loop, is of the kind that is `wanted`.
fn holds(statement: &Statement, wanted: fn(&Statement) -> bool) -> bool {
    let any = |body: &[Statement]| body.iter().any(|inner| holds(inner, wanted));
    match statement {
        Statement::If { branches, otherwise } => {
            branches.iter().any(|(_, body)| any(body)) || any(otherwise)
        }
        Statement::For { body, .. } | Statement::While { body, .. } => any(body),
        _ => wanted(statement),
    }
}

fn is_jump(statement: &Statement) -> bool {
    matches!(statement, Statement::Jump { .. })
}

/// Whether a jump or a `return` is at or within `statement`.
fn needs_unit(statement: &Statement) -> bool {
    holds(statement, |inner| is_jump(inner) || matches!(inner, Statement::Return { .. }))
}

fn number(number: usize, line: u32) -> Expr {
    Expr { kind: ExprKind::Constant(yaml::Value::Int(number as i64)), line }
}

fn sequence(mut expressions: Vec<Expr>, line: u32) -> Expr {
    match expressions.len() {
        0 => Expr::none(line),
        1 => expressions.remove(0),
        _ => Expr::control(Control::Sequence, expressions, line),
    }
}

impl Lowering {
    fn body(&mut self, mut statements: Vec<Statement>, builds: OutputKind, line: u32) -> Body {
        let has_jump = statements.iter().any(|statement| holds(statement, is_jump));
        let writer = UnitWriter { indent: 1, builds, has_jump, ..UnitWriter::default() };
        let outer = mem::replace(&mut self.unit, writer);
        let last = statements.pop_if(|last| matches!(last, Statement::Return { .. }));
        let (value, line) = match last {
            Some(Statement::Return { value, line }) => (value, line),
            _ => (None, line),
        };
        self.statements(statements);
        let body = if !has_jump {
            let result = self.result(value, line);
            self.unit.pending.push(result);
            Body::Expression(sequence(mem::take(&mut self.unit.pending), line))
        } else {
            self.statement(Statement::Return { value, line });
            self.units.push(format!("def f(R,FOREVER):\n{}", self.unit.text));
            self.sites.push(mem::take(&mut self.unit.sites));
            Body::Unit(self.units.len() - 1)
        };
        self.unit = outer;
        body
    }

    /// What a `return` gives. Without a value, that is the function's YAML or text.
    fn result(&mut self, value: Option<Expr>, line: u32) -> Expr {
        match (value, self.unit.builds) {
            (Some(value), _) => self.expression(value),
            (None, OutputKind::Text | OutputKind::Yaml) => {
                Expr::apply(Operation::Built, Vec::new(), line)
            }
            (None, OutputKind::Code) => Expr::none(line),
        }
    }

    /// Makes a site of the pending statements followed by `last`, and returns its number.
    fn site(&mut self, last: Expr) -> usize {
        let (mut expressions, line) = (mem::take(&mut self.unit.pending), last.line);
        expressions.push(last);
        self.unit.sites.push(sequence(expressions, line));
        self.unit.sites.len() - 1
    }

    fn flush(&mut self) {
        if let Some(last) = self.unit.pending.pop() {
            let site = self.site(last);
            self.write(format_args!("R({site})"));
        }
    }

    fn write(&mut self, text: impl fmt::Display) {
        self.flush();
        let indent = self.unit.indent;
        _ = writeln!(self.unit.text, "{:indent$}{text}", "");
    }

    fn block(&mut self, header: impl fmt::Display, fill: impl FnOnce(&mut Self)) {
        self.write(header);
        self.unit.indent += 1;
        let length = self.unit.text.len();
        fill(self);
        self.flush();
        if self.unit.text.len() == length {
            self.write("pass");
        }
        self.unit.indent -= 1;
    }

    fn statements(&mut self, statements: Vec<Statement>) {
        statements.into_iter().for_each(|statement| self.statement(statement));
    }

    /// `statements`, which add nothing to the unit, as expressions.
    fn straight(&mut self, statements: Vec<Statement>) -> Vec<Expr> {
        let outer = mem::take(&mut self.unit.pending);
        self.statements(statements);
        mem::replace(&mut self.unit.pending, outer)
    }

    fn statement(&mut self, statement: Statement) {
        let is_straight = !self.unit.has_jump || !needs_unit(&statement);
        let expression = match statement {
            Statement::Evaluate(expression) => self.expression(expression),
            Statement::Assign { target, operator, value } => {
                let control = match operator {
                    Some(operator) => Control::Update(operator),
                    None if adds_to(&target, &value) => Control::Accumulate,
                    None => Control::Assign,
                };
                let line = target.line;
                self.expression(Expr::control(control, vec![*target, *value], line))
            }
            Statement::Define { target, mut function } => {
                let (function, line) = (self.function(&mut function), target.line);
                Expr::control(Control::Assign, vec![*target, function], line)
            }
            Statement::Load { module, names, line } => {
                let slots = names.into_iter().filter_map(|(name, target)| match target.kind {
                    ExprKind::Global(slot) => Some((name, slot)),
                    _ => None,
                });
                let import = Box::new(Import { module, names: slots.collect() });
                Expr::apply(Operation::Load(import), Vec::new(), line)
            }
            Statement::If { branches, otherwise } if is_straight => {
                let (mut operands, line) = (Vec::new(), branches[0].0.line);
                for (condition, body) in branches {
                    operands.push(self.expression(condition));
                    operands.push(sequence(self.straight(body), line));
                }
                operands.push(sequence(self.straight(otherwise), line));
                Expr::control(Control::Conditional, operands, line)
            }
            Statement::If { branches, otherwise } => return self.branches(branches, otherwise),
            Statement::For { target, iterable, body } => {
                let line = iterable.line;
                let start =
                    self.expression(Expr::apply(Operation::StartLoop, vec![*iterable], line));
                self.unit.pending.push(start);
                let next = Expr::control(Control::NextElement, vec![*target], line);
                self.repeat(next, body, is_straight);
                Expr::apply(Operation::EndLoop, Vec::new(), line)
            }
            Statement::While { condition, body } => {
                return self.repeat(*condition, body, is_straight);
            }
            Statement::Return { value, line } => {
                let result = self.result(value, line);
                self.unit.pending.push(Expr::apply(Operation::Return, vec![result], line));
                if self.unit.has_jump {
                    self.write("return");
                }
                return;
            }
            Statement::Jump { keyword, .. } => return self.write(keyword),
        };
        self.unit.pending.push(expression);
    }

    /// One site evaluates the conditions and gives the number of the branch to take, or 0 for
    /// `else`. The unit has no `elif`, since the crate recurses once for each.
    fn branches(&mut self, branches: Vec<(Expr, Vec<Statement>)>, otherwise: Vec<Statement>) {
        let line = branches[0].0.line;
        let (mut operands, mut bodies) = (Vec::new(), vec![otherwise]);
        for (condition, body) in branches {
            operands.extend([self.expression(condition), number(bodies.len(), line)]);
            bodies.push(body);
        }
        operands.push(number(0, line));
        let site = self.site(Expr::control(Control::Conditional, operands, line));
        let variable = self.unit.indent;
        self.write(format_args!("b{variable}=R({site})"));
        for (branch, body) in bodies.into_iter().enumerate().filter(|it| !it.1.is_empty()) {
            self.block(format_args!("if b{variable}=={branch}:"), |this| this.statements(body));
        }
    }

    /// In a unit, one site tests `condition` and runs the body up to its first jump.
    fn repeat(&mut self, condition: Expr, mut body: Vec<Statement>, is_straight: bool) {
        let line = condition.line;
        if is_straight {
            let operands = vec![self.expression(condition), sequence(self.straight(body), line)];
            return self.unit.pending.push(Expr::control(Control::Loop, operands, line));
        }
        let rest = body.split_off(body.iter().position(needs_unit).unwrap_or(body.len()));
        let (condition, mut start) = (self.expression(condition), self.straight(body));
        start.push(number(1, line));
        let operands = vec![condition, sequence(start, line), number(0, line)];
        self.block("for _ in FOREVER:", |this| {
            let site = this.site(Expr::control(Control::Conditional, operands, line));
            this.write(format_args!("if not R({site}): break"));
            this.statements(rest);
        });
    }

    fn expression(&mut self, mut expression: Expr) -> Expr {
        self.lower_lambdas(&mut expression);
        expression
    }

    fn lower_lambdas(&mut self, expression: &mut Expr) {
        match &mut expression.kind {
            ExprKind::Apply(_, operands) | ExprKind::Control(_, operands) => {
                operands.iter_mut().for_each(|operand| self.lower_lambdas(operand));
            }
            ExprKind::Comprehension(comprehension) => {
                comprehension.key.iter_mut().for_each(|key| self.lower_lambdas(key));
                self.lower_lambdas(&mut comprehension.element);
                for clause in &mut comprehension.clauses {
                    match clause {
                        Clause::For { target, iterable } => {
                            self.lower_lambdas(target);
                            self.lower_lambdas(iterable);
                        }
                        Clause::If(condition) => self.lower_lambdas(condition),
                    }
                }
            }
            ExprKind::Lambda(function) => *expression = self.function(function),
            _ => {}
        }
    }

    /// Moves the content of `function` into a signature, and returns the expression that makes it.
    fn function(&mut self, function: &mut FunctionDef) -> Expr {
        let FunctionDef { name, parameters, body, builds, line, frame } = function;
        let count = |kind| parameters.iter().filter(|parameter| parameter.kind == kind).count();
        let positional = count(ParameterKind::Positional);
        let (takes_rest, takes_keywords) =
            (count(ParameterKind::Rest) > 0, count(ParameterKind::Keywords) > 0);
        parameters.truncate(positional + count(ParameterKind::KeywordOnly));
        let defaults = parameters.iter_mut().enumerate();
        let (optional, defaults) =
            defaults.filter_map(|(at, it)| Some((at, self.expression(it.default.take()?)))).unzip();
        let body = self.body(mem::take(body), *builds, *line);
        self.signatures.push(Signature {
            name: name.clone(),
            pos: self.file.with_line(*line),
            names: parameters.drain(..).map(|parameter| parameter.name).collect(),
            positional,
            optional,
            takes_rest,
            takes_keywords,
            builds: *builds,
            routine: Routine { frame: mem::take(frame), body },
        });
        Expr::apply(Operation::Function(self.signatures.len() - 1), defaults, *line)
    }
}

/// Whether `value` is a sum with an operand that is the variable `target`.
fn adds_to(target: &Expr, value: &Expr) -> bool {
    let ExprKind::Apply(Operation::Binary(BinaryOp::Add), operands) = &value.kind else {
        return false;
    };
    operands.iter().any(|operand| operand.is_same_variable(target))
}
