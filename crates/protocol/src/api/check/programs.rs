//! Whether a plugin has the programs that it runs, and somewhere to run them.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, fs};

use ytt_cmp_engine::argocd::check::Findings;
use ytt_cmp_engine::argocd::definition::{Command, script};
use ytt_cmp_engine::pipeline::Steps;

use super::{KnownPlugin, SidecarSetup, SocketState};
use crate::api::inspect;

const SHELLS: &[&str] = &["sh", "bash", "ash", "dash", "zsh"];
/// The only programs looked for in a script. Any other first word of a line might be a shell
/// function or part of a here-document, and reporting it as missing would be a false alarm.
const KNOWN_TOOLS: &str = "argocd-vault-plugin bash cue curl envsubst git helm helmfile imgpkg jq \
    jsonnet kbld kubectl kustomize python3 sops vault vendir yq ytt ytt-cmp";

impl SidecarSetup {
    pub(super) fn check_plugin(&self, candidate: &KnownPlugin<'_>, findings: &mut Findings) {
        let Some(definition) = candidate.definition else { return };
        let name = &candidate.name;
        if let Some(steps) = definition.steps()
            && let Ok(steps) = Steps::parse(&definition.file, steps)
        {
            self.check_steps(&format!("the plugin {name}"), &steps, findings);
        }
        for (key, command) in definition.commands() {
            self.check_work_dir(findings);
            let subject = format!("spec.{key} of the plugin {name} runs");
            if command.program.contains('/')
                && !command.program.starts_with('/')
                && !definition.preserve_file_mode
            {
                let program = &command.program;
                findings.error(format!("{subject} {program} from the repository; set spec.preserveFileMode to make it executable"));
            }
            for program in programs(command).iter().filter(|program| is_missing(Path::new(program)))
            {
                let missing = format!("{subject} {program}, which is not installed here");
                let is_provided = self.provided_programs.iter().any(|(name, _)| name == program);
                match (is_provided, candidate.state) {
                (false, _) => findings.error(format!("{missing}; add it to the sidecar's image")),
                (true, SocketState::AnswersFromAnotherServer) => findings.error(format!(
                    "{missing}; give the definition to `ytt-cmp serve --plugins`, which brings its own {program}"
                )),
                (true, _) => findings.note(format!(
                    "{missing}. argocd-cmp-server would fail; `ytt-cmp serve` brings its own {program}, so use that"
                )),
            }
            }
        }
    }

    pub(super) fn check_steps(&self, subject: &str, steps: &Steps, findings: &mut Findings) {
        for program in self.config.iter().flat_map(|config| steps.programs(config)) {
            self.check_work_dir(findings);
            if is_missing(&program) {
                let program = program.display();
                findings.error(format!("{subject} needs {program}, which is not installed here; add it to the sidecar's image"));
            }
        }
    }

    fn check_work_dir(&self, findings: &mut Findings) {
        if let Some(error) = inspect::unwritable(&self.work_dir) {
            findings.error(format!(
            "plugins that run programs cannot write to {}: {error}; mount a volume there, or set ARGOCD_CMP_WORKDIR",
            self.work_dir.display()
        ));
        }
    }
}

/// The command's program, and the tools in its script, whether that is inline or in a file.
fn programs(command: &Command) -> BTreeSet<String> {
    let is_shell = SHELLS.iter().any(|shell| Path::new(&command.program).ends_with(shell));
    let inline = if is_shell { command.args.as_slice() } else { &[] };
    let files = [&command.program].into_iter().chain(inline).filter(|word| word.starts_with('/'));
    let scripts: Vec<_> =
        files.filter_map(|file| read_script(file.as_ref())).chain(inline.iter().cloned()).collect();
    let tools = scripts
        .iter()
        .flat_map(|text| script::programs(text))
        .filter(|word| KNOWN_TOOLS.split(' ').any(|tool| tool == *word));
    tools.chain([command.program.as_str()]).map(str::to_owned).collect()
}

fn read_script(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() < 1 << 20)?;
    fs::read_to_string(path).ok()
}

/// A relative path names a file in the app's repository, so it never counts as missing.
fn is_missing(program: &Path) -> bool {
    let runs = |path: &Path| {
        fs::metadata(path)
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if program.components().count() > 1 {
        return program.is_absolute() && !runs(program);
    }
    !env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|directory| runs(&directory.join(program)))
}
