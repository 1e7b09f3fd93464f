//! Values through the `json`, `toml` and `yaml` modules, out and back in.

use fastrand::Rng;

use super::{Case, compare, one_in, pick, scalars};

#[test]
fn codecs() {
    compare("codecs", case, |_| false);
}

fn case(rng: &mut Rng) -> Case {
    let module = pick(rng, &["json", "toml", "yaml"]);
    let options = match module {
        "json" => pick(rng, &["", ", indent=2", ", indent=1, escape_html=False"]),
        "toml" => pick(rng, &["", ", indent=4"]),
        _ => "",
    };
    let mut text = format!(
        "#@ load('@ytt:{module}', '{module}')\n#@ def value():\nv: {}\nw: {}\n#@ end\n---\n\
         #@ text = {module}.encode(value(){options})\ntext: #@ text\n",
        value(rng, 3),
        value(rng, 2)
    );
    if !one_in(rng, 4) {
        text.push_str(&format!("back: #@ {module}.decode(text)\n"));
    }
    Case::file(text)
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
