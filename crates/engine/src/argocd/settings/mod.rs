//! What the commands for fleets are told: Argo CD's own settings, and `.ytt-cmp/fleet.yaml`.

mod argocd_cm;
mod cache_dir;
mod config_map;
mod fleet_file;
mod selector;

use std::collections::BTreeSet;

use regex::Regex;

pub use self::argocd_cm::{ArgoCdSettings, IgnoredFields};
pub use self::cache_dir::default_cache_dir;
pub use self::fleet_file::{FLEET_FILE, FileArgument, FleetFile};
pub use self::selector::LabelSelector;

/// How `diff` shows what changes.
#[derive(Clone, Debug)]
pub struct DiffSettings {
    /// The lines around a change.
    pub context: usize,
    /// Changed lines to leave out.
    pub ignore: Vec<Regex>,
    pub title: Option<String>,
    /// An app that fails alike at both revisions counts as one that cannot be rendered here.
    pub skips_broken: bool,
    pub fleet_file: FleetFileOrigin,
}

/// Which fleet file a diff follows.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum FleetFileOrigin {
    None,
    #[default]
    Base,
    /// With the paths that it names and the base lacks, which both sides read from the disk.
    Disk(BTreeSet<String>),
}

impl Default for DiffSettings {
    fn default() -> Self {
        Self {
            context: 3,
            ignore: Vec::new(),
            title: None,
            skips_broken: false,
            fleet_file: FleetFileOrigin::Base,
        }
    }
}
