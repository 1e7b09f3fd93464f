//! The operator's flags for rendering, and the variables that go with them.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::bail;
use bytesize::ByteSize;
use ytt_cmp_engine::pipeline::{Config, FileStoreConfig, SopsConfig, VaultConfig};
use ytt_cmp_engine::ytt::TemplateLimits;

use super::packages::PackageArgs;

/// The hidden subcommand that calls `pipeline::guard`.
pub(crate) const GUARD_COMMAND: &str = "guard";

const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];

/// The flags that `serve` and `render` share.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Rendering", about = None, long_about = None)]
pub(crate) struct Operator {
    /// The Helm program, version 3 or 4
    #[arg(long, env = "YTT_CMP_HELM_BINARY", value_name = "PATH", default_value = "helm")]
    helm_binary: PathBuf,

    /// The Helm program for apps that ask for v3
    #[arg(long, env = "YTT_CMP_HELM3_BINARY", value_name = "PATH", default_value = "helm3")]
    helm3_binary: PathBuf,

    /// The Helm program for apps that ask for v4
    #[arg(long, env = "YTT_CMP_HELM4_BINARY", value_name = "PATH", default_value = "helm4")]
    helm4_binary: PathBuf,

    /// The Kustomize program
    #[arg(
        long,
        env = "YTT_CMP_KUSTOMIZE_BINARY",
        value_name = "PATH",
        default_value = "kustomize"
    )]
    kustomize_binary: PathBuf,

    /// The only chart repositories that may be reached [default: any]
    #[arg(long, env = "YTT_CMP_HELM_REPOS", value_name = "URL_PREFIX", value_delimiter = ',')]
    helm_repos: Vec<String>,

    /// Where downloaded charts are cached [default: charts in --cache-dir; for serve, $TMPDIR/ytt-cmp-charts-UID]
    #[arg(long, env = "YTT_CMP_CHART_CACHE_DIR", value_name = "DIR")]
    pub(super) chart_cache_dir: Option<PathBuf>,

    /// Disk space for downloaded charts, and as much again for a preview's renders; 0 turns both off
    #[arg(long, env = "YTT_CMP_CHART_CACHE_SIZE", value_name = "SIZE", default_value = "512Mi")]
    chart_cache_size: ByteSize,

    /// Let kustomizations fetch bases and files from any URL
    #[arg(long, env = "YTT_CMP_ALLOW_REMOTE_BASES")]
    allow_remote_bases: bool,

    /// Let a kustomize step set `loadRestrictor: LoadRestrictionsNone`
    #[arg(long, env = "YTT_CMP_ALLOW_UNRESTRICTED_KUSTOMIZE")]
    allow_unrestricted_kustomize: bool,

    /// The only Vault paths, or mounted secrets, that each Argo CD project may read; * is any project
    #[arg(long, env = "YTT_CMP_VAULT_PATHS", value_name = "PROJECT=PREFIX", value_delimiter = ',')]
    vault_paths: Vec<String>,

    /// Where AVP_TYPE=directory reads <path:NAME#KEY>, as DIR/NAME/KEY
    #[arg(long, env = "YTT_CMP_SECRET_DIR", value_name = "DIR")]
    secret_dir: Option<PathBuf>,

    /// The SOPS program
    #[arg(long, env = "YTT_CMP_SOPS_BINARY", value_name = "PATH", default_value = "sops")]
    sops_binary: PathBuf,

    /// The age or SSH keys of each Argo CD project; * is any project [default: $SOPS_AGE_KEY_FILE for all]
    #[arg(long, env = "YTT_CMP_SOPS_AGE_KEYS", value_name = "PROJECT=FILE", value_delimiter = ',')]
    sops_age_keys: Vec<String>,

    /// The kinds of key that a SOPS file may name: age, pgp, hc_vault, kms, gcp_kms, azure_kv, hckms
    #[arg(
        long,
        env = "YTT_CMP_SOPS_KEY_TYPES",
        value_name = "TYPE",
        value_delimiter = ',',
        default_value = "age"
    )]
    sops_key_types: Vec<String>,

    /// The largest output of a step or a render
    #[arg(long, env = "YTT_CMP_MAX_OUTPUT_SIZE", value_name = "SIZE", default_value = "64Mi")]
    max_output_size: ByteSize,

    /// How deeply calls and loads may nest in a template
    #[arg(long, env = "YTT_CMP_MAX_CALL_DEPTH", value_name = "N", default_value_t = TemplateLimits::default().call_depth)]
    max_call_depth: usize,

    /// How deeply maps and arrays may nest
    #[arg(long, env = "YTT_CMP_MAX_NESTING", value_name = "N", default_value_t = TemplateLimits::default().nesting)]
    max_nesting: usize,

    /// Nodes that the aliases of one YAML file may expand to
    #[arg(long, env = "YTT_CMP_MAX_ALIAS_NODES", value_name = "N", default_value_t = TemplateLimits::default().alias_nodes)]
    max_alias_nodes: usize,

    /// Memory for compiled templates, in each worker
    #[arg(long, env = "YTT_CMP_TEMPLATE_CACHE_SIZE", value_name = "SIZE", default_value = "64Mi")]
    template_cache_size: ByteSize,

    #[command(flatten)]
    packages: PackageArgs,
}

impl Operator {
    /// The engine's configuration, with that of secrets from the environment. Reports every problem.
    pub fn config(&self) -> anyhow::Result<Config> {
        let size = |size: ByteSize| usize::try_from(size.as_u64()).unwrap_or(usize::MAX);
        let mut problems = Vec::new();
        let mut config = self.packages.config_noting(&mut problems)?;
        config.limits.call_depth = self.max_call_depth;
        config.limits.nesting = self.max_nesting;
        config.limits.alias_nodes = self.max_alias_nodes;
        config.max_output_bytes = size(self.max_output_size);
        config.template_cache_bytes = size(self.template_cache_size);

        config.helm_binary = program(&self.helm_binary)?;
        config.helm3_binary = program(&self.helm3_binary)?;
        config.helm4_binary = program(&self.helm4_binary)?;
        config.kustomize_binary = program(&self.kustomize_binary)?;
        config.search_path = env::var_os("PATH").unwrap_or(config.search_path);
        let proxy =
            PROXY_VARIABLES.iter().filter_map(|&it| Some((it.to_owned(), env::var_os(it)?)));
        config.proxy = proxy.collect();
        config.guard_command = vec![env::current_exe()?.into(), GUARD_COMMAND.into()];

        config.helm_repositories = entries(&self.helm_repos);
        config.chart_cache = self.chart_cache_dir.clone().unwrap_or(config.chart_cache);
        config.chart_cache_bytes = self.chart_cache_size.as_u64();
        config.allow_remote_bases = self.allow_remote_bases;
        config.allow_unrestricted_kustomize = self.allow_unrestricted_kustomize;

        config.sops_binary = program(&self.sops_binary)?;
        self.add_secrets(&mut config, &mut problems);
        if !problems.is_empty() {
            bail!(problems.join("\n"));
        }
        Ok(config)
    }

    /// As [`Self::config`], for a sidecar, which many projects share.
    pub fn shared_config(&self) -> anyhow::Result<Config> {
        let mut config = self.config()?;
        config.allowed_places.get_or_insert_default();
        let stores = [
            (config.vault.as_ref().is_some_and(VaultConfig::is_unguarded), "secret/data/"),
            (config.file_store.as_ref().is_some_and(FileStoreConfig::is_unguarded), ""),
            (config.sops.is_unguarded(), "transit/decrypt/"),
        ];
        let open = stores.iter().filter(|(is_unguarded, _)| *is_unguarded);
        let rules: Vec<_> = open.map(|(_, prefix)| format!("*={prefix}{{project}}")).collect();
        if !rules.is_empty() {
            bail!(
                "the secret store has no rule for who may read what. Set --vault-paths or \
                 YTT_CMP_VAULT_PATHS: '{}' gives each project its own secrets, and '*=*' gives \
                 every project all of them",
                rules.join(",")
            );
        }
        Ok(config)
    }

    fn add_secrets(&self, config: &mut Config, problems: &mut Vec<String>) {
        let (variable, paths) = (|name: &str| env::var(name).ok(), entries(&self.vault_paths));
        let all = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let (age_keys, key_types) = (entries(&self.sops_age_keys), entries(&self.sops_key_types));
        let results = [
            VaultConfig::from_variables(&variable, &paths).map(|it| config.vault = it),
            FileStoreConfig::from_variables(&variable, self.secret_dir.as_deref(), &paths)
                .map(|it| config.file_store = it),
            SopsConfig::from_variables(&all.collect::<Vec<_>>(), &age_keys, &key_types, &paths)
                .map(|it| config.sops = it),
        ];
        for error in results.into_iter().filter_map(Result::err) {
            // SOPS may use the same Vault.
            let lines: Vec<_> = error
                .to_string()
                .lines()
                .map(str::to_owned)
                .filter(|it| !problems.contains(it))
                .collect();
            problems.extend(lines);
        }
    }
}

/// Tools run in another directory, where a relative path would mean something else.
fn program(path: &Path) -> std::io::Result<PathBuf> {
    if path.components().count() > 1 { std::path::absolute(path) } else { Ok(path.to_owned()) }
}

/// A list in a variable may have blanks and empty entries.
pub(super) fn entries(list: &[String]) -> Vec<String> {
    let entries = list.iter().flat_map(|entry| entry.lines()).map(str::trim);
    entries.filter(|entry| !entry.is_empty()).map(str::to_owned).collect()
}
