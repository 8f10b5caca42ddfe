//! JSON as a person reads it. Numbers and the order of members stay as they were sent.

use maud::{Html, html};
use whyledger_schema::json;

use super::parts::{line, prose};
use crate::{terminal::clipped, text::readable};

/// How many members and elements of one value are shown.
const ITEMS: usize = 200;
const DEPTH: usize = 5;
/// A larger value is not taken apart, so that a page costs the same whatever its records hold.
const BYTES: usize = 1 << 20;
const BRIEF_CHARS: usize = 90;

/// The start of a value, to follow a rationale.
pub(super) fn brief(json: &str) -> Html {
    if matches!(json, "null" | "{}") {
        return html! {};
    }
    let plain = |json| json::text(json).map_or_else(|| readable(json), Into::into);
    let text = match json.len() {
        ..1000 if json.starts_with('{') => {
            let members =
                json::members(json).map(|(key, value)| format!("{key}: {}", plain(value)));
            members.collect::<Vec<_>>().join(", ")
        }
        ..1000 => plain(json),
        _ => readable(json),
    };
    html! { " " bdi.brief { (clipped(&text, BRIEF_CHARS)) } }
}

/// A whole value, up to the limits.
pub(super) fn full(json: &str) -> Html {
    let (depth, mut room) = (if json.len() > BYTES { 0 } else { DEPTH }, ITEMS);
    html! { div.value { (nested(json, depth, &mut room)) } }
}

fn nested(json: &str, depth: usize, room: &mut usize) -> Html {
    let mut item = |json| {
        *room = room.checked_sub(1)?;
        Some(nested(json, depth - 1, room))
    };
    let mut is_cut = false;
    let shown = match json.as_bytes() {
        [b'"', ..] => prose(&json::text(json).unwrap_or_default()),
        [b'{', b'"', ..] if depth > 0 => {
            let members = json::members(json).map_while(|(key, value)| {
                item(value).map(|value| (key, value)).or_else(|| {
                    is_cut = true;
                    None
                })
            });
            html! { dl { @for (key, value) in members { dt { (line(&key)) } dd { (value) } } } }
        }
        [b'[', _, _, ..] if depth > 0 => {
            let elements = json::elements(json).map_while(|element| {
                item(element).or_else(|| {
                    is_cut = true;
                    None
                })
            });
            html! { ul { @for element in elements { li { (element) } } } }
        }
        _ => html! { code { (clipped(&readable(json), 1000)) } },
    };
    html! { (shown) @if is_cut { span.muted { "… and more" } } }
}
