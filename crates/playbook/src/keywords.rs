//! Ansible's task keywords. The one key of a task that is none of them names its module.

use super::is_one_of;

const KEYWORDS: &str = "name register when until retries delay changed_when failed_when \
    ignore_errors loop loop_control vars args tags become become_user run_once delegate_to \
    environment notify listen no_log check_mode any_errors_fatal async poll become_exe \
    become_flags become_method collections connection debugger delegate_facts diff \
    ignore_unreachable module_defaults port remote_user throttle timeout sudo sudo_user \
    always_run static";

pub fn is_keyword(key: &str) -> bool {
    is_one_of(key, KEYWORDS) || key.starts_with("with_")
}

/// Keywords whose value is Jinja without braces.
pub fn is_condition(key: &str) -> bool {
    is_one_of(key, "when until failed_when changed_when that var break_when")
}

/// A module's name without its collection, if the collection is one that we know.
pub fn short_module_name(name: &str) -> &str {
    let known = "ansible.builtin ansible.legacy kubernetes.core community.kubernetes \
        community.okd redhat.openshift converge.k8s";
    match name.rsplit_once('.') {
        Some((collection, short)) if is_one_of(collection, known) => short,
        _ => name,
    }
}
