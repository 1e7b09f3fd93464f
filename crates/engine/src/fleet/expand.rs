//! From declarations to every Application: expands sets, and follows apps of apps.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::application::{Declaration, subject};
use super::set::{self, GeneratorInputs};
use super::{Application, Declarations, Notice, Severity};
use crate::repository::Repository;

/// How many sets and Applications may lead from a file to an Application.
const MAX_GENERATIONS: usize = 16;

/// What [`Fleet::expand`] needs from outside.
pub trait Surroundings {
    /// A Git repository at a revision, for a git generator, or why it is not to be had.
    fn repository(&self, url: &str, revision: &str) -> Result<Arc<dyn Repository>, String>;

    /// For each of `parents`, the Applications and ApplicationSets among its manifests.
    fn children(&self, parents: &[&Application]) -> Vec<Declarations>;
}

/// The Applications that Argo CD would have.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Fleet {
    /// In the order of their files and generators. Those that a render makes come later.
    pub applications: Vec<Application>,
    pub notices: Vec<Notice>,
}

impl Fleet {
    /// Expands each ApplicationSet, and then whatever the Applications render, until nothing is new.
    /// What a render gives replaces a file's declaration of the same object, as it would in a cluster.
    pub fn expand(
        declarations: Declarations,
        inputs: &GeneratorInputs,
        surroundings: &dyn Surroundings,
    ) -> Self {
        let mut family = Family { notices: declarations.notices, ..Family::default() };
        declarations.found.iter().for_each(|declaration| family.add(declaration.clone(), None));
        let mut next = 0;
        while next < family.members.len() {
            let generation = next..family.members.len();
            next = generation.end;
            for (parent, children) in family.children_of(generation, inputs, surroundings) {
                family.adopt(parent, children);
            }
            family.restore(&declarations.found);
        }
        family.into_fleet()
    }

    /// Each Application of either fleet, beside the same one in the other. Sorted by name.
    pub fn pair<'a>(base: &'a Self, head: &'a Self) -> Vec<[Option<&'a Application>; 2]> {
        let mut by_name: BTreeMap<&str, Vec<[Option<&Application>; 2]>> = BTreeMap::new();
        for old in &base.applications {
            by_name.entry(old.name()).or_default().push([Some(old), None]);
        }
        // Where two files declare one name, each is compared with its own file's first.
        let mut unpaired: Vec<_> = head.applications.iter().collect();
        for needs_same_origin in [true, false] {
            unpaired.retain(|new| {
                let fits = |old: &Application| {
                    old.0.is_same_object(&new.0)
                        && (!needs_same_origin || old.0.lineage == new.0.lineage)
                };
                let mut pairs = by_name.entry(new.name()).or_default().iter_mut();
                let pair = pairs.find(|[old, taken]| taken.is_none() && old.is_some_and(fits));
                pair.map(|pair| pair[1] = Some(new)).is_none()
            });
        }
        unpaired
            .into_iter()
            .for_each(|new| by_name.entry(new.name()).or_default().push([None, Some(new)]));
        by_name.into_values().flatten().collect()
    }
}

/// Every declaration so far, with who made it.
#[derive(Default)]
struct Family {
    members: Vec<Member>,
    by_name: BTreeMap<String, Vec<usize>>,
    notices: Vec<Notice>,
    has_replaced: bool,
}

struct Member {
    /// An ApplicationSet is kept in this type too, but never leaves the family in it.
    application: Application,
    parent: Option<usize>,
    is_replaced: bool,
    notices: Vec<Notice>,
}

impl Family {
    fn children_of(
        &self,
        generation: std::ops::Range<usize>,
        inputs: &GeneratorInputs,
        surroundings: &dyn Surroundings,
    ) -> Vec<(usize, Declarations)> {
        let (sets, applications): (Vec<_>, Vec<_>) = generation
            .filter(|at| self.is_alive(*at))
            .partition(|at| self.declaration(*at).is_set());
        let parents: Vec<_> =
            applications.iter().map(|at| &self.members[*at].application).collect();
        let rendered = applications.iter().copied().zip(surroundings.children(&parents));
        let repository = |url: &str, revision: &str| surroundings.repository(url, revision);
        let generated = sets
            .into_iter()
            .map(|at| (at, set::expand(&self.declaration(at).manifest, inputs, &repository)));
        rendered.chain(generated).collect()
    }

    fn adopt(&mut self, parent: usize, children: Declarations) {
        let Declaration { manifest, lineage } = self.declaration(parent);
        let (name, namespace) =
            (subject(manifest), manifest["spec"]["destination"]["namespace"].clone());
        let lineage: Vec<_> = lineage.iter().cloned().chain([name.clone()]).collect();
        self.members[parent].notices = children.notices;
        let is_too_large = self.members.len() + children.found.len() > set::MAX_APPLICATIONS;
        if !children.found.is_empty() && (lineage.len() > MAX_GENERATIONS || is_too_large) {
            let message = format!(
                "a fleet may have {} Applications, nested {MAX_GENERATIONS} deep; does it make itself anew?",
                set::MAX_APPLICATIONS
            );
            return self.members[parent].notices.push(Notice::new(
                Severity::Failed,
                &name,
                message,
            ));
        }
        for mut child in children.found {
            // An app that manages itself, or its own parent, is common.
            let is_cycle =
                self.ancestors(parent).any(|at| self.declaration(at).is_same_object(&child));
            if is_cycle || !self.is_alive(parent) {
                continue;
            }
            if child.namespace().is_empty() && namespace.is_string() {
                child.manifest["metadata"]["namespace"] = namespace.clone();
            }
            // A file of a plain directory stays in the lineage, so that its failure can be traced.
            let file = child.lineage.pop().filter(|origin| *origin != subject(&child.manifest));
            child.lineage = lineage.iter().cloned().chain(file).collect();
            self.add(child, Some(parent));
        }
    }

    fn add(&mut self, new: Declaration, parent: Option<usize>) {
        let is_rendered = parent.is_some_and(|parent| !self.declaration(parent).is_set());
        let same = self.same_objects(&new);
        if same.iter().any(|at| has_same_content(self.declaration(*at), &new)) {
            return;
        }
        let mut notices = Vec::new();
        for at in same {
            if is_rendered && self.members[at].parent.is_none() {
                self.members[at].is_replaced = true;
                self.has_replaced = true;
            } else {
                let origins = [self.declaration(at), &new]
                    .map(|it| it.lineage.last().map_or("", String::as_str));
                let message =
                    format!("both {} and {} declare it, differently", origins[0], origins[1]);
                notices = vec![Notice::new(Severity::Warning, &subject(&new.manifest), message)];
            }
        }
        self.notices.extend(notices);
        self.by_name.entry(new.name().to_owned()).or_default().push(self.members.len());
        self.members.push(Member {
            application: Application(new),
            parent,
            is_replaced: false,
            notices: Vec::new(),
        });
    }

    /// Brings back each file's declaration whose replacement has gone with its own parent.
    fn restore(&mut self, from_files: &[Declaration]) {
        if std::mem::take(&mut self.has_replaced) && self.members.len() < set::MAX_APPLICATIONS {
            for declaration in from_files {
                if self.same_objects(declaration).is_empty() {
                    self.add(declaration.clone(), None);
                }
            }
        }
    }

    fn same_objects(&self, wanted: &Declaration) -> Vec<usize> {
        let named = self.by_name.get(wanted.name()).into_iter().flatten().copied();
        named
            .filter(|at| self.declaration(*at).is_same_object(wanted) && self.is_alive(*at))
            .collect()
    }

    fn declaration(&self, at: usize) -> &Declaration {
        &self.members[at].application.0
    }

    /// The member at `at`, its parent, and so on.
    fn ancestors(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(at), |at| self.members[*at].parent)
    }

    fn is_alive(&self, at: usize) -> bool {
        self.ancestors(at).all(|at| !self.members[at].is_replaced)
    }

    fn into_fleet(self) -> Fleet {
        let alive: Vec<_> = (0..self.members.len()).map(|at| self.is_alive(at)).collect();
        let mut fleet = Fleet { applications: Vec::new(), notices: self.notices };
        for (member, _) in self.members.into_iter().zip(alive).filter(|(_, is_alive)| *is_alive) {
            fleet.notices.extend(member.notices);
            fleet.applications.extend(Some(member.application).filter(|it| !it.0.is_set()));
        }
        let mut seen = HashSet::new();
        fleet.notices.retain(|notice| seen.insert(notice.to_string()));
        fleet
    }
}

/// The namespace does not count, since only one of the two may have been given its default.
fn has_same_content(a: &Declaration, b: &Declaration) -> bool {
    let paths = ["/spec", "/metadata/labels", "/metadata/annotations", "/metadata/finalizers"];
    paths.iter().all(|path| a.manifest.pointer(path) == b.manifest.pointer(path))
}
