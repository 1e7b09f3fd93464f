//! The entries of a chart's `charts/` directory.

use super::chart::{Chart, UNPACKED};
use super::metadata::{Dependency, Metadata};
use crate::error::Result;
use crate::repository::path::split;

#[derive(Clone, PartialEq)]
pub(super) struct Subchart {
    /// Its path in the chart.
    pub root: String,
    pub name: String,
    pub version: String,
}

impl Subchart {
    pub fn is_archive(&self) -> bool {
        self.root.ends_with(UNPACKED)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.name == other.name && self.version == other.version
    }

    pub fn fits(&self, declared: &Dependency) -> bool {
        self.name == declared.name && declared.allows(&self.version)
    }
}

/// One copy serves every alias of a version.
pub(super) fn add(
    parent: &mut Chart,
    chart: Chart,
    metadata: Metadata,
    present: &mut Vec<Subchart>,
) {
    let Metadata { name, version, .. } = metadata;
    let entry = format!("{name}-{version}").replace('/', "-");
    let mut root = format!("charts/{entry}.tgz{UNPACKED}");
    while present.iter().any(|it| it.root == root) {
        root.push_str(UNPACKED);
    }
    let subchart = Subchart { root, name, version };
    parent.local_dependencies.extend(chart.local_dependencies);
    if !present.iter().any(|it| it.is_same_as(&subchart)) {
        parent.places.extend(chart.directory.map(|it| (split(&subchart.root).1.to_owned(), it)));
        let files = chart.files.into_iter();
        parent.files.extend(files.map(|(path, it)| (format!("{}/{path}", subchart.root), it)));
        present.push(subchart);
    }
}

pub(super) fn subcharts(chart: &Chart) -> Result<Vec<Subchart>> {
    let roots = chart.files.keys().filter_map(|path| path.strip_suffix("/Chart.yaml"));
    let roots = roots.filter(|it| it.strip_prefix("charts/").is_some_and(|it| !it.contains('/')));
    let read = |root: &str| {
        let Metadata { name, version, .. } = Metadata::read(chart, root)?;
        Ok(Subchart { root: root.to_owned(), name, version })
    };
    roots.map(read).collect()
}

/// Packing rewrites other files, so only templates and values are compared.
pub(super) fn has_same_templates(parent: &Chart, root: &str, source: &Chart) -> bool {
    let is_compared =
        |(path, _): &(&str, _)| path.starts_with("templates/") || *path == "values.yaml";
    let packed = parent
        .files()
        .filter_map(|(path, it)| Some((path.strip_prefix(root)?.strip_prefix('/')?, it)));
    packed.filter(is_compared).eq(source.files().filter(is_compared))
}
