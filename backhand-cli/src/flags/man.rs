//! A table as a man page. Clap's pages would lose the other spellings and the layout of the notes.

use clap_mangen::roff::{Roff, bold, italic, roman};

use super::{Flag, Table, help};

/// What the foot of every page names.
pub const MAN_SOURCE: &str = concat!("backhand ", env!("CARGO_PKG_VERSION"));

impl<Id> Table<Id> {
    /// The page of the command that is typed as `invocation`, such as `backhand unsquashfs`.
    pub fn man_page(&self, invocation: &str) -> String {
        let title = invocation.replace(' ', "-");
        let mut page = Roff::new();
        page.control("TH", [&title, "1", " ", MAN_SOURCE]);
        page.control("SH", ["NAME"]).text([roman(format!("{title} - {}", self.about))]);
        page.control("SH", ["SYNOPSIS"]).text([bold(invocation), roman(" "), roman(self.usage)]);
        for section in self.sections {
            page.control("SH", [&*section.title.to_uppercase()]);
            section.flags.iter().for_each(|flag| describe(&mut page, flag, flag.names));
            if !section.text.is_empty() {
                page.control("PP", []).control("nf", []);
                page.text([roman(section.text.trim_end())]).control("fi", []);
            }
        }
        page.control("SH", ["HELP"]);
        for flag in help::FLAGS {
            let is_free = |name: &&str| !self.flags().any(|own| own.names.contains(name));
            let names: Vec<_> = flag.names.iter().copied().filter(is_free).collect();
            describe(&mut page, flag, &names);
        }
        page.control("SH", ["SEE ALSO"]).text([bold("backhand"), roman("(1)")]).render()
    }
}

fn describe<Id>(page: &mut Roff, flag: &Flag<Id>, names: &[&str]) {
    if flag.help.is_empty() || names.is_empty() {
        return;
    }
    let spellings = names.iter().flat_map(|name| [roman(", "), bold(format!("-{name}"))]);
    let heading: Vec<_> = spellings.skip(1).chain([italic(flag.placeholders())]).collect();
    page.control("TP", []).text(heading).text([roman(flag.help)]);
}
