//! What the API server's answer to a dry run means.

use serde_json::Value;

use crate::cluster::Reply;
use crate::options::objects::Declaration;
use health::object::{items, string};
use health::verdict::{Verdict, reason};
use text::excerpt;
use text::secret::Secrets;

/// The API server's many ways to say that a field cannot change.
const IMMUTABLE: [&str; 6] = [
    "immutable",
    "may not change",
    "cannot change",
    "may not be changed",
    "updates to statefulset spec",
    "are forbidden",
];
const DENIAL: [&str; 2] = ["denied the request", "denied request"];
/// An admission policy denies every request until the API server has its parameters.
const POLICY_NOT_READY: [&str; 2] = ["failed to configure policy", "failed to configure binding"];
const WEBHOOK_HINT: &str =
    "Run a webhook check on it to find the broken link: kube-converge webhook --timeout 0.";

pub fn accepted() -> Verdict {
    Verdict::ready(reason::ACCEPTED, "the dry run was accepted")
}

pub fn unanswered() -> Verdict {
    Verdict::pending(reason::AWAITING_ANSWER, "the API server is up but has not answered the dry run yet")
        .hint("Allow more time.")
}

pub fn silent_webhook() -> Verdict {
    Verdict::pending(
        reason::WEBHOOK_UNAVAILABLE,
        "the API server is up but holds the dry run, as it does while a webhook is silent",
    )
    .hint(WEBHOOK_HINT)
}

/// None if the answer is about the API server or our rights, and not about the object.
pub fn judge(reply: &Reply, object: &Declaration) -> Option<Verdict> {
    let code = reply.code.as_u16();
    let Some(status) = reply.status().filter(|_| !reply.code.is_success()) else {
        let echoes_it =
            || serde_json::from_slice(&reply.body).is_ok_and(|echo: Value| echo["kind"] == object.kind.kind);
        return match code {
            200..=299 => echoes_it().then(accepted),
            404 if !reply.is_page() => Some(not_served(object)),
            _ => None,
        };
    };
    let text = string(&status["message"]);
    let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let message = excerpt(&without_secrets(&causes(&status).unwrap_or_else(|| text.to_owned()), object), 600);
    let whole = || excerpt(&without_secrets(text, object), 600);
    let invalid = |message| {
        Verdict::failed(reason::INVALID, message)
            .hint("Correct the object: kubectl explain shows its fields.")
    };
    Some(match code {
        _ if mentions(&POLICY_NOT_READY) && mentions(&["AdmissionPolicy"]) && !mentions(&["compilation"]) => {
            Verdict::pending(reason::POLICY_NOT_READY, whole()).hint(
                "Allow more time, and check that the kind and the object of the policy's parameters exist.",
            )
        }
        _ if mentions(&DENIAL) => denied(whole()),
        _ if mentions(&["failed calling webhook", "conversion webhook for"]) => {
            Verdict::pending(reason::WEBHOOK_UNAVAILABLE, whole()).hint(WEBHOOK_HINT)
        }
        404 if status["details"]["kind"] == "namespaces" => Verdict::pending(
            reason::NOT_FOUND,
            format!("the namespace {} does not exist", string(&status["details"]["name"])),
        )
        .hint("Create the namespace first."),
        404 => not_served(object),
        403 | 405 if mentions(&["being terminated", "is terminating"]) => {
            Verdict::pending(reason::TERMINATING, whole()).hint("Wait until it is gone, and create it again.")
        }
        403 if mentions(&[
            "error looking up service account",
            "no PriorityClass",
            "status unknown for quota",
            "not found",
        ]) && !mentions(&["RBAC"]) =>
        {
            Verdict::pending(reason::NOT_FOUND, whole()).hint("Create what the object refers to first.")
        }
        403 if mentions(&["User \"", "RBAC", "not yet ready to handle request"]) => return None,
        403 if mentions(&["is forbidden: "]) => denied(whole()),
        422 if mentions(&IMMUTABLE) => immutable(message, object),
        400 | 405 | 413 | 422 => invalid(message),
        // Server-side apply reports a wrong field or type as an internal error.
        500 if mentions(&["failed to create typed patch object", "failed to convert new object"]) => {
            invalid(message.split_once("): ").map_or(&*message, |(_, cause)| cause).to_owned())
        }
        _ => return None,
    })
}

fn denied(message: String) -> Verdict {
    Verdict::failed(reason::DENIED, message)
        .hint("Change the object as the denial asks, or change the policy.")
}

fn not_served(object: &Declaration) -> Verdict {
    Verdict::pending(reason::KIND_NOT_SERVED, format!("the cluster does not serve the kind {}", object.kind))
        .hint("Check that its CustomResourceDefinition exists and is Established.")
}

fn immutable(message: String, object: &Declaration) -> Verdict {
    let what = if message.contains("spec.selector") { "A selector" } else { "That field" };
    let hint = format!(
        "{what} cannot be changed in place: delete the {} and recreate it, or keep the old value.",
        object.kind.kind
    );
    Verdict::failed(reason::IMMUTABLE_FIELD, message).hint(hint)
}

/// `field: problem` for each cause, without the long dumps of whole structures.
fn causes(status: &Value) -> Option<String> {
    let causes =
        items(&status["details"]["causes"]).iter().filter(|cause| cause["field"].is_string()).map(|cause| {
            let problem = string(&cause["message"]).lines().next().unwrap_or_default();
            let problem = problem.rsplit_once("}: ").map_or(problem, |(_, after_dump)| after_dump);
            format!("{}: {problem}", string(&cause["field"]))
        });
    Some(causes.collect::<Vec<_>>().join("; ")).filter(|causes| !causes.is_empty())
}

/// The API server and webhooks may quote what they were sent.
pub fn without_secrets(text: &str, object: &Declaration) -> String {
    // A value of the wrong type is printed whole, whatever its name. A denial's words are a policy's own.
    let is_kept = object.kind.kind != "Secret" && DENIAL.iter().any(|words| text.contains(words));
    let cut = text.split_once(", got ").filter(|_| !is_kept);
    Secrets::of(&object.value()).hide(cut.map_or(text, |(before, _)| before))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::options::objects::Objects;
    use health::verdict::Status;

    fn verdict(code: u16, body: &str) -> Option<Verdict> {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"k": "hunter2"}});
        let objects = Objects::from_definition(&secret).unwrap();
        judge(&Reply { code: code.try_into().unwrap(), body: body.into() }, &objects.items[0])
    }

    fn refusal(code: u16, message: &str) -> Option<Verdict> {
        verdict(code, &json!({"kind": "Status", "message": message}).to_string())
    }

    #[test]
    fn only_the_object_coming_back_is_acceptance() {
        assert!(verdict(201, r#"{"kind": "Secret"}"#).unwrap().is_ready());
        assert_eq!(verdict(200, "<html>"), None);
        assert_eq!(verdict(200, r#"{"kind": "Status"}"#), None);
    }

    #[test]
    fn an_outage_or_our_own_lack_of_rights_is_no_verdict() {
        assert_eq!(refusal(500, "etcdserver: leader changed"), None);
        assert_eq!(
            refusal(403, r#"secrets "s" is forbidden: User "u" cannot patch resource "secrets""#),
            None
        );
        assert_eq!(verdict(400, "Client sent an HTTP request to an HTTPS server."), None);
    }

    #[test]
    fn a_policy_that_lacks_its_parameters_has_not_denied_the_object() {
        let status = |why: &str| {
            refusal(422, &format!("ValidatingAdmissionPolicy 'p' with binding 'b' denied request: {why}"))
                .unwrap()
                .status
        };
        assert_eq!(
            status("failed to configure policy: failed to find resource referenced by paramKind"),
            Status::Pending
        );
        assert_eq!(
            status("failed to configure binding: no params found for policy binding"),
            Status::Pending
        );
        assert_eq!(status("failed expression: object.spec.replicas < 5"), Status::Failed);
    }

    #[test]
    fn a_denial_is_one_whatever_its_code_and_hides_the_secret() {
        let denied =
            refusal(500, r#"admission webhook "w" denied the request: aHVudGVyMg== or hunter2 is weak"#)
                .unwrap();
        assert_eq!(denied.reason, reason::DENIED);
        assert!(denied.message.ends_with("[hidden] or [hidden] is weak"), "{}", denied.message);
    }
}
