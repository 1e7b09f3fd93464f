//! Gathers a library's schema and data values from its files and from outside.

use std::cell::Cell;
use std::rc::Rc;

use super::execution::Execution;
use super::files::{DirectoryId, FileId, Language};
use super::library::LibraryRef;
use super::loader::{FileScope, LibraryScope};
use super::outside::UntypedValue;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{Item, Origin, Value};
use crate::ytt::overlay::{self, PlainMerge};
use crate::ytt::runtime::{self, Built, State, Vm, plain};
use crate::ytt::schema::{self, Type};
use crate::ytt::template::{SCHEMA, Template, VALUES};

/// A values or schema document, with the library that it is addressed to.
#[derive(Clone, Default)]
pub(super) struct Envelope {
    pub document: Item,
    /// Set instead of `document` for a text that is converted by the receiving library's schema.
    pub untyped: Option<Rc<UntypedValue>>,
    /// The path of nested libraries to its receiver. Empty if it is for the current one.
    pub route: Vec<LibraryRef>,
    /// Whether it applies after `with_data_values`.
    pub applies_late: bool,
    /// Whether it may add keys to a map that the schema gives any type.
    pub extends_any: bool,
    pub used: Rc<Cell<bool>>,
}

pub(super) struct Schema {
    pub declared: Type,
    is_given: bool,
    /// The files that have schema documents, in order.
    pub files: Vec<FileId>,
    pub for_libraries: Vec<Envelope>,
}

pub(super) struct DataValues {
    pub document: Item,
    pub files: Vec<FileId>,
    pub for_libraries: Vec<Envelope>,
}

impl Envelope {
    /// Takes the route from the document's `@library/ref`.
    pub fn new(state: &State, document: Item) -> Result<Self> {
        let annotations = state.annotations_of(&document);
        let mut envelope = Self { document, ..Self::default() };
        if let Some(annotation) = annotations.get("library/ref") {
            let route = annotation
                .args()
                .exactly()
                .and_then(|[route]| LibraryRef::parse_route(route.expect_str()?));
            envelope.route = route.map_err(|error| annotation.blame(error))?;
        }
        if let Some(annotation) = annotations.get(VALUES) {
            let late =
                annotation.args().keywords(["after_library_module"]).and_then(
                    |[late]| match late {
                        Some(_) if envelope.is_local() => {
                            fail!("after_library_module needs @library/ref")
                        }
                        late => late.map_or(Ok(false), runtime::Value::expect_bool),
                    },
                );
            envelope.applies_late = late.map_err(|error| annotation.blame(error))?;
        }
        Ok(envelope)
    }

    pub fn is_local(&self) -> bool {
        self.route.is_empty()
    }

    pub fn goes_to(&self, library: &LibraryRef) -> bool {
        self.route.first().is_none_or(|next| next.matches(library))
    }

    /// This envelope as the next library on its route sees it, without that step.
    pub fn enter(&self) -> Self {
        self.used.set(true);
        Self {
            route: self.route.iter().skip(1).cloned().collect(),
            used: Rc::default(),
            ..self.clone()
        }
    }

    pub fn unused(&self) -> Option<Error> {
        let library = self.route.first().filter(|_| !self.used.get())?;
        let error = Error::new(format!(
            "this document is for the library @{library}, which is never evaluated"
        ));
        Some(error.at(self.document.pos).hint("check the name and alias in library.get(...)"))
    }
}

impl Execution {
    pub fn schema(&self, vm: &mut Vm, outside: Vec<Envelope>) -> Result<Schema> {
        self.workspace.read_ahead(vm, self.root, self.options);
        let (files, mut envelopes) = self.annotated(vm, SCHEMA, |template| &template.has_schema)?;
        envelopes.extend(outside);
        let (mut declared, mut merged, mut for_libraries) = (None, None, Vec::new());
        for envelope in envelopes {
            // Each document must be a schema by itself.
            let own = schema::declare(vm, &envelope.document)?;
            match merged {
                _ if !envelope.is_local() => for_libraries.push(envelope),
                None => (declared, merged) = (Some(own), Some(as_base(envelope.document))),
                Some(base) => {
                    (declared, merged) =
                        (None, Some(overlay::merge_document(vm, base, &envelope.document)?))
                }
            }
        }
        let declared = match (declared, &merged) {
            (Some(declared), _) => declared,
            (None, Some(merged)) => schema::declare(vm, merged)?,
            (None, None) => Type::any(),
        };
        Ok(Schema { declared, is_given: merged.is_some(), files, for_libraries })
    }

    pub fn values(
        &self,
        vm: &mut Vm,
        schema: &Schema,
        outside: Vec<Envelope>,
        mut history: Option<&mut Vec<Item>>,
    ) -> Result<DataValues> {
        let (files, envelopes) = self.annotated(vm, VALUES, |template| &template.has_values)?;
        let declared = &schema.declared;
        let mut merged = schema.is_given.then(|| Item::new(declared.default.clone(), declared.pos));
        let mut for_libraries = Vec::new();
        for envelope in envelopes.into_iter().chain(outside) {
            if !envelope.is_local() {
                for_libraries.push(envelope);
                continue;
            }
            history.iter_mut().for_each(|history| history.extend(merged.clone()));
            let mut document = match &envelope.untyped {
                Some(untyped) => untyped.document(declared, merged.as_ref())?,
                None => envelope.document,
            };
            merged = Some(match merged {
                None => as_base(document),
                Some(base) => {
                    if envelope.extends_any && schema.is_given {
                        allow_new_keys(&mut document, &base.value, declared, PlainMerge::new(vm));
                    }
                    let mut merged = overlay::merge_document(vm, base, &document)?;
                    declared.conform(vm, &mut merged, Some(&document))?;
                    merged
                }
            });
        }
        let document =
            merged.unwrap_or_else(|| Item::new(Value::map(Vec::new()), Default::default()));
        if !self.options.skip_validation {
            schema::validate(vm, &document, declared)?;
        }
        Ok(DataValues { document, files, for_libraries })
    }

    /// The files that have documents with the `annotation`, and those documents.
    fn annotated(
        &self,
        vm: &mut Vm,
        annotation: &str,
        has: fn(&Template) -> &Result<bool>,
    ) -> Result<(Vec<FileId>, Vec<Envelope>)> {
        let mut found = Vec::new();
        for id in self.workspace.files_under(self.root) {
            let entry = &self.workspace.files[id];
            if entry.language == Language::Yaml && entry.is_template {
                let template = self.workspace.template(vm, id, self.options)?;
                found.extend(has(&template).clone()?.then_some((id, template)));
            }
        }
        found.sort_by_key(|&(id, _)| id);
        let mut envelopes = Vec::new();
        for (id, template) in &found {
            envelopes.append(&mut self.documents_of(
                vm,
                template,
                self.workspace.files[*id].directory,
                annotation,
            )?);
        }
        Ok((found.into_iter().map(|(id, _)| id).collect(), envelopes))
    }

    /// Runs a template whose documents must all have the `annotation`. It sees no data values.
    pub fn documents_of(
        &self,
        vm: &mut Vm,
        template: &Template,
        directory: DirectoryId,
        annotation: &str,
    ) -> Result<Vec<Envelope>> {
        let values = runtime::Value::structure::<&str>("struct", []);
        let scope = Rc::new(LibraryScope {
            execution: self.clone(),
            values,
            library_values: Vec::new(),
            library_schemas: Vec::new(),
        });
        let (Built::Yaml(documents), _) =
            FileScope::at(&scope, directory, self.root).run(vm, template)?
        else {
            return Ok(Vec::new());
        };
        let mut envelopes = Vec::new();
        for document in documents.into_items() {
            if vm.annotations_of(&document).get(annotation).is_some() {
                envelopes.push(Envelope::new(vm, document)?);
            } else if !document.is_empty_document() {
                return Err(Error::new(format!(
                    "a file with @{annotation} documents may have no others"
                ))
                .at(document.pos.or(template.source.pos(1)))
                .hint("annotate this document too, or move it to another file"));
            }
        }
        Ok(envelopes)
    }
}

/// The first document, which the others are overlays on.
fn as_base(mut document: Item) -> Item {
    plain(&mut document.value);
    Item {
        origin: if document.value.items().is_empty() { document.origin } else { Origin::Written },
        ..document
    }
}

/// Marks the keys that `base` lacks as `missing_ok`, below a value of any type. What has
/// annotations of its own is left to them.
fn allow_new_keys(overlay: &mut Item, base: &Value, declared: &Type, plain: PlainMerge) {
    let (Value::Map(base), Value::Map(_), None) = (base, &overlay.value, overlay.annotations)
    else {
        return;
    };
    let is_any = declared.name() == "any";
    for item in overlay.value.items_mut().into_iter().flatten() {
        match (base.get(&item.key), declared.child(&item.key).or(is_any.then_some(declared))) {
            (Some(existing), Some(declared)) => {
                allow_new_keys(item, &existing.value, declared, plain)
            }
            (None, _) if is_any => item.annotations = item.annotations.or(plain.merge),
            _ => {}
        }
    }
}
