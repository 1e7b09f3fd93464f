//! What must hold of plugin definitions on any input.

use super::Pattern;
use crate::argocd::definition;

/// A file gives a plugin definition or an error. The text is also read as announced parameters,
/// and as both kinds of discovery pattern.
pub fn definitions(text: &str) {
    let parsed = definition::parse("plugin.yaml", text);
    assert!(
        !parsed.definitions.is_empty() || parsed.problems.iter().any(|problem| problem.is_error())
    );
    for name in parsed.definitions.iter().map(definition::Definition::full_name) {
        assert!(!name.is_empty() && !name.contains(['/', '\0']), "{name} names a socket");
    }
    _ = definition::parameters_from_json(text.as_bytes());
    let line = text.lines().next().unwrap_or_default();
    _ = (Pattern::file_name(line), Pattern::glob(line));
}

#[test]
fn any_part_of_a_definition_is_safe_to_read() {
    let parts = |text: &'static str| (0..=text.len()).map(|length| &text[..length]);
    parts("**/{a,b}[^c-d]!(e)\\*").for_each(definitions);
    parts("kind: ConfigManagementPlugin\nmetadata: {name: a}\nspec: {generate: {command: [a]}}")
        .for_each(definitions);
}
