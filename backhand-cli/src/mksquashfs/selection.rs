//! Decides which entries come in, and notes where the host files that other options name end up.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use backhand::text::escape_path;
use backhand::{FilesystemWriter, ImportEntry};

use super::exclude::Excludes;
use super::flags::Id;
use super::identity::{self, Identity};
use super::options::{Input, Options};
use super::{path_of, sort};
use crate::common::pattern::components;
use crate::failure::{Context, Result};

pub struct Selection {
    excludes: Excludes,
    max_depth: Option<usize>,
    skips_mount_points: bool,
    /// Listed paths come in one by one, so rejecting a directory does not prune them by itself.
    checks_parents: bool,
    priorities: HashMap<Identity, i16>,
    link_targets: HashSet<Identity>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    rejected: HashSet<Vec<u8>>,
    prioritised: Vec<(Vec<u8>, i16)>,
    link_targets: HashMap<Identity, Vec<u8>>,
}

impl Selection {
    pub fn load(
        options: &Options,
        image: Option<Identity>,
        link_targets: HashSet<Identity>,
    ) -> Result<Self> {
        let mut excludes = Excludes::load(options)?;
        if let Some(image) = image {
            if let Some(source) =
                options.sources.iter().find(|it| identity::of(it).ok() == Some(image))
            {
                return Err("it is both a source and the image").context(escape_path(source));
            }
            excludes.add_identity(image);
        }
        Ok(Self {
            excludes,
            max_depth: options.max_depth,
            skips_mount_points: options.has(Id::OneFileSystemX),
            checks_parents: matches!(options.input, Input::Unstripped | Input::List(_)),
            priorities: sort::load(options)?,
            link_targets,
            notes: Mutex::default(),
        })
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn keeps(&self, entry: &ImportEntry<'_>) -> bool {
        let path = entry.path_bytes();
        let parent = || &path[..path.iter().rposition(|&byte| byte == b'/').unwrap_or(0)];
        if path != b"/"
            && (self.excludes.matches(path, entry.host_id())
                || self.skips_mount_points && entry.is_mount_point()
                || self.max_depth.is_some_and(|levels| components(path).count() > levels)
                || self.checks_parents && self.notes().rejected.contains(parent()))
        {
            if self.checks_parents {
                self.notes().rejected.insert(path.to_vec());
            }
            return false;
        }
        if let Some(identity) = entry.host_id() {
            if let Some(&priority) = self.priorities.get(&identity) {
                self.notes().prioritised.push((path.to_vec(), priority));
            }
            if self.link_targets.contains(&identity) {
                self.note_link_target(identity, path);
            }
        }
        true
    }

    pub fn note_link_target(&self, identity: Identity, path: &[u8]) {
        self.notes().link_targets.insert(identity, path.to_vec());
    }

    /// A path in the image of a host file that a pseudo definition links to.
    pub fn path_of_link_target(&self, identity: Identity) -> Option<Vec<u8>> {
        self.notes().link_targets.get(&identity).cloned()
    }

    /// A directory passes its priority on to whatever below it has none of its own.
    pub fn set_priorities(&self, writer: &mut FilesystemWriter<'_>) -> Result<()> {
        let mut prioritised = std::mem::take(&mut self.notes().prioritised);
        prioritised.sort();
        // A mounted file that -one-file-system leaves out is noted all the same.
        prioritised.retain(|(path, _)| writer.entry(path_of(path)).is_ok());
        for (path, priority) in prioritised {
            writer.visit_mut(path_of(&path), |mut entry| {
                entry.set_priority(priority);
                Ok(())
            })?;
        }
        Ok(())
    }
}
