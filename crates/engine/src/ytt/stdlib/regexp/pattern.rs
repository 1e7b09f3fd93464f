//! Compiled patterns, and the cache of them.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use regex_automata::nfa::thompson::pikevm::{self, PikeVM};
use regex_automata::nfa::thompson::{self, Compiler};
use regex_automata::util::captures::Captures;
use regex_automata::util::syntax;
use regex_automata::{Input, meta};

use crate::diagnostics::source::error::{Error, Result};
use crate::go_regex::translate;

/// Enough for a class such as `\pL` at Go's largest count of repeats, 1,000.
const MAX_PATTERN_BYTES: usize = 64 << 20;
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
        compiler.syntax(syntax()).configure(config);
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

    fn compile(&mut self, pattern: &str) -> Result<Rc<Pattern>> {
        let (translated, names) = translate(pattern)?;
        let simple = self.compiler.build(&translated).and_then(PikeVM::new_from_nfa);
        let simple = simple.map_err(|error| {
            let source = std::error::Error::source(&error);
            let text = source.map_or_else(|| error.to_string(), ToString::to_string);
            let cause = text.rsplit("error: ").next().unwrap_or_default();
            Error::new(format!("error parsing regexp: {cause}: `{pattern}`"))
        })?;
        let scratch = simple.create_cache();
        let bytes = simple.get_nfa().memory_usage() + scratch.memory_usage() + 2 * pattern.len();
        let (scratch, searched_bytes, fast) =
            (RefCell::new(scratch), Cell::new(0), OnceCell::new());
        let compiled =
            Rc::new(Pattern { translated, names, simple, scratch, searched_bytes, fast });
        let hash = self.patterns.hasher().hash_one(pattern);
        if self.patterns.len() >= KEPT_AT_FIRST_USE && self.used_once.insert(hash) {
            self.make_room(2 * size_of_val(&hash));
        } else {
            self.make_room(bytes + OVERHEAD_BYTES);
            self.patterns.insert(pattern.to_owned(), compiled.clone());
        }
        Ok(compiled)
    }
}

impl Pattern {
    /// `pattern` is in Go's syntax.
    pub fn get(pattern: &str) -> Result<Rc<Self>> {
        CACHE.with_borrow_mut(|cache| match cache.patterns.get(pattern) {
            Some(compiled) => Ok(compiled.clone()),
            None => cache.compile(pattern),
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
