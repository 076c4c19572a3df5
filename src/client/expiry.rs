//! Noticing credentials that have run out, which the server reports only as "Unauthorized".

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;

use super::profile::User;
use tls::Identity;

/// The user's name, with the reason to expect a refusal if there is one.
pub fn describe(user: &User, identity: Option<&Identity>, now: Timestamp) -> String {
    let ends = [
        ("client certificate", identity.and_then(Identity::not_after)),
        ("token", user.token.as_deref().and_then(end_of_jwt)),
    ];
    let expired = ends.into_iter().find_map(|(what, end)| Some((what, end.filter(|end| *end < now)?)));
    match expired {
        Some((what, end)) => format!("{} (whose {what} expired at {end})", user.name),
        None => user.name.clone(),
    }
}

fn end_of_jwt(token: &str) -> Option<Timestamp> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let claims: serde_json::Value = serde_json::from_slice(&claims).ok()?;
    Timestamp::from_second(claims["exp"].as_i64()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_past_expiry_is_mentioned() {
        let token = Some(format!("e30.{}.e30", URL_SAFE_NO_PAD.encode(r#"{"exp": 60}"#)));
        let user = User { name: "me".into(), token, ..User::default() };
        let at = |second| describe(&user, None, Timestamp::from_second(second).unwrap());
        assert_eq!(at(59), "me");
        assert_eq!(at(61), "me (whose token expired at 1970-01-01T00:01:00Z)");
    }
}
