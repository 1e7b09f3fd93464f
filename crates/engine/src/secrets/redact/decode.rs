//! What a text may say in the encodings that templates and tools use.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// Gets decoded bytes, and a function from a range of them to the text that spelled it.
type Visit<'a> = dyn FnMut(&[u8], &dyn Fn(Range<usize>) -> Range<usize>) + 'a;

/// Fewer digits cannot spell a secret that is looked for.
const MIN_DIGITS: usize = 6;

/// Escapes that can occur together: in double quotes, in single quotes, in a URL's path, in its
/// query, in HTML, and in Go's lists of bytes.
static ESCAPES: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        r#"\\(?:[xuU](?:[[:xdigit:]]{4}|[[:xdigit:]]{2})|[0abefnrtv"'/\\])"#,
        "''",
        r"%[[:xdigit:]]{2}",
        r"%[[:xdigit:]]{2}|\+",
        r"&(?:#[0-9]{1,3}|amp|lt|gt|quot);",
        r"(?-u:\b)[0-9]{2,3} ?",
    ]
    .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
});

pub(super) fn each_reading(text: &[u8], visit: &mut Visit<'_>) {
    read_digits(text, 6, base64_digit, visit);
    read_digits(text, 4, |byte| char::from(byte).to_digit(16), visit);
    if text.len() >= MIN_DIGITS {
        ESCAPES.iter().for_each(|escape| read_escapes(text, escape, visit));
    }
}

/// Of the standard alphabet or the one for URLs.
fn base64_digit(byte: u8) -> Option<u32> {
    Some(u32::from(match byte {
        b'A'..=b'Z' => byte - b'A',
        b'a'..=b'z' => byte - b'a' + 26,
        b'0'..=b'9' => byte - b'0' + 52,
        b'+' | b'-' => 62,
        b'/' | b'_' => 63,
        _ => return None,
    }))
}

/// Decodes each run of digits of `bits` bits, from each place where the encoding may have started.
fn read_digits(text: &[u8], bits: usize, digit: fn(u8) -> Option<u32>, visit: &mut Visit<'_>) {
    let (mut start, mut decoded) = (0, Vec::new());
    for run in text.split(|&byte| digit(byte).is_none()) {
        let end = start + run.len();
        let alignments = if bits == 6 { 4 } else { 2 };
        for first in (start..start + alignments).filter(|first| first + MIN_DIGITS <= end) {
            decoded.clear();
            let (mut buffer, mut held) = (0_u32, 0);
            for value in text[first..end].iter().filter_map(|&byte| digit(byte)) {
                (buffer, held) = (buffer << bits | value, held + bits);
                if held >= 8 {
                    held -= 8;
                    decoded.push((buffer >> held) as u8);
                }
            }
            visit(&decoded, &|range| {
                let last = first + (range.end * 8).div_ceil(bits);
                let padding = text[last..].iter().take(2).take_while(|&&it| it == b'=').count();
                first + range.start * 8 / bits..last + padding
            });
        }
        start = end + 1;
    }
}

fn read_escapes(text: &[u8], escape: &Regex, visit: &mut Visit<'_>) {
    let (mut decoded, mut starts, mut copied) = (Vec::new(), Vec::new(), 0);
    for found in escape.find_iter(text) {
        let Some(bytes) = str::from_utf8(found.as_bytes()).ok().and_then(unescape) else {
            continue;
        };
        decoded.extend(&text[copied..found.start()]);
        starts.extend(copied..found.start());
        decoded.extend(bytes);
        starts.resize(decoded.len(), found.start());
        copied = found.end();
    }
    if copied > 0 {
        decoded.extend(&text[copied..]);
        starts.extend(copied..=text.len());
        visit(&decoded, &|range| starts[range.start]..starts[range.end]);
    }
}

fn unescape(escape: &str) -> Option<Vec<u8>> {
    let byte = match escape.as_bytes() {
        [b'\\', b'u' | b'U', ..] => {
            let character = char::from_u32(u32::from_str_radix(&escape[2..], 16).ok()?)?;
            return Some(character.to_string().into_bytes());
        }
        [b'\\', b'x', high, low, rest @ ..] => {
            return Some([&hex::decode([*high, *low]).ok()?, rest].concat());
        }
        [b'%', digits @ ..] => return hex::decode(digits).ok(),
        br"\0" => 0,
        br"\a" => 0x07,
        br"\b" => 0x08,
        br"\e" => 0x1b,
        br"\f" => 0x0c,
        br"\v" => 0x0b,
        br"\n" => b'\n',
        br"\r" => b'\r',
        br"\t" => b'\t',
        [b'\\' | b'\'', itself] => *itself,
        b"+" => b' ',
        b"&amp;" => b'&',
        b"&lt;" => b'<',
        b"&gt;" => b'>',
        b"&quot;" => b'"',
        _ => escape.trim_matches(['&', '#', ';', ' ']).parse().ok()?,
    };
    Some(vec![byte])
}
