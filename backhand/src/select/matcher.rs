//! The one matcher of paths against patterns.
//!
//! Patterns are merged into a tree with a node for each part, so a list of thousands of plain paths
//! costs one look-up for each name of a path. Of many wildcards, a name is tried only on those that it
//! could match. Matching keeps the set of nodes that the names so far lead to, so `**` needs no
//! backtracking.

use std::collections::HashMap;

use super::part::PatternPart;
use super::part_set::PartSet;
use crate::model::name;

const ROOT: usize = 0;

#[derive(Clone, Debug, Default)]
pub(super) struct PathMatcher {
    /// Empty until the first pattern is added.
    nodes: Vec<MatcherNode>,
}

#[derive(Clone, Debug, Default)]
struct MatcherNode {
    by_name: HashMap<Vec<u8>, usize>,
    by_pattern: Option<Box<PartSet>>,
    /// The child for `**`, which is reached without using up a name.
    any_depth: Option<usize>,
    /// Whether this is such a child. Every name leads from it to itself.
    repeats: bool,
    has_children: bool,
    ends_a_pattern: bool,
}

/// Tells a pattern from the others of its matcher. Equal patterns share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct PatternId(usize);

impl PatternId {
    /// For tables of [`PathMatcher::id_count`] rows.
    pub fn index(self) -> usize {
        self.0
    }
}

/// Where a path lies with respect to what the patterns match.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Outside,
    /// A pattern may match something below the path.
    OnTheWay,
    /// A pattern matches the path or a directory above it.
    Inside,
}

impl PathMatcher {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub fn id_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn add(&mut self, parts: impl IntoIterator<Item = PatternPart>) -> PatternId {
        self.nodes.resize_with(self.nodes.len().max(1), MatcherNode::default);
        let mut at = ROOT;
        for part in parts.into_iter().filter(|part| !part.is_dot()) {
            let fresh = self.nodes.len();
            let repeats = matches!(part, PatternPart::AnyDepth);
            let node = &mut self.nodes[at];
            node.has_children = true;
            at = match part {
                PatternPart::Literal(name) => *node.by_name.entry(name).or_insert(fresh),
                PatternPart::AnyDepth => *node.any_depth.get_or_insert(fresh),
                pattern => node.by_pattern.get_or_insert_default().add(pattern, fresh),
            };
            if at == fresh {
                self.nodes.push(MatcherNode { repeats, ..MatcherNode::default() });
            }
        }
        self.nodes[at].ends_a_pattern = true;
        PatternId(at)
    }

    /// Also calls `on_match` with each pattern that matches `path` or a directory above it.
    pub fn reach(&self, path: &[u8], on_match: impl FnMut(PatternId)) -> Reach {
        self.follow(path, true, on_match)
    }

    /// Whether a pattern matches `path` itself, for callers that have judged its parents already.
    /// Also calls `on_match` with each that does.
    pub fn matches(&self, path: &[u8], on_match: impl FnMut(PatternId)) -> bool {
        self.follow(path, false, on_match) == Reach::Inside
    }

    fn follow(
        &self,
        path: &[u8],
        parents_count: bool,
        mut on_match: impl FnMut(PatternId),
    ) -> Reach {
        if self.is_empty() {
            return Reach::Outside;
        }
        let mut names = name::components(path).peekable();
        let mut is_inside = false;
        let mut active = Vec::new();
        let mut next = Vec::new();
        self.enter(ROOT, &mut active);
        while !active.is_empty() {
            if parents_count || names.peek().is_none() {
                for &at in active.iter().filter(|&&at| self.nodes[at].ends_a_pattern) {
                    is_inside = true;
                    on_match(PatternId(at));
                }
            }
            let Some(name) = names.next() else { break };
            // Spares trying a pattern's last part on a name where its end would not count.
            let may_end = parents_count || names.peek().is_none();
            for at in active.drain(..) {
                let node = &self.nodes[at];
                let candidates = node.by_pattern.iter().flat_map(|set| set.candidates(name));
                let patterned = candidates.filter(|(pattern, child)| {
                    (may_end || self.nodes[*child].has_children) && pattern.matches(name)
                });
                let children = node.by_name.get(name).into_iter().chain(patterned.map(|it| &it.1));
                children
                    .chain(node.repeats.then_some(&at))
                    .for_each(|&it| self.enter(it, &mut next));
            }
            std::mem::swap(&mut active, &mut next);
        }
        match (is_inside, active.is_empty()) {
            (true, _) => Reach::Inside,
            (false, false) => Reach::OnTheWay,
            (false, true) => Reach::Outside,
        }
    }

    /// Adds a node to `active`, and each `**` that follows it.
    fn enter(&self, node: usize, active: &mut Vec<usize>) {
        for at in std::iter::successors(Some(node), |&at| self.nodes[at].any_depth) {
            // Only a `**` can be reached in two ways: from its parent and from itself.
            if !(self.nodes[at].repeats && active.contains(&at)) {
                active.push(at);
            }
        }
    }
}
