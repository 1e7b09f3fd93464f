//! Rewrites a parsed template so that the gotmpl crate gives Go's results.
//!
//! The crate prints floats in Rust's format and has immutable, untyped maps. So every action is
//! piped into [`PRINT`], and every `.a.b` becomes a call of [`FIELD`]. It counts no steps either,
//! so every body starts with a call of [`STEPS`].

use std::collections::BTreeSet;

use gotmpl::parse::{
    ActionNode, CommandNode, Expr, ListNode, Node, Number, PipeNode, Pos, SmolStr,
};

use crate::argocd::fleet::budget::BYTES_READ_PER_STEP;

/// These names are not valid identifiers, so no template can call them.
pub(super) const PRINT: &str = "<print>";
pub(super) const FIELD: &str = "<field>";
/// Gives `range` the members that a map has now.
pub(super) const RANGE: &str = "<range>";
pub(super) const STEPS: &str = "<steps>";

/// Returns the names of the functions that the rewritten tree calls.
pub(super) fn rewrite(tree: &mut ListNode) -> BTreeSet<SmolStr> {
    let mut rewriter =
        Rewriter { functions: [PRINT, FIELD, RANGE, STEPS].map(SmolStr::from).into(), steps: 0 };
    rewriter.list(tree);
    rewriter.functions
}

struct Rewriter {
    functions: BTreeSet<SmolStr>,
    /// The steps of the body that is being rewritten, without its nested bodies.
    steps: usize,
}

impl Rewriter {
    fn list(&mut self, list: &mut ListNode) {
        let outer_steps = std::mem::take(&mut self.steps);
        for node in &mut list.nodes {
            let is_range = matches!(node, Node::Range(_));
            self.steps += usize::from(matches!(node, Node::Text(_) | Node::Template(_)));
            match node {
                Node::Action(action) => {
                    self.pipe(&mut action.pipe);
                    if action.pipe.decl.is_empty() {
                        action.pipe.commands.push(command(action.pos, PRINT, []));
                    }
                }
                Node::If(branch) | Node::Range(branch) | Node::With(branch) => {
                    self.pipe(&mut branch.pipe);
                    branch.pipe.commands.extend(is_range.then(|| command(branch.pos, RANGE, [])));
                    self.list(&mut branch.body);
                    branch.else_body.iter_mut().for_each(|body| self.list(body));
                }
                // Without an argument, Go gives the template nil, and the crate the caller's dot.
                Node::Template(call) => match &mut call.pipe {
                    Some(pipe) => self.pipe(pipe),
                    none => *none = Some(field(Expr::Nil(call.pos), &[])),
                },
                Node::List(list) => self.list(list),
                Node::Text(_) | Node::Define(_) | Node::Break(_) | Node::Continue(_) => {}
            }
        }
        let (pos, steps) = (list.pos, std::mem::replace(&mut self.steps, outer_steps).max(1));
        let commands = vec![command(pos, STEPS, [Expr::Number(pos, Number::Int(steps as i64))])];
        // An action that declares a variable prints nothing.
        let pipe = PipeNode { pos, decl: vec![STEPS.into()], commands, is_assign: false };
        list.nodes.insert(0, Node::Action(ActionNode { pos, pipe }));
    }

    fn pipe(&mut self, pipe: &mut PipeNode) {
        let arguments = pipe.commands.iter_mut().flat_map(|command| &mut command.args);
        arguments.for_each(|argument| self.expression(argument));
    }

    fn expression(&mut self, expression: &mut Expr) {
        let pos = expression.pos();
        self.steps += match expression {
            Expr::String(_, text) => 1 + text.len() / BYTES_READ_PER_STEP,
            Expr::Field(_, names) | Expr::Variable(_, _, names) | Expr::Chain(_, _, names) => {
                names.len().max(1)
            }
            _ => 1,
        };
        let call = match expression {
            Expr::Dot(_) => field(Expr::Dot(pos), &[]),
            Expr::Field(_, names) => field(Expr::Dot(pos), names),
            Expr::Variable(_, name, names) => {
                field(Expr::Variable(pos, name.clone(), Vec::new()), names)
            }
            Expr::Chain(_, base, names) => {
                self.expression(base);
                field(std::mem::replace(base, Expr::Nil(pos)), names)
            }
            Expr::Pipe(_, pipe) => return self.pipe(pipe),
            Expr::Identifier(_, name) => return self.functions.extend([name.clone()]),
            Expr::String(..) | Expr::Number(..) | Expr::Bool(..) | Expr::Nil(_) => return,
        };
        *expression = Expr::Pipe(pos, call);
    }
}

fn field(base: Expr, names: &[SmolStr]) -> PipeNode {
    let pos = base.pos();
    let names = names.iter().map(|name| Expr::String(pos, name.as_str().into()));
    let commands = vec![command(pos, FIELD, [base].into_iter().chain(names))];
    PipeNode { pos, decl: Vec::new(), commands, is_assign: false }
}

fn command(pos: Pos, function: &str, arguments: impl IntoIterator<Item = Expr>) -> CommandNode {
    let function = Expr::Identifier(pos, function.into());
    CommandNode { pos, args: [function].into_iter().chain(arguments).collect() }
}
