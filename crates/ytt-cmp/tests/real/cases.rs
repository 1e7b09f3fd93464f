//! The engine's `.case` files say what ytt does: this asks ytt whether that is so.

#[path = "../../../engine/tests/cases/case.rs"]
mod case;

use std::path::Path;
use std::process::Command;

use crate::support::files;

#[test]
fn ytt_agrees_with_each_case() {
    let cases = case::all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../engine/tests/cases"));
    assert!(!cases.is_empty());
    for case in cases {
        let contents: Vec<_> =
            case.files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
        let directory = files(&contents);
        let mut ytt = Command::new("ytt");
        for (name, _) in contents {
            match case::is_values(name) {
                true => ytt.args(["--data-values-file", name]),
                false => ytt.args(["-f", &format!("{name}={name}")]),
            };
        }
        let output = ytt.current_dir(&directory).output().expect("ytt is installed");
        let printed = output.status.success().then(|| String::from_utf8_lossy(&output.stdout));
        match case.marker.as_str() {
            "error" => assert_eq!(printed, None, "{:?}", case.path),
            "unlike ytt" => {
                assert_ne!(printed.as_deref(), Some(&*case.expected), "{:?}", case.path)
            }
            _ => assert_eq!(printed.as_deref(), Some(&*case.expected), "{:?}", case.path),
        }
    }
}
