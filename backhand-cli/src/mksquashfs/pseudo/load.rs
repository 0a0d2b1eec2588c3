//! Reads the definitions of `-p`, `-pd` and `-pf`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use backhand::InputFile;
use backhand::text::escape;

use super::parse::{self, Action, Attributes, DATA_MARKER, Definition};
use crate::failure::{Context, Result};
use crate::input::image::{input_name, open_input};
use crate::mksquashfs::flags::Id;
use crate::mksquashfs::identity::{self, Identity};
use crate::mksquashfs::options::Options;
use crate::mksquashfs::path_of;

/// All definitions of a run.
#[derive(Default)]
pub struct Definitions {
    pub(super) list: Vec<Sourced>,
    pub(super) default_directory: Option<Attributes>,
}

/// A definition and where it was written.
pub(super) struct Sourced {
    pub definition: Definition,
    /// The file and the line, or `None` for `-p`.
    pub from: Option<(Rc<PseudoFile>, usize)>,
}

pub(super) struct PseudoFile {
    name: String,
    pub file: Arc<InputFile>,
    /// Where the content of `R` definitions starts.
    pub data_start: Option<u64>,
}

impl Sourced {
    pub fn place(&self) -> String {
        let path = escape(&self.definition.path);
        match &self.from {
            Some((file, line)) => format!("{}, line {line}: {path}", file.name),
            None => format!("-p: {path}"),
        }
    }
}

/// The host file that an `l` or `h` definition names.
pub(super) fn host_file(file: &[u8], follow: bool) -> std::io::Result<(PathBuf, Identity)> {
    let path = if follow { path_of(file).canonicalize()? } else { path_of(file).to_owned() };
    identity::of(&path).map(|identity| (path, identity))
}

impl Definitions {
    pub(in crate::mksquashfs) fn load(options: &Options) -> Result<Self> {
        let mut all = Self::default();
        for given in &options.pseudo {
            let refuse = |why| given.refuse(format_args!("'{}': {why}", escape(given.bytes())));
            match given.id {
                Id::PseudoFile => all.read_file(&given.path(), options)?,
                Id::PseudoDir => {
                    let attributes =
                        parse::parse_default_directory(given.bytes()).map_err(refuse)?;
                    all.default_directory = Some(attributes);
                }
                _ => {
                    let definition = parse::parse_definition(given.bytes()).map_err(refuse)?;
                    all.list.push(Sourced { definition, from: None });
                }
            }
        }
        // Parents come before their children, and definitions of one path keep their order.
        all.list.sort_by(|a, b| a.definition.path.cmp(&b.definition.path));
        Ok(all)
    }

    fn read_file(&mut self, path: &Path, options: &Options) -> Result<()> {
        let (name, file) = (input_name(path), open_input(path)?);
        let (text, has_data) = read_text(file.as_file()).context(&name)?;
        file.check()?;
        let data_start = has_data.then_some(text.len() as u64);
        let parsed = parse::parse_file(&name, text)?;
        for (line, doubt) in parsed.doubts {
            options.warn(format_args!("{name}, line {line}: {doubt}"));
        }
        let file = Rc::new(PseudoFile { name, file, data_start });
        self.list.extend(parsed.definitions.into_iter().map(|(line, definition)| Sourced {
            definition,
            from: Some((Rc::clone(&file), line)),
        }));
        Ok(())
    }

    pub(in crate::mksquashfs) fn paths(&self) -> impl Iterator<Item = &[u8]> {
        self.list.iter().map(|sourced| &sourced.definition.path[..])
    }

    /// The host files that definitions link to. Those that are missing are reported later.
    pub(in crate::mksquashfs) fn host_links(&self) -> HashSet<Identity> {
        let identity = |sourced: &Sourced| match &sourced.definition.action {
            Action::HostLink { file, follow } => Some(host_file(file, *follow).ok()?.1),
            _ => None,
        };
        self.list.iter().filter_map(identity).collect()
    }
}

/// The part before the data, which may be gigabytes, and whether data follows.
fn read_text(file: &File) -> Result<(Vec<u8>, bool)> {
    let (mut reader, mut text) = (BufReader::new(file), Vec::new());
    loop {
        let start = text.len();
        if reader.read_until(b'\n', &mut text)? == 0 {
            return Ok((text, false));
        }
        match text[start..].strip_prefix(DATA_MARKER) {
            Some(b"\n") => return Ok(reader.read_until(b'\n', &mut text).map(|_| (text, true))?),
            Some(b"\r\n") => {
                return Err(
                    "its line ends were changed to CRLF, which damages the data in it".into()
                );
            }
            _ => {}
        }
    }
}
