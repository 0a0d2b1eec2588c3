//! Appending: the new entries are built in an empty root, and then joined with the old ones.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use backhand::text::escape;
use backhand::{FilesystemWriter, Xattr};

use super::options::{Input, Options};
use super::path_of;
use crate::common::pattern::components;
use crate::failure::Result;

/// The directory that holds the old entries meanwhile. No host allows a name this long.
pub const SHELF: &[u8] = &[0xff; 256];

pub struct OldEntries {
    names: HashSet<Vec<u8>>,
}

/// The names in the root, in order, but for the shelf.
pub fn new_names(writer: &FilesystemWriter<'_>) -> Result<Vec<Vec<u8>>> {
    let names = writer.entry("/")?.children().map(|(name, _)| name.to_vec());
    Ok(names.filter(|name| name != SHELF).collect())
}

/// `name`, or the first of `name_1`, `name_2` and so on that is free.
pub fn free_name(name: &[u8], is_taken: impl Fn(&[u8]) -> bool, options: &Options) -> Vec<u8> {
    let numbered = (1u64..).map(|number| [name, format!("_{number}").as_bytes()].concat());
    let mut candidates = std::iter::once(name.to_vec()).chain(numbered);
    let free = candidates.find(|name| !is_taken(name)).unwrap_or_default();
    if free != name {
        let (name, free) = (escape(name), escape(&free));
        options.warn(format_args!("the root has '{name}' already, so this one becomes '{free}'"));
    }
    free
}

fn on_shelf(name: &[u8]) -> std::path::PathBuf {
    path_of(SHELF).join(path_of(name))
}

impl OldEntries {
    pub fn set_aside(writer: &mut FilesystemWriter<'_>) -> Result<Self> {
        let names = new_names(writer)?;
        let root = writer.entry("/")?;
        let (header, xattrs): (_, Vec<Xattr>) = (root.header(), root.xattrs().to_vec());
        writer.push_dir(path_of(SHELF), header)?;
        let mut shelf = writer.entry_mut(path_of(SHELF))?;
        xattrs.into_iter().try_for_each(|xattr| shelf.set_xattr(xattr))?;
        writer.entry_mut("/")?.retain_xattrs(|_| false);
        names.iter().try_for_each(|name| writer.rename(path_of(name), on_shelf(name)))?;
        Ok(Self { names: names.into_iter().collect() })
    }

    pub fn check<'p>(
        &self,
        options: &Options,
        mut pseudo_paths: impl Iterator<Item = &'p [u8]>,
    ) -> Result<()> {
        if let Some(name) = &options.root_becomes {
            if Path::new(name).file_name() != Some(name) {
                return Err("-root-becomes: give a name, not a path".into());
            }
            return Ok(());
        }
        let is_old =
            |path: &&[u8]| components(path).next().is_some_and(|it| self.names.contains(it));
        pseudo_paths.find(is_old).map_or(Ok(()), |path| Err(clash(path).into()))
    }

    /// Returns the names that the new entries of the root end up with.
    pub fn bring_back(
        mut self,
        writer: &mut FilesystemWriter<'_>,
        options: &Options,
    ) -> Result<Vec<Vec<u8>>> {
        if let Some(name) = &options.root_becomes {
            self.names = HashSet::from([name.as_bytes().to_vec()]);
        }
        let mut names = new_names(writer)?;
        for name in names.iter_mut().filter(|name| self.names.contains(*name)) {
            if matches!(options.input, Input::Unstripped | Input::List(_)) {
                return Err(clash(name).into());
            }
            let is_taken = |it: &[u8]| self.names.contains(it) || writer.entry(path_of(it)).is_ok();
            let free = free_name(name, is_taken, options);
            writer.rename(path_of(name), path_of(&free))?;
            *name = free;
        }
        if let Some(name) = &options.root_becomes {
            writer.rename(path_of(SHELF), name)?;
        } else {
            self.names.iter().try_for_each(|name| writer.rename(on_shelf(name), path_of(name)))?;
            writer.remove(path_of(SHELF))?;
        }
        Ok(names)
    }
}

fn clash(path: &[u8]) -> String {
    format!(
        "{}: appending cannot change what the image has already; 'backhand edit' can",
        escape(path)
    )
}
