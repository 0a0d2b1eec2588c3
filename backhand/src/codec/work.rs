//! Lets tests count an encoder's steps, which unlike its time are the same on every run.

#[cfg(test)]
thread_local! {
    static STEPS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

#[inline(always)]
pub(super) fn count(_steps: usize) {
    #[cfg(test)]
    STEPS.set(STEPS.get() + _steps);
}

#[cfg(test)]
#[allow(dead_code, reason = "unused without the codecs that count")]
pub(super) fn steps_of<T>(work: impl FnOnce() -> T) -> (T, usize) {
    STEPS.set(0);
    (work(), STEPS.get())
}
