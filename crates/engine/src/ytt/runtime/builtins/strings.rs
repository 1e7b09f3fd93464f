//! The methods of strings, which are bytes: indexes and lengths count those.

use std::ops::Range;

use memchr::memmem;

use crate::source::error::{Result, fail};
use crate::ytt::runtime::state::ELEMENT_BYTES;
use crate::ytt::runtime::unicode::{self, runes};
use crate::ytt::runtime::{
    Args, Functions, Inspect, Kind, Object, State, Value, access, elements, format,
};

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
    ("strip", |vm, args| strip(vm, args, &[Side::Left, Side::Right])),
    ("lstrip", |vm, args| strip(vm, args, &[Side::Left])),
    ("rstrip", |vm, args| strip(vm, args, &[Side::Right])),
    ("partition", |vm, args| partition(vm, args, Side::Left)),
    ("rpartition", |vm, args| partition(vm, args, Side::Right)),
    ("find", |vm, args| Ok(vm.int(find(args, Side::Left)?.unwrap_or(-1)))),
    ("rfind", |vm, args| Ok(vm.int(find(args, Side::Right)?.unwrap_or(-1)))),
    ("index", |vm, args| index(vm, args, Side::Left)),
    ("rindex", |vm, args| index(vm, args, Side::Right)),
    ("count", |vm, args| {
        let (part, text, _) = sought(args)?;
        Ok(vm.int(occurrences(text, part.expect_bytes()?).count() as i64))
    }),
    ("lower", |vm, args| recase(vm, args, |_, c| unicode::to_lower(c))),
    ("upper", |vm, args| recase(vm, args, |_, c| unicode::to_upper(c))),
    ("capitalize", |vm, args| recase(vm, args, |before, c| title_unless(before.is_some(), c))),
    ("title", |vm, args| {
        recase(vm, args, |before, c| title_unless(before.is_some_and(unicode::is_cased), c))
    }),
    ("isalnum", |_, args| consists_of(args, |c| unicode::is_letter(c) || unicode::is_digit(c))),
    ("isalpha", |_, args| consists_of(args, unicode::is_letter)),
    ("isdigit", |_, args| consists_of(args, unicode::is_digit)),
    ("isspace", |_, args| consists_of(args, char::is_whitespace)),
    ("islower", |_, args| is_in_case(args, unicode::to_lower)),
    ("isupper", |_, args| is_in_case(args, unicode::to_upper)),
    ("istitle", |_, args| is_title(args)),
    ("elems", |vm, args| {
        pieces(vm, args, "elems", |text| text.chunks(1).map(|it| vm.string(it)).collect())
    }),
    ("elem_ords", |vm, args| {
        pieces(vm, args, "elem_ords", |text| text.iter().map(|&it| vm.int(it.into())).collect())
    }),
    ("codepoints", |vm, args| {
        pieces(vm, args, "codepoints", |text| runes(text).map(|it| vm.string(it.1)).collect())
    }),
    ("codepoint_ords", |vm, args| {
        pieces(vm, args, "codepoint_ords", |text| {
            runes(text).map(|it| vm.int(u32::from(it.0).into())).collect()
        })
    }),
];

/// The receiver of a method that takes no arguments.
fn receiver<'v>(args: Args<'v, '_>) -> Result<&'v [u8]> {
    args.only::<0>()?;
    args.this.expect_bytes()
}

/// The first argument, the part of the receiver that the other two delimit, and where that starts.
fn sought<'v>(args: Args<'v, '_>) -> Result<(Value<'v>, &'v [u8], usize)> {
    let ([first], [start, end]) = args.unpack()?;
    let text = args.this.expect_bytes()?;
    let span = access::span(text.len(), start, end)?;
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

fn find(args: Args<'_, '_>, from: Side) -> Result<Option<i64>> {
    let (part, text, start) = sought(args)?;
    Ok(search(text, part.expect_bytes()?, from).map(|at| (start + at) as i64))
}

fn index<'v>(state: &State<'v>, args: Args<'v, '_>, from: Side) -> Result<Value<'v>> {
    let Some(at) = find(args, from)? else { fail!("substring not found") };
    Ok(state.int(at))
}

fn has_affix<'v>(args: Args<'v, '_>, has: fn(&[u8], &[u8]) -> bool) -> Result<Value<'v>> {
    let (affix, text, _) = sought(args)?;
    let candidates = match affix.kind() {
        Kind::Tuple(several) => several,
        _ => std::slice::from_ref(&affix),
    };
    for candidate in candidates {
        if has(text, candidate.expect_bytes()?) {
            return Ok(Value::new_bool(true));
        }
    }
    Ok(Value::new_bool(false))
}

fn join<'v>(state: &State<'v>, args: Args<'v, '_>) -> Result<Value<'v>> {
    let separator = args.this.expect_bytes()?;
    let parts = elements(state, args.only::<1>()?[0])?.into_iter().map(|part| match part.kind() {
        Kind::Str(bytes) => Ok(bytes),
        _ => fail!("in list, want string, got {}", part.type_name()),
    });
    let parts: Vec<&[u8]> = parts.collect::<Result<_>>()?;
    state.reserve(parts.iter().map(|part| 2 * (part.len() + separator.len())).sum())?;
    Ok(state.string(&parts.join(separator)))
}

fn replace<'v>(state: &State<'v>, args: Args<'v, '_>) -> Result<Value<'v>> {
    let ([old, new], [count]) = args.unpack()?;
    let (text, old, new) = (args.this.expect_bytes()?, old.expect_bytes()?, new.expect_bytes()?);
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
    Ok(state.string(&out))
}

/// A count, of which any below zero means no limit.
fn limit(count: Option<Value<'_>>) -> Result<usize> {
    Ok(usize::try_from(count.map_or(Ok(-1), Inspect::expect_small_int)?).unwrap_or(usize::MAX))
}

fn string_list<'v, 'a>(
    state: &State<'v>,
    parts: impl Iterator<Item = &'a [u8]>,
) -> Result<Value<'v>> {
    Ok(state
        .list(parts.map(|part| state.tick().map(|()| state.string(part))).collect::<Result<_>>()?))
}

fn split<'v>(state: &State<'v>, args: Args<'v, '_>, from: Side) -> Result<Value<'v>> {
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
    match separator
        .filter(|separator| !separator.is_none())
        .map(Inspect::expect_bytes)
        .transpose()?
    {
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
    string_list(state, fields.into_iter().map(|field| &text[field]))
}

fn split_lines<'v>(state: &State<'v>, args: Args<'v, '_>) -> Result<Value<'v>> {
    let ([], [keep_ends]) = args.unpack()?;
    let keep_ends = keep_ends.map_or(Ok(false), Inspect::expect_bool)?;
    let lines = args.this.expect_bytes()?.split_inclusive(|&byte| byte == b'\n');
    string_list(
        state,
        lines.map(|line| line.strip_suffix(b"\n").filter(|_| !keep_ends).unwrap_or(line)),
    )
}

fn strip<'v>(state: &State<'v>, args: Args<'v, '_>, sides: &[Side]) -> Result<Value<'v>> {
    let ([], [cut]) = args.unpack()?;
    let (text, cut) = (args.this.expect_bytes()?, cut.map_or(Ok(&[][..]), Inspect::expect_bytes)?);
    let is_cut =
        |c: char| if cut.is_empty() { c.is_whitespace() } else { runes(cut).any(|it| it.0 == c) };
    let mut kept = spans(text).filter(|(c, _)| !is_cut(*c)).map(|(_, span)| span);
    let Some(first) = kept.next() else { return Ok(state.str("")) };
    let start = if sides.contains(&Side::Left) { first.start } else { 0 };
    let end =
        if sides.contains(&Side::Right) { kept.last().unwrap_or(first).end } else { text.len() };
    Ok(state.string(&text[start..end]))
}

fn partition<'v>(state: &State<'v>, args: Args<'v, '_>, from: Side) -> Result<Value<'v>> {
    let (text, separator) = (args.this.expect_bytes()?, args.only::<1>()?[0].expect_bytes()?);
    if separator.is_empty() {
        fail!("empty separator");
    }
    let parts: [&[u8]; 3] = match search(text, separator, from) {
        Some(at) => [&text[..at], separator, &text[at + separator.len()..]],
        None if from == Side::Left => [text, &[], &[]],
        None => [&[], &[], text],
    };
    Ok(state.tuple(&parts.map(|part| state.string(part))))
}

fn title_unless(within_word: bool, c: char) -> char {
    if within_word { unicode::to_lower(c) } else { unicode::to_title(c) }
}

/// `change` is given what it made of the character before.
fn recase<'v>(
    state: &State<'v>,
    args: Args<'v, '_>,
    change: fn(Option<char>, char) -> char,
) -> Result<Value<'v>> {
    let changed = runes(receiver(args)?).scan(None, |before, (c, _)| {
        *before = Some(change(*before, c));
        *before
    });
    Ok(state.str(&changed.collect::<String>()))
}

fn consists_of<'v>(args: Args<'v, '_>, is: fn(char) -> bool) -> Result<Value<'v>> {
    let text = receiver(args)?;
    Ok(Value::new_bool(!text.is_empty() && runes(text).all(|(c, _)| is(c))))
}

fn is_in_case<'v>(args: Args<'v, '_>, to_case: fn(char) -> char) -> Result<Value<'v>> {
    let text = str::from_utf8(receiver(args)?).unwrap_or_default();
    Ok(Value::new_bool(
        text.chars().any(unicode::is_cased) && text.chars().all(|c| to_case(c) == c),
    ))
}

fn is_title<'v>(args: Args<'v, '_>) -> Result<Value<'v>> {
    let (mut has_word, mut within_word) = (false, false);
    for (c, _) in runes(receiver(args)?) {
        let starts = c.is_ascii_uppercase() || unicode::is_title(c);
        let continues = unicode::is_lower(c);
        if (starts && within_word)
            || (continues && !within_word)
            || (!starts && unicode::is_upper(c))
        {
            return Ok(Value::new_bool(false));
        }
        within_word = starts || continues;
        has_word |= within_word;
    }
    Ok(Value::new_bool(has_word))
}

fn pieces<'v>(
    state: &State<'v>,
    args: Args<'v, '_>,
    method: &'static str,
    cut: impl Fn(&[u8]) -> Vec<Value<'v>>,
) -> Result<Value<'v>> {
    let text = receiver(args)?;
    state.reserve(text.len() * ELEMENT_BYTES)?;
    Ok(state.object(Object::Pieces { method, of: args.this, pieces: state.list(cut(text)) }))
}
