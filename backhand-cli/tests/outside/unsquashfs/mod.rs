//! `unsquashfs` and `sqfscat` against squashfs-tools and the kernel.

mod output;
mod trees;

use std::path::{Path, PathBuf};

use crate::support::{sample_tree, theirs};

/// Has squashfs-tools pack `directory/tree` as `directory/image`.
fn pack(directory: &Path, options: &str) -> PathBuf {
    let run = theirs("mksquashfs").current_dir(directory);
    run.words("tree image -noappend -quiet -no-progress -mem 256M").words(options).succeeds();
    directory.join("image")
}

fn sample_image(directory: &Path) -> PathBuf {
    sample_tree(&directory.join("tree"));
    pack(directory, "-comp lz4")
}
