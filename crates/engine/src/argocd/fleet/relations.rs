//! Who makes whom in a fleet, and which Application of one fleet is which of another.

use std::collections::{HashMap, HashSet};

use super::compare::Destination;
use super::lookup::Lookup;
use super::{Application, Fleet};

const MAX_ANCESTORS: usize = 32;
const IN_CLUSTER: (&str, &str) = ("in-cluster", "https://kubernetes.default.svc");

/// Names an Application or a set within one fleet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemberName {
    is_set: bool,
    namespace: String,
    name: String,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Relations {
    /// The set or the app of apps that makes each. None for what only a file declares.
    makers: HashMap<MemberName, Option<MemberName>>,
    /// Those whose file is also an input of the app that makes them.
    pub also_in_files: HashSet<MemberName>,
    /// Each cluster's URL, by its name.
    pub servers: HashMap<String, String>,
}

impl Relations {
    /// The first declaration of a name counts. Of apps that make each other, the last has no maker.
    pub fn add(&mut self, member: MemberName, maker: Option<MemberName>) {
        let ancestors = maker.iter().flat_map(|maker| self.lineage(maker));
        let is_cycle =
            ancestors.enumerate().any(|(depth, name)| *name == member || depth > MAX_ANCESTORS);
        self.makers.entry(member).or_insert(maker.filter(|_| !is_cycle));
    }

    /// `member`, its maker, and so on.
    fn lineage<'a>(&'a self, member: &'a MemberName) -> impl Iterator<Item = &'a MemberName> {
        std::iter::successors(Some(member), |name| self.makers.get(name)?.as_ref())
    }
}

impl Application {
    pub fn member_name(&self) -> MemberName {
        let (namespace, name) = (self.0.namespace().into(), self.name().into());
        MemberName { is_set: self.is_set(), namespace, name }
    }

    pub fn is_set(&self) -> bool {
        self.0.is_set()
    }

    /// Whether a set's `applicationsSync` lets it `update` or `delete` its Applications.
    pub fn set_may(&self, verb: &str) -> bool {
        let policy = self.text("spec.syncPolicy.applicationsSync");
        ["", "sync"].contains(&policy) || policy.ends_with(verb)
    }
}

impl Fleet {
    /// Each Application of either fleet, beside the same one in the other. Sorted by name.
    ///
    /// The second is what the cluster would get: the first again, if its set does not update it.
    pub fn pair<'a>(base: &'a Self, head: &'a Self) -> Vec<[Option<&'a Application>; 2]> {
        let mut pairs = Self::pair_as_declared(&base.applications, &head.applications);
        let frozen = head.sets.iter().filter(|set| !set.set_may("update"));
        let frozen: HashSet<_> = frozen.map(Application::member_name).collect();
        for pair in pairs.iter_mut().filter(|_| !frozen.is_empty()) {
            if let [Some(old), Some(new)] = *pair
                && let Some(set) = head.maker_of(new)
                && frozen.contains(set)
                && base.maker_of(old) == Some(set)
            {
                pair[1] = Some(old);
            }
        }
        pairs
    }

    /// Each Application or set of either list, beside the one of its name in the other.
    pub fn pair_as_declared<'a>(
        base: &'a [Application],
        head: &'a [Application],
    ) -> Vec<[Option<&'a Application>; 2]> {
        let mut pairs: Vec<_> = base.iter().map(|old| [Some(old), None]).collect();
        let mut unpaired: Vec<_> = head.iter().collect();
        // Where two files declare one name, each is compared with its own file's first.
        for needs_same_origin in [true, false] {
            let origin =
                |application: &'a Application| needs_same_origin.then_some(&application.0.lineage);
            let mut lookup = Lookup::default();
            for (at, old) in base.iter().enumerate() {
                if pairs[at][1].is_none() {
                    lookup.insert(&old.0, origin(old), at);
                }
            }
            unpaired.retain(|&new| {
                let free = lookup.first(&new.0, origin(new), |at| pairs[at][1].is_none());
                free.map(|at| pairs[at][1] = Some(new)).is_none()
            });
        }
        pairs.extend(unpaired.into_iter().map(|new| [None, Some(new)]));
        pairs.sort_by_cached_key(|[old, new]| old.or(*new).map(Application::name));
        pairs
    }

    /// The set or the app of apps that makes `member`. Makers form no cycle.
    pub fn maker_of(&self, member: &Application) -> Option<&MemberName> {
        self.relations.makers.get(&member.member_name())?.as_ref()
    }

    /// Whether an app renders `member` from a file that the search finds too.
    pub fn is_also_in_a_file(&self, member: &Application) -> bool {
        self.relations.also_in_files.contains(&member.member_name())
    }

    /// Takes out `members`, and all that they make.
    pub fn remove(&mut self, members: &HashSet<MemberName>) {
        let is_kept = |member: &Application| {
            !self.relations.lineage(&member.member_name()).any(|name| members.contains(name))
        };
        if !members.is_empty() {
            self.applications.retain(is_kept);
            self.sets.retain(is_kept);
        }
    }

    pub fn destination_of(&self, application: &Application) -> Destination {
        let name = application.text("spec.destination.name");
        let named = self.relations.servers.get(name).map(String::as_str);
        let server = match application.text("spec.destination.server") {
            "" => named.or((name == IN_CLUSTER.0).then_some(IN_CLUSTER.1)),
            server => Some(server),
        };
        server.map_or_else(
            || Destination::Named(name.into()),
            |server| Destination::Server(server.trim_end_matches('/').into()),
        )
    }
}
