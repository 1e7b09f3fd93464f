//! What comments mean, and which node each belongs to.

use std::sync::Arc;

use crate::diagnostics::nearest;
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml::{Comment, DESCRIPTIVE_ANNOTATIONS, Item, Parsed, Value, Warning};

const ANNOTATIONS: [&str; 22] = [
    "assert/validate",
    "data/values",
    "data/values-schema",
    "library/ref",
    "overlay/append",
    "overlay/assert",
    "overlay/insert",
    "overlay/match",
    "overlay/match-child-defaults",
    "overlay/merge",
    "overlay/remove",
    "overlay/replace",
    "schema/default",
    "schema/deprecated",
    "schema/desc",
    "schema/examples",
    "schema/nullable",
    "schema/title",
    "schema/type",
    "schema/validation",
    "yaml/map-key-override",
    "yaml/text-templated-strings",
];

#[derive(Clone, Copy)]
pub(super) enum Meaning<'a> {
    /// An ordinary YAML comment.
    Plain,
    /// `#!`
    Remark,
    /// `#@ `: the item's value if it is on the item's line, and otherwise statements.
    CodeOrValue(&'a str),
    Code(&'a str),
    Value(&'a str),
    Annotation {
        name: &'a str,
        arguments: &'a str,
    },
}

pub(super) fn meaning(comment: &str) -> Meaning<'_> {
    let Some(annotation) = comment.strip_prefix('@') else {
        return if comment.starts_with('!') { Meaning::Remark } else { Meaning::Plain };
    };
    let (name, rest) = annotation.split_once(' ').unwrap_or((annotation, ""));
    match name.trim_end() {
        "" => Meaning::CodeOrValue(rest),
        "comment" => Meaning::Remark,
        "template/code" => Meaning::Code(rest),
        "template/value" => Meaning::Value(rest),
        name => Meaning::Annotation { name, arguments: rest },
    }
}

impl Meaning<'_> {
    pub fn is_templating(self) -> bool {
        !matches!(self, Self::Plain | Self::Remark)
    }
}

/// A template's documents and comments. Its items are numbered in the order of the file.
pub(super) struct Commented {
    pub documents: Value,
    /// For each item, the number of the next item after its subtree.
    pub ends: Vec<u32>,
    /// Code and annotations, each with the number of its item, sorted by that number.
    pub comments: Vec<(u32, Comment)>,
    pub repeats_keys: bool,
    pub file: Pos,
    first_plain_comment: Option<u32>,
    document_numbers: Vec<u32>,
}

/// Gives each comment to the last item on its line, or else to the first item on a later one.
pub(super) fn attach(parsed: Parsed, file: Pos) -> Commented {
    let Parsed { mut documents, implicit_start, comments, repeats_keys, .. } = parsed;
    let plain = comments.iter().find(|it| matches!(meaning(&it.text), Meaning::Plain));
    let first_plain_comment = plain.map(|comment| comment.line);
    let mut waiting =
        comments.into_iter().filter(|it| meaning(&it.text).is_templating()).peekable();
    let (mut ends, mut lines, mut document_numbers) = (Vec::new(), Vec::new(), Vec::new());
    let mut comments = Vec::new();
    let count = documents.len();
    for (at, document) in documents.iter().enumerate() {
        document_numbers.push(ends.len() as u32);
        lines.clear();
        number(document, &mut ends, &mut lines);
        let lines = &mut lines[usize::from(at == 0 && implicit_start)..];
        lines.sort_unstable();
        while let Some(comment) =
            waiting.next_if(|it| it.document as usize <= at || at + 1 == count)
        {
            let later = lines.partition_point(|&(line, _)| line <= comment.line);
            let same_line = lines[..later].last().filter(|&&(line, _)| line == comment.line);
            let owner = same_line.or(lines.get(later)).map_or(ends.len() as u32, |&(_, item)| item);
            comments.push((owner, comment));
        }
    }
    comments.sort_by_key(|&(owner, _)| owner);
    // What follows the last item belongs to an empty document after it.
    if comments.last().is_some_and(|&(owner, _)| owner as usize == ends.len()) {
        documents.push(Item::default());
        document_numbers.push(ends.len() as u32);
        ends.push(ends.len() as u32 + 1);
    }
    let documents = Value::Documents(Arc::new(documents));
    Commented {
        documents,
        ends,
        comments,
        repeats_keys,
        file,
        first_plain_comment,
        document_numbers,
    }
}

fn number(item: &Item, ends: &mut Vec<u32>, lines: &mut Vec<(u32, u32)>) {
    let own = ends.len();
    ends.push(0);
    lines.push((item.pos.line, own as u32));
    item.value.items().iter().for_each(|child| number(child, ends, lines));
    ends[own] = ends.len() as u32;
}

impl Commented {
    pub fn comments_of(&self, item: u32) -> impl Iterator<Item = &Comment> {
        let first = self.comments.partition_point(|&(owner, _)| owner < item);
        self.comments[first..]
            .iter()
            .take_while(move |(owner, _)| *owner == item)
            .map(|(_, comment)| comment)
    }

    fn annotations(&self) -> impl Iterator<Item = (u32, &str, u32)> {
        self.comments.iter().filter_map(|(owner, comment)| match meaning(&comment.text) {
            Meaning::Annotation { name, .. } => Some((*owner, name, comment.line)),
            _ => None,
        })
    }

    /// Whether any document has the annotation `name`. It is an error on any other item.
    pub fn has_documents(&self, name: &str) -> Result<bool> {
        let mut last = None;
        for (owner, _, line) in self.annotations().filter(|annotation| annotation.1 == name) {
            let error = |message| Error::new(message).at(self.file.with_line(line));
            if self.document_numbers.binary_search(&owner).is_err() {
                let item = self.file.with_line(self.line_of(owner));
                return Err(error(format!("@{name} is for documents"))
                    .note_at("found", "it on an item", item)
                    .hint("put a line with '---' after it"));
            }
            if last.replace(owner) == Some(owner) {
                return Err(error(format!("@{name} may be used only once per document")));
            }
        }
        Ok(last.is_some())
    }

    fn line_of(&self, wanted: u32) -> u32 {
        let (mut number, mut siblings) = (0, self.documents.items());
        while let [item, rest @ ..] = siblings {
            match self.ends[number as usize] {
                _ if number == wanted => return item.pos.line,
                end if wanted < end => (number, siblings) = (number + 1, item.value.items()),
                end => (number, siblings) = (end, rest),
            }
        }
        0
    }

    /// The line of the first code or annotation in a document that is not null.
    pub fn first_in_document_with_value(&self) -> Option<u32> {
        let document = |item| {
            &self.documents.items()[self.document_numbers.partition_point(|&it| it <= item) - 1]
        };
        let found =
            self.comments.iter().find(|(owner, _)| !matches!(document(*owner).value, Value::Null));
        found.map(|(_, comment)| comment.line)
    }

    pub fn check_plain_comments(&self, allowed: bool) -> Result<()> {
        let Some(line) = self.first_plain_comment.filter(|_| !allowed) else { return Ok(()) };
        Err(Error::new("a template may have no plain '#' comment")
            .at(self.file.with_line(line))
            .hint("start a comment with '#!', and code or an annotation with '#@'"))
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        self.annotations().filter_map(|(_, name, line)| {
            let Unknown { text, harm } = unknown(name)?;
            Some(Warning { line, text, is_mistake: harm == Harm::Always })
        })
    }
}

/// An annotation that ytt ignores.
pub(super) struct Unknown {
    pub text: String,
    pub harm: Harm,
}

/// When ignoring an annotation changes the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Harm {
    /// It is meant to describe a value.
    Never,
    /// It is meant for its item, which a render may leave out.
    WhenReached,
    /// It may be code without its space, such as `#@else:`, which decides what is reached.
    Always,
}

pub(super) fn unknown(name: &str) -> Option<Unknown> {
    if ANNOTATIONS.contains(&name) {
        return None;
    }
    let is_start = |known: &&str| name.starts_with(known) || known.starts_with(name);
    let similar = nearest(name, ANNOTATIONS)
        .or_else(|| ANNOTATIONS.into_iter().rfind(is_start).filter(|_| name.contains('/')));
    let (advice, harm) = match similar {
        Some(known) if DESCRIPTIVE_ANNOTATIONS.contains(&known) => {
            (format!("did you mean @{known}?"), Harm::Never)
        }
        Some(known) => (format!("did you mean @{known}?"), Harm::WhenReached),
        None if name.contains('/') && !name.contains("/end") => {
            ("check its spelling".into(), Harm::WhenReached)
        }
        None => {
            ("code needs a space after '#@', and a comment starts with '#!'".into(), Harm::Always)
        }
    };
    let text = format!("@{name} is not an annotation that ytt knows, and does nothing: {advice}");
    Some(Unknown { text, harm })
}
