//! Reads a schema document.

use super::validation::Validation;
use super::{Documentation, Shape, Type};
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{self, Item};
use crate::ytt::runtime::{Annotation, Annotations, State, Value, plain, to_yaml};

#[derive(Clone, Copy, PartialEq, Eq)]
enum ItemKind {
    Document,
    MapItem,
    ArrayItem,
}

pub(crate) fn declare(state: &State, document: &Item) -> Result<Type> {
    declare_item(state, document, ItemKind::Document)
}

fn declare_item(state: &State, item: &Item, kind: ItemKind) -> Result<Type> {
    let annotations = state.annotations_of(item);
    let declaration = Declaration { state, item, annotations };
    let is_any = declaration.read("schema/type", |annotation| {
        match annotation.args().keywords(["any"])? {
            [Some(any)] => any.expect_bool(),
            [None] => fail!("expected any=True or any=False"),
        }
    })?;
    let nullable =
        declaration.read("schema/nullable", |it| it.args().keywords([]).map(drop))?.is_some();
    let (shape, default) = match is_any {
        Some(true) => declaration.any()?,
        _ => declaration.inferred()?,
    };
    let default = if nullable { yaml::Value::Null } else { default };
    let mut declared = Type { shape, nullable, default, pos: item.pos, ..Type::any() };
    declared.documentation = declaration.documentation(&declared, kind)?;
    let explicit = declaration.read("schema/default", |annotation| {
        if kind == ItemKind::ArrayItem {
            return Err(
                Error::new("an array item can have no default").hint("annotate the array itself")
            );
        }
        declaration.value_of(&declared, annotation.args().only::<1>()?[0])
    })?;
    declared.default = explicit.unwrap_or(declared.default);
    declared.validation =
        declaration.read("schema/validation", |it| Validation::new(it).map(Box::new))?;
    Ok(declared)
}

struct Declaration<'a> {
    state: &'a State,
    item: &'a Item,
    annotations: Annotations,
}

impl Declaration<'_> {
    fn read<T>(
        &self,
        name: &str,
        read: impl FnOnce(&Annotation) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(annotation) = self.annotations.get(name) else { return Ok(None) };
        read(annotation)
            .map(Some)
            .map_err(|error| annotation.blame(error).called_from(annotation.pos))
    }

    fn any(&self) -> Result<(Shape, yaml::Value)> {
        self.forbid_types_within(&self.item.value)?;
        let mut default = self.item.value.clone();
        plain(&mut default);
        Ok((Shape::Any, default))
    }

    fn forbid_types_within(&self, value: &yaml::Value) -> Result<()> {
        for item in value.items() {
            let annotations = self.state.annotations_of(item);
            let is_type = |it: &&Annotation| {
                matches!(&*it.name, "schema/type" | "schema/nullable" | "schema/default")
            };
            if let Some(annotation) = annotations.iter().find(is_type) {
                let error = Error::new("a value within one of any type can have no schema");
                return Err(annotation.blame(error).note_at(
                    "any type",
                    "declared here",
                    self.item.pos,
                ));
            }
            self.forbid_types_within(&item.value)?;
        }
        Ok(())
    }

    fn inferred(&self) -> Result<(Shape, yaml::Value)> {
        let Item { value, pos, .. } = self.item;
        match (value, value.items()) {
            (yaml::Value::Map(_), items) => {
                let types = items.iter().map(|item| declare_item(self.state, item, ItemKind::MapItem));
                let types: Vec<Type> = types.collect::<Result<_>>()?;
                let defaults = items.iter().zip(&types).map(|(it, of)| Item::keyed(it.key.clone(), of.default.clone(), it.pos));
                let defaults: Vec<Item> = defaults.collect();
                Ok((Shape::Map(defaults.clone().into(), types), yaml::Value::map(defaults)))
            }
            (yaml::Value::Array(_), [element]) => {
                let element = declare_item(self.state, element, ItemKind::ArrayItem)?;
                Ok((Shape::Array(Box::new(element)), yaml::Value::array(Vec::new())))
            }
            (yaml::Value::Array(_), items) => Err(Error::new("an array in a schema needs exactly one item")
                .at(*pos)
                .note("found", format!("{} items", items.len()))
                .hint("that item gives the type of the elements; the default is [] unless @schema/default sets it")),
            (yaml::Value::Null | yaml::Value::Documents(_), _) => Err(Error::new("a value in a schema cannot be null")
                .at(*pos)
                .hint("give a value of the right type and add #@schema/nullable, or add #@schema/type any=True")),
            (scalar, _) => Ok((Shape::Scalar(scalar.type_name()), scalar.clone())),
        }
    }

    /// An annotation's `argument`, checked and completed as a value of the type.
    fn value_of(&self, declared: &Type, argument: &Value) -> Result<yaml::Value> {
        let mut item = Item::new(to_yaml(self.state, argument, self.item.pos)?, self.item.pos);
        plain(&mut item.value);
        declared.conform(self.state, &mut item, None)?;
        Ok(item.value)
    }

    fn documentation(&self, declared: &Type, kind: ItemKind) -> Result<Documentation> {
        let text = |annotation: &Annotation| {
            Ok(annotation.args().only::<1>()?[0].expect_str()?.to_owned())
        };
        let deprecated = self.read("schema/deprecated", |annotation| match kind {
            ItemKind::Document => fail!("only an item can be deprecated, not the document"),
            _ => text(annotation),
        })?;
        let example = self.read("schema/examples", |annotation| {
            annotation.args().keywords([])?;
            let examples = annotation.positional.iter().map(|example| match example.as_tuple() {
                Some([description, value]) => {
                    self.value_of(declared, value)?;
                    Ok((
                        description.expect_str()?.to_owned(),
                        to_yaml(self.state, value, self.item.pos)?,
                    ))
                }
                _ => Err(example.mismatch("a tuple of a description and a value")),
            });
            let first = examples.collect::<Result<Vec<_>>>()?.into_iter().next();
            first.ok_or_else(|| Error::new("expected a tuple of a description and a value"))
        })?;
        Ok(Documentation {
            title: self.read("schema/title", text)?.unwrap_or_default(),
            description: self.read("schema/desc", text)?.unwrap_or_default(),
            deprecated: deprecated.is_some(),
            example,
        })
    }
}
