#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| ytt_cmp_engine::pipeline::fuzzing::placeholders(text));
