//! The progress bar, and the bare percentages of `-percentage`.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::bar::visible_bar;
use super::output;

/// The width of a line of the bar in a pipe.
const COLUMNS: usize = 80;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    #[default]
    Bar,
    /// The bar, but nothing in a pipe.
    TerminalBar,
    /// A number a line on standard output, for `dialog --gauge`.
    Percentage,
    Hidden,
}

enum Display {
    /// On standard error.
    Terminal(ProgressBar),
    /// On standard output, where installers read `DONE/TOTAL PERCENT%` as squashfs-tools prints it.
    Piped,
    Percentage,
    Hidden,
}

/// Shows how far a job has come. Any thread may update it; dropping it clears the bar.
pub struct Progress {
    display: Display,
    printed: Mutex<Printed>,
}

#[derive(Default)]
struct Printed {
    /// The lowest percentage not printed yet.
    next_percent: u64,
    total: u64,
}

impl Progress {
    pub fn new(style: Style) -> Self {
        let is_piped = !io::stdout().is_terminal() && !output::is_commentary_moved();
        let display = match style {
            Style::Bar if is_piped => Display::Piped,
            Style::Bar | Style::TerminalBar if io::stderr().is_terminal() => {
                let look = ProgressStyle::with_template("[{wide_bar}] {percent:>3}% {elapsed}")
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
                    .progress_chars("=> ");
                let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
                Display::Terminal(visible_bar().insert(bar.with_style(look)).clone())
            }
            Style::Percentage => Display::Percentage,
            _ => Display::Hidden,
        };
        Self { display, printed: Mutex::default() }
    }

    /// Whether updates are seen at all: if not, nobody needs to work out a total.
    pub fn is_shown(&self) -> bool {
        !matches!(self.display, Display::Hidden)
    }

    /// Reports `done` of `total`, in any unit.
    pub fn update(&self, done: u64, total: u64) {
        if let Display::Terminal(bar) = &self.display {
            if bar.length() != Some(total) {
                bar.set_length(total);
            }
            bar.set_position(done);
        } else if total > 0 {
            // 100 is kept for `finish`, since a total may still grow.
            let percent = (u128::from(done) * 100 / u128::from(total)).min(99) as u64;
            let mut printed = self.printed();
            printed.total = total;
            if percent >= printed.next_percent {
                printed.next_percent = percent + 1;
                self.print(done.min(total), total, percent);
            }
        }
    }

    /// Marks the job as complete.
    pub fn finish(&self) {
        self.clear();
        let mut printed = self.printed();
        self.print(printed.total, printed.total, 100);
        printed.next_percent = 101;
        if matches!(self.display, Display::Piped) {
            output::print_aside("\n");
        }
    }

    fn printed(&self) -> MutexGuard<'_, Printed> {
        self.printed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn print(&self, done: u64, total: u64, percent: u64) {
        match self.display {
            Display::Percentage => output::print_aside(format!("{percent}\n")),
            Display::Piped => {
                let figures = format!("{done:0$}/{total} {percent:3}%", total.to_string().len());
                let width = COLUMNS - "[] ".len() - figures.len();
                let bar = "=".repeat((width - 1) * percent as usize / 100) + "|";
                output::print_aside(format!("\r[{bar:width$}] {figures}"));
            }
            Display::Terminal(_) | Display::Hidden => {}
        }
    }

    fn clear(&self) {
        if let Display::Terminal(bar) = &self.display {
            bar.finish_and_clear();
            *visible_bar() = None;
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
