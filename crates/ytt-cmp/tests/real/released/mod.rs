//! Chart values that an operator has stored. A release may add to the file, but never change a line.

use std::process::Command;

use crate::support::assert_contains;
use crate::support::examples::root;

#[test]
fn chart_values_with_every_key_are_read_whole() {
    // The chart's schema refuses an unknown key.
    let output = Command::new("helm")
        .args(["template", "charts/ytt-cmp", "--values"])
        .arg("crates/ytt-cmp/tests/real/released/chart-values.yaml")
        .args(["--api-versions", "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy"])
        .current_dir(root())
        .output()
        .expect("helm is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let words =
        include_str!("chart-values.yaml").split(|it: char| !it.is_alphabetic() && it != '-');
    let kept: Vec<_> = words.filter(|word| word.starts_with("kept-")).collect();
    assert!(kept.len() > 30);
    assert_contains(&String::from_utf8(output.stdout).unwrap(), &kept);
}
