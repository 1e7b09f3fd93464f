//! `@ytt:math`. As in ytt, the last digit of a transcendental function's result is not promised.

use std::f64::consts::{E, PI};

use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::Result;
use crate::ytt::runtime::{Args, Functions, State, Value, to_integer};

pub(super) const FUNCTIONS: Functions = &[
    ("ceil", |_, args| to_whole(args, f64::ceil)),
    ("floor", |_, args| to_whole(args, f64::floor)),
    ("round", |_, args| exact(args, |[x]| x.round())),
    ("fabs", |_, args| exact(args, |[x]| x.abs())),
    ("copysign", |_, args| exact(args, |[x, sign]| x.copysign(sign))),
    ("mod", |_, args| exact(args, |[x, y]| x % y)),
    ("remainder", |_, args| exact(args, |[x, y]| libm::remainder(x, y))),
    ("sqrt", |_, args| exact(args, |[x]| x.sqrt())),
    ("degrees", |_, args| exact(args, |[x]| 360.0 * x / (2.0 * PI))),
    ("radians", |_, args| exact(args, |[x]| 2.0 * PI * x / 360.0)),
    ("pow", |vm, args| rounded(vm, args, |[x, y]| power(x, y))),
    ("exp", |vm, args| rounded(vm, args, |[x]| x.exp())),
    ("log", |vm, args| match args.positional.len() {
        1 => rounded(vm, args, |[x]| libm::log(x)),
        _ => rounded(vm, args, |[x, base]| libm::log(x) / libm::log(base)),
    }),
    ("hypot", |vm, args| rounded(vm, args, |[x, y]| libm::hypot(x, y))),
    ("gamma", |vm, args| rounded(vm, args, |[x]| libm::tgamma(x))),
    ("sin", |vm, args| rounded(vm, args, |[x]| libm::sin(x))),
    ("cos", |vm, args| rounded(vm, args, |[x]| libm::cos(x))),
    ("tan", |vm, args| rounded(vm, args, |[x]| libm::tan(x))),
    ("asin", |vm, args| rounded(vm, args, |[x]| libm::asin(x))),
    ("acos", |vm, args| rounded(vm, args, |[x]| libm::acos(x))),
    ("atan", |vm, args| rounded(vm, args, |[x]| libm::atan(x))),
    ("atan2", |vm, args| rounded(vm, args, |[y, x]| libm::atan2(y, x))),
    ("sinh", |vm, args| rounded(vm, args, |[x]| libm::sinh(x))),
    ("cosh", |vm, args| rounded(vm, args, |[x]| libm::cosh(x))),
    ("tanh", |vm, args| rounded(vm, args, |[x]| libm::tanh(x))),
    ("asinh", |vm, args| rounded(vm, args, |[x]| libm::asinh(x))),
    ("acosh", |vm, args| rounded(vm, args, |[x]| libm::acosh(x))),
    ("atanh", |vm, args| rounded(vm, args, |[x]| libm::atanh(x))),
];

pub(super) fn constants() -> Value {
    Value::structure("struct", [("e", Value::Float(E)), ("pi", Value::Float(PI))])
}

fn exact<const N: usize>(args: Args, function: fn([f64; N]) -> f64) -> Result<Value> {
    let mut numbers = [0.0; N];
    for (number, argument) in numbers.iter_mut().zip(args.exactly::<N>()?) {
        *number = argument.to_float().ok_or_else(|| argument.mismatch("a number"))?;
    }
    Ok(Value::Float(function(numbers)))
}

fn rounded<const N: usize>(
    state: &State,
    args: Args,
    function: fn([f64; N]) -> f64,
) -> Result<Value> {
    state.warn(Pos::default(), "the last digit of a result of @ytt:math may differ from ytt's");
    exact(args, function)
}

fn to_whole(args: Args, round: fn(f64) -> f64) -> Result<Value> {
    let [number] = args.only()?;
    match number {
        Value::Float(float) => to_integer(&Value::Float(round(*float))),
        _ => to_integer(number),
    }
}

/// A whole exponent is handled by repeated squaring, which rounds as Go's `math.Pow` does.
fn power(base: f64, exponent: f64) -> f64 {
    if exponent.fract() != 0.0 || exponent.abs() > 1024.0 || !base.is_normal() {
        return base.powf(exponent);
    }
    let (mut result, mut square, mut bits) = (1.0, base, exponent.abs() as u32);
    while bits > 0 {
        result *= if bits & 1 == 1 { square } else { 1.0 };
        (square, bits) = (square * square, bits >> 1);
    }
    match result {
        _ if !f64::is_normal(result) => base.powf(exponent),
        _ if exponent < 0.0 => 1.0 / result,
        _ => result,
    }
}
