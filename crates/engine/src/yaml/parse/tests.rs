use super::*;
use crate::diagnostics::source::error::Limit;
use crate::yaml::emit_documents;

fn parsed(text: &str) -> Result<Parsed> {
    let options = ParseOptions { comments: true, nesting: 20, alias_nodes: 50, strict: false };
    parse(&SourceFile::new("in.yml", text.to_owned()), options)
}

fn printed(text: &str) -> String {
    let mut out = Vec::new();
    emit_documents(&parsed(text).unwrap().documents, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn lines(items: &[Item]) -> Vec<u32> {
    items.iter().flat_map(|it| [it.pos.line].into_iter().chain(lines(it.value.items()))).collect()
}

#[test]
fn items_have_the_lines_that_ytt_gives_them() {
    for (text, expected) in [
        ("", &[1][..]),
        ("#c\n---\na: 1\n", &[1, 2, 3]),
        ("\n\n---\n-\n  a: 1\n-\n  #c\n  b\n", &[3, 4, 5, 6]),
        ("a: [\n  1,\n  2,\n  b: 3\n]\n", &[1, 1, 1, 2, 3, 4]),
        ("a: &x\n  b: 1\nc: *x\nd:\n  <<: *x\n", &[1, 1, 2, 3, 2, 4, 2]),
        ("a:\n- 1\n- 2\n?\n  b\n: 1\n", &[1, 1, 2, 3, 5]),
    ] {
        assert_eq!(lines(&parsed(text).unwrap().documents), expected, "{text}");
    }
}

#[test]
fn comments_belong_to_the_document_that_is_being_read() {
    let text = "#1\n--- #2\na: | #not\n  x\nb: c | #5\n#6\n---\n- #8\n...\n#10\n---\n...\n#lost\n";
    let comments = parsed(text).unwrap().comments;
    let found: Vec<_> = comments.iter().map(|it| (it.line, &*it.text, it.document)).collect();
    let expected = [(1, "1", 0), (2, "2", 1), (5, "5", 1), (6, "6", 1), (8, "8", 2), (10, "10", 3)];
    assert_eq!(found, expected);
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let text = "---\na: |\n  x\n  y\nb: [1, 'c'] #d\n";
    for saved in [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.trim_end().into()] {
        assert_eq!(printed(&saved), "a: |\n  x\n  y\nb:\n- 1\n- c\n");
        assert_eq!(parsed(&saved).unwrap().comments[0].text, "d");
    }
    let error = parse(&SourceFile::new("in.yml", &b"\xff\xfea\0"[..]), ParseOptions::default());
    assert!(error.unwrap_err().to_string().starts_with("in.yml:1: the file is encoded as UTF-16"));
}

#[test]
fn the_first_of_several_merged_maps_wins() {
    assert_eq!(printed("<<: [{a: 1}, {b: 2, a: 3}]"), "a: 1\nb: 2\n");
}

#[test]
fn aliases_count_towards_the_limits() {
    let limit = |text: &str| parsed(text).unwrap_err().exceeded();
    let nested = |inner: &str| format!("{}{inner}{}", "[".repeat(12), "]".repeat(12));
    assert_eq!(limit(&nested(&nested(""))), Some(Limit::Nesting));
    assert_eq!(limit(&format!("- &a {}\n- {}", nested(""), nested("*a"))), Some(Limit::Nesting));
    let bomb = "- &a [1, 1, 1, 1]\n- &b [*a, *a, *a, *a]\n- [*b, *b, *b, *b]";
    assert_eq!(limit(bomb), Some(Limit::AliasNodes));
}

#[test]
fn an_alias_of_a_computed_value_is_reported() {
    let warned = |text| {
        parsed(text).unwrap().aliases_of_code.iter().map(|alias| alias.line).collect::<Vec<_>>()
    };
    assert!(warned("a: &x\n  #@schema/desc \"b\"\n  b: 1\nc: *x\n").is_empty());
    assert_eq!(warned("a: &x #@ 1\nb: *x\n"), [2]);
    assert_eq!(warned("a: &x\n  b: #@ 1\nc: *x\n"), [3]);
    assert!(warned("a: &x\n  b: 1\n#@ if True:\nc: *x\n#@ end\n").is_empty());
}

/// The result of each reader alone, or `None` if the direct one gives up.
fn both_readings(text: &str) -> Option<(String, String)> {
    let source = SourceFile::new("in.yml", text.to_owned());
    let options = ParseOptions { comments: true, ..ParseOptions::default() };
    let [mut fast, mut full] =
        [(); 2].map(|()| Builder::new(&source, options, !starts_with_marker(text)));
    direct::read(text, 1, &mut fast)?;
    let full = general::read(text, &mut full).map(|()| full.finish()).map_err(|it| it.to_string());
    Some((format!("{:?}", Ok::<_, String>(fast.finish())), format!("{full:?}")))
}

#[test]
fn the_direct_reader_agrees_with_the_general_one_on_every_slip_of_the_pen() {
    let samples = [
        "#a\n--- #b\na: 1 #c\nb:\n  c: d e\n\n  'f': g\n---\n- h\n",
        "a:\n- b: 1\n  c:\n  - - d\n    - e\n-\n  f\n- #g\nh:\n",
        "a: b\n  c\n\n  d\ne: 'f\n  g''\n\n h'\ni: j",
        "- \"a\\n\\x41 \\\n  \\ b \n  c\"\n- \"d\": \"\"\n",
        "a: | #b\n  c\n\n   d\n#e\nf: |+\n\n  g\n\nh: |1-\n  i",
        "- >\n  a\n  b\n\n   c\n  d\n\n- e: >-\n\n  f: |\n",
        "a: [b, {c: d, \"e\":[]}, #f\n  'g',\n]\nh: {i: , j: -1}\n",
        "a: &x\n  b: &y 1 #@\nc:\n  <<: *x\n  d: [*y]\ne: &z\n- *x\n",
    ];
    let mut differences = Vec::new();
    for sample in samples {
        assert!(both_readings(sample).is_some(), "{sample}");
        for at in 0..sample.len() {
            let (before, after) = sample.split_at(at);
            let inserted = " \n\t#:-?,[]{}&*!|>'\"\\%x\u{feff}"
                .chars()
                .map(|it| format!("{before}{it}{after}"));
            for text in inserted.chain([before.into(), format!("{before}{}", &after[1..])]) {
                if both_readings(&text).is_some_and(|(fast, full)| fast != full) {
                    differences.push(text);
                }
            }
        }
    }
    assert_eq!(differences, [""; 0]);
}

#[test]
fn a_stream_reads_the_same_in_pieces() {
    let readable = ["", "\n", "#@a\n", "a: |+\n  b\n\n", "a\nb\n", "a:\n#b\n", "a: 1\na: 2\n"];
    let aliases = ["a: &x #@ 1\nb: *x\n", "- &x [1, 2, 3]\n- *x\n"];
    let unusual = ["'a\n", "b'\n", "[a,\n", "*x\n", "|\n a\n", "a\n...\n#b\n", "%YAML 1.2\n"];
    let documents = [&readable[..], &aliases, &unusual].concat();
    let options = ParseOptions { comments: true, alias_nodes: 5, ..ParseOptions::default() };
    for (first, second) in documents.iter().flat_map(|a| documents.iter().map(move |b| (a, b))) {
        let text = format!("{first}---\n{second}---\nz\n");
        let source = SourceFile::new("in.yml", text.clone());
        let whole = read_whole(&source, &text, options).ok();
        match pieces::read(&source, &text, options, 0) {
            None => assert!(!(readable.contains(first) && readable.contains(second)), "{text}"),
            in_pieces => assert_eq!(format!("{in_pieces:?}"), format!("{whole:?}"), "{text}"),
        }
    }
}

#[test]
fn what_only_libyaml_accepts_reads_as_in_ytt() {
    for (text, expected) in [
        ("a: \"x\"#c\nb: [1]#c\nc: |#c\n  d\n", "a: x\nb:\n- 1\nc: |\n  d\n"),
        ("[-, {b:}, ?x, k: 0:]", "- '-'\n- 'b:': null\n- x: null\n- k: '0:'\n"),
        ("a: &x k\n*x: 2\n", "a: k\nk: 2\n"),
        ("- \"\\'\"\n- !foo,x 1\n- !!! 2\n", "- ''''\n- \"1\"\n- \"2\"\n"),
        ("a: 1\u{85}b: 2\r", "a: 1\nb: 2\n"),
        ("[\"\\t\u{85}\u{2028} b\"]", "- \"\\t\\Lb\"\n"),
        ("a: [\n\t1,\n\t'b'\n\t]\n", "a:\n- 1\n- b\n"),
        ("a:\n|\n b\nc: >2\n #d\n", "a: |\n  b\nc: \"\"\n"),
    ] {
        assert_eq!(printed(text), expected, "{text}");
    }
}

#[test]
fn valid_yaml_that_ytt_refuses_is_read() {
    for (text, expected) in [
        ("%YAML 1.2\n---\n-\ta\n...\nb\n", "- a\n---\nb\n"),
        ("[a?b, :c, \"\\/\\ud83d\\ude00\"]", "- a?b\n- :c\n- \"/\\U0001F600\"\n"),
        ("- &a.b 1\n- *a.b\n", "- 1\n- 1\n"),
    ] {
        assert_eq!(printed(text), expected, "{text}");
    }
}

#[test]
fn a_line_separator_that_cannot_be_respelled_is_refused() {
    for text in ["a: >\n  b\u{2028}  c\n", "a: |\n  b\u{2029}\n", "a: |+\n  b\n\u{2028}c: 1\n"] {
        let error = parsed(text).unwrap_err().to_string();
        assert!(error.contains("is read as a line break"), "{error}");
    }
}
