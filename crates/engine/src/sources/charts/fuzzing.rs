//! What must hold of the readers of a chart's files on any input.

use std::io::Write;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::archive::{self, Files};
use super::chart::Chart;
use super::ignore::Rules;
use super::metadata::{self, Metadata};
use super::{index, lock, schema};
use crate::diagnostics::Messages;
use crate::sources::version::{self, Range};

/// Reads `bytes` as each file that we read of a chart or its repository.
pub fn chart_files(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    if let Ok(rules) = Rules::parse(".helmignore", rest.as_bytes()) {
        rules.ignore(first, true);
    }
    versions(first, rest);

    let mut chart = chart_of(&["Chart.yaml", "Chart.lock", "values.schema.json"], bytes);
    if let Ok(Metadata { dependencies, .. }) = Metadata::read(&chart, "")
        && let Ok(Some(locked)) = lock::versions(&chart, &dependencies)
    {
        assert_eq!(locked.len(), dependencies.len());
    }
    narrowed_index(bytes);

    // What Helm gets refers to nothing but itself and the built-in drafts.
    schema::confine_all(&mut chart, &Messages::default());
    let confined = chart.files.get("values.schema.json");
    if let Some(Ok(confined)) = confined.map(|text| serde_json::from_slice(text)) {
        assert!(schema::has_only_fragments(&confined) || text.contains("json-schema.org"));
    }
}

fn versions(range: &str, version: &str) {
    _ = Range::parse(range).map(|range| range.allows(version));
    if version::is_exact(version) && version::parse(version).is_some() {
        let allows = |operator| {
            Range::parse(&format!("{operator}{version}")).map(|range| range.allows(version))
        };
        assert_eq!(["=", ">=", "<=", "~", "^"].map(allows), [Some(true); 5]);
        assert_eq!(["!=", ">", "<"].map(allows), [Some(false); 3]);
    }
}

/// An index that is cut down to one chart has the same versions of it.
fn narrowed_index(whole: &[u8]) {
    let entries = |text: &[u8]| {
        metadata::document(&chart_of(&["index"], text), "index").ok()?.get("entries").cloned()
    };
    let Some(all) = entries(whole) else { return };
    for chart in all.items().iter().filter(|chart| !chart.value.items().is_empty()) {
        if let Some(name) = chart.key.as_str()
            && let Some(part) = index::narrowed(whole, name)
        {
            let found = entries(&part).and_then(|charts| charts.get(name).cloned());
            let json = |versions| crate::yaml::to_json(versions).ok();
            assert_eq!(found.as_ref().map(json), Some(json(&chart.value)));
        }
    }
}

fn chart_of(names: &[&str], content: &[u8]) -> Chart {
    let files = names.iter().map(|&name| (name.into(), Bytes::copy_from_slice(content))).collect();
    Chart { files, directory: None, local_dependencies: Vec::new(), places: Vec::new() }
}

/// A packaged chart is refused, or has no way out and survives being packed again. `bytes` are
/// tried as the archive, as the tar inside, and as its paths, since both formats have checksums.
pub fn chart_archives(bytes: &[u8]) {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    let as_tar = gzip.write_all(bytes).and_then(|()| gzip.finish());
    let paths = String::from_utf8_lossy(bytes);
    let listed: Files = paths.lines().map(|path| (path.into(), path.to_owned().into())).collect();
    let unpack = |packed: &[u8]| archive::unpack(packed, &mut (4 << 20)).ok();
    for packed in [Ok(bytes.to_vec()), as_tar, archive::pack(&listed)].into_iter().flatten() {
        let Some(files) = unpack(&packed) else { continue };
        let mut parts = files.keys().flat_map(|path| path.split('/'));
        assert!(parts.all(|part| !matches!(part, "" | "." | "..")));
        if let Ok(again) = archive::pack(&files) {
            assert_eq!(unpack(&again), Some(files));
        }
    }
}
