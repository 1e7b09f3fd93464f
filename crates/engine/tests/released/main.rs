//! What is released. A later release may add to these tests, but never change or drop a line.
//!
//! The modules name each public item as a caller would, so the compiler is their assertion.

mod fleet;
mod pipeline;
mod ytt;

use ytt_cmp_engine::pipeline::Steps;

/// Compiles only if the type implements the traits.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {{
        fn check<T: $($bounds)+>() {}
        check::<$type>();
    }};
}

/// Compiles only if the struct has these public fields.
macro_rules! has_fields {
    ($type:ty { $($field:ident: $field_type:ty),+ $(,)? }) => {
        $(let _: fn($type) -> $field_type = |it| it.$field;)+
    };
}
use {has_fields, implements};

#[test]
fn a_stored_ytt_cmp_yaml_with_every_key_is_read_whole() {
    let text = include_str!("ytt-cmp.yaml");
    Steps::parse("ytt-cmp.yaml", text).unwrap();
    // An unknown key is an error, so no key above was skipped.
    Steps::parse("ytt-cmp.yaml", &text.replace("includeCrds", "includeNothing")).unwrap_err();
}
