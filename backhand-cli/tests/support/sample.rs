//! A host tree with every kind of entry and attribute.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt, lchown, symlink};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FileType, Mode, Timespec, Timestamps, XattrFlags};

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Bytes that do not compress, the same for the same seed.
pub fn noise(length: usize, seed: u64) -> Vec<u8> {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let mut next = || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        (state >> 32) as u8
    };
    (0..length).map(|_| next()).collect()
}

/// Bytes that compress well and never repeat a block.
pub fn prose(length: usize) -> Vec<u8> {
    (0..).flat_map(|line| format!("line {line} of the text\n").into_bytes()).take(length).collect()
}

/// Creates `root` and fills it. Devices, other owners and privileged xattrs are there only for root.
pub fn sample_tree(root: &Path) {
    let at = |name: &str| root.join(name);
    for directory in ["bin", "dev", "empty", "etc/deep/er", "many", "sticky"] {
        fs::create_dir_all(at(directory)).unwrap();
    }
    for (name, content) in [
        ("bin/tool", noise(140_000, 1)),
        ("bin/twin", noise(140_000, 1)),
        ("etc/.hidden", b"dot\n".to_vec()),
        ("etc/deep/er/leaf", b"leaf\n".to_vec()),
        ("etc/nothing", Vec::new()),
        ("etc/one-block", prose(128 * 1024)),
        ("etc/passwd", b"root:x:0:0::/root:/bin/sh\n".to_vec()),
        ("etc/with space é", b"odd name\n".to_vec()),
        ("text", prose(1_100_000)),
    ] {
        fs::write(at(name), content).unwrap();
    }
    fs::write(root.join(OsStr::from_bytes(b"latin-\xe9")), b"not UTF-8\n").unwrap();
    // Enough names for the listing to span metadata blocks, which gives it an index.
    for number in 0..300 {
        fs::write(at(&format!("many/{number:03}-{}", "n".repeat(40))), number.to_string()).unwrap();
    }
    let sparse = File::create(at("sparse")).unwrap();
    sparse.write_all_at(b"before the hole", 0).unwrap();
    sparse.write_all_at(b"after the hole", 2 << 20).unwrap();
    sparse.set_len(3 << 20).unwrap();
    fs::hard_link(at("bin/tool"), at("etc/tool-link")).unwrap();
    for (name, target) in [("bin/sh", "tool"), ("config", "etc"), ("dangling", "/no/such/file")] {
        symlink(target, at(name)).unwrap();
    }
    make_node(&at("dev/fifo"), FileType::Fifo, 0);
    make_node(&at("dev/socket"), FileType::Socket, 0);
    set_xattr(&at("etc/passwd"), "user.comment", b"accounts");
    set_xattr(&at("etc/passwd"), "user.long", &noise(600, 2));
    set_xattr(&at("etc"), "user.long", &noise(600, 2));
    set_xattr(&at("text"), "user.empty", b"");
    if is_root() {
        add_privileged(root);
    }
    for (name, mode) in [("bin/twin", 0o6755), ("etc/nothing", 0o400), ("sticky", 0o1777)] {
        fs::set_permissions(at(name), Permissions::from_mode(mode)).unwrap();
    }
    set_times(root, &mut 1_600_000_000);
}

fn add_privileged(root: &Path) {
    let at = |name: &str| root.join(name);
    make_node(&at("dev/null"), FileType::CharacterDevice, rustix::fs::makedev(1, 3));
    make_node(&at("dev/disk"), FileType::BlockDevice, rustix::fs::makedev(259, 70_000));
    for (name, uid, gid) in [("bin/twin", 1000, 100), ("empty", 70_000, 70_001), ("bin/sh", 1, 2)] {
        lchown(at(name), Some(uid), Some(gid)).unwrap();
    }
    let cap_net_raw = [1, 0, 0, 2, 0, 0x20, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    set_xattr(&at("bin/tool"), "security.capability", &cap_net_raw);
    for name in ["dangling", "dev/null", "dev/fifo"] {
        set_xattr(&at(name), "trusted.mark", name.as_bytes());
    }
}

fn make_node(path: &Path, kind: FileType, device: u64) {
    rustix::fs::mknodat(CWD, path, kind, Mode::from_raw_mode(0o640), device).unwrap();
}

fn set_xattr(path: &Path, name: &str, value: &[u8]) {
    rustix::fs::lsetxattr(path, name, value, XattrFlags::empty()).unwrap();
}

/// Gives every inode a time of its own, the same on each run.
fn set_times(path: &Path, clock: &mut i64) {
    if fs::symlink_metadata(path).unwrap().is_dir() {
        let mut children: Vec<_> = fs::read_dir(path).unwrap().map(|e| e.unwrap().path()).collect();
        children.sort();
        children.iter().for_each(|child| set_times(child, clock));
    }
    *clock += 100_003;
    let time = Timespec { tv_sec: *clock, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW).unwrap();
}
