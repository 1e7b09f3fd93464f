//! The public items of `ytt`.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use ytt_cmp_engine::ytt::{
    self, Cache, Error, File, FileMarks, FileType, Format, Input, Limits, Location, Options,
    Output, OutputFile, Product, Values, ValuesFormat,
};

use crate::{has_fields, implements};

#[test]
fn entry_points() {
    const _: &str = ytt::VERSION;
    const _: usize = ytt::STACK_BYTES;
    let _: fn(&Input, &Cache) -> Result<Output, Error> = ytt::render;
    let _: fn(Input) -> Result<Output, Error> = ytt::render_once;
    let _: fn(&File, bool) -> Result<String, Error> = ytt::reformat;
    let _: fn(usize) -> Cache = Cache::with_capacity;
    implements!(Cache: Clone + Default + Send + Sync);
}

#[test]
fn input() {
    type Messages = Arc<dyn Fn(&str) + Send + Sync>;
    implements!(Input: Clone + Default + Send + Sync);
    has_fields!(Input {
        files: Vec<File>,
        values: Vec<Values>,
        options: Options,
        limits: Limits,
        product: Product,
        messages: Option<Messages>,
    });

    implements!(Options: Copy + Debug + Default + Eq + Hash + Send + Sync);
    has_fields!(Options {
        ignore_unknown_comments: bool,
        implicit_map_key_overrides: bool,
        strict: bool,
        skip_validation: bool,
    });

    implements!(Limits: Copy + Debug + Default + Send + Sync);
    has_fields!(Limits {
        deadline: Option<Instant>,
        call_depth: usize,
        nesting: usize,
        alias_nodes: usize,
        memory: usize,
        output: usize,
    });

    implements!(Product: Copy + Debug + Default + Eq + Send + Sync);
    let _ = [Product::DataValues, Product::OpenApiSchema, Product::FileList];
    assert_eq!(Product::default(), Product::Templates);
}

#[test]
fn files() {
    fn _new(path: impl Into<String>, content: impl Into<Bytes>) -> File {
        File::new(path, content)
    }
    implements!(File: Clone + Debug + Send + Sync);
    has_fields!(File {
        path: String,
        content: Bytes,
        file_type: Option<FileType>,
        for_output: Option<bool>,
    });

    // A caller may match it exhaustively, so a new variant is a break.
    implements!(FileType: Copy + Debug + Eq + Send + Sync);
    let _ = |it: FileType| match it {
        FileType::YamlTemplate | FileType::YamlPlain => (),
        FileType::TextTemplate | FileType::TextPlain => (),
        FileType::Starlark | FileType::Data => (),
    };
}

#[test]
fn file_marks() {
    implements!(FileMarks: Clone + Debug + Default + Send + Sync);
    let _: fn(&[String]) -> Result<FileMarks, Error> = FileMarks::parse;
    fn _apply<'a>(
        it: &'a FileMarks,
        files: &mut Vec<(String, File)>,
    ) -> Result<Vec<&'a str>, Error> {
        it.apply(files, |(path, file)| (path, file))
    }
}

#[test]
fn values() {
    fn _new(name: impl Into<String>, content: impl Into<Bytes>, format: ValuesFormat) -> Values {
        Values::new(name, content, format)
    }
    implements!(Values: Clone + Debug + Send + Sync);
    has_fields!(Values {
        name: String,
        content: Bytes,
        format: ValuesFormat,
        key: Vec<String>,
        library: Option<String>,
    });

    implements!(ValuesFormat: Copy + Debug + Eq + Send + Sync);
    let _ = [
        ValuesFormat::PlainDocuments,
        ValuesFormat::TemplateDocuments,
        ValuesFormat::String,
        ValuesFormat::Yaml,
        ValuesFormat::BySchema,
    ];
}

#[test]
fn output() {
    fn _files(output: &Output) -> impl Iterator<Item = &OutputFile> {
        output.files()
    }
    implements!(Output: Default + Send + Sync);
    let _: fn(&Output, Format) -> Result<Vec<u8>, Error> = Output::print;
    fn _pieces(output: &Output, format: Format) -> Result<Vec<Vec<u8>>, Error> {
        output.print_in_pieces(format)
    }
    let _: fn(&Output, &OutputFile) -> Result<Bytes, Error> = Output::print_file;

    implements!(OutputFile: Send + Sync);
    let _: fn(&OutputFile) -> &str = OutputFile::path;
    let _: fn(&OutputFile) -> bool = OutputFile::is_text;

    implements!(Format: Copy + Debug + Eq + Send + Sync);
    let _ = [Format::Yaml, Format::Json, Format::Positions];
}

#[test]
fn errors() {
    implements!(Error: Clone + std::error::Error + Send + Sync + 'static);
    let _: fn(&Error) -> &str = Error::message;
    let _: fn(&Error) -> Option<&Location> = Error::location;
    let _: fn(&Error) -> Option<&'static str> = Error::limit;

    implements!(Location: Clone + Debug + Display + Eq + Send + Sync);
    has_fields!(Location { file: String, line: u32, text: String });
}
