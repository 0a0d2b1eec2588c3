//! `mksquashfs` and `sqfstar` before the kernel and other programs.

mod faults;
mod judges;
mod same_tree;

use std::path::Path;

use crate::support::{Mount, Tree, describe};

fn mounted(image: &Path) -> Tree {
    describe(Mount::image(image).path())
}
