//! The syntax tree. Its straight-line expressions live on as the sites of a program.

use num_bigint::BigInt;
use smol_str::SmolStr;

use super::Format;
use crate::yaml;

#[derive(Debug)]
pub(super) enum Statement {
    Evaluate(Expr),
    Assign {
        target: Expr,
        operator: Option<BinaryOp>,
        value: Expr,
    },
    Define {
        target: Expr,
        function: Function,
    },
    Load {
        module: SmolStr,
        names: Vec<(SmolStr, Expr)>,
        line: u32,
    },
    If {
        branches: Vec<(Expr, Vec<Statement>)>,
        otherwise: Vec<Statement>,
    },
    For {
        target: Expr,
        iterable: Expr,
        body: Vec<Statement>,
    },
    While {
        condition: Expr,
        body: Vec<Statement>,
    },
    Return {
        value: Option<Expr>,
        line: u32,
    },
    /// `break` or `continue`.
    Jump {
        keyword: &'static str,
        line: u32,
    },
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub line: u32,
}

#[derive(Debug)]
pub(crate) enum ExprKind {
    /// A scalar.
    Constant(yaml::Value),
    BigInt(Box<BigInt>),
    /// Until names are resolved.
    Name(SmolStr),
    Local(u32),
    Global(u32),
    Builtin(usize),
    /// In a site: the next of the values that it was called with.
    Passed,
    /// Evaluates every operand, from left to right, and then the operation.
    Apply(Operation, Vec<Expr>),
    Control(Box<Control>),
}

/// Expressions that decide what is evaluated. No site holds one.
#[derive(Debug)]
pub(crate) enum Control {
    /// `and` or `or`.
    Logical(&'static str, Expr, Expr),
    Conditional {
        condition: Expr,
        then: Expr,
        otherwise: Expr,
    },
    Comprehension {
        element: Expr,
        clauses: Vec<Clause>,
    },
    Lambda(Function),
    /// Already lowered.
    Starlark(String),
}

#[derive(Debug)]
pub(crate) enum Clause {
    For { target: Expr, iterable: Expr },
    If(Expr),
}

#[derive(Debug)]
pub(crate) struct Function {
    pub(super) name: SmolStr,
    pub(super) parameters: Vec<Parameter>,
    pub(super) body: Vec<Statement>,
    pub(super) builds: Format,
    pub(super) line: u32,
}

#[derive(Debug)]
pub(super) struct Parameter {
    pub name: SmolStr,
    pub kind: ParameterKind,
    pub default: Option<Expr>,
    /// Set when names are resolved.
    pub local: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ParameterKind {
    Positional,
    KeywordOnly,
    /// `*args`
    Rest,
    /// `**kwargs`
    Keywords,
}

#[derive(Debug)]
pub(crate) enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// `+=`, which extends a list.
    AddInPlace,
    Attribute(SmolStr),
    Index,
    /// The operand, then start, end and step.
    Slice,
    /// The callee, then its arguments.
    Call(Vec<Argument>),
    List,
    Tuple,
    /// Keys and values in turn.
    Dict,
    /// Makes a list of a comprehension's elements.
    CollectList,
    /// Makes a dict of a comprehension's pairs.
    CollectDict,
    /// Makes the function with this signature of its defaults and, if it is nested, its closure.
    Function(usize),
    /// Makes its operand fit for a `for`. With no operand, the loop has no end.
    Iterate,
    /// Makes a tuple of exactly this many elements.
    Unpack(usize),
    SetGlobal(u32),
    /// The value, then the container and the index.
    SetIndex,
    /// The value, then the owner.
    SetAttribute(SmolStr),
    Load(Box<Import>),
    /// The directive with this number, with its arguments.
    Directive(usize, Vec<Argument>),
    /// What the running function has built.
    Built,
}

#[derive(Debug)]
pub(crate) struct Import {
    pub module: SmolStr,
    /// Each name in the module, with the global that it is bound to.
    pub names: Vec<(SmolStr, u32)>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Argument {
    Positional,
    Named(SmolStr),
    /// `*values`
    Spread,
    /// `**values`
    SpreadNamed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnaryOp {
    Not,
    Minus,
    Plus,
    Invert,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Remainder,
    Divide,
    FloorDivide,
}

/// Each operator with its symbol and how tightly it binds.
const BINARY_OPERATORS: [(BinaryOp, &str, u8); 19] = [
    (BinaryOp::Equal, "==", COMPARISON),
    (BinaryOp::NotEqual, "!=", COMPARISON),
    (BinaryOp::Less, "<", COMPARISON),
    (BinaryOp::LessOrEqual, "<=", COMPARISON),
    (BinaryOp::Greater, ">", COMPARISON),
    (BinaryOp::GreaterOrEqual, ">=", COMPARISON),
    (BinaryOp::In, "in", COMPARISON),
    (BinaryOp::NotIn, "not in", COMPARISON),
    (BinaryOp::BitOr, "|", 1),
    (BinaryOp::BitXor, "^", 2),
    (BinaryOp::BitAnd, "&", 3),
    (BinaryOp::ShiftLeft, "<<", 4),
    (BinaryOp::ShiftRight, ">>", 4),
    (BinaryOp::Add, "+", 5),
    (BinaryOp::Subtract, "-", 5),
    (BinaryOp::Multiply, "*", 6),
    (BinaryOp::Remainder, "%", 6),
    (BinaryOp::Divide, "/", 6),
    (BinaryOp::FloorDivide, "//", 6),
];

pub(super) const COMPARISON: u8 = 0;

impl BinaryOp {
    pub(super) fn from_symbol(symbol: &str) -> Option<(Self, u8)> {
        let found = BINARY_OPERATORS.iter().find(|operator| operator.1 == symbol);
        found.map(|&(operator, _, precedence)| (operator, precedence))
    }

    pub fn symbol(self) -> &'static str {
        BINARY_OPERATORS[self as usize].1
    }
}

impl Expr {
    pub(super) fn apply(operation: Operation, operands: Vec<Expr>, line: u32) -> Self {
        Self { kind: ExprKind::Apply(operation, operands), line }
    }

    pub(super) fn control(control: Control, line: u32) -> Self {
        Self { kind: ExprKind::Control(Box::new(control)), line }
    }

    pub(super) fn none(line: u32) -> Self {
        Self { kind: ExprKind::Constant(yaml::Value::Null), line }
    }
}
