//! The table of step kinds. The keys of a list of steps, the settings, the JSON Schema and the
//! announced parameters all come from it.

use super::kind::Kind;

/// Declares each module, and lists its `KIND`. `cargo fmt` does not follow a macro, so format these
/// modules with `scripts/format`.
macro_rules! kinds {
    ($($module:ident,)*) => {
        $(pub(super) mod $module;)*

        pub(super) const KINDS: &[Kind] = &[$($module::KIND),*];
    };
}

kinds! {
    ytt,
    helm,
    kustomize,
    envsubst,
    vault,
    sops,
}
