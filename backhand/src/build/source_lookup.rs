//! Finding the host files that plain excludes and sort files name.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::host_id::{self, HostId};
use crate::host::names::host_path_of;
use crate::model::name::components;
use crate::select::excludes::is_explicit;

/// With more sources, listing each once is quicker than asking each for every path.
const MAX_ASKED_IN_TURN: usize = 16;

pub(super) struct SourceLookup<'s> {
    sources: &'s [PathBuf],
    listings: OnceCell<SourceListings<'s>>,
}

#[derive(Default)]
struct SourceListings<'s> {
    /// The sources that have a name in them. It is in lower case, since a filesystem may ignore case.
    by_name: HashMap<Vec<u8>, Vec<&'s Path>>,
    /// Those that may be entered though they cannot be listed.
    unlisted: Vec<&'s Path>,
}

impl<'s> SourceLookup<'s> {
    pub fn new(sources: &'s [PathBuf]) -> Self {
        Self { sources, listings: OnceCell::new() }
    }

    /// The files that `path` names: by itself if it is explicit, and otherwise within each source.
    pub fn find(&self, path: &[u8]) -> Vec<HostId> {
        if is_explicit(path) || self.sources.is_empty() {
            return host_id::of(&host_path_of(path)).into_iter().collect();
        }
        let within = |source: &Path| host_id::of(&source.join(host_path_of(path))).ok();
        match components(path).next() {
            Some(name) if self.sources.len() > MAX_ASKED_IN_TURN && name != b".." => {
                let listings = self.listings.get_or_init(|| SourceListings::of(self.sources));
                let listed = listings.by_name.get(&name.to_ascii_lowercase()).into_iter().flatten();
                listed.chain(&listings.unlisted).copied().filter_map(within).collect()
            }
            _ => self.sources.iter().filter_map(|source| within(source)).collect(),
        }
    }
}

impl<'s> SourceListings<'s> {
    fn of(sources: &'s [PathBuf]) -> Self {
        let mut listings = Self::default();
        for source in sources {
            match lower_case_names(source) {
                Ok(names) => names
                    .into_iter()
                    .for_each(|name| listings.by_name.entry(name).or_default().push(source)),
                Err(error) if error.kind() == ErrorKind::NotADirectory => {}
                Err(_) => listings.unlisted.push(source),
            }
        }
        listings
    }
}

fn lower_case_names(directory: &Path) -> io::Result<HashSet<Vec<u8>>> {
    let entries = directory.read_dir()?;
    entries.map(|entry| Ok(entry?.file_name().as_encoded_bytes().to_ascii_lowercase())).collect()
}
