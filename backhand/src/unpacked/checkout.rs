//! Recognises entries that git may have written anew, while it left the probes alone.
//!
//! `git stash`, `git pull` and `git checkout` make a file afresh, with git's mode, and a directory
//! without its empty subdirectories. That looks like a `chmod` and a `rmdir`, except that the entry
//! is younger than the repository and the probes.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::layout::{PROBES, TREE};
use super::probes::{self, HostMode, birth_of};
use crate::host::FileStatus;
use crate::host::names::host_path_of;

/// The git working tree that an unpacked directory lies in, or has come from.
pub(super) struct GitCheckout {
    tree: PathBuf,
    /// What was made later may be git's work. `None` if the host keeps no birth times: then
    /// anything may be.
    since: Option<SystemTime>,
    /// The read and write bits that git's umask leaves.
    allowed: u16,
}

impl GitCheckout {
    /// Finds a repository around `directory`. Without one, the tree still counts as git's work if
    /// it was swapped for another that has none of the empty directories, which `lacks_empty`
    /// tells.
    pub fn find(directory: &Path, lacks_empty: impl FnOnce() -> bool) -> Option<Self> {
        let real = directory.canonicalize().ok()?;
        let tree = directory.join(TREE);
        let repository = real.ancestors().map(|it| it.join(".git")).find(|it| it.exists());
        let (made_by_git, since) = match repository {
            Some(repository) => {
                let since = birth_of(&repository).max(birth_of(&directory.join(PROBES)));
                (repository, since)
            }
            None if probes::tree_was_replaced(directory) && lacks_empty() => (tree.clone(), None),
            None => return None,
        };
        let allowed = (FileStatus::at(&made_by_git).ok()?.mode & 0o666) as u16;
        Some(Self { tree, since, allowed })
    }

    /// Whether git may have made the entry at `path` in the image.
    pub fn may_have_made(&self, path: &[u8]) -> bool {
        let birth = birth_of(&self.tree.join(host_path_of(&path[1..])));
        birth.zip(self.since).is_none_or(|(birth, since)| birth > since)
    }

    /// The mode that git would give an entry. It keeps nothing of a mode but whether the owner may
    /// execute.
    pub fn mode_for(&self, (_, unpacked): HostMode) -> u16 {
        if unpacked & 0o100 == 0 {
            self.allowed
        } else {
            self.allowed | (self.allowed & 0o444) >> 2
        }
    }
}
