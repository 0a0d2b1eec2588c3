//! The options for modes, owners, times and xattrs, as they bear on one entry.

use std::collections::HashSet;
use std::sync::Mutex;

use super::append;
use super::options::{BuildOptions, BuildTime};
use crate::error::{BackhandError, Result};
use crate::facade::FilesystemWriter;
use crate::model::name::path_of;
use crate::model::{FileType, NodeHeader, Xattr};
use crate::sync::lock;
use crate::text::{ModeChange, Time};
use crate::tree::ImportOptions;

pub(super) struct AttributeRules<'o> {
    pub options: &'o BuildOptions,
    pub takes_xattrs: bool,
    /// The time of entries that have none of their own.
    now: u32,
    /// Whether some time is that of the newest entry, and so known only at the end.
    wants_newest: bool,
    /// The paths that have no time of their own and wait for that one.
    undated: Mutex<HashSet<Vec<u8>>>,
}

/// Where an entry's attributes come from.
#[derive(Clone, Copy)]
pub(super) struct HeaderOrigin {
    /// Whether a pseudo definition gives them, and not the source.
    pub is_pseudo: bool,
    /// Whether the time in the header means anything.
    pub has_time: bool,
}

impl<'o> AttributeRules<'o> {
    pub fn new(options: &'o BuildOptions, image_takes_xattrs: bool) -> Self {
        let times = [options.mkfs_time, options.inode_time, options.root_time];
        Self {
            options,
            takes_xattrs: image_takes_xattrs && !options.xattrs.none,
            now: options.epoch.unwrap_or_else(|| Time::Now.resolve().unwrap_or(u32::MAX)),
            wants_newest: times.contains(&Some(BuildTime::Newest)),
            undated: Mutex::default(),
        }
    }

    /// BuildOptions that apply these rules to all that is imported.
    pub fn import_options(&self) -> ImportOptions<'_> {
        let options = self.options;
        let mut import = ImportOptions::new()
            .xattrs(self.takes_xattrs)
            .hard_links(!options.no_hard_links)
            .adjust(move |entry, header, xattrs| {
                let file_type = entry.file_type().unwrap_or(FileType::File);
                xattrs.retain(|xattr| options.xattrs.keeps(&xattr.name));
                xattrs.extend(self.added_xattrs(file_type));
                let origin = HeaderOrigin { is_pseudo: false, has_time: !entry.is_implied() };
                self.apply(entry.path_bytes(), file_type, header, origin)
            });
        // The import must know of these too, or it would refuse a value that they replace.
        if let Some(BuildTime::At(time)) = options.inode_time {
            import = import.mtime(time);
        }
        if let Some((uid, gid)) = options.forced.uid.zip(options.forced.gid) {
            import = import.owner(uid, gid);
        }
        options.epoch.into_iter().fold(import, ImportOptions::latest_mtime)
    }

    /// The attributes of a directory that neither the source nor a definition describes.
    pub fn default_directory(&self, usual_mode: u16) -> NodeHeader {
        let (uid, gid) = crate::host::process::real_user();
        let implied = &self.options.implied;
        NodeHeader::new(usual_mode, implied.uid.unwrap_or(uid), implied.gid.unwrap_or(gid), 0)
    }

    pub fn added_xattrs(&self, file_type: FileType) -> impl Iterator<Item = Xattr> {
        self.options.added_xattrs.iter().filter(move |xattr| suits(xattr, file_type)).cloned()
    }

    /// Applies the options to the header of the entry at the absolute `path`.
    pub fn apply(
        &self,
        path: &[u8],
        file_type: FileType,
        header: &mut NodeHeader,
        origin: HeaderOrigin,
    ) -> Result<()> {
        let options = self.options;
        let is_dir = file_type == FileType::Dir;
        let mut change = |mode: &Option<ModeChange>, uid: Option<u32>, gid: Option<u32>| {
            if let Some(mode) = mode {
                header.permissions = mode.apply(header.permissions, is_dir);
            }
            (header.uid, header.gid) = (uid.unwrap_or(header.uid), gid.unwrap_or(header.gid));
        };
        if path == b"/" {
            change(&options.root.mode, options.root.uid, options.root.gid);
        }
        if !(origin.is_pseudo && options.pseudo_override) {
            let mode = if is_dir { &options.forced_dir_mode } else { &options.forced.mode };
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

    /// A time that waits for the newest entry is 0 meanwhile, so that it is not the newest itself.
    fn time_of(&self, path: &[u8], is_dir: bool, own: Option<u32>) -> u32 {
        let options = self.options;
        let time = match options.inode_time.or(options.root_time.filter(|_| path == b"/")) {
            Some(BuildTime::At(time)) => Some(time),
            _ => own,
        };
        match time {
            None if !self.wants_newest => return self.now,
            None => drop(lock(&self.undated).insert(path.to_vec())),
            // An archive may list a directory after its first members.
            Some(_) if self.wants_newest && is_dir => drop(lock(&self.undated).remove(path)),
            Some(_) => {}
        }
        time.unwrap_or(0).min(options.epoch.unwrap_or(u32::MAX))
    }

    /// Sets the creation time, and the times that had to wait for the newest entry.
    pub fn settle_times(&self, writer: &mut FilesystemWriter<'_>) -> Result<()> {
        let options = self.options;
        let mut newest = 0;
        if self.wants_newest {
            writer.visit("/", |_, entry| newest = newest.max(entry.header().mtime))?;
        }
        for path in lock(&self.undated).drain() {
            // A later member of an archive may have replaced a directory above it.
            if let Ok(mut entry) = writer.entry_mut(path_of(&path)) {
                entry.header_mut().mtime = newest;
            }
        }
        if options.inode_time.or(options.root_time) == Some(BuildTime::Newest) {
            writer.set_mtime("/", newest)?;
        }
        if options.inode_time == Some(BuildTime::Newest) {
            for name in append::root_names(writer)? {
                writer.visit_mut(path_of(&name), |mut entry| {
                    entry.header_mut().mtime = newest;
                    Ok(())
                })?;
            }
        }
        writer.set_time(match options.mkfs_time {
            Some(BuildTime::At(time)) => time,
            Some(BuildTime::Newest) => newest,
            None => self.now,
        });
        Ok(())
    }
}

/// Linux allows `user.` xattrs on files and directories only.
pub(super) fn suits(xattr: &Xattr, file_type: FileType) -> bool {
    matches!(file_type, FileType::File | FileType::Dir) || !xattr.name.starts_with(b"user.")
}
