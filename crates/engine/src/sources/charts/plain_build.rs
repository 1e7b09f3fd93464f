//! Dependencies as the repo-server gets them: it takes `charts/` as it is if that has each name,
//! and otherwise runs `helm dependency build`.

use super::chart::Chart;
use super::dependencies::{about, load};
use super::lock;
use super::metadata::{Dependency, Metadata};
use super::source::Charts;
use super::subchart::{Subchart, add, subcharts};
use crate::diagnostics::{Result, refuse};
use crate::repository::path::is_within;
use crate::sources::version::Range;

pub(super) fn build(chart: &mut Chart, charts: Charts<'_>) -> Result<()> {
    let Metadata { name, dependencies, .. } = Metadata::read(chart, "")?;
    chart.places.extend(chart.directory.clone().map(|directory| (name.clone(), directory)));
    let vendored = subcharts(chart, "")?;
    let is_vendored =
        |declared: &Dependency| vendored.iter().any(|subchart| subchart.name == declared.name);
    if dependencies.iter().all(is_vendored) {
        return Ok(());
    }
    let lock = lock::versions(chart, &dependencies)?;
    // The build deletes every archive that it does not download.
    for archive in vendored.iter().filter(|subchart| subchart.is_archive()) {
        chart.files.retain(|path, _| !is_within(path, &archive.root));
    }
    let (mut added, mut outcome) = (Vec::new(), Ok(()));
    for (index, declared) in dependencies.iter().enumerate() {
        let wanted = lock.as_ref().map_or(&declared.version, |versions| &versions[index]);
        // It goes on past a failure, so that the files of the others are known to be inputs.
        match get(declared, wanted, &vendored, chart, charts).map_err(about(declared)) {
            Ok(Some((dependency, metadata))) => {
                let place = format!("{name}/charts/{}", declared.key());
                chart.places.extend(dependency.directory.clone().map(|path| (place, path)));
                add(chart, dependency, metadata, &mut added);
            }
            Ok(None) => {}
            Err(error) => outcome = outcome.and(Err(error)),
        }
    }
    outcome
}

/// None if the dependency is a directory of `charts/`.
fn get(
    declared: &Dependency,
    wanted: &str,
    vendored: &[Subchart],
    chart: &mut Chart,
    charts: Charts<'_>,
) -> Result<Option<(Chart, Metadata)>> {
    let Some(range) = Range::parse(wanted) else {
        refuse!(Tool, "'{wanted}' is not a version or a range");
    };
    let check = |version: &str| match range.allows(version) {
        true => Ok(()),
        false => refuse!(Tool, "it has version {version}, but {wanted} is asked for"),
    };
    if declared.repository.is_empty() {
        let root = format!("charts/{}", declared.name);
        return match vendored.iter().find(|subchart| subchart.root == root) {
            Some(subchart) => check(&subchart.version).map(|()| None),
            None => refuse!(Tool, "it has no repository, and {} has no chart", chart.shown(&root)),
        };
    }
    if declared.local_path().is_some() && chart.directory.is_none() {
        refuse!(Tool, "the package lacks it");
    }
    let (dependency, metadata) = load(declared, wanted, chart, charts)?;
    if declared.local_path().is_some() {
        check(&metadata.version)?;
    }
    Ok(Some((dependency, metadata)))
}
