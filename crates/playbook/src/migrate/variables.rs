//! The values that a task's Jinja may have, as far as the project shows them.

use serde_json::Value;

use crate::{
    Task, is_one_of,
    jinja::{self, Expr, Piece, is_templated, mask, words},
    project::{Project, TaskFile},
};
use text::yaml::Node;

/// How many variables may lead from one to the next.
const MAX_DEPTH: usize = 6;

pub struct Variables<'a> {
    pub task: &'a Task,
    pub file: &'a TaskFile<'a>,
    pub project: &'a Project,
}

impl Variables<'_> {
    /// Null stands for a value that is not shown, and empty text also for `omit`.
    pub fn values(&self, value: &Value) -> Vec<Value> {
        self.fill(value, &[])
    }

    /// The values of each `{{ ... }}` in the text.
    pub fn values_in(&self, text: &str) -> Vec<Value> {
        let values = |piece| match piece {
            Piece::Expression(source) => self.values(&source.into()),
            _ => Vec::new(),
        };
        mask(text).into_iter().flat_map(values).collect()
    }

    /// `outer` are the variables that have led here.
    fn fill(&self, value: &Value, outer: &[&str]) -> Vec<Value> {
        let Some(text) = value.as_str().filter(|text| is_templated(text)) else {
            return vec![value.clone()];
        };
        let pieces = mask(text.trim());
        if let [Piece::Text(""), Piece::Expression(source), Piece::Text("")] = pieces[..] {
            let mut values = self.evaluate(&Expr::parse(source), outer);
            values.extend(words(source).any(|word| word == "omit").then(|| "".into()));
            return values;
        }
        // One text with all the alternatives in a row has every blank that any of them has.
        let joined = pieces.iter().map(|piece| match *piece {
            Piece::Text(text) | Piece::Control(text) => text.to_owned(),
            Piece::Expression(source) => {
                self.fill(&source.into(), outer).iter().map(|value| value.as_str().unwrap_or("x")).collect()
            }
        });
        vec![String::from_iter(joined).into()]
    }

    fn evaluate(&self, expr: &Expr, outer: &[&str]) -> Vec<Value> {
        let all = |exprs: &[Expr]| Vec::from_iter(exprs.iter().flat_map(|expr| self.evaluate(expr, outer)));
        match expr {
            Expr::Name(name) if name == "omit" => Vec::new(),
            Expr::Name(name) if outer.len() < MAX_DEPTH && !outer.contains(&name.as_str()) => {
                self.look_up(name, &[outer, &[name]].concat())
            }
            Expr::Index(base, key) => {
                let (bases, key) = (self.evaluate(base, outer), key.as_text().unwrap_or_default());
                bases.iter().flat_map(|base| self.fill(&base[key], outer)).collect()
            }
            Expr::Filter(input, name, others) if is_one_of(name, "default d combine lower trim list") => {
                [self.evaluate(input, outer), all(&others[..others.len().min(1)])].concat()
            }
            Expr::Filter(_, name, _) if name == "join" => vec!["several words".into()],
            Expr::If(parts) => all(&parts[1..]),
            Expr::Dict(items) if items.is_empty() => vec![Value::Object(Default::default())],
            Expr::Literal(jinja::Value::Number(number)) => vec![(*number).into()],
            _ => vec![expr.as_text().into()],
        }
    }

    fn look_up(&self, name: &str, outer: &[&str]) -> Vec<Value> {
        let fill_all = |all: &[Value]| Vec::from_iter(all.iter().flat_map(|value| self.fill(value, outer)));
        let loop_var = self.task.keyword("loop_control").and_then(|control| control.get("loop_var")?.text());
        let items = ["loop", "with_items", "with_list"].into_iter().find_map(|key| self.task.keyword(key));
        let given = match items.filter(|_| name == loop_var.unwrap_or("item")) {
            Some(items) => {
                let lists = self.fill(&items.to_json(), outer);
                lists.iter().flat_map(|list| list.as_array().cloned().unwrap_or(vec![Value::Null])).collect()
            }
            None => {
                let own = self.task.variable(name).map(Node::to_json);
                Vec::from_iter(own.into_iter().chain(self.project.values(name, self.file.path)))
            }
        };
        if given.is_empty() { vec![Value::Null] } else { fill_all(&given) }
    }
}
