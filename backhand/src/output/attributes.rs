//! What a new file takes over from the one that it replaces.

use std::fs::File;
use std::io;

use crate::source::FileStatus;

/// Gives `new` the owner, mode, ACL and other xattrs of `old`. After an error, `new` would not give
/// the same people the same rights, and so must not take its place.
#[cfg(unix)]
pub(super) fn pass_on(old: &File, new: &File) -> io::Result<()> {
    use crate::sys::XattrOwner;
    use std::os::fd::AsFd;
    use std::os::unix::fs::fchown;

    const ACL: &[u8] = b"system.posix_acl_access";
    /// These vouch for the old content.
    const STALE: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];

    let (uid, gid) = FileStatus::of(old)?.owner;
    if (uid, gid) != FileStatus::of(new)?.owner {
        fchown(new, Some(uid), Some(gid))?;
    }
    let xattrs = XattrOwner::Open(old.as_fd()).read()?;
    let owner = XattrOwner::Open(new.as_fd());
    // The directory's default ACL, or a security module, may have given it some already.
    let inherited = owner.read()?;
    if inherited.iter().any(|it| it.name == ACL) && xattrs.iter().all(|it| it.name != ACL) {
        owner.remove(ACL)?;
    }
    let is_needed = |it: &&crate::Xattr| !STALE.contains(&&it.name[..]) && !inherited.contains(it);
    xattrs.iter().filter(is_needed).try_for_each(|xattr| owner.set(xattr))?;
    // Under fakeroot, all of that has only seemed to work.
    if crate::sys::is_interposed() && !crate::sys::has_same_rights(old, new) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    pass_on_mode(old, new)
}

#[cfg(not(unix))]
pub(super) fn pass_on(old: &File, new: &File) -> io::Result<()> {
    pass_on_mode(old, new)
}

#[cfg(unix)]
pub(super) fn pass_on_mode(old: &File, new: &File) -> io::Result<()> {
    set_mode(new, FileStatus::of(old)?.mode)
}

#[cfg(not(unix))]
pub(super) fn pass_on_mode(old: &File, new: &File) -> io::Result<()> {
    new.set_permissions(old.metadata()?.permissions())
}

/// Adds those of the execute `bits` whose class may read the file.
pub(super) fn allow_executing(file: &File, bits: u32) {
    // FAT has no modes, and the mode of another user's file is not ours to set.
    let _ = FileStatus::of(file).and_then(|it| set_mode(file, it.mode | bits & it.mode >> 2));
}

fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    if FileStatus::of(file)?.mode != mode {
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))?;
    }
    Ok(())
}
