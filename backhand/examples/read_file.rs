//! Prints one file of an image, wherever in a firmware file the image lies.
//!
//!     cargo run --example read_file test-assets/firmware.bin /etc/passwd

use std::error::Error;
use std::io;

use backhand::Image;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [image, path] = &arguments[..] else { return Err("usage: read_file IMAGE PATH".into()) };

    // Only the directories on the way and the blocks of this file are decoded.
    let mut file = Image::open(image)?.open_file(path)?;
    io::copy(&mut file, &mut io::stdout().lock())?;
    Ok(())
}
