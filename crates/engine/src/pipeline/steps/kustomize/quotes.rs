//! Restores the quotes that Kustomize drops from `"${NAME}"`, which tell a later `envsubst` that
//! the value is a string.

use foldhash::HashMap;
use smol_str::SmolStr;

use crate::pipeline::config::Config;
use crate::pipeline::stream::Stream;
use crate::yaml::{Item, Spelling, Value};

/// Of one text. Each is compared with each place in the output.
const MAX_USES: usize = 2000;

/// Where each scalar with a placeholder stands in Kustomize's input, by its text.
#[derive(Default)]
pub(super) struct Quotes(HashMap<SmolStr, Vec<Use>>);

#[derive(Clone, Default, PartialEq)]
struct Use {
    kind: SmolStr,
    name: SmolStr,
    /// The keys that lead to it, outermost first.
    keys: Vec<SmolStr>,
    is_plain: bool,
}

impl Use {
    fn within(object: &Value) -> Self {
        let text = |value: Option<&Value>| value.and_then(Value::as_str).unwrap_or("").into();
        let name = object.get("metadata").and_then(|metadata| metadata.get("name"));
        Self { kind: text(object.get("kind")), name: text(name), ..Self::default() }
    }

    /// Grows with how likely it is that `output` came from here. Kustomize may add to a name.
    fn likeness(&self, output: &Self) -> (usize, bool, usize) {
        let keys = self.keys.iter().rev().zip(output.keys.iter().rev());
        let name = if output.name.contains(self.name.as_str()) { self.name.len() } else { 0 };
        (keys.take_while(|(a, b)| a == b).count(), self.kind == output.kind, name)
    }
}

impl Quotes {
    pub fn add_stream(&mut self, stream: &Stream, config: &Config) {
        for document in &stream.documents {
            self.add(document, &mut Use::within(&document.value), config);
        }
    }

    pub fn add_file(&mut self, text: bytes::Bytes, config: &Config) {
        if memchr::memmem::find(&text, b"${").is_some()
            && let Ok(stream) = Stream::parse("", text, config)
            && stream.check_size(config).is_ok()
        {
            self.add_stream(&stream, config);
        }
    }

    fn add(&mut self, item: &Item, at: &mut Use, config: &Config) {
        let depth = at.keys.len();
        at.keys.extend(item.key.as_str().map(SmolStr::new));
        match &item.value {
            Value::Str(patch) if is_inline_patch(&at.keys) && at.kind != "ConfigMap" => {
                self.add_file(patch.to_string().into(), config);
            }
            Value::Str(text) if is_placeholder(text) => {
                let found = Use { is_plain: item.spelling == Spelling::Plain, ..at.clone() };
                let uses = self.0.entry(text.clone()).or_default();
                if uses.len() < MAX_USES && !uses.contains(&found) {
                    uses.push(found);
                }
            }
            value => value.items().iter().for_each(|item| self.add(item, at, config)),
        }
        at.keys.truncate(depth);
    }

    pub fn restore(mut self, output: &mut Stream) {
        self.0.retain(|_, uses| uses.iter().any(|found| !found.is_plain));
        for document in output.documents.iter_mut().filter(|_| !self.0.is_empty()) {
            let mut at = Use::within(&document.value);
            self.restore_within(document, &mut at);
        }
    }

    fn restore_within(&self, item: &mut Item, at: &mut Use) {
        let depth = at.keys.len();
        at.keys.extend(item.key.as_str().map(SmolStr::new));
        if let Some(uses) = item.value.as_str().and_then(|text| self.0.get(text)) {
            // In a tie it stays a string: the cluster refuses a wrong type, where it could not
            // notice a changed value.
            let likeliest = uses.iter().max_by_key(|found| (found.likeness(at), !found.is_plain));
            if likeliest.is_some_and(|found| !found.is_plain) {
                item.spelling = Spelling::Quoted;
            }
        }
        for item in item.value.items_mut().into_iter().flatten() {
            self.restore_within(item, at);
        }
        at.keys.truncate(depth);
    }
}

fn is_inline_patch(keys: &[SmolStr]) -> bool {
    keys.last().is_some_and(|key| key == "patch" || key == "patchesStrategicMerge")
        && keys.len() <= 2
}

/// Longer text cannot become a number or a boolean, but for a default that nobody writes.
fn is_placeholder(text: &str) -> bool {
    text.len() < 500 && text.contains("${")
}
