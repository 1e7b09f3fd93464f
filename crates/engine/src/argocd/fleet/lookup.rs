//! Finds the declarations of one object, however many others share its name.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash, RandomState};

use super::application::Declaration;

/// Positions in a list of declarations, by the object that each names and a `facet` that the caller
/// chooses. It agrees with [`Declaration::is_same_object`].
#[derive(Default)]
pub(super) struct Lookup {
    /// Keyed at random, so that no input can make two keys collide.
    hasher: RandomState,
    positions: BTreeSet<(u64, usize)>,
}

impl Lookup {
    pub fn insert(&mut self, declaration: &Declaration, facet: impl Hash, at: usize) {
        for namespace in [Some(declaration.namespace()), None] {
            self.positions.insert((self.key(declaration, &facet, namespace), at));
        }
    }

    /// The first position of the object that `is_usable`. One that is not is forgotten.
    pub fn first(
        &mut self,
        wanted: &Declaration,
        facet: impl Hash,
        is_usable: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let namespaces = match wanted.namespace() {
            "" => &[None][..],
            namespace => &[Some(namespace), Some("")],
        };
        let first_in = |namespace: &Option<&str>| {
            let key = self.key(wanted, &facet, *namespace);
            loop {
                let (_, at) = *self.positions.range((key, 0)..=(key, usize::MAX)).next()?;
                if is_usable(at) {
                    return Some(at);
                }
                self.positions.remove(&(key, at));
            }
        };
        namespaces.iter().filter_map(first_in).min()
    }

    /// Without a namespace, the key is that of the name in all of them.
    fn key(&self, declaration: &Declaration, facet: &impl Hash, namespace: Option<&str>) -> u64 {
        self.hasher.hash_one((declaration.name(), declaration.is_set(), namespace, facet))
    }
}
