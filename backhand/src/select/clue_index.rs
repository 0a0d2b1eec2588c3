//! Finding, among thousands of patterns, the few that a name could match.
//!
//! Nearly every pattern has a clue: some text without which no name matches it, as `.so` in `*.so*`.
//! The clues lie in a trie, which is walked from each byte of a name.

use std::cmp::Reverse;
use std::collections::HashMap;

/// Texts of which a name has to contain one. None is empty.
pub(super) type Clue = Vec<Vec<u8>>;

/// The clue for a choice among `branches`, each given by its own clues, if every branch has one.
pub(super) fn clue_of_choice(branches: impl Iterator<Item = Vec<Clue>>) -> Option<Clue> {
    let best = branches.map(|clues| clues.into_iter().max_by_key(shortest_len));
    best.collect::<Option<Vec<_>>>().map(|clues| clues.concat())
}

fn shortest_len(clue: &Clue) -> usize {
    clue.iter().map(Vec::len).min().unwrap_or(0)
}

const ROOT: usize = 0;

#[derive(Clone, Debug, Default)]
pub(super) struct ClueIndex {
    /// From a node of the trie and a byte to the next node.
    edges: HashMap<(usize, u8), usize>,
    /// The patterns whose clue ends at a node. Those without a clue are at the root.
    patterns: HashMap<usize, Vec<usize>>,
}

impl ClueIndex {
    /// Files `pattern` under the clue that the fewest others have, since `a1*.conf` and `a2*.conf`
    /// are not told apart by the longest.
    pub fn add(&mut self, pattern: usize, clues: Vec<Clue>) {
        let sharers = |clue: &Clue| -> usize {
            let ends = clue.iter().filter_map(|text| self.walk(text).nth(text.len() - 1));
            ends.map(|node| self.patterns_at(node).len()).sum()
        };
        let best = clues.into_iter().min_by_key(|it| (sharers(it), Reverse(shortest_len(it))));
        for text in best.unwrap_or_else(|| vec![Vec::new()]) {
            let end = text.iter().fold(ROOT, |node, &byte| {
                let fresh = self.edges.len() + 1;
                *self.edges.entry((node, byte)).or_insert(fresh)
            });
            self.patterns.entry(end).or_default().push(pattern);
        }
    }

    /// In ascending order, each once.
    pub fn candidates(&self, name: &[u8]) -> Vec<usize> {
        let nodes = (0..name.len()).flat_map(|start| self.walk(&name[start..])).chain([ROOT]);
        let mut found: Vec<_> = nodes.flat_map(|node| self.patterns_at(node)).copied().collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The nodes for ever longer starts of `text`, as far as the trie has them.
    fn walk(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        text.iter().scan(ROOT, |node, &byte| {
            *node = *self.edges.get(&(*node, byte))?;
            Some(*node)
        })
    }

    fn patterns_at(&self, node: usize) -> &[usize] {
        self.patterns.get(&node).map_or(&[], Vec::as_slice)
    }
}
