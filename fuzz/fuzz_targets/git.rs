#![no_main]

use ytt_cmp_protocol::fuzzing;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    ytt_cmp_engine::fuzzing::git_objects(bytes);
    fuzzing::git_urls(&String::from_utf8_lossy(bytes));
});
