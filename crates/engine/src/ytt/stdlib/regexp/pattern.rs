//! Compiled patterns, and the cache of them.

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt::Display;
use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use regex_automata::nfa::thompson::pikevm::{self, PikeVM};
use regex_automata::nfa::thompson::{self, Compiler};
use regex_automata::util::captures::Captures;
use regex_automata::util::syntax;
use regex_automata::{Input, meta};
use regex_syntax::ast::Ast;
use regex_syntax::ast::parse::ParserBuilder;
use regex_syntax::hir::translate::TranslatorBuilder;

use crate::diagnostics::source::error::{Error, Result};
use crate::go_regex::translate;

/// Enough for a class such as `\pL` at Go's largest count of repeats, 1,000.
const MAX_PATTERN_BYTES: usize = 64 << 20;
/// Without a count of repeats, a pattern of up to this length is always within that limit.
const SHORT_PATTERN: usize = 1000;
const CACHE_BYTES: usize = 8 << 20;
/// What a cached pattern takes beside the parts that report their size.
const OVERHEAD_BYTES: usize = 1024;
/// Any further pattern is kept from its second use, since keeping one costs half as much as making it.
const KEPT_AT_FIRST_USE: usize = 256;
const LAZY_DFA_BYTES: usize = 128 << 10;
/// Searching this much with the simple engine costs about as much as building the fast one.
const BYTES_BEFORE_OPTIMISING: usize = 8 << 10;

thread_local! {
    static CACHE: RefCell<PatternCache> = RefCell::new(PatternCache::new());
}

/// Templates often build a pattern, use it on one short string and never again. So a pattern starts
/// with an engine that is cheap to build, and gets a fast one when it has been used enough.
pub(super) struct Pattern {
    translated: String,
    /// The name of each group, or an empty string.
    pub names: Vec<String>,
    simple: PikeVM,
    scratch: RefCell<pikevm::Cache>,
    searched_bytes: Cell<usize>,
    fast: OnceCell<Option<meta::Regex>>,
}

struct PatternCache {
    patterns: HashMap<String, Rc<Pattern>>,
    /// The hashes of patterns that were used, and not kept.
    used_once: HashSet<u64>,
    bytes: usize,
    /// It is kept because its tables for Unicode classes are slow to set up.
    compiler: Compiler,
}

fn syntax() -> syntax::Config {
    syntax::Config::new().utf8(false).octal(true)
}

impl PatternCache {
    fn new() -> Self {
        let mut compiler = Compiler::new();
        let config = thompson::Config::new().utf8(false).nfa_size_limit(Some(MAX_PATTERN_BYTES));
        compiler.configure(config);
        Self { patterns: HashMap::default(), used_once: HashSet::default(), bytes: 0, compiler }
    }

    fn make_room(&mut self, bytes: usize) {
        if self.bytes + bytes > CACHE_BYTES {
            self.patterns.clear();
            self.used_once.clear();
            self.bytes = 0;
        }
        self.bytes += bytes;
    }

    /// See [`Pattern::for_text`].
    fn compile(&mut self, pattern: &str, text: &[u8]) -> Result<Option<Rc<Pattern>>> {
        let invalid = |error: &dyn Display| {
            let message = error.to_string();
            let cause = message.rsplit("error: ").next().unwrap_or_default();
            Error::new(format!("error parsing regexp: {cause}: `{pattern}`"))
        };
        let (translated, names) = translate(pattern)?;
        let tree = ParserBuilder::new().octal(true).build().parse(&translated);
        let tree = tree.map_err(|error| invalid(&error))?;
        let hash = self.patterns.hasher().hash_one(pattern);
        let is_kept = self.patterns.len() < KEPT_AT_FIRST_USE || !self.used_once.insert(hash);
        if !is_kept {
            self.make_room(2 * size_of_val(&hash));
            if is_sure_to_build(pattern) && lacks_required_literal(&tree, text) {
                return Ok(None);
            }
        }
        let tree = TranslatorBuilder::new().utf8(false).build().translate(&translated, &tree);
        let tree = tree.map_err(|error| invalid(&error))?;
        let simple = self.compiler.build_from_hir(&tree).and_then(PikeVM::new_from_nfa);
        let simple = simple.map_err(|error| invalid(&error))?;
        let scratch = simple.create_cache();
        let bytes = simple.get_nfa().memory_usage() + scratch.memory_usage() + 2 * pattern.len();
        let (scratch, searched_bytes, fast) =
            (RefCell::new(scratch), Cell::new(0), OnceCell::new());
        let compiled =
            Rc::new(Pattern { translated, names, simple, scratch, searched_bytes, fast });
        if is_kept {
            self.make_room(bytes + OVERHEAD_BYTES);
            self.patterns.insert(pattern.to_owned(), compiled.clone());
        }
        Ok(Some(compiled))
    }
}

/// For a pattern that parses. Any other must be built, so that its error does not depend on the text.
fn is_sure_to_build(pattern: &str) -> bool {
    pattern.len() <= SHORT_PATTERN && !["{", r"\p", r"\P"].iter().any(|part| pattern.contains(part))
}

/// Whether `text` lacks a run of plain characters that is outside every group and repetition.
fn lacks_required_literal(tree: &Ast, text: &[u8]) -> bool {
    let Ast::Concat(concat) = tree else { return false };
    let character = |part: &Ast| if let Ast::Literal(it) = part { Some(it.c) } else { None };
    let is_lacking = |run: &[Ast]| {
        let literal: String = run.iter().filter_map(character).collect();
        memchr::memmem::find(text, literal.as_bytes()).is_none()
    };
    // A flag may make the rest ignore case.
    let before_flags = concat.asts.split(|part| matches!(part, Ast::Flags(_))).next();
    before_flags.unwrap_or_default().split(|part| character(part).is_none()).any(is_lacking)
}

impl Pattern {
    /// `pattern` is in Go's syntax. None if it cannot match `text`, and is not worth building.
    pub fn for_text(pattern: &str, text: &[u8]) -> Result<Option<Rc<Self>>> {
        CACHE.with_borrow_mut(|cache| match cache.patterns.get(pattern) {
            Some(compiled) => Ok(Some(compiled.clone())),
            None => cache.compile(pattern, text),
        })
    }

    /// The fast engine, if it is worth having for a search of `input`.
    fn fast_for(&self, input: &Input) -> Option<&meta::Regex> {
        self.searched_bytes.set(self.searched_bytes.get().saturating_add(input.get_span().len()));
        if self.searched_bytes.get() < BYTES_BEFORE_OPTIMISING {
            return None;
        }
        let build = || {
            let config =
                meta::Config::new().utf8_empty(false).hybrid_cache_capacity(LAZY_DFA_BYTES);
            let fast =
                meta::Builder::new().syntax(syntax()).configure(config).build(&self.translated);
            let fast = fast.ok()?;
            CACHE.with_borrow_mut(|cache| cache.make_room(fast.memory_usage() + LAZY_DFA_BYTES));
            Some(fast)
        };
        self.fast.get_or_init(build).as_ref()
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        let input = Input::new(text);
        match self.fast_for(&input) {
            Some(fast) => fast.is_match(input),
            None => self.simple.is_match(&mut self.scratch.borrow_mut(), input),
        }
    }

    pub fn create_captures(&self) -> Captures {
        self.simple.create_captures()
    }

    /// Puts the first match in `input`, if there is one, in `captures`.
    pub fn search(&self, input: &Input, captures: &mut Captures) {
        match self.fast_for(input) {
            Some(fast) => fast.search_captures(input, captures),
            None => self.simple.search(&mut self.scratch.borrow_mut(), input, captures),
        }
    }
}
