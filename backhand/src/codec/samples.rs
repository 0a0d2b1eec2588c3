//! Blocks for the tests of the encoders.

use proptest::prelude::*;

pub(super) fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

/// Words of a small vocabulary, the first of which are the most common.
pub(super) fn prose(len: usize) -> Vec<u8> {
    let letters: Vec<u8> = noise(1, 300).iter().map(|it| b'a' + it % 26).collect();
    let word = |pair: &[u8]| {
        let number = usize::from(pair[0]) * usize::from(pair[1]) / 256;
        [&letters[number..][..2 + number % 7], b" "].concat()
    };
    noise(2, len).chunks_exact(2).flat_map(word).take(len).collect()
}

/// Aligned records of four bytes, each of which has its own range of values.
pub(super) fn records(len: usize) -> Vec<u8> {
    let field = |(at, byte): (usize, u8)| byte % [32, 3, 17, 8][at % 4] * [1, 9, 2, 4][at % 4];
    noise(3, len).into_iter().enumerate().map(field).collect()
}

/// Rows of a table, in which each column has a few values that share most of their bytes.
pub(super) fn table(len: usize) -> Vec<u8> {
    let row = |it: &[u8]| [it[0] % 16, 1, 2, 3, it[1] % 4, it[2] % 2, 0, 0, 9, it[3] % 8, 7, 7];
    noise(8, len).chunks_exact(4).flat_map(row).take(len).collect()
}

/// Inputs on which a careless search for matches takes square time.
pub(super) fn repetitive(len: usize) -> Vec<Vec<u8>> {
    let periodic = |period| noise(4, period).into_iter().cycle().take(len).collect();
    let broken_runs = |run: usize| {
        let byte = |(at, byte)| if at % run == 0 { byte } else { 0 };
        noise(5, len).into_iter().enumerate().map(byte).collect()
    };
    let two_letters = noise(6, len).iter().map(|it| it & 1).collect();
    let periodic = [1, 2, 7, 1000].map(periodic);
    periodic.into_iter().chain([20, 60, 500].map(broken_runs)).chain([two_letters]).collect()
}

/// Runs of literals and repeats, with lengths and distances around those at which formats change
/// their way of writing them.
pub(super) fn any_block() -> impl Strategy<Value = Vec<u8>> {
    let around = |edges: &'static [usize]| {
        (prop::sample::select(edges), 0..5usize).prop_map(|(edge, offset)| edge + offset - 2)
    };
    let literals = prop_oneof![8 => around(&[2, 3, 18, 238, 273]), 1 => around(&[2048, 17_000])];
    let len = around(&[2, 4, 9, 18, 33, 264, 273, 288, 543]);
    let distance = prop_oneof![1..200usize, around(&[3, 1024, 2048, 3072, 16_384, 32_768, 49_151])];
    prop::collection::vec((any::<u64>(), literals, len, distance), 0..30).prop_map(|pieces| {
        let mut block = Vec::new();
        for (seed, literals, len, distance) in pieces {
            block.extend(noise(seed, literals));
            let from = block.len().saturating_sub(distance);
            for at in from..from + len {
                block.push(block.get(at).copied().unwrap_or(0));
            }
        }
        block
    })
}
