//! Links the binary at a fixed address, unless the `pie` feature is on. Relocating it would take
//! the dynamic loader about a tenth of a small `ytt` run.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let uses_glibc = target("OS") == "linux" && target("ENV") == "gnu";
    let is_static = target("FEATURE").contains("crt-static");
    if uses_glibc && !is_static && !cfg!(feature = "pie") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
