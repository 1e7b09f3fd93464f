//! What must hold of our own parsers on any input, for cargo-fuzz and for tests. Each function
//! panics if it does not. None starts a program or opens a connection.

pub use crate::argocd::definition::fuzzing::definitions;
pub use crate::argocd::fleet::fuzzing::{application_sets, diffs, go_templates};
use crate::diagnostics::source::SourceFile;
pub use crate::secrets::fuzzing::{redaction, sops_files};
pub use crate::sources::archive::fuzzing::package_archives;
pub use crate::sources::charts::fuzzing::{chart_archives, chart_files};
pub use crate::sources::git::fuzzing::git_objects;
use crate::yaml::{self, Item, ParseOptions, Value};

const OPTIONS: ParseOptions =
    ParseOptions { comments: true, strict: false, nesting: 60, alias_nodes: 10_000 };

/// The direct YAML reader agrees with the general one, and YAML and JSON read back as printed.
pub fn yaml_and_json(bytes: &[u8]) {
    let source = SourceFile::new("input", bytes.to_vec());
    // Only the first tries the direct reader.
    match (yaml::parse(&source, OPTIONS), yaml::parse_as_written(&source, OPTIONS)) {
        (Ok(mut direct), Ok(mut general)) => {
            assert_eq!(direct.comments, general.comments);
            general.documents.iter_mut().for_each(yaml::resolve_spellings);
            for document in direct.documents.iter_mut().chain(&mut general.documents) {
                yaml::override_repeated_keys(&mut document.value);
            }
            assert_eq!(outline(&direct.documents), outline(&general.documents));
            direct.documents.iter().for_each(|document| json_reads_back(&document.value));
            _ = yaml::reformat(&source, false);
        }
        (direct, general) => assert_eq!(direct.is_ok(), general.is_ok()),
    }

    let theirs = serde_json::from_slice::<serde_json::Value>(bytes).ok();
    // serde_json takes an object with its private key for a number.
    if !format!("{}", bytes.escape_ascii()).contains("private") {
        assert_eq!(yaml::read_json(bytes).ok(), theirs);
    }

    // These print as line breaks, as in ytt, and some places of them are refused when read.
    if String::from_utf8_lossy(bytes).contains(['\u{2028}', '\u{2029}']) {
        return;
    }
    let text = Value::array(vec![Item::new(Value::from_bytes(bytes), Default::default())]);
    let mut printed = Vec::new();
    yaml::emit(&text, &mut printed).expect("a string can be printed");
    assert_eq!(first_document(printed), text);
}

/// Each node's line, key and value.
fn outline(items: &[Item]) -> String {
    let node = |value: &Value| match value.is_collection() {
        true => format!("{}({})", value.type_name(), outline(value.items())),
        false => format!("{value:?}"),
    };
    // Spellings within a key are not resolved, and no manifest can have such a key.
    let key = |key: &Value| if key.is_collection() { key.type_name().into() } else { node(key) };
    items
        .iter()
        .map(|it| format!("{} {} {};", it.pos.line, key(&it.key), node(&it.value)))
        .collect()
}

/// A manifest's JSON means the same to a JSON reader and to a YAML reader.
fn json_reads_back(value: &Value) {
    let Ok(json) = yaml::to_json(value) else { return };
    let tree = yaml::from_json(&yaml::read_json(json.as_bytes()).expect("it is JSON"));
    // A YAML key has at most 1,024 characters.
    if json.len() < 1024 {
        let again = |value: &Value| yaml::to_json(value).ok();
        assert_eq!(again(&first_document(json.into_bytes())), again(&tree));
    }
}

fn first_document(text: Vec<u8>) -> Value {
    let parsed = yaml::parse(&SourceFile::new("printed", text), ParseOptions::default());
    parsed.expect("what we print is YAML").documents.swap_remove(0).value
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::fuzzing::{apps, dotenv};

    /// Cuts the text short at about 200 places.
    fn parts(text: &str) -> impl Iterator<Item = &str> {
        let lengths = (0..=text.len()).rev().step_by(text.len() / 200 + 1);
        lengths.filter_map(|length| text.get(..length))
    }

    #[test]
    fn any_part_of_a_file_is_safe_to_read() {
        type Property = fn(&str);
        let samples: [(Property, &str); 10] = [
            (
                |text| yaml_and_json(text.as_bytes()),
                "#c\n---\na: &a [1, 'b', {c: 0x10}]\nd: |\n  e\nf: *a\non: \"\\u00e9\"\n",
            ),
            (
                |text| chart_files(text.as_bytes()),
                "entries:\n  a:\n  - version: 1.0.0\n  b: []\ndependencies: [{name: a, version: ^1}]",
            ),
            (|text| chart_archives(text.as_bytes()), "Chart.yaml\ntemplates/a.yaml\n../b\nc//d"),
            (|text| package_archives(text.as_bytes()), "a/b\nc -> a\nd -> c/../..\n../e"),
            (
                |text| sops_files(text.as_bytes()),
                "A=ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]\nsops_mac=m\n\
                 sops_age__list_0__map_recipient=r\nsops_pgp__list_0__map_fp=f\n",
            ),
            (redaction, "correct horse\nu:p@host\n%41 \\x41 &amp; [97 98]"),
            (go_templates, "{{ range $k, $v := .map }}{{ $k | upper }}{{ toYaml $v }}{{ end }}"),
            (diffs, "kind: A\nb: [SECRET]\n---\nkind: A\nb: [x, aSECRETb]\nSECRET: 1"),
            (dotenv, "export A=b # c\nD=\"${A}\\n\"\nE: 'f'"),
            (
                application_sets,
                "files: {a/b.json: '{\"c\": \"d\"}'}\napplicationSet: |\n  kind: ApplicationSet\n  \
                 spec:\n    template: {metadata: {name: '{{c}}'}}\n    generators:\n    \
                 - git: {repoURL: r, files: [path: '*/*.json']}",
            ),
        ];
        for (property, text) in samples {
            parts(text).for_each(property);
        }
        let app = "ARGOCD_ENV_STEPS=[helm, kustomize]\n-- app/Chart.yaml\nname: a\n\
                   -- app/kustomization.yaml\nresources: [b.yaml]\n-- app/b.yaml -> Chart.yaml";
        parts(app).for_each(apps);
    }
}
