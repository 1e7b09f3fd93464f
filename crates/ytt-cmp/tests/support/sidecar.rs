//! `ytt-cmp serve`, and other servers, as child processes that end with the test.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::client::Client;
use super::{BINARY, wait_until};

/// Killed on drop. Its log is shown if the test fails.
pub struct Server {
    child: Child,
    log: PathBuf,
}

impl Server {
    pub fn start(command: &mut Command, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        let child =
            command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn();
        let program = command.get_program().display();
        Self { child: child.unwrap_or_else(|error| panic!("cannot start {program}: {error}")), log }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Fails at once if the server exits instead.
    pub fn wait_until(&mut self, what: &str, mut is_done: impl FnMut(&Self) -> bool) {
        wait_until(what, || {
            assert_eq!(self.child.try_wait().unwrap(), None, "the server exited before {what}");
            is_done(self)
        });
    }

    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_until("the server exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!(
                "--- {}\n{}",
                self.log.display(),
                lines[lines.len().saturating_sub(20)..].join("\n")
            );
        }
    }
}

/// A sidecar with its own directories: `sockets`, `tmp` and `config`.
pub struct Sidecar {
    pub server: Server,
    directory: TempDir,
}

impl Sidecar {
    pub fn start() -> Self {
        Self::with(&[], |_| {})
    }

    /// Serves `definitions` too. `configure` adds flags and variables.
    pub fn with(definitions: &[String], configure: impl FnOnce(&mut Command)) -> Self {
        Self::launched_by(Command::new(BINARY), definitions, configure)
    }

    /// `command` runs the binary with the arguments that are added to it.
    pub fn launched_by(
        mut command: Command,
        definitions: &[String],
        configure: impl FnOnce(&mut Command),
    ) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let path = |name| directory.path().join(name);
        for name in ["sockets", "tmp", "config"] {
            fs::create_dir(path(name)).unwrap();
        }
        for (index, definition) in definitions.iter().enumerate() {
            fs::write(path("config").join(format!("{index}.yaml")), definition).unwrap();
        }
        command.args(["serve", "--http-addr", "127.0.0.1:0", "--plugins"]).arg(path("config"));
        command.env("ARGOCD_PLUGINSOCKFILEPATH", path("sockets")).env("TMPDIR", path("tmp"));
        configure(&mut command);
        let mut server = Server::start(&mut command, path("log"));
        server.wait_until("the sidecar is ready", |server| {
            server.log().contains(r#""message":"ready""#)
        });
        Self { server, directory }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn client(&self, plugin: &str) -> Client {
        Client::new(self.path("sockets").join(format!("{plugin}.sock")))
    }

    /// The lines of the log that have this message.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let log = self.server.log();
        let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let lines = whole_lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.filter(|line| line["message"] == message).collect()
    }

    /// The status and the body.
    pub fn get(&self, path: &str) -> (u16, String) {
        let address = &self.logged("serving probes and metrics")[0]["address"];
        let mut stream = TcpStream::connect(address.as_str().unwrap()).unwrap();
        stream
            .write_all(format!("GET {path} HTTP/1.1\r\nHost: sidecar\r\n\r\n").as_bytes())
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    /// The value of one series, named without `ytt_cmp_`. One that is not there yet is 0.
    pub fn metric(&self, series: &str) -> f64 {
        let (metrics, prefix) = (self.get("/metrics").1, format!("ytt_cmp_{series} "));
        metrics
            .lines()
            .find_map(|line| line.strip_prefix(&prefix))
            .map_or(0.0, |it| it.parse().unwrap())
    }

    pub fn wait_for_metric(&self, series: &str, value: f64) {
        wait_until(&format!("{series} is {value}"), || self.metric(series) == value);
    }

    pub fn workers(&self) -> Vec<u32> {
        let is_worker = |pid: &u32| {
            let arguments = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            arguments.split(|byte| *byte == 0).nth(1) == Some(b"worker")
        };
        children(self.server.pid()).into_iter().filter(is_worker).collect()
    }

    /// How many checkouts are on disk.
    pub fn checkouts(&self) -> usize {
        let work_dirs = entries(&self.path("tmp"));
        work_dirs.iter().flat_map(|it| entries(it)).filter(|path| !path.ends_with("bin")).count()
    }
}

pub fn entries(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// The processes that `pid` started and has not reaped.
pub fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.collect::<String>().split_whitespace().map(|child| child.parse().unwrap()).collect()
}

pub fn is_running(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// The resident bytes that no file backs, or 0 for a process that has ended.
pub fn memory(pid: u32) -> usize {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap_or("0");
    line.split_whitespace().next().unwrap().parse::<usize>().unwrap() * 1024
}

/// A process that has ended meanwhile is no error.
pub fn send(signal: Signal, pid: u32) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}
