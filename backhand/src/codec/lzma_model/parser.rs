//! Chooses the steps of an LZMA stream, by the shortest path through the next few hundred bytes.
//!
//! What a step costs depends on the last four distances, so the cheapest way to a position need not
//! be the best one to go on from. liblzma keeps only that one, and this parser keeps several.

use super::arrivals::{Arrivals, Way};
use super::coder::price;
use super::finder::MatchFinder;
use super::model::{Lengths, MatchModel, Model};
use super::prices::Prices;
use super::step::{Form, LONGEST_MATCH, Step};
use crate::codec::repeats::common_prefix;
use crate::codec::work;

/// How far one path goes. Prices stand still for so long, while the model moves on.
const HORIZON: usize = 384;
/// The last bytes of a path were chosen without regard to what follows, and are parsed again.
const DOUBTFUL: usize = 40;
/// No step begins within a match of this length, which keeps long repeats fast.
const LONG_ENOUGH: usize = 128;

pub(super) struct Parser<'a> {
    plain: &'a [u8],
    finder: MatchFinder<'a>,
    prices: Box<Prices>,
    /// For each position from the start of the path.
    arrivals: Vec<Arrivals>,
}

impl<'a> Parser<'a> {
    pub fn new(plain: &'a [u8], dictionary: usize) -> Self {
        Self {
            plain,
            finder: MatchFinder::new(plain, dictionary),
            prices: Prices::new(),
            arrivals: vec![Arrivals::NONE; HORIZON + LONGEST_MATCH],
        }
    }

    /// The next steps from `start`: at least one, and none beyond `end`. It leaves `model` as it is.
    pub fn next_steps(&mut self, model: &mut Model, start: usize, end: usize) -> Vec<Step> {
        self.finder.forget_before(start);
        self.prices.update(&mut model.matches);
        self.arrivals.iter_mut().for_each(Arrivals::clear);
        self.arrivals[0].offer(0, || Way::starting_with(model.history));
        let (mut at, mut trusted) = (start, start);
        while at < end.min(start + HORIZON) {
            let longest = self.step_from(model, start, at, LONGEST_MATCH.min(end - at));
            at += if longest >= LONG_ENOUGH { longest } else { 1 };
            let is_certain = longest >= LONG_ENOUGH || at == end;
            trusted = if is_certain { at } else { at.saturating_sub(DOUBTFUL) };
        }
        let (mut steps, mut index) = (Vec::new(), 0);
        while at > start {
            let way = self.arrivals[at - start].ways[index];
            let from = at - way.step.len as usize;
            if at <= trusted || from == start {
                steps.push(way.step);
            }
            (at, index) = (from, way.before.into());
        }
        steps.reverse();
        steps
    }

    /// Continues each way to `at` by each step of up to `room` bytes. Returns the longest match.
    fn step_from(&mut self, model: &mut Model, start: usize, at: usize, room: usize) -> usize {
        let Self { plain, finder, prices, arrivals } = self;
        let Model { literals, matches: model, .. } = model;
        let Some((here, ahead)) = arrivals[at - start..].split_first_mut() else { return 0 };
        let phase = at & model.position_mask;
        let mut longest = 0;
        for (before, (cost, Way { history, .. })) in (0..).zip(here.hopeful()) {
            let cost_with = |model: &mut MatchModel, form| {
                cost + price(|it| model.code_form(it, history, at, form))
            };
            let mut offer = |cost, form, distance, len: usize| {
                work::count(1);
                let step = Step { len: len as u32, distance };
                ahead[len - 1].offer(cost, || Way {
                    history: history.after(form, distance),
                    step,
                    before,
                });
            };
            let value = price(|it| literals.code(it, plain, at, history.expected(plain, at)));
            offer(cost_with(model, Form::Literal) + value, Form::Literal, 0, 1);

            for (place, &distance) in history.recent.iter().enumerate() {
                let Some(from) = at.checked_sub(distance as usize) else { continue };
                if plain[from] != plain[at] || history.recent[..place].contains(&distance) {
                    continue;
                }
                if place == 0 {
                    offer(cost_with(model, Form::OneAgain), Form::OneAgain, distance, 1);
                }
                let len = common_prefix(plain, from, at, room);
                if len >= 2 {
                    longest = longest.max(len);
                    let form = Form::Recent(place);
                    let cost = cost_with(model, form);
                    for_lengths(2, len, |len| {
                        offer(cost + prices.recent_lengths[phase][len], form, distance, len);
                    });
                }
            }

            // From the other ways, the same new matches would crowd out more useful ones.
            if before > 0 || room < 2 {
                continue;
            }
            let cost = cost_with(model, Form::New);
            let mut shortest = 2;
            for &Step { len, distance } in finder.matches(at) {
                let len = room.min(len as usize);
                if !history.recent.contains(&distance) {
                    longest = longest.max(len);
                    let by_len = prices.distance(model, distance);
                    for_lengths(shortest, len, |len| {
                        let cost = cost + by_len[len.min(5) - 2] + prices.new_lengths[phase][len];
                        offer(cost, Form::New, distance, len);
                    });
                }
                shortest = len + 1;
            }
        }
        longest
    }
}

/// The whole match, and its short beginnings. To cut a long match short gains next to nothing.
#[inline(always)]
fn for_lengths(shortest: usize, whole: usize, mut offer: impl FnMut(usize)) {
    (shortest..whole.min(Lengths::LONG)).for_each(&mut offer);
    offer(whole);
}
