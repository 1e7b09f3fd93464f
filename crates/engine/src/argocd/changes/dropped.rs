//! Applications whose parent no longer renders them, though their files are still there, as when a
//! line of a kustomization is commented out. The search finds the file, but Argo CD prunes them.

use std::collections::{HashMap, HashSet};

use super::effects::whole_render;
use crate::argocd::fleet::{Application, Fleet, cascades};
use crate::argocd::preview::{Preview, RepoState};
use crate::diagnostics::{Result, Severity};

/// Takes them out of `head`, with all that they make.
pub(super) fn remove(
    preview: &Preview,
    state: &RepoState<'_>,
    base: &Fleet,
    head: &mut Fleet,
) -> Result<()> {
    let mut pairs = Fleet::pair_as_declared(&base.applications, &head.applications);
    pairs.extend(Fleet::pair_as_declared(&base.sets, &head.sets));
    let named =
        pairs.iter().filter_map(|[old, new]| Some(((*old)?.member_name(), ((*old)?, *new))));
    let by_name: HashMap<_, _> = named.collect();
    let parent_of = |old: &Application| by_name.get(base.maker_of(old)?).copied();
    let at_base: HashSet<_> = base.notices.iter().collect();
    let mut new_notices = head.notices.iter().filter(|notice| !at_base.contains(notice));
    let is_all_read = new_notices.all(|notice| notice.severity == Severity::Warning);

    // Each with the app whose render must vouch for the loss, if one is left.
    let mut candidates = Vec::new();
    for pair in &pairs {
        let [Some(old), Some(new)] = *pair else { continue };
        if !base.is_also_in_a_file(old) || head.maker_of(new).is_some() {
            continue;
        }
        let Some(parent) = parent_of(old) else { continue };
        if parent.1.is_some() || is_all_read && cascades(parent.0) {
            let mut ancestors = std::iter::successors(Some(parent), |(old, _)| parent_of(old));
            let survivor = ancestors.find_map(|(_, new)| new).filter(|new| !new.is_set());
            candidates.push((new.member_name(), survivor));
        }
    }
    let survivors = candidates.iter().filter_map(|(_, survivor)| *survivor);
    let survivors: HashMap<_, _> = survivors.map(|app| (app.member_name(), app)).collect();
    let survivors: Vec<_> = survivors.into_values().collect();
    let unread = preview.renders.each("reading apps", &survivors, |app, runner| {
        whole_render(state, app, runner).is_none().then(|| app.member_name())
    })?;
    let unread: HashSet<_> = unread.into_iter().flatten().collect();
    candidates
        .retain(|(_, survivor)| survivor.is_none_or(|app| !unread.contains(&app.member_name())));
    let dropped = candidates.into_iter().map(|(name, _)| name).collect();
    head.remove(&dropped);
    Ok(())
}
