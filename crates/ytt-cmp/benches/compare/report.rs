//! Figures with their spread, in Markdown tables.

/// One figure, measured once in each round.
#[derive(Clone, Default)]
pub struct Samples(pub Vec<f64>);

impl Samples {
    pub fn push(&mut self, sample: f64) {
        self.0.push(sample);
    }

    /// The median.
    pub fn figure(&self) -> String {
        number(self.summary()[1])
    }

    /// The median, with the lowest and the highest.
    pub fn ratio(&self) -> String {
        let [low, median, high] = self.summary().map(number);
        format!("{median}x ({low}-{high})")
    }

    /// Divides round by round, since samples of one round met the same load.
    pub fn over(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(above, below)| above / below).collect())
    }

    pub fn geometric_mean(all: &[Self]) -> Self {
        let mean = |round: usize| {
            (all.iter().map(|it| it.0[round].ln()).sum::<f64>() / all.len() as f64).exp()
        };
        Self((0..all[0].0.len()).map(mean).collect())
    }

    pub fn median(&self) -> f64 {
        self.summary()[1]
    }

    fn summary(&self) -> [f64; 3] {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len() - 1;
        [sorted[0], sorted[last / 2].midpoint(sorted[last.div_ceil(2)]), sorted[last]]
    }
}

pub fn number(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 100.0))
}

/// Starts a table, whose rows are printed as they are measured.
pub fn table(title: &str, about: &str, columns: &[&str]) {
    println!("\n## {title}\n\n{about}\n\n| {} |", columns.join(" | "));
    println!("|---|{}", "--:|".repeat(columns.len() - 1));
}

pub fn row(name: &str, cells: &[String]) {
    println!("| {name} | {} |", cells.join(" | "));
}
