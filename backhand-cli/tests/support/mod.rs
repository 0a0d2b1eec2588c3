//! What the command tests share. Each test binary uses only a part of it.
#![allow(dead_code, unused_imports)]

mod desk;
mod dice;
mod mount;
mod run;
mod sample;
mod tree;
mod writers;

use std::path::{Path, PathBuf};

pub use desk::{Desk, EPOCH, EVERY_OPERATION, after_every_operation};
pub use dice::Dice;
pub use mount::{LoopDevice, Mount};
pub use run::{NOBODY, Outcome, Run, our_commands, ours, theirs};
pub use sample::{is_root, noise, prose, sample_tree};
pub use tree::{Entry, Tree, as_in, assert_same_tree, describe, read_manifest};
pub use writers::{WRITERS, for_each_writer};

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A file in `test-assets/`.
pub fn asset(name: &str) -> PathBuf {
    repository().join("test-assets").join(name)
}

/// A file in the reference folder beside the repository, such as `images/INDEX.tsv`.
pub fn shared(name: &str) -> PathBuf {
    let path = repository().join("../shared").join(name);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// A temporary directory that every user may write in.
pub fn scratch() -> tempfile::TempDir {
    use std::os::unix::fs::PermissionsExt;
    let directory = tempfile::tempdir().unwrap();
    std::fs::set_permissions(directory.path(), std::fs::Permissions::from_mode(0o777)).unwrap();
    directory
}
