//! Where the image goes, and the image that is there already.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use backhand::{AtomicFile, Container, FilesystemWriter, Firmware, Image, SuperBlock};
use rustix::fs::{Access, AtFlags, CWD, accessat};
use rustix::io::Errno;

use super::flags::Id;
use super::identity::Identity;
use super::options::{Input, Options, Program};
use super::stream;
use crate::common::escape::escape_os;
use crate::common::image::ImageArgs;
use crate::common::{Context, Failure, Result, interrupt};

pub struct Destination {
    path: PathBuf,
    /// Standard output, for `-stream`.
    stream: Option<File>,
    existing: Option<Metadata>,
    old_image: Option<Image<'static>>,
}

impl Destination {
    pub fn inspect(options: &Options) -> Result<Self> {
        let (path, name) = (&options.destination, escape_os(&options.destination));
        let stream = options.has(Id::Stream).then(stream::stdout).transpose()?;
        let existing = match stream.as_ref().map_or_else(|| fs::metadata(path), File::metadata) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            other => Some(other.context(&name)?),
        };
        let mut destination = Self { path: path.clone(), stream, existing, old_image: None };
        if destination.stream.is_some() {
            return Ok(destination);
        }
        let has_content = |it: &Metadata| it.file_type().is_block_device() || it.len() > 0;
        match &destination.existing {
            None if !destination.directory().is_dir() => {
                return Err("its directory does not exist").context(name);
            }
            Some(found) if found.is_dir() => return Err("it is a directory").context(name),
            Some(found) if found.file_type().is_fifo() => {
                return Err("it is a pipe, which needs -stream").context(name);
            }
            // A rename would replace it all the same.
            Some(_)
                if accessat(CWD, path, Access::WRITE_OK, AtFlags::EACCESS)
                    == Err(Errno::ACCESS) =>
            {
                return Err(io::Error::from(Errno::ACCESS)).context(name);
            }
            Some(found) if has_content(found) && !options.has(Id::Overwrite) => {
                destination.old_image = Some(open_for_append(options)?);
            }
            _ => {}
        }
        Ok(destination)
    }

    pub fn old_image(&self) -> Option<&Image<'static>> {
        self.old_image.as_ref()
    }

    /// That of the file being replaced, which must not be packed into itself.
    pub fn identity(&self) -> Option<Identity> {
        self.existing.as_ref().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()))
    }

    fn directory(&self) -> &Path {
        self.path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn is_regular(&self) -> bool {
        self.stream.is_none() && self.existing.as_ref().is_none_or(Metadata::is_file)
    }

    /// Beside the image by default, since the system's directory is often kept in memory.
    pub fn scratch_directory(&self) -> PathBuf {
        if self.is_regular() && std::env::var_os("TMPDIR").is_none() {
            return self.directory().to_owned();
        }
        std::env::temp_dir()
    }

    pub fn write(
        &self,
        writer: &mut FilesystemWriter<'_>,
        options: &Options,
    ) -> Result<SuperBlock> {
        let offset = options.offset.unwrap_or(0);
        if let Some(mut stdout) = self.stream.as_ref() {
            io::copy(&mut io::repeat(0).take(offset), &mut stdout).context("standard output")?;
            return Ok(writer.write_streamed(stdout)?.0);
        }
        interrupt::write_file(&self.path, |file| match &self.old_image {
            Some(old) => self.write_over(old, writer, file, options),
            None => Ok(writer.write_with_offset(file, offset)?.0),
        })
    }

    fn write_over(
        &self,
        old: &Image<'_>,
        writer: &mut FilesystemWriter<'_>,
        file: &mut AtomicFile,
        options: &Options,
    ) -> Result<SuperBlock> {
        let name = escape_os(&self.path);
        let firmware = self.is_regular().then(|| Firmware::new(old)).transpose().context(&name)?;
        if firmware.as_ref().is_some_and(|it| it.container() == Container::Bare) {
            return Ok(writer.write(file)?.0);
        }
        // A device is its own source, so it cannot be written until all of it has been read.
        let scratch = self.scratch_directory();
        let mut staged = tempfile::tempfile_in(&scratch).context(escape_os(&scratch))?;
        let (superblock, len) = writer.write(&mut staged).context(&name)?;
        let Some(mut firmware) = firmware else {
            if old.offset() + len > file.seek(SeekFrom::End(0))? {
                return Err("the device is too small for the image").context(name);
            }
            staged.rewind()?;
            file.seek(SeekFrom::Start(old.offset()))?;
            io::copy(&mut staged, file)?;
            return Ok(superblock);
        };
        if options.has(Id::NoPad) {
            firmware = firmware.pad_to(0);
        }
        firmware.wrap(&Image::from_file(staged)?, file.as_file()).context(&name)?;
        if let Some(caveat) = firmware.caveat() {
            options.warn(format_args!("{name}: {caveat}"));
        }
        Ok(superblock)
    }
}

fn open_for_append(options: &Options) -> Result<Image<'static>> {
    let name = escape_os(&options.destination);
    let flag = if options.program == Program::Sqfstar { "-force" } else { "-noappend" };
    if options.input == Input::Tar {
        return Err(format!("it exists, and an archive cannot be appended: {flag} replaces it"))
            .context(name);
    }
    let args =
        ImageArgs { offset: options.offset, kind: options.kind.clone(), ..ImageArgs::default() };
    let image = args.open(options.program.name(), &options.destination).map_err(|failure| {
        Failure::from(format!("cannot append to {} ({flag} replaces it)", failure.message))
    })?;
    if options.offset.is_none() && image.following().next().is_some() {
        return Err("it holds several filesystems: choose one with -offset").context(name);
    }
    Ok(image)
}
