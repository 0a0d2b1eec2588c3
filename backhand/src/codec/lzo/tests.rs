use proptest::prelude::*;

use super::writer::{LzoWriter, Match};
use crate::codec::samples::{any_block, noise, prose, repetitive};
use crate::codec::work::steps_of;
use crate::compression::Lzo;

fn level(compression_level: u32) -> Lzo {
    Lzo { algorithm: 4, compression_level }
}

fn fast(algorithm: u32) -> Lzo {
    Lzo { algorithm, compression_level: 0 }
}

fn assert_decodes(stored: &[u8], plain: &[u8]) {
    let mut found = vec![0; plain.len()];
    assert_eq!(lzokay::decompress::decompress(stored, &mut found).ok(), Some(plain.len()));
    assert!(found == plain);
    found.fill(0);
    assert_eq!(super::decode(stored, &mut found).ok(), Some(plain.len()));
    assert!(found == plain);
}

fn checked_size(plain: &[u8], options: Lzo) -> usize {
    let stored = super::encode(plain, &options).unwrap().unwrap();
    assert_decodes(&stored, plain);
    stored.len()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn any_block_round_trips(plain in any_block(), effort in 1..=9u32) {
        checked_size(&plain, level(effort));
        checked_size(&plain, fast(effort % 4));
        assert_decodes(&super::encode_smallest(&plain, &level(8)).unwrap().unwrap(), &plain);
    }

    #[test]
    fn short_blocks_of_few_letters_round_trip(plain in prop::collection::vec(0..3u8, 0..200)) {
        checked_size(&plain, level(8));
        checked_size(&plain, fast(0));
    }
}

#[test]
fn each_form_of_match_decodes_and_costs_what_it_says() {
    let before = noise(1, 49_151);
    let without = LzoWriter::new(&before).finish().len();
    for distance in [1, 2048, 2049, 3072, 3073, 16_384, 16_385, 32_767, 32_768, 49_151] {
        for len in [3, 8, 9, 10, 33, 34, 264, 265, 288, 289, 544] {
            let mut plain = before.clone();
            (0..len).for_each(|_| plain.push(plain[plain.len() - distance]));
            let found = Match { len, distance };
            let mut writer = LzoWriter::new(&plain);
            writer.push(before.len(), found);
            let stored = writer.finish();
            assert_decodes(&stored, &plain);
            let cost = if found.is_triple() { 2 } else { found.cost() };
            assert_eq!(stored.len() - without, cost, "{found:?}");
        }
    }
}

#[test]
fn more_effort_gives_smaller_blocks_and_the_default_beats_a_lazy_parse() {
    let plain = prose(60_000);
    let efforts = [fast(1), fast(0), level(1), level(4), level(8), level(9)];
    let sizes = efforts.map(|options| checked_size(&plain, options));
    assert!(sizes.is_sorted_by(|a, b| a > b), "{sizes:?}");
    assert!(sizes[4] < lzokay::compress::compress(&plain).unwrap().len());
}

#[test]
fn repetitive_blocks_take_linear_work() {
    for (short, long) in repetitive(20_000).iter().zip(&repetitive(80_000)) {
        let [short, long] = [short, long].map(|it| steps_of(|| checked_size(it, level(8))).1);
        assert!(long <= 5 * short && long < 200 * 80_000, "{short} steps, then {long}");
    }
}
