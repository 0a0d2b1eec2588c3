//! Shell completions and man pages, made from the descriptions that the parsers use.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use backhand::text::escape_path;
use clap::builder::PossibleValuesParser;
use clap::{Arg, CommandFactory, Subcommand, ValueHint};
use clap_complete::Shell;

use crate::edit::{add::Add, replace::Replace};
use crate::failure::{Context, Result, Statuses, run_command};
use crate::flags::{MAN_SOURCE, Table};
use crate::mksquashfs::flags::{MKSQUASHFS, SQFSTAR};
use crate::terminal::output;
use crate::{output_file, sqfscat, unsquashfs};

/// Clap has no long options behind one dash. They go through it under this prefix, which is then
/// taken out of the script together with the second dash.
const ONE_DASH: &str = "ONEDASH";

#[derive(Subcommand)]
pub enum Command {
    /// Print a command's completion script for a shell
    Completions {
        /// The shell that will load the script
        shell: Shell,
        /// The command to complete
        #[arg(default_value = "backhand", value_parser = names())]
        command: String,
    },
    /// Write the man pages into a directory
    Man {
        /// Where the pages go, such as ~/.local/share/man/man1; it is made if it is missing
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        directory: PathBuf,
        /// Write only the pages of these commands [default: all]
        #[arg(value_name = "COMMAND", value_parser = names())]
        commands: Vec<String>,
    },
}

impl Command {
    /// `backhand` describes the command that this is a part of.
    pub fn run(self, backhand: fn() -> clap::Command) -> ExitCode {
        let backhand = ClapProgram(backhand);
        let programs =
            [("backhand", &backhand as &dyn Program)].into_iter().chain(PROGRAMS.iter().copied());
        match self {
            Self::Completions { shell, command } => {
                run_command("backhand completions", Statuses::TWO_FOR_USAGE, || {
                    for (name, program) in programs.filter(|(name, _)| *name == command) {
                        output::print(completions(shell, name, program.for_completion()))?;
                    }
                    Ok(ExitCode::SUCCESS)
                })
            }
            Self::Man { directory, commands } => {
                run_command("backhand man", Statuses::TWO_FOR_USAGE, || {
                    std::fs::create_dir_all(&directory).context(escape_path(&directory))?;
                    for (name, program) in programs {
                        if commands.is_empty() || commands.iter().any(|wanted| wanted == name) {
                            program.write_pages(name, &directory)?;
                        }
                    }
                    Ok(ExitCode::SUCCESS)
                })
            }
        }
    }
}

/// Every binary but `backhand` itself.
const PROGRAMS: &[(&str, &dyn Program)] = &[
    ("add", &ClapProgram(Add::command)),
    ("replace", &ClapProgram(Replace::command)),
    ("mksquashfs", &MKSQUASHFS),
    ("sqfscat", &sqfscat::TABLE),
    ("sqfstar", &SQFSTAR),
    ("unsquashfs", &unsquashfs::TABLE),
];

fn names() -> PossibleValuesParser {
    ["backhand"].into_iter().chain(PROGRAMS.iter().map(|(name, _)| *name)).into()
}

trait Program {
    fn for_completion(&self) -> clap::Command;

    /// `invocation` is what the user types, such as `backhand unsquashfs`.
    fn write_pages(&self, invocation: &str, directory: &Path) -> Result<()>;
}

impl<Id> Program for Table<Id> {
    fn for_completion(&self) -> clap::Command {
        self.to_clap().mut_args(mark_one_dash)
    }

    fn write_pages(&self, invocation: &str, directory: &Path) -> Result<()> {
        write_page(directory, invocation, self.man_page(invocation).as_bytes())
    }
}

/// A program whose options clap parses.
struct ClapProgram(fn() -> clap::Command);

/// The program that a subcommand only passes its words to, and which alone knows the options.
fn behind(subcommand: &clap::Command) -> Option<&'static dyn Program> {
    let same_name = PROGRAMS.iter().find(|(name, _)| *name == subcommand.get_name());
    same_name.filter(|_| subcommand.is_disable_help_flag_set()).map(|(_, program)| *program)
}

impl Program for ClapProgram {
    fn for_completion(&self) -> clap::Command {
        self.0().mut_subcommands(|it| behind(&it).map_or(it, Program::for_completion))
    }

    fn write_pages(&self, invocation: &str, directory: &Path) -> Result<()> {
        let write = |command: &clap::Command, invocation: &str| {
            let mut page = Vec::new();
            clap_mangen::Man::new(command.clone()).source(MAN_SOURCE).render(&mut page)?;
            write_page(directory, invocation, &page)
        };
        let mut command = self.0().disable_help_subcommand(true);
        command.build();
        for subcommand in command.get_subcommands().filter(|it| !it.is_hide_set()) {
            let invocation = format!("{invocation} {}", subcommand.get_name());
            match behind(subcommand) {
                Some(program) => program.write_pages(&invocation, directory)?,
                None => write(subcommand, &invocation)?,
            }
        }
        write(&command, invocation)
    }
}

fn mark_one_dash(option: Arg) -> Arg {
    // Clap wants static names, and the process ends once the script is out.
    let marked = |name: &str| &*format!("{ONE_DASH}{name}").leak();
    let Some(long) = option.get_long().map(marked) else { return option };
    let aliases: Vec<_> = option.get_visible_aliases().into_iter().flatten().map(marked).collect();
    option.long(long).alias(None).visible_aliases(aliases)
}

fn completions(shell: Shell, name: &str, mut command: clap::Command) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    String::from_utf8_lossy(&script)
        .replace(&format!("--{ONE_DASH}"), "-")
        // Fish names the kind of an option instead of spelling its dashes.
        .replace(&format!("-l {ONE_DASH}"), "-o ")
        .replace(ONE_DASH, "")
        // With two colons, zsh would complete no option behind an operand.
        .replace("'*::operands:", "'*:operands:")
}

fn write_page(directory: &Path, invocation: &str, page: &[u8]) -> Result<()> {
    let path = directory.join(invocation.replace(' ', "-") + ".1");
    output_file::write(output_file::open(&path)?, |file| Ok(file.write_all(page)?))
}
