//! `-reuse`, and the variable that stands for it inside a build system.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::PathBuf;

use backhand::text::escape_path;
use backhand::{BackhandError, FilesystemWriter};

use super::flags::Id;
use super::options::Options;
use crate::failure::Result;
use crate::host;
use crate::input::image::ImageArgs;

const VARIABLE: &str = "BACKHAND_REUSE";

/// The earlier image that the writer has been given.
pub struct Reuse<'o> {
    path: PathBuf,
    options: &'o Options,
}

impl<'o> Reuse<'o> {
    /// An earlier image is only a shortcut, so one that cannot be opened is no error.
    pub fn offer(writer: &mut FilesystemWriter<'_>, options: &'o Options) -> Result<Option<Self>> {
        let Some(path) = options.reuse.clone().or_else(|| from_environment(options)) else {
            return Ok(None);
        };
        let reuse = Self { path, options };
        match reuse.path.metadata().map(|it| it.file_type()) {
            // Each first build would say so.
            Err(error) if error.kind() == ErrorKind::NotFound && options.reuse.is_none() => {}
            Err(error) => reuse.refuse(error),
            // Opening a pipe might wait for ever, or take what is meant for another.
            Ok(found) if !found.is_file() && !host::is_block_device(found) => {
                reuse.refuse("it is not a file")
            }
            Ok(_) => match ImageArgs::default().open_options().open(&reuse.path) {
                Ok(image) => {
                    writer.set_reusable_image(&image);
                    return Ok(Some(reuse));
                }
                Err(error @ BackhandError::Cancelled) => return Err(error.into()),
                Err(error) => reuse.refuse(error.cause()),
            },
        }
        Ok(None)
    }

    /// Says so if the image turned out not to suit the settings.
    pub fn report(&self, writer: &FilesystemWriter<'_>) {
        writer.stats().reuse_refused.inspect(|why| self.refuse(why));
    }

    fn refuse(&self, why: impl Display) {
        self.options.warn(format_args!("not reusing {}: {why}", escape_path(&self.path)));
    }
}

fn from_environment(options: &Options) -> Option<PathBuf> {
    let value = std::env::var_os(VARIABLE)?;
    match value.as_encoded_bytes() {
        b"" | b"0" => None,
        // An append keeps the old blocks anyway.
        b"1" if options.has(Id::Stream) || !options.has(Id::Overwrite) => None,
        // Build systems often make an empty file to get a name.
        b"1" if options.destination.metadata().is_ok_and(|it| it.is_file() && it.len() == 0) => {
            None
        }
        b"1" => Some(options.destination.clone()),
        _ => Some(value.into()),
    }
}
