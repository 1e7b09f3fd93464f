//! The flags that bound the sidecar and each request.

use std::num::NonZero;
use std::time::Duration;

use ytt_cmp_protocol::Limits;

const MESSAGE_SIZE_VARIABLE: &str = "ARGOCD_GRPC_MAX_SIZE_MB";

#[derive(clap::Args)]
#[group(id = "limits")]
pub(crate) struct Flags {
    /// The memory budget of the sidecar and all its processes [default: the container's limit]
    #[arg(long, env = "YTT_CMP_MEMORY_LIMIT", value_name = "SIZE", value_parser = size)]
    memory_limit: Option<usize>,

    /// How many renders may run at once [default: 4 for each CPU, from 8 to 32]
    #[arg(long, env = "YTT_CMP_WORKERS", value_name = "COUNT")]
    workers: Option<NonZero<usize>>,

    /// How many renders may wait for a worker [default: 1000]
    #[arg(long, env = "YTT_CMP_MAX_QUEUE", value_name = "COUNT")]
    max_queue: Option<usize>,

    /// Memory of one render, with the programs that it starts [default: 1Gi]
    #[arg(long, env = "YTT_CMP_MAX_RENDER_MEMORY", value_name = "SIZE", value_parser = size)]
    max_render_memory: Option<usize>,

    /// The longest that a call may take, whatever the caller's deadline [default: 600]
    #[arg(long, env = "YTT_CMP_MAX_RENDER_TIME", value_name = "SECONDS", value_parser = seconds)]
    max_render_time: Option<Duration>,

    /// The largest repository, as uploaded [default: 512Mi]
    #[arg(long, env = "YTT_CMP_MAX_ARCHIVE_SIZE", value_name = "SIZE", value_parser = size)]
    max_archive_size: Option<usize>,

    /// The largest repository, once unpacked [default: 1Gi]
    #[arg(long, env = "YTT_CMP_MAX_UNPACKED_SIZE", value_name = "SIZE", value_parser = size)]
    max_unpacked_size: Option<usize>,

    /// The most files, directories and links in a repository [default: 500000]
    #[arg(long, env = "YTT_CMP_MAX_ARCHIVE_ENTRIES", value_name = "COUNT")]
    max_archive_entries: Option<usize>,

    /// Memory for repositories that are kept between renders [default: 128Mi]
    #[arg(long, env = "YTT_CMP_ARCHIVE_CACHE_SIZE", value_name = "SIZE", value_parser = size)]
    archive_cache_size: Option<usize>,

    /// Memory for the outputs of Helm and Kustomize, which are reused; 0 turns that off [default: 128Mi]
    #[arg(long, env = "YTT_CMP_TOOL_CACHE_SIZE", value_name = "SIZE", value_parser = size)]
    tool_cache_size: Option<usize>,

    /// How long an output of Helm or Kustomize is reused [default: 86400]
    #[arg(long, env = "YTT_CMP_TOOL_CACHE_AGE", value_name = "SECONDS", value_parser = seconds)]
    tool_cache_age: Option<Duration>,
}

impl Flags {
    /// The defaults for this container, with what the operator set instead.
    pub fn resolve(&self, problems: &mut Vec<String>) -> Limits {
        let mut limits =
            self.memory_limit.map_or_else(Limits::for_this_container, Limits::for_memory_limit);
        limits.workers = self.workers.map_or(limits.workers, NonZero::get);
        limits.queue = self.max_queue.unwrap_or(limits.queue);
        limits.render_memory = self.max_render_memory.unwrap_or(limits.render_memory);
        limits.render_time = self.max_render_time.unwrap_or(limits.render_time);
        limits.archive_size = self.max_archive_size.unwrap_or(limits.archive_size);
        limits.unpacked_size = self.max_unpacked_size.unwrap_or(limits.unpacked_size);
        limits.archive_entries = self.max_archive_entries.unwrap_or(limits.archive_entries);
        limits.archive_cache_size = self.archive_cache_size.unwrap_or(limits.archive_cache_size);
        limits.tool_cache_size = self.tool_cache_size.unwrap_or(limits.tool_cache_size);
        limits.tool_cache_age = self.tool_cache_age.unwrap_or(limits.tool_cache_age);
        if let Some(text) = std::env::var(MESSAGE_SIZE_VARIABLE).ok().filter(|it| !it.is_empty()) {
            match text.parse::<NonZero<usize>>() {
                Ok(mebibytes) => limits.message_size = mebibytes.get().saturating_mul(1 << 20),
                Err(_) => problems
                    .push(format!("{MESSAGE_SIZE_VARIABLE}: '{text}' is not a number above 0")),
            }
        }
        limits
    }
}

pub(crate) fn size(text: &str) -> Result<usize, String> {
    let bytes = text.parse::<bytesize::ByteSize>().ok().and_then(|size| size.0.try_into().ok());
    bytes.ok_or_else(|| "expected a size such as 512Mi".to_owned())
}

pub(crate) fn seconds(text: &str) -> Result<Duration, String> {
    let count = text.strip_suffix('s').unwrap_or(text).parse::<u32>();
    count
        .map(|count| Duration::from_secs(count.into()))
        .map_err(|_| "expected seconds, such as 90".to_owned())
}
