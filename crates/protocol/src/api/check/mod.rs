//! `check`: which plugins there are, what is wrong with them, and which one an app gets.

mod choice;
mod programs;

use std::io;
use std::path::PathBuf;

use serde::Serialize;
use ytt_cmp_engine::argocd::check::Findings;
use ytt_cmp_engine::argocd::definition::{Catalog, Definition};
use ytt_cmp_engine::diagnostics::Result;
use ytt_cmp_engine::pipeline::{Config, Request};

pub use self::choice::{AppChoice, PluginVerdict, STEPS_FILE};
use super::inspect::{self, Socket};

/// The variable that moves the plugins' sockets.
pub const SOCKET_DIR_VARIABLE: &str = "ARGOCD_PLUGINSOCKFILEPATH";

/// Turns Argo CD's variables and a plugin's declared parameters into a request.
type BuildRequest = fn(&[(String, String)], Option<&[String]>) -> Result<Request>;

/// What a sidecar would have if it were started here.
pub struct SidecarSetup {
    pub socket_dir: PathBuf,
    pub work_dir: PathBuf,
    /// What a stock plugin's commands find first on their `PATH`.
    pub provided_programs: Vec<(String, PathBuf)>,
    /// `None` if the operator's settings are wrong.
    pub config: Option<Config>,
    pub build_request: BuildRequest,
}

pub struct Checker<'a> {
    setup: &'a SidecarSetup,
    /// In the order in which Argo CD tries them.
    pub candidates: Vec<KnownPlugin<'a>>,
    pub apps: Vec<AppChoice>,
    pub findings: Findings,
}

/// A plugin that has a socket, a definition or both.
#[derive(Serialize)]
pub struct KnownPlugin<'a> {
    /// As an Application must write it.
    pub name: String,
    pub state: SocketState,
    pub discovery: Option<String>,
    #[serde(rename = "socket")]
    socket_path: Option<String>,
    #[serde(rename = "definition")]
    pub file: Option<&'a str>,
    #[serde(skip)]
    socket: Option<Socket>,
    #[serde(skip)]
    pub definition: Option<&'a Definition>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SocketState {
    Answers,
    AnswersFromAnotherServer,
    Silent,
    NoSocket,
}

impl<'a> Checker<'a> {
    /// Finds the plugins and checks them. A developer's machine has no socket directory, so a
    /// missing one is an error only if it was set, or if there is nothing else to check.
    pub fn new(
        setup: &'a SidecarSetup,
        catalog: &'a Catalog,
        has_other_work: bool,
        mut findings: Findings,
    ) -> Self {
        let sockets = setup.sockets(has_other_work, &mut findings);
        let candidates = candidates(sockets, catalog, &mut findings);
        candidates.iter().for_each(|candidate| setup.check_plugin(candidate, &mut findings));
        Self { setup, candidates, apps: Vec::new(), findings }
    }
}

impl SidecarSetup {
    fn sockets(&self, has_other_work: bool, findings: &mut Findings) -> Vec<Socket> {
        let shown = self.socket_dir.display();
        let advice =
            format!("mount the repo-server's plugins volume there, or set {SOCKET_DIR_VARIABLE}");
        let is_set = std::env::var_os(SOCKET_DIR_VARIABLE).is_some_and(|path| !path.is_empty());
        match inspect::sockets(&self.socket_dir) {
            Ok(sockets) => {
                if let Some(error) = inspect::unwritable(&self.socket_dir) {
                    findings.error(format!("cannot create sockets in {shown}: {error}; {advice}"));
                } else if sockets.is_empty() && !has_other_work {
                    findings.error(format!(
                        "there is no socket in {shown}: no sidecar is running on this volume"
                    ));
                }
                return sockets;
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound && has_other_work && !is_set => {}
            Err(error) => {
                findings.error(format!("cannot list the sockets in {shown}: {error}; {advice}"))
            }
        }
        Vec::new()
    }
}

impl<'a> KnownPlugin<'a> {
    fn new(name: String, socket: Option<Socket>, definition: Option<&'a Definition>) -> Self {
        Self {
            name,
            state: if socket.is_some() { SocketState::Silent } else { SocketState::NoSocket },
            discovery: definition.and_then(Definition::discovery_text),
            socket_path: socket.as_ref().map(|socket| socket.path.display().to_string()),
            file: definition.map(|definition| definition.file.as_str()),
            socket,
            definition,
        }
    }
}

fn candidates<'a>(
    sockets: Vec<Socket>,
    catalog: &'a Catalog,
    findings: &mut Findings,
) -> Vec<KnownPlugin<'a>> {
    use SocketState::{Answers, AnswersFromAnotherServer};
    let (mut definitions, mut candidates) = (catalog.definitions(), Vec::new());
    let mut fetches_repositories = false;
    for socket in sockets {
        let definition = definitions.remove(&socket.name);
        let mut candidate = KnownPlugin::new(socket.name.clone(), Some(socket.clone()), definition);
        match socket.describe() {
            Ok(answer) => {
                fetches_repositories |= answer.fetches_repositories;
                candidate.state = if answer.is_ours { Answers } else { AnswersFromAnotherServer };
                candidate.discovery = answer.discovery;
            }
            Err(error) => findings.error(format!(
                "{} does not answer: {error}; restart its sidecar, or remove the socket",
                socket.path.display()
            )),
        }
        candidates.push(candidate);
    }
    for KnownPlugin { name, state, .. } in &candidates {
        if fetches_repositories && *state == AnswersFromAnotherServer {
            findings.warning(format!(
                "the plugin {name} is in another sidecar, which gets almost no files once the \
                 repo-server has the exclusions for --fetch-repositories: its apps fail, or render \
                 nothing and are pruned. Move its definition into this sidecar"
            ));
        }
    }
    let unserved = definitions.into_iter();
    candidates.extend(unserved.map(|(name, found)| KnownPlugin::new(name, None, Some(found))));
    candidates.sort_by_cached_key(|candidate| format!("{}.sock", candidate.name));
    candidates
}
