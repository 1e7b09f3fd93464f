//! What changes between two renders of an Application, object by object.

mod alignment;
mod hunks;
mod mask;
mod objects;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value as Json;

use self::mask::Mask;
use self::objects::Identity;
pub use self::objects::Objects;
use super::Application;
use super::documents::{items, text, to_yaml};
use super::set::RESOURCES_FINALIZER;
use crate::secrets::SharedSecrets;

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
    /// For a removed object, whether Argo CD would delete it from the cluster.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pruned: bool,
    /// For a removed object, what Argo CD would do, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<&'static str>,
}

/// How an object differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Changed,
    Removed,
}

/// An Application and its objects, at one of the two revisions.
type Side<'a> = Option<(&'a Application, &'a Objects)>;

/// The Application itself if it differs, then its objects that do, by group, kind, namespace and name.
/// `inherited` are secrets that an app of apps may have passed to it.
pub fn compare(base: Side<'_>, head: Side<'_>, inherited: &SharedSecrets) -> Vec<ResourceChange> {
    let sides = [base, head];
    let manifests = sides.map(|side| side.map(|(application, _)| application.manifest()));
    let is_same_application = manifests[0] == manifests[1];
    if is_same_application && base.map(|it| it.1.json()) == head.map(|it| it.1.json()) {
        return Vec::new();
    }
    let namespaces = sides.map(|side| side.map(|it| it.0.text("spec.destination.namespace")));
    let moves = matches!(namespaces, [Some(old), Some(new)] if old != new);
    let indexes = [0, 1].map(|at| {
        sides[at].map_or_else(BTreeMap::new, |it| it.1.index(namespaces[at].unwrap_or_default()))
    });
    let mask = Mask::new(sides.iter().flatten().map(|(_, objects)| *objects), inherited);

    let mut changes = Vec::from_iter(change(manifests, None, &mask));
    for identity in indexes.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
        let texts = [0, 1].map(|at| indexes[at].get(identity));
        if texts[0] == texts[1] {
            continue;
        }
        let [old, new] =
            texts.map(|text| text.map(|it| serde_json::from_str::<Json>(it).unwrap_or_default()));
        let Some(mut change) =
            change([old.as_ref(), new.as_ref()], moves.then_some(identity), &mask)
        else {
            continue;
        };
        if let (Some(object), None, Some((before, _))) = (&old, &new, base) {
            let (pruned, outcome) = outcome(object, before, head.map(|(after, _)| after));
            (change.pruned, change.outcome) = (pruned, Some(outcome));
        }
        changes.push(change);
    }
    changes
}

fn change(
    objects: [Option<&Json>; 2],
    identity: Option<&Identity>,
    mask: &Mask,
) -> Option<ResourceChange> {
    let (status, shown) = match objects {
        [old, new] if old == new => return None,
        [None, new] => (Change::Added, new?),
        [old, None] => (Change::Removed, old?),
        [_, new] => (Change::Changed, new?),
    };
    let [old, new] =
        mask.hide(objects).map(|object| object.as_ref().map_or_else(String::new, to_yaml));
    let field = |path| mask.label(text(shown, path));
    Some(ResourceChange {
        api_version: field("apiVersion"),
        kind: field("kind"),
        namespace: identity
            .map_or_else(|| field("metadata.namespace"), |it| mask.label(&it.namespace)),
        name: field(if shown["metadata"]["name"].is_null() {
            "metadata.generateName"
        } else {
            "metadata.name"
        }),
        status,
        diff: if old == new {
            "@@ a secret value changed @@\n".into()
        } else {
            hunks::unified(&old, &new)
        },
        pruned: false,
        outcome: None,
    })
}

/// Whether an object that is no longer rendered would be deleted, and that in words. `after` is
/// none if the Application is removed too.
fn outcome(
    object: &Json,
    before: &Application,
    after: Option<&Application>,
) -> (bool, &'static str) {
    let annotations = &object["metadata"]["annotations"];
    let own = annotations["argocd.argoproj.io/sync-options"].as_str().unwrap_or_default();
    let policy = &after.unwrap_or(before).manifest()["spec"]["syncPolicy"];
    let has = |option: &str| own.split(',').any(|it| it.trim() == option);
    let is_hook =
        ["argocd.argoproj.io/hook", "helm.sh/hook"].iter().any(|it| annotations.get(it).is_some());
    let finalizers = items(&before.manifest()["metadata"]["finalizers"]).iter();
    let cascades =
        finalizers.filter_map(Json::as_str).any(|it| it.starts_with(RESOURCES_FINALIZER));
    let automated = &policy["automated"];
    match after {
        None if !cascades => {
            (false, "would stay in the cluster, as the Application has no resources finalizer")
        }
        None if has("Delete=false") || annotations["helm.sh/resource-policy"] == "keep" => {
            (false, "would stay in the cluster, as its annotations say")
        }
        None => (true, "would be pruned with its Application"),
        Some(_) if is_hook => (false, "is a hook, and would no longer run"),
        Some(_) if has("Prune=false") => {
            (false, "would stay in the cluster, as it has Prune=false")
        }
        Some(_) if has("Prune=confirm") => (true, "would be pruned once that is confirmed"),
        Some(_) if automated["prune"] == true && automated["enabled"] != false => {
            (true, "would be pruned")
        }
        Some(_) => (true, "would be pruned by the next sync that prunes"),
    }
}
