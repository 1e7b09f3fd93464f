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
mod limits;
mod marks;
mod output;
mod overlay;
mod runtime;
mod schema;
mod stdlib;
mod template;
mod usage;
mod workspace;

pub use cache::Cache;
pub use input::{File, FileType, Input, Options, Product, Values, ValuesFormat};
pub use limits::{STACK_BYTES, TemplateLimits};
pub use marks::FileMarks;
pub use output::{Format, Output, OutputFile};
pub(crate) use usage::Usage;

pub use crate::diagnostics::source::Location;
use crate::diagnostics::source::SourceFile;
pub use crate::diagnostics::source::error::{Error, Limit};
use crate::parallel;

/// The ytt release whose output this engine matches.
pub const VERSION: &str = "0.52.0";

/// Renders `input`. The result never depends on what `cache` holds.
///
/// Templates recurse on the caller's stack, which should be [`STACK_BYTES`] large.
///
/// ```
/// use ytt_cmp_engine::ytt::{self, Cache, File, Format, Input};
///
/// let mut input = Input::default();
/// input.files.push(File::new("web.yml", "replicas: #@ 1 + 2"));
/// let output = ytt::render(&input, &Cache::with_capacity(0))?;
/// assert_eq!(output.print(Format::Yaml)?, b"replicas: 3\n");
/// # Ok::<(), ytt::Error>(())
/// ```
pub fn render(input: &Input, cache: &Cache) -> Result<Output, Error> {
    runtime::run(input, |vm| workspace::render(vm, input, cache))
}

/// As [`render`], for a process that renders once and then ends. It may start threads that help the
/// caller's to read files and to print, and it leaves them and its memory to the operating system.
pub fn render_once(mut input: Input) -> Result<Output, Error> {
    /// With less input, the render is over before a thread has started.
    const BYTES_FOR_HELPERS: usize = 48 << 10;
    if input.files.iter().map(|file| file.content.len()).sum::<usize>() >= BYTES_FOR_HELPERS {
        parallel::start_helpers(STACK_BYTES);
    }
    input.is_only_render = true;
    render(&std::mem::ManuallyDrop::new(input), &Cache::default())
}

/// What `ytt fmt` prints for a YAML file. `strict` is ytt's `--strict`.
pub fn reformat(file: &File, strict: bool) -> Result<String, Error> {
    crate::yaml::reformat(&SourceFile::new(file.path.clone(), file.content.clone()), strict)
}
