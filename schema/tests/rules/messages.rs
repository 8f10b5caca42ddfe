//! A refusal says how to mend the record.

use serde_json::json;
use whyledger_schema::{Code, Kind};

use crate::support::*;

#[test]
fn a_refusal_ends_with_its_remedy() {
    for (members, ending) in [
        (json!({"seq": 1}), "the ledger assigns it, so leave it out"),
        (json!({"entity": {}}), "a PROV-JSON document goes to `import`"),
        (json!({"lables": {}}), r#"the nearest known one is "labels""#),
        (json!({"rationale": "r"}), r#"it goes inside "provenance""#),
        (json!({"detail": {}}), r#"is "details", which goes inside "provenance""#),
        (json!({"producedBy": "scorer"}), r#"such as "agent:scorer""#),
        (json!({"producedBy": "reveiwer:r"}), r#"such as "reviewer:r""#),
        (json!({"kind": "evidence"}), "needs a producer of type adapter or tool"),
        (json!({"kind": "answer"}), "takes 1 or more in derivedFrom, and this one has 0"),
    ] {
        let faults = faults(members);
        assert!(faults.len() == 1 && faults[0].message.ends_with(ending), "{faults:?}");
    }
}

#[test]
fn a_member_is_known_or_repeated_only_in_its_own_place() {
    let valid = record(json!({})).to_string();
    let before = |name: &str, added: &str| {
        let key = format!("\"{name}\"");
        read(&valid.replace(&key, &format!("{added},{key}"))).unwrap_err().remove(0)
    };
    for (beside, added, code) in [
        ("id", r#""signature":1,"signature":1"#, Code::RepeatedMember),
        ("rationale", r#""signature":1"#, Code::UnknownMember),
        ("rationale", r#""provenance":{}"#, Code::UnknownMember),
        ("rationale", r#""rationale":"r""#, Code::RepeatedMember),
    ] {
        assert_eq!(before(beside, added).code, code, "{added}");
    }
    assert!(before("rationale", r#""kind":1"#).message.ends_with(r#"it goes beside "provenance""#));
    assert!(!before("rationale", r#""entity":1"#).message.contains("PROV"));
}

#[test]
fn a_kinds_rule_reads_as_words() {
    for (kind, producers, parents) in [
        (Kind::Signal, "any", "any"),
        (Kind::Reconciliation, "any", "2 or more"),
        (Kind::Audit, "reviewer or system", "none"),
        (Kind::Visibility, "reviewer", "exactly 1"),
        (Kind::Override, "reviewer", "supersedes one"),
    ] {
        let rule = kind.rule();
        assert_eq!([rule.producers_in_words(), rule.parents_in_words()], [producers, parents]);
    }
}
