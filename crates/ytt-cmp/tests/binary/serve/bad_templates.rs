//! Templates that never end, take all memory, or give output that must not reach a cluster.

use serde_json::json;

use super::*;

fn sidecar() -> Sidecar {
    Sidecar::with(&[], |serve| {
        serve.args(["--max-render-memory=256Mi", "--max-output-size=4Mi"]);
    })
}

/// A template that runs `code`, then gives a valid manifest.
fn running(code: &str) -> Upload {
    let code: String = code.lines().map(|line| format!("#@ {line}\n")).collect();
    template(&format!("{code}---\n{}", config_map("a")))
}

/// Only the worker knows the line. On a busy machine the server may have to kill it first, so this
/// tries until the worker stops by itself.
#[test]
fn an_endless_loop_stops_before_the_deadline_and_names_its_place() {
    let sidecar = Sidecar::with(&[], |serve| _ = serve.arg("--max-render-time=2"));
    crate::support::wait_until("the error names the line", || {
        let status = sidecar.client("ytt").generate(&template(ENDLESS_LOOP)).unwrap_err();
        assert_eq!(status.code(), tonic::Code::DeadlineExceeded);
        status.message().contains("step 1") && status.message().contains("app.yml:")
    });
}

/// The engine cannot interrupt these, and they may run into the time or the memory limit first.
#[test]
fn work_within_one_builtin_is_stopped_too() {
    let sidecar = sidecar();
    let client = sidecar.client("ytt").deadline(SHORT_DEADLINE);
    let shared = "a, b = [1], [1]\nfor i in range(8):\n  a, b = [a] * 100, [b] * 100\nend\n";
    for code in [
        "x = max(range(2000000000))",
        "x = {i: i for i in range(2000000000)}",
        &format!("{shared}x = a == b"),
        &format!("{shared}x = repr(a)"),
    ] {
        assert_refused(&sidecar, &client, &running(code), &["step 1", "raise"]);
    }
}

#[test]
fn memory_is_bounded() {
    let sidecar = sidecar();
    for code in [
        "x = []\nwhile True:\n  x.append('x' * 100000 + str(len(x)))\nend",
        "x = 'x' * 2000000000",
        "x = 'x' * 500000000",
        "x = [0] * 2000000000",
        "x = list(range(2000000000))",
        "s = 'x'\nfor i in range(40):\n  s += s\nend",
    ] {
        assert_refused(
            &sidecar,
            &sidecar.client("ytt"),
            &running(code),
            &["step 1", "--max-render-memory"],
        );
    }
    for code in [
        "x = 'x' * 10000000000",
        "x = list(range(10000000000))",
        "x = 3\nfor i in range(60):\n  x = x * x\nend",
    ] {
        assert_refused(&sidecar, &sidecar.client("ytt"), &running(code), &["step 1"]);
    }
}

/// ytt renders these, and they once cost the Starlark interpreter a gigabyte or more.
#[test]
fn innocent_templates_fit_the_memory_limit() {
    let sidecar = sidecar();
    for code in [
        "s = ''\nfor i in range(10000):\n  s += 'twenty bytes of text'\nend",
        "def never():\n  return 'x' * 2000000000\nend",
    ] {
        assert_eq!(sidecar.client("ytt").names(&running(code)), ["a"], "{code}");
    }
}

#[test]
fn depth_is_bounded() {
    let sidecar = sidecar();
    let client = sidecar.client("ytt");
    let recursion = running("def f(n):\n  return f(n + 1)\nend\nf(0)");
    assert_refused(&sidecar, &client, &recursion, &["app.yml:", "--max-call-depth"]);
    let nested = template(&format!("a: {}{}", "[".repeat(5000), "]".repeat(5000)));
    assert_refused(&sidecar, &client, &nested, &["app.yml:1", "--max-nesting"]);
    let aliases: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let aliases = template(&format!("a0: &a0 [1]\n{aliases}"));
    assert_refused(&sidecar, &client, &aliases, &["app.yml:", "--max-alias-nodes"]);
    let load = |other| format!("#@ load('{other}.lib.yml', 'x')\n");
    let cycle = Upload::of(&[
        ("app.yml", &load("a")),
        ("a.lib.yml", &load("b")),
        ("b.lib.yml", &load("a")),
    ]);
    assert_refused(&sidecar, &client, &cycle, &[".lib.yml:1"]);
}

/// Whether these fit the stack and the limits depends on the build. Neither end may harm the next.
#[test]
fn deep_values_and_expressions_render_or_fail_cleanly() {
    let sidecar = sidecar();
    let deep = |wrap| format!("x = ()\nfor i in range(200000):\n  x = {wrap}\nend\n");
    for code in [
        format!("x = {}{}", "[".repeat(5000), "]".repeat(5000)),
        format!("x = 1{}", " + 1".repeat(100_000)),
        deep("[x]") + "y = repr(x)",
        deep("(x,)") + "y = {x: 1}",
    ] {
        match sidecar.client("ytt").generate(&running(&code)) {
            Ok(manifests) => assert_eq!(manifests[0]["metadata"]["name"], "a"),
            Err(status) => {
                assert_ne!(status.code(), tonic::Code::Internal, "{status}");
                assert_contains(status.message(), &["step 1"]);
            }
        }
        assert_renders(&sidecar);
    }
}

#[test]
fn output_that_is_not_manifests_is_refused() {
    let sidecar = sidecar();
    let client = sidecar.client("ytt");
    let secret = "data: {password: hunter2}\n";
    for (text, parts) in [
        (String::new(), &["ALLOW_EMPTY"][..]),
        ("---\nnull\n---\n".into(), &["ALLOW_EMPTY"]),
        ("hunter2\n".into(), &["app.yml"]),
        ("- hunter2\n".into(), &["app.yml"]),
        (format!("apiVersion: v1\nmetadata: {{name: a}}\n{secret}"), &["app.yml", "kind"]),
        (format!("kind: Secret\nmetadata: {{name: a}}\n{secret}"), &["app.yml", "apiVersion"]),
        (format!("{}a: .nan\n", config_map("a")), &["app.yml"]),
        (format!("{}a: #@ 'x' * 5000000\n", config_map("a")), &["--max-output-size"]),
        ("#@ fail('x' * 100000)\n".into(), &["app.yml:1"]),
    ] {
        let message = assert_refused(&sidecar, &client, &template(&text), parts);
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn odd_but_valid_output_is_what_argo_cd_would_make_of_it() {
    let sidecar = sidecar();
    let client = sidecar.client("ytt");
    let list =
        "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: A, metadata: {name: a}}\n";
    assert_eq!(
        client.names(&template(&format!("{list}---\n{0}---\n{0}", config_map("b")))),
        ["a", "b", "b"]
    );
    let nameless =
        "apiVersion: v1\nkind: A\nspec: {mode: 0755, flag: yes, one: 1.0, big: 1e3, 1: key}\n";
    let spec = json!({"mode": 493, "flag": true, "one": 1, "big": 1000, "1": "key"});
    assert_eq!(client.generate(&template(nameless)).unwrap()[0]["spec"], spec);
}
