//! Carries definitions out on the tree.

use std::collections::HashMap;

use super::content;
use super::link_chains::LinkChains;
use super::load::{PlacedDefinition, host_file};
use super::parse::{PseudoAction, PseudoAttributes, PseudoNode};
use crate::build::attributes::{AttributeRules, HeaderOrigin, suits};
use crate::build::filter::SourceFilter;
use crate::build::source::SourceStyle;
use crate::build::warnings::Warnings;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::facade::FilesystemWriter;
use crate::model::name::{components, path_of, split_last};
use crate::model::{FileType, NodeHeader, Xattr};
use crate::text::{Locate, Time, TimeResolver, parse_group, parse_user};
use crate::tree::{NodeId, NodeKind, TreeNode};

struct DefinitionApplier<'x, 'w, 'c> {
    writer: &'x mut FilesystemWriter<'w>,
    filter: &'x SourceFilter,
    rules: &'x AttributeRules<'x>,
    warnings: &'x mut Warnings<'c>,
    /// Without one, the definitions give the root too.
    has_source: bool,
    /// The definition that has made or changed each path.
    defined: HashMap<&'x [u8], &'x PlacedDefinition>,
    links: LinkChains<'x>,
    times: TimeResolver,
    failed_commands: u64,
}

/// Returns how many commands have failed and been ignored.
pub(in crate::build) fn apply(
    writer: &mut FilesystemWriter<'_>,
    style: SourceStyle,
    filter: &SourceFilter,
    rules: &AttributeRules<'_>,
    warnings: &mut Warnings<'_>,
) -> Result<u64> {
    let definitions = &rules.options.pseudo;
    // What a definition refers to is there by the time of its round. Within a round, parents come
    // before their children, and the definitions of one path keep their order.
    let round_of = |action: &PseudoAction| match action {
        PseudoAction::Create(..) | PseudoAction::HostLink { .. } => 0,
        PseudoAction::Link(_) => 1,
        PseudoAction::Modify(_) | PseudoAction::Xattr(_) => 2,
    };
    let mut ordered: Vec<&PlacedDefinition> = definitions.list.iter().collect();
    ordered.sort_by_key(|it| (round_of(&it.definition.action), &it.definition.path));
    // In reverse, so that the first definition of a path is the one that stays in the map.
    let links = ordered.iter().rev().filter_map(|it| match &it.definition.action {
        PseudoAction::Link(target) => Some((&it.definition.path[..], &target[..])),
        _ => None,
    });
    let mut applier = DefinitionApplier {
        writer,
        filter,
        rules,
        warnings,
        has_source: style != SourceStyle::Nothing,
        defined: HashMap::new(),
        links: LinkChains::new(links),
        times: TimeResolver::default(),
        failed_commands: 0,
    };
    if let Some(attributes) = &definitions.default_directory
        && !applier.has_source
        && !definitions.creates_root()
    {
        applier.create_root(attributes).located("-pd")?;
    }
    for placed in ordered {
        let outcome = applier.apply(placed).map_err(|error| error.located(placed.place()))?;
        if let Some(why) = outcome {
            applier.warnings.tolerate(format_args!("{}: {why}", placed.place()))?;
        }
    }
    Ok(applier.failed_commands)
}

impl<'x> DefinitionApplier<'x, '_, '_> {
    /// Returns the reason if the definition has to be passed over.
    fn apply(&mut self, placed: &'x PlacedDefinition) -> Result<Option<&'static str>> {
        let path = &placed.definition.path[..];
        let action = &placed.definition.action;
        let is_xattr = matches!(action, PseudoAction::Xattr(_));
        if !is_xattr && self.defined.contains_key(path) {
            return Ok(Some("it has another definition"));
        }
        let parent = self.parent_of(path)?;
        let tree = &self.writer.draft.tree;
        let node = components(path).next_back().map_or(Some(parent), |name| tree.get(parent, name));
        let existing = node.map(|node| tree[node].kind.file_type());
        match (action, existing) {
            (PseudoAction::Xattr(xattr), Some(file_type)) => {
                return self.set_xattr(path, xattr, file_type);
            }
            (PseudoAction::Xattr(_), None) => {
                return Err(BackhandError::invalid("there is nothing to give the xattr to"));
            }
            (PseudoAction::Create(attributes, PseudoNode::Directory), _)
                if path == b"/" && !self.has_source =>
            {
                self.create_root(attributes)?;
            }
            _ if path == b"/" => return Ok(Some("the source gives the root; see -root-mode")),
            (PseudoAction::Modify(attributes), Some(file_type)) => {
                let own_time = self.writer.entry(path_of(path))?.header().mtime;
                let header = self.header(path, file_type, attributes, Some(own_time))?;
                *self.writer.entry_mut(path_of(path))?.header_mut() = header;
            }
            (PseudoAction::Modify(_), None) => {
                return Ok(Some("the source has nothing there to modify"));
            }
            (_, Some(_)) => return Ok(Some("the source has it already; exclude it to replace it")),
            (PseudoAction::Create(attributes, PseudoNode::Directory), None) => {
                self.create_directory(parent, path, attributes)?;
            }
            (PseudoAction::Create(attributes, node), None) => {
                self.create(path, attributes, node, placed)?
            }
            (PseudoAction::Link(target), None) => {
                let is_made_by_link =
                    |it: &&PlacedDefinition| matches!(it.definition.action, PseudoAction::Link(_));
                let end = self.links.end_of(target, |path| {
                    self.writer.entry(path_of(path)).is_ok()
                        && !self.defined.get(path).is_some_and(is_made_by_link)
                })?;
                self.link(path, end)?
            }
            (PseudoAction::HostLink { file, follow }, None) => {
                self.link_to_host(path, file, *follow)?
            }
        }
        self.defined.insert(path, placed);
        Ok(None)
    }

    /// Each name on the way must be a directory, not a link to one. The root is its own parent.
    fn parent_of(&mut self, path: &[u8]) -> Result<NodeId> {
        let mut end = 0;
        let mut directory = NodeId::ROOT;
        for name in components(split_last(path).unwrap_or_default().0) {
            end += 1 + name.len();
            let parent = &path[..end];
            let tree = &self.writer.draft.tree;
            let found = tree.get(directory, name);
            directory = match (found, &self.rules.options.pseudo.default_directory) {
                (Some(child), _) if tree[child].is_dir() => child,
                (Some(_), _) => {
                    return Err(BackhandError::invalid(format!(
                        "{} is not a directory",
                        escape(parent)
                    )));
                }
                (None, Some(attributes)) => self.create_directory(directory, parent, attributes)?,
                (None, None) => {
                    return Err(BackhandError::invalid(format!(
                        "there is no directory {} (see -pd)",
                        escape(parent)
                    )));
                }
            };
        }
        Ok(directory)
    }

    /// Makes the directory at `path`, which lies in `above`.
    fn create_directory(
        &mut self,
        above: NodeId,
        path: &[u8],
        attributes: &PseudoAttributes,
    ) -> Result<NodeId> {
        let header = self.header(path, FileType::Dir, attributes, None)?;
        let tree = &mut self.writer.draft.tree;
        let mut node = TreeNode::new(header, NodeKind::empty_dir());
        for xattr in self.rules.added_xattrs(FileType::Dir) {
            node.xattrs = tree.xattr_sets.with(node.xattrs, xattr)?;
        }
        let name = components(path).next_back().unwrap_or_default();
        tree.create(above, name, node).map_err(|error| error.for_entry(path))
    }

    fn header(
        &mut self,
        path: &[u8],
        file_type: FileType,
        attributes: &PseudoAttributes,
        own_time: Option<u32>,
    ) -> Result<NodeHeader> {
        let time = attributes.time.as_ref().map(|text| self.times.resolve(&text.parse::<Time>()?));
        let time = time.transpose()?.or(own_time);
        let uid = parse_user(&attributes.user)?;
        let gid = parse_group(&attributes.group)?;
        // Linux gives every link the mode 777, whatever the definition says.
        let is_new_link = file_type == FileType::Symlink && own_time.is_none();
        let mode = if is_new_link { 0o777 } else { attributes.mode };
        let mut header = NodeHeader::new(mode, uid, gid, time.unwrap_or(0));
        let origin = HeaderOrigin { is_pseudo: true, has_time: time.is_some() };
        self.rules.apply(path, file_type, &mut header, origin)?;
        Ok(header)
    }

    fn create_root(&mut self, attributes: &PseudoAttributes) -> Result<()> {
        let header = self.header(b"/", FileType::Dir, attributes, None)?;
        *self.writer.entry_mut("/")?.header_mut() = header;
        Ok(())
    }

    fn create(
        &mut self,
        path: &[u8],
        attributes: &PseudoAttributes,
        node: &PseudoNode,
        placed: &PlacedDefinition,
    ) -> Result<()> {
        let file_type = node.file_type();
        let header = self.header(path, file_type, attributes, None)?;
        let at = path_of(path);
        let writer = &mut *self.writer;
        match *node {
            PseudoNode::Directory => writer.push_dir(at, header)?,
            PseudoNode::BlockDevice(device) => {
                writer.push_block_device(device.into(), at, header)?
            }
            PseudoNode::CharDevice(device) => writer.push_char_device(device.into(), at, header)?,
            PseudoNode::Symlink(ref target) => writer.push_symlink(path_of(target), at, header)?,
            PseudoNode::Fifo => writer.push_fifo(at, header)?,
            PseudoNode::Socket => writer.push_socket(at, header)?,
            PseudoNode::Command(ref command) => {
                let status = content::with_output(command, |it| writer.push_file(it, at, header))?;
                if !status.success() {
                    let fault = format!("the command '{}' ended with {status}", escape(command));
                    self.tolerate_command(placed, fault)?;
                }
            }
            PseudoNode::Data { len, offset } => {
                content::with_data(placed, offset, len, |it| writer.push_file(it, at, header))?;
            }
        }
        self.add_xattrs(path, file_type)
    }

    fn tolerate_command(&mut self, placed: &PlacedDefinition, fault: String) -> Result<()> {
        if !self.rules.options.ignore_failed_commands {
            return Err(BackhandError::invalid(fault));
        }
        self.warnings.warn(format_args!("{}: {fault}; stored what it printed", placed.place()));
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
        if self.rules.takes_xattrs {
            self.writer.entry_mut(path_of(path))?.set_xattr(xattr.clone())?;
        }
        Ok(None)
    }

    fn link(&mut self, path: &[u8], target: &[u8]) -> Result<()> {
        if !self.rules.options.no_hard_links {
            return self.writer.push_hard_link(path_of(target), path_of(path));
        }
        match self.defined.get(target).map(|&it| (it, &it.definition.action)) {
            Some((placed, PseudoAction::Create(attributes, node)))
                if *node != PseudoNode::Directory =>
            {
                self.create(path, attributes, node, placed)
            }
            _ => Err(BackhandError::invalid(
                "with -no-hardlinks, L can copy only a file that a definition creates",
            )),
        }
    }

    fn link_to_host(&mut self, path: &[u8], file: &[u8], follow: bool) -> Result<()> {
        let (source, identity) = host_file(file, follow).located(escape(file))?;
        if source.symlink_metadata()?.is_dir() {
            return Err(BackhandError::invalid("a directory cannot have a hard link"))
                .located(escape(file));
        }
        let options = self.rules.options;
        match self.filter.path_of_link_target(identity) {
            Some(first) if !options.no_hard_links => self.link(path, &first),
            _ => {
                self.filter.note_link_target(identity, path);
                let report =
                    self.writer.import(source, path_of(path), &self.rules.import_options())?;
                self.warnings.pass_on(&[report])
            }
        }
    }
}
