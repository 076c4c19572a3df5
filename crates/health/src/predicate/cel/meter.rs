//! The bound on an expression's cost, for which the crate has no means.
//!
//! Each value passes through a function that charges for its size. Most operations take time and
//! memory in proportion to their operands, so they are paid for before they run.

use std::cell::{Cell, RefCell};
use std::mem;
use std::time::{Duration, Instant};

use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use cel::common::functions::Function;
use cel::common::types::{CelBytes, CelList, CelMap, CelOptional, CelString};
use cel::common::value::{CowVal, Val};
use cel::{ExecutionError, IdedExpr};

use super::syntax::children;

/// A step is one value, or this many bytes of a string.
const BYTES_IN_A_STEP: usize = 16;
pub const MOST_STEPS: usize = 1_000_000;
/// So an ordinary expression never reads the clock, and gives its answer after the deadline too.
const STEPS_BETWEEN_CLOCKS: usize = 1000;

const LEAST_SHARE: Duration = Duration::from_millis(500);

/// Their cost grows with the product of the target's length and an argument's.
const QUADRATIC: [&str; 5] = ["indexOf", "join", "lastIndexOf", "replace", "split"];
const ACCUMULATOR: &str = "@result";

const VALUE: &str = "@value";
const RANGE: &str = "@range";
const RANGE_IN_EXISTS: &str = "@exists";
const QUADRATIC_ARGUMENT: &str = "@argument";
const QUADRATIC_TARGET: &str = "@target";

pub const FUNCTIONS: [(&str, Function); 5] = [
    (VALUE, |args| pass(args, |_, size| charge(size))),
    (RANGE, |args| pass(args, |range, size| charge_range(range, size, EmptyLists::AllowedInExists))),
    (RANGE_IN_EXISTS, |args| pass(args, |range, size| charge_range(range, size, EmptyLists::Refused))),
    // The interpreter evaluates a call's arguments before its target.
    (QUADRATIC_ARGUMENT, |args| {
        pass(args, |_, size| {
            METER.with_borrow_mut(|meter| meter.largest_argument = meter.largest_argument.max(size));
            charge(size)
        })
    }),
    (QUADRATIC_TARGET, |args| {
        let argument = METER.with_borrow(|meter| meter.largest_argument.max(1));
        pass(args, |_, size| charge(size.saturating_mul(argument).saturating_mul(BYTES_IN_A_STEP)))
    }),
];

/// Where a macro over an empty list is an error, which shows whether the result depends on it.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum EmptyLists {
    #[default]
    Allowed,
    /// `!list.exists(...)` is the way to say that an empty list will do.
    AllowedInExists,
    Refused,
}

#[derive(Clone, Copy)]
pub enum Stop {
    Steps,
    Deadline,
}

#[derive(Default)]
pub struct Meter {
    pub stop: Option<Stop>,
    pub met_empty_list: bool,
    empty_lists: EmptyLists,
    steps: usize,
    largest_argument: usize,
}

thread_local! {
    /// The crate's functions can capture nothing.
    static METER: RefCell<Meter> = RefCell::default();
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
    static SHARE: Cell<Duration> = const { Cell::new(Duration::MAX) };
}

/// Expressions that are each within their budget can still add up over many objects.
pub fn stop_at(deadline: Instant) {
    DEADLINE.set(Some(deadline));
    SHARE.set(LEAST_SHARE.max((deadline - Instant::now()) / 2));
}

/// One expression may take half of the run, which leaves the time to say that it is the cause.
pub fn is_over_share(time_spent: Duration) -> bool {
    time_spent > SHARE.get()
}

pub fn measure<T>(empty_lists: EmptyLists, evaluate: impl FnOnce() -> T) -> (T, Meter) {
    METER.set(Meter { empty_lists, ..Meter::default() });
    (evaluate(), METER.take())
}

pub fn charge(steps: usize) -> Result<(), ExecutionError> {
    METER.with_borrow_mut(|meter| {
        let before = meter.steps;
        meter.steps = before.saturating_add(steps);
        let is_time_to_look = before / STEPS_BETWEEN_CLOCKS != meter.steps / STEPS_BETWEEN_CLOCKS;
        if meter.steps > MOST_STEPS {
            meter.stop.get_or_insert(Stop::Steps);
        } else if is_time_to_look && DEADLINE.get().is_some_and(|deadline| Instant::now() > deadline) {
            meter.stop = Some(Stop::Deadline);
        }
        if meter.stop.is_some() { Err(ExecutionError::InternalError(String::new())) } else { Ok(()) }
    })
}

fn charge_range(range: &dyn Val, size: usize, refused_from: EmptyLists) -> Result<(), ExecutionError> {
    if range.as_iterable().is_some_and(|items| items.iter().next().is_none()) {
        METER.with_borrow_mut(|meter| meter.met_empty_list = true);
        if METER.with_borrow(|meter| meter.empty_lists >= refused_from) {
            return Err(ExecutionError::InternalError(String::new()));
        }
    }
    charge(size)
}

fn pass<'b, 'v>(
    mut args: Vec<CowVal<'b, 'v>>,
    charge_for: impl FnOnce(&dyn Val, usize) -> Result<(), ExecutionError>,
) -> Result<CowVal<'b, 'v>, ExecutionError> {
    // `||` goes on after an error, and measuring has a cost too.
    charge(0)?;
    let value = args.remove(0);
    charge_for(&*value, size(&*value))?;
    Ok(value)
}

pub fn size(value: &dyn Val) -> usize {
    1 + if let Some(text) = value.downcast_ref::<CelString>() {
        text.len() / BYTES_IN_A_STEP
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        bytes.len() / BYTES_IN_A_STEP
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.iter().map(|item| size(&**item)).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.iter().map(|(key, item)| size(key.inner()) + size(&**item)).sum()
    } else {
        value.downcast_ref::<CelOptional>().and_then(CelOptional::option).map_or(0, size)
    }
}

/// The same expression, with its values passed through [`FUNCTIONS`].
pub fn metered(mut tree: IdedExpr) -> IdedExpr {
    meter_children(&mut tree, &mut Vec::new(), false);
    tree
}

fn meter_children(node: &mut IdedExpr, locals: &mut Vec<String>, is_in_exists: bool) {
    let outer = locals.len();
    let is_in_exists = is_in_exists || is_exists(node);
    // The function of the first child, and that of the others.
    let (first, others) = match &node.expr {
        Expr::Call(call) if QUADRATIC.contains(&call.func_name.as_str()) => {
            (QUADRATIC_TARGET, QUADRATIC_ARGUMENT)
        }
        Expr::Comprehension(fold) => {
            locals.extend([fold.iter_var.clone(), fold.accu_var.clone()]);
            if fold.accu_var != ACCUMULATOR {
                // `optMap` binds its name by a fold over nothing.
                (VALUE, VALUE)
            } else if is_in_exists {
                (RANGE_IN_EXISTS, VALUE)
            } else {
                (RANGE, VALUE)
            }
        }
        _ => (VALUE, VALUE),
    };
    let (is_path, is_fold) = (is_global_path(node, locals), matches!(node.expr, Expr::Comprehension(_)));
    let is_frame = is_frame_of_fold(node);
    for (index, child) in children(node).into_iter().enumerate() {
        let is_free = match &child.expr {
            _ if is_path => index == 0,
            // The interpreter appends in place only while a fold has the shape that it knows.
            Expr::Literal(_) => is_fold && index > 0,
            Expr::List(_) => is_frame,
            // `all` and `exists` go on after an error in their step, but not after one in their condition.
            Expr::Call(call) if call.func_name == operators::NOT_STRICTLY_FALSE => false,
            _ => is_frame_of_fold(child),
        };
        meter_children(child, locals, is_in_exists && (index == 0 || !is_fold));
        if !is_free {
            let func_name = if index == 0 { first } else { others }.to_owned();
            let args = vec![mem::take(child)];
            child.expr = Expr::Call(CallExpr { func_name, target: None, args });
        }
    }
    locals.truncate(outer);
}

/// It is the fold that starts from false.
fn is_exists(node: &IdedExpr) -> bool {
    let Expr::Comprehension(fold) = &node.expr else { return false };
    matches!(&fold.accu_init.expr, Expr::Literal(LiteralValue::Boolean(first)) if !*first.inner())
}

/// A way into the object, which copies nothing.
fn is_global_path(node: &IdedExpr, locals: &[String]) -> bool {
    match &node.expr {
        Expr::Ident(name) => !locals.contains(name),
        Expr::Select(select) => is_global_path(&select.operand, locals),
        Expr::Call(call) if call.func_name == operators::INDEX => is_global_path(&call.args[0], locals),
        _ => false,
    }
}

/// A part of a macro's expansion that handles the accumulator.
fn is_frame_of_fold(node: &IdedExpr) -> bool {
    match &node.expr {
        Expr::Ident(name) => name == ACCUMULATOR,
        Expr::Call(call) => call.args.iter().any(is_frame_of_fold),
        _ => false,
    }
}
