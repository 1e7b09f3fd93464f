//! ytt as a function: files and values in, documents and text files out.
//!
//! Nothing here touches the disk, the network or the environment, and nothing is async.

mod cache;
mod codec;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod input;
mod lang;
mod output;
mod overlay;
mod runtime;
mod schema;
mod stdlib;
mod template;
mod workspace;

pub use cache::Cache;
pub use input::{File, FileType, Input, Limits, Options, Product, Values, ValuesFormat};
pub use output::{Format, Output, OutputFile};

pub use crate::source::Location;
use crate::source::Source;
pub use crate::source::error::Error;

/// The ytt release whose output this engine matches.
pub const VERSION: &str = "0.52.0";

/// Renders `input`. The result never depends on what `cache` holds.
///
/// Templates recurse on the caller's stack, which should be [`STACK_BYTES`] large.
pub fn render(input: &Input, cache: &Cache) -> Result<Output, Error> {
    runtime::run(input, |vm| workspace::render(vm, input, cache))
}

/// What `ytt fmt` prints for a YAML file. `strict` is ytt's `--strict`.
pub fn reformat(file: &File, strict: bool) -> Result<String, Error> {
    crate::yaml::reformat(&Source::new(file.path.clone(), file.content.clone()), strict)
}

/// The stack that [`render`] needs to reach the default [`Limits`] without overflowing.
pub const STACK_BYTES: usize = 256 << 20;
