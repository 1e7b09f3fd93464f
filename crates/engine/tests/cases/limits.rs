//! Input that would run, grow or recurse without end gets an error with its place.

use std::time::{Duration, Instant};

use ytt_cmp_engine::ytt::{Cache, Error, File, Input, Limit};

fn run(code: &str, deadline: Option<Duration>) -> Result<String, Error> {
    let mut input = Input::default();
    input.files.push(File::new("in.star", format!("{code}\n")));
    input.limits.memory = 32 << 20;
    input.limits.deadline = deadline.map(|wait| Instant::now() + wait);
    super::render(&input, &Cache::default())
}

#[track_caller]
fn assert_stops(code: &str, deadline: Option<Duration>, limit: Option<Limit>) {
    let error = run(code, deadline).expect_err(code);
    assert_eq!(error.exceeded(), limit, "{code}: {error}");
    assert!(error.to_string().starts_with("in.star:"), "{code}: {error}");
}

#[test]
fn memory() {
    for code in [
        "'x' * 2000000000",
        "[0] * 2000000000",
        "list(range(2000000000))",
        "max(range(2000000000))",
        "s = 'x'\nfor _ in range(40): s += s",
        "l = [0]\nfor _ in range(40): l += l",
        "d = {}\nfor i in range(2000000000): d[i] = i",
        "l = []\nfor _ in range(60): l = [l, l]\nrepr(l)",
        "load('@ytt:json', 'json')\nl = []\nfor _ in range(60): l = [l, l]\njson.encode(l)",
        "('x' * 100000).replace('x', 'y' * 100000)",
    ] {
        assert_stops(code, None, Some(Limit::Memory));
    }
}

#[test]
fn a_string_built_in_a_loop_takes_linear_memory() {
    let code = "s = ''\nfor i in range(10000):\n s += 'twenty bytes of text'\n s.endswith('x')\nend\nlen(s) == 200000 or fail()";
    assert_eq!(run(code, None).unwrap(), "");
}

#[test]
fn deadline() {
    for code in [
        "while True: continue",
        "def f():\n for _ in range(2000000000): continue\nend\nf()",
        "load('@ytt:assert', 'assert')\ndef f():\n while True: continue\nend\nassert.try_to(f)",
        "all(range(1, 2000000000))",
    ] {
        let error = run(code, Some(Duration::from_millis(50))).expect_err(code);
        assert_eq!(error.exceeded(), Some(Limit::Deadline), "{code}: {error}");
        assert!(error.to_string().starts_with("in.star:"), "{code}: {error}");
    }
}

#[test]
fn depth() {
    assert_stops("def f(n):\n if n: return f(n + 1) + 1\nend\nf(1)", None, Some(Limit::CallDepth));
    assert_stops("l = []\nfor _ in range(200000): l = [l]\nrepr(l)", None, Some(Limit::Nesting));
    assert_stops("t = ()\nfor _ in range(200000): t = (t,)\n{t: 1}", None, None);
    assert_stops("x = 2\nfor _ in range(100): x = x * x", None, None);
    for (open, close) in
        [("[", "]"), ("(", ")"), ("-", ""), ("not ", ""), ("1+", ""), ("lambda:", "")]
    {
        assert_stops(
            &format!("x = {}1{}", open.repeat(100_000), close.repeat(100_000)),
            None,
            None,
        );
    }
}

#[test]
fn deep_calls_in_deep_expressions_do_not_overflow_the_stack() {
    let code = format!("def f(): return {}f(){}\nf()", "[".repeat(1500), "]".repeat(1500));
    assert_stops(&code, None, Some(Limit::CallDepth));
}
