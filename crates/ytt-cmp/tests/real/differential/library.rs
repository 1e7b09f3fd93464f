//! Calls of the `@ytt:` modules that compute on text and numbers.

use super::compare;
use super::grammar::Symbol;
use super::starlark::{VALUES, attempts, differs_only_in_crashes};

const LOADS: &str = "\
#@ load('@ytt:base64', 'base64')
#@ load('@ytt:ip', 'ip')
#@ load('@ytt:math', 'math')
#@ load('@ytt:md5', 'md5')
#@ load('@ytt:regexp', 'regexp')
#@ load('@ytt:sha256', 'sha256')
#@ load('@ytt:url', 'url')
#@ def parts(u): return u.string(), u.without_user().string(), u.user and (u.user.name, u.user.password, u.user.string())
#@ def address(a): return a.string(), a.is_ipv4(), a.is_ipv6()
#@ def network(pair): return address(pair[0]), pair[1].string(), address(pair[1].addr())
";

#[test]
fn library() {
    compare(
        "library",
        |rng| attempts(rng, LOADS, &[CALLS, VALUES], "<call>"),
        differs_only_in_crashes,
    );
}

#[rustfmt::skip]
const CALLS: &[Symbol] = &[
    ("call", &[], &[
        "regexp.match(r'<pattern>', <subject>)", "regexp.replace(r'<pattern>', <subject>, <replacement>)",
        "regexp.replace(r'<pattern>', <subject>, <replacement>)", "regexp.replace(r'<pattern>', <subject>, repr)",
        "parts(url.parse('<scheme><user><host><path><query>'))", "parts(url.parse('<scheme><user><host><path><query>'))",
        "url.<url function>(<string>)", "url.<url function>('<path><query>')", "url.query_params_decode('<query>'[1:])",
        "url.query_params_encode({<string>: <strings>, 'k': ['1', '&']})",
        "base64.encode(<string><alphabet>)", "base64.decode(<encoded><alphabet>)",
        "base64.decode(base64.encode(<string><alphabet>)<alphabet>)", "md5.sum(<string>)", "sha256.sum(<string>)",
        "address(ip.parse_addr('<address>'))", "network(ip.parse_cidr('<address>/<prefix>'))",
        "math.<exact>(<number>)", "math.<exact pair>(<number>, <number>)", "str(math.<rounded>(<number>))",
        "str(math.<rounded pair>(<number>, <number>))",
    ]),
    ("pattern", &[
        "a", "b", ".", " ", "é", "", "^", "$", r"\d", r"\D", r"\w", r"\W", r"\s", r"\S", r"\b", r"\B", r"\A", r"\z", r"\.",
        r"\-", r"\pL", r"\p{Lu}", r"\P{Greek}", r"\p{^Lu}", r"\x41", r"\x{e9}", r"\101", r"\Qa.\E", r"\n", r"\/", r"\<", r"\_",
        "[a-c]", "[^a]", r"[\w-]", r"[^\d\s]", r"[\W]", "[]a]", "[a[]", "[[:alpha:]]", "[[:^digit:]x]", "[a&&b]", "[+--]", "[a~~]",
        r"[\d-z]", "{", "}", "a{,2}", "]", r"\1", r"\Z", "(?=a)", "(", "[",
    ], &[
        "<pattern><pattern>", "<pattern><pattern><pattern>", "<pattern>|<pattern>", "(<pattern>)", "(?:<pattern>)<repeat>",
        "(?P<n><pattern>)", "(<pattern>)<repeat>", "<pattern><repeat>", "(?<flags>)<pattern>", "(?<flags>:<pattern>)",
    ]),
    ("repeat", &["*", "+", "?", "*?", "+?", "??", "{2}", "{1,}", "{0,2}", "{1,2}?", "{2,1}", "{1001}"], &[]),
    ("flags", &["i", "s", "m", "U", "ms", "-i", "i-s", "x"], &[]),
    ("subject", &["''", "'abab'", "'a.b-c_1 A'", r"'ab\nba\n'", "'É é ٣ aa'", "'{a}[]&~+</'", r"'\t\x0b b'"], &[]),
    ("replacement", &["''", "'-'", "'[$0]'", "'$1'", "'${1}x'", "'$1x'", "'$n.'", "'${n}'", "'$$'", "'$'", "'${'", "'$01'"], &[]),
    ("scheme", &["http://", "http://", "HTTPS://", "git+ssh://", "//", "", "mailto:", "file:/", "1a://", ":"], &[]),
    ("user", &["", "", "ann@", "ann:pw@", ":@", "a%40b:p%2F@", "a b@", "a@b@", "a:b:c@", "$&+@"], &[]),
    ("host", &["example.com", "Ex.com:8080", "", "[::1]:80", "[fe80::1%25en0]", "h:", "h:x", "é.com", "a%20b", "a_b", "%c3%a9"], &[]),
    ("path", &["", "/", "/a/b", "/a b", "/a%2Fb", "/é", "/%zz", "//x", "/a+b;c=d,e", "/[x]*(y)!", "/a:b", "/%41", "/{x}|^"], &[]),
    ("query", &["", "", "?", "?a=1&b=2&a=3", "?a b=+", "?x=%26&y", "?a;b", "?=&&", "?%", "#f", "?q#a b", "#%41%2f", "#", "#a#b"], &[]),
    ("url function", &["path_segment_encode", "path_segment_decode", "query_param_value_encode", "query_param_value_decode"], &[]),
    ("alphabet", &["", "", ", raw=True", ", url=True", ", raw=True, url=True"], &[]),
    ("encoded", &["''", "'YQ=='", "'YQ'", "'YR=='", "'YQ='", r"'YW\nJj\r\n'", "'-_8='", "'+/8='", "'Y Q=='", "'YQ==YQ=='"], &[]),
    ("address", &[
        "10.1.2.3", "192.168.0.255", "0.0.0.0", "1.2.3", "01.2.3.4", "256.1.1.1", "::", "::1", "2001:DB8::0:1", "::ffff:1.2.3.4",
        "1:0:0:2:0:0:0:3", "1:2:3:4:5:6:7::", "::1.2.3.4", "fe80::1%eth0", "1::2::3", "00001::", "",
    ], &[]),
    ("prefix", &["0", "8", "24", "32", "33", "64", "100", "128", "129", "08", "", "+8"], &[]),
    ("exact", &["ceil", "floor", "round", "fabs", "sqrt", "degrees", "radians"], &[]),
    ("exact pair", &["copysign", "mod", "remainder"], &[]),
    ("rounded", &["exp", "log", "atan", "asin", "acos", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "gamma"], &[]),
    ("rounded pair", &["pow", "atan2", "hypot", "log"], &[]),
];
