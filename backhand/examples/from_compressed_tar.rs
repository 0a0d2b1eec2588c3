//! Turns a tar archive, plain or compressed with gzip, xz or zstd, into an image, as `sqfstar` does.
//!
//!     cargo run --example from_compressed_tar rootfs.tar.gz image.sqfs

use std::error::Error;
use std::fs::File;

use backhand::FilesystemWriter;
use backhand::build::{BuildOptions, BuildSource};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [archive, output] = &arguments[..] else {
        return Err("usage: from_compressed_tar ARCHIVE OUTPUT".into());
    };

    let source = BuildSource::tar(&archive.to_string_lossy(), File::open(archive)?);
    let mut writer = FilesystemWriter::default();
    writer.layout_mut().tail_ends = true;
    writer.build(source, &BuildOptions::default(), |warning| eprintln!("{warning}"))?;
    let (superblock, _) = writer.write_to_path(output)?;
    println!("{} inodes", superblock.inode_count);
    Ok(())
}
