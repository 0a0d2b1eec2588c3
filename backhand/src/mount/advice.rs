//! What to do when the system refuses a mount.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use fuser::{Config, MountOption, SessionACL};

use crate::escape::escape;

const DEVICE: &str = "/dev/fuse";
const WITHOUT_FUSE: &str = "unsquashfs, and backhand's ls and grep, need no FUSE";

/// Fails unless `directory` is one, and not what is left of a mount whose server has gone.
pub(super) fn check_mount_point(directory: &Path) -> io::Result<()> {
    // Unlike `stat`, this cannot be answered from the kernel's cache.
    match rustix::fs::statfs(directory) {
        Err(rustix::io::Errno::NOTCONN) => Err(io::Error::new(
            ErrorKind::NotConnected,
            "a mount whose program has ended is still there; remove it with 'fusermount3 -u' or 'umount'",
        )),
        _ if fs::metadata(directory)?.is_dir() => Ok(()),
        _ => Err(ErrorKind::NotADirectory.into()),
    }
}

/// `error`, with its likely cause and the way out.
pub(super) fn explain(error: io::Error, config: &Config) -> io::Error {
    let admits_others = config.acl != SessionACL::Owner;
    let unmounts_at_exit = config.mount_options.contains(&MountOption::AutoUnmount);
    let said = escape(error.to_string().trim().replace('\n', "; ").as_bytes());
    let message = match File::options().read(true).write(true).open(DEVICE).map_err(|it| it.kind())
    {
        Err(ErrorKind::PermissionDenied) => format!(
            "this user may not open {DEVICE}. Have root run 'chmod 666 {DEVICE}', or start the \
             container with '--device {DEVICE}'; {WITHOUT_FUSE}"
        ),
        Err(_) => format!(
            "there is no working {DEVICE}. Load the driver with 'modprobe fuse', or start the \
             container with '--device {DEVICE} --cap-add SYS_ADMIN'; {WITHOUT_FUSE}"
        ),
        Ok(_) if error.kind() == ErrorKind::NotFound => format!(
            "this takes fusermount3, from the package fuse3, or root with CAP_SYS_ADMIN; {WITHOUT_FUSE}"
        ),
        Ok(_) if unmounts_at_exit && error.kind() == ErrorKind::InvalidInput => {
 "for an ordinary user, auto_unmount takes fusermount3 3.15 or later, or else allow_root or allow_other".into()
}
Ok(_) if admits_others && error.kind() == ErrorKind::PermissionDenied => {
            "to let other users in, have root add the line 'user_allow_other' to /etc/fuse.conf"
                .into()
        }
        Ok(_) => format!(
            "{said}. An ordinary user must be able to write to the directory, and a container needs \
             '--cap-add SYS_ADMIN'; {WITHOUT_FUSE}"
        ),
    };
    io::Error::new(error.kind(), message)
}
