//! YAML fragments, private libraries and text templates as values of expressions and items.

use fastrand::Rng;

use super::grammar::{Symbol, expand};
use super::starlark::{VALUES, differs_only_in_crashes};
use super::{Case, Mismatch, compare};

/// The key that is not a string is no integer: ytt tells one in YAML from the same one in code.
const FUNCTIONS: &str = "\
#@ def map(v=1):
a: #@ v
b: {c: [1, {d: null}]}
#@ if/end v:
7.5: seven
#@ end
---
#@ def array(n=2):
#@ for i in range(n):
- name: #@ 'n' + str(i)
  size: #@ i
#@ end
#@ end
---
#@ def patch(v):
#@overlay/match missing_ok=True
a: #@ v
#@overlay/match missing_ok=True
#@overlay/replace via=lambda left, right: [left, right], or_add=True
e: 5
#@ end
#@ def documents(v=None):
---
kind: A
--- #@ v
#@ end
#@ def nothing():
#@ if/end False:
---
#@ end
";

const LIBRARY: [(&str, &str); 2] = [
    ("_ytt_lib/lib/values.yml", "#@data/values\n---\na: 0\nb: {c: [9]}\n"),
    (
        "_ytt_lib/lib/out.yml",
        "#@ load('@ytt:data', 'data')\n--- #@ data.values\n---\nsecond: true\n",
    ),
];

#[test]
fn fragments() {
    compare("fragments", |rng| case(rng, &["<attempt>"; 5]), is_listed);
}

fn is_listed(mismatch: &Mismatch) -> bool {
    // After `try_to` has caught a YAML function's error, ytt goes on building that function's YAML.
    let is_astray = |error: &str| error.contains("document sets can only contain documents");
    differs_only_in_crashes(mismatch) || mismatch.refusal().is_some_and(is_astray)
}

#[test]
fn fragments_in_items() {
    compare("fragments in items", |rng| case(rng, &["<item>"; 2]), |_| false);
}

fn case(rng: &mut Rng, rules: &[&str]) -> Case {
    let mut text = String::new();
    for module in ["assert", "json", "library", "overlay", "struct", "template", "yaml"] {
        text += &format!("#@ load('@ytt:{module}', '{module}')\n");
    }
    text += FUNCTIONS;
    text += "#@ def attempt(function):\n\
        #@   value, error = assert.try_to(lambda: repr(yaml.encode(function())))\n\
        #@   return value if error == None else 'crash' if 'goroutine ' in error else 'error'\n\
        #@ end\n#@ def spread(*given, **named): return [given, named]\n---\n";
    for rule in rules {
        let depth = rng.u8(1..4);
        text += &expand(rng, &[FRAGMENTS, VALUES], rule, depth);
    }
    Case(
        [("in.yml", text)]
            .into_iter()
            .chain(LIBRARY.map(|(path, text)| (path, text.into())))
            .collect(),
    )
}

#[rustfmt::skip]
const FRAGMENTS: &[Symbol] = &[
    ("attempt", &[], &["- #@ attempt(lambda: <value>)\n"]),
    ("item", &[], &[
        "- #@ <value>\n", "- #@ template.replace(<array>)\n", "- k: 0\n  _: #@ template.replace(<map>)\n",
        "- a: 0\n  #@yaml/map-key-override\n  _: #@ template.replace(<map>)\n",
        "--- #@ template.replace(<documents>)\n---\n", "--- #@ <value>\n---\n",
        "#@ for/end e in <fragment>:\n- #@ e\n",
        "#@ if <value>:\n- k:\n  #@ if/end <value>:\n  - 1\n#@ elif <value>:\n- 2\n#@ else:\n  j: 3\n#@ end\n",
        "#@yaml/text-templated-strings\n- k(@= 'ey' @): \"<text>\"\n",
        "#@yaml/text-templated-strings\n- |\n  <text>\n  <text>\n",
    ]),
    ("text", &["a", " b ", "@", "(", "(@= 'x' @)", " (@-= 'y' -@) ", "(@ z = 1 -@) "], &[
        "<text><text>", "<text><text><text>", "(@= str(<small>) @)", "(@= json.encode(<map>) @)",
        "(@ for i in range(2): @)<text>(@ end @)", " (@- if <small>: -@) <text>(@ else: @)<text> (@- end @)",
    ]),
    ("fragment", &[], &["<map>", "<map>", "<array>", "<array>", "<documents>", "nothing()"]),
    ("map", &["map()", "map(0)", "{'a': [7]}", "struct.make(a=2)", "{}"], &[
        "map(<value>)", "map()['b']", "<array>[0]", "<documents>[0]", "dict(<map>)", "overlay.apply(<map>, patch(<value>))",
        "overlay.apply(<map>, <map>)", "yaml.decode(yaml.encode(<map>))", "<library>.data_values()", "struct.decode(<map>)",
    ]),
    ("array", &["array()", "array(0)", "array(1)", "[{'name': 'n0'}]"], &[
        "map()['b']['c']", "list(<fragment>)", "[<value>, <value>]", "overlay.apply(<array>, <array>)",
        "[e for e in <fragment>]", "zip(<fragment>, <fragment>)", "sorted(<map>, key=str)", "enumerate(<fragment>)",
    ]),
    ("documents", &["documents()", "library.get('lib').eval()"], &["documents(<value>)", "<library>.eval()"]),
    ("library", &["library.get('lib')"], &[
        "<library>.with_data_values({'a': <value>})", "<library>.with_data_values(patch(<value>))",
        "<library>.with_data_values(<map>, plain=True)", "<library>.with_data_values({'b': {'c': <array>}})",
        "<library>.with_data_values_schema({'a': 1, 'b': {'c': [1]}})",
    ]),
    ("key", &["'a'", "'b'", "'name'", "0", "1", "2", "-1", "None", "2.0"], &[]),
    ("value", &["1", "'s'", "None", "[]", "False"], &[
        "<map>", "<map>", "<array>", "<array>", "<fragment>", "<fragment>[<key>]", "<fragment>[<key>][<key>]",
        "type(<fragment>[<key>])", "(<key> in <fragment>)", "len(<fragment>)", "bool(<fragment>)", "type(<fragment>)",
        "str(<fragment>)", "(<fragment> == <fragment>)", "json.encode(<fragment>)", "yaml.encode(<fragment>)",
        "spread(*<fragment>)", "spread(**<map>)", "hasattr(<fragment>, 'a')", "dir(<fragment>)", "(<array> + <array>)",
        "<array>[1:]", "{'k': <value>}", "{<fragment>: 1}", "struct.make(k=<value>).k", "'%(a)s' % <map>",
        "overlay.subset(<value>)(0, <value>, None)", "overlay.map_key('name')(0, <map>, <map>)",
        "assert.equals(<value>, <value>)", "assert.min_len(2).check(<fragment>)",
    ]),
];
