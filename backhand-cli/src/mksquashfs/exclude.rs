//! `-e` and `-ef`.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;

use backhand::text::escape;

use super::identity::{self, Identity};
use super::options::{Input, Options};
use super::words::unescape;
use crate::common::lines::TextFile;
use crate::common::pattern::{Pattern, Syntax, components};
use crate::failure::{Context, Result};

#[derive(Default)]
pub struct Excludes {
    /// Plain excludes name files of the host, and so all their hard links.
    identities: HashSet<Identity>,
    /// Absolute paths in the image, for patterns without wildcards, of which there may be thousands.
    paths: HashSet<Vec<u8>>,
    rules: Vec<Rule>,
}

struct Rule {
    is_anchored: bool,
    names: Vec<Pattern>,
}

impl Excludes {
    pub fn load(options: &Options) -> Result<Self> {
        let mut excludes = Self::default();
        for word in &options.excludes {
            excludes.add(word.as_bytes(), "-e", options)?;
        }
        for path in &options.exclude_files {
            for line in TextFile::read(path)?.lines() {
                // A pattern has its own use for backslashes, but `\#` only keeps off a comment.
                let text = line.text.strip_prefix(b"\\").filter(|rest| rest.starts_with(b"#"));
                let text = text.unwrap_or(line.text);
                excludes.add(text, &line.place(), options)?;
                // Spaces at the end may be part of a name, but are more often a slip.
                let trimmed = text.trim_ascii_end();
                if trimmed != text && !trimmed.ends_with(b"\\") && syntax(options).is_some() {
                    excludes.add(trimmed, &line.place(), options)?;
                }
            }
        }
        Ok(excludes)
    }

    pub fn add_identity(&mut self, identity: Identity) {
        self.identities.insert(identity);
    }

    fn add(&mut self, text: &[u8], place: &str, options: &Options) -> Result<()> {
        if let Some(syntax) = syntax(options) {
            // Members of an archive are often spelt with a leading "./".
            let is_tar = options.input == Input::Tar;
            let text = text.strip_prefix(b"./").filter(|_| is_tar).unwrap_or(text);
            return self.add_pattern(text, syntax).context(place);
        }
        let spellings = [text, text.trim_ascii_end(), &unescape(text)];
        let mut found = spellings.iter().map(|path| identity::find(path, &options.sources));
        match found.find(|identities| !identities.is_empty()) {
            Some(identities) => self.identities.extend(identities),
            None if identity::is_explicit(text) => {
                options.tolerate(format_args!("{place}: '{}' does not exist", escape(text)))?;
            }
            None => options.warn(format_args!(
                "{place}: no source has '{}' in it (patterns need -wildcards)",
                escape(text)
            )),
        }
        Ok(())
    }

    fn add_pattern(&mut self, text: &[u8], syntax: Syntax) -> Result<(), String> {
        if identity::is_explicit(text) {
            let text = escape(text);
            return Err(format!("'{text}': a pattern cannot start with /, ./ or ../"));
        }
        let floating = text.strip_prefix(b"... ");
        let names = components(floating.unwrap_or(text)).map(|name| Pattern::new(name, syntax));
        let names: Vec<Pattern> = names.collect::<Result<_, _>>()?;
        let literal = |name: &Pattern| match name {
            Pattern::Literal(name) => Some([b"/", &name[..]].concat()),
            _ => None,
        };
        match names.iter().map(literal).collect::<Option<Vec<_>>>() {
            _ if names.is_empty() => {}
            Some(path) if floating.is_none() => drop(self.paths.insert(path.concat())),
            _ => self.rules.push(Rule { is_anchored: floating.is_none(), names }),
        }
        Ok(())
    }

    /// Whether the entry at this absolute path is excluded by itself, whatever its parents are.
    pub fn matches(&self, path: &[u8], identity: Option<Identity>) -> bool {
        identity.is_some_and(|identity| self.identities.contains(&identity))
            || self.paths.contains(path)
            || self.rules.iter().any(|rule| rule.matches(path))
    }
}

fn syntax(options: &Options) -> Option<Syntax> {
    options.syntax.or((options.input == Input::Tar).then_some(Syntax::Wildcard))
}

impl Rule {
    fn matches(&self, path: &[u8]) -> bool {
        let mut names = path.rsplit(|&byte| byte == b'/').filter(|name| !name.is_empty());
        self.names.iter().rev().all(|pattern| names.next().is_some_and(|it| pattern.matches(it)))
            && (!self.is_anchored || names.next().is_none())
    }
}
