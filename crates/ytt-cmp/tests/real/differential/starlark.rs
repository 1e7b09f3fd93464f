//! Expressions and statements, each tried on its own so that a failure hides no other.

use fastrand::Rng;

use super::grammar::{Symbol, expand};
use super::{Case, Mismatch, compare};

const ATTEMPTS: usize = 6;

const PRELUDE: &str = "\
#@ load('@ytt:assert', 'assert')
#@ load('@ytt:struct', 'struct')
#@ def attempt(function):
#@   value, error = assert.try_to(lambda: repr(function()))
#@   return value if error == None else 'crash' if 'goroutine ' in error else 'error'
#@ end
#@ def spread(a, b=2, *rest, c=3, **named): return (a, b, rest, c, named)
";

#[test]
fn expressions() {
    compare(
        "expressions",
        |rng| attempts(rng, "", &[VALUES], "<any>"),
        |mismatch| differs_only_in_crashes(mismatch) || refuses_a_field_name(mismatch),
    );
}

#[test]
fn statements() {
    compare("statements", function, differs_only_in_crashes);
}

pub fn attempts(rng: &mut Rng, loads: &str, grammar: &[&[Symbol]], rule: &str) -> Case {
    let mut text = format!("{loads}{PRELUDE}");
    for _ in 0..ATTEMPTS {
        let depth = rng.u8(1..4);
        text += &format!("- #@ attempt(lambda: {})\n", expand(rng, grammar, rule, depth));
    }
    Case::file(text)
}

pub fn differs_only_in_crashes(Mismatch { ours, ytt, .. }: &Mismatch) -> bool {
    let (Ok(ours), Ok(ytt)) = (ours, ytt) else { return false };
    let (ours, ytt): (Vec<_>, Vec<_>) = (ours.lines().collect(), ytt.lines().collect());
    ours.len() == ytt.len() && ours.iter().zip(ytt).all(|(a, b)| *a == b || b == "- crash")
}

fn refuses_a_field_name(Mismatch { case, ours, ytt }: &Mismatch) -> bool {
    let (Ok(ours), Ok(ytt)) = (ours, ytt) else { return false };
    let attempts = case.0[0].1.lines().filter(|line| line.starts_with("- #@"));
    ours.lines().count() == ATTEMPTS
        && attempts.zip(ours.lines().zip(ytt.lines())).all(|(code, (ours, ytt))| {
            let is_refused =
                ours == "- error" && code.contains("struct.encode") && code.contains(r"\xff");
            ours == ytt || ytt == "- crash" || is_refused
        })
}

fn function(rng: &mut Rng) -> Case {
    let mut text = PRELUDE.to_owned();
    for number in 0..3 {
        let body = expand(rng, &[VARIABLES, VALUES], "<statement>\n<statement>\n<statement>", 3);
        let code = format!(
            "def f{number}(i=3, s='a b'):\nl, d, x, y = [1, 2, 3], {{'a': 1}}, 0, 'y'\n{body}\n\
             return i, s, l, d, x, y\nend"
        );
        text.extend(code.lines().map(|line| format!("#@ {line}\n")));
    }
    Case::file(text + "---\n- #@ attempt(f0)\n- #@ attempt(f1)\n- #@ attempt(f2)\n")
}

#[rustfmt::skip]
const VARIABLES: &[Symbol] = &[
    ("statement", &[
        "i = <int>", "i += <int>", "i -= <int>", "i *= <small>", "i //= <int>", "i %= <int>",
        "i |= <int>", "i ^= <int>", "i &= <int>", "i <<= <small>", "i >>= <small>", "x /= <number>",
        "s += <string>", "s = s[:4]\ns *= <small>", "l += <sequence>", "l = l[:2] + l", "l = l[:2]\nl *= 2", "x = l", "y = d",
        "x, y = y, x", "x, y = <any>, <any>", "[x, (y, i)] = <any>, (<any>, <int>)", "x, y = <sequence>",
        "l[<small>] = <any>", "l[0] += <int>", "d[<any>] = <any>", "d['a'] += 1", "d[s], l[0] = l[0], d.get(s)",
        "l.append(<any>)", "l.extend(<sequence>)", "l.insert(<small>, <any>)", "x = l.pop()",
        "x = l.pop(<small>)", "l.remove(<small>)", "l.clear()", "d.update(<dict>)", "d.update(<pairs>, k=1)",
        "x = d.pop(<string>, <any>)", "x = d.pop('a')", "x = d.popitem()", "x = d.setdefault(<string>, <any>)",
        "d.clear()", "x = [l.pop(), l.append(i) or len(l), len(l)]", "x = (lambda k=len(l): k + len(l))()",
        "x = [f() for f in [lambda: k for k in l]]", "x = [l.append(k) for k in l]", "x = {k: i for k in d}",
    ], &[
        "if <any>:\n<statement>\nend",
        "if <bool>:\n<statement>\nelif <bool>:\n<statement>\nelse:\n<statement>\nend",
        "for x in <sequence>:\n<statement>\n<jump>\n<statement>\nend",
        "for x in l:\n<statement>\n<jump>\nend",
        "for x in d:\n<statement>\n<jump>\nend",
        "for x, y in <pairs>:\n<statement>\nend",
        "def inner(k):\nl.append((k, i))\nreturn s\nend\n<statement>\ny = inner(<any>)",
        "if <bool>:\nz = <any>\nend\nx = z",
        "if <bool>: return <any>, l",
        "<statement>\n<statement>",
    ]),
    ("jump", &["if <bool>: break", "if <bool>: continue", "if x == 2: return l"], &[]),
];

#[rustfmt::skip]
pub const VALUES: &[Symbol] = &[
    ("any", &[], &[
        "<int>", "<int>", "<float>", "<string>", "<string>", "<string>", "<bool>", "<list>", "<list>",
        "<tuple>", "<dict>", "<set>", "<range>", "<struct>", "<mixed>", "None",
    ]),
    ("mixed", &["None"], &[
        "(<any> <operator> <any>)", "(<any> and <any>)", "(<any> or <any>)", "(<any> if <any> else <any>)",
        "<sequence>[<small>]", "(<any>)[<any>]", "<dict>.get(<string>)", "<dict>.get(<any>, <any>)",
        "<dict>[<string>]", "min(<sequence>)", "max(<any>, <any>)", "max(<sequence>, key=str)",
        "<struct>.a", "<struct>['b']", "getattr(<struct>, <string>, <any>)", "<function>(<any>)",
        "spread(<any>, *<sequence>)", "spread(<any>, c=<any>, **<dict>)", "spread(*<sequence>, b=1, z=2)",
        "struct.decode(<struct>)", "struct.encode(<dict>)", "(-<any>)", "(~<any>)", "(+<any>)",
    ]),
    ("operator", &["+", "-", "/", "//", "%", "&", "|", "^"], &[]),
    ("comparison", &["==", "!=", "<", "<=", ">", ">="], &[]),
    ("function", &[
        "len", "str", "repr", "int", "float", "bool", "list", "tuple", "dict", "set", "sorted", "reversed",
        "enumerate", "zip", "any", "all", "type", "dir", "hash", "ord", "chr", "min",
    ], &[]),
    ("small", &["0", "1", "1", "2", "3", "5", "-1", "-2", "-4"], &[]),
    ("bound", &["<small>", "<small>", "", "None"], &[]),
    ("slice", &["[<bound>:<bound>]", "[<bound>:<bound>:<bound>]"], &[]),
    ("number", &[], &["<int>", "<float>"]),
    ("int", &[
        "(<small>)", "7", "255", "0x1F", "0o17", "0b101", "2147483647", "(-2147483648)", "4294967296",
        "9007199254740993", "9223372036854775807", "100000000000000000000",
    ], &[
        "(<int> + <int>)", "(<int> - <int>)", "(<int> * <int>)", "(<int> // <int>)", "(<int> % <int>)",
        "(<int> & <int>)", "(<int> | <int>)", "(<int> ^ <int>)", "(<int> << <small>)", "(<int> >> <small>)",
        "(-<int> + <int> * 2 % 5)", "(~<int>)", "len(<sequence>)", "len(<string>)", "int(<float>)", "int(<digits>)",
        "int(<digits>, <base>)", "ord(<string>[:1])", "hash(<string>)", "<list>.index(<any>)",
        "<string>.<search>(<part>)", "<string>.<search>(<part>, <small>)", "<string>.<search>(<part>, <small>, <small>)",
    ]),
    ("search", &["find", "rfind", "index", "rindex", "count"], &[]),
    ("base", &["0", "2", "8", "10", "16", "36", "1"], &[]),
    ("digits", &[
        "'0'", "'12'", "'-7'", "'+7'", "'017'", "'0o17'", "'0x1f'", "'-0X1F'", "'0b11'", "'1_0'", "' 1'", "''", "'z'",
        "'1.5'", "'1e3'", "'.5'", "'inf'", "'-Infinity'", "'NaN'", "'1e999'", "'00'", "'0x1p-2'", "'--1'",
        "'99999999999999999999'",
    ], &[]),
    ("float", &[
        "0.0", "1.0", "0.1", "2.5", "(-1.5)", "(-0.0)", "1e6", "123456.789", "1234567.0", "1e21", "1e-7", ".5", "1e308",
    ], &[
        "(<float> + <number>)", "(<number> - <float>)", "(<float> * <number>)", "(<number> / <number>)",
        "(<float> // <number>)", "(<number> % <float>)", "float(<int>)", "float(<digits>)",
    ]),
    ("part", &["'a'", "'b'", "' '", "''", "','", "'ab'", "'é'", "'aa'"], &[]),
    ("string", &[
        "''", "'a'", "'b'", "'abab'", "'aaa'", "'a,b,,c'", "'  a b  c '", "'Hello wORLD x1y'", "'héé ßǆ'", "'123'",
        "'日本'", "'ABC'", r"'a\nb\r\n\tc\n'", r#"'q"\'\\'"#, r"'\x00\x7f\xff'", r"r'\d'", r"'\101\a'", "'😀'",
    ], &[
        "(<string> + <string>)", "(<string> * <small>)", "<string><slice>", "<string>[<small>]", "str(<any>)",
        "repr(<any>)", "type(<any>)", "chr(<int>)", "(<percent> % <any>)", "(<percent> % (<number>,))",
        "((<percent> + <percent>) % (<any>, <any>))", "('%(a)s %%' % <dict>)", "<braces>.format(<any>, <any>, a=<any>)",
        "<string>.<case>()", "<string>.<strip>()", "<string>.<strip>(<string>)", "<string>.replace(<part>, <part>)",
        "<string>.replace(<part>, <string>, <small>)", "<part>.join(<strings>)",
    ]),
    ("percent", &[
        "'%s'", "'%s'", "'%r'", "'%d'", "'%i'", "'%x'", "'%X'", "'%o'", "'%e'", "'%f'", "'%g'", "'%G'", "'%E'", "'%F'",
        "'%c'", "'%5d'", "'%.2f'", "'%'", "'%%'",
    ], &[]),
    ("braces", &[
        "'{}'", "'{}-{}'", "'{1}{0}'", "'{a}'", "'{!r} {!s}'", "'{{}}{}'", "'{0}{}'", "'{'", "'}'", "'{:5}'", "'{a!r:}'",
        "'{2}'", "'{0.a}'", "'{00}'",
    ], &[]),
    ("case", &["upper", "lower", "title", "capitalize"], &[]),
    ("strip", &["strip", "lstrip", "rstrip"], &[]),
    ("split", &["split", "rsplit"], &[]),
    ("is", &["isalnum", "isalpha", "isdigit", "islower", "isupper", "isspace", "istitle"], &[]),
    ("pieces", &["elems", "codepoints", "elem_ords", "codepoint_ords"], &[]),
    ("bool", &["True", "False"], &[
        "(<any> <comparison> <any>)", "(<number> <comparison> <number>)", "(<string> <comparison> <string>)",
        "(<list> <comparison> <list>)", "(<tuple> <comparison> <tuple>)", "(<dict> == <dict>)", "(<set> == <set>)",
        "(<struct> == <struct>)", "(<range> == <range>)", "(<any> in <sequence>)", "(<part> not in <string>)",
        "(<string> in <struct>)", "(not <any>)", "<string>.<is>()", "<string>.startswith(<part>)",
        "<string>.endswith((<part>, <part>), <small>)", "hasattr(<any>, 'keys')", "all(<sequence>)",
    ]),
    ("strings", &["['a', 'b']", "[]"], &[
        "<string>.<split>()", "<string>.<split>(<part>)", "<string>.<split>(<part>, <small>)",
        "<string>.<split>(None, <small>)", "<string>.splitlines()", "<string>.splitlines(<bool>)",
        "list(<string>.<pieces>())", "[<string>, <string>]",
    ]),
    ("sequence", &[], &["<list>", "<list>", "<tuple>", "<range>", "<dict>", "<set>"]),
    ("list", &["[]", "[3, 1, 2]", "['b', 'a']", "[1, 'a', None]", "[[1], [0, 2]]"], &[
        "<strings>", "<strings>", "<pairs>", "[<any>, <any>]", "(<list> + <list>)", "(<small> * <list>)", "<list><slice>",
        "list(<sequence>)", "sorted(<sequence>)", "sorted(<sequence>, key=repr, reverse=<bool>)", "reversed(<sequence>)",
        "[(e, <any>) for e in <sequence> if e]", "[e + f for e in <range> for f in range(e)]", "<dict>.keys()",
        "<dict>.values()", "[e for e in <struct>]", "dir(<struct>)",
    ]),
    ("pairs", &["[('a', 1), ('b', 2)]"], &[
        "<dict>.items()", "zip(<sequence>, <sequence>)", "enumerate(<sequence>)", "enumerate(<list>, <int>)", "<struct>.items()",
    ]),
    ("tuple", &["()", "(1,)", "(1, 'a')"], &[
        "(<any>, <any>)", "(<tuple> + <tuple>)", "(<tuple> * <small>)", "<tuple><slice>", "tuple(<sequence>)",
        "<string>.partition(<part>)", "<string>.rpartition(<part>)",
    ]),
    ("dict", &["{}", "{'a': 1}", "{'b': [1], 'a': None}", "{1: 2, 'a': {'b': 3}}"], &[
        "{<any>: <any>, <string>: 1}", "dict(<pairs>)", "dict(<dict>, a=<any>)", "{e: 1 for e in <sequence>}",
        "{<number>: 1, <number>: 2}",
    ]),
    ("set", &["set()", "set([1, 2])"], &["set(<sequence>)", "(<set> <operator> <set>)", "<set>.union(<sequence>)"]),
    ("range", &["range(3)", "range(0)"], &["range(<small>, <small>)", "range(<small>, <small>, <small>)", "<range><slice>"]),
    ("struct", &["struct.make()", "struct.make(b=1, a='x')"], &["struct.make(a=<any>, b=<any>)", "struct.encode({'a': <dict>})"]),
];
