//! The `fetch` step. It adds a package to the render's copy of the repository, and writes no file there.

use std::path::PathBuf;

use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::pipeline::config::Config;
use crate::pipeline::context::Context;
use crate::pipeline::event::Event;
use crate::pipeline::keys::{Fields, Key, Shape};
use crate::pipeline::kind::{Kind, Outcome, SchemaValue, Step};
use crate::pipeline::stream::Stream;
use crate::repository::FileTree;
use crate::repository::path::{clean, is_yaml, split};
use crate::sources::charts::NAMES_A_REPOSITORY;
use crate::sources::packages::{LOCK_FILE, LockFile, PackageSource, Pin, Requester};
use crate::sources::url::without_query;

pub(super) const KIND: Kind = Kind {
    name: "fetch",
    summary: "Adds pinned files from elsewhere, for later steps to read. Takes one of git, url and image.",
    keys: &[
        Key::new("git", Shape::Text, "A Git repository, over HTTPS or SSH."),
        Key::new(
            "ref",
            Shape::Text,
            "The Git commit, tag, branch or range of versions. The default is the default branch.",
        ),
        Key::new("url", Shape::Text, "A file. A .tar.gz, .tgz or .zip is unpacked."),
        Key::new(
            "sha256",
            Shape::Text,
            "The download's SHA-256, in place of a pin in ytt-cmp.lock.",
        ),
        Key::new("image", Shape::Text, "An OCI artifact, an image or an imgpkg bundle."),
        Key::new("path", Shape::Text, "The only file or directory to take from the source."),
        Key::new(
            "into",
            Shape::Text,
            "The directory that gets the files, or the path of a single file. Nothing is replaced.",
        ),
    ],
    settings: &[],
    read,
};

#[derive(Debug)]
struct Fetch {
    source: PackageSource,
    /// The pin that the step has itself.
    pin: Option<String>,
    /// Clean, and empty for the whole source.
    path: String,
    into: String,
}

fn read(fields: &Fields<'_>) -> Result<Box<dyn Step>, SourceError> {
    let mistake = |key: &str, message: &str| {
        SourceError::new(message).at(fields.item(key).map(|item| item.pos).unwrap_or_default())
    };
    let (key, source) = match ["git", "url", "image"].map(|key| fields.text(key)) {
        [Some(url), None, None] => ("git", PackageSource::git(&url, fields.text("ref").as_deref())),
        [None, Some(url), None] => ("url", PackageSource::url(&url)),
        [None, None, Some(image)] => ("image", PackageSource::image(&image)),
        _ => return Err(SourceError::new("a fetch step needs exactly one of git, url and image")),
    };
    let source = source.map_err(|error| mistake(key, &error.to_string()))?;
    for (other, owner) in [("ref", "git"), ("sha256", "url")] {
        if fields.item(other).is_some() && key != owner {
            return Err(mistake(other, &format!("{other} goes with {owner}, not with {key}")));
        }
    }
    let not_a_hash = || mistake("sha256", "sha256 must be 64 hexadecimal digits");
    let sha256 = fields.text("sha256").map(|text| source.parse_pin(&text).ok_or_else(not_a_hash));
    let path = match clean(&fields.text("path").unwrap_or_default()).trim_start_matches('/') {
        "." | "" => String::new(),
        _ if source.is_file() => {
            return Err(mistake("path", "path needs a url that is a .tar.gz, a .tgz or a .zip"));
        }
        path if path.split('/').next() == Some("..") => {
            return Err(mistake("path", "path leads out of the source"));
        }
        path => path.to_owned(),
    };
    let into = fields.text("into").ok_or_else(|| {
        SourceError::new("a fetch step needs into")
            .hint("write, for example, `into: _ytt_lib/common`")
    })?;
    Ok(Box::new(Fetch {
        pin: sha256.transpose()?.or_else(|| source.own_pin()),
        source,
        path,
        into,
    }))
}

impl Step for Fetch {
    fn has_output(&self) -> bool {
        false
    }

    fn is_quick(&self) -> bool {
        true
    }

    fn unpinned_package(&self) -> Option<(&PackageSource, &str)> {
        self.pin.is_none().then_some((&self.source, &self.path))
    }

    fn programs(&self, _: &Config) -> Vec<PathBuf> {
        matches!(self.source, PackageSource::Git { .. }).then(|| "git".into()).into_iter().collect()
    }

    fn run(&self, context: &mut Context<'_>, _: &Stream) -> Result<Outcome> {
        self.add_files(context).map(|()| Outcome::Unchanged)
    }

    fn inspect(&self, context: &mut Context<'_>) -> Result<Vec<SchemaValue>> {
        self.add_files(context).map(|()| Vec::new())
    }
}

impl Fetch {
    fn add_files(&self, context: &mut Context<'_>) -> Result<()> {
        let (pin, facts) = (self.pin(context)?, context.chart_facts);
        let requester =
            Requester { project: context.app.project(), deadline: context.deadline, facts };
        let files = context.packages.get(&self.source, &pin.id, &self.path, requester);
        let files = files.inspect_err(|_| context.workspace.add_stand_in(&self.into))?;
        if let FileTree::File(_) = files {
            self.check_file_name()?;
        }
        context.workspace.add(&self.into, &files).map_err(|error| error.context("into"))?;
        if let Some(facts) = facts {
            facts.borrow_mut().may_make_applications |=
                files.any_file(&|content| NAMES_A_REPOSITORY.is_match(content));
        }
        if context.explain {
            let (source, pin) = (&self.source.to_string(), &pin.to_string());
            context.report(Event::SourceFetched { source, pin, into: &self.into });
        }
        Ok(())
    }

    fn pin(&self, context: &Context<'_>) -> Result<Pin> {
        if let Some(id) = &self.pin {
            return Ok(id.clone().into());
        }
        LockFile::of_app(&context.workspace)?.pins.remove(&self.source).ok_or_else(|| {
            Diagnostic::new(Code::Setting, format!("{} is not pinned", self.source))
                .hint(format_args!("run `ytt-cmp lock`, and commit {LOCK_FILE}"))
                .hint("a step that is not in ytt-cmp.yaml needs a commit as ref, a sha256 or a digest")
        })
    }

    /// Under a directory's name, a manifest would pass for data and be left out in silence.
    fn check_file_name(&self) -> Result<()> {
        let name = match &self.source {
            PackageSource::Url(url) if self.path.is_empty() => split(without_query(url)).1,
            _ => split(&self.path).1,
        };
        let given = split(&self.into).1;
        if given.is_empty() || !given.contains('.') && (is_yaml(name) || name.ends_with(".json")) {
            let directory = self.into.trim_end_matches('/');
            return Err(Diagnostic::new(
                Code::Setting,
                "the package is one file, so into must name a file",
            )
            .hint(format_args!("write `into: {directory}/{name}`")));
        }
        Ok(())
    }
}
