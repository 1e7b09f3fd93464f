#![no_main]

// The binary crate has no library to depend on.
#[path = "../../crates/engine/src/argocd/preview/urls.rs"]
mod urls;

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert_eq!(urls::normalize(text), urls::normalize(&text.to_ascii_uppercase()));
    if !text.contains("://") && !text.starts_with("//") {
        let https = urls::normalize(&format!("https://user:token@example.com:8443/{text}"));
        assert_eq!(https, urls::normalize(&format!("git@example.com:{text}")));
    }
});
