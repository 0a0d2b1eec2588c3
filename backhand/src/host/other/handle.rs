//! Setting the attributes of an entry that has been made. Of those in an image, only the time exists here.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use super::directory::Directory;
use super::files::set_directory_time;
use crate::host::entry::OwnerAndMode;
use crate::model::Xattr;

#[derive(Clone, Copy)]
pub(crate) enum EntryHandle<'t> {
    File(&'t File),
    Directory(&'t Directory),
    Named(&'t Directory, &'t [u8]),
}

impl<'t> EntryHandle<'t> {
    pub fn of_file(file: &'t File) -> Self {
        Self::File(file)
    }

    pub fn of_directory(directory: &'t Directory) -> Self {
        Self::Directory(directory)
    }

    pub fn named(parent: &'t Directory, name: &'t [u8]) -> Self {
        Self::Named(parent, name)
    }

    pub fn owner_and_mode(self) -> Option<OwnerAndMode> {
        None
    }

    pub fn chown(self, _: u32, _: u32) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    /// No entry can keep its mode, so none is reported. "Read-only" would only hinder removing it.
    pub fn chmod(self, _: u16) -> io::Result<()> {
        Ok(())
    }

    pub fn set_time(self, seconds: u32) -> io::Result<()> {
        let time = UNIX_EPOCH + Duration::from_secs(seconds.into());
        match self {
            Self::File(file) => file.set_modified(time),
            Self::Directory(directory) => set_directory_time(&directory.path, time),
            Self::Named(parent, name) => set_directory_time(&parent.join(name)?, time),
        }
    }

    pub fn set_xattr(self, _: &Xattr, _: &dyn Fn() -> PathBuf) -> io::Result<()> {
        Err(io::Error::new(ErrorKind::Unsupported, "this system has no xattrs"))
    }
}
