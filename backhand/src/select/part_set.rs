//! The wildcards and regular expressions that may match the next name of a path.

use std::collections::HashMap;

use super::clue_index::ClueIndex;
use super::part::PatternPart;

/// Up to so many, trying each is quicker than asking the index.
const MAX_TRIED_IN_TURN: usize = 8;

/// Each part leads to a node of the matcher.
#[derive(Clone, Debug, Default)]
pub(super) struct PartSet {
    parts: Vec<(PatternPart, usize)>,
    /// One matcher has only one syntax, so equal texts are equal parts.
    node_by_text: HashMap<Vec<u8>, usize>,
    index: ClueIndex,
}

impl PartSet {
    /// Returns the node that `part` leads to, which is `fresh` unless the set has the part already.
    pub fn add(&mut self, part: PatternPart, fresh: usize) -> usize {
        *self.node_by_text.entry(part.text().to_vec()).or_insert_with(|| {
            self.index.add(self.parts.len(), part.clues());
            self.parts.push((part, fresh));
            fresh
        })
    }

    /// The parts that have to be tried on `name`.
    pub fn candidates(&self, name: &[u8]) -> impl Iterator<Item = &(PatternPart, usize)> {
        let (all, some) = match self.parts.len() <= MAX_TRIED_IN_TURN {
            true => (&self.parts[..], Vec::new()),
            false => (&[][..], self.index.candidates(name)),
        };
        all.iter().chain(some.into_iter().map(|position| &self.parts[position]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::select::PatternSyntax::{self, Regex, Wildcard};

    fn set_of(texts: impl Iterator<Item = String>, syntax: PatternSyntax) -> PartSet {
        let mut set = PartSet::default();
        for (node, text) in texts.enumerate() {
            set.add(PatternPart::new(text.as_bytes(), syntax).unwrap(), node);
        }
        set
    }

    #[test]
    fn a_name_is_tried_on_few_of_many_patterns() {
        for (syntax, form) in [
            (Wildcard, "libN*"),
            (Wildcard, "*N*.configuration"),
            (Wildcard, "@(libN|binN)*"),
            (Wildcard, "*"),
            (Regex, r"^libN.*\.configuration$"),
            (Regex, "(libN|binN)+[.]"),
        ] {
            let set = set_of((100..400).map(|it| form.replace('N', &it.to_string())), syntax);
            let tried: Vec<_> = set.candidates(b"lib234.configuration").collect();
            assert!(tried.len() <= 2, "{form}: {}", tried.len());
            assert!(tried.iter().any(|it| it.0.matches(b"lib234.configuration")), "{form}");
        }
    }

    #[test]
    fn no_pattern_that_matches_is_passed_over() {
        let wildcards = "a b * ? [ab] ?(a) *(ab) +(a|b) @(ab|) @(a|*) !(a) \\*";
        let regexes = "a b .* . [ab] a? (ab)* (a|b)+ (ab|) (a|.) a{0,2} ^ $ |";
        let names = ["a", "b", "c", "*", "ab", "ba", "aa", "cb", "abab", "bca", "a*b"];
        for (syntax, pieces) in [(Wildcard, wildcards), (Regex, regexes)] {
            let pieces = || pieces.split(' ');
            let set = set_of(pieces().flat_map(|a| pieces().map(move |b| [a, b].concat())), syntax);
            for name in names.map(str::as_bytes) {
                let matching = |it: &(PatternPart, usize)| it.0.matches(name).then_some(it.1);
                let wanted: Vec<_> = set.parts.iter().filter_map(matching).collect();
                assert_eq!(set.candidates(name).filter_map(matching).collect::<Vec<_>>(), wanted);
            }
        }
    }
}
