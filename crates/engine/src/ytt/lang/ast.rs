//! The syntax tree. Lowering turns statements into expressions, which the runtime evaluates.

use num_bigint::BigInt;
use smol_str::SmolStr;

use super::directive::OutputKind;
use crate::yaml;

/// Most statements of a template are `Evaluate`, so the others are boxed down to its size.
#[derive(Debug)]
pub(super) enum Statement {
    Evaluate(Expr),
    Assign {
        target: Box<Expr>,
        operator: Option<BinaryOp>,
        value: Box<Expr>,
    },
    Define {
        target: Box<Expr>,
        function: Box<FunctionDef>,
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
        target: Box<Expr>,
        iterable: Box<Expr>,
        body: Vec<Statement>,
    },
    While {
        condition: Box<Expr>,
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

/// An explicit tag is quicker to dispatch on than one that is packed into the fields.
#[derive(Debug)]
#[repr(u8)]
pub(crate) enum ExprKind {
    /// A scalar.
    Constant(yaml::Value),
    BigInt(Box<BigInt>),
    /// Name resolution replaces it with one of the next three.
    Name(SmolStr),
    /// A slot of the running function's frame, and the variable's name.
    Local(u32, SmolStr),
    Global(u32),
    Builtin(usize),
    /// Evaluates every operand, from left to right, and then the operation.
    Apply(Operation, Vec<Expr>),
    /// Evaluates only the operands that the construct needs.
    Control(Control, Vec<Expr>),
    Comprehension(Box<Comprehension>),
    /// Lowering replaces it with [`Operation::Function`].
    Lambda(Box<FunctionDef>),
}

#[derive(Debug)]
pub(crate) enum Control {
    And,
    Or,
    /// Pairs of a condition and its result, then the result if no condition holds.
    Conditional,
    /// Evaluates each operand in turn, and gives the last one's value.
    Sequence,
    /// Evaluates the second operand for as long as the first holds.
    Loop,
    /// The target, then the value.
    Assign,
    /// An `Assign` of the form `x = x + y` or `x = y + x`, which may reuse the list in `x`.
    Accumulate,
    /// `+=` and its like: the target, then the value.
    Update(BinaryOp),
    /// Only as a condition: assigns the innermost loop's next element to the operand, if it has one.
    NextElement,
}

#[derive(Debug)]
pub(crate) struct Comprehension {
    /// The key of a dict comprehension.
    pub key: Option<Expr>,
    pub element: Expr,
    pub clauses: Vec<Clause>,
}

#[derive(Debug)]
pub(crate) enum Clause {
    For { target: Expr, iterable: Expr },
    If(Expr),
}

#[derive(Debug)]
pub(crate) struct FunctionDef {
    pub(super) name: SmolStr,
    pub(super) parameters: Vec<Parameter>,
    pub(super) body: Vec<Statement>,
    pub(super) builds: OutputKind,
    pub(super) line: u32,
    /// Set by name resolution.
    pub(super) frame: FrameLayout,
}

/// The local variables of a function. Its parameters take the first slots.
#[derive(Debug, Default)]
pub(crate) struct FrameLayout {
    pub slots: u32,
    pub captures: Vec<Capture>,
}

/// A variable that a closure shares with the function around it, by its slot in each frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capture {
    pub outer: u32,
    pub inner: u32,
}

#[derive(Debug)]
pub(super) struct Parameter {
    pub name: SmolStr,
    pub kind: ParameterKind,
    pub default: Option<Expr>,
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
    /// Makes the function whose signature has this number. The operands are its defaults.
    Function(usize),
    /// Starts a `for` loop over the operand.
    StartLoop,
    /// Ends the innermost `for` loop.
    EndLoop,
    /// Gives the operand, and ends every [`Control::Sequence`] of the running function with it.
    Return,
    Load(Box<Import>),
    /// The directive with this number, with its arguments.
    Directive(usize, Vec<Argument>),
    /// The YAML or text that the running function has built.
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
    pub fn is_same_variable(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (ExprKind::Local(a, _), ExprKind::Local(b, _))
            | (ExprKind::Global(a), ExprKind::Global(b)) => a == b,
            _ => false,
        }
    }

    pub(super) fn apply(operation: Operation, operands: Vec<Expr>, line: u32) -> Self {
        Self { kind: ExprKind::Apply(operation, operands), line }
    }

    pub(super) fn control(control: Control, operands: Vec<Expr>, line: u32) -> Self {
        Self { kind: ExprKind::Control(control, operands), line }
    }

    pub(super) fn none(line: u32) -> Self {
        Self { kind: ExprKind::Constant(yaml::Value::Null), line }
    }
}
