//! Sources that keep their paths, and so bring the directories that lead to them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::model::name::{components, path_of};
use crate::text::Locate;

/// The paths to import.
pub(super) struct WholePaths {
    /// What was dropped from the front of paths: `/`, or any number of `../`.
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
        let mut names = components(source).peekable();
        let mut start = PathBuf::from(if source.starts_with(b"/") { "/" } else { "." });
        while names.next_if(|name| name == b"..").is_some() {
            start.push("..");
        }
        let prefix = self.prefixes.iter().position(|known| *known == start).unwrap_or_else(|| {
            self.prefixes.push(start);
            self.prefixes.len() - 1
        });
        let mut path = Vec::new();
        loop {
            let next = names.next();
            if next.is_none() || !path.is_empty() {
                let role = self
                    .roles
                    .entry(path.clone())
                    .or_insert(PathRole { prefix, ..PathRole::default() });
                if role.prefix != prefix {
                    return Err("another source has the same path in the image");
                }
                *(if next.is_some() { &mut role.is_parent } else { &mut role.is_named }) = true;
            }
            match next {
                None => return Ok(()),
                Some(b"..") => return Err("'..' can stand only at the start of this path"),
                Some(name) if path.is_empty() => path.extend(name),
                Some(name) => path.extend([b"/", name].concat()),
            }
        }
    }

    /// The path on the host and that in the image, for each wanted path.
    pub fn pairs(
        &self,
        is_wanted: fn(&PathRole) -> bool,
    ) -> impl Iterator<Item = (PathBuf, Cow<'_, Path>)> {
        self.roles.iter().filter(move |(_, role)| is_wanted(role)).map(|(path, role)| {
            let mut source = self.prefixes[role.prefix].join(path_of(path));
            if role.is_parent {
                // A final slash follows a link to the directory that the source lies in.
                source.push("");
            }
            (source, path_of(path))
        })
    }
}
