//! What a change does to an app's objects, where that depends on the rest of the fleet.

use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use serde_json::Value as Json;

use super::app::Pair;
use crate::argocd::fleet::{
    AppComparison, Application, Deleted, Differences, Fate, Fleet, MemberName, Objects, Pruning,
    Scopes, SharedSecrets, cascades, possible_sources,
};
use crate::argocd::preview::{Preview, RepoState, Runner};
use crate::diagnostics::{Code, Diagnostic, Message, Result, Severity};

static NO_OBJECTS: LazyLock<Objects> = LazyLock::new(Objects::default);

pub(super) struct Effects<'a> {
    preview: &'a Preview,
    states: [&'a RepoState<'a>; 2],
    fleets: [&'a Fleet; 2],
    /// Secrets that an app of apps may have passed to any other.
    secrets: SharedSecrets,
    tree: OnceLock<FamilyTree<'a>>,
    scopes: OnceLock<Arc<Scopes>>,
    /// What becomes of each removed child of an app of apps, by the parent's name at the base.
    children: Mutex<HashMap<MemberName, Arc<ChildFates>>>,
}

/// Each of its maps is there for the base and for the head, and holds sets too.
#[derive(Default)]
struct FamilyTree<'a> {
    pairs: [HashMap<MemberName, Pair<'a>>; 2],
    made: [HashMap<MemberName, Vec<&'a Application>>; 2],
}

#[derive(Default)]
struct ChildFates {
    fates: HashMap<MemberName, Fate>,
    /// A pruned set's Applications are kept.
    orphans: bool,
}

impl<'a> Effects<'a> {
    pub fn new(
        preview: &'a Preview,
        states: [&'a RepoState<'a>; 2],
        fleets: [&'a Fleet; 2],
        secrets: SharedSecrets,
    ) -> Self {
        let (tree, scopes, children) = Default::default();
        Self { preview, states, fleets, secrets, tree, scopes, children }
    }

    /// If the manifests of `pair` differ, `objects` must not be those of an unfinished dry run: a
    /// new destination moves them, and their Secrets say what to hide in the manifests.
    pub fn of_application(
        &self,
        pair: Pair<'_>,
        objects: [&Objects; 2],
        runner: &Runner<'_>,
    ) -> Differences {
        let mut differences = Differences::default();
        if !has_same_manifest(pair) || objects[0] != objects[1] {
            let removal = self.removal(pair, runner);
            let stays = removal.as_ref().is_some_and(|fate| fate.deleted == Deleted::Never);
            let left_running =
                pair[0].filter(|_| stays).and_then(|old| whole_render(self.states[1], old, runner));
            let left_running = left_running.as_ref();
            let descendants = self.descendants(pair, runner);
            differences = self.with_comparison(pair, objects, |comparison| {
                AppComparison { removal, left_running, descendants: &descendants, ..comparison }
                    .differences()
            });
        }
        if let [Some(old), Some(new)] = pair {
            let warning = self.warning_about_maker(old, new);
            differences
                .warnings
                .extend(warning.map(|text| Diagnostic::warning(Code::Setting, text)));
        }
        differences
    }

    /// The sets in files whose change none of their Applications shows.
    pub fn of_sets(&self) -> Result<Vec<(&'a Application, Differences)>> {
        let [base, head] = self.fleets;
        let mut changed = Vec::new();
        for pair in Fleet::pair_as_declared(&base.sets, &head.sets) {
            if let [Some(old), Some(new)] = pair
                && !has_same_manifest(pair)
                && head.maker_of(new).is_none()
                && !self.shows_in_applications(old, new)
            {
                changed.push((new, pair));
            }
        }
        self.preview.renders.each("comparing", &changed, |(set, pair), runner| {
            let descendants = self.descendants(*pair, runner);
            let differences = self.with_comparison(*pair, [&NO_OBJECTS; 2], |comparison| {
                AppComparison { descendants: &descendants, ..comparison }.differences()
            });
            (*set, differences)
        })
    }

    fn shows_in_applications(&self, old: &Application, new: &Application) -> bool {
        let [before, after] = [old, new].map(|set| {
            let mut manifest = set.manifest().clone();
            if let Some(spec) = manifest.get_mut("spec").and_then(Json::as_object_mut) {
                spec.retain(|key, _| {
                    !["generators", "template", "templatePatch"].contains(&&**key)
                });
            }
            manifest
        });
        let [made_before, made_after] = [(0, old), (1, new)]
            .map(|(side, set)| self.made_by(side, set).iter().map(|made| made.manifest()));
        before == after && new.set_may("update") && !made_before.eq(made_after)
    }

    fn with_comparison<R>(
        &self,
        pair: Pair<'_>,
        objects: [&Objects; 2],
        work: impl FnOnce(AppComparison<'_>) -> R,
    ) -> R {
        let [old, new] = pair;
        // One fleet's names for both, so that a cluster's new address is no move.
        let destination = |side: Option<&Application>| {
            side.map(|application| {
                self.fleets[usize::from(new.is_some())].destination_of(application)
            })
        };
        let destinations =
            [old.or(new), new.or(old)].map(|side| destination(side).unwrap_or_default());
        work(AppComparison {
            pair,
            objects,
            settings: &self.preview.settings.diff,
            argocd: self.states.map(|state| &state.argocd),
            destinations,
            removal: None,
            left_running: None,
            inherited: &self.secrets,
            descendants: &NO_OBJECTS,
            fleet_scopes: &|| self.scopes.get_or_init(|| self.read_scopes().into()).clone(),
        })
    }

    /// Renders every app of the head, since any of them may install a CRD.
    fn read_scopes(&self) -> Scopes {
        let applications = &self.fleets[1].applications;
        let found =
            self.preview.renders.each("reading CRDs", applications, |application, runner| {
                Scopes::defined_by([&self.states[1].render(application, runner).objects])
            });
        let mut scopes = Scopes::default();
        // Without them, the report says that the scope is not known.
        found.into_iter().flatten().for_each(|found| scopes.extend(found));
        scopes
    }

    /// What becomes of an Application or a set itself, if it is removed.
    fn removal(&self, pair: Pair<'_>, runner: &Runner<'_>) -> Option<Fate> {
        let [Some(old), None] = pair else { return None };
        let by_hand = Fate::new(Deleted::AtOnce, "would be deleted");
        let Some(makers @ [Some(maker), _]) = self.makers(old) else { return Some(by_hand) };
        if !maker.is_set() {
            let children = self.child_fates(maker, makers, runner);
            return Some(children.fates.get(&old.member_name()).cloned().unwrap_or(by_hand));
        }
        let set = makers[1].unwrap_or(maker);
        let keeps = Fate::stays("its set's applicationsSync does not delete");
        let Some(Fate { deleted, .. }) = self.removal(makers, runner) else {
            return Some(if set.set_may("delete") { by_hand } else { keeps });
        };
        // Kubernetes deletes what a deleted set owns. A finalizer gives the set time to disown its
        // Applications, but Argo CD deletes in the foreground, which does not wait for that.
        let disowns = !set.set_may("delete") && cascades(set);
        Some(match self.makers(set) {
            Some(parents @ [Some(parent), _])
                if self.child_fates(parent, parents, runner).orphans =>
            {
                Fate::stays("its set is pruned with PrunePropagationPolicy=orphan")
            }
            Some(_) if disowns => Fate::with("its ApplicationSet", deleted.max(Deleted::Perhaps)),
            None if disowns => keeps,
            _ => Fate::with("its ApplicationSet", deleted),
        })
    }

    /// `pair` is `parent` at both revisions.
    fn child_fates(
        &self,
        parent: &Application,
        pair: Pair<'_>,
        runner: &Runner<'_>,
    ) -> Arc<ChildFates> {
        if let Some(known) = self.children.lock().get(&parent.member_name()) {
            return known.clone();
        }
        let [old, new] = [0, 1].map(|side| {
            pair[side]
                .map(|parent| self.states[side].render(parent, runner).objects)
                .unwrap_or_default()
        });
        let removal = self.removal(pair, runner);
        let fates = |rules: Pruning<'_>| {
            let fate = |child: &&Application| {
                let namespace = child.manifest()["metadata"]["namespace"].as_str();
                (child.member_name(), rules.fate(child.manifest(), namespace.unwrap_or_default()))
            };
            ChildFates {
                fates: self.made_by(0, parent).iter().map(fate).collect(),
                orphans: rules.orphans(),
            }
        };
        let children = Arc::new(self.with_comparison(pair, [&old, &new], |comparison| {
            AppComparison { removal, ..comparison }.pruning().map(fates).unwrap_or_default()
        }));
        self.children.lock().insert(parent.member_name(), children.clone());
        children
    }

    fn warning_about_maker(&self, old: &Application, new: &Application) -> Option<String> {
        let makers = [(0, old), (1, new)].map(|(side, member)| self.fleets[side].maker_of(member));
        if std::ptr::eq(old, new) {
            let declared = self.tree().pairs[1].get(&old.member_name())?[1]?;
            return (declared.manifest() != old.manifest()).then(|| {
                format!(
                    "{} would change it, but its applicationsSync does not update",
                    old.origin()
                )
            });
        }
        if makers[0] == makers[1] || !cascades(old) {
            return None;
        }
        let [before, after] = self.makers(old)?;
        let name = before?.name();
        (after.map(Application::member_name).as_ref() != makers[1] || after.is_none()).then(|| {
            format!("{name} no longer makes it; if that deletes it before its new owner syncs, its objects are deleted too")
        })
    }

    /// The objects of the apps whose inline Helm values may be shown with `pair`, at both revisions.
    fn descendants(&self, pair: Pair<'_>, runner: &Runner<'_>) -> Objects {
        let mut objects = Objects::default();
        let is_shown = |parent: &Application| {
            !has_same_manifest(pair) && (parent.is_set() || has_inline_values(parent))
        };
        for (side, parent) in pair.into_iter().enumerate() {
            let Some(parent) = parent else { continue };
            let differs = |child: &Application| {
                let pair = self.tree().pairs[side].get(&child.member_name());
                pair.is_none_or(|pair| !has_same_manifest(*pair))
            };
            let shows_all = is_shown(parent);
            let children = self.made_by(side, parent).iter().copied();
            let mut waiting: Vec<_> =
                children.filter(|child| shows_all || differs(child)).collect();
            let mut seen = HashSet::default();
            while let Some(next) = waiting.pop() {
                let takes_values = has_inline_values(next);
                if takes_values {
                    objects.append_secrets(&self.states[side].render(next, runner).objects);
                }
                if (takes_values || next.is_set()) && seen.insert(next.member_name()) {
                    waiting.extend(self.made_by(side, next));
                }
            }
        }
        objects
    }

    /// What made `old` at the base, beside the same at the head.
    fn makers(&self, old: &Application) -> Option<Pair<'a>> {
        self.tree().pairs[0].get(self.fleets[0].maker_of(old)?).copied()
    }

    fn made_by(&self, side: usize, maker: &Application) -> &[&'a Application] {
        self.tree().made[side].get(&maker.member_name()).map_or(&[], Vec::as_slice)
    }

    fn tree(&self) -> &FamilyTree<'a> {
        self.tree.get_or_init(|| FamilyTree::of(self.fleets))
    }
}

impl<'a> FamilyTree<'a> {
    fn of(fleets @ [base, head]: [&'a Fleet; 2]) -> Self {
        let mut tree = Self::default();
        let sets = Fleet::pair_as_declared(&base.sets, &head.sets);
        for pair in Fleet::pair(base, head).into_iter().chain(sets) {
            if let Some(old) = pair[0] {
                tree.pairs[0].entry(old.member_name()).or_insert(pair);
            }
        }
        for (side, fleet) in fleets.into_iter().enumerate() {
            for member in fleet.applications.iter().chain(&fleet.sets) {
                if let Some(maker) = fleet.maker_of(member) {
                    tree.made[side].entry(maker.clone()).or_default().push(member);
                }
            }
        }
        for new in head.applications.iter().chain(&head.sets) {
            let old = tree.pairs[0].get(&new.member_name()).and_then(|pair| pair[0]);
            tree.pairs[1].insert(new.member_name(), [old, Some(new)]);
        }
        tree
    }
}

/// None if a source fails or is not at hand.
pub(super) fn whole_render(
    state: &RepoState<'_>,
    application: &Application,
    runner: &Runner<'_>,
) -> Option<Objects> {
    let outcome = state.render(application, runner);
    let is_skipped = |message: &Message| matches!(message, Message::Diagnostic(problem) if problem.severity == Severity::Skipped);
    (!outcome.has_failed && !outcome.messages.iter().any(is_skipped)).then_some(outcome.objects)
}

pub(super) fn has_same_manifest([old, new]: Pair<'_>) -> bool {
    old.map(Application::manifest) == new.map(Application::manifest)
}

fn has_inline_values(application: &Application) -> bool {
    possible_sources(&application.manifest()["spec"]).any(|source| {
        ["values", "valuesObject", "parameters"].iter().any(|key| source["helm"].get(key).is_some())
    })
}
