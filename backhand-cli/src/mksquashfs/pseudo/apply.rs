//! Carries definitions out on the tree.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, ExitStatus, Stdio};

use backhand::text::escape;
use backhand::{FileType, FilesystemWriter, NodeHeader, ReadAt, Xattr};

use super::load::{Definitions, Sourced, host_file};
use super::parse::{Action, Attributes, Node};
use crate::common::pattern::components;
use crate::common::time::parse_time;
use crate::failure::{Context, Failure, Result};
use crate::mksquashfs::attributes::{Origin, Rules, suits};
use crate::mksquashfs::flags::Id;
use crate::mksquashfs::options::Input;
use crate::mksquashfs::owners::{parse_group, parse_user};
use crate::mksquashfs::selection::Selection;
use crate::mksquashfs::{path_of, sources};

struct Applier<'x, 'w> {
    writer: &'x mut FilesystemWriter<'w>,
    selection: &'x Selection,
    rules: &'x Rules<'x>,
    default_directory: Option<&'x Attributes>,
    /// The definition that has made or changed each path.
    defined: HashMap<&'x [u8], &'x Sourced>,
    /// The target of each `L` definition, by its path.
    links: HashMap<&'x [u8], &'x [u8]>,
    failed_commands: u64,
}

impl Definitions {
    /// Returns how many commands have failed, which only `-ignore-errors` allows.
    pub(in crate::mksquashfs) fn apply(
        &self,
        writer: &mut FilesystemWriter<'_>,
        selection: &Selection,
        rules: &Rules<'_>,
    ) -> Result<u64> {
        let links = self.list.iter().rev().filter_map(|it| match &it.definition.action {
            Action::Link(target) => Some((&it.definition.path[..], &target[..])),
            _ => None,
        });
        let mut applier = Applier {
            writer,
            selection,
            rules,
            default_directory: self.default_directory.as_ref(),
            defined: HashMap::new(),
            links: links.collect(),
            failed_commands: 0,
        };
        let defines_root = |it: &Sourced| {
            it.definition.path == b"/" && matches!(it.definition.action, Action::Create(..))
        };
        if rules.options.input == Input::Nothing && !self.list.iter().any(defines_root) {
            let advice = "the source is -: give -tar, -cpiostyle, or a pseudo definition of /";
            applier
                .create_root(self.default_directory.as_ref().ok_or_else(|| Failure::usage(advice))?)
                .context("-pd")?;
        }
        // What a definition refers to is there by the time of its round.
        let round_of = |action: &Action| match action {
            Action::Create(..) | Action::HostLink { .. } => 0,
            Action::Link(_) => 1,
            Action::Modify(_) | Action::Xattr(_) => 2,
        };
        let mut ordered: Vec<&Sourced> = self.list.iter().collect();
        ordered.sort_by_key(|sourced| round_of(&sourced.definition.action));
        for sourced in ordered {
            match applier.apply(sourced) {
                Ok(None) => {}
                Ok(Some(why)) => {
                    rules.options.tolerate(format_args!("{}: {why}", sourced.place()))?
                }
                failed => drop(failed.context(sourced.place())?),
            }
        }
        Ok(applier.failed_commands)
    }
}

impl<'x> Applier<'x, '_> {
    /// Returns the reason if the definition has to be passed over.
    fn apply(&mut self, sourced: &'x Sourced) -> Result<Option<&'static str>> {
        let (path, action) = (&sourced.definition.path[..], &sourced.definition.action);
        let is_xattr = matches!(action, Action::Xattr(_));
        if !is_xattr && self.defined.contains_key(path) {
            return Ok(Some("it has another definition"));
        }
        self.check_parents(path)?;
        let existing = self.writer.entry(path_of(path)).ok().map(|entry| entry.file_type());
        match (action, existing) {
            (Action::Xattr(xattr), Some(file_type)) => {
                return self.set_xattr(path, xattr, file_type);
            }
            (Action::Xattr(_), None) => return Err("there is nothing to give the xattr to".into()),
            (Action::Create(attributes, Node::Directory), _)
                if path == b"/" && self.rules.options.input == Input::Nothing =>
            {
                self.create_root(attributes)?;
            }
            _ if path == b"/" => return Ok(Some("the source gives the root; see -root-mode")),
            (Action::Modify(attributes), Some(file_type)) => {
                let own_time = self.writer.entry(path_of(path))?.header().mtime;
                let header = self.header(path, file_type, attributes, Some(own_time))?;
                *self.writer.entry_mut(path_of(path))?.header_mut() = header;
            }
            (Action::Modify(_), None) => return Ok(Some("the source has nothing there to modify")),
            (_, Some(_)) => return Ok(Some("the source has it already; exclude it to replace it")),
            (Action::Create(attributes, node), None) => {
                self.create(path, attributes, node, sourced)?
            }
            (Action::Link(target), None) => self.link(path, self.end_of_links(target)?)?,
            (Action::HostLink { file, follow }, None) => self.link_to_host(path, file, *follow)?,
        }
        self.defined.insert(path, sourced);
        Ok(None)
    }

    /// Each name on the way must be a directory, not a link to one.
    fn check_parents(&mut self, path: &[u8]) -> Result<()> {
        let mut end = 0;
        for name in components(path).take(components(path).count().saturating_sub(1)) {
            end += 1 + name.len();
            let parent = &path[..end];
            let found = self.writer.entry(path_of(parent)).map(|entry| entry.file_type());
            match (found, self.default_directory) {
                (Ok(FileType::Dir), _) => {}
                (Ok(_), _) => return Err(format!("{} is not a directory", escape(parent)).into()),
                (Err(_), Some(attributes)) => {
                    let header = self.header(parent, FileType::Dir, attributes, None)?;
                    self.writer.push_dir(path_of(parent), header)?;
                    self.add_xattrs(parent, FileType::Dir)?;
                }
                (Err(_), None) => {
                    return Err(
                        format!("there is no directory {} (see -pd)", escape(parent)).into()
                    );
                }
            }
        }
        Ok(())
    }

    fn header(
        &self,
        path: &[u8],
        file_type: FileType,
        attributes: &Attributes,
        own_time: Option<u32>,
    ) -> Result<NodeHeader> {
        let time = attributes.time.as_deref().map(parse_time).transpose()?.or(own_time);
        let (uid, gid) = (parse_user(&attributes.user)?, parse_group(&attributes.group)?);
        let is_new_link = file_type == FileType::Symlink && own_time.is_none();
        let mode = if is_new_link { 0o777 } else { attributes.mode };
        let mut header = NodeHeader::new(mode, uid, gid, time.unwrap_or(0));
        let origin = Origin { is_pseudo: true, has_time: time.is_some() };
        self.rules.apply(path, file_type, &mut header, origin)?;
        Ok(header)
    }

    fn create_root(&mut self, attributes: &Attributes) -> Result<()> {
        let header = self.header(b"/", FileType::Dir, attributes, None)?;
        *self.writer.entry_mut("/")?.header_mut() = header;
        Ok(())
    }

    fn create(
        &mut self,
        path: &[u8],
        attributes: &Attributes,
        node: &Node,
        sourced: &Sourced,
    ) -> Result<()> {
        let file_type = node.file_type();
        let (header, at) = (self.header(path, file_type, attributes, None)?, path_of(path));
        let writer = &mut *self.writer;
        match *node {
            Node::Directory => writer.push_dir(at, header)?,
            Node::BlockDevice(device) => writer.push_block_device(device.into(), at, header)?,
            Node::CharDevice(device) => writer.push_char_device(device.into(), at, header)?,
            Node::Symlink(ref target) => writer.push_symlink(path_of(target), at, header)?,
            Node::Fifo => writer.push_fifo(at, header)?,
            Node::Socket => writer.push_socket(at, header)?,
            Node::Command(ref command) => {
                let status = with_output(command, |it| Ok(writer.push_file(it, at, header)?))?;
                if !status.success() {
                    self.tolerate_command(sourced, command, status)?;
                }
            }
            Node::Data { len, offset } => {
                writer.push_file(data(sourced, offset, len)?, at, header)?;
                sourced.from.iter().try_for_each(|(it, _)| it.file.check())?;
            }
        }
        self.add_xattrs(path, file_type)
    }

    fn tolerate_command(
        &mut self,
        sourced: &Sourced,
        command: &[u8],
        status: ExitStatus,
    ) -> Result<()> {
        let fault = format!("the command '{}' ended with {status}", escape(command));
        if !self.rules.options.has(Id::IgnoreErrors) {
            return Err(fault.into());
        }
        self.rules
            .options
            .warn(format_args!("{}: {fault}; stored what it printed", sourced.place()));
        self.failed_commands += 1;
        Ok(())
    }

    fn add_xattrs(&mut self, path: &[u8], file_type: FileType) -> Result<()> {
        for xattr in self.rules.added_xattrs(file_type) {
            self.writer.entry_mut(path_of(path))?.set_xattr(xattr)?;
        }
        Ok(())
    }

    fn set_xattr(
        &mut self,
        path: &[u8],
        xattr: &Xattr,
        file_type: FileType,
    ) -> Result<Option<&'static str>> {
        if !suits(xattr, file_type) {
            return Ok(Some("only files and directories can have user. xattrs"));
        }
        if !self.rules.options.no_xattrs {
            self.writer.entry_mut(path_of(path))?.set_xattr(xattr.clone())?;
        }
        Ok(None)
    }

    /// Where a chain of `L` definitions leads, whichever of them have been carried out by now.
    fn end_of_links(&self, mut target: &'x [u8]) -> Result<&'x [u8]> {
        for _ in 0..=self.links.len() {
            let is_made_by_link = |it: &&Sourced| matches!(it.definition.action, Action::Link(_));
            let is_real = self.writer.entry(path_of(target)).is_ok()
                && !self.defined.get(target).is_some_and(is_made_by_link);
            match self.links.get(target) {
                Some(next) if !is_real => target = next,
                _ => return Ok(target),
            }
        }
        Err("the L definitions lead in a circle".into())
    }

    fn link(&mut self, path: &[u8], target: &[u8]) -> Result<()> {
        if !self.rules.options.has(Id::NoHardLinks) {
            return Ok(self.writer.push_hard_link(path_of(target), path_of(path))?);
        }
        match self.defined.get(target).map(|&it| (it, &it.definition.action)) {
            Some((sourced, Action::Create(attributes, node))) if *node != Node::Directory => {
                self.create(path, attributes, node, sourced)
            }
            _ => Err("with -no-hardlinks, L can copy only a file that a definition creates".into()),
        }
    }

    fn link_to_host(&mut self, path: &[u8], file: &[u8], follow: bool) -> Result<()> {
        let (source, identity) = host_file(file, follow).context(escape(file))?;
        if source.symlink_metadata()?.is_dir() {
            return Err("a directory cannot have a hard link").context(escape(file));
        }
        let options = self.rules.options;
        match self.selection.path_of_link_target(identity) {
            Some(first) if !options.has(Id::NoHardLinks) => self.link(path, &first),
            _ => {
                self.selection.note_link_target(identity, path);
                let report =
                    self.writer.import(source, path_of(path), &self.rules.import_options())?;
                sources::report_warnings(&[report], options)
            }
        }
    }
}

/// Runs a shell command, and lets `consume` read what it prints.
fn with_output(
    command: &[u8],
    consume: impl FnOnce(&mut dyn Read) -> Result<()>,
) -> Result<ExitStatus> {
    let mut child = Command::new("/bin/sh")
        .arg("-c")
        .arg(OsStr::from_bytes(command))
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run /bin/sh")?;
    let consumed = child.stdout.take().map_or(Ok(()), |mut output| consume(&mut output));
    let status = child.wait()?;
    consumed.map(|()| status)
}

fn data(sourced: &Sourced, offset: u64, len: u64) -> Result<impl Read> {
    let with_data =
        sourced.from.as_ref().and_then(|(it, _)| Some((it.file.as_file(), it.data_start?)));
    let (mut file, start) = with_data.ok_or("R needs the data that 'unsquashfs -pf' writes")?;
    let available = file.size()?.saturating_sub(start);
    if offset.checked_add(len).is_none_or(|end| end > available) {
        return Err("the pseudo file is truncated: this file's data lies past its end".into());
    }
    file.seek(SeekFrom::Start(start + offset))?;
    Ok(file.take(len))
}
