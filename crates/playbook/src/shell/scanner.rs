//! Reads as much shell syntax as it takes to find the commands.

use std::mem::take;

use super::{Command, Pipeline, Script, Word};
use crate::jinja::{Piece, mask};

const MAX_NESTING: usize = 16;
const KEYWORDS: &str = "if then elif else fi while until for select do done case esac function { }";

#[derive(Clone, Copy)]
enum Unit<'a> {
    Char(char),
    Jinja { source: &'a str, is_control: bool },
}

fn units(text: &str, has_jinja: bool) -> Vec<Unit<'_>> {
    let pieces = match has_jinja {
        true => mask(text),
        false => vec![Piece::Text(text)],
    };
    let mut units = Vec::with_capacity(text.len());
    for piece in pieces {
        match piece {
            Piece::Text(text) => units.extend(text.chars().map(Unit::Char)),
            Piece::Expression(source) | Piece::Control(source) => {
                units.push(Unit::Jinja { source, is_control: matches!(piece, Piece::Control(_)) })
            }
        }
    }
    units
}

pub fn script(text: &str, has_jinja: bool) -> Script {
    let units = units(text, has_jinja);
    let mut scanner = Scanner::new(&units, true);
    scanner.script.pipelines = scanner.pipelines(None);
    scanner.script
}

pub fn words(text: &str, has_jinja: bool) -> Vec<Word> {
    let units = units(text, has_jinja);
    let mut scanner = Scanner::new(&units, false);
    let mut words = Vec::new();
    while scanner.skip_blanks() {
        words.push(scanner.word());
    }
    words
}

struct Scanner<'a> {
    rest: &'a [Unit<'a>],
    /// Without a shell, only quotes and blanks are special.
    is_shell: bool,
    in_backticks: bool,
    nesting: usize,
    /// End marks of the here-documents that start on this line.
    here_documents: Vec<String>,
    script: Script,
}

impl<'a> Scanner<'a> {
    fn new(rest: &'a [Unit<'a>], is_shell: bool) -> Self {
        Self {
            rest,
            is_shell,
            in_backticks: false,
            nesting: 0,
            here_documents: Vec::new(),
            script: Script::default(),
        }
    }

    fn peek(&self, ahead: usize) -> Option<char> {
        match self.rest.get(ahead)? {
            Unit::Char(c) => Some(*c),
            Unit::Jinja { .. } => None,
        }
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = text.chars().enumerate().all(|(i, c)| self.peek(i) == Some(c));
        if found {
            self.rest = &self.rest[text.len()..];
        }
        found
    }

    /// Moves one unit into `word`.
    fn shift(&mut self, word: &mut Word) {
        match self.rest.split_off_first() {
            Some(Unit::Char(c)) => word.text.push(*c),
            Some(Unit::Jinja { source, is_control }) => {
                word.text.push_str(source);
                word.is_dynamic = true;
                word.has_control |= is_control;
                self.script.has_control_flow |= is_control;
            }
            None => {}
        }
    }

    /// Moves everything before `end` into `word`.
    fn shift_until(&mut self, end: char, word: &mut Word) {
        while !self.rest.is_empty() && self.peek(0) != Some(end) {
            self.shift(word);
        }
    }

    /// Whether anything is left.
    fn skip_blanks(&mut self) -> bool {
        let blanks = [" ", "\t", "\r", "\\\n"];
        while blanks.iter().any(|blank| self.eat(blank)) || (!self.is_shell && self.eat("\n")) {}
        !self.rest.is_empty()
    }

    fn pipelines(&mut self, close: Option<&str>) -> Vec<Pipeline> {
        let mut pipelines = Vec::new();
        let (mut pipeline, mut command) = (Pipeline::default(), Command::default());
        let mut groups = 0_usize;
        while self.skip_blanks() && !(groups == 0 && close.is_some_and(|close| self.eat(close))) {
            if self.peek(0) == Some('#') {
                self.shift_until('\n', &mut Word::default());
                continue;
            }
            if self.redirection(&mut command) {
                continue;
            }
            let operators = ["||", "&&", "|&", "|", ";", "&", "\n", "(", ")"];
            let Some(operator) = operators.into_iter().find(|operator| self.eat(operator)) else {
                self.add_word(&mut command, &mut pipeline);
                continue;
            };
            match operator {
                "\n" => self.skip_here_documents(),
                "(" => groups += 1,
                ")" => groups = groups.saturating_sub(1),
                "|&" => command.merges_errors = true,
                _ => {}
            }
            self.script.has_control_flow |= matches!(operator, "(" | ")" | "&");
            // A line may end in an operator and go on below.
            if command.words.is_empty() {
                continue;
            }
            pipeline.commands.push(take(&mut command));
            if !matches!(operator, "|" | "|&") {
                pipelines.push(take(&mut pipeline));
                pipeline.is_fallback = operator == "||";
            }
        }
        pipeline.commands.extend((!command.words.is_empty()).then_some(command));
        pipelines.extend((!pipeline.commands.is_empty()).then_some(pipeline));
        pipelines
    }

    fn add_word(&mut self, command: &mut Command, pipeline: &mut Pipeline) {
        let before = self.rest.len();
        let word = self.word();
        if self.rest.len() == before {
            // A backtick that closes nothing here.
            self.give_up();
        } else if !command.words.is_empty() {
            command.words.push(word);
        } else if word.text == "!" {
            pipeline.is_negated = true;
        } else if let Some(keyword) = KEYWORDS.split(' ').find(|known| *known == word.text) {
            pipeline.keyword = Some(keyword);
            self.script.has_control_flow = true;
        } else {
            command.words.push(word);
        }
    }

    fn give_up(&mut self) {
        self.script.has_control_flow = true;
        self.rest = &[];
    }

    fn redirection(&mut self, command: &mut Command) -> bool {
        if matches!(self.peek(0), Some('<' | '>')) && self.peek(1) == Some('(') {
            return false;
        }
        let operators = "<<< <<- << <& < 2>& 2>> 2> 1>& 1>> 1> &>> &> >& >> >| >";
        let Some(operator) = operators.split(' ').find(|operator| self.eat(operator)) else {
            return false;
        };
        self.skip_blanks();
        let target = self.word().text;
        match operator {
            "<<" | "<<-" => self.here_documents.push(target),
            "2>&" => command.merges_errors = target == "1",
            _ if operator.starts_with(['<', '2']) => {}
            _ => command.output_file = Some(target),
        }
        true
    }

    fn skip_here_documents(&mut self) {
        for end in take(&mut self.here_documents) {
            let had_control_flow = self.script.has_control_flow;
            loop {
                let mut line = Word::default();
                self.shift_until('\n', &mut line);
                if !self.eat("\n") || line.text.trim() == end {
                    break;
                }
            }
            self.script.has_control_flow = had_control_flow;
        }
    }

    fn word(&mut self) -> Word {
        let mut word = Word::default();
        let mut in_quotes = false;
        while !self.rest.is_empty() {
            match self.peek(0) {
                _ if self.eat("\\\n") => {}
                _ if self.eat("\"") => in_quotes = !in_quotes,
                Some('\\') => {
                    if !in_quotes || matches!(self.peek(1), Some('"' | '\\' | '$' | '`')) {
                        self.eat("\\");
                    }
                    self.shift(&mut word);
                }
                Some('`') if self.in_backticks => break,
                _ if self.is_shell && self.substitution(in_quotes, &mut word) => {}
                Some('$') => {
                    word.is_dynamic = true;
                    self.shift(&mut word);
                }
                _ if in_quotes => self.shift(&mut word),
                _ if self.eat("'") => {
                    self.shift_until('\'', &mut word);
                    self.eat("'");
                }
                Some(' ' | '\t' | '\r' | '\n') => break,
                // An array holds words, not a command.
                Some('(') if self.is_shell && word.text.ends_with('=') => {
                    self.shift_until(')', &mut word);
                    self.shift(&mut word);
                }
                Some('|' | '&' | ';' | '<' | '>' | '(' | ')') if self.is_shell => break,
                _ => self.shift(&mut word),
            }
        }
        word
    }

    fn substitution(&mut self, in_quotes: bool, word: &mut Word) -> bool {
        let close = if self.eat("$(") || (!in_quotes && (self.eat("<(") || self.eat(">("))) {
            ")"
        } else if self.eat("`") {
            "`"
        } else {
            return false;
        };
        if self.nesting == MAX_NESTING {
            self.give_up();
        }
        let was_in_backticks = std::mem::replace(&mut self.in_backticks, close == "`");
        self.nesting += 1;
        let inner = self.pipelines(Some(close));
        self.nesting -= 1;
        self.in_backticks = was_in_backticks;
        self.script.substituted.extend(inner);
        word.text.push_str("$(...)");
        word.is_dynamic = true;
        true
    }
}
