//! From text to a tree of bounded size, in which every function is known.

use cel::common::ast::{CallExpr, EntryExpr, Expr, SourceInfo};
use cel::{IdedExpr, ParseError};

use super::library;

pub const MOST_CHARACTERS: usize = 4096;
pub const MOST_LEVELS: u16 = 32;
/// The parser counts brackets and operators apart, and a macro expands to several levels.
const DEEPEST_TREE: usize = 64;

pub fn parse(text: &str) -> Result<IdedExpr, String> {
    let length = text.chars().count();
    if length > MOST_CHARACTERS {
        return Err(format!("it has {length} characters; the limit is {MOST_CHARACTERS}"));
    }
    if text.trim().is_empty() {
        return Err("it is empty".to_owned());
    }
    let parser = library::parser().max_recursion_depth(MOST_LEVELS).enable_ident_escape_syntax(true);
    let (mut tree, source) =
        parser.parse_with_source_info(text).map_err(|refusal| describe(&refusal.errors, text))?;
    resolve(&mut tree, &source, 1)?;
    Ok(tree)
}

fn too_deep() -> String {
    format!("it is nested too deeply; the limit is {MOST_LEVELS} levels")
}

/// The parser's own words list every token that could follow, and quote literals, which may be secret.
fn describe(errors: &[ParseError], text: &str) -> String {
    let is_of_grammar = |error: &&ParseError| error.msg.starts_with("Syntax error");
    let is_too_deep =
        errors.iter().any(|error| format!("{} {:?}", error.msg, error.source).contains("ecursion limit"));
    let Some(error) = errors.iter().find(is_of_grammar).or(errors.first()).filter(|_| !is_too_deep) else {
        return too_deep();
    };
    let (line, column) = (error.pos.0.max(1).unsigned_abs(), error.pos.1.max(1).unsigned_abs());
    let found = text.lines().nth(line - 1).and_then(|line| line.chars().nth(column - 1));
    let fault = match found {
        _ if !is_of_grammar(&error) => error.msg.split(": ").next().unwrap_or_default().to_owned(),
        None => "it ends too early".to_owned(),
        Some('\'' | '"') if error.msg.contains("token recognition") => {
            "the string is not closed, or has an unknown escape".to_owned()
        }
        Some('=') => "unexpected `=`; to compare, write `==`".to_owned(),
        Some(found) => format!("unexpected `{found}`"),
    };
    format!("line {line}, column {column}: {fault}")
}

/// Joins the names of functions such as `sets.contains`, and refuses what could never be evaluated.
fn resolve(node: &mut IdedExpr, source: &SourceInfo, depth: usize) -> Result<(), String> {
    if depth > DEEPEST_TREE {
        return Err(too_deep());
    }
    let fault = match &mut node.expr {
        Expr::Struct(_) | Expr::Unspecified => Some("there are no message types".to_owned()),
        Expr::Call(call) if call.func_name.starts_with(char::is_alphabetic) => {
            join_namespace(call);
            let is_known = library::has_function(&call.func_name, call.target.is_some());
            (!is_known).then(|| format!("there is no function `{}` of this form", call.func_name))
        }
        _ => None,
    };
    if let Some(fault) = fault {
        let offset = source.offset_for(node.id).map_or(0, |(start, _)| start as usize);
        let before = &source.source[..source.source.floor_char_boundary(offset)];
        let (line, column) =
            (before.split('\n').count(), before.chars().rev().take_while(|c| *c != '\n').count());
        return Err(format!("line {line}, column {}: {fault}", column + 1));
    }
    children(node).into_iter().try_for_each(|child| resolve(child, source, depth + 1))
}

fn join_namespace(call: &mut CallExpr) {
    if let Some(Expr::Ident(namespace)) = call.target.as_ref().map(|target| &target.expr) {
        let name = format!("{namespace}.{}", call.func_name);
        if library::has_function(&name, false) {
            (call.func_name, call.target) = (name, None);
        }
    }
}

pub fn children(node: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    match &mut node.expr {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(fold) => vec![
            &mut fold.iter_range,
            &mut fold.accu_init,
            &mut fold.loop_cond,
            &mut fold.loop_step,
            &mut fold.result,
        ],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => {
            let entries = map.entries.iter_mut().filter_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => Some([&mut entry.key, &mut entry.value]),
                EntryExpr::StructField(_) => None,
            });
            entries.flatten().collect()
        }
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
    }
}
