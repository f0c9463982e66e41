//! Profiles: the flags of `refold import` as a TOML file, each under its own name.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};
use toml::{Table, Value};

/// Flags that belong to one run, or are secret.
const NEVER_SAVED: [&str; 8] =
    ["profile", "save-profile", "preview", "dry-run", "json", "changeset", "override", "token"];

/// The flags on the command line, with those of its profile.
#[derive(Default)]
pub struct GivenFlags(Vec<(String, Value)>);

impl GivenFlags {
    /// Both are those of `refold` itself.
    pub fn of(definition: &Command, matches: &ArgMatches) -> Self {
        let Some((import, matches)) = definition.find_subcommand("import").zip(matches.subcommand_matches("import"))
        else {
            return Self::default();
        };
        let is_given = |arg: &&Arg| matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
        let flag = |arg: &Arg| {
            let mut values = raw_values(matches, arg.get_id().as_str()).into_iter().map(Value::from);
            let value = match arg.get_action() {
                ArgAction::SetTrue => Value::from(true),
                ArgAction::Append => Value::Array(values.collect()),
                _ => values.next()?,
            };
            Some((arg.get_long()?.to_owned(), value))
        };
        Self(import.get_arguments().filter(is_given).filter_map(flag).collect())
    }

    pub fn save(&self, path: &Path) -> anyhow::Result<()> {
        let saved: Table = self.0.iter().filter(|(flag, _)| !NEVER_SAVED.contains(&flag.as_str())).cloned().collect();
        let text = toml::to_string_pretty(&saved)?;
        std::fs::write(path, text).with_context(|| format!("cannot write the profile {}", path.display()))
    }

    /// This run again, with more flags, for a shell.
    pub fn command_line(&self, files: &[PathBuf], more: &[String]) -> Option<String> {
        let mut words = vec!["refold".to_owned(), "import".into()];
        words.extend(files.iter().map(|file| file.display().to_string()));
        for (flag, value) in self.0.iter().filter(|(flag, _)| flag != "token" && flag != "profile") {
            for value in each_value(value) {
                words.push(format!("--{flag}"));
                words.extend(value);
            }
        }
        words.extend_from_slice(more);
        let quoted: Option<Vec<_>> = words.iter().map(|word| quoted(word)).collect();
        Some(quoted?.join(" "))
    }
}

/// `item=SKU` needs no quotes where it is not the first word.
fn quoted(word: &str) -> Option<String> {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "=_-+./:".contains(c));
    if is_plain { Some(word.into()) } else { shlex::try_quote(word).ok().map(String::from) }
}

fn raw_values(matches: &ArgMatches, id: &str) -> Vec<String> {
    matches.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy().into_owned()).collect()
}

/// One for each time that the flag is given. A switch has no value.
fn each_value(value: &Value) -> Vec<Option<String>> {
    match value {
        Value::Boolean(true) => vec![None],
        Value::Boolean(false) => Vec::new(),
        Value::String(text) => vec![Some(text.clone())],
        Value::Datetime(date) => vec![Some(date.to_string())],
        Value::Array(values) => values.iter().flat_map(each_value).collect(),
        other => vec![Some(other.to_string())],
    }
}

/// The command line with the flags of its profile put in, so that clap checks them like any others.
pub fn with_profile(definition: &Command, mut arguments: Vec<OsString>) -> anyhow::Result<Vec<OsString>> {
    let Some(place) = arguments.iter().position(|argument| argument == "import") else { return Ok(arguments) };
    // Flags that need each other may stand one here and one there, so this first look passes over errors.
    let Ok(matches) = definition.clone().ignore_errors(true).try_get_matches_from(&arguments) else {
        return Ok(arguments);
    };
    let Some((import, matches)) = definition.find_subcommand("import").zip(matches.subcommand_matches("import")) else {
        return Ok(arguments);
    };
    if let Some(path) = matches.get_one::<PathBuf>("profile") {
        let flags = flags_of(path, import, matches).with_context(|| format!("the profile {}", path.display()))?;
        arguments.splice(place + 1..=place, flags.into_iter().map(OsString::from));
    }
    Ok(arguments)
}

/// Those that the command line and the variables leave open. Lists add up, but a field is given only once.
fn flags_of(path: &Path, import: &Command, given: &ArgMatches) -> anyhow::Result<Vec<String>> {
    let profile: Table = std::fs::read_to_string(path)?.parse()?;
    let field_of = |pair: &str| pair.split('=').next().map(str::to_lowercase);
    let given_fields: Vec<_> =
        ["column", "set"].iter().flat_map(|id| raw_values(given, id)).map(|pair| field_of(&pair)).collect();
    let mut flags = Vec::new();
    for (name, value) in &profile {
        let flag = name.replace('_', "-");
        let arg = import.get_arguments().find(|arg| arg.get_long() == Some(&flag) && flag != "profile");
        let Some(arg) = arg else { bail!("{name:?} is not a flag of refold import") };
        let is_given =
            given.value_source(arg.get_id().as_str()).is_some_and(|source| source != ValueSource::DefaultValue);
        if is_given && !matches!(arg.get_action(), ArgAction::Append) {
            continue;
        }
        for value in each_value(value) {
            match value {
                Some(pair) if ["column", "set"].contains(&&*flag) && given_fields.contains(&field_of(&pair)) => {}
                Some(value) => flags.push(format!("--{flag}={value}")),
                None => flags.push(format!("--{flag}")),
            }
        }
    }
    Ok(flags)
}
