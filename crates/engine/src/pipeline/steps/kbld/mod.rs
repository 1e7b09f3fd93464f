//! The `kbld` step: pins images as `kbld --build=false` does, but only from locks. It asks no registry.

mod config;
mod images;
mod search;

use self::config::KbldConfig;
use self::images::Images;
use self::search::Search;
use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, Key, Shape};
use crate::pipeline::kind::{Kind, Outcome, Step};
use crate::pipeline::objects::flatten_lists;
use crate::pipeline::paths::yaml_files;
use crate::pipeline::stream::Stream;
use crate::yaml::{Item, Value};

pub(super) const KIND: Kind = Kind {
    name: "kbld",
    summary: "Replaces images with the digests that imgpkg and kbld locks give them.",
    keys: &[
        Key::new(
            "files",
            Shape::Texts,
            "Locks and kbld Config files. The first override of an image wins. The stream comes \
             before them, unless \"-\" gives its place.",
        ),
        Key::new(
            "imagesAnnotation",
            Shape::Flag { default: true },
            "Whether an object lists its images in kbld.k14s.io/images, as with kbld.",
        ),
    ],
    settings: &[],
    read,
};

const STREAM: &str = "-";
const IMAGES_ANNOTATION: &str = "kbld.k14s.io/images";

#[derive(Debug)]
struct Kbld {
    /// The files before and after the stream.
    files: [Vec<String>; 2],
    annotates: bool,
}

fn read(fields: &Fields<'_>) -> Result<Box<dyn Step>, SourceError> {
    let entries = fields.texts("files").unwrap_or_default();
    let files = match entries.split(|entry| entry == STREAM).collect::<Vec<_>>()[..] {
        [after] => [Vec::new(), after.into()],
        [before, after] => [before.into(), after.into()],
        _ => {
            let pos = fields.item("files").map(|item| item.pos).unwrap_or_default();
            return Err(SourceError::new("files has \"-\" twice").at(pos));
        }
    };
    Ok(Box::new(Kbld { files, annotates: fields.flag("imagesAnnotation") }))
}

impl Step for Kbld {
    fn reads_files_first(&self) -> bool {
        true
    }

    fn run(&self, context: &mut Context<'_>, stream: &Stream) -> Result<Outcome> {
        let mut all = read_files(&self.files[0], context)?;
        all.append(stream.clone());
        all.append(read_files(&self.files[1], context)?);
        all.check_size(context.config)?;
        let mut all = all.resolved();
        flatten_lists(&mut all)?;

        let KbldConfig { rules, overrides, sources } = KbldConfig::take_from(&mut all)?;
        let images = Images::new(&overrides, &sources);
        let mut documents = std::mem::take(&mut all.documents);
        let mut search = Search::new(&images, &all, context.config);
        for document in &mut documents {
            context.deadline.check()?;
            let found = search.pin_images(document, &rules)?;
            if self.annotates && !found.is_empty() {
                let text = images::annotation(found)?;
                search.spend(text.len())?;
                annotate(document, text)
                    .map_err(|error| error.context(all.origin(document.pos)))?;
            }
        }
        all.documents = documents;
        Ok(Outcome::Replace(all.into()))
    }
}

fn read_files(entries: &[String], context: &Context<'_>) -> Result<Stream> {
    let mut documents = Stream::default();
    for file in yaml_files(entries, context).map_err(|error| error.context("files"))? {
        let content = context.workspace.read(&file.path)?;
        documents.append(Stream::parse_resolved(&file.name, content, context.config)?);
    }
    Ok(documents)
}

fn annotate(object: &mut Item, text: String) -> Result<()> {
    let mut place = object;
    for key in ["metadata", "annotations", IMAGES_ANNOTATION] {
        if place.value == Value::Null {
            place.value = Value::map(Vec::new());
        }
        let (pos, is_map) = (place.pos, matches!(place.value, Value::Map(_)));
        let Some(items) = place.value.items_mut().filter(|_| is_map) else {
            return Err(Diagnostic::new(Code::Output, format!("there is no map to hold {key}")));
        };
        let at =
            items.iter().position(|item| item.key.as_str() == Some(key)).unwrap_or_else(|| {
                items.push(Item::keyed(key, Value::Null, pos));
                items.len() - 1
            });
        place = &mut items[at];
    }
    place.value = text.into();
    Ok(())
}
