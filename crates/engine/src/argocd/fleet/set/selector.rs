//! Kubernetes label selectors.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use crate::argocd::fleet::documents::{invalid, items, members, text};
use crate::argocd::fleet::names;
use crate::diagnostics::Result;

pub(super) struct Selector<'a>(Vec<Requirement<'a>>);

struct Requirement<'a> {
    key: &'a str,
    /// If empty, any value matches.
    values: BTreeSet<&'a str>,
    is_negated: bool,
}

impl<'a> Selector<'a> {
    /// A selector that is absent selects everything.
    pub fn read(selector: &'a Json) -> Result<Self> {
        let mut requirements: Vec<_> = members(&selector["matchLabels"])
            .map(|(key, value)| Requirement {
                key,
                values: value.as_str().into_iter().collect(),
                is_negated: false,
            })
            .collect();
        for expression in items(&selector["matchExpressions"]) {
            let values: BTreeSet<_> =
                items(&expression["values"]).iter().filter_map(Json::as_str).collect();
            let is_negated = match (text(expression, "operator"), values.is_empty()) {
                ("In", false) | ("Exists", true) => false,
                ("NotIn", false) | ("DoesNotExist", true) => true,
                _ => {
                    return Err(invalid(
                        "selector: the operators are In and NotIn, with values, and Exists and DoesNotExist, without",
                    ));
                }
            };
            requirements.push(Requirement { key: text(expression, "key"), values, is_negated });
        }
        match requirements.iter().find(|requirement| !names::is_label_key(requirement.key)) {
            Some(Requirement { key, .. }) => {
                Err(invalid(format!("selector: \"{key}\" is not a valid key")))
            }
            None => Ok(Self(requirements)),
        }
    }

    /// As [`Self::read`], for real labels, whose values are restricted too.
    pub fn read_for_labels(selector: &'a Json) -> Result<Self> {
        let selector = Self::read(selector)?;
        match selector
            .0
            .iter()
            .flat_map(|requirement| &requirement.values)
            .find(|value| !names::is_label_value(value))
        {
            Some(value) => {
                Err(invalid(format!("selector: \"{value}\" is not a valid label value")))
            }
            None => Ok(selector),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each key that must have one of some values, with those values.
    pub fn required_labels(&self) -> impl Iterator<Item = (&str, &BTreeSet<&'a str>)> {
        let required = self.0.iter().filter(|rule| !rule.is_negated && !rule.values.is_empty());
        required.map(|rule| (rule.key, &rule.values))
    }

    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.iter().all(|Requirement { key, values, is_negated }| {
            let is_met = labels
                .get(*key)
                .is_some_and(|label| values.is_empty() || values.contains(&**label));
            is_met != *is_negated
        })
    }
}
