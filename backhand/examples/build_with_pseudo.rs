//! Builds a root filesystem without being root, as `mksquashfs -all-root -p ... -wildcards -e ...` does.
//!
//!     cargo run --example build_with_pseudo rootfs image.sqfs

use std::error::Error;

use backhand::FilesystemWriter;
use backhand::build::{BuildOptions, BuildSource};
use backhand::select::{PathPattern, PatternSyntax};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [source, output] = &arguments[..] else {
        return Err("usage: build_with_pseudo DIRECTORY OUTPUT".into());
    };

    let mut options = BuildOptions::default();
    options.forced.uid = Some(0);
    options.forced.gid = Some(0);
    options.pseudo.add("dev d 755 0 0")?;
    options.pseudo.add("dev/console c 600 0 0 5 1")?;
    options.exclude_syntax = Some(PatternSyntax::Wildcard);
    options.excludes = vec![PathPattern::new(".git"), PathPattern::new("... *.o")];

    let mut writer = FilesystemWriter::default();
    writer.build(BuildSource::paths([source]), &options, |warning| eprintln!("{warning}"))?;
    writer.write_to_path(output)?;
    writer.visit("/", |path, _| println!("{}", path.display()))?;
    Ok(())
}
