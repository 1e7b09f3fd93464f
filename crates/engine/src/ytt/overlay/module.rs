//! `@ytt:overlay`

use super::edit::{Editor, Purpose};
use super::matchers::Matcher;
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Result, fail};
use crate::yaml::{self, Item};
use crate::ytt::runtime::{
    Args, Charge, Conversion, Functions, Run, State, Value, Vm, plain, set_value, to_measured_yaml,
};

/// Makes a matcher: a builtin bound to its argument. [`Matcher::of_builtin`] recognises it by name.
macro_rules! matcher {
    ($name:literal, $argument:expr) => {{
        let run: Run = |vm, args| call_matcher(vm, $name, args);
        Ok(Value::builtin("overlay", $name, run, $argument.clone()))
    }};
}

pub(crate) const FUNCTIONS: Functions = &[
    ("subset", |_, args| matcher!("subset_matcher", args.exactly::<1>()?[0])),
    ("all", |_, args| args.exactly::<3>().map(|_| Value::Bool(true))),
    ("apply", apply),
    ("index", |_, args| match args.exactly()? {
        [index] if matches!(index, Value::Int(_)) => matcher!("index_matcher", index),
        [other] => Err(other.mismatch("int")),
    }),
    ("map_key", |_, args| {
        let [key] = args.exactly()?;
        key.expect_str()?;
        matcher!("map_key_matcher", key)
    }),
    ("and_op", |_, args| matcher!("and_matcher", several(args)?)),
    ("or_op", |_, args| matcher!("or_matcher", several(args)?)),
    ("not_op", |_, args| matcher!("not_matcher", args.exactly::<1>()?[0])),
];

fn several(args: Args) -> Result<Value> {
    if args.positional.is_empty() {
        fail!("expected at least one argument");
    }
    Ok(Value::tuple(args.positional))
}

/// Runs when a template calls a matcher directly, as in `overlay.subset(x)(i, left, right)`.
fn call_matcher(vm: &mut Vm, name: &str, args: Args) -> Result<Value> {
    let mut items: [Item; 3] = Default::default();
    for (item, value) in items.iter_mut().zip(args.exactly::<3>()?) {
        match value {
            Value::Fragment(fragment) => item.value = fragment.borrow().clone(),
            _ => set_value(vm, item, value, Conversion::Temporary)?,
        }
    }
    let [key, left, right] = &items;
    let matcher = Matcher::of_builtin(vm, name, args.this, 0)?.unwrap_or(Matcher::All);
    matcher.accepts(vm, &key.value, left, right).map(Value::Bool)
}

fn apply(vm: &mut Vm, args: Args) -> Result<Value> {
    let Some((base, overlays)) = args.positional.split_first() else {
        fail!("expected at least one argument")
    };
    let charge = Charge::default();
    let to_tree = |state: &State, value| {
        to_measured_yaml(state, value, Pos::default(), Conversion::Kept(&charge)).map(|it| it.0)
    };
    let mut left = to_tree(vm, base)?;
    for overlay in overlays {
        vm.aliases.borrow().refresh(&mut left);
        plain(&mut left);
        let right = to_tree(vm, overlay)?;
        Editor::new(vm, Purpose::Call).apply(&mut left, right)?;
    }
    if !overlays.is_empty() {
        drop_overlay_annotations(vm, &mut left);
    }
    // As in ytt, a fragment on the left is itself changed.
    let Value::Fragment(fragment) = base else { return Ok(Value::charged_fragment(left, charge)) };
    fragment.set(left);
    fragment.charge.absorb(&charge);
    Ok(base.clone())
}

fn drop_overlay_annotations(state: &State, value: &mut yaml::Value) {
    yaml::rewrite(value, &mut |item| {
        item.annotations?;
        let annotations = state.annotations_of(item);
        let kept: Vec<_> =
            annotations.iter().filter(|it| !it.name.starts_with("overlay/")).cloned().collect();
        (kept.len() < annotations.iter().len())
            .then(|| Item { annotations: state.store_annotations(kept), ..item.clone() })
    });
}
