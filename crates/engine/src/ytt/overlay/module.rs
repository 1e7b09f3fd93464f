//! `@ytt:overlay`

use super::edit::{Editor, Purpose};
use super::matchers::Matcher;
use crate::source::Pos;
use crate::source::error::{Result, fail};
use crate::yaml::{self, Item};
use crate::ytt::runtime::{
    Args, Builtin, Fragments, Functions, Inspect, Kind, Run, State, Value, Vm, plain, set_value,
    to_yaml,
};

/// A matcher is a builtin bound to its argument, which [`Matcher::of_builtin`] knows by its name.
macro_rules! matcher {
    ($vm:expr, $name:literal, $argument:expr) => {{
        let run: Run = |vm, args| call_matcher(vm, $name, args);
        Ok($vm.builtin(Builtin { owner: "overlay", name: $name, run, this: $argument }))
    }};
}

pub(crate) const FUNCTIONS: Functions = &[
    ("subset", |vm, args| matcher!(vm, "subset_matcher", args.exactly::<1>()?[0])),
    ("all", |_, args| args.exactly::<3>().map(|_| Value::new_bool(true))),
    ("apply", apply),
    ("index", |vm, args| match args.exactly()? {
        [index] if matches!(index.kind(), Kind::Int(_)) => matcher!(vm, "index_matcher", index),
        [other] => Err(other.mismatch("int")),
    }),
    ("map_key", |vm, args| {
        let [key] = args.exactly()?;
        key.expect_str()?;
        matcher!(vm, "map_key_matcher", key)
    }),
    ("and_op", |vm, args| matcher!(vm, "and_matcher", several(vm, args)?)),
    ("or_op", |vm, args| matcher!(vm, "or_matcher", several(vm, args)?)),
    ("not_op", |vm, args| matcher!(vm, "not_matcher", args.exactly::<1>()?[0])),
];

fn several<'v>(state: &State<'v>, args: Args<'v, '_>) -> Result<Value<'v>> {
    if args.positional.is_empty() {
        fail!("expected at least one argument");
    }
    Ok(state.tuple(args.positional))
}

/// For a matcher that a template calls itself.
fn call_matcher<'v>(vm: &mut Vm<'v, '_>, name: &str, args: Args<'v, '_>) -> Result<Value<'v>> {
    let mut items: [Item; 3] = Default::default();
    for (item, value) in items.iter_mut().zip(args.exactly::<3>()?) {
        match value.kind() {
            Kind::Fragment(fragment) => item.value = fragment.borrow().clone(),
            _ => set_value(vm, item, value, Fragments::Copied)?,
        }
    }
    let [key, left, right] = &items;
    let matcher = Matcher::of_builtin(vm, name, args.this, 0)?.unwrap_or(Matcher::All);
    matcher.accepts(vm, &key.value, left, right).map(Value::new_bool)
}

fn apply<'v>(vm: &mut Vm<'v, '_>, args: Args<'v, '_>) -> Result<Value<'v>> {
    let Some((&base, overlays)) = args.positional.split_first() else {
        fail!("expected at least one argument")
    };
    let mut left = to_yaml(vm, base, Pos::default())?;
    if !left.is_collection() && !matches!(left, yaml::Value::Null) {
        return Err(base.mismatch("a map, an array or a document set"));
    }
    for &overlay in overlays {
        vm.aliases.borrow().refresh(&mut left);
        plain(&mut left);
        let right = to_yaml(vm, overlay, Pos::default())?;
        Editor::new(vm, Purpose::Call).apply(&mut left, right)?;
    }
    if !overlays.is_empty() {
        drop_overlay_annotations(vm, &mut left);
    }
    // As in ytt, a fragment on the left is itself changed.
    let Kind::Fragment(fragment) = base.kind() else { return Ok(vm.fragment(left)) };
    *fragment.borrow_mut() = left;
    Ok(base)
}

fn drop_overlay_annotations(state: &State<'_>, value: &mut yaml::Value) {
    yaml::rewrite(value, &mut |item| {
        item.annotations?;
        let annotations = state.annotations_of(item);
        let kept: Vec<_> =
            annotations.iter().filter(|it| !it.name.starts_with("overlay/")).cloned().collect();
        (kept.len() < annotations.iter().len())
            .then(|| Item { annotations: state.store_annotations(kept), ..item.clone() })
    });
}
