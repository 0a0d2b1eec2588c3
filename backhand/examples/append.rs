//! Appends to an image in place, as `mksquashfs` does. Old blocks are copied, not compressed again.
//!
//!     cargo run --example append image.sqfs more-files

use std::error::Error;

use backhand::build::{BuildOptions, BuildSource};
use backhand::text::escape;
use backhand::{Editor, Image};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [path, sources @ ..] = &arguments[..] else {
        return Err("usage: append IMAGE SOURCE...".into());
    };

    // Building on an image appends to it.
    let mut editor = Editor::new(&Image::open(path)?)?;
    let warn = |warning: &str| println!("warning: {warning}");
    let report =
        editor.writer_mut().build(BuildSource::paths(sources), &BuildOptions::default(), warn)?;
    editor.save(path)?.warnings.iter().for_each(|warning| warn(warning));
    report.appended.iter().flatten().for_each(|name| println!("appended {}", escape(name)));
    Ok(())
}
