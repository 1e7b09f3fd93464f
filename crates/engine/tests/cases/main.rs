//! Runs every `.case` file. `UPDATE_CASES=1` rewrites the expected errors, for review.

mod case;
mod limits;

use std::path::Path;

use case::Case;
use ytt_cmp_engine::ytt::{self, Cache, Error, File, Format, Input, Values, ValuesFormat};

fn cases() -> Vec<Case> {
    let cases = case::all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases"));
    assert!(!cases.is_empty());
    cases
}

fn input(case: &Case, save: impl Fn(&str, &str) -> String) -> Input {
    let mut input = Input::default();
    for (name, content) in &case.files {
        let content = save(name, content);
        match case::is_values(name) {
            true => input.values.push(Values::new(name, content, ValuesFormat::PlainDocuments)),
            false => input.files.push(File::new(name, content)),
        }
    }
    input
}

fn render(input: &Input, cache: &Cache) -> Result<String, Error> {
    let render = || Ok(String::from_utf8(ytt::render(input, cache)?.print(Format::Yaml)?).unwrap());
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(ytt::STACK_BYTES);
        thread.spawn_scoped(scope, render).unwrap().join().unwrap()
    })
}

/// The cases whose result is not the expected one, each with that result.
fn failures(
    cases: Vec<Case>,
    render: impl Fn(&Case) -> Result<String, Error>,
) -> Vec<(Case, String)> {
    let failure = |case: Case| {
        let result = render(&case);
        let is_expected_kind = result.is_err() == (case.marker == "error");
        let text = result.unwrap_or_else(|error| format!("{error}\n"));
        (!is_expected_kind || text != case.expected).then_some((case, text))
    };
    cases.into_iter().filter_map(failure).collect()
}

#[track_caller]
fn assert_none(failures: &[(Case, String)]) {
    for (case, found) in failures {
        eprintln!("{}\n--- expected\n{}--- found\n{found}", case.path.display(), case.expected);
    }
    assert!(failures.is_empty(), "{} cases failed", failures.len());
}

#[test]
fn each_case_gives_its_result() {
    let failures =
        failures(cases(), |case| render(&input(case, |_, text| text.into()), &Cache::default()));
    if std::env::var_os("UPDATE_CASES").is_some() {
        for (case, found) in failures.iter().filter(|(case, _)| case.marker == "error") {
            let text = std::fs::read_to_string(&case.path).unwrap();
            std::fs::write(
                &case.path,
                format!("{}{found}", text.strip_suffix(&case.expected).unwrap()),
            )
            .unwrap();
        }
    }
    assert_none(&failures);
}

/// Nearly every case has an `in.yml`, so the files change between renders as the values do.
#[test]
fn a_warm_cache_changes_no_result() {
    for capacity in [64 << 20, 64 << 10] {
        let cache = Cache::with_capacity(capacity);
        for _ in 0..2 {
            assert_none(&failures(cases(), |case| {
                render(&input(case, |_, text| text.into()), &cache)
            }));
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
    for (way, save) in ways.into_iter().enumerate() {
        // In a block scalar, a text template or a data file, line ends and blanks are content.
        let has_literal_text =
            |text: &str| [" |\n", "\"\"\"", "\\\n"].iter().any(|it| text.contains(it));
        let saved = |name: &str, text: &str| match name.ends_with(".txt")
            || name.ends_with(".md")
            || (way >= 2 && has_literal_text(text))
        {
            true => text.into(),
            false => save(text),
        };
        let cases = cases().into_iter().filter(|case| {
            case.marker != "error" && !case.path.to_string_lossy().contains("/yaml/")
        });
        assert_none(&failures(cases.collect(), |case| {
            render(&input(case, saved), &Cache::default())
        }));
    }
}
