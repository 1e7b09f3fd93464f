//! The table of step kinds. The keys of a list of steps, the settings, the JSON Schema and the
//! announced parameters all come from it.

pub(super) mod envsubst;
mod fetch;
pub(super) mod helm;
mod kbld;
pub(super) mod kustomize;
mod sops;
pub(super) mod vault;
pub(super) mod ytt;

use super::kind::Kind;

pub(super) const KINDS: &[Kind] = &[
    ytt::KIND,
    helm::KIND,
    kustomize::KIND,
    envsubst::KIND,
    vault::KIND,
    sops::KIND,
    fetch::KIND,
    kbld::KIND,
];
