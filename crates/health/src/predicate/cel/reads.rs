//! The fields that an expression names, so that a message can show them or say which is missing.

use std::fmt::Write;

use cel::common::ast::{ComprehensionExpr, Expr, LiteralValue, operators};
use cel::{ExecutionError, IdedExpr};
use serde_json::Value;

use super::syntax::children;
use crate::object::{Object, QUOTE, items};
use crate::predicate::shown::Shown;
use text::{nearest, some_of};

const MOST_SHOWN: usize = 8;
const TYPE_NAMES: [&str; 9] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "uint"];
const SECRET_KEYS: [&str; 7] = ["apiVersion", "data", "immutable", "kind", "metadata", "stringData", "type"];

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Key(String),
    Index(usize),
    /// The variable of a macro.
    Each,
}

type Path = Vec<Step>;
/// The variables of the enclosing macros, with what each stands for if that is known.
type Locals = Vec<(String, Option<Path>)>;

#[derive(Debug, Default)]
pub struct Reads {
    paths: Vec<Path>,
    /// Those that only `has()` and `.?` ask for may be absent without harm.
    optional_paths: Vec<Path>,
    literals: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct Missing {
    pub field: String,
    /// A key beside it that it may be a misspelling of.
    pub near: Option<String>,
}

impl Reads {
    pub fn of(tree: &IdedExpr) -> Self {
        let mut reads = Self::default();
        reads.collect(&mut tree.clone(), &mut Locals::new(), false);
        reads
    }

    /// `is_operand` is set within a longer path, which has been noted already.
    fn collect(&mut self, node: &mut IdedExpr, locals: &mut Locals, is_operand: bool) {
        let found = path(node, locals);
        let is_optional = match &node.expr {
            Expr::Select(select) => select.test,
            Expr::Call(call) => call.func_name != operators::INDEX,
            _ => false,
        };
        let paths = if is_optional { &mut self.optional_paths } else { &mut self.paths };
        paths.extend(found.clone().filter(|path| !is_operand && !paths.contains(path)));
        let outer = locals.len();
        let mut bound = Vec::new();
        match &node.expr {
            Expr::Literal(LiteralValue::String(text)) => self.literals.push(text.inner().to_owned()),
            Expr::Comprehension(fold) => {
                let item = path(&fold.iter_range, locals).map(|range| then(range, Step::Each));
                bound = vec![(fold.iter_var.clone(), item), (fold.accu_var.clone(), None)];
            }
            _ => {}
        }
        for (index, child) in children(node).into_iter().enumerate() {
            // A fold's range and first value stand outside its variables.
            if index == 2 {
                locals.append(&mut bound);
            }
            self.collect(child, locals, index == 0 && found.is_some());
        }
        locals.truncate(outer);
    }

    fn all(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().chain(self.optional_paths.iter().filter(|path| !self.paths.contains(path)))
    }

    /// The top-level keys that it needs, each once.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let roots = self.all().filter_map(|path| match &path[0] {
            Step::Key(name) => Some(name.as_str()),
            _ => None,
        });
        std::collections::BTreeSet::from_iter(roots).into_iter()
    }

    /// The field whose absence caused the error, if that is what happened.
    pub fn missing(&self, error: &ExecutionError, object: &Value) -> Option<Missing> {
        let mut prefixes = self.all().flat_map(|path| (0..path.len()).map(|last| path.split_at(last)));
        prefixes.find_map(|(before, rest)| {
            let step = &rest[0];
            let is_cause = |parent: &&Value| match (error, step, apply(step, parent).first()) {
                (ExecutionError::NoSuchKey(_), _, Some(_)) | (_, Step::Each, _) => false,
                (_, _, Some(found)) => found.is_null(),
                (
                    ExecutionError::NoSuchKey(key) | ExecutionError::UndeclaredReference(key),
                    Step::Key(own),
                    _,
                ) => **key == *own,
                (ExecutionError::IndexOutOfBounds(_), Step::Index(_), _) => true,
                _ => false,
            };
            let parent = select(before, object).into_iter().find(is_cause)?;
            let near = match (step, parent) {
                (Step::Key(key), Value::Object(fields)) if !fields.contains_key(key) => {
                    let is_like = |near: &&str| strsim::damerau_levenshtein(key, near) <= 2;
                    nearest(key, fields.keys().map(String::as_str)).filter(is_like)
                }
                _ => None,
            };
            // The whole path tells more than the top-level key that it lacks.
            let shown = if before.is_empty() && near.is_none() { rest } else { &rest[..1] };
            let field = name_in(Object(object), &[before, shown].concat());
            Some(Missing { field, near: near.map(str::to_owned) })
        })
    }

    pub fn describe(&self, object: Object) -> String {
        if object.is("", "Secret") {
            // Any field may repeat the data, as the last-applied annotation does.
            let fields = some_of(self.all().map(|path| name_in(object, path)), MOST_SHOWN);
            return format!("a Secret's values are not shown ({fields})");
        }
        // A condition that is asked for by its type says more, in fewer words, than its fields.
        let named =
            object.conditions().filter(|condition| self.literals.iter().any(|l| l == condition.name()));
        let reads_conditions = self.all().any(|path| name(path).starts_with("status.conditions"));
        let conditions = Vec::from_iter(named.filter(|_| reads_conditions).map(|found| found.describe()));
        let is_set = |path: &[Step]| !select(path, object.0).is_empty();
        let is_told = |path: &Path| {
            let field = name(path);
            let of_condition =
                field.strip_prefix("status.conditions").map(|rest| rest.trim_start_matches("[*]"));
            let by_condition =
                matches!(of_condition, Some("" | ".type" | ".status" | ".reason" | ".message"));
            let by_its_parts =
                self.all().any(|other| other != path && other.starts_with(path) && is_set(other));
            let by_empty_list =
                (0..path.len()).any(|last| path[last] == Step::Each && !is_set(&path[..=last]));
            (by_condition && !conditions.is_empty()) || by_its_parts || by_empty_list
        };
        let shown = Shown::of(object.0);
        let fields = self.all().filter(|path| !is_told(path)).map(|path| show(path, object.0, &shown));
        some_of(fields.chain(conditions.iter().map(|condition| shown.text(condition, QUOTE))), MOST_SHOWN)
    }
}

fn then(mut path: Path, step: Step) -> Path {
    path.push(step);
    path
}

/// The field that a node stands for.
fn path(node: &IdedExpr, locals: &Locals) -> Option<Path> {
    match &node.expr {
        Expr::Ident(name) => match locals.iter().rfind(|(local, _)| local == name) {
            Some((_, bound)) => bound.clone(),
            None if TYPE_NAMES.contains(&name.as_str()) => None,
            None => Some(vec![Step::Key(name.trim_start_matches('.').to_owned())]),
        },
        Expr::Select(select) => Some(then(path(&select.operand, locals)?, Step::Key(select.field.clone()))),
        Expr::Comprehension(fold) if is_filter(fold) => path(&fold.iter_range, locals),
        Expr::Call(call) => match (call.func_name.as_str(), &call.args[..]) {
            ("orValue" | "value", _) => path(call.target.as_ref()?, locals),
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [operand, index]) => {
                let step = match (&operand.expr, &index.expr) {
                    (Expr::Comprehension(_), _) => Step::Each,
                    (_, Expr::Literal(LiteralValue::String(key))) => Step::Key(key.inner().to_owned()),
                    (_, Expr::Literal(LiteralValue::Int(at))) => Step::Index((*at.inner()).try_into().ok()?),
                    _ => return None,
                };
                Some(then(path(operand, locals)?, step))
            }
            _ => None,
        },
        _ => None,
    }
}

/// `filter` expands to the step `test ? result + [item] : result`.
fn is_filter(fold: &ComprehensionExpr) -> bool {
    fn second(node: &IdedExpr) -> Option<&IdedExpr> {
        if let Expr::Call(call) = &node.expr { call.args.get(1) } else { None }
    }
    let Some(Expr::List(appended)) = second(&fold.loop_step).and_then(second).map(|node| &node.expr) else {
        return false;
    };
    matches!(&appended.elements[..], [IdedExpr { expr: Expr::Ident(item), .. }] if *item == fold.iter_var)
}

fn apply<'a>(step: &Step, value: &'a Value) -> &'a [Value] {
    let one = |found: Option<&'a Value>| found.map_or(&[][..], std::slice::from_ref);
    match step {
        Step::Key(key) => one(value.get(key)),
        Step::Index(index) => one(value.get(index)),
        Step::Each => items(value),
    }
}

fn select<'a>(path: &[Step], object: &'a Value) -> Vec<&'a Value> {
    path.iter()
        .fold(vec![object], |found, step| found.into_iter().flat_map(|value| apply(step, value)).collect())
}

fn name(path: &[Step]) -> String {
    let mut name = String::new();
    for step in path {
        let _ = match step {
            Step::Key(key) if key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                write!(name, ".{key}")
            }
            Step::Key(key) => write!(name, "[{key:?}]"),
            Step::Index(index) => write!(name, "[{index}]"),
            Step::Each => write!(name, "[*]"),
        };
    }
    name.trim_start_matches('.').to_owned()
}

/// A variable that no Secret has may be the value that it is compared with, less its quotes.
fn name_in(object: Object, path: &[Step]) -> String {
    match path {
        [Step::Key(root), ..] if object.is("", "Secret") && !SECRET_KEYS.contains(&root.as_str()) => {
            "an unknown variable (a string without quotes?)".to_owned()
        }
        _ => name(path),
    }
}

fn show(path: &[Step], object: &Value, shown: &Shown) -> String {
    let value = match &select(path, object)[..] {
        [] => "not set".to_owned(),
        [only] if !path.contains(&Step::Each) => shown.value(only),
        all => shown.list(all),
    };
    format!("{} is {value}", name(path))
}
