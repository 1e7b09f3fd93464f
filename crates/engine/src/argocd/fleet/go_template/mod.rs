//! Go templates as the ApplicationSet controller runs them.
//!
//! The gotmpl crate parses and executes them. `adapt` routes printing and field access through our
//! functions where the crate's rules differ from Go's, and `functions` has Sprig's and Argo CD's.

mod adapt;
mod functions;
mod maps;
mod steps;
mod values;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::sync::Arc;

use gotmpl::parse::Parser;
use gotmpl::{MissingKey, Template, TemplateError};

#[cfg(any(test, fuzzing))]
pub(super) use self::functions::names as function_names;
pub(super) use self::maps::Maps;
use self::steps::{MAX_STEPS, Steps};
pub(super) use self::values::{
    Map, Value, from_json, list, map, string, text, to_json, unshared_map_bytes,
};
use super::budget::{BYTES_MADE_PER_STEP, Budget};

/// The message of a failure. The caller says where it happened.
type Result<T, E = String> = std::result::Result<T, E>;

/// The most text that a template may print, or hold in one value.
pub(super) const MAX_BYTES: usize = 4 << 20;
/// The most that changed maps may hold from one execution to the next.
const MAX_KEPT_BYTES: usize = 64 << 20;
/// The most `else if` and `else with` in a template. Each nests, and the crate does not count them.
const MAX_CHAINED: usize = 500;
const MAIN: &str = "<main>";

/// Executes the templates of one ApplicationSet.
pub(super) struct GoTemplates {
    parsed: RefCell<HashMap<String, Template>>,
    runtime: Arc<Runtime>,
    budget: Arc<Budget>,
    steps_since_sweep: Cell<usize>,
}

/// What the functions share.
#[derive(Default)]
struct Runtime {
    missing_key: MissingKey,
    maps: Maps,
    steps: Steps,
    regexes: functions::Regexes,
}

impl GoTemplates {
    /// `options` are `spec.goTemplateOptions`.
    pub fn new(options: &[&str], budget: Arc<Budget>) -> Result<Self> {
        let mut runtime = Runtime::default();
        for option in options {
            let mode = option.strip_prefix("missingkey=").and_then(|mode| mode.parse().ok());
            runtime.missing_key = mode.ok_or(format!("there is no option {option}"))?;
        }
        let (parsed, steps_since_sweep) = Default::default();
        Ok(Self { parsed, runtime: runtime.into(), budget, steps_since_sweep })
    }

    pub fn maps(&self) -> &Maps {
        &self.runtime.maps
    }

    pub fn execute(&self, source: &str, data: &Value) -> Result<String> {
        let mut parsed = self.parsed.borrow_mut();
        let template = match parsed.entry(source.to_owned()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.parse(source)?),
        };
        let mut output = Bounded(String::new());
        let result = template.execute_template_fmt(&mut output, MAIN, data);
        self.settle(self.runtime.steps.take() + output.0.len() / BYTES_MADE_PER_STEP)?;
        result.map(|()| output.0).map_err(describe)
    }

    /// Charges an execution to the fleet, and now and then frees the maps that executions have left.
    fn settle(&self, steps: usize) -> Result<()> {
        self.budget.spend(steps).map_err(|error| error.to_string())?;
        self.steps_since_sweep.update(|earlier| earlier + steps);
        if self.steps_since_sweep.get() > MAX_STEPS / 4 {
            self.steps_since_sweep.set(0);
            if self.runtime.maps.sweep() > MAX_KEPT_BYTES {
                return Err(format!("it keeps more than {} MiB in maps", MAX_KEPT_BYTES >> 20));
            }
        }
        Ok(())
    }

    fn parse(&self, source: &str) -> Result<Template> {
        let words = source.split("else").skip(1).map(str::trim_start);
        if words.filter(|rest| rest.starts_with("if") || rest.starts_with("with")).count()
            > MAX_CHAINED
        {
            return Err(format!("it has more than {MAX_CHAINED} of else if and else with"));
        }
        let (main, defines) =
            Parser::new(source, "{{", "}}").and_then(Parser::parse).map_err(describe)?;
        let defines = defines.into_iter().map(|define| (define.name.to_string(), define.body));
        let mut template = Template::new("");
        for (name, mut tree) in defines.chain([(MAIN.to_owned(), main)]) {
            // Go refuses an unknown function even in a branch that does not run.
            for function in adapt::rewrite(&mut tree) {
                if let Some(bound) = functions::bind(&function, &self.runtime)? {
                    template = template.func(&function, bound);
                }
            }
            template = template.add_parse_tree(&name, tree);
        }
        Ok(template)
    }
}

fn describe(error: TemplateError) -> String {
    match error {
        TemplateError::Exec(message) => message,
        TemplateError::Write => too_large(),
        other => other.to_string(),
    }
}

pub(super) fn too_large() -> String {
    format!("it makes more than {} MiB of text", MAX_BYTES >> 20)
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_BYTES {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}
