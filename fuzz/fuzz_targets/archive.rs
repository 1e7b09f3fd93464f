#![no_main]

use ytt_cmp_protocol::fuzzing;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    fuzzing::archive(bytes);
    fuzzing::tar(bytes);
    fuzzing::entries(bytes);
    ytt_cmp_engine::fuzzing::package_archives(bytes);
});
