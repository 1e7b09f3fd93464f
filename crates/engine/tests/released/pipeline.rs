//! The public items of `pipeline`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Debug;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use ytt_cmp_engine::pipeline::{
    self, App, Cause, Config, DataValue, DryRun, Entry, Error, Event, FileStoreConfig,
    HelmMajorVersion, HelmSettings, Manifests, OutputCache, Renderer, Repository, Request,
    SchemaValue, ServerGate, Setting, SettingType, SopsConfig, Steps, VaultConfig, YttSettings,
};
use ytt_cmp_engine::ytt;

use crate::{has_fields, implements};

type Result<T> = std::result::Result<T, Error>;

#[test]
fn renderer() {
    type Observer = dyn FnMut(Event<'_>);
    implements!(Renderer: Send + Sync);
    let _: fn(Config) -> Renderer = Renderer::new;
    let _: fn(&Renderer, &dyn Repository, &Request, &mut Observer) -> Result<Manifests> =
        |renderer, repository, request, observer| renderer.render(repository, request, observer);
    let _: fn(&Renderer, &str, Bytes) -> Result<Vec<String>> = Renderer::split;
    let _: fn(&Renderer, &dyn Repository, &Request) -> Result<Vec<SchemaValue>> = Renderer::schema;
    let _: fn(&Path) -> io::Result<()> = pipeline::guard;
}

#[test]
fn dry_runs() {
    type Observer = dyn FnMut(Event<'_>);
    let _: fn(&Renderer, &dyn Repository, &Request, &mut Observer) -> Result<DryRun> =
        |renderer, repository, request, observer| renderer.dry_run(repository, request, observer);
    implements!(DryRun: Send + Sync);
    let _ =
        |it: Box<Manifests>| [DryRun::Rendered(it), DryRun::AllInputsRead, DryRun::InputsUnknown];
}

#[test]
fn config() {
    fn _new(temporary: impl Into<PathBuf>) -> Config {
        Config::new(temporary)
    }
    implements!(Config: Clone + Send + Sync);
    has_fields!(Config {
        limits: ytt::Limits,
        max_output_bytes: usize,
        template_cache_bytes: usize,
        helm_binary: PathBuf,
        kustomize_binary: PathBuf,
        search_path: OsString,
        proxy: Vec<(String, OsString)>,
        ca_file: Option<PathBuf>,
        ca_directories: Vec<PathBuf>,
        scratch_parent: PathBuf,
        guard_command: Vec<OsString>,
        helm_repositories: Vec<String>,
        helm_credentials: Vec<PathBuf>,
        chart_cache: PathBuf,
        chart_cache_bytes: u64,
        allow_remote_bases: bool,
        allow_unrestricted_kustomize: bool,
        vault: Option<VaultConfig>,
    });

    fn _vault(
        variable: &dyn Fn(&str) -> Option<String>,
        paths: &[String],
    ) -> Result<Option<VaultConfig>> {
        VaultConfig::from_variables(variable, paths)
    }
    implements!(VaultConfig: Clone + Send + Sync);
}

#[test]
fn secret_stores() {
    has_fields!(Config {
        file_store: Option<FileStoreConfig>,
        sops: SopsConfig,
        sops_binary: PathBuf,
        no_secrets: bool,
    });

    implements!(FileStoreConfig: Clone + Send + Sync);
    fn _files(
        variable: &dyn Fn(&str) -> Option<String>,
        directory: Option<&Path>,
        paths: &[String],
    ) -> Result<Option<FileStoreConfig>> {
        FileStoreConfig::from_variables(variable, directory, paths)
    }

    implements!(SopsConfig: Clone + Default + Send + Sync);
    fn _sops(variables: &[(String, String)], list: &[String]) -> Result<SopsConfig> {
        SopsConfig::from_variables(variables, list, list, list)
    }
}

#[test]
fn what_a_server_lends_to_renders() {
    // A new method needs a default.
    struct Nothing;
    impl OutputCache for Nothing {
        fn get(&self, _: &[u8; 32]) -> Option<Bytes> {
            None
        }
        fn put(&self, _: &[u8; 32], _: Bytes) {}
    }
    impl ServerGate for Nothing {
        fn enter(&self, _: &str) -> bool {
            true
        }
        fn leave(&self) {}
    }
    let _: (&dyn OutputCache, &dyn ServerGate) = (&Nothing, &Nothing);
    has_fields!(Config {
        output_cache: Option<Arc<dyn OutputCache>>,
        server_gate: Option<Arc<dyn ServerGate>>,
    });
}

#[test]
fn settings() {
    fn _all() -> impl Iterator<Item = &'static Setting> {
        Request::settings()
    }
    let _: fn(App) -> Result<Request> = Request::of;

    implements!(Setting: Debug + Send + Sync);
    has_fields!(Setting { name: &'static str, value_type: SettingType, meaning: &'static str });
    let _: fn(&Setting) -> String = Setting::parameter;
    implements!(SettingType: Copy + Debug + Eq + Send + Sync);
    let _ = [SettingType::Text, SettingType::List, SettingType::Boolean];

    has_fields!(HelmSettings { major_version: Option<HelmMajorVersion> });
    implements!(HelmMajorVersion: Copy + Debug + Eq + Send + Sync);
    let _ = [HelmMajorVersion::V3, HelmMajorVersion::V4];
}

#[test]
fn request() {
    implements!(Request: Clone + Debug + Default + Send + Sync);
    has_fields!(Request {
        app_path: String,
        steps: Option<Steps>,
        plugin_steps: Steps,
        app: App,
        ytt: YttSettings,
        helm: HelmSettings,
        allow_empty: bool,
        explain: bool,
        deadline: Option<Instant>,
    });

    implements!(Steps: Clone + Debug + Default + Send + Sync);
    let _: fn(&str, &str) -> Result<Steps> = Steps::parse;
    let _: fn(&Steps, &Config) -> Vec<PathBuf> = Steps::programs;

    implements!(App: Clone + Debug + Default + Send + Sync);
    has_fields!(App {
        variables: BTreeMap<String, String>,
        env: BTreeMap<String, String>,
        parameters: BTreeMap<String, serde_json::Value>,
    });

    implements!(YttSettings: Clone + Debug + Default + Send + Sync);
    has_fields!(YttSettings {
        files: Vec<String>,
        values_files: Vec<String>,
        values: Option<String>,
        branch: Option<String>,
        data_values: Vec<DataValue>,
        strict_comments: bool,
    });

    implements!(HelmSettings: Clone + Debug + Default + Send + Sync);
    has_fields!(HelmSettings {
        chart: Option<String>,
        repo: Option<String>,
        version: Option<String>,
        release_name: Option<String>,
        values_files: Vec<String>,
        values: Option<String>,
        args: Vec<String>,
    });

    // A caller builds it as a literal, so a new field is a break.
    implements!(DataValue: Clone + Debug + Send + Sync);
    let _: fn(String, Vec<String>, serde_json::Value) -> DataValue =
        |setting, key, value| DataValue { setting, key, value };
}

#[test]
fn repository() {
    // A new method needs a default, and the trait can ask for neither `Send` nor `'static`.
    struct Empty<'a>(std::marker::PhantomData<&'a *const ()>);
    impl Repository for Empty<'_> {
        fn entry(&self, _: &str) -> io::Result<Option<Entry>> {
            Ok(None)
        }
        fn list(&self, _: &str) -> io::Result<Vec<String>> {
            Ok(Vec::new())
        }
        fn read(&self, _: &str) -> io::Result<Bytes> {
            Err(io::ErrorKind::NotFound.into())
        }
    }
    let _: &dyn Repository = &Empty(std::marker::PhantomData);

    // A caller may match it exhaustively, so a new variant is a break.
    implements!(Entry: Clone + Debug + Eq + Send + Sync);
    let _: fn(Entry) -> Option<String> = |it| match it {
        Entry::File | Entry::Directory => None,
        Entry::Link(target) => Some(target),
    };
}

#[test]
fn results() {
    implements!(Manifests: Send + Sync);
    let _: fn(Manifests) -> Vec<String> = Manifests::into_json;
    let _: fn(&Manifests) -> Result<Vec<u8>> = Manifests::to_yaml;
    let _: fn(&Manifests) -> &[String] = Manifests::files_read;
    fn _secrets(manifests: &Manifests) -> impl Iterator<Item = &[u8]> {
        manifests.secret_values()
    }

    implements!(SchemaValue: Clone + Debug + Send + Sync);
    has_fields!(SchemaValue {
        key: Vec<String>,
        value_type: String,
        item_type: String,
        default: serde_json::Value,
        title: String,
        description: String,
    });
}

#[test]
fn events() {
    fn _each<'a>(number: usize, kind: &'static str, elapsed: Duration, text: &'a str) {
        let _: [Event<'a>; 5] = [
            Event::StepStarted { number, kind },
            Event::StepFinished { number, kind, elapsed },
            Event::Message(text),
            Event::FileRead { path: text },
            Event::ValueSet { key: text, source: text },
        ];
    }
    implements!(Event<'_>: Copy + Debug + Send + Sync);
    let _: fn(&Event<'_>) -> bool = |event| event.is_warning();
}

#[test]
fn errors() {
    fn _new(cause: Cause, message: impl Into<String>) -> Error {
        Error::new(cause, message)
    }
    implements!(Error: Clone + std::error::Error + From<ytt::Error> + Send + Sync + 'static);
    let _: fn(&Error) -> Cause = Error::cause;

    implements!(Cause: Copy + Debug + Eq + Send + Sync);
    let metric_label: fn(Cause) -> &'static str = Cause::as_str;
    for (cause, label) in [
        (Cause::Setting, "setting"),
        (Cause::Path, "path"),
        (Cause::Template, "template"),
        (Cause::Tool, "tool"),
        (Cause::Vault, "vault"),
        (Cause::Output, "output"),
        (Cause::Limit, "limit"),
        (Cause::Deadline, "deadline"),
    ] {
        assert_eq!(metric_label(cause), label);
    }
}
