//! Manifests with scalars that YAML readers disagree on.

use fastrand::Rng;

use super::helm::values;

/// A custom resource, so that no tool expects a type of its fields.
pub fn object(rng: &mut Rng, name: &str) -> String {
    let spec = values::map(rng, &[], 2);
    format!("apiVersion: example.com/v1\nkind: Test\nmetadata:\n  name: {name}\nspec:\n{spec}")
}

/// As [`object`], with no key twice, which Kustomize refuses.
pub fn strict_object(rng: &mut Rng, name: &str) -> String {
    let mut keys = vec!["a", "b", "on", "n", "'y'", "a.b", "two words", "é"];
    rng.shuffle(&mut keys);
    let mut text =
        format!("apiVersion: example.com/v1\nkind: Test\nmetadata:\n  name: {name}\nspec:\n");
    for key in &keys[..rng.usize(1..6)] {
        text += &match rng.u8(..8) {
            0 => format!("  {key}:\n  - {}\n  - inner: {}\n", scalar(rng), scalar(rng)),
            1 => format!("  {key}: |+\n    one # two\n\n     three\n\n"),
            2 => format!(
                "  {key}:\n    x: &it\n      p: {}\n      q: 1\n    z: {{<<: *it, q: 2}}\n",
                scalar(rng)
            ),
            _ => format!("  {key}: {}\n", scalar(rng)),
        };
    }
    text
}

/// Kustomize refuses a key that is not a string.
pub fn scalar(rng: &mut Rng) -> &'static str {
    std::iter::repeat_with(|| values::scalar(rng)).find(|it| !it.contains("1: 2")).unwrap()
}
