//! A Helm source: `helm template`, with the repo-server's arguments.

mod files;
mod source;

use bytes::Bytes;

use self::files::SourceFiles;
pub use self::source::{ChartPlace, HelmSource, RefTarget};
use super::{OtherTrees, split};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::context::Context;
use crate::pipeline::steps::helm::messages::Inputs;
use crate::pipeline::steps::helm::set_file;
use crate::pipeline::stream::HELM_OUTPUT;
use crate::repository::{Found, Workspace};
use crate::sources::charts::{self, Chart, ChartSource};
use crate::tools::write_file;

/// The content of the files that go to Helm beside the chart.
struct Values {
    /// By their names in messages, the last winning.
    files: Vec<(String, Bytes)>,
    /// By the key that each sets.
    parameters: Vec<(String, Bytes)>,
}

impl HelmSource {
    pub(super) fn render(
        &self,
        context: &mut Context<'_>,
        others: &OtherTrees<'_>,
    ) -> Result<Vec<String>> {
        let chart = self.load_chart(context);
        let package = match (&self.chart, &chart) {
            (ChartPlace::Repository { .. }, Ok((_, chart))) => Some(Workspace::new(chart, "")?),
            _ => None,
        };
        let is_in_git = self.chart == ChartPlace::AppDirectory;
        let own = if is_in_git { Some(&context.workspace) } else { package.as_ref() };
        // Even without the chart, so that a change to one of these files is known to concern the app.
        let values = self.read_values(&SourceFiles::new(own, others));
        let (source, chart) = chart.as_ref().map_err(Diagnostic::clone)?;
        let values = values?;
        context.note_values(&values.files);
        context.note_values(&values.parameters);
        if context.tools.skips() {
            return Ok(Vec::new());
        }
        self.template(source, chart, &values, context)
    }

    fn load_chart(&self, context: &Context<'_>) -> Result<(ChartSource, Chart)> {
        let source = match &self.chart {
            ChartPlace::AppDirectory => ChartSource::Local(Found {
                path: context.workspace.app.clone(),
                is_directory: true,
            }),
            ChartPlace::Repository { url, name, version } => {
                ChartSource::remote(url, name, version)
            }
            ChartPlace::NotAtHand(reason) => refuse!(NotAtHand, "{reason}"),
        };
        let charts = context.charts(context.config.native_helm());
        let chart = charts::assemble_as_argo_cd(&source, charts)?;
        let has_overrides = || chart.files().any(|(path, _)| path == ".argocd-source.yaml");
        if self.chart != ChartPlace::AppDirectory && has_overrides() {
            let message = format!("the chart {source} has an .argocd-source.yaml of its own");
            return Err(Diagnostic::new(Code::NotAtHand, message)
                .hint("such a file is read only from a Git repository"));
        }
        Ok((source, chart))
    }

    fn read_values(&self, source_files: &SourceFiles<'_>) -> Result<Values> {
        let files = source_files.values(&self.value_files, self.ignores_missing_value_files);
        let parameters = self.file_parameters.iter().map(|(key, file)| {
            let content = source_files.read(file).map_err(|error| error.context("fileParameters"));
            content.map(|content| (key.clone(), content))
        });
        // All of them, before the first error is returned.
        let parameters: Vec<_> = parameters.collect();
        let mut files = files.map_err(|error| error.context("valueFiles"))?;
        if !self.values.is_empty() {
            files.push(("the source's values".into(), self.values.clone().into()));
        }
        Ok(Values { files, parameters: parameters.into_iter().collect::<Result<_>>()? })
    }

    fn template(
        &self,
        source: &ChartSource,
        chart: &Chart,
        values: &Values,
        context: &Context<'_>,
    ) -> Result<Vec<String>> {
        let Context { tools, config, .. } = context;
        let path = tools.fresh_path("chart")?;
        chart.write(&path)?;
        let mut helm = tools.helm(config.native_helm())?;
        helm.label(&path, &source.to_string());
        helm.command.arg("template").arg(&path).args(&self.flags);
        for (key, content) in &values.parameters {
            set_file(&mut helm, tools, key, content)?;
        }
        for (name, content) in &values.files {
            let path = tools.fresh_path("values")?;
            write_file(&path, content)?;
            helm.option("values", &path);
            helm.label(path, name);
        }
        let (set_files, flags) = (&values.parameters, &self.flags);
        let inputs = Inputs { source, chart, values: &values.files, set_files, flags, config };
        let printed = helm.reworded_output(&|message| inputs.reword(message))?;
        split::tool_output(HELM_OUTPUT, inputs.with_sources(&printed).into(), config)
    }
}
