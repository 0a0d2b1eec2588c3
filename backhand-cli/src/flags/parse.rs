//! Splits a command line into options and positional words.

use std::ffi::{OsStr, OsString};

use backhand::text::escape_path;

use super::help::{self, Help};
use super::{Arguments, Flag, Given, Table, Takes, record};
use crate::failure::{Failure, Result};
use crate::host;
use crate::terminal::output;

impl<Id: Copy> Table<Id> {
    /// Parses the words after the program's name. `None` means that help or the version was asked
    /// for and has been printed.
    ///
    /// Options may stand before or after positional words, behind one dash or two, and with
    /// `=value` attached. A lone `-` is positional, and so is everything after `--`.
    pub fn parse(&self, args: Vec<OsString>) -> Result<Option<Arguments<Id>>> {
        record::append_command_line(self.name, &args)?;
        let mut parsed = Arguments { options: Vec::new(), positionals: Vec::new() };
        let mut help_options: Vec<Given<Help>> = Vec::new();
        let mut words = args.into_iter();
        while let Some(word) = words.next() {
            if word == "--" {
                parsed.positionals.extend(words.by_ref());
            } else if word.len() < 2 || !word.as_encoded_bytes().starts_with(b"-") {
                parsed.positionals.push(word);
            } else {
                let mut halves = word.as_encoded_bytes().splitn(2, |&byte| byte == b'=');
                let spelling = String::from_utf8_lossy(halves.next().unwrap_or_default());
                let attached = halves.next().map(host::part_of_word);
                let name = spelling.strip_prefix("--").unwrap_or(&spelling[1..]);
                if let Some(flag) = self.flags().find(|flag| flag.names.contains(&name)) {
                    parsed.options.push(take_values(flag, &spelling, attached, &mut words)?);
                } else if let Some(flag) = help::FLAGS.iter().find(|f| f.names.contains(&name)) {
                    help_options.push(take_values(flag, &spelling, attached, &mut words)?);
                } else {
                    return Err(self.unknown(&word, name));
                }
            }
        }
        match help::answer(self, &help_options)? {
            Some(text) => Ok(output::print(text).map(|()| None)?),
            None => Ok(Some(parsed)),
        }
    }

    fn unknown(&self, word: &OsStr, name: &str) -> Failure {
        let shared_prefix =
            |known: &str| known.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count();
        let nearest = self
            .flags()
            .filter(|flag| !flag.help.is_empty())
            .flat_map(|flag| flag.names)
            .filter(|known| shared_prefix(known) >= 3.max(name.len() * 2 / 3))
            .max_by_key(|known| shared_prefix(known));
        let hint = nearest.map(|known| format!(" (did you mean -{known}?)")).unwrap_or_default();
        Failure::usage(format_args!("unknown option {}{hint}", escape_path(word)))
    }
}

fn take_values<Id: Copy>(
    flag: &Flag<Id>,
    spelling: &str,
    attached: Option<OsString>,
    words: &mut impl Iterator<Item = OsString>,
) -> Result<Given<Id>> {
    let mut given =
        Given { id: flag.id, spelling: spelling.to_owned(), values: Vec::from_iter(attached) };
    let complete = match flag.takes {
        Takes::Exactly([]) if !given.values.is_empty() => {
            return Err(given.refuse("takes no value"));
        }
        Takes::Exactly(placeholders) => {
            given.values.extend(words.take(placeholders.len() - given.values.len()));
            given.values.len() == placeholders.len()
        }
        Takes::Rest(_) => {
            given.values.extend(words);
            !given.values.is_empty()
        }
        Takes::UntilSemicolon(_) => loop {
            match words.next() {
                Some(word) if word == ";" => break true,
                Some(word) => given.values.push(word),
                None => break false,
            }
        },
    };
    if !complete {
        return Err(given.refuse(format_args!("must be followed by{}", flag.placeholders())));
    }
    Ok(given)
}

#[cfg(test)]
mod tests {
    use super::super::Section;
    use super::*;

    static TABLE: Table<char> = Table {
        name: "tool",
        about: "",
        usage: "",
        sections: &[Section::new(
            "all",
            "All",
            &[
                Flag::new('f', &["force", "f"], &[], "Force"),
                Flag::new('d', &["dest", "d"], &["DIR"], "Where"),
                Flag::list('x', &["ex"], Takes::UntilSemicolon("PATH"), "Some"),
                Flag::list('e', &["e"], Takes::Rest("PATH"), "The rest"),
            ],
        )],
    };

    fn parse(line: &str) -> String {
        match TABLE.parse(line.split(' ').map(OsString::from).collect()) {
            Ok(parsed) => {
                let Arguments { options, positionals } = parsed.unwrap();
                let options =
                    options.iter().map(|given| format!("{}{:?} ", given.id, given.values));
                format!("{}{positionals:?}", options.collect::<String>()).replace('"', "")
            }
            Err(failure) => failure.message,
        }
    }

    #[test]
    fn options_keep_their_order_around_positionals() {
        assert_eq!(parse("-d -f a --dest=b=c - --f"), "d[-f] d[b=c] f[] [a, -]");
        assert_eq!(parse("-ex a -f ; b -e c -f"), "x[a, -f] e[c, -f] [b]");
        assert_eq!(parse("-f -- -d"), "f[] [-d]");
    }

    #[test]
    fn mistakes_name_the_option() {
        assert_eq!(parse("a -d"), "-d: must be followed by DIR");
        assert_eq!(parse("-ex a"), "-ex: must be followed by PATH... ;");
        assert_eq!(parse("--force=no"), "--force: takes no value");
        assert_eq!(parse("-forse"), "unknown option -forse (did you mean -force?)");
    }
}
