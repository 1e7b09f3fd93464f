//! Text from a grammar: in a rule, `<name>` stands for one of that symbol's rules.

use fastrand::Rng;

use super::pick;

/// A symbol's name, its rules that end the expansion, and those that go on.
pub type Symbol = (&'static str, &'static [&'static str], &'static [&'static str]);

pub fn expand(rng: &mut Rng, grammar: &[&[Symbol]], mut rule: &str, depth: u8) -> String {
    let mut text = String::new();
    while let Some((before, after)) = rule.split_once('<') {
        text += before;
        let named = after.split_once('>').and_then(|(name, rest)| {
            Some((grammar.iter().copied().flatten().find(|symbol| symbol.0 == name)?, rest))
        });
        let Some((&(_, leaves, branches), rest)) = named else {
            text.push('<');
            rule = after;
            continue;
        };
        let ends = branches.is_empty() || (!leaves.is_empty() && (depth == 0 || rng.u8(..4) == 0));
        let chosen = pick(rng, if ends { leaves } else { branches });
        let depth = if leaves.is_empty() { depth } else { depth.saturating_sub(1) };
        text += &expand(rng, grammar, chosen, depth);
        rule = rest;
    }
    text + rule
}
