//! Collects definitions from arguments and files.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::sync::Arc;

use super::parse::{self, DATA_MARKER, Definition, PseudoAction, PseudoAttributes};
use crate::build::host_id::{self, HostId};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::host::names::host_path_of;
use crate::source::InputFile;
use crate::text::{Locate, TextFile};

/// The pseudo definitions of a build, as `mksquashfs -help-section pseudo-defs` lists them:
///
/// | Definition | Gives |
/// |---|---|
/// | `PATH d MODE UID GID` | a directory |
/// | `PATH m MODE UID GID` | new attributes for an entry of the source |
/// | `PATH b MODE UID GID MAJOR MINOR`, or with `c` | a block or character device |
/// | `PATH f MODE UID GID COMMAND` | a file with the output of a shell command |
/// | `PATH s MODE UID GID TARGET` | a symbolic link |
/// | `PATH i MODE UID GID s`, or with `f` at the end | a socket or a fifo |
/// | `PATH x NAME=VALUE` | an xattr |
/// | `PATH l FILE`, or with `h` to follow links | a hard link to a file of the host |
/// | `PATH L OTHER` | a hard link to another path in the image |
///
/// `D`, `M`, `B`, `C`, `F`, `S` and `I` take a time before the mode. Adding only parses: names, dates
/// and commands are left for the build to resolve.
#[derive(Clone, Debug, Default)]
pub struct PseudoDefinitions {
    pub(super) list: Vec<PlacedDefinition>,
    pub(super) default_directory: Option<PseudoAttributes>,
    /// Warnings about lines that may not mean what their writer meant.
    pub(in crate::build) doubts: Vec<String>,
    /// Whether any text was given, even one without a definition in it.
    is_given: bool,
}

/// A definition and where it was written.
#[derive(Clone, Debug)]
pub(super) struct PlacedDefinition {
    pub definition: Definition,
    /// The file and the line, unless it was given by itself.
    pub from: Option<(Arc<PseudoFile>, usize)>,
}

#[derive(Debug)]
pub(super) struct PseudoFile {
    name: String,
    /// The file, and where in it the content of `R` definitions starts.
    pub data: Option<(Arc<InputFile>, u64)>,
}

impl PlacedDefinition {
    pub fn place(&self) -> String {
        let path = escape(&self.definition.path);
        match &self.from {
            Some((file, line)) => format!("{}, line {line}: {path}", file.name),
            None => format!("-p: {path}"),
        }
    }
}

impl PseudoDefinitions {
    /// `-p`: adds one definition.
    ///
    /// # Errors
    ///
    /// If it is malformed.
    pub fn add(&mut self, definition: impl AsRef<[u8]>) -> Result<()> {
        let definition = parse::parse_definition(definition.as_ref())?;
        self.list.push(PlacedDefinition { definition, from: None });
        self.is_given = true;
        Ok(())
    }

    /// Adds a definition for each line of a text. A final backslash continues a line.
    ///
    /// # Errors
    ///
    /// At the first malformed line, which the error names.
    pub fn add_text(&mut self, text: &TextFile) -> Result<()> {
        self.add_lines(text, None)
    }

    /// `-pf`: as [`add_text`](Self::add_text), for a file that may also hold the content of files, as
    /// [`write_pseudo_file`](crate::Image::write_pseudo_file) leaves it. That is read during the
    /// build. Errors call the file `name`.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or a line is malformed.
    pub fn add_file(&mut self, name: &str, file: impl Into<Arc<InputFile>>) -> Result<()> {
        let file = file.into();
        let (text, has_data) = read_text(file.as_file()).located(name)?;
        file.check()?;
        let data = has_data.then_some((file, text.len() as u64));
        self.add_lines(&TextFile::new(name, text)?, data)
    }

    fn add_lines(&mut self, text: &TextFile, data: Option<(Arc<InputFile>, u64)>) -> Result<()> {
        let name = text.name();
        let parsed = parse::parse_file(text)?;
        let doubts = parsed.doubts.iter().map(|(line, why)| format!("{name}, line {line}: {why}"));
        self.doubts.extend(doubts);
        let file = Arc::new(PseudoFile { name: name.to_owned(), data });
        self.list.extend(parsed.definitions.into_iter().map(|(line, definition)| {
            PlacedDefinition { definition, from: Some((Arc::clone(&file), line)) }
        }));
        self.is_given = true;
        Ok(())
    }

    /// `-pd`: has the missing parents of definitions made, as `d MODE UID GID` or `D TIME MODE UID GID`.
    ///
    /// # Errors
    ///
    /// If it is written otherwise.
    pub fn set_default_directory(&mut self, definition: impl AsRef<[u8]>) -> Result<()> {
        self.default_directory = Some(parse::parse_default_directory(definition.as_ref())?);
        self.is_given = true;
        Ok(())
    }

    /// Whether a definition of `/` or a default directory gives the root, as a build without a source
    /// needs.
    pub fn defines_root(&self) -> bool {
        self.default_directory.is_some() || self.creates_root()
    }

    pub(super) fn creates_root(&self) -> bool {
        let mut definitions = self.list.iter().map(|placed| &placed.definition);
        definitions.any(|it| it.path == b"/" && matches!(it.action, PseudoAction::Create(..)))
    }

    pub(in crate::build) fn is_empty(&self) -> bool {
        !self.is_given
    }

    pub(in crate::build) fn paths(&self) -> impl Iterator<Item = &[u8]> {
        self.list.iter().map(|placed| &placed.definition.path[..])
    }

    /// The host files that definitions link to. Those that are missing are reported later.
    pub(in crate::build) fn host_links(&self) -> HashSet<HostId> {
        let id = |placed: &PlacedDefinition| match &placed.definition.action {
            PseudoAction::HostLink { file, follow } => Some(host_file(file, *follow).ok()?.1),
            _ => None,
        };
        self.list.iter().filter_map(id).collect()
    }
}

/// The host file that an `l` or `h` definition names.
pub(super) fn host_file(file: &[u8], follow: bool) -> std::io::Result<(PathBuf, HostId)> {
    let path =
        if follow { host_path_of(file).canonicalize()? } else { host_path_of(file).into_owned() };
    host_id::of(&path).map(|id| (path, id))
}

/// The part before the data, which may be gigabytes, and whether data follows.
fn read_text(file: &File) -> Result<(Vec<u8>, bool)> {
    let mut reader = BufReader::new(file);
    let mut text = Vec::new();
    loop {
        let start = text.len();
        if reader.read_until(b'\n', &mut text)? == 0 {
            return Ok((text, false));
        }
        match text[start..].strip_prefix(DATA_MARKER) {
            Some(b"\n") => return Ok(reader.read_until(b'\n', &mut text).map(|_| (text, true))?),
            Some(b"\r\n") => {
                return Err(BackhandError::invalid(
                    "its line ends were changed to CRLF, which damages the data in it",
                ));
            }
            _ => {}
        }
    }
}
