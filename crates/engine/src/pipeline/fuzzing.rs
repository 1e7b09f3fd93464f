//! What must hold of our own parsers on any input, for cargo-fuzz and for seeded tests.
//! Each function panics if it does not.

use std::time::{Duration, Instant};

use bytes::Bytes;

use super::config::Config;
use super::driver::Renderer;
use super::dry_run::DryRun;
use super::request::Request;
use super::rewrite::rewrite_file;
use super::settings::App;
use super::settings::folded::unfold;
use super::steps::kustomize;
use super::steps::vault::modifiers;
use super::steps::vault::placeholder::{Filled, fill};
use super::variables::{Variables, expand};
use crate::repository::fuzzing::InMemory;
use crate::yaml::Value;

const LIMIT: usize = 1 << 20;

/// Recovery only turns spaces into line breaks.
pub fn folded_values(text: &str) {
    let Ok(unfolded) = unfold("YTT_VALUES", text) else { return };
    assert_eq!(unfolded.len(), text.len());
    let mut pairs = text.bytes().zip(unfolded.bytes());
    assert!(pairs.all(|pair| pair.0 == pair.1 || pair == (b' ', b'\n')), "{text:?}");
}

/// Text without a placeholder stays as it is, and a value that is put in is never read again.
pub fn placeholders(text: &str) {
    let variables = Variables::new(
        [("A".into(), "${UNDEFINED}".into()), ("E".into(), "".into())].into(),
        str::to_owned,
    );
    match expand(text, &variables, None, LIMIT) {
        Ok(expanded) => assert!(expanded.is_none() || text.contains("${")),
        Err(error) => {
            assert!(!error.to_string().contains("UNDEFINED") || text.contains("UNDEFINED"))
        }
    }
    for allow_bare in [false, true] {
        let filled = fill(text.as_bytes(), allow_bare, false, LIMIT, &mut |placeholder| {
            assert!(placeholder.key != "again" || text.contains("again"));
            let secret = Value::from(r#"{"a": [{"b": "<path:x#again>"}, 1]}"#);
            let mut chain = placeholder.modifiers.iter();
            chain.try_fold(secret.into(), |value, it| modifiers::apply(it, &value, LIMIT)).map(Some)
        });
        assert!(matches!(filled, Ok(Filled::Unchanged)) || text.contains('<'));
    }
    let content = Bytes::copy_from_slice(text.as_bytes());
    _ = rewrite_file("any.yaml", content, &mut |scalar| Ok(Some(scalar.text.into())));
}

/// A value in single quotes is read as it stands, whatever comes before it.
pub fn dotenv(text: &str) {
    _ = kustomize::dotenv::parse("any.env", text);
    if !text.contains(['\'', '\\', '\r']) {
        let values = kustomize::dotenv::parse("any.env", &format!("B=1\nA='{text}'\n"));
        assert_eq!(values.expect("its quotes are closed")["A"], text);
    }
}

/// A dry run without secrets, which reads all that a render does but starts no program. It ends
/// with JSON objects or a short error. `case` is written as in crates/ytt-cmp/tests/cases.
pub fn apps(case: &str) {
    let (mut repository, mut app) = (InMemory::default(), App::default());
    let mut sections = case.split("\n-- ");
    let variables = sections.next().unwrap_or_default().lines().filter_map(|it| it.split_once('='));
    let mut set = |name: &str, value: &str| match name.strip_prefix("ARGOCD_ENV_") {
        Some(name) => app.env.insert(name.into(), value.into()),
        None => app.variables.insert(name.into(), value.into()),
    };
    variables.for_each(|(name, value)| _ = set(name, value));
    for (name, content) in sections.map(|it| it.split_once('\n').unwrap_or((it, ""))) {
        match name.strip_prefix('$') {
            Some(name) => _ = set(name, content),
            None => repository.add(name, content),
        }
    }
    let Ok(mut request) = Request::of(app) else { return };
    request.app_path = "app".into();
    request.deadline = Some(Instant::now() + Duration::from_secs(1));

    let mut config = Config::new(std::env::temp_dir());
    (config.no_secrets, config.search_path) = (true, "/nonexistent".into());
    (config.max_output_bytes, config.limits.memory) = (LIMIT, 16 * LIMIT);
    (config.limits.call_depth, config.limits.nesting, config.limits.alias_nodes) = (50, 50, 10_000);
    config.allowed_places = Some(Default::default());
    let renderer = Renderer::new(config);
    _ = renderer.schema(&repository, &request);
    match renderer.dry_run(&repository, &request, &mut |_| {}) {
        Ok(DryRun::Rendered(manifests)) => {
            for json in manifests.into_json() {
                assert!(crate::yaml::read_json(json.as_bytes()).is_ok_and(|it| it.is_object()));
            }
        }
        Ok(_) => {}
        Err(error) => assert!((1..4096).contains(&error.to_string().len())),
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::pipeline::stream::Stream;

    fn noise(rng: &mut Rng, pieces: &[&str]) -> String {
        (0..rng.usize(0..14)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
    }

    fn tree(text: impl Into<Bytes>) -> Option<Vec<Value>> {
        let stream = Stream::parse_resolved("test", text, &Config::new("")).ok()?;
        Some(stream.documents.into_iter().map(|document| document.value).collect())
    }

    /// As YAML's `>` does it.
    fn fold(lines: &str) -> String {
        let indented: String = lines.lines().map(|line| format!("  {line}\n")).collect();
        tree(format!("text: >\n{indented}")).unwrap()[0]
            .get("text")
            .unwrap()
            .as_str()
            .unwrap()
            .into()
    }

    const CLEAR: &[&str] = &[
        " 1",
        " plain",
        " two words",
        " it's",
        " a - b",
        " http://host:80/x",
        " \"quoted: text # here\"",
        " 'it''s: so'",
        " \"\"",
        " [a, \"b: c\"]",
        " {x: 1, y: [2]}",
        "\n  inner: 1\n  other: a b",
        "\n  - a\n  - b",
        " |\n  a: 1 b: 2\n  more",
        "\n- \"a\"\n- \"b\"",
        "\n- name: a\n  port: 1",
        " é",
        " 1\n",
    ];
    const UNCLEAR: &[&str] =
        &["", " 1 # a note", " 1\n# a note", "\n- a\n- b", " x\n---", "\n-\n- a", " 1\n#! note"];

    fn document(rng: &mut Rng, values: &[&str]) -> String {
        let headers = [
            "",
            "---\n",
            "#@data/values\n---\n",
            "#@ load(\"@ytt:overlay\", \"overlay\")\n#@data/values\n#@overlay/match-child-defaults missing_ok=True\n---\n",
        ];
        let mut text = headers[rng.usize(..headers.len())].to_owned();
        for index in 0..rng.usize(1..6) {
            let key = [format!("key{index}"), format!("\"a key {index}\"")];
            text += &format!("{}:{}\n", key[rng.usize(..2)], values[rng.usize(..values.len())]);
        }
        text
    }

    #[test]
    fn folded_text_with_one_reading_is_recovered() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..2000 {
            let original = document(&mut rng, CLEAR);
            assert_eq!(unfold("V", &original).unwrap(), original);
            let folded = fold(&original);
            let unfolded = unfold("V", &folded).unwrap_or_else(|error| panic!("{folded}\n{error}"));
            assert_eq!(tree(unfolded.to_string()), tree(original.clone()), "{original}");
            let annotations = |text: &str| text.lines().filter(|it| it.starts_with("#@")).count();
            assert_eq!(annotations(&unfolded), annotations(&original), "{original}");
        }
    }

    #[test]
    fn folded_text_is_never_misread() {
        let mut rng = Rng::with_seed(2);
        let mut refused = 0;
        for _ in 0..4000 {
            let original = document(&mut rng, &[CLEAR, UNCLEAR].concat());
            let folded = fold(&original);
            match unfold("V", &folded) {
                // These are valid as they stand, and are just what `|` could have sent.
                Ok(same) if same == folded && folded.contains("x ---") => {}
                Ok(same)
                    if same == folded && original.contains("\n\n") && same.contains("note") => {}
                Ok(text) => {
                    assert_eq!(tree(text.to_string()), tree(original.clone()), "{original}")
                }
                Err(error) => {
                    assert!(error.to_string().contains("`value: |`"), "{folded}\n{error}");
                    refused += 1;
                }
            }
        }
        assert!(refused > 100);
    }

    #[test]
    fn any_text_is_safe_to_parse() {
        let mut rng = Rng::with_seed(3);
        let yaml = [
            "a:",
            " ",
            " ",
            "\n",
            "-",
            "---",
            "#@data/values",
            "#",
            "\"",
            "'",
            "[",
            "}",
            "é",
            "\t",
            "|",
            ">",
            "&x",
            "\\",
            "\r",
            "b",
        ];
        let holes = [
            "${",
            "A",
            "E",
            ":-",
            "}",
            "$",
            "<",
            ">",
            "path:",
            "#",
            "|",
            " jsonPath ",
            "{.a",
            "[0]",
            "..",
            "indent 2",
            "é",
            "\n",
            "'",
        ];
        for _ in 0..20_000 {
            let text = noise(&mut rng, &yaml);
            folded_values(&text);
            placeholders(&text);
            placeholders(&noise(&mut rng, &holes));
        }
    }

    #[test]
    fn a_carriage_return_ends_the_comment_before_a_block_scalar() {
        placeholders("a: b\n#\r >\n-  c");
        let filled = rewrite_file("a.yaml", "a: # c\r  |\r  text\r".into(), &mut |scalar| {
            Ok((scalar.text == "text\n").then(|| "new".into()))
        });
        assert_eq!(filled.unwrap(), "a: # c\r  \"new\"\r");
    }

    #[test]
    fn a_value_put_into_yaml_stays_one_scalar() {
        let template = "#@ code\nplain: ${V} # note\n\"${V}k\": 'a ${V}'\nblock: |- # c\n  x\n  ${V}\n\n# after\nlist:\n- &a ${V}\n- [*a, \"${V}\"]\n- >\n  ${V}\nlast: 1\n";
        let pieces = [
            ": ", "\n", "- ", "#", "\"", "'", "\\", "{", "---", "\u{85}", "\u{7f}", "\u{2028}",
            "\0", "é", "&", "a", " ",
        ];
        let mut rng = Rng::with_seed(4);
        for _ in 0..1000 {
            let value = noise(&mut rng, &pieces);
            let variables = Variables::new([("V".into(), value.clone())].into(), str::to_owned);
            let filled = rewrite_file("values.yaml", template.into(), &mut |scalar| {
                Ok(expand(scalar.text, &variables, None, LIMIT)?.map(Value::from))
            });
            let filled = filled.unwrap();
            let text = std::str::from_utf8(&filled).unwrap();
            assert!(["#@ code\n", " # note\n", "\n# after\n"].iter().all(|it| text.contains(it)));
            assert_eq!(text.split('\n').count(), template.split('\n').count());
            let found = crate::yaml::to_json(&tree(filled).unwrap()[0]).unwrap();
            let expected = serde_json::json!({
                "plain": value, format!("{value}k"): format!("a {value}"), "block": format!("x\n{value}"),
                "list": [value, [value, value], format!("{value}\n")], "last": 1,
            });
            assert_eq!(serde_json::from_str::<serde_json::Value>(&found).unwrap(), expected);
        }
    }
}
