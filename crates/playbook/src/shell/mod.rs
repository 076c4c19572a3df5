//! Splits a command or a shell script into pipelines, commands and words, with Jinja masked.

mod scanner;

use super::jinja::is_word_char;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// Without shell quoting. Jinja and `$` expansions stay as written.
    pub text: String,
    /// Some part is only known at run time.
    pub is_dynamic: bool,
    /// Holds a Jinja statement, so it may become any number of words.
    pub has_control: bool,
}

impl Word {
    /// The part after the last slash, which is the same wherever a program is installed.
    pub fn basename(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_assignment(&self) -> bool {
        let name = self.text.split_once('=').map_or("", |(name, _)| name);
        !name.is_empty() && name.chars().all(is_word_char)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Command {
    pub words: Vec<Word>,
    /// The file that standard output goes to.
    pub output_file: Option<String>,
    /// `2>&1`.
    pub merges_errors: bool,
}

impl Command {
    /// The program and its arguments, without assignments and wrappers such as `sudo`.
    pub fn argv(&self) -> &[Word] {
        let mut words = self.words.as_slice();
        let mut wrapper = "";
        while let [first, rest @ ..] = words {
            words = match (wrapper, first.basename()) {
                _ if first.is_assignment() => rest,
                (_, name @ ("sudo" | "env" | "timeout" | "time" | "exec" | "nice" | "nohup")) => {
                    wrapper = name;
                    rest
                }
                ("", _) => break,
                (_, "-u" | "-g" | "-k") | ("timeout", "-s") | ("nice", "-n") => {
                    rest.get(1..).unwrap_or_default()
                }
                _ if first.text.starts_with('-') => rest,
                ("timeout", _) => {
                    wrapper = "";
                    rest
                }
                _ => break,
            };
        }
        words
    }

    pub fn program(&self) -> &str {
        self.argv().first().map_or("", Word::basename)
    }

    pub fn arguments(&self) -> impl Iterator<Item = &str> + Clone {
        self.argv().iter().skip(1).map(|word| word.text.as_str())
    }

    /// Whether a flag is given, alone, in a cluster such as `-vE`, or by its long name.
    pub fn has_flag(&self, short: char, long: &str) -> bool {
        self.arguments().any(|word| match word.strip_prefix("--") {
            Some(name) => name == long,
            None => word.starts_with('-') && word.contains(short),
        })
    }

    pub fn is_grep(&self) -> bool {
        matches!(self.program(), "grep" | "egrep" | "fgrep")
    }

    /// Prepares the shell and produces nothing.
    fn is_setup(&self) -> bool {
        let setup = ["", "set", "export", "source", ".", "cd", "unset", "sleep"];
        let substitutes = |word: &Word| word.text.contains("$(") || word.text.contains('`');
        setup.contains(&self.program()) && !self.words.iter().any(substitutes)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    pub commands: Vec<Command>,
    /// Starts with `!`.
    pub is_negated: bool,
    /// Follows `||`.
    pub is_fallback: bool,
    /// The keyword before it, such as `while`.
    pub keyword: Option<&'static str>,
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub pipelines: Vec<Pipeline>,
    /// Those inside `$(...)` and backticks.
    pub substituted: Vec<Pipeline>,
    /// Has loops, branches or groups, or could not be followed to its end.
    pub has_control_flow: bool,
    /// It is the argument of `bash -c` or its like.
    pub is_wrapped: bool,
    /// The shell was started with `-o pipefail`.
    starts_with_pipefail: bool,
}

impl Script {
    /// What the `shell` module runs.
    pub fn from_shell(text: &str, has_jinja: bool) -> Script {
        scanner::script(text, has_jinja).unwrapped()
    }

    /// What the `command` module runs: words, and no operators.
    pub fn from_words(words: Vec<Word>) -> Script {
        let commands = vec![Command { words, ..Command::default() }];
        let pipelines = vec![Pipeline { commands, ..Pipeline::default() }];
        let script = Script { pipelines, ..Script::default() };
        script.unwrapped()
    }

    /// The script inside `bash -c '...'`, if that is all there is.
    fn unwrapped(self) -> Script {
        if let [pipeline] = self.pipelines.as_slice()
            && let [command] = pipeline.commands.as_slice()
            && matches!(command.program(), "sh" | "bash" | "dash" | "zsh")
            && command.output_file.is_none()
            && !(pipeline.is_negated || self.has_control_flow)
            && command.has_flag('c', "command")
            && let [_, .., flag, inner] = command.argv()
            && (flag.text.starts_with('-') || flag.text == "pipefail")
        {
            return Script {
                is_wrapped: true,
                starts_with_pipefail: command.arguments().any(|word| word == "pipefail"),
                ..scanner::script(&inner.text, inner.is_dynamic)
            };
        }
        self
    }

    pub fn sets_pipefail(&self) -> bool {
        let sets = |command: &Command| {
            matches!(command.program(), "set" | "setopt" | "shopt")
                && command.arguments().any(|word| word == "pipefail")
                && !command.arguments().any(|word| word == "+o")
        };
        // A line that is all a template may be the project's `set -euo pipefail`.
        let may_set = |pipeline: &Pipeline| {
            matches!(&pipeline.commands[..], [Command { words, .. }]
                if matches!(&words[..], [only] if only.text.starts_with("{{")))
        };
        self.starts_with_pipefail || self.commands().any(sets) || self.pipelines.first().is_some_and(may_set)
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        let pipelines = self.pipelines.iter().chain(&self.substituted);
        pipelines.flat_map(|pipeline| &pipeline.commands)
    }

    /// The pipelines that do the work, unless control flow hides which of them run.
    pub fn steps(&self) -> Vec<&Pipeline> {
        let works = |pipeline: &&Pipeline| !pipeline.commands.iter().all(Command::is_setup);
        match self.has_control_flow {
            true => Vec::new(),
            false => self.pipelines.iter().filter(works).collect(),
        }
    }
}

/// Words as the `command` module splits them.
pub fn split(text: &str, has_jinja: bool) -> Vec<Word> {
    scanner::words(text, has_jinja)
}
