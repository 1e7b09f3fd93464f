//! `ytt-cmp migrate`: the plugins of an old `argocd-cm`, or of argo-helm's values, as definitions.

mod notes;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ytt_cmp_engine::argocd::definition;

use crate::output;

const KEY: &str = "configManagementPlugins";
/// Where argo-helm's values have the `spec` of each sidecar plugin, by name.
const ARGO_HELM_KEY: &str = "configs.cmp.plugins";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// argocd-cm, Helm values or an ArgoCD resource with plugins in it; - for stdin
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
    spec: &'a Spec,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Spec {
    #[serde(rename_all = "camelCase")]
    Converted {
        #[serde(skip_serializing_if = "Option::is_none")]
        init: Option<Command>,
        generate: Command,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        preserve_file_mode: bool,
    },
    Copied(Value),
}

struct Plugin {
    name: String,
    spec: Spec,
    /// What the user has to do by hand.
    notes: Vec<String>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let file = args.file.display().to_string();
    let text = match file.as_str() {
        "-" => std::io::read_to_string(std::io::stdin()),
        _ => std::fs::read_to_string(&args.file),
    };
    let mut plugins =
        read(&text.with_context(|| format!("cannot read {file}"))?).context(file.clone())?;
    let mut definitions = Vec::new();
    for plugin in &mut plugins {
        let text = yaml(&plugin.definition())?;
        for problem in definition::parse(&file, &text).problems {
            ensure!(
                !problem.is_error(),
                "{file}: the plugin {} makes no valid definition: {}",
                plugin.name,
                problem.message
            );
            plugin.notes.push(problem.message.clone());
        }
        definitions.push(text);
    }
    output::print(match args.to {
        Form::Definitions => definitions.join("---\n"),
        Form::Chart => {
            let specs: BTreeMap<_, _> = plugins.iter().map(|it| (&it.name, &it.spec)).collect();
            yaml(&BTreeMap::from([("plugins", specs)]))?
        }
    })?;
    for Plugin { name, notes, .. } in &plugins {
        let replaces =
            (name == "ytt").then_some("this definition takes the place of the bundled ytt plugin");
        notes
            .iter()
            .map(String::as_str)
            .chain(replaces)
            .for_each(|note| output::say(format_args!("note: {name}: {note}")));
    }
    Ok(ExitCode::SUCCESS)
}

fn read(text: &str) -> anyhow::Result<Vec<Plugin>> {
    // A snippet of argocd-cm could show a credential.
    let options = || serde_saphyr::options! { with_snippet: false };
    let documents: Vec<Value> = serde_saphyr::from_str_multiple_with_options(text, options())?;
    let mut plugins = Vec::new();
    for list in documents.iter().flat_map(|document| find(document, KEY)) {
        let text = list.as_str().map_or_else(|| list.to_string(), str::to_owned);
        let entries: Option<Vec<Legacy>> = serde_saphyr::from_str_with_options(&text, options())
            .with_context(|| format!("in {KEY}"))?;
        plugins.extend(entries.into_iter().flatten().map(Legacy::into_plugin));
    }
    for specs in documents.iter().flat_map(|document| find(document, ARGO_HELM_KEY)) {
        ensure!(specs.is_object() || specs.is_null(), "{ARGO_HELM_KEY} must be a map");
        plugins.extend(specs.as_object().into_iter().flatten().map(|(name, spec)| Plugin {
            name: name.clone(),
            spec: Spec::Copied(spec.clone()),
            notes: vec![notes::OF_A_SIDECAR.into()],
        }));
    }
    ensure!(!plugins.is_empty(), "there is no plugin under a key {KEY} or {ARGO_HELM_KEY}");
    for (at, plugin) in plugins.iter().enumerate() {
        ensure!(
            plugins[..at].iter().all(|it| it.name != plugin.name),
            "there are two plugins named {}",
            plugin.name
        );
    }
    Ok(plugins)
}

/// The values at a dotted `key`, at any depth, since each installer nests it differently.
fn find<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    match (key.split('.').try_fold(value, Value::get), value) {
        (Some(found), _) => vec![found],
        (None, Value::Object(map)) => map.values().flat_map(|it| find(it, key)).collect(),
        (None, Value::Array(items)) => items.iter().flat_map(|it| find(it, key)).collect(),
        _ => Vec::new(),
    }
}

fn yaml(value: &impl Serialize) -> anyhow::Result<String> {
    // Folding a long command over several lines would make it hard to compare with the old one.
    let options =
        serde_saphyr::ser_options! { folded_wrap_chars: 1 << 20, min_fold_chars: 1 << 20 };
    Ok(serde_saphyr::to_string_with_options(value, options)?)
}

impl Plugin {
    fn definition(&self) -> Definition<'_> {
        Definition {
            api_version: "argoproj.io/v1alpha1",
            kind: "ConfigManagementPlugin",
            metadata: BTreeMap::from([("name", self.name.as_str())]),
            spec: &self.spec,
        }
    }
}

impl Legacy {
    fn into_plugin(self) -> Plugin {
        let (notes, preserve_file_mode) =
            (notes::of(&self), notes::runs_a_file_of_the_repository(&self.script()));
        let Self { name, init, generate, .. } = self;
        Plugin { name, spec: Spec::Converted { init, generate, preserve_file_mode }, notes }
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
