//! ApplicationSets, expanded as Argo CD's controller expands them with its default settings.

mod generators;
mod git;
mod inputs;
mod listing;
mod overrides;
mod parameters;
mod patch;
mod rows;
mod selector;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde_json::Value as Json;

use self::generators::{Generators, Stop};
use self::parameters::{Parameters, Syntax};
use super::application::{Declaration, subject};
use super::budget::{BYTES_MADE_PER_STEP, Budget, Size, json_bytes};
use super::documents::{any_string, invalid, items, members, text};
use super::shape::{self, Unknown};
use super::{Declarations, names, notice};
use crate::diagnostics::{Result, Severity};

pub use self::inputs::GeneratorInputs;
pub(super) use self::listing::Repositories;

/// Each row's patch can bring other unknown fields.
const MAX_WARNINGS: usize = 1000;
pub(super) const RESOURCES_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

/// What the generators of one set share.
#[derive(Clone, Copy)]
struct Context<'a> {
    set_name: &'a str,
    inputs: &'a GeneratorInputs,
    repositories: &'a Repositories<'a>,
    budget: &'a Arc<Budget>,
    /// Whether a template may call Sprig's `set`, `unset` or a `merge`.
    changes_maps: bool,
}

/// The Applications of `set`. As for the controller, any error means that it gives none.
pub(super) fn expand(
    set: &Json,
    inputs: &GeneratorInputs,
    repositories: &Repositories<'_>,
    budget: &Arc<Budget>,
) -> Declarations {
    let changes_maps = any_string(&set["spec"], &|text| {
        let mut words = text.split(|character: char| !character.is_alphanumeric());
        text.contains("{{")
            && words.any(|word| word.ends_with("set") || word.to_lowercase().contains("merge"))
    });
    let context = Context {
        set_name: text(set, "metadata.name"),
        inputs,
        repositories,
        budget,
        changes_maps,
    };
    let mut notes = Notes::default();
    let (subject, result) = (subject(set), applications(set, context, &mut notes));
    let notice = |severity, message: &String| notice::new(severity, &subject, message);
    let warnings = notes.warnings.iter().map(|message| notice(Severity::Warning, message));
    let skipped = notes.skipped.iter().map(|message| notice(Severity::Skipped, message));
    let mut notices: Vec<_> = warnings.chain(skipped).collect();
    let manifests = result.unwrap_or_else(|error| {
        notices.push(notice::of_error(&subject, error));
        Vec::new()
    });
    let found = manifests.into_iter().map(|manifest| Declaration { manifest, lineage: Vec::new() });
    Declarations { found: found.collect(), notices, budget: budget.clone() }
}

#[derive(Default)]
struct Notes {
    warnings: BTreeSet<String>,
    skipped: Vec<String>,
}

fn applications(set: &Json, context: Context<'_>, notes: &mut Notes) -> Result<Vec<Json>> {
    let spec = &set["spec"];
    if !spec["generators"].is_array() {
        return Err(invalid("it has no spec.generators"));
    }
    let (budget, mut bytes) = (context.budget, 0);
    let syntax = Syntax::of(spec, budget)?;
    let (mut applications, mut names) = (Vec::new(), HashSet::new());
    for (at, generator) in items(&spec["generators"]).iter().enumerate() {
        let place = format!("spec.generators[{at}]");
        let outputs =
            match Generators::new(context, &syntax, &mut notes.warnings).run(generator, &place) {
                Ok(outputs) => outputs,
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Unavailable(reason)) => {
                    notes.skipped.push(reason);
                    continue;
                }
            };
        for (mut template, rows) in outputs {
            let count = applications.len() + rows.len();
            budget.require_room(Size { applications: count, bytes })?;
            patch::fill_gaps(&mut template, &spec["template"]);
            let steps =
                (json_bytes(&template) + text(spec, "templatePatch").len()) / BYTES_MADE_PER_STEP;
            budget.spend(steps)?;
            for parameters in rows {
                let application =
                    application(set, &template, &parameters, &syntax, &mut notes.warnings)?;
                let size = json_bytes(&application);
                bytes += size;
                budget.require_room(Size { applications: count, bytes })?;
                budget.spend(steps + size / BYTES_MADE_PER_STEP)?;
                let name = text(&application, "metadata.name");
                if !names.insert(name.to_owned()) {
                    return Err(invalid(format!("it gives two Applications named {name}")));
                }
                applications.push(application);
            }
        }
    }
    Ok(applications)
}

fn application(
    set: &Json,
    template: &Json,
    parameters: &Parameters,
    syntax: &Syntax,
    warnings: &mut BTreeSet<String>,
) -> Result<Json> {
    let spec = &set["spec"];
    let mut application =
        if template.is_object() { template.clone() } else { serde_json::json!({}) };
    // With no parameters, the controller leaves the template as it is, and adds no finalizer.
    if !parameters.is_empty() {
        syntax.fill_tree(&mut application, parameters, &mut "spec.template".into(), warnings)?;
        let preserves = spec["syncPolicy"]["preserveResourcesOnDeletion"] == true;
        if !preserves && items(&application["metadata"]["finalizers"]).is_empty() {
            application["metadata"]["finalizers"] = [RESOURCES_FINALIZER].into();
        }
    }
    if let Some(patch) = spec["templatePatch"].as_str() {
        let patched =
            syntax.fill(patch, parameters).and_then(|text| patch::apply(&mut application, &text));
        patched.map_err(|error| error.context("spec.templatePatch"))?;
    }
    application["apiVersion"] = "argoproj.io/v1alpha1".into();
    application["kind"] = "Application".into();
    application["metadata"]["namespace"] = set["metadata"]["namespace"].clone();
    if text(&application, "spec.project").is_empty() {
        application["spec"]["project"] = "default".into();
    }
    let unknown = shape::conform(&mut application, "Application", "", Unknown::Drop)?;
    let unknown = unknown.iter().take(MAX_WARNINGS.saturating_sub(warnings.len()));
    warnings
        .extend(unknown.map(|path| format!("spec.templatePatch: {}", shape::unknown_field(path))));
    check_metadata(&application["metadata"])?;
    if template["spec"].get("destination").is_some() {
        check_destination(&application)?;
    }
    Ok(application)
}

/// The controller neither creates nor updates an Application whose cluster is unclear.
fn check_destination(application: &Json) -> Result<()> {
    let is_set = |key| !text(&application["spec"]["destination"], key).is_empty();
    let problem = match ["server", "name"].map(is_set) {
        [false, false] => "neither a server nor a name",
        [true, true] => "both a server and a name",
        _ => return Ok(()),
    };
    let name = text(application, "metadata.name");
    Err(invalid(format!("the destination of Application {name} has {problem}"))
        .hint("a templatePatch is merged with the template, and a key without a value deletes"))
}

/// Refuses what the API server would.
fn check_metadata(metadata: &Json) -> Result<()> {
    let name = text(metadata, "name");
    if !names::is_object_name(name) {
        let error = invalid(format!("\"{name}\" is not a valid name for an Application"));
        return Err(error.hint(match name.contains("{{") {
            true => "there is no such parameter, or goTemplate: true is missing",
            false => "a name has only lower-case letters, digits, - and .; try normalize",
        }));
    }
    for (key, value) in members(&metadata["labels"]) {
        if !names::is_label_key(key) || !value.as_str().is_some_and(names::is_label_value) {
            return Err(invalid(format!(
                "Application {name}: {key}: {value} is not a valid label"
            )));
        }
    }
    match members(&metadata["annotations"])
        .find(|(key, _)| !names::is_label_key(&key.to_lowercase()))
    {
        Some((key, _)) => {
            Err(invalid(format!("Application {name}: {key} is not a valid annotation key")))
        }
        None => Ok(()),
    }
}
