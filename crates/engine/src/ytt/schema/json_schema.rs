//! A schema as a JSON Schema for values files, which editors use to complete and check them.
//!
//! A values file sets only some values, so nothing is required. A rule with `when`, and one that is
//! a function, cannot be expressed and is left out.

use super::openapi::map;
use super::{Assertion, Shape, Type};
use crate::diagnostics::source::Pos;
use crate::yaml::{Item, Value};
use crate::ytt::runtime::{self, State, elements, to_yaml};

/// `one_not_null` takes a clause for each pair of keys.
const MAX_EXCLUSIVE_KEYS: usize = 20;

pub(crate) fn json_schema(state: &State, described: &Type) -> Value {
    let Type { shape, default, documentation, .. } = described;
    let rule = |wanted: Assertion| {
        let validation = described.validation.as_ref().filter(|it| it.when.is_none())?;
        let (_, argument) = validation.named.iter().find(|rule| rule.0 == wanted)?;
        let argument =
            elements(state, argument).map_or_else(|_| argument.clone(), runtime::Value::list);
        to_yaml(state, &argument, described.pos).ok()
    };
    let number = |wanted| {
        rule(wanted).filter(|it| matches!(it, Value::Int(_) | Value::Uint(_) | Value::Float(_)))
    };
    let name = match described.name() {
        "map" => "object",
        "float" => "number",
        other => other,
    };
    let is_any = name == "any";
    let forbids_null = rule(Assertion::NotNull).is_some();
    let allows_null = (described.nullable || is_any) && !forbids_null;
    let text = |text: &str| (!text.is_empty()).then(|| text.into());
    let choices = rule(Assertion::OneOf).map(|choices| {
        let null = (allows_null && !choices.items().iter().any(|it| it.value == Value::Null))
            .then_some(Value::Null);
        array(choices.into_items().into_iter().map(|it| it.value).chain(null))
    });
    let mut entries = vec![
        ("title", text(&documentation.title)),
        ("description", text(&documentation.description)),
        ("deprecated", documentation.deprecated.then_some(Value::Bool(true))),
        (
            "type",
            (!is_any).then(|| {
                if allows_null { array([name.into(), "null".into()]) } else { name.into() }
            }),
        ),
        ("not", (is_any && forbids_null).then(null_type)),
        ("default", (name != "object").then(|| default.clone())),
        ("examples", documentation.example.as_ref().map(|example| array([example.1.clone()]))),
        ("enum", choices),
        ("minimum", number(Assertion::Min)),
        ("maximum", number(Assertion::Max)),
    ];
    for (of, keywords) in
        [("string", ["minLength", "maxLength"]), ("array", ["minItems", "maxItems"])]
    {
        if name == of || is_any {
            entries.extend(
                keywords.into_iter().zip([Assertion::MinLen, Assertion::MaxLen].map(number)),
            );
        }
    }
    match shape {
        Shape::Array(element) => entries.push(("items", Some(json_schema(state, element)))),
        Shape::Map(keys, types) => {
            let property =
                |(key, of): (&Item, _)| Item { value: json_schema(state, of), ..key.clone() };
            let properties = keys.items().iter().zip(types).map(property).collect();
            let exclusive = rule(Assertion::OneNotNull).map(|named| match named {
                Value::Bool(_) => keys.items().iter().map(|it| it.key.clone()).collect(),
                named => named.into_items().into_iter().map(|it| it.value).collect::<Vec<_>>(),
            });
            entries.extend([
                ("properties", Some(Value::map(properties))),
                ("additionalProperties", Some(Value::Bool(false))),
                ("not", exclusive.and_then(|keys| any_two_are_set(&keys))),
            ]);
        }
        Shape::Any | Shape::Scalar(_) => {}
    }
    map(entries.into_iter().filter_map(|(key, value)| Some((key, value?))))
}

fn any_two_are_set(keys: &[Value]) -> Option<Value> {
    let is_set =
        |key: &Value| Item::keyed(key.clone(), map([("not", null_type())]), Pos::default());
    let both = |a: &Value, b: &Value| {
        map([
            ("required", array([a.clone(), b.clone()])),
            ("properties", Value::map(vec![is_set(a), is_set(b)])),
        ])
    };
    let pairs =
        keys.iter().enumerate().flat_map(|(at, a)| keys[at + 1..].iter().map(move |b| both(a, b)));
    (2..=MAX_EXCLUSIVE_KEYS)
        .contains(&keys.len())
        .then(|| map([("type", "object".into()), ("anyOf", array(pairs))]))
}

fn null_type() -> Value {
    map([("type", "null".into())])
}

fn array(values: impl IntoIterator<Item = Value>) -> Value {
    Value::array(values.into_iter().map(|value| Item::new(value, Pos::default())).collect())
}
