//! One render for a preview, and what it sends back from the worker.

use std::sync::LazyLock;
use std::time::Instant;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use ytt_cmp_engine::fleet::Inputs;
use ytt_cmp_engine::pipeline::{DryRun, Entry, Error, Event, Renderer, Repository, Steps};

use crate::settings;

/// The variable that carries [`Wants`] to the worker. Templates cannot see it.
pub(crate) const WANTS_VARIABLE: &str = "YTT_CMP_PREVIEW";

/// No Application or ApplicationSet can be written without this key.
static NAMES_A_REPOSITORY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i-u)repoURL").expect("it is valid"));

/// What the caller wants of a render, beside its objects.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Wants {
    /// Stop short of running a tool or reading a secret store.
    pub is_dry_run: bool,
    pub yaml: bool,
    pub explanation: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Rendered {
    pub error: Option<String>,
    /// The error is not the app's: its files are not at hand, or its worker failed.
    pub is_inconclusive: bool,
    /// A dry run of an app that needs a tool. It has no objects, and no error.
    pub is_unfinished: bool,
    /// Sent after the rest, so that it is not escaped twice.
    #[serde(skip)]
    pub json: Vec<String>,
    pub secret_values: Vec<Vec<u8>>,
    pub yaml: String,
    /// Lines for standard error.
    pub messages: Vec<String>,
    /// Those of `messages` that are sure to quote no value.
    pub warnings: Vec<String>,
    /// None if they are not known, as for a stock plugin's commands.
    pub inputs: Option<Inputs>,
    /// For a render without objects, whether they might have included an Application.
    pub may_make_applications: bool,
}

/// An app, with a plugin's steps.
pub(crate) struct AppWithSteps<'a> {
    pub repository: &'a dyn Repository,
    pub path: &'a str,
    pub env: &'a [(String, String)],
    pub steps_file: &'a str,
    pub steps: &'a str,
    pub declared_parameters: &'a [String],
    pub deadline: Option<Instant>,
}

/// `watch` sees each event as it happens.
pub(crate) fn render(
    renderer: &Renderer,
    app: &AppWithSteps<'_>,
    wants: Wants,
    watch: &mut dyn FnMut(Event<'_>),
) -> Rendered {
    let mut rendered = Rendered::default();
    let (result, inputs) = Inputs::record(app.repository, |repository| {
        let steps = Steps::parse(app.steps_file, app.steps)?;
        let mut request = settings::request(app.env, app.path, &steps, app.declared_parameters)?;
        (request.explain, request.deadline) = (wants.explanation, app.deadline);
        let mut observe = |event: Event<'_>| {
            watch(event);
            rendered.warnings.extend(describe(event, false).filter(|_| event.is_warning()));
            rendered.messages.extend(describe(event, wants.explanation));
        };
        Ok::<_, Error>(match wants.is_dry_run {
            true => renderer.dry_run(repository, &request, &mut observe)?,
            false => DryRun::Rendered(renderer.render(repository, &request, &mut observe)?.into()),
        })
    });
    let mut has_all_inputs = true;
    match result {
        Ok(DryRun::Rendered(manifests)) => {
            match wants.yaml.then(|| manifests.to_yaml()).transpose() {
                Ok(yaml) => {
                    rendered.yaml = String::from_utf8_lossy(&yaml.unwrap_or_default()).into()
                }
                Err(error) => rendered.error = Some(error.to_string()),
            }
            rendered.secret_values = manifests.secret_values().map(<[u8]>::to_vec).collect();
            rendered.json = manifests.into_json();
        }
        Ok(unfinished) => {
            rendered.is_unfinished = true;
            has_all_inputs = matches!(unfinished, DryRun::AllInputsRead);
        }
        Err(error) => rendered.error = Some(error.to_string()),
    }
    if rendered.is_unfinished || rendered.error.is_some() {
        let mut settings = app.env.iter().map(|(_, value)| &**value).chain([app.steps]);
        let mut files = inputs
            .files()
            .filter(|path| !matches!(app.repository.entry(path), Ok(Some(Entry::Link(_)))));
        // A file that cannot be read might say anything.
        let may_name_one = |path| {
            app.repository
                .read(path)
                .ok()
                .is_none_or(|content| NAMES_A_REPOSITORY.is_match(&content))
        };
        rendered.may_make_applications = settings
            .any(|it| NAMES_A_REPOSITORY.is_match(it.as_bytes()))
            || files.any(may_name_one);
    }
    rendered.inputs = has_all_inputs.then_some(inputs);
    rendered
}

fn describe(event: Event<'_>, explains: bool) -> Option<String> {
    Some(match event {
        Event::Message(text) => text.to_owned(),
        _ if !explains => return None,
        Event::StepStarted { number, kind } => format!("step {number} ({kind})"),
        Event::StepFinished { elapsed, .. } => format!("  took {elapsed:.1?}"),
        Event::FileRead { path } => format!("  read {path}"),
        Event::ValueSet { key, source } => format!("  {key} is from {source}"),
        _ => return None,
    })
}
