//! What the operator decides. No request can change it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use crate::secrets::{FileStoreConfig, SecretConfig, SopsConfig, VaultConfig};
use crate::sources::allowed::AllowedPlaces;
use crate::sources::charts::ChartConfig;
use crate::sources::packages::PackageConfig;
use crate::tools::{Environment, OutputCache, Program, ServerGate, ToolConfig, find_program};
use crate::ytt;

/// The operator's settings.
#[derive(Clone)]
pub struct Config {
    /// The deadline in here is ignored: each request has its own.
    pub limits: ytt::TemplateLimits,
    pub max_output_bytes: usize,
    pub template_cache_bytes: usize,

    /// The Helm of an app that asks for no major version.
    pub helm_binary: PathBuf,
    pub helm3_binary: PathBuf,
    pub helm4_binary: PathBuf,
    pub kustomize_binary: PathBuf,
    /// The `PATH` of Helm and Kustomize.
    pub search_path: OsString,
    /// Proxy variables, given only to a tool that has to reach the network.
    pub proxy: Vec<(String, OsString)>,
    /// A bundle of certificate authorities, as `SSL_CERT_FILE`.
    pub ca_file: Option<PathBuf>,
    /// Directories of certificate authorities, as `SSL_CERT_DIR`.
    pub ca_directories: Vec<PathBuf>,
    /// Where a render that runs a tool gets its private directory.
    pub scratch_parent: PathBuf,
    /// A command that calls [`guard`](super::guard) on the argument added to it. Without one, a
    /// tool and its files outlive a process that is killed.
    pub guard_command: Vec<OsString>,
    /// Without one, Helm and Kustomize run for every render.
    pub output_cache: Option<Arc<dyn OutputCache>>,
    /// Without one, any number of renders may wait for a server.
    pub server_gate: Option<Arc<dyn ServerGate>>,

    /// The URL prefixes that charts may come from. Empty allows any.
    pub helm_repositories: Vec<String>,
    /// Helm `repositories.yaml` files, and directories of Argo CD repository Secrets.
    pub helm_credentials: Vec<PathBuf>,
    pub chart_cache: PathBuf,
    pub chart_cache_bytes: u64,
    /// Where the command line keeps what it fetched and rendered. It need not exist yet.
    pub cache_dir: Option<PathBuf>,
    /// Use only what is already kept.
    pub offline: bool,
    /// Argo CD repository Secrets, and directories of them, for Git and for URLs.
    pub git_credentials: Vec<PathBuf>,
    /// Where `fetch` steps may fetch from. None allows any place.
    pub allowed_places: Option<Arc<AllowedPlaces>>,
    pub package_cache: PathBuf,
    pub package_cache_bytes: u64,
    /// For the packages that a renderer keeps in memory.
    pub package_memory_bytes: usize,
    pub max_package_bytes: usize,
    pub allow_remote_bases: bool,
    pub allow_unrestricted_kustomize: bool,

    pub vault: Option<VaultConfig>,
    /// Fills placeholders in Vault's stead.
    pub file_store: Option<FileStoreConfig>,
    pub sops: SopsConfig,
    pub sops_binary: PathBuf,
    /// Uses no key and no secret store. Each secret becomes a stand-in, which changes when its
    /// reference or its ciphertext does.
    pub no_secrets: bool,
}

/// Which of the operator's Helm programs an app asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HelmMajorVersion {
    V3,
    V4,
}

impl HelmMajorVersion {
    pub(super) fn parse(text: &str) -> Option<Self> {
        match text.strip_prefix('v').unwrap_or(text) {
            "3" => Some(Self::V3),
            "4" => Some(Self::V4),
            _ => None,
        }
    }
}

impl Config {
    /// The defaults, with temporary files under `temporary`.
    pub fn new(temporary: impl Into<PathBuf>) -> Self {
        let temporary = temporary.into();
        let user = rustix::process::geteuid().as_raw();
        Self {
            limits: ytt::TemplateLimits::default(),
            max_output_bytes: 64 << 20,
            template_cache_bytes: 64 << 20,
            helm_binary: "helm".into(),
            helm3_binary: "helm3".into(),
            helm4_binary: "helm4".into(),
            kustomize_binary: "kustomize".into(),
            search_path: "/usr/local/bin:/usr/bin:/bin".into(),
            proxy: Vec::new(),
            ca_file: None,
            ca_directories: Vec::new(),
            guard_command: Vec::new(),
            output_cache: None,
            server_gate: None,
            helm_repositories: Vec::new(),
            helm_credentials: Vec::new(),
            chart_cache: temporary.join(format!("ytt-cmp-charts-{user}")),
            chart_cache_bytes: 512 << 20,
            cache_dir: None,
            offline: false,
            git_credentials: Vec::new(),
            allowed_places: None,
            package_cache: temporary.join(format!("ytt-cmp-packages-{user}")),
            package_cache_bytes: 512 << 20,
            package_memory_bytes: 64 << 20,
            max_package_bytes: 64 << 20,
            allow_remote_bases: false,
            allow_unrestricted_kustomize: false,
            vault: None,
            file_store: None,
            sops: SopsConfig::default(),
            sops_binary: "sops".into(),
            no_secrets: false,
            scratch_parent: temporary,
        }
    }

    pub(super) fn for_tools(&self) -> ToolConfig {
        ToolConfig {
            kustomize_binary: self.kustomize_binary.clone(),
            environment: Environment {
                search_path: self.search_path.clone(),
                proxy: self.proxy.clone(),
                ca_file: self.ca_file.clone(),
                ca_directories: self.ca_directories.clone(),
            },
            scratch_parent: self.scratch_parent.clone(),
            guard_command: self.guard_command.clone(),
            max_output_bytes: self.max_output_bytes,
            output_cache: self.output_cache.clone(),
            server_gate: self.server_gate.clone(),
        }
    }

    pub(super) fn helm(&self, major_version: Option<HelmMajorVersion>) -> Program<'_> {
        let (name, binary) = match major_version {
            None => ("helm", &self.helm_binary),
            Some(HelmMajorVersion::V3) => ("helm3", &self.helm3_binary),
            Some(HelmMajorVersion::V4) => ("helm4", &self.helm4_binary),
        };
        Program { name, binary }
    }

    /// The Helm of Argo CD's own sources: version 3, as in Argo CD, unless another is named.
    pub(crate) fn native_helm(&self) -> Program<'_> {
        let has_helm3 = || find_program(&self.search_path, &self.helm3_binary).is_some();
        self.helm(
            (self.helm_binary.as_os_str() == "helm" && has_helm3()).then_some(HelmMajorVersion::V3),
        )
    }

    pub(super) fn for_charts(&self) -> ChartConfig {
        ChartConfig {
            allowed_repositories: self.helm_repositories.clone(),
            credentials: self.helm_credentials.clone(),
            cache: self.chart_cache.clone(),
            cache_bytes: self.chart_cache_bytes,
            is_offline: self.offline,
        }
    }

    pub(crate) fn for_packages(&self) -> PackageConfig {
        PackageConfig {
            allowed: self.allowed_places.clone(),
            git_credentials: self.git_credentials.clone(),
            helm_credentials: self.helm_credentials.clone(),
            authorities: self.authorities(),
            cache: self.package_cache.clone(),
            cache_bytes: self.package_cache_bytes,
            memory_bytes: self.package_memory_bytes,
            max_bytes: self.max_package_bytes,
            is_offline: self.offline,
            server_gate: self.server_gate.clone(),
        }
    }

    fn authorities(&self) -> Vec<PathBuf> {
        self.ca_file.iter().chain(&self.ca_directories).cloned().collect()
    }

    pub(super) fn for_secrets(&self) -> SecretConfig {
        SecretConfig {
            vault: self.vault.clone(),
            file_store: self.file_store.clone(),
            sops: self.sops.clone(),
            sops_binary: self.sops_binary.clone(),
            authorities: self.authorities(),
            no_secrets: self.no_secrets,
        }
    }
}
