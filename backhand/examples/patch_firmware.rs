//! Changes the host name in a firmware file. The kernel and all other entries stay as they are, and
//! the container gets lengths and checksums that fit.
//!
//!     cargo run --example patch_firmware test-assets/firmware.bin patched.bin gateway

use std::error::Error;

use backhand::{FilesystemWriter, Firmware, Image};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output, name] = &arguments[..] else {
        return Err("usage: patch_firmware INPUT OUTPUT HOSTNAME".into());
    };

    let image = Image::open(input)?;
    let mut writer = FilesystemWriter::from_image(&image)?;
    writer.replace_file("/etc/hostname", format!("{}\n", name.display()).as_bytes())?;

    // If the filesystem no longer fits its space, this fails and leaves no output.
    let firmware = Firmware::new(&image)?;
    let sizes = firmware.write_to_path(&mut writer, output)?;
    println!("wrote {} bytes, container: {}", sizes.file, firmware.container());
    if let Some(caveat) = firmware.caveat() {
        eprintln!("note: {caveat}");
    }
    Ok(())
}
