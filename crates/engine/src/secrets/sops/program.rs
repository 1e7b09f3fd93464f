//! Runs `sops decrypt`. Only ciphertext reaches the disk: the plain text comes back through a pipe.

use std::path::PathBuf;

use super::Sops;
use super::age_keys::{AgeKeys, SSH_KEYS_IN_ONE_RUN, is_ssh, offer_ssh_keys};
use super::config::SopsConfig;
use super::file::EncryptedFile;
use super::metadata::{AGE, MasterKey, PGP, VAULT, master_keys, with_keys};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::secrets::vault;
use crate::tools::{Finished, disk_error, write_file};

// sops's exit statuses. Its messages may quote the file, so they are not passed on.
const UNREADABLE_MAC: i32 = 24;
const UNREADABLE_VALUE: i32 = 25;
const WRONG_MAC: i32 = 51;
const NO_KEY: i32 = 128;

/// How key servers say that a key is not for this identity, in lower case.
const DENIALS: [&str; 4] = ["accessdenied", "permissiondenied", "permission denied", "forbidden"];

/// The program and the operator's keys. It outlives renders.
pub(in crate::secrets) struct Keyring {
    binary: PathBuf,
    config: SopsConfig,
    /// Logs in for sops, which only knows tokens.
    vault: Option<vault::Client>,
}

impl Keyring {
    pub fn new(binary: PathBuf, config: SopsConfig, authorities: Vec<PathBuf>) -> Self {
        let vault =
            config.vault.as_ref().map(|it| vault::Client::new(it.connection.clone(), authorities));
        Self { binary, config, vault }
    }
}

impl Sops<'_> {
    /// The error's cause is [`Code::Setting`] only if the project has no key for the file, and not
    /// if a key could not be read or its server failed.
    pub(super) fn run(&self, file: &EncryptedFile) -> Result<Vec<u8>> {
        let config = &self.keyring.config;
        let keys = master_keys(&file.metadata);
        let objections: Vec<_> =
            keys.iter().map(|key| config.objection(key, self.project)).collect();
        let age_keys = config.age_keys(self.project);
        let is_usable =
            |key: &MasterKey| key.kind.name != AGE || age_keys.could_open(key.field("recipient"));
        let allowed = keys.iter().zip(&objections).filter(|it| it.1.is_none() && is_usable(it.0));
        let allowed: Vec<&MasterKey> = allowed.map(|it| it.0).collect();
        // No key server is asked, or logged in to, if a local key will do.
        let local: Vec<&MasterKey> =
            allowed.iter().copied().filter(|it| it.kind.name == AGE).collect();
        let has_others = allowed.len() > local.len();

        let mut last_message = String::new();
        let needs_ssh = local.iter().any(|key| is_ssh(key.field("recipient")));
        let ssh_files: Vec<&[PathBuf]> = match needs_ssh {
            true => age_keys.ssh_files.chunks(SSH_KEYS_IN_ONE_RUN).collect(),
            false => vec![&[]],
        };
        let attempts = [Some(&local), has_others.then_some(&allowed)].into_iter().flatten();
        let attempts = attempts.flat_map(|keys| ssh_files.iter().map(move |files| (keys, files)));
        for (attempt, ssh_files) in attempts {
            let Some(Finished { status, stdout, stderr }) =
                self.attempt(file, attempt, &age_keys, ssh_files)?
            else {
                continue;
            };
            match status.code() {
                Some(0) => match file.plain_text(stdout) {
                    Some(text) => return Ok(text),
                    None => refuse!(Tool, "sops printed something other than the file"),
                },
                Some(NO_KEY) => last_message = stderr,
                Some(UNREADABLE_MAC | UNREADABLE_VALUE | WRONG_MAC) => {
                    let message =
                        "the integrity check failed: it was changed after it was encrypted";
                    return Err(Diagnostic::new(Code::Tool, message)
                        .hint("restore it, and edit it with sops"));
                }
                None => refuse!(Tool, "sops was stopped ({status})"),
                _ => {
                    return Err(Diagnostic::new(
                        Code::Tool,
                        format!("sops cannot read its syntax or metadata ({status})"),
                    )
                    .hint("`sops decrypt` on your own machine says why"));
                }
            }
        }

        let lines = keys.iter().zip(&objections).map(|(key, objection)| match objection {
            Some(reason) => format!("\n    {key} (not tried: {reason})"),
            None => format!("\n    {key}"),
        });
        let mut recipients: String = lines.collect();
        recipients.extend(age_keys.problems.iter().map(|problem| format!("\n  {problem}")));
        let words = last_message.split_whitespace().filter(|word| *word != "|");
        let said = words.collect::<Vec<_>>().join(" ");
        let has_bad_key =
            ["failed to parse", "malformed SSH"].iter().any(|text| said.contains(text));
        if has_others || has_bad_key {
            // It has not come to the file's values.
            age_keys
                .text
                .lines()
                .filter(|it| !it.starts_with('#'))
                .for_each(|it| self.redactor.add_text(it));
            recipients += &format!("\n  sops: {}", self.redactor.redact(&said));
        }
        let has_server = allowed.iter().any(|key| ![AGE, PGP].contains(&key.kind.name));
        let is_denied = DENIALS.iter().any(|denial| said.to_lowercase().contains(denial));
        if has_server && !said.is_empty() && !is_denied {
            refuse!(Tool, "a key server failed. The file's recipients:{recipients}");
        }
        let error = config.no_key(self.project, &recipients);
        Err(if has_bad_key || !age_keys.problems.is_empty() {
            error.because(Code::Tool)
        } else {
            error
        })
    }

    /// `None` if these keys cannot be enough.
    fn attempt(
        &self,
        file: &EncryptedFile,
        keys: &[&MasterKey],
        age_keys: &AgeKeys,
        ssh_files: &[PathBuf],
    ) -> Result<Option<Finished>> {
        let Some(metadata) = with_keys(&file.metadata, keys) else { return Ok(None) };
        let Some(text) = file.with_metadata(&metadata) else {
            refuse!(Tool, "its SOPS metadata is damaged")
        };
        let path = self.tools.fresh_path("encrypted")?;
        write_file(&path, &text)?;
        let run = |token: Option<&str>| {
            let mut sops = self.tools.sops(&self.keyring.binary)?;
            // Otherwise it looks for a .sops.yaml in every directory above.
            sops.option("config", "/dev/null");
            sops.command.arg("decrypt");
            sops.option("input-type", file.format.name());
            sops.option("output-type", file.format.name());
            sops.command.arg(&path).envs(self.keyring.config.variables_for(keys));
            sops.command.envs(token.map(|token| ("VAULT_TOKEN", token)));
            if keys.iter().any(|key| key.kind.name == AGE) {
                sops.command.env("SOPS_AGE_KEY", &age_keys.text);
            }
            let home = self.tools.fresh_path("home")?;
            offer_ssh_keys(&mut sops.command, ssh_files, &home).map_err(disk_error)?;
            if keys.iter().any(|key| key.kind.name != AGE) {
                sops.allow_network();
            }
            sops.finish()
        };
        let vault =
            self.keyring.vault.as_ref().filter(|_| keys.iter().any(|it| it.kind.name == VAULT));
        let is_denied = |result: &Finished| result.status.code() == Some(NO_KEY);
        let exchange = || match vault {
            Some(vault) => vault.with_token(self.deadline, |token| run(Some(token)), is_denied),
            None => run(None),
        };
        match keys.iter().find(|key| key.kind.name != AGE) {
            Some(key) => {
                self.tools.wait_for(&format!("the {} key server", key.kind.name), exchange)
            }
            None => exchange(),
        }
        .map(Some)
    }
}
