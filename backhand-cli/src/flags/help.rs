//! The help and version options that every table has.

use backhand::select::PosixRegex;

use super::{Flag, Given, Table};
use crate::failure::Result;

const DEFAULT_COLUMNS: usize = 80;
const HELP_COLUMN: usize = 28;

#[derive(Clone, Copy, PartialEq)]
pub enum Help {
    Options,
    All,
    Section,
    Option,
    Version,
    Columns,
    NoPager,
}

pub const FLAGS: &[Flag<Help>] = &[
    Flag::new(Help::Options, &["help", "h"], &[], "List the options"),
    Flag::new(Help::All, &["help-all", "ha"], &[], "List the options and the notes on them"),
    Flag::new(
        Help::Section,
        &["help-section", "hs"],
        &["SECTION"],
        "Show a section, by name or regular expression; 'list' gives the names",
    ),
    Flag::new(Help::Option, &["help-option", "ho"], &["REGEX"], "Show the options that match"),
    Flag::new(Help::Columns, &["cols"], &["WIDTH"], "Wrap the help at this width (default 80)"),
    Flag::new(Help::Version, &["version", "v"], &[], "Show the version"),
    Flag::new(Help::NoPager, &["no-pager"], &[], ""),
];

/// One section, ready to print.
struct Part {
    name: &'static str,
    title: &'static str,
    /// Each option's spellings and its lines.
    options: Vec<(&'static [&'static str], String)>,
    text: &'static str,
}

impl Part {
    fn render(&self) -> String {
        let options = self.options.iter().map(|(_, lines)| lines.as_str());
        let text = self.text.lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n");
        format!("{}:\n{}{}", self.title, options.collect::<String>(), text.collect::<String>())
    }
}

/// The text that the help options in `given` ask for, if any does.
pub fn answer<Id>(table: &Table<Id>, given: &[Given<Help>]) -> Result<Option<String>> {
    let columns = given.iter().rfind(|option| option.id == Help::Columns);
    let columns = columns.map_or(Ok(DEFAULT_COLUMNS), |option| option.number(1..=10_000))?;
    let Some(request) = given.iter().find(|o| !matches!(o.id, Help::Columns | Help::NoPager))
    else {
        return Ok(None);
    };
    let parts = parts(table, columns);
    let render = |keep: &dyn Fn(&Part) -> bool| {
        parts.iter().filter(|part| keep(part)).map(Part::render).collect::<Vec<_>>().join("\n")
    };
    let regex = || PosixRegex::new(request.bytes()).map_err(|why| request.refuse(why));
    let heading = format!("{}\n\nUsage: {} {}\n\n", table.about, table.name, table.usage);
    let text = match request.id {
        Help::Version => version(table.name),
        Help::All => heading + &render(&|_| true),
        Help::Section if request.value() == "list" => {
            parts.iter().map(|part| format!("{:<14}{}\n", part.name, part.title)).collect()
        }
        Help::Section if parts.iter().any(|part| request.value() == part.name) => {
            render(&|part| request.value() == part.name)
        }
        Help::Section => {
            let regex = regex()?;
            render(&|part| [part.name, part.title].iter().any(|s| regex.is_match(s.as_bytes())))
        }
        Help::Option => {
            let regex = regex()?;
            let is_wanted = |name: &&str| regex.is_match(format!("-{name}").as_bytes());
            let options = parts.iter().flat_map(|part| &part.options);
            options.filter(|(names, _)| names.iter().any(is_wanted)).map(|o| &*o.1).collect()
        }
        _ => heading + &render(&|part| !part.options.is_empty()),
    };
    if text.is_empty() {
        return Err(request.refuse(format_args!("nothing matches '{}'", request.value().display())));
    }
    Ok(Some(text))
}

/// Scripts take the third word for the release of squashfs-tools whose options they may use.
fn version(name: &str) -> String {
    format!("{name} version 4.7.5 (compatible; backhand {})\n", env!("CARGO_PKG_VERSION"))
}

fn parts<Id>(table: &Table<Id>, columns: usize) -> Vec<Part> {
    let own = table.sections.iter().map(|section| Part {
        name: section.name,
        title: section.title,
        options: describe(section.flags, columns),
        text: section.text,
    });
    let mut parts: Vec<Part> = own.collect();
    let after_options = parts.iter().rposition(|p| !p.options.is_empty()).map_or(0, |at| at + 1);
    let help = Part { name: "help", title: "Help", options: describe(FLAGS, columns), text: "" };
    parts.insert(after_options, help);
    parts
}

fn describe<Id>(flags: &[Flag<Id>], columns: usize) -> Vec<(&'static [&'static str], String)> {
    let listed = flags.iter().filter(|flag| !flag.help.is_empty());
    listed.map(|flag| (flag.names, lay_out(flag, columns))).collect()
}

fn lay_out<Id>(flag: &Flag<Id>, columns: usize) -> String {
    let mut lines = Vec::new();
    let mut line = format!("  -{}{}", flag.names.join(", -"), flag.placeholders());
    if line.len() + 2 > HELP_COLUMN {
        lines.push(std::mem::take(&mut line));
    }
    for word in flag.help.split_whitespace() {
        if line.len() > HELP_COLUMN && line.len() + 1 + word.len() > columns {
            lines.push(std::mem::take(&mut line));
        }
        line = format!("{line:<0$} {word}", HELP_COLUMN - 1);
    }
    lines.push(line);
    lines.join("\n") + "\n"
}
