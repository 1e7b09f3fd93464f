//! `ytt-cmp apps`, and the other commands on fleets that are not in Git.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::fleet::{self, essentials};
use crate::support::sidecar::entries;
use crate::support::{assert_contains, config_map, files, write};

#[test]
fn cases() {
    fleet::run_cases("fleets.txt");
}

#[test]
fn set_cases() {
    fleet::run_cases("sets.txt");
}

#[test]
fn sets_expand_as_the_controller_expanded_them() {
    let mut paths = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/appsets"));
    paths.retain(|path| path.extension().is_some_and(|it| it == "yaml"));
    assert!(!paths.is_empty());
    for path in paths {
        let case: Value = serde_saphyr::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        let directory = files(&[
            ("repo/.keep", ""),
            ("clusters.yaml", case["clusters"].as_str().unwrap_or_default()),
        ]);
        fs::remove_file(directory.path().join("repo/.keep")).unwrap();
        for (name, text) in case["files"].as_object().into_iter().flatten() {
            write(&directory.path().join("repo").join(name), text.as_str().unwrap());
        }
        let arguments = "apps - --repo-root repo --clusters clusters.yaml --output json";
        let output =
            fleet::run(directory.path(), arguments, case["applicationSet"].as_str().unwrap());
        let context = format!("{}: {}", path.display(), String::from_utf8_lossy(&output.stderr));
        let expected = case["applications"].as_array();
        assert_eq!(output.status.code(), Some(expected.is_none().into()), "{context}");
        let printed: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(essentials(&printed), essentials(expected.unwrap_or(&Vec::new())), "{context}");
    }
}

/// What a Go template gives, or the error.
fn filled(template: &str) -> Result<String, String> {
    let set = json!({"kind": "ApplicationSet", "spec": {
        "goTemplate": true,
        "generators": [{"list": {"elements": [{"text": "é"}]}}],
        "template": {"metadata": {"name": "a", "annotations": {"result": template}}},
    }});
    let output = fleet::run(files(&[]).path(), "apps - --output json", &set.to_string());
    let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
    let result = printed[0]["metadata"]["annotations"]["result"].as_str();
    result.map(str::to_owned).ok_or(String::from_utf8(output.stderr).unwrap())
}

#[test]
fn regular_expressions_are_those_of_go() {
    for (expression, expected) in [
        (r#"regexReplaceAll `\pL+` "café1" "-""#, "-1"),
        (r#"regexReplaceAll `\Q.\E` "a.b" "-""#, "a-b"),
        (r#"regexReplaceAll `\W` "café_1" "-""#, "caf-_1"),
        (r#"regexReplaceAll `{env}` "web-{env}" "prod""#, "web-prod"),
        (r#"regexReplaceAll `[\w-.]+` "a-b.c/d" "x""#, "x/x"),
        (r#"regexReplaceAll `\<` "a<b" "-""#, "a-b"),
        (r#"regexReplaceAll `(?P<n>a)|(?P<n>b)` "ab" "[${n}$$]""#, "[a$][b$]"),
        (r#"regexReplaceAll `(a)` "a" "$1x${1}x${""#, "ax${"),
        (r#"regexReplaceAllLiteral `\b` "é a" "$1""#, "é $1a$1"),
        (r#"regexFind `[[a&&b]+` "x[&a]""#, "[&a"),
        (r#"regexMatch `^\d$` "٣""#, "false"),
    ] {
        assert_eq!(
            filled(&format!("{{{{ {expression} }}}}")).as_deref(),
            Ok(expected),
            "{expression}"
        );
    }
    assert_contains(&filled(r#"{{ mustRegexMatch `(?x)a` "a" }}"#).unwrap_err(), &["Perl syntax"]);
}

#[test]
fn a_changed_map_is_seen_through_every_reference() {
    let template =
        r#"{{ $a := dict }}{{ $b := dict "a" $a }}{{ $_ := set $b.a "k" 1 }}{{ $a.k }} {{ $b }}"#;
    assert_eq!(filled(template).unwrap(), "1 map[a:map[k:1]]");
}

#[test]
fn every_function_sees_a_changed_map() {
    let start = r#"{{ $full := dict }}{{ $emptied := dict "k" 1 }}{{ $both := list $full $emptied }}
        {{- $_ := set $full "k" (dict "n" 2) }}{{ $_ := unset $emptied "k" }}"#;
    for (template, expected) in [
        ("{{ if $full }}a{{ end }}{{ if $emptied }}b{{ end }}{{ not $full }}", "afalse"),
        ("{{ or $emptied $full }} {{ and $full $emptied }}", "map[k:map[n:2]] map[]"),
        (
            r#"{{ with $full }}{{ $_ := set . "j" 3 }}{{ end }}{{ keys $full | sortAlpha }}"#,
            "[j k]",
        ),
        ("{{ range $both }}{{ len . }}{{ empty . }}{{ end }}", "1false0true"),
        ("{{ range $k, $v := $full }}{{ $k }}{{ $v.n }}{{ end }}", "k2"),
        ("{{ range $emptied }}a{{ else }}b{{ end }}", "b"),
        (
            r#"{{ index $full "k" "n" }}{{ dig "k" "n" 0 $full }}{{ hasKey $emptied "k" }}"#,
            "22false",
        ),
        ("{{ compact $both }} {{ join `,` $both }}", "[map[k:map[n:2]]] map[k:map[n:2]],map[]"),
        (
            "{{ has dict $both }} {{ without $both dict | len }} {{ deepEqual $emptied dict }}",
            "true 1 true",
        ),
        ("{{ append $both dict | uniq | len }} {{ toJson $both }}", r#"2 [{"k":{"n":2}},{}]"#),
        (r#"{{ $_ := set (deepCopy $full).k "n" 3 }}{{ $full.k.n }}"#, "2"),
        (r#"{{ $_ := set (pick $full "k").k "n" 3 }}{{ $full.k.n }}"#, "3"),
        (
            r#"{{ $k := $full.k }}{{ $_ := merge $full (dict "k" (dict "m" 1 "n" 9)) }}{{ $k }}"#,
            "map[m:1 n:2]",
        ),
        (r#"{{ merge (dict "a" $emptied) (dict "a" 1) }}"#, "map[a:1]"),
        ("{{ range 50000 }}{{ $_ := set $full (toString .) 1 }}{{ end }}{{ len $full }}", "50001"),
    ] {
        assert_eq!(filled(&format!("{start}{template}")).as_deref(), Ok(expected), "{template}");
    }
}

#[test]
fn each_row_of_a_matrix_has_its_own_maps_from_the_second_generator() {
    let set = json!({"kind": "ApplicationSet", "spec": {
        "goTemplate": true,
        "generators": [{"matrix": {"generators": [
            {"list": {"elements": [{"own": {"a": 1}}, {"own": {"b": 1}}]}},
            {"list": {"elements": [{"defaults": {"c": 1}}]}},
        ]}}],
        "template": {"metadata": {"name": "{{ merge .defaults .own | keys | sortAlpha | join `` }}"}},
    }});
    let output = fleet::run(files(&[]).path(), "apps -", &set.to_string());
    assert_contains(&String::from_utf8_lossy(&output.stdout), &["\nac ", "\nbc "]);
}

/// An `if` with this many `else if`, which ends in `last`.
fn chain(length: usize, last: &str) -> String {
    ["{{ if 0 }}", &"{{ else if 0 }}".repeat(length), "{{ else }}", last, "{{ end }}"].concat()
}

#[test]
fn long_chains_and_lists_are_followed() {
    assert_eq!(filled(&chain(150, "last")).unwrap(), "last");
    let template = r#"{{ until 100000 | uniq | len }} {{ list 1 "1" 1 0.0 -0.0 | uniq }}"#;
    assert_eq!(filled(template).unwrap(), "100000 [1 1 0]");
}

#[test]
fn a_huge_path_pattern_is_refused() {
    let pattern = "?".repeat(200_000);
    for (kind, spec, message) in [
        (
            "ApplicationSet",
            json!({"generators": [{"git": {"repoURL": "r", "files": [{"path": pattern}]}}]}),
            "longer than 4096 bytes",
        ),
        (
            "Application",
            json!({"source": {"repoURL": "r", "path": ".", "directory": {"include": pattern}}}),
            "directory.include",
        ),
    ] {
        let manifest = json!({"kind": kind, "metadata": {"name": "a"}, "spec": spec});
        let output = fleet::run(files(&[]).path(), "render --app -", &manifest.to_string());
        assert_eq!(output.status.code(), Some(1));
        assert_contains(&String::from_utf8_lossy(&output.stderr), &[message]);
    }
}

#[test]
fn a_template_that_we_cannot_follow_is_an_error() {
    for (template, message) in [
        ("{{ if false }}{{ now }}{{ end }}", "the function now is not defined, or not supported"),
        ("{{ trunc 1 .text }}", "splits a character"),
        ("{{ printf \"%T\" 1 }}", "%T is not supported"),
        ("{{ repeat 999999999 \"ab\" }}", "more than 4 MiB"),
        ("{{ $a := \"a\" }}{{ range 99 }}{{ $a = cat $a $a }}{{ end }}", "more than 4 MiB"),
        ("{{ range 999999999999 }}{{ end }}", "more than 1000000 steps"),
        ("{{ define \"a\" }}{{ template \"a\" }}{{ end }}{{ template \"a\" }}", "recursion limit"),
        ("{{ $a := dict }}{{ $_ := set $a \"a\" $a }}{{ $a }}", "a map contains itself"),
        (&chain(100_000, ""), "more than 500 of else if"),
        (
            &format!(
                "{{{{ define `a` }}}}{}{{{{ end }}}}{{{{ template `a` }}}}",
                chain(500, "{{ template `a` }}")
            ),
            "recursion limit",
        ),
    ] {
        assert_contains(
            &filled(template).unwrap_err(),
            &["spec.template.metadata.annotations.result", message],
        );
    }
}

#[test]
fn a_closed_pipe_ends_every_command_quietly() {
    let application = "{kind: Application, metadata: {name: a}, spec: {source: {path: app, plugin: {name: ytt}}}}";
    let legacy = "configManagementPlugins: [{name: a, generate: {command: [cat]}}]";
    let directory = files(&[
        ("app/a.yml", &config_map("a")),
        ("app/schema.yml", "#@data/values-schema\n---\na: 1"),
        ("a.yaml", application),
        ("old.yaml", legacy),
    ]);
    for arguments in [
        "apps a.yaml",
        "render app",
        "render --app a.yaml",
        "check --app a.yaml",
        "migrate old.yaml",
        "schema app",
        "completions bash",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = fleet::command(directory.path());
        let output = command
            .args(arguments.split(' '))
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), &*String::from_utf8_lossy(&output.stderr)),
            (Some(0), ""),
            "{arguments}"
        );
    }
}
