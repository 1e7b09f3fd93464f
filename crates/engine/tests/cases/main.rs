//! Runs every `.case` file.
//!
//! `UPDATE_CASES=1` rewrites the expected errors and messages, for review. An expected output is
//! ytt's: `UPDATE_CASES=1 scripts/test-real ytt_agrees` records it.

mod case;
mod completeness;
mod limits;
mod memory;
mod render_once;
mod run;
mod tree_limits;

use std::path::Path;

use case::Case;
use run::render;
use ytt_cmp_engine::ytt::{Cache, File, Input, Values, ValuesFormat};

fn cases() -> Vec<Case> {
    let cases = case::all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases"));
    assert!(!cases.is_empty());
    cases
}

/// The case as it would be written if the engine's result were the right one.
fn as_found(case: &Case, cache: &Cache) -> Case {
    let (result, messages) = run::run(case, cache);
    let (marker, expected) = match result {
        Ok(output) => (case.marker.replace("error", ""), output),
        Err(error) => ("error".into(), format!("{error}\n")),
    };
    Case { marker, expected, messages, ..case.clone() }
}

#[track_caller]
fn assert_each_passes(cases: &[Case], find: impl Fn(&Case) -> Case) {
    let results = cases.iter().map(|case| (case, find(case)));
    let failures: Vec<_> = results.filter(|(case, found)| *case != found).collect();
    for (case, found) in &failures {
        eprintln!("{}", case.path.display());
        for (title, it) in [("expected", *case), ("found", found)] {
            eprintln!("--- {title} {}\n{}{}", it.marker, it.expected, it.messages);
        }
    }
    assert!(failures.is_empty(), "{} cases failed", failures.len());
}

#[test]
fn each_case_gives_its_result() {
    assert_each_passes(&cases(), |case| {
        let found = as_found(case, &Cache::default());
        if found != *case && found.marker == case.marker {
            let is_our_wording = case.marker == "error";
            case.update(
                if is_our_wording { &found.expected } else { &case.expected },
                &found.messages,
            );
        }
        found
    });
}

/// Nearly every case has an `in.yml`, so the files change between renders as the values do.
#[test]
fn a_warm_cache_changes_no_result() {
    let cases = cases();
    for capacity in [64 << 20, 64 << 10] {
        let cache = Cache::with_capacity(capacity);
        for _ in 0..2 {
            assert_each_passes(&cases, |case| as_found(case, &cache));
        }
    }
}

#[test]
fn one_cached_template_renders_with_other_values() {
    let template = "#@ load('@ytt:data', 'data')\n#@ data.values.seen.append(data.values.n)\nseen: #@ data.values.seen\n";
    let cache = Cache::with_capacity(1 << 20);
    for number in 0..3 {
        let mut input = Input::default();
        input.files = vec![
            File::new("in.yml", template),
            File::new("v.yml", "#@data/values\n---\nseen: []\n"),
        ];
        input.values.push(Values::new("v", format!("'n': {number}"), ValuesFormat::PlainDocuments));
        assert_eq!(render(&input, &cache).unwrap(), format!("seen:\n- {number}\n"));
    }
}

#[test]
fn files_as_people_save_them_give_the_same_output() {
    let ways: [fn(&str) -> String; 4] = [
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| text.trim_end().into(),
        |text| text.replace('\n', "  \n"),
    ];
    // In a block scalar, a text template or a data file, line ends and blanks are content.
    let has_literal_text =
        |text: &str| ["|\n", "|+\n", " >\n", "\"\"\"", "\\\n"].iter().any(|it| text.contains(it));
    for (way, save) in ways.into_iter().enumerate() {
        let mut cases = cases();
        cases.retain(|case| case.marker != "error");
        for (name, text) in cases.iter_mut().flat_map(|case| &mut case.files) {
            let is_text = name.ends_with(".txt") || name.ends_with(".md");
            if !(is_text || way >= 2 && has_literal_text(text)) {
                *text = save(text);
            }
        }
        assert_each_passes(&cases, |case| as_found(case, &Cache::default()));
    }
}

/// Not a case file, since ytt recurses until it crashes.
#[test]
fn files_that_load_one_another_are_refused() {
    let mut input = Input::default();
    input.files = vec![
        File::new("a.star", "load('b.star', 'b')\na = 1\n"),
        File::new("b.star", "load('a.star', 'a')\nb = 1\n"),
    ];
    let error = render(&input, &Cache::default()).unwrap_err();
    assert!(error.message().contains("these files load one another"), "{error}");
}
