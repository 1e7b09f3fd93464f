//! `render_once` shares its work among threads, and must give what `render` gives.

use std::sync::{Arc, Mutex};

use ytt_cmp_engine::ytt::{self, Cache, Error, File, Format, Input};

use crate::run::on_a_large_stack;

/// The output or the error, and the messages.
type Outcome = (Result<Vec<u8>, String>, Vec<String>);

fn outcome(files: &[(&str, String)], print: fn(Input) -> Result<Vec<u8>, Error>) -> Outcome {
    let (mut input, messages) = (Input::default(), Arc::new(Mutex::new(Vec::new())));
    input.files.extend(files.iter().map(|(path, text)| File::new(*path, text.clone())));
    let sink = messages.clone();
    input.messages = Some(Arc::new(move |text| sink.lock().unwrap().push(text.to_owned())));
    let printed = on_a_large_stack(|| print(input)).map_err(|error| error.to_string());
    (printed, messages.lock().unwrap().clone())
}

fn agreed(files: &[(&str, String)]) -> Outcome {
    let shared =
        outcome(files, |it| Ok(ytt::render_once(it)?.print_in_pieces(Format::Yaml)?.concat()));
    let alone = outcome(files, |it| ytt::render(&it, &Cache::default())?.print(Format::Yaml));
    assert_eq!(shared, alone);
    shared
}

/// A stream that is read and printed in several pieces, and ends with `last` at line 8,001.
fn stream(last: &str) -> String {
    let document = |n| format!("---\nname: app-{n}\nnote: a line of some length\n---\n");
    (0..2000).map(document).collect::<String>() + last
}

#[test]
fn documents_and_warnings_keep_their_order_and_lines() {
    let template = stream("#@odd\nsum: #@ 1 + 2\n");
    let (printed, warnings) =
        agreed(&[("a.yml", template.clone()), ("b.yml", stream("")), ("c.yml", template)]);
    assert!(printed.unwrap().ends_with(b"---\nsum: 3\n"));
    assert!(warnings[0].contains("a.yml:8001:") && warnings[1].contains("c.yml:8001:"));
}

#[test]
fn the_first_error_is_reported() {
    let nested = "#@ def documents():\n---\na: 1\n#@ end\n---\nb: #@ documents()\n";
    for (last, line) in [("a: b: c\n", 8001), ("a: #@ 1 // 0\n", 8001), (nested, 8006)] {
        let error = agreed(&[("a.yml", stream(last)), ("b.yml", stream(last))]).0.unwrap_err();
        assert!(error.starts_with(&format!("a.yml:{line}:")), "{error}");
    }
}
