//! The one routine that turns a pattern into the paths that it stands for, as a shell does.

use std::collections::HashSet;

use super::part::PatternPart;
use crate::error::Result;
use crate::model::name;

/// A tree over which patterns can be expanded. Links on the way to a path are followed.
pub(crate) trait Listable {
    /// The spellings under which to look into `paths`.
    fn enter(&self, paths: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        paths
    }

    fn exists(&self, path: &[u8]) -> bool;

    /// Calls `visit` with each name in `directory`, and with whether that is a directory itself.
    /// A path that leads to no directory has no names. Those that do not begin with `start` may be
    /// passed over.
    fn list(
        &mut self,
        directory: &[u8],
        start: &[u8],
        visit: &mut dyn FnMut(&[u8], bool),
    ) -> Result<()>;

    /// May refuse to go on with so many matches.
    fn check_count(&self, _matches: usize) -> Result<()> {
        Ok(())
    }
}

/// The absolute paths that `parts` match. Without a wildcard that is one path, which need not exist.
/// A plain name reads no listing, so that a directory's index can find it.
pub(super) fn expand(parts: &[PatternPart], tree: &mut dyn Listable) -> Result<Vec<Vec<u8>>> {
    let mut paths = vec![b"/".to_vec()];
    for (index, part) in parts.iter().enumerate() {
        let is_plain = parts[..index].iter().all(PatternPart::is_literal);
        let is_last = index + 1 == parts.len();
        let start = part.fixed_start();
        let mut found = Vec::new();
        let mut descended = HashSet::new();
        for directory in tree.enter(paths) {
            match part {
                // As in a shell, `*/name` stands only for those that exist.
                PatternPart::Literal(name) => {
                    found.extend(
                        Some(join(&directory, name)).filter(|it| is_plain || tree.exists(it)),
                    );
                }
                // `**` follows no link, and only directories lead further.
                PatternPart::AnyDepth => {
                    let mut pending = vec![directory];
                    while let Some(directory) = pending.pop() {
                        if !descended.insert(directory.clone()) {
                            continue;
                        }
                        tree.list(&directory, b"", &mut |name, is_dir| match is_dir {
                            true => pending.push(join(&directory, name)),
                            false => found.extend(is_last.then(|| join(&directory, name))),
                        })?;
                        found.push(directory);
                    }
                }
                pattern => tree.list(&directory, &start, &mut |name, _| {
                    found.extend(pattern.matches(name).then(|| join(&directory, name)));
                })?,
            }
            tree.check_count(found.len())?;
        }
        paths = found;
    }
    Ok(paths)
}

fn join(directory: &[u8], name: &[u8]) -> Vec<u8> {
    let mut path = directory.to_vec();
    name::push(&mut path, name);
    path
}
