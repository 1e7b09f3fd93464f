//! Rewrites a parsed template so that the gotmpl crate gives Go's results.
//!
//! The crate prints floats in Rust's format and has immutable, untyped maps. So every action is
//! piped into [`PRINT`], and every `.a.b` becomes a call of [`FIELD`].

use std::collections::BTreeSet;

use gotmpl::parse::{CommandNode, Expr, ListNode, Node, PipeNode, Pos, SmolStr};

/// Neither name is an identifier, so no template can call it.
pub(super) const PRINT: &str = "<print>";
pub(super) const FIELD: &str = "<field>";

/// Returns the names of the functions that the rewritten tree calls.
pub(super) fn rewrite(tree: &mut ListNode) -> BTreeSet<SmolStr> {
    let mut rewriter = Rewriter { functions: [PRINT.into(), FIELD.into()].into() };
    rewriter.list(tree);
    rewriter.functions
}

struct Rewriter {
    functions: BTreeSet<SmolStr>,
}

impl Rewriter {
    fn list(&mut self, list: &mut ListNode) {
        for node in &mut list.nodes {
            match node {
                Node::Action(action) => {
                    self.pipe(&mut action.pipe);
                    if action.pipe.decl.is_empty() {
                        action.pipe.commands.push(command(action.pos, PRINT, []));
                    }
                }
                Node::If(branch) | Node::Range(branch) | Node::With(branch) => {
                    self.pipe(&mut branch.pipe);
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
    }

    fn pipe(&mut self, pipe: &mut PipeNode) {
        let arguments = pipe.commands.iter_mut().flat_map(|command| &mut command.args);
        arguments.for_each(|argument| self.expression(argument));
    }

    fn expression(&mut self, expression: &mut Expr) {
        let pos = expression.pos();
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
