//! Keeps the results of Helm and Kustomize on disk, between commands.
//!
//! An entry's name is a hash of the job, of all that its dry run read, and of the programs. So no
//! entry is ever outdated. One that is damaged, or cannot be written, only costs a render.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use super::LocatedJob;
use crate::argocd::job::{JobSource, Rendered, Wants};
use crate::encoding::hex;
use crate::pipeline::Config;
use crate::tools::{cache_dir, find_program};

const EXTENSION: &str = "render";
const CHECKSUM_BYTES: usize = 32;
/// A program's build id is near its start.
const SAMPLE_BYTES: u64 = 64 << 10;

pub(super) struct KeptRenders {
    directory: PathBuf,
    config: Config,
    /// A hash of the programs and the settings. None if the directory cannot be used.
    common: OnceLock<Option<Sha256>>,
    /// Once a render has had real secrets, its children's values may hold them too.
    has_seen_secrets: AtomicBool,
    has_grown: AtomicBool,
}

/// Where the result of one render would be.
pub(super) struct KeptEntry<'a> {
    kept: &'a KeptRenders,
    path: PathBuf,
    dry_run: &'a Rendered,
}

impl KeptRenders {
    pub fn new(directory: PathBuf, config: Config) -> Self {
        let (common, has_seen_secrets, has_grown) = Default::default();
        Self { directory, config, common, has_seen_secrets, has_grown }
    }

    pub fn note_secrets_of(&self, rendered: &Rendered) {
        if !self.config.no_secrets && !rendered.secret_values.is_empty() {
            self.has_seen_secrets.store(true, Ordering::Relaxed);
        }
    }

    /// None if the result may depend on more than `dry_run` saw.
    pub fn entry<'a>(
        &'a self,
        LocatedJob { job, trees }: &LocatedJob,
        wants: &Wants,
        dry_run: &'a Rendered,
    ) -> Option<KeptEntry<'a>> {
        let has_store = self.config.vault.is_some() || self.config.file_store.is_some();
        let may_use_store = has_store && !matches!(job.source, JobSource::Native { .. });
        let charts = &dry_run.charts;
        // Outside a diff, a generated password may go on to be used.
        let is_fresh = charts.may_use_clock || charts.may_use_random && !self.config.no_secrets;
        if wants.explanation || may_use_store || is_fresh || charts.has_unseen_inputs {
            return None;
        }
        let mut hash = self.common.get_or_init(|| self.hash_of_common()).clone()?;
        let asked = (job, wants.yaml, wants.is_second_render, &charts.downloads);
        add(&mut hash, &serde_json::to_vec(&asked).ok()?);
        for (inputs, tree) in dry_run.inputs.as_ref()?.iter().zip(trees.iter()) {
            add(&mut hash, b"tree");
            inputs.answers(&**tree, &mut |part| add(&mut hash, part)).ok()?;
        }
        let path = self.directory.join(format!("{}.{EXTENSION}", hex(hash.finalize())));
        Some(KeptEntry { kept: self, path, dry_run })
    }

    /// Removes the least recently used entries that are past the size limit.
    pub fn trim(&self) {
        if self.has_grown.swap(false, Ordering::Relaxed) {
            _ = cache_dir::evict(&self.directory, &[EXTENSION], self.config.chart_cache_bytes);
        }
    }

    fn hash_of_common(&self) -> Option<Sha256> {
        let config = &self.config;
        if config.chart_cache_bytes == 0 || !cache_dir::is_private(&self.directory) {
            return None;
        }
        let mut hash = Sha256::new();
        let settings = (
            env!("CARGO_PKG_VERSION"),
            (config.no_secrets, config.allow_remote_bases, config.allow_unrestricted_kustomize),
            (config.max_output_bytes, config.limits.nesting, config.limits.alias_nodes),
            config.limits.call_depth,
        );
        add(&mut hash, format!("{settings:?}").as_bytes());
        add_program(&mut hash, &std::env::current_exe().ok()?).ok()?;
        let helms = [&config.helm_binary, &config.helm3_binary, &config.helm4_binary];
        let others = [config.native_helm().binary, &config.kustomize_binary];
        for program in helms.map(PathBuf::as_path).into_iter().chain(others) {
            match find_program(&config.search_path, program) {
                Some(path) => add_program(&mut hash, &path).ok()?,
                None => add(&mut hash, b"none"),
            }
        }
        Some(hash)
    }
}

impl KeptEntry<'_> {
    pub fn read(&self) -> Option<Rendered> {
        let (mut file, mut content) = (File::open(&self.path).ok()?, Vec::new());
        file.read_to_end(&mut content).ok()?;
        let (checksum, body) = content.split_at_checked(CHECKSUM_BYTES)?;
        if Sha256::digest(body)[..] != *checksum {
            return None;
        }
        let (rendered, json) = serde_json::from_slice(body).ok()?;
        _ = file.set_modified(SystemTime::now());
        Some(Rendered { json, ..rendered })
    }

    /// Keeps a success that read just what the dry run did.
    pub fn write(&self, rendered: &Rendered) {
        let is_as_foreseen = rendered.inputs == self.dry_run.inputs
            && rendered.charts.downloads == self.dry_run.charts.downloads;
        if rendered.error.is_some()
            || !is_as_foreseen
            || self.kept.has_seen_secrets.load(Ordering::Relaxed)
        {
            return;
        }
        let Ok(body) = serde_json::to_vec(&(rendered, &rendered.json)) else { return };
        if let Ok(file) =
            cache_dir::draft(&self.path, &[&Sha256::digest(&body)[..], &body].concat())
        {
            _ = file.persist(&self.path);
            self.kept.has_grown.store(true, Ordering::Relaxed);
        }
    }
}

/// With its length, so that no two lists of parts hash alike.
fn add(hash: &mut Sha256, part: &[u8]) {
    hash.update(part.len().to_le_bytes());
    hash.update(part);
}

/// Its size and both of its ends, which stay the same when CI installs the same build again.
fn add_program(hash: &mut Sha256, path: &Path) -> io::Result<()> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    add(hash, &size.to_le_bytes());
    let mut sample = vec![0; size.min(SAMPLE_BYTES) as usize];
    for start in [0, size - sample.len() as u64] {
        file.read_exact_at(&mut sample, start)?;
        add(hash, &sample);
    }
    Ok(())
}
