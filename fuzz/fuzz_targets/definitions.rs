#![no_main]

use ytt_cmp_engine::fuzzing;

libfuzzer_sys::fuzz_target!(|text: &str| fuzzing::definitions(text));
