//! Makes a chart ready for Helm: adds its dependencies, and removes references to outside files.

use super::chart::Chart;
use super::source::{ChartSource, Charts};
use super::{dependencies, plain_build, schema};
use crate::diagnostics::Result;

/// Reads or downloads a chart. Only a directory gets its dependencies: a package holds its own.
pub(crate) fn assemble(source: &ChartSource, charts: Charts<'_>) -> Result<Chart> {
    let mut chart = load(source, charts)?;
    if chart.directory.is_some() {
        dependencies::build(&mut chart, charts)?;
    }
    schema::confine_all(&mut chart, charts.messages);
    Ok(chart)
}

/// As [`assemble`], but with just the subcharts that the repo-server would have, even if they are
/// outdated or incomplete.
pub(crate) fn assemble_as_argo_cd(source: &ChartSource, charts: Charts<'_>) -> Result<Chart> {
    let mut chart = load(source, charts)?;
    plain_build::build(&mut chart, charts)?;
    schema::confine_all(&mut chart, charts.messages);
    Ok(chart)
}

fn load(source: &ChartSource, charts: Charts<'_>) -> Result<Chart> {
    Chart::load(source, charts).map_err(|error| error.context(format_args!("chart {source}")))
}
