#![no_main]

use ytt_cmp_protocol::fuzzing;

libfuzzer_sys::fuzz_target!(|text: &str| fuzzing::definitions(text));
