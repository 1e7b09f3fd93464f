#![no_main]

use ytt_cmp_engine::fuzzing;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| fuzzing::sops_files(bytes));
