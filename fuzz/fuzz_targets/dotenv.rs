#![no_main]

use ytt_cmp_engine::pipeline::fuzzing;

libfuzzer_sys::fuzz_target!(|text: &str| fuzzing::dotenv(text));
