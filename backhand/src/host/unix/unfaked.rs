//! What is really so about an open file, whatever fakeroot or pseudo pretend.

pub(crate) use platform::{has_same_rights, is_mount_point};

#[cfg(target_os = "linux")]
mod platform {
    #![allow(unsafe_code, reason = "makes system calls")]

    use std::fs::File;
    use std::os::fd::AsRawFd;

    use rustix::fs::{Statx, StatxAttributes, StatxFlags};

    fn status(file: &File) -> Option<Statx> {
        let wanted = (StatxFlags::UID | StatxFlags::GID).bits();
        // SAFETY: the struct holds only integers, and has the layout that the kernel writes.
        unsafe {
            let mut found: Statx = std::mem::zeroed();
            let fd = file.as_raw_fd();
            let path = c"".as_ptr();
            let outcome = libc::syscall(
                libc::SYS_statx,
                fd,
                path,
                libc::AT_EMPTY_PATH,
                wanted,
                &raw mut found,
            );
            (outcome == 0).then_some(found)
        }
    }

    /// The length of the names of all xattrs, of which an ACL is one.
    fn xattr_names_len(file: &File) -> libc::c_long {
        let nowhere = std::ptr::null_mut::<u8>();
        // SAFETY: with a size of 0, nothing is written.
        unsafe { libc::syscall(libc::SYS_flistxattr, file.as_raw_fd(), nowhere, 0_usize) }.max(0)
    }

    /// Whether two files have one owner and group, and neither has an ACL that the other lacks.
    pub(crate) fn has_same_rights(one: &File, other: &File) -> bool {
        let rights =
            |file| (status(file).map(|it| (it.stx_uid, it.stx_gid)), xattr_names_len(file));
        rights(one) == rights(other)
    }

    pub(crate) fn is_mount_point(file: &File) -> bool {
        status(file).is_some_and(|it| it.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::fs::File;

    pub(crate) fn has_same_rights(_: &File, _: &File) -> bool {
        true
    }

    pub(crate) fn is_mount_point(_: &File) -> bool {
        false
    }
}
