//! "Did you mean" suggestions.

/// The other candidate that `name` is most likely a misspelling of.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let others = candidates.into_iter().filter(|other| other.as_ref() != name);
    nearest_within(name, others, |_| name.len().div_ceil(4).min(4))
}

/// The closest of the candidates that are within `max_edits` of `name`, ignoring case.
pub fn nearest_within<S: AsRef<str>>(
    name: &str,
    candidates: impl IntoIterator<Item = S>,
    max_edits: impl Fn(&str) -> usize,
) -> Option<S> {
    let folded = (2..=200).contains(&name.len()).then(|| name.to_lowercase())?;
    let close = candidates.into_iter().filter_map(|candidate| {
        let (text, limit) = (candidate.as_ref(), max_edits(candidate.as_ref()));
        let edits = (text.len().abs_diff(name.len()) <= limit)
            .then(|| strsim::osa_distance(&folded, &text.to_lowercase()))?;
        (edits <= limit).then_some((edits, candidate))
    });
    close.min_by_key(|(edits, _)| *edits).map(|(_, candidate)| candidate)
}
