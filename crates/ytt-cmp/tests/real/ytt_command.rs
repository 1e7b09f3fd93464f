//! `ytt-cmp ytt` beside the real ytt: the same output, exit status and written files.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

const FILES: &[(&str, &str)] = &[
    (
        "app/a.yml",
        "#@ load('@ytt:data', 'data')\n\n#! about\nvalues: #@ data.values\n---\nb: <&>\n",
    ),
    ("app/a/b.yaml", "list:\n- 1.5\n- text: |\n    x\n    y\n  none: []\n"),
    ("app/a-b.txt", "sum: (@= str(1 + 2) @)\n"),
    ("app/notes.md", "x: #@ 1 + 1\n"),
    ("app/values.yml", "#@data/values\n---\nname: a\ndb: {port: 1}\n"),
    ("schema.yml", "#@data/values-schema\n---\n#@schema/validation min=5\nport: 1\n"),
    ("values/1.yml", "name: from-1\n"),
    ("values/2.yml", "name: from-2\n---\ndb: {port: 2}\n"),
    ("values/deep/skipped.md", "not: [yaml\n"),
    ("lib/main.yml", "#@ load('@ytt:library', 'library')\nlib: #@ library.get('x').eval()[0]\n"),
    ("lib/_ytt_lib/x/a.yml", "#@ load('@ytt:data', 'data')\nvalues: #@ data.values\n"),
    ("comment.yml", "# plain\na: #@ 1\n"),
    ("repeat.yml", "a: #@ 1\nb: 2\na: 3\n"),
    ("loose.yml", "a: yes\n"),
    (
        "untidy.yml",
        "#! top\n--- #! start\na:   [1, {b: 'c'}]  #! list\n#! above\n#@ if x:\nd:\n    -\n      #! in\n      \
         e: \"f\\ng\"\n    - - h: #@ 1\n#@ end\n---\n- >\n  i\n#! last\n",
    ),
    ("out/old.yml", "old\n"),
];

/// Each line is a command's arguments.
const SUCCEEDS: &str = "
version
--version
-f app
template -f app/a -f loose.yml
-f app/a t
-floose.yml -f=comment.yml --ignore-unknown-comments
--file loose.yml --file=loose.yml --strict=false
-sf app/values.yml --debug
-f-
-f new.yml=- -o pos
-f notes.yml=app/notes.md
-f app -o json
-f app/a -o pos
-f app/a -o json,yaml -o pos
-f repeat.yml --implicit-map-key-overrides
-f app --files-inspect
-f lib --files-inspect -o json
-f app --data-values-inspect -v name=-b=c -v db.port=3
-f app --data-values-inspect -v name=b -o pos
-f app --data-value-yaml db.port=0x10 -v db.port=2 --data-value-file name=loose.yml
-f app --data-values-env-yaml VALUE --data-values-env VALUE --data-values-file values
-f app --data-values-env VALUE --data-values-file -
-f lib -v @x:a.b=1 --data-values-file @x:values/1.yml --data-values-env @x:VALUE
-f schema.yml --data-values-schema-inspect -o openapi-v3
-f schema.yml --data-values-schema-inspect -o openapi-v3,json
-f schema.yml --data-values-inspect --dangerous-data-values-disable-validation
-f app --file-mark a.yml:exclude=true
-f app --file-mark **/*.yaml:exclude=true
-f app --file-mark a/*:exclusive-for-output=true
-f app --file-mark *.yml:type=yaml-plain
-f app --file-mark notes.md:type=yaml-template
-f app --file-mark a.yml:type=data
-f app --file-mark notes.md:type=text-plain --output-files out
-f app --file-mark notes.md:type=text-template --bulk-out
-f app --file-mark notes.md:path=n/otes.yml --file-mark notes.md:for-output=true --bulk-out
-f app --output-files ./out/
-f app --output-files new/dir -o json
-f app --dangerous-emptied-output-directory out
-f app --data-values-inspect --bulk-out
--bulk-in {\"files\":[{\"name\":\"a.yml\",\"data\":\"a:\\u0020#@\\u00201\"}]}
-f links --dangerous-allow-all-symlink-destinations
-f links --allow-symlink-destination none,app/../loose.yml
-f links/link.yml --allow-symlink-destination .
-f URL/a.yml?x=1 -o pos
-f URL/moved/a.yml
-f b.yml=URL/a?x=1 -f app --data-values-file URL/values
fmt -f untidy.yml -f app/a.yml -f app/values.yml -f values
fmt -f -
";

const FAILS: &str = "
extra
--unknown
-f
-f missing.yml
-f a=b=loose.yml
-f comment.yml
-f repeat.yml
-f loose.yml --strict
-f loose.yml --strict=maybe
-f loose.yml -o xml
-f schema.yml
-f schema.yml -o openapi-v3
-f schema.yml --data-values-schema-inspect
-f - --data-values-file -
-f app -v name
-f app -v a:b=c
-f app -v @:a=b
-f app --data-value-file name=values
-f app --file-mark a.yml
-f app --file-mark app/a.yml:exclude=true
-f app --file-mark a.yml:exclude=false
-f app --file-mark a.yml:type=other
-f app --dangerous-emptied-output-directory .
-f loose.yml -f loose.yml --dangerous-emptied-output-directory out
-f comment.yml --dangerous-emptied-output-directory out
--bulk-in [
-f links
-f links --allow-symlink-destination app
-f /dev/null
-f URL/missing.yml
-f URL/loop.yml
fmt -f loose.yml -s
fmt -f loose.yml -o json
";

#[test]
fn every_flag_does_what_it_does_in_ytt() {
    let url = serve_files();
    let mut differences = Vec::new();
    for (lines, status) in [(SUCCEEDS, 0), (FAILS, 1)] {
        for line in lines.replace("URL", &url).trim().lines() {
            let theirs = run(Command::new("ytt").args(line.split(' ')));
            assert_eq!(theirs.status, Some(status), "ytt {line}");
            let ours =
                run(Command::new(env!("CARGO_BIN_EXE_ytt-cmp")).arg("ytt").args(line.split(' ')));
            if ours != theirs {
                differences.push(format!("{line}\n  ytt: {theirs:?}\n  ours: {ours:?}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[derive(Debug, PartialEq)]
struct Outcome {
    status: Option<i32>,
    stdout: String,
    /// The mode and content of what is in the output directories.
    files: BTreeMap<PathBuf, (u32, Option<String>)>,
}

fn run(command: &mut Command) -> Outcome {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path();
    for (path, text) in FILES {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), text).unwrap();
    }
    fs::create_dir(root.join("links")).unwrap();
    symlink("../loose.yml", root.join("links/link.yml")).unwrap();
    let stdin = fs::File::open(root.join("values/1.yml")).unwrap();
    command.current_dir(root).stdin(stdin).env("VALUE_db__port", "7").env("NO_PROXY", "127.0.0.1");
    let output = command.output().expect("ytt is on the PATH");
    let stdout = String::from_utf8(output.stdout).unwrap();
    Outcome { status: output.status.code(), stdout, files: written_files(root) }
}

fn written_files(root: &Path) -> BTreeMap<PathBuf, (u32, Option<String>)> {
    let entries = ["out", "new"].into_iter().flat_map(|it| walkdir::WalkDir::new(root.join(it)));
    let describe = |path: &Path| {
        let mode = fs::metadata(path).unwrap().permissions().mode();
        (path.strip_prefix(root).unwrap().to_owned(), (mode, fs::read_to_string(path).ok()))
    };
    entries.flatten().map(|entry| describe(entry.path())).collect()
}

/// Starts a web server with the same YAML at all but a few paths, and returns its URL.
fn serve_files() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            let status = match request.split(' ').nth(1).unwrap_or_default() {
                path if path.contains("/missing") => "404 Not Found",
                "/moved/a.yml" => "302 Found\r\nLocation: ../b.yml",
                "/loop.yml" => "307 Temporary Redirect\r\nLocation: /loop.yml",
                _ => "200 OK",
            };
            _ = write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\n\r\nname: fetched\n");
        }
    });
    url
}
