//! The `helm` step.

mod args;
mod files;
pub(in crate::pipeline) mod messages;

use std::path::PathBuf;

use bytes::Bytes;

use self::args::Args;
pub(in crate::pipeline) use self::files::set_file;
use self::messages::Inputs;
use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::{Result, refuse};
use crate::pipeline::config::{Config, HelmMajorVersion};
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, HELM_MAJOR_VERSION, Key, Shape};
use crate::pipeline::kind::{KeySetting, Kind, Outcome, Output, SchemaValue, Step};
use crate::pipeline::settings;
use crate::pipeline::settings::folded::{refuse_swallowed_keys, unfold};
use crate::pipeline::stream::{HELM_OUTPUT, Stream};
use crate::repository::path::join;
use crate::sources::charts::{self, ChartSource, check_release_name};
use crate::tools::write_file;

pub(in crate::pipeline) const KIND: Kind = Kind {
    name: "helm",
    summary: "Renders a chart and appends it to the stream.",
    keys: &[
        Key::new(
            "chart",
            Shape::Text,
            "A path, a name in repo, or an oci:// URL. The default is the app directory.",
        ),
        Key::new("repo", Shape::Text, "The URL of the chart's repository."),
        Key::new("version", Shape::Text, "A version or a range. The default is the latest."),
        Key::new("releaseName", Shape::Text, "The default is the Application's name."),
        Key::new("namespace", Shape::Text, "The default is the Application's destination."),
        Key::new(
            "includeCrds",
            Shape::Flag { default: true },
            "Whether to render the chart's crds directory.",
        ),
        Key::new(
            "valuesFiles",
            Shape::Texts,
            "Values files. Later ones win. Each may have ${NAME}, be a pattern or a directory, and start with ? if it may be absent.",
        ),
        Key::new("values", Shape::Values, "Values that win over valuesFiles: a map, or YAML text."),
        Key::new("args", Shape::Texts, "Flags for helm template. Only safe ones are allowed."),
        HELM_MAJOR_VERSION,
    ],
    settings: settings::helm::ALL,
    read,
};

/// What is Helm's in a chart's directory, whatever it holds.
const CHART_ENTRIES: [&str; 8] = [
    "Chart.yaml",
    "Chart.lock",
    "requirements.yaml",
    "requirements.lock",
    "values.yaml",
    "templates",
    "charts",
    "crds",
];

#[derive(Debug)]
struct Helm {
    chart: Option<String>,
    repo: Option<String>,
    version: Option<String>,
    release_name: Option<String>,
    namespace: Option<String>,
    include_crds: bool,
    values_files: Vec<String>,
    values: Option<Bytes>,
    args: Vec<String>,
    major_version: Option<HelmMajorVersion>,
}

fn read(fields: &Fields<'_>) -> Result<Box<dyn Step>, SourceError> {
    Ok(Box::new(Helm {
        chart: fields.text("chart"),
        repo: fields.text("repo"),
        version: fields.text("version"),
        release_name: fields.text("releaseName"),
        namespace: fields.text("namespace"),
        include_crds: fields.flag("includeCrds"),
        values_files: fields.texts("valuesFiles").unwrap_or_default(),
        values: fields.values("values")?,
        args: fields.texts("args").unwrap_or_default(),
        major_version: fields.helm_major_version(),
    }))
}

impl Step for Helm {
    fn programs(&self, config: &Config) -> Vec<PathBuf> {
        vec![config.helm(self.major_version).binary.to_owned()]
    }

    fn key_settings(&self, context: &Context<'_>, is_only: bool) -> Vec<KeySetting> {
        let set = context.helm;
        vec![
            KeySetting::new(&settings::helm::HELM_CHART, &set.chart, &self.chart, is_only),
            KeySetting::new(&settings::helm::HELM_REPO, &set.repo, &self.repo, is_only),
            KeySetting::new(&settings::helm::HELM_VERSION, &set.version, &self.version, is_only),
            KeySetting::new(
                &settings::helm::HELM_RELEASE_NAME,
                &set.release_name,
                &self.release_name,
                is_only,
            ),
            KeySetting::new(
                &settings::helm::HELM_MAJOR_VERSION,
                &set.major_version,
                &self.major_version,
                is_only,
            ),
        ]
    }

    fn inspect(&self, context: &mut Context<'_>) -> Result<Vec<SchemaValue>> {
        self.mark_inputs(context).map(|()| Vec::new())
    }

    fn run(&self, context: &mut Context<'_>, _: &Stream) -> Result<Outcome> {
        let args = self.args(context)?;
        let release = self.release_name(context)?;
        let values = self.values(&args, context)?;
        let set_files = files::read_set_files(&args.set_files, context);
        let set_files = set_files.map_err(|error| error.context("--set-file"))?;
        context.note_values(&values);
        context.note_values(&set_files);
        let source = self.source(context)?;
        self.mark_inputs(context)?;

        let program = context.helm_program(self.major_version);
        let chart = charts::assemble(&source, context.charts(program))?;
        if let Some((text, earlier)) = values.split_last().filter(|_| context.helm.values.is_some())
        {
            let own =
                chart.files().filter(|(path, _)| *path == "values.yaml").map(|(_, text)| text);
            let defaults = own.chain(earlier.iter().map(|(_, text)| &text[..]));
            refuse_swallowed_keys(&text.0, &String::from_utf8_lossy(&text.1), defaults)?;
        }
        context.tool_inputs.extend(chart.local_dependencies.iter().cloned());
        let path = context.tools.fresh_path("chart")?;
        chart.write(&path)?;
        let mut helm = context.tools.helm(program)?;
        helm.label(&path, &source.to_string());
        helm.command.arg("template").arg(release).arg(&path);
        let app = &context.app;
        let namespace = self.namespace.as_deref().unwrap_or(app.variable("ARGOCD_APP_NAMESPACE"));
        for (name, value) in
            [("namespace", namespace), ("kube-version", app.variable("KUBE_VERSION"))]
        {
            if !value.is_empty() {
                helm.option(name, value);
            }
        }
        app.api_versions().for_each(|version| helm.option("api-versions", version));
        if self.include_crds && !args.skip_crds {
            helm.command.arg("--include-crds");
        }
        // Under our own names, since Helm splits this flag at commas and fetches URLs.
        for (name, content) in &values {
            let path = context.tools.fresh_path("values")?;
            write_file(&path, content)?;
            helm.option("values", &path);
            helm.label(path, name);
        }
        for (key, content) in &set_files {
            set_file(&mut helm, &context.tools, key, content)?;
        }
        helm.command.args(&args.flags);
        helm.allow_reuse(Vec::new());
        let config = context.config;
        let (values, set_files, flags) = (&values, &set_files, &args.flags);
        let inputs = Inputs { source: &source, chart: &chart, values, set_files, flags, config };
        let printed = helm.reworded_output(&|message| inputs.reword(message))?;
        let mut output = Output::of_tool(HELM_OUTPUT, inputs.with_sources(&printed), config)?;
        output.printed = output.printed.map(|_| printed.into());
        Ok(Outcome::Append(output))
    }
}

impl Helm {
    /// Keeps the chart and its values files out of a later `ytt` step's default files.
    fn mark_inputs(&self, context: &mut Context<'_>) -> Result<()> {
        let args = self.args(context)?;
        let named = self.values_files.iter().chain(&context.helm.values_files);
        let values = named.chain(&args.values_files);
        let values = values.filter_map(|entry| files::find_values(entry, context).ok()).flatten();
        let mut paths: Vec<_> = values.map(|file| file.path).collect();
        let set_files = args.set_files.iter();
        paths.extend(set_files.filter_map(|(_, entry)| files::find_set_file(entry, context).ok()?));
        match self.source(context)? {
            ChartSource::Remote { .. } => {}
            ChartSource::Local(chart) if chart.path != context.workspace.app => {
                paths.push(chart.path)
            }
            ChartSource::Local(chart) => {
                paths.extend(CHART_ENTRIES.map(|name| join(&chart.path, name)));
            }
        }
        context.tool_inputs.extend(paths);
        Ok(())
    }

    fn args(&self, context: &Context<'_>) -> Result<Args> {
        let mut args = Args::default();
        args.add(&self.args).map_err(|error| error.context("args"))?;
        args.add(&context.helm.args).map_err(|error| error.context("HELM_ARGS"))?;
        Ok(args)
    }

    fn source(&self, context: &Context<'_>) -> Result<ChartSource> {
        let settings = &context.helm;
        let chart = context.choose(self.chart.as_deref(), settings.chart.as_deref());
        let repo = context.choose(self.repo.as_deref(), settings.repo.as_deref());
        let version = context.choose(self.version.as_deref(), settings.version.as_deref());
        let (repo, name) = match (repo, chart) {
            (Some(repo), Some(name)) => (repo, name),
            (Some(_), None) => refuse!(Setting, "a chart repository needs a chart: set HELM_CHART"),
            (None, Some(url)) if url.contains("://") => match url.rsplit_once('/') {
                Some((repo, name)) if repo.starts_with("oci://") => (repo, name),
                _ => refuse!(Setting, "the chart is a URL: give its repo and its name separately"),
            },
            (None, _) if version.is_some() => {
                refuse!(Setting, "a chart version needs a repository: set HELM_REPO")
            }
            (None, path) => {
                let found = context.workspace.require(path.unwrap_or("."));
                return found.map(ChartSource::Local).map_err(|error| error.context("chart"));
            }
        };
        if name.contains("://") {
            // Not quoted: a URL may hold a password.
            refuse!(Setting, "with a repo, the chart is a name and not a URL");
        }
        Ok(ChartSource::remote(repo, name, version.unwrap_or_default()))
    }

    fn release_name(&self, context: &Context<'_>) -> Result<String> {
        let setting = context.helm.release_name.as_deref();
        // An Application outside Argo CD's own namespace is called `namespace_name`.
        let app = context.app.variable("ARGOCD_APP_NAME").rsplit('_').next();
        let name = context.choose(self.release_name.as_deref(), setting);
        let name = name.or(app).filter(|name| !name.is_empty()).unwrap_or("release-name");
        check_release_name(name)?;
        Ok(name.to_owned())
    }

    /// Names and contents, the later winning.
    fn values(&self, args: &Args, context: &Context<'_>) -> Result<Vec<(String, Bytes)>> {
        let read = |setting: &str, entries: &[String]| {
            files::read_values(entries, context).map_err(|error| error.context(setting))
        };
        let settings = &context.helm;
        let mut values = read("valuesFiles", &self.values_files)?;
        values.extend(self.values.clone().map(|text| ("the step's values".to_owned(), text)));
        values.extend(read("HELM_VALUES_FILES", &settings.values_files)?);
        values.extend(read("--values", &args.values_files)?);
        if let Some(text) = &settings.values {
            values.push(("HELM_VALUES".into(), unfold("HELM_VALUES", text)?.into_owned().into()));
        }
        Ok(values)
    }
}
