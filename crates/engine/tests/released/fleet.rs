//! The public items of `fleet`.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use ytt_cmp_engine::fleet::{
    self, Application, Change, Declarations, Fleet, GeneratorInputs, Inputs, Notice, Objects,
    ResourceChange, Severity, Source, SourceKind, Surroundings,
};
use ytt_cmp_engine::pipeline::{Error, Repository};

use crate::{has_fields, implements};

type Result<T, E = Error> = std::result::Result<T, E>;

#[test]
fn declarations() {
    implements!(Declarations: Clone + Debug + Default + Send + Sync);
    let _: fn(&mut Declarations, &str, &[u8]) = Declarations::read;
    let _: fn(&mut Declarations, &dyn Repository, &str) = Declarations::search;
    let _: fn(&mut Declarations, &dyn Repository, &Source) = Declarations::read_directory;
    let _: fn(&mut Declarations, &[String]) -> bool = Declarations::extract;

    implements!(GeneratorInputs: Clone + Debug + Default + Send + Sync);
    fn _read(inputs: &mut GeneratorInputs, file: &str, content: &[u8]) -> Result<Vec<String>> {
        let () = inputs.read_parameters(file, content)?;
        inputs.read_clusters(file, content)
    }
}

#[test]
fn expansion() {
    // A new method needs a default, and the trait can ask for neither `Send` nor `'static`.
    struct Nothing<'a>(std::marker::PhantomData<&'a *const ()>);
    impl Surroundings for Nothing<'_> {
        fn repository(&self, _: &str, _: &str) -> Result<Arc<dyn Repository>, String> {
            Err(String::new())
        }
        fn children(&self, _: &[&Application]) -> Vec<Declarations> {
            Vec::new()
        }
    }
    let _: &dyn Surroundings = &Nothing(std::marker::PhantomData);

    implements!(Fleet: Clone + Debug + Default + Send + Sync);
    has_fields!(Fleet { applications: Vec<Application>, notices: Vec<Notice> });
    let _: fn(Declarations, &GeneratorInputs, &dyn Surroundings) -> Fleet = Fleet::expand;
    let _: for<'a> fn(&'a Fleet, &'a Fleet) -> Vec<[Option<&'a Application>; 2]> = Fleet::pair;

    implements!(Notice: Clone + Debug + Display + Eq + Send + Sync);
    has_fields!(Notice { severity: Severity, subject: String, message: String });
    implements!(Severity: Copy + Debug + Eq + Send + Sync);
    let _ = [Severity::Warning, Severity::Skipped, Severity::Failed];
}

#[test]
fn applications() {
    implements!(Application: Clone + Debug + Send + Sync);
    let _: [fn(&Application) -> &str; 2] = [Application::name, Application::origin];
    let _: fn(&Application) -> &serde_json::Value = Application::manifest;
    let _: fn(&Application) -> String = Application::to_yaml;
    let _: fn(&Application, &str) -> bool = Application::comes_from;
    let _: fn(&Application) -> bool = Application::is_child;
    let _: fn(&Application) -> Vec<Source> = Application::sources;
    let _: fn(&Application) -> Option<&str> = Application::generate_paths;
}

#[test]
fn sources() {
    implements!(Source: Clone + Debug + PartialEq + Send + Sync);
    has_fields!(Source { repo_url: String, target_revision: String, path: String });
    let _: fn(&Source) -> Result<SourceKind<'_>> = Source::kind;
    let _: fn(&Source, &dyn Repository) -> bool = Source::is_plain_directory;
    let _: fn(Source, &dyn Repository, &str) -> Result<Source> = Source::with_overrides;
    fn _variables(
        (source, application): (&Source, &Application),
        known: &BTreeMap<String, String>,
        warn: &mut dyn FnMut(String),
    ) -> Vec<(String, String)> {
        source.variables(application, known, warn)
    }

    implements!(SourceKind<'_>: Copy + Debug + Eq + Send + Sync);
    let _ = [SourceKind::Plugin(Some("")), SourceKind::BuiltIn(""), SourceKind::Undeclared];
}

#[test]
fn inputs() {
    implements!(Inputs: Clone + Debug + Default + Serialize + DeserializeOwned + Send + Sync);
    fn _record<T>(it: &dyn Repository, render: impl FnOnce(&dyn Repository) -> T) -> (T, Inputs) {
        Inputs::record(it, render)
    }
    fn _files(inputs: &Inputs) -> impl Iterator<Item = &str> {
        inputs.files()
    }
    fn _missed<'a>(it: &'a Inputs, app: &Application, source: &Source) -> (Vec<&'a str>, String) {
        it.missed_by_annotation(app, source).unwrap_or_default()
    }
    let _: fn(&Inputs, &dyn Repository, &dyn Repository) -> bool = Inputs::are_alike;
}

#[test]
fn comparison() {
    type Side<'a> = Option<(&'a Application, &'a Objects)>;
    let _: fn(Side<'_>, Side<'_>) -> Vec<ResourceChange> = fleet::compare;

    implements!(Objects: Clone + Default + Send + Sync);
    let _: fn(&mut Objects, &[String], &[Vec<u8>]) = Objects::add;
    let _: fn(&mut Objects, &Objects) = Objects::append;
    let _: fn(&Objects) -> Vec<(String, String)> = Objects::to_files;

    implements!(ResourceChange: Clone + Debug + Serialize + Send + Sync);
    has_fields!(ResourceChange {
        api_version: String,
        kind: String,
        namespace: String,
        name: String,
        status: Change,
        diff: String,
        pruned: bool,
        outcome: Option<&'static str>,
    });
    implements!(Change: Copy + Debug + Eq + Hash + Serialize + Send + Sync);
    let _ = [Change::Added, Change::Changed, Change::Removed];
}
