use proptest::prelude::*;

use super::branches::make_absolute;
use super::{decode, encode, encode_smallest, encode_variant, variants};
use crate::codec::XzHeader;
use crate::codec::samples::{any_block, noise, prose, records, repetitive, table};
use crate::codec::work::steps_of;
use crate::compression::Xz;

const LEN: usize = 32 << 10;

fn with_filters(filters: u32) -> Xz {
    let mut options = Xz { filters, ..Xz::default() };
    options.lzma.dictionary_size = Some(LEN as u32);
    options
}

/// A call over `distance` bytes, for the filter with this bit.
fn call(filter: u8, distance: u32) -> Vec<u8> {
    let words = distance / 4;
    match filter {
        0 => [&[0x90, 0x90, 0x90, 0xe8], &distance.to_le_bytes()[..]].concat(),
        1 => (0x4800_0001 | distance).to_be_bytes().into(),
        2 => (0x10 | (5 << 37 | u128::from(distance / 16) << 13) << 87).to_le_bytes().into(),
        3 => (0xeb00_0000 | words).to_le_bytes().into(),
        4 => (0xf800_f000 | distance >> 12 | (distance >> 1 & 0x7ff) << 16).to_le_bytes().into(),
        5 => (0x4000_0000 | words).to_be_bytes().into(),
        6 => (0x9400_0000 | words).to_le_bytes().into(),
        _ => {
            let low = (distance & 0x800) << 9 | (distance & 0x7fe) << 20;
            (0xef | distance & 0xf_f000 | low).to_le_bytes().into()
        }
    }
}

/// Text with a call every `spacing` bytes. `distance` gets its position and a random number.
fn code(filter: u8, spacing: usize, distance: fn(u32, u32) -> u32) -> Vec<u8> {
    let mut block = prose(LEN);
    for (at, random) in (0..LEN).step_by(spacing).zip(noise(7, LEN)) {
        let call = call(filter, distance(at as u32, random.into()));
        block[at..at + call.len()].copy_from_slice(&call);
    }
    block
}

fn to_few_targets(at: u32, random: u32) -> u32 {
    0x2_0000 + random % 4 * 0x1230 - at
}

fn over_few_distances(_: u32, random: u32) -> u32 {
    random % 4 * 0x1230
}

/// The filters in the stream, and how many compressions it took. Trying all must do little better.
fn choice(plain: &[u8], options: &Xz, aligns: bool) -> (u32, usize) {
    let (stored, compressions) = steps_of(|| encode(plain, options, aligns).unwrap().unwrap());
    let size = |variant| encode_variant(plain, &options.lzma, variant).unwrap().unwrap().len();
    let least = variants(options, aligns).into_iter().map(size).min().unwrap();
    assert!(stored.len() <= least + least / 200, "{} bytes, not {least}", stored.len());
    (XzHeader::parse(&stored).unwrap().filters, compressions)
}

#[test]
fn each_filter_is_chosen_for_its_own_code_in_one_compression() {
    for filter in 0..8 {
        // Dense calls decide by their count, and sparse ones by the estimate.
        for spacing in [32, 256] {
            let block = code(filter, spacing, to_few_targets);
            assert_eq!(choice(&block, &with_filters(0xff), false), (1 << filter, 1));
        }
    }
}

#[test]
fn a_filter_that_spoils_repeats_is_not_chosen() {
    for filter in 0..8 {
        let mut block = code(filter, 32, over_few_distances);
        assert_eq!(choice(&block, &with_filters(1 << filter), false), (0, 1));
        assert!(make_absolute(filter, &mut block).gained() < -900);
    }
}

#[test]
fn only_listed_filters_are_used() {
    assert_eq!(choice(&code(0, 32, to_few_targets), &with_filters(0xfe), false), (0, 1));
}

#[test]
fn a_filter_is_chosen_for_its_properties_where_they_gain() {
    let arm = with_filters(0b1001);
    assert_eq!(choice(&records(LEN), &arm, true), (0b1000, 1));
    assert_eq!(choice(&records(LEN), &arm, false), (0, 1));
    assert_eq!(choice(&prose(LEN), &arm, true), (0, 1));
}

#[test]
fn a_close_call_is_tried_both_ways() {
    let block = code(0, 2048, to_few_targets);
    assert_eq!(choice(&block, &with_filters(1), false).1, 2);
}

#[test]
fn a_block_that_the_estimate_misjudges_is_tried_both_ways() {
    let counting = (0..16_000u32).flat_map(|it| [0xe8 | (0x2_0000 - 8 * it) << 8, 0x9090_90ff]);
    let block: Vec<u8> = counting.flat_map(u32::to_le_bytes).collect();
    assert_eq!(choice(&block, &with_filters(0b1000), true).1, 2);
}

/// The stream of our own encoder, after the backend has decoded it.
fn smallest(plain: &[u8], options: &Xz) -> Vec<u8> {
    let stored = encode_smallest(plain, options).unwrap().unwrap();
    let mut found = vec![0; plain.len()];
    assert_eq!(decode(&stored, &mut found).unwrap(), plain.len());
    assert!(found == plain);
    stored
}

fn usual_size(plain: &[u8], options: &Xz) -> usize {
    encode(plain, options, true).unwrap().map_or(plain.len(), |it| it.len())
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn our_encoder_round_trips_within_a_small_dictionary(plain in any_block()) {
        let mut options = Xz::default();
        options.lzma.dictionary_size = Some(12 << 10);
        let header = XzHeader::parse(&smallest(&plain, &options)).unwrap();
        prop_assert_eq!((header.dictionary_size, header.check), (12 << 10, 1));
    }

    #[test]
    fn our_encoder_round_trips_few_letters(plain in prop::collection::vec(0..3u8, 1..1500)) {
        smallest(&plain, &with_filters(0));
    }
}

#[test]
fn our_encoder_uses_each_filter() {
    for filter in 0..8 {
        let stored = smallest(&code(filter, 32, to_few_targets)[..4099], &with_filters(0xff));
        assert_eq!(XzHeader::parse(&stored).unwrap().filters, 1 << filter);
    }
}

#[test]
fn our_encoder_gains_on_a_mixed_block() {
    let options = with_filters(0);
    let block = [noise(1, 4096), prose(16_384), noise(2, 8192), records(16_384)].concat();
    let (size, usual) = (smallest(&block, &options).len(), usual_size(&block, &options));
    assert!(size * 100 < usual * 99, "{size} bytes against {usual}");
}

#[test]
fn our_encoder_changes_properties_within_a_block() {
    let block = [records(16_384), table(32_768), prose(16_384)].concat();
    let stored = smallest(&block, &with_filters(0));
    let first_chunk = super::container::unwrap(&stored).unwrap();
    let stored_len = usize::from(u16::from_be_bytes([first_chunk[3], first_chunk[4]])) + 1;
    let second_chunk = &first_chunk[6 + stored_len..];
    assert_eq!([first_chunk[0], second_chunk[0]], [0xe0, 0xc0]);
    assert_ne!(first_chunk[5], second_chunk[5]);
}

#[test]
fn our_encoder_splits_what_one_chunk_cannot_hold() {
    let seven_bits: Vec<u8> = noise(1, 80_000).iter().map(|it| it / 2).collect();
    assert!((70_000..75_000).contains(&smallest(&seven_bits, &with_filters(0)).len()));
    assert!(smallest(&noise(2, 140_000), &with_filters(0)).len() < 140_100);
    assert!(smallest(&[7; 140_000], &with_filters(0)).len() < 200);
}

#[test]
fn our_encoder_takes_bounded_work_for_each_repetitive_byte() {
    let steps = |block: &[u8]| steps_of(|| smallest(block, &with_filters(0))).1 / block.len();
    assert!(repetitive(12_000).iter().all(|block| steps(block) < 1000));
    assert!(steps(&[7; 50_000]) < 3);
}
