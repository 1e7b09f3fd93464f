//! Guesses what a shell script runs. The guess is only ever used for advice.

const BEFORE_A_COMMAND: &[&str] =
    &["if", "then", "elif", "else", "while", "until", "do", "exec", "!", "{"];

/// The first word of each command in `script`.
pub fn programs(script: &str) -> impl Iterator<Item = &str> {
    let mut is_continued = false;
    let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let commands = lines.flat_map(move |line| {
        let continues = std::mem::replace(&mut is_continued, line.ends_with('\\'));
        line.split([';', '|', '&', '(', '`']).skip(usize::from(continues))
    });
    commands.filter_map(|command| {
        let mut words = command.split_whitespace();
        let word = words.find(|word| !word.contains('=') && !BEFORE_A_COMMAND.contains(word))?;
        Some(word.trim_matches(['"', '\'', ')']))
    })
}

#[test]
fn finds_the_start_of_each_command() {
    let script = "# helm\nA=1 ytt -f \\\n  a/b.yml | kbld -f -\nif ./x.sh; then B=$(jq .); fi";
    assert_eq!(programs(script).collect::<Vec<_>>(), ["ytt", "kbld", "./x.sh", "jq", "fi"]);
}
