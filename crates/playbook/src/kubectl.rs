//! Recognises kubectl in its many spellings, and sorts its arguments.

use super::{
    is_one_of,
    jinja::{Expr, Piece, is_templated, mask, words},
    shell::{Command, Word},
};
use text::secret::is_credential;

const VERBS: &str = "annotate api-resources api-versions apply attach auth autoscale certificate \
    cluster-info completion config cordon cp create debug delete describe diff drain edit events \
    exec explain expose get kustomize label logs patch port-forward proxy replace rollout run \
    scale set taint top uncordon version wait adm login new-app process project whoami";

/// Flags that take a value.
const VALUE_FLAGS: &str = "namespace kubeconfig context cluster user server token as as-group \
    as-uid cache-dir certificate-authority client-certificate client-key request-timeout \
    tls-server-name username password v vmodule profile profile-output kuberc loglevel selector \
    output filename kustomize field-selector for timeout template sort-by label-columns raw \
    chunk-size subresource container patch type image revision field-manager";

#[derive(Clone, Debug)]
pub struct Flag {
    /// The long name, without dashes.
    pub name: String,
    pub value: Option<String>,
}

/// One run of kubectl.
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub verb: Option<String>,
    /// The arguments after the verb that are not flags.
    pub operands: Vec<Word>,
    pub flags: Vec<Flag>,
    /// A variable stands where it may hold the verb or flags.
    pub has_hidden_arguments: bool,
}

impl Call {
    pub fn recognise(command: &Command) -> Option<Call> {
        let argv = command.argv();
        let (length, may_hold_more) = program(argv)?;
        let mut call = Call {
            has_hidden_arguments: may_hold_more || argv.iter().any(|word| word.has_control),
            ..Call::default()
        };
        let mut rest = argv[length..].iter();
        while let Some(word) = rest.next() {
            match word.text.as_str() {
                // `minikube kubectl -- get pods`
                "--" if call.verb.is_none() => {}
                "--" => break,
                text if text.len() > 1 && text.starts_with('-') => call.add_flag(word, &mut rest),
                _ => call.add_operand(word),
            }
        }
        Some(call)
    }

    fn add_flag<'a>(&mut self, word: &Word, rest: &mut impl Iterator<Item = &'a Word>) {
        let (name, value) = match word.text.strip_prefix("--") {
            Some(long) => long.split_once('=').map_or((long, None), |(n, v)| (n, Some(v))),
            None => {
                let (letter, value) = word.text[1..].split_at_checked(1).unwrap_or_default();
                let value = value.strip_prefix('=').or(Some(value).filter(|v| !v.is_empty()));
                (long_name(letter), value)
            }
        };
        self.has_hidden_arguments |= name.contains(['{', '$']);
        let takes_value = is_one_of(name, VALUE_FLAGS) || is_credential(name);
        let value = match value {
            None if takes_value => rest.next().map(|word| word.text.as_str()),
            value => value,
        };
        self.flags.push(Flag { name: name.to_owned(), value: value.map(str::to_owned) });
    }

    fn add_operand(&mut self, word: &Word) {
        let holds_flags = || {
            let hints = "arg args flag flags opt opts option options params selector kubeconfig";
            let text = word.text.to_lowercase().replace('_', " ");
            word.text.starts_with(['{', '$']) && words(&text).any(|part| is_one_of(part, hints))
        };
        match &self.verb {
            None if word.is_dynamic => self.has_hidden_arguments = true,
            // After a variable, an unfamiliar word may be the operand of a hidden verb.
            None if self.has_hidden_arguments && !is_one_of(&word.text, VERBS) => {}
            None => self.verb = Some(word.text.clone()),
            Some(_) if word.has_control || holds_flags() => self.has_hidden_arguments = true,
            Some(_) => self.operands.push(word.clone()),
        }
    }

    pub fn is(&self, verb: &str) -> bool {
        self.verb.as_deref() == Some(verb)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given.name == flag)
    }

    pub fn values(&self, flag: &str) -> impl Iterator<Item = &str> {
        let given = self.flags.iter().filter(move |given| given.name == flag);
        given.filter_map(|given| given.value.as_deref())
    }

    pub fn value(&self, flag: &str) -> Option<&str> {
        self.values(flag).last()
    }

    /// All resource types and all names, from `TYPE,TYPE NAME NAME` or `TYPE/NAME TYPE/NAME`.
    pub fn targets(&self) -> (Vec<&str>, Vec<&str>) {
        let operands = self.operands.iter().skip(self.is("rollout").into()).map(|word| word.text.as_str());
        let (mut resources, mut names) = (Vec::new(), Vec::new());
        // Given to the `command` module, a pipe is an argument, and no name.
        for operand in operands.take_while(|text| !text.starts_with(['|', '>', '&'])) {
            match operand.split_once('/') {
                Some((resource, name)) if names.len() >= resources.len() => {
                    resources.extend(Some(resource).filter(|new| !resources.contains(new)));
                    names.push(name);
                }
                _ if resources.is_empty() && is_templated(operand) => resources.push(operand),
                _ if resources.is_empty() => resources.extend(operand.split(',')),
                _ => names.push(operand),
            }
        }
        (resources, names)
    }

    /// The first resource type as written.
    pub fn resource(&self) -> Option<&str> {
        self.targets().0.first().copied()
    }

    pub fn name(&self) -> Option<&str> {
        self.targets().1.first().copied()
    }

    /// Whether the resource type, without its group, is one of these lower-case spellings.
    pub fn is_about(&self, spellings: &str) -> bool {
        let resource = self.resource().and_then(|r| r.split('.').next());
        self.targets().0.len() == 1
            && resource.is_some_and(|resource| is_one_of(&resource.to_lowercase(), spellings))
    }

    pub fn is_about_nodes(&self) -> bool {
        self.is_about("no node nodes")
    }

    pub fn prints_table(&self) -> bool {
        matches!(self.value("output"), None | Some("wide")) && !self.has("template")
    }
}

fn long_name(letter: &str) -> &str {
    match letter {
        "n" => "namespace",
        "s" => "server",
        "l" => "selector",
        "o" => "output",
        "f" => "filename",
        "k" => "kustomize",
        "c" => "container",
        "p" => "patch",
        "L" => "label-columns",
        "A" => "all-namespaces",
        "w" => "watch",
        "h" => "help",
        other => other,
    }
}

/// How many words name the program, and whether they may hold more than a program.
fn program(argv: &[Word]) -> Option<(usize, bool)> {
    let first = argv.first()?;
    let is_subcommand = argv.get(1).is_some_and(|word| word.text == "kubectl");
    let mentions = |list| {
        let text = first.text.to_lowercase().replace('_', " ");
        words(&text).any(|word| is_one_of(word, list))
    };
    match first.basename() {
        "kubectl" | "oc" | "kubectl.exe" | "microk8s.kubectl" => Some((1, false)),
        "k3s" | "k0s" | "microk8s" | "minikube" | "rke2" | "k8s" if is_subcommand => Some((2, false)),
        _ if !first.is_dynamic || first.has_control => None,
        _ if is_subcommand => Some((2, !mentions("k3s k0s microk8s minikube sudo"))),
        _ if is_kubectl_variable(&first.text) => Some((1, mentions("cmd command") && !mentions("default"))),
        _ => None,
    }
}

/// `{{ kubectl_bin }}`, `$KUBECTL` or `{{ cli | default('k3s kubectl') }}`,
/// but not `{{ kubectl_apply }}` or `{{ kubectl_plugin }}`.
fn is_kubectl_variable(text: &str) -> bool {
    match mask(text).as_slice() {
        [.., Piece::Expression(source), Piece::Text("")] => is_kubectl(&Expr::parse(source)),
        [Piece::Text(text)] if text.starts_with('$') && !text.contains('/') => {
            words(text).last().is_some_and(is_kubectl_name)
        }
        _ => false,
    }
}

fn is_kubectl(expr: &Expr) -> bool {
    match expr {
        Expr::Name(name) => is_kubectl_name(name),
        Expr::Index(_, field) => field.as_text().is_some_and(is_kubectl_name),
        Expr::Filter(inner, filter, arguments) => match (filter.as_str(), arguments.first()) {
            ("default" | "d", Some(fallback)) if fallback.as_text().is_some() => is_kubectl(fallback),
            _ => is_kubectl(inner),
        },
        Expr::If(parts) => parts[1..].iter().all(is_kubectl),
        Expr::Binary(_, "~" | "+", end) => is_kubectl(end),
        _ => expr
            .as_text()
            .is_some_and(|text| matches!(text.rsplit([' ', '/', '.']).next(), Some("kubectl" | "oc"))),
    }
}

fn is_kubectl_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let suffixes = "bin binary path cmd command exe executable cli tool location";
    let mut parts = name.rsplit('_').skip_while(|part| is_one_of(part, suffixes));
    let verbs = "get apply wait create delete describe rollout install patch logs version";
    matches!(parts.next(), Some("kubectl" | "oc")) && !parts.any(|part| is_one_of(part, verbs))
}
