//! A stand-in for the comments of GitHub's and GitLab's APIs, and for a release's files.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::pipelines::web::{Reply, Web, reply};

/// As `github.token`, it may not ask who it is.
pub const BOT_TOKEN: &str = "token-of-bot";
pub const READ_ONLY_TOKEN: &str = "token-of-fork";
pub const USER_TOKEN: &str = "token-of-user";
pub const BOT: u64 = 1;
pub const USER: u64 = 2;
pub const STRANGER: u64 = 3;

pub struct Forge {
    pub web: Web,
    /// Each with its author. A comment's id is its index.
    comments: Arc<Mutex<Vec<(u64, String)>>>,
}

impl Forge {
    pub fn start(release: PathBuf) -> Self {
        let comments = Arc::<Mutex<Vec<_>>>::default();
        let shared = comments.clone();
        let web = Web::start(None, move |path, request| match path.strip_prefix("/release/") {
            Some(name) => {
                fs::read(release.join(name)).map_or(reply(404, ""), |file| reply(200, file))
            }
            None => answer(&mut shared.lock().unwrap(), path, request),
        });
        Self { web, comments }
    }

    pub fn add(&self, author: u64, body: &str) {
        self.comments.lock().unwrap().push((author, body.to_owned()));
    }

    pub fn bodies(&self) -> Vec<String> {
        self.comments.lock().unwrap().iter().map(|(_, body)| body.clone()).collect()
    }
}

fn answer(comments: &mut Vec<(u64, String)>, path: &str, request: &str) -> Reply {
    let (head, sent) = request.split_once("\r\n\r\n").unwrap();
    let method = head.split(' ').next().unwrap();
    let token = head.lines().find_map(|line| line.strip_prefix("Authorization: Bearer "));
    let caller = match token {
        Some(USER_TOKEN) => USER,
        Some(BOT_TOKEN) => BOT,
        Some(READ_ONLY_TOKEN) if method == "GET" => BOT,
        Some(READ_ONLY_TOKEN) => return reply(403, "{}"),
        _ => return reply(401, "{}"),
    };
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let body = || serde_json::from_str::<Value>(sent).unwrap()["body"].as_str().unwrap().to_owned();
    let (github, gitlab) =
        ("/repos/team/deploy/issues/7/comments", "/projects/5/merge_requests/7/notes");
    match (method, path.rsplit_once('/').unwrap()) {
        ("GET", ("", "user")) if caller == BOT => reply(403, "{}"),
        ("GET", ("", "user")) => reply(200, json!({"id": caller}).to_string()),
        ("GET", _) if path == github => page(comments, query, "user"),
        ("GET", _) if path == gitlab => page(comments, query, "author"),
        ("POST", _) if [github, gitlab].contains(&path) => {
            comments.push((caller, body()));
            reply(201, "{}")
        }
        ("PATCH", ("/repos/team/deploy/issues/comments", id))
        | ("PUT", ("/projects/5/merge_requests/7/notes", id)) => {
            comments[id.parse::<usize>().unwrap()].1 = body();
            reply(200, "{}")
        }
        _ => reply(404, "{}"),
    }
}

fn page(comments: &[(u64, String)], query: &str, author_key: &str) -> Reply {
    let number = |key: &str| query.split('&').find_map(|pair| pair.strip_prefix(key)?.parse().ok());
    let size: usize = number("per_page=").unwrap_or(30).min(100);
    let page =
        comments.iter().enumerate().skip((number("page=").unwrap_or(1) - 1) * size).take(size);
    let comment = |(id, (author, body)): (usize, &(u64, String))| {
        let kind = if *author == BOT { "Bot" } else { "User" };
        json!({"id": id, "body": body, author_key: {"id": author, "type": kind}})
    };
    reply(200, page.map(comment).collect::<Value>().to_string())
}
