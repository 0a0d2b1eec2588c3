//! Telling the user's `chmod` and `rmdir` from what a copy or git has done, or refusing to guess.

use std::cell::OnceCell;

use super::checkout::GitCheckout;
use super::directory::Unpacked;
use super::layout::PROBES;
use super::manifest::ManifestEntry;
use super::originals::{OriginalEntries, OriginalEntry};
use super::probes::{CopyEffects, HostMode, ModeVerdict};
use super::words::quoted;

use crate::draft::Draft;
use crate::error::{BackhandError, Result};
use crate::escape::escape_path;
use crate::host::names::host_path_of;

/// Decides for each changed mode and each missing empty directory whether it is the user's edit.
pub(super) struct Verdicts<'u> {
    unpacked: &'u Unpacked,
    originals: &'u OriginalEntries,
    pub copy: CopyEffects,
    checkout: Option<GitCheckout>,
    has_directory_from_git: OnceCell<bool>,
    /// Each mode so far, as it was unpacked and as it is on disk.
    modes: Vec<(HostMode, u16)>,
}

/// The paths of the listed entries that `keep` accepts, and that are directories on disk.
fn directories_on_disk<'u>(
    unpacked: &'u Unpacked,
    originals: &'u OriginalEntries,
    keep: fn(&OriginalEntry) -> bool,
) -> impl Iterator<Item = &'u [u8]> {
    let listed = unpacked
        .manifest
        .entries
        .iter()
        .filter(move |it| originals.get(&it.line).is_some_and(keep));
    listed
        .map(|it| &it.path[..])
        .filter(|path| unpacked.tree().join(host_path_of(&path[1..])).is_dir())
}

impl<'u> Verdicts<'u> {
    pub fn new(unpacked: &'u Unpacked, originals: &'u OriginalEntries) -> Self {
        let directory = &unpacked.directory;
        let has_probes = unpacked.manifest.version > 1;
        let modes = originals.values().map(OriginalEntry::host_mode).collect();
        let copy = match has_probes {
            true => CopyEffects::read(directory, modes),
            false => CopyEffects::guess(directory, modes),
        };
        let lacks_empty = || {
            directories_on_disk(unpacked, originals, OriginalEntry::is_empty_directory)
                .next()
                .is_none()
        };
        // If the empty probe is gone, git has made the probes too, and they show all that it does.
        let may_be_checked_out = has_probes && !copy.drops_empty_directories;
        let checkout =
            may_be_checked_out.then(|| GitCheckout::find(directory, lacks_empty)).flatten();
        Self {
            unpacked,
            originals,
            copy,
            checkout,
            has_directory_from_git: OnceCell::new(),
            modes: Vec::new(),
        }
    }

    /// Whether the tree had nothing but directories, and a copy has dropped it altogether.
    pub fn is_tree_dropped(&self) -> bool {
        self.copy.drops_empty_directories
            && !self.originals.values().any(|it| it.had_content)
            && !self.unpacked.tree().exists()
    }

    /// Whether an empty directory that is missing was dropped by a copy, and not removed by the user.
    pub fn is_dropped(&self, record: &ManifestEntry) -> Result<bool> {
        // If git has made any directory anew, it may have left out empty ones at the same time.
        let search = || {
            let mut all =
                directories_on_disk(self.unpacked, self.originals, |it| it.metadata.is_dir());
            self.checkout.as_ref().is_some_and(|git| all.any(|path| git.may_have_made(path)))
        };
        match *self.has_directory_from_git.get_or_init(search) {
            true if self.unpacked.reads_modes => Err(BackhandError::invalid(format!(
                "the empty directory {} is gone, and git may have dropped it: --ignore-modes takes \
                 such directories and all modes from the manifest; to remove it, delete its line",
                quoted(&record.path)
            ))),
            is_in_doubt => Ok(is_in_doubt || self.copy.drops_empty_directories),
        }
    }

    /// The mode that the user has given an entry on disk, if any.
    pub fn chmod_of(
        &mut self,
        path: &[u8],
        unpacked: HostMode,
        on_disk: u16,
        draft: &mut Draft<'_>,
    ) -> Result<Option<u16>> {
        self.modes.push((unpacked, on_disk));
        let own = self.copy.own_bits(unpacked.0, on_disk);
        let may_be_gits =
            |git: &GitCheckout| git.mode_for(unpacked) == own && git.may_have_made(path);
        let change = || {
            format!(
                "the mode of {} has changed from {:04o} to {on_disk:04o}",
                quoted(path),
                unpacked.1
            )
        };
        match self.copy.judge(unpacked, on_disk) {
            ModeVerdict::Unchanged => Ok(None),
            _ if self.checkout.as_ref().is_some_and(may_be_gits) => {
                Err(self.cannot_tell(&(change() + ", as git would change it")))
            }
            ModeVerdict::Unknown => Err(self.cannot_tell(&change())),
            ModeVerdict::Chmod(mode) => Ok(Some(mode)),
            ModeVerdict::ChmodInCopy(mode) => {
                draft.warnings.push(format!(
                    "{} gets its mode on disk, {mode:04o}, in a copy that has changed modes; a mode \
                     in the manifest would be exact",
                    quoted(path)
                ));
                Ok(Some(mode))
            }
        }
    }

    /// Fails if the modes, taken together, look like the work of a copy that the probes have missed.
    pub fn conclude(&self) -> Result<()> {
        if self.copy.looks_like_another_copy(&self.modes) {
            return Err(self.cannot_tell("most modes in the tree have changed alike"));
        }
        Ok(())
    }

    fn cannot_tell(&self, what: &str) -> BackhandError {
        BackhandError::invalid(format!(
            "{what}, and {} does not show whether a chmod or a copy has done that: --ignore-modes \
             takes all modes from the manifest, where they can be changed",
            escape_path(self.unpacked.directory.join(PROBES))
        ))
    }
}
