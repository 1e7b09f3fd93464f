//! Writes the tables of `docs/reference.md` from the flags, the settings and the steps.

use std::collections::BTreeMap;
use std::fs;

use clap::builder::PossibleValue;
use clap::{Arg, Command, CommandFactory};
use regex::{NoExpand, Regex};
use serde_json::Value;
use ytt_cmp_engine::pipeline::{Request, Setting};

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs");

/// A name, and what it means.
type Row = [String; 2];

#[test]
fn the_published_reference_is_current() {
    let path = format!("{DOCS}/reference.md");
    let published = fs::read_to_string(&path).unwrap();
    let mut current = published.clone();
    for (name, text) in [("commands", commands()), ("settings", settings()), ("steps", steps())] {
        let (start, end) = (format!("<!-- generated: {name} -->"), "<!-- end -->");
        let section = Regex::new(&format!("(?s){start}.*?{end}")).unwrap();
        assert!(section.is_match(&current), "{path} lacks {start}");
        current = section.replace(&current, NoExpand(&format!("{start}\n\n{text}{end}"))).into();
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, current).unwrap();
    } else {
        assert!(published == current, "run `UPDATE_DOCS=1 cargo test --workspace published`");
    }
}

/// A section for each command, then a table for each set of commands that share flags.
fn commands() -> String {
    let cli = crate::Cli::command();
    let commands: Vec<_> = cli.get_subcommands().filter(|command| !command.is_hide_set()).collect();
    let mut users = BTreeMap::<Row, Vec<&str>>::new();
    for command in &commands {
        for row in flags(command) {
            users.entry(row).or_default().push(command.get_name());
        }
    }

    let mut text = String::new();
    let mut shared = BTreeMap::<&[&str], Vec<Row>>::new();
    for command in &commands {
        let mut own = Vec::new();
        for row in flags(command) {
            let names = &users[&row];
            // A table for a flag of only two commands would be longer than saying it twice.
            if names.len() <= 2 {
                own.push(row);
            } else if names[0] == command.get_name() {
                shared.entry(names).or_default().push(row);
            }
        }
        let (name, about) = (command.get_name(), command.get_about().unwrap());
        text += &format!("### {name}\n\n{about}.\n\n{}", table("Argument", &own));
    }
    text += "### Shared flags\n\n";
    for (names, rows) in shared {
        text += &format!("For {}:\n\n", code_list(names.iter().copied()));
        text += &table("Argument", &rows);
    }
    text
}

fn flags(command: &Command) -> impl Iterator<Item = Row> {
    // `ytt` hands its arguments to a parser of its own.
    let is_listed = |arg: &&Arg| !arg.is_hide_set() && command.get_name() != "ytt";
    command.get_arguments().filter(is_listed).map(flag)
}

fn flag(arg: &Arg) -> Row {
    let value = arg.get_value_names().filter(|_| arg.get_action().takes_values());
    let long = arg.get_long().map(|long| format!("--{long}"));
    let words: Vec<_> =
        long.into_iter().chain(value.into_iter().flatten().map(ToString::to_string)).collect();
    let mut name = format!("`{}`", words.join(" "));

    let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    // A default that is worked out at run time is part of the help.
    let help = match help.split_once(" [default: ") {
        Some((help, default)) => format!("{help}. Default: {}", default.trim_end_matches(']')),
        None => help,
    };
    let mut sentences = vec![help];
    if value.is_some() {
        let choices = arg.get_possible_values();
        if !choices.is_empty() {
            sentences
                .push(format!("One of {}", code_list(choices.iter().map(PossibleValue::get_name))));
        }
        let default = arg.get_default_values().first();
        sentences.extend(default.map(|default| format!("Default: `{}`", default.display())));
    }
    if let Some(variable) = arg.get_env().and_then(|variable| variable.to_str()) {
        let usual = format!("YTT_CMP_{}", arg.get_long().unwrap().replace('-', "_").to_uppercase());
        if variable == usual {
            name += "†";
        } else {
            sentences.push(format!("Variable: `{variable}`"));
        }
    }
    sentences.retain(|sentence| !sentence.is_empty());
    [name, sentences.join(". ") + "."]
}

fn settings() -> String {
    let row = |Setting { name, value_type, meaning }: &Setting| {
        [format!("`{name}` ({})", format!("{value_type:?}").to_lowercase()), meaning.to_string()]
    };
    table("Setting", &Request::settings().map(row).collect::<Vec<_>>())
}

/// From the JSON Schema, which the engine's tests write from the steps' declarations.
fn steps() -> String {
    let schema = fs::read_to_string(format!("{DOCS}/ytt-cmp.schema.json")).unwrap();
    let schema: Value = serde_json::from_str(&schema).unwrap();
    let description = |node: &Value| node["description"].as_str().unwrap().to_owned();
    let row = |(name, key): (&String, &Value)| {
        let mut meaning = description(key);
        if let Some(choices) = key["enum"].as_array() {
            meaning += &format!(" One of {}.", code_list(choices.iter().filter_map(Value::as_str)));
        }
        if let Some(default) = key.get("default") {
            meaning += &format!(" Default: `{default}`.");
        }
        [format!("`{name}`"), meaning]
    };
    let section = |name: &Value| {
        let name = name.as_str().unwrap();
        let step = &schema["definitions"][name];
        let keys: Vec<_> = step["properties"].as_object().unwrap().iter().map(row).collect();
        format!("### The {name} step\n\n{}\n\n{}", escape(&description(step)), table("Key", &keys))
    };
    let names = schema.pointer("/properties/steps/items/anyOf/1/enum").and_then(Value::as_array);
    names.unwrap().iter().map(section).collect()
}

fn code_list<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

fn table(heading: &str, rows: &[Row]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let line = |[name, meaning]: &Row| {
        let [name, meaning] = [name.clone(), escape(meaning)].map(|cell| cell.replace('|', "\\|"));
        format!("| {name} | {meaning} |\n")
    };
    format!("| {heading} | Meaning |\n|---|---|\n{}\n", rows.iter().map(line).collect::<String>())
}

/// Help is plain text, apart from its code spans. GitHub would take `$` for mathematics.
fn escape(text: &str) -> String {
    let special = Regex::new(r"[*<$]").unwrap();
    let part = |(index, part)| match index % 2 {
        0 => special.replace_all(part, r"\$0"),
        _ => std::borrow::Cow::Borrowed(part),
    };
    text.split('`').enumerate().map(part).collect::<Vec<_>>().join("`")
}
