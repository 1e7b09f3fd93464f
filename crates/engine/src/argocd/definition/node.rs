//! A YAML tree that keeps the order of keys and the line of each node.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

#[derive(Debug)]
pub(super) struct YamlNode {
    /// Counted from 1, or 0 if unknown.
    pub line: u64,
    pub value: Value,
}

#[derive(Debug)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Number(String),
    String(String),
    List(Vec<YamlNode>),
    Map(Vec<(Key, YamlNode)>),
}

#[derive(Debug)]
pub(super) struct Key {
    pub line: u64,
    pub name: String,
}

impl YamlNode {
    /// The documents of `text`, read by the YAML 1.1 rules that Argo CD applies.
    pub fn documents(text: &str) -> Result<Vec<YamlNode>, serde_saphyr::Error> {
        let options = serde_saphyr::options! { legacy_octal_numbers: true, with_snippet: false };
        serde_saphyr::from_str_multiple_with_options(text, options)
    }

    /// JSON with each node on its original line, so that a later reader's errors point at the file.
    pub fn to_json(&self) -> String {
        let mut json = Json { text: String::new(), line: 1 };
        json.node(self);
        json.text
    }
}

struct Json {
    text: String,
    line: u64,
}

impl Json {
    fn node(&mut self, node: &YamlNode) {
        match &node.value {
            Value::Null => self.text.push_str("null"),
            Value::Bool(value) => self.text.push_str(if *value { "true" } else { "false" }),
            Value::Number(digits) => self.text.push_str(digits),
            Value::String(text) => self.string(text),
            Value::List(items) => {
                self.text.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.next(index, item.line);
                    self.node(item);
                }
                self.text.push(']');
            }
            Value::Map(entries) => {
                self.text.push('{');
                for (index, (key, value)) in entries.iter().enumerate() {
                    self.next(index, key.line);
                    self.string(&key.name);
                    self.text.push_str(": ");
                    self.node(value);
                }
                self.text.push('}');
            }
        }
    }

    fn next(&mut self, index: usize, line: u64) {
        if index > 0 {
            self.text.push(',');
        }
        while self.line < line {
            self.text.push_str("\n ");
            self.line += 1;
        }
    }

    fn string(&mut self, text: &str) {
        self.text.push_str(&serde_json::Value::from(text).to_string());
    }
}

impl<'de> Deserialize<'de> for YamlNode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<Value>::deserialize(deserializer)?;
        Ok(Self { line: spanned.referenced.line(), value: spanned.value })
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Number(value.to_string()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(Value::Number(value.to_string()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(Value::Number(format!("{value:?}")))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::String(value.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = access.next_entry::<Spanned<String>, YamlNode>()? {
            entries.push((Key { line: key.referenced.line(), name: key.value }, value));
        }
        Ok(Value::Map(entries))
    }
}

impl From<serde_json::Value> for YamlNode {
    fn from(json: serde_json::Value) -> Self {
        let entry = |(name, value)| (Key { line: 0, name }, YamlNode::from(value));
        let value = match json {
            serde_json::Value::Null => Value::Null,
            serde_json::Value::Bool(value) => Value::Bool(value),
            serde_json::Value::Number(number) => Value::Number(number.to_string()),
            serde_json::Value::String(text) => Value::String(text),
            serde_json::Value::Array(items) => {
                Value::List(items.into_iter().map(YamlNode::from).collect())
            }
            serde_json::Value::Object(entries) => {
                Value::Map(entries.into_iter().map(entry).collect())
            }
        };
        Self { line: 0, value }
    }
}
