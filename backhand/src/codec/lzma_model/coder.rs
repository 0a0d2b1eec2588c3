//! What can become of LZMA's bits: they are priced, metered or written. Only integers are used, so
//! all machines agree.

/// Costs are counted in this fraction of a byte.
pub(super) const UNITS_IN_BYTE: u32 = 8 << FRACTION_BITS;
const FRACTION_BITS: u32 = 7;

/// How likely the next bit is to be clear, out of `CERTAIN`.
pub(super) type Probability = u16;
const CERTAIN: usize = 2048;
pub(super) const EVEN: Probability = CERTAIN as u16 / 2;

/// For each probability, the cost of a bit that had it: minus its binary logarithm.
static COSTS: [u16; CERTAIN] = {
    let mut costs = [0; CERTAIN];
    let mut probability = 1;
    while probability < CERTAIN {
        // Each squaring of the mantissa yields one more bit of the logarithm.
        let mut logarithm = probability.ilog2();
        let mut mantissa = (probability as u64) << (16 - logarithm);
        let mut round = 0;
        while round < FRACTION_BITS {
            mantissa = (mantissa * mantissa) >> 16;
            let bit = (mantissa >> 17) as u32;
            (mantissa, logarithm, round) = (mantissa >> bit, logarithm * 2 + bit, round + 1);
        }
        costs[probability] = ((CERTAIN.ilog2() << FRACTION_BITS) - logarithm) as u16;
        probability += 1;
    }
    costs
};

#[inline(always)]
fn cost(probability: Probability, is_set: bool) -> u32 {
    COSTS[usize::from(probability ^ u16::from(is_set).wrapping_neg()) % CERTAIN].into()
}

/// Moves a probability a 32nd of the way towards the bit that came.
#[inline(always)]
fn learn(probability: &mut Probability, is_set: bool) {
    let clear = i32::from(*probability);
    // The shift rounds down, and 31 undoes that for a clear bit.
    let target = (i32::from(is_set) - 1) & (CERTAIN as i32 - 31);
    *probability = (clear - ((clear - target) >> 5)) as Probability;
}

pub(super) trait Coder {
    fn bit(&mut self, probability: &mut Probability, is_set: bool);

    /// The lowest `count` bits of `value`, which nothing predicts.
    fn even_bits(&mut self, value: u32, count: u32);

    /// A value below `N`, each bit of which is predicted by the higher ones.
    #[inline(always)]
    fn tree<const N: usize>(&mut self, tree: &mut [Probability; N], value: usize) {
        let path = N | (value % N);
        for place in (0..N.ilog2()).rev() {
            self.bit(&mut tree[path >> (place + 1)], path >> place & 1 != 0);
        }
    }

    /// The lowest `count` bits of `value`, each predicted by the lower ones.
    #[inline(always)]
    fn reverse_tree(&mut self, tree: &mut [Probability; 32], value: u32, count: u32) {
        let mut node = 1;
        for place in 0..count {
            let bit = value >> place & 1;
            self.bit(&mut tree[node % 32], bit != 0);
            node = node * 2 + bit as usize;
        }
    }
}

/// Adds up costs. If it `LEARNS`, it also adapts the probabilities, as writing would.
pub(super) struct Meter<const LEARNS: bool>(u32);

impl<const LEARNS: bool> Coder for Meter<LEARNS> {
    #[inline(always)]
    fn bit(&mut self, probability: &mut Probability, is_set: bool) {
        self.0 += cost(*probability, is_set);
        if LEARNS {
            learn(probability, is_set);
        }
    }

    #[inline(always)]
    fn even_bits(&mut self, _: u32, count: u32) {
        self.0 += count << FRACTION_BITS;
    }
}

/// What some bits would cost now.
#[inline(always)]
pub(super) fn price(code: impl FnOnce(&mut Meter<false>)) -> u32 {
    let mut meter = Meter(0);
    code(&mut meter);
    meter.0
}

/// What some bits cost, which the model learns from.
#[inline(always)]
pub(super) fn meter(code: impl FnOnce(&mut Meter<true>)) -> u32 {
    let mut meter = Meter(0);
    code(&mut meter);
    meter.0
}

/// The arithmetic coder. Each bit narrows an interval, which begins at the number that is `written`
/// followed by `low`.
pub(super) struct RangeEncoder {
    written: Vec<u8>,
    low: u32,
    range: u32,
}

impl RangeEncoder {
    pub fn new() -> Self {
        Self { written: vec![0], low: 0, range: u32::MAX }
    }

    /// The length that [`finish`](Self::finish) would give.
    pub fn len(&self) -> usize {
        self.written.len() + 4
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.written.extend(self.low.to_be_bytes());
        self.written
    }

    fn narrow(&mut self, offset: u32, range: u32) {
        let mut carries;
        (self.low, carries) = self.low.overflowing_add(offset);
        let mut digits = self.written.iter_mut().rev();
        while carries && let Some(digit) = digits.next() {
            (*digit, carries) = digit.overflowing_add(1);
        }
        self.range = range;
        if range < 1 << 24 {
            self.written.push((self.low >> 24) as u8);
            (self.low, self.range) = (self.low << 8, range << 8);
        }
    }
}

impl Coder for RangeEncoder {
    fn bit(&mut self, probability: &mut Probability, is_set: bool) {
        let bound = self.range / CERTAIN as u32 * u32::from(*probability);
        match is_set {
            true => self.narrow(bound, self.range - bound),
            false => self.narrow(0, bound),
        }
        learn(probability, is_set);
    }

    fn even_bits(&mut self, value: u32, count: u32) {
        for place in (0..count).rev() {
            let half = self.range / 2;
            self.narrow(half * (value >> place & 1), half);
        }
    }
}
