//! The description of a command's options.

/// Everything about one command's interface. `Id` is the command's own enum of options.
pub struct Table<Id: 'static> {
    pub name: &'static str,
    /// One line.
    pub about: &'static str,
    /// What follows the name, such as `[OPTIONS] IMAGE [PATH...]`.
    pub usage: &'static str,
    pub sections: &'static [Section<Id>],
}

/// A part of the help: some options, some text, or both.
pub struct Section<Id: 'static> {
    /// The word that `-help-section` takes.
    pub name: &'static str,
    pub title: &'static str,
    pub flags: &'static [Flag<Id>],
    /// Printed after the options, with its line breaks kept.
    pub text: &'static str,
}

pub struct Flag<Id> {
    pub id: Id,
    /// Every spelling, without the dash, the usual one first.
    pub names: &'static [&'static str],
    pub takes: Takes,
    /// Empty for an option that is accepted but not listed.
    pub help: &'static str,
}

/// The words that follow an option, by the placeholders that the help shows for them.
#[derive(Clone, Copy)]
pub enum Takes {
    Exactly(&'static [&'static str]),
    /// The rest of the command line.
    Rest(&'static str),
    /// Words up to a lone `;`.
    UntilSemicolon(&'static str),
}

impl<Id> Section<Id> {
    pub const fn new(name: &'static str, title: &'static str, flags: &'static [Flag<Id>]) -> Self {
        Self { name, title, flags, text: "" }
    }

    pub const fn text(name: &'static str, title: &'static str, text: &'static str) -> Self {
        Self { name, title, flags: &[], text }
    }
}

impl<Id> Flag<Id> {
    /// An option with one word after it for each placeholder in `values`.
    pub const fn new(
        id: Id,
        names: &'static [&'static str],
        values: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        Self { id, names, takes: Takes::Exactly(values), help }
    }

    /// An option that takes a list of words.
    pub const fn list(
        id: Id,
        names: &'static [&'static str],
        takes: Takes,
        help: &'static str,
    ) -> Self {
        Self { id, names, takes, help }
    }

    pub(super) fn placeholders(&self) -> String {
        match self.takes {
            Takes::Exactly(values) => values.iter().map(|value| format!(" {value}")).collect(),
            Takes::Rest(value) => format!(" {value}..."),
            Takes::UntilSemicolon(value) => format!(" {value}... ;"),
        }
    }
}

impl<Id> Table<Id> {
    pub fn flags(&self) -> impl Iterator<Item = &'static Flag<Id>> {
        self.sections.iter().flat_map(|section| section.flags)
    }
}
