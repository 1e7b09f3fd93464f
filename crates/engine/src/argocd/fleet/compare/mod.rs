//! What changes between two renders of an Application, object by object.

mod alignment;
mod generated;
mod hooks;
mod hunks;
mod ignored;
mod jq;
mod listing;
mod mask;
mod matching;
mod objects;
mod pruning;
mod scopes;

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value as Json;

use self::hunks::Hunks;
use self::ignored::IgnoreRules;
use self::mask::Mask;
use self::matching::Match;
use self::objects::Identity;
pub use self::objects::Objects;
pub use self::pruning::{Deleted, Destination, Fate, Pruning, cascades};
pub use self::scopes::Scopes;
use super::Application;
use super::documents::text;
use crate::argocd::settings::{ArgoCdSettings, DiffSettings};
use crate::diagnostics::{Code, Diagnostic, Severity};
use crate::secrets::SharedSecrets;

const COVERED_HEADING: &str = "covered by ignoreDifferences";

/// One object that differs. It holds no Secret's value, and none from a secret store.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceChange {
    pub api_version: String,
    pub kind: String,
    /// As the manifest has it, unless the Application's destination changes too.
    pub namespace: String,
    pub name: String,
    pub status: Change,
    /// The hunks of a unified diff, each headed by its place in the object.
    pub diff: String,
    pub added_lines: usize,
    pub removed_lines: usize,
    /// Whether Argo CD would delete it from the cluster.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pruned: bool,
    /// What Argo CD would do, in words, unless it would just apply the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
}

/// How an object differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Changed,
    Removed,
}

#[derive(Default)]
pub struct Differences {
    /// The Application itself if it differs, then its objects that do, by kind, group, namespace and name.
    pub resources: Vec<ResourceChange>,
    pub warnings: Vec<Diagnostic>,
    /// How many changed lines `--ignore` left out.
    pub ignored_lines: usize,
}

/// An Application or a set at both revisions, and what it takes to compare them.
pub struct AppComparison<'a> {
    pub pair: [Option<&'a Application>; 2],
    pub objects: [&'a Objects; 2],
    pub settings: &'a DiffSettings,
    pub argocd: [&'a ArgoCdSettings; 2],
    pub destinations: [Destination; 2],
    /// What becomes of the Application, if it is removed.
    pub removal: Option<Fate>,
    /// What a removed Application that stays in the cluster goes on to sync.
    pub left_running: Option<&'a Objects>,
    /// Secrets that an app of apps may have passed to it.
    pub inherited: &'a SharedSecrets,
    /// The objects of the apps to which it may pass secrets.
    pub descendants: &'a Objects,
    pub fleet_scopes: &'a dyn Fn() -> Arc<Scopes>,
}

impl<'a> AppComparison<'a> {
    pub fn differences(&self) -> Differences {
        let Some(application) = self.pair[1].or(self.pair[0]) else {
            return Differences::default();
        };
        let differing = self.differing(self.objects[1]);
        let pruning = self.rules(application).among(&differing, self.objects[1]);
        let annotations = self.argocd.iter().flat_map(|argocd| &argocd.sensitive_annotations);
        let renders = self.objects.into_iter().chain([self.descendants]);
        let mut writer = Writer {
            settings: self.settings,
            mask: Mask::new(renders, self.inherited, annotations.cloned().collect()),
            rules: IgnoreRules::new(application, self.argocd[1]),
            differences: Differences::default(),
        };

        let manifests = self.pair.map(|side| side.map(Application::manifest));
        if manifests[0] != manifests[1]
            && let Some(change) = writer.add(manifests, None)
        {
            let stays = self.removal.as_ref().filter(|fate| !fate.is_deleted());
            change.outcome = stays.map(|fate| fate.words.clone());
            if pruning.changes_cluster() == Some(true) {
                change.outcome =
                    Some("its objects would also stay in the cluster that it leaves".into());
            }
        }
        let dropped = self.dropped_while_running(application);
        let [old_namespace, new_namespace] = self.namespaces();
        for Match { identity, objects, has_unknown_scope } in &differing {
            let objects = objects.each_ref().map(Option::as_ref);
            let namespace = writer.mask.label(&identity.namespace);
            let Some(change) = writer.add(objects, Some(identity)) else { continue };
            if old_namespace != new_namespace {
                change.namespace = namespace;
            }
            let rules = dropped.as_ref().filter(|(_, dropped)| dropped.contains(identity));
            let rules = rules.map_or(&pruning, |(rules, _)| rules);
            let fate = match objects {
                [old, Some(new)] => rules.surprise(old, new, &identity.namespace),
                [old, None] => old.map(|old| rules.fate(old, &identity.namespace)),
            };
            let fate = fate.map(|fate| match *has_unknown_scope && fate.is_deleted() {
                true => Fate::new(
                    Deleted::Perhaps,
                    "may be pruned: no CRD in the fleet says whether its kind is namespaced",
                ),
                false => fate,
            });
            change.pruned = fate.as_ref().is_some_and(Fate::is_deleted);
            change.outcome = fate.map(|fate| fate.words);
        }
        writer.finish(self.objects[1])
    }

    /// The rules that hold for the objects that the Application no longer has.
    pub fn pruning(&self) -> Option<Pruning<'a>> {
        let rules = self.rules(self.pair[1].or(self.pair[0])?);
        Some(rules.among(&self.differing(self.objects[1]), self.objects[1]))
    }

    fn rules(&self, application: &'a Application) -> Pruning<'a> {
        let removal = self.removal.as_ref().map(|fate| fate.deleted);
        Pruning::new(application, removal, self.argocd, self.destinations.clone())
    }

    /// What a removed Application prunes by itself, and by which rules.
    fn dropped_while_running(
        &self,
        application: &'a Application,
    ) -> Option<(Pruning<'a>, HashSet<Identity>)> {
        let left = self.left_running?;
        let differing = self.differing(left);
        let rules = Pruning::new(application, None, self.argocd, self.destinations.clone());
        let rules = rules.among(&differing, left);
        let dropped = differing.into_iter().filter(|object| object.objects[1].is_none());
        Some((rules, dropped.map(|object| object.identity).collect()))
    }

    fn differing(&self, head: &Objects) -> Vec<Match> {
        matching::differing([self.objects[0], head], self.namespaces(), self.fleet_scopes)
    }

    fn namespaces(&self) -> [&str; 2] {
        let [old, new] = self.pair;
        [old.or(new), new.or(old)]
            .map(|side| side.map_or("", |side| side.text("spec.destination.namespace")))
    }
}

/// Turns pairs of objects into hunks.
struct Writer<'a> {
    settings: &'a DiffSettings,
    mask: Mask,
    rules: IgnoreRules<'a>,
    differences: Differences,
}

impl Writer<'_> {
    /// None if `--ignore` leaves nothing of a change. The Application itself has no `identity`.
    fn add(
        &mut self,
        objects: [Option<&Json>; 2],
        identity: Option<&Identity>,
    ) -> Option<&mut ResourceChange> {
        let (status, shown) = match objects {
            [None, new] => (Change::Added, new?),
            [old, None] => (Change::Removed, old?),
            [_, new] => (Change::Changed, new?),
        };
        let (mut hidden, mut covered) = (self.mask.hide(objects), None);
        if let (Some(identity), Change::Changed) = (identity, status) {
            let mut rest = hidden.map(Option::unwrap_or_default);
            covered = self.rules.split(identity, &mut rest);
            hidden = rest.map(Some);
        }
        let [old, new] = hidden.map(|object| object.map(listing::of).unwrap_or_default());
        let mut hunks = Hunks::default();
        hunks.add(&old, &new, None, self.settings);
        match &covered {
            Some([old, new]) => hunks.add(old, new, Some(COVERED_HEADING), self.settings),
            None if old == new => hunks.text = "@@ a secret value changed @@\n".into(),
            None => {}
        }
        self.differences.ignored_lines += hunks.ignored_lines;
        // A change of hook can prune the object, which no pattern may hide.
        let roles = objects.map(|object| object.map(hooks::Role::of));
        if hunks.text.is_empty() && hunks.ignored_lines > 0 && roles[0] == roles[1] {
            return None;
        }
        let field = |path| self.mask.label(text(shown, path));
        let has_name = !shown["metadata"]["name"].is_null();
        self.differences.resources.push(ResourceChange {
            api_version: field("apiVersion"),
            kind: field("kind"),
            namespace: field("metadata.namespace"),
            name: field(if has_name { "metadata.name" } else { "metadata.generateName" }),
            status,
            diff: hunks.text,
            added_lines: hunks.added_lines,
            removed_lines: hunks.removed_lines,
            pruned: false,
            outcome: None,
        });
        self.differences.resources.last_mut()
    }

    fn finish(mut self, head: &Objects) -> Differences {
        if self.differences.resources.is_empty() {
            return self.differences;
        }
        let warning = |text: &String| Diagnostic::warning(Code::Setting, self.mask.redact(text));
        self.differences.warnings.extend(self.rules.warnings.iter().map(warning));
        let generated = head.with_generated_values().join(", ");
        if !generated.is_empty() {
            let text = format!(
                "values that are generated on each render are not compared, in {generated}"
            );
            self.differences.warnings.push(warning(&text).with_severity(Severity::Note));
        }
        self.differences
    }
}
