//! Refuses a render that would lack values or arguments that the Application supplied.

use std::collections::BTreeSet;

use super::context::Context;
use super::settings::{Setting, foreign, helm, ytt};
use super::step_list::Steps;
use super::steps::{self, KINDS};
use crate::diagnostics::{Code, Diagnostic, Result};

/// These only choose among what a step would otherwise do, so an ApplicationSet may give them to
/// all of its apps.
const SELECTORS: [Setting; 4] =
    [ytt::BRANCH_NAME, ytt::YTT_STRICT_COMMENTS, helm::HELM_VERSION, helm::HELM_MAJOR_VERSION];
const DATA_VALUES: [Setting; 2] = [ytt::YTT_VALUES, ytt::YTT_VALUES_FILES];
const MAX_LISTED: usize = 10;

/// Whether a step may yet read a setting as a variable.
pub(super) fn may_read_variables(steps: &Steps, context: &Context<'_>) -> bool {
    let mut helm_paths = context.helm.values_files.iter().chain(&context.helm.args);
    steps.iter().any(|listed| listed.step.reads_variables() || listed.has_placeholders)
        || helm_paths.any(|path| path.contains("${"))
}

/// Fails if a setting is neither taken by a step nor among the variables read so far.
pub(super) fn refuse(steps: &Steps, context: &Context<'_>) -> Result<()> {
    let was_read = |name: &str| context.variables_read.borrow().contains(name);
    let mut problems = Vec::new();
    let mut add = |setting: &Setting, why: &str| {
        if !was_read(setting.name) && !was_read(&setting.parameter()) {
            problems.push(format!("{} is unused: {why}", setting.name));
        }
    };
    let overridden = overridden(steps, context);
    let has_helm = steps.count(&steps::helm::KIND) > 0;
    // Plain manifests may get values that an ApplicationSet gives to all of its apps. Beside a
    // chart, values that no template reads were meant for the chart.
    let unread_values = match steps.count(&steps::ytt::KIND) {
        0 => Some("the pipeline has no ytt step"),
        _ if has_helm && !context.has_read_data_values => {
            Some("no ytt template reads data values, and the chart's go in HELM_VALUES")
        }
        _ => None,
    };
    for kind in KINDS.iter() {
        for setting in kind.settings.iter().filter(|setting| setting.is_set(context.app)) {
            let is_among =
                |settings: &[Setting]| settings.iter().any(|other| other.name == setting.name);
            if overridden.contains(setting.name) {
                add(setting, "each step that it could apply to has its own");
            } else if steps.count(kind) == 0 && !is_among(&SELECTORS) {
                add(setting, &format!("the pipeline has no {} step", kind.name));
            } else if let Some(why) = unread_values.filter(|_| is_among(&DATA_VALUES)) {
                add(setting, why);
            }
        }
    }
    if let Some(why) = unread_values {
        let names = context.ytt.data_values.iter().map(|value| &value.setting);
        let unread = names.filter(|name| !was_read(name));
        problems.extend(unread.map(|name| format!("{name:.100} is unused: {why}")));
    }
    for (name, advice) in foreign::find(context.app, has_helm).filter(|(name, _)| !was_read(name)) {
        problems.push(format!("{name:.100} is not a setting here, and nothing reads it: {advice}"));
    }
    if problems.is_empty() {
        return Ok(());
    }
    problems.truncate(MAX_LISTED);
    Err(Diagnostic::new(Code::Setting, problems.join("\n"))
        .hint("remove it from the Application, or use the setting or the plugin that is meant"))
}

/// The settings that lose to the key of every step that they could apply to.
fn overridden(steps: &Steps, context: &Context<'_>) -> BTreeSet<&'static str> {
    let settings = steps
        .iter()
        .flat_map(|listed| listed.step.key_settings(context, steps.count(listed.kind) == 1));
    let (used, ignored): (Vec<_>, Vec<_>) =
        settings.filter(|setting| setting.is_set).partition(|setting| setting.is_used);
    let names = ignored.iter().map(|setting| setting.name);
    names.filter(|name| used.iter().all(|setting| setting.name != *name)).collect()
}
