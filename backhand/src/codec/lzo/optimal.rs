//! The thorough LZO1X encoder. Every instruction has a fixed size, so the smallest stream is the
//! shortest path from the first position to the last, with literals and matches as its steps.

use super::finder::{MatchFinder, Matches};
use super::writer::{LONG_RUN, LzoWriter, Match, lengthens_count};

/// The path is settled after at most so many positions, which bounds memory and keeps it in cache.
const SPAN: usize = 1 << 14;
/// The cost of a byte. A match costs one more, so that ties go to the stream that decodes faster.
const BYTE: u32 = 256;
const UNREACHED: u32 = u32::MAX / 2;

#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// How many earlier positions are tried at each.
    pub depth: usize,
    /// A match of this length is taken at once, which keeps long repeats from taking square time.
    pub enough: usize,
}

/// A way to a position that ends in a run of literals, which may be empty.
#[derive(Clone, Copy)]
struct Run {
    cost: u32,
    start: u32,
}

impl Run {
    const NONE: Self = Self { cost: UNREACHED, start: 0 };

    fn plus(self, bytes: u32) -> Self {
        Self { cost: self.cost + bytes * BYTE, ..self }
    }

    fn or_cheaper(self, other: Self) -> Self {
        if other.cost < self.cost { other } else { self }
    }
}

/// The cheapest way to a position that ends in a match.
#[derive(Clone, Copy)]
struct Arrival {
    cost: u32,
    /// Where the literals before the match begin.
    run_start: u32,
    len: u16,
    distance: u16,
}

impl Arrival {
    const NONE: Self = Self { cost: UNREACHED, run_start: 0, len: 0, distance: 0 };
}

struct Path<'a> {
    writer: LzoWriter<'a>,
    /// The position of the first arrival.
    origin: usize,
    arrivals: Vec<Arrival>,
    /// The cheapest ways to the current position, by their literals: 0, 1, 2, 3 or more. That
    /// number decides which forms the next match may take.
    runs: [Run; LONG_RUN + 1],
    steps: Vec<(usize, Match)>,
}

pub(super) fn encode(plain: &[u8], effort: Effort) -> Vec<u8> {
    let mut finder = MatchFinder::new(plain);
    let mut path = Path {
        writer: LzoWriter::new(plain),
        origin: 0,
        arrivals: vec![Arrival::NONE; SPAN.min(plain.len()) + effort.enough + 1],
        runs: [Run::NONE; LONG_RUN + 1],
        steps: Vec::new(),
    };
    path.restart(0, 0);
    let (mut at, mut known) = (0, Match::default());
    while at < plain.len() {
        let matches = finder.find(at, effort.depth, effort.enough, known);
        let longest = matches.longest;
        if longest.len >= effort.enough {
            path.settle();
            path.writer.push(at, longest);
            for within in at + 1..at + longest.len {
                finder.insert(within);
            }
            path.restart(at + longest.len, at - path.origin + effort.enough);
            (at, known) = (at + longest.len, Match::default());
            continue;
        }
        path.offer(at, &matches);
        at += 1;
        known = Match { len: longest.len.saturating_sub(1), ..longest };
        path.advance_to(at);
        if at - path.origin == SPAN {
            path.settle();
            path.restart(at, SPAN + effort.enough);
        }
    }
    path.settle();
    path.writer.finish()
}

impl Path<'_> {
    /// Begins anew at `at`, after what has been written. No arrival beyond `used` has been set.
    fn restart(&mut self, at: usize, used: usize) {
        self.origin = at;
        self.arrivals[..=used].fill(Arrival::NONE);
        let start = self.writer.done();
        self.runs = [Run::NONE; LONG_RUN + 1];
        self.runs[(at - start).min(LONG_RUN)] = Run { cost: 0, start: start as u32 };
    }

    #[inline(always)]
    fn cheapest(&self) -> Run {
        let [none, one, two, three, long] = self.runs;
        long.or_cheaper(none).or_cheaper(one.or_cheaper(two).or_cheaper(three))
    }

    /// Notes where each match at `at` leads, and each beginning of one.
    #[inline(always)]
    fn offer(&mut self, at: usize, matches: &Matches) {
        let cheapest = self.cheapest();
        let [_, one, two, three, long] = self.runs;
        let ahead = &mut self.arrivals[at - self.origin..];
        let mut arrive = |run: Run, Match { len, distance }, bytes: usize| {
            let cost = run.plus(bytes as u32).cost + 1;
            if cost < ahead[len].cost {
                let (len, distance) = (len as u16, distance as u16);
                ahead[usize::from(len)] = Arrival { cost, run_start: run.start, len, distance };
            }
        };
        if matches.pair.len != 0 {
            arrive(one.or_cheaper(two).or_cheaper(three), matches.pair, 2);
        }
        let triple = Match { len: 3, ..matches.by_reach[1] };
        if triple.is_triple() {
            arrive(long, triple, 2);
        }
        let mut shortest = 3;
        for found in matches.by_reach {
            for len in shortest..found.len + 1 {
                let part = Match { len, ..found };
                arrive(cheapest, part, part.cost());
            }
            shortest = shortest.max(found.len + 1);
        }
    }

    /// Lengthens each run by the literal before `at`.
    #[inline(always)]
    fn advance_to(&mut self, at: usize) {
        let [none, one, two, three, long] = self.runs;
        let long = long.plus(1 + u32::from(lengthens_count(at - long.start as usize)));
        let matched = Run { cost: self.arrivals[at - self.origin].cost, start: at as u32 };
        // The fourth literal brings an instruction for the run.
        let long = three.plus(2).or_cheaper(long);
        self.runs = [matched, none.plus(1), one.plus(1), two.plus(1), long];
    }

    /// Writes the cheapest way to the current position, up to its last match.
    fn settle(&mut self) {
        let mut end = self.cheapest().start as usize;
        while end > self.origin {
            let Arrival { run_start, len, distance, .. } = self.arrivals[end - self.origin];
            let found = Match { len: len.into(), distance: distance.into() };
            self.steps.push((end - found.len, found));
            end = run_start as usize;
        }
        while let Some((at, found)) = self.steps.pop() {
            self.writer.push(at, found);
        }
    }
}
