//! Runs a generator, and the generators within it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::inputs::{Cluster, LIVE};
use super::overrides::Overrides;
use super::parameters::{Parameters, Syntax, flatten, structured};
use super::rows::Rows;
use super::selector::Selector;
use super::{Context, git};
use crate::argocd::fleet::budget::{BYTES_MADE_PER_STEP, json_bytes};
use crate::argocd::fleet::documents::{self, any_string, invalid, items, members, text};
use crate::argocd::fleet::go_template::{self, Map, Value, list, map, string, unshared_map_bytes};
use crate::argocd::fleet::names::normalize;
use crate::argocd::fleet::notice::NO_CLUSTERS;
use crate::argocd::fleet::shape::{self, Unknown};
use crate::diagnostics::Diagnostic;

const IN_CLUSTER: &str = "https://kubernetes.default.svc";
/// A matrix or a merge may hold another, which may not hold a third.
const MAX_NESTING: usize = 2;

/// Why a generator gave no parameters.
pub(super) enum Stop {
    Failed(Diagnostic),
    /// It needs a service or a repository that we do not have.
    Unavailable(String),
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Failed(error)
    }
}

type Result<T> = std::result::Result<T, Stop>;

pub(super) struct Generators<'a> {
    context: Context<'a>,
    syntax: &'a Syntax,
    warnings: &'a mut BTreeSet<String>,
    held: Rows<'a>,
    nesting: usize,
    /// Whether a merge generator is being run. It changes maps in place.
    is_merging: bool,
    /// What each git generator gave. A matrix runs its second generator once for each row.
    from_git: HashMap<String, Vec<Parameters>>,
}

impl<'a> Generators<'a> {
    pub fn new(
        context: Context<'a>,
        syntax: &'a Syntax,
        warnings: &'a mut BTreeSet<String>,
    ) -> Self {
        let held = Rows::new(context.budget);
        Self {
            context,
            syntax,
            warnings,
            held,
            nesting: 0,
            is_merging: false,
            from_git: HashMap::new(),
        }
    }

    /// For each kind of generator in the entry, its own template and its parameters.
    pub fn run(&mut self, entry: &Json, place: &str) -> Result<Vec<(Json, Vec<Parameters>)>> {
        self.run_with(entry, place, &Parameters::default())
    }

    /// `outer` is a row of a matrix's first generator, if this is the second.
    fn run_with(
        &mut self,
        entry: &Json,
        place: &str,
        outer: &Parameters,
    ) -> Result<Vec<(Json, Vec<Parameters>)>> {
        self.held.budget.spend(json_bytes(entry) / BYTES_MADE_PER_STEP)?;
        let mut entry = entry.clone();
        let unknown = shape::conform(&mut entry, "generator", place, Unknown::Drop)?;
        self.warnings.extend(unknown.iter().map(|path| shape::unknown_field(path)));
        let selector = Selector::read(&entry["selector"]).map_err(|error| error.context(place))?;
        let mut outputs = Vec::new();
        for (kind, settings) in members(&entry).filter(|(key, _)| *key != "selector") {
            let (mut settings, mut place) = (settings.clone(), format!("{place}.{kind}"));
            let template = settings["template"].take();
            if !outer.is_empty() {
                let values = take_values(&mut settings, String::new());
                self.syntax.fill_tree(&mut settings, outer, &mut place, self.warnings)?;
                for (pointer, values) in values {
                    if let Some(Json::Object(generator)) = settings.pointer_mut(&pointer) {
                        generator.insert("values".into(), values);
                    }
                }
                self.held.budget.spend(json_bytes(&settings) / BYTES_MADE_PER_STEP)?;
            }
            let mut rows = Vec::new();
            for row in self.generate(kind, &settings, &place)? {
                match selector.is_empty() || selector.matches(&flatten(&row, self.held.budget)?) {
                    true => rows.push(row),
                    false => self.held.discard(row),
                }
            }
            outputs.push((template, rows));
        }
        if outputs.is_empty() {
            let kinds = format!("list, git, clusters, matrix, merge, {}", LIVE.join(", "));
            return Err(invalid(format!("{place} has no generator"))
                .hint(format_args!("the kinds are {kinds}"))
                .into());
        }
        Ok(outputs)
    }

    fn generate(&mut self, kind: &str, settings: &Json, place: &str) -> Result<Vec<Parameters>> {
        let rows = match kind {
            "matrix" | "merge" if self.nesting == MAX_NESTING => {
                Err(invalid("generators are nested too deeply"))
            }
            "matrix" => return self.matrix(settings, place),
            "merge" => {
                let was_merging = std::mem::replace(&mut self.is_merging, true);
                let rows = self.merge(settings, place);
                self.is_merging = was_merging;
                return rows;
            }
            "list" => self.list(settings),
            "clusters" => self.clusters(settings),
            "git" => match self.from_git.get(&settings.to_string()) {
                Some(rows) => self.held.budget.spend(rows.len()).map(|()| rows.clone()),
                None => {
                    self.held.hold(json_bytes(settings))?;
                    let [url, revision] = ["repoURL", "revision"].map(|key| text(settings, key));
                    let repository = self.context.repositories.get(url, revision);
                    let repository =
                        repository.map_err(|why| Stop::Unavailable(format!("{place}: {why}")))?;
                    let rows = git::generate(
                        settings,
                        &repository,
                        self.syntax,
                        &mut self.held,
                        self.warnings,
                    );
                    rows.inspect(|rows| {
                        _ = self.from_git.insert(settings.to_string(), rows.clone())
                    })
                }
            },
            _ => {
                let reason = format!(
                    "{place} needs a live service; --generator-parameters can stand in for it"
                );
                let key = (self.context.set_name.to_owned(), kind.to_owned());
                let answers =
                    self.context.inputs.live.get(&key).ok_or(Stop::Unavailable(reason))?;
                self.live(kind, settings, answers)
            }
        };
        Ok(rows.map_err(|error| error.context(place))?)
    }

    fn list(&mut self, settings: &Json) -> crate::diagnostics::Result<Vec<Parameters>> {
        let mut rows = Vec::new();
        for (at, element) in items(&settings["elements"]).iter().enumerate() {
            let is_text = |(key, value): &(&String, &Json)| match value {
                Json::Object(values) if *key == "values" => values.values().all(Json::is_string),
                _ => value.is_string() && *key != "values",
            };
            let mistyped = members(element)
                .find(|member| matches!(self.syntax, Syntax::Flat) && !is_text(member));
            if let Some((key, _)) = mistyped {
                let error = invalid(format!(
                    "elements[{at}].{key}: without goTemplate, every value must be a string"
                ));
                return Err(error.hint("put it in quotes, or set goTemplate: true"));
            }
            let row = self.syntax.parameters(element, self.held.budget)?;
            self.held.push(&mut rows, row.into())?;
        }
        let more = documents::first("elementsYaml", text(settings, "elementsYaml").as_bytes())?;
        let mut all = items(&settings["elements"]).iter().chain(items(&more));
        if !(more.is_array() || more.is_null())
            || !all.all(|element| element.is_object() || element.is_null())
        {
            return Err(invalid("the elements must be a list of maps"));
        }
        for element in items(&more) {
            self.held.push(&mut rows, structured(element).into())?;
        }
        Ok(rows)
    }

    fn clusters(&mut self, settings: &Json) -> crate::diagnostics::Result<Vec<Parameters>> {
        let selector = Selector::read_for_labels(&settings["selector"])?;
        if self.context.inputs.clusters.is_none() {
            self.warnings.insert(NO_CLUSTERS.into());
        }
        let row = |name: &str, cluster: &Cluster, has_secret: bool| {
            let fields = [
                ("name", name),
                ("nameNormalized", &normalize(name)),
                ("server", &cluster.server),
                ("project", &cluster.project),
            ];
            let mut row: Map = fields.map(|(key, value)| (key.into(), string(value))).into();
            if has_secret && matches!(self.syntax, Syntax::Go(_)) {
                row.insert("metadata".into(), map::<&str>([]));
            }
            for (path, strings) in [
                ("metadata.labels", &cluster.labels),
                ("metadata.annotations", &cluster.annotations),
            ] {
                self.syntax.add_strings(
                    &mut row,
                    path,
                    strings.iter().map(|(key, value)| (key, value.clone())),
                );
            }
            self.syntax.with_values(row, &settings["values"])
        };
        let mut selected = self.context.inputs.candidates(&selector);
        self.held.budget.spend(selected.len())?;
        selected.retain(|(_, cluster)| selector.matches(&cluster.labels));
        let mut rows = Vec::new();
        for (name, cluster) in &selected {
            self.held.push(&mut rows, row(name, cluster, true)?)?;
        }
        if selector.is_empty() && !selected.iter().any(|(_, cluster)| cluster.server == IN_CLUSTER)
        {
            let cluster = Cluster { server: IN_CLUSTER.into(), ..Cluster::default() };
            self.held.push(&mut rows, row("in-cluster", &cluster, false)?)?;
        }
        if settings["flatList"] == true {
            rows = vec![Arc::new(
                [("clusters".into(), list(rows.into_iter().map(Value::Map)))].into(),
            )];
        }
        Ok(rows)
    }

    /// The rows of a generator that asks a live service, from what the user says it would answer.
    fn live(
        &mut self,
        kind: &str,
        settings: &Json,
        answers: &[Json],
    ) -> crate::diagnostics::Result<Vec<Parameters>> {
        let mut rows = Vec::new();
        for answer in answers {
            let mut row = self.syntax.parameters(answer, self.held.budget)?;
            if kind == "plugin" {
                row.extend(structured(
                    &json!({"generator": {"input": {"parameters": settings["input"]["parameters"]}}}),
                ));
            }
            self.held.push(&mut rows, self.syntax.with_values(row, &settings["values"])?)?;
        }
        Ok(rows)
    }

    fn child(
        &mut self,
        parent: &Json,
        at: usize,
        place: &str,
        outer: &Parameters,
    ) -> Result<Vec<Parameters>> {
        let place = format!("{place}.generators[{at}]");
        self.nesting += 1;
        let outputs = self.run_with(&parent["generators"][at], &place, outer);
        self.nesting -= 1;
        let Ok([(template, rows)]) = <[_; 1]>::try_from(outputs?) else {
            return Err(invalid(format!("{place} has more than one generator")).into());
        };
        if !template.is_null() {
            self.warnings
                .insert(format!("{place}: Argo CD ignores the template of a nested generator"));
        }
        Ok(rows)
    }

    fn matrix(&mut self, settings: &Json, place: &str) -> Result<Vec<Parameters>> {
        if items(&settings["generators"]).len() != 2 {
            return Err(invalid("it takes exactly two generators").context(place).into());
        }
        let is_templated = any_string(&settings["generators"][1], &|text| text.contains("{{"));
        let (mut rows, mut seconds, mut can_reuse) = (Vec::new(), Vec::new(), false);
        for first in self.child(settings, 0, place, &Parameters::default())? {
            // With no parameters the generator is not filled, which also leaves its nulls in.
            if !can_reuse || first.is_empty() {
                seconds = self.child(settings, 1, place, &first)?;
                can_reuse = !is_templated && !first.is_empty();
            }
            for second in &seconds {
                let row = self.combined(&first, second).map_err(|error| error.context(place))?;
                self.held.push(&mut rows, row)?;
            }
        }
        Ok(rows)
    }

    fn combined(
        &self,
        first: &Parameters,
        second: &Parameters,
    ) -> crate::diagnostics::Result<Parameters> {
        if let Syntax::Go(go) = self.syntax {
            // The controller makes the second row anew, so a change to it shows in no other.
            let copy =
                (self.context.changes_maps || self.is_merging).then(|| go.maps().copied(second));
            return Ok(go.maps().merged(copy.as_ref().unwrap_or(second), first));
        }
        let mut row = Map::new();
        for (key, value) in first.iter().chain(second.iter()) {
            let value = match value {
                Value::String(_) => value.clone(),
                other => string(go_template::text(other)),
            };
            if row.insert(key.clone(), value.clone()).is_some_and(|other| other != value) {
                return Err(invalid(format!(
                    "both generators give {key}, with different values; a git generator can set pathParamPrefix"
                )));
            }
        }
        Ok(row.into())
    }

    /// The rows of the first generator, each overridden by the later rows with the same keys.
    fn merge(&mut self, settings: &Json, place: &str) -> Result<Vec<Parameters>> {
        let (count, keys) = (items(&settings["generators"]).len(), items(&settings["mergeKeys"]));
        if count < 2 || keys.is_empty() {
            return Err(
                invalid(format!("{place} needs mergeKeys, and at least two generators")).into()
            );
        }
        let identity = |row: &Parameters| {
            let value = |key| (key, row.get(key).map_or(Json::Null, go_template::to_json));
            Json::from_iter(keys.iter().filter_map(Json::as_str).map(value)).to_string()
        };
        let mut merged: Vec<(String, Parameters)> = Vec::new();
        for at in 0..count {
            let rows = self.child(settings, at, place, &Parameters::default())?;
            let mut by_identity = HashMap::new();
            for row in &rows {
                let key = identity(row);
                self.held.hold(2 * key.len())?;
                if by_identity.insert(key, row).is_some() {
                    let message =
                        format!("{place}.generators[{at}] gives {} more than once", identity(row));
                    return Err(invalid(message)
                        .hint("with goTemplate, a merge key cannot be a nested one")
                        .into());
                }
            }
            if at == 0 {
                merged = rows.iter().map(|row| (identity(row), row.clone())).collect();
                continue;
            }
            self.held.budget.spend(merged.len())?;
            let mut overrides = Overrides::default();
            for (identity, row) in &merged {
                by_identity.get(identity).inspect(|later| {
                    overrides.add(row, later, matches!(self.syntax, Syntax::Go(_)))
                });
            }
            if overrides.are_ambiguous {
                self.warnings.insert(format!(
                    "{place}: rows of a matrix share a map, and are given different overrides for it; Argo CD applies one of them to all, at random"
                ));
            }
            for (identity, row) in &mut merged {
                if overrides.change_shared_maps || by_identity.contains_key(identity) {
                    self.held.budget.spend(row.len())?;
                    let changed = overrides.apply(row, self.syntax);
                    let earlier = std::mem::replace(row, changed);
                    self.held.hold(unshared_map_bytes(row))?;
                    self.held.discard(earlier);
                }
            }
        }
        Ok(merged.into_iter().map(|(_, row)| row).collect())
    }
}

/// Removes the `values` of a generator and of those within it, each with its generator's JSON
/// pointer. They are filled later, from that generator's own parameters.
fn take_values(settings: &mut Json, pointer: String) -> Vec<(String, Json)> {
    let mut taken = Vec::new();
    let children = settings.get_mut("generators").and_then(Json::as_array_mut);
    for (index, child) in children.into_iter().flatten().enumerate() {
        for (kind, settings) in child.as_object_mut().into_iter().flatten() {
            taken.extend(take_values(settings, format!("{pointer}/generators/{index}/{kind}")));
        }
    }
    let values = settings.as_object_mut().and_then(|settings| settings.remove("values"));
    taken.extend(values.map(|values| (pointer, values)));
    taken
}
