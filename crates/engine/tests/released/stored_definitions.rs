//! Plugin definitions that an operator has stored.

use serde_json::{Value, json};
use ytt_cmp_engine::argocd::definition::{self, Command, Discovery, Generator, Parameter};

fn words(command: &Command) -> String {
    format!("{} {}", command.program, command.args.join(" "))
}

#[test]
fn definitions_with_every_key_are_read_whole() {
    let parsed = definition::parse("definitions.yaml", include_str!("definitions.yaml"));
    assert_eq!(parsed.problems, []);
    let [previews, script, globbed] = &parsed.definitions[..] else { panic!("{parsed:?}") };

    assert_eq!(previews.full_name(), "previews-v1.0");
    let Some(Discovery::FileName(pattern)) = &previews.discovery else { panic!("{previews:?}") };
    assert_eq!(pattern.to_string(), "preview.*");
    assert_eq!(previews.discovery_env, ["PREVIEW"]);
    assert_eq!(
        serde_json::from_str::<Value>(previews.steps().unwrap()).unwrap(),
        json!([{"ytt": {"files": ["values"]}, "saveAs": "values.txt"}, "helm"])
    );
    let tier = Parameter {
        name: "tier".into(),
        title: "Tier".into(),
        tooltip: "How much the preview may use".into(),
        required: true,
        item_type: "string".into(),
        collection_type: "map".into(),
        string: "gold".into(),
        array: vec!["gold".into(), "silver".into()],
        map: [("gold".into(), "2".into())].into(),
    };
    assert_eq!(previews.static_parameters, [tier]);
    assert!(!previews.preserve_file_mode && !previews.provide_git_creds);

    let Generator::Commands { init: Some(init), generate } = &script.generator else {
        panic!("{script:?}")
    };
    let Some(Discovery::Command(find)) = &script.discovery else { panic!("{script:?}") };
    assert_eq!(
        [init, generate, find, script.dynamic_parameters.as_ref().unwrap()].map(words),
        ["make dependencies", "sh -c ./render", "find . -name render", "cat parameters.json"]
    );
    assert!(script.preserve_file_mode && script.provide_git_creds);

    let Some(Discovery::Glob(pattern)) = &globbed.discovery else { panic!("{globbed:?}") };
    assert_eq!(pattern.to_string(), "**/all.{yaml,yml}");
}
