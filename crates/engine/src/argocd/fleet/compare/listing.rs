//! An object as lines to compare.

use std::hash::{BuildHasher, RandomState};

use serde_json::Value as Json;

use crate::yaml::to_yaml;

const CONTROL_PICTURES: u32 = 0x2400;

/// As YAML, but a text of several lines is always a block. YAML would quote one with a tab, a
/// carriage return or a space at a line's end, and so put a whole file on one line.
pub(super) fn of(mut object: Json) -> String {
    // Random, so that no input has it.
    let placeholder = format!("text{:x}-", RandomState::new().hash_one(()));
    let mut texts = Vec::new();
    take_texts(&mut object, &placeholder, &mut texts);
    let yaml = to_yaml(&object);
    if texts.is_empty() {
        return yaml;
    }
    let mut out = String::new();
    for line in yaml.split_inclusive('\n') {
        let Some((indentation, number)) = line.split_once(&placeholder) else {
            out += line;
            continue;
        };
        let text = number.trim_end().parse().ok().and_then(|at: usize| texts.get(at));
        for line in text.into_iter().flat_map(|text| text.split('\n')) {
            out += if line.is_empty() { "" } else { indentation };
            out.extend(line.chars().map(visible).chain(['\n']));
        }
    }
    out
}

/// Leaves two lines in each text's place, of which the second has its number in `texts`.
fn take_texts(value: &mut Json, placeholder: &str, texts: &mut Vec<String>) {
    match value {
        Json::Object(fields) => {
            fields.values_mut().for_each(|field| take_texts(field, placeholder, texts));
        }
        Json::Array(items) => {
            items.iter_mut().for_each(|item| take_texts(item, placeholder, texts))
        }
        Json::String(text) if text.contains('\n') => {
            let (body, line_ends) = text.split_at(text.trim_end_matches('\n').len());
            let replacement = format!("{placeholder}\n{placeholder}{}{line_ends}", texts.len());
            texts.push(body.to_owned());
            *text = replacement;
        }
        _ => {}
    }
}

fn visible(character: char) -> char {
    let picture = char::from_u32(CONTROL_PICTURES + u32::from(character));
    picture.filter(|_| character < ' ' && character != '\t').unwrap_or(character)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn any_text_of_several_lines_is_a_block() {
        let object =
            json!({"a": "one \n\n\ttwo\r\n", "b": ["x 🙂\ny "], "c": "z\n\n", "d": "plain "});
        let expected =
            "a: |\n  one \n\n  \ttwo␍\nb:\n- |-\n  x 🙂\n  y \nc: |+\n  z\n\nd: 'plain '\n";
        assert_eq!(super::of(object), expected);
    }
}
