//! A tree as plain data, to compare an image with.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use backhand::{BackhandError, FileType, Image, NodeHeader, Xattr};

#[derive(Clone, Debug, PartialEq)]
pub struct Inode {
    pub file_type: FileType,
    pub header: NodeHeader,
    pub xattrs: Vec<Xattr>,
    /// A file's content, a link's target or a device's number.
    pub payload: Vec<u8>,
}

impl Inode {
    pub fn new(file_type: FileType, header: NodeHeader, payload: Vec<u8>) -> Self {
        Self { file_type, header, xattrs: Vec::new(), payload }
    }
}

#[derive(Default)]
pub struct Model {
    pub names: BTreeMap<PathBuf, usize>,
    pub inodes: Vec<Inode>,
}

impl Model {
    pub fn empty() -> Self {
        let mut model = Self::default();
        model.add("/".into(), Inode::new(FileType::Dir, NodeHeader::new(0o755, 0, 0, 0), vec![]));
        model
    }

    pub fn of(image: &Image<'_>) -> Result<Self, BackhandError> {
        let mut model = Self::default();
        let mut linked = HashMap::new();
        let mut copier = image.copier(crate::one_thread());
        for entry in image.walk() {
            let entry = entry?;
            let path = entry.path().into_owned();
            let metadata = entry.metadata();
            if metadata.nlink() > 1 {
                let index = *linked.entry(metadata.id()).or_insert(model.inodes.len());
                if index < model.inodes.len() {
                    model.names.insert(path, index);
                    continue;
                }
            }
            let mut payload = metadata.link_target_bytes().unwrap_or_default().to_vec();
            payload.extend(metadata.device().iter().flat_map(|it| u32::from(*it).to_le_bytes()));
            if metadata.is_file() {
                copier.copy(metadata, &path, &mut payload)?;
            }
            let inode = Inode::new(metadata.file_type(), metadata.header(), payload);
            model.add(path, Inode { xattrs: image.xattrs_of(metadata)?, ..inode });
        }
        Ok(model)
    }

    pub fn add(&mut self, path: PathBuf, inode: Inode) {
        self.names.insert(path, self.inodes.len());
        self.inodes.push(inode);
    }

    /// Each path with the first name of its inode, and the inode as version `major` stores it.
    fn canonical(&self, major: u16) -> impl Iterator<Item = (&PathBuf, &PathBuf, Inode)> {
        let mut first_names = HashMap::new();
        self.names.iter().map(move |(path, &index)| {
            let mut inode = self.inodes[index].clone();
            inode.xattrs.sort();
            if major < 3 && !matches!(inode.file_type, FileType::File | FileType::Dir) {
                inode.header.mtime = 0;
            }
            (path, *first_names.entry(index).or_insert(path), inode)
        })
    }

    pub fn assert_is_tree_of(&self, image: &Image<'_>) {
        let found = Self::of(image).expect("what was written must read back");
        assert!(found.names.keys().eq(self.names.keys()), "{:?}\n{:?}", found.names, self.names);
        let major = image.superblock().version_major;
        for (found, expected) in found.canonical(major).zip(self.canonical(major)) {
            assert_eq!(found, expected);
            let looked_up = image.symlink_metadata(found.0).expect("a lookup must find each name");
            assert_eq!(looked_up.file_type(), found.2.file_type);
        }
    }
}
