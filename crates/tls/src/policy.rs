//! Certificate policies (RFC 5280, 6.1). Go asks for no policy itself, but a CA can require one.

use std::collections::BTreeSet;

use super::certificate::Certificate;
use super::der::{INTEGER, Reader};

const ANY_POLICY: &[u8] = &[0x55, 0x1d, 32, 0];

#[derive(Debug, Default)]
pub struct Policies {
    asserted: BTreeSet<Vec<u8>>,
    /// The issuer's policy, and the subject's equivalent.
    mappings: Vec<(Vec<u8>, Vec<u8>)>,
    require_after: Option<usize>,
    no_mapping_after: Option<usize>,
    no_any_after: Option<usize>,
}

impl Policies {
    pub fn read_asserted(&mut self, mut value: Reader) -> Option<()> {
        let listed = value.sequence()?.each(|list| list.sequence()?.oid())?;
        listed.iter().all(|policy| self.asserted.insert(policy.to_vec())).then_some(())
    }

    pub fn read_mappings(&mut self, mut value: Reader) -> Option<()> {
        self.mappings = value.sequence()?.each(|list| {
            let mut pair = list.sequence()?;
            Some((pair.oid()?.to_vec(), pair.oid()?.to_vec()))
        })?;
        Some(())
    }

    pub fn read_constraints(&mut self, mut value: Reader) -> Option<()> {
        let mut fields = value.sequence()?;
        self.require_after = fields.count(0x80)?;
        self.no_mapping_after = fields.count(0x81)?;
        Some(())
    }

    pub fn read_inhibit_any(&mut self, mut value: Reader) -> Option<()> {
        self.no_any_after = value.count(INTEGER)?;
        Some(())
    }
}

/// `path` runs from the leaf to the root, whose own policies do not count.
///
/// Any policy will do, so the RFC's tree shrinks to one set: what the next certificate may assert.
pub fn satisfied(path: &[&Certificate]) -> bool {
    let [leaf, intermediates @ .., _root] = path else {
        return true;
    };
    let (mut require, mut mapping, mut any) = (path.len(), path.len(), path.len());
    let mut expected = BTreeSet::from([ANY_POLICY]);
    // Go stops looking at mappings below a CA that asserts no policy.
    let mut unbroken = true;
    for ca in intermediates.iter().rev() {
        let policies = &ca.extensions.policies;
        expected = narrow(expected, policies, any > 0 || ca.is_self_issued());
        let valid = expected.clone();
        expected.retain(|policy| policies.mappings.iter().all(|(from, _)| from != policy));
        unbroken &= !policies.asserted.is_empty();
        for (from, to) in policies.mappings.iter().filter(|_| mapping > 0 && unbroken) {
            if from == ANY_POLICY || to == ANY_POLICY {
                return false;
            }
            if valid.contains(from.as_slice()) || valid.contains(ANY_POLICY) {
                expected.insert(to);
            }
        }
        let step = usize::from(!ca.is_self_issued());
        let count_down =
            |left: usize, limit: Option<usize>| left.saturating_sub(step).min(limit.unwrap_or(left));
        require = count_down(require, policies.require_after);
        mapping = count_down(mapping, policies.no_mapping_after);
        any = count_down(any, policies.no_any_after);
    }
    let policies = &leaf.extensions.policies;
    let required = require <= 1 || policies.require_after == Some(0);
    !required || !narrow(expected, policies, any > 0).is_empty()
}

fn narrow<'a>(expected: BTreeSet<&'a [u8]>, policies: &'a Policies, any_counts: bool) -> BTreeSet<&'a [u8]> {
    let asserted = policies.asserted.iter().map(Vec::as_slice).filter(|policy| *policy != ANY_POLICY);
    let mut valid: BTreeSet<_> =
        asserted.filter(|policy| expected.contains(policy) || expected.contains(ANY_POLICY)).collect();
    if any_counts && policies.asserted.contains(ANY_POLICY) {
        valid.extend(expected);
    }
    valid
}
