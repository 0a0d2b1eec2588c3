//! The options for modes, owners, times and xattrs, as they bear on one entry.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use backhand::{BackhandError, FileType, FilesystemWriter, ImportOptions, NodeHeader, Xattr};

use super::flags::Id;
use super::options::{Options, Time};
use super::{append, owners, path_of};
use crate::common::time::parse_time;
use crate::failure::Result;

pub struct Rules<'o> {
    pub options: &'o Options,
    now: u32,
    /// Whether some time is that of the newest entry, and so known only at the end.
    wants_newest: bool,
    /// The paths that have no time of their own and wait for that one.
    undated: Mutex<HashSet<Vec<u8>>>,
}

/// Where an entry's attributes come from.
#[derive(Clone, Copy)]
pub struct Origin {
    pub is_pseudo: bool,
    pub has_time: bool,
}

impl<'o> Rules<'o> {
    pub fn new(options: &'o Options) -> Self {
        let times = [options.mkfs_time, options.inode_time, options.root_time];
        Self {
            options,
            now: options.epoch.unwrap_or_else(|| parse_time("now").unwrap_or(u32::MAX)),
            wants_newest: times.contains(&Some(Time::Newest)),
            undated: Mutex::default(),
        }
    }

    /// Options that apply these rules to all that is imported.
    pub fn import_options(&self) -> ImportOptions<'_> {
        let options = self.options;
        let mut import = ImportOptions::new()
            .xattrs(!options.no_xattrs)
            .hard_links(!options.has(Id::NoHardLinks))
            .adjust(move |entry, header, xattrs| {
                let file_type = entry.file_type().unwrap_or(FileType::File);
                xattrs.retain(|xattr| self.takes_xattr(&xattr.name));
                xattrs.extend(self.added_xattrs(file_type));
                let origin = Origin { is_pseudo: false, has_time: !entry.is_implied() };
                self.apply(entry.path_bytes(), file_type, header, origin)
            });
        // The import must know of these too, or it would refuse a value that they replace.
        if let Some(Time::At(time)) = options.inode_time {
            import = import.mtime(time);
        }
        if let Some((uid, gid)) = options.forced.uid.zip(options.forced.gid) {
            import = import.owner(uid, gid);
        }
        options.epoch.into_iter().fold(import, ImportOptions::latest_mtime)
    }

    /// The attributes of a directory that comes from nowhere.
    pub fn default_directory(&self, usual_mode: u16) -> NodeHeader {
        let ((uid, gid), implied) = (owners::current(), &self.options.implied);
        NodeHeader::new(usual_mode, implied.uid.unwrap_or(uid), implied.gid.unwrap_or(gid), 0)
    }

    fn takes_xattr(&self, name: &[u8]) -> bool {
        self.options.xattrs_include.as_ref().is_none_or(|regex| regex.is_match(name))
            && !self.options.xattrs_exclude.as_ref().is_some_and(|regex| regex.is_match(name))
    }

    pub fn added_xattrs(&self, file_type: FileType) -> impl Iterator<Item = Xattr> {
        self.options.xattrs_add.iter().filter(move |xattr| suits(xattr, file_type)).cloned()
    }

    pub fn apply(
        &self,
        path: &[u8],
        file_type: FileType,
        header: &mut NodeHeader,
        origin: Origin,
    ) -> Result<(), BackhandError> {
        let (options, is_dir) = (self.options, file_type == FileType::Dir);
        let mut change = |mode: &Option<super::mode::Mode>, uid: Option<u32>, gid: Option<u32>| {
            if let Some(mode) = mode {
                header.permissions = mode.apply(header.permissions, is_dir);
            }
            (header.uid, header.gid) = (uid.unwrap_or(header.uid), gid.unwrap_or(header.gid));
        };
        if path == b"/" {
            change(&options.root.mode, options.root.uid, options.root.gid);
        }
        if !(origin.is_pseudo && options.has(Id::PseudoOverride)) {
            let mode = if is_dir { &options.dir_mode } else { &options.forced.mode };
            change(mode, options.forced.uid, options.forced.gid);
        }
        for id in [&mut header.uid, &mut header.gid] {
            *id = id.checked_add(options.id_offset).ok_or_else(|| {
                BackhandError::Unrepresentable(format!(
                    "-uid-gid-offset takes the id {id} past 32 bits"
                ))
            })?;
        }
        header.mtime = self.time_of(path, is_dir, origin.has_time.then_some(header.mtime));
        Ok(())
    }

    fn time_of(&self, path: &[u8], is_dir: bool, own: Option<u32>) -> u32 {
        let options = self.options;
        let time = match options.inode_time.or(options.root_time.filter(|_| path == b"/")) {
            Some(Time::At(time)) => Some(time),
            _ => own,
        };
        match time {
            None if !self.wants_newest => return self.now,
            None => drop(self.undated().insert(path.to_vec())),
            // An archive may list a directory after its first members.
            Some(_) if self.wants_newest && is_dir => drop(self.undated().remove(path)),
            Some(_) => {}
        }
        time.unwrap_or(0).min(options.epoch.unwrap_or(u32::MAX))
    }

    fn undated(&self) -> MutexGuard<'_, HashSet<Vec<u8>>> {
        self.undated.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sets the creation time, and the times that had to wait for the newest entry.
    pub fn settle_times(&self, writer: &mut FilesystemWriter<'_>) -> Result<()> {
        let (options, mut newest) = (self.options, 0);
        if self.wants_newest {
            writer.visit("/", |_, entry| newest = newest.max(entry.header().mtime))?;
        }
        for path in self.undated().drain() {
            // A later member of an archive may have replaced a directory above it.
            if let Ok(mut entry) = writer.entry_mut(path_of(&path)) {
                entry.header_mut().mtime = newest;
            }
        }
        if options.inode_time.or(options.root_time) == Some(Time::Newest) {
            writer.set_mtime("/", newest)?;
        }
        if options.inode_time == Some(Time::Newest) {
            for name in append::new_names(writer)? {
                writer.visit_mut(path_of(&name), |mut entry| {
                    entry.header_mut().mtime = newest;
                    Ok(())
                })?;
            }
        }
        writer.set_time(match options.mkfs_time {
            Some(Time::At(time)) => time,
            Some(Time::Newest) => newest,
            None => self.now,
        });
        Ok(())
    }
}

/// Linux allows `user.` xattrs on files and directories only.
pub fn suits(xattr: &Xattr, file_type: FileType) -> bool {
    matches!(file_type, FileType::File | FileType::Dir) || !xattr.name.starts_with(b"user.")
}
