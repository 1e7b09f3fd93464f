//! From YAML to definitions, reporting every problem rather than the first.

use std::collections::BTreeMap;

use super::node::{Key, Value, YamlNode};
use super::pattern::{Rest, UnclosedClass};
use super::{Command, Definition, Discovery, Generator, Parameter, Parsed, Pattern};
use crate::diagnostics::{Code, Diagnostic, Severity, nearest_within};
use crate::repository::path::is_yaml;

const KIND: &str = "ConfigManagementPlugin";
const SPEC_KEYS: &[&str] = &[
    "version",
    "steps",
    "init",
    "generate",
    "discover",
    "parameters",
    "preserveFileMode",
    "provideGitCreds",
];
const COMMAND_KEYS: &[&str] = &["command", "args"];
const PARAMETER_KEYS: &[&str] = &[
    "name",
    "title",
    "tooltip",
    "required",
    "itemType",
    "collectionType",
    "string",
    "array",
    "map",
];

pub(super) fn file(file: &str, text: &str) -> Parsed {
    let mut reader = Reader { file, parsed: Parsed::default() };
    match YamlNode::documents(text) {
        Ok(documents) => documents.iter().for_each(|document| reader.document(document)),
        Err(error) => reader.error(error.location().map_or(0, |at| at.line()), error.to_string()),
    }
    if reader.parsed.definitions.is_empty() && reader.errors() == 0 {
        reader.error(0, format!("there is no {KIND} in this file"));
    }
    reader.parsed
}

/// Reads what a `parameters.dynamic` command printed.
pub fn parameters_from_json(json: &[u8]) -> Result<Vec<Parameter>, String> {
    // This runs in the server, where JSON takes many times its size.
    if json.len() > 4 << 20 {
        return Err("it is larger than 4 MiB".into());
    }
    let json: serde_json::Value =
        serde_json::from_slice(json).map_err(|error| error.to_string())?;
    let node = YamlNode::from(json);
    let mut reader = Reader { file: "", parsed: Parsed::default() };
    let parameters = reader.parameters(&Field { path: "output".into(), node: Some(&node) });
    match reader.parsed.problems.into_iter().find(|problem| problem.is_error()) {
        Some(problem) => Err(problem.message.clone()),
        None => Ok(parameters),
    }
}

/// A key of the definition, which may be absent.
struct Field<'a> {
    path: String,
    node: Option<&'a YamlNode>,
}

impl<'a> Field<'a> {
    /// Argo CD ignores the case of keys, and takes null for absent.
    fn get(&self, name: &str) -> Field<'a> {
        let entry = self.entries().iter().rfind(|(key, _)| key.name.eq_ignore_ascii_case(name));
        let node = entry.map(|(_, node)| node).filter(|node| !matches!(node.value, Value::Null));
        Field { path: self.path_of(name), node }
    }

    fn path_of(&self, name: &str) -> String {
        if self.path.is_empty() { name.to_owned() } else { format!("{}.{name}", self.path) }
    }

    fn entries(&self) -> &'a [(Key, YamlNode)] {
        match self.value() {
            Some(Value::Map(entries)) => entries,
            _ => &[],
        }
    }

    fn value(&self) -> Option<&'a Value> {
        self.node.map(|node| &node.value).filter(|value| !matches!(value, Value::Null))
    }

    fn line(&self) -> u64 {
        self.node.map_or(0, |node| node.line)
    }
}

struct Reader<'a> {
    file: &'a str,
    parsed: Parsed,
}

impl Reader<'_> {
    fn document(&mut self, document: &YamlNode) {
        let root = Field { path: String::new(), node: Some(document) };
        if root.value().is_none() {
            return;
        }
        match self.string(&root.get("kind")).as_str() {
            KIND => self.definition(&root),
            "ConfigMap" => self.config_map(&root.get("data")),
            "" => self.error(root.line(), format!("kind is missing; it must be {KIND}")),
            kind => self.error(root.get("kind").line(), format!("kind is {kind}, not {KIND}")),
        }
    }

    fn config_map(&mut self, data: &Field<'_>) {
        for (key, node) in data.entries() {
            match &node.value {
                _ if key.name == "configManagementPlugins" => self.error(
                    key.line,
                    "Argo CD no longer reads configManagementPlugins; convert it with `ytt-cmp migrate`",
                ),
                Value::String(text) if is_yaml(&key.name) => {
                    let inner = file(&format!("{}[{}]", self.file, key.name), text);
                    self.parsed.definitions.extend(inner.definitions);
                    self.parsed.problems.extend(inner.problems);
                }
                _ => {}
            }
        }
    }

    fn definition(&mut self, root: &Field<'_>) {
        let errors = self.errors();
        self.keys(root, &["apiVersion", "kind", "metadata", "spec"]);
        let name = self.name_part(&root.get("metadata").get("name"));
        if name.is_empty() && self.errors() == errors {
            self.error(root.line(), "metadata.name is missing");
        }
        let spec = root.get("spec");
        self.keys(&spec, SPEC_KEYS);
        let parameters = spec.get("parameters");
        self.keys(&parameters, &["static", "dynamic"]);
        let definition = Definition {
            name,
            version: self.name_part(&spec.get("version")),
            file: self.file.to_owned(),
            generator: self.generator(&spec, root.line()),
            discovery: self.discovery(&spec.get("discover")),
            discovery_env: self.strings(&spec.get("discover").get("env")),
            static_parameters: self.parameters(&parameters.get("static")),
            dynamic_parameters: self.command(&parameters.get("dynamic"), COMMAND_KEYS),
            preserve_file_mode: self.flag(&spec.get("preserveFileMode")),
            provide_git_creds: self.flag(&spec.get("provideGitCreds")),
        };
        if self.errors() == errors {
            self.parsed.definitions.push(definition);
        }
    }

    fn name_part(&mut self, field: &Field<'_>) -> String {
        let text = self.string(field);
        if text.contains(|char: char| char == '/' || char.is_control()) {
            let message = "names a socket, so it cannot hold a slash or a control character";
            self.error(field.line(), format!("{} {message}", field.path));
        }
        text
    }

    fn generator(&mut self, spec: &Field<'_>, line: u64) -> Generator {
        let errors = self.errors();
        let init = self.command(&spec.get("init"), COMMAND_KEYS);
        let generate = self.command(&spec.get("generate"), COMMAND_KEYS);
        match (spec.get("steps").node, generate) {
            (None, Some(generate)) => return Generator::Commands { init, generate },
            (Some(steps), None) if init.is_none() => return Generator::Steps(steps.to_json()),
            (Some(steps), _) => self
                .error(steps.line, "spec.steps cannot be combined with spec.init or spec.generate"),
            (None, None) if self.errors() > errors => {}
            (None, None) => self.error(line, "spec needs either steps or generate.command"),
        }
        Generator::Steps(String::new())
    }

    fn discovery(&mut self, discover: &Field<'_>) -> Option<Discovery> {
        self.keys(discover, &["fileName", "find", "env"]);
        let (file_name, find) = (discover.get("fileName"), discover.get("find"));
        let rules = [
            self.pattern(&file_name, Pattern::file_name).map(Discovery::FileName),
            self.pattern(&find.get("glob"), Pattern::glob).map(Discovery::Glob),
            self.command(&find, &["command", "args", "glob"]).map(Discovery::Command),
        ];
        let mut rules = rules.into_iter().flatten();
        let rule = rules.next()?;
        for unused in rules {
            self.warn(
                discover.line(),
                format!("'{unused}' is ignored, since '{rule}' comes first"),
            );
        }
        if matches!(&rule, Discovery::FileName(pattern) if pattern.as_str().contains("**")) {
            let message =
                "** in spec.discover.fileName matches one directory; use find.glob for any number";
            self.warn(file_name.line(), message);
        }
        Some(rule)
    }

    fn pattern(
        &mut self,
        field: &Field<'_>,
        compile: fn(&str) -> Result<Pattern, UnclosedClass>,
    ) -> Option<Pattern> {
        let text = Some(self.string(field)).filter(|text| !text.is_empty())?;
        let pattern = compile(&text)
            .map_err(|error| self.error(field.line(), format!("{}: {error}", field.path)))
            .ok()?;
        if matches!(pattern.rest, Rest::Malformed) {
            self.error(
                field.line(),
                format!("{} is malformed, so it could match nothing", field.path),
            );
        }
        Some(pattern)
    }

    fn command(&mut self, field: &Field<'_>, keys: &[&str]) -> Option<Command> {
        self.keys(field, keys);
        let words = self.strings(&field.get("command"));
        let args = self.strings(&field.get("args"));
        if field.get("command").node.is_none() && !args.is_empty() {
            self.error(
                field.line(),
                format!("{} has args but no command; add one, or remove it", field.path),
            );
        }
        let mut words = words.into_iter();
        Some(Command { program: words.next()?, args: words.chain(args).collect() })
    }

    fn parameters(&mut self, list: &Field<'_>) -> Vec<Parameter> {
        let parameter = |field: &Field<'_>, reader: &mut Self| {
            reader.keys(field, PARAMETER_KEYS);
            Parameter {
                name: reader.string(&field.get("name")),
                title: reader.string(&field.get("title")),
                tooltip: reader.string(&field.get("tooltip")),
                required: reader.flag(&field.get("required")),
                item_type: reader.string(&field.get("itemType")),
                collection_type: reader.string(&field.get("collectionType")),
                string: reader.string(&field.get("string")),
                array: reader.strings(&field.get("array")),
                map: reader.string_map(&field.get("map")),
            }
        };
        self.list(list).iter().map(|field| parameter(field, self)).collect()
    }

    /// Checks that `field` is a map, and reports the keys that are not `known`.
    fn keys(&mut self, field: &Field<'_>, known: &[&str]) {
        if !matches!(field.value(), None | Some(Value::Map(_))) {
            self.mismatch::<()>(field, "a map");
        }
        for (key, _) in field.entries() {
            if !known.iter().any(|name| name.eq_ignore_ascii_case(&key.name)) {
                let path = field.path_of(&key.name);
                match correction(&path, &key.name, known) {
                    // Parameters only describe the UI, so no manifest depends on them.
                    Some(correction) if known != PARAMETER_KEYS => {
                        self.error(key.line, format!("{path} {correction}"));
                    }
                    correction => {
                        let advice = correction.unwrap_or_else(|| advice(&path, known));
                        self.warn(key.line, format!("{path} {advice}"));
                    }
                }
            }
        }
    }

    fn list<'n>(&mut self, field: &Field<'n>) -> Vec<Field<'n>> {
        let item =
            |(index, node)| Field { path: format!("{}[{index}]", field.path), node: Some(node) };
        match field.value() {
            None => Vec::new(),
            Some(Value::List(items)) => items.iter().enumerate().map(item).collect(),
            Some(_) => self.mismatch(field, "a list"),
        }
    }

    fn strings(&mut self, field: &Field<'_>) -> Vec<String> {
        self.list(field).iter().map(|item| self.string(item)).collect()
    }

    fn string_map(&mut self, field: &Field<'_>) -> BTreeMap<String, String> {
        if !matches!(field.value(), None | Some(Value::Map(_))) {
            return self.mismatch(field, "a map");
        }
        let entries = field.entries().iter().map(|(key, node)| {
            let value = Field { path: field.path_of(&key.name), node: Some(node) };
            (key.name.clone(), self.string(&value))
        });
        entries.collect()
    }

    fn string(&mut self, field: &Field<'_>) -> String {
        match field.value() {
            None => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(Value::Bool(_) | Value::Number(_)) => {
                self.mismatch(field, "a string: put it in quotes")
            }
            Some(_) => self.mismatch(field, "a string"),
        }
    }

    fn flag(&mut self, field: &Field<'_>) -> bool {
        match field.value() {
            None => false,
            Some(Value::Bool(value)) => *value,
            Some(_) => self.mismatch(field, "true or false"),
        }
    }

    fn mismatch<T: Default>(&mut self, field: &Field<'_>, expected: &str) -> T {
        self.error(field.line(), format!("{} must be {expected}", field.path));
        T::default()
    }

    fn error(&mut self, line: u64, message: impl Into<String>) {
        self.parsed.problems.push(self.problem(line, message.into()));
    }

    fn warn(&mut self, line: u64, message: impl Into<String>) {
        let warning = self.problem(line, message.into()).with_severity(Severity::Warning);
        self.parsed.problems.push(warning);
    }

    fn problem(&self, line: u64, message: String) -> Diagnostic {
        let line = u32::try_from(line).ok().filter(|line| *line > 0);
        Diagnostic::public(Code::Setting, message).at(self.file, line)
    }

    fn errors(&self) -> usize {
        self.parsed.problems.iter().filter(|problem| problem.is_error()).count()
    }
}

/// What was meant by the unknown key at `path`, if it is one of ours misplaced or misspelled.
/// Ignoring it would skip a command, or leave the plugin's apps to Argo CD's own renderers.
fn correction(path: &str, name: &str, known: &[&str]) -> Option<String> {
    let place = match path {
        "spec.fileName" | "spec.find" => "spec.discover",
        "spec.discover.glob" | "spec.discover.command" | "spec.discover.args" => {
            "spec.discover.find"
        }
        "spec.discover.find.fileName" => "spec.discover",
        "spec.command" | "spec.args" => "spec.generate",
        _ if SPEC_KEYS.contains(&name) => "spec",
        _ => {
            let key = nearest_within(name, known, |_| name.len().div_ceil(3))?;
            return Some(format!("is unknown; did you mean {key}?"));
        }
    };
    Some(format!("has no effect here; it belongs at {place}.{name}"))
}

/// What to do about any other unknown key.
fn advice(path: &str, known: &[&str]) -> String {
    match path {
        "spec.allowConcurrency" | "spec.lockRepo" => {
            "is obsolete, since every render has its own copy of the repository; remove it".into()
        }
        "spec.kustomize" | "spec.kustomize.buildOptions" => {
            "is ignored: kustomize.buildOptions is \
            a key of argocd-cm and never reaches a plugin; remove it, and give the options to the \
            plugin's own kustomize step or command"
                .into()
        }
        _ => format!("is unknown and ignored; the keys here are {}", known.join(", ")),
    }
}
