//! The `helm` step.

mod archive;
mod args;
mod cache;
pub(super) mod chart;
mod credentials;
mod fetch;

use bytes::Bytes;

use self::args::Args;
use self::chart::Origin;
use super::fields::Fields;
use crate::pipeline::Cause;
use crate::pipeline::error::{Result, refuse};
use crate::pipeline::folded::unfold;
use crate::pipeline::run::Run;
use crate::pipeline::stream::{HELM_OUTPUT, Stream};
use crate::pipeline::tools::{Tool, write_file};
use crate::pipeline::workspace::{is_yaml, join};
use crate::yaml::Item;
use crate::ytt;

pub(super) const KEYS: &[&str] = &[
    "chart",
    "repo",
    "version",
    "releaseName",
    "namespace",
    "includeCrds",
    "valuesFiles",
    "values",
    "args",
];

/// What is Helm's in a chart's directory, besides values files. The last three hold its tests.
const CHART_ENTRIES: [&str; 10] = [
    "Chart.yaml",
    "Chart.lock",
    "requirements.yaml",
    "requirements.lock",
    "templates",
    "charts",
    "crds",
    "ci",
    "tests",
    "unittests",
];

#[derive(Debug)]
pub(in crate::pipeline) struct Helm {
    chart: Option<String>,
    repo: Option<String>,
    version: Option<String>,
    release_name: Option<String>,
    namespace: Option<String>,
    include_crds: bool,
    values_files: Vec<String>,
    values: Option<Bytes>,
    args: Vec<String>,
}

impl Helm {
    pub(super) fn read(body: &Item) -> Result<Self, ytt::Error> {
        let fields = Fields::of(body, "a helm step", KEYS)?;
        Ok(Self {
            chart: fields.string("chart")?,
            repo: fields.string("repo")?,
            version: fields.string("version")?,
            release_name: fields.string("releaseName")?,
            namespace: fields.string("namespace")?,
            include_crds: fields.flag("includeCrds")?.unwrap_or(true),
            values_files: fields.strings("valuesFiles")?.unwrap_or_default(),
            values: fields.values("values")?,
            args: fields.strings("args")?.unwrap_or_default(),
        })
    }

    pub(super) fn run(&self, run: &mut Run<'_>) -> Result<Stream> {
        let args = self.args(run)?;
        let release = self.release_name(run)?;
        let values = self.values(&args, run)?;
        let origin = self.origin(run)?;
        self.mark_inputs(run)?;

        let scratch = run.scratch()?;
        let chart = scratch.fresh("chart");
        chart::write(&origin, &chart, run)?;
        let mut helm = Tool::helm(run.config, &scratch);
        helm.label(&chart, &origin.to_string());
        helm.command.arg("template").arg(release).arg(&chart);
        let app = &run.request.app;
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
        for (name, content) in values {
            let path = scratch.fresh("values");
            write_file(&path, &content)?;
            helm.option("values", &path);
            helm.label(path, &name);
        }
        helm.command.args(&args.flags);
        let output = helm.output(run)?;
        Stream::parse(HELM_OUTPUT, output, run.config).map_err(|error| error.because(Cause::Tool))
    }

    /// Keeps the chart and its values files out of a later `ytt` step's default files.
    pub fn mark_inputs(&self, run: &mut Run<'_>) -> Result<()> {
        let args = self.args(run)?;
        let named = self.values_files.iter().chain(&run.request.helm.values_files);
        let found = named.chain(&args.values_files).filter_map(|it| run.workspace.file(it).ok());
        let mut paths: Vec<String> = found.collect();
        match self.origin(run)? {
            Origin::Remote { .. } => {}
            Origin::Local(chart) if chart.path != run.workspace.app => paths.push(chart.path),
            Origin::Local(chart) => {
                paths.extend(CHART_ENTRIES.map(|name| join(&chart.path, name)));
                let is_values = |name: &str, _: &str| name.starts_with("values") && is_yaml(name);
                paths.extend(
                    run.workspace
                        .walk(&chart.path, &is_values)?
                        .iter()
                        .map(|it| join(&chart.path, &it.name)),
                );
            }
        }
        run.consumed.extend(paths);
        Ok(())
    }

    fn args(&self, run: &Run<'_>) -> Result<Args> {
        let mut args = Args::default();
        args.add(&self.args).map_err(|error| error.context("args"))?;
        args.add(&run.request.helm.args).map_err(|error| error.context("HELM_ARGS"))?;
        Ok(args)
    }

    fn origin(&self, run: &Run<'_>) -> Result<Origin> {
        let settings = &run.request.helm;
        let chart = run.choose("helm", self.chart.as_deref(), settings.chart.as_deref());
        let repo = run.choose("helm", self.repo.as_deref(), settings.repo.as_deref());
        let version = run.choose("helm", self.version.as_deref(), settings.version.as_deref());
        let (repo, name) = match (repo, chart) {
            (Some(repo), Some(name)) => (repo, name),
            (Some(_), None) => refuse!(Setting, "a chart repository needs a chart: set HELM_CHART"),
            (None, Some(url)) if url.contains("://") => match url.rsplit_once('/') {
                Some(parts) if url.starts_with("oci://") => parts,
                _ => refuse!(Setting, "the chart is a URL: give its repo and its name separately"),
            },
            (None, _) if version.is_some() => {
                refuse!(Setting, "a chart version needs a repository: set HELM_REPO")
            }
            (None, path) => {
                let found = run.workspace.require(path.unwrap_or("."));
                return found.map(Origin::Local).map_err(|error| error.context("chart"));
            }
        };
        Ok(Origin::remote(repo, name, version.unwrap_or_default()))
    }

    fn release_name(&self, run: &Run<'_>) -> Result<String> {
        let setting = run.request.helm.release_name.as_deref();
        // An Application outside Argo CD's own namespace is called `namespace_name`.
        let app = run.request.app.variable("ARGOCD_APP_NAME").rsplit('_').next();
        let name = run.choose("helm", self.release_name.as_deref(), setting);
        let name = name.or(app).filter(|name| !name.is_empty()).unwrap_or("release-name");
        check_release_name(name)?;
        Ok(name.to_owned())
    }

    /// Names and contents, the later winning.
    fn values(&self, args: &Args, run: &Run<'_>) -> Result<Vec<(String, Bytes)>> {
        let read = |setting: &str, names: &[String]| {
            let one =
                |name: &String| Ok((name.clone(), run.workspace.read(&run.workspace.file(name)?)?));
            names.iter().map(one).collect::<Result<Vec<_>>>().map_err(|it| it.context(setting))
        };
        let settings = &run.request.helm;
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

/// Helm checks the rest; this keeps the name from being read as a flag.
pub(super) fn check_release_name(name: &str) -> Result<()> {
    if !name.starts_with(|it: char| it.is_ascii_alphanumeric()) {
        refuse!(Setting, "the release name '{name}' must start with a letter or a digit");
    }
    Ok(())
}
