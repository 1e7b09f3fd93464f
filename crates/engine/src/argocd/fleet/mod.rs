//! Fleets: the Applications that Argo CD would have, and how two renders of one differ.
//!
//! [`Declarations`] finds Applications and ApplicationSets in files. [`Fleet::expand`] does to them
//! what Argo CD's controllers would. [`AppComparison`] says what changes between two renders. Nothing
//! here renders, runs Git or prints: the caller supplies that through [`Surroundings`].
//!
//! ```
//! use std::sync::Arc;
//!
//! use ytt_cmp_engine::argocd::fleet::{
//!     Application, Budget, Declarations, Fleet, GeneratorInputs, Surroundings,
//! };
//! use ytt_cmp_engine::repository::Repository;
//!
//! struct Offline;
//!
//! impl Surroundings for Offline {
//!     fn repository(&self, url: &str, _: &str) -> Result<Arc<dyn Repository>, String> {
//!         Err(format!("there is no checkout of {url}"))
//!     }
//!
//!     fn children(&self, parents: &[&Application], _: &Arc<Budget>) -> Vec<Declarations> {
//!         vec![Declarations::default(); parents.len()]
//!     }
//! }
//!
//! let mut declarations = Declarations::default();
//! declarations.read("set.yaml", b"
//! kind: ApplicationSet
//! spec:
//!   generators: [list: {elements: [{tier: gold}, {tier: tin}]}]
//!   template: {metadata: {name: 'shop-{{tier}}'}}
//! ");
//! let fleet = Fleet::expand(declarations, &GeneratorInputs::default(), &Offline).unwrap();
//! let names: Vec<_> = fleet.applications.iter().map(Application::name).collect();
//! assert_eq!(names, ["shop-gold", "shop-tin"]);
//! ```

mod application;
mod budget;
mod compare;
mod declarations;
mod documents;
mod expand;
pub(super) mod files;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod go_template;
mod lookup;
mod names;
pub(super) mod notice;
mod relations;
mod set;
mod shape;
mod source;

pub use application::Application;
pub use budget::Budget;
pub use compare::{
    AppComparison, Change, Deleted, Destination, Differences, Fate, Objects, Pruning,
    ResourceChange, Scopes, cascades,
};
pub use declarations::Declarations;
pub use expand::{Fleet, Surroundings};
pub use relations::MemberName;
pub use set::GeneratorInputs;
pub use source::{Source, SourceKind};

pub use crate::secrets::SharedSecrets;
