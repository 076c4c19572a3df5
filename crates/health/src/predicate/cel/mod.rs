//! CEL over an object's top-level keys, as Flux has it, at a bounded cost.

mod library;
mod meter;
mod reads;
mod syntax;
#[cfg(test)]
mod tests;
mod time;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Once;
use std::time::{Duration, Instant};

use cel::common::types::CelBool;
use cel::{Context, ExecutionError, IdedExpr};
use serde_json::Value;

use self::meter::Stop;
pub use self::meter::{EmptyLists, MOST_STEPS, stop_at};
pub use self::reads::Missing;
use self::reads::Reads;
use crate::object::Object;
use crate::predicate::shown::Shown;

#[derive(Clone, Debug)]
pub struct Expression(Rc<Compiled>);

#[derive(Debug)]
struct Compiled {
    text: String,
    metered: IdedExpr,
    reads: Reads,
    /// On all objects so far.
    time_spent: Cell<Duration>,
}

#[derive(Debug, PartialEq)]
pub enum Evaluation {
    True,
    /// True only because a list has no item to test.
    VacuouslyTrue,
    False,
    Missing(Missing),
    /// A clause that quotes nothing of a Secret.
    Error(String),
    TooCostly,
    /// It has used up its share of the run's time.
    OutOfTime,
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, String> {
        let tree = without_panic(|| syntax::parse(text)).ok_or("it cannot be parsed")??;
        let reads = Reads::of(&tree);
        Ok(Self(Rc::new(Compiled {
            text: text.to_owned(),
            metered: meter::metered(tree),
            reads,
            time_spent: Cell::default(),
        })))
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// `empty_lists` says which macros make it [`Evaluation::VacuouslyTrue`].
    pub fn evaluate(&self, object: &Value, empty_lists: EmptyLists) -> Evaluation {
        if meter::is_over_share(self.0.time_spent.get()) {
            return Evaluation::OutOfTime;
        }
        let began = Instant::now();
        let outcome = self.outcome(object, empty_lists);
        self.0.time_spent.update(|spent| spent + began.elapsed());
        outcome
    }

    fn outcome(&self, object: &Value, empty_lists: EmptyLists) -> Evaluation {
        let mut context = library::context();
        for (name, value) in self.0.reads.variables().filter_map(|name| Some((name, object.get(name)?))) {
            context.add_variable_as_val(name, library::from_json(value));
        }
        match self.run(&context, object, EmptyLists::Allowed) {
            (Evaluation::True, true) if self.run(&context, object, empty_lists).0 != Evaluation::True => {
                Evaluation::VacuouslyTrue
            }
            (outcome, _) => outcome,
        }
    }

    /// The fields that it names, with their values unless the object is a Secret.
    pub fn evidence(&self, object: &Value) -> String {
        self.0.reads.describe(Object(object))
    }

    /// The outcome, and whether a macro met an empty list on the way.
    fn run(&self, context: &Context, object: &Value, empty_lists: EmptyLists) -> (Evaluation, bool) {
        let (outcome, usage) = meter::measure(empty_lists, || {
            without_panic(|| match cel::Value::resolve_val(&self.0.metered, context) {
                Ok(value) => match value.downcast_ref::<CelBool>().map(CelBool::inner) {
                    Some(true) => Evaluation::True,
                    Some(false) => Evaluation::False,
                    None => Evaluation::Error(format!("its type is {}, not bool", value.get_type().name())),
                },
                Err(error) => self.explain(&error, object),
            })
        });
        let outcome = match usage.stop {
            Some(Stop::Steps) => Evaluation::TooCostly,
            Some(Stop::Deadline) => Evaluation::OutOfTime,
            None => outcome.unwrap_or_else(|| Evaluation::Error("the CEL interpreter broke down".to_owned())),
        };
        (outcome, usage.met_empty_list)
    }

    fn explain(&self, error: &ExecutionError, object: &Value) -> Evaluation {
        if let Some(missing) = self.0.reads.missing(error, object) {
            return Evaluation::Missing(missing);
        }
        let may_quote = !Object(object).is("", "Secret");
        match error {
            ExecutionError::NoSuchKey(key) if may_quote => Evaluation::Missing(Missing {
                field: format!("the key {:?}", Shown::of(object).text(key, 100)),
                near: None,
            }),
            // This one names only types.
            ExecutionError::NoSuchOverload(_) => Evaluation::Error(error.to_string()),
            _ if may_quote => Evaluation::Error(Shown::of(object).text(&error.to_string(), 200)),
            _ => Evaluation::Error("the error is not shown, since it may quote the Secret".to_owned()),
        }
    }
}

/// Catches a panic of the crate, and keeps it from the hook, which would fail the whole run.
fn without_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });
    static WRAP_HOOK: Once = Once::new();
    WRAP_HOOK.call_once(|| {
        let hook = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_INSIDE.get() {
                hook(panic);
            }
        }));
    });
    IS_INSIDE.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_INSIDE.set(false);
    result.ok()
}
