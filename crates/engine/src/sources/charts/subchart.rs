//! The entries of a chart's `charts/` directory.

use super::chart::{Chart, UNPACKED};
use super::metadata::{Dependency, Metadata};
use crate::diagnostics::Result;
use crate::encoding::without_bom;
use crate::repository::path::{join, split};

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
    while present.iter().any(|other| other.root == root) {
        root.push_str(UNPACKED);
    }
    let subchart = Subchart { root, name, version };
    parent.local_dependencies.extend(chart.local_dependencies);
    if !present.iter().any(|other| other.is_same_as(&subchart)) {
        parent.places.extend(
            chart.directory.map(|directory| (split(&subchart.root).1.to_owned(), directory)),
        );
        let files = chart.files.into_iter();
        parent
            .files
            .extend(files.map(|(path, content)| (format!("{}/{path}", subchart.root), content)));
        present.push(subchart);
    }
}

/// The subcharts of the chart whose root is `root` within `chart`.
pub(super) fn subcharts(chart: &Chart, root: &str) -> Result<Vec<Subchart>> {
    let prefix = join(root, "charts/");
    let paths = chart.files.range(prefix.clone()..).map(|(path, _)| path);
    let paths = paths.take_while(|path| path.starts_with(&prefix));
    let roots = paths.filter_map(|path| path.strip_suffix("/Chart.yaml"));
    let roots =
        roots.filter(|root| root.strip_prefix(&prefix).is_some_and(|name| !name.contains('/')));
    let read = |root: &str| {
        let Metadata { name, version, .. } = Metadata::read(chart, root)?;
        Ok(Subchart { root: root.to_owned(), name, version })
    };
    roots.map(read).collect()
}

/// Packing rewrites other files, so only templates, CRDs and values are compared.
pub(super) fn has_same_templates(parent: &Chart, root: &str, source: &Chart) -> bool {
    let packed = parent
        .files()
        .filter_map(|(path, content)| Some((path.strip_prefix(root)?.strip_prefix('/')?, content)));
    packed.filter_map(compared).eq(source.files().filter_map(compared))
}

/// Packing drops a byte order mark, and may have been done in a checkout with other line ends.
fn compared<'a>((path, content): (&'a str, &[u8])) -> Option<(&'a str, Vec<u8>)> {
    let is_compared =
        path.starts_with("templates/") || path.starts_with("crds/") || path == "values.yaml";
    let content = without_bom(content);
    is_compared.then(|| (path, content.iter().copied().filter(|byte| *byte != b'\r').collect()))
}
