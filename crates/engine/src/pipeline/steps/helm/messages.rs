//! Rewords what Helm says: with the repository's paths, and without the values that it was given.

use std::sync::LazyLock;

use bytes::Bytes;
use memchr::memmem;
use regex::{Captures, Regex};

use crate::pipeline::config::Config;
use crate::pipeline::stream::Stream;
use crate::secrets::Redactor;
use crate::sources::charts::{Chart, ChartSource, UNPACKED};
use crate::yaml::Value;

/// Where Helm quotes its input or gives advice that does not apply, and what to say instead.
const QUOTATIONS: [(&str, &str); 8] = [
    (
        r"(?s)failed parsing (--set(?:-string)?) data.*",
        "a $1 is not a list of KEY=VALUE\n  hint: write a comma in a value as \\, or use --set-literal",
    ),
    (r"(?s)failed parsing --set-json data.*", "a --set-json is not a list of KEY=JSON"),
    (r"(?s)failed parsing --set-literal data.*", "a --set-literal is not KEY=VALUE"),
    (
        r"unknown anchor '.*' referenced",
        "unknown anchor: put quotes around a value that starts with *",
    ),
    (r"(invalid map key|unsupported map key|invalid Yaml document separator).*", "$1"),
    (r"\s*Use --debug flag to render out invalid YAML", ""),
    (r"(cannot (?:unmarshal|decode) !!\w+) `(?s:.*?)`", "$1"),
    (
        r#"(warning: [^(\n]*(?:table|value)[^(\n]*) \((?s:.*?)\)("?(?:\n(?:level=|coalesce)|$))"#,
        "$1$2",
    ),
];
/// How Helm starts a message that names a file only by its path in the chart.
const LOADING_FAULTS: [&str; 5] =
    ["cannot load", "unable to load", "error unpacking", "validation:", "decompressed chart"];
/// Parts of the keys under which even a short or ordinary word is hidden.
const SECRET_KEYS: [&str; 6] = ["pass", "secret", "token", "key", "credential", "auth"];

/// What Helm was given.
pub(in crate::pipeline) struct Inputs<'a> {
    pub source: &'a ChartSource,
    pub chart: &'a Chart,
    /// Names and contents.
    pub values: &'a [(String, Bytes)],
    /// Keys and contents.
    pub set_files: &'a [(String, Bytes)],
    pub flags: &'a [String],
    pub config: &'a Config,
}

impl Inputs<'_> {
    pub fn reword(&self, message: &str) -> String {
        static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
            QUOTATIONS.iter().filter_map(|(from, to)| Some((Regex::new(from).ok()?, *to))).collect()
        });
        let message = match message.split_once("\nError: ") {
            Some((warnings, cause)) => format!("{cause}\n{warnings}"),
            None => message.to_owned(),
        };
        let mut message = self.with_repository_paths(&message).replace(UNPACKED, "");
        if LOADING_FAULTS.iter().any(|start| message.starts_with(start)) {
            message.insert_str(0, &format!("chart {}: ", self.source));
        }
        for (pattern, replacement) in PATTERNS.iter() {
            message = pattern.replace_all(&message, *replacement).into_owned();
        }
        self.without_values(message)
    }

    fn with_repository_paths(&self, message: &str) -> String {
        static PATH: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r"[\w.+-]+(?:/[\w.+-]+)*/templates/[\w.+-]*|[\w.+-]+\.tgz[\w.]*").ok()
        });
        let moved = |found: &Captures<'_>| self.chart.repository_path(&found[0]);
        PATH.as_ref().map_or(message.into(), |path| path.replace_all(message, moved)).into_owned()
    }

    /// Helm's output with the repository's paths in its `# Source:` lines, which errors cite.
    pub fn with_sources(&self, printed: &[u8]) -> Vec<u8> {
        const MARK: &[u8] = b"---\n# Source: ";
        let (mut text, mut copied) = (Vec::with_capacity(printed.len()), 0);
        for at in memmem::find_iter(printed, MARK).filter(|&at| at == 0 || printed[at - 1] == b'\n')
        {
            let start = at + MARK.len();
            let name = printed[start..].split(|&byte| byte == b'\n').next().unwrap_or_default();
            let path = self.chart.repository_path(&String::from_utf8_lossy(name));
            // A line break in a directory's name would end the comment.
            if start >= copied
                && !path.contains(|it: char| it.is_control() || it.is_whitespace() && it != ' ')
            {
                text.extend([&printed[copied..start], path.as_bytes()].concat());
                copied = start + name.len();
            }
        }
        text.extend(&printed[copied..]);
        text
    }

    /// Hides the values that could be secrets. A schema, `fail` or a function may quote any.
    fn without_values(&self, message: String) -> String {
        let mut candidates = Vec::new();
        let defaults = self.chart.files().filter(|(path, _)| *path == "values.yaml");
        let defaults = defaults.map(|(_, content)| Bytes::copy_from_slice(content));
        for text in self.values.iter().map(|(_, text)| text.clone()).chain(defaults) {
            let stream = Stream::parse_resolved("values", text, self.config).ok();
            let stream = stream.filter(|it| it.check_size(self.config).is_ok()).unwrap_or_default();
            stream.values().for_each(|it| collect(it, false, &mut candidates));
        }
        for flag in self.flags.iter().filter(|it| it.starts_with("--set")) {
            let (_, pairs) = flag.split_once('=').unwrap_or_default();
            for (key, value) in pairs.split(',').map(|it| it.split_once('=').unwrap_or((pairs, it)))
            {
                let words =
                    value.split('"').chain([value]).map(|it| it.trim_matches(['{', '}', '\\']));
                words.for_each(|it| collect(&it.into(), is_secret_key(key), &mut candidates));
            }
        }
        for (key, content) in self.set_files {
            let text = String::from_utf8_lossy(content);
            let lines = text.lines().map(|line| Value::from(line.trim()));
            lines.for_each(|line| collect(&line, is_secret_key(key), &mut candidates));
        }
        let knowing = |candidates: &[String]| {
            let redactor = Redactor::default();
            candidates.iter().for_each(|it| redactor.add_text(it));
            redactor.redact(&message)
        };
        // Searching the templates is slow, and most messages quote no value.
        if knowing(&candidates) == message {
            return message;
        }
        candidates.retain(|it| !self.is_public(it));
        knowing(&candidates)
    }

    /// Whether the text is also in a path or a template, which a message has to be able to show.
    fn is_public(&self, text: &str) -> bool {
        let mut names = self
            .chart
            .places
            .iter()
            .flat_map(|it| [&it.0, &it.1])
            .chain(self.values.iter().map(|it| &it.0));
        let is_in = |(path, content): (&str, &[u8])| {
            let is_code = path.contains("templates/") || path.ends_with("Chart.yaml");
            path.contains(text) || is_code && memmem::find(content, text.as_bytes()).is_some()
        };
        names.any(|name| name.contains(text)) || self.chart.files().any(is_in)
    }
}

fn is_secret_key(key: &str) -> bool {
    let key = key.to_lowercase();
    SECRET_KEYS.iter().any(|part| key.contains(part))
}

/// Leaves out ordinary words, which Helm's own sentences have too.
fn collect(value: &Value, is_secret: bool, candidates: &mut Vec<String>) {
    let text = match value {
        Value::Int(number) => number.to_string(),
        _ => value.as_str().unwrap_or_default().to_owned(),
    };
    let is_ordinary = text.len() < 6 || text.len() < 12 && text.chars().all(char::is_alphabetic);
    if !text.is_empty() && (is_secret || !is_ordinary) {
        candidates.push(text);
    }
    for item in value.items() {
        collect(&item.value, item.key.as_str().map_or(is_secret, is_secret_key), candidates);
    }
}
