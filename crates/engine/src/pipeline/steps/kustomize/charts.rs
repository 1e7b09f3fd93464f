//! `helmCharts`. Each chart is fetched and checked as for a `helm` step and put in a private
//! `chartHome`, so the Helm that Kustomize runs needs no credentials and no network.

use serde_json::{Value as Json, json};

use super::kustomization::{items, members, set};
use super::mirror::Mirror;
use crate::charts::{self, ChartSource, check_release_name};
use crate::error::{Cause, Error, Result, refuse};
use crate::repository::path::{confine, is_within};

impl Mirror<'_, '_> {
    pub(super) fn add_charts(&mut self, kustomization: &mut Json, base: &str) -> Result<()> {
        let mut top = members(kustomization)?;
        let globals = top.remove("helmglobals").map(members).transpose()?.unwrap_or_default();
        if globals.get("confighome").is_some_and(|home| !home.is_null()) {
            refuse!(Tool, "helmGlobals.configHome is not allowed: Helm runs plugins from there");
        }
        let home = globals.get("charthome").and_then(|home| home.as_str());
        let home = home.filter(|home| !home.is_empty()).unwrap_or("charts").to_owned();
        let charts = top.remove("helmcharts").into_iter().flat_map(items);
        let charts: Vec<&mut Json> = charts.filter(|chart| !chart.is_null()).collect();
        if charts.is_empty() {
            return Ok(());
        }
        if !self.enable_helm {
            return Err(Error::new(Cause::Setting, "helmCharts needs Helm to be enabled").hint(
                "set `enableHelm: true` in the kustomize step, or use the plugin kustomize-helm",
            ));
        }
        let private = self.private_name(base)?;
        for (index, entry) in charts.into_iter().enumerate() {
            self.add_chart(entry, base, &home, &private, &format!("chart-{index}"))?;
        }
        set(kustomization, "helmGlobals", Some(json!({"chartHome": private})));
        Ok(())
    }

    fn add_chart(
        &mut self,
        entry: &mut Json,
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
        let source = match self.context.workspace.find_from(base, &place)? {
            Some(found) => ChartSource::Local(found),
            None if repo.is_empty() => {
                ChartSource::Local(self.context.workspace.require_from(base, &place)?)
            }
            None => ChartSource::remote(&repo, &name, &version),
        };
        let target = self.root.join(base).join(private).join(alias);
        let dependencies = charts::assemble(&source, &target, self.context.charts())?;
        self.context.tool_inputs.extend(dependencies);
        if let ChartSource::Local(found) = source {
            self.context.tool_inputs.insert(found.path);
        }

        let place = confine(base, &place)?;
        let files = ["valuesfile", "additionalvaluesfiles"].map(|key| fields.remove(key));
        for file in files.into_iter().flatten().flat_map(items) {
            let Some(reference) = file.as_str().filter(|path| !path.is_empty()) else { continue };
            let path = confine(base, reference)?;
            if [base, reference].iter().any(|part| part.contains([',', '"'])) {
                refuse!(Path, "Helm would split the path {path} at its comma or quote");
            }
            if is_within(&path, &place) {
                *file = format!("{private}/{alias}/{}", &path[place.len()..]).into();
            } else {
                self.add_file(base, reference)?;
            }
        }
        set(entry, "name", Some(alias.into()));
        set(entry, "repo", None);
        set(entry, "version", None);
        Ok(())
    }
}
