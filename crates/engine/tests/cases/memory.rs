//! What a template no longer refers to is freed, and what it builds is bounded.

use bytes::Bytes;
use ytt_cmp_engine::ytt::{Cache, Error, File, Input, Limit};

const LOADS: &str = "#@ load('@ytt:data', 'data')\n#@ load('@ytt:json', 'json')\n\
    #@ load('@ytt:overlay', 'overlay')\n#@ load('@ytt:template', 'template')\n\
    #@ load('@ytt:toml', 'toml')\n";
const WRAPPERS: &str =
    "#@ def once(x):\n- #@ x\n#@ end\n#@ def twice(x):\n- #@ x\n- #@ x\n#@ end\n";

/// `code` follows [`LOADS`] and [`WRAPPERS`], and `yaml` follows it.
fn input(code: &str, yaml: &str) -> Input {
    let code: String = code.lines().map(|line| format!("#@ {line}\n")).collect();
    let mut input = Input::default();
    input.files.push(File::new("in.yml", format!("{LOADS}{WRAPPERS}{code}---\n{yaml}\n")));
    input.limits.memory = 1 << 20;
    input.limits.output = 1 << 20;
    input
}

fn run(input: &Input) -> Result<String, Error> {
    super::render(input, &Cache::default())
}

#[test]
fn garbage_does_not_count_towards_the_memory_limit() {
    for code in [
        "s = 'ab' * 20000\nfor _ in range(100): s = s.replace('a', 'c')",
        "s = ''\nfor _ in range(1000): s = '{}twenty bytes of text'.format(s)",
        "l = []\nfor i in range(1000): l = l + [i]",
        "l = []\nfor i in range(1000): l = [i] + l",
        "x = 1\nfor _ in range(30000): x = x * 6364136223846793005 % (1 << 70)",
        "for i in range(20000): d = {'a': [i], 'b': (i, lambda: i)}",
        "d = {}\nfor i in range(30000): d[i] = i; d.pop(i - 1, None)",
        "for i in range(20000): once(twice(i))[0][1]",
        "l = list(range(1000))\nfor _ in range(100): json.encode(l)",
        "def f(x):\ndef g(): return x\nreturn g()\nend\nfor i in range(20000): f([i])",
    ] {
        assert_eq!(run(&input(code, "done: true")).expect(code), "done: true\n");
    }
}

#[test]
fn matchers_leave_nothing_behind() {
    let documents = "#@ for i in range(300):\n---\nmetadata:\n  name: #@ str(i)\n#@ end\n";
    let overlays = "#@ for i in range(100):\n\
        #@overlay/match by=lambda _, left, right, i=i: left['metadata']['name'] == str(i)\n\
        #@overlay/remove\n---\n#@ end";
    let output = run(&input("", &format!("{documents}{overlays}"))).unwrap();
    assert_eq!(output.matches("name:").count(), 200);
}

/// A worker lives for many renders, so a value that refers to itself must not outlive its own.
#[test]
fn cycles_are_freed_when_the_render_ends() {
    for code in [
        "l = [data.read('held')]\nl.append(l)",
        "d = {'text': data.read('held')}\nd['self'] = (d,)",
        "text = data.read('held')\ndef f(): return text",
        "def f(text):\ndef g(): return [g, text]\nend\nf(data.read('held'))",
        "l = [data.read('held')]\nl.append(l.append)\nfail('also after an error')",
    ] {
        let (mut input, held) = (input(code, ""), Bytes::from(vec![b'x'; 100]));
        input.files.push(File::new("held", held.clone()));
        assert_eq!(run(&input).is_err(), code.contains("fail"), "{code}");
        drop(input);
        assert!(held.is_unique(), "{code}");
    }
}

#[test]
fn deeply_nested_values_are_dropped_without_recursion() {
    for wrapped in ["[x]", "(x,)", "{1: x}", "lambda x=x: x", "overlay.not_op(x)"] {
        let mut input = input(&format!("x = 1\nfor _ in range(30000): x = {wrapped}"), "a: 1");
        input.limits.memory = 64 << 20;
        let render = move || ytt_cmp_engine::ytt::render(&input, &Cache::default()).map(drop);
        let small_stack = std::thread::Builder::new().stack_size(1 << 20);
        small_stack.spawn(render).unwrap().join().unwrap().expect(wrapped);
    }
}

#[test]
fn what_a_template_builds_is_within_the_limits_of_nesting_and_output() {
    let build = |times, step| format!("x = 1\nfor _ in range({times}): x = {step}");
    let large = "x = 'x' * 100000";
    let grow_after_measuring = "y = once(x)\nm = overlay.apply({'a': []})\n\
        for _ in range(20): once(overlay.apply(m, {'a': [y]}))";
    for (code, yaml, limit) in [
        (build(5000, "once(x)"), "a: 1", Limit::Nesting),
        (build(600, "once([x])"), "a: 1", Limit::Nesting),
        (build(999, "once(x)"), "a:\n  b: #@ x", Limit::Nesting),
        (build(60, "twice(x)"), "a: 1", Limit::Output),
        (build(60, "once([x, x])"), "a: 1", Limit::Output),
        (build(900, "once(x if _ else 'a\\n' * 50000)"), "a: 1", Limit::Output),
        (format!("{large}\ny = once(x)"), "#@ for/end _ in range(20):\n- #@ y", Limit::Output),
        (format!("{large}\n{grow_after_measuring}"), "", Limit::Output),
        (
            format!("{large}\ntoml.encode({{x: {{str(i): {{}} for i in range(99)}}}})"),
            "",
            Limit::Memory,
        ),
    ] {
        let error = run(&input(&code, yaml)).expect_err(&code);
        assert_eq!(error.exceeded(), Some(limit), "{code}: {error}");
        assert!(error.to_string().starts_with("in.yml:"), "{code}: {error}");
    }
    assert!(run(&input(&build(999, "once(x)"), "a: #@ x")).is_ok());
}

#[test]
fn a_list_that_doubles_at_each_level_meets_a_limit_before_it_is_copied() {
    let doubled = |times| format!("x = ['leaf']\nfor _ in range({times}): x = [x, x]");
    let mut huge = input(&doubled(60), "a: #@ x");
    (huge.limits.memory, huge.limits.output) = (1 << 50, 1 << 40);
    assert_eq!(run(&huge).unwrap_err().exceeded(), Some(Limit::Output));

    let mut large = input(&doubled(12), "a: #@ x");
    large.limits.memory = 64 << 20;
    assert_eq!(run(&large).unwrap().matches("leaf").count(), 1 << 12);
}

#[test]
fn a_chain_of_elif_may_have_any_length() {
    for body in ["y = n", "return n"] {
        let branches: String = (1..20000)
            .map(|n| format!("elif x == {n}:\n{}\n", body.replace(" n", &format!(" {n}"))))
            .collect();
        let code = format!("def f(x):\nif x == 0:\ny = 0\n{branches}end\nreturn y\nend");
        assert_eq!(run(&input(&code, "a: #@ f(19998)")).unwrap(), "a: 19998\n");
    }
}
