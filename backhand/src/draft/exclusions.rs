//! What is kept out of the trees that are taken from the host.

use crate::model::name;
#[cfg(feature = "tools")]
use crate::select::GlobSet;
use crate::tree::{Name, NodeId, Tree};

/// Without `tools` there are no globs.
#[cfg(not(feature = "tools"))]
#[derive(Default)]
pub(crate) struct GlobSet;

#[cfg(not(feature = "tools"))]
impl GlobSet {
    fn is_empty(&self) -> bool {
        true
    }

    fn selects(&self, _: &[u8]) -> bool {
        false
    }
}

#[derive(Default)]
pub(crate) struct Exclusions {
    /// For paths that count from the top of the source.
    pub in_source: GlobSet,
    /// For paths that count from the root of the image.
    pub in_image: GlobSet,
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
        let Exclusions { in_source, in_image } = self.exclusions;
        let as_typed = || [self.typed, b"/", below].concat();
        !below.is_empty()
            && (in_source.selects(below)
                || !in_image.is_empty()
                    && (in_image.selects(path) || in_image.selects(&as_typed())))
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
                    true => aside.push((directory, Name::new(own_name), node)),
                    false => pending.push((node, path)),
                }
                !is_excluded
            });
        }
        aside
    }
}
