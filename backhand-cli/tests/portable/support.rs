//! A directory to work in, and images to work on.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use backhand::compression::Compressor;
use backhand::inspect::DiffOptions;
use backhand::{Editor, Image, ImagePath};
use tempfile::TempDir;

use crate::run::{Run, ours};

/// Windows can hold none of these. Each is a file with its own name as content.
pub const UNFIT_NAMES: [&[u8]; 11] = [
    b"..\\escaped",
    b"\\rooted",
    b"c:drive",
    b"plain:stream",
    b"CON",
    b"aux.c",
    b"plain.",
    b"plain ",
    b"what?",
    b"LONGER~1",
    b"line\nbreak",
];

pub fn asset(name: &str) -> PathBuf {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    std::path::absolute(repository.join("test-assets").join(name)).unwrap()
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a copy of an asset as `in`.
    pub fn with(name: &str) -> Self {
        let folder = Self::new();
        folder.write("in", fs::read(asset(name)).unwrap());
        folder
    }

    /// With an image `in` that has the [`UNFIT_NAMES`], twins in case, a name that is not UTF-8, and links.
    pub fn with_awkward_image() -> Self {
        let mut editor = Editor::empty();
        editor.set_compressor(Compressor::Lz4).unwrap();
        let others: [&[u8]; 8] = [
            b"plain",
            b"longer name",
            b"Twin.h",
            b"twin.h",
            b"Dir/upper",
            b"dir/lower",
            b"a|b/in*side",
            b"caf\xe9",
        ];
        for name in UNFIT_NAMES.into_iter().chain(others) {
            editor.write_file(ImagePath::new(name), name).unwrap();
        }
        let script = r"
            link /CON /hard
            link /plain /hard:too
            symlink '../a\b c' /link
            link /link /link2
            mknod /null c 1 3
            mkdir /empty?
            chmod 4711 /plain
            chown 7:8 /aux.c
            set-xattr user.a b /twin.h";
        editor.run(&script.parse().unwrap()).unwrap();
        let folder = Self::new();
        editor.save(folder.at("in")).unwrap();
        folder
    }

    pub fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        fs::write(self.at(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.at(name)).unwrap()
    }

    pub fn names(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.at(directory)).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// The first word names one of our programs.
    pub fn run(&self, line: &str) -> Run {
        let (program, words) = line.split_once(' ').unwrap();
        ours(program).current_dir(self.0.path()).words(words)
    }

    pub fn image(&self, name: &str) -> Image<'static> {
        Image::open(self.at(name)).unwrap()
    }

    /// What has happened to each path on the way from one image to another, apart from its time.
    pub fn changes(&self, old: &str, new: &str) -> BTreeMap<String, String> {
        let options = DiffOptions::new().ignore_times(true);
        let found = self.image(old).diff(&self.image(new), &options).unwrap();
        let describe = |it: &backhand::inspect::Difference| {
            let changes: Vec<_> = it.changes.iter().map(|change| change.name()).collect();
            let what =
                if changes.is_empty() { it.status().name().into() } else { changes.join(" ") };
            (ImagePath::new(it.path_bytes()).to_string(), what)
        };
        found.iter().map(describe).collect()
    }
}

pub fn listed<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(path, what)| (path.into(), what.into())).collect()
}
