//! What an awk program makes of no input, or of one line. Its expressions are evaluated as Jinja.

use super::filter::Exit;
use crate::{
    jinja::{Expr, Value, is_word_char},
    shell::Command,
};

pub fn run(awk: &Command, input: Option<&str>) -> Exit {
    let mut arguments = awk.arguments();
    let mut settings = Vec::new();
    let program = loop {
        match arguments.next() {
            Some("-f") | None => return (None, None),
            Some(flag @ ("-F" | "-v")) => settings.extend([flag].into_iter().chain(arguments.next())),
            Some(flag) if flag.starts_with('-') => settings.push(flag),
            Some(template) if template.starts_with("{{") => return (None, None),
            Some(program) => break program,
        }
    };
    let end = program.rsplit_once("END").and_then(|(_, rest)| enclosed(rest, '{', '}'));
    let known = match (input, end) {
        _ if program.contains("BEGIN") && !only_sets_zeros(program) => None,
        (Some(""), _) => Awk { line: None, settings }.execute(end.unwrap_or_default().0),
        (Some(line), None) => Awk { line: Some(line), settings }.apply(program),
        _ => None,
    };
    known.unwrap_or(((!program.contains("exit")).then_some(0), None))
}

/// Whether the `BEGIN` block leaves all as it would be without it.
fn only_sets_zeros(program: &str) -> bool {
    let block = program.split_once("BEGIN").and_then(|(_, rest)| enclosed(rest, '{', '}'));
    block.is_some_and(|(block, _)| block.replace(' ', "").split_terminator(';').all(|s| s.ends_with("=0")))
}

/// What stands between the brackets that `text` starts with, and what follows them.
fn enclosed(text: &str, open: char, close: char) -> Option<(&str, &str)> {
    let text = text.trim_start().strip_prefix(open)?;
    let mut depth = 1;
    let end = text.find(|c| {
        depth += i32::from(c == open) - i32::from(c == close);
        depth == 0
    })?;
    Some((&text[..end], &text[end + 1..]))
}

/// The first statement or block, and the rest.
fn statement(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (first, rest) = enclosed(text, '{', '}').or(text.split_once([';', '\n'])).unwrap_or((text, ""));
    (first.trim(), rest.trim_start_matches([' ', ';', '\n']))
}

struct Awk<'a> {
    /// `None` at the end of no input, when no rule has set a variable.
    line: Option<&'a str>,
    settings: Vec<&'a str>,
}

impl Awk<'_> {
    /// A program of one rule: `CONDITION { print $N }` or `CONDITION { exit N }`.
    fn apply(&self, rule: &str) -> Option<Exit> {
        let (condition, action) = rule.split_at(rule.find('{').unwrap_or(rule.len()));
        let (action, more) = statement(action);
        let applies = condition.trim().is_empty() || self.value(condition).truth().ok()??;
        match action {
            _ if !more.is_empty() => None,
            _ if !applies => Some((Some(0), Some(String::new()))),
            "" | "print" => Some((Some(0), self.line.map(str::to_owned))),
            action => self.execute(action),
        }
    }

    fn execute(&self, statements: &str) -> Option<Exit> {
        let mut stdout = Some(String::new());
        let mut pending = vec![statements];
        while let Some(statements) = pending.pop().map(str::trim) {
            let (keyword, after) =
                statements.split_at(statements.find(|c| !is_word_char(c)).unwrap_or(statements.len()));
            let (operand, rest) = statement(after);
            match keyword {
                _ if statements.is_empty() => {}
                "if" => {
                    let (condition, after) = enclosed(after, '(', ')')?;
                    let (then, after) = statement(after);
                    let (otherwise, after) = after.strip_prefix("else").map_or(("", after), statement);
                    pending
                        .extend([after, if self.value(condition).truth().ok()?? { then } else { otherwise }]);
                }
                "exit" if operand.is_empty() => break,
                "exit" => return Some((Some(self.printed(operand)?.parse().ok()?), stdout)),
                "print" | "printf" => {
                    // A variable that was never set is 0 in a sum, and nothing by itself.
                    let is_unset =
                        operand.starts_with(char::is_lowercase) && operand.chars().all(is_word_char);
                    let is_only_line = keyword == "print" && stdout.as_deref() == Some("");
                    stdout = self.printed(operand).filter(|_| is_only_line && !is_unset);
                    pending.push(rest);
                }
                _ => return None,
            }
        }
        Some((Some(0), stdout))
    }

    fn printed(&self, expression: &str) -> Option<String> {
        match self.value(expression) {
            Value::Bool(truth) => Some(u8::from(truth).to_string()),
            Value::Number(number) => Some(number.to_string()),
            Value::Text(text) => Some(text).filter(|text| !text.is_empty()),
            _ => None,
        }
    }

    fn value(&self, expression: &str) -> Value {
        let expression = enclosed(expression, '(', ')')
            .filter(|(_, rest)| rest.is_empty())
            .map_or(expression, |(inner, _)| inner);
        let choice =
            expression.split_once('?').and_then(|(condition, rest)| Some((condition, rest.split_once(':')?)));
        let jinja = match choice {
            Some((condition, (then, otherwise))) => {
                self.as_jinja(&format!("({then}) if ({condition}) else ({otherwise})"))
            }
            None => self.as_jinja(expression),
        };
        jinja
            .and_then(|jinja| Expr::parse(&jinja).evaluate("", &Value::Unknown).ok())
            .unwrap_or(Value::Unknown)
    }

    fn as_jinja(&self, mut rest: &str) -> Option<String> {
        let mut jinja = String::new();
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '"' | '/' => rest[1..].find(first)? + 2,
                '$' => rest[1..].find(|c| !is_word_char(c)).map_or(rest.len(), |at| at + 1),
                _ if is_word_char(first) => rest.find(|c| !is_word_char(c)).unwrap_or(rest.len()),
                _ if ["&&", "||", "!=", "!~"].iter().any(|pair| rest.starts_with(pair)) => 2,
                _ => first.len_utf8(),
            };
            let token;
            (token, rest) = rest.split_at(length);
            jinja += &match token {
                "&&" => " and ".to_owned(),
                "||" => " or ".to_owned(),
                "!" => " not ".to_owned(),
                "~" => " is ".to_owned(),
                "!~" => " is not ".to_owned(),
                "{" => return None,
                "if" | "else" => token.to_owned(),
                "NR" => u8::from(self.line.is_some()).to_string(),
                _ if first == '$' => match self.field(token[1..].parse().ok()?)? {
                    number if number.parse::<u32>().is_ok() => number.to_owned(),
                    text => format!("'{text}'"),
                },
                _ if first == '/' => {
                    let has_subject = ["is", "is not"].iter().any(|test| jinja.trim_end().ends_with(test));
                    let subject = if has_subject { String::new() } else { format!("'{}' is ", self.line?) };
                    format!("{subject}search('{}')", token[1..length - 1].replace("\\/", "/"))
                }
                _ if first.is_alphabetic() || first == '_' => {
                    // Compared with text, an unset variable is not 0.
                    let is_given = self.settings.iter().any(|setting| setting.contains(&format!("{token}=")));
                    (self.line.is_none() && !is_given && !rest.contains(['"', '[']))
                        .then(|| "0".to_owned())?
                }
                _ => token.to_owned(),
            };
        }
        Some(jinja)
    }

    fn field(&self, number: usize) -> Option<&str> {
        let line = self.line.filter(|_| !self.settings.iter().any(|setting| setting.starts_with("-F")))?;
        Some(number.checked_sub(1).map_or(line, |index| line.split(' ').nth(index).unwrap_or_default()))
    }
}
