//! Predicts which branch filter makes a block smallest, to spare compressing it with each.
//!
//! A filter gains by the calls that repeat once they are absolute, and loses by what repeated as it
//! was. That count alone settles most blocks. The rest are ranked by an [`Estimate`].

use std::cmp::Reverse;

use super::branches::make_absolute;
use crate::codec::lzma_model::Estimate;
use crate::kind::LzmaProperties;

/// With a repeat gained in so many bytes, the block is plainly code for that filter.
const BYTES_PER_DECISIVE_REPEAT: usize = 256;
/// With fewer than one in so many, the filter is not worth a parse of its own.
const BYTES_PER_NOTABLE_REPEAT: usize = 4096;
/// About what a match saves over the literals of a call.
const BYTES_SAVED_BY_REPEAT: i64 = 2;
/// Estimates that differ by less than one part in this do not tell which is smaller.
const CLOSE_CALL: i64 = 400;

/// One way to compress a block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Variant {
    /// The filter's bit in the options.
    pub filter: Option<u8>,
    pub properties: LzmaProperties,
}

#[derive(Clone, Copy)]
struct Candidate {
    variant: Variant,
    repeats_gained: isize,
}

impl Candidate {
    fn is_notable(&self, plain: &[u8]) -> bool {
        self.repeats_gained.unsigned_abs() > plain.len() / BYTES_PER_NOTABLE_REPEAT
    }
}

pub(super) struct Prediction {
    /// The variants that could win, the likeliest first. There is at least one.
    pub ranked: Vec<Variant>,
    is_close: bool,
    /// The size expected of the first, or zero if it was not estimated.
    estimate: usize,
}

impl Prediction {
    /// Whether to try another variant, once so many have been `tried` with this `smallest` result.
    pub fn is_in_doubt(&self, tried: usize, smallest: usize) -> bool {
        // Estimates are about a sixth too large. One that is far more has missed what makes the
        // block small, and its ranking means little.
        self.is_close && tried == 1 || smallest < self.estimate / 2
    }
}

/// The first of `variants` has no filter, and wins ties.
pub(super) fn predict(plain: &[u8], variants: &[Variant], dictionary: u32) -> Prediction {
    let candidates = candidates(plain, variants);
    let decisive = (plain.len() / BYTES_PER_DECISIVE_REPEAT).max(8).cast_signed();
    if let [first, others @ ..] = &candidates[..]
        && (others.is_empty() || first.repeats_gained > decisive)
    {
        return Prediction { ranked: vec![first.variant], is_close: false, estimate: 0 };
    }
    let unfiltered = Estimate::new(plain, dictionary);
    let estimate = |it: &Candidate| match it.variant.filter.filter(|_| it.is_notable(plain)) {
        Some(filter) => {
            let mut filtered = plain.to_vec();
            make_absolute(filter, &mut filtered);
            i64::from(Estimate::new(&filtered, dictionary).size(it.variant.properties))
        }
        None => {
            let size = i64::from(unfiltered.size(it.variant.properties));
            // A filter that brings only its properties must win clearly, since the kernel needs it.
            let handicap = it.variant.filter.map_or(0, |_| size / CLOSE_CALL);
            size + handicap - BYTES_SAVED_BY_REPEAT * it.repeats_gained as i64
        }
    };
    let mut ranked: Vec<_> = candidates.iter().map(|it| (estimate(it), it)).collect();
    ranked.sort_by_key(|(size, it)| (*size, it.variant.filter));
    // Estimates of one parse under other properties err alike, so even a small lead holds.
    let is_close = matches!(ranked[..], [(least, a), (next, b), ..]
        if (next - least) * CLOSE_CALL < least
            && [a, b].iter().any(|it| it.repeats_gained > 0 && it.is_notable(plain)));
    let estimate = ranked[0].0.try_into().unwrap_or(0);
    Prediction { ranked: ranked.iter().map(|(_, it)| it.variant).collect(), is_close, estimate }
}

/// The variants that could win, by falling gain. Among those with the same properties that is the
/// one that gains most, but the unfiltered one always stays.
fn candidates(plain: &[u8], variants: &[Variant]) -> Vec<Candidate> {
    let with_gain = |&variant: &Variant| {
        let repeats = variant.filter.map(|filter| make_absolute(filter, &mut plain.to_vec()));
        Candidate { variant, repeats_gained: repeats.unwrap_or_default().gained() }
    };
    let mut all: Vec<_> = variants.iter().map(with_gain).collect();
    // A filter that gains next to nothing is of use only for its properties.
    all.retain(|it| {
        it.variant.filter.is_none()
            || it.variant.properties != variants[0].properties
            || it.repeats_gained > 0 && it.is_notable(plain)
    });
    all.sort_by_key(|it| Reverse(it.repeats_gained));
    let mut kept = Vec::<Candidate>::new();
    for it in all {
        let is_beaten = kept.iter().any(|other| other.variant.properties == it.variant.properties);
        if !is_beaten || it.variant.filter.is_none() {
            kept.push(it);
        }
    }
    kept
}
