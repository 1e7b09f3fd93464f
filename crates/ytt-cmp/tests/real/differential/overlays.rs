//! Documents, and overlays of much the same shape with every operation and matcher.

use fastrand::Rng;

use super::{Case, compare, one_in, pick};

#[test]
fn overlays() {
    compare("overlays", case, |mismatch| {
        mismatch.ours.as_ref().is_err_and(|error| error.contains("would repeat"))
    });
}

/// Enough of each that matches are found through an index, which every operation must keep right.
#[test]
fn overlays_on_many_items() {
    compare("overlays on many items", many_items, |_| false);
}

fn many_items(rng: &mut Rng) -> Case {
    let is_array = rng.bool();
    let start = if is_array { "-" } else { "---" };
    let name = |rng: &mut Rng| format!("{}{}", pick(rng, &["", "d"]), rng.u8(..20));
    let mut text = "#@ load('@ytt:overlay', 'overlay')\n".to_owned();
    for number in 0..40 {
        text += &format!("{start} {{name: {}, was: {number}}}\n", name(rng));
    }
    text += if is_array { "#@overlay/match by=overlay.all\n---\n" } else { "" };
    for number in 0..30 {
        let by = match rng.u8(..4) {
            0 => "overlay.map_key('name')".into(),
            1 => format!("overlay.subset({{'name': {}}})", rng.u8(..20)),
            2 => format!("overlay.subset({{'was': {}}})", rng.u8(..40)),
            _ => format!("overlay.subset({{'name': 'd{}'}})", rng.u8(..20)),
        };
        let operations =
            ["merge", "replace", "remove", "append", "insert before=True", "insert after=True"];
        text += &format!(
            "#@overlay/match by={by}, expects='0+'\n#@overlay/{}\n{start} {{name: {}, was: {number}}}\n",
            pick(rng, &operations),
            name(rng)
        );
    }
    Case::file(text)
}

/// A key always holds the same kind of value, so that most overlays apply.
const KEYS: &[(&str, Kind)] = &[
    ("name", Kind::Scalar),
    ("size", Kind::Scalar),
    ("tag", Kind::Scalar),
    ("spec", Kind::Map),
    ("meta", Kind::Map),
    ("items", Kind::Maps),
    ("words", Kind::Scalars),
];
const SCALARS: &[&str] = &["a", "a", "b", "c", "1", "1", "1.0", "'1'", "true", "null"];
const COUNTS: &[&str] = &[
    "expects='0+'",
    "expects='0+'",
    "expects='0+'",
    "expects='0+'",
    "missing_ok=True",
    "missing_ok=True",
    "when=1",
    "when=0",
    "when='1+'",
    "when=[0, 2]",
    "expects=[0, 1, '2+']",
    "expects=lambda n: n < 9",
    "expects='1+'",
    "expects=1",
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Scalar,
    Map,
    Maps,
    Scalars,
}

#[derive(Clone, Copy, PartialEq)]
enum Node {
    Document,
    MapItem,
    ArrayItem,
}

fn case(rng: &mut Rng) -> Case {
    const LOADS: &str =
        "#@ load('@ytt:overlay', 'overlay')\n#@ load('@ytt:template', 'template')\n";
    let (base, first, second) = (documents(rng, false), documents(rng, true), documents(rng, true));
    let function = |name: &str, body: &str| format!("#@ def {name}():\n{body}#@ end\n");
    match rng.u8(..6) {
        0 => Case::file(format!("{LOADS}{base}{first}")),
        1 => Case(vec![("z.yml", format!("{LOADS}{first}")), ("a.yml", base)]),
        2 => {
            let other = documents(rng, false);
            Case(vec![("a.yml", base), ("b.yml", other), ("c.yml", format!("{LOADS}{second}"))])
        }
        3 => Case::file(format!(
            "{LOADS}{}{}--- #@ template.replace(overlay.apply(left(), right()))\n",
            function("left", &base),
            function("right", &first),
        )),
        4 => {
            let [left, right] = [false, true].map(|annotates| {
                let mut writer = Writer { rng, annotates, text: String::new() };
                writer.map(0, 2);
                writer.text
            });
            Case::file(format!(
                "{LOADS}{}{}#@ kept = left()\n---\nresult: #@ overlay.apply(kept, right())\nkept: #@ kept\n",
                function("left", &left),
                function("right", &right),
            ))
        }
        _ => Case(vec![("a.yml", base), ("b.yml", format!("{LOADS}{first}"))]),
    }
}

fn documents(rng: &mut Rng, annotates: bool) -> String {
    let mut writer = Writer { rng, annotates, text: String::new() };
    for _ in 0..writer.rng.u8(1..if annotates { 3 } else { 4 }) {
        writer.annotate(0, Node::Document, Kind::Map);
        writer.text.push_str("---\n");
        if !one_in(writer.rng, 25) {
            writer.map(0, 2);
        }
    }
    writer.text
}

struct Writer<'a> {
    rng: &'a mut Rng,
    annotates: bool,
    text: String,
}

impl Writer<'_> {
    fn line(&mut self, indent: usize, text: &str) {
        self.text.push_str(&format!("{:indent$}{text}\n", ""));
    }

    fn map(&mut self, indent: usize, depth: u8) {
        let mut keys = KEYS.to_vec();
        keys.retain(|&(_, kind)| depth > 0 || kind == Kind::Scalar);
        self.rng.shuffle(&mut keys[1..]);
        let range = if self.annotates { self.rng.usize(..2)..3 } else { 0..keys.len().min(5) };
        for &(key, kind) in &keys[range] {
            let kind = if one_in(self.rng, 80) { pick(self.rng, KEYS).1 } else { kind };
            self.annotate(indent, Node::MapItem, kind);
            self.value(indent, &format!("{key}:"), kind, depth);
        }
    }

    fn value(&mut self, indent: usize, label: &str, kind: Kind, depth: u8) {
        let leaf = match kind {
            Kind::Scalar => pick(self.rng, SCALARS),
            Kind::Map if one_in(self.rng, 8) => pick(self.rng, &["{}", "#@ {'name': 'a'}", "null"]),
            Kind::Maps | Kind::Scalars if one_in(self.rng, 8) => pick(self.rng, &["[]", "#@ []"]),
            Kind::Scalars if one_in(self.rng, 8) => "#@ ['a', 1]",
            _ => "",
        };
        self.line(indent, format!("{label} {leaf}").trim_end());
        match kind {
            _ if !leaf.is_empty() => {}
            Kind::Map => self.map(indent + 2, depth.saturating_sub(1)),
            _ => {
                let element = if kind == Kind::Maps { Kind::Map } else { Kind::Scalar };
                for _ in 0..self.rng.u8(1..if self.annotates { 3 } else { 4 }) {
                    self.annotate(indent, Node::ArrayItem, element);
                    self.value(indent, "-", element, depth);
                }
            }
        }
    }

    fn annotate(&mut self, indent: usize, node: Node, kind: Kind) {
        if !self.annotates || node == Node::ArrayItem && one_in(self.rng, 4) {
            return;
        }
        let count = pick(self.rng, COUNTS);
        if node != Node::MapItem || one_in(self.rng, 12) {
            let by = self.matcher(node, kind, true);
            self.line(indent, &format!("#@overlay/match by={by}, {count}"));
        } else if !one_in(self.rng, 12) {
            self.line(indent, &format!("#@overlay/match {count}"));
        }
        if kind != Kind::Scalar && one_in(self.rng, 10) {
            self.line(indent, &format!("#@overlay/match-child-defaults {count}"));
        }
        let anywhere = [
            "merge",
            "remove",
            "remove",
            "replace",
            "replace",
            "replace or_add=True",
            "replace via=lambda left, right: [left, right]",
            "replace via=lambda left, _: left",
            "replace or_add=True, via=lambda left, right: {'was': left}",
            "assert",
            "assert via=lambda left, right: type(left) != 'int'",
        ];
        let ordered = [
            "append",
            "insert before=True",
            "insert after=True",
            "insert after=True, via=lambda left, right: {'after': left}",
        ];
        let operation = match self.rng.u8(..8) {
            0 | 1 => pick(self.rng, &anywhere),
            2 | 3 if node != Node::MapItem => pick(self.rng, &ordered),
            _ => return,
        };
        self.line(indent, &format!("#@overlay/{operation}"));
    }

    fn matcher(&mut self, node: Node, kind: Kind, may_combine: bool) -> String {
        let value = pick(self.rng, &["'a'", "'a'", "'b'", "1", "1.0", "True", "None"]);
        let is_map = kind == Kind::Map && node != Node::MapItem;
        match self.rng.u8(..12) {
            0 if may_combine => {
                let [a, b] = [(); 2].map(|()| self.matcher(node, kind, false));
                format!("overlay.{}({a}, {b})", pick(self.rng, &["and_op", "or_op"]))
            }
            1 if may_combine => format!("overlay.not_op({})", self.matcher(node, kind, false)),
            2 | 3 => "overlay.all".into(),
            4 if node != Node::MapItem => format!("overlay.index({})", self.rng.u8(..3)),
            5 => format!(
                "lambda key, left, right: {}",
                pick(
                    self.rng,
                    &["key == 1", "key == 'name'", "type(left) == type(right)", "left == right"]
                )
            ),
            6 if is_map && may_combine => "'name'".into(),
            7 if is_map => "overlay.map_key('name')".into(),
            8 if is_map => {
                let inner = pick(
                    self.rng,
                    &[
                        "'spec': {}",
                        "'meta': {'name': 'a'}",
                        "'words': ['a']",
                        "'words': []",
                        "'items': [{'name': 'a'}]",
                        "'size': None",
                    ],
                );
                format!("overlay.subset({{{inner}}})")
            }
            _ if is_map => format!("overlay.subset({{'name': {value}}})"),
            _ => format!("overlay.subset({value})"),
        }
    }
}
