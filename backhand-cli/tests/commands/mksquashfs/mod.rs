//! `mksquashfs` and `sqfstar`.

mod append;
mod archive;
mod create;
mod going_on;
mod lists;
mod reuse;

use std::fs;
use std::path::PathBuf;

use backhand::Image;

use crate::support::{Run, ours, scratch};

/// A directory with a small tree as `src`, in which the commands run and write `out`.
struct Work(tempfile::TempDir);

impl Work {
    fn new() -> Self {
        let work = Self(scratch());
        for name in ["src/a", "src/b c", "src/dir/a", "src/dir/z"] {
            work.write(name, name);
        }
        work
    }

    fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        fs::write(self.at(name), content).unwrap();
    }

    fn run(&self, program: &str, words: &str) -> Run {
        ours(program).current_dir(self.0.path()).words(words)
    }

    /// Packs `src` afresh.
    fn pack(&self, words: &str) -> Run {
        self.run("mksquashfs", "src out -noappend").words(words)
    }

    fn image(&self) -> Image<'static> {
        Image::open(self.at("out")).unwrap()
    }

    /// The paths in the image, but for the root.
    fn paths(&self) -> String {
        let paths = self.image().walk().skip(1).map(|it| it.unwrap().path().display().to_string());
        paths.collect::<Vec<_>>().join(" ")
    }
}
