//! The evaluator's errors in words. They quote no value, apart from the code's own messages.

use std::fmt::Debug;

use rsjsonnet_lang::lexer::LexError;
use rsjsonnet_lang::parser::ParseError;
use rsjsonnet_lang::program::{AnalyzeError, EvalErrorKind, EvalStackTraceItem, LoadError};
use rsjsonnet_lang::span::SpanId;

use crate::diagnostics::{Code, Diagnostic};

pub(super) fn of_loading(error: &LoadError) -> (SpanId, String) {
    let (span, message) = match error {
        LoadError::Lex(error) => of_lexing(error),
        LoadError::Parse(ParseError::Expected { span, .. }) => (span, "a syntax error"),
        LoadError::Analyze(error) => match error {
            AnalyzeError::UnknownVariable { span, name } => {
                return (*span, format!("there is no variable {name}"));
            }
            AnalyzeError::RepeatedLocalName { repeated_span, name, .. }
            | AnalyzeError::RepeatedFieldName { repeated_span, name, .. }
            | AnalyzeError::RepeatedParamName { repeated_span, name, .. } => {
                return (*repeated_span, format!("{name} is defined twice"));
            }
            AnalyzeError::SelfOutsideObject { self_span: span }
            | AnalyzeError::SuperOutsideObject { super_span: span }
            | AnalyzeError::DollarOutsideObject { dollar_span: span } => {
                (span, "self, super and $ can be used only within an object")
            }
            AnalyzeError::PositionalArgAfterNamed { arg_span } => {
                (arg_span, "a positional argument follows a named one")
            }
            AnalyzeError::TextBlockAsImportPath { span }
            | AnalyzeError::ComputedImportPath { span } => {
                (span, "an import's path must be a string in quotes")
            }
        },
    };
    (*span, message.into())
}

fn of_lexing(error: &LexError) -> (&SpanId, &'static str) {
    use LexError as Error;
    match error {
        Error::InvalidChar { span, chr: '\u{feff}' } => {
            (span, "Argo CD's Jsonnet refuses a byte order mark")
        }
        Error::InvalidChar { span, .. } => (span, "a character that cannot be used in code"),
        Error::InvalidUtf8 { span, .. } => (span, "the text is not valid UTF-8"),
        Error::UnfinishedMultilineComment { span } => (span, "the comment has no end"),
        Error::UnfinishedString { span } => (span, "the string has no end"),
        Error::LeadingZeroInNumber { span }
        | Error::MissingFracDigits { span }
        | Error::MissingExpDigits { span }
        | Error::MissingDigitAfterUnderscore { span }
        | Error::ExpOverflow { span } => (span, "an invalid number"),
        Error::InvalidEscapeInString { span, .. }
        | Error::IncompleteUnicodeEscape { span }
        | Error::InvalidUtf16EscapeSequence { span, .. } => (span, "an invalid escape in a string"),
        Error::MissingLineBreakAfterTextBlockStart { span }
        | Error::MissingWhitespaceTextBlockStart { span }
        | Error::InvalidTextBlockTermination { span } => {
            (span, "a text block must have indented lines between ||| and |||")
        }
    }
}

pub(super) fn of_evaluation(kind: EvalErrorKind) -> (Option<SpanId>, Diagnostic) {
    use EvalErrorKind as Kind;
    let expected = |what: &str, found| format!("expected {what} (found: {})", lower_case(found));
    let (span, message) = match kind {
        Kind::StackOverflow => {
            let error = Diagnostic::new(Code::Limit, "the calls are nested too deeply");
            return (None, error.hint("the operator can raise --max-call-depth"));
        }
        Kind::UnknownExtVar { name } => {
            let error = Diagnostic::new(Code::Template, format!("there is no extVar {name}"));
            return (None, error.hint("set it in the source's directory.jsonnet.extVars"));
        }
        Kind::InfiniteRecursion => (None, "a value depends on itself".into()),
        Kind::InvalidIndexedType { span, got_type }
        | Kind::InvalidSlicedType { span, got_type } => {
            (Some(span), expected("something with items", got_type))
        }
        Kind::SliceIndexOrStepIsNotNumber { span, got_type }
        | Kind::StringIndexIsNotNumber { span, got_type }
        | Kind::ArrayIndexIsNotNumber { span, got_type } => {
            (Some(span), expected("a number as the index", got_type))
        }
        Kind::NumericIndexIsNotValid { span, .. } => {
            (Some(span), "the index is negative or not a whole number".into())
        }
        Kind::NumericIndexOutOfRange { span, index, length } => {
            (Some(span), format!("the index is {index}, but the length is {length}"))
        }
        Kind::ObjectIndexIsNotString { span, got_type }
        | Kind::FieldNameIsNotString { span, got_type } => {
            (Some(span), expected("a string as the field's name", got_type))
        }
        Kind::RepeatedFieldName { span, name } => (Some(span), format!("{name} is defined twice")),
        Kind::UnknownObjectField { span, field_name } => {
            (Some(span), format!("the object has no field {field_name}"))
        }
        Kind::FieldOfNonObject { span } => (Some(span), "only an object has fields".into()),
        Kind::SuperWithoutSuperObject { span } => (Some(span), "the object has no super".into()),
        Kind::ForSpecValueIsNotArray { span, got_type } => {
            (Some(span), expected("an array after `in`", got_type))
        }
        Kind::CondIsNotBool { span, got_type } => (Some(span), expected("a boolean", got_type)),
        Kind::CalleeIsNotFunction { span, got_type } => (span, expected("a function", got_type)),
        Kind::TooManyCallArgs { span, num_params } => {
            (span, format!("too many arguments: the function takes {num_params}"))
        }
        Kind::UnknownCallParam { span, param_name } => {
            (span, format!("the function has no parameter {param_name}"))
        }
        Kind::RepeatedCallParam { span, param_name } => {
            (span, format!("the argument {param_name} is given twice"))
        }
        Kind::CallParamNotBound { span, param_name } => {
            (span, format!("the argument {param_name} is missing"))
        }
        Kind::InvalidUnaryOpType { span, rhs_type, .. } => {
            (Some(span), format!("the operator does not apply to {}", lower_case(rhs_type)))
        }
        Kind::InvalidBinaryOpTypes { span, lhs_type, rhs_type, .. } => {
            let [left, right] = [lhs_type, rhs_type].map(lower_case);
            (span, format!("the operator does not apply to {left} and {right}"))
        }
        Kind::NumberNotBitwiseSafe { span } | Kind::NumberOverflow { span } => {
            (span, "the number is too large".into())
        }
        Kind::NumberNan { span } => (span, "the result is not a number".into()),
        Kind::DivByZero { span } => (span, "a division by zero".into()),
        Kind::ShiftByNegative { span } => (span, "a shift by a negative number".into()),
        Kind::InvalidStdFuncArgType { func_name, arg_index, expected_types, got_type } => {
            let types: Vec<_> = expected_types.into_iter().map(lower_case).collect();
            let problem = expected(&types.join(" or "), got_type);
            (None, format!("argument {} of std.{func_name}: {problem}", arg_index + 1))
        }
        Kind::AssertFailed { span, message } => {
            (Some(span), message.unwrap_or_else(|| "the assertion failed".into()))
        }
        Kind::AssertEqualFailed { .. } => (None, "std.assertEqual: the values differ".into()),
        Kind::ExplicitError { span, message } => (Some(span), message),
        Kind::ImportFailed { span, path } => (Some(span), format!("cannot import {path}")),
        Kind::NativeCallFailed => (None, "a built-in function failed".into()),
        Kind::ManifestFunction => (None, "a function cannot be printed".into()),
        Kind::CompareNullInequality
        | Kind::CompareBooleanInequality
        | Kind::CompareObjectInequality
        | Kind::CompareFunctions
        | Kind::CompareDifferentTypesInequality { .. }
        | Kind::PrimitiveEqualsNonPrimitive { .. } => {
            (None, "these values cannot be compared".into())
        }
        Kind::Other { span, message } => (span, without_quotations(&message)),
    };
    (span, Diagnostic::new(Code::Template, message))
}

pub(super) fn span_of(frame: &EvalStackTraceItem) -> Option<SpanId> {
    use EvalStackTraceItem as Frame;
    match *frame {
        Frame::Expr { span } | Frame::Variable { span, .. } | Frame::Import { span } => Some(span),
        Frame::Call { span, .. } | Frame::ArrayItem { span, .. } => span,
        Frame::ObjectField { span, .. } => span,
        _ => None,
    }
}

fn lower_case(value_type: impl Debug) -> String {
    format!("{value_type:?}").to_lowercase()
}

/// The standard library quotes the text that it cannot parse, which may be a Secret's.
fn without_quotations(message: &str) -> String {
    match (message.find(['"', '\'']), message.rfind(['"', '\''])) {
        (Some(first), Some(last)) => format!("{}...{}", &message[..first], &message[last + 1..]),
        _ => message.to_owned(),
    }
}
