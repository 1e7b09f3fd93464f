//! Schemas with their annotations and rules, and values that mostly fit them.

use fastrand::Rng;

use super::{Case, compare, one_in, pick};

#[test]
fn schemas() {
    compare("schemas", case, |_| false);
}

const KEYS: [&str; 4] = ["alpha", "beta", "gamma", "delta"];

enum Shape {
    Scalar(&'static [&'static str]),
    Map(Vec<(&'static str, Shape)>),
    Array(Box<Shape>),
}

const SCALARS: [&[&str]; 4] = [
    &["a", "''", "word", "'1'"],
    &["0", "1", "7", "-3"],
    &["0.5", "2.0", "1e3"],
    &["true", "false"],
];

fn case(rng: &mut Rng) -> Case {
    const LOAD: &str = "#@ load('@ytt:overlay', 'overlay')\n";
    let shape = map(rng, 3);
    let mut schema = format!("#@data/values-schema\n{}---\n", annotations(rng, &shape, "", false));
    write(rng, &shape, 0, true, &mut schema);
    if one_in(rng, 4) {
        schema += "#@data/values-schema\n#@overlay/match-child-defaults missing_ok=True\n---\n";
        let extension = Shape::Map(vec![("extra", self::shape(rng, 1))]);
        write(rng, &extension, 0, true, &mut schema);
    }
    let mut values = LOAD.to_owned();
    for _ in 0..rng.u8(..3) {
        values += "#@data/values\n---\n";
        write(rng, &shape, 0, false, &mut values);
    }
    let template = "#@ load('@ytt:data', 'data')\nvalues: #@ data.values\n";
    Case(vec![("schema.yml", schema), ("values.yml", values), ("out.yml", template.into())])
}

fn shape(rng: &mut Rng, depth: u8) -> Shape {
    match rng.u8(..5) {
        0 if depth > 0 => map(rng, depth),
        1 if depth > 0 => Shape::Array(Box::new(shape(rng, depth - 1))),
        _ => Shape::Scalar(pick(rng, &SCALARS)),
    }
}

fn map(rng: &mut Rng, depth: u8) -> Shape {
    Shape::Map(KEYS[..rng.usize(1..=4)].iter().map(|&key| (key, shape(rng, depth - 1))).collect())
}

/// Writes the items of a collection, as a schema or as values.
fn write(rng: &mut Rng, shape: &Shape, depth: usize, is_schema: bool, text: &mut String) {
    let indent = "  ".repeat(depth);
    let items: Vec<(String, &Shape)> = match shape {
        Shape::Scalar(_) => Vec::new(),
        Shape::Map(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            if !is_schema {
                rng.shuffle(&mut fields);
                fields.truncate(rng.usize(1..=4));
            }
            let key =
                |rng: &mut Rng, key| if !is_schema && one_in(rng, 60) { "other" } else { key };
            fields
                .into_iter()
                .map(|(name, shape)| (format!("{}:", key(rng, *name)), shape))
                .collect()
        }
        Shape::Array(item) => {
            let count = if is_schema && !one_in(rng, 60) { 1 } else { rng.u8(1..3) };
            (0..count).map(|_| ("-".into(), &**item)).collect()
        }
    };
    for (start, shape) in items {
        if is_schema {
            *text += &annotations(rng, shape, &indent, start != "-");
        } else if one_in(rng, 8) {
            let on_key = ["replace", "remove", "match missing_ok=True", "match when=1"];
            let on_item = [
                "append",
                "match by=overlay.all, expects='0+'",
                "match by=overlay.index(0), when=1",
            ];
            let annotation = if start == "-" { pick(rng, &on_item) } else { pick(rng, &on_key) };
            *text += &format!("{indent}#@overlay/{annotation}\n");
        }
        let value = match shape {
            _ if one_in(rng, if is_schema { 80 } else { 16 }) => {
                pick(rng, &["null", "null", "1", "[]", "{}"])
            }
            Shape::Scalar(scalars) => pick(rng, scalars),
            _ => "",
        };
        let value = match value.parse::<i64>() {
            Ok(number) if !is_schema && one_in(rng, 4) => format!("#@ {number} + 1"),
            _ => value.to_owned(),
        };
        *text += &format!("{indent}{start} {value}\n");
        if value.is_empty() {
            write(rng, shape, depth + 1, is_schema, text);
        }
    }
}

fn annotations(rng: &mut Rng, shape: &Shape, indent: &str, may_default: bool) -> String {
    let mut lines = Vec::new();
    match rng.u8(..24) {
        0..5 => lines.push("nullable".to_owned()),
        5 => lines.push("type any=True".into()),
        6 => lines.push("type any=False".into()),
        7 => lines.push("desc 'text'".into()),
        8 => lines.push("deprecated 'text'".into()),
        9 => lines.push(format!("examples ('one', {})", literal(rng, shape))),
        _ => {}
    }
    if one_in(rng, if may_default { 6 } else { 60 }) {
        lines.push(format!("default {}", literal(rng, shape)));
    }
    if one_in(rng, 8) {
        let rule = match shape {
            _ if one_in(rng, 4) => pick(
                rng,
                &["not_null=True", "('given', lambda v: v != 7)", "one_of=['a', 1, 0.5, True]"],
            ),
            Shape::Map(_) => {
                pick(rng, &["one_not_null=True", "one_not_null=['alpha']", "max_len=3"])
            }
            Shape::Scalar(["0" | "0.5", ..]) => pick(rng, &["min=0", "max=5", "min=-3, max=7.5"]),
            _ => pick(rng, &["min_len=1", "max_len=2", "min_len=0, max_len=4"]),
        };
        let when =
            pick(rng, &["", "", ", when=lambda v: bool(v)", ", when=lambda v, c: len(c.root) > 2"]);
        lines.push(format!("validation {rule}{when}"));
    }
    lines.iter().map(|line| format!("{indent}#@schema/{line}\n")).collect()
}

/// A Starlark value that is usually of the shape.
fn literal(rng: &mut Rng, shape: &Shape) -> String {
    match shape {
        _ if one_in(rng, 20) => "None".into(),
        Shape::Scalar(["a", ..]) => "'given'".into(),
        Shape::Scalar(["true", ..]) => "True".into(),
        Shape::Scalar(_) if one_in(rng, 4) => "4".into(),
        Shape::Scalar(numbers) => pick(rng, numbers).into(),
        Shape::Array(item) => {
            let items: Vec<_> = (0..rng.u8(..3)).map(|_| literal(rng, item)).collect();
            format!("[{}]", items.join(", "))
        }
        Shape::Map(fields) => {
            let fields = fields.iter().skip(rng.usize(..3));
            let fields: Vec<_> =
                fields.map(|(key, it)| format!("'{key}': {}", literal(rng, it))).collect();
            format!("{{{}}}", fields.join(", "))
        }
    }
}
