//! A kind that is not served has no objects, whether its CRD was removed or its name is a typing error.
//! Only the second must fail, so the test is narrow: Route is no misspelling of Role, nor TCPRoute of TLSRoute.

use strsim::damerau_levenshtein;

use crate::object::kinds::{Kind, Spelling, group_of, is_custom_group};

/// From this length on, a wrong letter is more likely an error than another word.
const LONG_WORD: usize = 6;

pub fn is_misspelt_kind(spelling: &Spelling, kind: &Kind, short_names: &[&str]) -> bool {
    let given = spelling.parts().0.to_lowercase();
    // Kubernetes' own kinds have no close neighbours.
    let most_errors = if !kind.is_custom() && given.len() > LONG_WORD + 2 { 2 } else { 1 };
    let mut names = [&*kind.name, &*kind.plural].into_iter().chain(short_names.iter().copied());
    // One who misspells a built-in kind may have the wrong one of the built-in groups too.
    let is_built_in =
        |version: &String| !kind.is_custom() && !is_custom_group(group_of(version)) && !spelling.names(kind);
    (spelling.allows(&kind.api_version) || spelling.api_version.as_ref().is_some_and(is_built_in))
        && names.any(|name| is_typo(&given, &name.to_lowercase(), most_errors))
}

pub fn is_misspelt_group(spelling: &Spelling, group: &str) -> bool {
    let given = spelling.api_version.as_deref().map(group_of).or(spelling.parts().1);
    given.is_some_and(|given| is_typo(&given.to_lowercase(), group, 1))
}

fn is_typo(given: &str, right: &str, most_errors: usize) -> bool {
    let letters = |word: &str| {
        let mut letters = Vec::from_iter(word.chars());
        letters.sort_unstable();
        letters.dedup();
        letters
    };
    let digits = |word: &str| String::from_iter(word.matches(char::is_numeric));
    let is_plausible = match right.len() {
        0..3 => false,
        // Letters that are swapped or doubled.
        3..5 => letters(given) == letters(right),
        5..LONG_WORD => given.len() != right.len() || letters(given) == letters(right),
        _ => true,
    };
    // IPv4Pool is not IPv6Pool.
    is_plausible
        && digits(given) == digits(right)
        && (1..=most_errors).contains(&damerau_levenshtein(given, right))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::kinds::{BUILT_IN, CERTIFICATE};

    fn meant(given: &str) -> Option<String> {
        let custom = [
            CERTIFICATE,
            Kind::new("a.io/v1", "TLSRoute", "tlsroutes", true),
            Kind::new("a.io/v1", "IPv4Pool", "ipv4pools", true),
        ];
        let mut kinds = BUILT_IN
            .iter()
            .map(|(kind, short)| (kind, *short))
            .chain(custom.iter().map(|kind| (kind, &[][..])));
        let spelling = Spelling::new(given, None);
        let found = kinds.find(|(kind, short)| {
            is_misspelt_kind(&spelling, kind, short)
                || (spelling.names(kind) && is_misspelt_group(&spelling, kind.group()))
        });
        found.map(|(kind, _)| kind.name.to_string())
    }

    #[test]
    fn a_typing_error_names_the_kind_that_was_meant() {
        for (given, kind) in [
            ("Deploymnet", "Deployment"),
            ("deplyomnets.apps", "Deployment"),
            ("deployments.aps", "Deployment"),
            ("delpoy", "Deployment"),
            ("Pdo", "Pod"),
            ("secrt", "Secret"),
            ("Secrit", "Secret"),
            ("StatefullSet", "StatefulSet"),
            ("Certifikate", "Certificate"),
            ("certificates.cert-manger.io", "Certificate"),
        ] {
            assert_eq!(meant(given).as_deref(), Some(kind), "{given}");
        }
    }

    #[test]
    fn a_kind_of_a_removed_crd_is_no_typing_error() {
        for given in
            "Route Rule Pool Egress Release TCPRoute IPv6Pool IngressRoute Deployer deploymnets.example.com"
                .split(' ')
        {
            assert_eq!(meant(given), None, "{given}");
        }
    }
}
