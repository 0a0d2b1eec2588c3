//! Faults that need root to arrange.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{
    LoopDevice, Mount, NOBODY, assert_same_tree, describe, noise, ours, sample_tree, scratch,
};

#[test]
fn what_cannot_be_read_is_an_error_unless_excluded() {
    let work = scratch();
    let at = |name: &str| work.path().join(name);
    fs::create_dir_all(at("source/closed")).unwrap();
    for (name, content) in
        [("source/secret", "x"), ("source/secret-and-empty", ""), ("source/open", "y")]
    {
        fs::write(at(name), content).unwrap();
    }
    let closed = ["closed", "secret", "secret-and-empty"];
    for name in closed {
        fs::set_permissions(at("source").join(name), Permissions::from_mode(0o700)).unwrap();
    }
    let pack = || ours("mksquashfs").user(NOBODY).current_dir(work.path()).words("source image -e");
    for name in closed {
        let others = closed.iter().filter(|other| **other != name);
        pack().args(others).exits(1).says(&format!("source/{name}: Permission denied"));
        assert!(!at("image").exists());
    }
    pack().args(closed).succeeds();
    fs::set_permissions(at("image"), Permissions::from_mode(0o444)).unwrap();
    pack().args(closed).exits(1).says("image: Permission denied");
}

#[test]
fn a_full_disk_leaves_the_earlier_image_and_nothing_else() {
    let work = scratch();
    let disk = Mount::tmpfs(64 << 10);
    let image = disk.path().join("image");
    ours("mksquashfs").arg(work.path()).arg(&image).succeeds();
    let before = fs::read(&image).unwrap();
    fs::write(work.path().join("large"), noise(200_000, 1)).unwrap();
    for options in ["-noappend", ""] {
        let outcome = ours("mksquashfs").arg(work.path()).arg(&image).words(options).exits(1);
        outcome.says("/image: No space left");
        assert!(fs::read(&image).unwrap() == before);
        assert_eq!(fs::read_dir(disk.path()).unwrap().count(), 1);
    }
}

#[test]
fn an_acl_is_reported_and_the_rest_is_kept() {
    let work = scratch();
    let source = Mount::tmpfs(1 << 20);
    // The owner, user 1, the group, the mask and the others may read.
    let entry = |tag: u8| [tag, 0, 4, 0, 1, 0, 0, 0];
    let acl = [&[2, 0, 0, 0][..], &[1, 2, 4, 0x10, 0x20].map(entry).concat()].concat();
    let file = File::create(source.path().join("shared")).unwrap();
    rustix::fs::fsetxattr(file, "system.posix_acl_access", &acl, rustix::fs::XattrFlags::empty())
        .unwrap();
    let outcome = ours("mksquashfs").arg(source.path()).arg(work.path().join("image")).succeeds();
    outcome.says("/shared: SquashFS cannot hold the xattr system.posix_acl_access");
}

#[test]
fn a_block_device_is_written_directly() {
    let work = scratch();
    let at = |name: &str| work.path().join(name);
    sample_tree(&at("source"));
    fs::write(at("extra"), "more").unwrap();
    fs::write(at("large"), noise(3 << 20, 1)).unwrap();
    File::create(at("disk")).unwrap().set_len(2 << 20).unwrap();
    let device = LoopDevice::attach(&at("disk"));
    let pack = |source: &str| ours("mksquashfs").arg(at(source)).arg(device.path());

    pack("source").exits(1).says("-noappend");
    pack("large").arg("-noappend").exits(1).says("No space left");
    pack("source").arg("-noappend").succeeds();
    pack("large").exits(1).says("too small");
    pack("extra").words("-root-becomes old").succeeds();
    let mount = Mount::image(device.path());
    assert_same_tree(&describe(&at("source")), &describe(&mount.path().join("old")));
    assert_eq!(fs::read(mount.path().join("extra")).unwrap(), b"more");
}
