//! Finds a subject in free text.

use serde_json::Value;
use whyledger_schema::Body;

/// Where `subject` stands as a whole: `candidate:1` is not in `candidate:10`, nor `ann@x.org`
/// in `jo.ann@x.org`.
fn places<'a>(text: &'a str, subject: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_whole = |at: &usize| {
        let joins = |c| subject.contains('@') && "._-+".contains(c);
        !text[..*at].trim_end_matches(joins).ends_with(char::is_alphanumeric)
            && !text[at + subject.len()..].starts_with(char::is_alphanumeric)
    };
    text.match_indices(subject).map(|(at, _)| at).filter(is_whole)
}

/// `text` without the subject, so that the record of an erasure does not keep what it erases.
pub(super) fn redacted(text: &str, subject: &str) -> String {
    let (mut redacted, mut copied) = (String::new(), 0);
    for at in places(text, subject) {
        redacted.extend([&text[copied..at], "[subject]"]);
        copied = at + subject.len();
    }
    redacted + &text[copied..]
}

/// Whether `body` names `subject` anywhere, however its strings are escaped.
pub(super) fn names(body: &Body<'_>, subject: &str) -> bool {
    let is_in = |text: &str| places(text, subject).next().is_some();
    body.parts().into_iter().any(|json| {
        let mut values: Vec<Value> = json
            .contains('\\')
            .then(|| serde_json::from_str(json).ok())
            .flatten()
            .into_iter()
            .collect();
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) if is_in(&text) => return true,
                Value::Array(elements) => values.extend(elements),
                Value::Object(members) => {
                    values.extend(members.into_iter().flat_map(|(key, value)| [key.into(), value]))
                }
                _ => {}
            }
        }
        is_in(json)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_subject_is_not_found_inside_another() {
        let text = "ann@x.org, not jo.ann@x.org or ann@x.orgs (ann@x.org).";
        assert_eq!(
            super::redacted(text, "ann@x.org"),
            "[subject], not jo.ann@x.org or ann@x.orgs ([subject])."
        );
    }
}
