//! The functions of Flux's CEL: the standard ones, optionals, strings, sets and base64.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::common::ast::{CallExpr, Expr, LiteralValue};
use cel::common::functions::Function;
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelOptional, CelString, DYN_TYPE,
    LIST_TYPE, STRING_TYPE,
};
use cel::common::value::{CowVal, Val};
use cel::parser::Parser;
use cel::{Context, DeclarationError, Env, ExecutionError, IdedExpr, extensions};
use regex_lite::RegexBuilder;
use serde_json::Value;

use super::{meter, time};

/// The bytes that a compiled pattern may take. The smallest that it fits sets its price.
const PATTERN_SIZES: [usize; 3] = [1 << 10, 1 << 13, 1 << 16];

pub type Returned<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(env().expect("no function is declared twice")));

fn env() -> Result<Env, DeclarationError> {
    let mut env = Env::stdlib();
    for extension in [extensions::strings, extensions::encoders, time::extension] {
        env.add_extension(extension)?;
    }
    for (name, function) in meter::FUNCTIONS {
        env.add_overload(name, name, vec![DYN_TYPE], function)?;
    }
    env.add_overload("matches", "matches", vec![STRING_TYPE, STRING_TYPE], matches)?;
    env.add_member_overload("matches", "string.matches", STRING_TYPE, vec![STRING_TYPE], matches)?;
    let of_sets: [(&str, Function); 3] = [
        ("sets.contains", |args| of_sets(&args, includes)),
        ("sets.equivalent", |args| of_sets(&args, |a, b| includes(a, b) && includes(b, a))),
        ("sets.intersects", |args| of_sets(&args, |a, b| b.iter().any(|item| has(a, &**item)))),
    ];
    for (name, function) in of_sets {
        env.add_overload(name, name, vec![LIST_TYPE, LIST_TYPE], function)?;
    }
    let of_lists: [(&str, Function); 3] = [
        ("first", |args| Ok(CowVal::owned(CelOptional::from(items(&args[0]).first().cloned())))),
        ("last", |args| Ok(CowVal::owned(CelOptional::from(items(&args[0]).last().cloned())))),
        ("unwrapOpt", unwrap),
    ];
    for (name, function) in of_lists {
        env.add_member_overload(name, name, LIST_TYPE, Vec::new(), function)?;
    }
    env.add_overload("optional.unwrap", "optional.unwrap", vec![LIST_TYPE], unwrap)?;
    Ok(env)
}

pub fn parser() -> Parser {
    ENV.parser()
}

pub fn context<'v>() -> Context<'v, 'v> {
    Context::with_env(Arc::clone(&ENV))
}

/// The crate tells only by the error of a call.
pub fn has_function(name: &str, is_member: bool) -> bool {
    let node = |expr| IdedExpr { id: 0, expr };
    let target = is_member.then(|| Box::new(node(Expr::Literal(LiteralValue::Null))));
    let call = node(Expr::Call(CallExpr { func_name: name.to_owned(), target, args: Vec::new() }));
    !matches!(context().resolve(&call), Err(ExecutionError::UndeclaredReference(_)))
}

/// Whole numbers are ints, as in Kubernetes' unstructured objects.
pub fn from_json(value: &Value) -> Box<dyn Val + '_> {
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(flag) => Box::new(CelBool::from(*flag)),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => Box::new(CelInt::from(whole)),
            None => Box::new(CelDouble::from(number.as_f64().unwrap_or(f64::NAN))),
        },
        Value::String(text) => Box::new(CelString::from(text.as_str())),
        Value::Array(items) => Box::new(CelList::from(Vec::from_iter(items.iter().map(from_json)))),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| (CelMapKey::from(key.as_str()), from_json(value)));
            Box::new(CelMap::from(HashMap::from_iter(fields)))
        }
    }
}

/// An argument that its overload declares as a string.
pub fn text<'a>(argument: &'a CowVal) -> &'a str {
    argument.downcast_ref::<CelString>().map_or("", CelString::inner)
}

type Items<'v> = [Box<dyn Val + 'v>];

fn items<'a, 'v>(argument: &'a CowVal<'_, 'v>) -> &'a Items<'v> {
    argument.downcast_ref::<CelList>().map_or(&[], CelList::inner)
}

fn matches<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Returned<'b, 'v> {
    let mut refusal = String::new();
    for limit in PATTERN_SIZES {
        let price = limit / 64;
        meter::charge(price)?;
        match RegexBuilder::new(text(&args[1])).size_limit(limit).build() {
            Ok(pattern) => {
                meter::charge(price.saturating_mul(meter::size(&*args[0])))?;
                return Ok(CowVal::owned(CelBool::from(pattern.is_match(text(&args[0])))));
            }
            Err(error) => refusal = error.to_string(),
        }
    }
    Err(ExecutionError::function_error("matches", refusal))
}

fn of_sets<'b, 'v>(args: &[CowVal<'b, 'v>], holds: fn(&Items<'v>, &Items<'v>) -> bool) -> Returned<'b, 'v> {
    let (a, b) = (items(&args[0]), items(&args[1]));
    meter::charge(meter::size(&*args[0]).saturating_mul(b.len()))?;
    Ok(CowVal::owned(CelBool::from(holds(a, b))))
}

fn has(set: &Items, wanted: &dyn Val) -> bool {
    set.iter().any(|item| item.equals(wanted))
}

fn includes(set: &Items, subset: &Items) -> bool {
    subset.iter().all(|item| has(set, &**item))
}

fn unwrap<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Returned<'b, 'v> {
    let mut present = Vec::new();
    for item in items(&args[0]) {
        let optional = item.downcast_ref::<CelOptional>();
        let optional = optional.ok_or_else(|| ExecutionError::function_error("unwrap", "not an optional"))?;
        present.extend(optional.option().map(Val::clone_as_boxed));
    }
    Ok(CowVal::owned(CelList::from(present)))
}
