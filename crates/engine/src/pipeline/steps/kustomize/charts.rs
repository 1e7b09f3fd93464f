//! `helmCharts`. Each chart is fetched and checked as for a `helm` step and put in a private
//! `chartHome`, so the Helm that Kustomize runs needs no credentials and no network.

use serde_json::{Value as Json, json};

use super::kustomization::{items, members, set, take};
use super::mirror::Mirror;
use super::staging::Staged;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::repository::Found;
use crate::repository::path::{confine, is_within, join};
use crate::sources::charts::{self, ChartSource, Charts, WITH_PRERELEASES, check_release_name};
use crate::tools::Program;

impl Mirror<'_, '_> {
    pub(super) fn add_charts(&mut self, kustomization: &mut Json, base: &str) -> Result<()> {
        let mut top = members(kustomization)?;
        let globals = top.remove("helmglobals").map(members).transpose()?.unwrap_or_default();
        let mut home = "charts".to_owned();
        for (key, value) in globals {
            match (key.as_str(), &*value) {
                ("charthome" | "confighome", Json::Null) => {}
                ("charthome" | "confighome", Json::String(text)) if text.is_empty() => {}
                ("charthome", Json::String(text)) => home.clone_from(text),
                ("charthome", _) => refuse!(Tool, "helmGlobals.chartHome must be a string"),
                ("confighome", _) => {
                    refuse!(
                        Tool,
                        "helmGlobals.configHome is not allowed: Helm runs plugins from there"
                    )
                }
                _ => refuse!(Tool, "helmGlobals has no key '{key}': it takes only chartHome"),
            }
        }
        let charts = top.remove("helmcharts").into_iter().flat_map(items);
        let charts: Vec<&mut Json> = charts.filter(|chart| !chart.is_null()).collect();
        if charts.is_empty() {
            return Ok(());
        }
        let Some(helm) = self.helm else {
            let hint = match self.source {
                Some(_) => {
                    "give --argocd-cm a ConfigMap with --enable-helm in kustomize.buildOptions"
                }
                None => {
                    "set `enableHelm: true` in the kustomize step, or use the plugin kustomize-helm"
                }
            };
            return Err(
                Diagnostic::new(Code::Setting, "helmCharts needs Helm to be enabled").hint(hint)
            );
        };
        let private = self.private_name(base)?;
        for (index, entry) in charts.into_iter().enumerate() {
            self.add_chart(entry, helm, base, &home, &private, &format!("chart-{index}"))?;
        }
        set(kustomization, "helmGlobals", Some(json!({"chartHome": private})));
        Ok(())
    }

    /// A `HelmChartInflationGenerator` is one entry of `helmCharts`, with `helmGlobals` in it.
    pub(super) fn add_chart_generator(&mut self, plugin: &mut Json, base: &str) -> Result<()> {
        let mut globals = json!({});
        for key in ["chartHome", "configHome"] {
            globals[key] = take(plugin, key)?;
        }
        let mut kustomization = json!({"helmGlobals": globals, "helmCharts": [plugin.take()]});
        self.add_charts(&mut kustomization, base)?;
        *plugin = kustomization["helmCharts"][0].take();
        plugin["chartHome"] = kustomization["helmGlobals"]["chartHome"].take();
        Ok(())
    }

    fn add_chart(
        &mut self,
        entry: &mut Json,
        helm: Program<'_>,
        base: &str,
        home: &str,
        private: &str,
        alias: &str,
    ) -> Result<()> {
        let mut fields = members(entry)?;
        let text = |key: &str| match fields.get(key).map(|value| &**value) {
            None | Some(Json::Null) => Ok(String::new()),
            Some(Json::String(text)) => Ok(text.clone()),
            Some(_) => refuse!(Tool, "a chart's {key} must be a string: put it in quotes"),
        };
        let (name, repo, version) = (text("name")?, text("repo")?, text("version")?);
        let release = text("releasename")?;
        if name.is_empty() {
            refuse!(Tool, "a chart in helmCharts has no name");
        }
        if !release.is_empty() {
            check_release_name(&release)?;
        }
        if text("nametemplate")?.contains("{{") {
            refuse!(Tool, "nameTemplate may not be a template: it could read the environment");
        }

        // Where Kustomize itself would look for the chart, or put it.
        let place = match repo.is_empty() || version.is_empty() {
            true => format!("{home}/{name}"),
            false => format!("{home}/{name}-{version}/{name}"),
        };
        let is_on = |key: &str| fields.get(key).is_some_and(|value| **value == true);
        let source = match self.workspace.find_from(base, &place)? {
            Some(found) if found.is_directory || repo.is_empty() => ChartSource::Local(found),
            None if repo.is_empty() => {
                ChartSource::Local(self.workspace.require_from(base, &place)?)
            }
            _ if version.is_empty() && is_on("devel") => {
                ChartSource::remote(&repo, &name, WITH_PRERELEASES)
            }
            _ => ChartSource::remote(&repo, &name, &version),
        };
        let is_debugging = is_on("debug");
        let reach = Charts { workspace: self.workspace, ..self.context.charts(helm) };
        let chart = charts::assemble(&source, reach)?;
        self.other_inputs.extend(chart.local_dependencies.iter().cloned());
        self.stage(&join(base, &format!("{private}/{alias}")), Staged::Chart(chart));
        if let ChartSource::Local(found) = &source {
            self.other_inputs.insert(found.path.clone());
        }

        let place = confine(base, &place)?;
        let files = ["valuesfile", "additionalvaluesfiles"].map(|key| fields.remove(key));
        for (number, file) in files.into_iter().flatten().flat_map(items).enumerate() {
            let Json::String(reference) = file else { continue };
            if reference.is_empty() {
                continue;
            }
            let path = confine(base, reference)?;
            if [base, reference.as_str()].iter().any(|part| part.contains([',', '"'])) {
                refuse!(Path, "Helm would split the path {path} at its comma or quote");
            }
            match &source {
                _ if !is_within(&path, &place) => _ = self.add_file(base, reference)?,
                // The chart's `.helmignore` may leave it out of the chart.
                ChartSource::Local(Found { is_directory: true, .. }) => {
                    let workspace = self.workspace;
                    let content = workspace.read(&workspace.require_from(base, reference)?.path)?;
                    let copy = format!("{private}/{alias}-values-{number}.yaml");
                    self.stage(&join(base, &copy), Staged::File(content));
                    *file = copy.into();
                }
                _ => *file = format!("{private}/{alias}/{}", &path[place.len()..]).into(),
            }
        }
        if is_debugging {
            let reason = "it would put the rendered Secrets in an error";
            self.context
                .messages
                .warn(Code::Tool, format_args!("debug is off for the chart {name}: {reason}"));
            set(entry, "debug", None);
        }
        set(entry, "name", Some(alias.into()));
        set(entry, "repo", None);
        set(entry, "version", None);
        Ok(())
    }
}
