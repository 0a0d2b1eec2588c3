//! Which entries a command line chooses.

use std::cell::Cell;
use std::collections::HashMap;

use backhand::text::escape;
use backhand::{DirEntry, Image};

use super::follow;
use super::options::{Options, Request};
use super::problems::Problems;
use crate::common::pattern::{Pattern, Syntax, components};
use crate::failure::{Failure, Result};

/// Marks a path to leave out at any depth.
const UNANCHORED: &[u8] = b"... ";

pub struct Selection<'a> {
    includes: PathSet,
    excludes: PathSet,
    unanchored_excludes: PathSet,
    /// Each chosen path, with the nodes of `includes` that stand for it.
    requests: Vec<(&'a Request, Vec<usize>)>,
    notices: Vec<String>,
    max_depth: usize,
}

impl<'a> Selection<'a> {
    pub fn new(image: &Image<'_>, options: &'a Options) -> Result<Self> {
        let mut selection = Self {
            includes: PathSet::default(),
            excludes: PathSet::default(),
            unanchored_excludes: PathSet::default(),
            requests: Vec::new(),
            notices: Vec::new(),
            max_depth: options.max_depth.unwrap_or(usize::MAX),
        };
        if options.has_extract_file && options.includes.is_empty() {
            selection.notices.push("-extract-file names no path, so all were taken".into());
        }
        for request in &options.includes {
            selection.include(image, options, request)?;
        }
        for request in &options.excludes {
            for text in request.readings() {
                let (set, text) = match text.strip_prefix(UNANCHORED) {
                    Some(rest) => (&mut selection.unanchored_excludes, rest),
                    None => (&mut selection.excludes, text),
                };
                if set.add(text, options.syntax()).map_err(|why| request.refuse(why))? == ROOT {
                    return Err(request.refuse("the root cannot be left out"));
                }
            }
        }
        Ok(selection)
    }

    fn include(
        &mut self,
        image: &Image<'_>,
        options: &Options,
        request: &'a Request,
    ) -> Result<()> {
        if request.text.is_empty() {
            return Err(request.refuse("a path is empty"));
        }
        let mut paths: Vec<Vec<u8>> = request.readings().map(<[u8]>::to_vec).collect();
        let mut is_reported = false;
        if options.follow {
            let mut outcome = follow::resolve(image, &paths[0])?;
            if let (Err(_), Some(trimmed)) = (&outcome, paths.get(1)) {
                outcome = follow::resolve(image, trimmed)?;
            }
            match outcome {
                Ok(needed) => paths = needed,
                Err(why) => {
                    let message = format!("{} cannot be resolved: {why}", request.describe());
                    if options.must_resolve {
                        return Err(message.into());
                    }
                    self.notices.push(message);
                    is_reported = true;
                }
            }
        }
        let nodes = paths.iter().map(|path| self.includes.add(path, options.syntax()));
        let nodes = nodes.collect::<Result<_, _>>().map_err(|why| request.refuse(why))?;
        if !is_reported {
            self.requests.push((request, nodes));
        }
        Ok(())
    }

    /// Whether to take an entry whose parent was taken.
    pub fn takes(&self, entry: &DirEntry) -> bool {
        let path = entry.path_bytes();
        let is_chosen = self.includes.is_empty()
            || match self.includes.reach(path, false) {
                Reach::Inside => true,
                Reach::OnTheWay => entry.metadata().is_dir(),
                Reach::Outside => false,
            };
        is_chosen
            && entry.depth() <= self.max_depth
            && self.excludes.reach(path, false) != Reach::Inside
            && self.unanchored_excludes.reach(path, true) != Reach::Inside
    }

    /// Visits the chosen entries in order.
    pub fn walk(
        &self,
        image: &Image<'_>,
        problems: &mut Problems<'_>,
        mut visit: impl FnMut(DirEntry, &mut Problems<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut walk = image.walk();
        while let Some(entry) = walk.next() {
            match entry {
                Ok(entry) if self.takes(&entry) => {
                    if entry.depth() == self.max_depth {
                        walk.skip_children();
                    }
                    visit(entry, problems)?;
                }
                Ok(_) => walk.skip_children(),
                Err(error) => problems.damage(error)?,
            }
        }
        Ok(())
    }

    /// After a walk, names the paths that chose nothing.
    pub fn report_unmatched(&self, problems: &Problems<'_>) {
        self.notices.iter().for_each(|message| problems.notice(message));
        for (request, nodes) in &self.requests {
            if !nodes.iter().any(|&node| self.includes.nodes[node].was_reached.get()) {
                problems.notice(format_args!("{} matches nothing", request.describe()));
            }
        }
    }
}

impl Request {
    /// Spaces at the end of a line may be a slip or part of the name, so both readings count.
    pub fn readings(&self) -> impl Iterator<Item = &[u8]> {
        let trimmed = self.text.trim_ascii_end();
        let is_ambiguous =
            self.place.is_some() && trimmed != self.text && !matches!(trimmed, [] | [.., b'\\']);
        std::iter::once(&self.text[..]).chain(is_ambiguous.then_some(trimmed))
    }

    pub fn describe(&self) -> String {
        let place = self.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
        format!("{place}'{}'", escape(&self.text))
    }

    pub fn refuse(&self, why: impl std::fmt::Display) -> Failure {
        match &self.place {
            Some(place) => format!("{place}: {why}").into(),
            None => Failure::usage(why),
        }
    }
}

const ROOT: usize = 0;

/// Path patterns as a tree of components, so that a long list of plain paths costs one look-up
/// for each component.
#[derive(Default)]
struct PathSet {
    nodes: Vec<Node>,
}

#[derive(Default)]
struct Node {
    named: HashMap<Vec<u8>, usize>,
    patterned: Vec<(Pattern, usize)>,
    ends_a_path: bool,
    was_reached: Cell<bool>,
}

#[derive(PartialEq, Eq)]
enum Reach {
    Outside,
    /// A pattern may match something below the path.
    OnTheWay,
    /// A pattern matches the path or a directory above it.
    Inside,
}

impl PathSet {
    fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Returns the node at which the path ends.
    fn add(&mut self, path: &[u8], syntax: Syntax) -> Result<usize, String> {
        self.nodes.resize_with(self.nodes.len().max(1), Node::default);
        let mut at = ROOT;
        for component in components(path).filter(|it| syntax == Syntax::Regex || *it != b".") {
            let fresh = self.nodes.len();
            at = match Pattern::new(component, syntax)? {
                Pattern::Literal(name) => *self.nodes[at].named.entry(name).or_insert(fresh),
                pattern => {
                    self.nodes[at].patterned.push((pattern, fresh));
                    fresh
                }
            };
            if at == fresh {
                self.nodes.push(Node::default());
            }
        }
        self.nodes[at].ends_a_path = true;
        Ok(at)
    }

    fn reach(&self, path: &[u8], from_any_depth: bool) -> Reach {
        let Some(root) = self.nodes.first() else { return Reach::Outside };
        root.was_reached.set(true);
        let (mut active, mut is_inside) = (vec![root], root.ends_a_path);
        for name in components(path) {
            let children = active.iter().flat_map(|node| {
                let matching = node.patterned.iter().filter(|(pattern, _)| pattern.matches(name));
                node.named.get(name).into_iter().chain(matching.map(|(_, child)| child))
            });
            active = children.map(|&child| &self.nodes[child]).collect();
            active.iter().for_each(|node| node.was_reached.set(true));
            is_inside |= active.iter().any(|node| node.ends_a_path);
            if from_any_depth {
                active.push(root);
            } else if active.is_empty() {
                break;
            }
        }
        match (is_inside, active.is_empty()) {
            (true, _) => Reach::Inside,
            (false, false) => Reach::OnTheWay,
            (false, true) => Reach::Outside,
        }
    }
}
