//! Appends to an image in place, as `mksquashfs` does. Old blocks are copied, not compressed again.
//!
//!     cargo run --example append image.sqfs more-files

use std::error::Error;

use backhand::build::{BuildOptions, BuildSource};
use backhand::text::escape;
use backhand::{FilesystemWriter, Firmware, Image};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [path, sources @ ..] = &arguments[..] else {
        return Err("usage: append IMAGE SOURCE...".into());
    };

    // A writer that came from an image appends.
    let image = Image::open(path)?;
    let mut writer = FilesystemWriter::from_image(&image)?;
    let warn = |warning: &str| println!("warning: {warning}");
    let report = writer.build(BuildSource::paths(sources), &BuildOptions::default(), warn)?;
    Firmware::new(&image)?.write_to_path(&mut writer, path)?;
    report.appended.iter().flatten().for_each(|name| println!("appended {}", escape(name)));
    Ok(())
}
