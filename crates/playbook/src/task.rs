//! One task, with what it inherits from the blocks and the play around it.

use std::rc::Rc;

use serde_json::Value;

use super::{
    Action, Call, is_one_of,
    jinja::{Expr, Piece, is_templated, mask, variables},
    keywords::is_condition,
    shell::Script,
};
use text::yaml::{Node, Position};

/// Where a task stands.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The play and blocks around it, outermost first.
    pub parents: Rc<[Node]>,
    /// A `rescue` section handles its failure.
    pub is_rescued: bool,
    /// It is part of a `rescue` section.
    pub is_rescuer: bool,
    pub is_handler: bool,
}

#[derive(Debug)]
pub struct Task {
    /// Its place among the tasks of the file.
    pub index: usize,
    pub node: Node,
    pub scope: Scope,
    pub action: Option<Action>,
    /// Every kubectl in its script.
    pub calls: Vec<Call>,
}

impl Task {
    pub(super) fn new(index: usize, node: Node, scope: Scope) -> Task {
        let mut task = Task { index, node, scope, action: None, calls: Vec::new() };
        task.action = Action::read(&task);
        let commands = task.script().into_iter().flat_map(Script::commands);
        task.calls = commands.filter_map(Call::recognise).collect();
        task
    }

    pub fn name(&self) -> Option<&str> {
        self.node.get("name")?.text()
    }

    pub fn module(&self) -> &str {
        self.action.as_ref().map_or("", |action| &action.module)
    }

    pub fn is_include(&self) -> bool {
        is_one_of(self.module(), "include include_tasks import_tasks include_role import_role")
    }

    pub fn is_info(&self) -> bool {
        is_one_of(self.module(), "k8s_info k8s_facts")
    }

    pub fn option(&self, name: &str) -> Option<&Value> {
        self.action.as_ref()?.options.get(name).filter(|value| !value.is_null())
    }

    pub fn option_text(&self, name: &str) -> Option<&str> {
        self.option(name)?.as_str()
    }

    /// Whether a boolean option is on; `None` if a template decides.
    pub fn switch(&self, name: &str) -> Option<bool> {
        self.option(name).map_or(Some(false), as_bool)
    }

    pub fn script(&self) -> Option<&Script> {
        self.action.as_ref()?.script.as_ref()
    }

    /// A keyword of the task itself, unless it is null.
    pub fn keyword(&self, key: &str) -> Option<&Node> {
        self.node.get(key).filter(|value| !value.is_null())
    }

    /// Every value of a keyword, from the task outwards.
    pub fn inherited(&self, key: &str) -> impl DoubleEndedIterator<Item = &Node> {
        let nodes = std::iter::once(&self.node).chain(self.scope.parents.iter().rev());
        nodes.filter_map(move |node| node.get(key))
    }

    pub fn variable(&self, name: &str) -> Option<&Node> {
        self.inherited("vars").find_map(|vars| vars.get(name))
    }

    /// Where a keyword stands, or else the module.
    pub fn position_of(&self, key: &str) -> Position {
        let keyword = self.node.entry(key).map(|entry| entry.start);
        self.own_position(keyword).unwrap_or_else(|| self.module_position())
    }

    pub fn module_position(&self) -> Position {
        let module = self.action.as_ref().map(|action| action.start);
        self.own_position(module).unwrap_or(self.node.start)
    }

    /// A key that came by an alias stands further up, in another task.
    fn own_position(&self, position: Option<Position>) -> Option<Position> {
        position.filter(|position| *position >= self.node.start)
    }

    pub fn register(&self) -> Option<&str> {
        self.keyword("register")?.text().filter(|name| !is_templated(name))
    }

    /// The conditions under a keyword such as `until`, all of which must hold.
    pub fn conditions(&self, key: &str) -> Vec<Expr> {
        let parse = |value: &Node| parse_conditions(&value.to_json());
        match key {
            "when" => self.inherited(key).rev().flat_map(parse).collect(),
            "that" => self.option(key).map(parse_conditions).unwrap_or_default(),
            _ => self.keyword(key).map(parse).unwrap_or_default(),
        }
    }

    pub fn is_retried(&self) -> bool {
        match self.keyword("retries") {
            Some(retries) => retries.text() != Some("0"),
            None => self.keyword("until").is_some(),
        }
    }

    /// `failed_when: false`.
    pub fn never_fails(&self) -> bool {
        let conditions = self.conditions("failed_when");
        Expr::all_hold(&conditions, "", &super::jinja::Value::Unknown) == Ok(Some(false))
    }

    /// Whether an inherited boolean keyword is on, or a template decides.
    pub fn may_be_on(&self, key: &str) -> bool {
        self.inherited(key).next().is_some_and(|value| as_bool(&value.to_json()) != Some(false))
    }

    /// Whether its failure is sure to stop the play.
    pub fn is_gate(&self) -> bool {
        let is_detached = self.keyword("poll").and_then(Node::text) == Some("0");
        !(self.may_be_on("ignore_errors") || is_detached || self.never_fails() || self.scope.is_rescued)
    }

    /// The source of all Jinja that runs with the task, inherited conditions included.
    pub fn jinja(&self) -> Vec<&str> {
        self.jinja_without("")
    }

    /// The Jinja that is evaluated before the module runs.
    pub fn jinja_on_entry(&self) -> Vec<&str> {
        self.jinja_without("until failed_when changed_when")
    }

    fn jinja_without(&self, keywords: &str) -> Vec<&str> {
        let mut sources = Vec::new();
        for entry in self.node.entries().unwrap_or_default() {
            if !is_one_of(&entry.key, keywords) {
                collect_jinja(&entry.value, is_condition(&entry.key), &mut sources);
            }
        }
        for when in self.scope.parents.iter().filter_map(|parent| parent.get("when")) {
            collect_jinja(when, true, &mut sources);
        }
        // These may have been written as `key=value`.
        sources.extend(["var", "that"].into_iter().filter_map(|key| self.option_text(key)));
        sources
    }

    pub(super) fn reads_on_entry(&self, variable: &str) -> bool {
        self.jinja_on_entry().into_iter().flat_map(variables).any(|word| word == variable)
    }
}

pub(super) fn collect_jinja<'a>(node: &'a Node, is_bare: bool, sources: &mut Vec<&'a str>) {
    match node.text() {
        Some(text) if is_bare => sources.push(text),
        Some(text) if is_templated(text) => {
            sources.extend(mask(text).into_iter().filter_map(|piece| match piece {
                Piece::Text(_) => None,
                Piece::Expression(source) | Piece::Control(source) => Some(source),
            }));
        }
        _ => {}
    }
    for item in node.items().unwrap_or_default() {
        collect_jinja(item, is_bare, sources);
    }
    for entry in node.entries().unwrap_or_default() {
        collect_jinja(&entry.value, is_condition(&entry.key), sources);
    }
}

fn parse_conditions(value: &Value) -> Vec<Expr> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(parse_conditions).collect(),
        Value::String(text) => vec![Expr::parse(text)],
        other => vec![Expr::parse(&other.to_string())],
    }
}

pub(super) fn as_bool(value: &Value) -> Option<bool> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
    match text.as_str() {
        "true" | "yes" | "on" | "y" | "t" | "1" | "1.0" => Some(true),
        "false" | "no" | "off" | "n" | "f" | "0" | "0.0" | "null" => Some(false),
        _ => None,
    }
}
