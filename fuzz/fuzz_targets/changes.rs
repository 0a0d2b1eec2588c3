#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| backhand_fuzz::changes::run(input));
