//! Repeats earlier output, as every LZ77 decoder must.

/// How many bytes one fixed-size move takes.
pub(super) const STEP: usize = 16;

/// Copies `length` bytes to `to` from `distance` before it. Both ranges must lie within `output`.
/// Bytes beyond them may be overwritten.
#[inline(always)]
pub(super) fn copy_match(output: &mut [u8], to: usize, distance: usize, length: usize) {
    let from = to - distance;
    if distance >= length.min(STEP) && to + length + STEP <= output.len() {
        // Whole steps may overshoot; what follows is written over the excess.
        let mut done = 0;
        loop {
            output.copy_within(from + done..from + done + STEP, to + done);
            done += STEP;
            if done >= length {
                return;
            }
        }
    }
    copy_overlapping(&mut output[from..to + length], distance);
}

/// Fills `bytes` with repeats of its first `period` bytes, doubling each time.
fn copy_overlapping(bytes: &mut [u8], mut period: usize) {
    while period < bytes.len() {
        let len = period.min(bytes.len() - period);
        bytes.copy_within(..len, period);
        period += len;
    }
}
