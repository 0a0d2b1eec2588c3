//! `backhand verify`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use backhand::BackhandError;
use backhand::inspect::{FilesystemVerdict, Severity, Size, Target, VerifyOptions};
use backhand::text::escape;
use clap::Args;

use super::colour::{CYAN, GREEN, RED, YELLOW, paint};
use super::json;
use super::status::conclude;
use super::text::counted;
use crate::failure::{Context, Result};
use crate::input::image::{ImageArgs, input_name, open_input};
use crate::terminal::output;
use crate::values::Threads;

#[derive(Args)]
#[command(after_help = "Without --offset, every filesystem in the file is verified.\n\
    Status: 0 if there is no finding or only warnings and allowed ones, 1 if there is an error, 2 if it could not run.")]
pub struct Verify {
    /// The image or firmware file, or - for standard input
    image: PathBuf,

    /// Also apply the rules of linux, u-boot or grub; give several with commas
    #[arg(long = "for", value_name = "READER", value_delimiter = ',')]
    targets: Vec<Target>,

    /// Show the findings of this rule, but do not fail for them; give several with commas
    #[arg(long = "allow", value_name = "RULE", value_delimiter = ',', value_parser = allowed_rule)]
    allowed: Vec<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    input: ImageArgs,
}

fn allowed_rule(name: &str) -> Result<String, BackhandError> {
    VerifyOptions::new().allow(name).map(|_| name.into())
}

impl Verify {
    pub fn run(&self) -> Result<ExitCode> {
        let options = VerifyOptions::new().parallelism(self.threads.parallelism());
        let options = self.targets.iter().copied().fold(options, VerifyOptions::target);
        let options = self.allowed.iter().try_fold(options, |it, rule| it.allow(rule))?;
        let verdict = self.input.open_options().verify(open_input(&self.image)?, &options);
        let verdict = verdict.context(input_name(&self.image))?;
        let mut out = output::stdout();
        let printed = if self.json {
            json::print(&mut out, &verdict)
        } else {
            verdict
                .filesystems
                .iter()
                .try_for_each(|it| self.print(&mut out, it))
                .and_then(|()| out.flush())
        };
        conclude(printed, !verdict.is_ok())
    }

    fn print(&self, out: &mut impl Write, verdict: &FilesystemVerdict) -> io::Result<()> {
        let error = paint(RED, "error  ");
        let warning = paint(YELLOW, "warning");
        let allowed = paint(CYAN, "allowed");
        let mut name = input_name(&self.image);
        if let Some(selector) = &verdict.selector {
            name += &format!(", in {}", escape(selector.as_bytes()));
        } else if verdict.offset > 0 {
            name += &format!(" at offset {}", verdict.offset);
        }
        let failed = paint(RED, "FAILED");
        let report = &verdict.report;
        if !verdict.opens
            && let [why] = &report.findings[..]
        {
            return writeln!(
                out,
                "{error}  {}\n{name}: {failed}",
                escape(why.message().as_bytes())
            );
        }
        let width = report.findings.iter().map(|it| it.rule().len()).max().unwrap_or(0);
        for finding in &report.findings {
            let severity = match finding.severity() {
                _ if finding.is_allowed() => &allowed,
                Severity::Error => &error,
                Severity::Warning => &warning,
            };
            let rule = finding.rule();
            let text = escape(finding.to_string().as_bytes());
            writeln!(
                out,
                "{severity}  {rule:width$}  {text}{}",
                listed(" [", finding.targets(), "]")
            )?;
        }
        let outcome = match report.errors().count() as u64 {
            0 => paint(GREEN, "ok") + &listed(" for ", self.targets.iter().copied(), ""),
            count => format!("{failed} with {}", counted(count, "error", "errors")),
        };
        let outcome = match report.findings.iter().filter(|it| it.is_allowed()).count() as u64 {
            0 => outcome,
            count => format!("{outcome}, {} allowed", counted(count, "finding", "findings")),
        };
        let entries = counted(report.entries, "entry", "entries");
        let blocks = counted(report.blocks, "block", "blocks");
        writeln!(out, "{name}: {outcome} ({entries}, {} in {blocks})", Size(report.bytes))
    }
}

fn listed(before: &str, targets: impl Iterator<Item = Target>, after: &str) -> String {
    let names: Vec<_> = targets.map(Target::name).collect();
    if names.is_empty() { String::new() } else { format!("{before}{}{after}", names.join(", ")) }
}
