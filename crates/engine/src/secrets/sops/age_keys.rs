//! The private keys for age recipients: age's own, and SSH keys.

use std::ops::Range;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, io};

use regex::Regex;

use crate::encoding::without_bom;

/// One in a variable, and two in `~/.ssh`.
pub(super) const SSH_KEYS_IN_ONE_RUN: usize = 3;
pub(super) const SSH_KEY_VARIABLE: &str = "SOPS_AGE_SSH_PRIVATE_KEY_FILE";

/// How the base64 of an OpenSSH key starts if its cipher is `none`.
const WITHOUT_PASSPHRASE: &str = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU";

/// Those of one project.
#[derive(Default)]
pub(super) struct AgeKeys {
    /// As `SOPS_AGE_KEY`.
    pub text: String,
    /// sops reads these itself, so that no key is copied to the disk.
    pub ssh_files: Vec<PathBuf>,
    /// Why each file that gave no key did not.
    pub problems: Vec<String>,
}

impl AgeKeys {
    /// The file may have age keys, an SSH key, or both.
    pub fn add_file(&mut self, path: &str) -> io::Result<()> {
        let mut text = fs::read_to_string(path)?;
        if let Some(place) = find_ssh_key(&text)? {
            self.ssh_files.push(std::path::absolute(path)?);
            text.replace_range(place, "");
        }
        self.text.extend(["\n", without_bom(&text[..])]);
        Ok(())
    }

    pub fn could_open(&self, recipient: &str) -> bool {
        match is_ssh(recipient) {
            true => !self.ssh_files.is_empty(),
            false => !self.text.trim().is_empty(),
        }
    }
}

pub(super) fn is_ssh(recipient: &str) -> bool {
    recipient.trim_start().starts_with("ssh-")
}

/// Lets `sops` find these keys. `home` is a new directory for links to them.
pub(super) fn offer_ssh_keys(sops: &mut Command, files: &[PathBuf], home: &Path) -> io::Result<()> {
    let Some((first, others)) = files.split_first() else { return Ok(()) };
    sops.env(SSH_KEY_VARIABLE, first).env("HOME", home);
    fs::create_dir_all(home.join(".ssh"))?;
    // Either name will do for either type of key.
    let mut links = others.iter().zip([".ssh/id_ed25519", ".ssh/id_rsa"]);
    links.try_for_each(|(file, name)| symlink(file, home.join(name)))
}

/// Refuses what sops would pass over, or ask a terminal about.
fn find_ssh_key(text: &str) -> io::Result<Option<Range<usize>>> {
    static PEM: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?s)-----BEGIN ([A-Z ]*)PRIVATE KEY-----\s*(.*?)-----END [A-Z ]*-----";
        Regex::new(pattern).expect("a valid pattern")
    });
    let mut keys = PEM.captures_iter(text);
    let Some(key) = keys.next() else { return Ok(None) };
    let has_passphrase = key[0].contains("ENCRYPTED")
        || &key[1] == "OPENSSH " && !key[2].starts_with(WITHOUT_PASSPHRASE);
    let problem = if keys.next().is_some() {
        "it has several SSH keys: give each a file and a rule of its own"
    } else if has_passphrase {
        "its SSH key has a passphrase: remove that with `ssh-keygen -p`"
    } else if text.starts_with("\u{feff}-----") {
        "its SSH key follows a byte order mark: save it without one"
    } else {
        return Ok(key.get(0).map(|whole| whole.range()));
    };
    Err(io::Error::other(problem))
}
