//! What is kept out of the trees that are taken from the host.

use std::sync::Arc;

use crate::model::name;
use crate::tree::{Name, NodeId, Tree};

/// Tells whether a path is left out.
pub(crate) type PathTest = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Exclusions {
    /// For paths that count from the top of the source.
    pub in_source: Vec<PathTest>,
    /// For paths that count from the root of the image.
    pub in_image: Vec<PathTest>,
}

/// The [`Exclusions`] for one source, and where that goes.
pub(super) struct ExcludedPaths<'e> {
    pub exclusions: &'e Exclusions,
    /// The destination, absolute and without links.
    pub place: &'e [u8],
    /// The destination as it was given.
    pub typed: &'e [u8],
}

impl ExcludedPaths<'_> {
    pub fn is_empty(&self) -> bool {
        self.exclusions.in_source.is_empty() && self.exclusions.in_image.is_empty()
    }

    /// `path` is absolute, and lies at or below the place.
    pub fn contains(&self, path: &[u8]) -> bool {
        let below = path.get(self.place.len()..).unwrap_or_default();
        let as_typed = || [self.typed, b"/", below].concat();
        !below.is_empty()
            && (self.exclusions.in_source.iter().any(|test| test(below))
                || self.exclusions.in_image.iter().any(|test| test(path) || test(&as_typed())))
    }

    /// Takes the excluded entries below the place out of `tree`, so that a sync does not remove
    /// them. Returns each with its directory and its name.
    pub fn set_aside(&self, tree: &mut Tree<'_>) -> Vec<(NodeId, Name, NodeId)> {
        let top = tree.find(self.place, false).ok().filter(|_| !self.is_empty());
        let mut pending = Vec::from_iter(top.map(|top| (top, self.place.to_vec())));
        let mut aside = Vec::new();
        while let Some((directory, path)) = pending.pop() {
            let Ok(entries) = tree.entries_mut(directory) else { continue };
            entries.retain(|own_name, node| {
                let mut path = path.clone();
                name::push(&mut path, own_name);
                let is_excluded = self.contains(&path);
                match is_excluded {
                    true => aside.push((directory, own_name.clone(), *node)),
                    false => pending.push((*node, path)),
                }
                !is_excluded
            });
        }
        aside
    }
}
