//! Makes a file call `library.libsonnet`. The evaluator has no hook for a deadline, and prints
//! fractions with fewer digits than go-jsonnet, so loops get a check and `+` and `%` become calls.
//! Every line keeps its number.

use rsjsonnet_lang::arena::Arena;
use rsjsonnet_lang::ast::{
    Arg, Assert, BinaryOp, Bind, CompSpecPart, Expr, ExprKind, Field, FieldName, Member, ObjInside,
    Param,
};
use rsjsonnet_lang::interner::StrInterner;
use rsjsonnet_lang::lexer::Lexer;
use rsjsonnet_lang::parser::Parser;
use rsjsonnet_lang::program::LoadError;
use rsjsonnet_lang::span::{SpanId, SpanManager};
use rsjsonnet_lang::token::{STokenKind, Token, TokenKind};

use super::errors;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::yaml::line_at;

/// No file of the repository can be imported by an absolute path.
pub(super) const LIBRARY_PATH: &str = "/ytt-cmp";
/// The parser recurses on the native stack.
const MAX_DEPTH: usize = 2000;
const CHECK_TIME: &str = " assert __ytt_cmp_has_time(null); ";

/// `name` is the file's `std.thisFile`.
pub(super) fn rewrite(name: &str, content: &[u8]) -> Result<Vec<u8>> {
    let (arena, interner, mut spans) = (Arena::new(), StrInterner::new(), SpanManager::new());
    let (id, _) = spans.insert_source_context(content.len());
    let error_at = |spans: &SpanManager, span, error: Diagnostic| {
        error.at(name, Some(line_at(content, spans.get_span(span).1)))
    };
    let invalid = |spans: &SpanManager, error: LoadError| {
        let (span, message) = errors::of_loading(&error);
        error_at(spans, span, Diagnostic::new(Code::Template, message))
    };
    let too_deep = |spans: &SpanManager, span| {
        let message = format!("the code is nested or chained more than {MAX_DEPTH} deep");
        error_at(spans, span, Diagnostic::new(Code::Limit, message))
    };

    let tokens = Lexer::new(&arena, &arena, &interner, &mut spans, id, content).lex_to_eof(false);
    let tokens = tokens.map_err(|error| invalid(&spans, error.into()))?;
    check_nesting(&tokens).map_err(|span| too_deep(&spans, span))?;
    let has_separator = |token: &&Token<'_, '_>| {
        let (_, start, end) = spans.get_span(token.span);
        matches!(token.kind, TokenKind::Number(_)) && content[start..end].contains(&b'_')
    };
    if let Some(number) = tokens.iter().find(has_separator) {
        let error = Diagnostic::new(Code::Template, "Argo CD's Jsonnet has no _ in a number");
        return Err(error_at(&spans, number.span, error));
    }
    let token_starts = tokens.iter().map(|token| spans.get_span(token.span).1).collect();
    let root = Parser::new(&arena, &arena, &interner, &mut spans, tokens).parse_root_expr();
    let root = root.map_err(|error| invalid(&spans, error.into()))?;
    let mut rewriter = Rewriter { spans: &spans, token_starts, edits: Vec::new(), depth: 0 };
    rewriter.expression(&root).map_err(|span| too_deep(&spans, span))?;

    let mut text = format!(
        "local __ytt_cmp = import '{LIBRARY_PATH}', __ytt_cmp_has_time = __ytt_cmp.hasTime, \
         __ytt_cmp_add = __ytt_cmp.add, __ytt_cmp_mod = __ytt_cmp.mod, \
         std = __ytt_cmp.std + {{thisFile:: {}}}; ",
        serde_json::Value::from(name)
    )
    .into_bytes();
    // An operand ends before whatever else is at its end.
    rewriter.edits.sort_by_key(|edit| (edit.offset, edit.text != ")"));
    let mut copied = 0;
    for edit in rewriter.edits {
        text.extend(&content[copied..edit.offset]);
        text.extend(edit.text.as_bytes());
        copied = edit.offset + edit.removed;
    }
    text.extend(&content[copied..]);
    Ok(text)
}

/// Fails with the place at which the code is nested too deeply.
type Checked = Result<(), SpanId>;

/// Bounds the parser's depth, before there is a tree to measure.
fn check_nesting(tokens: &[Token<'_, '_>]) -> Checked {
    use STokenKind as Kind;
    // For each open bracket: the depth outside it, and the depth to which a comma goes back.
    let (mut brackets, mut depth) = (vec![(0, 0)], 0);
    for token in tokens {
        let TokenKind::Simple(kind) = token.kind else { continue };
        let innermost = brackets.len() - 1;
        match kind {
            Kind::LeftBrace | Kind::LeftBracket | Kind::LeftParen => {
                brackets.push((depth, depth + 1));
                depth += 1;
            }
            Kind::RightBrace | Kind::RightBracket | Kind::RightParen if innermost > 0 => {
                depth = brackets[innermost].0;
                brackets.pop();
            }
            Kind::If | Kind::Function | Kind::Error | Kind::Local | Kind::Assert => depth += 1,
            Kind::Import | Kind::Importstr | Kind::Importbin => depth += 1,
            Kind::Comma => depth = brackets[innermost].1,
            Kind::Semicolon => {
                brackets[innermost].1 += 1;
                depth = brackets[innermost].1;
            }
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(token.span);
        }
    }
    Ok(())
}

struct Edit {
    offset: usize,
    removed: usize,
    text: &'static str,
}

struct Rewriter<'s> {
    spans: &'s SpanManager,
    token_starts: Vec<usize>,
    edits: Vec<Edit>,
    depth: usize,
}

impl Rewriter<'_> {
    fn expression(&mut self, expression: &Expr<'_, '_>) -> Checked {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(expression.span);
        }
        self.parts(expression)?;
        self.depth -= 1;
        Ok(())
    }

    fn parts(&mut self, expression: &Expr<'_, '_>) -> Checked {
        use ExprKind as Kind;
        match expression.kind {
            Kind::Null | Kind::Bool(_) | Kind::SelfObj | Kind::Dollar | Kind::String(_) => Ok(()),
            Kind::TextBlock(_) | Kind::Number(_) | Kind::SuperField(..) | Kind::Ident(_) => Ok(()),
            Kind::Import(inner) | Kind::ImportStr(inner) | Kind::ImportBin(inner) => {
                self.expression(inner)
            }
            Kind::Paren(inner) | Kind::Field(inner, _) | Kind::SuperIndex(_, inner) => {
                self.expression(inner)
            }
            Kind::Unary(_, inner) | Kind::Error(inner) | Kind::InSuper(inner, _) => {
                self.expression(inner)
            }
            Kind::Object(inside) => self.object(inside),
            Kind::ObjExt(base, inside, _) => {
                self.expression(base).and_then(|()| self.object(inside))
            }
            Kind::Array(items) => self.each(items),
            Kind::ArrayComp(item, clauses) => {
                self.expression(item).and_then(|()| self.clauses(clauses))
            }
            Kind::Index(target, index) => self.each([target, index]),
            Kind::Slice(target, start, end, step) => {
                self.each([Some(target), start, end, step].into_iter().flatten())
            }
            Kind::Call(function, arguments, _) => {
                self.expression(function)?;
                self.each(
                    arguments.iter().map(|(Arg::Positional(value) | Arg::Named(_, value))| value),
                )
            }
            Kind::Local(bindings, body) => {
                bindings.iter().try_for_each(|binding| self.binding(binding))?;
                self.expression(body)
            }
            Kind::If(condition, then, otherwise) => {
                self.each([condition, then].into_iter().chain(otherwise))
            }
            Kind::Binary(left, operator, right) => {
                match operator {
                    BinaryOp::Add if may_print_number(left, right) => {
                        self.call(" __ytt_cmp_add(", left, right)
                    }
                    BinaryOp::Rem => self.call(" __ytt_cmp_mod(", left, right),
                    _ => {}
                }
                self.each([left, right])
            }
            Kind::Func(parameters, body) => self.function(parameters, body),
            Kind::Assert(assertion, body) => {
                self.assertion(assertion).and_then(|()| self.expression(body))
            }
        }
    }

    fn each<'e, 'p: 'ast, 'ast: 'e>(
        &mut self,
        expressions: impl IntoIterator<Item = &'e Expr<'p, 'ast>>,
    ) -> Checked {
        expressions.into_iter().try_for_each(|expression| self.expression(expression))
    }

    fn object(&mut self, inside: ObjInside<'_, '_>) -> Checked {
        match inside {
            ObjInside::Members(members) => members.iter().try_for_each(|member| match member {
                Member::Local(local) => self.binding(&local.bind),
                Member::Assert(assertion) => self.assertion(assertion),
                Member::Field(field) => self.field(field),
            }),
            ObjInside::Comp { locals1, name, body, locals2, comp_spec, .. } => {
                locals1.iter().chain(locals2).try_for_each(|local| self.binding(&local.bind))?;
                self.each([name, body])?;
                self.clauses(comp_spec)
            }
        }
    }

    fn field(&mut self, field: &Field<'_, '_>) -> Checked {
        if let FieldName::Expr(name, _) = field.name() {
            self.expression(name)?;
        }
        match field {
            Field::Value(.., value) => self.expression(value),
            Field::Func(_, parameters, .., body) => self.function(parameters, body),
        }
    }

    fn clauses(&mut self, clauses: &[CompSpecPart<'_, '_>]) -> Checked {
        clauses.iter().try_for_each(|clause| match clause {
            CompSpecPart::For(source) => self.timed(&source.inner),
            CompSpecPart::If(filter) => self.expression(&filter.cond),
        })
    }

    fn assertion(&mut self, assertion: &Assert<'_, '_>) -> Checked {
        self.each([&assertion.cond].into_iter().chain(&assertion.msg))
    }

    fn binding(&mut self, binding: &Bind<'_, '_>) -> Checked {
        match binding.params {
            Some((parameters, _)) => self.function(parameters, &binding.value),
            None => self.expression(&binding.value),
        }
    }

    fn function(&mut self, parameters: &[Param<'_, '_>], body: &Expr<'_, '_>) -> Checked {
        self.each(parameters.iter().flat_map(|parameter| &parameter.default_value))?;
        self.timed(body)
    }

    /// Checks the deadline before each evaluation of `body`.
    fn timed(&mut self, body: &Expr<'_, '_>) -> Checked {
        let offset = self.spans.get_span(body.span).1;
        self.edits.push(Edit { offset, removed: 0, text: CHECK_TIME });
        self.expression(body)
    }

    /// Turns `left OPERATOR right` into a call. The operator is one character long.
    fn call(&mut self, opening: &'static str, left: &Expr<'_, '_>, right: &Expr<'_, '_>) {
        let (_, start, left_end) = self.spans.get_span(left.span);
        let operator = self.token_starts.partition_point(|&start| start < left_end);
        self.edits.extend([
            Edit { offset: start, removed: 0, text: opening },
            Edit { offset: self.token_starts[operator], removed: 1, text: "," },
            Edit { offset: self.spans.get_span(right.span).2, removed: 0, text: ")" },
        ]);
    }
}

/// Whether `left + right` might join a string and something with a fraction in it.
fn may_print_number(left: &Expr<'_, '_>, right: &Expr<'_, '_>) -> bool {
    use ExprKind as Kind;
    !matches!(
        (left.kind, right.kind),
        (Kind::String(_) | Kind::TextBlock(_), Kind::String(_) | Kind::TextBlock(_))
            | (Kind::Object(_) | Kind::Array(_), Kind::Object(_) | Kind::Array(_))
    )
}
