//! `unsquashfs` and `sqfscat`.

mod assets;
mod bad_input;
mod cat;
mod options;

use std::path::Path;

use crate::support::{Run, asset, ours};

/// `unsquashfs OPTIONS IMAGE`, run in `directory`.
fn unsquashfs(directory: &Path, options: &str, image: &str) -> Run {
    ours("unsquashfs").current_dir(directory).words(options).arg(asset(image))
}
