//! Turns values from flags and settings into overlays.

use std::rc::Rc;
use std::sync::Arc;

use super::execution::Execution;
use super::files::{parse_options, register, yaml_syntax};
use super::library::LibraryRef;
use super::values::Envelope;
use crate::diagnostics::source::SourceFile;
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml::{self, Item, ParseOptions, Value};
use crate::ytt::overlay::PlainMerge;
use crate::ytt::runtime::Vm;
use crate::ytt::schema::Type;
use crate::ytt::template::{self, Template, VALUES};
use crate::ytt::{Values, ValuesFormat};

/// One value at a key, as text.
pub(super) struct UntypedValue {
    source: Arc<SourceFile>,
    key: Vec<String>,
    merge: PlainMerge,
    options: ParseOptions,
}

pub(super) fn read(vm: &mut Vm, execution: &Execution, given: &[Values]) -> Result<Vec<Envelope>> {
    let (merge, options) = (PlainMerge::new(vm), parse_options(vm, execution.options, false));
    let mut all = Vec::new();
    for values in given {
        let source = SourceFile::new(&values.name, values.content.clone());
        vm.sources.borrow_mut().add(&source);
        let one = UntypedValue { source: source.clone(), key: values.key.clone(), merge, options };
        let envelope = |document| Envelope { document, ..Envelope::default() };
        let mut envelopes = match values.format {
            ValuesFormat::PlainDocuments => {
                let mut documents =
                    template::plain_documents(&source, options, execution.options.refuse_mistakes)?;
                documents.retain(|document| !matches!(document.value, Value::Null));
                documents.iter_mut().for_each(|document| merge.annotate(document));
                documents.into_iter().map(envelope).collect()
            }
            ValuesFormat::TemplateDocuments => {
                let template = Template::read(source, yaml_syntax(vm, execution.options, true))?;
                register(vm, &template);
                template.has_values.clone()?;
                execution.documents_of(vm, &template, execution.root, VALUES)?
            }
            ValuesFormat::String => vec![envelope(one.overlay(one.text()))],
            ValuesFormat::Yaml => vec![envelope(one.overlay(one.parsed()?))],
            ValuesFormat::BySchema => {
                vec![Envelope {
                    untyped: Some(Rc::new(one)),
                    ..envelope(Item::new(Value::Null, source.pos(1)))
                }]
            }
        };
        if let Some(library) = &values.library {
            let route =
                LibraryRef::parse_route(library).map_err(|error| error.context(&values.name))?;
            envelopes.iter_mut().for_each(|envelope| envelope.route = route.clone());
        }
        all.append(&mut envelopes);
    }
    Ok(all)
}

impl UntypedValue {
    fn text(&self) -> Value {
        Value::from_bytes(&self.source.content)
    }

    fn parsed(&self) -> Result<Value> {
        let mut value = yaml::parse(&self.source, self.options)?.documents.swap_remove(0).value;
        yaml::override_repeated_keys(&mut value);
        Ok(value)
    }

    /// The document that replaces whatever is at the key with `value`.
    fn overlay(&self, value: Value) -> Item {
        let pos = self.source.pos(1);
        let innermost = Item { annotations: self.merge.replace, ..Item::new(value, pos) };
        self.key.iter().rfold(innermost, |item, key| {
            let map = Value::map(vec![Item { key: key.as_str().into(), ..item }]);
            Item { annotations: self.merge.merge, ..Item::new(map, pos) }
        })
    }

    /// The overlay with the text converted to the key's type in the schema, or else to that of its
    /// `current` value.
    pub fn document(&self, schema: &Type, current: Option<&Item>) -> Result<Item> {
        let declared =
            self.key.iter().try_fold(schema, |parent, key| parent.child(&key.as_str().into()));
        let current =
            current.and_then(|it| self.key.iter().try_fold(&it.value, |value, key| value.get(key)));
        let declared = declared.filter(|declared| declared.name() != "any");
        let wanted = declared.map(Type::name).or(current.map(Value::type_name));
        let Some(wanted) = wanted.filter(|wanted| !matches!(*wanted, "string" | "null")) else {
            return Ok(self.overlay(self.text()));
        };
        let value = self.parsed()?;
        let fits = match (value.type_name(), wanted) {
            ("integer", "float") => true,
            ("float", "integer") => declared.is_none(),
            ("null", _) => declared.is_some_and(|declared| declared.nullable),
            (found, _) => found == wanted,
        };
        if !fits {
            let error = Error::new(format!("{} has the wrong type", self.key.join(".")))
                .at(self.source.pos(1));
            let declared_at = declared.map(|declared| declared.pos).unwrap_or_default();
            return Err(error.note("found", value.type_name()).note_at(
                "expected",
                wanted,
                declared_at,
            ));
        }
        Ok(self.overlay(value))
    }
}
