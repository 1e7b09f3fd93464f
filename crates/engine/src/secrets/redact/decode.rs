//! What a text may say in the encodings that templates and tools use.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::index::MAX_RUN;

/// Gets decoded bytes, and a function from a range of them to the text that spelled it.
type Visit<'a> = dyn FnMut(&[u8], &dyn Fn(Range<usize>) -> Range<usize>) + 'a;

/// Fewer digits cannot spell a secret that is looked for.
const MIN_DIGITS: usize = 6;
/// The most bytes that any encoding here makes of one, as in `\u0026`.
const MAX_EXPANSION: usize = 6;
const NO_DIGIT: u8 = u8::MAX;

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

/// Base64 has the standard alphabet or the one for URLs.
static BASE64: [u8; 256] = digit_values([
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
]);
static HEX: [u8; 256] = digit_values([b"0123456789abcdef", b"0123456789ABCDEF"]);

/// `inner_encodings` is how many more the caller will look through in each reading.
pub(super) fn each_reading(text: &[u8], inner_encodings: usize, visit: &mut Visit<'_>) {
    if text.len() < MIN_DIGITS {
        return;
    }
    read_digits(text, 6, &BASE64, visit);
    read_digits(text, 4, &HEX, visit);
    let reach = MAX_RUN * MAX_EXPANSION.pow(inner_encodings as u32);
    ESCAPES.iter().for_each(|escape| read_escapes(text, escape, reach, visit));
}

const fn digit_values<const N: usize>([first, second]: [&[u8; N]; 2]) -> [u8; 256] {
    let (mut values, mut value) = ([NO_DIGIT; 256], 0);
    while value < N {
        values[first[value] as usize] = value as u8;
        values[second[value] as usize] = value as u8;
        value += 1;
    }
    values
}

/// Decodes each run of digits of `bits` bits, from each place where the encoding may have started.
fn read_digits(text: &[u8], bits: usize, values: &[u8; 256], visit: &mut Visit<'_>) {
    let (mut start, mut decoded) = (0, Vec::new());
    let value = |byte: &u8| values[usize::from(*byte)];
    while let Some(shortest) = text.get(start..start + MIN_DIGITS) {
        // From the back, which skips most of a text that has few digits.
        if let Some(other) = shortest.iter().rposition(|byte| value(byte) == NO_DIGIT) {
            start += other + 1;
            continue;
        }
        let end = start + text[start..].iter().take_while(|byte| value(byte) != NO_DIGIT).count();
        let alignments = if bits == 6 { 4 } else { 2 };
        for first in (start..start + alignments).filter(|first| first + MIN_DIGITS <= end) {
            decoded.clear();
            let (mut buffer, mut held) = (0_u32, 0);
            for digit in &text[first..end] {
                (buffer, held) = (buffer << bits | u32::from(value(digit)), held + bits);
                if held >= 8 {
                    held -= 8;
                    decoded.push((buffer >> held) as u8);
                }
            }
            visit(&decoded, &|range| {
                let last = first + (range.end * 8).div_ceil(bits);
                let padding = text[last..].iter().take(2).take_while(|&&byte| byte == b'=').count();
                first + range.start * 8 / bits..last + padding
            });
        }
        start = end + 1;
    }
}

/// Decodes the parts of `text` within `reach` of an escape. A secret that lies further from every
/// escape is found in `text` itself.
fn read_escapes(text: &[u8], escape: &Regex, reach: usize, visit: &mut Visit<'_>) {
    let unescaped = |found: regex::bytes::Match<'_>| {
        Some((found.range(), unescape(str::from_utf8(found.as_bytes()).ok()?)?))
    };
    let mut escapes = escape.find_iter(text).filter_map(unescaped).peekable();
    let (mut decoded, mut starts) = (Vec::new(), Vec::new());
    while let Some((first, _)) = escapes.peek() {
        let mut copied = first.start.saturating_sub(reach);
        decoded.clear();
        starts.clear();
        while let Some((place, bytes)) =
            escapes.next_if(|(place, _)| place.start <= copied + 2 * reach)
        {
            decoded.extend(&text[copied..place.start]);
            starts.extend(copied..place.start);
            decoded.extend(bytes);
            starts.resize(decoded.len(), place.start);
            copied = place.end;
        }
        let end = text.len().min(copied + reach);
        decoded.extend(&text[copied..end]);
        starts.extend(copied..=end);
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
