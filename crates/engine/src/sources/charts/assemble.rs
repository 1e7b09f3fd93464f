//! Makes a chart ready for Helm: with its dependencies, and with nothing that points elsewhere.

use super::chart::Chart;
use super::source::{ChartSource, Charts};
use super::{dependencies, schema};
use crate::diagnostics::Result;

/// Reads or downloads a chart. Only a directory gets its dependencies: a package holds its own.
pub(crate) fn assemble(source: &ChartSource, charts: Charts<'_>) -> Result<Chart> {
    let mut chart =
        Chart::load(source, charts).map_err(|it| it.context(format_args!("chart {source}")))?;
    if chart.directory.is_some() {
        dependencies::build(&mut chart, charts)?;
    }
    schema::confine_all(&mut chart, charts.messages);
    Ok(chart)
}
