//! Where each data value of a `ytt` step was set, and what that overrode. No value is shown.

use crate::diagnostics::source::Sources;
use crate::pipeline::context::Context;
use crate::pipeline::event::Event;
use crate::yaml::{Item, Value, to_json};
use crate::ytt::{self, Input, OutputFile, Product};

/// If the values cannot be had, the render itself will say why.
pub(super) fn report(input: &Input, context: &mut Context<'_>) {
    let mut input = Input { product: Product::DataValuesHistory, ..input.clone() };
    input.options.skip_validation = true;
    let Ok(output) = ytt::render(&input, context.templates) else { return };
    let history: Vec<_> = output.files.iter().flat_map(OutputFile::documents).rev().collect();
    Places { input: &input, sources: &output.sources }.report(&history, "", context);
}

struct Places<'a> {
    input: &'a Input,
    sources: &'a Sources,
}

impl Places<'_> {
    /// `history` is one map as it was after each source of values, the final one first.
    fn report(&self, history: &[&Item], prefix: &str, context: &mut Context<'_>) {
        for item in history.first().map_or(&[][..], |map| map.value.items()) {
            let name = item.key.as_str().map(str::to_owned);
            let name = name.unwrap_or_else(|| to_json(&item.key).unwrap_or_default());
            let key = if prefix.is_empty() { name } else { format!("{prefix}.{name}") };
            let versions = history.iter().filter_map(|parent| match &parent.value {
                Value::Map(map) => map.get(&item.key),
                _ => None,
            });
            let versions: Vec<_> = versions.collect();
            if matches!(&item.value, Value::Map(map) if !map.items().is_empty()) {
                self.report(&versions, &key, context);
                continue;
            }
            let (sources, mut overridden) = (self.of(item), Vec::new());
            for place in versions.iter().flat_map(|version| self.of(version).into_iter().rev()) {
                if !sources.contains(&place) && !overridden.contains(&place) {
                    overridden.push(place);
                }
            }
            context.report(Event::ValueSet {
                key: &key,
                sources: &sources,
                overridden: &overridden,
            });
        }
    }

    /// Where `item` was set. Overlays append to an array, so that is each file that gave it items.
    fn of(&self, item: &Item) -> Vec<String> {
        let elements = item.value.items().iter();
        let mut places: Vec<_> =
            elements.map(|element| element.pos).filter(|pos| pos.is_known()).collect();
        places.dedup_by_key(|pos| pos.with_line(0));
        if places.is_empty() {
            places.push(item.pos);
        }
        let is_single = |name: &str| {
            self.input.values.iter().any(|values| !values.key.is_empty() && values.name == name)
        };
        let names = places.into_iter().map(|pos| match self.sources.get(pos) {
            Some(source) if is_single(&source.name) => source.name.clone(),
            Some(source) if pos.is_known() => format!("{}:{}", source.name, pos.line),
            _ => "a computed value".into(),
        });
        names.collect()
    }
}
