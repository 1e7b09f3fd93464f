//! Names each public item as a caller would, so the compiler is the assertion.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::{Debug, Display};
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bytes::Bytes;
use ytt_cmp_protocol::definition::{
    self, Catalog, Command, Definition, Discovery, Generator, Parsed, Pattern, Problem, Validator,
};
use ytt_cmp_protocol::inspect::{self, Description, Packed, Question, Socket, Verdict};
use ytt_cmp_protocol::server::{self, Config, FetchConfig, WorkerCommand};
use ytt_cmp_protocol::worker::{self, Entry, Files, Job, Renderer};
use ytt_cmp_protocol::{Failure, Limits, LocalSidecar, Parameter, Snapshot};

/// Compiles only if the type implements the traits.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {{
        fn check<T: $($bounds)+>() {}
        check::<$type>();
    }};
}

/// Compiles only if the struct has these public fields.
macro_rules! has_fields {
    ($type:ty { $($field:ident: $field_type:ty),+ $(,)? }) => {
        $(let _: fn($type) -> $field_type = |it| it.$field;)+
    };
}

#[test]
fn the_root() {
    fn _failure(cause: &str, message: impl Display) -> Failure {
        Failure::new(cause, message)
    }
    implements!(Failure: Clone + std::error::Error + Send + Sync + 'static);
    implements!(tonic::Status: From<Failure>);

    implements!(Limits: Clone + Debug + Send + Sync);
    let _: fn() -> Limits = Limits::for_this_container;
    let _: fn(usize) -> Limits = Limits::for_memory_limit;
    let _: fn(&Limits) -> usize = Limits::worker_cache_size;
    has_fields!(Limits {
        workers: usize,
        queue: usize,
        render_memory: usize,
        render_time: Duration,
        archive_size: usize,
        unpacked_size: usize,
        archive_entries: usize,
        archive_cache_size: usize,
        tool_cache_size: usize,
        tool_cache_age: Duration,
        output_size: usize,
        message_size: usize,
    });

    // A caller may build it as a literal, so a new field is a break.
    implements!(Parameter: Clone + Debug + Default + PartialEq + prost::Message + Send + Sync);
    let _ = Parameter {
        name: String::new(),
        title: String::new(),
        tooltip: String::new(),
        required: false,
        item_type: String::new(),
        collection_type: String::new(),
        string: String::new(),
        array: Vec::<String>::new(),
        map: BTreeMap::<String, String>::new(),
    };
}

#[test]
fn local_renders() {
    implements!(Snapshot: Clone + Send + Sync);
    let _: fn(&Path, &str) -> Result<Snapshot, Failure> = Snapshot::of_commit;
    let _: fn(&Path) -> Result<Snapshot, Failure> = Snapshot::of_work_tree;
    let _: fn(&Path) -> Snapshot = Snapshot::of_directory;
    let _: fn(&Snapshot) -> Option<&str> = Snapshot::commit;
    let _: fn(&Snapshot, &str) -> io::Result<Option<Entry>> = Snapshot::entry;
    let _: fn(&Snapshot, &str) -> io::Result<Vec<String>> = Snapshot::list;
    let _: fn(&Snapshot, &str) -> io::Result<Bytes> = Snapshot::read;

    implements!(LocalSidecar: Send + Sync);
    type Programs = Vec<(String, PathBuf)>;
    let _: fn(Limits, WorkerCommand, PathBuf, Programs) -> io::Result<LocalSidecar> =
        LocalSidecar::new;
    fn _call(
        (sidecar, plugin): (&LocalSidecar, &Definition),
        (repository, path, env): (&Snapshot, &str, &[(String, String)]),
    ) {
        let _: Result<Verdict, Failure> = sidecar.claims(plugin, repository, path, env);
        let _: Result<Vec<String>, Failure> = sidecar.generate(plugin, repository, path, env);
    }
}

#[test]
fn definitions() {
    fn _commands(it: &Definition) -> impl Iterator<Item = (&'static str, &Command)> {
        it.commands()
    }
    implements!(Definition: Clone + Debug + PartialEq + Send + Sync);
    let _: fn(&Definition) -> Vec<String> = Definition::declared_parameters;
    let _: fn(&Definition) -> String = Definition::full_name;
    let _: fn(&Definition) -> Option<String> = Definition::discovery_text;
    let _: fn(&Definition) -> Option<&str> = Definition::steps;
    has_fields!(Definition {
        name: String,
        version: String,
        file: String,
        generator: Generator,
        discovery: Option<Discovery>,
        discovery_env: Vec<String>,
        static_parameters: Vec<Parameter>,
        dynamic_parameters: Option<Command>,
        preserve_file_mode: bool,
        provide_git_creds: bool,
    });

    // A caller may match these two exhaustively, so a new variant is a break.
    implements!(Generator: Clone + Debug + PartialEq + Send + Sync);
    let _ = |it: Generator| match it {
        Generator::Steps(text) => drop::<String>(text),
        Generator::Commands { init, generate } => {
            drop::<(Option<Command>, Command)>((init, generate))
        }
    };
    implements!(Discovery: Clone + Debug + Display + PartialEq + Send + Sync);
    let _ = |it: Discovery| match it {
        Discovery::FileName(pattern) | Discovery::Glob(pattern) => drop::<Pattern>(pattern),
        Discovery::Command(command) => drop::<Command>(command),
    };

    implements!(Pattern: Clone + Debug + Display + PartialEq + Send + Sync);
    implements!(Command: Clone + Debug + PartialEq + Send + Sync);
    has_fields!(Command { program: String, args: Vec<String> });
}

#[test]
fn reading_definitions() {
    let _: fn(&str, &str) -> Parsed = definition::parse;
    implements!(Parsed: Clone + Debug + Default + Send + Sync);
    has_fields!(Parsed { definitions: Vec<Definition>, problems: Vec<Problem> });
    implements!(Problem: Clone + Debug + Display + Eq + Send + Sync);
    has_fields!(Problem { is_error: bool, place: String, message: String });

    let _: Validator = |_: &Definition| Ok::<(), String>(());
    implements!(Catalog: Send + Sync);
    let _: fn(Vec<Definition>, Vec<PathBuf>, PathBuf, Validator) -> Catalog = Catalog::load;
    let _: fn(&Catalog) -> BTreeMap<String, &Definition> = Catalog::definitions;
    let _: fn(&Catalog) -> Vec<Problem> = Catalog::problems;
}

#[test]
fn inspection() {
    let _: fn(&Path) -> io::Result<Vec<Socket>> = inspect::sockets;
    let _: fn(&Path) -> Option<io::Error> = inspect::unwritable;

    implements!(Socket: Clone + Debug + Send + Sync);
    has_fields!(Socket { name: String, path: PathBuf });
    let _: fn(&Socket) -> Result<Description, Failure> = Socket::describe;
    let _: fn(&Socket, &Question<'_>) -> Result<Verdict, Failure> = Socket::claims;

    implements!(Description: Clone + Debug + Send + Sync);
    has_fields!(Description { is_ours: bool, discovery: Option<String> });
    has_fields!(Description { fetches_repositories: bool });
    implements!(Verdict: Clone + Debug + Send + Sync);
    has_fields!(Verdict { matches: bool, reason: String });
    implements!(Packed: Send + Sync);
    let _: fn(&Path) -> io::Result<Packed> = Packed::new;

    // A caller builds it as a literal, so a new field is a break.
    fn _ask(
        (repository, app_path, env): (&Packed, &str, &[(String, String)]),
        definition: &Definition,
        work_dir: &Path,
        programs: &[(String, PathBuf)],
    ) -> Result<Verdict, Failure> {
        Question { repository, app_path, env }.put_to(definition, work_dir, programs)
    }
    implements!(Question<'_>: Send + Sync);
}

#[test]
fn the_server() {
    let _: fn(Config) -> io::Result<()> = server::serve;
    let _: fn(std::process::Command) -> io::Result<i32> = server::run_as_init;

    implements!(Config: Send + Sync);
    let _: fn(Catalog, PathBuf, Limits, WorkerCommand) -> Config = Config::new;
    let _: fn(&Config) -> Vec<String> = Config::problems;
    has_fields!(Config {
        catalog: Catalog,
        socket_dir: PathBuf,
        work_dir: PathBuf,
        http_addr: Option<SocketAddr>,
        limits: Limits,
        worker: WorkerCommand,
        programs: Vec<(String, PathBuf)>,
        drain_timeout: Duration,
        release_memory: fn(),
        fetch: Option<FetchConfig>,
    });

    implements!(FetchConfig: Clone + Debug + Send + Sync);
    let _: fn(PathBuf, u64) -> FetchConfig = FetchConfig::new;
    has_fields!(FetchConfig { credentials: Vec<PathBuf>, cache_dir: PathBuf, cache_size: u64, submodules: bool });

    // A caller builds it as a literal, so a new field is a break.
    implements!(WorkerCommand: Send + Sync);
    let _ = |program: PathBuf, args: Vec<OsString>, env: Vec<(OsString, OsString)>| WorkerCommand {
        program,
        args,
        env,
    };
}

#[test]
fn workers() {
    // A new method needs a default, and the trait can ask for neither `Send` nor `'static`.
    struct Nothing<'a>(std::marker::PhantomData<&'a *const ()>);
    impl Renderer for Nothing<'_> {
        fn generate(&mut self, _: &Job<'_>) -> Result<Vec<String>, Failure> {
            Ok(Vec::new())
        }
        fn announce(&mut self, _: &Job<'_>) -> Result<Vec<Parameter>, Failure> {
            Ok(Vec::new())
        }
        fn split(&mut self, _: Bytes) -> Result<Vec<String>, Failure> {
            Ok(Vec::new())
        }
    }
    Nothing(std::marker::PhantomData).release_memory();
    fn _run(renderer: impl Renderer, limits: &Limits) -> io::Result<()> {
        worker::run(renderer, limits)
    }

    fn _job<'a>(job: &Job<'a>, number: usize, text: &str, elapsed: Duration) {
        let _: &Files<'a> = &job.files;
        let _: [&String; 3] = [&job.app_path, &job.steps, &job.steps_file];
        let _: &Vec<(String, String)> = &job.env;
        let _: &Vec<String> = &job.declared_parameters;
        let _: Instant = job.deadline;
        let _: () = job.step_started(number, text);
        let _: () = job.step_finished(text, elapsed);
        let _: () = job.message(text);
        let _: () = job.warning(text);
    }
    let _: fn(&[u8; 32]) -> Option<Bytes> = worker::kept_output;
    let _: fn(&[u8; 32], Bytes) = worker::keep_output;
    let _: fn(&str) -> bool = worker::visit_server;
    let _: fn() = worker::leave_server;
    let _: fn(&Files<'_>, &str) -> io::Result<Option<Entry>> = |files, path| files.entry(path);
    let _: fn(&Files<'_>, &str) -> io::Result<Vec<String>> = |files, path| files.list(path);
    let _: fn(&Files<'_>, &str) -> io::Result<Bytes> = |files, path| files.read(path);

    // A caller may match it exhaustively, so a new variant is a break.
    implements!(Entry: Clone + Debug + Eq + Send + Sync);
    let _: fn(Entry) -> Option<String> = |it| match it {
        Entry::File | Entry::Directory => None,
        Entry::Link(target) => Some(target),
    };
}
