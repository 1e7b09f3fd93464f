//! The public items of `pipeline`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Debug;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bytes::Bytes;
use ytt_cmp_engine::pipeline::{
    self, App, Cause, Config, DataValue, Entry, Error, Event, HelmSettings, Manifests, Renderer,
    Repository, Request, SchemaValue, Steps, VaultConfig, YttSettings,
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
