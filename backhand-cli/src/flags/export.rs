//! A table as a `clap::Command`, for man pages and shell completions. It never parses.

use clap::{Arg, ArgAction, Command, ValueHint};

use super::{Flag, Table, Takes, help};

impl<Id> Table<Id> {
    /// Clap knows only the `--long` spellings, which our parser accepts as well.
    pub fn to_clap(&self) -> Command {
        let notes = self.sections.iter().filter(|section| !section.text.is_empty());
        let notes: Vec<_> = notes.map(|note| format!("{}:\n{}", note.title, note.text)).collect();
        let own = self.sections.iter().flat_map(|section| {
            section.flags.iter().map(|flag| to_arg(flag, flag.names).help_heading(section.title))
        });
        // A table may take a short spelling such as -v for itself.
        let is_free = |name: &&str| !self.flags().any(|flag| flag.names.contains(name));
        let common = help::FLAGS.iter().filter_map(|flag| {
            let free = flag.names.iter().take_while(|name| is_free(name)).count();
            (free > 0).then(|| to_arg(flag, &flag.names[..free]).help_heading("Help"))
        });
        Command::new(self.name)
            .about(self.about)
            .version(env!("CARGO_PKG_VERSION"))
            .override_usage(format!("{} {}", self.name, self.usage))
            .after_long_help(notes.join("\n\n"))
            .disable_help_flag(true)
            .disable_version_flag(true)
            .args(own)
            .args(common)
            .arg(Arg::new("operands").num_args(0..).value_hint(ValueHint::AnyPath).hide(true))
    }
}

fn to_arg<Id>(flag: &Flag<Id>, names: &'static [&'static str]) -> Arg {
    let mut arg = Arg::new(names[0]).help(flag.help).hide(flag.help.is_empty());
    for &name in names {
        arg = match *name.as_bytes() {
            [letter] if arg.get_short().is_none() => arg.short(char::from(letter)),
            [letter] => arg.visible_short_alias(char::from(letter)),
            _ if arg.get_long().is_none() => arg.long(name),
            _ => arg.visible_alias(name),
        };
    }
    match flag.takes {
        Takes::Exactly([]) => arg.action(ArgAction::SetTrue),
        Takes::Exactly(values) => arg.value_names(values).value_hint(hint(values[0])),
        Takes::Rest(value) | Takes::UntilSemicolon(value) => {
            arg.value_name(value).num_args(1..).value_hint(hint(value))
        }
    }
}

fn hint(placeholder: &str) -> ValueHint {
    match placeholder {
        "DIR" => ValueHint::DirPath,
        "FILE" | "PATH" => ValueHint::AnyPath,
        _ => ValueHint::Other,
    }
}
