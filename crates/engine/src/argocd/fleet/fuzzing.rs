//! What must hold of ApplicationSets, Go templates and diffs on any input.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::documents::{self, members, text};
use super::go_template::{self, GoTemplates};
use super::{
    AppComparison, Application, Budget, Declarations, Fleet, GeneratorInputs, Objects,
    Surroundings, files,
};
use crate::repository::Repository;
use crate::repository::fuzzing::InMemory;

struct OneRepository(Arc<InMemory>);

impl Surroundings for OneRepository {
    fn repository(&self, _: &str, _: &str) -> Result<Arc<dyn Repository>, String> {
        Ok(self.0.clone())
    }

    fn children(&self, parents: &[&Application], _: &Arc<Budget>) -> Vec<Declarations> {
        vec![Declarations::default(); parents.len()]
    }
}

/// Each Application of a set is one that can be declared in a file. `case` is written as in
/// crates/ytt-cmp/tests/appsets. Its first line is also read as a path pattern.
pub fn application_sets(case: &str) {
    let line = case.lines().next().unwrap_or_default();
    _ = [files::go_pattern(line), files::git_pattern(line)]
        .map(|compiled| compiled.map(|pattern| pattern.is_match(line)));
    let Ok(case) = documents::first("case", case.as_bytes()) else { return };
    let (mut repository, mut inputs) = (InMemory::default(), GeneratorInputs::default());
    for (path, content) in members(&case["files"]) {
        repository.add(path, content.as_str().unwrap_or_default());
    }
    _ = inputs.read_clusters("clusters", text(&case, "clusters").as_bytes());
    _ = inputs.read_parameters("parameters", text(&case, "parameters").as_bytes());
    let mut declarations = Declarations::default();
    declarations.read("set", text(&case, "applicationSet").as_bytes());
    declarations.search(&repository, "");

    let surroundings = OneRepository(Arc::new(repository));
    let Ok(fleet) = Fleet::expand(declarations, &inputs, &surroundings) else { return };
    for application in fleet.applications {
        let mut again = Declarations::default();
        again.extract(&[application.manifest().to_string()], &[]);
        assert_eq!(again.found.len(), 1, "{:?}", again.notices);
        for source in application.sources() {
            _ = source.variables(application.manifest(), BTreeMap::new(), &mut drop);
            _ = source.with_overrides(&*surroundings.0, application.name());
        }
    }
}

/// Arguments at the edges of what functions take. `.text` is the fuzzer's.
const ARGUMENTS: [&str; 20] = [
    ".text",
    ".text",
    ".text",
    ".other",
    ".other",
    ".list",
    ".map",
    ".missing",
    "(dict)",
    "(list)",
    "\"\"",
    "0",
    "1",
    "-1",
    "5",
    "9223372036854775807",
    "-9223372036854775808",
    "1e308",
    "0.5",
    "true",
];

/// A template gives the same result each time. The first line of `source` also chooses a function
/// and its arguments, and the others are the texts that it gets.
pub fn go_templates(source: &str) {
    let mut lines = source.splitn(3, '\n');
    let [choices, other, text] = [(); 3].map(|()| lines.next().unwrap_or_default());
    let mut call = String::new();
    if let [high, low, arguments @ ..] = choices.as_bytes() {
        let names: Vec<_> = go_template::function_names().collect();
        let name = names[usize::from(u16::from_be_bytes([*high, *low])) % names.len()];
        let arguments =
            arguments.iter().take(5).map(|byte| ARGUMENTS[usize::from(*byte) % ARGUMENTS.len()]);
        call = format!("{{{{ {name} {} }}}}", arguments.collect::<Vec<_>>().join(" "));
    }
    let data = json!({"text": text, "other": other, "list": [1, text, [null]], "map": {"a": {"b": 1}, text: other}});
    for source in [source, &call] {
        let [first, second] = [(); 2].map(|()| {
            GoTemplates::new(&[], Arc::default())
                .and_then(|templates| templates.execute(source, &go_template::from_json(&data)))
        });
        assert_eq!(first.ok(), second.ok(), "{source}");
    }
}

/// `yaml` is an object before and after a change. `SECRET` in it stands for a value from a secret
/// store, which the diff does not show.
pub fn diffs(yaml: &str) {
    const SECRET: &str = "plum7tree9gate";
    let Ok(read) = documents::read("objects", yaml.replace("SECRET", SECRET).as_bytes()) else {
        return;
    };
    let mut sides = <[Objects; 2]>::default();
    for (at, (_, object)) in read.iter().enumerate().filter(|(_, (_, object))| object.is_object()) {
        // Aliases can make megabytes, which only slow the fuzzer down.
        let json = Some(object.to_string()).filter(|text| text.len() < 20_000);
        sides[at % 2].add(json.as_slice(), &[SECRET.into()]);
    }
    let manifest: Json = json!({"kind": "Application"});
    let application =
        Application(super::application::Declaration { manifest, lineage: Vec::new() }.into());
    let (settings, argocd, inherited, descendants) = Default::default();
    let compare = |objects: [&Objects; 2]| {
        let comparison = AppComparison {
            pair: [Some(&application); 2],
            objects,
            settings: &settings,
            argocd: [&argocd; 2],
            destinations: Default::default(),
            removal: None,
            left_running: None,
            inherited: &inherited,
            descendants: &descendants,
            fleet_scopes: &Arc::default,
        };
        comparison.differences().resources
    };
    assert!(compare([&sides[0]; 2]).is_empty());
    for change in compare(sides.each_ref()) {
        let shown = serde_json::to_string(&change).expect("it has only strings");
        assert!(!change.diff.is_empty() && !shown.contains(SECRET), "{shown}");
    }
    sides[0].to_files().iter().for_each(|(name, _)| assert!(!name.contains('/')));
}
