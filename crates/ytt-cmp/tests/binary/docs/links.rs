//! Every link in Markdown, and every page that any other file names, must exist. Addresses of
//! other sites are only checked for their form.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use crate::support::examples::root;
use crate::support::files;

static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^https://([a-z0-9-]+\.)+[a-z]{2,}(/\S*)?$").unwrap());

/// How messages, help, the chart and comments name a page: by its path from the root.
static PAGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\bdocs/[\w.-]+\.(md|json)\b(#[\w-]+)?").unwrap());

/// Folders of generated files, and of test inputs, whose paths are made up.
const SKIPPED: [&str; 4] = ["target", ".git", "corpus", "cases"];

#[test]
fn every_link_resolves() {
    let broken = broken_links(&root());
    assert!(broken.is_empty(), "these lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn each_kind_of_broken_link_is_found() {
    let page = "# `One` way, or\n[a](#one-way-or) [b](#two) [c](gone.md) [d](https:/example.com) \
                [e](https://example.com/a) [f](../main.rs)";
    // Built from parts, so that the test above does not take these for real pages.
    let code = ["a.md#one-way-or", "a.md#two", "gone.md"].map(|page| format!("see docs/{page}."));
    let project = files(&[(&format!("docs/{}", "a.md"), page), ("main.rs", &code.join("\n"))]);
    let broken = broken_links(project.path()).join("\n").replace("docs/", "");
    assert_eq!(
        broken,
        "a.md: #two\na.md: gone.md\na.md: https:/example.com\nmain.rs: a.md#two\nmain.rs: gone.md"
    );
}

fn broken_links(root: &Path) -> Vec<String> {
    let mut broken = Vec::new();
    for path in source_files(root) {
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
        let (base, links) = if path.extension().is_some_and(|extension| extension == "md") {
            (path.parent().unwrap(), markdown_links(&text))
        } else {
            (root, PAGE.find_iter(&text).map(|page| page.as_str().to_owned()).collect())
        };
        let name = path.strip_prefix(root).unwrap().display();
        let unresolved = links.iter().filter(|link| !resolves(link, base, &path));
        broken.extend(unresolved.map(|link| format!("{name}: {link}")));
    }
    broken
}

fn source_files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let is_source = |entry: &DirEntry| !SKIPPED.iter().any(|name| entry.file_name() == *name);
    let entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(is_source).map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
}

fn markdown_links(markdown: &str) -> Vec<String> {
    let destination = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.into_string())
        }
        _ => None,
    };
    Parser::new_ext(markdown, Options::ENABLE_TABLES).filter_map(destination).collect()
}

fn resolves(link: &str, base: &Path, linking_file: &Path) -> bool {
    if link.contains(':') {
        return ADDRESS.is_match(link);
    }
    let Some((file, anchor)) = link.split_once('#') else { return base.join(link).exists() };
    let file = if file.is_empty() { linking_file.to_owned() } else { base.join(file) };
    fs::read_to_string(file).is_ok_and(|markdown| anchors(&markdown).contains(&anchor.to_owned()))
}

/// The anchors that GitHub gives the headings.
fn anchors(markdown: &str) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text,
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|letter| letter.is_alphanumeric() || "-_ ".contains(letter));
                anchors.push(heading.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}
