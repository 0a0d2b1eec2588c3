//! Changes the host name in a firmware file. The kernel and all other entries stay as they are, and
//! the container gets lengths and checksums that fit.
//!
//!     cargo run --example patch_firmware test-assets/firmware.bin patched.bin gateway

use std::error::Error;

use backhand::{Editor, Firmware, Image};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output, name] = &arguments[..] else {
        return Err("usage: patch_firmware INPUT OUTPUT HOSTNAME".into());
    };

    let image = Image::open(input)?;
    let container = Firmware::new(&image)?.container();
    let mut editor = Editor::new(&image)?;
    editor.write_file("/etc/hostname", format!("{}\n", name.display()))?;

    // If the filesystem no longer fits its space, this fails and leaves no output.
    let saved = editor.save(output)?;
    println!("wrote {} bytes, container: {container}", saved.sizes.file);
    for warning in saved.warnings {
        eprintln!("warning: {warning}");
    }
    Ok(())
}
