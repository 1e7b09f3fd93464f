//! The methods of strings, which are bytes: indexes and lengths count those.

use std::ops::Range;
use std::rc::Rc;

use memchr::memmem;

use crate::diagnostics::source::error::{Result, fail};
use crate::ytt::runtime::operations::format;
use crate::ytt::runtime::operations::index::span;
use crate::ytt::runtime::operations::iterate::elements;
use crate::ytt::runtime::operations::unicode::{self, runes};
use crate::ytt::runtime::values::{Args, Functions, Pieces, State, VALUE_BYTES, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

pub(in crate::ytt::runtime) const STRING_METHODS: Functions = &[
    ("format", |vm, args| format::format(vm, args)),
    ("join", |vm, args| join(vm, args)),
    ("split", |vm, args| split(vm, args, Side::Left)),
    ("rsplit", |vm, args| split(vm, args, Side::Right)),
    ("splitlines", |vm, args| split_lines(vm, args)),
    ("replace", |vm, args| replace(vm, args)),
    ("startswith", |_, args| has_affix(args, <[u8]>::starts_with)),
    ("endswith", |_, args| has_affix(args, <[u8]>::ends_with)),
    ("strip", |_, args| strip(args, &[Side::Left, Side::Right])),
    ("lstrip", |_, args| strip(args, &[Side::Left])),
    ("rstrip", |_, args| strip(args, &[Side::Right])),
    ("partition", |_, args| partition(args, Side::Left)),
    ("rpartition", |_, args| partition(args, Side::Right)),
    ("find", |_, args| Ok(Value::Int(find(args, Side::Left)?.unwrap_or(-1)))),
    ("rfind", |_, args| Ok(Value::Int(find(args, Side::Right)?.unwrap_or(-1)))),
    ("index", |_, args| index(args, Side::Left)),
    ("rindex", |_, args| index(args, Side::Right)),
    ("count", |_, args| {
        let (part, text, _) = search_arguments(args)?;
        Ok(Value::Int(occurrences(text, part.expect_bytes()?).count() as i64))
    }),
    ("lower", |_, args| recase(args, |_, c| unicode::to_lower(c))),
    ("upper", |_, args| recase(args, |_, c| unicode::to_upper(c))),
    ("capitalize", |_, args| recase(args, |before, c| title_unless(before.is_some(), c))),
    ("title", |_, args| {
        recase(args, |before, c| title_unless(before.is_some_and(unicode::is_cased), c))
    }),
    ("isalnum", |_, args| consists_of(args, |c| unicode::is_letter(c) || unicode::is_digit(c))),
    ("isalpha", |_, args| consists_of(args, unicode::is_letter)),
    ("isdigit", |_, args| consists_of(args, unicode::is_digit)),
    ("isspace", |_, args| consists_of(args, char::is_whitespace)),
    ("islower", |_, args| is_in_case(args, unicode::to_lower)),
    ("isupper", |_, args| is_in_case(args, unicode::to_upper)),
    ("istitle", |_, args| is_title(args)),
    ("elems", |vm, args| {
        pieces(vm, args, "elems", |text| text.chunks(1).map(Value::string).collect())
    }),
    ("elem_ords", |vm, args| {
        pieces(vm, args, "elem_ords", |text| text.iter().map(|&it| Value::Int(it.into())).collect())
    }),
    ("codepoints", |vm, args| {
        pieces(vm, args, "codepoints", |text| runes(text).map(|it| Value::string(it.1)).collect())
    }),
    ("codepoint_ords", |vm, args| {
        pieces(vm, args, "codepoint_ords", |text| {
            runes(text).map(|it| Value::Int(u32::from(it.0).into())).collect()
        })
    }),
];

/// The receiver of a method that takes no arguments.
fn receiver(args: Args<'_>) -> Result<&[u8]> {
    args.only::<0>()?;
    args.this.expect_bytes()
}

/// For `(part, start, end)`: `part`, the receiver from `start` to `end`, and that slice's offset.
fn search_arguments(args: Args<'_>) -> Result<(&Value, &[u8], usize)> {
    let ([first], [start, end]) = args.unpack()?;
    let text = args.this.expect_bytes()?;
    let span = span(text.len(), start, end)?;
    Ok((first, &text[span.clone()], span.start))
}

/// Where each character of `text` is.
fn spans(text: &[u8]) -> impl Iterator<Item = (char, Range<usize>)> {
    runes(text).scan(0, |end, (c, bytes)| {
        *end += bytes.len();
        Some((c, *end - bytes.len()..*end))
    })
}

/// The empty string occurs around every character.
fn occurrences<'a>(text: &'a [u8], part: &'a [u8]) -> Box<dyn Iterator<Item = usize> + 'a> {
    match part {
        [] => Box::new([0].into_iter().chain(spans(text).map(|(_, span)| span.end))),
        &[byte] => Box::new(memchr::memchr_iter(byte, text)),
        _ => Box::new(memmem::find_iter(text, part)),
    }
}

fn search(text: &[u8], part: &[u8], from: Side) -> Option<usize> {
    if from == Side::Left { memmem::find(text, part) } else { memmem::rfind(text, part) }
}

fn find(args: Args, from: Side) -> Result<Option<i64>> {
    let (part, text, start) = search_arguments(args)?;
    Ok(search(text, part.expect_bytes()?, from).map(|at| (start + at) as i64))
}

fn index(args: Args, from: Side) -> Result<Value> {
    let Some(at) = find(args, from)? else { fail!("substring not found") };
    Ok(Value::Int(at))
}

fn has_affix(args: Args, has: fn(&[u8], &[u8]) -> bool) -> Result<Value> {
    let (affix, text, _) = search_arguments(args)?;
    let candidates = affix.as_tuple().unwrap_or(std::slice::from_ref(affix));
    for candidate in candidates {
        if has(text, candidate.expect_bytes()?) {
            return Ok(Value::Bool(true));
        }
    }
    Ok(Value::Bool(false))
}

fn join(state: &State, args: Args) -> Result<Value> {
    let separator = args.this.expect_bytes()?;
    let parts = elements(state, args.only::<1>()?[0])?;
    let parts = parts.iter().map(|part| match part {
        Value::Str(bytes) => Ok(&**bytes),
        _ => fail!("in list, want string, got {}", part.type_name()),
    });
    let parts: Vec<&[u8]> = parts.collect::<Result<_>>()?;
    state.reserve(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(Value::owned_string(parts.join(separator)))
}

fn replace(state: &State, args: Args) -> Result<Value> {
    let ([old, new], [count]) = args.unpack()?;
    let (text, old, new) = (args.this.expect_bytes()?, old.expect_bytes()?, new.expect_bytes()?);
    if let (&[old], &[new], None) = (old, new, count) {
        let swap = |&byte: &u8| if byte == old { new } else { byte };
        return Ok(Value::owned_string(text.iter().map(swap).collect::<Vec<_>>()));
    }
    let (mut out, mut copied) = (Vec::with_capacity(text.len()), 0);
    for at in occurrences(text, old).take(limit(count)?) {
        if out.capacity() - out.len() < at - copied + new.len() {
            state.reserve(4 * (out.len() + new.len()))?;
        }
        out.extend_from_slice(&text[copied..at]);
        out.extend_from_slice(new);
        copied = at + old.len();
    }
    out.extend_from_slice(&text[copied..]);
    Ok(Value::owned_string(out))
}

/// A count, of which any below zero means no limit.
fn limit(count: Option<&Value>) -> Result<usize> {
    Ok(usize::try_from(count.map_or(Ok(-1), Value::expect_small_int)?).unwrap_or(usize::MAX))
}

fn string_list<'a>(state: &State, parts: impl Iterator<Item = &'a [u8]>) -> Result<Value> {
    Ok(Value::list(
        parts.map(|part| state.tick().map(|()| Value::string(part))).collect::<Result<_>>()?,
    ))
}

fn split(state: &State, args: Args, from: Side) -> Result<Value> {
    let ([], [separator, count]) = args.unpack()?;
    let (text, count) = (args.this.expect_bytes()?, limit(count)?);
    let mut fields: Vec<Range<usize>> = Vec::new();
    let mut add = |field: Range<usize>, extends: bool| {
        if fields.len() == fields.capacity() {
            state.reserve(2 * size_of_val(fields.as_slice()))?;
        }
        match fields.last_mut() {
            Some(last) if extends && last.end == field.start => last.end = field.end,
            _ => fields.push(field),
        }
        Ok(())
    };
    match separator.filter(|separator| !separator.is_none()).map(Value::expect_bytes).transpose()? {
        None => spans(text)
            .filter(|(c, _)| !c.is_whitespace())
            .try_for_each(|(_, span)| add(span, true))?,
        Some([]) => fail!("empty separator"),
        Some(separator) => {
            let mut start = 0;
            for end in occurrences(text, separator).chain([text.len()]) {
                add(start..end, false)?;
                start = end + separator.len();
            }
        }
    }
    // The field at which splitting stops takes all that is beyond it.
    if let Some(excess) = fields.len().checked_sub(count).filter(|&excess| excess > 0) {
        if from == Side::Left {
            fields.truncate(count + 1);
            fields[count].end = text.len();
        } else {
            fields.drain(..excess - 1);
            fields[0].start = 0;
        }
    }
    state.reserve(fields.len() * VALUE_BYTES)?;
    string_list(state, fields.into_iter().map(|field| &text[field]))
}

fn split_lines(state: &State, args: Args) -> Result<Value> {
    let ([], [keep_ends]) = args.unpack()?;
    let keep_ends = keep_ends.map_or(Ok(false), Value::expect_bool)?;
    let lines = args.this.expect_bytes()?.split_inclusive(|&byte| byte == b'\n');
    state.reserve(memchr::memchr_iter(b'\n', args.this.expect_bytes()?).count() * VALUE_BYTES)?;
    string_list(
        state,
        lines.map(|line| line.strip_suffix(b"\n").filter(|_| !keep_ends).unwrap_or(line)),
    )
}

fn strip(args: Args, sides: &[Side]) -> Result<Value> {
    let ([], [cut]) = args.unpack()?;
    let (text, cut) = (args.this.expect_bytes()?, cut.map_or(Ok(&[][..]), Value::expect_bytes)?);
    let is_cut =
        |c: char| if cut.is_empty() { c.is_whitespace() } else { runes(cut).any(|it| it.0 == c) };
    let mut kept = spans(text).filter(|(c, _)| !is_cut(*c)).map(|(_, span)| span);
    let Some(first) = kept.next() else { return Ok(Value::str("")) };
    let start = if sides.contains(&Side::Left) { first.start } else { 0 };
    let end =
        if sides.contains(&Side::Right) { kept.last().unwrap_or(first).end } else { text.len() };
    Ok(Value::string(&text[start..end]))
}

fn partition(args: Args, from: Side) -> Result<Value> {
    let (text, separator) = (args.this.expect_bytes()?, args.only::<1>()?[0].expect_bytes()?);
    if separator.is_empty() {
        fail!("empty separator");
    }
    let parts: [&[u8]; 3] = match search(text, separator, from) {
        Some(at) => [&text[..at], separator, &text[at + separator.len()..]],
        None if from == Side::Left => [text, &[], &[]],
        None => [&[], &[], text],
    };
    Ok(Value::tuple(parts.map(Value::string)))
}

fn title_unless(within_word: bool, c: char) -> char {
    if within_word { unicode::to_lower(c) } else { unicode::to_title(c) }
}

/// `change` gets its own result for the previous character, and the next character.
fn recase(args: Args, change: fn(Option<char>, char) -> char) -> Result<Value> {
    let changed = runes(receiver(args)?).scan(None, |before, (c, _)| {
        *before = Some(change(*before, c));
        *before
    });
    Ok(Value::owned_string(changed.collect::<String>()))
}

fn consists_of(args: Args, is: fn(char) -> bool) -> Result<Value> {
    let text = receiver(args)?;
    Ok(Value::Bool(!text.is_empty() && runes(text).all(|(c, _)| is(c))))
}

fn is_in_case(args: Args, to_case: fn(char) -> char) -> Result<Value> {
    let text = str::from_utf8(receiver(args)?).unwrap_or_default();
    Ok(Value::Bool(text.chars().any(unicode::is_cased) && text.chars().all(|c| to_case(c) == c)))
}

fn is_title(args: Args) -> Result<Value> {
    let (mut has_word, mut within_word) = (false, false);
    for (c, _) in runes(receiver(args)?) {
        let starts = c.is_ascii_uppercase() || unicode::is_title(c);
        let continues = unicode::is_lower(c);
        if (starts && within_word)
            || (continues && !within_word)
            || (!starts && unicode::is_upper(c))
        {
            return Ok(Value::Bool(false));
        }
        within_word = starts || continues;
        has_word |= within_word;
    }
    Ok(Value::Bool(has_word))
}

fn pieces(
    state: &State,
    args: Args,
    method: &'static str,
    cut: impl Fn(&[u8]) -> Vec<Value>,
) -> Result<Value> {
    let text = receiver(args)?;
    state.reserve(text.len() * VALUE_BYTES)?;
    let (string, list) = (args.this.clone(), Value::list(cut(text)));
    Ok(Value::Pieces(Rc::new(Pieces { method, string, list })))
}
