//! Gives a case to the engine, as the `ytt` command would.

use std::sync::{Arc, Mutex};

use ytt_cmp_engine::ytt::{self, Cache, Error, File, Format, Input, Product, Values, ValuesFormat};

use crate::case::{self, Case};

/// The output or the error, and the messages.
pub fn run(case: &Case, cache: &Cache) -> (Result<String, Error>, String) {
    let (mut input, format) = input(case);
    let messages = Arc::new(Mutex::new(String::new()));
    let sink = messages.clone();
    input.messages = Some(Arc::new(move |text| *sink.lock().unwrap() += &format!("{text}\n")));
    let result = on_a_large_stack(|| {
        if case.has_argument("fmt") {
            return ytt::reformat(&input.files[0], input.options.strict);
        }
        let output = ytt::render(&input, cache)?;
        if !case.has_argument("--output-files=out") {
            return Ok(text(&output.print(format)?));
        }
        let mut files: Vec<_> = output.files().collect();
        files.sort_by_key(|file| file.path());
        let listed = |file| Ok(text(&output.print_file(file)?));
        files.into_iter().map(|it| Ok(format!("=== {}\n{}", it.path(), listed(it)?))).collect()
    });
    (result, messages.lock().unwrap().clone())
}

pub fn render(input: &Input, cache: &Cache) -> Result<String, Error> {
    on_a_large_stack(|| Ok(text(&ytt::render(input, cache)?.print(Format::Yaml)?)))
}

fn input(case: &Case) -> (Input, Format) {
    let (mut input, mut format) = (Input::default(), Format::Yaml);
    for (name, content) in case.files.clone() {
        match case::is_values(&name) {
            true => input.values.push(Values::new(name, content, ValuesFormat::PlainDocuments)),
            false => input.files.push(File::new(name, content)),
        }
    }
    for argument in &case.arguments {
        match argument.split_once('=').unwrap_or((argument, "")) {
            ("--strict", "") => input.options.strict = true,
            ("--ignore-unknown-comments", "") => input.options.ignore_unknown_comments = true,
            ("--implicit-map-key-overrides", "") => input.options.implicit_map_key_overrides = true,
            ("--dangerous-data-values-disable-validation", "") => {
                input.options.skip_validation = true
            }
            ("--files-inspect", "") => input.product = Product::FileList,
            ("--data-values-inspect", "") => input.product = Product::DataValues,
            ("--data-values-schema-inspect", "") => input.product = Product::OpenApiSchema,
            ("--data-value", pair) => input.values.push(value(pair, ValuesFormat::String)),
            ("--data-value-yaml", pair) => input.values.push(value(pair, ValuesFormat::Yaml)),
            ("--output", "json") => format = Format::Json,
            ("--output", "pos") => format = Format::Positions,
            ("--output", "openapi-v3") | ("--output-files", "out") | ("fmt", "") => {}
            _ => panic!("{:?} has the unknown argument {argument}", case.path),
        }
    }
    (input, format)
}

/// `pair` is `[@LIBRARY:]KEY=TEXT`.
fn value(pair: &str, format: ValuesFormat) -> Values {
    let (target, text) = pair.split_once('=').unwrap();
    let (library, key) = target.split_once(':').unzip();
    let mut values = Values::new("(argument)", text.to_owned(), format);
    values.key = key.unwrap_or(target).split('.').map(String::from).collect();
    values.library = library.map(String::from);
    values
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8(bytes.into()).unwrap()
}

pub fn on_a_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(ytt::STACK_BYTES);
        thread.spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}
