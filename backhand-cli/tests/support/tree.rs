//! Describes a host tree so that two can be compared.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, lgetxattr, llistxattr, major, minor};
use sha2::{Digest, Sha256};

/// Entries by relative path, with `.` for the root and odd bytes as `\xNN`, as in a manifest.
pub type Tree = BTreeMap<String, Entry>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// One of `fdlbcps`.
    pub kind: char,
    /// 0 for a symlink.
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    pub mtime: i64,
    /// A file's SHA-256, a link's target, a device's `major,minor`, or `-`.
    pub detail: String,
    pub xattrs: BTreeMap<String, Vec<u8>>,
    /// The first path of the same inode, if this is a later one.
    pub hard_link_to: Option<String>,
}

pub fn describe(root: &Path) -> Tree {
    let mut found = BTreeMap::new();
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let metadata = fs::symlink_metadata(&path).unwrap();
        if metadata.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        }
        let relative = escape(path.strip_prefix(root).unwrap().as_os_str().as_bytes());
        found.insert(if relative.is_empty() { ".".into() } else { relative }, (path, metadata));
    }
    let mut first_names = HashMap::new();
    let entries = found.into_iter().map(|(name, (path, metadata))| {
        let first: &String = first_names.entry(metadata.ino()).or_insert_with(|| name.clone());
        let hard_link_to = (*first != name).then(|| first.clone());
        (name, Entry { hard_link_to, ..entry(&path, &metadata) })
    });
    entries.collect()
}

fn entry(path: &Path, metadata: &fs::Metadata) -> Entry {
    let device = format!("{},{}", major(metadata.rdev()), minor(metadata.rdev()));
    let (kind, detail) = match FileType::from_raw_mode(metadata.mode()) {
        FileType::RegularFile => ('f', sha256(&content(path, metadata))),
        FileType::Symlink => ('l', escape(fs::read_link(path).unwrap().as_os_str().as_bytes())),
        FileType::BlockDevice => ('b', device),
        FileType::CharacterDevice => ('c', device),
        FileType::Directory => ('d', "-".into()),
        FileType::Fifo => ('p', "-".into()),
        _ => ('s', "-".into()),
    };
    Entry {
        kind,
        mode: if kind == 'l' { 0 } else { metadata.mode() & 0o7777 },
        uid: metadata.uid(),
        gid: metadata.gid(),
        mtime: metadata.mtime(),
        detail,
        xattrs: xattrs(path),
        hard_link_to: None,
    }
}

/// Reads even a file whose mode forbids it to its owner.
fn content(path: &Path, metadata: &fs::Metadata) -> Vec<u8> {
    fs::read(path).unwrap_or_else(|_| {
        fs::set_permissions(path, fs::Permissions::from_mode(0o400)).unwrap();
        let content = fs::read(path).unwrap();
        fs::set_permissions(path, metadata.permissions()).unwrap();
        content
    })
}

fn xattrs(path: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut names = vec![0; 65536];
    // A mounted image without an xattr table answers "not supported".
    let length = llistxattr(path, &mut names[..]).unwrap_or(0);
    let names = names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty());
    let read = |name: &[u8]| {
        let mut value = vec![0; 65536];
        let length = lgetxattr(path, name, &mut value[..]).unwrap();
        (escape(name), value[..length].to_vec())
    };
    names.filter(|name| name != b"security.selinux").map(read).collect()
}

pub(super) fn sha256(content: &[u8]) -> String {
    Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn escape(bytes: &[u8]) -> String {
    let spell = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    bytes.iter().map(spell).collect()
}

/// The manifest beside an image. It has no xattrs or hard links, and 0 for what is not stored.
pub fn read_manifest(image: &Path) -> Tree {
    let path = PathBuf::from(format!("{}.manifest", image.display()));
    let row = |line: &str| {
        let fields: Vec<&str> = line.split('\t').collect();
        let entry = Entry {
            kind: fields[1].parse().unwrap(),
            mode: if fields[1] == "l" { 0 } else { u32::from_str_radix(fields[2], 8).unwrap() },
            uid: fields[3].parse().unwrap_or(0),
            gid: fields[4].parse().unwrap_or(0),
            mtime: fields[5].parse().unwrap_or(0),
            detail: fields[6].into(),
            ..Entry::default()
        };
        (fields[0].to_owned(), entry)
    };
    fs::read_to_string(path).unwrap().lines().map(row).collect()
}

/// What a manifest says of an entry of `tree`, which has 0 where a version stores no value.
pub fn as_in(manifest: &Tree, mut tree: Tree) -> Tree {
    for (name, entry) in &mut tree {
        let is_unknown = manifest.get(name).is_some_and(|it| it.mtime == 0);
        let mtime = if is_unknown { 0 } else { entry.mtime };
        *entry = Entry { mtime, xattrs: [].into(), hard_link_to: None, ..entry.clone() };
    }
    tree
}

/// Fails with the first few entries that differ.
#[track_caller]
pub fn assert_same_tree(wanted: &Tree, found: &Tree) {
    let paths = wanted.keys().chain(found.keys().filter(|path| !wanted.contains_key(*path)));
    let differences: Vec<String> = paths
        .filter(|path| wanted.get(*path) != found.get(*path))
        .map(|path| {
            format!("{path}\n  wanted {:?}\n  found  {:?}", wanted.get(path), found.get(path))
        })
        .collect();
    let shown = differences[..differences.len().min(5)].join("\n");
    assert!(differences.is_empty(), "{} entries differ:\n{shown}", differences.len());
}
