//! A file or a set whose Applications are not all known stands in the report in their place.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use super::files::ChangedFiles;
use super::report::{AppChange, Report, Status};
use crate::argocd::fleet::Fleet;
use crate::argocd::fleet::notice::{is_unreadable, lacks_clusters, subject_of};
use crate::diagnostics::{Diagnostic, Severity};

pub(super) struct Notices<'a> {
    fleets: [&'a Fleet; 2],
    files: &'a ChangedFiles<'a>,
    /// The manifests of the sets of each name.
    sets: [HashMap<&'a str, Vec<&'a Json>>; 2],
    known: [HashSet<&'a Diagnostic>; 2],
}

impl<'a> Notices<'a> {
    pub fn new(fleets: [&'a Fleet; 2], files: &'a ChangedFiles<'a>) -> Self {
        let sets = fleets.map(|fleet| {
            let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
            for set in &fleet.sets {
                by_name.entry(set.name()).or_default().push(set.manifest());
            }
            by_name
        });
        Self { fleets, files, sets, known: fleets.map(|fleet| fleet.notices.iter().collect()) }
    }

    /// The files and sets that the head cannot read, and the base could.
    pub fn newly_broken(&self) -> HashSet<String> {
        let notices =
            self.fleets[1].notices.iter().filter(|notice| !self.known[0].contains(notice));
        let broken = notices.filter(|notice| notice.severity != Severity::Warning);
        broken.map(|notice| subject_of(notice).to_owned()).collect()
    }

    pub fn add_to(&self, report: &mut Report, skips_broken: bool) {
        let mut named = HashSet::new();
        for notice in &self.fleets[1].notices {
            let (is_old, doubt) = (self.known[0].contains(notice), self.doubt(notice));
            let has_failed = notice.is_error() || is_unreadable(notice) && !is_old;
            let status = match &doubt {
                _ if has_failed && !(is_old && skips_broken) => Status::Failed,
                Some(_) if hides_applications(notice) => Status::Unknown,
                _ if notice.severity == Severity::Warning => {
                    report.warnings.push(notice.to_string());
                    continue;
                }
                _ => Status::Skipped,
            };
            let mut change = entry(notice, status, "", doubt.as_deref());
            if has_failed && is_old {
                change.was_broken = doubt.is_none();
                change
                    .message
                    .get_or_insert_default()
                    .push_str("\nIt fails in the same way at the base.");
            }
            named.insert(subject_of(notice));
            report.applications.push(change);
        }
        // Whatever these held may have been changed or removed.
        for notice in self.fleets[0].notices.iter().filter(|notice| !self.known[1].contains(notice))
        {
            let doubt =
                self.doubt(notice).filter(|_| !notice.is_error() && hides_applications(notice));
            if is_unreadable(notice) {
                report.applications.push(entry(notice, Status::Failed, "at the base: ", None));
            } else if doubt.is_some() && named.insert(subject_of(notice)) {
                report.applications.push(entry(
                    notice,
                    Status::Unknown,
                    "at the base: ",
                    doubt.as_deref(),
                ));
            }
        }
    }

    /// How the change touches what the notice is about, if it does.
    fn doubt(&self, notice: &Diagnostic) -> Option<String> {
        let file = match set_name(notice) {
            None => self.files.read_below(notice.file.as_deref()?),
            Some(_) if !hides_applications(notice) => None,
            Some(name) => {
                let [old, new] = self.sets.each_ref().map(|sets| sets.get(name));
                let sets = old.into_iter().chain(new).flatten();
                let file = sets.filter_map(|set| self.files.named_by_templates(set)).min();
                if old != new {
                    return Some("the set changes".into());
                }
                file
            }
        };
        file.map(|file| format!("{file} changes"))
    }
}

fn hides_applications(notice: &Diagnostic) -> bool {
    notice.severity != Severity::Warning || lacks_clusters(notice)
}

fn set_name(notice: &Diagnostic) -> Option<&str> {
    subject_of(notice).strip_prefix("ApplicationSet ")
}

fn entry(notice: &Diagnostic, status: Status, place: &str, doubt: Option<&str>) -> AppChange {
    let kind = if set_name(notice).is_some() { "ApplicationSet: " } else { "" };
    let mut message = format!("{place}{kind}{}", notice.message);
    if let Some(doubt) = doubt.filter(|_| status == Status::Unknown) {
        message = format!("{doubt}, and not all of its Applications are known: {message}");
    }
    AppChange::new(set_name(notice).unwrap_or(subject_of(notice)), status).because(message)
}
