//! A directory in which to run the editing commands with short relative paths.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use backhand::{FileType, Image};
use tempfile::TempDir;

use super::tree::{escape, sha256};
use super::{Entry, NOBODY, Run, Tree, is_root, our_commands, ours, scratch};

pub struct Desk {
    directory: TempDir,
    /// A copy of `backhand`, since the build directory may be closed to other users.
    public: OnceLock<TempDir>,
}

impl Desk {
    /// With a copy of `image` as `in`, and the file `new`.
    pub fn with(image: impl AsRef<Path>) -> Self {
        let desk = Self { directory: scratch(), public: OnceLock::new() };
        desk.write("in", fs::read(image).unwrap());
        desk.write("new", "new\n");
        desk
    }

    pub fn at(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// A file of mode 644, with its parents.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        fs::write(self.at(name), content).unwrap();
        self.chmod(name, 0o644);
    }

    pub fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.at(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.at(name)).unwrap()
    }

    /// What lies in the directory itself, hidden files included.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.directory.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Times from the host become [`EPOCH`].
    pub fn run(&self, run: Run, words: &str) -> Run {
        run.current_dir(self.directory.path())
            .env("SOURCE_DATE_EPOCH", EPOCH.to_string())
            .words(words)
    }

    pub fn backhand(&self, words: &str) -> Run {
        self.run(ours("backhand"), words)
    }

    /// As [`backhand`](Self::backhand), by a user who is not root.
    pub fn backhand_as_user(&self, words: &str) -> Run {
        self.run(as_user(Run::new(self.public_directory().join("backhand"))), words)
    }

    /// A bash script that ends at the first failure, with our commands on its `PATH`.
    pub fn shell(&self, script: &str) -> Run {
        self.shell_with(&our_commands(), script)
    }

    /// The same by a user who is not root, and has only `backhand`.
    pub fn shell_as_user(&self, script: &str) -> Run {
        as_user(self.shell_with(self.public_directory(), script))
    }

    fn shell_with(&self, commands: &Path, script: &str) -> Run {
        let path = format!("{}:{}", commands.display(), std::env::var("PATH").unwrap());
        self.run(Run::new("bash"), "-eu -o pipefail -c").arg(script).env("PATH", path)
    }

    fn public_directory(&self) -> &Path {
        let publish = || {
            let directory = scratch();
            let install = Run::new("install").words("-m 755").arg(our_commands().join("backhand"));
            install.arg(directory.path()).succeeds();
            directory
        };
        self.public.get_or_init(publish).path()
    }

    pub fn mode(&self, name: &str) -> u32 {
        fs::metadata(self.at(name)).unwrap().permissions().mode() & 0o7777
    }

    pub fn image(&self, name: &str) -> Image<'static> {
        Image::open(self.at(name)).unwrap()
    }

    /// The entries of an image as our library reads them.
    pub fn tree(&self, name: &str) -> Tree {
        let image = self.image(name);
        let mut first_names = HashMap::new();
        let entries = image.walk().map(Result::unwrap).map(|entry| {
            let name =
                if entry.depth() == 0 { ".".into() } else { escape(&entry.path_bytes()[1..]) };
            let first: &String = first_names.entry(entry.metadata().id()).or_insert(name.clone());
            let hard_link_to = (*first != name).then(|| first.clone());
            (name, Entry { hard_link_to, ..entry_of(&image, entry.metadata()) })
        });
        entries.collect()
    }
}

fn as_user(run: Run) -> Run {
    if is_root() { run.user(NOBODY) } else { run }
}

pub const EPOCH: i64 = 1_234_567_890;

impl Entry {
    /// What an edit on a [`Desk`] makes by default.
    pub fn new(kind: char, mode: u32, detail: &str) -> Self {
        Self { kind, mode, mtime: EPOCH, detail: detail.into(), ..Self::default() }
    }

    pub fn file(content: impl AsRef<[u8]>) -> Self {
        Self::new('f', 0o644, &sha256(content.as_ref()))
    }

    pub fn set_content(&mut self, content: impl AsRef<[u8]>) {
        (self.detail, self.mtime) = (sha256(content.as_ref()), EPOCH);
    }
}

fn entry_of(image: &Image, metadata: &backhand::Metadata) -> Entry {
    let device = metadata.device().map(|it| format!("{},{}", it.major(), it.minor()));
    let (kind, detail) = match metadata.file_type() {
        FileType::File => {
            let mut content = Vec::new();
            image.reader_of(metadata).unwrap().read_to_end(&mut content).unwrap();
            ('f', Some(sha256(&content)))
        }
        FileType::Symlink => ('l', metadata.link_target_bytes().map(escape)),
        FileType::BlockDevice => ('b', device),
        FileType::CharDevice => ('c', device),
        FileType::Dir => ('d', None),
        FileType::Fifo => ('p', None),
        FileType::Socket => ('s', None),
    };
    let header = metadata.header();
    let xattrs = image.xattrs_of(metadata).unwrap();
    Entry {
        kind,
        mode: if kind == 'l' { 0 } else { header.permissions.into() },
        uid: header.uid,
        gid: header.gid,
        mtime: header.mtime.into(),
        detail: detail.unwrap_or("-".into()),
        xattrs: xattrs.into_iter().map(|it| (escape(&it.name), it.value)).collect(),
        hard_link_to: None,
    }
}

/// Every operation, for an image of `test-assets/` with all types of entry.
pub const EVERY_OPERATION: &str = "--put new /data/hard --put new /links/dir/fresh/file \
    --rm /indexed/1* --mv /bin/ping /tmp/ --mkdir /srv --symlink ../tmp /srv/link \
    --link /bin/su /srv/su --mknod /dev/tty c 5 0 --chmod 2750 /links/relative \
    --chown :9 /dev/disk* --touch 77 /etc --set-xattr user.new 0x00ff /etc/passwd \
    --rm-xattr user.kind /etc/**";

pub fn after_every_operation(mut tree: Tree) -> Tree {
    let ping = tree.remove("bin/ping").unwrap();
    let su = Entry { hard_link_to: Some("bin/su".into()), ..tree["bin/su"].clone() };
    tree.retain(|name, _| !name.starts_with("indexed/1"));
    let added = [
        ("dev/tty", Entry::new('c', 0o600, "5,0")),
        ("etc/deep/fresh", Entry::new('d', 0o755, "-")),
        ("etc/deep/fresh/file", Entry::file("new\n")),
        ("srv", Entry::new('d', 0o755, "-")),
        ("srv/link", Entry::new('l', 0, "../tmp")),
        ("srv/su", su),
        ("tmp/ping", ping),
    ];
    tree.extend(added.map(|(name, entry)| (name.to_owned(), entry)));
    for (name, entry) in &mut tree {
        entry.xattrs.remove("user.kind");
        match name.as_str() {
            "data/blocks" | "data/hard" => entry.set_content("new\n"),
            "dev/disk" | "dev/disk-x" => entry.gid = 9,
            "etc" => entry.mtime = 77,
            "etc/deep/er/leaf" => entry.mode = 0o2750,
            "etc/passwd" => drop(entry.xattrs.insert("user.new".into(), vec![0, 255])),
            _ => {}
        }
    }
    tree
}
