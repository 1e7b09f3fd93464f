//! Parses expressions, arguments and parameters.

use super::ast::{
    Argument, BinaryOp, COMPARISON, Clause, Comprehension, Control, Expr, ExprKind, FrameLayout,
    FunctionDef, Operation, Parameter, ParameterKind, Statement, UnaryOp,
};
use super::directive::OutputKind;
use super::parser::Parser;
use super::token::Token;
use crate::diagnostics::source::error::Result;

impl Parser<'_> {
    /// One expression, or a tuple of several.
    pub fn expression_list(&mut self, in_brackets: bool) -> Result<Expr> {
        let first = self.expression()?;
        if !self.is(",") {
            return Ok(first);
        }
        let line = first.line;
        Ok(Expr::apply(Operation::Tuple, self.further_expressions(first, in_brackets)?, line))
    }

    fn further_expressions(&mut self, first: Expr, in_brackets: bool) -> Result<Vec<Expr>> {
        let mut elements = vec![first];
        while self.eat(",") {
            if matches!(self.token, Token::Newline | Token::Symbol("=" | "}" | "]" | ")" | ";")) {
                if in_brackets {
                    break;
                }
                return Err(self.error("a tuple that ends with a comma needs parentheses"));
            }
            elements.push(self.expression()?);
        }
        Ok(elements)
    }

    /// The variables of a `for`, and its `in`.
    pub fn loop_target(&mut self) -> Result<Expr> {
        let mut target = self.postfix()?;
        if self.is(",") {
            let (line, mut elements) = (target.line, vec![target]);
            while self.eat(",") {
                elements.push(self.postfix()?);
            }
            target = Expr::apply(Operation::Tuple, elements, line);
        }
        self.expect("in")?;
        Ok(target)
    }

    pub fn expression(&mut self) -> Result<Expr> {
        self.expression_with(true)
    }

    /// `conditional` is false in a comprehension's condition, where `if` starts the next clause.
    fn expression_with(&mut self, conditional: bool) -> Result<Expr> {
        let (depth, line) = (self.depth, self.line);
        self.descend()?;
        let mut result;
        if self.eat("lambda") {
            let parameters = self.parameters()?;
            self.expect(":")?;
            let body =
                vec![Statement::Return { value: Some(self.expression_with(conditional)?), line }];
            let (name, builds, frame) = ("lambda".into(), OutputKind::Code, FrameLayout::default());
            let function = FunctionDef { name, parameters, body, builds, line, frame };
            result = Expr { kind: ExprKind::Lambda(Box::new(function)), line };
        } else {
            result = self.logical("or")?;
            if conditional && self.eat("if") {
                let condition = self.logical("or")?;
                self.expect("else")?;
                let otherwise = self.expression()?;
                result =
                    Expr::control(Control::Conditional, vec![condition, result, otherwise], line);
            }
        }
        self.depth = depth;
        Ok(result)
    }

    fn logical(&mut self, keyword: &'static str) -> Result<Expr> {
        let operand = |parser: &mut Self| match keyword {
            "or" => parser.logical("and"),
            _ => parser.negation(),
        };
        let (depth, line) = (self.depth, self.line);
        let mut left = operand(self)?;
        while self.eat(keyword) {
            self.descend()?;
            let control = if keyword == "or" { Control::Or } else { Control::And };
            left = Expr::control(control, vec![left, operand(self)?], line);
        }
        self.depth = depth;
        Ok(left)
    }

    fn negation(&mut self) -> Result<Expr> {
        let line = self.line;
        if !self.eat("not") {
            return self.binary(COMPARISON);
        }
        self.descend()?;
        let operand = self.negation()?;
        self.depth -= 1;
        Ok(Expr::apply(Operation::Unary(UnaryOp::Not), vec![operand], line))
    }

    /// Operators that bind at least as tightly as `loosest`.
    fn binary(&mut self, loosest: u8) -> Result<Expr> {
        let depth = self.depth;
        let mut left = self.postfix()?;
        let mut compared = false;
        while let Token::Symbol(symbol) = self.token {
            let found = match symbol {
                "," | ")" | ":" | "]" | "}" | "=" => None,
                "not" if self.peek_is("in") => Some((BinaryOp::NotIn, COMPARISON)),
                _ => BinaryOp::from_symbol(symbol),
            };
            let Some((operator, precedence)) = found.filter(|it| it.1 >= loosest) else { break };
            if compared {
                return Err(self.error("comparisons do not chain").hint("join them with 'and'"));
            }
            compared = precedence == COMPARISON;
            let line = self.line;
            self.advance();
            if operator == BinaryOp::NotIn {
                self.advance();
            }
            self.descend()?;
            let right = self.binary(precedence + 1)?;
            left = Expr::apply(Operation::Binary(operator), vec![left, right], line);
        }
        self.depth = depth;
        Ok(left)
    }

    /// An operand with its attributes, indexes and calls.
    fn postfix(&mut self) -> Result<Expr> {
        let depth = self.depth;
        let mut result = self.primary()?;
        while let Token::Symbol(symbol @ ("." | "[" | "(")) = self.token {
            let line = self.line;
            self.descend()?;
            self.advance();
            let mut operands = vec![result];
            let operation = match symbol {
                "." => Operation::Attribute(self.name()?),
                "[" => self.subscript(&mut operands)?,
                _ => {
                    let arguments = self.arguments(&mut operands)?;
                    self.expect(")")?;
                    Operation::Call(arguments)
                }
            };
            result = Expr::apply(operation, operands, line);
        }
        self.depth = depth;
        Ok(result)
    }

    fn subscript(&mut self, operands: &mut Vec<Expr>) -> Result<Operation> {
        let line = self.line;
        operands.push(if self.is(":") { Expr::none(line) } else { self.expression_list(false)? });
        if self.eat("]") {
            return Ok(Operation::Index);
        }
        for _ in ["end", "step"] {
            let is_given = self.eat(":") && !self.is(":") && !self.is("]");
            operands.push(if is_given { self.expression()? } else { Expr::none(line) });
        }
        self.expect("]")?;
        Ok(Operation::Slice)
    }

    fn primary(&mut self) -> Result<Expr> {
        let line = self.line;
        if !matches!(
            self.token,
            Token::Name(_)
                | Token::Constant(_)
                | Token::BigInt(_)
                | Token::Symbol("(" | "[" | "{" | "-" | "+" | "~")
        ) {
            return Err(self.unexpected("an expression"));
        }
        let kind = match self.advance() {
            Token::Name(name) => ExprKind::Name(name),
            Token::Constant(value) => ExprKind::Constant(value),
            Token::BigInt(number) => ExprKind::BigInt(number),
            Token::Symbol("[") => self.list()?,
            Token::Symbol("{") => self.dict()?,
            Token::Symbol("(") if self.eat(")") => ExprKind::Apply(Operation::Tuple, Vec::new()),
            Token::Symbol("(") => {
                let inner = self.expression_list(true)?;
                return self.expect(")").map(|()| inner);
            }
            sign => {
                let operator = match sign {
                    Token::Symbol("-") => UnaryOp::Minus,
                    Token::Symbol("+") => UnaryOp::Plus,
                    _ => UnaryOp::Invert,
                };
                self.descend()?;
                ExprKind::Apply(Operation::Unary(operator), vec![self.postfix()?])
            }
        };
        Ok(Expr { kind, line })
    }

    fn list(&mut self) -> Result<ExprKind> {
        let mut elements = Vec::new();
        if !self.is("]") {
            let first = self.expression()?;
            if self.is("for") {
                return self.comprehension(None, first, "]");
            }
            elements = self.further_expressions(first, true)?;
        }
        self.expect("]")?;
        Ok(ExprKind::Apply(Operation::List, elements))
    }

    fn dict(&mut self) -> Result<ExprKind> {
        let mut operands = Vec::new();
        while !self.is("}") {
            let key = self.expression()?;
            self.expect(":")?;
            let value = self.expression()?;
            if operands.is_empty() && self.is("for") {
                return self.comprehension(Some(key), value, "}");
            }
            operands.extend([key, value]);
            if !self.eat(",") {
                break;
            }
        }
        self.expect("}")?;
        Ok(ExprKind::Apply(Operation::Dict, operands))
    }

    fn comprehension(&mut self, key: Option<Expr>, element: Expr, close: &str) -> Result<ExprKind> {
        let mut clauses = Vec::new();
        loop {
            self.descend()?;
            if self.eat("for") {
                let target = self.loop_target()?;
                clauses.push(Clause::For { target, iterable: self.logical("or")? });
            } else if self.eat("if") {
                clauses.push(Clause::If(self.expression_with(false)?));
            } else {
                self.expect(close)?;
                return Ok(ExprKind::Comprehension(Box::new(Comprehension {
                    key,
                    element,
                    clauses,
                })));
            }
        }
    }

    /// Adds the arguments' values to `operands`, up to a `)` or the end of the line.
    pub fn arguments(&mut self, operands: &mut Vec<Expr>) -> Result<Vec<Argument>> {
        let mut arguments: Vec<Argument> = Vec::new();
        while !matches!(self.token, Token::Newline | Token::Symbol(")")) {
            let argument = if self.eat("*") {
                Argument::Spread
            } else if self.eat("**") {
                Argument::SpreadNamed
            } else if matches!(self.token, Token::Name(_)) && self.peek_is("=") {
                let name = self.name()?;
                self.advance();
                Argument::Named(name)
            } else {
                Argument::Positional
            };
            match (&argument, arguments.last()) {
                (_, Some(Argument::SpreadNamed)) => {
                    return Err(self.error("no argument may follow **kwargs"));
                }
                (Argument::Positional, None | Some(Argument::Positional)) => {}
                (Argument::Positional, _) => {
                    return Err(
                        self.error("a positional argument may not follow a named one or *args")
                    );
                }
                (Argument::Named(name), _) if arguments.contains(&argument) => {
                    return Err(self.error(format!("keyword argument {name} repeated")));
                }
                (Argument::Spread, _) if arguments.contains(&argument) => {
                    return Err(self.error("a call may have only one *args"));
                }
                _ => {}
            }
            // Most calls have one argument, and a first push would make room for four.
            if arguments.is_empty() {
                arguments.reserve_exact(1);
                operands.reserve_exact(1);
            }
            arguments.push(argument);
            operands.push(self.expression()?);
            if !self.eat(",") {
                break;
            }
        }
        Ok(arguments)
    }

    /// Parses parameters up to a `)` or a `:`.
    pub fn parameters(&mut self) -> Result<Vec<Parameter>> {
        let mut parameters: Vec<Parameter> = Vec::new();
        let mut plain = ParameterKind::Positional;
        while !self.is(")") && !self.is(":") {
            let kind = if self.eat("**") {
                ParameterKind::Keywords
            } else if plain == ParameterKind::Positional && self.eat("*") {
                plain = ParameterKind::KeywordOnly;
                if self.eat(",") { plain } else { ParameterKind::Rest }
            } else {
                plain
            };
            let name = self.name()?;
            let default =
                if kind == plain && self.eat("=") { Some(self.expression()?) } else { None };
            if parameters.iter().any(|earlier| earlier.name == name) {
                return Err(self.error(format!("duplicate parameter: {name}")));
            }
            match parameters.last() {
                Some(last) if last.kind == ParameterKind::Keywords => {
                    return Err(self.error(format!("no parameter may follow **{}", last.name)));
                }
                Some(last)
                    if kind == ParameterKind::Positional
                        && last.default.is_some()
                        && default.is_none() =>
                {
                    return Err(self.error("a required parameter may not follow an optional one"));
                }
                _ => {}
            }
            parameters.push(Parameter { name, kind, default });
            if !self.eat(",") {
                break;
            }
        }
        Ok(parameters)
    }
}
