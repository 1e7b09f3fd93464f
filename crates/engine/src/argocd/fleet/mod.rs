//! Fleets: the Applications that Argo CD would have, and how two renders of one differ.
//!
//! [`Declarations`] finds Applications and ApplicationSets in files. [`Fleet::expand`] does to them
//! what Argo CD's controllers would. [`AppComparison`] says what changes between two renders. Nothing
//! here renders, runs Git or prints: the caller supplies that through [`Surroundings`].

mod application;
mod budget;
mod compare;
mod declarations;
pub(super) mod documents;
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

pub use application::{Application, generate_paths, possible_sources};
pub use budget::Budget;
pub use compare::{
    AppComparison, Change, Deleted, Destination, Differences, Fate, Objects, Pruning,
    ResourceChange, Scopes, cascades,
};
pub use declarations::Declarations;
pub(super) use declarations::{is_manifest, may_declare};
pub use expand::{Fleet, Surroundings};
pub use relations::MemberName;
pub use set::GeneratorInputs;
pub use source::{Source, SourceKind};

pub use crate::secrets::SharedSecrets;
