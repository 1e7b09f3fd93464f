//! Values through the `json`, `toml` and `yaml` modules, out and back in.

use fastrand::Rng;

use super::{Case, Mismatch, compare, one_in, pick, scalars};

#[test]
fn codecs() {
    compare("codecs", case, is_listed);
}

fn is_listed(mismatch: &Mismatch) -> bool {
    let [(_, template), (_, data)] = mismatch.case.0.as_slice() else { return false };
    let reads_separator = template.contains("'@ytt:yaml', codec=")
        && template.contains("codec.decode")
        && ["\\U00002028", "\\U00002029"].iter().any(|it| data.contains(it));
    let is_valid_toml = |error: &str| {
        ["byte: 0xef", "trailing comma not allowed"].iter().any(|it| error.contains(it))
    };
    reads_separator || mismatch.refusal().is_some_and(is_valid_toml)
}

fn case(rng: &mut Rng) -> Case {
    let module = pick(rng, &["json", "toml", "yaml"]);
    let options = match module {
        "json" => pick(rng, &["", ", indent=2", ", indent=1, escape_html=False"]),
        "toml" => pick(rng, &["", ", indent=4"]),
        _ => "",
    };
    // In a template, ytt refuses a key with a line break or a NUL.
    let data = format!("v: {}\nw: {}\n", value(rng, 3), value(rng, 2));
    let mut text = format!(
        "#@ load('@ytt:data', 'data')\n#@ load('@ytt:yaml', 'yaml')\n\
         #@ load('@ytt:{module}', codec='{module}')\n\
         #@ text = codec.encode(yaml.decode(data.read('value.data')){options})\ntext: #@ text\n"
    );
    if !one_in(rng, 4) {
        text.push_str("back: #@ codec.decode(text)\n");
    }
    Case(vec![("in.yml", text), ("value.data", data)])
}

fn value(rng: &mut Rng, depth: u8) -> String {
    match rng.u8(..8) {
        0..3 if depth > 0 => {
            let members = (0..rng.u8(..4)).rev().map(|index| {
                let key = if rng.bool() { scalars::string(rng) } else { "k".into() };
                format!("{}: {}", scalars::quoted(&format!("{key}{index}")), value(rng, depth - 1))
            });
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
        3 | 4 if depth > 0 => {
            let items: Vec<_> = (0..rng.u8(..3)).map(|_| value(rng, depth - 1)).collect();
            format!("[{}]", items.join(", "))
        }
        5 | 6 => scalars::quoted(&scalars::string(rng)),
        _ if one_in(rng, 20) => "!!binary 4oD/YQ==".into(),
        _ => {
            let text = scalars::typed(rng);
            if text.contains([':', ',']) || text == "-" { scalars::quoted(&text) } else { text }
        }
    }
}
