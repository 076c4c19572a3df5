//! A task's module and arguments, from every way of writing them.

use serde_json::{Map, Value};

use super::{
    Task, is_one_of,
    jinja::{Expr, Piece, is_templated, mask},
    keywords::{is_keyword, short_module_name},
    shell::{self, Script, Word},
};
use text::yaml::{self, Dialect, Entry, Node, Position};

/// Options that `command` and `shell` pick out of their free-form text.
const INLINE_OPTIONS: &str = "chdir creates removes executable warn stdin stdin_add_newline \
    strip_empty_ends";

pub const DEFINITION_OPTIONS: &str = "definition resource_definition inline";

/// The validation of the `kube_converge` module. It is told which values are not known yet.
pub type Validator = fn(&Map<String, Value>, &dyn Fn(&Value) -> bool) -> Result<(), String>;

#[derive(Debug)]
pub struct Action {
    /// Without a well-known collection: `shell`, `k8s_info`.
    pub module: String,
    /// The key of the task that holds the module, and where it stands.
    pub key: String,
    pub start: Position,
    /// With those from `args` and `module_defaults`.
    pub options: Map<String, Value>,
    /// A template supplies options that cannot be seen.
    pub has_hidden_options: bool,
    /// Its free-form text holds options such as `creates=`, which are not in `options`.
    pub has_inline_options: bool,
    /// What `command`, `shell` or `raw` runs.
    pub script: Option<Script>,
}

impl Action {
    /// `None` unless exactly one key can be the module.
    pub fn read(task: &Task) -> Option<Action> {
        let entries = task.node.entries()?;
        let mut candidates = entries.iter().filter(|entry| !is_keyword(&entry.key));
        let entry = candidates.next().filter(|_| candidates.next().is_none())?;
        let (module, free_form) = module_and_text(entry)?;
        let mut action = Action {
            module: short_module_name(module).to_owned(),
            key: entry.key.clone(),
            start: entry.start,
            options: Map::new(),
            has_hidden_options: false,
            has_inline_options: false,
            script: None,
        };
        for defaults in task.inherited("module_defaults").rev() {
            action.add_defaults(defaults);
        }
        let mapping = Some(&entry.value).filter(|value| value.entries().is_some());
        for options in task.node.get("args").into_iter().chain(mapping) {
            action.add_options(options);
        }
        if is_action_key(&entry.key) {
            action.options.remove("module");
            action.options.remove("args");
            mapping.and_then(|m| m.get("args")).inspect(|args| action.add_options(args));
        }
        if is_one_of(&action.module, "command shell raw") {
            let is_unsafe = |node: &Node| node.tag() == Some("unsafe");
            let has_jinja = !entry.value.descendants().any(is_unsafe);
            action.has_inline_options = free_form.split_whitespace().any(is_inline_option);
            action.script = action.read_script(task, free_form, has_jinja);
        } else {
            action.add_pairs(free_form);
        }
        if action.module == "k8s" {
            action.read_definitions();
        }
        Some(action)
    }

    /// An option's text, if it is a string.
    pub fn text(&self, option: &str) -> Option<&str> {
        self.options.get(option)?.as_str()
    }

    /// Why the `kube_converge` module would refuse these options.
    pub fn refusal(&self, validate: Validator) -> Option<String> {
        match self.has_hidden_options {
            true => None,
            false => validate(&self.options, &is_unknown).err(),
        }
    }

    fn add_options(&mut self, options: &Node) {
        match options.entries() {
            Some(entries) => {
                for entry in entries {
                    self.has_hidden_options |= is_templated(&entry.key);
                    self.options.insert(entry.key.clone(), entry.value.to_json());
                }
            }
            None => self.has_hidden_options |= !options.is_null(),
        }
    }

    fn add_defaults(&mut self, defaults: &Node) {
        for defaults in defaults.items().unwrap_or(std::slice::from_ref(defaults)) {
            self.has_hidden_options |= defaults.text().is_some();
            for entry in defaults.entries().unwrap_or_default() {
                let is_our_group =
                    self.module == "kube_converge" && entry.key.starts_with("group/converge.k8s.");
                if is_our_group || short_module_name(&entry.key) == self.module {
                    self.add_options(&entry.value);
                }
            }
        }
    }

    /// `k8s` also takes its objects as YAML text.
    fn read_definitions(&mut self) {
        for (_, value) in self.options.iter_mut().filter(|(key, _)| is_one_of(key, DEFINITION_OPTIONS)) {
            if let Some(Ok(documents)) = value.as_str().map(|text| yaml::parse(text, Dialect::Ansible)) {
                *value = documents.iter().filter(|one| !one.is_null()).map(Node::to_json).collect();
            }
        }
    }

    /// `key=value key=value`.
    fn add_pairs(&mut self, text: &str) {
        for word in shell::split(text, true) {
            match word.text.split_once('=') {
                Some((key, value)) if !is_templated(key) => {
                    self.options.insert(key.to_owned(), value.into());
                }
                _ => self.has_hidden_options = true,
            }
        }
    }

    fn read_script(&self, task: &Task, free_form: &str, has_jinja: bool) -> Option<Script> {
        if let Some(argv) = self.options.get("argv") {
            return Some(Script::from_words(argv.as_array()?.iter().map(argv_word).collect()));
        }
        // Ansible drops a lone backslash, which is what `>` leaves of a line that goes on.
        let free_form = free_form.replace(" \\ ", " ");
        let text = Some(free_form.as_str()).filter(|text| !text.is_empty());
        let text = without_inline_options(text.or(self.text("cmd"))?);
        let text = with_programs_filled_in(&text, task);
        Some(match self.module.as_str() {
            "command" => Script::from_words(shell::split(&text, has_jinja)),
            _ => Script::from_shell(&text, has_jinja),
        })
    }
}

/// Whether a value is only known when the play runs.
pub fn is_unknown(value: &Value) -> bool {
    value.as_str().is_some_and(|text| is_templated(text) || text.starts_with("$ANSIBLE_VAULT;"))
}

fn is_action_key(key: &str) -> bool {
    matches!(key, "action" | "local_action")
}

fn module_and_text(entry: &Entry) -> Option<(&str, &str)> {
    if !is_action_key(&entry.key) {
        return Some((&entry.key, entry.value.text().unwrap_or_default()));
    }
    let text = entry.value.get("module").unwrap_or(&entry.value).text()?.trim_start();
    let (module, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    Some((module.strip_prefix("module=").unwrap_or(module), rest))
}

fn argv_word(value: &Value) -> Word {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Word { is_dynamic: is_templated(&text) || text.contains('$'), has_control: text.contains("{%"), text }
}

fn is_inline_option(word: &str) -> bool {
    word.split_once('=').is_some_and(|(key, _)| is_one_of(key, INLINE_OPTIONS))
}

fn without_inline_options(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let (mut in_option, mut at_word_start) = (false, true);
    for piece in mask(text) {
        match piece {
            // Raw text has lost its marks, and must not be masked again.
            Piece::Text(raw) if is_templated(raw) => return text.to_owned(),
            Piece::Text(text) => {
                for word in text.split_inclusive(char::is_whitespace) {
                    in_option |= at_word_start && is_inline_option(word);
                    kept.push_str(&word[if in_option { word.trim_end().len() } else { 0 }..]);
                    at_word_start = word.ends_with(char::is_whitespace);
                    in_option &= !at_word_start;
                }
            }
            Piece::Expression(_) | Piece::Control(_) if in_option => {}
            Piece::Expression(source) | Piece::Control(source) => kept.push_str(source),
        }
    }
    kept
}

/// Replaces a leading `{{ variable }}` that the file itself sets to a kubectl command line.
fn with_programs_filled_in(text: &str, task: &Task) -> String {
    if let [Piece::Text(""), Piece::Expression(source), ..] = mask(text).as_slice()
        && let Expr::Name(name) = Expr::parse(source)
        && let Some(value) = task.variable(&name).and_then(Node::text)
        && (value.contains("kubectl") || name.contains("kubectl"))
    {
        return text.replacen(source, value.trim(), 1);
    }
    text.to_owned()
}
