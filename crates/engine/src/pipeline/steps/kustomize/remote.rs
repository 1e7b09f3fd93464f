//! Remote bases and files. For Argo CD's own source they are fetched here and checked like any
//! others, and Kustomize gets a path in place of each URL.

use std::sync::LazyLock;

use bytes::Bytes;
use regex::{Captures, Regex};

use super::mirror::{ArgoCdSource, Mirror};
use super::remote_base::{RemoteBase, is_http, is_remote};
use super::staging::Staging;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::repository::Workspace;
use crate::repository::path::{is_yaml, join, split};

/// Each can name more.
const MAX_REMOTE_BASES: usize = 200;

impl<'r> Mirror<'r, '_> {
    /// Whether Kustomize would fetch `reference`. It tries a file first, so `icon@2x/a.png` is not
    /// a Git URL if it is there.
    pub(super) fn is_fetched(&self, base: &str, reference: &str) -> Result<bool> {
        if reference.to_ascii_lowercase().contains("file://") {
            refuse!(Path, "{} leads out of the repository", shown(reference));
        }
        if !is_remote(reference) || reference.contains(':') {
            return Ok(is_remote(reference));
        }
        Ok(self.workspace.find_from(base, reference)?.is_none_or(|found| found.is_directory))
    }

    /// Who fetches `reference`, if it is remote and Kustomize is not to.
    pub(super) fn fetcher(
        &self,
        base: &str,
        reference: &str,
    ) -> Result<Option<&'r dyn ArgoCdSource>> {
        Ok(if self.source.is_some() && self.is_fetched(base, reference)? {
            self.source
        } else {
            None
        })
    }

    /// Lets Kustomize fetch `reference` for a step, if the operator allows that.
    pub(super) fn allow_remote(&mut self, reference: &str) -> Result<()> {
        let shown = shown(reference);
        if !self.context.config.allow_remote_bases {
            return Err(Diagnostic::new(Code::Path, format!("{shown} is not in the repository"))
                .hint("commit a copy, or have the operator set --allow-remote-bases"));
        }
        if self.helm.is_some() {
            refuse!(Path, "{shown} is remote, and could not be checked for what it asks of Helm");
        }
        let host = shown.rsplit("://").next().and_then(|rest| rest.split('/').next());
        self.staging.remote_host.get_or_insert(host.unwrap_or_default().to_owned());
        Ok(())
    }

    /// Kustomize tries a URL as a file, and then as a repository. A request is saved where the
    /// URL leaves no doubt.
    pub(super) fn add_remote_resource(
        &mut self,
        source: &dyn ArgoCdSource,
        base: &str,
        reference: &mut String,
    ) -> Result<()> {
        let address = reference.split('?').next().unwrap_or_default();
        let names_file = is_yaml(address) || address.ends_with(".json");
        let Some(remote) = RemoteBase::parse(reference).filter(|_| !names_file) else {
            return self.add_download(source, base, reference).map(drop);
        };
        if !is_http(reference) || remote.is_explicit {
            return self.add_remote_base(source, base, reference);
        }
        match source.download(reference) {
            Ok(Some(content)) if !content.trim_ascii_start().starts_with(b"<") => {
                self.stage_download(base, reference, content).map(drop)
            }
            // No file, or a web page.
            Ok(_) => self.add_remote_base(source, base, reference),
            // A host that wants a login for its pages may still serve Git.
            Err(error) if error.code == Code::NotAtHand && !source.awaits_download(reference) => {
                let has_directory = |tree| {
                    let path = format!("./{}", remote.path);
                    Workspace::new(tree, &path).is_ok()
                };
                match source.tree(&remote.url, "HEAD").is_ok_and(has_directory) {
                    true => self.add_remote_base(source, base, reference),
                    false => self.if_at_hand(Err::<(), _>(error), reference).map(drop),
                }
            }
            Err(error) => self.if_at_hand(Err::<(), _>(error), reference).map(drop),
        }
    }

    pub(super) fn add_remote_base(
        &mut self,
        source: &dyn ArgoCdSource,
        base: &str,
        reference: &mut String,
    ) -> Result<()> {
        let Some(remote) = RemoteBase::parse(reference) else {
            refuse!(Path, "{} is not the URL of a Git repository", shown(reference));
        };
        if remote.revision.contains(['*', '^', '~', ' ', '<', '>', '|', ':']) {
            refuse!(Path, "{}: its ref must be a branch, a tag or a commit", shown(reference));
        }
        let revision = if remote.revision.is_empty() { "HEAD" } else { &remote.revision };
        let Some(tree) = self.if_at_hand(source.tree(&remote.url, revision), reference)? else {
            return Ok(());
        };
        let within = |error: Diagnostic| error.context(shown(reference));
        let workspace = Workspace::new(tree, "").map_err(within)?;
        let directory = workspace.directory(&format!("./{}", remote.path)).map_err(within)?;
        if !self.staging.mounts.contains_key(&remote) {
            if self.staging.mounts.len() == MAX_REMOTE_BASES {
                refuse!(Limit, "there are more than {MAX_REMOTE_BASES} remote bases");
            }
            let mount = self.private_name(base)?;
            self.staging.mounts.insert(remote.clone(), mount.clone());
            self.staging.origins.insert(mount.clone(), reference.clone());
            let mut mirror = Mirror::new(self.context, &workspace, &mount, self.staging);
            (mirror.helm, mirror.source) = (self.helm, self.source);
            mirror.is_unrestricted = self.is_unrestricted;
            mirror.add_kustomization(&directory, None, false).map_err(within)?;
        }
        let levels = 1 + base.split_terminator('/').count();
        *reference =
            format!("{}{}/{directory}", "../".repeat(levels), self.staging.mounts[&remote]);
        Ok(())
    }

    /// Returns the file's path in this mirror and its content, if it is at hand.
    pub(super) fn add_download(
        &mut self,
        source: &dyn ArgoCdSource,
        base: &str,
        reference: &mut String,
    ) -> Result<Option<(String, Bytes)>> {
        if !is_http(reference) {
            refuse!(Path, "{} is not a file that Kustomize could download", shown(reference));
        }
        match self.if_at_hand(source.download(reference), reference)? {
            Some(Some(content)) => {
                Ok(Some((self.stage_download(base, reference, content.clone())?, content)))
            }
            Some(None) => refuse!(Path, "the server has no file {}", shown(reference)),
            None => Ok(None),
        }
    }

    /// The file keeps its name, which a generator takes for the key.
    fn stage_download(
        &mut self,
        base: &str,
        reference: &mut String,
        content: Bytes,
    ) -> Result<String> {
        let is_plain = |name: &&str| {
            let is_allowed = |next: char| next.is_ascii_alphanumeric() || "-_.".contains(next);
            name.len() < 200 && name.chars().all(is_allowed) && !matches!(*name, "" | "." | "..")
        };
        let name = Some(split(reference).1).filter(is_plain).unwrap_or("download");
        let directory = self.private_name(base)?;
        let relative = join(&directory, name);
        let path = join(base, &relative);
        self.staging.origins.insert(directory, std::mem::replace(reference, relative));
        self.write_checked(&path, content);
        Ok(path)
    }

    fn if_at_hand<T>(&mut self, fetched: Result<T>, reference: &str) -> Result<Option<T>> {
        match fetched.map_err(|error| error.context(shown(reference))) {
            Err(error) if error.code == Code::NotAtHand => {
                self.staging.not_at_hand.get_or_insert(error);
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

/// A URL without the parts that may hold a token.
pub(super) fn shown(reference: &str) -> &str {
    reference.rsplit('@').next().and_then(|rest| rest.split('?').next()).unwrap_or_default()
}

/// Makes `buildMetadata`'s annotations name the URL that a private directory stands for.
pub(super) fn with_origins(staging: &Staging, output: Vec<u8>) -> Vec<u8> {
    static ORIGIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^( +(?:- )?)(path|configuredIn): (.*/)?(\.ytt-cmp-[0-9]+)/(.*)$")
            .expect("it is valid")
    });
    if staging.origins.is_empty() {
        return output;
    }
    let restore = |line: &Captures<'_>| {
        let Some(reference) = staging.origins.get(&line[4]) else { return line[0].to_owned() };
        let (start, key) = (&line[1], &line[2]);
        let Some(remote) = RemoteBase::parse(reference) else {
            let directory = line.get(3).map_or("", |directory| directory.as_str());
            return format!("{start}{key}: {directory}{}", reference.replace("//", "/"));
        };
        let is_base = staging.mounts.get(&remote).is_some_and(|mount| *mount == line[4]);
        let path = if is_base { &line[5] } else { &remote.path };
        // Kustomize puts this word before a path when the URL names the repository's root.
        let path = if remote.path.is_empty() { &join("notCloned", path) } else { path };
        let path = path.trim_end_matches('/');
        let quote = if remote.revision.parse::<f64>().is_ok() { "\"" } else { "" };
        let mut lines = vec![format!("repo: {}", remote.url)];
        lines.extend(
            (!remote.revision.is_empty())
                .then(|| format!("ref: {quote}{}{quote}", remote.revision)),
        );
        lines.insert(if key == "path" { 0 } else { lines.len() }, format!("{key}: {path}"));
        start.to_owned() + &lines.join(&format!("\n{}", " ".repeat(start.len())))
    };
    ORIGIN.replace_all(&String::from_utf8_lossy(&output), restore).into_owned().into_bytes()
}
