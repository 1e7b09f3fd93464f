//! Discovery patterns claim the same apps here as under Argo CD's own server.

use serde_json::json;
use ytt_cmp_engine::argocd::definition::parse;

use crate::cmp_server::StockServer;
use crate::support::client::Tar;
use crate::support::definition;
use crate::support::sidecar::Sidecar;

/// Each is tried as `fileName` and as `find.glob`.
const PATTERNS: &[&str] = &[
    "a.yml",
    "?.yml",
    "*?.yml",
    "[ab].yml",
    "*[a-b].yml",
    "*[!a].yml",
    "*[^a].yml",
    "*[b-a].yml",
    "*[]a].yml",
    "*[a-].yml",
    r"\*.yml",
    r"*.ym\l",
    "{a,b}.yml",
    "*.{yml,json}",
    "{*.yml,*.json}",
    "{sub/a,b}.yml",
    "{a,{b,c}}.yml",
    "{,b}a.yml",
    "**",
    "**.yml",
    "**/a.yml",
    "s**/a.yml",
    "sub/**/*",
    "*/a.yml",
    "s?b/*",
    "[s]ub/*",
    "*/",
    "*/../a.yml",
    "**/!(a).yml",
    "$PART/*",
    ".",
];

/// Each app holds one of these.
const ENTRIES: &[&str] = &[
    "a.yml",
    "b.yml",
    "c.yml",
    "é.yml",
    "!.yml",
    "?.yml",
    "*.yml",
    "[ab].yml",
    "{a,b}.yml",
    "a.json",
    ".hidden",
    "sub/a.yml",
    "sub/deep/a.yml",
    "s?b/a.yml",
    "sub -> ../0",
    "a.yml -> none",
];

const VARIABLE: (&str, &str) = ("PART", "sub");

#[test]
fn patterns_match_as_the_stock_servers_do() {
    let tar = ENTRIES.iter().enumerate().fold(Tar::default(), |tar, (app, entry)| {
        let tar = tar.header(tar::EntryType::Directory, &app.to_string(), "", 0o755, 0);
        match entry.split_once(" -> ") {
            Some((name, target)) => tar.link(&format!("{app}/{name}"), target),
            None => tar.file(&format!("{app}/{entry}"), 0o644, b""),
        }
    });
    let rules: Vec<_> = PATTERNS
        .iter()
        .flat_map(|it| [json!({"fileName": it}), json!({"find": {"glob": it}})])
        .collect();
    let definitions = rules.iter().enumerate().map(|(index, rule)| {
        let spec = json!({"generate": {"command": ["true"]}, "discover": rule});
        definition(&format!("p{index}"), &spec.to_string())
    });
    let definitions: Vec<_> = definitions.collect();
    // We refuse a malformed pattern, with which the stock server claims no app.
    let is_valid = |text: &String| !parse("p", text).definitions.is_empty();
    let valid: Vec<_> = definitions.iter().filter(|text| is_valid(text)).cloned().collect();
    let sidecar = Sidecar::with(&valid, |serve| _ = serve.envs([VARIABLE]));
    let (mut differences, mut matches) = (Vec::new(), 0);
    for (rule, definition) in rules.iter().zip(&definitions) {
        let stock = StockServer::start(definition, &[VARIABLE]);
        let is_served = is_valid(definition);
        for (app, entry) in ENTRIES.iter().enumerate() {
            let upload = tar.upload().app(&app.to_string());
            // The stock server reports some patterns that match nothing as errors.
            let theirs = stock.client().matches(&upload).is_ok_and(|reply| reply.0);
            matches += usize::from(theirs);
            if theirs != (is_served && sidecar.client(&stock.name).matches(&upload).unwrap().0) {
                differences.push(format!("{rule} on {entry}: the stock server says {theirs}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(matches > rules.len());
}
