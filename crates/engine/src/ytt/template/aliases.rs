//! Aliases of computed values. ytt copies an anchor's node before any code runs, which leaves one of
//! the copies null.

use foldhash::HashMap;
use smol_str::SmolStr;

use super::comments::{Commented, Meaning, meaning};
use crate::yaml::{AliasOfCode, Item, Value, Warning};

/// An item's part in passing a computed value from an anchor to its aliases.
#[derive(Clone)]
pub(super) enum Link {
    Anchor(SmolStr),
    Alias(SmolStr),
}

/// The links, sorted by the numbers of their items.
pub(super) type Links = Vec<(u32, Link)>;

/// What ytt does with the alias.
pub(super) fn lost(AliasOfCode { line, name, code_line, .. }: &AliasOfCode) -> Warning {
    let text = format!(
        "*{name} is copied before templates run, so it and its anchor do not both \
         get the result of line {code_line}; use a function or a variable instead"
    );
    Warning::mistake(*line, text)
}

/// Links each alias to its anchor, where the anchor's whole value is computed and both stand alone
/// on their lines. Every alias gets a warning, which is a mistake if it could not be linked.
pub(super) fn link(template: &Commented, aliases: &[AliasOfCode]) -> (Links, Vec<Warning>) {
    let (mut links, mut warnings) = (Links::new(), Vec::new());
    if aliases.is_empty() {
        return (links, warnings);
    }
    let (mut nulls, mut number) = (HashMap::default(), 0);
    for document in template.documents.items() {
        find_lone_nulls(document, &mut number, &mut nulls);
    }
    let lone_null = |line| nulls.get(&line).copied().flatten();
    for alias in aliases {
        let AliasOfCode { line, name, code_line, is_whole_value } = alias;
        let is_computed = |&anchor: &u32| {
            template.comments_of(anchor).any(|comment| {
                comment.line == *code_line
                    && matches!(meaning(&comment.text), Meaning::CodeOrValue(_) | Meaning::Value(_))
            })
        };
        let anchor = lone_null(*code_line).filter(|_| *is_whole_value).filter(is_computed);
        let (Some(anchor), Some(copy)) = (anchor, lone_null(*line)) else {
            warnings.push(lost(alias));
            continue;
        };
        // An anchor's name may be used again, for another value.
        let unique: SmolStr = format!("{name} of line {code_line}").into();
        links.extend([(anchor, Link::Anchor(unique.clone())), (copy, Link::Alias(unique))]);
        let text = format!(
            "*{name} gets the result of line {code_line}, where ytt itself gives null; \
             a variable gives the same result in both"
        );
        warnings.push(Warning::harmless(*line, text));
    }
    links.sort_by_key(|&(item, _)| item);
    links.dedup_by_key(|&mut (item, _)| item);
    (links, warnings)
}

/// Maps each line that has scalars to the number of its item, if that is the only one and is null.
fn find_lone_nulls(item: &Item, number: &mut u32, nulls: &mut HashMap<u32, Option<u32>>) {
    if item.value.items().is_empty() {
        let own = matches!(item.value, Value::Null).then_some(*number);
        nulls.entry(item.pos.line).and_modify(|earlier| *earlier = None).or_insert(own);
    }
    *number += 1;
    item.value.items().iter().for_each(|child| find_lone_nulls(child, number, nulls));
}
