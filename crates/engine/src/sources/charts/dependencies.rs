//! Gives a chart's directory the subcharts that `helm dependency build` would.
//!
//! Like Argo CD, it builds nothing if `charts/` has them all. Unlike Argo CD, it compares versions
//! too: Helm renders a subchart of the wrong version, and without its alias.

use super::chart::{Chart, MAX_DEPTH};
use super::metadata::{Dependency, Metadata};
use super::source::{ChartSource, Charts};
use super::subchart::{Subchart, add, has_same_templates, subcharts};
use super::{lock, missing};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::repository::path::{confine, is_within};
use crate::sources::version::{self, Range};

/// A declared dependency, and what is known of it without a download.
struct Need<'a> {
    declared: &'a Dependency,
    locked: Option<&'a str>,
    /// The chart that a `file://` dependency names.
    local: Option<Result<(Chart, Metadata)>>,
    /// The entry of `charts/` that meets it.
    vendored: Option<&'a Subchart>,
}

pub(super) fn build(chart: &mut Chart, charts: Charts<'_>) -> Result<()> {
    let Metadata { name, dependencies, .. } = Metadata::read(chart, "")?;
    chart.places.extend(chart.directory.clone().map(|directory| (name.clone(), directory)));
    missing::add_to_directories(chart, "")?;
    if dependencies.is_empty() {
        return Ok(());
    }
    let vendored = subcharts(chart, "")?;
    let lock = lock::versions(chart, &dependencies);
    let mut needs = Vec::new();
    for (index, declared) in dependencies.iter().enumerate() {
        let locked =
            lock.as_ref().ok().and_then(|versions| Some(versions.as_ref()?[index].as_str()));
        needs.push(Need::of(declared, locked, &vendored, chart, charts).map_err(about(declared))?);
    }
    let is_building =
        needs.iter().any(|need| need.vendored.is_none() && !need.declared.repository.is_empty());
    if is_building {
        lock.as_ref().map_err(Diagnostic::clone)?;
        needs.iter_mut().for_each(|need| {
            _ = need
                .vendored
                .take_if(|copy| copy.is_archive() && is_renewed(need.declared, need.locked))
        });
    }
    let mut removed = Vec::new();
    for subchart in
        vendored.iter().filter(|copy| !needs.iter().any(|need| need.vendored == Some(copy)))
    {
        if is_outdated(subchart, &needs, is_building, chart, charts)? {
            chart.files.retain(|path, _| !is_within(path, &subchart.root));
            removed.push(subchart);
        }
    }

    let mut present: Vec<_> =
        vendored.iter().filter(|copy| !removed.contains(copy)).cloned().collect();
    for need in needs {
        let declared = need.declared;
        let place = need.meet(chart, &mut present, charts).map_err(about(declared))?;
        chart
            .places
            .extend(place.map(|place| (format!("{name}/charts/{}", declared.key()), place)));
    }
    for old in removed.iter().filter(|old| !present.iter().any(|new| new.is_same_as(old))) {
        let path = chart.shown(&old.root);
        charts.messages.warn(
            Code::Tool,
            format_args!("{path} is left out: `helm dependency build` would delete it"),
        );
    }
    for declared in &dependencies {
        if present.iter().filter(|subchart| subchart.fits(declared)).count() > 1 {
            let key = declared.key();
            let message = format!(
                "several versions in charts/ fit dependency {key}, and Helm would take any of them"
            );
            return Err(Diagnostic::new(Code::Tool, message)
                .hint("declare a version that only one of them fits"));
        }
    }
    Ok(())
}

/// Whether a build could give another chart than the archive that is there.
fn is_renewed(declared: &Dependency, locked: Option<&str>) -> bool {
    let is_open = !version::is_exact(locked.unwrap_or(&declared.version));
    declared.local_path().is_some() || is_open && !declared.repository.is_empty()
}

/// Whether to remove an undeclared entry of `charts/`. Fails if that cannot be decided safely.
fn is_outdated(
    subchart: &Subchart,
    needs: &[Need<'_>],
    is_building: bool,
    chart: &Chart,
    charts: Charts<'_>,
) -> Result<bool> {
    let namesakes = || needs.iter().filter(|need| need.declared.name == subchart.name);
    let Some(unmet) = namesakes().find(|need| need.vendored.is_none()) else {
        return Ok(subchart.is_archive() && (is_building || namesakes().next().is_some()));
    };
    let Dependency { name, version: range, repository, alias, .. } = unmet.declared;
    if subchart.is_archive() && !repository.is_empty() {
        return Ok(true);
    }
    let (path, version) = (chart.shown(&subchart.root), &subchart.version);
    let problem =
        format!("dependency {name}: {path} has version {version}, but {range} is declared");
    if repository.is_empty() && alias.is_empty() && !is_building {
        charts.messages.warn(Code::Tool, problem);
        return Ok(false);
    }
    Err(Diagnostic::new(Code::Tool, problem)
        .hint("change the declared version, or replace the subchart"))
}

impl<'a> Need<'a> {
    fn of(
        declared: &'a Dependency,
        locked: Option<&'a str>,
        vendored: &'a [Subchart],
        chart: &mut Chart,
        charts: Charts<'_>,
    ) -> Result<Self> {
        if Range::parse(&declared.version).is_none() && !declared.alias.is_empty() {
            refuse!(
                Tool,
                "Helm would ignore its alias: '{}' is not a version or a range",
                declared.version
            );
        }
        let local = declared.local_path().map(|_| load(declared, "", chart, charts));
        // Fall back on `charts/` only if the dependency's directory does not exist.
        if let Some(Err(error)) = &local
            && !is_absent(declared, chart, charts)?
        {
            return Err(error.clone());
        }
        let own_version =
            local.as_ref().and_then(|chart| Some(chart.as_ref().ok()?.1.version.as_str()));
        let pinned =
            locked.filter(|locked| version::is_exact(locked) && !declared.repository.is_empty());
        let pinned = pinned.or(own_version.filter(|own| declared.allows(own)));
        let is_current = |copy: &&Subchart| {
            !copy.is_archive()
                || pinned.is_none_or(|pinned| version::is_same(pinned, &copy.version))
        };
        let fitting = vendored.iter().filter(|copy| copy.fits(declared)).filter(is_current);
        let vendored = fitting.max_by_key(|copy| version::parse(&copy.version));
        Ok(Self { declared, locked, local, vendored })
    }

    /// Adds the dependency, unless it is `present`. Returns its directory in the repository.
    fn meet(
        self,
        chart: &mut Chart,
        present: &mut Vec<Subchart>,
        charts: Charts<'_>,
    ) -> Result<Option<String>> {
        let Self { declared, locked, local, vendored } = self;
        if let Some(vendored) = vendored {
            let path = chart.shown(&vendored.root);
            if let Some(Ok((source, metadata))) = local.filter(|_| vendored.is_archive())
                && !has_same_templates(chart, &vendored.root, &source)
            {
                let source = source.shown("");
                if version::is_same(&metadata.version, &vendored.version) {
                    let message = format!(
                        "{path} is out of date: {source} has the same version, but other files"
                    );
                    return Err(Diagnostic::new(Code::Tool, message).hint(
                        "delete the archive, or run `helm dependency update` and commit it",
                    ));
                }
                charts.messages.warn(
                    Code::Tool,
                    format_args!("{path} is used, since {source} has another version"),
                );
            }
            return Ok(Some(path));
        }
        let wanted = locked.unwrap_or(&declared.version);
        let (mut dependency, metadata) = match local {
            None if declared.repository.is_empty() => return Ok(None),
            None => load(declared, wanted, chart, charts)?,
            Some(loaded) => {
                let (dependency, metadata) = loaded?;
                let Metadata { name, version, .. } = &metadata;
                if *name != declared.name {
                    refuse!(Tool, "{} has the name '{name}'", dependency.shown("Chart.yaml"));
                }
                if !wanted.is_empty()
                    && !Range::parse(wanted).is_some_and(|range| range.allows(version))
                {
                    let (path, how) =
                        (dependency.shown("Chart.yaml"), locked.map_or("declared", |_| "locked"));
                    return Err(Diagnostic::new(
                        Code::Tool,
                        format!("{path} has version {version}, but {wanted} is {how}"),
                    )
                    .hint(
                        "correct the version, and run `helm dependency update` if there is a lock",
                    ));
                }
                (dependency, metadata)
            }
        };
        add_libraries(&mut dependency, &metadata, charts, 1)?;
        let directory = dependency.directory.clone();
        add(chart, dependency, metadata, present);
        Ok(directory)
    }
}

/// Helm does not build a `file://` dependency's own dependencies, and renders it without them.
/// Libraries are added, since they make no object. Any other is an error, unless it is turned off.
fn add_libraries(
    chart: &mut Chart,
    own: &Metadata,
    charts: Charts<'_>,
    depth: usize,
) -> Result<()> {
    if chart.directory.is_none() {
        return Ok(());
    }
    missing::add_to_directories(chart, "")?;
    if depth > MAX_DEPTH {
        refuse!(Tool, "dependencies are nested too deeply");
    }
    let vendored = subcharts(chart, "")?;
    let mut present = vendored.clone();
    let lock = lock::versions(chart, &own.dependencies);
    for (index, declared) in own.dependencies.iter().enumerate() {
        if vendored.iter().any(|subchart| subchart.name == declared.name)
            || present.iter().any(|subchart| subchart.fits(declared))
        {
            continue;
        }
        let locked = lock.as_ref().ok().and_then(Option::as_ref);
        let wanted = locked.map_or(&declared.version, |versions| &versions[index]);
        let loaded = match declared.repository.is_empty() || is_absent(declared, chart, charts)? {
            true => None,
            false => Some(load(declared, wanted, chart, charts).map_err(about(declared))?),
        };
        let (version, values) = match loaded {
            Some((mut library, metadata))
                if metadata.is_library && declared.allows(&metadata.version) =>
            {
                if library.directory.is_none() && !version::is_exact(wanted) {
                    lock.as_ref().map_err(Diagnostic::clone)?;
                }
                add_libraries(&mut library, &metadata, charts, depth + 1)?;
                add(chart, library, metadata, &mut present);
                continue;
            }
            Some((mut other, metadata)) => (metadata.version, other.files.remove("values.yaml")),
            None => (version::within(wanted), None),
        };
        present.push(missing::add_stand_in(chart, "", (&declared.name, &version), values));
    }
    Ok(())
}

/// Whether a `file://` dependency names no chart of the repository.
fn is_absent(declared: &Dependency, parent: &Chart, charts: Charts<'_>) -> Result<bool> {
    let Some(path) = declared.local_path() else { return Ok(false) };
    let directory = parent.directory.as_deref().unwrap_or_default();
    if confine(directory, path).is_err() {
        return Ok(true);
    }
    Ok(match charts.workspace.find_from(directory, path)? {
        Some(found) if found.is_directory => {
            charts.workspace.find_from(&found.path, "Chart.yaml")?.is_none()
        }
        found => found.is_none(),
    })
}

pub(super) fn load(
    declared: &Dependency,
    version: &str,
    parent: &mut Chart,
    charts: Charts<'_>,
) -> Result<(Chart, Metadata)> {
    let source = match declared.local_path() {
        Some(path) => {
            let directory = parent.directory.as_deref().unwrap_or_default();
            let found = charts.workspace.require_from(directory, path)?;
            parent.local_dependencies.push(found.path.clone());
            ChartSource::Local(found)
        }
        None => ChartSource::remote(&declared.repository, &declared.name, version),
    };
    let chart = Chart::load(&source, charts).map_err(|error| match source {
        ChartSource::Local(_) => error.context(&source),
        ChartSource::Remote { .. } => error,
    })?;
    let metadata = Metadata::read(&chart, "")?;
    Ok((chart, metadata))
}

pub(super) fn about(declared: &Dependency) -> impl Fn(Diagnostic) -> Diagnostic {
    move |error| error.context(format_args!("dependency {}", declared.name))
}
