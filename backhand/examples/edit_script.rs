//! Applies a script to an image or a firmware file, as `backhand edit --script` does.
//!
//!     cargo run --example edit_script test-assets/firmware.bin changes.txt patched.bin

use std::error::Error;

use backhand::edit::Script;
use backhand::text::TextFile;
use backhand::{Editor, Image};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, script, output] = &arguments[..] else {
        return Err("usage: edit_script INPUT SCRIPT OUTPUT".into());
    };

    let script = Script::parse(&TextFile::open(script)?)?;
    let image = Image::open(input)?;
    let mut editor = Editor::new(&image)?;
    editor.run(&script)?;
    editor.save(output)?.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    editor.changes().iter().for_each(|change| println!("{change}"));
    Ok(())
}
