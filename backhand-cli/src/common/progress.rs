//! The progress bar, and the bare percentages of `-percentage`.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// The bar on screen, which messages must step around.
static VISIBLE_BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// A bar on standard error, if that is a terminal.
    #[default]
    Bar,
    /// A number a line on standard output, for `dialog --gauge`.
    Percentage,
    Hidden,
}

/// Shows how far a job has come. Any thread may update it; dropping it clears the bar.
pub struct Progress {
    style: Style,
    bar: Option<ProgressBar>,
    /// The lowest percentage not printed yet.
    next_percent: AtomicU64,
}

impl Progress {
    pub fn new(style: Style) -> Self {
        let bar = (style == Style::Bar && std::io::stderr().is_terminal()).then(|| {
            let look = ProgressStyle::with_template("[{wide_bar}] {percent:>3}% {elapsed}")
                .unwrap_or_else(|_| ProgressStyle::default_bar())
                .progress_chars("=> ");
            ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr()).with_style(look)
        });
        visible_bar().clone_from(&bar);
        Self { style, bar, next_percent: AtomicU64::new(0) }
    }

    /// Whether updates are seen at all: if not, nobody needs to work out a total.
    pub fn is_shown(&self) -> bool {
        self.bar.is_some() || self.style == Style::Percentage
    }

    /// Reports `done` of `total`, in any unit.
    pub fn update(&self, done: u64, total: u64) {
        if let Some(bar) = &self.bar {
            if bar.length() != Some(total) {
                bar.set_length(total);
            }
            bar.set_position(done);
        } else if self.style == Style::Percentage && total > 0 {
            // 100 is kept for `finish`, since a total may still grow.
            self.print_percent((u128::from(done) * 100 / u128::from(total)).min(99) as u64);
        }
    }

    /// Marks the job as complete.
    pub fn finish(&self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
            *visible_bar() = None;
        } else if self.style == Style::Percentage {
            self.print_percent(100);
        }
    }

    fn print_percent(&self, percent: u64) {
        if self.next_percent.load(Ordering::Relaxed) <= percent {
            // Taking the lock first keeps the numbers in order across threads.
            let mut stdout = std::io::stdout().lock();
            if self.next_percent.fetch_max(percent + 1, Ordering::Relaxed) <= percent {
                let _ = writeln!(stdout, "{percent}");
            }
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
            *visible_bar() = None;
        }
    }
}

/// Runs `print` with the bar, if there is one, out of the way.
pub fn above_bar<T>(print: impl FnOnce() -> T) -> T {
    let bar = visible_bar().clone();
    match bar {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

fn visible_bar() -> MutexGuard<'static, Option<ProgressBar>> {
    VISIBLE_BAR.lock().unwrap_or_else(PoisonError::into_inner)
}
