//! A tree of files, and the only code that resolves a path in it. Knows nothing of YAML or steps.

mod added;
mod files;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
pub(crate) mod glob;
pub(crate) mod matches;
pub mod path;
pub mod tree;
mod workspace;

pub(crate) use added::FileTree;
pub use files::{Entry, Repository};
pub(crate) use workspace::{Decrypter, Found, Walked, Workspace};
