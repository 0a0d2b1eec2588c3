//! Appending. The old entries are moved into one hidden directory, the shelf, so that the new ones are
//! built in what looks like an empty root. Then the old ones are moved back beside them.

use std::collections::HashSet;

use super::options::BuildOptions;
use super::source::SourceStyle;
use super::warnings::Warnings;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::facade::FilesystemWriter;
use crate::model::Xattr;
use crate::model::name::{components, path_of};

/// No source can have this name: hosts allow 255 bytes, and SquashFS 256.
const SHELF: &[u8] = &[0xff; 256];

pub(super) struct OldEntries {
    names: HashSet<Vec<u8>>,
}

/// The names in the root, in order, but for the shelf.
pub(super) fn new_names(writer: &FilesystemWriter<'_>) -> Result<Vec<Vec<u8>>> {
    let names = writer.entry("/")?.children().map(|(name, _)| name.to_vec());
    Ok(names.filter(|name| name != SHELF).collect())
}

/// `name`, or the first of `name_1`, `name_2` and so on that is free.
pub(super) fn free_name(
    name: &[u8],
    is_taken: impl Fn(&[u8]) -> bool,
    warnings: &mut Warnings<'_>,
) -> Vec<u8> {
    let numbered = (1u64..).map(|number| [name, format!("_{number}").as_bytes()].concat());
    let mut candidates = std::iter::once(name.to_vec()).chain(numbered);
    let free = candidates.find(|name| !is_taken(name)).unwrap_or_default();
    if free != name {
        let name = escape(name);
        let free = escape(&free);
        warnings.warn(format_args!("the root has '{name}' already, so this one becomes '{free}'"));
    }
    free
}

fn on_shelf(name: &[u8]) -> std::path::PathBuf {
    path_of(SHELF).join(path_of(name))
}

impl OldEntries {
    pub fn set_aside(writer: &mut FilesystemWriter<'_>, options: &BuildOptions) -> Result<Self> {
        let old = Self { names: new_names(writer)?.into_iter().collect() };
        old.check(options)?;
        // The shelf is the old root if that gets a name, so it takes the root's attributes.
        let root = writer.entry("/")?;
        let header = root.header();
        let xattrs: Vec<Xattr> = root.xattrs().to_vec();
        writer.push_dir(path_of(SHELF), header)?;
        let mut shelf = writer.entry_mut(path_of(SHELF))?;
        xattrs.into_iter().try_for_each(|xattr| shelf.set_xattr(xattr))?;
        writer.entry_mut("/")?.retain_xattrs(|_| false);
        old.names.iter().try_for_each(|name| writer.rename(path_of(name), on_shelf(name)))?;
        Ok(old)
    }

    /// Refuses at once what could only fail after the long work.
    fn check(&self, options: &BuildOptions) -> Result<()> {
        if let Some(name) = &options.root_becomes {
            if matches!(&name[..], b"" | b"." | b"..") || name.contains(&b'/') {
                return Err(BackhandError::invalid("-root-becomes: give a name, not a path"));
            }
            return Ok(());
        }
        let is_old =
            |path: &&[u8]| components(path).next().is_some_and(|it| self.names.contains(it));
        options.pseudo.paths().filter(is_old).min().map_or(Ok(()), |path| Err(clash(path)))
    }

    /// Returns the names that the new entries of the root end up with.
    pub fn bring_back(
        mut self,
        writer: &mut FilesystemWriter<'_>,
        style: SourceStyle,
        options: &BuildOptions,
        warnings: &mut Warnings<'_>,
    ) -> Result<Vec<Vec<u8>>> {
        if let Some(name) = &options.root_becomes {
            self.names = HashSet::from([name.clone()]);
        }
        let mut names = new_names(writer)?;
        for name in names.iter_mut().filter(|name| self.names.contains(*name)) {
            if style.keeps_paths() {
                return Err(clash(name));
            }
            let is_taken = |it: &[u8]| self.names.contains(it) || writer.entry(path_of(it)).is_ok();
            let free = free_name(name, is_taken, warnings);
            writer.rename(path_of(name), path_of(&free))?;
            *name = free;
        }
        if let Some(name) = &options.root_becomes {
            writer.rename(path_of(SHELF), path_of(name))?;
        } else {
            self.names.iter().try_for_each(|name| writer.rename(on_shelf(name), path_of(name)))?;
            writer.remove(path_of(SHELF))?;
        }
        Ok(names)
    }
}

fn clash(path: &[u8]) -> BackhandError {
    BackhandError::invalid(format!(
        "{}: appending cannot change what the image has already; 'backhand edit' can",
        escape(path)
    ))
}
