//! Versions and ranges as Helm, Sprig and Argo CD read them, which is unlike both Cargo and npm.

use semver::{Prerelease, Version};

/// A version that may stop short, as `1.2` and `1.x` do. Missing numbers are zero.
struct Partial {
    version: Version,
    /// How many numbers were given.
    given: usize,
}

/// Whether this names one version, and not a range.
pub(crate) fn is_exact(text: &str) -> bool {
    Partial::parse(text).is_some_and(|partial| partial.given == 3)
}

/// A chart's version, without the build metadata that comparisons ignore.
pub(crate) fn parse(text: &str) -> Option<Version> {
    let has_wildcard = text.split(['-', '+']).next()?.contains(['x', 'X', '*']);
    Partial::parse(text).filter(|_| !has_wildcard).map(|partial| partial.version)
}

/// A version that `range` allows, if it names one, and else any version.
pub(crate) fn within(range: &str) -> String {
    let words = range.split([' ', ',', '|', '<', '>', '=', '~', '^']);
    let mut named = words.map(|word| word.replace(['x', 'X', '*'], "0"));
    let parsed = Range::parse(range);
    let fits = |word: &String| {
        parse(word).is_some() && parsed.as_ref().is_some_and(|range| range.allows(word))
    };
    named.find(fits).unwrap_or_else(|| "0.0.0".into())
}

pub(crate) fn is_same(a: &str, b: &str) -> bool {
    a == b || parse(a).is_some_and(|a| Some(a) == parse(b))
}

/// Alternatives, each a list of comparisons that must all hold.
pub(crate) struct Range(Vec<Vec<(Operator, Partial)>>);

#[derive(Clone, Copy)]
enum Operator {
    Equal,
    Unequal,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

impl Range {
    pub fn parse(text: &str) -> Option<Self> {
        text.split("||").map(comparisons).collect::<Option<_>>().map(Self)
    }

    pub fn allows(&self, version: &str) -> bool {
        let Some(version) = parse(version) else { return false };
        self.0.iter().any(|all| {
            // Naming any prerelease lets in those of every version.
            (version.pre.is_empty() || all.iter().any(|(_, bound)| !bound.version.pre.is_empty()))
                && all.iter().all(|(operator, bound)| bound.admits(*operator, &version))
        })
    }
}

fn comparisons(text: &str) -> Option<Vec<(Operator, Partial)>> {
    let is_separator = |letter: char| letter == ',' || letter.is_whitespace();
    let mut words = text.split(is_separator).filter(|word| !word.is_empty()).peekable();
    let mut all = Vec::new();
    while let Some(word) = words.next() {
        let number = word.trim_start_matches(['=', '!', '<', '>', '~', '^']);
        let bound = Partial::parse(if number.is_empty() { words.next()? } else { number })?;
        let operator = match &word[..word.len() - number.len()] {
            "" if words.next_if_eq(&"-").is_some() => {
                all.push((Operator::AtMost, Partial::parse(words.next()?)?));
                Operator::AtLeast
            }
            "" | "=" => Operator::Equal,
            "!=" => Operator::Unequal,
            ">" => Operator::Above,
            ">=" | "=>" => Operator::AtLeast,
            "<" => Operator::Below,
            "<=" | "=<" => Operator::AtMost,
            "~" | "~>" => Operator::Tilde,
            "^" => Operator::Caret,
            _ => return None,
        };
        all.push((operator, bound));
    }
    (!all.is_empty()).then_some(all)
}

impl Partial {
    fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (text, build) = text.split_once('+').unwrap_or((text, ""));
        semver::BuildMetadata::new(build).ok()?;
        let (core, pre) = text.split_once('-').unwrap_or((text, ""));
        let (mut numbers, mut given) = ([0; 3], 0);
        for (index, part) in core.split('.').enumerate() {
            let slot = numbers.get_mut(index)?;
            if !matches!(part, "x" | "X" | "*") {
                let number = part.parse().ok()?;
                if given == index {
                    (*slot, given) = (number, index + 1);
                }
            }
        }
        let mut version = Version::new(numbers[0], numbers[1], numbers[2]);
        version.pre = Prerelease::new(pre).ok()?;
        Some(Self { version, given })
    }

    fn admits(&self, operator: Operator, version: &Version) -> bool {
        let [own, other] = [&self.version, version].map(|one| [one.major, one.minor, one.patch]);
        let by_first = |count: usize| other[..count].cmp(&own[..count]);
        let within = |count: usize| *version >= self.version && by_first(count).is_eq();
        let order = match self.given {
            1 | 2 => by_first(self.given),
            _ => version.cmp(&self.version),
        };
        match (operator, self.given) {
            (Operator::Equal, 3) => order.is_eq(),
            (Operator::Tilde, 3) if own == [0; 3] => within(0),
            (Operator::Equal | Operator::Tilde, given) => within(given.min(2)),
            (Operator::Caret, given) => {
                within(own.iter().position(|&number| number > 0).map_or(given, |first| first + 1))
            }
            (Operator::Unequal, 2) => order.is_ne() || version.pre != self.version.pre,
            (Operator::Unequal, _) => order.is_ne(),
            (Operator::Above, _) => order.is_gt(),
            (Operator::AtMost, 0) => by_first(2).is_le(),
            (Operator::AtMost, _) => order.is_le(),
            (Operator::AtLeast, _) => *version >= self.version,
            (Operator::Below, _) => *version < self.version,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Range;

    /// The tests with real programs check this table against Helm.
    #[test]
    fn ranges_allow_what_helm_allows() {
        let mut lines = include_str!("ranges.txt").lines().filter(|line| !line.starts_with('#'));
        let versions: Vec<_> = lines.next().unwrap().split_whitespace().collect();
        for line in lines {
            let (expected, text) = line.split_once(' ').unwrap();
            let range = Range::parse(text).unwrap();
            let marks =
                versions.iter().map(|version| if range.allows(version) { '+' } else { '.' });
            assert_eq!(marks.collect::<String>(), expected, "{text}");
        }
        for text in ["", "latest", ">", "1.2.3.4", "1.0.0 -", "<>1", "1 ||"] {
            assert!(Range::parse(text).is_none(), "{text}");
        }
    }
}
