//! Symbolic links that Linux follows to a file or a directory, and a boot loader does not.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use crate::inspect::verify::findings::Findings;
use crate::inspect::verify::rules::{EXTENDED_DIRECTORY, LINK_DEPTH, LINK_FORM, boot_loaders_read};

use crate::error::{BackhandError, Result};
use crate::image::DirEntry;
use crate::model::FileType;
use crate::model::name::{self, Namespace};

/// The most links that either boot loader follows for one path.
const MAX_LINKS_FOLLOWED: u64 = 7;
const ROOT: usize = 0;

struct NamedInode {
    reference: u64,
    file_type: FileType,
    target: Option<Box<[u8]>>,
    children: HashMap<Box<[u8]>, usize>,
}

/// The tree in memory, since a lookup in the image for each link would read listings over and over.
#[derive(Default)]
pub struct SymlinkChecker {
    nodes: Vec<NamedInode>,
    /// The nodes from the root to the last entry.
    trail: Vec<usize>,
    /// Each link's path and node.
    links: Vec<(Vec<u8>, usize)>,
    /// The references of links that U-Boot does not see when the path goes on after them.
    late: HashSet<u64>,
    /// The links that the current lookup has met.
    met: Cell<u64>,
    /// The bytes of paths and targets that have been resolved, and not yet counted against the limit.
    effort: Cell<u64>,
}

impl SymlinkChecker {
    /// Takes the next entry of a walk.
    pub fn visit(&mut self, entry: &DirEntry, findings: &mut Findings) -> Result<()> {
        if !findings.applies(LINK_DEPTH) {
            return Ok(());
        }
        let inode = &entry.metadata;
        let node = self.nodes.len();
        let name = name::components(&entry.path).next_back().unwrap_or_default();
        let target = inode.link_target_bytes();
        let link_cost = target.map_or(0, |target| target.len() + entry.path.len());
        findings.budget.spend((size_of::<NamedInode>() + name.len() + link_cost) as u64)?;
        self.trail.truncate(entry.depth);
        if let Some(&parent) = self.trail.last() {
            self.nodes[parent].children.insert(name.into(), node);
        }
        self.trail.push(node);
        self.links.extend(target.map(|_| (entry.path.clone(), node)));
        self.nodes.push(NamedInode {
            reference: inode.reference,
            file_type: inode.file_type(),
            target: target.map(Box::from),
            children: HashMap::new(),
        });
        Ok(())
    }

    pub(super) fn note_late(&mut self, reference: u64) {
        self.late.insert(reference);
    }

    /// Follows each link of a walk that met no damage.
    pub fn finish(&self, findings: &mut Findings) -> Result<()> {
        for (path, link) in &self.links {
            self.check(path, &self.nodes[*link], findings);
            findings.budget.spend(self.effort.take())?;
        }
        Ok(())
    }

    fn check(&self, path: &[u8], link: &NamedInode, findings: &mut Findings) {
        let Some(end) = self.find(path, true).filter(|end| boot_loaders_read(end.file_type)) else {
            return;
        };
        if self.met.get() > MAX_LINKS_FOLLOWED {
            let fault = format_args!("the way leads through more than {MAX_LINKS_FOLLOWED} links");
            findings.flag(LINK_DEPTH, Some(path), fault);
        } else if self.follow_as_u_boot(path).is_none_or(|it| it.reference != end.reference) {
            let fault = "the link is not followed rightly: use a plain relative target";
            findings.flag(LINK_FORM, Some(path), fault);
        } else if end.file_type == FileType::Dir && self.late.contains(&link.reference) {
            flag_unreachable(path, findings);
        }
    }

    fn find(&self, path: &[u8], follow_last: bool) -> Option<&NamedInode> {
        self.met.set(0);
        self.effort.update(|effort| effort + path.len() as u64);
        let trail = self.resolve(&ROOT, path, follow_last).ok()?;
        self.nodes.get(trail.last().map_or(ROOT, |(_, node)| *node))
    }

    fn follow_as_u_boot(&self, path: &[u8]) -> Option<&NamedInode> {
        let mut path = path.to_vec();
        for _ in 0..=MAX_LINKS_FOLLOWED {
            let node = self.find(&path, false)?;
            let Some(target) = &node.target else { return Some(node) };
            path = join_as_u_boot(&path, target)?;
        }
        None
    }
}

/// Flags a directory, or a link to one, that U-Boot cannot pass through.
pub(super) fn flag_unreachable(path: &[u8], findings: &mut Findings) {
    let fault =
        "nothing in it is found, as it comes late in a directory that is large or has xattrs";
    findings.flag(EXTENDED_DIRECTORY, Some(path), fault);
}

/// U-Boot joins the text of the target to that of the link's directory, even if it is absolute. It
/// understands `..` only at the start, before a name and within the image, and `.` nowhere.
fn join_as_u_boot(link: &[u8], target: &[u8]) -> Option<Vec<u8>> {
    let mut names: Vec<_> = name::components(link).collect();
    names.pop();
    let mut rest = target;
    while let Some(after) = rest.strip_prefix(b"../") {
        names.pop()?;
        rest = after;
    }
    let rest = target.strip_prefix(b"/").unwrap_or(rest);
    for name in rest.strip_suffix(b"/").unwrap_or(rest).split(|&byte| byte == b'/') {
        if matches!(name, b"" | b"." | b"..") {
            return None;
        }
        names.push(name);
    }
    Some(names.join(&b'/'))
}

impl Namespace for SymlinkChecker {
    type Node = usize;

    fn child(&self, directory: &usize, name: &[u8]) -> Result<usize> {
        let child = *self.nodes[*directory].children.get(name).ok_or(BackhandError::NotFound)?;
        if let Some(target) = &self.nodes[child].target {
            self.met.update(|met| met + 1);
            self.effort.update(|effort| effort + target.len() as u64);
        }
        Ok(child)
    }

    fn link_target<'a>(&'a self, node: &'a usize) -> Option<&'a [u8]> {
        self.nodes[*node].target.as_deref()
    }

    fn is_directory(&self, node: &usize) -> bool {
        self.nodes[*node].file_type == FileType::Dir
    }
}
