//! Lowers expressions and functions.

use std::fmt::Write;
use std::mem;

use smallvec::SmallVec;

use super::{Lowering, Passed, local, store, variables};
use crate::ytt::lang::ast::{
    Clause, Control, Expr, ExprKind, Function, Operation, ParameterKind, Statement,
};
use crate::ytt::lang::program::{Body, Signature};

impl Lowering {
    /// The expression that makes `function`.
    pub(super) fn function(&mut self, function: Function, is_statement: bool) -> Expr {
        let Function { name, mut parameters, mut body, builds, line } = function;
        let has = |kind| parameters.iter().any(|parameter| parameter.kind == kind);
        let (takes_rest, takes_keywords) = (has(ParameterKind::Rest), has(ParameterKind::Keywords));
        parameters.sort_by_key(|parameter| parameter.kind as u8);
        let locals: Vec<u32> = parameters.iter().map(|parameter| parameter.local).collect();
        parameters.truncate(locals.len() - usize::from(takes_rest) - usize::from(takes_keywords));
        let optional =
            (0..parameters.len()).filter(|&at| parameters[at].default.is_some()).collect();
        let mut operands: Vec<Expr> =
            parameters.iter_mut().filter_map(|it| it.default.take()).collect();

        let is_nested = mem::replace(&mut self.has_locals, true);
        let body = if !is_nested {
            self.unit(body, &locals, builds, line)
        } else {
            let closure = self.temporary();
            if is_statement {
                self.block(line, &format!("def v{closure}(R,{}):", variables(&locals)), |this| {
                    let line = this.function_body(body, builds, line);
                    this.flush("return ", line);
                });
                operands.push(local(closure, line));
            } else if let Some(Statement::Return { value: Some(value), .. }) = body.pop() {
                let parameters = format!("R,{}", variables(&locals));
                let code =
                    format!("(lambda {}:{})", parameters.trim_end_matches(','), self.code(value));
                operands.push(Expr::control(Control::Starlark(code), line));
            }
            Body::Closure
        };
        self.has_locals = is_nested;

        let positional =
            parameters.iter().filter(|it| it.kind == ParameterKind::Positional).count();
        let names = parameters.into_iter().map(|parameter| parameter.name).collect();
        let signature = Signature {
            name,
            pos: self.program.file.with_line(line),
            names,
            positional,
            optional,
            takes_rest,
            takes_keywords,
            builds,
            body,
        };
        self.program.signatures.push(signature);
        Expr::apply(Operation::Function(self.program.signatures.len() - 1), operands, line)
    }

    /// Moves what Starlark must compute from `expression` to `passed`. Returns whether any of that
    /// can have effects, so that nothing which comes before it may run after it.
    pub(super) fn extract(&mut self, expression: &mut Expr, passed: &mut Vec<Passed>) -> bool {
        match mem::replace(&mut expression.kind, ExprKind::Passed) {
            ExprKind::Local(local) => passed.push(Passed::Local { local, line: expression.line }),
            ExprKind::Control(control) => match *control {
                Control::Lambda(function) => {
                    *expression = self.function(function, false);
                    return self.extract(expression, passed);
                }
                control => {
                    passed.push(Passed::Code(self.control(control)));
                    return true;
                }
            },
            ExprKind::Apply(operation, mut operands) => {
                let has_effects = self.extract_operands(&mut operands, passed);
                expression.kind = ExprKind::Apply(operation, operands);
                return has_effects;
            }
            other => expression.kind = other,
        }
        false
    }

    fn extract_operands(&mut self, operands: &mut [Expr], passed: &mut Vec<Passed>) -> bool {
        let mut starts = SmallVec::<[usize; 8]>::new();
        let mut last_with_effects = None;
        for (at, operand) in operands.iter_mut().enumerate() {
            starts.push(passed.len());
            if self.extract(operand, passed) {
                last_with_effects = Some(at);
            }
        }
        let Some(last) = last_with_effects else { return false };
        // The operands before it must run before it, so they become sites of their own.
        for at in (0..last).rev() {
            if matches!(operands[at].kind, ExprKind::Apply(..)) {
                let Expr { kind, line } = &mut operands[at];
                let operand = Expr { kind: mem::replace(kind, ExprKind::Passed), line: *line };
                let call = self.call(operand, passed.drain(starts[at]..starts[at + 1]));
                passed.insert(starts[at], Passed::Code(call));
            }
        }
        true
    }

    fn call(&mut self, expression: Expr, passed: impl IntoIterator<Item = Passed>) -> String {
        let mut text = format!("R({}", self.program.sites.len());
        self.program.sites.push(vec![expression]);
        passed.into_iter().for_each(|value| value.write(&mut text));
        text + ")"
    }

    /// `expression` as a Starlark operand.
    pub(super) fn code(&mut self, mut expression: Expr) -> String {
        let mut passed = Vec::new();
        self.extract(&mut expression, &mut passed);
        match (&expression.kind, passed.as_mut_slice()) {
            (ExprKind::Passed, [Passed::Code(code)]) => mem::take(code),
            (ExprKind::Passed, [Passed::Local { local, .. }]) => format!("v{local}"),
            _ => self.call(expression, passed),
        }
    }

    fn control(&mut self, control: Control) -> String {
        match control {
            Control::Logical(keyword, left, right) => {
                format!("({} {keyword} {})", self.code(left), self.code(right))
            }
            Control::Conditional { condition, then, otherwise } => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|it| self.code(it));
                format!("({then} if {condition} else {otherwise})")
            }
            Control::Comprehension { element, clauses } => {
                let outer = mem::replace(&mut self.has_locals, true);
                let mut text = String::new();
                for clause in clauses {
                    match clause {
                        Clause::If(condition) => _ = write!(text, " if {}", self.code(condition)),
                        Clause::For { target, iterable } => {
                            let line = iterable.line;
                            let iterable =
                                self.code(Expr::apply(Operation::Iterate, vec![iterable], line));
                            let (variable, rest) = self.variable_for(target);
                            _ = write!(text, " for v{variable} in {iterable}");
                            self.assign_in_clauses(rest, variable, &mut text);
                        }
                    }
                }
                let text = format!("[{}{text}]", self.code(element));
                self.has_locals = outer;
                text
            }
            Control::Lambda(function) => {
                let function = self.function(function, false);
                self.code(function)
            }
            Control::Starlark(code) => code,
        }
    }

    /// An assignment within a comprehension, as loops over one element.
    fn assign_in_clauses(&mut self, target: Option<Expr>, from: u32, text: &mut String) {
        let Some(target) = target else { return };
        let line = target.line;
        let ExprKind::Apply(Operation::Tuple | Operation::List, targets) = target.kind else {
            _ = write!(text, " for _ in [{}]", self.code(store(target, local(from, line))));
            return;
        };
        let unpacked =
            self.code(Expr::apply(Operation::Unpack(targets.len()), vec![local(from, line)], line));
        let (locals, rest): (Vec<_>, Vec<_>) =
            targets.into_iter().map(|it| self.variable_for(it)).unzip();
        _ = write!(text, " for ({}) in [{unpacked}]", variables(&locals));
        for (variable, target) in locals.into_iter().zip(rest) {
            self.assign_in_clauses(target, variable, text);
        }
    }
}
