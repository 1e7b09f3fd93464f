//! Dependencies that a subchart declares and lacks. Helm renders it without them, and says nothing.
//!
//! Each gets a stand-in that fails when rendered, so Helm itself decides whether a condition or a
//! tag turns it off.

use bytes::Bytes;
use serde_json::json;

use super::chart::{Chart, MAX_DEPTH, UNPACKED};
use super::metadata::Metadata;
use super::subchart::{Subchart, subcharts};
use crate::diagnostics::{Result, refuse};
use crate::repository::path::join;
use crate::sources::version;

/// Adds a stand-in to the chart at `root`. The real chart's `values` may hold its condition.
pub(super) fn add_stand_in(
    chart: &mut Chart,
    root: &str,
    (name, version): (&str, &str),
    values: Option<Bytes>,
) -> Subchart {
    let directory = chart.shown(root);
    let directory = directory.trim_end_matches('/');
    let message = format!(
        "the dependency {name} is not in {directory}/charts, and Helm does not build a \
         dependency's own: run `helm dependency build {directory}` and commit the result, or turn \
         it off by its condition"
    );
    let metadata = json!({"apiVersion": "v2", "name": name, "version": version}).to_string();
    let template = format!("{{{{ fail {} }}}}", json!(message));
    let entry = format!("missing-{name}-{version}").replace('/', "-");
    let root = join(root, &format!("charts/{entry}"));
    chart.files.insert(join(&root, "Chart.yaml"), metadata.into());
    chart.files.insert(join(&root, "templates/missing.yaml"), template.into());
    chart.files.extend(values.map(|values| (join(&root, "values.yaml"), values)));
    Subchart { root, name: name.into(), version: version.into() }
}

/// Adds stand-ins to the directories in `charts/` below `root`. An archive is taken as published.
pub(super) fn add_to_directories(chart: &mut Chart, root: &str) -> Result<()> {
    if root.split('/').count() > 2 * MAX_DEPTH {
        refuse!(Tool, "charts are nested more than {MAX_DEPTH} deep");
    }
    // Below a chart that declares none, Helm 3 reads no condition, so nothing could be turned off.
    if Metadata::read(chart, root)?.dependencies.is_empty() {
        return Ok(());
    }
    for Subchart { root, .. } in subcharts(chart, root)? {
        if root.ends_with(UNPACKED) {
            continue;
        }
        add_to_directories(chart, &root)?;
        let vendored = subcharts(chart, &root)?;
        let mut added: Vec<Subchart> = Vec::new();
        for declared in Metadata::read(chart, &root)?.dependencies {
            if !vendored.iter().any(|subchart| subchart.name == declared.name)
                && !added.iter().any(|subchart| subchart.fits(&declared))
            {
                let version = version::within(&declared.version);
                added.push(add_stand_in(chart, &root, (&declared.name, &version), None));
            }
        }
    }
    Ok(())
}
