//! Characters as Go's `unicode` package sees them: simple case mappings and general categories.

use unicode_general_category::{GeneralCategory as Category, get_general_category};

/// The characters of `bytes`, each with its own bytes. A byte that is not UTF-8 reads as U+FFFD.
pub(crate) fn runes(bytes: &[u8]) -> impl Iterator<Item = (char, &[u8])> {
    bytes.utf8_chunks().flat_map(|chunk| {
        let text = chunk.valid();
        let valid = text.char_indices().map(|(at, c)| (c, &text.as_bytes()[at..at + c.len_utf8()]));
        valid.chain(chunk.invalid().chunks(1).map(|byte| (char::REPLACEMENT_CHARACTER, byte)))
    })
}

pub(super) fn push(bytes: &mut Vec<u8>, c: char) {
    bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
}

pub(super) fn is_letter(c: char) -> bool {
    get_general_category(c).abbreviation().starts_with('L')
}

pub(super) fn is_digit(c: char) -> bool {
    get_general_category(c) == Category::DecimalNumber
}

pub(super) fn is_lower(c: char) -> bool {
    get_general_category(c) == Category::LowercaseLetter
}

pub(super) fn is_upper(c: char) -> bool {
    get_general_category(c) == Category::UppercaseLetter
}

pub(super) fn is_title(c: char) -> bool {
    get_general_category(c) == Category::TitlecaseLetter
}

pub(super) fn is_printable(c: char) -> bool {
    c == ' ' || !get_general_category(c).abbreviation().starts_with(['C', 'Z'])
}

/// Whether another character differs from it only by case.
pub(super) fn is_cased(c: char) -> bool {
    !matches!(c, 'İ' | 'ı') && (c == 'ß' || to_lower(c) != c || to_upper(c) != c)
}

pub(super) fn to_lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

pub(super) fn to_upper(c: char) -> char {
    let shifted = |by| char::from_u32(u32::from(c) + by).unwrap_or(c);
    let mut full = c.to_uppercase();
    match c {
        _ if full.len() == 1 => full.next().unwrap_or(c),
        // Greek letters with a subscript iota have a simple mapping beside their full one.
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(9),
        _ => c,
    }
}

pub(super) fn to_title(c: char) -> char {
    match c {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        'ა'..='ჿ' => c,
        _ => to_upper(c),
    }
}
