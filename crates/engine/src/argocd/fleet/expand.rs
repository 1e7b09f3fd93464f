//! From declarations to every Application: expands sets, and follows apps of apps.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value as Json;

use super::application::{Declaration, subject};
use super::lookup::Lookup;
use super::relations::Relations;
use super::set::{self, GeneratorInputs, Repositories};
use super::{Application, Budget, Declarations, notice};
use crate::diagnostics::{Diagnostic, Result, Severity};
use crate::repository::Repository;

/// How many sets and Applications may lead from a file to an Application.
const MAX_GENERATIONS: usize = 16;

/// What [`Fleet::expand`] needs from outside.
pub trait Surroundings {
    /// A Git repository at a revision, for a git generator, or why it is not to be had.
    fn repository(&self, url: &str, revision: &str) -> Result<Arc<dyn Repository>, String>;

    /// For each of `parents`, the Applications and ApplicationSets among its manifests. Collect
    /// them [within](Declarations::within) `budget`, and stop rendering once that is spent.
    fn children(&self, parents: &[&Application], budget: &Arc<Budget>) -> Vec<Declarations>;
}

/// The Applications that Argo CD would have.
#[derive(Clone, Debug, Default)]
pub struct Fleet {
    /// In the order of their files and generators. Those that a render makes come later.
    pub applications: Vec<Application>,
    /// The ApplicationSets, in the same type.
    pub sets: Vec<Application>,
    pub notices: Vec<Diagnostic>,
    pub(super) relations: Relations,
}

impl Fleet {
    /// Expands each ApplicationSet, and then whatever the Applications render, until nothing is new.
    /// What a render gives replaces a file's declaration of the same object, as it would in a cluster.
    /// It fails only if the fleet is past a limit.
    pub fn expand(
        declarations: Declarations,
        inputs: &GeneratorInputs,
        surroundings: &dyn Surroundings,
    ) -> Result<Self> {
        declarations.budget.check()?;
        let mut family = Family { notices: declarations.notices, ..Family::default() };
        for declaration in &declarations.found {
            family.add(declaration.clone(), None)?;
        }
        let open = |url: &str, revision: &str| surroundings.repository(url, revision);
        let repositories = Repositories::new(&open);
        let mut next = 0;
        while next < family.members.len() {
            let generation = next..family.members.len();
            next = generation.end;
            family.follow_applications(generation.clone(), surroundings)?;
            family.expand_sets(generation, inputs, &repositories)?;
            family.restore(&declarations.found)?;
        }
        let mut fleet = family.into_fleet();
        fleet.relations.servers = inputs.servers().collect();
        Ok(fleet)
    }
}

/// Every declaration so far, with who made it.
#[derive(Default)]
struct Family {
    members: Vec<Member>,
    lookup: Lookup,
    content_hasher: RandomState,
    budget: Arc<Budget>,
    notices: Vec<Diagnostic>,
    has_replaced: bool,
}

struct Member {
    /// Or an ApplicationSet.
    application: Application,
    parent: Option<usize>,
    is_replaced: bool,
    replaces_file: bool,
    /// The app that renders a file's declaration unchanged.
    rendered_by: Option<usize>,
    notices: Vec<Diagnostic>,
}

/// What the members that declare one object are looked up by.
#[derive(Clone, Copy, Hash)]
enum Facet {
    Content(u64),
    FromFile,
    Made,
}

impl Family {
    fn follow_applications(
        &mut self,
        generation: Range<usize>,
        surroundings: &dyn Surroundings,
    ) -> Result<()> {
        let is_parent =
            |at: &usize| is_alive(&self.members, *at) && !self.declaration(*at).is_set();
        let places: Vec<_> = generation.filter(is_parent).collect();
        let parents: Vec<_> = places.iter().map(|at| &self.members[*at].application).collect();
        // Not the family's budget, since many of these may turn out to be members already.
        let budget = Arc::default();
        let rendered = surroundings.children(&parents, &budget);
        budget.check().map_err(|error| error.context("the apps of apps"))?;
        places.into_iter().zip(rendered).try_for_each(|(at, children)| self.adopt(at, children))
    }

    fn expand_sets(
        &mut self,
        generation: Range<usize>,
        inputs: &GeneratorInputs,
        repositories: &Repositories<'_>,
    ) -> Result<()> {
        for at in generation {
            let declaration = self.declaration(at);
            if declaration.is_set() && is_alive(&self.members, at) {
                let children =
                    set::expand(&declaration.manifest, inputs, repositories, &self.budget);
                let name = subject(&declaration.manifest);
                self.budget.check().map_err(|error| error.context(name))?;
                self.adopt(at, children)?;
            }
        }
        Ok(())
    }

    fn adopt(&mut self, parent: usize, children: Declarations) -> Result<()> {
        self.members[parent].notices = children.notices;
        if children.found.is_empty() {
            return Ok(());
        }
        let Declaration { manifest, lineage } = self.declaration(parent);
        let (name, namespace) =
            (subject(manifest), manifest["spec"]["destination"]["namespace"].clone());
        let lineage: Vec<_> = lineage.iter().cloned().chain([name.clone()]).collect();
        if lineage.len() > MAX_GENERATIONS {
            let message =
                format!("a fleet may be nested {MAX_GENERATIONS} deep; does it make itself anew?");
            self.members[parent].notices.push(notice::new(Severity::Error, &name, message));
            return Ok(());
        }
        for mut child in children.found {
            // An app that manages itself, or its own parent, is common.
            let is_cycle = ancestors(&self.members, parent)
                .any(|member| member.application.0.is_same_object(&child));
            if is_cycle || !is_alive(&self.members, parent) {
                continue;
            }
            if child.namespace().is_empty() && namespace.is_string() {
                child.manifest["metadata"]["namespace"] = namespace.clone();
            }
            // A file of a plain directory stays in the lineage, so that its failure can be traced.
            let file = child.lineage.pop().filter(|origin| *origin != subject(&child.manifest));
            child.lineage = lineage.iter().cloned().chain(file).collect();
            self.add(child, Some(parent)).map_err(|error| error.context(&name))?;
        }
        Ok(())
    }

    fn add(&mut self, new: Declaration, parent: Option<usize>) -> Result<()> {
        let content = Facet::Content(self.content_hasher.hash_one(content_of(&new)));
        let is_rendered = parent.is_some_and(|parent| !self.declaration(parent).is_set());
        if let Some(at) = self.find(&new, content) {
            if is_rendered && self.members[at].parent.is_none() {
                self.members[at].rendered_by = self.members[at].rendered_by.or(parent);
            }
            return Ok(());
        }
        self.budget.take(new.size())?;
        let mut replaces_file = false;
        while is_rendered && let Some(at) = self.find(&new, Facet::FromFile) {
            (self.members[at].is_replaced, self.has_replaced, replaces_file) = (true, true, true);
        }
        if let Some(at) = self.find_any(&new) {
            let [first, second] = [self.declaration(at), &new]
                .map(|declaration| declaration.lineage.last().map_or("", String::as_str));
            let message = format!("both {first} and {second} declare it, differently");
            let notice = notice::new(Severity::Warning, &subject(&new.manifest), message);
            self.notices.push(notice);
        }
        for facet in [content, if parent.is_some() { Facet::Made } else { Facet::FromFile }] {
            self.lookup.insert(&new, facet, self.members.len());
        }
        self.members.push(Member {
            application: Application(new.into()),
            parent,
            is_replaced: false,
            replaces_file,
            rendered_by: None,
            notices: Vec::new(),
        });
        Ok(())
    }

    /// Brings back each file's declaration whose replacement has gone with its own parent.
    fn restore(&mut self, from_files: &[Declaration]) -> Result<()> {
        if std::mem::take(&mut self.has_replaced) {
            for declaration in from_files {
                if self.find_any(declaration).is_none() {
                    self.add(declaration.clone(), None)?;
                }
            }
        }
        Ok(())
    }

    /// A living member that declares the same object.
    fn find(&mut self, wanted: &Declaration, facet: Facet) -> Option<usize> {
        self.lookup.first(wanted, facet, |at| is_alive(&self.members, at))
    }

    fn find_any(&mut self, wanted: &Declaration) -> Option<usize> {
        self.find(wanted, Facet::FromFile).or_else(|| self.find(wanted, Facet::Made))
    }

    fn declaration(&self, at: usize) -> &Declaration {
        &self.members[at].application.0
    }

    fn relations(&self, alive: &[bool]) -> Relations {
        let mut relations = Relations::default();
        for (member, _) in self.members.iter().zip(alive).filter(|(_, is_alive)| **is_alive) {
            let name = member.application.member_name();
            let maker = member.parent.or(member.rendered_by.filter(|at| alive[*at]));
            let maker = maker.map(|at| self.members[at].application.member_name());
            if member.replaces_file || member.parent.is_none() && maker.is_some() {
                relations.also_in_files.insert(name.clone());
            }
            relations.add(name, maker);
        }
        relations
    }

    fn into_fleet(self) -> Fleet {
        let alive: Vec<_> = (0..self.members.len()).map(|at| is_alive(&self.members, at)).collect();
        let mut fleet =
            Fleet { relations: self.relations(&alive), notices: self.notices, ..Fleet::default() };
        for (member, _) in self.members.into_iter().zip(alive).filter(|(_, is_alive)| *is_alive) {
            fleet.notices.extend(member.notices);
            let list =
                if member.application.is_set() { &mut fleet.sets } else { &mut fleet.applications };
            list.push(member.application);
        }
        let mut seen = HashSet::new();
        fleet.notices.retain(|notice| seen.insert(notice.to_string()));
        fleet
    }
}

/// The member at `at`, its parent, and so on.
fn ancestors(members: &[Member], at: usize) -> impl Iterator<Item = &Member> {
    std::iter::successors(Some(&members[at]), |member| Some(&members[member.parent?]))
}

fn is_alive(members: &[Member], at: usize) -> bool {
    ancestors(members, at).all(|member| !member.is_replaced)
}

/// The namespace does not count, since only one of two copies may have been given its default.
fn content_of(Declaration { manifest, .. }: &Declaration) -> [&Json; 4] {
    let metadata = &manifest["metadata"];
    [&manifest["spec"], &metadata["labels"], &metadata["annotations"], &metadata["finalizers"]]
}
