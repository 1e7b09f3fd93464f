//! Random Go templates. In a form, `S`, `I`, `B`, `L`, `M` and `A` stand for an expression that gives
//! a string, an int, a bool, a list, a map, and anything.

use fastrand::Rng;
use serde_json::{Value, json};

pub fn parameters() -> Value {
    json!({
        "name": "Feature/ABC-123_add login", "camel": "myHTTPServer2", "blank": "", "path": "/a//b/../c.tar.gz/",
        "big": 123_456_789_012_u64, "half": 2.5, "zero": 0, "no": false, "tags": ["b", "a", "b", "", 3],
        "db": {"host": "pg", "port": 0, "tls": {"mode": "on"}, "a10": "yes", "a9": "1e3", "B": [[1, {"k": "x\n  y\n"}], {}]},
        "other": {"host": "", "port": 5432, "tls": {"ca": "x"}, "a9": {"deep": true}, "B": "text"},
        "long": "a long line: of words, which goes on  for more than eighty columns so that it must be folded twice, or even three times if it is nested deeply enough in a map ",
    })
}

const STRINGS: [&str; 2] = [
    r#".name;.camel;.blank;.path;.long;.db.host;"a";"-";"/";"1.10";"010";"x-y_z";" é ß ";"a\tb\"<&>""#,
    "lower S;upper S;title S;trim S;trimAll S S;trimPrefix S S;trimSuffix S S;trunc I S;substr I I S;abbrev 8 S;replace S S S;\
     repeat 2 S;nospace S;kebabcase S;snakecase S;camelcase S;normalize S;slugify S;slugify 9 S;slugify 9 false S;quote A A;squote A;\
     cat A A;print A A;println A;toString A;join S A;indent 1 S;nindent 2 S;base S;dir S;ext S;clean S;b64enc S;sha1sum S;adler32sum S;\
     toJson A;toPrettyJson A;toRawJson A;toYaml A;toYaml (dict S A);toYaml (list (dict `k` .long) A);urlquery A;html A;js S;kindOf M;\
     printf `%v|%s` A A;printf `%d|%q` A S;printf `%5.1f|%-4s|%03d%%` .half S I;printf `%s` S S;regexQuoteMeta S;plural S S I;\
     regexFind `[a-z]+` S;regexReplaceAll `(\\w)(\\W|$)` S `${2}$1`;regexReplaceAllLiteral `a*` S `$1`;toString (semver V)",
];
const INTS: [&str; 2] = [
    "0;1;3;-2;12",
    "int A;atoi S;len S;len L;len M;int (add A A);int (sub A I);int (mul A I);int (div A 2);int (mod A 5);int (max A A)",
];
const BOOLS: [&str; 2] = [
    "true;.no",
    "empty A;not A;eq S S;ne I I;lt S S;ge I I;contains S S;hasPrefix S S;hasSuffix S S;has A L;hasKey M S;hasKey M `host`;all A A;any A A;\
     kindIs `string` A;regexMatch `^[a-f/]` S;semverCompare R V;semverCompare R V;isAbs S",
];
const LISTS: [&str; 2] = [
    ".tags;.db.B;(list)",
    "list A A;splitList S S;rest L;initial L;reverse L;append L A;prepend L A;concat L L;compact L;uniq L;without L A;sortAlpha L;\
     toStrings L;until I;untilStep I I 2;chunk 2 L;pluck `host` M M;sortAlpha (keys M);regexSplit `[-/]` S I;regexFindAll `\\d` S I",
];
const MAPS: [&str; 2] = [
    "(deepCopy .db);(deepCopy .other);(dict)",
    "dict S A;dict S A S;pick M `host` `tls`;omit M `B`;set M S A;unset M `port`;merge M M;mergeOverwrite M M;fromYaml (toYaml M)",
];
const ANYTHING: [&str; 2] = [
    "S;I;B;L;M;.big;.half;.zero;.absent;.db.absent",
    "default A A;coalesce A A;ternary A A B;or A A;and A A;first L;last L;get M S;index M `tls`;dig `tls` `mode` A M;fromJson S;\
     float64 A;floor A;ceil A;round A 1;addf A 0.1;mulf A 1.1;divf A 3;subf A A;maxf A A;split S S;splitn S 2 S;slice L 1",
];
const VERSIONS: &str = "`1.2.3`;`v1.28.3-gke.100`;`0.2.5`;`1.2`;`2.0.0+build`;`0.0.3`;`1.3.0`";
const RANGES: &str = "`>=1.2`;`>1.2`;`<=1.2`;`~1.2.1`;`~1`;`^0.2`;`^0.0.3`;`^1.2`;`1.x`;`*`;`>=1.20-0`;`!=1.2`;`1.2 - 1.3`;`<1 || >= 2, < 3`";
const TEMPLATES: &str = "{{ A }};{{ S }};{{ S }};{{ S }};{{ B }};{{ L }};{{ M }};{{ I }};{{ range $k, $v := M }}{{ $k }}={{ $v }} {{ end }};\
    {{ with A }}{{ . }}{{ else }}none{{ end }};{{ $m := M }}{{ $n := $m }}{{ $_ := set $n `k` A }}{{ $_ := merge $n M }}{{ $m }};\
    {{ range L }} {{- if . }}{{ . }}{{ else }}{{ continue }}{{ end -}} ,{{ end }}";

pub fn template(rng: &mut Rng) -> String {
    format!("[{}]", fill(choose(TEMPLATES, rng), 2, rng))
}

fn choose<'a>(forms: &'a str, rng: &mut Rng) -> &'a str {
    let forms: Vec<_> = forms.split(';').collect();
    forms[rng.usize(..forms.len())].trim_start()
}

fn fill(form: &str, depth: usize, rng: &mut Rng) -> String {
    let word = |word: &str| {
        let (name, closers) = word.split_at(word.trim_end_matches(')').len());
        let [atoms, calls] = match name {
            "S" => STRINGS,
            "I" => INTS,
            "B" => BOOLS,
            "L" => LISTS,
            "M" => MAPS,
            "A" => ANYTHING,
            "V" => return choose(VERSIONS, rng).to_owned() + closers,
            "R" => return choose(RANGES, rng).to_owned() + closers,
            _ => return word.to_owned(),
        };
        match depth == 2 || depth == 1 && rng.bool() {
            true => format!("({}){closers}", fill(choose(calls, rng), depth - 1, rng)),
            false => fill(choose(atoms, rng), 0, rng) + closers,
        }
    };
    form.split(' ').map(word).collect::<Vec<_>>().join(" ")
}
