//! Parses statements. Blocks close with `end`; indentation means nothing.

use std::mem;

use smol_str::SmolStr;

use super::ast::{
    Argument, BinaryOp, Expr, ExprKind, FrameLayout, FunctionDef, Operation, Statement,
};
use super::directive::{Directive, OutputKind};
use super::parser::Parser;
use super::token::Token;
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml;

pub(super) fn parse(
    tokens: Vec<(Token, u32)>,
    directives: &[Directive],
    file: Pos,
) -> Result<Vec<Statement>> {
    let mut parser = Parser::new(tokens, directives, file);
    let statements = parser.statements()?;
    match &parser.token {
        Token::EndOfFile => Ok(statements),
        other => Err(parser.error(format!("{} has no open block to close", other.describe()))),
    }
}

impl Parser<'_> {
    /// Parses statements up to the end of the block or file.
    fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            match self.token {
                Token::EndOfFile | Token::Symbol("end" | "elif" | "else") => return Ok(statements),
                Token::Newline => drop(self.advance()),
                Token::Directive(number) => statements.push(self.directive(number)?),
                Token::Symbol("def") => statements.push(self.definition()?),
                Token::Symbol("if") => statements.push(self.conditional()?),
                Token::Symbol("for" | "while") => statements.push(self.loop_statement()?),
                _ => self.simple_statements(&mut statements)?,
            }
        }
    }

    fn directive(&mut self, number: usize) -> Result<Statement> {
        let line = self.line;
        self.advance();
        let directive = &self.directives[number];
        self.builds = self.builds.max(directive.format());
        let mut operands = Vec::new();
        let arguments = match directive {
            Directive::Annotate(_) => self.arguments(&mut operands)?,
            Directive::SetValue | Directive::Print => {
                operands.reserve_exact(1);
                operands.push(match self.token {
                    Token::Newline => Expr::apply(Operation::Tuple, Vec::new(), line),
                    _ => self.expression_list(true)?,
                });
                vec![Argument::Positional]
            }
            _ => Vec::new(),
        };
        self.end_of_line()?;
        Ok(Statement::Evaluate(Expr::apply(
            Operation::Directive(number, arguments),
            operands,
            line,
        )))
    }

    fn end_of_line(&mut self) -> Result<()> {
        match self.token {
            Token::Newline | Token::EndOfFile => drop(self.advance()),
            _ => return Err(self.unexpected("the end of the line")),
        }
        Ok(())
    }

    /// Parses a colon and the body after it. Also returns whether the body is a block, which needs an
    /// `end`, or is on the same line.
    fn suite(&mut self) -> Result<(Vec<Statement>, bool)> {
        self.expect(":")?;
        self.descend()?;
        let is_block = self.token == Token::Newline;
        let mut body = Vec::new();
        if is_block {
            body = self.statements()?;
        } else {
            self.simple_statements(&mut body)?;
        }
        self.depth -= 1;
        Ok((body, is_block))
    }

    fn close(&mut self, opened_on: u32) -> Result<()> {
        if self.token == Token::EndOfFile {
            let error = Error::new("this block has no 'end'").at(self.file.with_line(opened_on));
            return Err(error.hint("close every if, for and def with 'end'"));
        }
        self.expect("end")
    }

    fn closed_suite(&mut self) -> Result<Vec<Statement>> {
        let line = self.line;
        let (body, is_block) = self.suite()?;
        if is_block {
            self.close(line)?;
        }
        Ok(body)
    }

    fn definition(&mut self) -> Result<Statement> {
        let line = self.line;
        self.advance();
        let name = self.name()?;
        self.expect("(")?;
        let parameters = self.parameters()?;
        self.expect(")")?;
        let outer = mem::replace(&mut self.builds, OutputKind::Code);
        let body = self.closed_suite()?;
        let builds = mem::replace(&mut self.builds, outer);
        let target = Expr { kind: ExprKind::Name(name.clone()), line };
        Ok(Statement::Define {
            target: target.into(),
            function: Box::new(FunctionDef {
                name,
                parameters,
                body,
                builds,
                line,
                frame: FrameLayout::default(),
            }),
        })
    }

    fn conditional(&mut self) -> Result<Statement> {
        let (mut branches, mut otherwise) = (Vec::new(), Vec::new());
        loop {
            let line = self.line;
            self.advance();
            let condition = self.expression()?;
            let (body, is_block) = self.suite()?;
            branches.push((condition, body));
            if is_block && self.is("elif") {
                continue;
            }
            if is_block && self.eat("else") {
                otherwise = self.closed_suite()?;
            } else if is_block {
                self.close(line)?;
            }
            return Ok(Statement::If { branches, otherwise });
        }
    }

    fn loop_statement(&mut self) -> Result<Statement> {
        if self.advance() == Token::Symbol("while") {
            return Ok(Statement::While {
                condition: Box::new(self.expression()?),
                body: self.closed_suite()?,
            });
        }
        let target = self.loop_target()?;
        let iterable = self.expression_list(false)?;
        Ok(Statement::For {
            target: target.into(),
            iterable: iterable.into(),
            body: self.closed_suite()?,
        })
    }

    fn simple_statements(&mut self, statements: &mut Vec<Statement>) -> Result<()> {
        loop {
            statements.push(self.simple_statement()?);
            if !self.eat(";") || self.token == Token::Newline {
                return self.end_of_line();
            }
        }
    }

    fn simple_statement(&mut self) -> Result<Statement> {
        let line = self.line;
        if let Token::Symbol(keyword @ ("break" | "continue")) = self.token {
            self.advance();
            return Ok(Statement::Jump { keyword, line });
        }
        if self.eat("return") {
            let is_bare = matches!(self.token, Token::Newline | Token::Symbol(";"));
            let value = if is_bare { None } else { Some(self.expression_list(false)?) };
            return Ok(Statement::Return { value, line });
        }
        if self.eat("load") {
            return self.load(line);
        }
        let target = self.expression_list(false)?;
        let Token::Symbol(symbol) = self.token else { return Ok(Statement::Evaluate(target)) };
        let Some(operator) = symbol.strip_suffix('=') else {
            return Ok(Statement::Evaluate(target));
        };
        self.advance();
        let operator = BinaryOp::from_symbol(operator).map(|(operator, _)| operator);
        Ok(Statement::Assign {
            target: target.into(),
            operator,
            value: self.expression_list(false)?.into(),
        })
    }

    fn load(&mut self, line: u32) -> Result<Statement> {
        self.expect("(")?;
        let module = self.quoted("a quoted file or module")?;
        let mut names = Vec::new();
        while self.eat(",") && !self.is(")") {
            let mut alias = None;
            if matches!(self.token, Token::Name(_)) && self.peek_is("=") {
                alias = Some(self.name()?);
                self.advance();
            }
            let name = self.quoted("a quoted name")?;
            if name.starts_with('_') {
                return Err(
                    self.error(format!("cannot load '{name}': a leading '_' makes it private"))
                );
            }
            let target = Expr { kind: ExprKind::Name(alias.unwrap_or_else(|| name.clone())), line };
            names.push((name, target));
        }
        if names.is_empty() && self.is(")") {
            return Err(self.error("load names nothing").hint("write load(\"file\", \"name\")"));
        }
        self.expect(")")?;
        Ok(Statement::Load { module, names, line })
    }

    fn quoted(&mut self, expected: &str) -> Result<SmolStr> {
        let Token::Constant(yaml::Value::Str(text)) = &self.token else {
            return Err(self.unexpected(expected));
        };
        let text = text.clone();
        self.advance();
        Ok(text)
    }
}
