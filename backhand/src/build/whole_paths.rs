//! Sources that keep their paths, and so bring the directories that lead to them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use super::host_id;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::host::names::host_path_of;
use crate::model::name::{bytes_of, components, path_of};
use crate::text::Locate;

/// The paths to import.
pub(super) struct WholePaths {
    /// What was dropped from the front of paths: `/`, a drive, or any number of `../`.
    prefixes: Vec<PathBuf>,
    /// By relative path in the image, so that parents come first.
    roles: BTreeMap<Vec<u8>, PathRole>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct PathRole {
    /// Its index in `prefixes`.
    prefix: usize,
    /// Whether a source lies below it.
    pub is_parent: bool,
    /// Whether it is a source itself.
    pub is_named: bool,
}

impl WholePaths {
    pub fn of(sources: impl Iterator<Item = impl AsRef<[u8]>>) -> Result<Self> {
        let mut paths = Self { prefixes: Vec::new(), roles: BTreeMap::new() };
        for source in sources {
            let source = source.as_ref();
            paths.add(source).map_err(BackhandError::invalid).located(escape(source))?;
        }
        // The root takes after the directory that all the paths start from, if there is one.
        if paths.prefixes.len() == 1 {
            paths.roles.entry(Vec::new()).or_default().is_parent = true;
        }
        Ok(paths)
    }

    fn add(&mut self, source: &[u8]) -> Result<(), &'static str> {
        let source = host_path_of(source);
        let is_root = |it: &Component<'_>| matches!(it, Component::Prefix(_) | Component::RootDir);
        let root: PathBuf = source.components().take_while(is_root).collect();
        let below_root = bytes_of(source.strip_prefix(&root).unwrap_or(&source));
        let mut names = components(&below_root).peekable();
        let mut start = Path::new(".").join(root);
        while names.next_if(|name| name == b"..").is_some() {
            start.push("..");
        }
        let prefix = self.prefixes.iter().position(|known| *known == start).unwrap_or_else(|| {
            self.prefixes.push(start);
            self.prefixes.len() - 1
        });
        let names: Vec<_> = names.collect();
        if names.contains(&&b".."[..]) {
            return Err("'..' can stand only at the start of this path");
        }
        let mut path = names.join(&b'/');
        self.role_of(&path, prefix)?.is_named = true;
        // Upwards, and only as far as a known parent, whose own parents are known too.
        while let Some(slash) = memchr::memrchr(b'/', &path) {
            path.truncate(slash);
            if std::mem::replace(&mut self.role_of(&path, prefix)?.is_parent, true) {
                break;
            }
        }
        Ok(())
    }

    fn role_of(&mut self, path: &[u8], prefix: usize) -> Result<&mut PathRole, &'static str> {
        let role =
            self.roles.entry(path.to_vec()).or_insert(PathRole { prefix, ..PathRole::default() });
        if role.prefix == prefix {
            Ok(role)
        } else {
            Err("another source has the same path in the image")
        }
    }

    /// Forgets that a source was named if importing its directory brings it just the same. Otherwise,
    /// with the output of `find` as sources, each file would be read once for each directory above it.
    pub fn drop_covered_sources(&mut self) {
        let device = |path: &[u8], role: &PathRole| {
            host_id::of(&self.prefixes[role.prefix].join(host_path_of(path))).ok().map(|id| id.0)
        };
        let is_covered = |&(path, role): &(&Vec<u8>, &PathRole)| {
            let above = &path[..memchr::memrchr(b'/', path).unwrap_or(0)];
            let is_link = || self.prefixes[role.prefix].join(host_path_of(path)).is_symlink();
            // Being named, a mount point is entered and a link with sources below it is followed.
            self.roles.get(above).is_some_and(|parent| {
                role.is_named
                    && parent.is_named
                    && parent.prefix == role.prefix
                    && !path.is_empty()
                    && device(path, role).is_some_and(|it| Some(it) == device(above, parent))
                    && !(role.is_parent && is_link())
            })
        };
        let covered: Vec<_> = self.roles.iter().filter(is_covered).map(|it| it.0.clone()).collect();
        for path in covered {
            self.roles.entry(path).and_modify(|role| role.is_named = false);
        }
    }

    /// The path on the host and that in the image, for each wanted path.
    pub fn pairs(
        &self,
        is_wanted: fn(&PathRole) -> bool,
    ) -> impl Iterator<Item = (PathBuf, Cow<'_, Path>)> {
        self.roles.iter().filter(move |(_, role)| is_wanted(role)).map(|(path, role)| {
            let mut source = self.prefixes[role.prefix].join(host_path_of(path));
            if role.is_parent {
                // A final slash follows a link to the directory that the source lies in.
                source.push("");
            }
            (source, path_of(path))
        })
    }
}
