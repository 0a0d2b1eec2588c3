//! Reading and setting the extended attributes of a file of the host.

use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;

use crate::model::Xattr;

/// A file whose xattrs are wanted. Links and devices cannot be opened for that, and the calls have no
/// form that is relative to a directory handle, so those need a path.
#[derive(Clone, Copy)]
pub(crate) enum XattrOwner<'a> {
    Open(BorrowedFd<'a>),
    /// A link at its end is not followed.
    Path(&'a Path),
}

#[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple"))]
impl XattrOwner<'_> {
    /// Linux rejects a list of names, or a value, over 64 KiB (`XATTR_SIZE_MAX`).
    const MAX_LEN: usize = 1 << 16;

    /// All that the user may see; none where the filesystem has no xattrs.
    pub fn read(self) -> io::Result<Vec<Xattr>> {
        use rustix::fs::{fgetxattr, flistxattr, lgetxattr, llistxattr};
        use rustix::io::Errno;

        let names = Self::fetch(|buffer| match self {
            Self::Open(file) => flistxattr(file, buffer),
            Self::Path(path) => llistxattr(path, buffer),
        });
        let names = match names {
            Err(Errno::NOTSUP | Errno::NOSYS) => return Ok(Vec::new()),
            other => other?,
        };
        let read = |name: &[u8]| {
            let value = Self::fetch(|buffer| match self {
                Self::Open(file) => fgetxattr(file, name, buffer),
                Self::Path(path) => lgetxattr(path, name, buffer),
            });
            match value {
                // pseudo lists an xattr with an empty value, and then denies having it.
                Err(Errno::NODATA) if super::interposed::is_interposed() => {
                    Ok(Xattr::new(name, []))
                }
                other => Ok(Xattr::new(name, other?)),
            }
        };
        names.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(read).collect()
    }

    /// Offers a small buffer first, because the kernel allocates as much as it is offered.
    fn fetch(call: impl Fn(&mut [u8]) -> rustix::io::Result<usize>) -> rustix::io::Result<Vec<u8>> {
        let mut short = [0; 256];
        match call(&mut short) {
            Ok(len) if len <= short.len() => Ok(short[..len].to_vec()),
            // pseudo answers with the length that it would need.
            Ok(_) | Err(rustix::io::Errno::RANGE) => {
                let mut long = vec![0; Self::MAX_LEN];
                let len = call(&mut long)?;
                long.truncate(len);
                long.shrink_to_fit();
                Ok(long)
            }
            Err(errno) => Err(errno),
        }
    }

    pub fn set(self, Xattr { name, value }: &Xattr) -> io::Result<()> {
        let flags = rustix::fs::XattrFlags::empty();
        Ok(match self {
            Self::Open(file) => rustix::fs::fsetxattr(file, &name[..], value, flags),
            Self::Path(path) => rustix::fs::lsetxattr(path, &name[..], value, flags),
        }?)
    }

    pub fn remove(self, name: &[u8]) -> io::Result<()> {
        Ok(match self {
            Self::Open(file) => rustix::fs::fremovexattr(file, name),
            Self::Path(path) => rustix::fs::lremovexattr(path, name),
        }?)
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple")))]
impl XattrOwner<'_> {
    pub fn read(self) -> io::Result<Vec<Xattr>> {
        Ok(Vec::new())
    }

    pub fn set(self, _: &Xattr) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn remove(self, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
