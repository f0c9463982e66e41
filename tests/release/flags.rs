//! Reads every command's flags from its help: their variables, defaults and choices, but none of the prose.

use std::path::Path;

use refold_platform::cluster::default_folder;

use crate::support::*;

pub async fn of_every_command(binary: &Path) -> Value {
    let mut commands = json!({});
    let mut pending = vec!["refold".to_owned()];
    while let Some(command) = pending.pop() {
        let arguments: Vec<_> = command.split(' ').skip(1).chain(["-h"]).collect();
        let help = run(refold_at(binary, &arguments).env("COLUMNS", "10000"), b"").await.ok();
        // This default depends on who asks.
        let help = help.replace(default_folder().to_str().unwrap(), "<the user's data folder>");
        pending.extend(subcommands(&help).map(|subcommand| format!("{command} {subcommand}")));
        commands[command] = interface(&help);
    }
    commands
}

fn subcommands(help: &str) -> impl Iterator<Item = &str> {
    let section = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    section.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help")
}

/// Help is printed so wide that each flag has one line.
fn interface(help: &str) -> Value {
    let mut flags = json!({});
    let mut positional = json!({});
    for line in help.lines().filter_map(|line| line.strip_prefix("  ")).map(str::trim) {
        let (syntax, about) = line.split_once("  ").unwrap_or((line, ""));
        if line.starts_with('-') {
            for name in syntax.split([' ', ',']).filter(|word| word.starts_with('-')) {
                flags[name] = argument(syntax, about);
            }
        } else if line.starts_with(['<', '[']) {
            let place = positional.as_object().unwrap().len().to_string();
            positional[place] = argument(syntax, about);
        }
    }
    let usage = help.lines().find(|line| line.starts_with("Usage:")).unwrap();
    let required = usage.split(' ').filter(|word| word.starts_with('<')).count();
    json!({ "flags": flags, "positional": positional, "required_values": required })
}

fn argument(syntax: &str, about: &str) -> Value {
    // Prose may describe a default too. The real one follows the variable.
    let notes = about.find("[env: ").map_or(about, |start| &about[start..]);
    let note = |label: &str| Some(notes.split_once(&format!("[{label}: "))?.1.split_once(']')?.0);
    let mut argument = json!({ "takes_value": syntax.contains(['<', '[']), "default": note("default") });
    if let Some(variable) = note("env") {
        argument["variable"] = variable.into();
    }
    if let Some(choices) = note("possible values") {
        argument["choices"] = choices.split(", ").map(|choice| (choice, true)).collect();
    }
    argument
}

mod tests {
    use super::super::compare::losses;
    use super::*;

    const HELP: &str = "Checks the view

Usage: refold verify [OPTIONS]

Options:
      --target <TARGET>  What to check [env: REFOLD_TARGET] [default: view] [possible values: view, ledger]
      --on <DAY>         The day [default: today] [env: REFOLD_ON]
  -h, --help             Print help
";

    fn losses_after(old: &str, new: &str) -> Vec<String> {
        assert!(HELP.contains(old));
        losses(&interface(HELP), &interface(&HELP.replace(old, new)))
    }

    #[test]
    fn new_flags_and_choices_and_other_prose_pass() {
        for (old, new) in
            [("Options:", "Options:\n      --new  A switch"), ("ledger]", "ledger, both]"), ("today", "now")]
        {
            assert_eq!(losses_after(old, new), [""; 0]);
        }
    }

    #[test]
    fn each_change_that_breaks_a_script_fails() {
        for (old, new, place) in [
            ("--on ", "--at ", "/flags/--on is gone"),
            ("-h, ", "    ", "/flags/-h is gone"),
            ("REFOLD_ON", "REFOLD_DAY", "/flags/--on/variable"),
            ("default: view", "default: ledger", "/flags/--target/default"),
            ("view, ledger", "view", "/flags/--target/choices/ledger"),
            ("--on <DAY>", "--on", "/flags/--on/takes_value"),
            ("[OPTIONS]", "[OPTIONS] --on <DAY>", "/required_values"),
        ] {
            let losses = losses_after(old, new);
            assert!(losses.len() == 1 && losses[0].starts_with(place), "{losses:?}");
        }
    }
}
