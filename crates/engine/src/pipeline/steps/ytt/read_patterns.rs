//! The files that templates name in calls which this render may not have made.

use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use crate::diagnostics::Result;
use crate::pipeline::context::Context;
use crate::repository::path::{is_yaml, join, split};
use crate::ytt::Input;

/// The literal arguments of `data.read` and `data.list`, and of `.Files` in the app's own chart.
#[derive(Default)]
pub(super) struct ReadPatterns {
    /// Without their directories, since a path is relative to the template that reads it.
    names: Vec<String>,
    directories: Vec<String>,
    /// What each of the chart's globs starts and ends with.
    globs: Vec<(String, String)>,
    /// Whether the chart reads files by names that it computes in some other way.
    pub chart_computes_names: bool,
}

impl ReadPatterns {
    pub fn of(input: &Input, context: &Context<'_>) -> Result<Self> {
        let mut patterns = Self::default();
        for file in &input.files {
            let path = &file.path;
            let is_code = is_yaml(path) || path.ends_with(".star") || path.ends_with(".txt");
            if (is_code || file.file_type.is_some())
                && memmem::find(&file.content, b"@ytt:data").is_some()
            {
                patterns.add_template(&file.content);
            }
        }
        let workspace = &context.workspace;
        if context.tool_inputs.contains(&join(&workspace.app, "Chart.yaml"))
            && let Some(templates) = workspace.find("templates")?.filter(|found| found.is_directory)
        {
            for file in workspace.walk(&templates.path, &|_, _| true)? {
                patterns.add_chart_template(&workspace.read(&file.path)?);
            }
        }
        Ok(patterns)
    }

    fn add_template(&mut self, text: &[u8]) {
        static CALL: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r#"(?-u)\.(read|list)\(\s*["']([^"']*)["']\s*\)"#).ok());
        for line in text.split(|&byte| byte == b'\n') {
            let is_comment = |pair: &[u8]| pair[0] == b'#' && pair[1] != b'@';
            let code = &line[..line.windows(2).position(is_comment).unwrap_or(line.len())];
            for call in CALL.iter().flat_map(|call| call.captures_iter(code)) {
                let path = String::from_utf8_lossy(&call[2]);
                match &call[1] {
                    b"read" => self.names.push(split(&path).1.to_owned()),
                    _ => self.directories.push(path.trim_matches('/').to_owned()),
                }
            }
        }
    }

    fn add_chart_template(&mut self, text: &[u8]) {
        static CALL: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r#"(?-u)\.Files(?:\.(\w+)\s+"([^"]*)")?"#).ok());
        let (mut has_glob, mut computes_names) = (false, false);
        for call in CALL.iter().flat_map(|call| call.captures_iter(text)) {
            let (Some(method), Some(path)) = (call.get(1), call.get(2)) else {
                computes_names = true;
                continue;
            };
            let path = String::from_utf8_lossy(path.as_bytes());
            if method.as_bytes() == b"Glob" {
                let start = path.split(['*', '?', '[', '{']).next().unwrap_or_default();
                let end = path.rsplit(['*', '?', ']', '}']).next().unwrap_or_default();
                self.globs.push((start.to_owned(), end.to_owned()));
                has_glob = true;
            } else {
                self.names.push(split(&path).1.to_owned());
            }
        }
        // Beside a glob, the computed names are its results.
        self.chart_computes_names |= computes_names && !has_glob;
    }

    /// Whether a call has this file's name, or one of the chart's globs matches it.
    pub fn name(&self, path: &str) -> bool {
        self.names.iter().any(|name| name == split(path).1)
            || self.globs.iter().any(|(start, end)| path.starts_with(start) && path.ends_with(end))
    }

    /// The directories that are listed by name and that hold `path`, each with a final `/`.
    pub fn lists<'p>(&self, path: &'p str) -> impl Iterator<Item = &'p str> {
        self.directories.iter().filter(|name| !name.is_empty()).filter_map(move |name| {
            let start = format!("/{path}").find(&format!("/{name}/"))?;
            Some(&path[..=start + name.len()])
        })
    }
}
