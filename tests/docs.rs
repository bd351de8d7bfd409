//! Runs what the docs show. `ONLY=gpu cargo test docs` checks some of the pages.
//!
//! - In a `console` block, each `$ ` command runs, and must print the lines below it.
//! - A `sql` block runs as a script with the arguments of the last `<!-- tracesql ARGUMENTS -->`.
//!   A `text` block that follows at once is its output.
//! - A block after `<!-- file NAME -->` is saved under that name instead.
//!
//! In an output, a line `...` stands for any lines. Other blocks, such as `sh`, are not run.

use crate::support::{BINARY, Outcome, Sandbox, files_in, in_repository};

fn matches(shown: &[&str], printed: &[&str]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((&"...", rest)) => {
            (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..]))
        }
        Some((line, rest)) => {
            printed.first().is_some_and(|first| first.trim_end() == line.trim_end())
                && matches(rest, &printed[1..])
        }
    }
}

fn difference(command: &str, shown: &str, printed: &str) -> Option<String> {
    let [shown_lines, printed_lines] =
        [shown, printed].map(|text| text.trim_end().lines().collect::<Vec<_>>());
    (!matches(&shown_lines, &printed_lines))
        .then(|| format!("{command}\nprints instead:\n{printed}"))
}

/// Each command with its output. A command goes on after a backslash and within double quotes.
fn commands(block: &str) -> Vec<(String, String)> {
    let mut commands: Vec<(String, String)> = Vec::new();
    for line in block.lines() {
        match (commands.last_mut(), line.strip_prefix("$ ")) {
            (Some((command, _)), _)
                if command.ends_with('\\') || command.matches('"').count() % 2 == 1 =>
            {
                *command += &format!("\n{line}");
            }
            (_, Some(command)) => commands.push((command.into(), String::new())),
            (Some((_, output)), None) => *output += &format!("{line}\n"),
            (None, None) => panic!("a console block starts with `$ `: {line}"),
        }
    }
    commands
}

fn faults_of(page: &str) -> Vec<String> {
    let (sandbox, mut arguments, mut faults) = (Sandbox::new(), "", Vec::new());
    let parts: Vec<_> = page.split("\n```").collect();
    for index in (1..parts.len()).step_by(2) {
        let (prose, (language, block)) = (parts[index - 1], parts[index].split_once('\n').unwrap());
        let setting = |key: &str| {
            Some(prose.rsplit_once(&format!("<!-- {key}"))?.1.split_once("-->")?.0.trim())
        };
        arguments = setting("tracesql").unwrap_or(arguments);
        if let Some(name) = setting("file ") {
            sandbox.write(name, format!("{block}\n"));
        } else if language == "console" {
            for (command, shown) in commands(block) {
                let printed = sandbox.shell(&format!("exec 2>&1; {command}")).stdout;
                faults.extend(difference(&command, &shown, &printed));
            }
        } else if language == "sql" {
            let outcome = Outcome::of(
                sandbox.command(BINARY).args(arguments.split_whitespace()),
                block.as_bytes(),
            );
            let next = parts.get(index + 2).filter(|_| parts[index + 1].trim().is_empty());
            match next.and_then(|next| next.strip_prefix("text\n")) {
                _ if outcome.status != Some(0) => {
                    faults.push(format!("{block}\nfails: {}", outcome.stderr))
                }
                Some(shown) => faults.extend(difference(block, shown, &outcome.stdout)),
                None => {}
            }
        }
    }
    faults
}

fn pages() -> Vec<std::path::PathBuf> {
    let mut pages = files_in("docs", "md");
    pages.extend(files_in(".", "md"));
    pages
}

#[test]
fn every_example_prints_what_its_page_shows() {
    let faults_in = |path: std::path::PathBuf| {
        let faults = faults_of(&std::fs::read_to_string(&path).unwrap());
        faults.into_iter().map(move |fault| format!("{}:\n{fault}", path.display()))
    };
    let faults: Vec<_> = pages().into_iter().flat_map(faults_in).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn a_wrong_example_is_found() {
    let page = "x\n```sql\nSELECT 1 AS a;\n```\n\n```text\na\n2\n```\n\n```console\n$ tracesql -c \"SELECT\n  nothing\"\n...\nfine\n```\n";
    assert_eq!(faults_of(page).len(), 2);
}

#[test]
fn every_link_leads_to_a_file() {
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        for target in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let exists = target.contains("://") || page.parent().unwrap().join(target).exists();
            assert!(exists, "{} links to {target}", page.display());
        }
    }
}

#[test]
fn the_reference_is_current() {
    let generated = Sandbox::new().run(&["--generate", "reference"]).success();
    let stored = std::fs::read_to_string(in_repository("docs/reference.md")).unwrap();
    assert!(stored == generated, "run: cargo run -- --generate reference > docs/reference.md");
}
