//! `ytt-cmp migrate`: the plugins of an old `argocd-cm`, as definitions.

mod notes;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ytt_cmp_protocol::definition;

const KEY: &str = "configManagementPlugins";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// argocd-cm, Helm values or an ArgoCD resource with configManagementPlugins; - for stdin
    file: PathBuf,

    /// What to print
    #[arg(long, value_name = "FORM", default_value = "definitions")]
    to: Form,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// A file for `serve --plugins`
    Definitions,
    /// Values for the ytt-cmp chart
    Chart,
}

/// An entry of the old list.
#[derive(Deserialize)]
struct Legacy {
    name: String,
    init: Option<Command>,
    generate: Command,
    #[serde(flatten)]
    others: BTreeMap<String, serde::de::IgnoredAny>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Command {
    command: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    args: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Definition<'a> {
    api_version: &'static str,
    kind: &'static str,
    metadata: BTreeMap<&'static str, &'a str>,
    spec: Spec<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Spec<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    init: Option<&'a Command>,
    generate: &'a Command,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    preserve_file_mode: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let file = args.file.display().to_string();
    let text = match file.as_str() {
        "-" => std::io::read_to_string(std::io::stdin()),
        _ => std::fs::read_to_string(&args.file),
    };
    let plugins =
        read(&text.with_context(|| format!("cannot read {file}"))?).context(file.clone())?;
    let definitions = plugins.iter().map(|plugin| yaml(&plugin.definition()));
    let definitions = definitions.collect::<Result<Vec<_>, _>>()?.join("---\n");
    if let Some(problem) = definition::parse(&file, &definitions).problems.first() {
        bail!("{file}: an entry of {KEY} makes no valid definition: {}", problem.message);
    }
    let output = match args.to {
        Form::Definitions => definitions,
        Form::Chart => {
            let specs: BTreeMap<_, _> =
                plugins.iter().map(|it| (&it.name, it.definition().spec)).collect();
            yaml(&BTreeMap::from([("plugins", specs)]))?
        }
    };
    std::io::stdout().write_all(output.as_bytes())?;
    for plugin in &plugins {
        notes::of(plugin).iter().for_each(|note| eprintln!("note: {}: {note}", plugin.name));
    }
    Ok(ExitCode::SUCCESS)
}

fn read(text: &str) -> anyhow::Result<Vec<Legacy>> {
    // A snippet of argocd-cm could show a credential.
    let options = || serde_saphyr::options! { with_snippet: false };
    let documents: Vec<Value> = serde_saphyr::from_str_multiple_with_options(text, options())?;
    let mut plugins: Vec<Legacy> = Vec::new();
    for list in documents.iter().flat_map(lists) {
        let text = list.as_str().map_or_else(|| list.to_string(), str::to_owned);
        let entries: Option<Vec<Legacy>> = serde_saphyr::from_str_with_options(&text, options())
            .with_context(|| format!("in {KEY}"))?;
        for entry in entries.into_iter().flatten() {
            if plugins.iter().any(|plugin| plugin.name == entry.name) {
                bail!("{KEY} has two plugins named {}", entry.name);
            }
            plugins.push(entry);
        }
    }
    if plugins.is_empty() {
        bail!("there is no plugin under a key {KEY}");
    }
    Ok(plugins)
}

/// Each installer keeps the list at a different depth.
fn lists(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(map) => {
            map.get(KEY).map_or_else(|| map.values().flat_map(lists).collect(), |it| vec![it])
        }
        Value::Array(items) => items.iter().flat_map(lists).collect(),
        _ => Vec::new(),
    }
}

fn yaml(value: &impl Serialize) -> anyhow::Result<String> {
    // Folding a long command over several lines would make it hard to compare with the old one.
    let options =
        serde_saphyr::ser_options! { folded_wrap_chars: 1 << 20, min_fold_chars: 1 << 20 };
    Ok(serde_saphyr::to_string_with_options(value, options)?)
}

impl Legacy {
    fn definition(&self) -> Definition<'_> {
        Definition {
            api_version: "argoproj.io/v1alpha1",
            kind: "ConfigManagementPlugin",
            metadata: BTreeMap::from([("name", self.name.as_str())]),
            spec: Spec {
                init: self.init.as_ref(),
                generate: &self.generate,
                preserve_file_mode: notes::runs_a_file_of_the_repository(&self.script()),
            },
        }
    }

    /// Every word of the commands, one on each line.
    fn script(&self) -> String {
        let commands = self.init.iter().chain([&self.generate]);
        commands
            .flat_map(|it| it.command.iter().chain(&it.args))
            .cloned()
            .collect::<Vec<_>>()
            .join("\n")
    }
}
