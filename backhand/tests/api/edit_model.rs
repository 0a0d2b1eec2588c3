//! Random sequences of edits agree with a model that is a map of paths and a list of inodes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use backhand::compression::Compressor;
use backhand::{Device, Editor, FileType, NodeHeader, SpecialFile, Xattr};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

#[derive(Debug, Clone)]
enum Step {
    Put(PathBuf, Content),
    Sync(PathBuf, BTreeMap<&'static str, Content>),
    Remove(PathBuf),
    Rename(PathBuf, PathBuf),
    MakeDirectory(PathBuf),
    Symlink(PathBuf),
    Link(PathBuf, PathBuf),
    Device(PathBuf),
    SetHeader(PathBuf, NodeHeader),
    SetXattr(PathBuf, &'static str, u8),
    RemoveXattr(PathBuf, &'static str),
    BlockSize(u32),
    /// Writes the image and goes on from there, so that content is stored and shares fragments.
    Reopen,
}

/// A seed and a length; few of each make equal files likely.
#[derive(Debug, Clone, Copy)]
struct Content(u64, usize);

impl Content {
    fn bytes(self) -> Vec<u8> {
        match self.0 {
            0 => [vec![0; self.1], text(0, self.1 % 100)].concat(),
            1 => noise(1, self.1),
            seed => text(seed, self.1),
        }
    }
}

fn step() -> impl Strategy<Value = Step> {
    let name = || select(vec!["a", "b", "c"]);
    let path = || {
        let names = prop_oneof![3 => vec(name(), 1), 3 => vec(name(), 2), 1 => vec(name(), 3)];
        names.prop_map(|names| Path::new("/").join(names.join("/")))
    };
    let content = || (0..3u64, select(vec![0, 900, 4096, 9000])).prop_map(|it| Content(it.0, it.1));
    let xattr = || select(vec!["user.one", "security.two"]);
    let header = (0..0o10000u16, 0..3u32, 0..3u32, any::<u32>());
    prop_oneof![
        5 => (path(), content()).prop_map(|it| Step::Put(it.0, it.1)),
        3 => (path(), btree_map(name(), content(), 0..4)).prop_map(|it| Step::Sync(it.0, it.1)),
        2 => path().prop_map(Step::Remove),
        3 => (path(), path()).prop_map(|it| Step::Rename(it.0, it.1)),
        1 => path().prop_map(Step::MakeDirectory),
        1 => path().prop_map(Step::Symlink),
        5 => (path(), path()).prop_map(|it| Step::Link(it.0, it.1)),
        1 => path().prop_map(Step::Device),
        2 => (path(), header).prop_map(|(path, it)| {
            Step::SetHeader(path, NodeHeader::new(it.0, it.1, it.2, it.3))
        }),
        2 => (path(), xattr(), 0..2u8).prop_map(|it| Step::SetXattr(it.0, it.1, it.2)),
        1 => (path(), xattr()).prop_map(|it| Step::RemoveXattr(it.0, it.1)),
        1 => select(vec![4096, 4096, 8192]).prop_map(Step::BlockSize),
        4 => Just(Step::Reopen),
    ]
}

struct Model {
    names: BTreeMap<PathBuf, usize>,
    inodes: Vec<Described>,
    now: u32,
}

impl Model {
    fn inode(&mut self, path: &Path) -> Option<&mut Described> {
        Some(&mut self.inodes[*self.names.get(path)?])
    }

    fn is(&self, path: &Path, file_type: FileType) -> bool {
        self.names.get(path).is_some_and(|inode| self.inodes[*inode].file_type == file_type)
    }

    fn below(&self, path: &Path) -> Vec<PathBuf> {
        self.names.keys().filter(|name| name.starts_with(path)).cloned().collect()
    }

    fn name(&mut self, path: &Path, inode: usize) -> Option<()> {
        self.make_directories(path.parent()?)?;
        (!self.names.contains_key(path)).then(|| _ = self.names.insert(path.to_owned(), inode))
    }

    fn create(
        &mut self,
        path: &Path,
        file_type: FileType,
        mode: u16,
        payload: &[u8],
    ) -> Option<()> {
        let header = NodeHeader::new(mode, 0, 0, self.now);
        let payload = payload.to_vec();
        self.inodes.push(Described { file_type, header, payload, ..self.inodes[0].clone() });
        self.name(path, self.inodes.len() - 1)
    }

    fn make_directories(&mut self, path: &Path) -> Option<()> {
        if self.is(path, FileType::Dir) {
            return Some(());
        }
        self.make_directories(path.parent()?)?;
        self.create(path, FileType::Dir, 0o755, b"")
    }

    fn remove(&mut self, path: &Path) -> Option<()> {
        self.names.get(path)?;
        self.names.retain(|name, _| !name.starts_with(path));
        Some(())
    }

    fn put(&mut self, path: &Path, payload: Vec<u8>) -> Option<()> {
        if !self.is(path, FileType::File) {
            self.make_directories(path.parent()?)?;
            return self.create(path, FileType::File, 0o640, &payload);
        }
        let now = self.now;
        let file = self.inode(path)?;
        if file.payload != payload {
            (file.payload, file.header.mtime) = (payload, now);
        }
        Some(())
    }

    /// Names of one inode part when they are to have different content.
    fn sync(&mut self, path: &Path, files: &BTreeMap<&str, Content>) -> Option<()> {
        self.make_directories(path)?;
        let files: BTreeMap<_, _> =
            files.iter().map(|it| (path.join(it.0), it.1.bytes())).collect();
        for name in self.below(path).iter().skip(1) {
            if !files.contains_key(name) || !self.is(name, FileType::File) {
                self.remove(name);
            }
        }
        let before = self.inodes.clone();
        let is_same = |(name, payload): &(&PathBuf, &Vec<u8>)| {
            self.names.get(*name).is_some_and(|inode| before[*inode].payload == **payload)
        };
        let mut settled: HashSet<_> =
            files.iter().filter(is_same).map(|it| self.names[it.0]).collect();
        for (name, payload) in files {
            if let Some(&inode) = self.names.get(&name)
                && before[inode].payload != payload
                && !settled.insert(inode)
            {
                self.inodes.push(before[inode].clone());
                self.names.insert(name.clone(), self.inodes.len() - 1);
            }
            self.put(&name, payload)?;
            let mode = &mut self.inode(&name)?.header.permissions;
            *mode = if *mode & 0o777 == 0o640 { *mode } else { 0o640 };
        }
        Some(())
    }

    fn rename(&mut self, from: &Path, to: &Path) -> Option<()> {
        self.names.get(from)?;
        if from == to {
            return Some(());
        }
        let is_in_the_way = self.names.contains_key(to)
            && (self.is(from, FileType::Dir) != self.is(to, FileType::Dir)
                || self.below(to).len() > 1);
        if to.starts_with(from) || is_in_the_way {
            return None;
        }
        self.make_directories(to.parent()?)?;
        for name in self.below(from) {
            let inode = self.names.remove(&name)?;
            self.names.insert(to.iter().chain(name.strip_prefix(from).ok()?).collect(), inode);
        }
        Some(())
    }

    /// `None` is a refusal.
    fn apply(&mut self, step: &Step) -> Option<()> {
        match step {
            Step::Put(path, content) => self.put(path, content.bytes()),
            Step::Sync(path, files) => self.sync(path, files),
            Step::Remove(path) => self.remove(path),
            Step::Rename(from, to) => self.rename(from, to),
            Step::MakeDirectory(path) => self.make_directories(path),
            Step::Symlink(path) => self.create(path, FileType::Symlink, 0o777, b"nowhere"),
            Step::Link(existing, _) if self.is(existing, FileType::Dir) => None,
            Step::Link(existing, path) => self.name(path, *self.names.get(existing)?),
            Step::Device(path) => self.create(path, FileType::CharDevice, 0o600, &[3, 1, 0, 0]),
            Step::SetHeader(path, header) => self.inode(path).map(|it| it.header = *header),
            Step::SetXattr(path, name, value) => self.inode(path).map(|inode| {
                inode.xattrs.retain(|xattr| xattr.name != name.as_bytes());
                inode.xattrs.push(Xattr::new(*name, [*value]));
                inode.xattrs.sort();
            }),
            Step::RemoveXattr(path, name) => {
                let xattrs = &mut self.inode(path)?.xattrs;
                xattrs.extract_if(.., |xattr| xattr.name == name.as_bytes()).next().map(drop)
            }
            Step::BlockSize(_) | Step::Reopen => Some(()),
        }
    }

    fn describe(&self) -> Description {
        let mut first_names = HashMap::new();
        let entries = self.names.iter().map(|(path, inode)| {
            let first_name = first_names.entry(inode).or_insert(path).to_path_buf();
            (path.clone(), Described { first_name, ..self.inodes[*inode].clone() })
        });
        entries.collect()
    }
}

fn apply(
    editor: &mut Editor<'static>,
    step: &Step,
    host: &Path,
) -> Result<(), backhand::BackhandError> {
    let file = |name: &str, content: &Content| {
        fs::write(host.join(name), content.bytes()).unwrap();
        fs::set_permissions(host.join(name), fs::Permissions::from_mode(0o640)).unwrap();
        host.join(name)
    };
    fs::create_dir(host).unwrap();
    fs::set_permissions(host, fs::Permissions::from_mode(0o755)).unwrap();
    match step {
        Step::Put(path, content) => editor.put(file("file", content), path),
        Step::Sync(path, files) => {
            files.iter().for_each(|(name, content)| drop(file(name, content)));
            editor.sync(host, path)
        }
        Step::Remove(path) => editor.remove(path),
        Step::Rename(from, to) => editor.rename(from, to),
        Step::MakeDirectory(path) => editor.create_dir_all(path),
        Step::Symlink(path) => editor.symlink("nowhere", path),
        Step::Link(existing, path) => editor.hard_link(existing, path),
        Step::Device(path) => {
            editor.make_node(path, SpecialFile::CharacterDevice(Device::new(1, 3)?))
        }
        Step::SetHeader(path, header) => editor.change_header(path, |old| *old = *header),
        Step::SetXattr(path, name, value) => editor.set_xattr(path, Xattr::new(*name, [*value])),
        Step::RemoveXattr(path, name) => editor.remove_xattr(path, name),
        Step::BlockSize(size) => {
            editor.writer_mut().set_block_size(*size);
            Ok(())
        }
        Step::Reopen => Editor::new(&image_of(editor.writer_mut())).map(|new| *editor = new),
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 100,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        max_shrink_iters: 500,
        ..Config::default()
    })]

    #[test]
    fn random_edits_agree_with_the_model(steps in vec(step(), 1..60), tail_ends: bool) {
        let host = tempfile::tempdir().unwrap();
        let mut writer = writer_with(Compressor::Lz4, 4096);
        writer.layout_mut().tail_ends = tail_ends;
        let empty = image_of(&mut writer);
        let inodes = describe(&empty).into_values().collect();
        let mut model = Model { names: [("/".into(), 0)].into(), inodes, now: 0 };
        let mut editor = Editor::new(&empty).unwrap();
        for step in &steps {
            model.now += 1;
            editor.set_new_time(model.now);
            let outcome = apply(&mut editor, step, &host.path().join(model.now.to_string()));
            prop_assert_eq!(outcome.is_ok(), model.apply(step).is_some(), "{:?}: {:?}", step, outcome);
        }
        assert_same(&describe(&image_of(editor.writer_mut())), &model.describe());
    }
}
