//! Which lines two texts have in common, in time that grows in step with their length.
//!
//! Myers' algorithm alone takes the length times the number of changes. So a long text is cut at
//! the lines that occur once on each side, as in a patience diff, and what is still long after that
//! is compared one window at a time. The result is always a correct diff, if not the shortest.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use similar::{Algorithm, DiffOp, capture_diff};

/// The most lines of one side that Myers' algorithm gets.
const WINDOW: usize = 400;
/// How often a part is cut again, at the lines that are unique within it.
const MAX_CUTS: usize = 3;

/// Equal runs, and the replacements between them.
pub(super) fn operations(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut numbers = HashMap::default();
    let [old, new] = [old, new].map(|lines| {
        let numbered = lines.iter().map(|line| {
            let next = numbers.len();
            *numbers.entry(*line).or_insert(next)
        });
        numbered.collect::<Vec<_>>()
    });
    let mut aligner = Aligner { old: &old, new: &new, done: (0, 0), operations: Vec::new() };
    aligner.align(0..old.len(), 0..new.len(), MAX_CUTS);
    aligner.replace_up_to(old.len(), new.len());
    aligner.operations
}

/// Equal lines have equal numbers.
struct Aligner<'a> {
    old: &'a [usize],
    new: &'a [usize],
    /// Where `operations` end on each side.
    done: (usize, usize),
    operations: Vec<DiffOp>,
}

impl Aligner<'_> {
    fn align(&mut self, mut old: Range<usize>, mut new: Range<usize>, cuts: usize) {
        if cuts > 0 && old.len().max(new.len()) > WINDOW {
            for (in_old, in_new) in self.anchors(old.clone(), new.clone()) {
                self.align(old.start..in_old, new.start..in_new, cuts - 1);
                self.keep(in_old, in_new, 1);
                (old.start, new.start) = (in_old + 1, in_new + 1);
            }
            return self.align(old, new, cuts - 1);
        }
        if old.len().max(new.len()) > WINDOW {
            // Without this, the windows would not find the end again after a long insertion.
            let from_end =
                self.old[old.clone()].iter().rev().zip(self.new[new.clone()].iter().rev());
            let common = from_end.take_while(|(before, after)| before == after).count();
            (old.end, new.end) = (old.end - common, new.end - common);
            self.align_by_windows(old.clone(), new.clone());
            return self.keep(old.end, new.end, common);
        }
        self.align_by_windows(old, new);
    }

    fn align_by_windows(&mut self, mut old: Range<usize>, mut new: Range<usize>) {
        while !old.is_empty() && !new.is_empty() {
            let is_last = old.len().max(new.len()) <= WINDOW;
            let window = |rest: &Range<usize>| rest.start..rest.end.min(rest.start + WINDOW);
            let middle = (old.start + WINDOW / 2, new.start + WINDOW / 2);
            let mut next = None;
            for operation in self.myers(window(&old), window(&new)) {
                let DiffOp::Equal { old_index, new_index, len } = operation else { continue };
                // Near a window's end, a better match may lie just outside it.
                if !is_last && next.is_some() && (old_index > middle.0 || new_index > middle.1) {
                    break;
                }
                self.keep(old_index, new_index, len);
                next = Some(self.done);
            }
            if is_last {
                return;
            }
            // With nothing in common, the longer side is likelier to have the extra lines.
            (old.start, new.start) = next.unwrap_or(match old.len() > new.len() {
                true => (middle.0, new.start),
                false => (old.start, middle.1),
            });
        }
    }

    /// Gives nothing if no line is on both sides, which is the algorithm's slowest case.
    fn myers(&self, old: Range<usize>, new: Range<usize>) -> Vec<DiffOp> {
        let in_old: HashSet<_> = self.old[old.clone()].iter().collect();
        if !self.new[new.clone()].iter().any(|line| in_old.contains(line)) {
            return Vec::new();
        }
        capture_diff(Algorithm::Myers, self.old, old, self.new, new)
    }

    /// The longest series of lines that occur once on each side, and in the same order.
    fn anchors(&self, old: Range<usize>, new: Range<usize>) -> Vec<(usize, usize)> {
        let only_places = |lines: &[usize], range: Range<usize>| {
            let mut places = HashMap::default();
            for at in range {
                places.entry(lines[at]).and_modify(|place| *place = None).or_insert(Some(at));
            }
            places
        };
        let (in_old, in_new) = (only_places(self.old, old.clone()), only_places(self.new, new));
        let pair = |at: usize| in_old[&self.old[at]].zip(*in_new.get(&self.old[at])?);
        let pairs: Vec<_> = old.filter_map(pair).collect();

        // Patience sorting: `ends[n]` is the lowest pair that ends a series of n + 1.
        let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::with_capacity(pairs.len()));
        for (at, (_, place)) in pairs.iter().enumerate() {
            let length = ends.partition_point(|end| pairs[*end].1 < *place);
            previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
            match ends.get_mut(length) {
                Some(end) => *end = at,
                None => ends.push(at),
            }
        }
        let backwards = std::iter::successors(ends.last().copied(), |at| previous[*at]);
        let mut anchors: Vec<_> = backwards.map(|at| pairs[at]).collect();
        anchors.reverse();
        anchors
    }

    fn keep(&mut self, old_index: usize, new_index: usize, length: usize) {
        if length == 0 {
            return;
        }
        self.replace_up_to(old_index, new_index);
        match self.operations.last_mut() {
            Some(DiffOp::Equal { len, .. }) => *len += length,
            _ => self.operations.push(DiffOp::Equal { old_index, new_index, len: length }),
        }
        self.done = (old_index + length, new_index + length);
    }

    fn replace_up_to(&mut self, old_end: usize, new_end: usize) {
        let (old_index, new_index) = self.done;
        if self.done != (old_end, new_end) {
            let (old_len, new_len) = (old_end - old_index, new_end - new_index);
            self.operations.push(DiffOp::Replace { old_index, old_len, new_index, new_len });
        }
    }
}

#[cfg(test)]
mod tests {
    use similar::DiffOp;

    /// How many lines are removed and added. It checks that the operations lead from `old` to `new`.
    fn changed_lines(old: &[String], new: &[String]) -> usize {
        let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(String::as_str)));
        let (mut done, mut changed) = ((0, 0), 0);
        for operation in super::operations(&old, &new) {
            let (_, before, after) = operation.as_tag_tuple();
            assert_eq!((before.start, after.start), done);
            done = (before.end, after.end);
            match operation {
                DiffOp::Equal { .. } => assert_eq!(old[before], new[after]),
                _ => changed += before.len() + after.len(),
            }
        }
        assert_eq!(done, (old.len(), new.len()));
        changed
    }

    #[test]
    fn random_edits_give_a_correct_and_short_diff() {
        let mut random = fastrand::Rng::with_seed(1);
        for distinct_lines in [2, 10, 300, 1_000_000] {
            for length in [0, 1, 50, 399, 401, 3000] {
                let line = |random: &mut fastrand::Rng| random.u32(..distinct_lines).to_string();
                let old: Vec<_> = (0..length).map(|_| line(&mut random)).collect();
                let (mut new, edits) = (old.clone(), length / 20 + 1);
                for _ in 0..edits {
                    match random.usize(..=new.len()) {
                        at if at < new.len() && random.bool() => _ = new.remove(at),
                        at => new.insert(at, line(&mut random)),
                    }
                }
                assert!(
                    changed_lines(&old, &new) <= edits + edits / 4,
                    "{distinct_lines} {length}"
                );
            }
        }
    }

    #[test]
    fn a_long_insertion_changes_no_other_line() {
        for distinct_lines in [3, 100_000] {
            let old: Vec<_> = (0..3000).map(|at| (at % distinct_lines).to_string()).collect();
            let block: Vec<_> = (0..1500).map(|at| format!("new {at}")).collect();
            let new = [&old[..1000], &block, &old[1000..]].concat();
            assert_eq!(changed_lines(&old, &new), block.len());
            assert_eq!(changed_lines(&new, &old), block.len());
            assert_eq!(changed_lines(&old, &block), old.len() + block.len());
        }
    }
}
