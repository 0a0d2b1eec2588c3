//! Evidence of what copying has done to an unpacked directory.
//!
//! A copy may apply a umask, add a setgid bit or, as git does, keep only one execute bit and drop
//! empty directories. So beside the tree lies a probe for each mode in it, and an empty directory.
//! Whatever has happened to a probe was not the user's edit.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::layout::{ORIGINAL, ORIGINAL_MODE, PROBES, TREE};
use crate::host::FileStatus;
use crate::host::files::{set_directory_time, set_mode};
use crate::model::FileType;

const EMPTY: &str = "empty";
const NOTE: &str = "README";
const NOTE_TEXT: &str = "\
`backhand pack` reads from these entries what a copy has done to modes and empty directories.
Copy or commit them with the rest, and change nothing here.
";

const SETGID: u16 = 0o2000;
/// There is always a probe for these, to show whether new directories inherit the setgid bit.
const USUAL_DIRECTORY: HostMode = (FileType::Dir, 0o755);

/// A file's or a directory's type, and the mode that unpacking gave it.
pub(super) type HostMode = (FileType, u16);

fn probe_path(directory: &Path, (file_type, mode): HostMode) -> PathBuf {
    directory.join(PROBES).join(format!("{}-{mode:04o}", file_type.name()))
}

pub(super) fn birth_of(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|it| it.created()).ok()
}

fn mode_at(path: &Path) -> Option<u16> {
    FileStatus::of_link(path).ok().map(|found| found.mode as u16)
}

/// Makes the probes in `directory`, whose tree has `modes` in it.
pub(super) fn create(directory: &Path, mut modes: HashSet<HostMode>) -> io::Result<()> {
    let make_directory = |path: &Path| {
        fs::create_dir(path)?;
        set_mode(path, 0o755)
    };
    let probes = directory.join(PROBES);
    make_directory(&probes)?;
    make_directory(&probes.join(EMPTY))?;
    modes.insert(USUAL_DIRECTORY);
    for host_mode in modes {
        let path = probe_path(directory, host_mode);
        if host_mode.0 == FileType::Dir {
            make_directory(&path)?;
            // git keeps a directory only for the sake of a file in it.
            File::create(path.join("keep"))?;
        } else {
            File::create(&path)?;
        }
        set_mode(&path, host_mode.1.into())?;
    }
    let mut note = File::create(probes.join(NOTE))?;
    io::Write::write_all(&mut note, NOTE_TEXT.as_bytes())?;
    // A copy can keep modification times, but never a birth time. So record birth times as
    // modification times: while the two agree, the tree and the probes are the ones made here.
    let empty = probes.join(EMPTY);
    birth_of(&directory.join(TREE)).map_or(Ok(()), |birth| note.set_modified(birth))?;
    mark_of(&empty).map_or(Ok(()), |mark| set_directory_time(&empty, mark))
}

/// A second before the birth of `path`: a modification time that no copy gets by itself.
fn mark_of(path: &Path) -> Option<SystemTime> {
    birth_of(path)?.checked_sub(Duration::from_secs(1))
}

fn has_time(probe: &Path, time: Option<SystemTime>) -> bool {
    time.is_some() && probe.metadata().and_then(|it| it.modified()).ok() == time
}

/// Whether the tree is the very directory that unpacking made.
fn has_first_tree(directory: &Path) -> bool {
    has_time(&directory.join(PROBES).join(NOTE), birth_of(&directory.join(TREE)))
}

/// Whether the probes are the ones that unpacking made, and the tree is not.
pub(super) fn tree_was_replaced(directory: &Path) -> bool {
    let empty = directory.join(PROBES).join(EMPTY);
    has_time(&empty, mark_of(&empty)) && !has_first_tree(directory)
}

/// What became of an entry's mode.
pub(super) enum ModeVerdict {
    Unchanged,
    /// The user has set this mode.
    Chmod(u16),
    /// The same, but the copy changes this entry's mode too, so it may be short of some bits.
    ChmodInCopy(u16),
    /// It differs, and no probe says whether a copy has done that.
    Unknown,
}

/// What copying has done to the directory, as the probes show it.
pub(super) struct CopyEffects {
    /// What each mode has become.
    modes: HashMap<HostMode, u16>,
    /// The setgid bit, if directories have inherited it.
    inherited: u16,
    pub drops_empty_directories: bool,
    /// Whether the tree may have been copied without the probes.
    may_be_parted: bool,
    has_probes: bool,
}

impl CopyEffects {
    /// Reads the probes for `modes`.
    pub fn read(directory: &Path, modes: HashSet<HostMode>) -> Self {
        let probed = |host_mode| mode_at(&probe_path(directory, host_mode));
        Self {
            modes: modes.into_iter().filter_map(|it| Some((it, probed(it)?))).collect(),
            inherited: probed(USUAL_DIRECTORY).unwrap_or(0) & SETGID,
            drops_empty_directories: !directory.join(PROBES).join(EMPTY).is_dir(),
            may_be_parted: !has_first_tree(directory),
            has_probes: true,
        }
    }

    /// Version 1 of the manifest has no probes, so `original.bin` serves as the only one. If the
    /// group or others can no longer read it, the copy is taken to have had a umask of 7 for them.
    pub fn guess(directory: &Path, modes: HashSet<HostMode>) -> Self {
        let found = FileStatus::at(&directory.join(ORIGINAL));
        let lost = ORIGINAL_MODE & !found.map_or(ORIGINAL_MODE, |it| it.mode);
        let umask: u16 = [0o070, 0o007].into_iter().filter(|class| lost as u16 & class != 0).sum();
        Self {
            modes: modes.into_iter().map(|it| (it, it.1 & !umask)).collect(),
            inherited: 0,
            drops_empty_directories: false,
            may_be_parted: false,
            has_probes: false,
        }
    }

    /// Compares the mode that an entry was `unpacked` with to the one that it has `on_disk`.
    pub fn judge(&self, unpacked: HostMode, on_disk: u16) -> ModeVerdict {
        let own = self.own_bits(unpacked.0, on_disk);
        match self.copied(unpacked) {
            _ if own == unpacked.1 => ModeVerdict::Unchanged,
            None => ModeVerdict::Unknown,
            Some(copied) if own == copied => ModeVerdict::Unchanged,
            Some(copied) if copied != unpacked.1 && self.has_probes => {
                ModeVerdict::ChmodInCopy(own)
            }
            Some(_) => ModeVerdict::Chmod(own),
        }
    }

    /// A mode on disk, less the setgid bit of the folder that the copy lies in.
    pub fn own_bits(&self, file_type: FileType, on_disk: u16) -> u16 {
        if file_type == FileType::Dir { on_disk & !self.inherited } else { on_disk }
    }

    /// What the copy has made of a mode, if there is a probe for it.
    fn copied(&self, unpacked: HostMode) -> Option<u16> {
        self.modes.get(&unpacked).map(|mode| self.own_bits(unpacked.0, *mode))
    }

    /// Whether the root and most other entries have lost one bit, or gained the setgid bit, which
    /// the probes do not show. `chmod -R` and a copy of the tree alone then look the same. `found`
    /// begins with the root.
    pub fn looks_like_another_copy(&self, found: &[(HostMode, u16)]) -> bool {
        let is_widespread = |bit: u16| {
            let changes = found.iter().filter_map(|&(unpacked, on_disk)| {
                let was = self.copied(unpacked)?;
                let is = self.own_bits(unpacked.0, on_disk);
                let could_change =
                    if bit == SETGID { unpacked.0 == FileType::Dir } else { was & bit != 0 };
                could_change.then_some((was ^ is) & bit != 0)
            });
            let changed = changes.clone().filter(|has_changed| *has_changed).count();
            let spares_the_first = changes.clone().next() == Some(false);
            changed > 1 && 2 * changed > changes.count() && !spares_the_first
        };
        self.may_be_parted && [SETGID, 0o040, 0o010, 0o004, 0o001].into_iter().any(is_widespread)
    }
}
