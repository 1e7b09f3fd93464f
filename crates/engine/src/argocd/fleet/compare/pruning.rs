//! What Argo CD does with an object that its Application no longer has.
//!
//! The real controllers check each rule, in the binary's tests/real/install/pruning.

use std::collections::HashSet;

use serde_json::Value as Json;

use super::hooks::{Role, listed};
use super::matching::Match;
use super::objects::{Identity, Objects};
use super::scopes::defined_kind;
use crate::argocd::fleet::Application;
use crate::argocd::fleet::documents::{items, text};
use crate::argocd::fleet::set::RESOURCES_FINALIZER;
use crate::argocd::settings::ArgoCdSettings;

/// When something is deleted. Of two conditions that must both be met, the greater decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deleted {
    AtOnce,
    OnceConfirmed,
    ByLaterSync,
    Perhaps,
    Never,
}

#[derive(Clone, Debug)]
pub struct Fate {
    pub deleted: Deleted,
    /// Reads well after "removed, and".
    pub words: String,
}

impl Fate {
    pub fn new(deleted: Deleted, words: impl Into<String>) -> Self {
        Self { deleted, words: words.into() }
    }

    pub fn stays(reason: &str) -> Self {
        Self::new(Deleted::Never, format!("would stay in the cluster, as {reason}"))
    }

    /// Of what goes when its `owner` is deleted.
    pub fn with(owner: &str, deleted: Deleted) -> Self {
        let words = match deleted {
            Deleted::AtOnce => format!("would be pruned with {owner}"),
            Deleted::OnceConfirmed => {
                format!("would be pruned with {owner}, once that is confirmed")
            }
            Deleted::ByLaterSync => {
                format!("would be pruned with {owner}, by the next sync that prunes")
            }
            Deleted::Perhaps => format!("may be pruned with {owner}"),
            Deleted::Never => return Self::stays(&format!("{owner} stays")),
        };
        Self { deleted, words }
    }

    pub fn is_deleted(&self) -> bool {
        self.deleted < Deleted::Perhaps
    }
}

/// An Application's cluster.
#[derive(Clone, PartialEq)]
pub enum Destination {
    Server(String),
    /// A name that `--clusters` does not have.
    Named(String),
}

/// The rules for the objects of one Application.
#[derive(Clone)]
pub struct Pruning<'a> {
    /// At the head, unless it is removed.
    application: &'a Application,
    /// When the Application itself is deleted, if it is removed.
    removal: Option<Deleted>,
    argocd: [&'a ArgoCdSettings; 2],
    destinations: [Destination; 2],
    /// When a sync prunes.
    sync: Deleted,
    /// One object that needs a confirmation holds up all the others.
    awaits_confirmation: bool,
    /// The deleted Namespaces and CRDs, which take their objects with them.
    namespaces: HashSet<String>,
    kinds: HashSet<(String, String)>,
}

impl Default for Destination {
    fn default() -> Self {
        Self::Named(String::new())
    }
}

impl<'a> Pruning<'a> {
    pub fn new(
        application: &'a Application,
        removal: Option<Deleted>,
        argocd: [&'a ArgoCdSettings; 2],
        destinations: [Destination; 2],
    ) -> Self {
        let automated = &application.manifest()["spec"]["syncPolicy"]["automated"];
        let is_automatic = automated["prune"] == true && automated["enabled"] != false;
        let sync = if is_automatic { Deleted::AtOnce } else { Deleted::ByLaterSync };
        let (namespaces, kinds) = Default::default();
        Self {
            application,
            removal,
            argocd,
            destinations,
            sync,
            awaits_confirmation: false,
            namespaces,
            kinds,
        }
    }

    /// Takes account of what the objects do to each other.
    pub(super) fn among(mut self, differing: &[Match], head: &Objects) -> Self {
        let is_removed = |object: &&Match| object.objects[1].is_none();
        let removed = || differing.iter().filter(is_removed).flat_map(|object| &object.objects[0]);
        if removed().next().is_none() {
            return self;
        }
        let is_applied =
            |object: &Json| !Role::of(object).is_hook() && !self.is_excluded(object, 1);
        let is_out_of_sync = |object: &Match| match &object.objects {
            [_, Some(new)] => is_applied(new),
            [old, None] => old.iter().any(|old| {
                let mut options = listed(old, "argocd.argoproj.io/compare-options");
                is_applied(old)
                    && is_tracked(old)
                    && !options.any(|option| option == "IgnoreExtraneous")
            }),
        };
        let automated = &self.policy()["automated"];
        let mut left = head.json().iter().filter_map(|json| serde_json::from_str(json).ok());
        let may_sync = automated["allowEmpty"] == true || left.any(|object| is_applied(&object));
        if !may_sync || !differing.iter().any(is_out_of_sync) {
            self.sync = Deleted::ByLaterSync;
        }
        let options = if self.removal.is_some() { &["Prune=", "Delete="][..] } else { &["Prune="] };
        self.awaits_confirmation = removed().any(|object| {
            options.iter().any(|option| self.option(object, option) == Some("confirm"))
                && self.own_fate(object).is_deleted()
        });
        for object in
            removed().filter(|object| self.own_fate(object).is_deleted()).collect::<Vec<_>>()
        {
            if is_namespace(object) {
                self.namespaces.insert(text(object, "metadata.name").into());
            }
            self.kinds
                .extend(defined_kind(object).map(|(group, kind)| (group.into(), kind.into())));
        }
        self
    }

    /// `namespace` is the one that the object is in.
    pub fn fate(&self, object: &Json, namespace: &str) -> Fate {
        let own = self.own_fate(object);
        if own.is_deleted() {
            let contents = match defined_kind(object) {
                Some(_) => "every object of its kind",
                None if is_namespace(object) => "everything in it",
                None => return own,
            };
            return Fate { words: format!("{}, and so would {contents}", own.words), ..own };
        }
        let Identity { group, kind, .. } = Identity::of(object);
        let exists = matches!(Role::of(object), Role::Ordinary | Role::LastingHook)
            && !self.is_excluded(object, 0);
        if exists && self.namespaces.contains(namespace) {
            Fate::with("its Namespace", self.timing())
        } else if exists && self.kinds.contains(&(group, kind)) {
            Fate::with("its CRD", self.timing())
        } else {
            own
        }
    }

    /// What a sync does to an object that is still rendered, if that is not just to apply it.
    pub(super) fn surprise(&self, old: Option<&Json>, new: &Json, namespace: &str) -> Option<Fate> {
        let becomes_unused =
            |old: &&Json| Role::of(old) == Role::Ordinary && Role::of(new) == Role::UnusedHook;
        let not_applied =
            |reason| Fate::new(Deleted::Never, format!("would not be applied, as {reason}"));
        if self.is_excluded(new, 1) {
            Some(not_applied("Argo CD's settings exclude its kind"))
        } else if let Some(old) = old.filter(becomes_unused) {
            Some(self.fate(old, namespace))
        } else {
            match Role::of(new) {
                Role::UnusedHook => Some(not_applied("Argo CD does not run this type of hook")),
                Role::Skipped => Some(not_applied("it has the hook Skip")),
                _ => None,
            }
        }
    }

    /// Whether the app goes to another cluster. None if only Argo CD knows.
    pub(super) fn changes_cluster(&self) -> Option<bool> {
        let [old, new] = &self.destinations;
        (std::mem::discriminant(old) == std::mem::discriminant(new)).then(|| old != new)
    }

    /// Whether Kubernetes is told to keep what a pruned object owns.
    pub fn orphans(&self) -> bool {
        self.removal.is_none() && self.app_option("PrunePropagationPolicy=") == Some("orphan")
    }

    fn own_fate(&self, object: &Json) -> Fate {
        let never = |words| Fate::new(Deleted::Never, words);
        match Role::of(object) {
            _ if self.is_excluded(object, 0) => {
                never("was never applied, as Argo CD's settings exclude its kind")
            }
            _ if self.is_excluded(object, 1) => Fate::stays("Argo CD's settings exclude its kind"),
            Role::Skipped => never("was never applied, as it has the hook Skip"),
            Role::UnusedHook => {
                never("was never applied, as Argo CD does not run this type of hook")
            }
            Role::DeletionHook if self.removal.is_some_and(|deleted| deleted != Deleted::Never) => {
                never("is a hook, and would run when its Application is deleted")
            }
            Role::Ordinary | Role::LastingHook if self.removal.is_some() => self.deletion(object),
            Role::Ordinary => self.prune(object),
            _ => never("is a hook, and would no longer run"),
        }
    }

    fn deletion(&self, object: &Json) -> Fate {
        if self.removal == Some(Deleted::Never) {
            Fate::with("its Application", Deleted::Never)
        } else if !cascades(self.application) {
            Fate::stays("the Application has no resources finalizer")
        } else if defined_kind(object).is_some() {
            Fate::stays("deleting an Application never deletes a CRD")
        } else if self.option(object, "Delete=") == Some("false") {
            Fate::stays("Delete=false holds for it")
        } else if listed(object, "helm.sh/resource-policy").any(|policy| policy == "keep") {
            Fate::stays("it has helm.sh/resource-policy: keep")
        } else {
            Fate::with("its Application", self.timing())
        }
    }

    fn prune(&self, object: &Json) -> Fate {
        let is_managed_namespace = is_namespace(object)
            && self.policy()["managedNamespaceMetadata"].is_object()
            && text(object, "metadata.name") == self.application.text("spec.destination.namespace");
        let words = match self.timing() {
            _ if self.changes_cluster() == Some(true) => {
                return Fate::new(Deleted::Never, "would stay in the cluster that the app leaves");
            }
            _ if self.option(object, "Prune=") == Some("false") => {
                let is_own = own_option(object, "Prune=").is_some();
                return Fate::stays(if is_own {
                    "it has Prune=false"
                } else {
                    "its Application has Prune=false"
                });
            }
            _ if !is_tracked(object) => return Fate::stays("Argo CD does not track CRDs"),
            _ if is_managed_namespace => return Fate::stays("managedNamespaceMetadata keeps it"),
            Deleted::AtOnce => "would be pruned",
            Deleted::OnceConfirmed => "would be pruned once that is confirmed",
            Deleted::ByLaterSync => "would be pruned by the next sync that prunes",
            Deleted::Perhaps | Deleted::Never => {
                "may be pruned, if both destinations are one cluster"
            }
        };
        Fate::new(self.timing(), words)
    }

    fn timing(&self) -> Deleted {
        let confirmation =
            if self.awaits_confirmation { Deleted::OnceConfirmed } else { Deleted::AtOnce };
        let sync = self.changes_cluster().map_or(Deleted::Perhaps, |_| self.sync);
        self.removal.unwrap_or(sync).max(confirmation)
    }

    fn is_excluded(&self, object: &Json, side: usize) -> bool {
        let Identity { group, kind, .. } = Identity::of(object);
        self.argocd[side].is_excluded(&group, &kind, self.server(side))
    }

    fn server(&self, side: usize) -> &str {
        if let Destination::Server(url) = &self.destinations[side] { url } else { "" }
    }

    /// The object's own sync option, or else the Application's.
    fn option<'b>(&'b self, object: &'b Json, prefix: &str) -> Option<&'b str> {
        own_option(object, prefix).or_else(|| self.app_option(prefix))
    }

    fn app_option(&self, prefix: &str) -> Option<&'a str> {
        let mut options = items(&self.policy()["syncOptions"]).iter().filter_map(Json::as_str);
        options.find_map(|option| option.strip_prefix(prefix))
    }

    fn policy(&self) -> &'a Json {
        &self.application.manifest()["spec"]["syncPolicy"]
    }
}

/// Whether it has Argo CD's finalizer, by which an Application deletes its objects.
pub fn cascades(application: &Application) -> bool {
    let finalizers = items(&application.manifest()["metadata"]["finalizers"]).iter();
    let mut policies =
        finalizers.filter_map(|name| name.as_str()?.strip_prefix(RESOURCES_FINALIZER));
    policies.any(|policy| ["", "/foreground", "/background"].contains(&policy))
}

fn own_option<'a>(object: &'a Json, prefix: &str) -> Option<&'a str> {
    listed(object, "argocd.argoproj.io/sync-options").find_map(|option| option.strip_prefix(prefix))
}

/// The repo-server marks every object but a CRD as its app's. The controller marks a CRD too, when
/// it drops a namespace from one.
fn is_tracked(object: &Json) -> bool {
    defined_kind(object).is_none()
        || !text(object, "metadata.namespace").is_empty()
        || object["metadata"]["annotations"].get("argocd.argoproj.io/tracking-id").is_some()
}

fn is_namespace(object: &Json) -> bool {
    object["kind"] == "Namespace" && object["apiVersion"] == "v1"
}
