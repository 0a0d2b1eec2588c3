//! Where the image goes, and the image that is there already.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use backhand::text::escape_path;
use backhand::{
    Destination, FilesystemWriter, Firmware, Image, InputFile, OpenOptions, ReadAt, SuperBlock,
};

use super::flags::Id;
use super::options::{Input, Options, Program};
use crate::failure::{Context, Failure, Result};
use crate::host::FileFacts;
use crate::input::image::ImageArgs;
use crate::output_file;

/// More than this is not read just to give advice.
const MAX_BLANK_LEN: u64 = 64 << 20;

pub struct Target {
    destination: Destination,
    old_image: Option<Image<'static>>,
}

impl Target {
    /// Waits for any other writer of the same file, whose additions would otherwise be lost.
    pub fn open(options: &Options) -> Result<Self> {
        let mut destination = output_file::open_binary(&options.destination)?;
        let name = escape_path(&options.destination);
        let appends = !options.has(Id::Overwrite) && !options.has(Id::Stream);
        if options.select.is_some() && !(appends && destination.has_content()) {
            return Err("-select chooses a filesystem to append to, and this would be a new file")
                .context(name);
        }
        let reads_stdin = matches!(options.input, Input::Tar | Input::List(_));
        if reads_stdin && output_file::is_input(&destination, Path::new("-")) {
            return Err("it is both the input and the image").context(name);
        }
        if !appends {
            return Ok(Self { destination, old_image: None });
        }
        destination = destination.lock()?;
        let has_content = destination.has_content();
        if has_content && destination.is_stream() {
            return Err("it is not empty, and appending needs the file's own path").context(name);
        }
        let old_image = has_content.then(|| open_for_append(options)).transpose()?;
        Ok(Self { destination, old_image })
    }

    pub fn old_image(&self) -> Option<&Image<'static>> {
        self.old_image.as_ref()
    }

    /// That of the file being replaced, which must not be packed into itself.
    pub fn identity(&self) -> Option<(u64, u64)> {
        FileFacts::of(self.destination.as_file()?).filter(|it| it.is_regular)?.id
    }

    pub fn scratch_directory(&self) -> PathBuf {
        match std::env::var_os("TMPDIR") {
            Some(_) => std::env::temp_dir(),
            None => self.destination.scratch_directory(),
        }
    }

    pub fn write(self, writer: &mut FilesystemWriter<'_>, options: &Options) -> Result<SuperBlock> {
        let name = escape_path(&options.destination);
        let offset = options.offset.unwrap_or(0);
        let firmware =
            self.old_image.as_ref().map(|old| Firmware::for_appending(old, &self.destination));
        let firmware = firmware.transpose().context(&name)?;
        let firmware = firmware.map(|it| if options.has(Id::NoPad) { it.pad_to(0) } else { it });
        let warnings = firmware.as_ref().map(Firmware::warnings).transpose().context(&name)?;
        let superblock = output_file::write(self.destination, |file| match &firmware {
            Some(firmware) => {
                firmware.write_to_file(writer, file).context(&name)?;
                Ok(writer.written_superblock().unwrap_or_default())
            }
            None if options.has(Id::Stream) => {
                io::copy(&mut io::repeat(0).take(offset), file)?;
                Ok(writer.write_streamed(file)?.0)
            }
            None => Ok(writer.write_to_file(file, offset)?.0),
        })?;
        for warning in warnings.into_iter().chain(firmware.as_ref().map(Firmware::notes)).flatten()
        {
            options.warn(format_args!("{name}: {warning}"));
        }
        Ok(superblock)
    }
}

fn open_for_append(options: &Options) -> Result<Image<'static>> {
    let path = &options.destination;
    let name = escape_path(&options.destination);
    let flag = if options.program == Program::Sqfstar { "-force" } else { "-noappend" };
    // In `sqfstar A B`, the first name may have been meant as the input.
    let is_expendable = || {
        (options.program != Program::Sqfstar || options.excludes.is_empty()) && is_expendable(path)
    };
    let advice = || if is_expendable() { format!(" ({flag} replaces it)") } else { String::new() };
    if options.input == Input::Tar {
        let why = match is_expendable() {
            true => format!("it exists, and an archive cannot be appended{}", advice()),
            false => {
                "it exists, and is no place for the image; the archive comes on standard input, \
                      as in 'sqfstar new.sqfs < rootfs.tar'"
                    .into()
            }
        };
        return Err(why).context(name);
    }
    let args = ImageArgs {
        offset: options.offset,
        select: options.select.clone(),
        kind: options.kind.clone(),
        ..ImageArgs::default()
    };
    let image = args.open(options.program.name(), path).map_err(|failure| {
        Failure::from(format!("cannot append to {}{}", failure.message, advice()))
    })?;
    if options.offset.is_none() && options.select.is_none() && image.following().next().is_some() {
        return Err("it holds several filesystems: choose one with -offset or -select")
            .context(name);
    }
    Ok(image)
}

/// Whether to tell how to replace the file: it is blank, or an earlier image and nothing more.
/// Anything else is likely a source or an archive that stands where the image's name was forgotten.
fn is_expendable(path: &Path) -> bool {
    let Ok(file) = InputFile::open(path) else { return false };
    let image_end = |image: Image<'_>| image.superblock().bytes_used;
    let start = OpenOptions::new().offset(0).open_source(&file).map_or(0, image_end);
    let len = file.size().map_or(u64::MAX, |size| size.saturating_sub(start));
    len <= MAX_BLANK_LEN && {
        let mut rest = vec![0; len as usize];
        let mut file = file.as_file();
        file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut rest)).is_ok()
            && rest.iter().all(|byte| matches!(byte, 0 | 0xff))
    }
}
