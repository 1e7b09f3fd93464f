//! What must hold of the template front end on any input, for cargo-fuzz and for a seeded test.

use super::template::{Compiled, Syntax, Template};
use crate::diagnostics::source::SourceFile;
use crate::diagnostics::source::error::Error;
use crate::yaml::ParseOptions;

/// Reads `bytes` as a YAML template, a text template and a Starlark file. Each either compiles, down
/// to Starlark that the interpreter accepts, or is refused with a file and line. Returns how many compiled.
pub fn templates(bytes: &[u8]) -> usize {
    let options = ParseOptions { comments: true, alias_nodes: 10_000, ..ParseOptions::default() };
    let yaml = Syntax::Yaml {
        options,
        ignore_unknown_comments: true,
        implicit_map_key_overrides: false,
        refuse_mistakes: true,
    };
    let compiles = |syntax: &Syntax| {
        let read = Template::read(SourceFile::new("input", bytes.to_vec()), *syntax);
        match read.and_then(|template| template.body) {
            Ok(Compiled::Code(code, _)) => {
                code.compile_units().unwrap_or_else(|error| fail(&error, *syntax, bytes));
                true
            }
            Ok(Compiled::Documents(_)) => false,
            Err(error) if error.is_located() => false,
            Err(error) => fail(&error, *syntax, bytes),
        }
    };
    [yaml, Syntax::Text, Syntax::Starlark].into_iter().filter(compiles).count()
}

fn fail(error: &Error, syntax: Syntax, bytes: &[u8]) -> ! {
    panic!("{error}, reading b\"{}\" as {syntax:?}", bytes.escape_ascii())
}

#[cfg(test)]
mod tests {
    use super::templates;

    #[test]
    fn any_text_compiles_or_is_refused_with_a_place() {
        let pieces: Vec<_> = "#@ |\n#@ |\n|\n  |a: |- |---\n|def f(x):|if x:|if/end x:|else:|end|\
            for x in y:|while x:|return |break|x|x = 1|x += |[|]|(|)|{|}|,|.|*|'|\"|lambda: |\
            load('a', 'y')|(@= |(@ | @)|#@overlay/match |&a |*a|\\|é"
            .split('|')
            .collect();
        let (mut random, mut compiled) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..10_000 {
            let text: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            compiled += templates(text.as_bytes());
        }
        assert!(compiled > 1000);
    }
}
